"""Loading from and saving to PostgreSQL, and redaction of passwords."""

import datetime as dt
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

import ladle
from ladle.cli.main import run_command
from ladle.errors import ErrorCode
from support.files import write_file
from support.recipes import capture_recipe_error, get_message, run_recipe

DB = "the database in $DB"
UUID = "6ba7b810-9dad-11d1-80b4-00c04fd430c8"


def test_values_load_losslessly(postgres):
    postgres("create domain positive as int; create type mood as enum ('calm')")
    expected = {
        "12345678901234567890.123::numeric": Decimal("12345678901234567890.123"),
        "3.5::money": Decimal("3.50"),
        "4::positive": 4,
        "0.1::real": 0.1,
        "'007'": "007",
        "'calm'::mood": "calm",
        f"'{UUID}'::uuid": UUID,
        "array[1, 2]": "[1,2]",
        "'10.0.0.1'::inet": "10.0.0.1",
        "'infinity'::date": "infinity",
        "timestamptz '2020-01-31 10:00+02'": dt.datetime(2020, 1, 31, 8, tzinfo=dt.UTC),
    }
    assert run_recipe(f'Load the query "select {", ".join(expected)}" from {DB}').rows == [tuple(expected.values())]


@pytest.mark.parametrize(
    "query",
    [
        "delete from t",
        "with gone as (delete from t returning *) select * from gone",
        "select 1; commit; delete from t",
        "select 1) q; commit; delete from t; select (1",
        "select empty_it()",
        "select nextval('t_id_seq')",
    ],
)
@pytest.mark.parametrize("before", ["", f"Load a.csv\nSave to the table a in {DB}\n"], ids=["alone", "after a save"])
def test_query_cannot_write(postgres, query, before):
    write_file("a.csv", "n\n1\n")
    postgres("create table t (id serial); insert into t default values")
    postgres("create function empty_it() returns int language sql as 'delete from t returning 1'")
    error = capture_recipe_error(f'{before}Load the query "{query}" from {DB}')
    assert error.code in (ErrorCode.INVALID_ARGUMENT, ErrorCode.DATABASE)
    assert postgres("select id, last_value from t, t_id_seq") == [(1, 1)]


def test_query_error_in_later_batch_loads_nothing(postgres):
    query = "select 1 / (300000 - n), repeat('x', 100) from generate_series(1, 300000) n"
    error = capture_recipe_error(f'Load the query "{query}" from {DB}')
    assert error.code is ErrorCode.DATABASE
    assert "division by zero" in get_message(error)


def test_identifiers_are_quoted_and_types_are_native(postgres):
    write_file("a.csv", '"x""); drop table keep; --",Day,Price\n1,2020-01-31,$1.50\n')
    postgres("create table keep (id int)")
    ladle.run(f'Load a.csv\nSave to the table "T""; drop table keep; --" in {DB}')
    assert postgres("select count(*) from keep") == [(0,)]
    type_queries = 'pg_typeof("Day")::text, pg_typeof("Price")::text'
    assert postgres(f'select {type_queries} from "T""; drop table keep; --"') == [("date", "numeric")]


def test_overlong_identifier_is_rejected(postgres):
    write_file("a.csv", f"{'x' * 64}\n1\n")
    error = capture_recipe_error(f"Load a.csv\nSave to the table t in {DB}")
    assert error.code is ErrorCode.LIMIT_EXCEEDED
    assert "63 bytes" in get_message(error)


def test_failed_recipe_changes_no_table(postgres):
    write_file("a.csv", "n\n1\n")
    postgres("create table t (old int); insert into t values (0)")
    error = capture_recipe_error(
        f"Load a.csv\nSave to the table t in {DB} recreating it\nSave to the table u in {DB}\nCheck that n > 1"
    )
    assert error.code is ErrorCode.CHECK_FAILED
    assert postgres("select old, to_regclass('u')::text from t") == [(0, None)]


@pytest.mark.parametrize(
    ("declared", "code", "message"),
    [
        ("numeric(5, 1)", ErrorCode.PRECISION_LOSS, 'change the value "1.25"'),
        ("integer", ErrorCode.PRECISION_LOSS, "change the value"),
        ("numeric unique", ErrorCode.DATABASE, "duplicate key"),
    ],
)
def test_incompatible_append_inserts_no_rows(postgres, declared, code, message):
    write_file("a.csv", "n\n1\n1.25\n1\n")
    postgres(f"create table t (n {declared})")
    error = capture_recipe_error(f"Load a.csv\nSave to the table t in {DB} adding to it")
    assert error.code is code
    assert message in get_message(error)
    assert postgres("select count(*) from t") == [(0,)]


def test_replace_with_same_columns_preserves_views(postgres):
    write_file("a.csv", "n\n1\n")
    ladle.run(f"Load a.csv\nSave to the table t in {DB}")
    postgres("create view v as select * from t")
    ladle.run(f"Load a.csv\nCreate n as n + 1\nSave to the table t in {DB} replacing it")
    assert postgres("select n from v") == [(2,)]


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://{user}:{password}@{host}:{port}/postgres",
        '"postgres://{user}:{password} @/x@{host}:{port}/postgres"',
        '"postgresql://{user}@{host}:{port}/postgres?password={password}&sslmode=disable"',
        '"host={host} port={port} dbname=postgres user={user} password = {password}"',
        "\"user={user} password='{password} @/x' host={host} port={port} dbname=postgres\"",
    ],
)
@pytest.mark.parametrize("is_correct", [True, False])
def test_password_is_absent_from_output_and_files(server, postgres, address, is_correct, capfd):
    user, password, url = f"user_{uuid4().hex}", uuid4().hex, urlsplit(server)
    role_password = password + (" @/x" if " @/x" in address else "") + ("" if is_correct else "!")
    postgres(f"create role {user} login password '{role_password}'")
    address = address.format(user=user, password=password, host=url.hostname, port=url.port)
    load = f'Load the query "select 1" from the database {address}'
    try:
        assert run_command(["do", load]) == (0 if is_correct else 1)
        for sentence in (f"{load} wrongly", f"Save to the table t in the database {address}"):
            assert run_command(["do", sentence]) == 1
        for arguments in (["do", "Save the log as a.yaml", "Save the recipe as a.recipe"], ["log"], ["replay"]):
            run_command(arguments)
    finally:
        postgres(f"drop role {user}")
    assert password not in "".join(capfd.readouterr())
    assert [path for path in Path().rglob("*") if path.is_file() and password.encode() in path.read_bytes()] == []


def test_unset_or_unsupported_address_is_rejected():
    error = capture_recipe_error("Load the table t from the database in $NO_SUCH_DB")
    assert error.code is ErrorCode.INVALID_ARGUMENT
    assert "NO_SUCH_DB is not set" in get_message(error)
    error = capture_recipe_error("Load the table t from the database mysql://me:secret@127.0.0.1/shop")
    assert error.code is ErrorCode.UNSUPPORTED
    assert "cannot use mysql" in get_message(error)


def test_web_url_in_step_is_not_redacted():
    write_file("a.csv", "link\nx\n")
    step = 'Keep the rows where link is "https://example.org:8080/a@b?password=1"'
    assert "https://example.org:8080/a@b?password=1" in ladle.run(f"Load a.csv\n{step}").sentences[-1]


def test_password_in_variable_is_not_logged(server, capfd):
    password = urlsplit(server).password
    load = 'Load the query "select 1" from the database'
    write_file("whole.recipe", f'Set Db to "none"\n{load} "{{Db}}"')
    write_file("part.recipe", f'Set Secret to "none"\n{load} "{server.replace(password, "{Secret}")}"')
    assert run_command(["run", "whole.recipe", "--set", f"Db={server}"]) == 0
    assert password not in "".join(capfd.readouterr())
    assert run_command(["run", "part.recipe", "--set", f"Secret={password}"]) == 1
    assert "PGPASSWORD" in capfd.readouterr().err
    assert [path for path in Path().rglob("*") if path.is_file() and password.encode() in path.read_bytes()] == []

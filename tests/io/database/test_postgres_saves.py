"""Saves that depend on features of PostgreSQL: grants, row security, partitions, schemas and time zones."""

import datetime as dt
import os
from urllib.parse import quote
from uuid import uuid4

import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import write_file
from support.recipes import capture_recipe_error, get_message, run_recipe

DB = "the database in $DB"
SAVE = f"Load a.csv\nSave to the table t in {DB}"


@pytest.fixture
def role(postgres):
    """The name of a role without privileges, except on the test's schema."""
    name, ((schema,),) = f"role_{uuid4().hex}", postgres("select current_schema()::text")
    postgres(f"create role {name}; grant usage on schema {schema} to {name}")
    yield name
    postgres(f"drop owned by {name}; drop role {name}")


def add_setting(monkeypatch, setting):
    monkeypatch.setenv("DB", os.environ["DB"] + quote(f" -c{setting}"))


def test_replace_keeps_partitions_grants_and_policies(postgres, role):
    postgres(
        "create table t (id int generated always as identity, v varchar(5), primary key (id)) partition by range (id);"
        "create table low partition of t for values from (0) to (10); create table high partition of t default;"
        f"grant select on t to {role}; alter table t enable row level security; create policy p on t using (id < 5);"
        "create table c (id int references t on delete cascade); insert into t (v) values ('old');"
        "insert into c values (1)"
    )
    write_file("a.csv", "id,v\n1,x\n20,y\n")
    ladle.run(f"{SAVE} replacing it")
    assert postgres("select tableoid::regclass::text, v from t order by id") == [("low", "x"), ("high", "y")]
    assert postgres("select * from c") == [(1,)]
    state = f"has_table_privilege('{role}', oid, 'select'), relrowsecurity"
    assert postgres(f"select {state} from pg_class where oid = 't'::regclass") == [(True, True)]


def test_replace_leaves_rows_that_row_security_hides(postgres, role, monkeypatch):
    postgres(
        f"create table t (id int); insert into t values (1), (100); grant all on t to {role};"
        "alter table t enable row level security; create policy p on t using (id < 10)"
    )
    add_setting(monkeypatch, f"role={role}")
    write_file("a.csv", "id\n2\n")
    ladle.run(f"{SAVE} replacing it")
    assert postgres("select id from t order by id") == [(2,), (100,)]


def test_replace_does_not_cascade_into_unreadable_table(postgres, role, monkeypatch):
    postgres(
        f"create table t (id int primary key); insert into t values (1); grant all on t to {role};"
        "create table c (id int references t on delete cascade); insert into c values (1)"
    )
    add_setting(monkeypatch, f"role={role}")
    write_file("a.csv", "id\n2\n")
    assert "refers to the row" in get_message(capture_recipe_error(f"{SAVE} replacing it"))


def test_replace_does_not_cascade_an_update(postgres):
    postgres(
        "create table t (id int primary key, code text unique); insert into t values (1, 'x'), (2, 'y');"
        "create table c (id int references t, code text references t (code) on update cascade);"
        "insert into c values (1, 'x')"
    )
    write_file("a.csv", "id,code\n1,z\n2,x\n")
    assert "code x" in get_message(capture_recipe_error(f"{SAVE} replacing it"))


@pytest.mark.parametrize(
    "definition",
    [
        "create rule r as on insert to t where new.id = 1 do instead nothing",
        "create function f() returns trigger language plpgsql as 'begin return null; end';"
        "create trigger x before insert on t for each row when (new.id = 1) execute function f()",
    ],
)
def test_ignored_rows_stop_an_append(postgres, definition):
    postgres(f"create table t (id int); {definition}")
    write_file("a.csv", "id\n1\n2\n")
    assert capture_recipe_error(f"{SAVE} adding to it").code is ErrorCode.DUPLICATE_KEY


def test_deferred_violation_commits_no_database(postgres):
    postgres("create table t (id int unique deferrable initially deferred)")
    write_file("a.csv", "id\n1\n1\n")
    error = capture_recipe_error(
        f"Load a.csv\nSave to the table t in first.db\nSave to the table t in {DB} adding to it"
    )
    assert "No database committed" in get_message(error)


def test_money_column_takes_exact_values_only(postgres):
    postgres("create table t (v money)")
    write_file("a.csv", "v\n1.25\n-1234.5\n")
    ladle.run(f"{SAVE} adding to it")
    assert postgres("select v::numeric::text from t") == [("1.25",), ("-1234.50",)]
    write_file("a.csv", "v\n0.1255\n")
    assert capture_recipe_error(f"{SAVE} adding to it").code is ErrorCode.PRECISION_LOSS


def test_new_table_finds_its_schema_in_any_letter_case(postgres):
    ((schema,),) = postgres("select current_schema()::text")
    write_file("a.csv", "id\n1\n")
    ladle.run(f"Load a.csv\nSave to the table {schema.upper()}.fresh in {DB}")
    assert postgres("select * from fresh") == [(1,)]


def test_session_uses_the_database_time_zone(postgres, monkeypatch):
    add_setting(monkeypatch, "TimeZone=America/New_York")
    instant = "timestamptz '2024-03-01 02:00+00'"
    query = f"select ({instant})::date, {instant}, timestamptz '1800-01-01 00:00+00'"
    assert run_recipe(f'Load the query "{query}" from {DB}').rows == [
        (dt.date(2024, 2, 29), dt.datetime(2024, 3, 1, 2, tzinfo=dt.UTC), dt.datetime(1800, 1, 1, tzinfo=dt.UTC))
    ]
    postgres("create table t (naive timestamptz, aware timestamptz)")
    write_file("a.csv", "naive,aware\n2024-03-01 12:00:00,2024-03-01T12:00:00Z\n")
    ladle.run(f"{SAVE} adding to it")
    hours = ", ".join(f"extract(hour from {name} at time zone 'UTC')::int" for name in ("naive", "aware"))
    assert postgres(f"select {hours} from t") == [(17, 12)]


def test_restore_refuses_another_database(postgres, cli, monkeypatch):
    postgres("create table t (id int); insert into t values (1)")
    write_file("a.csv", "id\n2\n")
    ladle.run(f"{SAVE} replacing it")
    add_setting(monkeypatch, "search_path=public")
    assert "another database" in cli("restore", "1", status=1).err


def create_trigger_sql(action):
    return (
        f"create function f() returns trigger language plpgsql as 'begin {action}; return null; end';"
        "create trigger x after delete on t for each row execute function f()"
    )


@pytest.mark.parametrize(
    "definition",
    [
        create_trigger_sql("delete from notes where id = old.id"),
        create_trigger_sql("truncate notes"),
        "create rule x as on delete to t do also delete from notes where id = old.id",
    ],
    ids=["delete", "truncate", "rule"],
)
def test_trigger_does_not_cascade(postgres, definition):
    postgres("create table t (id int); create table notes (id int); insert into t values (1)")
    postgres(f"insert into notes values (1); {definition}")
    write_file("a.csv", "id\n2\n")
    assert "delete rows of the table notes" in get_message(capture_recipe_error(f"{SAVE} replacing it"))
    assert postgres("select * from t, notes") == [(1, 1)]


def test_audit_trigger_fires(postgres):
    postgres("create table t (id int); create table audit (id int); insert into t values (1)")
    postgres(create_trigger_sql("insert into audit values (old.id)"))
    write_file("a.csv", "id\n2\n")
    ladle.run(f"{SAVE} replacing it")
    assert postgres("select * from t, audit") == [(2, 1)]

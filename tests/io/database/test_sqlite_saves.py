"""Saves that depend on features of SQLite: conflict clauses, triggers, dynamic typing and file locks."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from adbc_driver_sqlite import dbapi

import ladle
from ladle.errors import ErrorCode
from support.files import write_file
from support.recipes import capture_recipe_error, get_message, run_recipe

SAVE = "Load a.csv\nSave to the table t in the database shop.db"


@pytest.fixture
def database():
    with closing(sqlite3.connect("shop.db", autocommit=True)) as connection:
        yield connection


@pytest.mark.parametrize("clause", ["adding to it", "replacing it"])
@pytest.mark.parametrize(
    "definition",
    [
        "create table t (id integer primary key on conflict ignore)",
        "create table t (id integer primary key on conflict replace)",
        "create table t (id); create trigger x before insert on t when new.id = 1 begin select raise(ignore); end",
    ],
)
def test_ignored_rows_stop_the_step(database, definition, clause):
    database.executescript(definition)
    write_file("a.csv", "id\n1\n1\n2\n")
    assert capture_recipe_error(f"{SAVE} {clause}").code is ErrorCode.DUPLICATE_KEY


def test_existing_orphans_do_not_stop_an_append(database):
    database.executescript(
        "create table p (id integer primary key); create table t (id references p);"
        "insert into p values (1); insert into t values (9)"
    )
    write_file("a.csv", "id\n1\n")
    ladle.run(f"{SAVE} adding to it")
    assert database.execute("select * from t").fetchall() == [(9,), (1,)]


@pytest.mark.parametrize("foreign_key", ["references t", ""])
def test_trigger_does_not_cascade(database, foreign_key):
    database.executescript(
        f"create table t (id integer primary key); create table c (id {foreign_key});"
        "create trigger x after delete on t begin delete from c where id = old.id; end;"
        "insert into t values (1); insert into c values (1)"
    )
    write_file("a.csv", "id\n1\n")
    assert "trigger" in get_message(capture_recipe_error(f"{SAVE} replacing it"))


def test_blobs_are_not_replaced_by_their_text(database):
    database.executescript("create table t (b blob); insert into t values (x'ab')")
    recipe = "Load the table t from shop.db\nSave to the table t in shop.db replacing it"
    assert capture_recipe_error(recipe).code is ErrorCode.PRECISION_LOSS


def test_restore_brings_back_storage_classes_and_definition(database, cli):
    database.executescript("create table t (v); create index i on t (v)")
    values = [1, 1.0, "1", b"\0\xff", b"", "", None, float("inf"), 0.1 + 0.2, -(2**63), "X'00'", "é\n"]
    database.executemany("insert into t values (?)", [(value,) for value in values])
    definition = database.execute("select sql from sqlite_master").fetchall()
    write_file("a.csv", "id\n1\n")
    ladle.run(f"{SAVE} recreating it")
    cli("restore", "1")
    assert repr([value for (value,) in database.execute("select v from t order by rowid")]) == repr(values)
    assert database.execute("select sql from sqlite_master").fetchall() == definition


def test_failed_commit_names_the_committed_database(database, cli, monkeypatch):
    monkeypatch.setattr("ladle.io.database.sqlite._BUSY_TIMEOUT_MS", 10)
    database.executescript("create table t (id)")
    write_file("a.csv", "id\n1\n")
    recipe = "Load a.csv\nSave to the table t in first.db\nSave to the table t in shop.db adding to it\nSave as out.csv"
    # Within one process, only connections of the same SQLite library block each other.
    with dbapi.connect("shop.db") as reader, reader.cursor() as cursor:
        cursor.execute("select * from t").fetchall()
        assert "The saves to first.db were committed" in cli.run_recipe(recipe, status=1)
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("source", ["the table t", 'the query "select * from t"'])
def test_columns_named_like_booleans_keep_their_names(database, source):
    database.executescript('create table t ("true", "False", column1); insert into t values (5, 6, 7)')
    assert run_recipe(f"Load {source} from the database shop.db").columns == {"true": [5], "False": [6], "column1": [7]}


@pytest.mark.parametrize("max_unstreamed_rows", [10, 500_000])
@pytest.mark.parametrize("text_row_index", [0, 69_999])
def test_change_in_a_column_of_mixed_types_is_backed_up(
    database, cli, monkeypatch, max_unstreamed_rows, text_row_index
):
    monkeypatch.setattr("ladle.io.database.table_writer._MAX_UNSTREAMED_ROWS", max_unstreamed_rows)
    database.executescript(
        "create table t (v real); create trigger x after insert on t when new.v = 0 "
        "begin update t set v = 'none' where rowid = new.rowid; end"
    )
    write_file("a.csv", "v\n" + "".join("0\n" if index == text_row_index else "1.5\n" for index in range(70_000)))
    for _ in range(2):
        ladle.run(f"{SAVE} replacing it")
    assert cli("restore").out == ""
    database.execute("update t set v = 1.500000001 where rowid = 2")
    ladle.run(f"{SAVE} replacing it")
    assert "the table t in shop.db" in cli("restore").out


@pytest.mark.parametrize(
    ("declared_type", "cells", "edited_value"),
    [
        ("integer", "9007199254740993||1", "9007199254740992"),
        ("numeric", "9007199254740993||1", "9007199254740992"),
        ("integer primary key", "7||1", "70"),
        ("real", "1||2", "1.000000001"),
        ("real", "1.5e-7||2e20", "0"),
        ("decimal(9, 2)", "1.00||2.35", "1.01"),
        ("boolean", "true||false", "0"),
        ("date", "2020-01-31||2020-02-01", "'2020-01-30'"),
        ("datetime", "2020-01-31 17:00:00||2020-02-01 00:00:00", "null"),
        ("text", "a||007", "''"),
        ("text", "||", "''"),
        ("", "1||2", "'1'"),
    ],
)
def test_only_an_edited_table_is_backed_up(database, cli, declared_type, cells, edited_value):
    database.execute(f"create table t (v {declared_type}, n integer)")
    write_file("a.csv", "n,v\n" + "".join(f"{index},{cell}\n" for index, cell in enumerate(cells.split("|"))))
    for _ in range(2):
        ladle.run(f"{SAVE} replacing it")
    assert cli("restore").out == ""
    database.execute(f"update t set v = {edited_value} where n = 0")
    ladle.run(f"{SAVE} replacing it")
    assert "the table t in shop.db" in cli("restore").out

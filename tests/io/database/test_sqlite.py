"""Loading from and saving to SQLite."""

import datetime as dt
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import write_file
from support.recipes import capture_recipe_error, get_message, run_recipe

SHOP = "the database shop.db"


def execute_sql(script):
    with closing(sqlite3.connect("shop.db")) as database:
        return database.execute(script).fetchall() if script.startswith("select") else database.executescript(script)


@pytest.mark.parametrize(
    ("declared", "cells", "values", "type_"),
    [
        ("integer", ["9223372036854775807", "null"], [2**63 - 1, None], "integer"),
        ("real", ["0.30000000000000004", "1e300"], [0.30000000000000004, 1e300], "float"),
        ("numeric", ["1.1", "9007199254740993"], [Decimal("1.1"), 9007199254740993], "decimal"),
        ("text", ["'007'", "'12'"], ["007", "12"], "text"),
        ("text", ["'2020-01-31'", "''"], [dt.date(2020, 1, 31), None], "date"),
        ("boolean", ["1", "0"], [True, False], "boolean"),
        ("blob", ["x'ff00'"], ["ff00"], "text"),
        ("integer", ["9007199254740993", "0.5"], [9007199254740993, Decimal("0.5")], "decimal"),
        ("real", ["0.30000000000000004", "'x'"], ["0.30000000000000004", "x"], "text"),
        ("text", ["'a'", "x'ff'"], ["a", "ff"], "text"),
        ("text", ["null"], [None], "text"),
    ],
)
def test_values_load_losslessly(declared, cells, values, type_):
    execute_sql(f"create table t (v {declared}); insert into t values {', '.join(f'({cell})' for cell in cells)}")
    result = run_recipe(f"Load the table t from {SHOP}")
    assert (result.columns, result.types) == ({"v": values}, {"v": type_})


@pytest.mark.parametrize(
    ("declared", "early", "late", "expected"),
    [
        ("integer", "1", "'late'", ["1", "late"]),
        ("integer", "1", "0.5", [1, Decimal("0.5")]),
        ("real", "1.5", "'late'", ["1.5", "late"]),
        ("text", "null", "'007'", [None, "007"]),
        ("text", "'a'", "x'ff'", ["a", "ff"]),
    ],
)
def test_other_storage_class_in_later_batch_is_kept(declared, early, late, expected):
    rows = f"with recursive r(n) as (select 1 union all select n + 1 from r where n < 70000) select {early} from r"
    execute_sql(f"create table t (v {declared}); insert into t {rows}; insert into t values ({late})")
    assert run_recipe(f"Load the table t from {SHOP}\nKeep the last 2 rows").columns == {"v": expected}


def test_query_loads_with_duplicate_names_and_semicolons():
    execute_sql("create table t (id); insert into t values (1), (2)")
    result = run_recipe(f"Load the query \"select id, id, ';' as s from t order by 1 desc;\" from {SHOP}")
    assert result.columns == {"id": [2, 1], "id_1": [2, 1], "s": [";", ";"]}


@pytest.mark.parametrize(
    ("query", "code", "message"),
    [
        ("delete from t", ErrorCode.INVALID_ARGUMENT, "can only read"),
        ("attach 'other.db' as other", ErrorCode.INVALID_ARGUMENT, "can only read"),
        ("with x as (select 1) delete from t", ErrorCode.DATABASE, "syntax error"),
        ("select 1; drop table t", ErrorCode.INVALID_ARGUMENT, "one statement"),
        ("select abs(-9223372036854775807 - (id > 1500)) from t", ErrorCode.DATABASE, "integer overflow"),
        ("select cast(x'ff' as text) as v", ErrorCode.INVALID_ENCODING, "v in shop.db has text that is not UTF-8"),
    ],
)
@pytest.mark.parametrize("before", ["", f"Load a.csv\nSave to the table a in {SHOP}\n"], ids=["alone", "after a save"])
def test_writing_or_failing_query_is_rejected(query, code, message, before):
    write_file("a.csv", "n\n1\n")
    execute_sql(f"create table t (id); insert into t values {', '.join(f'({n})' for n in range(2000))}")
    error = capture_recipe_error(f'{before}Load the query "{query}" from {SHOP}')
    assert error.code is code
    assert message in get_message(error)


def test_unknown_table_or_invalid_database_is_rejected():
    assert capture_recipe_error(f"Load the table t from {SHOP}").code is ErrorCode.FILE_NOT_FOUND
    execute_sql("create table orders (id)")
    error = capture_recipe_error(f"Load the table order from {SHOP}")
    assert error.code is ErrorCode.UNKNOWN_TABLE
    assert "Did you mean orders?" in get_message(error)
    write_file("a.csv", "n\n1\n" * 100)
    assert "file is not a database" in get_message(capture_recipe_error("Load the table t from the database a.csv"))
    assert "file is not a database" in get_message(
        capture_recipe_error("Load a.csv\nSave to the table t in the database a.csv")
    )


def test_identifiers_are_quoted():
    write_file("a.csv", '"x""); drop table keep; --",select\n1,2\n')
    execute_sql("create table keep (id)")
    ladle.run(f'Load a.csv\nSave to the table "t""; drop table keep; --" in {SHOP}')
    assert execute_sql("select name from sqlite_master") == [("keep",), ('t"; drop table keep; --',)]
    assert run_recipe(f'Load the table "t""; drop table keep; --" from {SHOP}').rows == [(1, 2)]


def test_existing_table_requires_replace_or_append():
    write_file("a.csv", "k,n\nx,1\n")
    execute_sql("create table t (id integer primary key, N integer, k text); insert into t values (1, 0, 'old')")
    save = f"Load a.csv\nSave to the table t in {SHOP}"
    error = capture_recipe_error(save)
    assert error.code is ErrorCode.OUTPUT_CONFLICT
    assert "`replacing it` or `adding to it`" in get_message(error)
    ladle.run(f"{save} adding to it")
    assert execute_sql("select * from t") == [(1, 0, "old"), (2, 1, "x")]
    write_file("a.csv", "id,k,n\n1,x,1\n")
    ladle.run(f"{save} replacing it")
    assert execute_sql("select * from t") == [(1, 1, "x")]
    ladle.run(f"{save} recreating it")
    assert execute_sql("select * from t") == [(1, "x", 1)]


@pytest.mark.parametrize(
    ("table", "code", "message"),
    [
        ("table t (k text unique)", ErrorCode.DATABASE, "UNIQUE constraint failed: t.k"),
        ("table t (k integer)", ErrorCode.PRECISION_LOSS, 'would change the value "007"'),
        ("table t (other text)", ErrorCode.SCHEMA_MISMATCH, "The table lacks k"),
    ],
)
def test_incompatible_append_inserts_no_rows(table, code, message):
    write_file("a.csv", "k\nx\n007\nx\n")
    execute_sql(f"create {table}")
    error = capture_recipe_error(f"Load a.csv\nSave to the table t in {SHOP} adding to it")
    assert error.code is code
    assert message in get_message(error)


def test_view_is_not_replaced():
    write_file("a.csv", "k\nx\n")
    execute_sql("create view v as select 1")
    error = capture_recipe_error(f"Load a.csv\nSave to the table v in {SHOP} replacing it")
    assert error.code is ErrorCode.OUTPUT_CONFLICT
    assert "v is a view" in get_message(error)


def test_failed_recipe_rolls_back_every_database():
    write_file("a.csv", "n\n1\n")
    execute_sql("create table t (old); insert into t values (0)")
    saves = f"Save to the table t in {SHOP} recreating it\nSave to the table t in the database new/other.db"
    assert capture_recipe_error(f"Load a.csv\n{saves}\nCheck that n > 1").code is ErrorCode.CHECK_FAILED

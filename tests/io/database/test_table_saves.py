"""The rules of `replacing it`, `recreating it` and `adding to it` that hold on both SQLite and PostgreSQL."""

import sqlite3
from contextlib import closing

import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import read_file, write_file
from support.recipes import get_message

DB = "the database in $DB"
SHOP_SQL = """
create table customers (id integer primary key, name text unique);
create table orders (id integer primary key, customer integer references customers on delete {action});
insert into customers values (1, 'ann'), (2, 'bo'), (3, 'cy');
insert into orders values (10, 1), (11, 2);
"""


@pytest.fixture(params=["sqlite", "postgres"])
def execute_sql(request, monkeypatch):
    """A function that executes SQL in the database that `$DB` names."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    monkeypatch.setenv("DB", "shop.db")

    def execute_in_sqlite(statement):
        with closing(sqlite3.connect("shop.db", autocommit=True)) as connection:
            if statement.startswith("select"):
                return connection.execute(statement).fetchall()
            return connection.executescript(statement)

    return execute_in_sqlite


def save_rows(text, table, clause=""):
    write_file("rows.csv", text.replace("|", "\n") + "\n")
    return ladle.run(f"Load rows.csv\nSave to the table {table} in {DB} {clause}")


def capture_save_error(text, table, clause):
    with pytest.raises(ladle.LadleError) as caught:
        save_rows(text, table, clause)
    return caught.value


def test_replace_keeps_key_and_default(execute_sql):
    execute_sql("create table t (id integer primary key, status text default 'new'); insert into t values (1, 'old')")
    assert capture_save_error("id|2", "t", "replacing it").code is ErrorCode.SCHEMA_MISMATCH
    save_rows("id,status|2,sent", "t", "replacing it")
    assert "filled in status" in "\n".join(save_rows("id|3", "t", "adding to it").notes)
    assert execute_sql("select * from t order by id") == [(2, "sent"), (3, "new")]
    assert capture_save_error("id|2", "t", "adding to it").code is ErrorCode.DATABASE


@pytest.mark.parametrize("text", ["other|1", "id,other|1,2", "id|007|x"])
def test_replace_with_unfit_columns_offers_recreate(execute_sql, text):
    execute_sql("create table t (id integer); insert into t values (5)")
    assert "recreating it" in get_message(capture_save_error(text, "t", "replacing it"))
    assert execute_sql("select * from t") == [(5,)]
    save_rows(text, "t", "recreating it")
    assert execute_sql("select count(*) from t") == [(text.count("|"),)]


@pytest.mark.parametrize("action", ["cascade", "set null", "restrict", "no action"])
def test_replace_never_changes_referencing_table(execute_sql, action):
    execute_sql(SHOP_SQL.format(action=action))
    assert "id 2" in get_message(capture_save_error("id,name|1,ann|3,cy", "customers", "replacing it"))
    assert "orders refers" in get_message(capture_save_error("id,x|1,a", "customers", "recreating it"))
    save_rows("id,name|2,cy|1,ANN|4,bo", "customers", "replacing it")
    assert execute_sql("select * from customers order by id") == [(1, "ANN"), (2, "cy"), (4, "bo")]
    assert execute_sql("select * from orders order by id") == [(10, 1), (11, 2)]


def test_replace_does_not_regenerate_referenced_keys(execute_sql):
    execute_sql(SHOP_SQL.format(action="cascade"))
    capture_save_error("name|cy|bo|ann", "customers", "replacing it")
    assert execute_sql("select name from customers order by id") == [("ann",), ("bo",), ("cy",)]


def test_replace_rejects_repeated_referenced_key(execute_sql):
    execute_sql(SHOP_SQL.format(action="cascade"))
    capture_save_error("id,name|1,x|1,y|2,z", "customers", "replacing it")
    assert execute_sql("select name from customers where id = 1") == [("ann",)]


def test_replace_accepts_self_references_in_any_order(execute_sql):
    execute_sql(
        "create table staff (id integer primary key, boss integer references staff on delete cascade);"
        "create table desks (owner integer references staff on delete cascade);"
        "insert into staff values (1, null), (2, 1); insert into desks values (2)"
    )
    save_rows("id,boss|2,3|3,", "staff", "replacing it")
    assert execute_sql("select * from staff order by id") == [(2, 3), (3, None)]
    assert execute_sql("select * from desks") == [(2,)]


@pytest.mark.parametrize("clause", ["adding to it", "replacing it"])
def test_outgoing_foreign_key_is_enforced(execute_sql, clause):
    execute_sql(SHOP_SQL.format(action="cascade"))
    assert "99" in get_message(capture_save_error("id,customer|12,1|13,99", "orders", clause))
    save_rows("id,customer|12,3|13,", "orders", clause)
    assert execute_sql("select * from orders where id > 11 order by id") == [(12, 3), (13, None)]


def test_generated_column_is_computed_by_the_database(execute_sql):
    execute_sql(
        "create table t (n integer, twice integer generated always as (n * 2) stored); insert into t values (1)"
    )
    ladle.run(f"Load the table t from {DB}\nCreate n as n + 4\nSave to the table t in {DB} replacing it")
    assert execute_sql("select * from t") == [(5, 10)]


@pytest.mark.parametrize("clause", ["replacing it", "recreating it"])
def test_foreign_rows_are_backed_up_and_restored(execute_sql, cli, clause):
    execute_sql(
        "create table t (id bigint, note text, ratio double precision);"
        "insert into t values (1, '', 0.1), (2, null, 1e300), (9007199254740993, 'it''s 007', null)"
    )
    original_rows = execute_sql("select * from t order by id")
    save_rows("id,note,ratio|7,new,2" if clause == "replacing it" else "x|1", "t", clause)
    assert "the table t in $DB" in cli("restore").out
    cli("verify")
    cli("restore", "1", "--out", "old.csv")
    assert read_file("old.csv").endswith("9007199254740993,it's 007,\n")
    cli("restore", "t")
    assert execute_sql("select * from t order by id") == original_rows


def test_only_rows_of_other_programs_are_backed_up(execute_sql, cli):
    save_rows("n|1", "t")
    save_rows("n|2", "t", "adding to it")
    save_rows("n|3", "t", "replacing it")
    assert cli("restore").out == ""
    execute_sql("update t set n = 4")
    save_rows("n|5", "t", "adding to it")
    save_rows("n|6", "t", "replacing it")
    cli("restore", "1")
    assert execute_sql("select n from t order by n") == [(4,), (5,)]


def test_large_table_is_backed_up_in_batches(execute_sql, cli, monkeypatch):
    monkeypatch.setattr("ladle.io.database.table_writer._MAX_UNSTREAMED_ROWS", 10)
    execute_sql(
        "create table t (n integer); insert into t "
        "with recursive s(n) as (select 1 union all select n + 1 from s where n < 70000) select n from s"
    )
    save_rows("n|1", "t", "replacing it")
    cli("restore", "1")
    assert execute_sql("select count(*), max(n) from t") == [(70000, 70000)]


@pytest.mark.parametrize("source", ["1", "log.yaml"])
@pytest.mark.parametrize("clause", ["", "replacing it", "adding to it"])
def test_plain_replay_writes_nothing(execute_sql, cli, source, clause):
    save_rows("n|1", "t", clause)
    write_file("log.yaml", cli("log", "--yaml").out)
    execute_sql("insert into t values (2)")
    assert "writes nothing" in cli("replay", source).err
    assert execute_sql("select n from t order by n") == [(1,), (2,)]


def test_replayed_log_loads_its_own_save_without_committing(execute_sql, cli):
    write_file("a.csv", "n\n1\n")
    cli.run_steps("Load a.csv", f"Save to the table t in {DB} replacing it", f"Load the table t from {DB}")
    write_file("log.yaml", cli("log", "--yaml").out)
    execute_sql("insert into t values (2)")
    assert "all as logged" in cli("replay", "log.yaml").err
    assert execute_sql("select n from t order by n") == [(1,), (2,)]
    assert cli("restore").out == ""


ADD_B = f"Save b to the table t in {DB} adding to it"


@pytest.mark.parametrize(
    "edits",
    [
        [f"Change step 4 to {ADD_B}"],
        ["Remove step 4", f"Insert before step 4 {ADD_B}"],
        [f"Change step 4 to Save to the table u in {DB}", f"Change step 4 to {ADD_B}"],
        [f"Change step 2 to Save to the table t in {DB} adding to it"],
        [f"Change step 2 to Save to the table t in {DB} replacing it"],
        [f"Change step 2 to Save to the table t in {DB} recreating it", "Insert before step 2 Sort by n"],
        ["Undo", "Redo"],
        [
            "Remove step 4",
            f"Change step 2 to Save to the table t in {DB} replacing it",
            f"Insert before step 4 {ADD_B}",
        ],
    ],
)
def test_edit_leaves_each_row_once(execute_sql, cli, edits):
    write_file("a.csv", "n\n1\n")
    write_file("b.csv", "n\n2\n")
    cli.run_steps("Load a.csv", f"Save to the table t in {DB}", "Load b.csv", ADD_B, *edits)
    assert execute_sql("select n from t order by n") == [(1,), (2,)]


def test_edit_that_appends_other_rows_is_refused(execute_sql, cli):
    write_file("a.csv", "n\n1\n2\n")
    add = f"to the table t in {DB} adding to it"
    cli.run_steps("Load a.csv", "Keep the rows where n > 1", f"Save {add}")
    assert "already put its rows" in cli.run_failing_steps(f"Change step 3 to Save a, version 1 {add}")
    assert execute_sql("select n from t") == [(2,)]

"""Loading and saving Parquet files."""

import datetime as dt
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import read_file, write_file
from support.recipes import capture_recipe_error, get_message, run_recipe

UUID = "6ba7b810-9dad-11d1-80b4-00c04fd430c8"


@pytest.mark.parametrize(
    ("sql", "value", "type_"),
    [
        ("'123'", "123", "text"),
        ("['[1]'::json, null]", '["[1]",null]', "text"),
        ("map{1: [{'b': '\\xff'::blob}]}", '{"1":[{"b":"ff"}]}', "text"),
        ("18446744073709551615::ubigint", 18446744073709551615, "integer"),
        ("1.50::decimal(10, 2)", Decimal("1.50"), "decimal"),
        ("0.1::float", 0.1, "float"),
        ("'nan'::double", None, "float"),
        ("timestamptz '2020-01-31 10:00+02'", dt.datetime(2020, 1, 31, 8, tzinfo=dt.UTC), "datetime with a zone"),
        ("timestamp_ns '2020-01-31 10:00:00.123456789'", "2020-01-31 10:00:00.123456789", "text"),
        ("'infinity'::date", "infinity", "text"),
        ("'-infinity'::timestamp", "-infinity", "text"),
        (f"'{UUID}'::uuid", UUID, "text"),
        ("'\\xFF\\x00'::blob", "ff00", "text"),
        ("[1, 2]", "[1,2]", "text"),
    ],
)
def test_parquet_types_map_to_ladle_types(sql, value, type_):
    duckdb.sql(f"copy (select {sql} as v) to 'a.parquet'")
    result = run_recipe("Load a.parquet")
    assert (result.columns, result.types) == ({"v": [value]}, {"v": type_})


def test_structs_become_columns():
    pq.write_table(pa.table({"at": [{"city": "Oslo", "geo": {"x": 1}}], "": [2]}), "a.parquet")
    assert run_recipe("Load a.parquet").columns == {"at.city": ["Oslo"], "at.geo.x": [1], "Column2": [2]}


def test_hive_partition_keys_become_columns():
    table = pa.table({"v": [1, 2], "year": [2020, 2021], "city": ["São Paulo", None]})
    pq.write_to_dataset(table, "parts", partition_cols=["year", "city"])
    assert run_recipe('Load "parts/**/*.parquet"').columns == table.to_pydict()


def test_money_and_number_formats_round_trip_as_native_numbers():
    text = 'n,price,share,none\n1,"$1,200.50",12.5%,\n2,($3.00),1.0%,\n'
    write_file("a.csv", text)
    ladle.run("Load a.csv\nSave as a.parquet")
    ladle.run("Load a.parquet\nSave as b.csv")
    assert read_file("b.csv") == text
    assert duckdb.sql("select typeof(n), price from 'a.parquet'").fetchall()[0] == ("BIGINT", Decimal("1200.5"))


def test_stored_version_outlives_large_input_file():
    pq.write_table(pa.table({"n": range(1_200_000)}), "a.parquet")
    number = ladle.run("Load a.parquet").number
    Path("a.parquet").unlink()
    assert run_recipe(f"Use a from run {number}\nCompute the sum of n").rows == [(sum(range(1_200_000)),)]


@pytest.mark.parametrize(
    ("length", "code", "message"),
    [(0, ErrorCode.EMPTY_FILE, "is empty"), (-30, ErrorCode.MALFORMED_FILE, "is damaged")],
)
def test_truncated_file_is_rejected(length, code, message):
    pq.write_table(pa.table({"n": [1]}), "a.parquet")
    Path("a.parquet").write_bytes(Path("a.parquet").read_bytes()[:length])
    error = capture_recipe_error("Load a.parquet")
    assert error.code is code
    assert message in get_message(error)


def test_unsupported_type_is_rejected_without_panic(capfd):
    duckdb.sql("copy (select interval 3 day as v) to 'a.parquet'")
    error = capture_recipe_error("Load a.parquet")
    assert error.code is ErrorCode.MALFORMED_FILE
    assert "that Ladle can read" in get_message(error)
    assert capfd.readouterr().err == ""

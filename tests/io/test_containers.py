"""Zip archives, patterns, and the parts of JSON and Parquet that a bare reader gets wrong."""

import gzip
import json
import re
import zipfile
from datetime import datetime
from importlib import import_module
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ladle
from support.files import write_file


def load_lines(source):
    ladle.run(f"Load {source}\nSave as out.tsv")
    return Path("out.tsv").read_text().splitlines()


def write_archive(members):
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_archive_loads_its_one_table():
    write_archive({"d/t.csv": "N\n1\n", "readme.txt": "Exports", "__MACOSX/d/t.csv": "\0"})
    assert load_lines("a.zip") == ["N", "1"]


def test_pattern_selects_members_in_natural_order():
    write_archive({"10.csv": "N\n10\n", "2.CSV": "N\n2\n", "d/3.jsonl": '{"N": 3}'})
    assert load_lines('"a.zip/*.csv" with the file name in the column F') == ["N\tF", "2\t2.CSV", "10\t10.csv"]
    assert load_lines('"*.zip/d/3.jsonl"') == ["N", "3"]
    with pytest.raises(ladle.LadleError, match="more than one table"):
        load_lines("a.zip")


@pytest.mark.parametrize(
    ("name", "byte_count", "message"),
    [("../t.csv", 1, "leads out of the archive"), ("t.csv", 101 * 10**6, "100 times")],
)
def test_unsafe_archive_is_refused(name, byte_count, message):
    write_archive({name: b"a" * byte_count})
    with pytest.raises(ladle.LadleError, match=message):
        load_lines("a.zip")


def test_pattern_loads_each_committed_file_once():
    for index, name in enumerate(["z/Cafe\u03011.csv", "z/Caf\u00e92.csv", "_temporary/Caf\u00e93.csv"]):
        write_file(Path("in", name), f"N\n{index}\n")
    Path("in/latest").symlink_to("z")
    Path("in/z/cycle").symlink_to("..")
    assert load_lines('"in/**/Café*.csv"') == ["N", "0", "1"]


def test_overlapping_patterns_load_a_file_once():
    write_file(Path("in/a.csv"), "N\n1\n")
    write_file(Path("in/b.csv"), "N\n2\n")
    Path("latest.csv").symlink_to("in/b.csv")
    assert load_lines('"in/*.csv" and "l*.csv" and "in/a*"') == ["N", "1", "2"]
    assert load_lines('"in/*.csv" and in/a.csv') == ["N", "2", "1"]
    assert load_lines("in/a.csv and in/a.csv") == ["N", "1", "1"]


def test_broken_link_is_named_with_its_target():
    Path("a.csv").symlink_to("gone.csv")
    with pytest.raises(ladle.LadleError, match=r"a\.csv is a link to gone\.csv"):
        load_lines('"*.csv"')


def test_pattern_loads_parquet_without_a_suffix_and_skips_metadata_files():
    write_file(Path("in/Thumbs.db"), b"\0\1")
    for number, name in enumerate(["000000_0", "a.parquet.gzip", "_common_metadata"]):
        pq.write_table(pa.table({"N": [number]}), f"in/{name}")
    assert load_lines('"in/*"') == ["N", "0", "1"]


def test_delta_table_is_pointed_out():
    write_file(Path("t/_delta_log/0.json"), "{}")
    pq.write_to_dataset(pa.table({"N": [1], "Year": [2024]}), "t", partition_cols=["Year"])
    assert "t is a Delta table" in " ".join(ladle.run('Load "t/**/*.parquet"').notes)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a.zip/*.csv", 'Load "a.zip/**/*.csv"'),
        ("a.zip/d", 'Load "a.zip/d/*"'),
        ("a.zip/b.zip", "b.zip is an archive inside the archive a.zip"),
    ],
)
def test_member_that_cannot_be_loaded_has_a_hint(source, message):
    write_archive({"d/t.csv": "N\n1\n", "b.zip": "PK\3\4"})
    with pytest.raises(ladle.LadleError, match=re.escape(message)):
        load_lines(f'"{source}"')


@pytest.mark.parametrize("module", ["bz2", "lzma", "compression.zstd"])
def test_other_compression_is_named(module):
    Path("a.csv.x").write_bytes(import_module(module).compress(b"N\n1\n"))
    with pytest.raises(ladle.LadleError, match="is compressed with"):
        load_lines("a.csv.x")


def test_partitions_before_the_wildcard_tell_identical_files_apart():
    for year in (2024, 2025):
        Path(f"year={year}").mkdir()
        pq.write_table(pa.table({"N": [1]}), f"year={year}/p.parquet")
        assert load_lines(f'"year={year}/*.parquet"') == ["N\tyear", f"1\t{year}"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pa.array([0], pa.timestamp("us", "+05:30")), "1970-01-01 00:00:00+00:00"),
        (pa.array(["[1]"], pa.json_()), "[1]"),
        (pa.array([[[(7, 8)]]], pa.list_(pa.map_(pa.int32(), pa.int32()))), '"[{""7"":8}]"'),
    ],
)
def test_parquet_logical_types(values, expected):
    pq.write_table(pa.table({"V": values}), "a.parquet")
    assert load_lines("a.parquet") == ["V", expected]


def test_int96_keeps_distant_years():
    table = pa.table({"A": [datetime(9999, 12, 31)], "B": [datetime(1, 1, 1)]})
    pq.write_table(table, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert load_lines("a.parquet")[1] == "9999-12-31 00:00:00\t0001-01-01 00:00:00"


def test_named_range_index_is_a_column():
    pd.DataFrame({"N": [5, 7]}, index=pd.RangeIndex(2020, 2010, -5, name="Year")).to_parquet("a.parquet")
    assert load_lines("a.parquet") == ["N\tYear", "5\t2020", "7\t2015"]


@pytest.mark.parametrize("content", ['[{"V": "1.10"}, {"V": "7"}]', '[["V"], ["1.10"], ["7"]]'])
def test_json_strings_of_numbers_stay_text(content):
    Path("a.json").write_text(content)
    run = ladle.run("Load a.json as A\nLoad a.json as B with V as number")
    assert (run.types("A"), run.types("B")) == ({"V": "text"}, {"V": "decimal"})
    assert "`with V as number`" in " ".join(run.notes)


@pytest.mark.parametrize("line_number", [1, 2, 4])
@pytest.mark.parametrize("broken", ['{"a": 1', '{"a":', '{"a": [', '{"a": "x', '{"a" 1}'])
def test_broken_record_is_reported_at_its_line(broken, line_number):
    Path("a.jsonl").write_text("".join((broken if n == line_number else '{"a": 1}') + "\n" for n in range(1, 5)))
    with pytest.raises(ladle.LadleError, match=f"line {line_number}:"):
        load_lines("a.jsonl")


def test_expanding_json_is_refused_by_a_limit():
    Path("a.jsonl").write_text("".join(json.dumps({"m": {f"k{index}": 1}}) + "\n" for index in range(10_000)))
    Path("b.json.gz").write_bytes(gzip.compress(b" " * 101 * 10**6, 1))
    for name, message in (("a.jsonl", "at most 30,000,000 cells"), ("b.json.gz", "100 times")):
        with pytest.raises(ladle.LadleError, match=message):
            load_lines(name)


def test_expanding_text_and_parquet_are_refused_by_a_limit():
    Path("a.csv.gz").write_bytes(gzip.compress(b"a,b\n1," + b"a" * 60 * 10**6, 1))
    values = pa.DictionaryArray.from_arrays(pa.array([0] * 10_000, pa.int32()), ["x" * 30_000])
    pq.write_table(pa.table({"V": values}), "b.parquet", store_schema=False)
    for name, message in (("a.csv.gz", "a line of over"), ("b.parquet", "100 times")):
        with pytest.raises(ladle.LadleError, match=message):
            load_lines(name)

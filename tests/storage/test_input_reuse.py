"""Each loaded file is stored, validated and parsed once, and no result depends on the cache."""

import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

import ladle
from ladle.engines.polars import csv_scan
from ladle.engines.polars.materialization import csv_files, deduplication
from ladle.io.csv_fast_path import matcher_pool
from ladle.runtime import result_cache, table_files
from ladle.storage import hashing, table_verifier
from support.files import list_stored_files, list_temporary_files, read_file, write_file
from support.load_strategies import force_load_strategy

ROW_COUNT = 21_000  # Enough for late materialization.
RECIPE = """
Load "in/*.csv" as Sales with the file name in File
Keep the rows where Units > {}
Compute the sum of Price as Total for each File
Save as out.csv
"""


def write_month(month, extra_line=""):
    rows = "".join(f"{index % 900 + 100},{index % 9 + 1},{month}\n" for index in range(ROW_COUNT))
    write_file(f"in/{month}.csv", f"Id,Units,Price\n{rows}{extra_line}")


def assert_totals(months, min_units):
    ladle.run(RECIPE.format(min_units))
    row_count = sum(index % 9 + 1 > min_units for index in range(ROW_COUNT))
    assert read_file("out.csv").split()[1:] == [f"{month}.csv,{month * row_count}" for month in months]


def list_cache_entries():
    return list(Path(".ladle/spares").glob("*.cache"))


@pytest.fixture
def fast_path():
    with force_load_strategy("fast_path"):
        yield


@pytest.fixture
def scanned_paths(monkeypatch):
    """The files that are scanned to validate or to parse them."""
    paths = []
    match_range = matcher_pool.match_range
    monkeypatch.setattr(
        matcher_pool, "match_range", lambda span, *args: paths.append(Path(span[0])) or match_range(span, *args)
    )
    monkeypatch.setattr(
        csv_files, "scan_csv", lambda plan, *args: paths.append(plan.path) or csv_scan.scan_csv(plan, *args)
    )
    return paths


@pytest.mark.parametrize("strategy", ["fast_path", "scan"])
def test_growing_pattern_stores_each_file_once(cli, monkeypatch, strategy):
    monkeypatch.setattr(table_files, "_MIN_PART_CELLS", ROW_COUNT)
    with force_load_strategy(strategy):
        for month in (1, 2, 3):
            write_month(month)
            ladle.run('Load "in/*.csv" as Sales')
            assert len(list_stored_files()) == month
    cli("clean", "--forget", "1")
    cli("verify")
    assert len(list_stored_files()) == 3
    assert cli.show_csv("Sales").split()[1::ROW_COUNT] == ["100,1,1", "100,1,2", "100,1,3"]


def test_edit_and_new_file_scan_only_what_is_new(fast_path, scanned_paths, monkeypatch):
    monkeypatch.setattr(result_cache, "_MAX_SMALL_TABLE_CELLS", 100)  # Storing a small table reads every column.
    monkeypatch.setattr("ladle.runtime.checksums.compute_sample_checksums", lambda *_: {})  # It reads only 1,000 rows.
    write_month(1)
    write_month(2)
    assert_totals([1, 2], 3)
    scanned_paths.clear()
    assert_totals([1, 2], 4)
    assert scanned_paths == []
    write_month(3)
    assert_totals([1, 2, 3], 4)
    assert len(set(scanned_paths)) == 1


def test_many_small_files_share_their_cache_entries(fast_path, scanned_paths, monkeypatch):
    monkeypatch.setattr(result_cache, "_MAX_SMALL_TABLE_CELLS", 100)
    months = range(1, 10)
    for month in months:
        write_month(month)
    assert_totals(months, 3)
    assert len(list_cache_entries()) == len(months) + 2  # A validation for each file, and Units and Price.
    scanned_paths.clear()
    assert_totals(months, 4)
    assert scanned_paths == []


def test_edit_reuses_the_distinct_rows_only_of_the_same_input(fast_path, monkeypatch):
    monkeypatch.setattr(result_cache, "_MAX_SMALL_TABLE_CELLS", 100)
    build_keep_mask = Mock(wraps=deduplication._build_keep_mask)
    monkeypatch.setattr(deduplication, "_build_keep_mask", build_keep_mask)
    rows = [(index % 20_500, index % 2, index % 5) for index in range(2 * ROW_COUNT)]
    write_file("a.csv", "Id,Side,Units\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    for side, min_units, expected_call_count in [(0, 1, 1), (0, 2, 1), (1, 2, 2), (0, 3, 2)]:
        steps = f"Keep the rows where Side = {side}\nDrop duplicates\nKeep the rows where Units > {min_units}"
        ladle.run(f"Load a.csv\nConcatenate a and a as b\n{steps}\nSave as out.csv")
        expected = ["{},{},{}".format(*row) for row in dict.fromkeys(rows) if row[1] == side and row[2] > min_units]
        assert read_file("out.csv").split()[1:] == expected
        assert build_keep_mask.call_count == expected_call_count


def test_new_file_that_changes_a_type_changes_it_for_the_cached_files(fast_path):
    write_month(1)
    assert_totals([1], 0)
    write_month(2, "100,1,0.25\n")
    ladle.run(RECIPE.format(0))
    assert read_file("out.csv").split()[1:] == [f"1.csv,{ROW_COUNT}", f"2.csv,{2 * ROW_COUNT}.25"]


@pytest.mark.parametrize(
    "cells",
    [
        ["-1", "9000000000"],
        ["-0.25", "123456789012345678901234.50"],
        ["$1.50", "$2.25"],
        ["0.30000000000000004", "-7.5"],
        ["1969-12-31", "2020-02-29"],
        ["1970-01-01 00:00:00", "1970-01-01 00:00:01"],
        ["2020-01-31 10:00:00+00:00", "2021-06-01 23:59:59+00:00"],
        ["00:00:00", "00:00:01"],
        ["true", "false"],
        ["ash", "élan"],
    ],
    ids=str,
)
def test_edit_reads_the_same_values_from_the_cache(fast_path, scanned_paths, monkeypatch, cells):
    monkeypatch.setattr(result_cache, "_MAX_SMALL_TABLE_CELLS", 100)
    write_file("a.csv", "Units,x,y\n" + f"5,{cells[0]},a\n5,,a\n5,{cells[1]},a\n" * (ROW_COUNT // 3))
    for min_units in (1, 2):
        scanned_paths.clear()
        steps = f"Keep the rows where Units > {min_units}\nCompute the count of rows as n for each x"
        ladle.run(f"Load a.csv\n{steps}\nSave as out.csv")
        assert read_file("out.csv").splitlines()[1:] == [f"{cell},7000" for cell in (cells[0], "", cells[1])]
    assert scanned_paths == []


def test_corrupt_cache_entry_is_ignored(cli, fast_path):
    write_month(1)
    assert_totals([1], 3)
    assert list_cache_entries()
    for path in list_cache_entries():
        path.write_bytes(path.read_bytes()[:-3] + b"bad")
    write_month(2)
    assert_totals([1, 2], 4)
    cli("clean")
    assert list_cache_entries() == []


def test_corrupt_stored_file_is_reported_and_repaired(cli, fast_path):
    write_month(1)
    write_month(2)
    ladle.run('Load "in/*.csv" as Sales')
    stored = list_stored_files()[1]
    stored.write_bytes(stored.read_bytes().replace(b"\n777,", b"\n778,"))
    assert f"is damaged: {stored.absolute()}" in cli.run_failing_steps("Use Sales", "Save as again.csv")
    write_month(3)
    assert_totals([1, 2, 3], 0)
    cli("verify")


def test_failed_run_leaves_stored_files_and_adds_none(cli, fast_path):
    write_month(1)
    assert_totals([1], 3)
    expected_files = list_stored_files(), list_cache_entries()
    write_month(2)
    with pytest.raises(ladle.LadleError, match="Units"):
        ladle.run('Load "in/*.csv"\nCheck that Units is unique')
    assert (list_stored_files(), list_cache_entries()) == expected_files
    assert list_temporary_files() == []
    cli("verify")


def test_repeated_split_and_concatenation_scans_a_file_a_bounded_number_of_times(fast_path, monkeypatch):
    scan_counts = []
    scan_lines = csv_files.scan_lines
    monkeypatch.setattr(csv_files, "scan_lines", lambda plan: scan_counts.append(1) or scan_lines(plan))
    write_file("a.csv", "Id,Units\n" + "".join(f"{index},{index % 2}\n" for index in range(2 * ROW_COUNT)))
    steps = [
        "Use A\nKeep the rows where Units = 1 and call it Odd",
        "Use A\nKeep the rows where Units = 0 and call it Even",
        "Concatenate Odd and Even as A",
    ]
    ladle.run("\n".join(["Load a.csv as A", *steps * 7, "Save as out.csv"]))
    assert len(scan_counts) <= 4
    expected = [f"{index},{index % 2}" for first in (1, 0) for index in range(first, 2 * ROW_COUNT, 2)]
    assert read_file("out.csv").split()[1:] == expected


@pytest.mark.skipif(sys.platform == "win32", reason="No timestamp is stable on Windows.")
@pytest.mark.parametrize("is_corrupt", [False, True])
def test_edit_verifies_stored_input_in_background(cli, fast_path, monkeypatch, is_corrupt):
    monkeypatch.setattr(hashing, "_FRACTIONAL_RESOLUTION_NANOSECONDS", -1)
    write_month(1)
    cli.run_recipe(RECIPE.format(0))
    (stored_path,) = Path(".ladle/tables").glob("*.csv")
    if is_corrupt:
        stored_path.chmod(0o600)
        stored_path.write_bytes(stored_path.read_bytes().replace(b",1\n", b",7\n"))
    hash_in_foreground = Mock(wraps=hashing.hash_private_file)
    monkeypatch.setattr(table_verifier, "hash_private_file", hash_in_foreground)
    cli.run_recipe(RECIPE.format(-1))
    assert read_file("out.csv").split()[1:] == [f"1.csv,{ROW_COUNT}"]
    assert is_corrupt or stored_path.name not in str(hash_in_foreground.call_args_list)
    assert stored_path.read_bytes() == Path("in/1.csv").read_bytes()

"""Which strategy reads which file, as the debug log records it."""

import logging

import polars as pl
import pytest

from ladle.io.csv.strategy import CsvStrategy
from ladle.io.csv_fast_path import line_sample
from ladle.io.thresholds import LoadThresholds, get_load_thresholds
from support.files import write_file
from support.load_strategies import force_load_strategy

REGULAR_CSV = "a,b\nx,1\ny,2\nz,3\n"


@pytest.fixture(autouse=True)
def debug_log(caplog):
    caplog.set_level(logging.DEBUG, "ladle")


def list_strategies(caplog):
    return [record.csv_strategy for record in caplog.records if hasattr(record, "csv_strategy")]


@pytest.mark.parametrize(
    ("forced_strategy", "expected"),
    [
        ("in_memory", CsvStrategy.IN_MEMORY),
        ("scan", CsvStrategy.SCAN),
        ("large_scan", CsvStrategy.SCAN),
        ("fast_path", CsvStrategy.FAST_PATH),
        ("rewrite", CsvStrategy.REWRITE),
    ],
)
def test_thresholds_force_the_strategy(load, caplog, forced_strategy, expected):
    load(REGULAR_CSV, strategy=forced_strategy)
    assert list_strategies(caplog)[-1] is expected


def test_thresholds_are_restored_after_the_block():
    with force_load_strategy("rewrite"):
        assert not get_load_thresholds().allow_direct_scan
    assert get_load_thresholds() == LoadThresholds()


@pytest.mark.parametrize(("size", "expected"), [(4096, CsvStrategy.IN_MEMORY), (4097, CsvStrategy.SCAN)])
def test_default_in_memory_threshold(load, caplog, size, expected):
    load("a,b\n1,".ljust(size, "x"))
    assert list_strategies(caplog) == [expected]


@pytest.mark.parametrize(
    ("text", "clause"),
    [
        ("a||b\nx||1\n", 'separated by "||"'),
        ("a,b\rx,1\ry,2\r", ""),
        ("a,b\nx,1\n\x1a", ""),
        ('a,b\n3" wide,1\n', ""),
    ],
    ids=["multi-byte separator", "bare carriage returns", "end-of-file marker", "quote inside a value"],
)
def test_file_that_an_engine_would_misread_is_rewritten(load, caplog, text, clause):
    load(text, clause, "scan")
    assert list_strategies(caplog) == [CsvStrategy.REWRITE]


@pytest.mark.parametrize(
    ("text", "clause"), [('a,b\n3" wide,1\n', ""), ('a,b\n"Al" Y,1\n', "with no quoting"), ('a, b\nx, "y, z"\n', "")]
)
def test_large_file_with_literal_quotes_or_spaced_separators_is_scanned(load, caplog, text, clause):
    load(text, clause, "large_scan")
    assert list_strategies(caplog)[-1] is CsvStrategy.SCAN


@pytest.mark.parametrize(("text", "clause"), [("a\n1\n2\n", ""), (REGULAR_CSV, "skipping the last row")])
def test_single_column_or_partial_table_skips_the_fast_path(load, caplog, text, clause):
    load(text, clause, "fast_path")
    assert list_strategies(caplog) == [CsvStrategy.SCAN]


@pytest.mark.parametrize(
    ("text", "clause", "reason"),
    [
        (REGULAR_CSV, 'treating "-" as missing', "defines missing markers"),
        ("a,b\nx,$1.00\ny,$-\n", "", "no cell format describes this format of money"),
        ("a,b\nx,1\n,\ny,2\n", "", "the sample has empty rows"),
    ],
)
def test_declined_fast_path_logs_the_reason_and_scans(load, caplog, text, clause, reason):
    load(text, clause, "fast_path")
    assert list_strategies(caplog) == [CsvStrategy.FAST_PATH, CsvStrategy.SCAN]
    assert reason in caplog.text


def test_fast_path_does_not_hide_an_unexpected_error(load, monkeypatch):
    def raise_error(*arguments, **options):
        raise pl.exceptions.SchemaError("injected")

    monkeypatch.setattr(line_sample, "compile_pattern", raise_error)
    with pytest.raises(pl.exceptions.SchemaError, match="injected"):
        load(REGULAR_CSV, strategy="fast_path")


@pytest.mark.parametrize(("level", "is_logged"), [("", False), ("1", False), ("2", True)])
def test_command_logs_the_strategy_only_at_debug_level_2(command, level, is_logged):
    write_file("a.csv", REGULAR_CSV)
    stderr = command("do", "Load a.csv", env={"LADLE_DEBUG": level}).stderr
    assert ("CSV strategy for a.csv: IN_MEMORY" in stderr) is is_logged

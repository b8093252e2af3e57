"""A version that is too large to store or fingerprint is verified whenever it is recomputed."""

import datetime as dt
from decimal import Decimal
from itertools import accumulate
from pathlib import Path
from random import Random

import polars as pl
import pytest
import yaml
from xxhash import xxh3_64_hexdigest

from ladle.engines.base import sums_windows_in_parallel
from ladle.engines.polars.engine import PolarsEngine
from ladle.engines.table_sources import make_table
from ladle.plan.cell_format import CellFormat
from ladle.plan.types import COUNT, TEXT
from ladle.runtime.checksums import compute_checksums
from support.files import write_file
from support.load_strategies import force_load_strategy
from support.releases import alter_rounding

ROW_COUNT = 90_000
ROUNDING_RECIPE = "Load a.parquet as A\nCreate the column Half as round(Qty / 2, 0)\nKeep the columns Id and Qty"


@pytest.fixture(autouse=True)
def large_file():
    index = pl.int_range(ROW_COUNT)
    pl.select(Id=index, Qty=index % 10, Name="n" + (index % 7).cast(pl.String), Other=index % 3).write_parquet(
        "a.parquet"
    )


def get_checksums(cli, *options):
    return yaml.safe_load(cli("log", "--yaml", *options).out)["steps"][-1]["makes"].get("checksums", {})


@pytest.mark.parametrize("build_id", [None, "9.0.0+later"], ids=["same build", "later build"])
def test_altered_rounding_cannot_serve_or_replay_a_large_version(cli, monkeypatch, build_id):
    cli.run_recipe(ROUNDING_RECIPE + "\nSave the log as log.yaml")
    cli("clean")
    expected = cli.show_csv("A, 2")
    with monkeypatch.context() as release:
        alter_rounding(release)
        if build_id:
            for module in ("step_context", "results"):
                release.setattr(f"ladle.runtime.{module}.get_build_id", lambda: build_id)
        for command in [
            ("show", "A, 2"),
            ("do", "Save A, 2 as out.csv"),
            ("verify",),
            ("replay", 1),
            ("replay", "log.yaml", "--workspace", "other"),
        ]:
            assert "other values in Half" in cli(*command, status=1).err
        cli("replay", 1, "--fresh", status=0 if build_id else 1)
    assert cli.show_csv("A, 2 from run 1") == expected


@pytest.mark.parametrize(
    ("step", "old", "new"),
    [
        ("Create the column X as Qty * 2", "* 2", "* 3"),
        ("Create the column X as Qty", "as Qty", "as Other"),
        ("Create the column X as upper(Name)", "upper", "lower"),
        ("Keep the rows where Qty is not 3", "3", "4"),
        ("Sort by Qty", "Qty", "Qty and Name"),
        ("Keep the first 80000 rows", "first", "last"),
    ],
)
def test_replay_notices_other_values_in_a_large_intermediate(cli, step, old, new):
    cli.run_recipe(f"Load a.parquet as A\n{step}")
    log = yaml.safe_load(cli("log", "--yaml").out)
    log["steps"][1]["sentence"] = step.replace(old, new)
    write_file("edited.yaml", yaml.safe_dump(log, sort_keys=False))
    error = cli("replay", "edited.yaml", "--workspace", "other", status=1).err
    assert "step 2" in error
    assert "other values" in error


@pytest.mark.parametrize(
    ("step", "expected_columns"),
    [
        ("Create the column X as Qty * 2", ["X"]),
        ("Rename the column Qty to Units", []),
        ("Concatenate A and A", []),
        ("Keep the rows where Qty > 0", ["Qty"]),
        ("Sort by Name", ["Id", "Name"]),
    ],
)
def test_only_computed_and_identifying_columns_are_hashed(cli, step, expected_columns):
    cli.run_recipe(f"Load a.parquet as A\n{step}")
    assert list(get_checksums(cli)) == expected_columns


@pytest.mark.parametrize(
    "options", [("--memory", "100MB"), pytest.param(("--engine", "spark"), marks=pytest.mark.spark)], ids=str
)
def test_log_with_checksums_replays_with_other_settings(cli, options):
    cli.run_recipe("Load a.parquet as A\nCreate the column X as Qty / 3\nSort by Name\nSave the log as log.yaml")
    assert "all as logged" in cli("replay", "log.yaml", "--workspace", "other", *options).err


RUNNING_TOTAL_RECIPE = "Load floats.parquet as A\nCreate the column Sum as the running total of X"


@pytest.fixture
def floats():
    random = Random(0)
    values = [random.gauss(100, 30) for _ in range(600_000)]
    pl.DataFrame({"X": values}).write_parquet("floats.parquet")
    return values


@pytest.mark.parametrize("options", [(), ("--memory", "100MB")], ids=str)
def test_running_total_of_floats_is_summed_in_row_order(cli, floats, options):
    cli("do", *RUNNING_TOTAL_RECIPE.splitlines(), "Save as out.parquet", *options)
    assert pl.read_parquet("out.parquet")["Sum"].to_list() == list(accumulate(floats))


def test_running_total_that_an_earlier_release_summed_in_parallel_keeps_its_values(cli, floats, monkeypatch):
    with monkeypatch.context() as release, sums_windows_in_parallel.set(True):
        for module in ("step_context", "results"):
            release.setattr(f"ladle.runtime.{module}.get_build_id", lambda: "0.2.0+earlier")
        cli.run_recipe(RUNNING_TOTAL_RECIPE + "\nSave as expected.parquet")
    cli("clean")
    cli("do", "Save A, 2 as actual.parquet")
    assert pl.read_parquet("actual.parquet").equals(pl.read_parquet("expected.parquet"))


def test_checksums_keep_their_definition_and_ignore_batches(monkeypatch):
    """Checksums are stored, so these values must never change."""
    frame = pl.DataFrame(
        {
            "text": ["é", None, "b"],
            "integer": [-1, None, 2],
            "decimal": [Decimal("-1.25"), None, Decimal("2.50")],
            "float": [-0.0, None, 0.1],
            "boolean": [True, None, False],
            "datetime": [dt.datetime(1960, 1, 1), None, dt.datetime(2020, 1, 1)],
        }
    )
    schema = dict.fromkeys(frame.columns, COUNT) | {"text": TEXT}
    engine, table = PolarsEngine(Path(), 10**9), make_table(schema, frame)
    expected = {
        "text": xxh3_64_hexdigest("é\x1f\x1fb\x1f".encode()),
        "integer": "76e5a31f9bf44540",
        "decimal": "f6de87eed7b843da",
        "float": "d505103cc71a16f9",
        "boolean": "f9873a86339dd82c",
        "datetime": "273f4ff048b9e40e",
    }
    assert compute_checksums(engine, table, frame.columns) == expected
    assert {name: compute_checksums(engine, table, [name])[name] for name in frame.columns} == expected
    batches = engine.collect(table).rename(lambda name: str(frame.columns.index(name))).iter_slices(1)
    monkeypatch.setattr(engine, "iter_batches", lambda _: batches)
    assert compute_checksums(engine, table, frame.columns) == expected


@pytest.mark.parametrize(
    ("rows", "clause", "expected_columns"),
    [("0,a\n1,b\n2,c", "", ["Other"]), ("0,a\n0,b\n1,c", "allowing many matches", ["Id", "Other", "Label"])],
)
def test_join_with_ties_hashes_a_column_of_each_side(cli, rows, clause, expected_columns):
    write_file("b.csv", f"Other,Label\n{rows}\n")
    cli.run_recipe(f"Load a.parquet as A\nLoad b.csv as B\nJoin A to B on Other {clause}")
    assert list(get_checksums(cli)) == expected_columns


def test_altered_parser_cannot_serve_a_stored_csv_file(cli, monkeypatch):
    write_file("b.csv", "Id;Price\n" + "".join(f"{index};{index},25\n" for index in range(50)))
    with force_load_strategy("fast_path"):
        cli.run_recipe("Load b.csv as B")
    monkeypatch.setattr("ladle.runtime.results.get_build_id", lambda: "9.0.0+later")
    assert cli.show_data_rows("B")[0] == "0,0.25"
    cli("clean")
    monkeypatch.setattr(CellFormat, "normalize_digits", lambda self, cell: cell)
    for command in [("show", "B"), ("verify",)]:
        assert "other values in Price" in cli(*command, status=1).err

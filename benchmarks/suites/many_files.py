"""Measures loads of many small files, and of large JSON files, beside hand-written Polars."""

import json
from collections.abc import Callable, Iterator
from itertools import accumulate, cycle, islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from benchmarks.harness import (
    ResultTable,
    build_ladle_command,
    build_python_command,
    delete_workspace_and_output,
    ensure_generated_inputs,
    format_ratio,
    format_seconds,
    measure_median,
    scale_count,
)
from benchmarks.shapes import ColumnGenerator
from benchmarks.verification import assert_csv_equal

_FILE_COUNT = scale_count(1_000)
_HEADER_COUNT = 200
_SORTED_PATHS = "sorted(glob.glob('data/*'))"


class _LoadJob(NamedTuple):
    write_files: Callable[[Path], object]
    sentence: str
    polars: str  # An expression for the `LazyFrame`.


def _generate_records(row_count: int) -> pl.DataFrame:
    generator = ColumnGenerator(row_count, 0)
    return pl.select(
        Id=pl.int_range(row_count),
        Name=generator.generate_words(2),
        Day=generator.generate_datetimes("%Y-%m-%d"),
        Quantity=generator.generate_integers(1, 100),
        Price=generator.generate_decimals(500).cast(pl.Float64),
    )


def _iter_slices(row_count: int) -> Iterator[tuple[int, pl.DataFrame]]:
    return enumerate(_generate_records(_FILE_COUNT * row_count).iter_slices(row_count))


def _iter_mixed_slices() -> Iterator[pl.DataFrame]:
    row_counts = list(islice(cycle((5, 2000, 50, 500, 20)), _FILE_COUNT))
    records = _generate_records(sum(row_counts))
    return map(records.slice, accumulate(row_counts, initial=0), row_counts, strict=False)


def _write_json_files(directory: Path) -> None:
    for index, records in _iter_slices(20):
        records.write_json(directory / f"{index:04}.json")


def _write_varied_csv_files(directory: Path) -> None:
    for index, records in _iter_slices(20):
        records.rename({"Quantity": f"Extra{index % _HEADER_COUNT}"}).write_csv(directory / f"{index:04}.csv")


def _write_uniform_csv_files(directory: Path) -> None:
    for index, records in _iter_slices(500):
        records.write_csv(directory / f"{index:04}.csv")


def _write_csv_files_with_totals(directory: Path) -> None:
    for index, records in _iter_slices(500):
        total = records.select(pl.col("Price").sum().round(2), Name=pl.lit("Total"))
        pl.concat([records, total], how="diagonal").write_csv(directory / f"{index:04}.csv")


def _write_mixed_csv_files(directory: Path) -> None:
    for index, records in enumerate(_iter_mixed_slices()):
        records.write_csv(directory / f"{index:04}.csv")


def _write_mixed_json_lines(directory: Path) -> None:
    for index, records in enumerate(_iter_mixed_slices()):
        records.write_ndjson(directory / f"{index:04}.jsonl")


def _write_irregular_lines(directory: Path) -> None:
    """Write records with a nested object and spaces, of which some lack a key and some have their keys reversed."""
    with (directory / "rows.jsonl").open("w") as file:
        for record in _generate_records(scale_count(500_000)).iter_rows(named=True):
            record["Order"] = {"Quantity": record.pop("Quantity"), "Price": record.pop("Price")}
            if record["Id"] % 7 == 1:
                del record["Day"]
            print(json.dumps(dict(reversed(record.items())) if record["Id"] % 11 == 1 else record), file=file)


_JOBS = {
    "1,000 JSON files of 20 records": _LoadJob(
        _write_json_files,
        'Load the files "data/*.json" as Rows',
        f"pl.concat(map(pl.read_json, {_SORTED_PATHS}), how='vertical_relaxed').lazy()",
    ),
    "1,000 CSV files of 20 rows, with 200 headers": _LoadJob(
        _write_varied_csv_files,
        'Load the files "data/*.csv" as Rows keeping all columns',
        f"pl.concat(map(pl.read_csv, {_SORTED_PATHS}), how='diagonal_relaxed').lazy()",
    ),
    "1,000 CSV files of 500 rows": _LoadJob(
        _write_uniform_csv_files, 'Load the files "data/*.csv" as Rows', "pl.scan_csv('data/*.csv')"
    ),
    "1,000 CSV files of 500 rows and a total": _LoadJob(
        _write_csv_files_with_totals,
        'Load the files "data/*.csv" as Rows skipping total rows',
        "pl.scan_csv('data/*.csv').filter(pl.col('Name') != 'Total')",
    ),
    "1,000 CSV files of 5 to 2,000 rows": _LoadJob(
        _write_mixed_csv_files, 'Load the files "data/*.csv" as Rows', "pl.scan_csv('data/*.csv')"
    ),
    "1,000 JSON Lines files of 5 to 2,000 rows": _LoadJob(
        _write_mixed_json_lines, 'Load the files "data/*.jsonl" as Rows', "pl.scan_ndjson('data/*.jsonl')"
    ),
    "One JSON array, 500,000 rows": _LoadJob(
        lambda directory: _generate_records(scale_count(500_000)).write_json(directory / "rows.json"),
        "Load data/rows.json",
        "pl.read_json('data/rows.json').lazy()",
    ),
    "JSON Lines with missing and reordered keys, 500,000 rows": _LoadJob(
        _write_irregular_lines, "Load data/rows.jsonl", "pl.scan_ndjson('data/rows.jsonl').unnest('Order')"
    ),
    "JSON Lines, a million rows": _LoadJob(
        lambda directory: _generate_records(scale_count(1_000_000)).write_ndjson(directory / "rows.jsonl"),
        "Load data/rows.jsonl",
        "pl.scan_ndjson('data/rows.jsonl')",
    ),
}


def _write_inputs(directory: Path) -> None:
    for index, job in enumerate(_JOBS.values()):
        (directory / str(index) / "data").mkdir(parents=True)
        job.write_files(directory / str(index) / "data")
        (directory / str(index) / "load.recipe").write_text(f"{job.sentence}\nSave as ladle.csv\n")


def run_suite() -> Iterator[ResultTable]:
    root, rows = ensure_generated_inputs("many-files", _write_inputs), []
    for index, (name, job) in enumerate(_JOBS.items()):
        directory = root / str(index)
        command = build_ladle_command("run", "load.recipe")
        ladle = measure_median(command, directory, lambda path: delete_workspace_and_output(path, "ladle.csv")).seconds
        script = f"import glob\nimport polars as pl\n{job.polars}.sink_csv('polars.csv')"
        polars = measure_median(build_python_command(script), directory).seconds
        assert_csv_equal(directory / "ladle.csv", directory / "polars.csv")
        rows.append([name, format_seconds(ladle), format_seconds(polars), format_ratio(ladle / polars)])
    yield ResultTable("many-files", ["Load, and save as CSV", "Ladle", "Polars", "Ladle's time over Polars'"], rows)

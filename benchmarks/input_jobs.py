"""Jobs on inputs of other kinds than one CSV table: patterns, long floats, JSON, and files with many headers."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from benchmarks.harness import ensure_generated_inputs, scale_count
from benchmarks.jobs import Job, complete_scripts, make_pattern_job
from benchmarks.shapes import ColumnGenerator, generate_table

_SMALL_FILE_COUNT = 1000
_SMALL_FILE_ROWS = 20
_HEADER_COUNT = 200
_SUMMARY_STEPS = """Keep the rows where Quantity > {number}
        Compute the average of Amount as Mean and the count of rows as Orders for each Store
        """
_POLARS_SUMMARY = (
    ".filter(pl.col('Quantity') > {number})"
    ".group_by('Store', maintain_order=True).agg(Mean=pl.col('Amount').mean(), Orders=pl.len())"
)
_PANDAS_SUMMARY = (
    ".query('Quantity > {number}').groupby('Store', sort=False, as_index=False).Amount.agg(['mean', 'size'])"
)


def _make_summary_job(load_clauses: str, polars_input: str, duckdb_input: str, pandas_input: str) -> Job:
    return complete_scripts(
        f"Load {load_clauses}\n{_SUMMARY_STEPS}",
        polars_input + _POLARS_SUMMARY,
        f"SELECT Store, avg(Amount), count(*) FROM {duckdb_input} WHERE Quantity > {{number}} GROUP BY Store",
        pandas_input + _PANDAS_SUMMARY,
    )


def _ensure_directory(name: str, write_files: Callable[[Path], None]) -> Path:
    """Return a directory whose subdirectory `in` has been filled by `write_files`."""

    def generate_files(directory: Path) -> None:
        (directory / "in").mkdir()
        write_files(directory / "in")

    return ensure_generated_inputs(name, generate_files)


def ensure_monthly_files(file_count: int, rows_per_file: int) -> Path:
    def write_files(directory: Path) -> None:
        for index in range(file_count):
            generate_table("flights", scale_count(rows_per_file), index).write_csv(directory / f"{index + 1:02}.csv")

    return _ensure_directory(f"monthly-{file_count}-{rows_per_file}", write_files)


def _write_floats(directory: Path) -> None:
    generator = ColumnGenerator(scale_count(1_600_000), 0)
    pl.select(
        Store=generator.generate_integers(1, 100),
        Quantity=generator.generate_integers(1, 100),
        Amount=generator.generate_floats(100, 30),
        Latitude=generator.generate_floats(40, 5),
        Longitude=generator.generate_floats(-90, 10),
        Residual=generator.generate_floats(0, 1),
    ).write_csv(directory / "floats.csv")


def _generate_records(row_count: int) -> pl.DataFrame:
    return generate_table("text", row_count).with_columns(pl.col("Amount").cast(pl.Float64))


def _write_json_files(directory: Path) -> None:
    records = _generate_records(scale_count(_SMALL_FILE_COUNT) * _SMALL_FILE_ROWS)
    for index, part in enumerate(records.iter_slices(_SMALL_FILE_ROWS)):
        part.write_json(directory / f"{index:04}.json")


def _write_json_lines(directory: Path) -> None:
    _generate_records(scale_count(500_000)).write_ndjson(directory / "records.jsonl")


def _write_varied_headers(directory: Path) -> None:
    rows = generate_table("numbers", scale_count(_SMALL_FILE_COUNT) * _SMALL_FILE_ROWS)
    rows = rows.select("Id", "Store", "Quantity", "Time", Amount="Distance", Extra="Store")
    for index, part in enumerate(rows.iter_slices(_SMALL_FILE_ROWS)):
        part.rename({"Extra": f"Extra{index % _HEADER_COUNT}"}).write_csv(directory / f"{index:04}.csv")


# By name: the job, and a function that returns its directory.
INPUT_JOBS: dict[str, tuple[Job, Callable[[], Path]]] = {
    "12 monthly files": (make_pattern_job(), lambda: ensure_monthly_files(12, 100_000)),
    "long floats": (
        _make_summary_job(
            '"in/floats.csv"',
            "pl.scan_csv('in/floats.csv')",
            "'in/floats.csv'",
            "pd.read_csv('in/floats.csv', usecols=['Store', 'Quantity', 'Amount'])",
        ),
        lambda: _ensure_directory("floats", _write_floats),
    ),
    "1,000 JSON files": (
        _make_summary_job(
            '"in/*.json" as Sales',
            "pl.concat(map(pl.read_json, find('*.json'))).lazy()",
            "'in/*.json'",
            "pd.concat(map(pd.read_json, find('*.json')))",
        ),
        lambda: _ensure_directory("json-files", _write_json_files),
    ),
    "1,000 CSV files, 200 headers": (
        _make_summary_job(
            '"in/*.csv" as Sales keeping all columns',
            "pl.concat(map(pl.read_csv, find('*.csv')), how='diagonal').lazy()",
            "read_csv('in/*.csv', union_by_name=true)",
            "pd.concat(map(pd.read_csv, find('*.csv')))",
        ),
        lambda: _ensure_directory("varied-headers", _write_varied_headers),
    ),
    "JSON Lines": (
        _make_summary_job(
            '"in/records.jsonl"',
            "pl.scan_ndjson('in/records.jsonl')",
            "'in/records.jsonl'",
            "pd.read_json('in/records.jsonl', lines=True)",
        ),
        lambda: _ensure_directory("json-lines", _write_json_lines),
    ),
}

"""Times `Load` of CSV files as a whole process, against peers that are given each column's format."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks import shapes
from benchmarks.harness import (
    Command,
    ResultTable,
    build_ladle_command,
    build_python_command,
    delete_workspace,
    ensure_generated_inputs,
    format_ratio,
    format_seconds,
    measure_median,
    scale_count,
)

ROW_COUNT = 2_000_000
WIDE_ROW_COUNT = 500_000
FILE_COUNT = 1000
ROWS_PER_FILE = (20, 500)
PEERS = ("pandas", "DuckDB", "Polars")


def run_suite() -> Iterator[ResultTable]:
    lines = []
    for name, shape in shapes.SHAPES.items():
        row_count = WIDE_ROW_COUNT if name in ("wide", "flights") else ROW_COUNT
        lines.append(
            [
                f"{scale_count(row_count):,} rows, {name}",
                *_benchmark_load(shapes.ensure_csv_files(name, row_count), "all.csv", shape),
            ]
        )
    for row_count in ROWS_PER_FILE:
        directory = ensure_generated_inputs(
            f"loading-many-{row_count}", lambda path, row_count=row_count: _generate_many_files(path, row_count)
        )
        lines.append(
            [
                f"{scale_count(FILE_COUNT):,} files of {row_count} rows",
                *_benchmark_load(directory, "*.csv", shapes.SHAPES["numbers"]),
            ]
        )
    yield ResultTable("loading", ["Load", "Ladle", *PEERS], lines)


def _generate_many_files(directory: Path, row_count: int) -> None:
    for index, part in enumerate(
        shapes.generate_table("numbers", row_count * scale_count(FILE_COUNT)).iter_slices(row_count)
    ):
        part.write_csv(directory / f"{index}.csv")


def _benchmark_load(directory: Path, pattern: str, shape: shapes.Shape) -> list[str]:
    """Return the formatted timings. Ladle's includes validating the types and storing the table."""
    load = f'Load "{pattern}" as T'
    peers = [script(pattern, shape) for script in (_build_pandas_script, _build_duckdb_script, _build_polars_script)]
    delete_workspace(directory)
    _capture_output(build_ladle_command("do", load, "Compute the sum of Amount"), directory)
    total_cell = _capture_output(build_ladle_command("show", "--format", "csv"), directory).split("\n")[1]
    total = float(total_cell.translate(dict.fromkeys(map(ord, '"$,'))))
    for load_script, sum_expression in peers:
        assert (
            abs(
                float(_capture_output(build_python_command(f"{load_script}\nprint({sum_expression})"), directory))
                / total
                - 1
            )
            < 1e-9
        ), load_script
    ladle_seconds = measure_median(build_ladle_command("do", load), directory).seconds
    peer_seconds = [measure_median(build_python_command(load_script), directory).seconds for load_script, _ in peers]
    return [
        format_seconds(ladle_seconds),
        *(f"{format_seconds(seconds)} ({format_ratio(seconds / ladle_seconds)})" for seconds in peer_seconds),
    ]


def _capture_output(command: Command, directory: Path) -> str:
    return subprocess.run(command, cwd=directory, check=True, capture_output=True, text=True).stdout


def _build_pandas_script(pattern: str, shape: shapes.Shape) -> tuple[str, str]:
    lines = ["import glob, pandas as pd", f"t = pd.concat(map(pd.read_csv, glob.glob({pattern!r})))"]
    lines += ["if 'Time' in t: t['Time'] = pd.to_datetime(t['Time'])"]
    lines += [
        f"t[{name!r}] = pd.to_datetime(t[{name!r}], format={shapes.LOCAL_DATE_FORMAT!r})" for name in shape.local_dates
    ]
    if shape.has_money:
        lines += ["t['Amount'] = t['Amount'].str.lstrip('$').str.replace(',', '').astype(float)"]
        lines += ["t['Discount'] = t['Discount'].str.rstrip('%').astype(float) / 100"]
    return "\n".join(lines), "t['Amount'].sum()"


def _build_duckdb_script(pattern: str, shape: shapes.Shape) -> tuple[str, str]:
    money = "replace(Amount[2:], ',', '')::decimal(18, 2) as Amount, rtrim(Discount, '%')::double / 100 as Discount"
    source = f"read_csv('{pattern}', nullstr='{shape.missing}', dateformat='{shapes.LOCAL_DATE_FORMAT}')"
    query = f"create table t as select * {f'replace ({money})' * shape.has_money} from {source}"
    return f"import duckdb; duckdb.execute({query!r})", "duckdb.sql('select sum(Amount) from t').fetchall()[0][0]"


def _build_polars_script(pattern: str, shape: shapes.Shape) -> tuple[str, str]:
    conversions = [f"pl.col({name!r}).str.to_date({shapes.LOCAL_DATE_FORMAT!r})" for name in shape.local_dates]
    conversions += ["pl.col('^Time$').str.to_datetime('%Y-%m-%d %H:%M:%S')"]
    if shape.has_money:
        conversions += [
            "pl.col('Amount').str.strip_prefix('$').str.replace_all(',', '', literal=True).cast(pl.Float64)"
        ]
        conversions += ["pl.col('Discount').str.strip_suffix('%').cast(pl.Float64) / 100"]
    scan = f"pl.scan_csv({pattern!r}, null_values={shape.missing or None!r})"
    return f"import polars as pl; t = {scan}.with_columns({', '.join(conversions)}).collect()", "t['Amount'].sum()"

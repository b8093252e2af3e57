"""Times loading and saving each file format as a whole process, against pandas and Polars."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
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

DEFAULT_ROW_COUNT = 100_000


class Format(NamedTuple):
    """For each tool, the code that reads `{file}` and the code that writes the table `t` to it."""

    name: str
    suffix: str
    pandas: tuple[str, str]
    polars: tuple[str, str]
    sentences: tuple[str, str] = ("Load {file}", "Save as {file}")
    sizes: tuple[int, ...] = (DEFAULT_ROW_COUNT, 10 * DEFAULT_ROW_COUNT)


FORMATS = (
    Format(
        "Excel",
        "xlsx",
        ("pd.read_excel('{file}')", "t.to_excel('{file}', index=False)"),
        ("pl.read_excel('{file}')", "t.write_excel('{file}')"),
        sizes=(DEFAULT_ROW_COUNT,),
    ),
    Format(
        "Parquet",
        "parquet",
        ("pd.read_parquet('{file}')", "t.to_parquet('{file}')"),
        ("pl.read_parquet('{file}')", "t.write_parquet('{file}')"),
    ),
    Format(
        "JSON",
        "json",
        ("pd.read_json('{file}')", "t.to_json('{file}', orient='records', date_format='iso')"),
        ("pl.read_json('{file}')", "t.write_json('{file}')"),
    ),
    Format(
        "JSON Lines",
        "jsonl",
        ("pd.read_json('{file}', lines=True)", "t.to_json('{file}', orient='records', lines=True, date_format='iso')"),
        ("pl.read_ndjson('{file}')", "t.write_ndjson('{file}')"),
    ),
    Format(
        "SQLite",
        "db",
        (
            "import sqlite3; pd.read_sql('select * from t', sqlite3.connect('{file}'))",
            "import sqlite3; t.to_sql('t', sqlite3.connect('{file}'), index=False)",
        ),
        (
            "pl.read_database_uri('select * from t', 'sqlite:///{file}', engine='adbc')",
            "t.write_database('t', 'sqlite:///{file}', engine='adbc')",
        ),
        ("Load the table t from the database {file}", "Save to the table t in the database {file}"),
    ),
)


def run_suite() -> Iterator[ResultTable]:
    lines = []
    for format_ in FORMATS:
        for row_count in map(scale_count, format_.sizes):
            directory = ensure_generated_inputs(
                f"formats-{format_.suffix}-{row_count}",
                lambda path, f=format_, n=row_count: _generate_inputs(path, f, n),
            )
            for job, seconds in (
                ("Load", _benchmark_load(format_, directory)),
                ("Save", _benchmark_save(format_, directory)),
            ):
                ratios = [f"{format_seconds(peer)} ({format_ratio(peer / seconds[0])})" for peer in seconds[1:]]
                lines.append([f"{job} {format_.name}", f"{row_count:,}", format_seconds(seconds[0]), *ratios])
    yield ResultTable("formats", ["Job", "Rows", "Ladle", "pandas", "Polars"], lines)


def _benchmark_load(format_: Format, directory: Path) -> list[float]:
    """Return the seconds of Ladle, pandas and Polars. Ladle's include storing the table in the workspace."""
    file = f"orders.{format_.suffix}"
    load = format_.sentences[0].format(file=file)
    checks = [
        "Check that Id is unique",
        f"Check that the sum of Quantity = {_read_orders(directory)['Quantity'].sum()}",
    ]
    commands = [
        build_ladle_command("do", load),
        build_python_command("import pandas as pd; " + format_.pandas[0].format(file=file)),
        build_python_command("import polars as pl; " + format_.polars[0].format(file=file)),
    ]
    seconds = [measure_median(command, directory).seconds for command in commands[::-1]][::-1]
    measure_median(build_ladle_command("do", *checks), directory, setup=lambda _: None)
    return seconds


def _benchmark_save(format_: Format, directory: Path) -> list[float]:
    """Return the seconds of each tool. All start from the same Parquet file, and each output is verified."""
    file = f"saved.{format_.suffix}"
    commands = [
        build_ladle_command("do", "Load source.parquet", format_.sentences[1].format(file=file)),
        build_python_command(
            "import pandas as pd; t = pd.read_parquet('source.parquet'); " + format_.pandas[1].format(file=file)
        ),
        build_python_command(
            "import polars as pl; t = pl.read_parquet('source.parquet'); " + format_.polars[1].format(file=file)
        ),
    ]
    seconds, expected = [], _read_orders(directory).select("Id", "Customer", "Quantity", "Price")
    for command in commands:
        seconds.append(
            measure_median(command, directory, setup=lambda path: delete_workspace_and_output(path, file)).seconds
        )
        assert _read_output(directory / file).select(expected.columns).equals(expected), f"{command} saved other values"
    return seconds


def _read_orders(directory: Path) -> pl.DataFrame:
    return pl.read_parquet(directory / "source.parquet")


def _read_output(path: Path) -> pl.DataFrame:
    if path.suffix == ".db":
        return pl.read_database_uri("select * from t", f"sqlite:///{path}", engine="adbc")
    readers = {".xlsx": pl.read_excel, ".parquet": pl.read_parquet, ".json": pl.read_json, ".jsonl": pl.read_ndjson}
    return readers[path.suffix](path)


def _generate_inputs(directory: Path, format_: Format, row_count: int) -> None:
    random = np.random.default_rng(1)
    orders = pl.DataFrame(
        {
            "Id": np.arange(1, row_count + 1),
            "Day": pl.Series(random.integers(18_000, 20_000, row_count)).cast(pl.Date),
            "Region": pl.Series(["North", "South", "East", "West"]).gather(random.integers(0, 4, row_count)),
            "Customer": "Customer " + pl.Series(random.integers(1, 20_000, row_count)).cast(pl.String),
            "Product": "P-" + pl.Series(random.integers(100, 999, row_count)).cast(pl.String),
            "Quantity": random.integers(1, 50, row_count),
            "Price": random.integers(100, 99_999, row_count) / 100,
            "Paid": random.random(row_count) < 0.9,
        }
    )
    orders.write_parquet(directory / "source.parquet")
    path = directory / f"orders.{format_.suffix}"
    if format_.suffix == "db":
        with closing(sqlite3.connect(path)) as database:
            orders.with_columns(pl.col("Day").cast(pl.String)).to_pandas().to_sql("t", database, index=False)
    else:
        writers = {"xlsx": "write_excel", "parquet": "write_parquet", "json": "write_json", "jsonl": "write_ndjson"}
        getattr(orders, writers[format_.suffix])(path)

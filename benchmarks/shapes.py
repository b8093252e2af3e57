"""Generates CSV files that resemble real exports. Every shape has the columns Id, Store, Quantity and Amount."""

import datetime as dt
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.harness import ensure_generated_inputs, scale_count

STORE_COUNT = 1000
_DUPLICATE_INTERVAL = 10  # One in this many rows of the first file is also in the second.
_WORDS = (
    *("alder", "birch", "cedar", "dune", "elm", "fern", "glade", "heath", "isle", "juniper", "kelp", "larch"),
    *("maple", "nettle", "oak", "pine", "quarry", "reed", "spruce", "thorn", "vale", "willow", "yew", "Zürich"),
)


class ColumnGenerator:
    """Generates seeded random columns of `row_count` values."""

    def __init__(self, row_count: int, seed: int) -> None:
        self.row_count = row_count
        self._random = np.random.default_rng(seed)

    def generate_integers(self, low: int, high: int) -> pl.Expr:
        return pl.lit(pl.Series(self._random.integers(low, high + 1, self.row_count)))

    def generate_decimals(self, high: int, scale: int = 2) -> pl.Expr:
        fraction = self.generate_integers(0, 10**scale - 1).cast(pl.String).str.zfill(scale)
        return pl.format("{}.{}", self.generate_integers(0, high), fraction)

    def generate_floats(self, mean: float, deviation: float) -> pl.Expr:
        return pl.lit(pl.Series(self._random.normal(mean, deviation, self.row_count)))

    def generate_words(self, count: int = 1) -> pl.Expr:
        words = (pl.lit(pl.Series(_WORDS)).gather(self.generate_integers(0, len(_WORDS) - 1)) for _ in range(count))
        return pl.concat_str(words, separator=" ")

    def generate_datetimes(self, date_format: str) -> pl.Expr:
        offset = pl.duration(seconds=self.generate_integers(0, 4 * 365 * 86400))
        return (pl.lit(dt.datetime(2020, 1, 1)) + offset).dt.to_string(date_format)

    def inject_missing(self, values: pl.Expr) -> pl.Expr:
        return pl.when(self.generate_integers(1, 50) > 1).then(values.cast(pl.String)).otherwise(pl.lit("NA"))


class Shape(NamedTuple):
    """A kind of table. The fields after `columns` are options that the peers need and that Ladle infers."""

    columns: Callable[[ColumnGenerator], dict[str, pl.Expr]]
    missing: str = ""
    local_dates: tuple[str, ...] = ()  # Columns formatted with `LOCAL_DATE_FORMAT`.
    has_money: bool = False  # Amount is formatted as $1,234.50.


LOCAL_DATE_FORMAT = "%d/%m/%Y"


def _generate_numeric_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        "Amount": generator.inject_missing(generator.generate_decimals(999)),
        "Time": generator.generate_datetimes("%Y-%m-%d %H:%M:%S"),
        "Delay": generator.inject_missing(generator.generate_integers(-30, 300)),
        "Distance": generator.generate_integers(10, 5000),
        "Temperature": generator.inject_missing(generator.generate_decimals(40, 1)),
    }


def _generate_text_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        "Amount": generator.generate_decimals(999),
        "Name": generator.generate_words(2).str.to_titlecase(),
        "Email": pl.format(
            "{}{}@{}.example",
            generator.generate_words(),
            generator.generate_integers(1, 9999),
            generator.generate_words(),
        ),
        "City": generator.generate_words(),
        "Address": pl.format(
            "{} {} Road, Floor {}",
            generator.generate_integers(1, 200),
            generator.generate_words(),
            generator.generate_integers(1, 9),
        ),
        "Note": generator.generate_words(4),
    }


def _generate_money_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        "Amount": ("$" + generator.generate_decimals(99_999)).str.replace(r"(\d)(\d{3}\.)", "${1},${2}"),
        "Ordered": generator.generate_datetimes(LOCAL_DATE_FORMAT),
        "Shipped": generator.generate_datetimes(LOCAL_DATE_FORMAT),
        "Discount": generator.generate_decimals(30, 1) + "%",
        "Customer": generator.generate_words(2),
    }


def _generate_wide_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    factories = (
        lambda: generator.generate_integers(0, 999),
        lambda: generator.generate_decimals(99),
        generator.generate_words,
    )
    return {"Amount": generator.generate_decimals(999)} | {
        f"Field{index}": factories[index % 3]() for index in range(1, 37)
    }


def _generate_flight_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    """With the shared columns, 19 like those of a table of airline flights that R has exported."""

    def generate_clock_times() -> pl.Expr:
        return generator.generate_integers(0, 23) * 100 + generator.generate_integers(0, 59)

    def generate_codes(length: int) -> pl.Expr:
        return generator.generate_words().str.slice(0, length).str.to_uppercase()

    return {
        "Amount": generator.generate_integers(17, 4983),
        "year": generator.generate_integers(2013, 2014),
        "month": generator.generate_integers(1, 12),
        "day": generator.generate_integers(1, 31),
        "dep_time": generator.inject_missing(generate_clock_times()),
        "sched_dep_time": generate_clock_times(),
        "dep_delay": generator.inject_missing(generator.generate_integers(-20, 120)),
        "arr_time": generator.inject_missing(generate_clock_times()),
        "sched_arr_time": generate_clock_times(),
        "arr_delay": generator.inject_missing(generator.generate_integers(-60, 120)),
        "carrier": generate_codes(2),
        "tailnum": generator.inject_missing(
            pl.format("N{}{}", generator.generate_integers(100, 999), generate_codes(2))
        ),
        "origin": generate_codes(3),
        "dest": generate_codes(3),
        "air_time": generator.inject_missing(generator.generate_integers(20, 695)),
        "time_hour": generator.generate_datetimes("%Y-%m-%dT%H:00:00Z"),
    }


SHAPES = {
    "numbers": Shape(_generate_numeric_columns, missing="NA"),
    "text": Shape(_generate_text_columns),
    "money": Shape(_generate_money_columns, local_dates=("Ordered", "Shipped"), has_money=True),
    "wide": Shape(_generate_wide_columns),
    "flights": Shape(_generate_flight_columns, missing="NA"),
}


def generate_table(shape: str, row_count: int, seed: int = 0) -> pl.DataFrame:
    """Return the cells as they are written to the file. Tables with different `seed` values share no Id."""
    generator = ColumnGenerator(row_count, seed)
    ids = pl.int_range(seed * row_count + 1, (seed + 1) * row_count + 1)
    return pl.select(
        Id=ids,
        Store=generator.generate_integers(1, STORE_COUNT),
        Quantity=generator.generate_integers(1, 100),
        **SHAPES[shape].columns(generator),
    )


def ensure_csv_files(shape: str, row_count: int = 2_000_000) -> Path:
    """Return a directory of input files.

    all.csv has `row_count` rows, a.csv and b.csv have half as many each, and stores.csv has one row for each Store.
    """

    def write_files(directory: Path) -> None:
        half = scale_count(row_count) // 2
        first, second = generate_table(shape, half), generate_table(shape, half, seed=1)
        duplicates = first.gather_every(_DUPLICATE_INTERVAL)
        pl.concat([first, second]).write_csv(directory / "all.csv")
        first.write_csv(directory / "a.csv")
        with_duplicates = pl.concat([second.head(half - duplicates.height), duplicates])
        with_duplicates.sample(fraction=1, shuffle=True, seed=0).write_csv(directory / "b.csv")
        generator = ColumnGenerator(STORE_COUNT, 0)
        pl.select(Store=pl.int_range(1, STORE_COUNT + 1), Region=generator.generate_words()).write_csv(
            directory / "stores.csv"
        )

    return ensure_generated_inputs(f"{shape}-{row_count}", write_files)

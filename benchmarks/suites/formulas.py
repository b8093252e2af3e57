"""Compares ranks, windows, summaries and functions with Polars code, by the method of the `steps` suite."""

from collections.abc import Callable, Iterator

import polars as pl
from polars import col

from benchmarks.harness import ResultTable
from benchmarks.suites.steps import Tables, compare_steps


def _create_column(value: pl.Expr) -> Callable[[Tables], pl.LazyFrame]:
    return lambda tables: tables.Sales.with_columns(R=value)


def _aggregate_by(key: str | pl.Expr, value: pl.Expr) -> Callable[[Tables], pl.LazyFrame]:
    return lambda tables: tables.Sales.group_by(key, maintain_order=True).agg(R=value)


def _compute_quartile(value: pl.Expr) -> pl.Expr:
    index, size, remainder = value.rank("ordinal").cast(pl.Int64) - 1, value.count() // 4, value.count() % 4
    return pl.max_horizontal(index // (size + 1), (index - remainder) // size) + 1


def _convert_to_title_case(text: pl.Expr) -> pl.Expr:
    marked = text.str.replace_all(r"(?i)(\d)(\p{L})|\b(')((?:s|t|d|m|ll|re|ve)\b)", "${1}${3}\ufdd0X${2}${4}")
    return marked.str.to_titlecase().str.replace_all("\ufdd0X", "", literal=True)


def _interpolate_by_weights(value: pl.Expr) -> pl.Expr:
    """Unlike `interpolate`, which adds multiples of a rounded slope, this gives 0.3 for 3/10 of the way from 0 to 1."""
    row = pl.int_range(pl.len())
    known_row = pl.when(value.is_not_null()).then(row)
    start, end = known_row.forward_fill(), known_row.backward_fill()
    return value.fill_null((value.forward_fill() * (end - row) + value.backward_fill() * (row - start)) / (end - start))


def _keep_top_rows(tables: Tables) -> pl.LazyFrame:
    return tables.Sales.with_row_index().top_k(10, by=["Price", "Id"]).sort("index").drop("index")


def _check_totals(tables: Tables) -> pl.LazyFrame:
    first, second = pl.collect_all(frame.select(col("Price").sum()) for frame in (tables.Sales, tables.Later))
    assert first.item() == second.item()
    return tables.Sales


_FORMULAS = {
    "the dense rank of Customer": col("Customer").rank("dense", descending=True),
    "the rank of Weight ascending": col("Weight").rank("min"),
    "the rank of Customer in order of Time": pl.struct(-col("Customer"), "Time").rank("min"),
    "the tile of Weight out of 4": _compute_quartile(col("Weight")),
    "the running count for each Region": col("Id").cum_count().over("Region"),
    "the moving average of Quantity over 7 rows": pl.when(pl.int_range(pl.len()) >= 6).then(
        col("Quantity").rolling_mean(7, min_samples=1)
    ),
    "the moving sum of Weight over 7 rows for each Region": col("Weight").rolling_sum(7).over("Region"),
    "number(Code)": col("Code").cast(pl.Int64),
    "datetime(date(Time), time(Time))": col("Time").dt.date().dt.combine(col("Time").dt.time()),
    "start_of_period(Time, 5 minutes)": col("Time").dt.truncate("5m"),
    "bin(Weight, 0, 10, 20, 50)": col("Weight")
    .cut([10, 20], labels=["0 to 10", "10 to 20", "20 to 50"], left_closed=True)
    .cast(pl.String),
    "title_case(Name)": _convert_to_title_case(col("Name")),
    "title_case(Name)  # Polars gives Joe'S and 5Th": col("Name").str.to_titlecase(),
    "remove_accents(Name)": col("Name").str.normalize("NFD").str.replace_all(r"\p{Mn}", "").str.normalize("NFC"),
    "normalize(Name)": col("Name").str.normalize("NFC"),
    "sin(radians(Weight)) + atan2(Weight, 2)": col("Weight").radians().sin() + pl.arctan2("Weight", pl.lit(2.0)),
}
STEPS: dict[str, Callable[[Tables], pl.LazyFrame]] = {
    **{f"Create the column R as {formula}": _create_column(value) for formula, value in _FORMULAS.items()},
    "Keep the top 10 rows by Price and Id": _keep_top_rows,
    "Compute the 90th percentile of Weight as R for each Region": _aggregate_by(
        "Region", col("Weight").quantile(0.9, "linear")
    ),
    "Compute the 90th percentile of Price as R for each Region": _aggregate_by(
        "Region", col("Price").cast(pl.Float64).quantile(0.9, "linear").round(3)
    ),
    "Compute the variance of Weight as R for each Region": _aggregate_by("Region", col("Weight").implode().list.var()),
    "Compute the variance of Weight as R for each Region  # Polars' last digits vary": _aggregate_by(
        "Region", col("Weight").var()
    ),
    "Compute the most common State as R for each Customer": _aggregate_by(
        "Customer", col("State").drop_nulls().mode(maintain_order=True).first()
    ),
    "Compute the list of Region as R for each Customer": _aggregate_by("Customer", col("Region").str.join(", ")),
    "Compute the distinct list of Region as R for each Customer": _aggregate_by(
        "Customer", col("Region").unique(maintain_order=True).str.join(", ")
    ),
    "Compute the sum of Price as R for each year(Time) as Year": _aggregate_by(
        col("Time").dt.year().alias("Year"), col("Price").sum()
    ),
    "Check that the sum of Price = the sum of Price of Later": _check_totals,
    "Fill missing values in Quantity by interpolation": lambda t: t.Sales.with_columns(
        _interpolate_by_weights(col("Quantity"))
    ),
    "Fill missing values in Quantity by interpolation  # Polars rounds twice": lambda t: t.Sales.with_columns(
        col("Quantity").interpolate()
    ),
    "Fill missing values in Quantity by interpolation in order of Time": lambda t: t.Sales.with_columns(
        col("Quantity").interpolate_by("Time")
    ),
}


def run_suite() -> Iterator[ResultTable]:
    yield compare_steps("formulas", STEPS)

"""Compares the steps on rows and columns with Polars code that gives the same rows, as the suite `steps` does."""

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from polars import col

from benchmarks.harness import (
    SENTENCE_FILTER,
    ResultTable,
    build_ladle_command,
    format_ratio,
    format_seconds,
    measure_median,
    scale_count,
)
from benchmarks.suites.steps import (
    REGIONS,
    SMALL_ROW_COUNT,
    StepBenchmark,
    Tables,
    compare_steps,
    generate_tables,
    sample_rows,
)
from ladle.engines import start_engine

_TRIMMED_CHARACTERS = " \t\n\r\xa0\u200b\ufeff"
_MATRIX_COLUMN_COUNT = 500
_INLINE_ROW_COUNTS = (10, 14_000)
_LISTED_REGIONS = REGIONS[2::-1]


def _count_rows(frame: pl.LazyFrame) -> int:
    return int(frame.select(pl.len()).collect().item())


def _clean_part(part: pl.Expr) -> pl.Expr:
    return part.str.strip_chars(_TRIMMED_CHARACTERS).replace("", None)


def _split_into_columns(tables: Tables) -> pl.LazyFrame:
    part_count = tables.Sales.select(col("Name").str.count_matches(",", literal=True).max()).collect().item() + 1
    names = [f"Name_{index + 1}" for index in range(part_count)]
    parts = tables.Sales.with_columns(col("Name").str.splitn(",", part_count).struct.rename_fields(names))
    return parts.unnest("Name").with_columns(_clean_part(col(names)))


def _add_missing_days(tables: Tables) -> pl.LazyFrame:
    """Join each region's calendar with its rows. An added row has the time of day of the region's first."""
    sales = tables.Sales.with_columns(day=col("Time").dt.date())
    bounds = sales.group_by("Region", maintain_order=True).agg(start=col("Time").min(), end=col("day").max())
    calendar = bounds.with_columns(day=pl.date_ranges(col("start").dt.date(), "end")).explode("day")
    joined = calendar.join(sales.sort("Time"), on=["Region", "day"], how="left", maintain_order="left_right")
    added_time = col("day").dt.combine(col("start").dt.time())
    return joined.with_columns(col("Time").fill_null(added_time)).select(tables.Sales.collect_schema().names())


def _drop_empty_columns(tables: Tables) -> pl.LazyFrame:
    is_empty = tables.Sales.select(pl.all().null_count() == pl.len()).collect().row(0, named=True)
    return tables.Sales.drop(name for name, flag in is_empty.items() if flag)


def _drop_duplicates(tables: Tables) -> pl.LazyFrame:
    return tables.Sales.filter(col("Quantity").is_first_distinct() | col("Quantity").is_null())


STEPS: dict[str, Callable[[Tables], pl.LazyFrame]] = {
    'Split Name by "," into rows': lambda t: (
        t.Sales.with_columns(col("Name").str.split(",")).explode("Name").with_columns(_clean_part(col("Name")))
    ),
    'Split Name by "," into columns': _split_into_columns,
    "Repeat each row 2 times, numbering them in Copy": lambda t: t.Sales.with_columns(
        Copy=pl.int_ranges(1, 3 + 0 * col("Id"))
    ).explode("Copy"),
    "Create the dataset Times with Time from 2024-01-01 00:00 to 2024-03-01 00:00 every 1 second": lambda t: (
        pl.LazyFrame().select(Time=pl.datetime_range(dt.datetime(2024, 1, 1), dt.datetime(2024, 3, 1), "1s"))
    ),
    "Add the missing days in Time for each Region": _add_missing_days,
    "Reverse the rows": lambda t: t.Sales.reverse(),
    "Sample 10% of the rows": lambda t: sample_rows(t, (_count_rows(t.Sales) + 5) // 10),
    "Drop the rows with any missing value": lambda t: t.Sales.drop_nulls(),
    "Drop the empty columns": _drop_empty_columns,
    "Drop duplicates by Quantity": _drop_duplicates,
    'Sort by Region in the order "East", "South", "North"': lambda t: t.Sales.sort(
        col("Region").replace_strict(_LISTED_REGIONS, [0, 1, 2], default=3), maintain_order=True
    ),
    'Keep the columns that start with "C"': lambda t: t.Sales.select(pl.selectors.starts_with("C")),
    "Drop the column Name if it exists": lambda t: t.Sales.drop("Name", strict=False),
    "Change the columns Quantity and Weight to each value * 2": lambda t: t.Sales.with_columns(
        col("Quantity", "Weight") * 2
    ),
    "Rename all columns to lower(each name)": lambda t: t.Sales.rename(str.lower),
    'Set State to "None" where Quantity < 10': lambda t: t.Sales.with_columns(
        State=pl.when(col("Quantity") < 10).then(pl.lit("None")).otherwise("State")
    ),
    'Replace the values "North" and "South" with "Main", and "East" with "West" in Region': lambda t: (
        t.Sales.with_columns(col("Region").replace({"North": "Main", "South": "Main", "East": "West"}))
    ),
}


def generate_matrix(cell_count: int) -> Tables:
    """Return a table of about `cell_count` numbers, with a label in each row."""
    row_count = max(1, cell_count // _MATRIX_COLUMN_COUNT)
    numbers = {f"C{index}": pl.int_range(row_count) * index for index in range(_MATRIX_COLUMN_COUNT)}
    return Tables(*[pl.select(Line="L" + pl.int_range(row_count).cast(pl.String), **numbers).lazy()] * 4)


def generate_untyped_table(row_count: int) -> Tables:
    """Return a table of text whose first row has the names."""
    sales = generate_tables(row_count).Sales.select(col("Id", "Region", "Price").cast(pl.String)).collect()
    return Tables(*[pl.concat([pl.DataFrame({name: [name] for name in sales.columns}), sales]).lazy()] * 4)


def _transpose(tables: Tables) -> pl.LazyFrame:
    return tables.Sales.collect().transpose(include_header=True, header_name="Line", column_names="Line").lazy()


def _promote_header(tables: Tables) -> pl.LazyFrame:
    return tables.Sales.slice(1).cast({"Id": pl.Int64, "Price": pl.Decimal(38, 2)})


def _promote_header_with_checks(tables: Tables) -> pl.LazyFrame:
    """Check first that the casts change no value: no Id has a leading zero, and every Price has two decimals."""
    has_leading_zero = col("Id").str.starts_with("0") & (col("Id") != "0")
    has_two_decimals = col("Price").str.slice(-3, 1) == "."
    assert tables.Sales.slice(1).select((~has_leading_zero & has_two_decimals).all()).collect().item()
    return _promote_header(tables)


HEADER_STEPS = {
    "Use the first row as the header": _promote_header_with_checks,
    "Use the first row as the header  # Polars makes 007 into 7, and rounds 1.255": _promote_header,
}


def compare_inline_tables() -> ResultTable:
    """Time an inline table of 10 rows, and one near the limit on a step's length. Polars is told the types."""
    dtypes = {"Id": pl.Int64(), "Region": pl.String(), "Price": pl.Decimal(38, 2), "Day": pl.Date()}
    result_rows = []
    with TemporaryDirectory() as directory, closing(start_engine("polars", Path(directory), 10**9)) as engine:
        benchmark = StepBenchmark(engine, SMALL_ROW_COUNT)
        for row_count in _INLINE_ROW_COUNTS:
            rows = [
                (str(index), REGIONS[index % 8], f"{index * 0.37:.2f}", f"2024-03-{index % 28 + 1:02}")
                for index in range(row_count)
            ]
            sentence = "\n  ".join(["Create the dataset Prices:", *map(",".join, [dtypes, *rows])])
            timings = benchmark.measure_step(sentence, partial(_build_typed_frame, rows, dtypes))
            milliseconds = [f"{seconds * 1000:,.1f}" for seconds in timings]
            result_rows.append([f"{row_count:,}", *milliseconds, format_ratio(timings[0] / timings[1])])
    return ResultTable("inline", ["Rows", "Ladle (ms)", "Polars (ms)", "Ladle's time over Polars'"], result_rows)


def _build_typed_frame(rows: list[tuple[str, ...]], dtypes: dict[str, pl.DataType], _: Tables) -> pl.LazyFrame:
    frame = pl.LazyFrame(rows, dict.fromkeys(dtypes, pl.String), orient="row")
    return frame.with_columns(col("Day").str.to_date("%Y-%m-%d")).cast(pl.Schema(dtypes))


def compare_applied_recipe() -> ResultTable:
    """Time a run that applies a recipe beside one that has the same steps itself."""
    steps = "Trim the column State\nDrop duplicates by Code\nCreate the column Total as Price * Quantity\n"
    recipes = {"applied": "Apply the recipe clean.recipe to Sales\n", "own": steps}
    result_rows = []
    for row_count in (SMALL_ROW_COUNT, scale_count(1_000_000)):
        with TemporaryDirectory() as directory_name:
            directory = Path(directory_name)
            generate_tables(row_count).Sales.sink_parquet(directory / "Sales.parquet")
            (directory / "clean.recipe").write_text(steps)
            timings = []
            for name, text in recipes.items():
                (directory / f"{name}.recipe").write_text(f"Load Sales.parquet\n{text}")
                timings.append(measure_median(build_ladle_command("run", f"{name}.recipe"), directory).seconds)
        result_rows.append([f"{row_count:,}", *map(format_seconds, timings), format_ratio(timings[0] / timings[1])])
    return ResultTable("reuse", ["Rows", "With `Apply the recipe`", "With its steps written out", "Ratio"], result_rows)


def run_suite() -> Iterator[ResultTable]:
    yield compare_steps("tables", STEPS)
    yield compare_steps("transpose", {"Transpose": _transpose}, generate_matrix)
    yield compare_steps("header", HEADER_STEPS, generate_untyped_table)
    if SENTENCE_FILTER in "Create the dataset Prices:":
        yield compare_inline_tables()
    if SENTENCE_FILTER in "Apply the recipe":
        yield compare_applied_recipe()

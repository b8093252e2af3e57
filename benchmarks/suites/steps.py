"""Compares each step with Polars code that gives the same rows in the same order.

Both run in this process, on tables that are already in memory. Ladle's time includes validating the step, computing
every column of its result and counting for its notes. The step is evaluated directly, without the result cache. The
Polars code is idiomatic, with no counts or checks. If the idiomatic code can give a different result, it has a
separate row, with a comment in the sentence.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import polars as pl
from polars import col
from polars.lazyframe.group_by import LazyGroupBy
from polars.testing import assert_frame_equal

from benchmarks.harness import SENTENCE_FILTER, ResultTable, format_ratio, measure_best_seconds, scale_count
from ladle.compiler.context import CompileContext, InputDataset
from ladle.compiler.dispatch import evaluate_step
from ladle.engines import start_engine
from ladle.engines.base import Engine
from ladle.io.dtype_mapping import convert_frame
from ladle_grammar.parser import parse_sentence

SMALL_ROW_COUNT, LARGE_ROW_COUNT = 10_000, 5_000_000
MEMORY_LIMIT_BYTES = 16 * 10**9  # Enough that nothing spills.
# Page faults make short timings noisy, so both contenders get more runs.
REGIONS = ["North", "South", "East", "West", "Centre", "Islands", "Overseas", "Online"]
STATES = ["N.Y.", " CA", "TX ", "WA", "N.J.", "FL"]


class Tables(NamedTuple):
    Sales: pl.LazyFrame
    Later: pl.LazyFrame  # The same sales, with 1% of the quantities changed.
    Customers: pl.LazyFrame  # One row for every 50 sales, with 10% of the customers absent.
    Rates: pl.LazyFrame  # One row for every 100 sales.


def generate_tables(row_count: int) -> Tables:
    random, customer_count = np.random.default_rng(4), max(10, row_count // 50)

    def generate_integers(limit: int, count: int = row_count) -> pl.Series:
        return pl.Series(random.integers(0, limit, count))

    def generate_words(choices: list[str], count: int = row_count) -> pl.Series:
        return pl.Series(choices).gather(generate_integers(len(choices), count))

    def generate_datetimes(count: int) -> pl.Series:
        seconds = pl.Series(random.choice(10**8, count, replace=False))
        return ((seconds + 1_600_000_000) * 10**6).cast(pl.Datetime("us"))

    def inject_missing(name: str) -> pl.Expr:
        return pl.when(generate_integers(20) > 0).then(col(name))

    sales = pl.DataFrame(
        {
            "Id": random.permutation(row_count),
            "Customer": generate_integers(customer_count),
            "Region": generate_words(REGIONS),
            "State": generate_words(STATES),
            "Name": "Family"
            + generate_integers(5_000).cast(pl.String)
            + ",Given"
            + generate_integers(500).cast(pl.String),
            "Code": generate_integers(10**6).cast(pl.String),
            "Price": generate_integers(100_000).cast(pl.Decimal(38, 2)) * Decimal("0.01"),
            "Quantity": generate_integers(100),
            "Weight": random.random(row_count) * 50,
            "Time": generate_datetimes(row_count),
        }
    ).with_columns(inject_missing("Quantity"), inject_missing("State"))
    later = sales.with_columns(col("Quantity") + (col("Id") % 100 == 0))
    customers = pl.DataFrame(
        {"Customer": range(customer_count), "Segment": generate_words(["Shop", "Trade"], customer_count)}
    )
    rates = pl.DataFrame({"Time": generate_datetimes(max(1, row_count // 100))}).with_columns(
        Rate=pl.int_range(pl.len())
    )
    tables = (sales, later, customers.filter(col("Customer") % 10 > 0), rates)
    return Tables(*(_split_into_chunks(table).lazy() for table in tables))


def _split_into_chunks(frame: pl.DataFrame) -> pl.DataFrame:
    """Return `frame` in chunks, as a file reader produces it."""
    file = BytesIO()
    frame.write_parquet(file, compression="lz4", row_group_size=100_000)
    return pl.scan_parquet(file.getvalue()).collect()


def sample_rows(tables: Tables, row_count: int = 1000) -> pl.LazyFrame:
    prime, row_number = 999_999_929, pl.int_range(1, pl.len() + 1)
    frame = tables.Sales.with_columns(row=row_number, hash=row_number)
    for multiplier in (736_338_717, 512_927_377):
        frame = frame.with_columns(col("hash") * multiplier % prime)
        frame = frame.with_columns(col("hash") * col("hash") % prime * col("hash") % prime)
    return frame.bottom_k(row_count, by="hash").sort("row").drop("row", "hash")


def _join_nearest(tables: Tables) -> pl.LazyFrame:
    """Shift each sale slightly earlier, so that a tie matches the earlier rate."""
    sales = tables.Sales.with_row_index().with_columns(at=col("Time") - pl.duration(milliseconds=250)).sort("at")
    joined = sales.join_asof(tables.Rates.rename({"Time": "at"}).sort("at"), on="at", strategy="nearest")
    return joined.sort("index").drop("index", "at")


def _compare_tables(tables: Tables) -> pl.LazyFrame:
    both = tables.Sales.join(tables.Later, on="Id", how="full", coalesce=True, maintain_order="left_right")
    names = tables.Sales.drop("Id").collect_schema().names()
    changed = both.filter(pl.any_horizontal(col(name).ne_missing(col(f"{name}_right")) for name in names))
    before, after = (col(name).cast(pl.String) for name in ("Quantity", "Quantity_right"))
    return changed.select("Id", Change=pl.lit("changed"), Column=pl.lit("Quantity"), Before=before, After=after)


def _round_half_up(tables: Tables) -> pl.LazyFrame:
    """The fastest method that rounds 1.005 to 1.01: it compares with the float nearest to the midpoint."""
    x, below = col("x"), (col("x").abs() * 100).floor()
    cents = (below + (x.abs() >= (below + 0.5) / (100 + x * 0))) * x.sign()  # Polars would multiply by 0.01.
    quotients = tables.Sales.with_columns(x=col("Weight") / col("Quantity").replace(0, None))
    return quotients.with_columns(x=(cents / 100).cast(pl.Decimal(38, 2)))


def _check_sales(tables: Tables, passes: pl.Expr) -> pl.LazyFrame:
    assert tables.Sales.select(passes).collect().item()
    return tables.Sales


def _concat_horizontally(tables: Tables) -> pl.LazyFrame:
    return pl.concat([tables.Sales, tables.Later.select(pl.all().name.suffix("_1"))], how="horizontal")


def _group_sales(tables: Tables, *keys: str) -> LazyGroupBy:
    return tables.Sales.group_by(keys, maintain_order=True)


STEPS: dict[str, Callable[[Tables], pl.LazyFrame]] = {
    "Concatenate Sales and Later": lambda t: pl.concat([t.Sales, t.Later]),
    "Concatenate Sales and Later remove all duplicates": lambda t: pl.concat([t.Sales, t.Later]).unique(
        keep="first", maintain_order=True
    ),
    "Union Sales and Later": lambda t: pl.concat([t.Sales, t.Later]),
    "Append the columns of Later to Sales": _concat_horizontally,
    "Merge Sales and Later horizontally": _concat_horizontally,
    'Keep the rows where Quantity > 50 and Region is not "West"': lambda t: t.Sales.filter(
        col("Quantity") > 50, col("Region").ne_missing("West")
    ),
    'Drop the rows where Name contains "12"': lambda t: t.Sales.remove(col("Name").str.contains("12", literal=True)),
    "Keep the first 1000 rows": lambda t: t.Sales.head(1000),
    "Keep the last 3 rows for each Customer": lambda t: t.Sales.filter(
        (pl.len() - pl.int_range(pl.len())).over("Customer") <= 3
    ),
    "Keep the top 10 rows by Weight": lambda t: t.Sales.filter(col("Weight") >= col("Weight").top_k(10).min()),
    "Keep the top 3 rows by Price for each Customer": lambda t: t.Sales.filter(
        col("Price").rank("min", descending=True).over("Customer") <= 3
    ),
    "Sample 1000 rows": sample_rows,
    "Sort by Region and Price descending": lambda t: t.Sales.sort(
        "Region", "Price", descending=[False, True], nulls_last=True, maintain_order=True
    ),
    "Drop duplicates": lambda t: t.Sales.unique(keep="first", maintain_order=True),
    "Drop duplicates by Code keeping the last": lambda t: t.Sales.unique("Code", keep="last", maintain_order=True),
    "Keep only the duplicates by Code": lambda t: t.Sales.filter(col("Code").is_duplicated()),
    "Keep the columns Price and Id": lambda t: t.Sales.select("Price", "Id"),
    "Drop the column Name": lambda t: t.Sales.drop("Name"),
    "Rename the column Name to Buyer": lambda t: t.Sales.rename({"Name": "Buyer"}),
    "Move the column Time before Id": lambda t: t.Sales.select("Time", pl.exclude("Time")),
    "Create x as Price * Quantity": lambda t: t.Sales.with_columns(x=col("Price") * col("Quantity")),
    "Create x as round(Weight / Quantity, 2)": _round_half_up,
    "Create x as round(Weight / Quantity, 2) # Polars makes 1.005 into 1.00": lambda t: t.Sales.with_columns(
        x=(col("Weight") / col("Quantity").replace(0, None)).round(2, "half_away_from_zero").cast(pl.Decimal(38, 2))
    ),
    'Create x as if Quantity > 50 then upper(Region) otherwise "small"': lambda t: t.Sales.with_columns(
        x=pl.when(col("Quantity") > 50).then(col("Region").str.to_uppercase()).otherwise(pl.lit("small"))
    ),
    "Create x as start_of_month(Time + 90 days)": lambda t: t.Sales.with_columns(
        x=(col("Time") + pl.duration(days=90)).dt.date().dt.truncate("1mo")
    ),
    "Create x as the running total of Price for each Customer": lambda t: t.Sales.with_columns(
        x=col("Price").cum_sum().over("Customer")
    ),
    "Create x as Quantity - the previous Quantity for each Customer in order of Time": lambda t: t.Sales.with_columns(
        x=col("Quantity") - col("Quantity").shift().over("Customer", order_by="Time")
    ),
    "Convert Code to integer": lambda t: t.Sales.with_columns(col("Code").cast(pl.Int64)),
    "Convert Quantity to text": lambda t: t.Sales.with_columns(col("Quantity").cast(pl.String)),
    "Trim the column State": lambda t: t.Sales.with_columns(col("State").str.strip_chars()),
    'Replace "N.Y." with "NY" in State': lambda t: t.Sales.with_columns(
        col("State").str.replace_all("N.Y.", "NY", literal=True)
    ),
    'Replace the value "Online" with "Web" in Region': lambda t: t.Sales.with_columns(
        col("Region").replace("Online", "Web")
    ),
    "Fill missing values in Quantity with 0": lambda t: t.Sales.with_columns(col("Quantity").fill_null(0)),
    "Fill missing values in State with the value above": lambda t: t.Sales.with_columns(col("State").forward_fill()),
    'Split Name by "," into Last and First': lambda t: t.Sales.with_columns(
        col("Name").str.splitn(",", 2).struct.rename_fields(["Last", "First"])
    ).unnest("Name"),
    "Join Sales and Customers on Customer": lambda t: t.Sales.join(t.Customers, on="Customer", maintain_order="left"),
    "Join Sales and Customers on Customer keeping all rows of Sales": lambda t: t.Sales.join(
        t.Customers, on="Customer", how="left", maintain_order="left"
    ),
    "Join Sales and Later on Id": lambda t: t.Sales.join(t.Later, on="Id", suffix="_Later", maintain_order="left"),
    "Join Sales and Rates on the nearest Time": _join_nearest,
    "Keep the rows that are not in Customers by Customer": lambda t: t.Sales.join(
        t.Customers, on="Customer", how="anti", maintain_order="left"
    ),
    "Compute the sum of Price as x and the count of rows as y for each Region and State": lambda t: _group_sales(
        t, "Region", "State"
    ).agg(x=col("Price").sum(), y=pl.len()),
    "Compute the average of Quantity as x and the maximum of Time as y for each Customer": lambda t: _group_sales(
        t, "Customer"
    ).agg(x=col("Quantity").mean(), y=col("Time").max()),
    "Compute the median of Quantity as x and the distinct count of Code as y for each Region": lambda t: _group_sales(
        t, "Region"
    ).agg(x=col("Quantity").median(), y=col("Code").n_unique()),
    "Compute the sum of Weight as x for each Customer": lambda t: _group_sales(t, "Customer").agg(
        x=col("Weight").implode().list.sum()
    ),
    "Compute the sum of Weight as x for each Customer # Polars' last digits vary": lambda t: _group_sales(
        t, "Customer"
    ).agg(x=col("Weight").sum()),
    "Pivot Region with the maximum of Price for each Customer": lambda t: (
        t.Sales.collect().pivot("Region", index="Customer", values="Price", aggregate_function="max").lazy()
    ),
    "Unpivot Customer and Quantity into Measure and Value": lambda t: (
        t.Sales.with_columns(Measure=["Customer", "Quantity"], Value=pl.concat_list("Customer", "Quantity"))
        .drop("Customer", "Quantity")
        .explode("Measure", "Value")
    ),
    "Check that Id is unique": lambda t: _check_sales(t, col("Id").n_unique() == pl.len()),
    "Check that Price >= 0": lambda t: _check_sales(t, (col("Price") >= 0).all()),
    "Compare Sales with Later by Id": _compare_tables,
}


class StepBenchmark:
    def __init__(
        self,
        engine: Engine,
        row_count: int,
        generate: Callable[[int], Tables] = generate_tables,
    ) -> None:
        self.engine = engine
        self.tables = generate(row_count)
        self.inputs = {
            name: InputDataset(name, 1, convert_frame(frame.collect())) for name, frame in self.tables._asdict().items()
        }

    def measure_step(self, sentence: str, build_frame: Callable[[Tables], pl.LazyFrame]) -> tuple[float, ...]:
        """Return the best seconds of Ladle and of Polars for `sentence`. Raise if their results differ."""
        step = parse_sentence(sentence)
        inputs = {ref: self.inputs[ref.name if ref else "Sales"] for ref in step.get_input_refs()}

        def run_ladle() -> pl.DataFrame:
            return self.engine.collect(evaluate_step(step, CompileContext(self.engine, inputs, {})))

        def run_polars() -> pl.DataFrame:
            return build_frame(self.tables).collect()

        result = run_ladle()
        assert_frame_equal(result, run_polars().cast(result.schema), rel_tol=1e-12)
        del result
        return measure_best_seconds(run_ladle, run_polars)


def run_suite() -> Iterator[ResultTable]:
    yield compare_steps("steps", STEPS)


def compare_steps(
    name: str, steps: dict[str, Callable[[Tables], pl.LazyFrame]], generate: Callable[[int], Tables] = generate_tables
) -> ResultTable:
    """Return the table `name` of the times of each sentence in `steps` and of its Polars code."""
    sizes = (SMALL_ROW_COUNT, scale_count(LARGE_ROW_COUNT))
    rows = {sentence: [f"`{sentence}`"] for sentence in steps if SENTENCE_FILTER in sentence}
    with TemporaryDirectory() as temp_directory:
        engine = start_engine("polars", Path(temp_directory), MEMORY_LIMIT_BYTES)
        for size in sizes if rows else ():
            benchmark = StepBenchmark(engine, size, generate=generate)
            for sentence, row in rows.items():
                ladle_seconds, polars_seconds = benchmark.measure_step(sentence, steps[sentence])
                row += [f"{ladle_seconds * 1000:,.1f}", f"{polars_seconds * 1000:,.1f}"]
                if size != SMALL_ROW_COUNT:
                    row.append(format_ratio(ladle_seconds / polars_seconds))
        engine.close()
    headers = [f"{tool}, {size:,} rows (ms)" for size in sizes for tool in ("Ladle", "Polars")]
    return ResultTable(name, ["Step", *headers, "Ladle's time over Polars'"], list(rows.values()))

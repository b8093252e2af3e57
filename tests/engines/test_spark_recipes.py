"""Recipes give the same files and messages on both engines, and each engine reads the other's runs."""

from functools import partial
from pathlib import Path
from random import Random
from textwrap import dedent
from typing import NamedTuple

import polars as pl
import pytest

from support.cli import CommandOutput
from support.files import list_stored_files, read_file, write_file
from support.load_strategies import force_load_strategy

pytestmark = pytest.mark.spark

PARTITION_BYTES = 8_000
LOADS = "Load orders.csv as Orders\nLoad customers.csv as Customers\n"
VALID_RECIPES = {
    "totals": """
        Create the dataset Numbers with N from 1 to 400
        Create the column G as round(N / 150)
        Create the column K as round(N / 40)
        Compute the average of N and the median of N for each G and K with totals and call it Summary
        Use Numbers
        Pivot G with the sum of N for each K with totals
        Concatenate Summary and Numbers_Pivot keeping all columns
    """,
    "concatenation": """
        Load the files "order*.csv" as All with the file name in the column File
        Drop the column File
        Concatenate All and Orders remove all duplicates
    """,
    "positional joins": """
        Set the variable Rate to 0.2
        Append the columns of Customers and the variable Rate to Orders repeating all rows
        Merge Orders_ColumnUnion and Orders horizontally with an offset of 150, keeping all rows
    """,
    "join, window and pivot": """
        Join Orders and Customers on Customer = Id keeping all rows
        Create the column Share as Price / the sum of Price for each Region
        Keep the rows where Note matches "^\\w+$" or Share > 0.01
        Create the column Year as year(Day)
        Pivot Year with the median of Price for each Region
    """,
    "lookup and matching joins": """
        Use Orders
        Look up Region from Customers by Customer = Id
        Group similar values in Note at least 30% similar
        Join Orders and Orders on Customer and the nearest Day within 90 days
          where Price of the first < Price of the second one to one keeping all rows as Pairs
        Join Pairs and Customers on Customer = Id approximately keeping all rows of Pairs as Named
        Join Named and Orders on Customer one to one as Paired
        Join every row of Customers with every row of Paired
    """,
    "fill, sample and sort": """
        Use Orders
        Fill missing values in Note with the value above
        Sample 250 rows
        Keep the top 100 rows by Price
        Sort by Note descending and Day
    """,
}
FAILING_RECIPES = {
    "duplicate join key": "Join Orders and Orders on Customer",
    "failed check": "Use Orders\nCheck that Price is at most 1900",
    "failed conversion": "Use Orders\nConvert Note to integer",
    "too many fields": "Load broken.csv",
}


@pytest.fixture(autouse=True)
def small_partitions(spark_engine, monkeypatch):
    engine_class = partial(type(spark_engine), max_partition_bytes=PARTITION_BYTES)
    monkeypatch.setattr("ladle.engines.spark.engine.SparkEngine", engine_class)


@pytest.fixture(autouse=True)
def input_files():
    random = Random(0)
    notes = ["", "", "Zürich", "NA", '"two\nlines"', '"say ""hi"""', "=1+1"]
    lines = [
        f'{row},c{random.randrange(12)},"${random.randrange(200_000) / 100:,.2f}",'
        f"{random.randint(1, 28):02}/{random.randint(1, 12):02}/{random.randint(2019, 2021)},{random.choice(notes)}\n"
        for row in range(300)
    ]
    header = "Order,Customer,Price,Day,Note\n"
    write_file("orders.csv", "".join(["Orders so far\n\n", header, *lines]))
    write_file("orders2.csv", "".join([header, *lines[::2], "300.5,c1,$1.00,01/01/2020\n"]))
    write_file("broken.csv", "".join([header, *lines, "1,2,3,4,5,6\n"]))
    write_file("customers.csv", "Id,Region\n" + "".join(f"c{n},{'NSW'[n % 3]}\n" for n in range(2, 15)))


class RecipeResult(NamedTuple):
    output: CommandOutput
    saved_bytes: bytes | None


def run_and_read_output(cli, *arguments, status=0):
    """Run `ladle ARGUMENTS`, and return its output and the bytes of any out.csv that it wrote."""
    path = Path("out.csv")
    path.unlink(missing_ok=True)
    output = cli(*arguments, status=status)
    return RecipeResult(output, path.read_bytes() if path.exists() else None)


@pytest.mark.parametrize("name", VALID_RECIPES | FAILING_RECIPES)
def test_recipe_gives_the_same_result_on_both_engines(cli, name):
    steps = (VALID_RECIPES | FAILING_RECIPES)[name]
    write_file("main.recipe", f"{LOADS}{dedent(steps)}\nSave as out.csv\n")
    status = 0 if name in VALID_RECIPES else 1
    on_polars, on_spark = (
        run_and_read_output(cli, "run", "main.recipe", "--engine", engine, "--workspace", engine, status=status)
        for engine in ("polars", "spark")
    )
    assert on_spark == on_polars


@pytest.mark.parametrize(("writer", "reader"), [("polars", "spark"), ("spark", "polars")])
def test_run_opens_and_replays_on_the_other_engine(cli, writer, reader):
    write_file("main.recipe", f"{LOADS}Use Orders\nCompute the average of Price for each Day\nSave as out.csv\n")
    expected = run_and_read_output(cli, "run", "main.recipe", "--engine", writer).saved_bytes
    assert expected
    write_file("log.yaml", cli("log", "--yaml", "--engine", writer).out)
    shown = cli("show", "Orders", "--format", "csv", "--engine", writer)
    assert shown.out.count("$") == 300
    assert cli("show", "Orders", "--format", "csv", "--engine", reader) == shown
    assert run_and_read_output(cli, "replay", "--engine", reader).saved_bytes == expected
    assert (
        run_and_read_output(cli, "replay", "log.yaml", "--engine", reader, "--workspace", "new").saved_bytes == expected
    )
    cli("verify")


def test_csv_backed_table_opens_on_spark(cli):
    write_file("a.csv", 'Title\n\nDay,Price\n31/01/2020,"$1,200.50"\n01/02/2020,NA\n')
    with force_load_strategy("fast_path"):
        cli.run_steps("Load a.csv")
    assert [path.suffix for path in list_stored_files()] == [".csv"]
    cli("do", "Sort by Day descending", "Save as out.csv", "--engine", "spark")
    assert read_file("out.csv") == 'Day,Price\n2020-02-01,\n2020-01-31,"$1,200.50"\n'


def test_parquet_round_trip_preserves_values_and_types(cli, monkeypatch):
    monkeypatch.setattr("ladle.io.parquet._MAX_IN_MEMORY_CELLS", 0)
    numbers = pl.int_range(1500, dtype=pl.Int32)
    frame = pl.select(
        small=numbers,
        large=numbers.cast(pl.Int64) + 2**62,
        text=pl.when(numbers == 1400).then(pl.lit("")).otherwise(pl.lit("x")),
        time=pl.time(numbers % 24),
    )
    frame.write_parquet("in.parquet")
    cli("do", "Load in.parquet as A", "Save as out.parquet", "--engine", "spark")
    expected = frame.with_columns(pl.col("small").cast(pl.Int64), pl.col("text").replace("", None))
    assert pl.read_parquet("out.parquet").schema == expected.schema
    assert pl.read_parquet("out.parquet").equals(expected)

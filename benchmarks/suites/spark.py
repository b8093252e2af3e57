"""Compares the Spark engine with PySpark scripts that give the same rows in the same order, both in local mode.

The scripts are given the column types and read only the columns that they use. Ladle infers and validates every
type, and records its history.
"""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import jobs, shapes
from benchmarks.harness import (
    ResultTable,
    build_ladle_command,
    build_python_command,
    delete_workspace_and_output,
    format_ratio,
    format_seconds,
    scale_count,
    time_command,
)
from benchmarks.verification import assert_csv_equal

_ROW_COUNTS = (2_000_000, 12_000_000)  # With the smaller count, Spark's start-up dominates.
_SHAPE = "numbers"
_QUANTITY_THRESHOLD = 10
_INPUTS = ("a.csv", "b.csv", "all.csv", "stores.csv")

_SCRIPT_PROLOGUE = """
import os, shutil, glob
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
from pyspark.sql import SparkSession, functions as F
settings = {"spark.ui.enabled": "false", "spark.driver.memory": "4g", "spark.sql.shuffle.partitions": os.cpu_count()}
spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
COLUMNS = (
    "Id LONG, Store LONG, Quantity LONG, Amount DECIMAL(12, 2), Time TIMESTAMP_NTZ, Delay LONG, Distance LONG, "
    "Temperature DECIMAL(6, 1)"
)
OPTIONS = {"timestampNTZFormat": "yyyy-MM-dd HH:mm:ss"}
def read(path, columns=COLUMNS):
    return spark.read.options(**OPTIONS).csv(path, columns, header=True, nullValue="NA", mode="FAILFAST")
def numbered(rows):
    return rows.withColumn("position", F.monotonically_increasing_id())
"""

_SCRIPT_EPILOGUE = """
result = result.orderBy("position").drop("position")
result.write.options(**OPTIONS).csv("parts", mode="overwrite")
with open("pyspark.csv", "wb") as whole:
    whole.write(",".join(result.columns).encode() + b"\\n")
    for path in sorted(glob.glob("parts/part-*")):
        with open(path, "rb") as part:
            shutil.copyfileobj(part, whole)
spark.stop()
"""

_JOBS = {
    "Stack and remove duplicates": (
        jobs.make_stack_job,
        """
rows = read("a.csv").union(read("b.csv"))
result = numbered(rows).where("Quantity > {number}").groupBy(rows.columns).agg(F.min("position").alias("position"))
""",
    ),
    "Filter, join and summarise": (
        jobs.make_summary_job,
        """
stores = F.broadcast(read("stores.csv", "Store LONG, Region STRING"))
rows = numbered(read("all.csv")).where("Quantity > {number}").join(stores, "Store")
result = rows.groupBy("Region").agg(
    F.sum("Amount").alias("Total"), F.count("*").alias("Orders"), F.min("position").alias("position")
)
""",
    ),
}


def run_suite() -> Iterator[ResultTable]:
    if find_spec("pyspark") is None:
        return
    header = ("Job", "Rows", "Ladle on Spark", "PySpark", "Ladle's time over PySpark's", "Default engine")
    yield ResultTable(
        "spark", header, [_benchmark_job(title, row_count) for title in _JOBS for row_count in _ROW_COUNTS]
    )


def _benchmark_job(title: str, row_count: int) -> list[str]:
    job, script = _JOBS[title]
    shape = shapes.SHAPES[_SHAPE]
    inputs = shapes.ensure_csv_files(_SHAPE, row_count).absolute()
    with TemporaryDirectory(dir=inputs.parent) as name:
        directory = Path(name)
        for path in _INPUTS:
            (directory / path).hardlink_to(inputs / path)
        (directory / "job.recipe").write_text(
            jobs.add_input_and_output(job(shape), shape).recipe.format(number=_QUANTITY_THRESHOLD)
        )
        pyspark_seconds = time_command(
            build_python_command(_SCRIPT_PROLOGUE + script.format(number=_QUANTITY_THRESHOLD) + _SCRIPT_EPILOGUE),
            directory,
        ).seconds
        ladle_seconds = {}
        for engine in ("spark", "polars"):
            delete_workspace_and_output(directory, "ladle.csv")
            ladle_seconds[engine] = time_command(
                build_ladle_command("run", "job.recipe", "--engine", engine), directory
            ).seconds
            assert_csv_equal(directory / "ladle.csv", directory / "pyspark.csv")
    cells = (
        format_seconds(ladle_seconds["spark"]),
        format_seconds(pyspark_seconds),
        format_ratio(ladle_seconds["spark"] / pyspark_seconds),
        format_seconds(ladle_seconds["polars"]),
    )
    return [title, f"{scale_count(row_count):,}", *cells]

"""Compares explaining one cell of a summary with the first run of the recipe that made it."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks import harness
from benchmarks.harness import ResultTable

_ROW_COUNT = harness.scale_count(2_000_000)
_REGIONS = ["North", "South", "East", "West"]
_PRODUCT_COUNT = 1000
_SUMMARY = "Compute the sum of Amount as Total for each Region and call it Totals"
RECIPES = {
    "Summarise": ["Load orders.csv as Orders", _SUMMARY],
    "Filter and summarise": ["Load orders.csv as Orders", "Keep the rows where Quantity > 2", _SUMMARY],
    "Filter, join, calculate and summarise": [
        "Load products.csv as Products",
        "Load orders.csv as Orders",
        "Keep the rows where Quantity > 2",
        "Join Orders and Products on Product",
        "Create the column Amount as Quantity * Price",
        _SUMMARY,
    ],
}
_EXPLAIN = 'Explain Total of Totals where Region is "West"'


def generate_inputs(directory: Path) -> None:
    index = pl.int_range(_ROW_COUNT)
    pl.select(
        Id=index,
        Day=pl.date(2024, 1, 1) + pl.duration(days=index % 366),
        Region=pl.lit(pl.Series(_REGIONS)).gather(index.hash(1) % len(_REGIONS)),
        Product="P" + (index.hash(2) % _PRODUCT_COUNT).cast(pl.String),
        Quantity=index.hash(3) % 20,
        Amount=index.hash(4) % 10_000,
    ).write_csv(directory / "orders.csv")
    product = pl.int_range(_PRODUCT_COUNT)
    pl.select(Product="P" + product.cast(pl.String), Price=product + 1).write_csv(directory / "products.csv")


def _verify_source_rows(directory: Path, recipe: list[str]) -> None:
    """Check that the saved source rows are the lines of the file that Polars selects."""
    harness.time_command(harness.build_ladle_command("do", f"{_EXPLAIN} and save it as trace.csv"), directory)
    saved = pl.read_csv(directory / "trace.csv", infer_schema=False).filter(File="orders.csv")
    expected = pl.read_csv(directory / "orders.csv", row_index_name="Line", row_index_offset=2).filter(Region="West")
    if any(step.startswith("Keep") for step in recipe):
        expected = expected.filter(pl.col("Quantity") > 2)
    if not saved.select("Line", "Id").equals(expected.select("Line", "Id").cast(pl.String)):
        raise RuntimeError("The saved source rows differ from the rows of orders.csv that went into the sum.")
    (directory / "trace.csv").unlink()


def run_suite() -> Iterator[ResultTable]:
    directory = harness.ensure_generated_inputs("explanations", generate_inputs)
    rows = []
    for title, recipe in RECIPES.items():
        (directory / "main.recipe").write_text("\n".join(recipe), "utf-8")
        run_command = harness.build_ladle_command("run", "main.recipe")

        def run_recipe(directory: Path, command: harness.Command = run_command) -> None:
            harness.delete_workspace(directory)
            harness.time_command(command, directory)

        run_seconds = harness.measure_median(run_command, directory).seconds
        explain_seconds = harness.measure_median(
            harness.build_ladle_command("do", _EXPLAIN), directory, run_recipe
        ).seconds
        _verify_source_rows(directory, recipe)
        times = map(harness.format_seconds, (run_seconds, explain_seconds))
        rows.append([title, *times, harness.format_ratio(explain_seconds / run_seconds)])
    yield ResultTable("explanations", [f"{_ROW_COUNT:,} rows", "First run", "Explain one cell", "Ratio"], rows)

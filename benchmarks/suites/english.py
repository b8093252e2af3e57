"""Resolves plain-English sentences with 200 columns and a million rows in scope, and starts a recipe in each form."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.harness import (
    REPEATS,
    ResultTable,
    build_ladle_command,
    delete_workspace,
    ensure_generated_inputs,
    format_seconds,
    measure_median,
    scale_count,
)
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.english.resolver import Resolver
from ladle.dispatch.output import NullSink
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement

SENTENCES = (
    "Sort by unit price from highest to lowest",
    "What is the total Unit Price per Region?",
    "Add a column Size that is Large if Measure 7 is 10 or more, otherwise Small",
    "Keep orders where Region is West and Unit Price is over 5",
    "Remove the cancelled orders",
    "Drop the Status column and sort by unit price",
)
RECIPES = {"Canonical": "Sort by [Unit Price] descending", "Plain English": SENTENCES[0]}
_TEXT_COLUMNS = {
    "Region": ["West", "East", "North"],
    "Status": ["Shipped", "Cancelled"],
    **{f"Label {number}": [f"Code {number}-{index}" for index in range(50)] for number in range(8)},
}
_COLUMN_COUNT = 200


def _generate_inputs(directory: Path) -> None:
    index = pl.int_range(scale_count(1_000_000))
    texts = {name: pl.lit(pl.Series(values)).gather(index % len(values)) for name, values in _TEXT_COLUMNS.items()}
    names = ["Unit Price", *(f"Measure {number}" for number in range(_COLUMN_COUNT - len(texts) - 1))]
    table = pl.select(**texts, **dict.fromkeys(names, index % 97))
    table.write_parquet(directory / "orders.parquet")
    table.select("Region", "Unit Price").head(100).write_csv(directory / "small.csv")


def _measure_resolution(dispatcher: Dispatcher, sentence: str, directory: Path) -> float:
    resolver = Resolver(dispatcher.session, SourceStatement(sentence, "benchmark"), directory, None)
    start_time = time.perf_counter()
    readings = resolver.resolve_line(sentence)
    seconds = time.perf_counter() - start_time
    assert len(readings) == 1, sentence
    return seconds


def run_suite() -> Iterator[ResultTable]:
    directory = ensure_generated_inputs("english", _generate_inputs)
    delete_workspace(directory)
    with Dispatcher(Settings.from_arguments(str(directory / ".ladle")), NullSink()) as dispatcher:
        load = SourceStatement("Load orders.parquet", "benchmark")
        dispatcher.execute_statement(load.parse(), load, directory)
        rows = []
        for sentence in SENTENCES:
            first, *later = (_measure_resolution(dispatcher, sentence, directory) for _ in range(REPEATS + 1))
            rows.append([f"`{sentence}`", format_seconds(first), format_seconds(median(later))])
    yield ResultTable("english", ["Sentence", "First time", "Again"], rows)
    rows = []
    for name, sentence in RECIPES.items():
        (directory / "main.recipe").write_text(f"Load small.csv\n{sentence}\n")
        rows.append(
            [name, format_seconds(measure_median(build_ladle_command("run", "main.recipe"), directory).seconds)]
        )
    yield ResultTable("english-start", ["A recipe of two steps", "Whole process"], rows)

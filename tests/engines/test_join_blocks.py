"""A join whose inputs exceed the memory limit is matched block by block, and gives the same rows and notes."""

from contextlib import closing
from random import Random

import polars as pl
import pytest

from ladle.compiler.context import CompileContext, InputDataset
from ladle.compiler.dispatch import evaluate_step
from ladle.compiler.pairing.pair_tables import sort_pairs
from ladle.engines import start_engine
from ladle.io.dtype_mapping import convert_frame
from ladle.plan.operators import SortKey
from ladle_grammar.parser import parse_sentence

CLAUSES = [
    "where x is between u and u + 1 keeping all rows",
    "where x = u or s = t",
    "where s contains t",
    "on g = h where abs(x - u) <= 2",
    "on g = h where x > u one to one",
    "on g = h and the nearest x = u one to one",
    "on the nearest x = u within 2 where g = h",
    "on s = t approximately at least 75% similar allowing many matches",
    "on g = h and s = t approximately at least 50% similar one to one",
]


def generate_dataset(name, column_names, row_count):
    """Half of the rows share one group, so that its partition exceeds a block."""
    random = Random(name)
    choices = ([*"aaaabcde"], range(40), ["".join(random.choices("pqr", k=random.randint(3, 5))) for _ in range(30)])
    columns = {
        column_name: [random.choice([*values, None]) for _ in range(row_count)]
        for column_name, values in zip(column_names, choices, strict=True)
    }
    return InputDataset(name, 1, convert_frame(pl.DataFrame(columns).with_row_index(f"{name} row")))


def evaluate_join(engine, clauses):
    step = parse_sentence(f"Join A and B {clauses}")
    inputs = {step.left: generate_dataset("A", "gxs", 60), step.right: generate_dataset("B", "hut", 50)}
    context = CompileContext(engine, inputs, {})
    return engine.collect(evaluate_step(step, context)).rows(), context.notes


@pytest.mark.parametrize("clauses", CLAUSES)
def test_engine_matches_in_memory_join(engine, clauses, tmp_path):
    with closing(start_engine("polars", tmp_path, 10**9)) as reference_engine:
        expected_rows, expected_notes = evaluate_join(reference_engine, clauses)
    assert expected_rows
    assert evaluate_join(engine, clauses) == (expected_rows, expected_notes)


def test_many_pairs_are_sorted_in_buckets(tmp_path):
    random = Random(1)
    rows = [(random.randrange(3), index) for index in random.sample(range(10**6), 3_000)]
    table = convert_frame(pl.DataFrame(rows, ["score", "row"], orient="row"))
    with closing(start_engine("polars", tmp_path, 100_000)) as engine:
        actual = engine.collect(sort_pairs(table, (SortKey("score", descending=True), SortKey("row")), engine)).rows()
    assert actual == sorted(rows, key=lambda row: (-row[0], row[1]))

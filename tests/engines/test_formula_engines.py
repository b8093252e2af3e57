"""Ranks, windows and summaries give the same rows in memory, when they spill, and on Spark."""

from contextlib import closing
from decimal import Decimal
from random import Random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ladle.compiler.context import CompileContext, InputDataset
from ladle.compiler.dispatch import evaluate_step
from ladle.engines import start_engine
from ladle.io.dtype_mapping import convert_frame
from ladle_grammar.parser import parse_sentence

ROW_COUNT = 70
SENTENCES = [
    "Create the column R as the dense rank of X ascending",
    "Create the column R as the rank of X in order of T descending",
    "Create the column R as the tile of X out of 4 in order of T",
    "Create the column R as the moving sum of X over 25 rows",
    "Create the column R as the moving average of T over 3 rows for each G",
    "Compute the 35th percentile of X, the median of T and the variance of X for each G",
    "Compute the most common T, the list of X and the distinct list of T for each G",
    "Fill missing values in X by interpolation",
    "Fill missing values in X by interpolation for each G in order of T descending",
    "Create the column R as number(T & 5) + the previous X - the next X in order of G and T descending",
]


def generate_dataset():
    random = Random(5)

    def generate_column(values):
        return [random.choice([*values, None]) for _ in range(ROW_COUNT)]

    columns = {
        "G": generate_column("ab"),
        "T": generate_column(range(4)),
        "X": generate_column([Decimal(cents) / 100 for cents in (-125, 33, 101, 275, 999)]),
    }
    return InputDataset("A", 1, convert_frame(pl.DataFrame(columns)))


def evaluate_sentence(engine, sentence):
    context = CompileContext(engine, {None: generate_dataset()}, {})
    return engine.collect(evaluate_step(parse_sentence(sentence), context))


@pytest.mark.parametrize("sentence", SENTENCES)
def test_engine_matches_in_memory_result(engine, sentence, tmp_path):
    with closing(start_engine("polars", tmp_path, 10**9)) as reference_engine:
        expected = evaluate_sentence(reference_engine, sentence)
    assert_frame_equal(evaluate_sentence(engine, sentence), expected, rel_tol=1e-12)

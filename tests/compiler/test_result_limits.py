"""Limits on results whose size is not known from the sizes of the inputs."""

import pytest

from ladle.errors import ErrorCode
from support.recipes import capture_recipe_error, capture_step_error, run_recipe, run_steps

TEXTS = "Group,Text|a,ééé|a,éé|b,x"
NUMBERS = "Create the dataset A with X from 1 to 100\nCreate the dataset B with Y from 1 to 100\n"


@pytest.mark.parametrize(
    "step",
    [
        "Compute the list of Text as Texts for each Group",
        "Compute the distinct list of Text",
        "Create the column Texts as the list of Text of A",
        "Pivot Group with the list of Text",
    ],
)
def test_list_over_cell_limit_is_refused(step, monkeypatch):
    monkeypatch.setattr("ladle.compiler.list_limit.MAX_CELL_BYTES", 11)
    assert capture_step_error(step, TEXTS).code is ErrorCode.LIMIT_EXCEEDED


@pytest.mark.parametrize(
    "step",
    [
        "Compute the list of X separated by Separator",
        "Compute the distinct list of X separated by Separator for each floor(X / 200000) as G",
        "Create the column L as the list of X separated by Separator for each floor(X / 200000)",
    ],
)
def test_list_is_refused_before_it_is_built(step):
    """The list would take 40 GB."""
    step = step.replace("Separator", '"' + "-" * 400_000 + '"')
    error = capture_recipe_error(f"Create the dataset A with X from 1 to 100000\n{step}")
    assert error.cause.startswith("A list would have 40,000,088,895 bytes")


def test_list_at_cell_limit_is_allowed(monkeypatch):
    monkeypatch.setattr("ladle.compiler.list_limit.MAX_CELL_BYTES", 12)
    assert run_steps("Compute the list of Text as T for each Group", TEXTS).get_column("T") == ["ééé, éé", "x"]


def test_unindexed_join_over_row_limit_is_refused_before_pairs_are_stored(monkeypatch):
    monkeypatch.setattr("ladle.compiler.pairing.search.store_batches", lambda batches, *_: next(batches))
    error = capture_recipe_error(NUMBERS.replace("100", "20000") + "Join A and B where X * Y > X + Y")
    assert "More than 100,000,000 pairs" in error.cause


def test_unindexed_join_at_row_limit_is_allowed(monkeypatch):
    expected_rows = [(x, y) for x in range(1, 101) for y in range(1, 101) if x * y > 2000]
    monkeypatch.setattr("ladle.compiler.pairing.search.MAX_GENERATED_ROWS", len(expected_rows))
    assert run_recipe(NUMBERS + "Join A and B where X * Y > 2000").rows == expected_rows

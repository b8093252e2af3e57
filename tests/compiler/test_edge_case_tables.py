"""Runs every step on edge cases: regex-like column names, untyped columns and empty tables."""

import pytest

from support.recipes import run_steps

STEPS = [
    "Keep the rows where {n} > 1 or {s} is missing",
    "Keep the last 1 rows for each {s}",
    "Keep the top 1 rows by {n}",
    "Keep the top 1 rows by {n} for each {s}",
    "Sample 1 rows",
    "Sort by {s} descending and {n} ignoring case",
    "Drop duplicates by {s} keeping the last ignoring case",
    "Keep only the duplicates by {n}",
    "Move {s} before {n}",
    "Create c as round({n} / the sum of {n}, 2) for each {s}",
    "Create c as the running total of {n} in order of {s} descending and {n}",
    "Create c as concat(upper({s}), left({s}, {n}), date(2020, {n}, 1))",
    "Convert {n} to float",
    "Trim {s}",
    'Replace "x" with "y" in {s}',
    "Replace the value 1 with 2 in {n}",
    "Fill missing values in {n} and {s} with the value above",
    'Split {s} by "-" into c and d',
    "Join A and A on {s} allowing many matches keeping all rows",
    "Join A and A on {s} and the nearest {n} within 1",
    "Keep the rows that are not in A by {n}",
    "Compute the median of {n} as c and the distinct count of {s} as d for each {s}",
    "Compute the standard deviation of {n} as c and the last of {s} as d",
    "Pivot {s} with the sum of {n} for each id",
    "Unpivot {n} and {s} into c and d\nDrop the column c",
    "Check that id is unique",
    "Drop duplicates by {s}\nCompare A with A by {s}",
]
ROWS = "|1,2,x-y|2,,X-Y|3,2,|4,1,x-y"


def use_simple_names(step):
    return step.format(n="n", s="s")


def get_data_rows(result):
    return result.text.partition("|")[2]


@pytest.mark.parametrize("step", STEPS)
def test_regex_like_column_names_are_literal(step):
    actual = run_steps(step.format(n="[^.*$]", s="[*]"), f"id,^.*$,*{ROWS}")
    assert get_data_rows(actual) == get_data_rows(run_steps(use_simple_names(step), f"id,n,s{ROWS}"))


@pytest.mark.parametrize("step", STEPS)
def test_untyped_columns_behave_like_typed_missing_values(step):
    typed = run_steps(f"Keep the first 1 rows\n{use_simple_names(step)}", "id,n,s|1,,|2,1,x")
    assert run_steps(use_simple_names(step), "id,n,s|1,,").text == typed.text


@pytest.mark.parametrize("step", [step for step in STEPS if not step.startswith("Pivot")])
def test_empty_input_gives_same_output_columns(step):
    header = run_steps(use_simple_names(step), f"id,n,s{ROWS}").text.partition("|")[0]
    expected = f"{header}|," if "deviation" in step else header  # An ungrouped aggregate always has one row.
    assert run_steps(use_simple_names(step), "id,n,s").text == expected
    assert run_steps(f"Keep the first 0 rows\n{use_simple_names(step)}", f"id,n,s{ROWS}").text == expected

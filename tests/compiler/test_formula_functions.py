"""Trigonometry, intervals, text normalization, `number`, padded decimals and hints for foreign functions."""

import math
import tomllib
from importlib.resources import files

import pytest

from ladle.compiler.functions import FUNCTIONS
from ladle_grammar.migration import migrate_sentence
from support.recipes import capture_step_error, evaluate_formula, get_message, run_steps

AMOUNTS = "Net,Tax,Fee,Rate|1.50,0.50,2,0.5|2.50,,1,1.5"


@pytest.mark.parametrize(
    ("formula", "table", "expected"),
    [
        ("title_case(X)", "X|JOE'S 5TH diner|o'neil-smith|we’ll see", ["Joe's 5th Diner", "O'Neil-Smith", "We’ll See"]),
        ("remove_accents(X)", "X|Łódź|Cafe\u0301|한글 が", ["Lodz", "Cafe", "한글 が"]),
        ("normalize(X)", "X|Cafe\u0301", ["Caf\u00e9"]),
        ("number(X)", "X|007|-1.25|", ["7", "-1.25", ""]),
        ('number(after(X, "#")) * 2', 'X|"#1,200.5"|#3', ["2401", "6"]),
        ('if X matches "^[0-9]+$" then number(X) otherwise 0', "X|12|n.a.x", ["12", "0"]),
        ('X is not "x" and number(X) > 5', "X|12|x", ["true", "false"]),
        ("bin(X, -5, 0, 2.5, 50)", "X|-6|-5|0|49.9|50|", ["", "-5 to 0", "0 to 2.5", "2.5 to 50", "", ""]),
        ("bin(X, 2024-01-01, 2024-07-01)", "X|2024-01-01|2024-07-01", ["2024-01-01 to 2024-07-01", ""]),
        ("datetime(D, T)", "D,T|2024-05-17,09:34:59|2024-05-17,", ["2024-05-17 09:34:59", ""]),
        ("start_of_period(X, 15 minutes)", "X|1969-12-31 23:59:59", ["1969-12-31 23:45:00"]),
        ("start_of_period(X, 2 hours)", "X|09:34:59", ["08:00:00"]),
        ("start_of_period(X, 1 week)", "X|2024-05-19|2024-05-20", ["2024-05-13", "2024-05-20"]),
        ("start_of_period(X, 6 months)", "X|2024-06-30|2024-07-31", ["2024-01-01", "2024-07-01"]),
        ("start_of_period(X, 10 years)", "X|2019-12-31 10:00:00", ["2010-01-01"]),
        ("asin(X)", "X|2|", ["", ""]),
        ("round(X, 2)", "X|5|", ["5.00", ""]),
        ("round(X, 1)", "X|$5.25|$1.00", ["$5.30", "$1.00"]),
        ("round(X, 3)", "X|12.34%|50%", ["12.3%", "50.0%"]),
        ("round(X / 4, 3)", "X|2", ["0.500"]),
        ("round(X, -1)", "X|15", ["20"]),
        ("Net + coalesce(Tax, Fee) - 1", AMOUNTS, ["1.00", "2.50"]),
        ("the running total of Net", AMOUNTS, ["1.50", "4.00"]),
        ("Net + Rate", AMOUNTS, ["2", "4"]),
    ],
)
def test_formula_gives_expected_text(formula, table, expected):
    assert evaluate_formula(formula, table) == expected


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "asin", "acos", "atan", "radians", "degrees"])
def test_trigonometry_matches_math(name):
    actual = map(float, evaluate_formula(f"{name}(X)", "X|-1|0.25|0"))
    assert list(actual) == pytest.approx([getattr(math, name)(value) for value in (-1, 0.25, 0)])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("number(Name)", 'row 2: "12 apples"'),
        ("bin(X, 10, 0)", "must increase, but 0 follows 10"),
        ("bin(X, 0, X)", "needs values or variables"),
        ("start_of_period(2024-01-01, 5)", "needs a duration"),
        ("datetime(2024-01-01, X)", "needs a time of day"),
        ("stdev(X)", "the standard deviation of"),
    ],
)
def test_invalid_call_is_rejected(formula, message):
    assert message in get_message(capture_step_error(f"Create the column R as {formula}", "Name,X|7,1|12 apples,2"))


def test_unknown_function_does_not_suggest_similar_name():
    assert (
        capture_step_error("Create the column R as tanh(X)", "X|1").hints[0] == "To list the functions: Help functions"
    )


def test_equivalents_of_foreign_functions_run():
    tables = tomllib.loads((files("ladle.compiler.functions") / "equivalents.toml").read_text("utf-8"))
    names = [name for table in tables.values() for key in table for name in key.split()]
    assert len(names) == len(set(names) - FUNCTIONS.keys())
    steps = [f"Create the column F{index} as {formula}" for index, formula in enumerate(tables["formulas"].values())]
    result = run_steps("\n".join(steps), "Name,Region,Code,Day,Amount,Quantity|Ann,West,020240105,2024-01-05,3,2")
    assert result.text.split("|")[0].endswith(f",F{len(steps) - 1}")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("Create the column Net as round(Net * 2, 2) + Fee\nKeep the column Net", "Net|5|6"),
        ("Create the column Net as coalesce(Tax, Fee)\nKeep the column Net", "Net|0.5|1"),
        ("Compute the sum of Net and the sum of Net + Fee", "Sum of Net,Sum of Net + Fee|4,7"),
        ("Create the column R as the rank of (Net * 0) in order of Fee\nKeep the column R", "R|1|1"),
    ],
)
def test_migrated_sentence_keeps_format_1_result(step, expected):
    assert run_steps("\n".join(map(migrate_sentence, step.splitlines())), AMOUNTS).text == expected

"""Selectors stand for lists of columns in every step."""

import pytest

from ladle.errors import ErrorCode
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import parse_sentence
from support.files import read_file, write_file
from support.recipes import capture_step_error, get_message, run_recipe, run_steps

TABLE = "Region,Q1,Q2,quota,Start Day,Note|West,1,,9,2024-01-05,ok|East,1,6,7,2024-01-06,ok|West,1,,8,2024-01-07,no"
OTHER = "Region,X1,X2,Y|West,3,4,5|North,6,7,8"


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("all columns except Q2 and Note", "Region, Q1, quota and [Start Day]"),
        ("all columns except all number columns and Note", "Region and [Start Day]"),
        ("the columns from q1 to quota", "Q1, Q2 and quota"),
        ('the columns that start with "Q"', "Q1 and Q2"),
        ('the columns that start with "QUO" or "N"', "quota and Note"),
        ('the columns that end with "Day"', "[Start Day]"),
        ('the columns that contain "o"', "Region, quota and Note"),
        ("the first 2 columns", "Region and Q1"),
        ("the last 9 columns", "Region, Q1, Q2, quota, [Start Day] and Note"),
        ("the last column", "Note"),
        ("all date columns", "[Start Day]"),
        ("Note and all text columns", "Note and Region"),
        ("all number columns and Q1", "Q2, quota and Q1"),
    ],
)
def test_selector_equals_its_names(selector, names):
    assert run_steps(f"Keep {selector}", TABLE).text == run_steps(f"Keep {names}", TABLE).text
    step = parse_sentence(f"Keep {selector}")
    assert parse_sentence(format_step(step)) == step


@pytest.mark.parametrize(
    ("template", "selector", "names"),
    [
        ("Drop {}", "all number columns", "Q1, Q2 and quota"),
        ("Move {} to the end", "the first 2 columns", "Region and Q1"),
        ("Move Q1 after {}", "the last column", "Note"),
        ("Rename {} to Area", "the first column", "Region"),
        ('Split {} by "e" into rows', "the first column", "Region"),
        ("Convert {} to money", "the columns from Q1 to Q2", "Q1 and Q2"),
        ("Fill missing values in {} with 0", "all number columns", "Q1, Q2 and quota"),
        ('Replace "e" with "" in {}', "all text columns", "Region and Note"),
        ("Drop duplicates by {}", "the first 2 columns", "Region and Q1"),
        ("Sort by Q1 and {} descending", "the last column", "Note"),
        ("Compute the count of rows for each {}", "all text columns", "Region and Note"),
        ("Unpivot {}", 'the columns that start with "Q"', "Q1 and Q2"),
        ("Check that {} are unique", "all columns except Q1", "Region and Note"),
        ("Keep the rows that are in B by {}", "the first column", "Region"),
        ("Join A and B on {}", "the first column", "Region"),
        ("Look up {} from B by Region", 'the columns that start with "X"', "X1 and X2"),
        ("Merge A and B horizontally taking {} from B", "the last 2 columns", "X2 and Y"),
        ("Load B.csv as C with {} as money", "the columns from X1 to X2", "X1 and X2"),
    ],
)
def test_step_accepts_selector(template, selector, names):
    actual, expected = (run_steps(template.format(columns), TABLE, B=OTHER).text for columns in (selector, names))
    assert actual == expected
    step = parse_sentence(template.format(selector))
    assert parse_sentence(format_step(step)) == step


def test_save_accepts_selector():
    write_file("b.csv", OTHER.replace("|", "\n"))
    run_recipe('Load b.csv\nSave as "{Region}.csv" for each the first column')
    assert read_file("North.csv") == "Region,X1,X2,Y\nNorth,6,7,8\n"


def test_selected_names_are_reported():
    assert "Selected Q1, Q2 and quota as all number columns." in run_steps("Drop all number columns", TABLE).notes


@pytest.mark.parametrize(
    ("sentence", "code", "message"),
    [
        ('Drop the columns that start with "Z"', ErrorCode.EMPTY_RESULT, "selects no column"),
        ("Trim all date columns", ErrorCode.EMPTY_RESULT, "selects no column"),
        ("Keep the columns from Age to Last", ErrorCode.EMPTY_RESULT, "the columns from Last to Age"),
        ("Keep the columns from Last to Agee", ErrorCode.UNKNOWN_COLUMN, "Did you mean Age?"),
        ("Drop the last column", ErrorCode.AMBIGUOUS_NAME, "the column [Last]"),
        ("Load A.csv with all number columns as text", ErrorCode.INVALID_ARGUMENT, "Convert"),
    ],
)
def test_invalid_selector_stops(sentence, code, message):
    error = capture_step_error(sentence, "First,Last,Age|Ann,Lee,3")
    assert error.code is code and message in get_message(error)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Drop the last 1 column", "First,Last|Ann,Lee"),
        ("Drop the column [Last]", "First,Age|Ann,3"),
        ("Drop the first column", "Last,Age|Lee,3"),
        ('Drop the columns that start with "Z" if they exist', "First,Last,Age|Ann,Lee,3"),
    ],
)
def test_unambiguous_forms_run(sentence, expected):
    assert run_steps(sentence, "First,Last,Age|Ann,Lee,3").text == expected

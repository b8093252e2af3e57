"""Rows of the wrong width, quoting dialects, and text that is aligned in columns."""

import pytest

from ladle import LadleError
from ladle.errors import ErrorCode

FILLER_ROWS = [0, 100]  # The irregular row is among the rows that detect the header, or below them.


def get_error(load_function, *arguments):
    with pytest.raises(LadleError) as caught:
        load_function(*arguments)
    return caught.value


@pytest.mark.parametrize("filler_row_count", FILLER_ROWS)
@pytest.mark.parametrize("line_end", ["\n", ""])
@pytest.mark.parametrize("row_suffix", ["", ","])
def test_surplus_separator_stops_the_load(load_all_strategies, filler_row_count, line_end, row_suffix):
    text = "Item,Qty\n" + f"nail,3{row_suffix}\n" * (filler_row_count + 1) + f"desk,1,{row_suffix}{line_end}"
    line = filler_row_count + 3
    error = get_error(load_all_strategies, text)
    assert f"line {line}:" in error.cause
    assert error.choices == ("skipping malformed rows", "ignoring trailing separators")
    skipped = load_all_strategies(text, "skipping malformed rows")
    assert skipped.rows[-1] == ["nail", "3"]
    assert f"Left out 1 malformed row (line {line})." in skipped.notes[0]
    assert load_all_strategies(text, "ignoring trailing separators").rows[-1] == ["desk", "1"]


def test_surplus_separator_stops_a_file_with_no_header(load_all_strategies):
    text = "nail,3\n" * 6 + "desk,1,250\n"
    assert "line 7" in get_error(load_all_strategies, text).cause
    assert load_all_strategies(text, "skipping malformed rows").rows == [["nail", "3"]] * 6


def test_skipping_malformed_rows_covers_long_short_and_misquoted_rows(load_all_strategies):
    text = 'a,b\nx,1\ny,2,3\n"p\nq",4\nz\n"w,5\nv,6\n"u",7\nSource: us\n'
    loaded = load_all_strategies(text, "skipping malformed rows skipping the last row")
    assert loaded.get_column("b") == ["1", "4", "6", "7"]
    assert "3 malformed rows (lines 3, 6 and 7)" in loaded.notes[0]


def test_short_rows_are_counted_with_their_first_lines(load_all_strategies):
    text = 'a,b\n"x\ny",1\n\nfull,\n' + "short\n" * 12 + "z,2\nThe end\n"
    expected = "short rows with missing values (lines 6, 7, 8, 9, 10 and {} more)"
    assert "13 " + expected.format(8) in load_all_strategies(text).notes[0]
    assert "12 " + expected.format(7) in load_all_strategies(text, "skipping the last row").notes[0]


def test_stopping_before_counts_the_rows_that_it_leaves_out(load_all_strategies):
    text = "a,b\nx,1\nArchive,\n\n" + "old,1\n" * 35 + '"broken" row,1,2\n'
    loaded = load_all_strategies(text, 'stopping before the row that starts with "Archive"')
    assert (loaded.rows, loaded.notes) == ([["x", "1"]], ['Left out 37 rows, from "Archive" on.'])


@pytest.mark.parametrize("filler_row_count", FILLER_ROWS)
@pytest.mark.parametrize(
    ("separator", "lines", "clause", "values"),
    [
        ("\t", '1\t"Opening\n2\tMiddle\n3\tSingle 12"\n', "with no quoting", ['"Opening', "Middle", 'Single 12"']),
        (",", '1,"Opening\n2,Single 12"\n', "with no quoting", ['"Opening', 'Single 12"']),
        ("\t", '1\t"Best" of all\n', "with no quoting", ['"Best" of all']),
        (",", '1,"a 5\\" nail"\n2,C:\\temp\n', "with backslash escapes", ['a 5" nail', "C:\\temp"]),
        (",", "1,a\\, b\n", "with backslash escapes", ["a, b"]),
        (",", '1,"say "hi" now, Bo"\n', "quoted with '\"'", ['say "hi" now, Bo']),
    ],
    ids=ascii,
)
def test_first_offered_quoting_clause_loads_the_values(
    load_all_strategies, filler_row_count, separator, lines, clause, values
):
    text = f"Id{separator}Text\n" + f"0{separator}plain\n" * (filler_row_count + 1) + lines
    error = get_error(load_all_strategies, text)
    assert f"line {filler_row_count + 3}:" in error.cause
    assert error.choices[0] == clause
    assert load_all_strategies(text, clause).get_column("Text")[filler_row_count + 1 :] == values


@pytest.mark.parametrize(
    ("text", "clause", "values"),
    [
        ("'Id','Text'\n'1','Lee, Ann'\n'2','O'Neil'\n", "", ["Lee, Ann", "O'Neil"]),
        ("Id;Text\n1;'Lee; Ann'\n2;Bo\n", "", ["Lee; Ann", "Bo"]),
        ("Id,Text\n1,'t Hooft\n2,'s-Hertogenbosch\n", "", ["'t Hooft", "'s-Hertogenbosch"]),
        ("Id,Text\n1,'maybe'\n2,plain\n", "", ["'maybe'", "plain"]),
        ("Id,Text\n1,'maybe'\n", 'quoted with "\'"', ["maybe"]),
        ('Id\tText\n1\t"yes"\n', "with no quoting", ['"yes"']),
        ('Id\tText\n1\t"a\n2\tb"\n', "quoted with '\"'", ["a\n2\tb"]),
        ('Id,Text\n1,"4 Mill Lane\nLeeds, UK"\n', "", ["4 Mill Lane\nLeeds, UK"]),
        ('Id   Text  \n---  -----\n  1  "a  b"\n 20  c \n', "separated by spaces", ["a  b", "c"]),
        ('Id  Text\n--- -----\n  1 "a, b\n 20\n', "with fixed widths 4 and 5", ['"a, b', ""]),
    ],
    ids=ascii,
)
def test_dialect_is_detected_or_given(load_all_strategies, text, clause, values):
    assert load_all_strategies(text, clause).get_column("Text") == values


def test_apostrophes_around_every_text_stop_the_load(load):
    text = "Id,Text\n1,'Ann'\n2,'Bo'\n"
    enclosing, literal = get_error(load, text).choices
    assert load(text, enclosing).get_column("Text") == ["Ann", "Bo"]
    assert load(text, literal).get_column("Text") == ["'Ann'", "'Bo'"]


def test_text_after_the_last_fixed_width_stops_the_load(load):
    assert "line 3" in get_error(load, "Id Qty\n1  100\n2  1000\n", "with fixed widths 3 and 3").cause


@pytest.mark.parametrize(
    ("text", "clause"), [("A B\nMill 12\nHigh 7\n", "separated by spaces"), ("A~B~C~D\nw~x~y~z\n", 'separated by "~"')]
)
def test_other_separator_is_suggested_for_one_column(load, text, clause):
    assert f"`{clause}`" in load(text).notes[-1]
    assert list(load(text, clause).types)[:2] == ["A", "B"]


@pytest.mark.parametrize(
    "clause",
    ['quoted with "ab"', 'quoted with ","', "with fixed widths 0", 'separated by ";" with fixed widths 3'],
)
def test_invalid_dialect_clause_is_rejected(load, clause):
    assert get_error(load, "a,b\n1,2\n", clause).code is ErrorCode.INVALID_ARGUMENT

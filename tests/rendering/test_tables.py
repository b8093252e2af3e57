"""`Show`, and fitting a table to the terminal width."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import wcswidth

from ladle.rendering.display_table import DisplayColumn, DisplayTable
from ladle.rendering.terminal import TerminalOptions
from ladle.rendering.text_table import render_table_text

CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e]")
NUMBERS = "n\n" + "".join(f"{number}\n" for number in range(101, 131))


def parse_rows(output):
    return [line.split() for line in output.splitlines() if re.match(r" *[\d,]+  ", line)]


def test_table_has_types_row_numbers_and_formatted_values(run_sentences):
    assert run_sentences("Show", csv='Item,Price,Day\nTea,"$1,200.50",2020-01-31\n,$3.00,\n').splitlines() == [
        "T, version 1: 2 rows, 3 columns",
        "   Item           Price  Day",
        "   text       money ($)  date",
        "   ---------  ---------  ----------",
        "1  Tea        $1,200.50  2020-01-31",
        "2  (missing)      $3.00  (missing)",
    ]


def test_ambiguous_text_is_quoted(run_sentences):
    output = run_sentences("Show", csv='a,b\n(missing),1\n,2\n" x",3\n')
    assert [line[3:14].rstrip() for line in output.splitlines()[-3:]] == ['"(missing)"', "(missing)", '" x"']


@pytest.mark.parametrize(
    ("sentence", "numbers", "note"),
    [
        ("Show T", range(1, 21), "The first 20 of 30 rows."),
        ("Show the first 2 rows", [1, 2], "The first 2 of 30 rows."),
        ("Show the last 2 rows of T", [29, 30], "The last 2 of 30 rows."),
        ("Show the last 99 rows", range(1, 31), ""),
        ("Show all rows", range(1, 31), ""),
        ("Show the first 0 rows", [], "The first 0 of 30 rows."),
        ("Show the rows where n > 128", [29, 30], "2 matching rows."),
        ("Show the first 1 rows where n > the average of n", [16], "The first 1 of 15 matching rows."),
        ("Show the rows where n > 999", [], "0 matching rows."),
    ],
)
def test_selected_rows_keep_row_numbers(run_sentences, sentence, numbers, note):
    output = run_sentences(sentence, csv=NUMBERS)
    assert parse_rows(output) == [[str(number), str(number + 100)] for number in numbers]
    assert note in output


def test_condition_reads_variables_and_ignores_case(run_sentences):
    output = run_sentences('Set Key to "A"', "Show the rows where k is Key ignoring case", csv="k\nb\na\n")
    assert parse_rows(output) == [["2", "a"]]


def test_show_all_rows_stops_at_row_limit(run_sentences):
    output = run_sentences("Show all rows", csv="n\n" + "1\n" * 10_001)
    assert len(parse_rows(output)) == 10_000
    assert "--format csv" in output


def test_wide_table_splits_into_panels_without_truncating_numbers(run_sentences):
    values = [str(10**15 + number) for number in range(12)]
    output = run_sentences(
        "Show", csv=",".join(f"c{number}" for number in range(12)) + "\n" + ",".join(values), width=80
    )
    assert [value for row in parse_rows(output) for value in row[1:]] == values
    assert max(map(len, output.splitlines())) <= 80


def test_omitted_columns_are_counted(run_sentences):
    csv = ",".join(f"c{number}" for number in range(10_000)) + "\n" + ",".join("x" * 10_000)
    output = run_sentences("Show", csv=csv, width=80)
    rendered_count = sum(len(row) - 1 for row in parse_rows(output))
    assert f"{10_000 - rendered_count:,} more columns: c{rendered_count}," in output


@pytest.mark.parametrize(
    "sentence",
    ["Show", "Describe", "Show the values of v", "List the columns", "List the datasets", "List the versions",
     "Show the log", "Show the graph", "Plot n by v for each v", "Plot n over v for each v"],
)  # fmt: skip
def test_control_characters_are_escaped(run_sentences, sentence):
    csv = 'v,n,\x1b[2Jh\n"\x1b]0;x\x07\r\n\x9b\u202e",1,2\nb,2,3\n'
    output = run_sentences("Rename the dataset T to [a\x1b[1mb]", sentence, csv=csv, width=100)
    assert not CONTROL_CHARACTER.search(output)
    assert "\\x1b" in output


TEXTS = st.text("ab 日本語é\u0301🙂\t\x1b", max_size=60)


@given(st.lists(st.tuples(TEXTS, TEXTS | st.none(), st.booleans()), min_size=1, max_size=8), st.integers(10, 160))
def test_no_line_is_wider_than_the_terminal(columns, width):
    display_columns = [DisplayColumn(heading, [cell], "text", is_number) for heading, cell, is_number in columns]
    table = DisplayTable("日本語 " * 40, display_columns, row_numbers=[1], omitted_columns=["日本語" * 40])
    assert all(0 <= wcswidth(line) <= width for line in render_table_text(table, TerminalOptions(width)).split("\n"))


def test_wide_characters_keep_columns_aligned(run_sentences):
    lines = run_sentences("Show", csv="k,v\n日本語です,x\nab,x\n🙂,x\n").splitlines()[-3:]
    assert len(set(map(wcswidth, lines))) == 1

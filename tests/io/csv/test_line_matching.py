"""Lines that a regex accepts are not parsed in Python. The `csv` module and a full parse give the expected results."""

import csv
import io
import sys

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import ladle
from ladle.io.csv import regular_lines
from ladle.io.csv_fast_path import line_matcher
from ladle.io.thresholds import use_load_thresholds
from support.files import list_stored_files, read_file, write_file
from support.load_strategies import LOAD_STRATEGIES, force_load_strategy

WITH_WORKERS = replace(LOAD_STRATEGIES["fast_path"], min_bytes_per_matcher=1)
NOTES = ["ash", "a\nb", "a\r\nb", 'say "x"\n', "\nlead", "one, two\nthree, four", "a\n\nb", "é,\n1", "7,b\n8,c", ""]


def format_rows(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def list_stored_suffixes():
    return [path.suffix for path in list_stored_files()]


def save_with_workers(text, steps=""):
    write_file("a.csv", text)
    with use_load_thresholds(WITH_WORKERS):
        ladle.run(f"Load a.csv\n{steps}\nSave as out.csv with formulas unguarded")
    return read_file("out.csv")


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from(NOTES), st.sampled_from(["5", "12", "1.5", "NA"])), min_size=1, max_size=12),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\n", ",,\n\n"]),
)
def test_quoted_line_breaks_give_the_table_of_a_full_parse(load_all_strategies, cells, quoting, tail):
    rows = [["Id", "Note", "Amount"], ["k", "elm", "3"], *(["k", *pair] for pair in cells)]
    text = format_rows(rows, quoting=quoting) + tail
    try:
        loaded = load_all_strategies(text, strategies=("in_memory", "fast_path"))
    except ladle.LadleError as error:
        assert any(note == "7,b\n8,c" for note, _ in cells), error
    else:
        assert loaded.get_column("Note") == [row[1] for row in rows[1:]]


@pytest.mark.parametrize("block_bytes", [1, 50, 1 << 18])
@pytest.mark.parametrize("first_multiline_index", [0, 250])
def test_rows_that_span_lines_are_stored_unparsed(monkeypatch, block_bytes, first_multiline_index):
    monkeypatch.setattr(line_matcher, "_BLOCK_BYTES", block_bytes)
    rows = [[index, "plain" if index < first_multiline_index else f"x\ny {index}\n\nz", 7] for index in range(300)]
    text = format_rows([["Id", "Note", "Units"], *rows, [300, "last", 7]])
    assert (save_with_workers(text), list_stored_suffixes()) == (text, [".csv"])


@pytest.mark.parametrize(
    ("steps", "expected_ids"),
    [
        ("Keep the rows where Id is one of 7, 24000", [7, 24000]),
        ("Keep the first 3 rows", [0, 1, 2]),
        ("Keep the last 2 rows", [24998, 24999]),
        ("Concatenate a and a remove all duplicates", range(25000)),
    ],
)
def test_steps_select_whole_rows_that_span_lines(steps, expected_ids):
    rows = [[index, f'to "{index}",\r\nand back' if index % 3 else "", index % 9] for index in range(25000)]
    header = ["Id", "Note", "Units"]
    expected = format_rows([header, *(rows[index] for index in expected_ids)])
    assert save_with_workers(format_rows([header, *rows]), steps) == expected


def test_table_inside_a_quoted_cell_is_not_sampled():
    rows = [[index, "plain", index] for index in range(20)]
    rows[10][1] = "\n" + "x,y,z\n" * 200
    text = format_rows([["Id", "Note", "Units"], *rows])
    assert save_with_workers(text, "Keep the rows where Units + Id >= 0") == text


@pytest.mark.parametrize("executable", ["/bin/false", "/bin/echo", "missing"])
def test_lines_are_validated_if_no_worker_starts(monkeypatch, executable):
    monkeypatch.setattr(sys, "executable", executable)
    rows = [["k", "x"], *([index, 5] for index in range(100))]
    rows[80][1] = "5.5"
    assert save_with_workers(format_rows(rows), "Compute the sum of x as x") == "x\n500.5\n"


def test_no_worker_outlives_a_load():
    children = set(psutil.Process().children())
    save_with_workers("k,x\n" + "1,2\n" * 100)
    assert set(psutil.Process().children()) <= children


def test_wide_table_with_many_dates_is_stored_unparsed():
    cells = ["2024-02-29", "12.50", "ash", "7"] * 250
    rows = [[f"Field {index}" for index in range(len(cells))], *([*cells] for _ in range(6))]
    rows[3][996] = "2023-02-29"
    text = format_rows(rows)
    write_file("a.csv", text)
    with force_load_strategy("fast_path"):
        types = ladle.run("Load a.csv as A\nSave as out.csv").types("A")
    assert (types["Field 992"], types["Field 996"]) == ("date", "text")
    assert (read_file("out.csv"), list_stored_suffixes()) == (text, [".csv"])


@pytest.mark.parametrize("label", ["Total", "West TOTAL", "合計", "Итого", "Summe", "Gesamt"])
def test_total_is_found_below_many_similar_words(load, label):
    rows = ["rotary consumer ipsum notable potala,1\n"] * (line_matcher.MAX_FOUND_LINES + 50)
    text = "".join(["Name,Units\n", *rows, f"{label},{len(rows)}\n", *rows[:9]])
    with pytest.raises(ladle.LadleError, match=f"line {len(rows) + 2}: .* is the sum of"):
        load(text, strategy="fast_path")


def test_wide_file_with_bare_carriage_returns_loads(load):
    rows = [[f"Field {index}" for index in range(1500)], *[["a,b", "c"] * 750] * 4]
    assert load(format_rows(rows, lineterminator="\r"), "with all columns as text").table == rows


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from(["a,1", "b,2", '"c,""d""",3', '"e\nf",4', '5" g,5', "h", "i,6,7", '"j,8', ",", "", 'k,"9"x']),
        max_size=14,
    ),
    st.sampled_from([",", "||"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([1, 9, 1000]),
)
def test_rewrite_that_copies_lines_equals_a_full_parse(load_all_strategies, lines, separator, line_end, block_size):
    text = "\n".join(["k,x", "z,0", "y,0", *lines, ""]).replace(",", separator).replace("\n", line_end)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(regular_lines, "_BLOCK_CHARACTERS", block_size)
        clauses = f'separated by "{separator}" skipping malformed rows'
        loaded = load_all_strategies(text, clauses, ("in_memory", "rewrite"))
    assert loaded.get_column("k")[:2] == ["z", "y"]

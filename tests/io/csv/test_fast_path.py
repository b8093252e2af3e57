"""The fast path validates a large CSV file by regex and stores it unparsed. No result may depend on it."""

import csv
import io
import re
import tempfile
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ladle
from ladle.engines.polars import engine
from ladle.engines.polars.materialization.csv_files import CsvFileReader
from ladle.errors import ErrorCode
from support.files import list_stored_files, list_temporary_files, read_file, write_file
from support.load_strategies import force_load_strategy
from support.recipes import get_message

FLOAT_IRREGULAR_CELLS = ["0.30000000000000005", "1e-7", "2.0", "-0", "NaN", "inf", "1e999", "007.5", "12.50", "1,234.5"]
# For each format: its regular cells, and irregular cells that may change the column's type or format.
COLUMN_FORMATS = [
    (["0", "1", "7", "-3", "25", "1000"], ["-0", "+1", "007", "1.5", "1,234", "12345678901234567890", " 5"]),
    (["0.00", "1.50", "-0.25", "12.00", "1234.56"], ["-0.00", "1.5", "2", "0.125", ".50", "1e5", "1,234.56"]),
    (["0", "1.5", "-0.25", "12", "1234.567"], ["1.50", "-0", "2.0", "0.12345"]),
    (["1,5", "0,25", "-12,75", "3,0"], ["1.234,5", "7", "-0,0", "1.5"]),
    (["$5.00", "$1,234.50", "-$0.25", "$999.99"], ["$1234.50", "$5", "($5.00)", "-$0.00", "$-", "€5.00", "$0.125"]),
    (["$5", "$20", "$999"], ["$1000", "$1,000", "$2.50", "$2.5"]),
    (["5.00 €", "(12.50 €)", "0.10 €"], ["1 234.50 €", "-1.00 €", "(0.00 €)"]),
    (["5.0%", "12.5%", "-0.1%", "100.0%"], ["5%", "-0.0%", "0.5", "2.25%", "1234.0%"]),
    (["2020-01-31", "2020-02-29", "1999-12-01"], ["2021-02-29", "1900-02-29", "2020-1-5", "2020-01-31 10:00:00"]),
    (["31/01/2020", "01/02/2020", "29/02/2000"], ["1/2/2020", "31/04/2020", "02/13/2020", "31/01/20"]),
    (["01/01/2020", "02/02/2021"], ["01/02/2020", "13/02/2020", "02/13/2020"]),
    (["01.02.2020", "03.04.2021"], ["13.02.2020", "02.13.2020"]),
    (["1,234", "5,678"], ["1,5", "1.5", "1.234", "1,234,567"]),
    (["01/02/2020", "03/04/2021"], ["13/02/2020", "02/13/2020"]),
    (["2020-01-31 00:00:00", "2021-06-01 23:59:59"], ["2020-01-31 24:00:00", "2020-01-31 10:00:00.5", "2020-01-31"]),
    (["2020-01-31T10:00:00Z", "2021-06-01T23:59:59Z"], ["2020-01-31T11:00:00+01:00", "2020-01-31T10:00:00"]),
    (["2020-01-31 10:00:00+00:00", "2021-06-01 23:59:59+00:00"], ["2020-01-31 11:00:00+01:00"]),
    (["1/31/20 9:05 AM", "12/1/68 12:00 PM"], ["2/29/00 12:30 am", "2/29/01 1:00 PM", "01/31/20 09:05 AM"]),
    (["31.01.2020 10:05", "13.12.2021 00:00"], ["1.1.2020 9:05", "31.01.2020 10:05:07"]),
    (["2020/01/31T10:00:09", "2021/06/01T00:00:00"], ["2020/01/31"]),
    (["10:00:00", "23:59:59"], ["9:05:00", "10:00"]),
    (["0.30000000000000004", "-12.5", "7", "1.2345678901234567"], FLOAT_IRREGULAR_CELLS),
    (["0.30000000000000004", "12.0", "1.5e-07", "-2.5E+20"], FLOAT_IRREGULAR_CELLS),
    (["0,30000000000000004", "-12,5"], ["1.234,5", "1,5e-7", "0,30000000000000005", "1.5"]),
    (["3 March 2020", "29 February 2000"], ["30 February 2020", "Jan 5, 2021", "1 Mai 2020", "3 March 20"]),
    (["31-Dec-99 10:00", "1-SEP-20 9:05"], ["31-Sep-20 10:00", "29-feb-21 10:00", "1-Sept-20 9:05", "1-ſep-20 9:05"]),
    (["May 31, 2020", "february 29, 2024"], ["June 31, 2020", "Mon, Jan 4, 2021", "Jan 4th, 2021", "Ma 4, 2021"]),
    (["2020-01-31", "31/01/2020", "Jan 5, 2021"], ["01/31/2020", "31/04/2020", "2020-01-31 10:00:00", "5"]),
    (["true", "false"], ["TRUE", "True", "yes", "1"]),
    (["ash", "Birch", "élan", "5 oaks"], ["=1+1", "-2+3*A1", " pad ", 'a "b"', "a,b", "a;b", "a\nb", "a\rb", "a\tb"]),
    (["007", "010", "123"], ["7", "A1", "1.5"]),
    (["+15551234567", "+442071234567"], ["5", "+1"]),
    ([""], ["1", "1.50", "ash", "2020-01-31"]),
]
GENERIC_IRREGULAR_CELLS = ["", "", "NA", "NA", "n/a", " ", "x"]
STEPS = [
    "Concatenate A and B",
    "Concatenate B and A remove all duplicates",
    "Union A and B",
    "Merge A and B horizontally",
    "Merge A and B horizontally with an offset of 1",
    "Merge A and B horizontally with an offset of 2, keeping all rows",
    "Append the columns of B to A",
    "Drop duplicates",
    "Drop duplicates by k, x and y keeping the last",
    "Keep the rows where k > 1",
    "Keep the rows where x is missing",
    "Keep the last 3 rows",
    "Sort by x descending and y",
    "Move the column y before x",
    "Drop the column k",
    "Rename the column x to z",
    "Create x as y",
    "Convert x to text",
    "Fill missing values in x with the value above",
    "Join A and B on k allowing many matches",
    "Compute the count of rows as k and the maximum of y as y for each x",
]


def format_csv(rows, separator=",", quoting=csv.QUOTE_MINIMAL, line_ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["k", "x", "y"], *rows])
    return text.getvalue().replace("\r\n", line_ending)


@st.composite
def csv_text_pairs(draw):
    """Two files with the same column formats, each with up to two irregular cells."""
    formats, separator = [draw(st.sampled_from(COLUMN_FORMATS)) for _ in "xy"], draw(st.sampled_from(",,;\t"))
    texts = []
    for _ in "AB":
        regular_rows = st.tuples(st.sampled_from("123"), *(st.sampled_from(cells) for cells, _ in formats)).map(list)
        rows = draw(st.lists(regular_rows, min_size=4, max_size=8))
        for row, index in draw(st.lists(st.tuples(st.sampled_from(rows), st.integers(0, 1)), max_size=2)):
            row[index + 1] = draw(st.sampled_from(formats[index][1] * 2 + GENERIC_IRREGULAR_CELLS))
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL]))
        texts.append(format_csv(rows, separator, quoting, draw(st.sampled_from(["\n", "\r\n"]))))
    return texts


class Comparison(NamedTuple):
    error: str | None
    csv_table_count: int  # How many of the two loads took the fast path.


def run_and_save(recipe, workspace):
    """Return the types and the saved bytes that `recipe` gives, or the message of its error."""
    try:
        run = ladle.run(f'{recipe}\nSave as "{workspace}.csv"\nSave as "{workspace}.tsv"', workspace=workspace)
    except ladle.LadleError as error:
        return get_message(error)
    return run.types("A"), run.types("B"), read_file(f"{workspace}.csv"), read_file(f"{workspace}.tsv")


def compare_with_in_memory_load(texts, steps, glob="a.csv", has_column_cache=True, clauses=""):
    """Assert that `steps` give the same output or error after the fast path as after a full parse."""
    directory = Path(tempfile.mkdtemp(dir="."))
    for name, text in zip("ab", texts, strict=True):
        write_file(directory / f"{name}.csv", text)
    recipe = "\n".join([f'Load "{directory}/b.csv" as B', f'Load "{directory}/{glob}" as A {clauses}', *steps])
    with (
        force_load_strategy("fast_path"),
        patch.object(engine, "_MIN_LATE_MATERIALIZATION_ROWS", 0),
        patch.object(engine, "_CSV_CACHE_FACTOR", int(has_column_cache)),
    ):
        actual = run_and_save(recipe, directory / "fast_path")
    with force_load_strategy("in_memory"):
        expected = run_and_save(recipe, directory / "in_memory")
    assert actual == expected
    csv_table_count = sum(path.suffix == ".csv" for path in list_stored_files(directory / "fast_path"))
    return Comparison(actual if isinstance(actual, str) else None, csv_table_count)


@pytest.mark.parametrize("step", STEPS)
def test_step_on_csv_backed_tables_matches_parsed_tables(step):
    a_rows = [[1, "$5.00", "31/01/2020"], [2, "", "01/02/2020"], [2, "", "01/02/2020"], [3, "$1,234.50", "29/02/2000"]]
    b_rows = [[3, "$1,234.50", "29/02/2000"], [1, "-$0.25", "13/02/2020"], *a_rows[:2]]
    comparison = compare_with_in_memory_load([format_csv(a_rows), format_csv(b_rows)], [step])
    assert comparison == Comparison(error=None, csv_table_count=2)


@pytest.mark.parametrize("has_column_cache", [True, False])
@pytest.mark.parametrize(
    "step",
    [
        "Use A",
        "Keep the last 3 rows",
        "Drop duplicates by k",
        'Keep the rows where File ends with "b.csv"',
        "Sort by x",
    ],
)
def test_file_name_column_of_csv_backed_table_matches_parsed_table(step, has_column_cache):
    texts = [format_csv([[1, "5.5", "a,b"], [2, "NA", "c"]]), "Title\n\n" + format_csv([[2, "7", "d"], [3, "", "e"]])]
    comparison = compare_with_in_memory_load(texts, [step], "?.csv", has_column_cache, "with the file name in File")
    assert comparison == Comparison(error=None, csv_table_count=2)


@pytest.mark.parametrize("cells", [cells for cells, _ in COLUMN_FORMATS], ids=str)
def test_every_format_is_deduplicated_and_saved_as_if_parsed(cells):
    text = format_csv([[1, cell, "a"] for cell in [*cells, cells[0], "NA", ""]])
    compare_with_in_memory_load([text, text], ["Concatenate B and A remove all duplicates"])


@pytest.mark.parametrize(
    ("cells", "irregular_cell"),
    [
        (cells, cell)
        for cells, irregular_cells in COLUMN_FORMATS
        if irregular_cells is FLOAT_IRREGULAR_CELLS
        or "0,30000000000000004" in cells
        or {"3 March 2020", "31-Dec-99 10:00", "May 31, 2020"}.intersection(cells)
        or "Jan 5, 2021" in cells
        for cell in [*irregular_cells, "NA"]
    ],
    ids=str,
)
def test_irregular_cell_among_floats_or_dates_with_names(cells, irregular_cell):
    regular_rows = [[1, cell, "a"] for cell in cells]
    texts = [format_csv(rows) for rows in ([*regular_rows, [1, irregular_cell, "a"], *regular_rows], regular_rows)]
    comparison = compare_with_in_memory_load(texts, ["Concatenate A and B remove all duplicates"])
    assert comparison.error or comparison.csv_table_count


@pytest.mark.parametrize("has_column_cache", [True, False])
@pytest.mark.parametrize(
    "steps",
    [
        ["Keep the rows where k is 3, 70 or 150"],
        ["Keep the rows where k is 3, 70 or 150", "Sort by k descending"],
        ["Keep the top 3 rows by k"],
        ["Use B", "Keep the first 3 rows", "Create k as (k - 100) * 150", "Join B and A on k keeping all rows of B"],
    ],
    ids=str,
)
def test_few_selected_rows_are_read_from_their_lines(steps, has_column_cache):
    texts = [
        format_csv([[k, f"${k},000.50" if k % 7 else "NA", f'a "{k}"'] for k in keys], line_ending="\r\n")
        for keys in (range(100), range(100, 200))
    ]
    steps = ["Use B", "Keep the columns k", "Use A", *steps]  # A projection limits the first pass to the named columns.
    with patch.object(CsvFileReader, "gather_cells", autospec=True, side_effect=CsvFileReader.gather_cells) as gather:
        comparison = compare_with_in_memory_load(texts, steps, "?.csv", has_column_cache)
    assert (comparison.error, gather.called) == (None, True)


@pytest.mark.parametrize("tail", ["\n", "\r\n\r\n", ",,\n,\n\n", ",,,,\n", ",,", "\r\r\n", " \n"], ids=repr)
@pytest.mark.parametrize("clauses", ["", "keeping empty rows", "skipping total rows"])
@pytest.mark.parametrize("last_row", ["d,4,", "Total,6,"])
def test_empty_last_lines_give_the_same_table_and_notes(load_all_strategies, last_row, tail, clauses):
    files = dict.fromkeys(("a.csv", "b.csv"), f"k,x,y\na,1,p\nb,2,q\nc,3,r\n{last_row}\n{tail}")
    if last_row.startswith("Total") and "total" not in clauses:
        clauses += " keeping total rows"
    loaded = load_all_strategies(files, clauses, ("in_memory", "fast_path"))
    assert [row[0] for row in loaded.rows[:3]] == ["a", "b", "c"]


def test_file_with_empty_last_lines_takes_the_fast_path(lines):
    write_file("a.csv", "".join([HEADER, *lines, ",,,,\n\n"]))
    run = ladle.run("Load a.csv as A")
    assert (len(run["A"]), "Left out 2 empty rows." in run.notes[1]) == (ROW_COUNT, True)
    assert [path.suffix for path in list_stored_files()] == [".csv"]


def test_small_file_takes_the_fast_path_with_a_large_one(lines):
    write_with_line(lines, "")
    write_file("b.csv", HEADER + lines[0])
    assert len(ladle.run('Load "*.csv" as A')["A"]) == ROW_COUNT + 1
    assert [path.suffix for path in list_stored_files()] == [".csv", ".csv"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_single_save_of_streamed_columns_has_every_value(suffix):
    rows = [[index, index % 7 or "NA", f"2024-01-{index % 28 + 1:02}T10:00:00"] for index in range(30_000)]
    write_file("a.csv", format_csv(rows))
    with force_load_strategy("fast_path"):
        ladle.run(f"Load a.csv\nKeep the rows where k >= 9000\nSave as out.{suffix}")
    ladle.run(f"Load out.{suffix}\nSave as again.csv")
    expected = [[k, "" if x == "NA" else x, y.replace("T", " ")] for k, x, y in rows[9000:]]
    assert read_file("again.csv") == format_csv(expected)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    "cells",
    [
        ["999999999999999999", "-999999999999999999", "0", "NA"],
        ["9" * 38, "-" + "9" * 38, "9223372036854775808", " "],
        ["123456789012345678901234567890.12345670", "-0.00000001", "0.10000000", "NaN"],
        ["9007199254740993.5", "7", "-0.125", ""],
        ["0.30000000000000004", "5e-324", "1.7976931348623157e308", "-2.2250738585072014e-308"],
    ],
    ids=str,
)
def test_numbers_that_the_scan_parses_keep_every_digit(cells, quoting):
    rows = [[index, "a", cell] for index, cell in enumerate(cells * 2)]
    write_file("a.csv", format_csv(rows, quoting=quoting, line_ending="\r\n"))
    with force_load_strategy("fast_path"), patch.object(engine, "_MIN_LATE_MATERIALIZATION_ROWS", 0):
        ladle.run("Load a.csv\nCompute the maximum of y as y for each k\nSave as out.csv")
    actual = [Decimal(cell) if cell else None for _, cell in csv.reader(read_file("out.csv").splitlines()[1:])]
    assert actual == [Decimal(cell) if any(map(str.isdigit, cell)) else None for cell in cells * 2]
    assert ".csv" in {path.suffix for path in list_stored_files()}


def test_column_before_the_first_quote_is_read_beside_quoted_separators():
    rows = [[index, "a, b, c" if index % 2 else 'd"', index % 5] for index in range(100)]
    rows[70][0] = "1,070"
    write_file("a.csv", format_csv(rows[:50]))
    write_file("b.csv", format_csv(rows))
    with force_load_strategy("fast_path"):
        run = ladle.run("\n".join(f"Load {name}.csv\nCompute the sum of k as k and call it Sum{name}" for name in "ab"))
    assert (run["Suma"]["k"].item(), run["Sumb"]["k"].item()) == (1225, 5950)


def test_random_steps_on_csv_backed_tables_match_parsed_tables():
    comparisons = []

    @settings(max_examples=80)
    @given(
        csv_text_pairs(),
        st.lists(st.sampled_from(STEPS), max_size=3),
        st.sampled_from(["a.csv", "?.csv"]),
        st.booleans(),
    )
    def check_example(texts, steps, glob, has_column_cache):
        comparisons.append(compare_with_in_memory_load(texts, steps, glob, has_column_cache))

    check_example()
    # Equal errors, or a fallback to the full parse, show nothing about the fast path.
    effective_count = sum(error is None and csv_table_count > 0 for error, csv_table_count in comparisons)
    assert effective_count >= len(comparisons) // 3


ROW_COUNT = 180_000
HEADER = "Id,Day,Price,Note,Units\n"


@pytest.fixture(scope="module")
def lines():
    """Data rows that exceed the default `min_fast_path_bytes` in total."""
    return [
        f"{n},{n % 28 + 1:02}/{n % 12 + 1:02}/2021,${n % 900}.{n % 100:02},"
        f"a note that makes the file large: {n},{n % 7}\n"
        for n in range(ROW_COUNT)
    ]


def to_iso_dates(line):
    return re.sub(r"(\d\d)/(\d\d)/(\d{4})", r"\3-\2-\1", line)


def write_with_line(lines, line):
    """Write a.csv with `line` inserted among `lines`, outside every chunk of the initial sample."""
    write_file("a.csv", "".join([HEADER, *lines[:100_001], line, *lines[100_001:]]).encode("latin-1"))


@pytest.mark.parametrize(
    ("line", "expected", "uses_fast_path"),
    [
        ("007,01/02/2021,$1.00,x,1\n", "007,2021-02-01,$1.00,x,1", True),
        ("1,01/02/2021,-$0.00,x,-0\n", "1,2021-02-01,$0.00,x,0", True),
        ('1,NA,n/a,"x",NA\r\n', "1,,,x,", True),
        ('1,01/02/2021,$1.00,"=1+1",2\n', "1,2021-02-01,$1.00,'=1+1,2", True),
        ('1,01/02/2021,$1.00,"a, ""b""",2\n', '1,2021-02-01,$1.00,"a, ""b""",2', True),
        ("1,30/02/2021,$1.00,x,1\n", "1,30/02/2021,$1.00,x,1", True),
        ("1,01/02/2021,$1.00,café,1\n", "1,2021-02-01,$1.00,café,1", False),
        ("1,01/02/2021\n", "1,2021-02-01,,,", False),
        ("\n1,01/02/2021,$1.00,x,1\n", "1,2021-02-01,$1.00,x,1", False),
    ],
)
def test_irregular_line_outside_the_sample_is_loaded_correctly(lines, line, expected, uses_fast_path):
    write_with_line(lines, line)
    ladle.run("Load a.csv\nSave as out.csv")
    output_lines = Path("out.csv").read_text("utf-8").splitlines()
    assert (len(output_lines), output_lines[100_002]) == (ROW_COUNT + 2, expected)
    is_day_text = "30/02" in line
    assert output_lines[-1] == (lines[-1] if is_day_text else to_iso_dates(lines[-1])).strip()
    assert (list_stored_files()[0].suffix == ".csv") is uses_fast_path


@pytest.mark.parametrize("day", ["2021-02-{:02}", "{} Feb 2021"])
def test_subtotal_outside_the_sample_of_a_file_without_text_is_reported(day):
    rows = [f"{day.format(index % 28 + 1)},{index % 7 + 1}\n" for index in range(3000)]
    subtotal = sum(index % 7 + 1 for index in range(2000))
    write_file("a.csv", "".join(["Day,Units\n", *rows[:2000], f"Subtotal,{subtotal}\n", *rows[2000:]]))
    with force_load_strategy("fast_path"), pytest.raises(ladle.LadleError, match=r"line 2002.* sum of 2,000 rows"):
        ladle.run("Load a.csv")


@pytest.mark.parametrize("label", ["ash", "(ash)", " ash"])
@pytest.mark.parametrize("blank_cells", ["   ,   ", ", ", " ,", '" ",\t'])
def test_subtotal_whose_labels_are_spaces_is_reported(load_all_strategies, label, blank_cells):
    rows = [f"{label},elm,{index % 7 + 1}\n" for index in range(150)]
    subtotal = sum(index % 7 + 1 for index in range(100))
    text = "".join(["Name,Kind,Units\n", *rows[:100], f"{blank_cells},{subtotal}\n", *rows[100:]])
    with pytest.raises(ladle.LadleError, match=r"line 102: a row with no label is the sum of 100 rows"):
        load_all_strategies(text)


def test_long_row_error_reports_its_line(lines):
    write_with_line(lines, "1,01/02/2021,$1.00,x,1,2\n")
    with pytest.raises(ladle.LadleError, match="line 100003: the row has 6 values"):
        ladle.run("Load a.csv")


def test_stored_csv_is_independent_of_source_and_verified(cli, lines):
    expected = HEADER + "".join(map(to_iso_dates, lines))
    write_with_line(lines, "")
    run = ladle.run("Load a.csv as A")
    Path("a.csv").unlink()
    assert run["A"]["Units"].sum() == sum(n % 7 for n in range(ROW_COUNT))
    cli("clean")
    cli("verify")
    assert cli.show_csv("A") == expected
    assert "$19.19" in cli("show", "A").out
    assert "$899.99" in cli("do", "Show the last 2 rows").out
    cli("do", "Sort by Units", "Sort by Id", "Save as out.csv", "--memory", "100MB")
    assert Path("out.csv").read_text() == expected
    stored = next(path for path in list_stored_files() if path.suffix == ".csv")
    stored.write_bytes(stored.read_bytes().replace(b"\n777,", b"\n778,"))
    assert "is damaged" in cli.run_failing_steps("Use A, version 1", "Save as again.csv")


def test_failed_run_leaves_no_stored_or_temporary_file(lines):
    write_with_line(lines, "")
    with pytest.raises(ladle.LadleError, match="Units") as caught:
        ladle.run("Load a.csv\nCheck that Units is unique")
    assert caught.value.code is ErrorCode.CHECK_FAILED
    assert (list_stored_files(), list_temporary_files()) == ([], [])


def test_glob_excludes_csv_files_stored_in_workspace(lines):
    write_with_line(lines, "")
    for _ in range(2):
        assert len(ladle.run('Load "**/*.csv" as A', workspace="history")["A"]) == ROW_COUNT


def test_text_that_starts_with_zlib_signature_loads():
    rows = [f"x^{n},{n}.5e0\n" for n in range(100_000)]
    Path("a.csv").write_text("".join(["x^n,y\n", *rows]))
    assert ladle.run("Load a.csv as A")["A"].values.tolist() == [[f"x^{n}", n + 0.5] for n in range(100_000)]

"""Each test row has its own line in the column `At`."""

import gzip
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ladle
from support.explanations import list_source_rows
from support.files import write_file
from support.load_strategies import LOAD_STRATEGIES, force_load_strategy
from support.workbooks import write_workbook

CSV_FILES = {
    "plain": ("At,Name\n2,a\n3,b\n4,c", ""),
    "no header": ("1,5\n2,6\n", "with no header"),
    "titles": ("Report\n\nAt,Name,Other\n4,a,x\n5,b,y\n", ""),
    "directive": ("sep=;\nAt;Name\n3;a\n4;b\n", ""),
    "empty rows": ("At,Name\n2,a\n\n,\n5,b\n\n7,c\n\n", ""),
    "line breaks": ('At,"Long\nname"\n3,"a\n\nb"\n6,"say ""x""\n"\n8,c\n\n10,d\n', ""),
    "line breaks in full rows": ('At,Name\n2,"a\nb"\n4,c\n5,"d\n\ne"\n8,f\n\n', ""),
    "line breaks and a total": ('Name,At\na,2\n"b\nc",3\nTotal,5\nd,6\n\n', "skipping total rows"),
    "crlf": ('At,Name\r\n2,"a\r\nb"\r\n4,b\r\n', ""),
    "cr": ("At,Name\r2,a\r\r4,b\r", ""),
    "malformed": ('At,Name\n2,a\n3,b,c\n4\n5,"x"y"\n6,d\n', "skipping malformed rows"),
    "repeated header": ("At,Name\n2,a\nAt,Name\n\n5,b\nAt,Name\n7,c\n", ""),
    "totals": ("Name,At\na,2\nb,3\nTotal,5\n\nc,6\nd,7\n", "skipping total rows"),
    "end clauses": (
        'At,Name\n2,"a\nb"\n\n5,b\n6,c\nEnd\n8,d\n',
        'stopping before the row that starts with "End", skipping the last row',
    ),
    "one column": ("At\n2\n3\n\n\n", ""),
    "escaped name": ("At,'=x\n2,a\n\n4,b\n", ""),
    "fixed widths": ("At Name\n-------\n3  a\n4  b\n", "with fixed widths 3 and 4"),
}


def load_and_explain(load):
    """Return every row of the dataset that `load` makes, as `Explain` saves it."""
    ladle.run(f"{load}\nCompute the count as N")
    return list_source_rows("Explain N")


def assert_lines_match(rows):
    assert rows
    assert [row["Line"] for row in rows] == [row.get("At") or row["Column1"] for row in rows]


@pytest.mark.parametrize("strategy", LOAD_STRATEGIES)
@pytest.mark.parametrize("name", CSV_FILES)
def test_csv_lines_are_real_in_every_strategy(name, strategy):
    text, clauses = CSV_FILES[name]
    Path("a.csv").write_bytes(text.encode())
    with force_load_strategy(strategy):
        assert_lines_match(load_and_explain(f"Load a.csv {clauses}"))


@pytest.mark.parametrize("strategy", LOAD_STRATEGIES)
@pytest.mark.parametrize("second", ["At,Name\n2,c\n", 'At,Name\n\n3,"c\nd"\nAt,Name\n6,e\n'])
def test_pattern_names_each_file_with_its_directory(strategy, second):
    write_file("in/a.csv", "At,Name\n2,a\n3,b\n")
    write_file("in/b.csv", "At,Name\n")
    write_file("in/sub/a.csv", second)
    with force_load_strategy(strategy):
        rows = load_and_explain('Load the files "in/**/*.csv" as A')
    assert_lines_match(rows)
    assert {row["File"] for row in rows if row["Name"] in "ab"} == {"in/a.csv"}
    assert {row["File"] for row in rows if row["Name"] not in "ab"} == {"in/sub/a.csv"}


def test_compressed_and_archived_files():
    Path("a.csv.gz").write_bytes(gzip.compress("At,Name\n\n3,é\n".encode("utf-16")))
    assert_lines_match(load_and_explain("Load a.csv.gz as A"))
    with zipfile.ZipFile("export.zip", "w") as archive:
        archive.writestr("b.csv", "At,Name\n2,a\n")
    assert load_and_explain("Load export.zip") == [{"File": "export.zip/b.csv", "Line": "2", "At": "2", "Name": "a"}]


def test_workbook_rows_have_their_sheet_and_row_number():
    def hide_row(book):
        book["Feb"].row_dimensions[3].hidden = True

    write_workbook(
        change=hide_row,
        Jan=[["Report"], [], ["At", "Name", "N"], [4, "a", 1], [], [6, "b", 9]],
        Feb=[["At", "Name", "N"], [2, "c", 1], [3, "hidden", 7], [4, "d", 20]],
    )
    rows = load_and_explain("Load all sheets of book.xlsx skipping hidden rows")
    assert_lines_match(rows)
    assert [(row["File"], row["Sheet"]) for row in rows] == [
        ("book.xlsx", sheet) for sheet in ("Jan", "Jan", "Feb", "Feb")
    ]
    assert_lines_match(load_and_explain("Load the sheet Jan of book.xlsx from the cells A3:B6"))


@pytest.mark.parametrize(
    "text",
    ['{"At":1}\n{"At":2}\n', '\n{"At":2}\r\n  \n {"At":4} ', '["At","Name"]\n[2,"a"]\n\n[4,"b"]\n', '{"At":1}'],
)
def test_json_lines(text):
    Path("a.jsonl").write_bytes(text.encode())
    assert_lines_match(load_and_explain("Load a.jsonl"))


@pytest.mark.parametrize("text", ['[{"At":1},{"At":1},\n{"At":2}]', '{"At":\n1}\n{"At":3} {"At":3}\n'])
def test_json_without_a_line_for_each_row_has_no_lines(text):
    write_file("a.json", text)
    assert [(row["File"], row["Line"]) for row in load_and_explain("Load a.json")] == [("a.json", "")] * 3


def test_parquet_rows_are_numbered_within_each_file():
    for name in "ab":
        pq.write_table(pa.table({"At": [1, 2]}), f"{name}.parquet")
    rows = load_and_explain('Load the files "*.parquet" as A')
    assert_lines_match(rows)
    assert [row["File"] for row in rows] == ["a.parquet"] * 2 + ["b.parquet"] * 2


def test_lines_outlast_the_source_file():
    write_file("data/a.csv", "Title\nAt,Name,Other\n3,a,x\n\n5,b,y\n")
    expected = load_and_explain("Load data/a.csv")
    Path("data/a.csv").unlink()
    assert list_source_rows("Explain N") == expected
    assert [(row["File"], row["Line"]) for row in expected] == [("data/a.csv", "3"), ("data/a.csv", "5")]

"""Saving xlsx workbooks, verified with openpyxl."""

import datetime as dt

import openpyxl
import pandas as pd
import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import write_file
from support.recipes import capture_recipe_error, get_message, run_recipe


def save_workbook(text, options=""):
    write_file("a.csv", text)
    ladle.run(f"Load a.csv\nSave as out.xlsx {options}")
    return openpyxl.load_workbook("out.xlsx")


@pytest.mark.parametrize(
    ("text", "value", "code"),
    [
        ("12", 12, "0"),
        ("1.50", 1.5, "0.00"),
        ('"$1,200.50"', 1200.5, '"$"#,##0.00'),
        ("($45.00)", -45, '"$"#,##0.00;\\("$"#,##0.00\\)'),
        ("12.5%", 0.125, "0.0%"),
        ("2020-01-31", dt.datetime(2020, 1, 31), "yyyy-mm-dd"),
        ("2020-01-31 17:00:00", dt.datetime(2020, 1, 31, 17), "yyyy-mm-dd hh:mm:ss"),
        ("09:30:00", dt.time(9, 30), "hh:mm:ss"),
    ],
)
def test_numbers_and_dates_are_native_cells(text, value, code):
    cell = save_workbook(f"k,v\nx,{text}\n").active["B2"]
    assert (cell.value, cell.number_format) == (value, code)


@pytest.mark.parametrize(
    "text", ["=1+1", "007", "https://example.org", "9007199254740993", "1850-01-01", "2020-01-31 08:00:00+00:00"]
)
def test_text_and_unrepresentable_values_are_text_cells(text):
    cell = save_workbook(f"k,v\nx,{text}\n").active["B2"]
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


def test_only_inexact_numbers_fall_back_to_text():
    sheet = save_workbook("k,v\nx,\ny,9007199254740993\nz,12\n").active
    assert [cell.value for cell in sheet["B"]] == ["v", None, "9007199254740993", 12]


def test_sheet_has_frozen_header_filter_and_fitted_sizes():
    sheet = save_workbook('Id,Customer,Note\n1,A rather long name of a company,"two\nlines"\n').active
    assert (sheet.title, sheet.freeze_panes, sheet.auto_filter.ref, sheet["A1"].font.b) == ("a", "A2", "A1:C2", True)
    assert sheet.column_dimensions["A"].width < 12 < 31 < sheet.column_dimensions["B"].width
    assert (sheet["C2"].alignment.wrap_text, sheet.row_dimensions[2].height) == (True, 30)


def test_number_formats_are_per_sheet():
    write_file("a.csv", "v,w\n$1.00,x\n")
    write_file("b.csv", "v\n1.5e300\n")
    ladle.run("Load a.csv as general\nLoad b.csv\nSave general and b as out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    assert {sheet.title: sheet["A2"].number_format for sheet in book} == {"general": '"$"#,##0.00', "b": "General"}


def test_partition_sheet_names_are_sanitized():
    book = save_workbook(
        f"k,n\nWest,1\nwest,2\na/b,3\n,4\nWest,5\n{'x' * 40},6\nHistory,7\n", "with a sheet for each k"
    )
    assert book.sheetnames == ["West", "west_1", "a_b", "missing", "x" * 31, "History_"]
    assert list(book["West"].values) == [("k", "n"), ("West", 1), ("West", 5)]


def test_empty_dataset_writes_header():
    assert list(save_workbook("a,b\n").active.values) == [("a", "b")]


def test_sheet_above_memory_limit_round_trips():
    frame = pd.DataFrame({f"c{index}": range(30_000) for index in range(17)}).assign(t=" <a> ")
    ladle.run("Save T as out.xlsx", datasets={"T": frame}, memory="100MB")
    assert run_recipe("Load out.xlsx").columns == frame.to_dict("list")


def test_too_many_rows_or_overlong_cell_is_rejected():
    pd.DataFrame({"n": range(1_048_576)}).to_parquet("long.parquet")
    error = capture_recipe_error("Load long.parquet\nSave as out.xlsx")
    assert error.code is ErrorCode.LIMIT_EXCEEDED
    assert "a sheet holds 1,048,575" in get_message(error)
    write_file("a.csv", f"k,Note\n1,{'x' * 40_000}\n")
    error = capture_recipe_error("Load a.csv\nSave as out.xlsx")
    assert error.code is ErrorCode.LIMIT_EXCEEDED
    assert "Row 1 of Note has 40,000 characters" in get_message(error)

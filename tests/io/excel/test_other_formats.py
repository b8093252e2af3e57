"""An xls, xlsb or ods workbook loads as its xlsx form does."""

import shutil

import pytest
from openpyxl.worksheet.table import Table

import ladle
from support.workbook_formats import convert_to_xlsb, convert_with_libreoffice
from support.workbooks import load_book, write_workbook

needs_libreoffice = pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
CONVERTERS = [
    pytest.param(convert_to_xlsb, id="xlsb"),
    pytest.param(lambda path: convert_with_libreoffice(path, "xls"), id="xls", marks=needs_libreoffice),
    pytest.param(lambda path: convert_with_libreoffice(path, "ods"), id="ods", marks=needs_libreoffice),
    pytest.param(  # Checks the xlsb writer of these tests against an independent reader.
        lambda path: convert_with_libreoffice(convert_to_xlsb(path), "xlsx"), id="resaved-xlsb", marks=needs_libreoffice
    ),
]


@pytest.mark.parametrize("convert", CONVERTERS)
def test_formats_errors_and_hidden_rows_are_read(convert):
    rows = [
        ["Zip", "Ssn", "Hours", "Shift", "At", "Rate"],
        [501, 1234567, 1, 0.5, 61.25, "#DIV/0!"],
        [10001, 123456789, 3, 0.75, 70, 5],
        [2134, 0, 40000, 1, 153.5, 0.5],
        ["K1A", 5, -0.25, 0, 63, 7],
    ]
    codes = {"A": "00000;@", "B": "000-00-0000", "C": "[h]:mm", "D": "hh:mm", "E": "yyyy-mm-dd hh:mm", "F": "0.00"}
    write_workbook(
        formats=codes, Data=rows, change=lambda book: setattr(book["Data"].row_dimensions[3], "hidden", True)
    )
    assert load_book(f"{convert('book.xlsx')} skipping hidden rows")[0][1:] == [
        "00501,001234567,24:00:00,12:00:00,1900-03-01 06:00:00,#DIV/0!",
        "02134,000000000,960000:00:00,24:00:00,1900-06-01 12:00:00,0.5",
        "K1A,000000005,-06:00:00,00:00:00,1900-03-03 00:00:00,7",
    ]


@pytest.mark.parametrize("code", ["General", "@"])
def test_xlsb_text_cells_keep_trailing_zeros(code):
    write_workbook(formats={"B": code}, Data=[["K", "V"], ["x", "1.10"], ["y", "1.9"]])
    lines, notes = load_book(convert_to_xlsb("book.xlsx"))
    assert lines[1:] == ["x,1.10", "y,1.9"]
    assert "Read V as text" in notes


def test_xlsb_values_under_merged_cells_are_missing():
    write_workbook(Data=[["K", "A", "B"], ["x", 1, 2], ["y", 3, 4], ["z", 5, 6]])
    assert load_book(convert_to_xlsb("book.xlsx", merged_ranges=["B2:C3"]))[0][1:] == ["x,1,", "y,,", "z,5,6"]


def test_xlsb_table_loads_without_its_total_row():
    table = Table(displayName="Rates", ref="A2:B4", totalsRowCount=1)
    rows = [["Title"], ["Code", "Rate", "Other"], ["EUR", 2], ["Mean", 3]]
    write_workbook(Data=rows, change=lambda book: book["Data"].add_table(table))
    assert load_book(f"the table Rates of {convert_to_xlsb('book.xlsx')}")[0] == ["Code,Rate", "EUR,2"]


def test_xlsb_repeated_text_is_refused_by_a_limit():
    write_workbook(Data=[["x" * 30_000]])
    with pytest.raises(ladle.LadleError, match="repeats its values"):
        load_book(convert_to_xlsb("book.xlsx", repeat_count=10_000))


def test_xlsb_stray_value_is_refused_and_a_stray_format_is_not():
    write_workbook(Data=[["K"], ["a"]], change=lambda book: book["Data"].cell(1_000_000, 16_000, 1))
    with pytest.raises(ladle.LadleError, match="stray values as far as row 1,000,000 and column 16,000"):
        load_book(convert_to_xlsb("book.xlsx"))
    write_workbook(Data=[["K"], ["a"]], change=lambda book: setattr(book["Data"]["XFD99999"], "number_format", "0"))
    assert load_book(convert_to_xlsb("book.xlsx"))[0] == ["K", "a"]

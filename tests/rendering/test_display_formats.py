"""`Display`: the text of a format, and how it follows a column."""

import datetime as dt
from decimal import Decimal

import openpyxl
import pytest

from ladle.errors import ErrorCode
from ladle.plan.display_formats import compile_format
from ladle.plan.types import DATETIME, FLOAT, TIME
from support.files import write_file
from support.recipes import capture_step_error, run_steps

ACCOUNTING = '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)'


@pytest.mark.parametrize(
    ("code", "value", "expected"),
    [
        ("#,##0", 1234567.5, "1,234,568"),
        ("#,##0", -0.4, "0"),
        ("#,##0.00", Decimal("-1234.005"), "-1,234.01"),
        ("0.00", 2.675, "2.68"),
        ("#.##", 0.5, ".5"),
        ("0.0%", 0.1255, "12.6%"),
        ("00000", 501, "00501"),
        ("000-0000", 5551234, "555-1234"),
        ('#,##0.0,,"M"', 12345678, "12.3M"),
        ("$#,##0;[Red]($#,##0)", -1200, "($1,200)"),
        ('0;-0;"nil"', 0, "nil"),
        ("[$€-407] #,##0", 1500, "€ 1,500"),
        ("0.00E+00", 99999, "1.00E+05"),
        ("##0.0E+0", 12345, "12.3E+3"),
        (ACCOUNTING, -5, "$(5.00)"),
        (ACCOUNTING, 0, "$-"),
        ("#,##0", 10**30 + 1, "1" + ",000" * 9 + ",001"),
    ],
)
def test_number_is_formatted(code, value, expected):
    assert compile_format(code, FLOAT)(value) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("dd/mm/yyyy", "05/03/2024"),
        ("[$-409]d-mmm-yy;@", "5-Mar-24"),
        ('dddd "at" h:mm AM/PM', "Tuesday at 2:07 PM"),
        ("hh:mm:ss.000", "14:07:09.250"),
    ],
)
def test_datetime_is_formatted(code, expected):
    assert compile_format(code, DATETIME)(dt.datetime(2024, 3, 5, 14, 7, 9, 250_000)) == expected


def test_time_is_formatted():
    assert compile_format("h:mm", TIME)(dt.time(9, 5)) == "9:05"


@pytest.mark.parametrize(
    ("column", "code", "error_code"),
    [
        ("N", "dd/mm/yyyy", ErrorCode.INVALID_ARGUMENT),
        ("N", "[>5]0", ErrorCode.INVALID_ARGUMENT),
        ("N", "0 days", ErrorCode.INVALID_ARGUMENT),
        ("N", "", ErrorCode.INVALID_ARGUMENT),
        ("D", "#,##0", ErrorCode.INVALID_ARGUMENT),
        ("T", "0", ErrorCode.TYPE_MISMATCH),
    ],
)
def test_unsuitable_format_is_rejected(column, code, error_code):
    assert capture_step_error(f'Display {column} as "{code}"', "N,D,T|1,2024-03-05,x").code is error_code


@pytest.mark.parametrize(
    ("steps", "formatted_names"),
    [
        ("Sort by V\nKeep the rows where V > 1\nDrop duplicates", "V"),
        ("Rename the column V to X\nRename the column W to V", "X"),
        ("Fill missing values in V with 0\nCreate the column V as V * 2\nCreate the column X as V + W", "V"),
        ("Join B and A on K", "V_A"),
        ("Use B\nLook up V from A by K", "V_A"),
        ("Concatenate B and A", "V"),
        ("Merge B and A horizontally", "V_1"),
        ("Compute the average of V as M and the count of V as N for each K with totals", "M"),
        ("Compute the count of rows for each V", "V"),
        ("Compute the count of rows for each V with totals", ""),
        ("Pivot K with the sum of V with totals", "a b Total"),
        ("Unpivot V into Name and Value", "Value"),
        ("Convert V to text", ""),
        ('Display V as "General"', ""),
        ('Display all number columns as "0.000"', "V W"),
    ],
)
def test_format_follows_column(steps, formatted_names):
    run_steps(f'Display V as "0.000"\n{steps}\nSave as out.xlsx', "K,V,W|a,2,3|b,4,5", B="K,V,W|a,6,7|b,8,9")
    columns = openpyxl.load_workbook("out.xlsx").active.iter_cols(max_row=2)
    assert [name.value for name, cell in columns if cell.number_format == "0.000"] == formatted_names.split()


def test_format_is_recorded_and_changes_no_value(cli):
    write_file("a.csv", "K,V\na,1234567.25\nb,\n")
    cli.run_steps("Load a.csv", 'Display V as "#,##0"', "Sort by K")
    cli("clean")
    assert "1,234,567\n" in cli("show").out
    assert "1,234,567 " in cli("do", "Plot V by K").out
    assert cli.show_csv() == "K,V\na,1234567.25\nb,\n"
    cli("replay")
    cli("report", "--out", "report.html")
    with open("report.html", encoding="utf-8") as report:
        assert report.read().count("1,234,567<") == 2

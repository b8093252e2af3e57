"""Loading Excel and OpenDocument workbooks."""

import datetime as dt
import json
import shutil
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import ladle
from ladle.errors import ErrorCode
from support.files import write_file
from support.recipes import capture_recipe_error, get_message, run_recipe
from support.workbook_formats import convert_with_libreoffice
from support.workbooks import write_workbook


def load_column(values, code=None, clause=""):
    write_workbook(formats={"B": code} if code else {}, Data=[["Row", "Value"], *enumerate(values)])
    result = run_recipe(f"Load book.xlsx {clause}")
    return result.columns["Value"], result.types["Value"]


@pytest.mark.parametrize(
    ("cells", "values", "type_"),
    [
        ([0.1 + 0.2, 1.1 * 3], [Decimal("0.3"), Decimal("3.3")], "decimal"),
        ([1 / 3, 2], [1 / 3, 2], "float"),
        ([1e-12, 2.5e-11], [1e-12, 2.5e-11], "float"),
        ([1.234, 2.345], [Decimal("1.234"), Decimal("2.345")], "decimal"),
        ([1234567890123456, "12345678901234567890"], [1234567890123456, 12345678901234567890], "integer"),
        (["00501", 10001], ["00501", "10001"], "text"),
        ([1, "#N/A", "NA"], [1, None, None], "integer"),
        (["NA", "NULL", "x"], ["NA", "NULL", "x"], "text"),
        ([True, False], [True, False], "boolean"),
        ([dt.time(9, 30), dt.time(0)], [dt.time(9, 30), dt.time(0)], "time"),
        ([dt.timedelta(hours=30), dt.timedelta(hours=2)], ["30:00:00", "02:00:00"], "text"),
        ([dt.date(2020, 1, 31), "13/02/2020"], [dt.date(2020, 1, 31), dt.date(2020, 2, 13)], "date"),
        ([dt.datetime(2020, 1, 1, 1, 2, 3, 456000)], [dt.datetime(2020, 1, 1, 1, 2, 3, 456000)], "datetime"),
    ],
)
def test_cells_load_losslessly(cells, values, type_):
    assert load_column(cells) == (values, type_)


def test_late_text_in_number_column_is_kept():
    values, type_ = load_column([*range(3000), "unknown"])
    assert (values[-2:], type_) == (["2999", "unknown"], "text")


def test_zero_padded_format_preserves_leading_zeros():
    assert load_column([501, 10001, None, "n/a"], "00000") == (["00501", "10001", None, "n/a"], "text")


def test_out_of_range_date_serial_loads_as_number():
    assert load_column([20200131], "yyyy-mm-dd") == ([20200131], "integer")


def test_error_cells_are_kept_until_the_suggested_clause_drops_them():
    assert load_column([1, "#DIV/0!"]) == (["1", "#DIV/0!"], "text")
    assert 'in B3. To load without, add `treating "#DIV/0!" as missing`' in run_recipe("Load book.xlsx").notes
    assert load_column([1, "#DIV/0!"], clause='treating "#DIV/0!" as missing') == ([1, None], "integer")


def test_uncomputed_formula_is_reported():
    assert load_column([1, "=B2+1"]) == ([1, None], "integer")
    assert "no result for 1 formula (from B3)" in run_recipe("Load book.xlsx").notes


def test_date_headers_and_1904_epoch_load():
    rows = [["Item", dt.date(2020, 1, 1), 2021], ["tea", 1, dt.date(2020, 1, 31)]]
    write_workbook(change=lambda book: setattr(book, "epoch", CALENDAR_MAC_1904), Data=rows)
    assert run_recipe("Load book.xlsx").columns == {"Item": ["tea"], "2020-01-01": [1], "2021": [dt.date(2020, 1, 31)]}


def test_title_margin_and_cell_range_bound_the_table():
    write_workbook(Data=[[None, "Report"], [], [None, "a", "b"], [None, 1, 2], [None, 3, 4]])
    assert run_recipe("Load book.xlsx").columns == {"a": [1, 3], "b": [2, 4]}
    assert run_recipe("Load book.xlsx from the cells C3:C4").columns == {"b": [2]}
    error = capture_recipe_error("Load book.xlsx from the cells X3:Z4")
    assert error.code is ErrorCode.EMPTY_FILE
    assert "is empty in the cells X3:Z4" in get_message(error)


def test_all_sheets_skips_empty_hidden_and_chart_sheets(capfd):
    def add_hidden_sheet_and_chart(book):
        book["Old"].sheet_state = "hidden"
        chart = BarChart()
        chart.add_data(Reference(book["Q1"], 1, 1, 1, 2))
        book.create_chartsheet("Chart", 0).add_chart(chart)

    write_workbook(
        change=add_hidden_sheet_and_chart, Q1=[["n"], [1]], Blank=[], Q2=[["n"], [2.5]], Old=[["n"], [9]], Notes=[["x"]]
    )
    result = run_recipe("Load all sheets except Notes of book.xlsx with the sheet name in the column Quarter")
    assert result.columns == {"n": [1, Decimal("2.5")], "Quarter": ["Q1", "Q2"]}
    assert "hidden sheet Old" in result.notes
    assert capfd.readouterr().err == ""


def test_prose_first_sheet_requires_sheet_name():
    write_workbook(About=[["These figures are not audited."]], Data=[["a", "b"], [1, 2]])
    error = capture_recipe_error("Load book.xlsx")
    assert error.code is ErrorCode.AMBIGUOUS_INPUT
    assert "Load the sheet Data of book.xlsx" in get_message(error)


def test_unknown_sheet_suggests_nearest_name():
    write_workbook(Sales=[["a"], [1]])
    error = capture_recipe_error("Load the sheet Sails of book.xlsx")
    assert error.code is ErrorCode.UNKNOWN_SHEET
    assert "Did you mean Sales?" in get_message(error)


@pytest.mark.parametrize(
    ("corrupt", "code", "message"),
    [
        (lambda data: b"", ErrorCode.EMPTY_FILE, "is empty"),
        (lambda data: data[: len(data) // 2], ErrorCode.MALFORMED_FILE, "is damaged"),
        (lambda data: data[:300] + bytes(len(data) - 1300) + data[-1000:], ErrorCode.MALFORMED_FILE, "is damaged"),
        (lambda data: bytes(range(256)), ErrorCode.MALFORMED_FILE, "is not a workbook"),
        (
            lambda data: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"),
            ErrorCode.UNSUPPORTED,
            "locked with a password",
        ),
    ],
)
def test_corrupt_or_encrypted_workbook_is_rejected(corrupt, code, message, capfd):
    write_workbook(Data=[["a"], [1]])
    Path("book.xlsx").write_bytes(corrupt(Path("book.xlsx").read_bytes()))
    error = capture_recipe_error("Load book.xlsx")
    assert error.code is code
    assert message in get_message(error)
    assert capfd.readouterr().err == ""


def test_sparse_sheet_and_decompression_bomb_are_rejected():
    write_workbook(change=lambda book: book["Data"].cell(1_048_576, 16_384, 1), Data=[["a"], [1]])
    error = capture_recipe_error("Load book.xlsx")
    assert error.code is ErrorCode.LIMIT_EXCEEDED
    assert "stray values as far as row 1,048,576" in get_message(error)
    with zipfile.ZipFile("book.xlsx", "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("filler", bytes(110_000_000))
    error = capture_recipe_error("Load book.xlsx")
    assert error.code is ErrorCode.LIMIT_EXCEEDED
    assert "would unpack to" in get_message(error)


def test_workbook_and_csv_file_concatenate():
    write_workbook(Data=[["Day", "Amount"], [dt.date(2021, 1, 1), 2.5]])
    write_file("a.csv", "Day,Amount\n2020-01-01,1\n")
    assert run_recipe("Load a.csv\nLoad book.xlsx\nConcatenate a and book").rows == [
        (dt.date(2020, 1, 1), 1),
        (dt.date(2021, 1, 1), Decimal("2.5")),
    ]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_open_document_spreadsheet_loads(working_directory):
    rows = [("007", 1.25, dt.date(2020, 1, 31), dt.time(9, 30), dt.datetime(2020, 1, 31, 17), True)]
    write_workbook(Data=[list("abcdef"), *rows])
    assert run_recipe(f"Load {convert_with_libreoffice('book.xlsx', 'ods')}").rows == rows


@pytest.mark.parametrize("suffix", ["xls", "xlsx"])
class TestPublicWorkbooks:
    @pytest.mark.parametrize(("sheet", "ages"), [("arts", 729), ("other", 754)])
    def test_deaths_cell_range_loads(self, public_data, suffix, sheet, ages):
        load = f'Load the sheet {sheet} of "{public_data}/readxl/deaths.{suffix}"'
        result = run_recipe(f"{load} from the cells A5:F15")
        assert (len(result.rows), sum(result.columns["Age"])) == (10, ages)
        assert list(result.types.values()) == ["text", "text", "integer", "boolean", "date", "date"]

    def test_deaths_needs_only_the_suggested_clauses(self, public_data, suffix):
        load = f'Load "{public_data}/readxl/deaths.{suffix}"'
        with pytest.raises(ladle.LadleError) as caught:
            ladle.run(load)
        load += f" {caught.value.choices[0]}"
        assert "`skipping the last 4 rows`" in run_recipe(load).notes
        assert sum(run_recipe(f"{load} skipping the last 4 rows").columns["Age"]) == 729

    @pytest.mark.parametrize(
        ("file", "sheet", "shape"),
        [
            ("readxl/datasets", "mtcars", (32, 11)),
            ("readxl/datasets", "chickwts", (71, 2)),
            ("readxl/datasets", "quakes", (1000, 5)),
            ("readxl/geometry", "Sheet1", (3, 3)),
            ("readxl/clippy", "list-column", (4, 2)),
            ("csvkit/sheets", "data", (5, 8)),
        ],
    )
    def test_row_and_column_counts_match(self, public_data, suffix, file, sheet, shape):
        result = run_recipe(f'Load the sheet "{sheet}" of "{public_data}/{file}.{suffix}"')
        assert (len(result.rows), len(result.columns)) == shape

    def test_mixed_cells_load_as_text(self, public_data, suffix):
        result = run_recipe(f'Load the sheet date_coercion of "{public_data}/readxl/type-me.{suffix}"')
        expected = [None, "2016-05-23", "2016-04-28 11:30:00", "true", "cabbage", "4.3", "39448"]
        assert result.columns["maybe a datetime?"] == expected

    def test_empty_first_sheet_is_skipped(self, public_data, suffix):
        assert run_recipe(f'Load "{public_data}/csvkit/sheets.{suffix}"').columns["integer"][:3] == [40, 63, 164]


@pytest.mark.parametrize("file", ["realdata/ne_1033_data.xlsx", "test_skip_lines.xlsx"])
def test_public_workbooks_match_pandas(public_data, file):
    import pandas as pd

    path = public_data / "csvkit" / file
    result, name = run_recipe(f'Load "{path}"'), "total_cost" if "1033" in file else "float"
    expected = pd.read_excel(path, skiprows=0 if "1033" in file else 3)[name]
    assert len(result.rows) == len(expected)
    assert float(sum(filter(None, result.columns[name]))) == pytest.approx(expected.sum())


@pytest.mark.parametrize("name", ["book.xlsx", "book.json"])
@pytest.mark.parametrize(
    ("cells", "values"),
    [(["1.234", 2.5], ["1234", "2.5"]), (["1,234", 2.5], ["1.234", "2.5"]), ([1.234, "2,5"], ["1.234", "2.5"])],
)
def test_decimal_commas_apply_only_to_text_cells(name, cells, values):
    write_workbook(Sheet=[["n"], *([cell] for cell in cells)])
    write_file("book.json", json.dumps([{"n": cell} for cell in cells]))
    assert run_recipe(f"Load {name} with decimal commas").columns == {"n": list(map(Decimal, values))}


def test_text_with_a_decimal_comma_among_numbers_is_never_called_missing():
    with pytest.raises(ladle.LadleError, match="add `with decimal commas`"):
        load_column([1.234, "1.234,50"], clause="with Value as number")
    values, _ = load_column([1.234, "1.234,50"], clause="with Value as number with decimal commas")
    assert values == [Decimal("1.234"), Decimal("1234.5")]

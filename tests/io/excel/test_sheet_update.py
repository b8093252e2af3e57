"""`Save … to the sheet … of` an existing workbook."""

import re
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.pivot.cache import CacheDefinition, CacheField, CacheSource, SharedItems, WorksheetSource
from openpyxl.pivot.table import Location, PivotField, TableDefinition
from openpyxl.styles import Font
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

import ladle
from ladle.errors import ErrorCode
from support.files import write_file
from support.recipes import capture_recipe_error, run_recipe
from support.workbook_formats import convert_with_libreoffice
from support.workbooks import write_workbook

LOAD = "Load totals.csv as Totals\n"
REFRESH = LOAD + "Save Totals to the sheet Data of template.xlsx"
NEW_ROWS = [("Region", "Total", "Note"), ("West", 16000, "<r>&"), ("East", 80, 's="1"'), ("North", 3, None)]


def add_dependents(book):
    summary, data = book["Summary"], book["Data"]
    chart = BarChart()
    chart.add_data(Reference(data, min_col=2, min_row=1, max_row=4), titles_from_data=True)
    summary.add_chart(chart, "C1")
    summary["A1"].number_format = "0.000"
    data.add_table(Table(displayName="Facts", ref="A1:C3"))
    data.column_dimensions["A"].width = 40
    book.defined_names["Amounts"] = DefinedName("Amounts", attr_text="Data!$B$2:$B$9")


def add_pivot_table(book):
    source = CacheSource(type="worksheet", worksheetSource=WorksheetSource(ref="A1:B3", sheet="Data"))
    location = Location(ref="A20:B22", firstHeaderRow=1, firstDataRow=1, firstDataCol=1)
    pivot = TableDefinition(name="Pivot", cacheId=1, dataCaption="Values", location=location)
    pivot.pivotFields = [PivotField(), PivotField()]
    fields = [CacheField(name=name, sharedItems=SharedItems()) for name in ("Region", "Total")]
    pivot.cache = CacheDefinition(cacheSource=source, cacheFields=fields)
    book["Summary"].add_pivot(pivot)


def write_template(change=add_dependents):
    write_workbook(
        "template.xlsx",
        change=change,
        Summary=[["=SUM(Data!B2:B9)"], ["=SUM(Facts[Total])"], ["=MAX(Amounts)"], ["=A1*2"]],
        Data=[("Region", "Total", "Old"), ("a", 1, "x"), ("b", 5, "y")],
    )


def read_parts(path="template.xlsx"):
    with zipfile.ZipFile(path) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture(autouse=True)
def template():
    write_file("totals.csv", 'Region,Total,Note\nWest,16000,<r>&\nEast,80,"s=""1"""\nNorth,3,\n')
    write_template()


def test_only_the_sheet_and_its_dependents_change():
    old_parts = read_parts()
    notes = ladle.run(REFRESH).notes
    changed_parts = {name for name, content in read_parts().items() if content != old_parts.get(name)}
    assert changed_parts == {"xl/workbook.xml", "xl/styles.xml", "xl/worksheets/sheet2.xml", "xl/tables/table1.xml"}
    book = openpyxl.load_workbook("template.xlsx")
    data, table = book["Data"], book["Data"].tables["Facts"]
    assert list(data.values) == NEW_ROWS
    assert (data["B2"].number_format, book["Summary"]["A1"].number_format) == ("#,##0", "0.000")
    assert (table.ref, table.autoFilter.ref, table.column_names) == ("A1:C4", "A1:C4", list(NEW_ROWS[0]))
    assert (data.column_dimensions["A"].width, book.calculation.fullCalcOnLoad) == (40, True)
    assert book.defined_names["Amounts"].attr_text == "Data!$B$2:$B$9"
    assert any("Facts no longer has Old" in note for note in notes)
    assert run_recipe("Load the sheet Data of template.xlsx").rows == NEW_ROWS[1:]


def test_pivot_table_covers_new_rows_and_refreshes():
    write_template(add_pivot_table)
    ladle.run(REFRESH)
    (pivot,) = openpyxl.load_workbook("template.xlsx")["Summary"]._pivots
    assert (pivot.cache.cacheSource.worksheetSource.ref, pivot.cache.refreshOnLoad) == ("A1:B4", True)
    error = capture_recipe_error(LOAD + "Save to the sheet Summary of template.xlsx")
    assert error.code is ErrorCode.OUTPUT_CONFLICT


def test_refresh_is_idempotent_and_keeps_later_edits(cli):
    cli.run_recipe(REFRESH)
    first_content = Path("template.xlsx").read_bytes()
    cli.run_recipe(REFRESH + "\n# changed")
    assert Path("template.xlsx").read_bytes() == first_content
    book = openpyxl.load_workbook("template.xlsx")
    book["Summary"]["B9"] = "edited"
    book.save("template.xlsx")
    cli.run_recipe(REFRESH)
    assert openpyxl.load_workbook("template.xlsx")["Summary"]["B9"].value == "edited"


def test_template_is_backed_up_whenever_it_is_replaced(cli):
    for step in ("Save to the sheet Data of", "Keep the first 1 row\nSave to the sheet Data of", "Save as"):
        old_content = Path("template.xlsx").read_bytes()
        cli.run_recipe(f"{LOAD}{step} template.xlsx")
        cli("restore", "template.xlsx", "--out", "backup.xlsx")
        assert Path("backup.xlsx").read_bytes() == old_content
        Path("backup.xlsx").unlink()


def test_sheets_and_charts_are_added_last_and_once():
    steps = """Save to the sheet data of template.xlsx
Compute the sum of Total as S for each Region with totals
Save to the sheet "R&D" of template.xlsx with the title "By region"
Plot S by Region and save it in template.xlsx"""
    for _ in range(2):
        ladle.run(LOAD + steps)
    book = openpyxl.load_workbook("template.xlsx")
    assert book.sheetnames == ["Summary", "Data", "R&D", "S by Region"]
    assert list(book["Data"].values) == NEW_ROWS
    assert [(cell.value, cell.font.b) for cell in book["R&D"][7]] == [("Total", True), (16083, True)]
    assert [len(sheet._charts) for sheet in book] == [1, 0, 0, 1]


@pytest.mark.parametrize("name", ["Raw Data", "Cost of Sales", "P&L 2025 (draft)"])
def test_sheet_name_of_several_words_needs_no_quotes(name):
    ladle.run(f"{LOAD}Save Totals to the sheet {name} of template.xlsx")
    assert list(openpyxl.load_workbook("template.xlsx")[name].values) == NEW_ROWS
    assert run_recipe(f"Load the sheet {name} of template.xlsx").rows == NEW_ROWS[1:]


def test_header_style_and_column_widths_are_kept():
    def set_header_fonts(book):
        data = book["Data"]
        data.delete_cols(3)
        data["A1"].font, data["B1"].font = Font(size=20), Font(size=21)
        data.column_dimensions["A"].width = data.column_dimensions["B"].width = 2

    write_template(set_header_fonts)
    ladle.run(REFRESH)
    data = openpyxl.load_workbook("template.xlsx")["Data"]
    assert list(data.values) == NEW_ROWS
    assert [cell.font.sz for cell in (*data[1], data["A2"])] == [20, 21, 21, 11]
    assert data.column_dimensions["A"].width == 2
    assert data.column_dimensions["B"].width > len("16,000")


def test_header_does_not_take_the_style_of_a_title_or_of_data():
    for title_clause, header_cell in ((' with the title "T"', "A3"), ("", "A1"), (' with the title "T"', "A3")):
        ladle.run(REFRESH + title_clause)
        font = openpyxl.load_workbook("template.xlsx")["Data"][header_cell].font
        assert (font.b, font.sz) == (True, 11)


def test_absent_workbook_is_created_with_a_note():
    notes = ladle.run(LOAD + "Save to the sheet Data of new.xlsx").notes
    assert list(openpyxl.load_workbook("new.xlsx")["Data"].values) == NEW_ROWS
    assert any("no new.xlsx" in note for note in notes)


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("Save to the sheet Data of text.xlsx", ErrorCode.MALFORMED_FILE),
        ("Save to the sheet Data of out.csv", ErrorCode.INVALID_ARGUMENT),
        ('Save to the sheet "a/b" of template.xlsx', ErrorCode.INVALID_ARGUMENT),
        ("Save to the sheet Data of template.xlsx with a sheet for each Region", ErrorCode.INVALID_ARGUMENT),
        ("Save to the sheet Data of template.xlsx\nSort by Absent", ErrorCode.UNKNOWN_COLUMN),
    ],
)
def test_failure_changes_no_file(step, code):
    write_file("text.xlsx", "not a workbook")
    assert capture_recipe_error(LOAD + step).code is code


def test_only_stored_results_that_may_be_stale_are_removed():
    formulas = {"Direct": "=Data!A1", "Chained": "=Direct!A1", "Unrelated": "=2*3"}
    write_workbook("plain.xlsx", Data=[[6]], **{name: [[formula]] for name, formula in formulas.items()})
    with zipfile.ZipFile("template.xlsx", "w") as archive:
        for name, content in read_parts("plain.xlsx").items():
            archive.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>6</v>", content))
    ladle.run(REFRESH)
    for data_only, expected in ((True, [None, None, 6]), (False, list(formulas.values()))):
        book = openpyxl.load_workbook("template.xlsx", data_only=data_only)
        assert [book[name]["A1"].value for name in formulas] == expected


def test_dates_are_rejected_in_a_1904_workbook():
    write_template(lambda book: setattr(book, "epoch", CALENDAR_MAC_1904))
    recipe = LOAD + "Create the column Day as 2024-03-05\nSave to the sheet Data of template.xlsx"
    assert capture_recipe_error(recipe).code is ErrorCode.UNSUPPORTED


def test_workbook_with_namespace_prefixes_and_calculation_chain_is_edited():
    parts = read_parts()
    for name in ("xl/workbook.xml", "xl/styles.xml", "xl/worksheets/sheet2.xml"):
        xml = re.sub(rb"<calcPr[^>]*>", b"", parts[name]).replace(b"xmlns=", b"xmlns:x=")
        parts[name] = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml)
    link = b'<Relationship Id="chain" Type="x/calcChain" Target="calcChain.xml"/></Relationships>'
    parts["xl/_rels/workbook.xml.rels"] = parts["xl/_rels/workbook.xml.rels"].replace(b"</Relationships>", link)
    with zipfile.ZipFile("template.xlsx", "w") as archive:
        for name, content in (parts | {"xl/calcChain.xml": b"<calcChain/>"}).items():
            archive.writestr(name, content)
    ladle.run(REFRESH + "\nSave to the sheet Copy of template.xlsx")
    book = openpyxl.load_workbook("template.xlsx")
    assert [list(book[name].values) for name in ("Data", "Copy")] == [NEW_ROWS, NEW_ROWS]
    assert book["Data"]["B2"].number_format == "#,##0"
    assert b'<x:calcPr fullCalcOnLoad="1"/>' in read_parts()["xl/workbook.xml"]
    assert not any("calcChain" in name or b"calcChain" in content for name, content in read_parts().items())


@pytest.mark.skipif(shutil.which("soffice") is None, reason="LibreOffice is not installed")
def test_formulas_and_chart_recalculate_in_libreoffice():
    # It gets stored results, as a real template has.
    convert_with_libreoffice("template.xlsx", "xlsx").replace("template.xlsx")
    ladle.run(REFRESH)
    summary = openpyxl.load_workbook(convert_with_libreoffice("template.xlsx", "xlsx"), data_only=True)["Summary"]
    assert [cell.value for cell in summary["A"]] == [16083, 16083, 16000, 32166]
    assert [float(point.v) for point in summary._charts[0].series[0].val.numRef.numCache.pt] == [16000, 80, 3]

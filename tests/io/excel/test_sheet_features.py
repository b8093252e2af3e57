"""What a workbook declares beside its values: formats, merged and hidden cells, tables and stored results."""

import re
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

import ladle
from support.workbooks import load_book, write_workbook

SHEET = "xl/worksheets/sheet1.xml"


def substitute_xml(member, pattern, replacement):
    """Edit the XML of book.xlsx, for content that openpyxl does not write."""
    with zipfile.ZipFile("book.xlsx") as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    members[member], match_count = re.subn(pattern, replacement, members[member])
    assert match_count
    with zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in members.items():
            archive.writestr(name, xml)


def write_column(values, code="General", **options):
    write_workbook(formats={"B": code}, Data=[["Id", "V"], *([f"r{i}", v] for i, v in enumerate(values))], **options)


def load_column():
    return [line.partition(",")[2] for line in load_book()[0][1:]]


@pytest.mark.parametrize("has_addresses", [True, False])
@pytest.mark.parametrize(
    ("code", "values", "expected"),
    [
        ("[h]:mm", [1, 2, 400.5, -0.25], ["24:00:00", "48:00:00", "9612:00:00", "-06:00:00"]),
        ("[mm]:ss", [40000], ["960000:00:00"]),
        ("hh:mm", [0.5, 1], ["12:00:00", "24:00:00"]),
        ("yyyy-mm-dd hh:mm", [61.25, 153.5], ["1900-03-01 06:00:00", "1900-06-01 12:00:00"]),
        ("00000;@", [501, 10001], ["00501", "10001"]),
        ('0#" "##" "##', [61234], ["061234"]),
        (r"[<=99999]00000;00000\-0000", [501, 5011234], ["00501", "005011234"]),
        ('00" kg"', [5], ["5"]),
    ],
)
def test_format_decides_what_a_number_means(code, values, expected, has_addresses):
    write_column(values, code)
    if not has_addresses:
        substitute_xml(SHEET, r' r="\w+"', "")
    assert load_column() == expected


def test_1904_system_has_dates_and_durations():
    rows = [["At", "Hours"], [datetime(1904, 1, 2, 6), timedelta(hours=30)], [datetime(2020, 5, 1), timedelta(days=2)]]
    write_workbook(Data=rows, change=lambda book: setattr(book, "epoch", CALENDAR_MAC_1904))
    assert load_book()[0][1:] == ["1904-01-02 06:00:00,30:00:00", "2020-05-01 00:00:00,48:00:00"]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("2024-04-01T08:29:59.99999979", "2024-04-01 08:30:00"),
        ("2024-04-01T23:59:59.99999979", "2024-04-02"),
        ("14:29:59.99999999", "14:30:00"),
        ("P1DT3H0M0.000S", "27:00:00"),
    ],
)
def test_iso_cells_are_rounded_to_milliseconds(stored, expected):
    write_column([7])
    substitute_xml(SHEET, r't="n"><v>7<', f't="d"><v>{stored}<')
    assert load_column() == [expected]


def test_new_error_values_are_text_with_a_note():
    write_column([5, 7])
    substitute_xml(SHEET, r't="n"><v>7<', 't="e"><f>A1:A9</f><v>#CALC!<')
    lines, notes = load_book()
    assert lines[1:] == ["r0,5", "r1,#CALC!"]
    assert "#CALC! in B3" in notes


@pytest.mark.parametrize(("results", "expected"), [("00", ["", ""]), ("04", ["0", "4"])])
def test_results_are_placeholders_only_if_all_are_zero(results, expected):
    write_column([f"={digit}+0" for digit in results])
    substitute_xml(SHEET, r"<f>(\d)\+0</f>(<v ?/>|<v></v>)", r"<f>\1+0</f><v>\1</v>")
    assert load_column() == expected


def test_values_under_merged_cells_are_missing():
    write_workbook(Data=[["K", "A", "B"], ["x", 1, 2], ["y", 3, 4], ["z", 5, 6]])
    substitute_xml(SHEET, "</sheetData>", '</sheetData><mergeCells><mergeCell ref="B2:C3"/></mergeCells>')
    assert load_book()[0][1:] == ["x,1,", "y,,", "z,5,6"]


@pytest.mark.parametrize(
    ("values", "expected", "note"),
    [
        (["12", 30], ["12", "30"], "Read V as numbers"),
        (["1.10", "2.25"], ["1.10", "2.25"], "Read V as numbers"),
        (["1.10", "1.9"], ["1.10", "1.9"], "Read V as text"),
    ],
)
def test_text_cells_are_numbers_unless_a_zero_would_be_lost(values, expected, note):
    write_column(values)
    lines, notes = load_book()
    assert [line.partition(",")[2] for line in lines[1:]] == expected
    assert note in notes


def test_hidden_rows_are_counted_and_can_be_skipped():
    write_column([1, 5, 9], change=lambda book: setattr(book["Data"].row_dimensions[3], "hidden", True))
    assert "Loaded 1 hidden row. To load without, add `skipping hidden rows`" in load_book()[1]
    assert load_book("book.xlsx skipping hidden rows")[0][1:] == ["r0,1", "r2,9"]


@pytest.mark.parametrize("clause", ["", "skipping 2 rows"])
def test_hidden_title_row_does_not_move_the_header(clause):
    rows = [["Title"], ["Subtitle"], ["K", "V"], ["a", 1], ["b", 2]]
    write_workbook(Data=rows, change=lambda book: setattr(book["Data"].row_dimensions[1], "hidden", True))
    assert load_book(f"book.xlsx skipping hidden rows {clause}")[0] == ["K,V", "a,1", "b,2"]


def test_error_note_lists_every_error_of_the_loaded_rows():
    write_column(["#REF!", "#DIV/0!", 1, "#NUM!"])
    notes = load_book('book.xlsx stopping before the row that starts with "r3"')[1]
    assert "Kept 2 error cells" in notes
    assert 'treating "#REF!" and "#DIV/0!" as missing' in notes


@pytest.mark.parametrize("values", [["31.01.2020", "01.02.2020"], ["+441234567", "+449876543"], ["1.2.3", "1.2.4"]])
def test_text_cells_that_are_no_numbers_get_no_note_on_numbers(values):
    write_column(values)
    assert "as numbers" not in load_book()[1]


@pytest.mark.parametrize(
    ("layout", "values", "expected"),
    [
        ("MMM-YYYY", [datetime(2020, 2, 15), "Mar-2020"], ["2020-02-15", "2020-03-01"]),
        ("DD-MM-YY", [datetime(2020, 2, 15), "01-03-20"], ["2020-02-15", "2020-03-01"]),
        (
            "DD.MM.YYYY HH:mm",
            [datetime(2020, 2, 1, 9), "01.03.2020 10:30"],
            ["2020-02-01 09:00:00", "2020-03-01 10:30:00"],
        ),
        ("YYYY-DD-MM", ["2020-01-03"], ["2020-03-01"]),
    ],
)
def test_date_layout_applies_to_text_cells_beside_date_cells(layout, values, expected):
    write_column(values, "yyyy-mm-dd hh:mm")
    lines, _ = load_book(f'book.xlsx with V as date written as "{layout}"')
    assert [line.partition(",")[2] for line in lines[1:]] == expected


def test_day_number_that_is_asked_for_as_a_date_has_a_formula():
    write_column([43900])
    with pytest.raises(ladle.LadleError) as raised:
        load_book("book.xlsx with V as date")
    sentence = re.search("Create the column.*", str(raised.value))[0]
    assert load_book(f"book.xlsx\n{sentence}")[0][1] == "r0,2020-03-10"


def test_named_tables_and_ranges_load_without_their_surroundings():
    def add_names(book):
        book["Q 1"].add_table(Table(displayName="Rates", ref="B2:C5", totalsRowCount=1))
        book.defined_names["Top"] = DefinedName("Top", attr_text="'Q 1'!$B$2:$C$3")

    rows = [["Title"], [None, "Code", "Rate", "x"], [None, "EUR", 2], [None, "GBP", 4], [None, "Mean", 3], ["Note"]]
    write_workbook(change=add_names, Cover=[["Read me"]], **{"Q 1": rows})
    assert load_book("the table rates of book.xlsx")[0] == ["Code,Rate", "EUR,2", "GBP,4"]
    assert load_book("the table Top of book.xlsx")[0] == ["Code,Rate", "EUR,2"]
    with pytest.raises(ladle.LadleError, match="no table or named range Rate"):
        load_book("the table Rate of book.xlsx")


def write_named_ranges():
    def add_names(book):
        for sheet in book:
            sheet.defined_names["Copied"] = DefinedName("Copied", attr_text=f"{sheet.title}!$A$1:$A$2")
        references = {"Top": "A!$A$1:$A$2", "Areas": "'A'!$A$1,'B'!$A$2", "Lost": "#REF!$A$1", "Far": "[1]A!$A$1"}
        for name, reference in (references | {"Moving": "OFFSET(A!$A$1,0,0,2,1)"}).items():
            book.defined_names[name] = DefinedName(name, attr_text=reference)

    write_workbook(change=add_names, A=[["K"], ["a"], ["x"]], B=[["K"], ["b"]])


@pytest.mark.parametrize("source", ["the table Top from", "table Top in", "the range Top of", "named range Top from"])
def test_named_range_has_aliases(source):
    write_named_ranges()
    assert load_book(f"{source} book.xlsx as Rates with K as text")[0] == ["K", "a"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("the table Copied", "(?s)2 ranges named Copied.*sheet A of book.xlsx from the cells A1:A2.*sheet B of"),
        ("the sheet Top", "type: Load the table Top of book.xlsx"),
        *((f"the table {name}", "is not one fixed range") for name in ("Areas", "Lost", "Far", "Moving")),
    ],
)
def test_name_that_is_not_one_range_stops(source, message):
    write_named_ranges()
    with pytest.raises(ladle.LadleError, match=message):
        load_book(f"{source} of book.xlsx")


@pytest.mark.parametrize(
    ("pattern", "replacement"), [('"', "'"), (r'(r="B\d") (s="1")', r"\2 \1"), (r'(r="3") (hidden="1")', r"\2 \1")]
)
def test_order_and_quotes_of_attributes_do_not_matter(pattern, replacement):
    write_column([1, 5, 9], "000", change=lambda book: setattr(book["Data"].row_dimensions[3], "hidden", True))
    substitute_xml(SHEET, pattern, replacement)
    assert load_book("book.xlsx skipping hidden rows")[0][1:] == ["r0,001", "r2,009"]


def test_patterns_select_and_exclude_sheets():
    write_workbook(Q1=[["K", "N"], ["a", 1]], Plan=[["K", "N"], ["b", 5]], Q2=[["K", "N"], ["c", 9]], Q3=[])
    assert load_book('the sheets "q?" of book.xlsx')[0] == ["K,N", "a,1", "c,9"]
    assert load_book('all sheets except "Q*" of book.xlsx')[0] == ["K,N", "b,5"]


def write_open_document(rows_xml):
    namespaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"' for prefix in ("office", "table", "text")
    )
    table = f'<office:spreadsheet><table:table table:name="S">{rows_xml}</table:table></office:spreadsheet>'
    with zipfile.ZipFile("book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<office:document-content {namespaces}>{table}</office:document-content>")


def format_open_document_row(texts, attributes="", last_tag="table-cell"):
    tags = [*["table-cell"] * (len(texts) - 1), last_tag]
    cells = "".join(
        f'<table:{tag} office:value-type="string"><text:p>{text}</text:p></table:{tag}>'
        for tag, text in zip(tags, texts, strict=True)
    )
    return f"<table:table-row {attributes}>{cells}</table:table-row>"


def test_open_document_has_hidden_rows_and_covered_cells():
    write_open_document(
        format_open_document_row(["K", "V"])
        + format_open_document_row("ab", 'table:visibility="filter"')
        + format_open_document_row("cd", last_tag="covered-table-cell")
    )
    assert load_book("book.ods skipping hidden rows")[0] == ["K,V", "c,"]


def test_repeated_text_is_refused_by_a_limit():
    write_open_document(format_open_document_row(["x" * 30_000], 'table:number-rows-repeated="100000"'))
    Path("a.csv").write_text(f"Id\n{'x' * 30_000}\n")
    ladle.run("Load a.csv\nSave as book.xlsx")
    substitute_xml(SHEET, "</sheetData>", '<row><c t="s"><v>1</v></c></row>' * 10_000 + "</sheetData>")
    for name in ("book.ods", "book.xlsx"):
        with pytest.raises(ladle.LadleError, match="repeats its values"):
            load_book(name)

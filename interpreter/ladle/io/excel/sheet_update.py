"""Puts one sheet into an existing workbook: the writer makes a workbook of that sheet, whose parts are copied over."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.dom.minidom import Element
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.io.excel.cell_ranges import CellRange, format_cell_range
from ladle.io.excel.cells import build_sheet_columns
from ladle.io.excel.chart_style import apply_chart_style
from ladle.io.excel.header_styles import copy_header_styles
from ladle.io.excel.package import (
    RELATIONSHIP_NAMESPACE,
    WorkbookPackage,
    append_element,
    get_relationships_part,
    list_children,
    parse_element,
    remove_element,
)
from ladle.io.excel.recalculation import request_recalculation
from ladle.io.excel.sheet_dependents import update_dependents
from ladle.io.excel.style_sheet import StyleSheet
from ladle.io.excel.workbook_archive import WORKBOOK_PART
from ladle.io.excel.writer import Sheet, write_workbook
from ladle.io.partitioned_output import deduplicate_names, sanitize_sheet_name
from ladle.notes import Note, NoteKind
from ladle.plan.types import TypeKind
from ladle.temporary_names import generate_temporary_name

_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.{}+xml"
_SHEET_DATA = re.compile(rb"<((?:\w+:)?)sheetData\b(?:[^>]*/>|.*</\1sheetData>)", re.DOTALL)
_STYLE_INDEX = re.compile(rb'(<c r="[A-Z0-9]+" s="|<col [^>]*style=")([0-9]+)')
_LAST_ROW = re.compile(rb'.*<(?:\w+:)?row\b[^>]*\br="([0-9]+)"', re.DOTALL)
_ELEMENTS_OF_OLD_CELLS = ("mergeCells", "hyperlinks", "sortState")


def save_sheet(engine: Engine, name: str, sheet: Sheet, path: Path, label: str) -> list[Note]:
    """Replace the cells of the sheet `name` in the workbook at `path`, or add that sheet. `label` names the file."""
    with _open_package(path, label) as package:
        sheets = package.list_sheets()
        name = next((existing for existing in sheets if existing.casefold() == name.casefold()), name)
        if name in sheets and sheets[name][0] != "worksheet":
            cause = f"The sheet {name} of {label} holds a chart, not cells."
            raise LadleError(cause, "Save to another sheet.", code=ErrorCode.OUTPUT_CONFLICT)
        xml, notes = _build_sheet(engine, name, sheet, package)
        if name in sheets:
            notes += _replace_cells(package, name, xml, sheet)
        else:
            _add_sheet(package, name, _build_part_name("worksheets/sheet", "\n".join([*sheets, name])), xml)
            notes.append(Note(NoteKind.OUTPUT, f"Added the sheet {name}, since {label} had none of that name."))
        request_recalculation(package, name)
    return notes


def save_chart_sheet(engine: Engine, sheet: Sheet, path: Path, label: str, chart_key: str) -> list[Note]:
    """Add `sheet`, which has a chart, to the workbook at `path`. It replaces an earlier one with this `chart_key`."""
    assert sheet.chart
    with _open_package(path, label) as package:
        sheet_part, drawing_part, chart_part = (
            _build_part_name(stem, chart_key) for stem in ("worksheets/sheet", "drawings/drawing", "charts/chart")
        )
        names = {part: name for name, (_, part) in package.list_sheets().items()}
        name = (
            names.get(sheet_part)
            or deduplicate_names([*names.values(), sheet.chart.sheet_name], sanitize_sheet_name)[-1]
        )
        xml, notes = _build_sheet(engine, name, sheet, package)
        if sheet_part in names:
            package.write_part(sheet_part, xml)
        else:
            _add_sheet(package, name, sheet_part, xml)
        # The library stores the plotted values in the chart only if the sheet shares its strings.
        read_source = _build_workbook(engine, name, sheet, shares_strings=True)[0].archive.read_xml
        x_column, y_column, *_ = build_sheet_columns(engine, sheet.rows.plan, sheet.rows.presentation).values()
        chart_xml = read_source("xl/charts/chart1.xml").decode()
        chart_xml = apply_chart_style(
            chart_xml, sheet.chart.type, sheet.chart.colours, x_column.format, y_column.format
        )
        package.write_part(drawing_part, read_source("xl/drawings/drawing1.xml"), _CONTENT_TYPE.format("drawing"))
        package.write_part(chart_part, chart_xml.encode(), _CONTENT_TYPE.format("drawingml.chart"))
        for old_owner, owner, target in (
            ("xl/worksheets/sheet1.xml", sheet_part, drawing_part),
            ("xl/drawings/drawing1.xml", drawing_part, chart_part),
        ):
            links = read_source(get_relationships_part(old_owner))
            new_target = f'Target="..{target.removeprefix("xl")}"'.encode()
            package.write_part(get_relationships_part(owner), re.sub(rb'Target="[^"]*"', new_target, links))
    return [*notes, Note(NoteKind.OUTPUT, f"The chart and its numbers are on the sheet {name}.")]


@contextmanager
def _open_package(path: Path, label: str) -> Iterator[WorkbookPackage]:
    """Yield the workbook at `path`, and save it afterwards."""
    try:
        package = WorkbookPackage(path, label)
        yield package
        package.save()
    except (zipfile.BadZipFile, zlib.error, ExpatError, ParseError, LookupError) as error:
        raise LadleError(
            f"{label} is not a workbook that Ladle can edit: it is damaged, has a password, or is of another format.",
            "Open it in a spreadsheet program, and save it as an .xlsx workbook without a password.",
            code=ErrorCode.MALFORMED_FILE,
        ) from error


def _build_part_name(stem: str, key: str) -> str:
    """Return a part name whose number is derived from `key`, and is far above those that spreadsheet programs use."""
    return f"xl/{stem}{1_000_000 + zlib.crc32(key.encode()) % 1_000_000_000}.xml"


def _build_workbook(
    engine: Engine, name: str, sheet: Sheet, shares_strings: bool
) -> tuple[WorkbookPackage, list[Note]]:
    """Return a workbook of `sheet` alone, and notes."""
    path = engine.temp_directory / generate_temporary_name(".xlsx")
    try:
        notes = write_workbook(engine, {name: sheet}, path, shares_strings)
        return WorkbookPackage(path, name), notes
    finally:
        path.unlink(missing_ok=True)


def _build_sheet(engine: Engine, name: str, sheet: Sheet, package: WorkbookPackage) -> tuple[bytes, list[Note]]:
    """Return the XML of `sheet`, whose formats are added to `package`, and notes."""
    properties = package.archive.parse_xml(WORKBOOK_PART).find("{*}workbookPr")
    uses_1904_dates = properties is not None and properties.get("date1904") in ("1", "true")
    if uses_1904_dates and any(type_.has_date for type_ in sheet.rows.plan.schema.values()):
        raise LadleError(
            f"{package.label} counts its dates from 1904, so saved dates would be four years late.",
            "Turn off its 1904 date system in the spreadsheet program's options, or convert the dates to text.",
            code=ErrorCode.UNSUPPORTED,
        )
    source, notes = _build_workbook(engine, name, sheet, shares_strings=False)
    indexes = StyleSheet(package).import_formats(StyleSheet(source))
    new_indexes = {b"%d" % old: b"%d" % new for old, new in enumerate(indexes)}
    segments = _STYLE_INDEX.split(source.archive.read_xml(source.list_sheets()[name][1]))
    segments[2::3] = map(new_indexes.__getitem__, segments[2::3])
    return b"".join(segments).replace(b'<sheetView tabSelected="1"', b"<sheetView", 1), notes


def _add_sheet(package: WorkbookPackage, name: str, part: str, xml: bytes) -> None:
    package.write_part(part, xml, _CONTENT_TYPE.format("spreadsheetml.worksheet"))
    (sheets,) = list_children(package.edit_xml(WORKBOOK_PART), "sheets")
    sheet_id = max(int(sheet.getAttribute("sheetId")) for sheet in list_children(sheets)) + 1
    element = append_element(sheets, "sheet", name=name, sheetId=str(sheet_id))
    element.setAttribute("xmlns:r", RELATIONSHIP_NAMESPACE)
    element.setAttribute("r:id", package.add_workbook_relationship("worksheet", part))


def _replace_cells(package: WorkbookPackage, name: str, new_xml: bytes, sheet: Sheet) -> list[Note]:
    """Give the sheet `name` the cells of `new_xml`. Its drawings, conditional formats and other settings stay."""
    part = package.list_sheets()[name][1]
    root, old_cells = _split_sheet_xml(package.archive.read_xml(part))
    new_root, new_cells = _split_sheet_xml(new_xml)
    new_cells = copy_header_styles(old_cells, new_cells, sheet.header_row + 1)
    names = list(sheet.rows.plan.schema)
    new_range = CellRange(sheet.header_row + 1, 1, sheet.header_row + 1 + sheet.rows.row_count, len(names))
    for element in list_children(root, *_ELEMENTS_OF_OLD_CELLS):
        remove_element(element)
    for element in list_children(root, "dimension"):
        element.setAttribute("ref", format_cell_range(new_range._replace(top=1)))
    min_widths = [float(column.getAttribute("width")) for column in _expand_columns(new_root, len(names))]
    _widen_columns(root, min_widths, sheet)
    last_row = _LAST_ROW.match(old_cells)
    notes = update_dependents(package, name, root, new_range, names, int(last_row[1]) if last_row else 0)
    if root.prefix:
        new_cells = new_cells.replace(b"<sheetData", f'<sheetData xmlns="{root.namespaceURI}"'.encode(), 1)
    assert root.ownerDocument is not None
    head, _, tail = _SHEET_DATA.split(root.ownerDocument.toxml("UTF-8", standalone=True))
    package.write_part(part, head + new_cells + tail)
    return notes


def _split_sheet_xml(xml: bytes) -> tuple[Element, bytes]:
    """Return a sheet parsed without its cells, which may be too many for a DOM, and its `sheetData` element."""
    if (cells := _SHEET_DATA.search(xml)) is None:
        raise LookupError("sheetData")
    return parse_element(xml[: cells.start()] + b"<%ssheetData/>" % cells[1] + xml[cells.end() :]), cells[0]


def _expand_columns(root: Element, column_count: int) -> list[Element]:
    """Give each of the first `column_count` columns a `col` element of its own, and return those."""
    old_lists = list_children(root, "cols")
    new_list = append_element(root, "cols")
    root.insertBefore(new_list, list_children(root, "sheetData")[0])
    attributes: dict[int, dict[str, str]] = {number: {"min": str(number)} for number in range(1, column_count + 1)}
    for old_list in old_lists:
        for column in list_children(old_list):
            old_attributes = dict(column.attributes.items())
            first, last = int(old_attributes["min"]), int(old_attributes["max"])
            for number in range(first, min(last, column_count) + 1):
                attributes[number] = old_attributes
            if last > column_count:
                attributes[max(first, column_count + 1)] = old_attributes
        remove_element(old_list)
    columns = []
    for number, values in sorted(attributes.items()):
        last_number = str(number) if number <= column_count else values["max"]
        columns.append(append_element(new_list, "col", **values | {"min": str(number), "max": last_number}))
    return columns[:column_count]


def _widen_columns(root: Element, min_widths: list[float], sheet: Sheet) -> None:
    """Widen the columns in which a number would otherwise show as ####. A text column keeps a width that it has."""
    types = sheet.rows.plan.schema.values()
    for column, min_width, type_ in zip(_expand_columns(root, len(types)), min_widths, types, strict=True):
        width = float(column.getAttribute("width") or 0)
        if width < min_width and not (width and type_.kind is TypeKind.TEXT):
            column.setAttribute("width", str(min_width))
            column.setAttribute("customWidth", "1")

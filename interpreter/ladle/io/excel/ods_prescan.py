"""A prescan of an OpenDocument workbook. It precedes opening the file, because calamine then expands every sheet."""

import html
import re

from ladle.io.excel.sheet_prescan import NamedRange, SheetPrescan, parse_reference
from ladle.io.excel.workbook_archive import WorkbookArchive

CONTENT_MEMBER = "content.xml"

_MAX_SHEET_ROWS = 2**24
_SHEET_NAME = re.compile(rb'table:name="([^"]*)"')
_ROW_REPEAT = re.compile(rb'table:number-rows-repeated="(\d{1,12})"')
_COLUMN_REPEAT = re.compile(rb'table:number-columns-repeated="(\d{1,12})"')
_REPEATED_VALUE = re.compile(
    rb'(?s)<table:table-cell(?=[^>]*value-type)[^>]*columns-repeated="(\d{1,12})"[^>]*?(/>|>.*?</table:table-cell>)'
)
_HIDDEN = re.compile(rb'table:visibility="(?:collapse|filter)"')
_COVERED_VALUE = re.compile(
    rb"(?s)<table:covered-table-cell([^>]*value-type[^>]*?)(?:/>|>.*?</table:covered-table-cell>)"
)
_PADDED_NUMBER = re.compile(rb'office:value="(\d+)"([^>]*>\s*<text:p>([(+]?0[-/: ()\d]*\d) ?(?:<text:s/>)?</text:p>)')
_DATABASE_RANGE = re.compile(rb"<table:database-range ([^>]*)>")
_ATTRIBUTE = re.compile(r'table:([-\w]+)="([^"]*)"')


class OdsScanner:
    """The constructor rejects a workbook that would exhaust memory.

    It also empties the cells under merged ones, and turns numbers that are displayed with leading zeros into text.
    """

    def __init__(self, archive: WorkbookArchive) -> None:
        self._archive = archive
        xml = archive.read_xml(CONTENT_MEMBER)
        self._hidden_rows = dict(map(self._scan_sheet, xml.split(b"<table:table ")[1:]))
        self._database_ranges: list[bytes] = _DATABASE_RANGE.findall(xml)
        new_xml = _PADDED_NUMBER.sub(_restore_leading_zeros, _COVERED_VALUE.sub(_clear_covered_cell, xml))
        if new_xml != xml:
            archive.replace_member(CONTENT_MEMBER, new_xml)

    def prescan_sheet(self, sheet: str) -> SheetPrescan:
        return SheetPrescan(hidden_rows=self._hidden_rows.get(sheet, []))

    def list_tables(self) -> dict[str, NamedRange]:
        tables = {}
        for tag in self._database_ranges:
            attributes = {key: html.unescape(value) for key, value in _ATTRIBUTE.findall(tag.decode())}
            name = attributes.get("name", "")
            if (table := parse_reference(attributes.get("target-range-address", ""))) and not name.startswith("__"):
                tables[name] = table
        return tables

    def _scan_sheet(self, xml: bytes) -> tuple[str, list[int]]:
        """Check the size of one sheet, and return its name and its hidden rows that have values."""
        start, *rows = re.split(rb"<table:table-row(?=[\s/>])", xml)
        name = html.unescape(match[1].decode()) if (match := _SHEET_NAME.search(start)) else ""
        hidden_rows: list[int] = []
        row_count = column_count = value_count = byte_count = 0
        for row in rows:
            tag, _, cells = row.partition(b">")
            repeat = int(match[1]) if (match := _ROW_REPEAT.search(tag)) else 1
            row_count += repeat
            if (last_value := cells.rfind(b"office:value-type")) < 0:
                continue
            used_cells = cells[: cells.find(b">", last_value)]
            extra_columns = sum(int(count) - 1 for count in _COLUMN_REPEAT.findall(used_cells))
            column_count = max(
                column_count, len(re.findall(rb"<table:(?:covered-)?table-cell", used_cells)) + extra_columns
            )
            value_count += cells.count(b"office:value-type")
            repeated_values = _REPEATED_VALUE.findall(cells) if extra_columns else []
            byte_count += repeat * (len(cells) + sum(int(count) * len(text) for count, text in repeated_values))
            self._archive.check_text_size(byte_count)
            self._archive.check_bounding_box(name, row_count, column_count, value_count)
            if _HIDDEN.search(tag):
                hidden_rows += range(row_count - repeat, min(row_count, _MAX_SHEET_ROWS))
        return name, hidden_rows


def _restore_leading_zeros(cell: re.Match[bytes]) -> bytes:
    digits = re.sub(rb"\D", b"", cell[3])
    is_padded = digits.lstrip(b"0") == cell[1].lstrip(b"0")
    return b'office:string-value="%s"%s' % (digits, cell[2]) if is_padded else cell[0]


def _clear_covered_cell(cell: re.Match[bytes]) -> bytes:
    repeat = _COLUMN_REPEAT.search(cell[1])
    return b"<table:covered-table-cell %s/>" % (repeat[0] if repeat else b"")

"""Adds titles and bold total rows to a written workbook, since the writer library formats only whole columns."""

import re
from collections.abc import Callable, Collection
from functools import cache
from html import escape
from pathlib import Path
from typing import NamedTuple

from ladle.io.excel.cell_ranges import format_column_label
from ladle.io.excel.package import WorkbookPackage
from ladle.io.excel.style_sheet import StyleSheet

_TITLE_FONT_SIZE = 15
_TITLE_ROW_HEIGHT = 24
_ROW = re.compile(rb'(<row r="([0-9]+)"[^>]*(?<!/)>)(.*?)</row>', re.DOTALL)
_CELL = re.compile(rb'<c r="([A-Z]+)[0-9]+"(?: s="([0-9]+)")?([^>]*/>|.*?</c>)', re.DOTALL)
_NEEDS_ESCAPE = re.compile(r"[\x00-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class SheetEmphasis(NamedTuple):
    title: str | None  # For row 1, which must be empty.
    total_rows: Collection[int]  # 1-based row numbers.
    column_count: int


def apply_emphasis(path: Path, sheets: list[SheetEmphasis]) -> None:
    """Edit the workbook at `path`, whose sheets `sheets` describes in order."""
    package = WorkbookPackage(path, path.name)
    style_sheet = StyleSheet(package)
    add_total_format = cache(style_sheet.add_total_format)
    for (_, part), sheet in zip(package.list_sheets().values(), sheets, strict=True):
        xml = package.archive.read_xml(part)
        if sheet.total_rows:
            xml = _format_total_rows(xml, sheet, add_total_format)
        if sheet.title:
            xml = _insert_title(xml, sheet.title, style_sheet.add_title_format(_TITLE_FONT_SIZE))
        package.write_part(part, xml)
    package.save()


def encode_text(text: str) -> str:
    """Return `text` with the `_xHHHH_` escapes of a workbook's strings."""
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04x}_", text)


def _insert_title(xml: bytes, title: str, style_index: int) -> bytes:
    row = (
        f'<row r="1" ht="{_TITLE_ROW_HEIGHT}" customHeight="1"><c r="A1" s="{style_index}" t="inlineStr">'
        f'<is><t xml:space="preserve">{escape(encode_text(title), quote=False)}</t></is></c></row>'
    )
    xml = re.sub(rb'<dimension ref="(?:A[0-9]+:)?', b'<dimension ref="A1:', xml, count=1)
    return xml.replace(b"<sheetData>", b"<sheetData>" + row.encode(), 1)


def _format_total_rows(xml: bytes, sheet: SheetEmphasis, add_total_format: Callable[[int], int]) -> bytes:
    labels = [format_column_label(number + 1).encode() for number in range(sheet.column_count)]

    def format_row(row: re.Match[bytes]) -> bytes:
        start_tag, number, content = row.groups()
        if int(number) not in sheet.total_rows:
            return row[0]
        cells = {label: (int(style or 0), rest) for label, style, rest in _CELL.findall(content)}
        segments = [start_tag]
        for label in labels:
            style_index, rest = cells.get(label, (0, b"/>"))
            segments.append(b'<c r="%s%s" s="%d"%s' % (label, number, add_total_format(style_index), rest))
        return b"".join([*segments, b"</row>"])

    return _ROW.sub(format_row, xml)

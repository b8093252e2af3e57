"""A prescan of an xlsb workbook's records, as [MS-XLSB] defines them."""

import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from ladle.io.excel.cell_ranges import CellRange
from ladle.io.excel.cell_styles import CellStyles, classify_styles, group_addresses_by_style
from ladle.io.excel.sheet_prescan import NUMBER_TEXT, NamedRange, SheetPrescan
from ladle.io.excel.workbook_archive import WorkbookArchive
from ladle.limits import ALWAYS_ALLOWED_SPARSE_CELLS

BINARY_WORKBOOK_PART = "xl/workbook.bin"

_ROW, _ERROR, _SHARED_STRING, _FORMULA_ERROR, _STRING_ITEM, _FORMAT, _XF = 0, 3, 7, 11, 19, 44, 47
_BEGIN_DATA, _DIMENSIONS, _SHEET, _MERGED_RANGE, _TABLE, _BEGIN_CELL_XFS = 145, 148, 156, 176, 343, 617
_SHARED_STRING_CELL_BYTES = 14
_SHORT_RECORD_BYTES = 128  # From here, a length takes more than one byte.
_NULL_STRING_LENGTH = 0xFFFF_FFFF
_TABLE_NAMES_OFFSET = 64
_HEADER = re.compile(rb"([\x80-\xff]?[\x00-\x7f])([\x80-\xff]{0,3}[\x00-\x7f])")  # A record's type and length.
# Alternatives are tried in order, so the lengths of number and shared string cells come first.
_SHORT_BODY = b"|".join(rb"\x%02x.{%d}" % (length, length) for length in (12, 16, *range(_SHORT_RECORD_BYTES)))
_NUMBER_TYPES, _TEXT_TYPES, _VALUE_TYPES = (2, 5, 9), (6, 8), range(2, 12)  # Of cell records.
# The starts of a hidden row, a formula's error and a cell whose text may be a number; and of such a shared string.
_NOTABLE_SHEET_RECORD = rb"\x00.{12}[\x10-\x1f\x30-\x3f\x50-\x5f\x70-\x7f]|\x0b|[\x06\x08].{13}[-+ 0-9]"
_NUMBER_STRING_ITEM = rb"\x13.{6}[-+ 0-9]"
_HIDDEN_ROW_FLAG = 0x10


class XlsbScanner:
    def __init__(self, archive: WorkbookArchive) -> None:
        self._archive = archive
        links = archive.read_relationships(BINARY_WORKBOOK_PART)
        records = _iter_records(archive.read_binary(BINARY_WORKBOOK_PART))
        sheets = (_decode_strings(body[8:], 2) for record_type, body, _ in records if record_type == _SHEET)
        self._sheet_members = {name: links[link_id][1] for link_id, name in sheets if link_id in links}
        self._shared_strings = archive.read_binary("xl/sharedStrings.bin")
        records = _iter_records(self._shared_strings, _NUMBER_STRING_ITEM)
        items = [body[1:] for record_type, body, _ in records if record_type == _STRING_ITEM]
        self._max_string_size = max([_SHORT_RECORD_BYTES, *map(len, items)]) // 2
        self._shared_number_texts = _find_number_texts(items)

    @cached_property
    def styles(self) -> CellStyles:
        codes, format_ids = {}, []
        for record_type, body, _ in _iter_records(self._archive.read_binary("xl/styles.bin")):
            if record_type == _FORMAT:
                codes[int.from_bytes(body[:2], "little")] = _decode_strings(body[2:], 1)[0]
            elif record_type == _XF:
                format_ids.append(int.from_bytes(body[2:4], "little"))
            elif record_type == _BEGIN_CELL_XFS:  # The earlier ones belong to named styles.
                format_ids.clear()
        return classify_styles(codes, format_ids)

    def prescan_sheet(self, sheet: str) -> SheetPrescan:
        """Scan `sheet`, and reject it if it would exhaust memory."""
        data = self._read_sheet(sheet)
        self._check_size(sheet, data)
        hidden_rows, merged_ranges, strings, new_data = [], [], [], bytearray(data)
        for record_type, body, offset in _iter_records(data, _NOTABLE_SHEET_RECORD):
            if record_type == _ROW and body[11] & _HIDDEN_ROW_FLAG:
                hidden_rows.append(int.from_bytes(body[:4], "little"))
            elif record_type == _MERGED_RANGE:
                merged_ranges.append(_parse_range(body))
            elif record_type in _TEXT_TYPES:
                strings.append(body[8:])
            elif record_type == _FORMULA_ERROR:  # calamine skips it. A constant error starts with the same fields.
                new_data[offset] = _ERROR
        if new_data != data:
            self._archive.replace_member(self._sheet_members[sheet], bytes(new_data))
        padded = self.styles.zero_padded
        addresses = group_addresses_by_style(_iter_cells(data, _NUMBER_TYPES), list(padded.values()))
        return SheetPrescan(
            hidden_rows=hidden_rows,
            merged_ranges=merged_ranges,
            padded_cells=dict(zip(padded, addresses, strict=True)),
            number_texts=self._shared_number_texts + _find_number_texts(strings),
        )

    def find_numbers(self, sheet: str, *style_groups: Sequence[int]) -> list[list[bytes]]:
        """Return the addresses of the numbers of `sheet` that have a style of each of `style_groups`."""
        return group_addresses_by_style(_iter_cells(self._read_sheet(sheet), _NUMBER_TYPES), style_groups)

    def list_tables(self) -> dict[str, NamedRange]:
        tables = {}
        for sheet, sheet_member in self._sheet_members.items():
            for kind, member in self._archive.read_relationships(sheet_member).values():
                for record_type, body, _ in _iter_records(self._archive.read_binary(member)) if kind == "table" else ():
                    if record_type == _TABLE:
                        header_row_count, total_row_count = struct.unpack_from("<2I", body, 24)
                        _, name = _decode_strings(body[_TABLE_NAMES_OFFSET:], 2)
                        tables[name] = NamedRange(sheet, _parse_range(body), header_row_count > 0, total_row_count)
        return tables

    def _read_sheet(self, sheet: str) -> bytes:
        return self._archive.read_binary(self._sheet_members.get(sheet, ""))

    def _check_size(self, sheet: str, data: bytes) -> None:
        for record_type, body, _ in takewhile(lambda record: record[0] != _BEGIN_DATA, _iter_records(data)):
            declared = _parse_range(body) if record_type == _DIMENSIONS else None  # It includes empty, formatted cells.
            if declared and declared.bottom * declared.right > ALWAYS_ALLOWED_SPARSE_CELLS:
                row_count = column_count = value_count = 0
                for row, column, _ in _iter_cells(data, _VALUE_TYPES):
                    row_count, column_count = max(row_count, row + 1), max(column_count, column + 1)
                    value_count += 1
                self._archive.check_bounding_box(sheet, row_count, column_count, value_count)
        if self._max_string_size * (len(data) // _SHARED_STRING_CELL_BYTES) > self._archive.max_text_bytes:
            records = _iter_records(self._shared_strings)
            sizes = [len(body) // 2 for record_type, body, _ in records if record_type == _STRING_ITEM]
            records = _iter_records(data, bytes([_SHARED_STRING]))
            counts = Counter(body[8:12] for record_type, body, _ in records if record_type == _SHARED_STRING)
            byte_count = sum(size * counts[index.to_bytes(4, "little")] for index, size in enumerate(sizes))
            self._archive.check_text_size(byte_count)


def _iter_records(data: bytes, needed: bytes = b"") -> Iterator[tuple[int, bytes, int]]:
    """Yield the type, the body and the offset of records.

    Short cell, row and string records are most of a workbook. Those that do not start with the regex `needed`
    are skipped in bulk, without a Python loop.
    """
    skipped = re.compile(rb"(?s)(?:(?!%s)[\x00-\x0b\x13](?:%s))*+" % (needed, _SHORT_BODY)) if needed else None
    offset = 0
    while header := _HEADER.match(data, offset):
        offset = header.end() + _decode_varint(header[2])
        yield _decode_varint(header[1]), data[header.end() : offset], header.start()
        if skipped and (match := skipped.match(data, offset)):
            offset = match.end()


def _iter_cells(data: bytes, record_types: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Yield the row, the column and the style of the cells of `record_types`."""
    row = 0
    for record_type, body, _ in _iter_records(data, b"[%s]" % bytes([_ROW, *record_types])):
        if record_type == _ROW:
            row = int.from_bytes(body[:4], "little")
        elif record_type in record_types:
            column, style = struct.unpack_from("<IH", body)
            yield row, column, style


def _find_number_texts(encoded_strings: list[bytes]) -> list[bytes]:
    texts = (_decode_strings(data, 1)[0] for data in encoded_strings)
    return [text.encode() for text in texts if re.fullmatch(NUMBER_TEXT, text)]


def _decode_varint(data: bytes) -> int:
    """Decode an integer that has seven bits in each byte, the lowest first."""
    return data[0] if len(data) == 1 else data[0] & 0x7F | _decode_varint(data[1:]) << 7


def _decode_strings(data: bytes, count: int) -> list[str]:
    """Decode the `count` strings at the start of `data`. A null one is empty."""
    strings = []
    for _ in range(count):
        end = 4 + 2 * (int.from_bytes(data[:4], "little") % _NULL_STRING_LENGTH)
        strings.append(data[4:end].decode("utf-16-le", "replace"))
        data = data[end:]
    return strings


def _parse_range(body: bytes) -> CellRange:
    top, bottom, left, right = struct.unpack_from("<4I", body)
    return CellRange(top + 1, left + 1, bottom + 1, right + 1)

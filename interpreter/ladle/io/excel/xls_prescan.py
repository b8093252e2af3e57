"""A prescan of an xls workbook's records, as [MS-XLS] defines them. calamine expands every sheet on opening."""

import io
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence

from ladle.io.excel.cell_ranges import CellRange
from ladle.io.excel.cell_styles import classify_styles, group_addresses_by_style
from ladle.io.excel.sheet_prescan import NamedRange, SheetPrescan
from ladle.io.excel.workbook_archive import check_repeated_text_size
from ladle.limits import ALWAYS_ALLOWED_REPEATED_TEXT_BYTES

_STREAM_NAME, _EXCEL_95_STREAM_NAME = "Workbook", "Book"
_HEADER = struct.Struct("<HH")  # A record's type and length.
_EOF, _FILE_PASS, _CONTINUE, _BOUND_SHEET, _MERGE_CELLS, _SST, _ROW, _BOF = 10, 47, 60, 133, 229, 252, 520, 2057
_FORMULA, _MUL_RK, _XF, _NUMBER, _RK, _FORMAT = 6, 189, 224, 515, 638, 1054
_NUMBER_RECORDS = frozenset({_FORMULA, _MUL_RK, _NUMBER, _RK})
_BIFF8_VERSION = b"\x00\x06"
_NOT_A_NUMBER = b"\xff\xff"  # Ends the result of a formula that is text, a boolean or an error.
_HIDDEN_ROW_FLAG = 0x20
_WIDE_FLAG, _PHONETIC_FLAG, _RICH_FLAG = 1, 4, 8
_MAX_STRING_BYTES = 65_535
_SHARED_STRING_CELL = re.compile(rb"(?s)\xfd\x00\x0a\x00.{6}(.{4})")  # A LabelSst record and its string index.


class XlsScanner:
    """The constructor rejects a workbook whose repeated text would exhaust memory."""

    def __init__(self, label: str, stream: bytes) -> None:
        self._stream = stream
        self._sheet_offsets: dict[str, int] = {}
        string_records: list[bytes] = []
        codes, format_ids, is_in_strings = {}, [], False
        for record_type, body in self._iter_records(0):
            if record_type == _FILE_PASS:
                raise ValueError("password")
            if is_in_strings := record_type == _SST or (is_in_strings and record_type == _CONTINUE):
                string_records.append(body)
            elif record_type == _BOUND_SHEET:
                self._sheet_offsets[self._decode_string(body[6:], 1)] = int.from_bytes(body[:4], "little")
            elif record_type == _FORMAT:
                codes[int.from_bytes(body[:2], "little")] = self._decode_string(body[2:], 2)
            elif record_type == _XF:
                format_ids.append(int.from_bytes(body[2:4], "little"))
        self.styles = classify_styles(codes, format_ids)
        indexes = _SHARED_STRING_CELL.findall(stream)
        if len(indexes) * min(sum(map(len, string_records)), _MAX_STRING_BYTES) > ALWAYS_ALLOWED_REPEATED_TEXT_BYTES:
            counts = Counter(indexes)
            lengths = enumerate(_iter_string_lengths(string_records))
            byte_count = sum(length * counts[index.to_bytes(4, "little")] for index, length in lengths)
            check_repeated_text_size(label, byte_count, ALWAYS_ALLOWED_REPEATED_TEXT_BYTES)

    def prescan_sheet(self, sheet: str) -> SheetPrescan:
        if sheet not in self._sheet_offsets:
            return SheetPrescan()
        hidden_rows, merged_ranges = [], []
        for record_type, body in self._iter_records(self._sheet_offsets[sheet], frozenset({_ROW, _MERGE_CELLS})):
            if record_type == _MERGE_CELLS:
                bounds = struct.iter_unpack("<4H", body[2:])
                merged_ranges += [
                    CellRange(top + 1, left + 1, bottom + 1, right + 1) for top, bottom, left, right in bounds
                ]
            elif body[12] & _HIDDEN_ROW_FLAG:
                hidden_rows.append(int.from_bytes(body[:2], "little"))
        padded = self.styles.zero_padded
        padded_cells = dict(zip(padded, self.find_numbers(sheet, *padded.values()), strict=True))
        return SheetPrescan(hidden_rows=hidden_rows, merged_ranges=merged_ranges, padded_cells=padded_cells)

    def find_numbers(self, sheet: str, *style_groups: Sequence[int]) -> list[list[bytes]]:
        """Return the addresses of the numbers of `sheet` that have a style of each of `style_groups`."""
        return group_addresses_by_style(self._iter_numbers(sheet), style_groups)

    def list_tables(self) -> dict[str, NamedRange]:
        return {}

    def _iter_numbers(self, sheet: str) -> Iterator[tuple[int, int, int]]:
        """Yield the row, the column and the style of each numeric cell."""
        for record_type, body in self._iter_records(self._sheet_offsets.get(sheet, len(self._stream)), _NUMBER_RECORDS):
            row, column, style = struct.unpack_from("<3H", body)
            if record_type == _MUL_RK:  # Adjacent cells, each with a style and a value.
                for offset, (style,) in enumerate(struct.iter_unpack("<H4x", body[4:-2])):
                    yield row, column + offset, style
            elif record_type != _FORMULA or body[12:14] != _NOT_A_NUMBER:
                yield row, column, style

    def _decode_string(self, data: bytes, length_bytes: int) -> str:
        """Decode a string whose length takes `length_bytes`. Before Excel 97, it took one, and no flags followed."""
        if self._stream[4:6] != _BIFF8_VERSION:
            return data[1 : 1 + data[0]].decode("latin-1")
        length, is_wide = int.from_bytes(data[:length_bytes], "little"), data[length_bytes] & _WIDE_FLAG
        return data[length_bytes + 1 :][: length << is_wide].decode("utf-16-le" if is_wide else "latin-1", "replace")

    def _iter_records(self, offset: int, record_types: frozenset[int] | None = None) -> Iterator[tuple[int, bytes]]:
        """Yield the records of the substream at `offset`, or only those of `record_types`."""
        stream, unpack_header, last_offset, depth = self._stream, _HEADER.unpack_from, len(self._stream) - 4, 0
        while offset <= last_offset:
            record_type, length = unpack_header(stream, offset)
            offset += 4 + length
            if record_type == _BOF:  # A chart is a substream within its sheet's.
                depth += 1
            elif record_type == _EOF and (depth := depth - 1) <= 0:
                return
            elif record_types is None or record_type in record_types:
                yield record_type, stream[offset - length : offset]


def open_xls_scanner(label: str, data: bytes) -> XlsScanner:
    """Return a scanner for the OLE file `data`."""
    import olefile  # Deferred: no other format needs it.

    try:
        with olefile.OleFileIO(io.BytesIO(data)) as container:
            name = _STREAM_NAME if container.exists(_STREAM_NAME) else _EXCEL_95_STREAM_NAME
            stream = container.openstream(name).read()
    except OSError as error:
        raise ValueError(str(error)) from None
    return XlsScanner(label, stream)


def _iter_string_lengths(records: list[bytes]) -> Iterator[int]:
    """Yield the character count of each shared string. Text that continues in a new record restates its width."""
    remaining_records = iter(records[1:])
    body, offset = records[0], 8
    while offset < len(body):
        length, flags = struct.unpack_from("<HB", body, offset)
        offset += 3
        trailer_bytes = 0
        for flag, size, bytes_per_unit in ((_RICH_FLAG, 2, 4), (_PHONETIC_FLAG, 4, 1)):
            if flags & flag:
                trailer_bytes += bytes_per_unit * int.from_bytes(body[offset : offset + size], "little")
                offset += size
        unread, width = length, 1 + (flags & _WIDE_FLAG)
        while (available := (len(body) - offset) // width) < unread:
            body, offset, unread = next(remaining_records, b""), 1, unread - available
            width = 1 + (body[0] & _WIDE_FLAG)
        offset += unread * width + trailer_bytes
        while body and offset >= len(body):
            offset, body = offset - len(body), next(remaining_records, b"")
        yield length

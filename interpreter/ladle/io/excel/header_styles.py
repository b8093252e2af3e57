"""Keeps the cell formats of a sheet's header when its cells are replaced. Works on the bytes of `sheetData`."""

import re
from itertools import chain, islice, repeat

_ROW = re.compile(rb"<(?:\w+:)?row\b([^>]*)(?<!/)>(.*?)</(?:\w+:)?row>", re.DOTALL)
_ROW_NUMBER = re.compile(rb"""\br=["']([0-9]+)""")
_CELL_ATTRIBUTES = re.compile(rb"<(?:\w+:)?c\b([^>]*)(?<!/)>")  # Of a cell that has content.
_STYLE_INDEX = re.compile(rb"""(?<=\bs=["'])[0-9]+""")
_MAX_SEARCHED_ROWS = 4


def copy_header_styles(old_cells: bytes, new_cells: bytes, row_number: int) -> bytes:
    """Return `new_cells`, with the formats that the header in the 1-based `row_number` has in `old_cells`.

    Formats are copied by position, and further columns get the last one. Nothing is copied if that row of `old_cells`
    has no format, or is not the first of the widest rows, and so is a title or data.
    """
    old_header = max(_list_first_rows(old_cells), key=lambda row: len(_CELL_ATTRIBUTES.findall(row[2])), default=None)
    if old_header is None or _get_row_number(old_header) != row_number:
        return new_cells
    matches = map(_STYLE_INDEX.search, _CELL_ATTRIBUTES.findall(old_header[2]))
    style_indexes = [match[0] if match else b"0" for match in matches]
    if set(style_indexes) <= {b"0"}:
        return new_cells
    next_indexes = chain(style_indexes, repeat(style_indexes[-1]))
    new_header = next(row for row in _list_first_rows(new_cells) if _get_row_number(row) == row_number)
    restyled_cells = _CELL_ATTRIBUTES.sub(
        lambda cell: _STYLE_INDEX.sub(next(next_indexes), cell[0], count=1), new_header[2]
    )
    return new_cells[: new_header.start(2)] + restyled_cells + new_cells[new_header.end(2) :]


def _list_first_rows(cells: bytes) -> list[re.Match[bytes]]:
    return list(islice(_ROW.finditer(cells), _MAX_SEARCHED_ROWS))


def _get_row_number(row: re.Match[bytes]) -> int | None:
    match = _ROW_NUMBER.search(row[1])
    return int(match[1]) if match else None

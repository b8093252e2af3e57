"""What a sheet declares and calamine does not report."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ladle.io.excel.cell_ranges import CellRange, parse_cell_range

NUMBER_TEXT = r" *[-+]?[0-9][0-9.,]* *"  # The text cells that look like numbers.
_REFERENCE = re.compile(
    r"\$?(?:'((?:[^']|'')+)'|([^'!.]+?)|([^!]+))[!.](\$?[A-Z]+\$?\d*)(?::(?:.*\.)?(\$?[A-Z]+\$?\d*))?"
)


class SheetPrescan(NamedTuple):
    """Cells are given by their addresses. None stands for what a scanner does not report."""

    value_count: int | None = None  # The number of non-empty cells.
    hidden_rows: Sequence[int] = ()  # 0-based.
    merged_ranges: Sequence[CellRange] = ()
    uncomputed_formulas: Sequence[bytes] = ()  # Formulas without a stored result, or with a placeholder.
    padded_cells: Mapping[tuple[int, ...], Sequence[bytes]] = {}  # Numbers shown with leading zeros, by widths.
    iso_temporal_cells: Sequence[bytes] = ()
    new_error_cells: Sequence[bytes] = ()  # Errors that calamine does not know, and reads as text.
    number_texts: Sequence[bytes] | None = None  # The text values that match `NUMBER_TEXT`.


class NamedRange(NamedTuple):
    sheet: str
    cells: CellRange
    has_header: bool | None = None  # None for a range that is no table.
    total_row_count: int = 0  # The last rows of `cells`.


class DefinedName(NamedTuple):
    name: str
    target: NamedRange | None  # None if the name is a formula, or is not one range of a sheet of this workbook.


def parse_reference(reference: str) -> NamedRange | None:
    """Parse `Rates!$A$1:$B$9`, or OpenDocument's `$Rates.$A$1:.$B$9`. Return None for any other formula."""
    match = _REFERENCE.fullmatch(reference)
    cells = match and parse_cell_range(f"{match[4]}:{match[5] or match[4]}")
    return NamedRange((match[1] or match[2] or match[3]).replace("''", "'"), cells) if match and cells else None

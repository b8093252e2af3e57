"""Cell addresses and rectangular ranges."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

MAX_SHEET_ROW = 10**9
_RANGE = re.compile(r"(?i)\$?([A-Z]{1,3})\$?([1-9]\d{0,8})?:\$?([A-Z]{1,3})\$?([1-9]\d{0,8})?")


class CellRange(NamedTuple):
    """Inclusive bounds, as 1-based row and column numbers."""

    top: int
    left: int
    bottom: int
    right: int


def parse_cell_range(address: str) -> CellRange | None:
    """Parse an `address` such as `A5:F15` or `B:D`. Return None if it is invalid."""
    if (match := _RANGE.fullmatch(address)) is None:
        return None
    left, right = sorted((parse_column_label(match[1]), parse_column_label(match[3])))
    top, bottom = sorted((int(match[2] or 1), int(match[4] or MAX_SHEET_ROW)))
    return CellRange(top, left, bottom, right)


def format_cell_range(cells: CellRange, marker: str = "") -> str:
    """Return the address of `cells`. With the `marker` `$`, it is absolute."""
    corners = ((cells.left, cells.top), (cells.right, cells.bottom))
    return ":".join(f"{marker}{format_column_label(column)}{marker}{row}" for column, row in corners)


def parse_column_label(label: str) -> int:
    """Return the 1-based number of a column label: `A` is 1 and `AA` is 27."""
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(label.upper())))


def format_column_label(number: int) -> str:
    """Return the label of the 1-based column `number`."""
    return format_column_label((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


def group_rows_by_column(addresses: Sequence[bytes], row_count: int) -> dict[str, pl.Series]:
    """Return the 0-based rows of `addresses` below `row_count`, by grid column."""
    if not addresses:
        return {}
    address = pl.first().cast(pl.String)
    cells = (
        pl.Series(addresses)
        .to_frame()
        .select(label=address.str.extract("([A-Z]+)"), row=address.str.extract("([0-9]+)").cast(pl.Int64) - 1)
    )
    groups = cells.filter(pl.col("row").is_between(0, row_count - 1)).partition_by("label", as_dict=True)
    return {str(parse_column_label(str(label))): group["row"] for (label,), group in groups.items()}


def find_covered_rows(merged_ranges: pl.DataFrame, column: int, row_count: int) -> pl.Series:
    """Return the 0-based rows of `column` that a merged cell covers. `merged_ranges` has a `CellRange` in each row."""
    ranges = merged_ranges.filter(pl.col("left") <= column, pl.col("right") >= column).select(
        start=pl.col("top") - (pl.col("left") < column).cast(pl.Int64), end=pl.col("bottom").clip(upper_bound=row_count)
    )
    # Ranges overlap only in an invalid file. Trimming them bounds the result by `row_count`.
    start = pl.max_horizontal("start", pl.col("end").cum_max().shift(fill_value=0))
    return ranges.sort("start").select(pl.int_ranges(start, "end").explode().drop_nulls()).to_series()

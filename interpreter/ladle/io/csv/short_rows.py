"""Finds the rows of a well-formed CSV file that have fewer cells than its header, without parsing the cells."""

from functools import partial
from typing import NamedTuple

import polars as pl

from ladle.io.csv.blocks import iter_blocks, map_blocks
from ladle.io.csv.delimiters import Delimiters, escape_separator
from ladle.io.csv.malformed_rows import MAX_LISTED_LINES, RowTally
from ladle.io.csv.prescan import Prescan
from ladle.plan.operators import CsvScan

_MAX_SPLIT_BYTES = 1 << 19  # Splitting a larger block at its quotes takes longer than `Delimiters`.


class _BlockRows(NamedTuple):
    row_count: int
    short_indexes: pl.Series | None = None


def find_short_rows(prescan: Prescan, width: int, row_limit: int | None = None) -> RowTally:
    """Find the non-blank rows of fewer than `width` cells among the first `row_limit` rows of a file."""
    if width < 2:
        return RowTally()
    inspect_block = partial(_inspect_block, prescan.scan, width, may_have_long_rows=row_limit is not None)
    groups, start = [], 0
    for row_count, short_indexes in map_blocks(inspect_block, iter_blocks(prescan.scan)):
        if short_indexes is not None:
            groups.append(short_indexes.cast(pl.Int64) + start)
        start += row_count
    if not groups:
        return RowTally()
    indexes = pl.concat(groups)
    indexes = indexes if row_limit is None else indexes.filter(indexes < row_limit)
    listed_indexes = indexes.head(MAX_LISTED_LINES).to_list()
    lines = prescan.list_row_lines(max(listed_indexes, default=0) + 1)
    return RowTally(len(indexes), [lines[index] for index in listed_indexes])


def _inspect_block(scan: CsvScan, width: int, block: bytes, *, may_have_long_rows: bool) -> _BlockRows:
    if not scan.has_quotes:
        block = block.replace(b'"', b"'")
    if not may_have_long_rows and (len(block) <= _MAX_SPLIT_BYTES or not scan.has_quotes):
        unquoted = b"".join(block.split(b'"')[::2])
        row_count = unquoted.count(b"\n")
        if unquoted.count(scan.separator.encode()) == (len(scan.names) - 1) * row_count:
            return _BlockRows(row_count)
    delimiters = Delimiters(block, scan.separator)
    is_short = delimiters.count_row_cells() < width
    if not is_short.any():
        return _BlockRows(len(is_short))
    ends = delimiters.find_row_offsets() + 1
    starts = ends.shift(1, fill_value=0)
    rows = pl.lit(block).bin.slice(pl.lit(starts.filter(is_short)), pl.lit((ends - starts).filter(is_short)))
    separator = escape_separator(scan.separator)
    cell = rf'(?:[\s&&[^{separator}]]*|"\s*"\r?\n?)'
    is_blank = pl.select(rows.cast(pl.String).str.contains(f"^{cell}(?:{separator}{cell})*$")).to_series()
    return _BlockRows(len(is_short), is_short.arg_true().filter(~is_blank))

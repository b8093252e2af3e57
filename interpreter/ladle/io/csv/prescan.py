"""Byte-level checks of a UTF-8 CSV file, for irregularities that an engine's scan would misread without an error."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import batched, chain
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ladle.engines.csv_tables import skip_to_rows
from ladle.file_content import open_content
from ladle.io.csv.blocks import has_bare_return, iter_blocks, map_blocks, read_last_rows
from ladle.io.csv.delimiters import Delimiters, escape_separator
from ladle.io.csv.records import END_OF_FILE
from ladle.io.fragments import LineNumbers
from ladle.plan.operators import CsvScan

_MAX_PYTHON_SEARCH_BYTES = 25_000  # A call to Polars takes as long as searching this much with `re`.
_BLOCKS_PER_SEARCH = 32


class Prescan(NamedTuple):
    """A file whose quotes and line endings an engine reads correctly."""

    scan: CsvScan  # With `has_quotes` set.
    may_match: bool  # False if the data rows have no match for the pattern that was searched for.
    line_counts: pl.Series | None  # The number of lines of each row, if any row has several.

    def list_row_lines(self, row_count: int) -> LineNumbers:
        """Return the lines on which the first `row_count` rows start."""
        first_line = self.scan.skip_lines + 1
        if self.line_counts is None:
            return range(first_line, first_line + row_count)
        line_counts = self.line_counts.head(row_count).cast(pl.Int64)
        return line_counts.cum_sum() - line_counts + first_line


class _BlockCheck(NamedTuple):
    is_well_formed: bool
    has_quotes: bool
    may_match: bool
    line_counts: pl.Series | None  # As in `Prescan`.


def has_valid_boundaries(scan: CsvScan) -> bool:
    """Return whether the skipped lines and the end have no bare carriage return, and an engine reads the last line.

    An engine takes `END_OF_FILE` for a value, and overlooks a surplus separator that is the last byte.
    """
    with open_content(scan.content) as file:
        skipped_lines = skip_to_rows(file, scan.skip_lines)
        file.seek(max(0, file.seek(0, os.SEEK_END) - 3))
        tail = file.read()
    if tail.endswith(scan.separator.encode()) and any(len(row) > len(scan.names) for row in read_last_rows(scan, 0)):
        return False
    return not (has_bare_return(skipped_lines) or tail.endswith(b"\r") or END_OF_FILE.encode() in tail)


def prescan_file(scan: CsvScan, pattern: str | None) -> Prescan | None:
    """Check the data rows of `scan`, and search them for the regex `pattern`.

    Return None if they must be parsed in Python. That is so for a misplaced quote, a bare carriage return, and a quoted
    value that may be several rows.
    """
    checks = map_blocks(partial(_check_block, scan, pattern), iter_blocks(scan))
    if not all(check.is_well_formed for check in checks):
        return None
    line_counts = None
    if any(check.line_counts is not None for check in checks):
        line_counts = pl.concat(
            pl.ones(block.count(b"\n"), pl.UInt32, eager=True) if check.line_counts is None else check.line_counts
            for check, block in zip(checks, iter_blocks(scan), strict=True)
        )
    scan = replace(
        scan, has_quotes=any(check.has_quotes for check in checks), has_quoted_newlines=line_counts is not None
    )
    return Prescan(scan, any(check.may_match for check in checks), line_counts)


def may_have_quoted_cells(scan: CsvScan) -> bool:
    """Return False if no cell starts with a quote, so that any quote is an ordinary character, as in `3" wide`."""
    pattern = f'(?:^|[\\n{escape_separator(scan.separator)}])"'
    blocks = iter_blocks(replace(scan, has_quotes=False))
    return any(map_blocks(lambda block: _may_contain_match([block], pattern), blocks))


def has_possible_match(scans: Iterable[CsvScan], pattern: str) -> bool:
    """Return False if the data rows of the small files `scans` have no match for the regex `pattern`."""
    batches = batched(chain.from_iterable(map(iter_blocks, scans)), _BLOCKS_PER_SEARCH, strict=False)
    return any(_may_contain_match(blocks, pattern) for blocks in batches)


def _check_block(scan: CsvScan, pattern: str | None, block: bytes) -> _BlockCheck:
    has_quotes = scan.has_quotes and b'"' in block
    check = _BlockCheck(True, has_quotes, pattern is None or _may_contain_match([block], pattern), line_counts=None)
    if not has_quotes:
        return check._replace(is_well_formed=not has_bare_return(block))
    if _search_blocks([block], _build_lines_pattern(scan.separator)):
        return check
    delimiters = Delimiters(block, scan.separator)
    if not delimiters.is_well_formed() or delimiters.has_quoted_newline_between_full_lines(len(scan.names)):
        return check._replace(is_well_formed=False)
    return check._replace(line_counts=delimiters.count_row_lines())


def _build_lines_pattern(separator: str) -> str:
    """Return the regex for well-formed rows of one line each."""
    cell = f'(?:[^"{escape_separator(separator)}\\r\\n]*|"(?:[^"\\r\\n]|"")*")'
    return f"^{cell}(?:(?:{escape_separator(separator)}|\\r?\\n){cell})*$"


def _may_contain_match(blocks: Sequence[bytes], pattern: str) -> bool:
    if sum(map(len, blocks)) <= _MAX_PYTHON_SEARCH_BYTES:
        return re.search(pattern, b"".join(blocks).decode(errors="replace")) is not None
    return _search_blocks(blocks, pattern) is not False


def _search_blocks(blocks: Sequence[bytes], pattern: str) -> bool | None:
    """Return whether one of `blocks` has a match, or None for invalid UTF-8, which the loader's own pass reports."""
    try:
        return pl.Series(blocks, dtype=pl.Binary).cast(pl.String).str.contains(pattern).any()
    except pl.exceptions.ComputeError:
        return None

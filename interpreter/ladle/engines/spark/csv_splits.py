"""Divides a CSV file into input splits of whole rows.

A quoted value can contain a line break, so each boundary records whether it lies inside quotes, which follows from the
parity of the quote characters before it.
"""

import math
from collections.abc import Collection, Iterator
from io import BufferedReader
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple, Never, override

from msgspec import Struct
from msgspec.structs import replace

from ladle.engines.csv_tables import skip_to_rows
from ladle.plan.operators import CsvScan, Plan, Slice
from ladle.plan.table_source import TableSource

_BLOCK_BYTES = 2**20


class SplitBoundary(NamedTuple):
    """A byte offset. The two adjacent splits meet at the first row terminator at or after it."""

    offset: int
    is_in_quotes: bool


class InputSplit(Struct, TableSource, frozen=True):
    """The rows of `csv_scan` between two boundaries. If `start` is None, they begin at the first row."""

    csv_scan: CsvScan
    start: SplitBoundary | None
    end: SplitBoundary

    @override
    def scan(self, column_names: Collection[str]) -> Never:
        raise TypeError("An InputSplit must be copied with extract_split before Polars scans it.")


def compute_byte_ranges(scan: CsvScan, max_bytes: int) -> list[tuple[int, int]]:
    """Return the start and end offsets of equal ranges of at most `max_bytes` that cover the rows of `scan`."""
    with scan.path.open("rb") as file:
        start = _find_first_row_offset(file, scan)
    size_bytes = scan.path.stat().st_size - start
    range_count = max(1, math.ceil(size_bytes / max_bytes))
    return list(pairwise(start + size_bytes * index // range_count for index in range(range_count + 1)))


def count_quotes(path: Path, start: int, end: int) -> int:
    with path.open("rb") as file:
        return sum(block.count(b'"') for block in _read_blocks(file, start, end))


def extract_split(split: InputSplit, output_path: Path) -> Plan:
    """Copy the rows of `split` to `output_path`, and return a plan that reads them."""
    scan = split.csv_scan
    with scan.path.open("rb") as input_file, output_path.open("wb") as output_file:
        if split.start:
            start = _find_next_row_offset(input_file, split.start, scan)
        else:
            start = _find_first_row_offset(input_file, scan)
        end = _find_next_row_offset(input_file, split.end, scan)
        # The reader infers the layout from the first line, and the split's first line may be short, empty or start
        # with U+FEFF. So a dummy row comes first, which the returned plan skips.
        output_file.write(scan.separator.join(['""'] * len(scan.schema)).encode() + b"\n")
        output_file.writelines(_read_blocks(input_file, start, end))
    max_row_count = output_path.stat().st_size
    return Slice(replace(scan, content=output_path, skip_lines=0), 1, max_row_count)


def _find_first_row_offset(file: BufferedReader, scan: CsvScan) -> int:
    skip_to_rows(file, scan.skip_lines)
    return file.tell()


def _find_next_row_offset(file: BinaryIO, boundary: SplitBoundary, scan: CsvScan) -> int:
    file.seek(boundary.offset)
    is_in_quotes = boundary.is_in_quotes
    for line in file:
        is_in_quotes ^= line.count(b'"') % 2 == 1
        if not (is_in_quotes and scan.has_quotes):
            break
    return file.tell()


def _read_blocks(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    file.seek(start)
    for offset in range(start, end, _BLOCK_BYTES):
        yield file.read(min(_BLOCK_BYTES, end - offset))

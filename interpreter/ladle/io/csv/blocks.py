"""Reads the data rows of a UTF-8 CSV file as bytes: all of them in blocks, a sample, or the last few."""

import os
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader

from ladle.engines.csv_tables import has_odd_quotes, read_rows, skip_to_rows
from ladle.file_content import count_bytes, open_content
from ladle.io.csv.dialect import STANDARD_QUOTE, Dialect
from ladle.io.csv.records import iter_lines, iter_rows
from ladle.io.text_rows import Row, is_blank_row
from ladle.io.thresholds import get_load_thresholds
from ladle.lazy_regex import compile_lazily
from ladle.limits import MAX_CELL_BYTES
from ladle.plan.operators import CsvScan
from ladle.thread_pool import map_in_threads

_BARE_RETURN = compile_lazily(rb"\r(?!\n)")
_INITIAL_TAIL_BYTES = 1024
_SKIPPED_BLOCK_BYTES = 1 << 18
_THREAD_COUNT = min(4, os.process_cpu_count() or 1)  # More threads only contend for the GIL.


def is_small_scan(scan: CsvScan) -> bool:
    return count_bytes(scan.content) <= get_load_thresholds().max_small_file_bytes


def iter_blocks(scan: CsvScan, min_bytes: int | None = None) -> Iterator[bytes]:
    """Yield the data rows in blocks that end with a newline. Every block but the last has at least `min_bytes`."""
    block_bytes = min_bytes or get_load_thresholds().prescan_block_bytes
    with open_content(scan.content) as file:
        skip_to_rows(file, scan.skip_lines)
        while block := read_rows(file, block_bytes, scan):
            yield _terminate_line(block)


def advance_to_row(file: BufferedReader, offset: int, scan: CsvScan) -> int:
    """Move `file` from the start of a row to that of the first row near `offset`, never back. Return its position."""
    if scan.has_quoted_newlines:  # Only the quotes before a newline show whether it ends a row.
        while file.tell() < offset and read_rows(file, min(offset - file.tell(), _SKIPPED_BLOCK_BYTES), scan):
            pass
    elif offset > file.tell():
        file.seek(offset)
        file.readline(2 * MAX_CELL_BYTES)
    return file.tell()


def _terminate_line(text: bytes) -> bytes:
    return text if text.endswith(b"\n") else text + b"\n"


def has_bare_return(text: bytes) -> bool:
    """Return whether `text` has a carriage return that no newline follows."""
    return b"\r" in text and _BARE_RETURN.search(text) is not None


def map_blocks[T](function: Callable[[bytes], T], blocks: Iterable[bytes]) -> list[T]:
    return map_in_threads(function, blocks, _THREAD_COUNT)


def sample_lines(scan: CsvScan, head_bytes: int, chunk_count: int, chunk_bytes: int) -> bytes:
    """Return newline-terminated rows: the first `head_bytes` of the data rows, then evenly spaced chunks.

    The last of the `chunk_count` chunks is at the end of the file. Each length is rounded up to a whole row.
    """
    with open_content(scan.content) as file:
        skip_to_rows(file, scan.skip_lines)
        file_size = count_bytes(scan.content)
        chunks = [read_rows(file, head_bytes, scan)]
        for chunk_number in range(1, chunk_count + 1):
            advance_to_row(file, file_size * chunk_number // chunk_count - chunk_bytes, scan)
            chunks.append(read_rows(file, chunk_bytes, scan))
    return b"".join(map(_terminate_line, filter(None, chunks)))


def read_last_rows(scan: CsvScan, min_row_count: int) -> list[Row]:
    """Return the last rows of the file, with at least `min_row_count` non-blank ones if it has that many."""
    dialect = Dialect(scan.separator, STANDARD_QUOTE if scan.has_quotes else "")
    with open_content(scan.content) as file:
        skip_to_rows(file, scan.skip_lines)
        data_offset, file_size, tail_bytes = file.tell(), count_bytes(scan.content), _INITIAL_TAIL_BYTES
        while True:
            is_complete = file.seek(max(data_offset, file_size - tail_bytes)) == data_offset
            tail = file.read() if is_complete else file.read().partition(b"\n")[2]
            if has_odd_quotes(tail, scan):  # The tail starts inside a quoted value.
                tail = b'"' + tail
            rows: list[Row] = list(iter_rows(iter_lines(tail.decode(errors="replace")), dialect))
            if is_complete or tail_bytes > MAX_CELL_BYTES // 4:
                return rows
            if len(rows) - sum(map(is_blank_row, rows)) > min_row_count:
                return rows
            tail_bytes *= 4

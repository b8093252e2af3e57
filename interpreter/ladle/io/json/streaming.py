"""Flattens a large JSON Lines file block by block, with no first pass over its records."""

import re
from concurrent.futures import Executor
from pathlib import Path
from typing import IO

import msgspec
import polars as pl

from ladle.io.fragments import InputFile, LineNumbers
from ladle.io.json.cells import CellBuffer, CellRange
from ladle.io.json.flatten import FlatColumn
from ladle.io.json.size_limits import ColumnBudget
from ladle.io.thresholds import get_load_thresholds
from ladle.limits import MAX_JSON_RECORD_BYTES

_PREFIX_BYTES = 1 << 20
_TWO_OBJECT_LINES = re.compile(rb"\{.*\}[\r\n]+\{")


class _IrregularLinesError(Exception):
    """A line is neither empty nor one object."""


def try_stream_records(
    file: InputFile, buffer: CellBuffer, executor: Executor
) -> tuple[list[CellRange], LineNumbers] | None:
    """Return the flattened records of `file`, and their lines.

    Return None, and leave `buffer` as it was, unless `file` is large, in UTF-8, and has an object on each line that is
    not empty. The caller then decodes it as a whole, which also locates any error.
    """
    thresholds = get_load_thresholds()
    if file.content_bytes < thresholds.min_streamed_json_bytes:
        return None
    with file.open_content() as stream:
        if not _TWO_OBJECT_LINES.match(stream.readline(_PREFIX_BYTES) + stream.read(len(b"\r\n{"))):
            return None
        stream.seek(0)
        line_check = executor.submit(_find_object_lines, file.content_path)
        records = FlatColumn(buffer, ColumnBudget(file.label, file.content_bytes))
        try:
            with buffer.begin_transaction():
                while block := _read_block(stream, thresholds.json_block_bytes):
                    records.add_objects(block)
                    if line_check.done():
                        line_check.result()
                if len(lines := line_check.result()) != records.row_count:
                    raise _IrregularLinesError
        except _IrregularLinesError, msgspec.DecodeError, UnicodeDecodeError, pl.exceptions.ComputeError:
            return None
    return list(records.iter_ranges()), lines


def _read_block(stream: IO[bytes], min_bytes: int) -> bytes:
    return stream.read(min_bytes) + stream.readline()


def _find_object_lines(path: Path) -> LineNumbers:
    """Return the numbers of the lines like `{…}`. No value can span two of them, because they have no comma between.

    Raise a `ComputeError` for invalid UTF-8.
    """
    line = pl.first()
    length = line.str.len_bytes()
    is_object = line.str.starts_with("{") & line.str.ends_with("}") & (length <= MAX_JSON_RECORD_BYTES)
    flags = pl.scan_lines(path, glob=False).select(is_object=is_object, is_empty=length == 0).collect()
    if flags["is_object"].all():
        return range(1, flags.height + 1)
    if not (flags["is_object"] | flags["is_empty"]).all():
        raise _IrregularLinesError
    return flags["is_object"].arg_true().cast(pl.Int64) + 1

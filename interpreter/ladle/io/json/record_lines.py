"""The line on which each record of a JSON Lines file starts."""

import polars as pl
from msgspec import Raw

from ladle.io.fragments import LineNumbers
from ladle.io.json.orientation import ArrayTable, ColumnTable, RecordTable


def find_record_lines(
    data: bytes, values: list[Raw], table: RecordTable | ColumnTable | ArrayTable
) -> LineNumbers | None:
    """Return the lines of the rows of `table`, or None unless each row is one line of `data`.

    `values` are the top-level values in `data`.
    """
    has_array_records = isinstance(table, ArrayTable) and len(values) > 1
    if not has_array_records and not (isinstance(table, RecordTable) and table.rows is values):
        return None
    # A value may span lines, or share one. Neither is so if every line is like `{…}`.
    line_count = data.count(b"\n") + (not data.endswith(b"\n"))
    boundary = b"}\r\n{" if data.endswith(b"\r\n") else b"}\n{"
    if len(values) == line_count == data.count(boundary) + 1:
        return range(1, line_count + 1)
    line_lengths = pl.read_lines(data).to_series().str.strip_chars().str.len_bytes()
    is_nonblank = line_lengths > 0
    if line_lengths.filter(is_nonblank).to_list() != list(map(len, values)):
        return None
    return is_nonblank.arg_true().cast(pl.Int64) + 1

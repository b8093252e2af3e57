"""Records the line of every loaded row, in constant space where rows are consecutive lines."""

import zlib
from collections.abc import Sequence

import polars as pl

from ladle.io.fragments import Fragment, LineNumbers
from ladle.plan.row_origin import RowOrigin

# For each jump: the number of rows since the preceding jump, and the number of lines that it passes over.
_JUMP_SCHEMA = {"row_distance": pl.Int64, "skipped_lines": pl.Int64}


def build_row_origins(
    fragments: Sequence[Fragment], file_labels: Sequence[str], row_counts: Sequence[int], empty_rows: pl.Series | None
) -> tuple[RowOrigin, ...]:
    """Return the origin of each of `fragments`, whose plans have `row_counts` rows.

    `empty_rows` has the sorted indexes, in the union of those plans, of the rows that the table lacks.
    """
    origins, start = [], 0
    for fragment, file_label, row_count in zip(fragments, file_labels, row_counts, strict=True):
        lines, empty_count = _list_plan_lines(fragment, row_count), 0
        if empty_rows is not None:
            first_index, end_index = empty_rows.search_sorted(pl.Series([start, start + row_count]))
            empty_count = end_index - first_index
            lines = _remove_rows(lines, empty_rows[first_index:end_index] - start)
        origins.append(_encode_lines(file_label, fragment.sheet, row_count - empty_count, lines))
        start += row_count
    return tuple(origins)


def find_lines(origin: RowOrigin, row_indexes: pl.Series) -> pl.Series:
    """Return the line of each of the rows `row_indexes` of `origin`, or nulls if it has no lines."""
    if origin.first_line is None:
        return row_indexes.clear(len(row_indexes))
    lines = row_indexes + origin.first_line
    if not origin.line_jumps:
        return lines
    jumps = pl.read_csv(zlib.decompress(origin.line_jumps), has_header=False, schema=_JUMP_SCHEMA)
    passed_jump_counts = jumps["row_distance"].cum_sum().search_sorted(row_indexes, side="right")
    return lines + pl.Series([0]).append(jumps["skipped_lines"].cum_sum()).gather(passed_jump_counts)


def _list_plan_lines(fragment: Fragment, row_count: int) -> LineNumbers | None:
    """Return the lines of the `row_count` rows of `fragment.plan`, or None unless the reader has one for each."""
    if fragment.list_row_lines is None:
        return None
    read_count = row_count + (0 if fragment.excluded_rows is None else len(fragment.excluded_rows))
    lines = fragment.list_row_lines(read_count)
    return _remove_rows(lines, fragment.excluded_rows) if len(lines) == read_count else None


def _remove_rows(lines: LineNumbers | None, row_indexes: pl.Series | None) -> LineNumbers | None:
    if lines is None or row_indexes is None or row_indexes.is_empty():
        return lines
    series = pl.int_range(lines.start, lines.stop, eager=True) if isinstance(lines, range) else lines.clone()
    return series.scatter(row_indexes, None).drop_nulls()


def _encode_lines(file_label: str, sheet: str | None, row_count: int, lines: LineNumbers | None) -> RowOrigin:
    if lines is None or not row_count:
        return RowOrigin(file_label, row_count, sheet=sheet)
    first_line, line_jumps = lines[0], b""
    if not isinstance(lines, range) and lines[-1] - first_line >= row_count:
        skipped_lines = lines.diff() - 1
        jump_rows = (skipped_lines > 0).arg_true().cast(pl.Int64)
        columns = [jump_rows - jump_rows.shift(fill_value=0), skipped_lines.gather(jump_rows)]
        jumps = pl.DataFrame(dict(zip(_JUMP_SCHEMA, columns, strict=True)))
        line_jumps = zlib.compress(jumps.write_csv(include_header=False).encode(), level=1)
    return RowOrigin(file_label, row_count, first_line, sheet, line_jumps)

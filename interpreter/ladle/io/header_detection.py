"""Header detection: finding the header among a table's first rows, and naming the columns."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.io.column_names import assign_column_names
from ladle.io.header_rows import join_header_rows
from ladle.io.text_rows import (
    DATE_CELL,
    MAX_PREAMBLE_ROWS,
    PERIOD_CELL,
    Row,
    find_modal_width,
    get_column_cells,
    get_nonblank_cells,
    has_groups,
    is_blank_row,
    is_numeric_cell,
    is_placeholder_cell,
    is_quantity_cell,
    is_ruler_row,
    is_word_cell,
)
from ladle.limits import MAX_COLUMNS
from ladle.notes import Note, NoteKind
from ladle_grammar.ast import ReadOptions

HEAD_ROWS = 60  # The number of rows, after the skipped ones, that header detection needs.
_COMPARED_ROWS = 6
_MAX_TITLE_ROWS = 4
_MIN_ROWS_PER_OUTLIER = 4


class EmptyInputError(LadleError):
    """A file or sheet contains no values."""


class Header(NamedTuple):
    """The result of header detection."""

    data_start: int  # The index of the first data row.
    names: tuple[str, ...]
    unnamed_indexes: tuple[int, ...]  # The columns whose names are generated.
    skipped_rows: int
    rows: tuple[Row, ...]  # The header as the file has it. There is no row if the names are generated.
    notes: tuple[Note, ...]

    @property
    def has_header(self) -> bool:
        return bool(self.rows)

    @property
    def named_width(self) -> int:
        """The column count up to the last named column. A row with fewer cells is incomplete."""
        return max(set(range(len(self.names))).difference(self.unnamed_indexes), default=len(self.names) - 1) + 1


def detect_header(
    label: str, rows: Sequence[Row], options: ReadOptions, first_line: int = 1, separator: str | None = None
) -> Header:
    """Find the header in `rows` and name the columns.

    `rows` are the first rows of the table: those to skip, and `HEAD_ROWS` more if there are that many. `first_line`
    is the line number of `rows[0]`, for messages. `separator` is given if it was detected, and so may be wrong.
    """
    if options.header_rows is not None and (options.header is False or not options.header_rows):
        cause = f"`with {format_count(options.header_rows, 'header row')}` is invalid"
        reason = "it contradicts `with no header`" if options.header_rows else "for none, type `with no header`"
        raise LadleError(f"{cause}: {reason}.", code=ErrorCode.INVALID_ARGUMENT)
    nonblank_indexes = [index for index in range(options.skip_rows or 0, len(rows)) if not is_blank_row(rows[index])]
    if not nonblank_indexes:
        skip_text = f" after its first {format_count(options.skip_rows, 'row')}" if options.skip_rows else ""
        error_class = EmptyInputError if all(map(is_blank_row, rows)) else LadleError
        raise error_class(f"{label} is empty{skip_text}: it has no header and no rows.", code=ErrorCode.EMPTY_FILE)
    ruler_indexes = [index for index in nonblank_indexes if is_ruler_row(rows[index])]
    if ruler_indexes and any(len(row) > 1 and not is_ruler_row(row) for row in rows):
        nonblank_indexes = [index for index in nonblank_indexes if index not in ruler_indexes] or nonblank_indexes
    nonblank_indexes = nonblank_indexes[:HEAD_ROWS]
    sample = [rows[index] for index in nonblank_indexes]
    may_have_titles = options.skip_rows is None and options.header is not False
    title_count, is_certain = _count_title_rows(sample) if may_have_titles else (0, True)
    is_detected = options.header is None and options.header_rows is None
    has_header = not _is_first_row_data(sample[title_count:]) if is_detected else options.header is not False
    if (may_have_titles or is_detected) and (title_count or not _is_plain_table(sample)):
        from ladle.io.readings.headers import RivalHeaders  # Deferred: a plain table has no second reading.

        rivals = RivalHeaders(label, rows, nonblank_indexes, first_line, options)
        title_count = rivals.choose_start(title_count, separator, has_header=has_header, is_certain=is_certain)
    sample, top_index = sample[title_count:], nonblank_indexes[title_count]
    notes = []
    if title_count:
        notes.append(
            Note(NoteKind.SKIPPED_COUNT, f"Left out {format_count(title_count, 'title row')} above the header.")
        )
    if not has_header:
        if is_detected:
            text = "The first row looks like data, so it is not the header. If it is, add `with a header`."
            notes.append(Note(NoteKind.HEADER, text))
        width = _find_headerless_width(sample, allows_outliers=is_detected or options.skip_malformed_rows)
        names, unnamed, _ = assign_column_names(_check_width(label, [""] * width))
        return Header(top_index, names, unnamed, top_index, (), tuple(notes))
    header_rows = sample[: options.header_rows or 1]
    if len(header_rows) < (options.header_rows or 1):
        cause = f"{label} does not have {options.header_rows:,} rows for the header."
        raise LadleError(cause, code=ErrorCode.INVALID_ARGUMENT)
    cells = join_header_rows(header_rows)
    has_row_labels = not options.fixed_widths and _has_row_labels(cells, sample[len(header_rows) :], options)
    if is_detected and len(sample) > 1 and len(sample[1]) != len(cells):
        from ladle.io.header_alignment import reject_shifted_names

        reject_shifted_names(label, sample, top_index, first_line, has_row_labels=has_row_labels)
    if has_row_labels:
        cells, header_rows = ["", *cells], [["", *row] for row in header_rows]
        notes.append(Note(NoteKind.HEADER, "The header is one name short of every row, so the first column has none."))
    elif is_detected:
        notes += _describe_uncertain_header(sample)
    names, unnamed, naming_notes = assign_column_names(_check_width(label, cells))
    data_start = nonblank_indexes[title_count + len(header_rows) - 1] + 1
    if data_start in ruler_indexes and len(names) > 1 and not options.keep_empty_rows:
        data_start += 1
        notes.append(Note(NoteKind.SKIPPED_COUNT, "Left out the ruler below the header."))
    return Header(data_start, names, unnamed, top_index, tuple(header_rows), (*notes, *naming_notes))


def _check_width(label: str, cells: Row) -> Row:
    if len(cells) > MAX_COLUMNS:
        cause = f"{label} has {len(cells):,} columns, and Ladle takes at most {MAX_COLUMNS:,}."
        raise LadleError(cause, code=ErrorCode.LIMIT_EXCEEDED)
    return cells


def _is_plain_table(sample: Sequence[Row]) -> bool:
    """Return whether each row below the first has the first's width, and a number that cannot be a column's name."""
    width = len(sample[0])
    if len(sample) > 1 and has_groups(sample[0] if not sample[1][0] else sample[0][:-1]):
        return False  # The numbers of the second row may name the members of the groups.
    return all(len(row) == width and any(map(is_quantity_cell, row)) for row in sample[1:MAX_PREAMBLE_ROWS])


def _find_headerless_width(sample: Sequence[Row], *, allows_outliers: bool) -> int:
    """Return the width of the widest row or, if such rows are rare outliers, the most frequent width."""
    width = find_modal_width(sample)
    long_row_count = sum(len(row) > width for row in sample)
    is_regular = width > 1 and sum(len(row) == width for row in sample) >= _MIN_ROWS_PER_OUTLIER * long_row_count
    return width if allows_outliers and is_regular else max(map(len, sample))


def _has_row_labels(header: Row, below: Sequence[Row], options: ReadOptions) -> bool:
    """Return whether every row has one cell more than `header`, and that is not just a trailing separator."""
    if options.has_end_clause:
        below = [row for row in below if len(row) > 1]
    if any(len(row) != len(header) + 1 for row in below) or not any(row[-1].strip() for row in below):
        return False
    # Below a single name, the rows may instead be one column of lists or of numbers with a separator.
    labels = [row[0] for row in below]
    is_counter = labels == [str(number) for number in range(1, len(labels) + 1)]
    return len(header) > 1 or (len(set(labels)) == len(labels) > 1 and (is_counter or all(map(is_word_cell, labels))))


def _describe_uncertain_header(sample: Sequence[Row]) -> list[Note]:
    if all(map(is_numeric_cell, get_nonblank_cells(sample[0]))):
        return [Note(NoteKind.HEADER, "The header has only numbers or dates. If they are data, add `with no header`.")]
    if _is_header_uncertain(sample):
        text = "The header has numbers just where the rows do. If it is data, add `with no header`."
        return [Note(NoteKind.HEADER, text)]
    return []


def _count_title_rows(sample: Sequence[Row]) -> tuple[int, bool]:
    """Return the number of title rows above the header, and whether that number is certain.

    A leading row with a single value is a title only if the table below it is wider.
    """
    count = next(
        (index for index, row in enumerate(sample) if len(get_nonblank_cells(row)) > 1 and not _is_comment(row)), 0
    )
    if not count:
        return 0, True
    last_title, header, below = sample[count - 1], sample[count], sample[count + 1 :]
    has_same_width = len(last_title) == len(header)
    is_all_text = not any(map(is_numeric_cell, header))
    if has_same_width and len(header) == 2 and not last_title[0].strip():
        # The last "title" may be the header of an unnamed index and one column.
        return (count, False) if is_all_text else (count - 1, True)
    is_data = _is_first_row_data(sample[count:])
    indented = [index for index, row in enumerate(sample[:count]) if len(row) == 2 and not row[0].strip()]
    if is_data and len(header) == 2 and indented:
        return indented[-1], True  # The rows between that header and the data are section headings.
    wide_row_count = sum(len(get_nonblank_cells(row)) > 1 for row in below)
    is_wider = wide_row_count >= min(3, len(below) / 2)
    is_list = count > _MAX_TITLE_ROWS or any(is_numeric_cell(get_nonblank_cells(row)[0]) for row in sample[1:count])
    if is_list and wide_row_count < len(below) / 2:
        return 0, True  # A one-column list in which a few rows have a comment in a second column.
    if is_data or not (below or is_all_text):
        return (count - 1 if is_wider else 0), True  # The first wide row is data, so the row above is the header.
    if is_wider:
        return (count if below or count < 3 else 0), True
    is_sparse = is_all_text and all(len(row) > 1 for row in below)
    return (count, count == 1) if is_sparse else (0, True)


def _is_comment(row: Row) -> bool:
    """Return whether `row` is a `# ` comment line that was split at separators in its text."""
    return row[0].startswith("# ") and any(cell.startswith(" ") for cell in row[1:])


def _is_first_row_data(sample: Sequence[Row]) -> bool:
    """Return whether the first row is data: it is numeric in the same columns as the rows below it.

    Dates, years, consecutive integers and increasing sizes are taken as column names, unless the rows below follow
    the same pattern.
    """
    first, below = sample[0], sample[1:_COMPARED_ROWS]
    numeric_cells = [cell for cell in first if is_numeric_cell(cell)]
    if not numeric_cells or not below:
        return len(numeric_cells) == len(first) and not all(map(PERIOD_CELL.fullmatch, numeric_cells))
    if not _matches_numeric_columns(sample):
        return False
    if is_numeric_cell(first[0]) and len(numeric_cells) < len(get_nonblank_cells(first)):
        return True
    for looks_like_names in (_has_only_dates, _has_only_periods, _has_consecutive_integers):
        if looks_like_names(first):
            return all(map(looks_like_names, below))
    if _has_increasing_integers(first):
        return len(below) > 2 and all(map(_has_increasing_integers, below))
    return True


def _is_header_uncertain(sample: Sequence[Row]) -> bool:
    """Return whether a first row that was taken as the header could be data. Several years or dates rule that out."""
    if len(sample) < 2 or not _matches_numeric_columns(sample):
        return False
    return not (_has_only_periods(sample[0]) and sum(map(is_numeric_cell, sample[0])) > 1)


def _matches_numeric_columns(sample: Sequence[Row]) -> bool:
    """Return whether the first row has numeric cells, and in exactly the columns where the rows below have them."""
    for index, cell in enumerate(sample[0]):
        column = get_column_cells(sample[1:_COMPARED_ROWS], index)
        if column and is_numeric_cell(cell) != any(map(is_numeric_cell, column)):
            is_missing = not cell.strip() or (not cell.istitle() and is_placeholder_cell(cell))
            if index == 0 or not is_missing:
                return False
    return any(map(is_numeric_cell, sample[0]))


def _has_only_periods(row: Row, pattern: re.Pattern[str] = PERIOD_CELL) -> bool:
    """Return whether `row` has numeric cells and all match `pattern`, which by default accepts years and dates."""
    numeric_cells = list(filter(is_numeric_cell, row))
    return bool(numeric_cells) and all(map(pattern.fullmatch, numeric_cells))


def _has_only_dates(row: Row) -> bool:
    return _has_only_periods(row, DATE_CELL)


def _has_consecutive_integers(row: Row) -> bool:
    integers = _parse_small_integers(row)
    return {right - left for left, right in pairwise(integers)} == {1} or integers == [0]


def _has_increasing_integers(row: Row) -> bool:
    """Return whether `row` is a name followed by three or more increasing integers, such as `Item,36,38,40`."""
    integers = _parse_small_integers(row)
    is_increasing = all(left < right for left, right in pairwise(integers))
    return len(integers) > 2 and is_increasing and not is_numeric_cell(row[0])


def _parse_small_integers(row: Row) -> list[int]:
    """Return the numeric cells of `row` as integers if all have at most nine digits, and otherwise an empty list."""
    numeric_cells = list(filter(is_numeric_cell, row))
    return list(map(int, numeric_cells)) if all(cell.isdigit() and len(cell) < 10 for cell in numeric_cells) else []

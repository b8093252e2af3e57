"""The one score by which readings are compared, and the rule for when two are close.

A reading's irregularity adds up what is odd about its header, its data rows and the rows that it leaves out. It is 0
for evident names above rows of one width. The unit is one word above a column of numbers.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ladle.io.header_rows import join_header_rows
from ladle.io.readings.evidence import (
    find_value_indexes,
    has_key_column,
    measure_name_evidence,
    measure_note_evidence,
    measure_title_evidence,
)
from ladle.io.readings.reading import Reading, TableSample
from ladle.io.readings.vocabulary import is_label, is_unit, is_usual_name
from ladle.io.text_rows import Row, find_modal_width, get_column_cells, get_nonblank_cells, is_blank_row

_CLOSE_MARGIN = 0.25
_MAX_COMPARED_ROWS = 100

# What a reading pays for each departure from a plain table. An oddity with no constant of its own costs 1.
_EXTRA_HEADER_ROW = 1.5
_GAP_IN_HEADER = 2.0
_HEADER_ROWS_OF_TWO_WIDTHS = 2.5
_UPPER_ROW_WITHOUT_GROUPS = 1.5
_UNNAMED_LAST_COLUMNS = (0, 1, 1.5)  # By their count.
_OMITTED_START = 2.0  # For rows of several values. A title of one value is free.
_OMITTED_START_APART = 1.0
_OMITTED_DATA_ROW = 1.5
_OMITTED_DETAIL_ROW = 0.25
_OMITTED_GROUP_NAME = 2.5
_OMITTED_END = 2.5
_OMITTED_END_APART = 1.0


def find_close_readings(default: Reading, rivals: Iterable[Reading], disputed: Collection[int] = ()) -> list[Reading]:
    """Return the `rivals` that are about as regular as `default` or more so, the most regular first."""
    scores = {rival: measure_irregularity(rival, disputed) for rival in rivals}
    limit = measure_irregularity(default, disputed) + _CLOSE_MARGIN if scores else 0
    return sorted((rival for rival, score in scores.items() if score < limit), key=scores.__getitem__)


def measure_irregularity(reading: Reading, disputed: Collection[int] = ()) -> float:
    """Return the score of `reading`. `disputed` has the positions of the rows that may be names: no other costs."""
    sample, positions = reading.sample, reading.data_positions
    data_rows = sample.rows[positions.start : positions.stop][:_MAX_COMPARED_ROWS]
    # Leaving out a row of names does not explain it, except for the first row, which may be a title.
    omitted = range(sample.first_wide_position + 1, reading.start if reading.header_row_count else 0)
    unused_names = [position for position in disputed if position in positions or position in omitted]
    return (
        reading.bias
        + _measure_header(reading, data_rows)
        + _measure_widths(reading.header_rows, data_rows)
        + sum(_measure_unused_names(sample, position) for position in unused_names)
        + _measure_last_title(reading)
        + _measure_omitted_start(reading, data_rows)
        + _measure_omitted_end(reading, data_rows)
    )


def _measure_header(reading: Reading, data_rows: Sequence[Row]) -> float:
    rows = reading.header_rows
    if not rows:
        return 1
    names = join_header_rows(rows)
    named = get_nonblank_cells(names)
    unnamed = [index for index, name in enumerate(names) if not name.strip() and _is_filled_column(data_rows, index)]
    last_count = sum(is_blank_row(names[index:]) for index in unnamed)
    # An index may have no name, unless that is alone in the next row, where pandas puts it below several header rows.
    has_unnamed_index = 0 in unnamed and (len(rows) == 1 or not is_blank_row(data_rows[0][1:]))
    inner_count = len(unnamed) - last_count - has_unnamed_index
    missing_evidence = max(1 - reading.sample.measure_name_evidence(reading.start), 0)
    is_units_row = reading.start > 0 and any(map(is_unit, get_nonblank_cells(rows[0][1:])))
    return (
        min(missing_evidence, 2 if reading.start else 1)
        + min(inner_count, 2)
        + _UNNAMED_LAST_COLUMNS[min(last_count, 2)]
        + min(len(named) - len(set(named)), 2) / 2
        + is_units_row
        + measure_title_evidence(rows[0], data_rows)
        + (_measure_joined_rows(reading, data_rows) if len(rows) > 1 else 0)
    )


def _measure_joined_rows(reading: Reading, data_rows: Sequence[Row]) -> float:
    """Return the cost of a header having several rows. An upper row that names groups has gaps or repeats."""
    sample, rows = reading.sample, reading.header_rows
    lower_positions = range(reading.start + 1, reading.data_positions.start)
    has_no_units = _is_complete(rows[0]) and not any(map(find_value_indexes, data_rows))
    is_padded_detail = all(rows[0][:2]) and not rows[0][-1] and _is_complete(rows[-1])
    return (
        _EXTRA_HEADER_ROW * len(lower_positions)
        + _GAP_IN_HEADER
        * sum(sample.is_apart(position) and bool(sample.rows[position][0]) for position in lower_positions)
        + _HEADER_ROWS_OF_TWO_WIDTHS * (len(set(map(len, rows))) > 1)
        + _UPPER_ROW_WITHOUT_GROUPS * (has_no_units or is_padded_detail)
        + sum(is_label(row[0]) for row in rows)
    )


def _is_complete(names: Row) -> bool:
    return len(set(get_nonblank_cells(names))) == len(names)


def _is_filled_column(rows: Sequence[Row], index: int) -> bool:
    return 2 * len(get_column_cells(rows, index)) > len(rows)


def _measure_widths(header_rows: Sequence[Row], data_rows: Sequence[Row]) -> float:
    if not data_rows:
        return 0
    modal_width, max_width = find_modal_width(data_rows), max(map(len, data_rows))
    width = max(map(len, header_rows), default=modal_width)
    irregular_share = sum(len(row) != modal_width for row in data_rows) / len(data_rows)
    surplus_count = sum(_is_filled_column(data_rows, index) for index in range(width, min(modal_width, width + 2)))
    has_unused_name = any(not is_blank_row(row[max_width:]) for row in header_rows)
    return irregular_share + surplus_count + has_unused_name


def _measure_unused_names(sample: TableSample, position: int) -> float:
    """Return how much the row at `position` looks like names. A lower header row is blank below a merged name."""
    evidence, context = sample.measure_name_evidence(position), sample.get_context(position)
    if evidence < 0:
        return 0
    return evidence + (not sample.rows[position][0].strip() and len(get_column_cells(context, 0)) == len(context)) / 2


def _measure_last_title(reading: Reading) -> float:
    """Return the evidence that the row just above the table is no title, but names its groups or is a value."""
    if not reading.start or reading.sample.is_apart(reading.start):
        return 0
    *titles, title, first_row = reading.sample.rows[: reading.start + 1]
    if len(title) == 1:
        is_one_word = " " not in title[0].strip()
        has_lowercase_names = any(map(str.islower, first_row)) and not title[0].islower()
        return (is_one_word + has_lowercase_names) / 2
    if len(title) != len(first_row):
        return 0
    index, *other_indexes = (index for index, cell in enumerate(title) if cell.strip())
    if other_indexes:
        return other_indexes[-1] > len(other_indexes)  # There are gaps between the values.
    is_indented = not is_blank_row(first_row[:index]) and not get_column_cells(titles, index)
    below = [row[index : index + 2] for row in reading.sample.get_context(reading.start)]
    is_above_numbers = index + 1 < len(title) and measure_name_evidence(first_row[index : index + 2], below) >= 2
    return _OMITTED_GROUP_NAME * (is_indented and is_above_numbers)


def _measure_omitted_start(reading: Reading, data_rows: Sequence[Row]) -> float:
    """Return the cost of the rows of several values above the table. Those that look like data cost the most."""
    sample = reading.sample
    omitted_rows = [row for row in sample.rows[: reading.start] if len(get_nonblank_cells(row)) > 1]
    if not omitted_rows:
        return 0
    (first, *rest), width = omitted_rows, len(sample.rows[reading.start])
    title_evidence = measure_title_evidence(first, rest or data_rows)
    if len(rest) > 1 and not title_evidence and _is_table(first, rest):
        return math.inf  # Both tables are offered when the rows are searched for a second header.
    is_apart, layouts = sample.is_apart(reading.start), set(map(find_value_indexes, data_rows))
    unlabelled_rows = [row for row in rest if not is_label(row[0])]
    data_row_count = sum(find_value_indexes(row) in layouts - {()} for row in unlabelled_rows)
    if () not in layouts and not data_row_count:  # Rows without the table's numbers are evidence of a preamble.
        row_cost = -_OMITTED_DETAIL_ROW * min(len(rest), 2)
    else:
        full_row_count = sum(len(row) == width and all(row) for row in unlabelled_rows)
        row_cost = full_row_count * (_OMITTED_DETAIL_ROW if len(first) == 2 else 1)
        row_cost += data_row_count * (_OMITTED_DETAIL_ROW if is_apart else _OMITTED_DATA_ROW)
    has_usual_names = len(first) == width < 2 * sum(map(is_usual_name, first)) and not is_label(first[0])
    base_cost = _OMITTED_START_APART if is_apart else _OMITTED_START
    return base_cost - title_evidence / 2 + row_cost + has_usual_names + (len(data_rows) < 2)


def _is_table(header: Row, rows: Sequence[Row]) -> bool:
    ((_, modal_count),) = Counter(map(find_value_indexes, rows)).most_common(1)
    is_regular = 3 * modal_count > 2 * len(rows) and all(len(row) <= len(header) for row in rows)
    return is_regular and not has_key_column(rows) and measure_name_evidence(header, rows) >= 1


def _measure_omitted_end(reading: Reading, data_rows: Sequence[Row]) -> float:
    """Return the cost of the rows below the table. Below a blank row, any note speaks for those beside it."""
    if reading.end is None:
        return 0
    is_apart = reading.sample.is_apart(reading.end)
    rows = reading.sample.rows[reading.end : None if is_apart else reading.end + 1]
    evidence = measure_note_evidence(rows[0], data_rows) and max(measure_note_evidence(row, data_rows) for row in rows)
    return (_OMITTED_END_APART if is_apart else _OMITTED_END) - evidence

"""How strongly the cells of a row suggest that it is a header, a title or a footnote, and not data.

Evidence is in the unit of `irregularity`: 1 is as much as one word above a column of numbers.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, groupby

from ladle.io.readings.vocabulary import (
    BOOLEAN_WORDS,
    DETAIL_START_WORDS,
    NAME_WORDS,
    VALUE_NAMES,
    count_name_words,
    is_label,
    is_note_start,
    is_number_substitute,
    is_title,
    is_unit,
    is_usual_name,
    split_words,
)
from ladle.io.text_rows import (
    PERIOD_CELL,
    Row,
    get_column_cells,
    get_nonblank_cells,
    has_groups,
    is_numeric_cell,
    is_placeholder_cell,
    is_quantity_cell,
)
from ladle.lazy_regex import compile_lazily

_YEAR = compile_lazily(r"\b(?:19|20)[0-9]{2}\b")
_DETAIL = compile_lazily(r"[^\W\d][^\d:]*: +\w")  # As in `Branch: Central`.
_RANGE = compile_lazily(r"\s*[0-9]{1,3} ?- ?[0-9]{1,3}\s*")
_TEXT_NAME_WEIGHT = 0.75  # For a usual name above other words.
_OUTLIER_WEIGHT = 0.4  # For a word that is unlike all those below it.
_MIN_CATEGORY_CELLS = 6
_MIN_CELLS_PER_NAME = 8  # A column in which more values end like names makes a name no evidence.
_MAX_ABBREVIATION_LENGTH = 3
_MAX_KEY_ROWS = 8
_MAX_COMPARED_COLUMNS = 100
_MIN_SENTENCE_WORDS = 4
_MAX_NOTE_MARK_LENGTH = 3


def is_value_cell(cell: str) -> bool:
    """Return whether `cell` is a number, a date, a time, or a period such as `2020 Q1`."""
    return is_numeric_cell(cell) or (cell[:4].isdigit() and cell[4:5] == " " and bool(PERIOD_CELL.fullmatch(cell)))


def find_value_indexes(row: Row) -> tuple[int, ...]:
    return tuple(index for index, cell in enumerate(row) if is_value_cell(cell))


def has_key_column(rows: Sequence[Row]) -> bool:
    """Return whether `rows` are pairs of a name and a value, such as `Currency,EUR`."""
    keys = get_column_cells(rows[:_MAX_KEY_ROWS], 0)
    has_pairs = all(len(get_nonblank_cells(row)) < 3 for row in rows[:_MAX_KEY_ROWS])
    return (
        has_pairs
        and len(set(keys)) == len(keys)
        and 3 * sum(count_name_words([key]) > 0 for key in keys) >= len(keys) > 0
    )


def is_evident_data(row: Row) -> bool:
    """Return True only if `measure_name_evidence` is negative for `row` in any context. This is much faster."""
    return bool(row[0]) and any(
        is_quantity_cell(cell) and not _RANGE.fullmatch(cell) for cell in row[:_MAX_COMPARED_COLUMNS]
    )


def measure_name_evidence(row: Row, context: Sequence[Row], header: Row = ()) -> float:
    """Return the evidence that `row` names the columns of the data rows `context`, or a negative number if against.

    A number is decisive against it, unless it is a year, a date or a range above other numbers. `header` is the
    row that names the columns otherwise. If `row` completes that, it may have any integers and recurring values.
    """
    completes_header = bool(header) and _is_lower_header_row(row, context, header)
    numeric_rows = _drop_name_rows(context)
    is_below_key_header = len(header) == 2 and header[1].strip().lower() in VALUE_NAMES and bool(row[0])
    trusts_vocabulary = not (is_below_key_header or has_key_column(context))
    weights: dict[str, float] = {}
    period_count = recurring_count = 0
    for index, cell in enumerate(row[:_MAX_COMPARED_COLUMNS]):
        if is_placeholder_cell(cell):
            continue
        column = [value for value in get_column_cells(numeric_rows, index) if not is_placeholder_cell(value)]
        if completes_header and (cell.isdecimal() or cell in column):
            weights[cell] = 0.5
        elif is_numeric_cell(cell) and not (_RANGE.fullmatch(cell) and not any(map(_RANGE.fullmatch, column))):
            if not PERIOD_CELL.fullmatch(cell) or 2 * sum(map(bool, map(PERIOD_CELL.fullmatch, column))) > len(column):
                return -1
            period_count += all(map(is_value_cell, column))
        elif cell in column:
            recurring_count += 1
        else:
            weights[cell] = _measure_name_cell(cell, column, trusts_vocabulary=trusts_vocabulary)
    cells = get_nonblank_cells(row)
    name_count = sum(weights.get(cell, 0) > 0 and is_usual_name(cell) for cell in cells)
    evidence = sum(weights.values()) + min(period_count, 2) / 2 - recurring_count
    if list(weights.values()).count(_TEXT_NAME_WEIGHT) == 1 and name_count == 1 and (len(cells) > 2 or evidence > 1):
        evidence -= _TEXT_NAME_WEIGHT  # One value may happen to end like a name.
    return evidence + (name_count == len(cells) > 1)


def _is_lower_header_row(row: Row, context: Sequence[Row], header: Row) -> bool:
    """Return whether `row` alone is blank below the first name of `header`, whose other names are those of groups."""
    named_cells = [cell for index, cell in enumerate(header) if get_column_cells(context, index)]
    is_below_merged_name = not row[0] and bool(header[0]) and len(get_column_cells(context, 0)) == len(context)
    return is_below_merged_name and has_groups(named_cells) and len(get_nonblank_cells(row)) > 1


def _drop_name_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """Return `rows` without those that have no number, if they are at the top, as header rows are, or are few."""
    has_values = [any(map(is_value_cell, row)) for row in rows]
    if not any(has_values):
        return rows
    start = has_values.index(True)
    if 3 * has_values[start:].count(False) >= len(rows) - start:
        return rows[start:]
    return list(compress(rows, has_values))


def _measure_name_cell(cell: str, column: Sequence[str], *, trusts_vocabulary: bool) -> float:
    is_name = trusts_vocabulary and is_usual_name(cell)
    if column and all(map(is_value_cell, column)):
        if is_number_substitute(cell):
            return 0
        if cell.lstrip(" <>~≤≥±")[:1].isdigit():  # A qualified number, such as `<5` or `12 kg`.
            return 0.5
        return 1 + (len(column) > 1 and (is_name or (trusts_vocabulary and is_unit(cell))))
    if len(column) > 1 and all(map(is_code, column)):
        return -0.5 if is_code(cell) else 0.5 + is_name
    is_lone_name = is_name and _MIN_CELLS_PER_NAME * sum(map(is_usual_name, column)) <= len(column)
    return _TEXT_NAME_WEIGHT * is_lone_name + _OUTLIER_WEIGHT * (trusts_vocabulary and _is_outlier(cell, column))


def _is_outlier(cell: str, column: Sequence[str]) -> bool:
    """Return whether `column` has one style of text that `cell` lacks, or has categories of which `cell` is none."""
    if len(column) < 2:
        return False
    counts = Counter(column)
    is_unsorted = len(list(groupby(column))) > len(counts)  # In a sorted column, the first value may well be alone.
    return (
        (len(column) >= _MIN_CATEGORY_CELLS and min(counts.values()) > 1 and is_unsorted)
        or (cell[0].isupper() and all(value[0].islower() for value in counts))
        or (len(cell) > _MAX_ABBREVIATION_LENGTH and cell.isupper() and not any(map(str.isupper, counts)))
        or (len(column) > 2 and " " not in cell and all(" " in value.strip() for value in counts))
        or (len(column) > 2 and not _is_flag(cell) and all(map(_is_flag, counts)))
    )


def _is_flag(cell: str) -> bool:
    """Return whether `cell` is a boolean or an abbreviation, such as `yes`, `F` or `USD`."""
    return cell.lower() in BOOLEAN_WORDS or (len(cell) <= _MAX_ABBREVIATION_LENGTH and cell.isupper())


def is_code(cell: str) -> bool:
    """Return whether `cell` has a digit, or is an address, as few names do."""
    return "@" in cell or "://" in cell or any(map(str.isdigit, cell))


def measure_title_evidence(row: Row, below: Sequence[Row] = ()) -> float:
    """Return the evidence that `row` is a title or a detail above the table, such as `Account:,1234`."""
    cells = get_nonblank_cells(row)[:_MAX_COMPARED_COLUMNS]
    if is_label(cells[0]) and not all(map(is_label, cells)):
        return 2
    first, *others = phrases = [split_words(cell) for cell in cells]
    spaced_count = sum(cell.startswith(" ") for cell in cells[1:])
    signs = (
        any(": " in cell and _DETAIL.match(cell) for cell in cells),
        is_title(first),
        any(words[0] in DETAIL_START_WORDS and words[-1] not in NAME_WORDS for words in phrases if words),
        spaced_count > 0 and (spaced_count < len(others) or len(first) > 1),  # The separators are punctuation.
        any(
            _YEAR.search(cell) and not any(map(is_value_cell, get_column_cells(below, index)))
            for index, cell in enumerate(row[:_MAX_COMPARED_COLUMNS])
        ),
    )
    has_only_phrases = all(" " in cell.strip() and not is_usual_name(cell) for cell in cells)
    is_above_words = bool(below) and not any(" " in cell.strip() or is_value_cell(cell) for cell in below[0])
    return min(sum(signs), 2) or (has_only_phrases and is_above_words) / 2


def measure_note_evidence(row: Row, context: Sequence[Row]) -> float:
    """Return the evidence that `row` is a footnote below the data rows `context`, or 0 if it may well be data."""
    cells = get_nonblank_cells(row)
    index, text = row.index(cells[0]), cells[0].strip()
    column = get_column_cells(context, index)
    is_numbered = len(cells) == 2 and len(text) <= _MAX_NOTE_MARK_LENGTH and cells[1].count(" ") > 1
    if is_numbered:  # As in `1,"Not final yet."`.
        return 0 if any(cell.count(" ") > 1 for cell in get_column_cells(context, row.index(cells[1]))) else 0.5
    is_prose = all(cell.startswith(" ") for cell in cells[1:])  # Unquoted separators split it.
    is_among_numbers = bool(column) and all(map(is_value_cell, column))
    if is_numeric_cell(text):
        return 0
    if not (is_prose or (len(cells) == 2 and is_label(text))):  # As in `Closing balance,,1200`, below dates.
        return 1.5 if is_among_numbers and len(cells) < len(row) and not is_placeholder_cell(text) else 0
    if is_note_start(text) and not any(map(is_note_start, column)):
        is_among_phrases = 2 * sum(cell.count(" ") > 1 for cell in column) > len(column)
        return 1.5 if is_among_phrases and not all(any(map(is_value_cell, other)) for other in context) else 3
    if len(cells) > 1 and not (is_label(text) and not any(map(is_label, column))):
        return 0
    is_sentence = text.count(" ") >= max(_MIN_SENTENCE_WORDS - 1, *(2 * cell.count(" ") for cell in column), 0)
    return 0.5 + is_among_numbers + is_label(text) + is_sentence * (1 + text.endswith("."))

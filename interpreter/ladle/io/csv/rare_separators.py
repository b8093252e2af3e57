"""The readings of a file under spaces, fixed widths and rare separators. They are offered, and never chosen."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from ladle.formatting import format_list
from ladle.io.csv.dialect import RARE_SEPARATORS, Dialect
from ladle.io.csv.records import iter_lines, sample_rows
from ladle.io.inference.datetime_detection import ENGLISH_NAMES_BY_MONTH
from ladle.io.readings.evidence import is_code
from ladle.io.readings.irregularity import find_close_readings
from ladle.io.readings.reading import Reading, TableSample, build_choice_error, format_skip_clause
from ladle.io.text_rows import (
    DATE_CELL,
    MAX_PREAMBLE_ROWS,
    Row,
    is_name_row,
    is_numeric_cell,
    is_numeric_column,
    is_ruler_row,
)
from ladle.lazy_regex import compile_lazily
from ladle_grammar.ast.read_options import format_separator_clause

_MIN_WIDE_COLUMNS = 4
_MIN_ALIGNED_ROWS = 3
_MAX_LINE_LENGTH = 1000
_COLUMN_GAP = compile_lazily(r"\S {2,}(?=\S)")
_TIME = compile_lazily("[0-9]:[0-9]")
_FRACTION = compile_lazily(r"[-+]?[0-9]*[.,][0-9]+(?:[eE][-+]?[0-9]+)?")
_ALIGNED_OR_QUOTED = compile_lazily(r'(?m)\S {2,}\S|" "|^"[^"\n]*" \S')
_DAY = "[0-9]{1,2}(?:st|nd|rd|th|[.,])?"
_MONTH = f"(?:{'|'.join(abbreviation for abbreviation, *_ in ENGLISH_NAMES_BY_MONTH)})[a-z.]*"
# A date with the month's name, or a telephone number.
_SPACED_VALUE = compile_lazily(rf"(?i)(?:{_DAY} {_MONTH}|{_MONTH} {_DAY}) [0-9]{{4}}|[+(0][0-9][0-9 ()-]{{7,}}")
# Words of a phrase such as `Date of birth` or `Price in euros`, which names a single column.
_LINKING_WORDS = frozenset({"of", "in", "and", "the", "or", "per", "for", "de", "und"})


def suggest_rare_separator(label: str, text: str, skip_rows: int) -> str | None:
    """Return the clause for spaces or a rare separator that split `text` regularly, which the usual ones do not.

    Raise an error if that reading is close to one column of phrases, dates or telephone numbers.
    """
    for rival in _iter_readings(text, skip_rows):
        default = Reading(TableSample([[" ".join(row)] for row in rival.sample.rows]), format_separator_clause("\t"))
        if find_close_readings(default, [rival]):
            cause = f"{label} could be one column, or {len(rival.sample.rows[1])} columns."
            raise build_choice_error(cause, [rival, default])
        return rival.clause
    return None


def _iter_readings(text: str, skip_rows: int) -> Iterator[Reading]:
    dialects = {format_separator_clause(separator): Dialect(separator) for separator in RARE_SEPARATORS}
    dialects["separated by spaces"] = Dialect(" ", splits_on_spaces=True)
    irregular = []
    for clause, dialect in dialects.items():
        sample = TableSample(sample_rows(text, dialect, skip_rows) if dialect.separator in text else [])
        rows = sample.rows
        if len(rows) > 1 and len(rows[0]) > 1 and _is_table(text, rows, dialect.separator):
            reading = Reading(sample, clause, bias=_measure_separator(text, rows, dialect))
            if len(set(map(len, rows[1:]))) == 1:
                yield reading
            irregular.append(reading)
    yield from sorted(_iter_aligned_readings(text, skip_rows), key=lambda reading: -len(reading.sample.rows[0]))
    yield from irregular


def _iter_aligned_readings(text: str, skip_rows: int) -> Iterator[Reading]:
    """Yield the readings with fixed widths: from the first line with wide gaps, and from names below a blank line."""
    lines = [line.rstrip() for line in islice(iter_lines(text), skip_rows, None)]
    if "\t" in text or max(map(len, lines), default=0) > _MAX_LINE_LENGTH:
        return
    starts = [index for index, line in enumerate(lines[:MAX_PREAMBLE_ROWS]) if _COLUMN_GAP.search(line)]
    for start in starts:
        if start == starts[0] or (not lines[start - 1] and is_name_row(lines[start].split())):
            yield from _iter_readings_from_line(text, lines, skip_rows, start)


def _iter_readings_from_line(text: str, lines: Sequence[str], skip_rows: int, start: int) -> Iterator[Reading]:
    """Yield the reading with fixed widths, if each name in `lines[start]` has a margin of spaces below it."""
    rows = [line for line in lines[start:] if line and not is_ruler_row([line])]
    if len(rows) < _MIN_ALIGNED_ROWS:
        return
    starts = [0]
    for gap in _COLUMN_GAP.finditer(lines[start]):  # A column starts after the last position that is always a space.
        positions = reversed(range(gap.start() + 1, gap.end()))
        blank = next((index for index in positions if not any(row[index : index + 1].strip() for row in rows)), None)
        if blank is None:
            return
        starts.append(blank + 1)
    widths = tuple(end - begin for begin, end in pairwise([*starts, max(map(len, rows))]))
    sample = TableSample(sample_rows(text, Dialect(fixed_widths=widths), skip_rows + start))
    if len(sample.rows) >= _MIN_ALIGNED_ROWS and not (start and skip_rows):
        has_numbers = any(all(map(is_code, column)) for column in zip(*sample.rows[1:], strict=False))
        bias = (
            -0.5 if has_numbers or len(rows) < len(list(filter(None, lines[start:]))) else 3
        )  # A ruler is evidence too.
        skip_clause = f"{format_skip_clause(start)} " if start else ""
        yield Reading(sample, f"{skip_clause}with fixed widths {format_list(map(str, widths))}", bias=bias)


def _is_table(text: str, rows: Sequence[Row], separator: str) -> bool:
    width, row_widths = len(rows[0]), set(map(len, rows))
    has_numbers = any(map(is_numeric_column, zip(*rows[1:], strict=False)))
    if width >= _MIN_WIDE_COLUMNS:  # Unquoted values may contain the separator, and make a row wider.
        return row_widths == {width} or (has_numbers and min(row_widths) >= width - 1)
    has_times = any(_TIME.search(separator.join(row)) for row in rows[1:])
    has_row_labels = '" "' in text and {len(row) for row in rows[1:]} == {width + 1}
    return (row_widths == {width} or has_row_labels) and has_numbers and not has_times


def _measure_separator(text: str, rows: Sequence[Row], dialect: Dialect) -> float:
    """Return the evidence that the separator of `dialect`, which gave `rows`, is part of the values."""
    header, *data_rows = rows
    numeric_columns = [column for column in zip(*data_rows, strict=False) if is_numeric_column(column)]
    if not numeric_columns or len(set(map(len, data_rows))) > 1 or len(data_rows[0]) > len(header) + 1:
        return 3
    if not dialect.splits_on_spaces:
        return 3 if any(is_numeric_cell(cell) or DATE_CELL.fullmatch(cell) for cell in header) else -1
    if len(_ALIGNED_OR_QUOTED.findall(text)) > 1:
        return -2
    is_sentence_case = header[0][:1].isupper() and all(word.islower() for word in header[1:])
    is_phrase = is_sentence_case or not _LINKING_WORDS.isdisjoint(map(str.lower, header))
    if all(_SPACED_VALUE.fullmatch(" ".join(row)) for row in data_rows):
        return 3
    has_fractions = any(_FRACTION.fullmatch(cell) for column in numeric_columns for cell in column)
    if len(header) == 2:
        has_columns = len(numeric_columns) == 2 and (has_fractions or max(map(len, header)) < 3)
    else:
        has_columns = len(numeric_columns) > 1 or has_fractions or len(header) > _MIN_WIDE_COLUMNS
    return 3 * is_phrase + 1.5 * (not has_columns) + (not has_fractions and any(map(is_numeric_cell, header)))

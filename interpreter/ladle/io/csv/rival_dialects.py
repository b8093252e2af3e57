"""The readings of a file under each of the usual separators."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice

from ladle.io.csv.dialect import USUAL_SEPARATORS, Dialect
from ladle.io.csv.records import iter_lines, iter_rows, sample_rows
from ladle.io.readings.irregularity import find_close_readings, measure_irregularity
from ladle.io.readings.reading import Reading, TableSample, build_choice_error, format_skip_clause
from ladle.io.text_rows import Row, find_modal_width, is_blank_row
from ladle.lazy_regex import compile_lazily
from ladle_grammar.ast import ReadOptions
from ladle_grammar.ast.read_options import format_separator_clause

type _Samples = dict[Dialect, list[list[str]]]  # The first rows under each dialect.

_ONE_COLUMN = Dialect("\t")
_MAX_LINES = 400  # A table may start this far below a preamble that has another separator.
_MIN_TABLE_ROWS = 3
_TAIL_LINES = 10
_NUMBER_WITH_COMMAS = compile_lazily(r"[^\w,]*[0-9][0-9. ]*,[0-9][0-9,.]*[^\w,]*")
_BRACKETED = compile_lazily(r"\([^()\0]{0,50}\)")


def choose_separator(
    label: str, text: str, options: ReadOptions, samples: _Samples, dialects: list[Dialect], default_separator: str
) -> Dialect | None:
    """Return the dialect in `samples` with the most regular reading, if any. Raise an error if another is close.

    Any of `dialects` may also split a table that starts below the sampled rows.
    """
    readings = rank_dialects(samples, default_separator)
    best = next(iter(readings), None)
    if best and best.separator != default_separator and _is_mostly_unsplit(samples[best]):
        has_names = readings[best].sample.measure_name_evidence(readings[best].start) >= 1
        fallback = best if has_names else None
        best = next((dialect for dialect in readings if dialect.separator == default_separator), fallback)
    first_rows = sample_rows(text, best or _ONE_COLUMN, options.skip_rows or 0)
    regular = [reading for dialect, reading in readings.items() if len(set(map(len, samples[dialect]))) == 1]
    if best and readings[best] in regular[:1] and (close := find_close_readings(regular[0], regular[1:])):
        cause = f"{label}, line 1, gives a regular table with more than one separator."
        raise build_choice_error(cause, [regular[0], *close])
    if options.skip_rows is None and not options.has_end_clause:
        default = Reading(TableSample(first_rows), format_separator_clause((best or _ONE_COLUMN).separator))
        if default.sample.rows and (close := find_close_readings(default, _iter_last_tables(text, best, dialects))):
            line_number = close[0].sample.indexes[0] + 1
            raise build_choice_error(f"The header of {label} could be line {line_number} or line 1.", [*close, default])
    return best


def _is_mostly_unsplit(rows: Sequence[Row]) -> bool:
    return len(rows[0]) == 1 and 2 * sum(len(row) > 1 for row in rows) < len(rows)


def rank_dialects(samples: _Samples, default_separator: str) -> dict[Dialect, Reading]:
    """Return the best reading of each of `samples`, the most regular first."""
    readings = []
    for dialect, rows in samples.items():
        sample, separator = TableSample(rows), dialect.separator
        widths, modal_width = list(map(len, sample.rows)), find_modal_width(row for row in sample.rows if len(row) > 1)
        if not modal_width:
            continue
        is_preferred = modal_width > 2 or separator == default_separator
        for start in {sample.first_wide_position, widths.index(modal_width)}:
            bias = _measure_unsplit_text(sample.rows, start, separator) - (separator == "\t") - is_preferred / 2
            readings.append((dialect, Reading(sample, format_separator_clause(separator), start, bias=bias)))
    ranked: dict[Dialect, Reading] = {}
    for dialect, reading in sorted(readings, key=lambda pair: measure_irregularity(pair[1])):
        ranked.setdefault(dialect, reading)
    return ranked


def _measure_unsplit_text(rows: Sequence[Row], start: int, separator: str) -> float:
    """Return the evidence, in `rows` with a header at `start`, that another separator than `separator` is meant."""
    others = [other for other in USUAL_SEPARATORS if other != separator]

    def count_separators(row: Row) -> int:
        text = _BRACKETED.sub("", "\0".join(row))
        return sum(text.count(other) - text.count(f"{other} ") * (other != "\t") for other in others)

    def has_broken_value(row: Row) -> bool:
        line, text = separator.join(row), "\0".join(row)
        other_cells = [cell for other in ";\t" if separator == "," and other in line for cell in line.split(other)]
        return any(f'{other}"' in text or f'"{other}' in text for other in others) or any(
            map(_NUMBER_WITH_COMMAS.fullmatch, other_cells)
        )

    header_count = count_separators(rows[start])
    return (
        (2 + min(header_count, 6) / 2 if header_count else 0)
        + 6 * sum(len(row) == 1 for row in rows[start:]) / len(rows)
        + 4 * sum(len(row) == 1 and count_separators(row) > 0 for row in rows[:start]) / len(rows)
        + any(map(has_broken_value, rows[start:])) * 2
        + (separator != "\t" and all(cell.startswith(" ") for cell in rows[start][1:]))
        + sum((count_separators(row) > 0) + 3 * ("\t" in "".join(row)) for row in rows[start:]) / len(rows)
    )


def _iter_last_tables(text: str, best: Dialect | None, dialects: list[Dialect]) -> Iterator[Reading]:
    """Yield a reading for each of `dialects` under which `text` ends with a table that `best` does not split."""
    lines = list(islice(iter_lines(text), _MAX_LINES))[: None if text.endswith(("\n", "\r")) else -1]
    for dialect in dialects:
        if dialect == best or sum(dialect.separator in line for line in lines[-_TAIL_LINES:]) < _MIN_TABLE_ROWS:
            continue
        try:
            rows = list(iter_rows(lines, dialect))
        except csv.Error:
            continue
        width = find_modal_width(row for row in rows[-_TAIL_LINES:] if len(row) > 1)
        start = next((index + 1 for index in reversed(range(len(rows))) if len(rows[index]) not in (0, width)), 0)
        sample = TableSample(rows, [index for index in range(start, len(rows)) if not is_blank_row(rows[index])])
        if width > 1 and start and len(sample.rows) >= _MIN_TABLE_ROWS:
            is_table = best.separator not in "".join(sample.rows[0]) if best else sample.measure_name_evidence(0) >= 1
            if is_table:
                yield Reading(sample, format_skip_clause(start))

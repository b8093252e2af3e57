"""A reading of sampled rows as a table, and the error that asks which of several readings is meant."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from typing import NamedTuple

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.io.header_rows import join_header_rows
from ladle.io.readings.evidence import find_value_indexes, measure_name_evidence
from ladle.io.text_rows import Row, get_nonblank_cells, is_blank_row, truncate_text
from ladle_grammar.ast.formatting import quote_text

_CONTEXT_ROWS = 20
_MAX_LISTED_NAMES = 3


class TableSample:
    """Consecutive `all_rows` of a file or sheet. A position counts those at `indexes`, none of which is blank."""

    def __init__(self, all_rows: Sequence[Row], indexes: Sequence[int] | None = None) -> None:
        if indexes is None:
            indexes = [index for index, row in enumerate(all_rows) if not is_blank_row(row)]
        self.indexes = indexes
        self.rows = [all_rows[index] for index in self.indexes]
        self._name_evidence: dict[int, float] = {}
        gaps = {
            position
            for position, (upper, lower) in enumerate(pairwise(self.indexes), 1)
            if lower > upper + 1 and any(map(is_blank_row, all_rows[upper + 1 : lower]))
        }
        self._gap_positions = gaps if len(gaps) <= max(2, len(self.rows) // 2) else set()

    def is_apart(self, position: int) -> bool:
        """Return whether a blank row is above the row at `position`, and not above most rows."""
        return position in self._gap_positions

    @cached_property
    def first_wide_position(self) -> int:
        return next(filter(self.is_wide, range(len(self.rows))), 0)

    def is_wide(self, position: int) -> bool:
        """Return whether the row at `position` has several values, as a title does not."""
        return len(get_nonblank_cells(self.rows[position])) > 1

    def get_context(self, position: int) -> list[Row]:
        """Return the rows below `position` that show what its columns hold. Notes and other tables are left out."""
        positions = range(position + 3, min(position + 1 + _CONTEXT_ROWS, len(self.rows)))
        count = len(list(takewhile(lambda other: self.is_wide(other) and not self.is_apart(other), positions)))
        rows, upper_rows = self.rows[position + 1 : position + 3 + count], self.rows[: position + 1]
        if any(map(find_value_indexes, rows)):  # A repeated header would hide the columns of numbers.
            return [row for row in rows if row not in upper_rows or find_value_indexes(row)]
        return rows

    def measure_name_evidence(self, position: int) -> float:
        if position not in self._name_evidence:
            header = self.rows[self.first_wide_position] if position > self.first_wide_position else ()
            context = self.get_context(position)
            self._name_evidence[position] = measure_name_evidence(self.rows[position], context, header)
        return self._name_evidence[position]


class Reading(NamedTuple):
    """The table in `sample` from the position `start` to before `end`, which `clause` selects."""

    sample: TableSample
    clause: str
    start: int = 0
    header_row_count: int = 1
    end: int | None = None
    bias: float = 0  # Evidence against the reading from outside `sample`, such as the characters of the text.

    @property
    def header_rows(self) -> Sequence[Row]:
        return self.sample.rows[self.start : self.start + self.header_row_count]

    @property
    def data_positions(self) -> range:
        return range(self.start + self.header_row_count, len(self.sample.rows) if self.end is None else self.end)

    def format_hint(self) -> str:
        columns = format_columns(join_header_rows(self.header_rows)) if self.header_rows else "columns with no names"
        return f"Add `{self.clause}` for {columns}."


def format_columns(header: Row) -> str:
    names = [truncate_text(cell) for cell in get_nonblank_cells(header)]
    return f"the {'column' if len(names) == 1 else 'columns'} {format_list(names, max_items=_MAX_LISTED_NAMES)}"


def build_choice_error(cause: str, readings: Iterable[Reading]) -> LadleError:
    """Build the error that offers the clause of each of `readings`, with the column names that it gives."""
    return build_clause_error(cause, {reading.clause: reading.format_hint() for reading in readings})


def build_clause_error(cause: str, hint_by_clause: dict[str, str]) -> LadleError:
    return LadleError(cause, *hint_by_clause.values(), code=ErrorCode.AMBIGUOUS_INPUT, choices=list(hint_by_clause))


def format_skip_clause(row_count: int) -> str:
    return f"skipping {format_count(row_count, 'row')}"


def format_stop_clause(text: str) -> str:
    return f"stopping before the row that starts with {quote_text(text)}"

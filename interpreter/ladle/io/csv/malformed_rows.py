"""Errors for rows that do not fit the table, with the clauses under which they do."""

import re
from collections.abc import Iterable, Sequence
from itertools import filterfalse, islice, takewhile
from typing import NamedTuple

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.io.csv.dialect import STANDARD_QUOTE, Dialect, format_quote_clause
from ladle.io.csv.records import OVERSIZED_VALUE_PROBLEM, QuotingError, RecordReader
from ladle.io.text_rows import Row, get_nonblank_cells, is_blank_row, is_name_row, is_numeric_cell, truncate_text

SKIP_MALFORMED_CLAUSE = "skipping malformed rows"
MAX_LISTED_LINES = 10
_IGNORE_SEPARATORS_CLAUSE = "ignoring trailing separators"
_ONE_COLUMN_CLAUSE = 'separated by "tab"'
_VERIFIED_ROWS = 20
_MAX_STOP_TEXT_LENGTH = 50
_LINE_BREAK = re.compile("\r\n?|\n")


class RowTally(NamedTuple):
    """A number of rows, and the line numbers of the first `MAX_LISTED_LINES`."""

    row_count: int = 0
    lines: Sequence[int] = ()

    def format_lines(self, max_lines: int = MAX_LISTED_LINES) -> str:
        """Return text such as `line 3` or `lines 3, 8 and 20 more`."""
        items = [str(line) for line in self.lines[:max_lines]]
        if self.row_count > len(items):
            items.append(f"{self.row_count - len(items):,} more")
        return f"{'line' if self.row_count == 1 else 'lines'} {format_list(items)}"


class MalformedRow(NamedTuple):
    """A row that does not fit a table of `width` columns."""

    label: str
    line_number: int
    lines: Sequence[str]  # The text of the file from `line_number` on, up to some limit.
    dialect: Dialect
    width: int
    has_quoted_header: bool

    def build_quoting_error(self, problem: str) -> QuotingError:
        hints = self._suggest_quoting_clauses()
        hints[SKIP_MALFORMED_CLAUSE] = f"To leave out such lines, add `{SKIP_MALFORMED_CLAUSE}`."
        if not self.width:  # The line is above the table, or is its header.
            clause = f"skipping {format_count(self.line_number, 'row')}"
            del hints[SKIP_MALFORMED_CLAUSE]
            hints[clause] = f"If it is a title, add `{clause}`."
        repair = 'Or mend that line: a value that starts with a quote ends with one, and has those inside doubled ("").'
        # Each choice is tried before the error is shown, which would read an arbitrarily large file again.
        choices = () if problem == OVERSIZED_VALUE_PROBLEM else hints
        return QuotingError(self.label, self.line_number, problem, *hints.values(), repair, choices=choices)

    def build_long_row_error(self, row: Row, row_index: int, rows_above: Sequence[Row]) -> LadleError:
        """Build the error for `row`, which has `row_index` in the file and follows `rows_above`."""
        # Deferred: only this error needs them.
        from ladle.io.readings.reading import format_skip_clause, format_stop_clause
        from ladle.io.readings.vocabulary import is_note_start

        hints = self._suggest_quoting_clauses()
        values = get_nonblank_cells(row)
        is_header = len(values) == len(row) > 2 and is_name_row(row)
        if is_header or is_note_start(values[0]):
            titles = list(takewhile(lambda other: len(get_nonblank_cells(other)) < 2, reversed(rows_above)))
            is_apart = self.width > 1 and any(map(is_blank_row, titles))
            first_row = next(filterfalse(is_blank_row, [*titles[::-1], row])) if is_apart else row
            clause = format_stop_clause(get_nonblank_cells(first_row)[0].strip()[:_MAX_STOP_TEXT_LENGTH])
            hints[clause] = f"If the table ends there, add `{clause}`."
        if is_header:
            clause = format_skip_clause(row_index)
            hints[clause] = f"If the table starts there, add `{clause}`."
        hints[SKIP_MALFORMED_CLAUSE] = f"To leave out rows of the wrong width, add `{SKIP_MALFORMED_CLAUSE}`."
        if self.dialect.fixed_widths:
            repair = f'The line goes on after the last width, with "{truncate_text(row[-1])}". Increase that width.'
        elif is_blank_row(row[self.width :]):
            clause = _IGNORE_SEPARATORS_CLAUSE
            hints[clause] = f"If its values are in the right columns, add `{clause}`."
            repair = "If a value has the separator in it, put it in quotes."
        elif self.width == 1 and self.dialect.separator != "\t":
            hints = {_ONE_COLUMN_CLAUSE: f"If the file has just one column, add `{_ONE_COLUMN_CLAUSE}`."} | hints
            repair = "If the header lacks names, add them in the file."
        else:
            repair = "If a value has the separator in it, put it in quotes."
        return LadleError(
            f"{self.label}, line {self.line_number}: "
            f"the row has {len(row)} values, for {format_count(self.width, 'column')}.",
            repair,
            *hints.values(),
            "To leave out what is not the table, add a clause such as `skipping 3 rows` or `skipping the last row`.",
            code=ErrorCode.MALFORMED_FILE,
            choices=list(hints),
        )

    def _suggest_quoting_clauses(self) -> dict[str, str]:
        """Return a hint, by clause, for each other way of quoting under which `lines` are rows of the table."""
        dialect, line = self.dialect, "".join(self.lines[:1])
        alternatives = []
        if "\\" in "".join(self.lines) and not dialect.has_backslash_escapes:
            escaped = dialect._replace(has_backslash_escapes=True)
            alternatives.append((escaped, "with backslash escapes", "a backslash escapes the next character"))
        if dialect.quote == STANDARD_QUOTE:
            if not self.has_quoted_header and "'" in line:
                alternatives.append((dialect.with_quote("'"), format_quote_clause("'"), "apostrophes enclose values"))
            if dialect.separator != "\t" or self.has_quoted_header or not self.width:
                condition = "a quote without a partner is text"
                alternatives.append((dialect.with_quote('"'), format_quote_clause('"'), condition))
            if not self.has_quoted_header:
                alternatives.append((dialect.with_quote(""), format_quote_clause(""), "quotes are part of the text"))
        return {
            clause: f"If {condition}, add `{clause}`."
            for alternative, clause, condition in alternatives
            if self._is_consistent_dialect(alternative)
        }

    def _is_consistent_dialect(self, dialect: Dialect) -> bool:
        """Return whether, in `dialect`, the first row has the table's width and no later row is wider."""
        try:
            rows = list(islice(RecordReader(self.label, self.lines, dialect), _VERIFIED_ROWS))
        except QuotingError:
            return False
        widths = list(map(len, rows))
        return bool(rows) and widths[0] == max(widths) == (self.width or widths[0]) > bool(not self.width)


def build_spanning_quote_error(label: str, first_line: int, last_line: int) -> LadleError:
    literal, quoted = format_quote_clause(""), format_quote_clause(STANDARD_QUOTE)
    return LadleError(
        f"{label}, line {first_line}: a quote joins this line to line {last_line}, "
        "but each of those lines has the width of a row.",
        f"If quotes are part of the text, add `{literal}`.",
        f"If the lines are one value, add `{quoted}`.",
        code=ErrorCode.AMBIGUOUS_INPUT,
        choices=[literal, quoted],
    )


def has_merged_rows(row: Row, separator: str, width: int) -> bool:
    """Return whether `row`, which spans lines, looks like several rows of `width` that two literal quotes joined.

    Prose rarely has tabs. It does have the other separators, so those must not precede a space, and the lines must
    have numbers in the same column.
    """
    lines = [line.split(separator) for line in _LINE_BREAK.split(separator.join(row))]
    if width < 2 or any(len(cells) != width for cells in lines):
        return False
    if separator == "\t":
        return True
    if any(cell.startswith(" ") for cells in lines for cell in cells[1:]):
        return False
    columns: Iterable[Row] = zip(*lines, strict=True)
    return len(lines) > 2 or any(all(map(is_numeric_cell, column)) for column in columns)

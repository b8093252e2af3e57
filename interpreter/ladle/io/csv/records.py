"""Splits text into rows with Python's `csv` module, which is slow but exact, and tracks line numbers."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate, islice, pairwise
from typing import TYPE_CHECKING

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size
from ladle.io.csv.dialect import Dialect
from ladle.limits import MAX_CELL_BYTES

if TYPE_CHECKING:
    from _csv import Reader

# Placeholders hide characters from the `csv` module. Decoded text never has a lone surrogate.
_SEPARATOR_PLACEHOLDER = "\ud800"  # For a separator of several characters.
_QUOTE_PLACEHOLDER = "\ud801"  # For a quote that is literal.
_RULER_LINE = re.compile(r" *[-=+]{3}[-=+\s]*")  # Underlines the header of an aligned report.
_MAX_REREAD_RATIO = 10  # Lines read again after quoting errors, per line of the file. It keeps the time linear.
_MIN_REREAD_LINES = 10_000
_MAX_REPAIRED_QUOTES = 1000  # A line is parsed once for each of its quotes.
SAMPLE_ROW_COUNT = 40
END_OF_FILE = "\x1a"  # The Windows `copy` command appends this character on a line of its own.
OVERSIZED_VALUE_PROBLEM = f"a quote never closes, or a value is over {format_byte_size(MAX_CELL_BYTES)}"


class QuotingError(LadleError):
    """The quotes of the row that starts on `line_number` are malformed."""

    def __init__(self, label: str, line_number: int, problem: str, *hints: str, choices: Iterable[str] = ()) -> None:
        cause = f"{label}, line {line_number}: {problem}."
        super().__init__(cause, *hints, code=ErrorCode.MALFORMED_FILE, choices=list(choices))
        self.line_number, self.problem = line_number, problem


class RecordReader:
    """Iterates over the rows in `lines`. Quoting errors are tolerated in the first `lenient_row_count` rows.

    With `skips_broken_lines`, a line of the table that starts a quoting error becomes an empty row with `is_broken`
    set. A line above the first row of several cells may be the header, so it is still an error. Under `quoted with`,
    such a line is kept if taking one of its quotes as text makes it well-formed.
    """

    def __init__(
        self,
        label: str,
        lines: Iterable[str],
        dialect: Dialect,
        lenient_row_count: int = 0,
        *,
        skips_broken_lines: bool = False,
    ) -> None:
        self._label, self._lines, self._dialect = label, iter(lines), dialect
        self._lenient_row_count, self._skips_broken_lines = lenient_row_count, skips_broken_lines
        self._pushed_back_lines: list[str] = []  # In reverse order.
        self._row_lines: list[str] = []
        self.line_number = 0  # The line on which the most recent row starts.
        self.lines_read = 0
        self.is_broken = False
        self._line_offset = 0  # `lines_read`, less the lines that the current `csv` reader has read.

    @property
    def has_buffered_lines(self) -> bool:
        """Whether lines that were taken from `lines` are to be read again."""
        return bool(self._pushed_back_lines)

    def skip_lines(self, line_count: int) -> range:
        """Account for lines that the caller has removed from `lines` after the last row, and return their numbers."""
        self._line_offset += line_count
        self.lines_read += line_count
        return range(self.lines_read - line_count + 1, self.lines_read + 1)

    def __iter__(self) -> Iterator[list[str]]:
        yield from islice(self._read_rows(self._lines, is_strict=False), self._lenient_row_count)
        if self._skips_broken_lines or self._dialect.allows_inner_quotes:
            yield from self._read_rows_around_errors()
        else:
            yield from self._read_rows(self._lines, is_strict=True)

    def iter_remaining_rows(self) -> Iterator[list[str]]:
        """Yield the rows that iteration has not reached, tolerating quoting errors."""
        with suppress(QuotingError):  # Only a value over the size limit raises it.
            yield from self._read_rows(self._iter_buffered_lines(), is_strict=False)

    def _read_rows(self, lines: Iterator[str], *, is_strict: bool) -> Iterator[list[str]]:
        if self._dialect.fixed_widths or self._dialect.has_borders:
            for row in iter_rows(lines, self._dialect):
                self.line_number = self.lines_read = self.lines_read + 1
                yield row
            return
        prepared_lines, restore_row = _prepare_lines(lines, self._dialect)
        reader = _create_reader(prepared_lines, self._dialect, is_strict)
        self._line_offset = self.lines_read
        try:
            for row in reader:
                self.line_number, self.lines_read = self.lines_read + 1, self._line_offset + reader.line_num
                yield restore_row(row) if restore_row else row
        except csv.Error as error:
            spans_lines = self._line_offset + reader.line_num > self.lines_read + 1
            problem = _describe_csv_error(str(error), spans_lines)
            raise QuotingError(self._label, self.lines_read + 1, problem) from None

    def _read_rows_around_errors(self) -> Iterator[list[str]]:
        is_in_table, reread_count = False, 0
        while True:
            try:
                for row in self._read_rows(self._iter_buffered_lines(), is_strict=True):
                    is_in_table |= len(row) > 1
                    self._row_lines.clear()
                    yield row
            except QuotingError:
                repaired_row = parse_stray_quote(self._row_lines[0], self._dialect)
                if repaired_row is None and not (is_in_table and self._skips_broken_lines):
                    raise
                if reread_count > _MIN_REREAD_LINES + _MAX_REREAD_RATIO * self.lines_read:
                    raise
            else:
                return
            reread_count += len(self._row_lines) - 1
            self._pushed_back_lines += reversed(self._row_lines[1:])
            self._row_lines.clear()
            self.line_number = self.lines_read = self.lines_read + 1
            self.is_broken = repaired_row is None
            yield repaired_row or []
            self.is_broken = False

    def _iter_buffered_lines(self) -> Iterator[str]:
        while line := self._pushed_back_lines.pop() if self._pushed_back_lines else next(self._lines, ""):
            self._row_lines.append(line)
            yield line


def iter_rows(lines: Iterable[str], dialect: Dialect, *, is_strict: bool = False) -> Iterator[list[str]]:
    """Iterate over the rows in `lines`, without line numbers. Malformed text raises `csv.Error`."""
    if dialect.fixed_widths:
        bounds = list(pairwise([0, *accumulate(dialect.fixed_widths)]))
        return (_cut_line(line, bounds) for line in lines)
    if dialect.has_borders:
        return map(_split_at_borders, lines)
    prepared_lines, restore_row = _prepare_lines(lines, dialect)
    reader = _create_reader(prepared_lines, dialect, is_strict)
    return map(restore_row, reader) if restore_row else reader


def parse_stray_quote(line: str, dialect: Dialect) -> list[str] | None:
    """Parse `line` with the one quote as text that leaves the fewest in its cells. Return None if none fits."""
    quote = dialect.quote
    if not dialect.allows_inner_quotes or line.count(quote) % 2 == 0 or line.count(quote) > _MAX_REPAIRED_QUOTES:
        return None
    rows = []
    for match in re.finditer(re.escape(quote), line):
        masked_line = f"{line[: match.start()]}{_QUOTE_PLACEHOLDER}{line[match.end() :]}"
        with suppress(csv.Error):
            row = next(iter_rows([masked_line], dialect._replace(allows_inner_quotes=False), is_strict=True))
            rows.append([cell.replace(_QUOTE_PLACEHOLDER, quote) for cell in row])
    return min(rows, key=lambda row: ("".join(row).count(quote), -len(row)), default=None)


def sample_rows(text: str, dialect: Dialect, skip_rows: int, *, is_strict: bool = False) -> list[list[str]]:
    """Return the first non-empty rows of `text` after `skip_rows`, or none if they are malformed."""
    rows = islice(iter_rows(iter_lines(text), dialect, is_strict=is_strict), skip_rows, None)
    try:
        return list(islice(filter(None, rows), SAMPLE_ROW_COUNT))
    except csv.Error:
        return []


def iter_lines(text: str) -> io.StringIO:
    """Iterate over the lines of `text`, with their line endings untranslated."""
    return io.StringIO(text, newline="")


def _cut_line(line: str, bounds: list[tuple[int, int]]) -> list[str]:
    """Return the trimmed cells of a fixed-width `line`. Text after the last width is one more cell."""
    if not line.removeprefix(END_OF_FILE).strip() or _RULER_LINE.fullmatch(line):
        return []
    cells = [line[start:stop].strip() for start, stop in bounds]
    return [*cells, surplus] if (surplus := line[bounds[-1][1] :].strip()) else cells


def _split_at_borders(line: str) -> list[str]:
    """Return the trimmed cells between the bars of `line`, in which `\\|` is a bar of the text."""
    if line.isspace():
        return []
    content = line.rstrip().removeprefix("|").removesuffix("|") if line.startswith("|") else line
    cells = [cell.strip() for cell in content.replace("\\|", _SEPARATOR_PLACEHOLDER).split("|")]
    if line.startswith("|") and all(cell.strip(":") and not cell.strip(":-") for cell in cells) and ":" in line:
        return ["---"] * len(cells)  # Markdown allows a ruler as short as `:-`.
    return [cell.replace(_SEPARATOR_PLACEHOLDER, "|") for cell in cells]


def unquote_line(line: str) -> str:
    """Return the text of the value if `line` is one quoted value, and otherwise `line`."""
    content = line.rstrip("\r\n")
    if len(content) < 2 or content[0] != '"' or content[-1] != '"' or '"' in content[1:-1].replace('""', ""):
        return line
    return content[1:-1].replace('""', '"') + line[len(content) :]


def _describe_csv_error(csv_message: str, spans_lines: bool) -> str:
    """Translate the message of a `csv.Error`, which has no subclasses or codes to tell its causes apart."""
    if "limit" in csv_message:
        return OVERSIZED_VALUE_PROBLEM
    if "end of data" in csv_message or spans_lines:
        return "a quote opens and never closes"
    return "a quoted value goes on after its closing quote"


def _get_delimiter(dialect: Dialect) -> str:
    """Return the one character at which the `csv` module splits the prepared lines."""
    return dialect.separator[0] if dialect.separator[1:] in ("", " ") else _SEPARATOR_PLACEHOLDER


def _create_reader(lines: Iterable[str], dialect: Dialect, is_strict: bool) -> Reader:
    csv.field_size_limit(MAX_CELL_BYTES)
    delimiter = _get_delimiter(dialect)
    return csv.reader(
        lines,
        delimiter=delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar="\\" if dialect.has_backslash_escapes and delimiter != "\\" else None,
        skipinitialspace=dialect.skips_leading_spaces,
        strict=is_strict,
    )


def _prepare_lines(
    lines: Iterable[str], dialect: Dialect
) -> tuple[Iterable[str], Callable[[list[str]], list[str]] | None]:
    """Rewrite what the `csv` module cannot parse. Return the lines, and any function that undoes it in a row."""
    delimiter, originals = _get_delimiter(dialect), {}
    if dialect.has_quoted_lines:
        lines = map(unquote_line, lines)
    if dialect.splits_on_spaces:
        lines = map(_trim_aligned_line, lines)
    if delimiter == _SEPARATOR_PLACEHOLDER:
        lines = (line.replace(dialect.separator, delimiter) for line in lines)
        originals[ord(delimiter)] = dialect.separator
    boundary = re.escape(f"{delimiter}{dialect.quote}\r\n")
    if dialect.has_backslash_escapes:  # The module would drop the backslash of `C:\temp`.
        escape = re.compile(rf"(\\[\\{boundary}])|\\")
        lines = (escape.sub(lambda match: match[1] or "\\\\", line) if "\\" in line else line for line in lines)
    if dialect.allows_inner_quotes:
        quote, escaped = re.escape(dialect.quote), r"\\" if dialect.has_backslash_escapes else ""
        inner_quote = re.compile(
            f"{quote}(?<=[^{boundary}{escaped}].)(?<!{re.escape(delimiter)} .)(?=[^{boundary}])"
            if dialect.separator[1:] == " "
            else f"{quote}(?<=[^{boundary}{escaped}].)(?=[^{boundary}])"
        )
        lines = (inner_quote.sub(_QUOTE_PLACEHOLDER, line) for line in lines)
        originals[ord(_QUOTE_PLACEHOLDER)] = dialect.quote
    if not originals:
        return lines, None
    return lines, lambda row: [cell if cell.isascii() else cell.translate(originals) for cell in row]


def _trim_aligned_line(line: str) -> str:
    """Remove the trailing spaces of `line`, which would end it with an empty cell, and all of a ruler."""
    content = line.rstrip("\r\n")
    return ("" if _RULER_LINE.fullmatch(content) else content.rstrip(" ")) + line[len(content) :]

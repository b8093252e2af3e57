"""Row-by-row access to a CSV file in Python, with its encoding and separator detected."""

import csv
import shutil
from array import array
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import IO

from ladle.engines.base import MalformedCsvError
from ladle.errors import LadleError
from ladle.io.csv.dialect import RARE_SEPARATORS, STANDARD_QUOTE, build_dialect, has_explicit_separator
from ladle.io.csv.malformed_rows import (
    MAX_LISTED_LINES,
    MalformedRow,
    RowTally,
    build_spanning_quote_error,
    has_merged_rows,
)
from ladle.io.csv.records import END_OF_FILE, QuotingError, RecordReader, iter_lines
from ladle.io.csv.sniffer import parse_separator_directive, sniff_dialect
from ladle.io.encoding import (
    BLOCK_BYTES,
    decode_prefix,
    detect_encoding,
    is_compressed,
    normalize_encoding,
    open_binary,
    open_text,
)
from ladle.io.fragments import InputFile
from ladle.io.header_detection import HEAD_ROWS, detect_header
from ladle.io.signatures import reject_markup
from ladle.io.text_rows import Row, find_modal_width, get_nonblank_cells, is_blank_row
from ladle_grammar.ast import ReadOptions

_MAX_ERROR_LINES = 200  # The lines from a malformed row on, with which other dialects are tried.
_CONTEXT_ROWS = 5  # The rows above a malformed row, among which its table's title may be.
_SNIFF_BYTES = 32_768  # The prefix from which the encoding and the separator are detected.
_MAX_LEADING_EMPTY_ROWS = 10_000
_END_OF_FILE_ROW = [END_OF_FILE]
_ZLIB_SIGNATURES = (b"x\x01", b"x^", b"x\xda")  # Polars tries to decompress text that starts with one of these.
_COPY_ENCODING = "utf-8-sig"  # The BOM stops Polars from taking the text for compressed data.


class CsvTextFile:
    """A CSV file, with its dialect and header.

    Unless `is_strict`, the encoding is detected from a prefix, and a later decoding error raises `MalformedCsvError`
    so that the caller can retry with `is_strict`.
    """

    def __init__(self, file: InputFile, options: ReadOptions, *, is_strict: bool) -> None:
        self._file, self._options, self._is_strict = file, options, is_strict
        with open_binary(file) as stream:
            prefix = stream.read(_SNIFF_BYTES)
            self.looks_compressed = is_compressed(stream) or prefix.startswith(_ZLIB_SIGNATURES)
        self.prefix_bytes = len(prefix)
        is_complete = len(prefix) < _SNIFF_BYTES
        if options.encoding:
            self.encoding = normalize_encoding(options.encoding)
        else:
            # The check of a prefix accepts a final non-ASCII byte as the start of a UTF-8 sequence.
            may_end_invalidly = is_complete and not prefix[-1:].isascii()
            self.encoding = detect_encoding(file, prefix, scan_whole_file=is_strict or may_end_invalidly)
        text = decode_prefix(file, prefix, self.encoding, is_complete)
        if not has_explicit_separator(options):
            reject_markup(file.label, text)
        self._text_prefix, self._is_cached = text, is_complete
        declared_separator = parse_separator_directive(text)
        self._directive_line_count = 1 if declared_separator else 0
        is_tsv = file.path.name.lower().removesuffix(".gz").endswith((".tsv", ".tab"))
        stated = build_dialect(options, declared_separator or ("\t" if is_tsv else ","))
        self.dialect = sniff_dialect(file.label, text, options, stated, is_declared=bool(declared_separator))
        is_separator_known = declared_separator or has_explicit_separator(options)
        split_clause = None
        if not (is_separator_known or self.dialect.has_borders) and self._is_first_line_unsplit(text):
            split_clause = self._suggest_separator(text, options.skip_rows or 0)
        rows, end_lines, is_whole_file = self._read_head_rows()
        detected_separator = None if is_separator_known else self.dialect.separator
        self.header = detect_header(file.label, rows, options, 1 + self._directive_line_count, detected_separator)
        data_start = self.header.data_start
        self.head_rows = rows[data_start:]
        self.header_line_count = end_lines[data_start - 1] if data_start else self._directive_line_count
        self._has_only_head_lines = is_whole_file and end_lines[-1] == self.header_line_count + len(self.head_rows)
        self.max_row_width = self._find_max_row_width()
        self.separator_suggestion: str | None = None
        if len(self.header.names) == 1 and not is_separator_known:
            self.separator_suggestion = split_clause or self._suggest_separator(text, self.header.skipped_rows)
        # `iter_data_rows` records the index and line of each row that is too short or is left out as malformed.
        self._irregular_indexes, self._irregular_lines = array("q"), array("q")
        self.row_lines = array("q")

    def release_cache(self) -> None:
        """Drop the cached text. One load may keep thousands of these objects."""
        self._text_prefix, self._is_cached = "", False

    def iter_data_rows(self) -> Iterator[Row]:
        """Yield the rows below the header, truncated to its width, and record their lines in `row_lines`."""
        is_regular = self._has_only_head_lines and set(map(len, self.head_rows)) == {len(self.header.names)}
        if is_regular and self._options.stop_before is None:  # A second parse would give the same rows.
            first_line = self.header_line_count + 1
            self.row_lines = array("q", range(first_line, first_line + len(self.head_rows)))
            yield from self.head_rows
            return
        self.row_lines = array("q")
        with self._open_records() as records:
            for row in self._iter_data_rows(records):
                self.row_lines.append(records.line_number)
                yield row

    def get_irregular_rows(self, row_limit: int | None) -> RowTally:
        """Return the short or skipped rows that `iter_data_rows` met before it had yielded `row_limit` rows."""
        if row_limit is None or self._options.skip_malformed_rows:
            row_count = len(self._irregular_indexes)
        else:
            row_count = bisect_left(self._irregular_indexes, row_limit)
        return RowTally(row_count, self._irregular_lines[: min(row_count, MAX_LISTED_LINES)].tolist())

    def find_row_line(self, row_index: int) -> int:
        """Return the number of the line that starts the data row at `row_index`."""
        with self._open_records() as records:
            next(islice(self._iter_data_rows(records), row_index, None), None)
            return records.line_number

    def _is_first_line_unsplit(self, text: str) -> bool:
        first_line = next(filter(str.strip, islice(iter_lines(text), self._options.skip_rows or 0, None)), "")
        return self.dialect.separator[0] not in first_line

    def _suggest_separator(self, text: str, skip_rows: int) -> str | None:
        if not any(separator in text for separator in (" ", *RARE_SEPARATORS)):
            return None
        from ladle.io.csv.rare_separators import suggest_rare_separator

        return suggest_rare_separator(self._file.label, text, skip_rows)

    def _read_head_rows(self) -> tuple[list[Row], list[int], bool]:
        """Return enough rows to detect the header in, the line on which each ends, and whether they are all rows."""
        rows: list[Row] = []
        end_lines: list[int] = []
        skip_rows, nonempty_row_count = self._options.skip_rows or 0, 0
        try:
            with self._open_records() as records:
                for row in islice(records, skip_rows + _MAX_LEADING_EMPTY_ROWS):
                    rows.append([] if row == _END_OF_FILE_ROW else row)
                    end_lines.append(records.lines_read)
                    if any(row) and len(rows) > skip_rows:
                        nonempty_row_count += 1
                        if nonempty_row_count == HEAD_ROWS:
                            break
                else:
                    return rows, end_lines, len(rows) < skip_rows + _MAX_LEADING_EMPTY_ROWS
        except QuotingError as error:
            if not any(map(self._is_stop_row, rows[skip_rows + 1 :])):  # Text after the stop row may be malformed.
                width = find_modal_width(row for row in rows[skip_rows:] if len(row) > 1) or int(
                    len(rows) > HEAD_ROWS // 2
                )
                raise self._inspect_row(error.line_number, width).build_quoting_error(error.problem) from None
        return rows, end_lines, False

    def _find_max_row_width(self) -> int:
        """Return the header's width, plus the trailing separators that every row of the head has beyond it."""
        width = len(self.header.names)
        if max(map(len, self.head_rows), default=0) <= width:
            return width
        row_widths = [len(row) for row in self.head_rows if len(row) >= width and not is_blank_row(row)]
        choose_width = max if self._options.ignore_trailing_separators else min
        return choose_width(row_widths, default=width)

    def _iter_data_rows(self, records: RecordReader) -> Iterator[Row]:
        """Yield the data rows of `records`.

        A long row is an error, unless `skipping malformed rows`, `skipping the last` or `stopping before` excludes it.
        """
        options, width, named_width = self._options, len(self.header.names), self.header.named_width
        self._irregular_indexes, self._irregular_lines = array("q"), array("q")
        long_row: tuple[int, Row] | None = None
        skippable_row_count, row_index = options.skip_last_rows or 0, 0
        footer_lines = self._find_footer_lines() if options.skip_malformed_rows and options.skip_last_rows else ()
        for row in self._check_quotes(records):
            if row == _END_OF_FILE_ROW:
                continue
            if options.stop_before is not None and self._is_stop_row(row):
                # The rows from here on are only counted.
                yield from (get_nonblank_cells(other)[:1] for other in chain([row], records.iter_remaining_rows()))
                return
            if len(row) != width and (records.is_broken or not is_blank_row(row)):
                is_long = len(row) > width and self._is_long_row(row)
                is_skipped = options.skip_malformed_rows and (is_long or len(row) < named_width)
                if is_skipped and records.line_number in footer_lines:
                    row = get_nonblank_cells(row)
                elif is_skipped or len(row) < named_width:
                    self._irregular_indexes.append(row_index)
                    self._irregular_lines.append(records.line_number)
                    if is_skipped:
                        continue
                elif is_long:
                    long_row = long_row or (records.line_number, row)
                    row = get_nonblank_cells(row)  # Truncation must not blank it: only non-empty rows are skipped.
            if long_row and not is_blank_row(row):
                skippable_row_count -= 1
                if skippable_row_count < 0:
                    raise self._build_long_row_error(*long_row)
            row_index += 1
            yield row[:width]

    def find_line(self, column: str, value: str) -> int | None:
        """Return the number of the line that starts the first row in which `column` has `value`."""
        index = self.header.names.index(column)
        with self._open_records() as records:
            rows = islice(records, self.header.data_start, None)
            return next((records.line_number for row in rows if index < len(row) and row[index] == value), None)

    def write_utf8_copy(self, path: Path) -> None:
        """Write the whole text to `path`, uncompressed and in UTF-8."""
        with self._open_text() as text, path.open("w", encoding=_COPY_ENCODING, newline="") as copy:
            shutil.copyfileobj(text, copy, BLOCK_BYTES)

    def write_normalized_rows(self, path: Path) -> str:
        """Write the data rows to `path` as well-formed UTF-8, padded to the header's width. Return the separator."""
        from ladle.io.csv.regular_lines import RegularLines, choose_output_separator  # Deferred: it imports PCRE2.

        padding, separator = [""] * len(self.header.names), choose_output_separator(self.dialect)
        self.row_lines = array("q")
        with self._open_lines() as text, path.open("w", encoding=_COPY_ENCODING, newline="") as copy:
            lines, writer = RegularLines(text, self.dialect, len(padding)), csv.writer(copy, delimiter=separator)
            records = self._read_records(lines)
            for row in self._iter_data_rows(records):
                writer.writerow([*row, *padding[len(row) :]] if row else ())
                self.row_lines.append(records.line_number)
                if not (self._options.has_end_clause or records.has_buffered_lines) and (run := lines.take_run()):
                    copy.write(run)
                    self.row_lines.extend(records.skip_lines(run.count("\n")))
        return separator

    @contextmanager
    def _open_records(self) -> Iterator[RecordReader]:
        with self._open_lines() as lines:
            yield self._read_records(lines)

    def _read_records(self, lines: Iterable[str]) -> RecordReader:
        records = RecordReader(
            self._file.label,
            islice(lines, self._directive_line_count, None),
            self.dialect,
            self._options.skip_rows or 0,
            skips_broken_lines=self._options.skip_malformed_rows,
        )
        records.lines_read = self._directive_line_count
        return records

    def _open_lines(self) -> AbstractContextManager[IO[str]]:
        return nullcontext(iter_lines(self._text_prefix)) if self._is_cached else self._open_text()

    @contextmanager
    def _open_text(self) -> Iterator[IO[str]]:
        try:
            with open_text(self._file, self.encoding) as text:
                yield text
        except LadleError as error:
            if isinstance(error.__cause__, UnicodeError) and not (self._is_strict or self._options.encoding):
                raise MalformedCsvError from error  # Only the prefix was valid in the detected encoding.
            raise

    def _is_stop_row(self, row: Row) -> bool:
        stop_text = self._options.stop_before
        return stop_text is not None and "".join(get_nonblank_cells(row)[:1]).lstrip().startswith(stop_text.lstrip())

    def _is_long_row(self, row: Row) -> bool:
        has_surplus_separator = len(row) > self.max_row_width and not self._options.ignore_trailing_separators
        return has_surplus_separator or not is_blank_row(row[len(self.header.names) :])

    def _find_footer_lines(self) -> set[int]:
        """Return the lines of the rows that `skipping the last` leaves out. They count even if they are malformed."""
        with self._open_records() as records:
            rows = takewhile(lambda row: not self._is_stop_row(row), islice(records, self.header.data_start, None))
            lines = (records.line_number for row in rows if not is_blank_row(row))
            return set(deque(lines, self._options.skip_last_rows))

    def _check_quotes(self, records: RecordReader) -> Iterator[Row]:
        """Yield the rows below the header. Raise an error for quotes that are malformed or that may be literal."""
        width, separator = len(self.header.names), self.dialect.separator
        may_be_literal = self._options.quote is None and self.dialect.quote == STANDARD_QUOTE
        try:
            for row in islice(records, self.header.data_start, None):
                if (
                    records.lines_read > records.line_number
                    and may_be_literal
                    and has_merged_rows(row, separator, width)
                ):
                    raise build_spanning_quote_error(self._file.label, records.line_number, records.lines_read)
                yield row
        except QuotingError as error:
            raise self._inspect_row(error.line_number, width).build_quoting_error(error.problem) from None

    def _build_long_row_error(self, line_number: int, row: Row) -> LadleError:
        with self._open_records() as records:
            numbered_rows = enumerate(takewhile(lambda _: records.line_number < line_number, records), 1)
            numbers, rows_above = zip(*deque(chain([(0, [])], numbered_rows), _CONTEXT_ROWS), strict=True)
        return self._inspect_row(line_number, len(self.header.names)).build_long_row_error(row, numbers[-1], rows_above)

    def _inspect_row(self, line_number: int, width: int) -> MalformedRow:
        with self._open_lines() as lines:
            row_lines = list(islice(lines, line_number - 1, line_number - 1 + _MAX_ERROR_LINES))
        with self._open_lines() as lines:
            first_line = next(islice(lines, self._directive_line_count + (self._options.skip_rows or 0), None), "")
        has_quoted_header = bool(width) and first_line.startswith(STANDARD_QUOTE)
        return MalformedRow(self._file.label, line_number, row_lines, self.dialect, width, has_quoted_header)

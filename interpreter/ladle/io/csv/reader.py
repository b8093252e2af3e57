"""Reads a CSV file into a fragment, with the strategy that `choose_csv_strategy` selects."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine, MalformedCsvError
from ladle.engines.table_sources import make_table
from ladle.formatting import format_count
from ladle.io.csv.blocks import is_small_scan, read_last_rows
from ladle.io.csv.dialect import STANDARD_QUOTE, has_explicit_separator
from ladle.io.csv.prescan import Prescan, has_valid_boundaries, may_have_quoted_cells, prescan_file
from ladle.io.csv.scan_rewrites import remove_leading_spaces
from ladle.io.csv.short_rows import find_short_rows
from ladle.io.csv.strategy import CsvStrategy, choose_csv_strategy
from ladle.io.csv.text_file import CsvTextFile
from ladle.io.encoding import UTF8
from ladle.io.fragments import Fragment, InputFile, LineNumbers, make_temp_path
from ladle.io.row_profile import TOTAL_WORD, RowProfile
from ladle.io.table_bounds import DataRows, build_table_fragment, count_nonblank_cells
from ladle.io.table_tails import TAIL_ROWS
from ladle.io.text_rows import Row
from ladle.io.thresholds import get_load_thresholds, use_load_thresholds
from ladle.notes import Note, NoteKind
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import CsvScan, select_columns
from ladle.plan.types import TEXT
from ladle_grammar.ast import Load, ReadOptions

_logger = logging.getLogger(__name__)

_MAX_SHORT_ROW_LINES = 5
_SEPARATOR_NAMES = {";": "semicolons", "\t": "tabs", "|": "bars", ",": "commas"}


def read_fragments(file: InputFile, step: Load, engine: Engine) -> list[Fragment]:
    """Read `file` as one fragment of untyped columns."""
    try:
        return [_CsvReader(file, step.reading, engine, is_strict=False).read_fragment(allow_fast_path=True)]
    except MalformedCsvError:
        _logger.debug("%s has a decoding error or an over-long row; reading it again in strict mode", file.label)
        return [_read_strictly(file, step.reading, engine)]


def _read_strictly(file: InputFile, options: ReadOptions, engine: Engine) -> Fragment:
    return _CsvReader(file, options, engine, is_strict=True).read_fragment(allow_fast_path=False)


class _CsvReader:
    """The reader of one file. It implements `CsvProbe`, `CsvSource` and `LineLocator`.

    By default the encoding and the row lengths are assumed to be valid until a read fails with `MalformedCsvError`.
    With `is_strict` they are validated for the whole file first.
    """

    def __init__(self, file: InputFile, options: ReadOptions, engine: Engine, *, is_strict: bool) -> None:
        self._file, self._options, self._engine, self._is_strict = file, options, engine, is_strict
        self._text_file = CsvTextFile(file, options, is_strict=is_strict)
        self._strategy: CsvStrategy | None = None
        self.label, self.prefix_bytes, self.header = file.label, self._text_file.prefix_bytes, self._text_file.header
        self._row_limit: int | None = None

    @property
    def head_rows(self) -> Sequence[Row]:
        return self._text_file.head_rows

    def read_fragment(self, *, allow_fast_path: bool) -> Fragment:
        thresholds = get_load_thresholds()
        self._strategy = choose_csv_strategy(self, self._options, thresholds, allow_fast_path=allow_fast_path)
        data_rows = self._read_data_rows(self._strategy)
        fragment = build_table_fragment(self.label, self.header, data_rows, self._options, self._engine)
        self._text_file.release_cache()
        if self._strategy is not CsvStrategy.FAST_PATH:  # Only `read_without_fast_path` needs the rows again.
            self._text_file.head_rows = []
        self._row_limit = fragment.row_limit
        dialect = self._text_file.dialect
        detected_options = replace(
            fragment.detected_options,
            separator=None if dialect.splits_on_spaces or dialect.fixed_widths else dialect.separator,
            encoding=self._text_file.encoding,
            quote=None if dialect.quote == STANDARD_QUOTE else dialect.quote,
        )
        return replace(
            fragment,
            detected_options=detected_options,
            notes=(*self._describe_dialect(), *fragment.notes, *self._describe_skipped_rows()),
            default_decimal_mark="." if dialect.separator[0] == "," and not dialect.fixed_widths else None,
            row_profile=self._update_row_profile(fragment.row_profile, data_rows),
            line_locator=self,
            list_row_lines=self._list_row_lines,
            csv_source=self,
        )

    @cached_property
    def direct_scan(self) -> CsvScan | None:
        text_file, dialect, names = self._text_file, self._text_file.dialect, self.header.names
        if not dialect.is_scannable:
            return None
        content = self._file.content
        if text_file.encoding != UTF8 or text_file.looks_compressed:
            content = make_temp_path(self._engine, ".csv")
            text_file.write_utf8_copy(content)
        # Some programs end each data row, but not the header, with a separator.
        extra_indexes = range(len(names), text_file.max_row_width)
        extra_names = tuple(generate_temp_column_name(f"extra{index}", names) for index in extra_indexes)
        scan = CsvScan(
            content,
            names + extra_names,
            dialect.separator[0],
            text_file.header_line_count,
            has_quotes=bool(dialect.quote),
        )
        has_long_head_row = any(len(row) > len(scan.names) for row in self.head_rows)
        if (
            has_long_head_row
            or not (dialect.quote or self._allows_literal_quotes(scan))
            or not has_valid_boundaries(scan)
        ):
            return None
        if dialect.skips_leading_spaces:
            return remove_leading_spaces(scan, make_temp_path(self._engine, ".csv"))
        return scan

    @cached_property
    def prescan(self) -> Prescan | None:
        if (scan := self.direct_scan) is None:
            return None
        # `UnionPlan` searches all small files in one call.
        pattern = None if self._options.total_rows == "keep" or is_small_scan(scan) else TOTAL_WORD
        prescan = prescan_file(scan, pattern)
        if prescan is None and self._allows_literal_quotes(scan) and not may_have_quoted_cells(scan):
            prescan = prescan_file(replace(scan, has_quotes=False), pattern)
        if prescan is None or self._has_long_rows(prescan.scan):
            return None
        has_rows_to_skip = (
            self._options.skip_malformed_rows and find_short_rows(prescan, self.header.named_width).row_count
        )
        return None if has_rows_to_skip else prescan

    @property
    def fast_path_scan(self) -> CsvScan | None:
        return self.direct_scan if self._strategy is CsvStrategy.FAST_PATH else None

    @property
    def is_small(self) -> bool:
        return self._file.content_bytes <= get_load_thresholds().max_small_file_bytes

    def read_as_large_file(self) -> Fragment:
        with use_load_thresholds(replace(get_load_thresholds(), max_in_memory_bytes=-1, max_small_file_bytes=0)):
            reader = _CsvReader(self._file, self._options, self._engine, is_strict=self._is_strict)
            return reader.read_fragment(allow_fast_path=True)

    def read_without_fast_path(self) -> Fragment:
        return self.read_fragment(allow_fast_path=False)

    def read_strictly(self) -> Fragment | None:
        if self._is_strict or self._strategy is CsvStrategy.IN_MEMORY:
            return None
        return _read_strictly(self._file, self._options, self._engine)

    def describe_short_rows(self) -> list[Note]:
        if self._options.skip_malformed_rows:
            return []
        if self._strategy is CsvStrategy.SCAN:
            assert self.prescan is not None
            rows = find_short_rows(self.prescan, self.header.named_width, self._row_limit)
        else:
            rows = self._text_file.get_irregular_rows(self._row_limit)
        if not rows.row_count:
            return []
        count, lines = format_count(rows.row_count, "short row"), rows.format_lines(_MAX_SHORT_ROW_LINES)
        return [Note(NoteKind.SHORT_ROWS, f"Filled {count} with missing values ({lines}).")]

    def find_line(self, column: str, value: str) -> int | None:
        return self._text_file.find_line(column, value)

    def find_row_line(self, row_index: int) -> int:
        return self._text_file.find_row_line(row_index)

    def _list_row_lines(self, row_count: int) -> LineNumbers:
        if self._strategy is CsvStrategy.SCAN:
            assert self.prescan is not None
            return self.prescan.list_row_lines(row_count)
        lines = self._text_file.row_lines[:row_count]
        if lines and lines[-1] - lines[0] < len(lines):
            return range(lines[0], lines[-1] + 1)
        return pl.Series(lines.tolist(), dtype=pl.Int64)

    def _read_data_rows(self, strategy: CsvStrategy) -> DataRows:
        names = self.header.names
        match strategy:
            case CsvStrategy.IN_MEMORY:
                return self._parse_in_memory()
            case CsvStrategy.FAST_PATH:
                scan = self.direct_scan
            case CsvStrategy.SCAN:
                scan = self.prescan.scan if self.prescan else None
            case CsvStrategy.REWRITE:
                path = make_temp_path(self._engine, ".csv")
                scan = CsvScan(path, names, self._text_file.write_normalized_rows(path), 0)
        assert scan is not None
        plan = scan if scan.names == names else select_columns(scan, names)
        return DataRows(plan, self.head_rows, read_last_rows(scan, TAIL_ROWS))

    def _parse_in_memory(self) -> DataRows:
        rows, names = list(self._text_file.iter_data_rows()), self.header.names
        cells = pl.Series(
            [cell or None for _, *column in zip_longest(names, *rows) for cell in column], dtype=pl.String
        )
        frame = pl.DataFrame(
            [cells.slice(index * len(rows), len(rows)).alias(name) for index, name in enumerate(names)]
        )
        return DataRows(make_table(dict.fromkeys(names, TEXT), frame), rows, rows, is_all_in_head=True)

    def _allows_literal_quotes(self, scan: CsvScan) -> bool:
        """Coalescing small files and removing leading spaces both take every quote to open or close a value."""
        return not (is_small_scan(scan) or self._text_file.dialect.skips_leading_spaces)

    def _has_long_rows(self, scan: CsvScan) -> bool:
        """Return whether a row has a value beyond the header's width.

        The file is read only in strict mode, if `scan` has extra columns or if such rows are to be skipped.
        Otherwise the loader's own pass detects such a row, and raises `MalformedCsvError`.
        """
        extra_names = scan.names[len(self.header.names) :]
        if not (extra_names or self._is_strict or self._options.skip_malformed_rows):
            return False
        try:
            return any(count_nonblank_cells(scan, extra_names, self._engine))
        except MalformedCsvError:
            return True

    def _update_row_profile(self, profile: RowProfile, data_rows: DataRows) -> RowProfile:
        """Search the file's text for total labels, which is faster than searching the cells of each column."""
        if self._strategy is CsvStrategy.FAST_PATH:  # Its validation searches every line.
            return profile._replace(may_have_total_labels=False)
        if data_rows.is_all_in_head:
            text = "\n".join(map("\n".join, data_rows.head))
            return profile._replace(may_have_total_labels=re.search(TOTAL_WORD, text) is not None)
        prescan = self.prescan if self._strategy is CsvStrategy.SCAN else None
        return profile._replace(may_have_total_labels=prescan.may_match) if prescan else profile

    def _describe_skipped_rows(self) -> list[Note]:
        rows = self._text_file.get_irregular_rows(None)
        if not self._options.skip_malformed_rows or not rows.row_count:
            return []
        text = f"Left out {format_count(rows.row_count, 'malformed row')} ({rows.format_lines()})."
        return [Note(NoteKind.SKIPPED_ROWS, text)]

    def _describe_dialect(self) -> list[Note]:
        """Note what was detected, unless it is the default: UTF-8, commas and double quotes."""
        dialect, encoding = self._text_file.dialect, self._text_file.encoding
        separator, facts = dialect.separator, []
        if encoding != UTF8 and not self._options.encoding:
            facts.append(f"is {encoding} text")
        if separator != "," and len(self.header.names) > 1 and not has_explicit_separator(self._options):
            name = _SEPARATOR_NAMES.get(separator[0], f'"{separator[0]}"')
            spacing = " with a space after them" if len(separator) > 1 else ""
            facts.append(f"is separated by {name}{spacing}")
        if dialect.quote != STANDARD_QUOTE and self._options.quote is None:
            facts.append("is quoted with apostrophes")
        if dialect.has_quoted_lines:
            facts.append("has quotes around whole lines")
        if self._text_file.max_row_width > len(self.header.names) and not self._options.ignore_trailing_separators:
            facts.append("has more separators in its rows than in its header, with no value after them")
        notes = [Note(NoteKind.FILE_FORMAT, f"The file {' and '.join(facts)}.")] if facts else []
        if clause := self._text_file.separator_suggestion:
            notes.append(Note(NoteKind.SUGGESTION, f"The file was read as one column. To split it, add `{clause}`."))
        return notes

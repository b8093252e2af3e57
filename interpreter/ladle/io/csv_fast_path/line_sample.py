"""Infers column types from sample lines, and builds a regex for the lines that are consistent with them."""

import re
from collections.abc import Iterable, Sequence
from operator import methodcaller

import pcre2
import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine, MalformedCsvError
from ladle.errors import LadleError
from ladle.io.csv_fast_path.column_patterns import ColumnPattern, build_column_pattern
from ladle.io.csv_fast_path.errors import FastPathUnsupportedError
from ladle.io.csv_fast_path.line_matcher import compile_pattern
from ladle.io.csv_fast_path.line_regex import build_lines_pattern
from ladle.io.csv_fast_path.parsed_cells import build_failure_projections
from ladle.io.fragments import Fragment, make_temp_path
from ladle.io.inference.cell_parsers import TEXT_PARSER
from ladle.io.union_fragments import UnionResult, union_fragments
from ladle.plan.csv_table import CsvDialect, CsvPart, QuotingMode
from ladle.plan.expressions import make_column_refs
from ladle.plan.operators import CsvScan, Project, UnionAll
from ladle.plan.value_formatting import format_as_text
from ladle_grammar.ast import ColumnMatchOptions, ReadOptions

_BEFORE_QUOTE = re.compile(rb'^[^"\n]*+"', re.MULTILINE)


class LineSample:
    """Sample lines of CSV files, with the types inferred from them and the regex that they all match.

    `lines` has one entry for each of `fragments`, whose plans are scans with the same separator and columns. So has
    `empty_tails`: the empty lines that end each file, which only the notes of `union` count. With
    `has_quoted_newlines`, a *line* is a whole row, with any line breaks in its quoted cells.
    The constructor raises `FastPathUnsupportedError` if there is no such regex.
    """

    def __init__(
        self,
        fragments: Sequence[Fragment],
        lines: Sequence[bytes],
        empty_tails: Sequence[bytes],
        options: ReadOptions,
        engine: Engine,
        has_quoted_newlines: bool,
    ) -> None:
        self.fragments, self._lines, self._options, self._engine = fragments, lines, options, engine
        self._empty_tails, self.has_quoted_newlines = empty_tails, has_quoted_newlines
        scans = self._write_scans(lines)
        self._separator = scans[0].separator
        self.union, cells = self._parse_sample(scans)
        table, parsers = self.union.table, self.union.parsers
        if parsers is None:
            raise FastPathUnsupportedError("the decimal mark or the date order may depend on other rows")
        if table.row_count != cells.height:
            raise FastPathUnsupportedError("the sample has empty rows")
        formatted_columns = {name: format_as_text(column) for name, column in make_column_refs(table.schema).items()}
        formatted_cells = engine.collect(Project(table, formatted_columns))
        self._columns = [
            build_column_pattern(
                parsers.get(name, TEXT_PARSER),
                data_type,
                raw.to_list(),
                formatted.to_list(),
                self._separator,
                has_quoted_newlines,
            )
            for (name, data_type), raw, formatted in zip(table.schema.items(), cells, formatted_cells, strict=True)
        ]
        self._unquoted_width = self._count_unquoted_columns(scans)
        self._quoting = self._choose_quoting(has_quotes=any(scan.has_quotes for scan in scans))

    def with_lines(self, extra_lines: Sequence[bytes]) -> LineSample:
        """Return a new sample that also has `extra_lines`, which has one entry for each fragment."""
        lines = [current + extra for current, extra in zip(self._lines, extra_lines, strict=True)]
        return LineSample(
            self.fragments, lines, self._empty_tails, self._options, self._engine, self.has_quoted_newlines
        )

    def build_dialect(self, parts: tuple[CsvPart, ...]) -> CsvDialect:
        cell_formats = tuple(column.cell_format for column in self._columns)
        quoting = "multiline" if self.has_quoted_newlines else self._quoting
        return CsvDialect(self._separator, parts[0].skip_lines, quoting, cell_formats, parts, self._unquoted_width)

    @property
    def lines_pattern(self) -> str:
        """The regex that consumes the complete, non-empty rows that would not change the inference if sampled."""
        return self._build_lines_pattern(self._quoting)

    def build_failure_projections(self) -> list[list[pl.Expr]]:
        """Return the projections that flag a row which matches but is invalid, or [] if a match is always valid."""
        columns = zip(self.fragments[0].plan.schema, self._columns, strict=True)
        return build_failure_projections(
            {name: (parser, column.cell_format) for name, column in columns if (parser := column.validating_parser)}
        )

    def find_unlabelled_fragments(self) -> frozenset[int]:
        """Return the indexes of the fragments in which a line that matches may be a row with no label."""
        if self._find_label_column():
            return frozenset()
        return frozenset(index for index, fragment in enumerate(self.fragments) if fragment.row_profile.label_columns)

    def try_merge(self, previous: LineSample) -> bool:
        """Extend this sample's guarantees to the lines that matched `previous`. Return False if they need a rescan."""
        pairs = list(zip(self._columns, previous._columns, strict=True))
        if not all(column.is_compatible_with(previous_column) for column, previous_column in pairs):
            return False
        self._columns = [column.merge_guarantees(previous_column) for column, previous_column in pairs]
        return True

    def _find_label_column(self) -> ColumnPattern | None:
        """Return a column that has no empty or blank cell in the sample, and labels the rows of every fragment."""
        label_sets = [set(labels) for fragment in self.fragments if (labels := fragment.row_profile.label_columns)]
        names = set.intersection(*label_sets) if label_sets else set()
        columns = zip(self.fragments[0].plan.schema, self._columns, strict=True)
        candidates = (column for name, column in columns if name in names)
        return next(
            (column for column in candidates if not (column.has_empty_cells or column.has_leading_spaces)), None
        )

    def _write_scans(self, lines: Iterable[bytes]) -> list[CsvScan]:
        pairs = zip(self.fragments, lines, strict=True)
        return [_write_sample_scan(text, fragment, self._engine) for fragment, text in pairs]

    def _parse_sample(self, scans: Sequence[CsvScan]) -> tuple[UnionResult, pl.DataFrame]:
        """Return the sample as a typed table and as raw cells."""
        scans_with_tails = scans
        if any(self._empty_tails):
            scans_with_tails = self._write_scans(map(bytes.__add__, self._lines, self._empty_tails, strict=True))
        fragments = [
            replace(fragment, plan=scan, line_locator=None)
            for fragment, scan in zip(self.fragments, scans_with_tails, strict=True)
        ]
        try:
            union = union_fragments(fragments, self._options, self._engine, ColumnMatchOptions(), ())
            return union, self._engine.collect(UnionAll(tuple(scans)))
        except MalformedCsvError as error:  # A sample chunk may start inside a quoted value.
            raise FastPathUnsupportedError("the sample is not well-formed CSV") from error
        except LadleError as error:  # The other rows may resolve it, as with an ambiguous date, or else locate it.
            raise FastPathUnsupportedError(f"loading the sample failed: {error.cause}") from error

    def _count_unquoted_columns(self, scans: Sequence[CsvScan]) -> int:
        """Return the number of columns before the first that has a quote in the sample."""
        texts = (lines for lines, scan in zip(self._lines, scans, strict=True) if scan.has_quotes)
        prefixes = _BEFORE_QUOTE.findall(b"".join(texts))
        return min(map(methodcaller("count", self._separator.encode()), prefixes), default=len(self._columns))

    def _choose_quoting(self, *, has_quotes: bool) -> QuotingMode:
        """Return the strictest quoting mode under which every sample line matches."""
        modes: list[QuotingMode] = ["needed", "any"] if has_quotes else ["none"]
        lines = b"".join(self._lines)
        try:
            for quoting in modes:
                if compile_pattern(self._build_lines_pattern(quoting)).search(lines).end() == len(lines):
                    return quoting
        except pcre2.LibraryError as error:  # The regex is too large, or this system allows no JIT compiler.
            raise FastPathUnsupportedError(f"PCRE2 cannot match the sample: {error}") from error
        raise FastPathUnsupportedError("some sample lines do not match the regex of their own types")

    def _build_lines_pattern(self, quoting: QuotingMode) -> str:
        # Requiring a value in one column excludes empty rows without a lookahead. It cannot be the first column,
        # where spaces count as empty.
        required_column = next((column for column in self._columns[1:] if not column.has_empty_cells), None)
        label_column = self._find_label_column()  # Requiring it sends a row with no label to the sample.
        cells = [
            column.build_regex(
                "none" if index < self._unquoted_width else quoting,
                allow_empty=column is not required_column and column is not label_column,
            )
            for index, column in enumerate(self._columns)
        ]
        return build_lines_pattern(
            cells, self._separator, may_be_blank=not required_column, has_quoted_newlines=self.has_quoted_newlines
        )


def _write_sample_scan(lines: bytes, fragment: Fragment, engine: Engine) -> CsvScan:
    assert isinstance(fragment.plan, CsvScan)
    path = make_temp_path(engine, ".csv")
    path.write_bytes(b"\n" + lines)  # The empty line stops Polars from taking the text for compressed data.
    return replace(fragment.plan, content=path, skip_lines=1, has_quotes=fragment.plan.has_quotes and b'"' in lines)

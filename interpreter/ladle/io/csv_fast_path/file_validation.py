"""One pass over the files of a load, which counts their lines and finds those that a `LineSample` does not cover."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain
from typing import NamedTuple

import msgspec
import pcre2
import polars as pl

from ladle.engines.csv_tables import has_odd_quotes
from ladle.engines.disk_cache import DiskCache
from ladle.engines.polars.csv_scan import scan_csv, scan_lines
from ladle.io.csv_fast_path.errors import FastPathUnsupportedError, QuotedNewlineError
from ladle.io.csv_fast_path.line_matcher import MAX_FOUND_LINES, MatchArguments, RangeMatch
from ladle.io.csv_fast_path.line_sample import LineSample
from ladle.io.csv_fast_path.matcher_pool import MatcherPool
from ladle.io.csv_fast_path.suspect_lines import SuspectLineSearch
from ladle.limits import MAX_CELL_BYTES
from ladle.plan.operators import CsvScan
from ladle.temporary_names import get_content_hash


def reject_quoted_newlines(scan: CsvScan, lines: Iterable[bytes]) -> None:
    """Raise `QuotedNewlineError` if one of `lines` may be part of a row, and `scan` does not expect that."""
    if not scan.has_quoted_newlines and any(has_odd_quotes(line, scan) for line in lines):
        raise QuotedNewlineError("a line has an odd number of quotes")


class FileValidation(NamedTuple):
    line_count: int  # 0 if rows span lines.
    unmatched_lines: list[str]  # With their line endings.
    has_suspect_line: bool


class FileValidator:
    """Validates `scans`, except those whose content has an outcome in `disk_cache`.

    All unmatched lines of a file are returned, or at least `max_unmatched_count`. Its other fields are then undefined.
    """

    def __init__(
        self, scans: Sequence[CsvScan], max_unmatched_count: int, pool: MatcherPool, disk_cache: DiskCache | None
    ) -> None:
        self._scans, self._max_unmatched_count, self._pool = scans, max_unmatched_count, pool
        self._disk_cache = disk_cache

    def validate_files(self, sample: LineSample) -> list[FileValidation]:
        pattern, projections = sample.lines_pattern, sample.build_failure_projections()
        searches = [SuspectLineSearch(fragment, sample.union.table.schema) for fragment in sample.fragments]
        rules = pattern, [expr.meta.serialize() for expr in chain(*projections)]
        keys = [self._make_key(scan, rules, search) for scan, search in zip(self._scans, searches, strict=True)]
        validations = {index: cached for index, key in enumerate(keys) if (cached := self._read_cached(key))}
        indexes = [index for index in range(len(keys)) if index not in validations]
        arguments = [self._list_arguments(self._scans[index], pattern, searches[index]) for index in indexes]
        try:
            for index, matches in zip(indexes, self._pool.match_ranges(arguments), strict=True):
                validations[index] = self._complete(self._scans[index], matches, searches[index], projections)
                self._write_cached(keys[index], validations[index])
        except (pcre2.LibraryError, pl.exceptions.PolarsError) as error:  # A limit of the matcher, or a malformed row.
            raise FastPathUnsupportedError(f"the lines cannot be read: {error}") from error
        return [validations[index] for index in range(len(keys))]

    def _list_arguments(self, scan: CsvScan, pattern: str, search: SuspectLineSearch) -> list[MatchArguments]:
        options = scan.has_quoted_newlines, self._max_unmatched_count, MAX_CELL_BYTES
        ranges = self._pool.split_lines(scan)
        return [
            (byte_range, pattern, search.prefilters, search.non_ascii_prefilters, *options) for byte_range in ranges
        ]

    def _complete(
        self,
        scan: CsvScan,
        matches: Sequence[RangeMatch | None],
        search: SuspectLineSearch,
        projections: Sequence[list[pl.Expr]],
    ) -> FileValidation:
        """Combine the `matches` of a file's ranges. A line that `projections` flag counts as unmatched."""
        if None in matches:
            raise FastPathUnsupportedError("a row is not UTF-8, is too long, or has an unclosed quote")
        line_counts, line_lists, found_lists = zip(*filter(None, matches), strict=True)
        lines = [line.decode() for line in chain(*line_lists)]
        reject_quoted_newlines(scan, chain(*line_lists))
        if len(lines) >= self._max_unmatched_count:
            return FileValidation(0, lines[: self._max_unmatched_count], has_suspect_line=True)
        if projections:
            lines += _find_flagged_lines(scan, projections, self._max_unmatched_count)
        has_suspect_line = search.has_suspect_line([*lines, *map(bytes.decode, chain(*found_lists))])
        if not has_suspect_line and max(map(len, found_lists)) >= MAX_FOUND_LINES:
            has_suspect_line = search.search_file(scan)
        return FileValidation(sum(line_counts), lines, has_suspect_line)

    def _make_key(self, scan: CsvScan, rules: object, search: SuspectLineSearch) -> str | None:
        descriptions = get_content_hash(scan.path), scan.skip_lines, rules, search.describe()
        return self._disk_cache.make_key(*descriptions) if self._disk_cache else None

    def _read_cached(self, key: str | None) -> FileValidation | None:
        content = self._disk_cache.read_entry(key) if self._disk_cache else None
        return msgspec.json.decode(content, type=FileValidation) if content else None

    def _write_cached(self, key: str | None, validation: FileValidation) -> None:
        if self._disk_cache and len(validation.unmatched_lines) < self._max_unmatched_count:
            self._disk_cache.write_entry(key, lambda: msgspec.json.encode(validation))


def _find_flagged_lines(scan: CsvScan, projections: Sequence[list[pl.Expr]], limit: int) -> list[str]:
    """Rows and lines have the same indexes unless a line is malformed, and then the sample rejects that line."""
    flags = reduce(pl.LazyFrame.select, projections, scan_csv(scan)).collect().to_series()
    if not flags.any():
        return []
    if scan.has_quoted_newlines:
        raise FastPathUnsupportedError("a parsed cell is invalid, and rows span lines")
    is_flagged = pl.col("index").is_in(flags.arg_true().head(limit).implode())
    lines = scan_lines(scan).with_row_index().filter(is_flagged).select(pl.last() + "\n")
    return lines.collect().to_series().to_list()

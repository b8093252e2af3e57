"""Validates every line of large, regular CSV files with one regex, so that they can be stored unparsed.

Types are inferred as usual, but from sample lines. A line that matches the sample's regex cannot change any inferred
type, and a line that does not is added to the sample. The table therefore equals the one that a full parse gives.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from ladle.engines.base import Engine, MalformedCsvError
from ladle.engines.csv_tables import CsvTableSupport, open_csv_table
from ladle.engines.disk_cache import DiskCache
from ladle.file_content import count_bytes
from ladle.io.csv.blocks import sample_lines
from ladle.io.csv.scan_rewrites import split_empty_tail
from ladle.io.csv_fast_path.errors import FastPathUnsupportedError, QuotedNewlineError
from ladle.io.csv_fast_path.file_validation import (
    FileValidation,
    FileValidator,
    reject_quoted_newlines,
)
from ladle.io.csv_fast_path.line_sample import LineSample
from ladle.io.csv_fast_path.matcher_pool import MatcherPool
from ladle.io.csv_fast_path.row_lines import RowLines, find_row_lines
from ladle.io.fragments import Fragment
from ladle.io.thresholds import get_load_thresholds
from ladle.io.union_fragments import LabelColumn, UnionResult
from ladle.plan.csv_table import CsvPart, CsvTable
from ladle.plan.operators import CsvScan
from ladle.plan.types import TEXT
from ladle_grammar.ast import ColumnMatchOptions, ReadOptions

_logger = logging.getLogger(__name__)

_MAX_COLUMNS = 2000  # With more, the regex would exceed the size limit of PCRE2.
_SUPPORTED_SEPARATORS = ",;\t|"
_MAX_UNMATCHED_CELLS = 200_000  # Added to the sample in one pass.
_MAX_PASSES = 3


def read_small_files_as_large(fragments: Sequence[Fragment]) -> Sequence[Fragment]:
    """Let a few small files, such as that of an unfinished month, take the fast path with a pattern's large ones."""
    sources = [fragment.csv_source for fragment in fragments if fragment.csv_source]
    large_count = sum(source.fast_path_scan is not None for source in sources)
    if len(sources) < len(fragments) or 2 * large_count < len(fragments):
        return fragments
    try:
        return [
            fragment if source.fast_path_scan or not source.is_small else source.read_as_large_file()
            for fragment, source in zip(fragments, sources, strict=True)
        ]
    except MalformedCsvError:
        return fragments


def try_fast_path(
    fragments: Sequence[Fragment],
    options: ReadOptions,
    engine: Engine,
    match_options: ColumnMatchOptions,
    label_columns: Sequence[LabelColumn],
) -> tuple[Sequence[Fragment], UnionResult] | None:
    """Load `fragments` as one CSV-backed table, or log the reason and return None if their cells must be parsed.

    The returned fragments can list the lines of their rows. The fast path reports no error in the data: the full parse
    does, with its line number.
    """
    sources = [fragment.csv_source for fragment in fragments if fragment.csv_source]
    scans = [scan for source in sources if (scan := source.fast_path_scan)]
    if not scans:
        return None
    try:
        if len(scans) < len(fragments):
            raise FastPathUnsupportedError("some files have another strategy")
        if not isinstance(engine, CsvTableSupport):
            raise FastPathUnsupportedError("the engine does not use CSV-backed tables")
        if options.missing_marks or match_options.same_columns:
            raise FastPathUnsupportedError("a clause renames a column or defines missing markers")
        _check_scans(scans)
        fragments, union = _load_csv_table(fragments, scans, options, label_columns, engine, engine.disk_cache)
    except FastPathUnsupportedError as error:
        _logger.debug("CSV fast path declined: %s", error)
        return None
    _logger.debug("CSV fast path used for %d rows", union.table.row_count)
    return fragments, union


def _check_scans(scans: Sequence[CsvScan]) -> None:
    first = scans[0]
    if len({(scan.names, scan.separator, scan.has_quotes) for scan in scans}) > 1:
        raise FastPathUnsupportedError("the files differ in their columns or dialect")
    if not all(scan.skip_lines for scan in scans):
        raise FastPathUnsupportedError("a file has no line above its rows")
    if first.separator not in _SUPPORTED_SEPARATORS:
        raise FastPathUnsupportedError(f"the separator {first.separator!r} is not supported")
    if len(first.names) > _MAX_COLUMNS:
        raise FastPathUnsupportedError(f"{len(first.names)} columns exceed the maximum of {_MAX_COLUMNS}")
    total_bytes = sum(count_bytes(scan.content) for scan in scans)
    min_bytes = get_load_thresholds().min_fast_path_bytes
    if total_bytes < min_bytes:
        raise FastPathUnsupportedError(f"{total_bytes} bytes are below the minimum of {min_bytes}")


def _load_csv_table(
    fragments: Sequence[Fragment],
    scans: Sequence[CsvScan],
    options: ReadOptions,
    label_columns: Sequence[LabelColumn],
    engine: Engine,
    disk_cache: DiskCache | None,
) -> tuple[Sequence[Fragment], UnionResult]:
    """The table adopts the files of `scans`, which must be private to the workspace."""
    scans, empty_tails = zip(*(split_empty_tail(scan, engine) for scan in scans), strict=True)
    create_sample = partial(LineSample, fragments, empty_tails=empty_tails, options=options, engine=engine)
    with closing(MatcherPool(sum(count_bytes(scan.content) for scan in scans))) as pool:  # It starts meanwhile.
        try:
            sample, validations = _validate_rows(scans, create_sample, pool, disk_cache, has_quoted_newlines=False)
        except QuotedNewlineError:
            sample, validations = _validate_rows(scans, create_sample, pool, disk_cache, has_quoted_newlines=True)
    schema = sample.union.table.schema | {column.name: TEXT for column in label_columns}
    if len(schema) < len(scans[0].names) + len(label_columns):
        raise FastPathUnsupportedError("a label column has the name of another column")
    row_lines = [
        find_row_lines(scan) if sample.has_quoted_newlines else RowLines(scan.skip_lines + 1, validation.line_count)
        for scan, validation in zip(scans, validations, strict=True)
    ]
    fragments = [
        replace(fragment, list_row_lines=lines.list_lines) for fragment, lines in zip(fragments, row_lines, strict=True)
    ]
    parts = tuple(
        CsvPart(scan.skip_lines, lines.row_count, tuple(column.values[index] for column in label_columns))
        for index, (scan, lines) in enumerate(zip(scans, row_lines, strict=True))
    )
    paths, row_count = tuple(scan.path for scan in scans), sum(part.row_count for part in parts)
    suspects = {index for index, validation in enumerate(validations) if validation.has_suspect_line}
    return fragments, sample.union._replace(
        table=open_csv_table(engine, CsvTable(paths, sample.build_dialect(parts), schema, row_count)),
        fragments_with_trailing_nulls=frozenset(),
        suspect_fragments=sample.union.suspect_fragments | sample.find_unlabelled_fragments() | suspects,
        row_counts=[part.row_count for part in parts],
        empty_rows=None,
    )


def _validate_rows(
    scans: Sequence[CsvScan],
    create_sample: Callable[..., LineSample],
    pool: MatcherPool,
    disk_cache: DiskCache | None,
    *,
    has_quoted_newlines: bool,
) -> tuple[LineSample, list[FileValidation]]:
    """Extend a sample until it represents every row of `scans`, and return it with the last pass over each file."""
    scans = [replace(scan, has_quoted_newlines=has_quoted_newlines) for scan in scans]
    thresholds = get_load_thresholds()
    chunk_count = max(2, thresholds.sample_chunk_count // len(scans))
    head_bytes = thresholds.sample_head_bytes * chunk_count // thresholds.sample_chunk_count
    texts = [sample_lines(scan, head_bytes, chunk_count, thresholds.sample_chunk_bytes) for scan in scans]
    for scan, text in zip(scans, texts, strict=True):
        reject_quoted_newlines(scan, text.split(b"\n"))
    sample = create_sample(texts, has_quoted_newlines=has_quoted_newlines)
    limit = _MAX_UNMATCHED_CELLS // len(scans[0].names) // len(scans) + 1
    validator = FileValidator(scans, limit, pool, disk_cache)
    for _ in range(_MAX_PASSES):
        validations = validator.validate_files(sample)
        unmatched = [validation.unmatched_lines for validation in validations]
        if not any(unmatched):
            return sample, validations
        previous, sample = sample, sample.with_lines(["".join(lines).encode() for lines in unmatched])
        has_all_unmatched_lines = max(map(len, unmatched)) < limit
        if has_all_unmatched_lines and sample.try_merge(previous):
            return sample, validations
    raise FastPathUnsupportedError(f"some lines still do not match after {_MAX_PASSES} passes")

"""Loads files into one typed table: selects a reader for each file, then unions and types the fragments."""

import logging
from bisect import bisect_right
from collections.abc import Collection, Sequence
from contextlib import nullcontext
from importlib import import_module
from itertools import accumulate

from msgspec.structs import asdict, replace

from ladle.column_selectors import expand_selectors, has_selector
from ladle.engines.base import Engine, MalformedCsvError
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.fragments import Fragment, InputFile, LoadResult, report_markup, report_read_errors
from ladle.io.header_detection import EmptyInputError
from ladle.io.load_notes import summarize_load_notes
from ladle.io.row_origins import build_row_origins
from ladle.io.signatures import PARQUET_SIGNATURE, SIGNATURE_BYTES
from ladle.io.union_fragments import LabelColumn, UnionResult, union_fragments
from ladle.notes import Note, NoteKind
from ladle_grammar.ast import ColumnMatchOptions, ColumnsByType, Load, ReadOptions
from ladle_grammar.ast.loading import WORKBOOK_SUFFIXES
from ladle_grammar.ast.traversal import find_all

_logger = logging.getLogger(__name__)

# A reader is a module with a function `read_fragments(file, step, engine)`. It is imported on demand, so that a load
# imports only the libraries of its own format. The JSON reader takes all its files in one call.
_WORKBOOK_READER = "ladle.io.excel.reader"
_JSON_READER = "ladle.io.json.reader"
_PARQUET_READER = "ladle.io.parquet"
_CSV_READER = "ladle.io.csv.reader"
_SUFFIXES_BY_READER = {
    _WORKBOOK_READER: WORKBOOK_SUFFIXES,
    _JSON_READER: (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz"),
    _PARQUET_READER: (".parquet", ".parq", ".pq"),
}
_MAX_GAPS = 50  # With more empty rows than this, they are a file's spacing.
_DEFAULT_MATCH_OPTIONS = ColumnMatchOptions()


def load_files(step: Load, files: Sequence[InputFile], engine: Engine) -> LoadResult:
    """Load `files` as one table. An empty file among others is skipped, with a note."""
    files, file_notes = _expand_archives(files, engine)
    json_fragments = _read_json_files(files, step, engine)
    fragments: list[Fragment] = []
    file_labels: list[str] = []
    empty_labels: list[str] = []
    for index, file in enumerate(files):
        file_fragments = json_fragments.get(index)
        if file_fragments is None:
            file_fragments = _read_file(file, step, engine, allow_empty=len(files) > 1)
        fragments += file_fragments
        file_labels += [file.label] * len(file_fragments)
        if not file_fragments:
            empty_labels.append(file.label)
    if not fragments:
        raise LadleError(
            f"{format_list(empty_labels, max_items=3)} are all empty: they have no header and no rows.",
            code=ErrorCode.EMPTY_FILE,
        )
    label_columns: list[LabelColumn] = []
    if step.file_column is not None:
        label_columns.append(LabelColumn(step.file_column, file_labels))
    if step.sheet_column is not None:
        label_columns.append(LabelColumn(step.sheet_column, [fragment.sheet for fragment in fragments]))
    result = load_fragments(fragments, step.reading, engine, step.matching, label_columns, file_labels)
    if empty_labels:
        text = f"Left out {format_list(empty_labels, max_items=3)}, with no header and no rows."
        file_notes.append(Note(NoteKind.SKIPPED_FILES, text))
    return replace(result, notes=(*file_notes, *result.notes))


def _expand_archives(files: Sequence[InputFile], engine: Engine) -> tuple[list[InputFile], list[Note]]:
    """Replace each zip archive in `files` with its selected members."""
    expanded: list[InputFile] = []
    notes: list[Note] = []
    for file in files:
        if file.is_archive:
            from ladle.io.zip_archives import extract_members  # Deferred: `zipfile` is slow to import.

            with report_markup(file):
                members, archive_notes = extract_members(file, engine, is_only_input=len(files) == 1)
            expanded += members
            notes += archive_notes
        else:
            expanded.append(file)
    return expanded, notes


def load_fragments(
    fragments: Sequence[Fragment],
    options: ReadOptions,
    engine: Engine,
    match_options: ColumnMatchOptions = _DEFAULT_MATCH_OPTIONS,
    label_columns: Sequence[LabelColumn] = (),
    file_labels: Sequence[str] = (),
) -> LoadResult:
    """Union `fragments` into a table with one type for each column, and append `label_columns`.

    `file_labels` has the file of each fragment, if they are from files.
    """
    options = _expand_column_selectors(options, fragments)
    try:
        fragments, union = _union_with_fast_path(fragments, options, engine, match_options, label_columns)
    except MalformedCsvError:
        # The engine names neither the file nor the line. A strict read repairs the cause or reports its location.
        _logger.debug("The engine rejected a CSV scan; reading the files again in strict mode")
        fragments = [_read_strictly(fragment) for fragment in fragments]
        fragments, union = _union_data_rows(fragments, options, engine, match_options, label_columns)
    notes = summarize_load_notes(fragments, union)
    origins = build_row_origins(fragments, file_labels, union.row_counts, union.empty_rows) if file_labels else ()
    return LoadResult(union.table, _merge_read_options(fragments, options, union), notes, origins)


def _expand_column_selectors(options: ReadOptions, fragments: Sequence[Fragment]) -> ReadOptions:
    """Replace the selectors in the type clauses of `options` with column names of `fragments`."""
    if not has_selector(options):
        return options
    if selector := next(find_all(options, ColumnsByType), None):
        cause = f"`all {selector.kind} columns` cannot be used in a Load, which has not typed the columns yet."
        raise LadleError(cause, "Load first, and then use it in a Convert.", code=ErrorCode.INVALID_ARGUMENT)
    schema = {name: type_ for fragment in fragments for name, type_ in fragment.plan.schema.items()}
    column_types, date_layouts = (
        expand_selectors(pairs, schema, []) for pairs in (options.column_types, options.date_layouts)
    )
    return replace(options, column_types=column_types, date_layouts=date_layouts)


def _union_with_fast_path(
    fragments: Sequence[Fragment],
    options: ReadOptions,
    engine: Engine,
    match_options: ColumnMatchOptions,
    label_columns: Sequence[LabelColumn],
) -> tuple[Sequence[Fragment], UnionResult]:
    """Take the fast path if it applies and no row has to be left out. Otherwise parse the cells."""
    if not any(fragment.csv_source and fragment.csv_source.fast_path_scan for fragment in fragments):
        return _union_data_rows(fragments, options, engine, match_options, label_columns)
    from ladle.io.csv_fast_path.validator import read_small_files_as_large, try_fast_path  # Only large files need it.

    candidates = read_small_files_as_large(fragments)
    if result := try_fast_path(candidates, options, engine, match_options, label_columns):
        candidates, union = result
        examined, has_exclusions = _filter_fragments(candidates, union.suspect_fragments, options, engine)
        if has_exclusions:  # The line regex has shown that the scans are valid.
            union = union_fragments(examined, options, engine, match_options, label_columns)
        return examined, union
    fragments = [_read_without_fast_path(fragment) for fragment in fragments]
    return _union_data_rows(fragments, options, engine, match_options, label_columns)


def _union_data_rows(
    fragments: Sequence[Fragment],
    options: ReadOptions,
    engine: Engine,
    match_options: ColumnMatchOptions,
    label_columns: Sequence[LabelColumn],
) -> tuple[Sequence[Fragment], UnionResult]:
    """Union `fragments` without their repeated headers and skipped totals. Return them with the notes on those."""
    try:
        union = union_fragments(fragments, options, engine, match_options, label_columns)
    except LadleError as error:
        if error.code is ErrorCode.SCHEMA_MISMATCH:
            raise
        # A row that is not data may be what fails to fit a type.
        fragments, has_exclusions = _filter_fragments(fragments, range(len(fragments)), options, engine)
        if not has_exclusions:
            raise
    else:
        suspects = union.suspect_fragments | _find_fragments_with_gaps(union)
        fragments, has_exclusions = _filter_fragments(fragments, suspects, options, engine)
        if not has_exclusions:
            return fragments, union
    return fragments, union_fragments(fragments, options, engine, match_options, label_columns)


def _find_fragments_with_gaps(union: UnionResult) -> set[int]:
    """Return the fragments that have a row below an empty one, which may start another table."""
    if union.empty_rows is None or len(union.empty_rows) > _MAX_GAPS * len(union.row_counts):
        return set()
    ends, empty_indexes = list(accumulate(union.row_counts)), set(union.empty_rows)
    next_indexes = {index + 1 for index in empty_indexes}.difference(empty_indexes, ends)
    return {bisect_right(ends, index) for index in next_indexes}


def _filter_fragments(
    fragments: Sequence[Fragment], indexes: Collection[int], options: ReadOptions, engine: Engine
) -> tuple[Sequence[Fragment], bool]:
    """Apply `exclude_non_data_rows` to the fragments at `indexes`. Also return whether it left out any row."""
    suspect_ends = (index for index, fragment in enumerate(fragments) if fragment.row_profile.has_suspect_end)
    indexes = sorted({*indexes, *suspect_ends})
    if not indexes:
        return fragments, False
    from ladle.io.non_data_rows import exclude_non_data_rows  # Deferred: most files have no suspect row.

    examined = list(fragments)
    suspects = [fragments[index] for index in indexes]
    for index, fragment in zip(indexes, exclude_non_data_rows(suspects, options, engine), strict=True):
        examined[index] = fragment
    return examined, any(examined[index].plan is not fragments[index].plan for index in indexes)


def _read_without_fast_path(fragment: Fragment) -> Fragment:
    source = fragment.csv_source
    return source.read_without_fast_path() if source and source.fast_path_scan else fragment


def _read_strictly(fragment: Fragment) -> Fragment:
    source = fragment.csv_source
    return (source.read_strictly() if source else None) or fragment


def _read_json_files(files: Sequence[InputFile], step: Load, engine: Engine) -> dict[int, list[Fragment]]:
    """Return the fragments of the JSON files, which are typed together, by index in `files`."""
    json_files = {index: file for index, file in enumerate(files) if _find_suffix_reader(file) == _JSON_READER}
    if not json_files:
        return {}
    from ladle.io.json.reader import read_files

    _reject_workbook_clauses(next(iter(json_files.values())), _JSON_READER, step)
    return read_files(json_files, step, engine, allow_empty=len(files) > 1)


def _read_file(file: InputFile, step: Load, engine: Engine, *, allow_empty: bool) -> list[Fragment]:
    reader = _choose_reader(file)
    _reject_workbook_clauses(file, reader, step)
    try:
        with report_read_errors(file.label), nullcontext() if reader == _CSV_READER else report_markup(file):
            return list(import_module(reader).read_fragments(file, step, engine))
    except EmptyInputError:
        if allow_empty and reader == _CSV_READER:
            return []
        raise


def _reject_workbook_clauses(file: InputFile, reader: str, step: Load) -> None:
    if reader == _JSON_READER and (step.all_sheets or len(step.sheets) > 1 or step.reading.cells):
        raise LadleError(
            f"{file.label} is not a workbook.",
            f"For the rows under one key: Load the sheet KEY of {file.label}",
            code=ErrorCode.INVALID_ARGUMENT,
        )
    if reader not in (_WORKBOOK_READER, _JSON_READER) and (step.sheets or step.all_sheets or step.reading.cells):
        raise LadleError(
            f"{file.label} is not a workbook, so it has no sheets or cell addresses.",
            "Load it without naming them. To leave out rows, add `skipping 3 rows` or `skipping the last 2 rows`.",
            code=ErrorCode.INVALID_ARGUMENT,
        )
    if reader != _WORKBOOK_READER and (step.table or step.reading.skip_hidden_rows):
        raise LadleError(
            f"{file.label} is not a workbook, so it has no {'named tables' if step.table else 'hidden rows'}.",
            f"Load it without `{f'the table {step.table} of' if step.table else 'skipping hidden rows'}`.",
            code=ErrorCode.INVALID_ARGUMENT,
        )


def _choose_reader(file: InputFile) -> str:
    """Return the module name of the reader for `file`. An unknown suffix means delimited text."""
    name = file.path.name.lower()
    # Some banks and shops name their TSV exports `.xls`.
    if name.endswith((".xls", ".xlsx")) and _is_delimited_text(file):
        return _CSV_READER
    if "." not in name or ".parquet." in name:  # As Trino and Hive name their files, or `a.parquet.gzip`.
        with file.open_content() as stream:
            if stream.read(len(PARQUET_SIGNATURE)) == PARQUET_SIGNATURE:
                return _PARQUET_READER
    return _find_suffix_reader(file)


def _find_suffix_reader(file: InputFile) -> str:
    name = file.path.name.lower()
    return next((reader for reader, suffixes in _SUFFIXES_BY_READER.items() if name.endswith(suffixes)), _CSV_READER)


def _is_delimited_text(file: InputFile) -> bool:
    """Return whether `file`, which is named like a workbook, is tab-separated."""
    with file.content_path.open("rb") as stream:
        prefix = stream.read(SIGNATURE_BYTES)
    if prefix.startswith((b"PK", b"\xd0\xcf")):  # Zip or OLE.
        return False
    return b"\t" in prefix[1:512] and file.path.suffix.lower() == ".xls"


def _merge_read_options(fragments: Sequence[Fragment], explicit: ReadOptions, union: UnionResult) -> ReadOptions:
    """Combine, in rising priority, the options common to all fragments, the inferred ones and the `explicit` ones."""
    defaults = asdict(ReadOptions())
    detected = [asdict(options) for options in {fragment.detected_options for fragment in fragments}]
    merged = {name: value for name, value in detected[0].items() if all(other[name] == value for other in detected)}
    for overrides in (union.detected_options, explicit):
        merged |= {name: value for name, value in asdict(overrides).items() if value != defaults[name]}
    return replace(explicit, **merged)

"""The JSON and JSON Lines reader.

The values under one key path get one type in all files of a load, so a small file needs no Polars query of its own.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.engines.table_sources import make_table
from ladle.errors import ErrorCode, LadleError
from ladle.io.encoding import UTF8, normalize_encoding
from ladle.io.fragments import (
    Fragment,
    InputFile,
    LineNumbers,
    reject_layout_options,
    report_markup,
    report_read_errors,
)
from ladle.io.header_detection import EmptyInputError
from ladle.io.json.cells import CellBuffer, CellRange
from ladle.io.json.column_types import JsonColumn, build_column, mark_quoted_numbers
from ladle.io.json.decoder import decode_raw_values, decompress_file, read_as_utf8
from ladle.io.json.flatten import FlatColumn
from ladle.io.json.orientation import ArrayTable, ColumnTable, KeyPath, RecordTable, find_table
from ladle.io.json.record_lines import find_record_lines
from ladle.io.json.row_arrays import read_row_arrays
from ladle.io.json.size_limits import ColumnBudget
from ladle.io.json.streaming import try_stream_records
from ladle.io.json.uniform_lines import try_split_files
from ladle.io.quoted_numbers import has_requested_type
from ladle.io.thresholds import get_load_thresholds
from ladle.notes import Note, NoteKind
from ladle.plan.names import make_unique_name
from ladle_grammar.ast import Load

_MAX_THREADS = 2  # Polars releases the GIL, so they run while msgspec holds it.


class _Document(NamedTuple):
    """What a file has beside its cells."""

    label: str
    byte_count: int
    encoding: str
    record_lines: LineNumbers | None
    notes: tuple[Note, ...] = ()


def read_files(
    files: Mapping[int, InputFile], step: Load, engine: Engine, *, allow_empty: bool
) -> dict[int, list[Fragment]]:
    """Return one fragment for each of `files`, by key. With `allow_empty`, an empty file has none."""
    with ThreadPoolExecutor(_MAX_THREADS) as executor:
        reader = _JsonReader(step, engine, executor, allow_empty=allow_empty)
        for batch in _iter_batches(files, engine):
            reader.add_files(batch)
        fragments = reader.build_fragments()
    return {key: [fragments[key]] if key in fragments else [] for key in files}


def _iter_batches(files: Mapping[int, InputFile], engine: Engine) -> Iterator[dict[int, InputFile]]:
    """Decompress `files`, and group adjacent JSON Lines files of up to `max_joined_json_bytes` in total."""
    batch: dict[int, InputFile] = {}
    free_bytes = 0.0
    for key, compressed_file in files.items():
        with _report_file_errors(compressed_file.label):
            file = decompress_file(compressed_file, engine)
        required_bytes = file.content_bytes if _is_json_lines(file) else math.inf
        if not batch or required_bytes > free_bytes:
            if batch:
                yield batch
            batch, free_bytes = {}, get_load_thresholds().max_joined_json_bytes
        batch[key] = file
        free_bytes -= required_bytes
    yield batch


def _is_json_lines(file: InputFile) -> bool:
    return file.path.name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson"))


@contextmanager
def _report_file_errors(label: str) -> Iterator[None]:
    try:
        with report_read_errors(label):
            yield
    except RecursionError:
        cause = f"{label} has values nested too deeply to be a table."
        raise LadleError(cause, code=ErrorCode.LIMIT_EXCEEDED) from None


def _build_template(
    typed_columns: Mapping[tuple[str, KeyPath], JsonColumn], layout: Sequence[tuple[str, KeyPath, int]]
) -> tuple[Fragment, pl.DataFrame]:
    """Return a fragment and its rows, of which each file with `layout` is a slice.

    `layout` has the name and the key path of each column, and the offset that aligns its cells with the others'.
    """
    columns = {name: typed_columns[name, path] for name, path, _ in layout}
    row_count = min(len(columns[name].values) - offset for name, _, offset in layout)
    frame = pl.DataFrame([columns[name].values.slice(offset, row_count) for name, _, offset in layout])
    fragment = Fragment(
        "",
        make_table({name: column.type for name, column in columns.items()}, frame),
        frozenset(name for name, column in columns.items() if column.is_untyped),
        canonical_columns=frozenset(name for name, column in columns.items() if column.is_canonical),
    )
    return mark_quoted_numbers(fragment, columns), frame


class _JsonReader:
    """Flattens the files of one load into one `CellBuffer`. A sheet name in `step` is the key path of the rows."""

    def __init__(self, step: Load, engine: Engine, executor: Executor, *, allow_empty: bool) -> None:
        self._options, self._array_key = step.reading, next(iter(step.sheets), None)
        self._engine, self._executor, self._allow_empty = engine, executor, allow_empty
        self._can_stream = self._array_key is None and normalize_encoding(step.reading.encoding or UTF8) == UTF8
        self._buffer = CellBuffer(executor)
        self._array_fragments: dict[int, Fragment] = {}
        self._flat_files: dict[int, tuple[_Document, dict[str, CellRange]]] = {}
        # An object with an empty array where other files have their rows is an empty page, not a row.
        self._possible_pages: dict[int, tuple[_Document, RecordTable]] = {}
        self._record_paths: set[KeyPath | None] = set()

    def add_files(self, files: Mapping[int, InputFile]) -> None:
        if self._can_stream and (split_files := try_split_files(list(files.values()), self._buffer)):
            for (key, file), ranges in zip(files.items(), split_files, strict=True):
                lines = range(1, ranges[0].row_count + 1) if ranges else None
                self._add_columns(key, _Document(file.label, file.content_bytes, UTF8, lines), ranges)
            return
        for key, file in files.items():
            with _report_file_errors(file.label), report_markup(file):
                self._add_file(key, file)

    def build_fragments(self) -> dict[int, Fragment]:
        for key, (document, table) in self._possible_pages.items():
            if self._record_paths.isdisjoint(table.empty_arrays):
                with _report_file_errors(document.label):
                    self._add_records(key, document, table)
        build_template = cache(partial(_build_template, self._build_columns()))
        fragments = dict(self._array_fragments)
        for key, (document, ranges) in self._flat_files.items():
            start, row_count = min((start, row_count) for _, start, row_count in ranges.values())
            layout = tuple((name, cells.path, cells.start - start) for name, cells in ranges.items())
            template, frame = build_template(layout)
            plan = make_table(template.plan.schema, frame.slice(start, row_count))
            fragments[key] = self._add_details(replace(template, label=document.label, plan=plan), document)
        return fragments

    def _add_file(self, key: int, file: InputFile) -> None:
        if self._can_stream and (streamed := try_stream_records(file, self._buffer, self._executor)):
            ranges, lines = streamed
            self._add_columns(key, _Document(file.label, file.content_bytes, UTF8, lines), ranges)
            return
        data, encoding = read_as_utf8(file, self._options.encoding)
        values = decode_raw_values(file.label, data)
        table = find_table(file.label, values, _is_json_lines(file), self._array_key)
        document = _Document(file.label, len(data), encoding, find_record_lines(data, values, table))
        if isinstance(table, ArrayTable):
            self._add_row_arrays(key, document, table)
        elif isinstance(table, ColumnTable):
            self._add_column_table(key, document, table)
        elif table.empty_arrays:
            self._possible_pages[key] = document, table
        else:
            self._add_records(key, document, table)

    def _add_row_arrays(self, key: int, document: _Document, table: ArrayTable) -> None:
        try:
            fragment = read_row_arrays(document.label, table, self._options, self._engine)
        except EmptyInputError:
            if not self._allow_empty:
                raise
        else:
            self._array_fragments[key] = self._add_details(fragment, document)

    def _add_column_table(self, key: int, document: _Document, table: ColumnTable) -> None:
        budget = ColumnBudget(document.label, document.byte_count)
        roots: dict[str, FlatColumn] = {}
        for name, values in table.columns:
            unique_name = make_unique_name(name, roots)
            roots[unique_name] = FlatColumn(self._buffer, budget, (unique_name,))
            roots[unique_name].add_values(values)
        ranges = chain.from_iterable(root.iter_ranges() for root in roots.values())
        self._add_columns(key, document._replace(notes=table.notes), ranges)

    def _add_records(self, key: int, document: _Document, table: RecordTable) -> None:
        records = FlatColumn(self._buffer, ColumnBudget(document.label, document.byte_count))
        records.add_values(table.rows)
        self._record_paths.add(table.record_path)
        self._add_columns(key, document._replace(notes=table.notes), records.iter_ranges())

    def _add_columns(self, key: int, document: _Document, ranges: Iterable[CellRange]) -> None:
        reject_layout_options(document.label, self._options)
        columns: dict[str, CellRange] = {}
        for cell_range in ranges:
            name = ".".join(cell_range.path).strip() or f"Column{len(columns) + 1}"
            columns[make_unique_name(name, columns)] = cell_range
        if columns:
            self._flat_files[key] = document, columns
        elif not self._allow_empty:
            cause = f"{document.label} is empty: it has no rows with keys, and so no columns."
            raise EmptyInputError(cause, code=ErrorCode.EMPTY_FILE)

    def _build_columns(self) -> dict[tuple[str, KeyPath], JsonColumn]:
        """Type the cells of each key path, once for each name that it has in a file."""
        cells = self._buffer.collect_columns()

        def build_named_column(name_and_path: tuple[str, KeyPath]) -> JsonColumn:
            name, path = name_and_path
            column = build_column(
                cells[path], self._options, has_requested_type=has_requested_type(name, self._options)
            )
            return column._replace(values=column.values.alias(name))

        keys = {(name, column.path) for _, columns in self._flat_files.values() for name, column in columns.items()}
        return dict(zip(keys, self._executor.map(build_named_column, keys), strict=True))

    def _add_details(self, fragment: Fragment, document: _Document) -> Fragment:
        """Add the encoding, the notes and the line numbers of `document` to `fragment`."""
        notes, detected_options = (*document.notes, *fragment.notes), fragment.detected_options
        if document.encoding != UTF8 and not self._options.encoding:
            notes = (Note(NoteKind.FILE_FORMAT, f"Read as {document.encoding} text."), *notes)
            detected_options = replace(detected_options, encoding=document.encoding)
        lines, first_row = document.record_lines, fragment.grid_layout.data_start if fragment.grid_layout else 0
        list_row_lines = None if lines is None else lambda row_count: lines[first_row : first_row + row_count]
        return replace(fragment, notes=notes, detected_options=detected_options, list_row_lines=list_row_lines)

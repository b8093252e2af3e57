"""Materializes the union of the fragments of a `Load`, with one type for each column."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ladle.engines.base import Engine
from ladle.engines.row_indexes import find_row_indexes
from ladle.engines.table_sources import get_frame, make_table
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size, format_count, format_list
from ladle.io.csv.escaped_fragments import describe_unescaped_values, unescape_cells, unescape_column_names
from ladle.io.csv.scan_rewrites import truncate_scans
from ladle.io.fragments import Fragment
from ladle.io.indexed_union import count_indexed_rows
from ladle.io.inference.cell_parsers import CellParser
from ladle.io.inference.column_state import UntypedColumn
from ladle.io.inference.inferrer import TypeInferrer
from ladle.io.union_plan import UnionColumn, UnionPlan
from ladle.limits import MAX_CELL_BYTES, MAX_COLUMNS
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import make_aggregate
from ladle.plan.expressions import (
    AggregateFunction,
    Call,
    Column,
    Op,
)
from ladle.plan.names import generate_temp_column_name, normalize_name, quote_identifier
from ladle.plan.operators import Filter, Join, MaterializedTable, Plan, Project, select_columns, with_columns
from ladle.plan.predicates import negate_condition
from ladle.plan.schema_alignment import ColumnAlignment, align_columns, describe_absent_columns
from ladle.plan.types import COUNT, TEXT, UNITLESS_KINDS, TypeKind
from ladle_grammar.ast import ColumnMatchOptions, ReadOptions

_MAX_NAMES_LISTED = 5


class LabelColumn(NamedTuple):
    """A column to append that is constant within each fragment, such as the file name."""

    name: str
    values: Sequence[str | None]  # One for each fragment.


class UnionResult(NamedTuple):
    table: MaterializedTable
    detected_options: ReadOptions
    notes: tuple[Note, ...]
    fragments_with_trailing_nulls: frozenset[int]  # Those with a non-empty row whose last column is null.
    suspect_fragments: frozenset[int]  # Those with a row that may be a total or a header.
    parsers: dict[str, CellParser] | None  # See `TypeInferrer.get_stable_parsers`.
    row_counts: Sequence[int]  # Of each fragment, with its empty rows.
    empty_rows: pl.Series | None  # The indexes, among all those rows, of the empty ones that were left out.


def union_fragments(
    fragments: Sequence[Fragment],
    options: ReadOptions,
    engine: Engine,
    match_options: ColumnMatchOptions,
    label_columns: Sequence[LabelColumn],
) -> UnionResult:
    """Align the columns of `fragments`, infer the types of the untyped ones, drop empty rows and materialize."""
    fragments, unescaped_name_count = (fragments, 0) if options.unguarded else unescape_column_names(fragments)
    schemas = [(fragment.label, list(fragment.plan.schema)) for fragment in fragments]
    alignment = align_columns(schemas, match_options.columns, _drop_applied_aliases(match_options, fragments))
    label_names = [column.name for column in label_columns]
    _check_names(alignment, label_names)
    union = UnionPlan(fragments, alignment, options, engine)
    is_from_sheet = any(fragment.sheet is not None and fragment.grid_layout for fragment in fragments)
    untyped_columns = [
        _build_untyped_column(column, fragments, is_from_sheet=is_from_sheet)
        for column in union.columns
        if column.has_untyped_cells and column.requested_type != "text"
    ]
    default_marks = [fragment.default_decimal_mark for fragment in fragments]
    sample_plan = truncate_scans(union.plan, engine)
    inferrer = TypeInferrer(
        engine, union.plan, untyped_columns, options, union.fragment_index, default_marks, sample_plan
    )
    table = engine.materialize(inferrer.build_typed_plan())
    notes = inferrer.describe_formats()
    if not any(fragment.has_footer for fragment in fragments):
        notes += inferrer.explain_text_types()
    columns, type_notes = union.merge_columns(table)
    notes += type_notes
    if not options.unguarded:
        names = [column.name for column in union.columns if column.has_untyped_cells]
        unescaped, cell_count = unescape_cells(engine, table, fragments, union.fragment_index, names)
        notes += describe_unescaped_values(cell_count + unescaped_name_count)
        if unescaped:
            table = engine.materialize(with_columns(table, unescaped))
    columns[union.fragment_index.name] = union.fragment_index
    plan = Project(table, columns)
    empty_row_count, fragments_with_trailing_nulls, suspect_fragments = union.find_irregular_rows(table)
    if empty_row_count:
        plan = Project(Filter(table, negate_condition(union.is_empty)), columns)
        notes.insert(0, Note(NoteKind.SKIPPED_COUNT, f"Left out {format_count(empty_row_count, 'empty row')}."))
    if match_options.columns == "shared":
        notes += _describe_dropped_columns(fragments, alignment)
    else:
        absence_messages = describe_absent_columns([(fragment.label, ()) for fragment in fragments], alignment)
        if len(absence_messages) == 1:
            notes.append(Note(NoteKind.COLUMN_ALIGNMENT, absence_messages[0]))
    labelled_plan = _add_label_columns(plan, union.fragment_index, label_columns)
    result = engine.materialize(select_columns(labelled_plan, [*alignment, *label_names]))
    _check_cell_sizes(result, engine)
    return UnionResult(
        result,
        inferrer.get_detected_options(),
        tuple(notes),
        fragments_with_trailing_nulls,
        suspect_fragments | union.find_fragments_with_words(table),
        inferrer.get_stable_parsers(),
        count_indexed_rows(table, union.fragment_index, len(fragments), engine),
        find_row_indexes(engine, table, union.is_empty) if empty_row_count else None,
    )


def _drop_applied_aliases(match_options: ColumnMatchOptions, fragments: Sequence[Fragment]) -> list[tuple[str, str]]:
    """Return the pairs of `treating`, except those for which the files have only the new name."""
    if not match_options.same_columns:
        return []
    names = {normalize_name(name) for fragment in fragments for name in fragment.plan.schema}
    return [
        (old_name, new_name)
        for old_name, new_name in match_options.same_columns
        if normalize_name(old_name) in names or normalize_name(new_name) not in names
    ]


def _build_untyped_column(column: UnionColumn, fragments: Sequence[Fragment], *, is_from_sheet: bool) -> UntypedColumn:
    def locate_value(fragment_index: int, value: str) -> str:
        fragment, source_name = fragments[fragment_index], column.source_names[fragment_index]
        locator = fragment.line_locator
        line_number = locator.find_line(source_name, value) if locator and source_name is not None else None
        return fragment.label if line_number is None else f"{fragment.label}, line {line_number}"

    decimal_point_fragments = frozenset(
        index
        for index, name in enumerate(column.source_names)
        if name is not None
        and (name in fragments[index].canonical_columns or fragments[index].plan.schema[name].kind in UNITLESS_KINDS)
    )
    return UntypedColumn(
        column.name, column.requested_type, decimal_point_fragments, locate_value, column.date_layout, is_from_sheet
    )


def _add_label_columns(plan: Plan, fragment_index: Column, label_columns: Sequence[LabelColumn]) -> Plan:
    if not label_columns:
        return plan
    series = {column.name: pl.Series(column.values, dtype=pl.String) for column in label_columns}
    key = generate_temp_column_name("labelled", plan.schema, series)
    frame = pl.DataFrame({key: range(len(label_columns[0].values))} | series)
    labels = make_table({key: COUNT} | dict.fromkeys(series, TEXT), frame)
    return Join(plan, labels, ((fragment_index.name, key),), "left")


def _describe_dropped_columns(fragments: Sequence[Fragment], alignment: ColumnAlignment) -> list[Note]:
    retained = {name for source_names in alignment.values() for name in source_names}
    dropped = dict.fromkeys(
        quote_identifier(name) for fragment in fragments for name in fragment.plan.schema if name not in retained
    )
    if not dropped:
        return []
    return [
        Note(
            NoteKind.SKIPPED_COLUMNS,
            f"Left out {format_list(dropped, max_items=_MAX_NAMES_LISTED)}, which not all have.",
        )
    ]


def _check_names(alignment: ColumnAlignment, label_names: list[str]) -> None:
    if len(alignment) > MAX_COLUMNS:
        raise LadleError(
            f"That makes {len(alignment):,} columns, and Ladle takes at most {MAX_COLUMNS:,}.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    for index, name in enumerate(label_names):
        if name in alignment or name in label_names[:index]:
            raise LadleError(
                f"There is a column {quote_identifier(name)} already.",
                "Choose another name for it.",
                at=name,
                code=ErrorCode.DUPLICATE_NAME,
            )


def _check_cell_sizes(table: MaterializedTable, engine: Engine) -> None:
    names = [name for name, data_type in table.schema.items() if data_type.kind is TypeKind.TEXT]
    frame = get_frame(table)
    if not names or (frame is not None and frame.estimated_size() <= MAX_CELL_BYTES):
        return
    max_lengths = [
        make_aggregate(AggregateFunction.MAXIMUM, Call(Op.BYTE_LENGTH, (Column(name, TEXT),), COUNT)) for name in names
    ]
    for name, byte_count in zip(names, engine.compute_counts(table, *max_lengths), strict=True):
        if byte_count > MAX_CELL_BYTES:
            raise LadleError(
                f"{quote_identifier(name)} has a value of {format_byte_size(byte_count)}, "
                f"and Ladle takes at most {format_byte_size(MAX_CELL_BYTES)}.",
                code=ErrorCode.LIMIT_EXCEEDED,
            )

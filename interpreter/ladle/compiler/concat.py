"""`Concatenate` and `Union`: steps that append the rows of several datasets."""

from collections.abc import Sequence
from typing import NamedTuple

from ladle.compiler.context import CompileContext
from ladle.compiler.registry import compile_step
from ladle.engines.preconditions import check_casts
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.notes import NoteKind
from ladle.plan.casting import cast_to
from ladle.plan.expressions import Column, Expr, make_null, make_text
from ladle.plan.names import find_name, quote_identifier
from ladle.plan.operators import Distinct, Plan, Project, UnionAll
from ladle.plan.schema_alignment import (
    ColumnAlignment,
    LabeledColumns,
    align_by_name,
    align_columns,
    describe_absent_columns,
)
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import UNITLESS_KINDS, DataType, TypeKind
from ladle_grammar import ast

_MAX_LISTED_ITEMS = 8


@compile_step.register
def compile_concatenate(step: ast.Concatenate, context: CompileContext) -> Plan:
    inputs = _ConcatInputs(step.datasets, context)
    alignment = align_columns(inputs.labeled_columns, step.matching.columns, step.matching.same_columns)
    if step.source_column is not None and find_name(step.source_column, alignment):
        raise LadleError(
            f"There is a column {quote_identifier(step.source_column)} already.",
            "Choose another name for the source column.",
            at=step.source_column,
            code=ErrorCode.DUPLICATE_NAME,
        )
    if step.matching.columns == "shared":
        all_names = align_by_name(inputs.labeled_columns, step.matching.same_columns)
        if omitted_names := [quote_identifier(name) for name in all_names if name not in alignment]:
            text = f"Left out {format_list(omitted_names, max_items=_MAX_LISTED_ITEMS)}, which not all of them have."
            context.add_note(NoteKind.COLUMN_ALIGNMENT, text)
    plan = inputs.build_union(alignment, step.source_column)
    if not step.remove_duplicates:
        return plan
    result = context.engine.materialize(Distinct(plan, tuple(alignment)))
    context.report_dropped_rows(sum(table.row_count for table in inputs.tables), result.row_count, "duplicate row")
    return result


@compile_step.register
def compile_union(step: ast.Union, context: CompileContext) -> Plan:
    inputs = _ConcatInputs(step.datasets, context)
    alignment = align_by_name(inputs.labeled_columns)
    type_conflicts = []
    for name, source_names in alignment.items():
        source_types = inputs.get_source_types(source_names)
        if _has_type_conflict([source.type for source in source_types]):
            type_conflicts.append(f"{quote_identifier(name)} is {_describe_types(source_types)}.")
    if absent_columns := describe_absent_columns(inputs.labeled_columns, alignment):
        raise LadleError(
            "A union needs the same columns in each dataset.",
            *absent_columns,
            *type_conflicts,
            "Concatenate them instead, with `keeping all columns` or `keeping only shared columns`.",
            code=ErrorCode.SCHEMA_MISMATCH,
        )
    if type_conflicts:
        raise LadleError(
            "A union needs the same types in each dataset.",
            *type_conflicts,
            "Convert those columns first, or Concatenate the datasets, which finds a type that holds both.",
            code=ErrorCode.TYPE_MISMATCH,
        )
    return inputs.build_union(alignment)


class _SourceType(NamedTuple):
    """The type of a column in the input dataset `label`."""

    label: str
    type: DataType


class _ConcatInputs:
    """The input datasets of a step, each with a label for messages and for the source column."""

    def __init__(self, refs: Sequence[ast.DatasetRef], context: CompileContext) -> None:
        self.context = context
        self.labels = _make_unique_labels(refs, context)
        self.tables = [context.inputs[ref].table for ref in refs]
        self.labeled_columns: list[LabeledColumns] = [
            (label, list(table.schema)) for label, table in zip(self.labels, self.tables, strict=True)
        ]

    def get_source_types(self, source_names: list[str | None]) -> list[_SourceType]:
        """Return a column's type in each input where it has one. `source_names` are its names in the inputs."""
        return [
            _SourceType(label, table.schema[name])
            for label, table, name in zip(self.labels, self.tables, source_names, strict=True)
            if name is not None and table.schema[name].kind is not TypeKind.NONE
        ]

    def build_union(self, alignment: ColumnAlignment, source_column: str | None = None) -> UnionAll:
        """Cast each input to the common schema and append them. `source_column`, if given, holds the input's label."""
        schema = {name: self._promote_types(name, source_names) for name, source_names in alignment.items()}
        plans = []
        for index, (label, table) in enumerate(zip(self.labels, self.tables, strict=True)):
            columns: dict[str, Expr] = {}
            target_types: dict[str, DataType] = {}
            for name, common_type in schema.items():
                if (source_name := alignment[name][index]) is None:
                    columns[name] = make_null(common_type)
                else:
                    columns[name] = cast_to(Column(source_name, table.schema[source_name]), common_type)
                    target_types[source_name] = common_type
            check_casts(self.context.engine, table, target_types, label)
            if source_column is not None:
                columns[str(source_column)] = make_text(label)
            plans.append(Project(table, columns))
        return UnionAll(tuple(plans))

    def _promote_types(self, name: str, source_names: list[str | None]) -> DataType:
        """Return the common type of the column `name`, and report it if an input has another type."""
        source_types = self.get_source_types(source_names)
        common_type = find_common_type([source.type for source in source_types])
        if any(str(source.type) != str(common_type) for source in source_types):
            text = f"{quote_identifier(name)} is now {common_type}: it was {_describe_types(source_types)}."
            self.context.add_note(NoteKind.TYPE_CHANGED, text)
        return common_type


def _make_unique_labels(refs: Sequence[ast.DatasetRef], context: CompileContext) -> list[str]:
    """Return a label for each of `refs` that no other dataset has.

    Two runs can each have a `Sales, version 1`. Such labels get their position in the sentence as a suffix.
    """
    labels = context.get_labels(refs)
    dataset_ids: dict[str, set[int]] = {}
    for label, ref in zip(labels, refs, strict=True):
        dataset_ids.setdefault(label, set()).add(id(context.inputs[ref]))
    return [
        label if len(dataset_ids[label]) == 1 else f"{label} ({position})" for position, label in enumerate(labels, 1)
    ]


def _has_type_conflict(types: list[DataType]) -> bool:
    """Return whether `Union` rejects `types`. It accepts one kind and unit, or any mix of unitless numbers."""
    kinds = {data_type.kind for data_type in types}
    if len(kinds) > 1:
        return not kinds <= UNITLESS_KINDS
    return bool(kinds) and find_common_type(types).kind not in kinds


def _describe_types(source_types: list[_SourceType]) -> str:
    return format_list((f"{source.type} in {source.label}" for source in source_types), max_items=_MAX_LISTED_ITEMS)

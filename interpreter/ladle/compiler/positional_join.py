"""Column union and horizontal merge: steps that match rows by position."""

from collections.abc import Collection, Sequence

from ladle.compiler.context import CompileContext, resolve_column_names
from ladle.compiler.literals import make_single_row_table
from ladle.compiler.registry import compile_step
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.names import make_unique_name, quote_identifier, require_name
from ladle.plan.operators import Plan, PositionalJoin, PositionalJoinInput, Project
from ladle.suggestions import suggest_prior_step
from ladle_grammar import ast

_MAX_LISTED_RENAMES = 6


@compile_step.register
def compile_column_union(step: ast.ColumnUnion, context: CompileContext) -> Plan:
    refs = (step.main, *step.tables)
    tables = [context.inputs[ref].table for ref in refs]
    row_count = _resolve_row_count(step, refs, context)
    _report_omitted_rows(context, refs, [max(0, table.row_count - row_count) for table in tables])
    for variable in step.variables:
        hint = suggest_prior_step("Set it first: {}", f"Set the variable {quote_identifier(variable)} to 1")
        name = require_name("variable", variable, context.variables, hint)
        tables.append(context.engine.materialize(Project(make_single_row_table(), {name: context.variables[name]})))
    name_maps = _deduplicate_names([table.schema for table in tables], context)
    inputs = tuple(
        PositionalJoinInput(table, name_map, fill_mode=step.filling)
        for table, name_map in zip(tables, name_maps, strict=True)
    )
    return PositionalJoin(inputs, row_count)


@compile_step.register
def compile_horizontal_merge(step: ast.HorizontalMerge, context: CompileContext) -> Plan:
    refs = (step.first, step.second)
    tables = [context.inputs[ref].table for ref in refs]
    field_lists = (step.first_fields, step.second_fields)
    selected_names = [
        resolve_column_names(fields, table.schema, f"That is, not in {label}.") or table.schema
        for fields, table, label in zip(field_lists, tables, context.get_labels(refs), strict=True)
    ]
    name_maps = _deduplicate_names(selected_names, context)

    # Each table covers [start, end) on a common axis, on which the two aligned rows coincide.
    starts = (-step.first_row, -step.second_row)
    ends = [start + table.row_count for start, table in zip(starts, tables, strict=True)]
    overlap_count = max(0, min(ends) - max(starts))
    inputs = []
    for index, other_index in ((0, 1), (1, 0)):
        offset = starts[index] - starts[other_index]
        if step.overlap_only:
            inputs.append(PositionalJoinInput(tables[index], name_maps[index], skip_rows=max(0, -offset)))
        else:  # Positions at which neither table has a row are omitted.
            leading_nulls = max(0, min(offset, tables[other_index].row_count))
            inputs.append(PositionalJoinInput(tables[index], name_maps[index], leading_nulls=leading_nulls))
    if step.overlap_only:
        _report_omitted_rows(context, refs, [table.row_count - overlap_count for table in tables])
        return PositionalJoin(tuple(inputs), overlap_count)
    return PositionalJoin(tuple(inputs), sum(table.row_count for table in tables) - overlap_count)


def _resolve_row_count(step: ast.ColumnUnion, refs: Sequence[ast.DatasetRef], context: CompileContext) -> int:
    """Return the row count of the result: that of the longest, the shortest or the named one of `refs`."""
    if not isinstance(step.row_count, ast.DatasetRef):
        row_counts = [context.inputs[ref].table.row_count for ref in refs]
        return max(row_counts) if step.row_count == "longest" else min(row_counts)
    dataset = context.inputs[step.row_count]
    if not any(context.inputs[ref] is dataset for ref in refs):
        raise LadleError(
            f"{quote_identifier(dataset.name)} cannot give the row count: it is not one of this step's tables.",
            f"Choose {format_list(context.get_labels(refs), 'or')}.",
            at=step.row_count.name,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    return dataset.table.row_count


def _deduplicate_names(name_lists: Sequence[Collection[str]], context: CompileContext) -> list[dict[str, str]]:
    """Return a map from output name to input name for each of `name_lists`, and report the renamed columns.

    The first column with a name keeps it. A later one gets a suffix that makes it differ from every input name.
    """
    reserved_names = {name for names in name_lists for name in names}
    used_names: set[str] = set()
    name_maps, renames = [], []
    for names in name_lists:
        name_map = {}
        for name in names:
            output_name = name
            if name in used_names:
                output_name = make_unique_name(name, reserved_names)
                renames.append(f"{quote_identifier(name)} is {quote_identifier(output_name)}")
            name_map[output_name] = name
            reserved_names.add(output_name)
            used_names.add(output_name)
        name_maps.append(name_map)
    if renames:
        text = f"Where its name was taken, {format_list(renames, max_items=_MAX_LISTED_RENAMES)}."
        context.add_note(NoteKind.COLUMNS_RENAMED, text)
    return name_maps


def _report_omitted_rows(context: CompileContext, refs: Sequence[ast.DatasetRef], omitted_counts: list[int]) -> None:
    descriptions = [
        f"{format_count(count, 'row')} of {label}"
        for count, label in zip(omitted_counts, context.get_labels(refs), strict=True)
        if count
    ]
    if descriptions:
        context.add_note(NoteKind.ROWS_DROPPED, f"Left out {format_list(descriptions)}.")

"""Steps that select, rename, reorder or create columns."""

from collections.abc import Mapping

from ladle.column_selectors import reject_keyword_column
from ladle.compiler.context import CompileContext
from ladle.compiler.errors import make_duplicate_column_error
from ladle.compiler.registry import compile_step
from ladle.compiler.windows import apply_windows, create_expression_compiler, validate_names
from ladle.engines.preconditions import check_casts
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.casting import iter_cast_branches
from ladle.plan.expressions import make_column_refs
from ladle.plan.names import find_name, quote_identifier
from ladle.plan.operators import MaterializedTable, Plan, Project, select_columns
from ladle_grammar import ast
from ladle_grammar.ast.expressions import BinaryOperation, Formula
from ladle_grammar.ast.traversal import find_all

_MAX_LISTED_NAMES = 8


@compile_step.register
def compile_keep_columns(step: ast.KeepColumns, context: CompileContext) -> Plan:
    return select_columns(context.table, context.resolve_names(step.columns))


@compile_step.register
def compile_drop_columns(step: ast.DropColumns, context: CompileContext) -> Plan:
    names = [name for name in step.columns if not step.if_exists or _check_existence(name, context)]
    return _drop_columns(set(context.resolve_names(names)), context)


@compile_step.register
def compile_drop_empty_columns(step: ast.DropEmptyColumns, context: CompileContext) -> Plan:
    table = context.table
    missing_counts = context.count_missing(table, table.schema)
    names = [name for name, count in missing_counts.items() if count and count == table.row_count]
    other_names = table.schema.keys() - set(names)
    reject_keyword_column("the empty columns", "empty", other_names, "For those without values, rename it first.")
    listed_names = f": {format_list(map(quote_identifier, names), max_items=_MAX_LISTED_NAMES)}" if names else ""
    context.add_note(NoteKind.SKIPPED_COLUMNS, f"Dropped {format_count(len(names), 'empty column')}{listed_names}.")
    return _drop_columns(set(names), context)


def _check_existence(name: str, context: CompileContext) -> bool:
    """Return whether the column `name` exists, and add a note if it does not."""
    exists = find_name(name, context.table.schema) is not None
    if not exists:
        context.add_note(NoteKind.SKIPPED_COLUMNS, f"There is no column {quote_identifier(name)}.")
    return exists


def _drop_columns(dropped_names: set[str], context: CompileContext) -> Plan:
    if len(dropped_names) == len(context.table.schema):
        raise LadleError("This would drop every column.", "A dataset needs at least one.", code=ErrorCode.EMPTY_RESULT)
    return select_columns(context.table, [name for name in context.table.schema if name not in dropped_names])


@compile_step.register
def compile_rename_columns(step: ast.RenameColumns, context: CompileContext) -> Plan:
    renames = [rename for rename in step.renames if not step.if_exists or _check_existence(rename[0], context)]
    old_names = context.resolve_names(old_name for old_name, _ in renames)
    new_names = dict(zip(old_names, (new_name for _, new_name in renames), strict=True))
    used_names = {name for name in context.table.schema if name not in new_names}
    for new_name in new_names.values():
        if new_name in used_names:
            raise make_duplicate_column_error(new_name, "Drop or rename that one first.")
        used_names.add(new_name)
    return rename_columns(context.table, new_names)


def rename_columns(plan: Plan, new_names: Mapping[str, str]) -> Plan:
    """Rename the columns of `plan` that are keys of `new_names`."""
    columns = make_column_refs(plan.schema)
    return Project(plan, {str(new_names.get(name, name)): column for name, column in columns.items()})


@compile_step.register
def compile_move_columns(step: ast.MoveColumns, context: CompileContext) -> Plan:
    moved_names = dict.fromkeys(context.resolve_names(step.columns))
    other_names = [name for name in context.table.schema if name not in moved_names]
    if step.anchor is None:
        index = 0 if step.side == "before" else len(other_names)
    else:
        anchor = context.resolve_column(step.anchor).name
        if anchor in moved_names:
            cause = f"{quote_identifier(anchor)} cannot be moved {step.side} itself."
            raise LadleError(cause, at=step.anchor, code=ErrorCode.INVALID_ARGUMENT)
        index = other_names.index(anchor) + (1 if step.side == "after" else 0)
    return select_columns(context.table, [*other_names[:index], *moved_names, *other_names[index:]])


@compile_step.register
def compile_create_column(step: ast.CreateColumn, context: CompileContext) -> Plan:
    validate_names(step, context)
    schema = context.table.schema
    name = find_name(step.column, schema) or str(step.column)
    value = create_expression_compiler(context, step.ignore_case).compile_value(step.formula)
    check_casts(context.engine, context.table, dict(iter_cast_branches(value)), context.current.name)
    plan, (value,) = apply_windows(step, context, value)
    result = context.engine.materialize(Project(plan, make_column_refs(schema) | {name: value}))
    if name in schema:
        context.add_note(NoteKind.VALUES_CHANGED, f"Replaced the column {quote_identifier(name)}.")
    report_missing_values(context, result, {name: step.formula})
    return result


def report_missing_values(context: CompileContext, result: MaterializedTable, formulas: Mapping[str, Formula]) -> None:
    """Report the missing values in the computed columns of `result`. `formulas` maps their names to their formulas."""
    for name, missing_count in context.count_missing(result, formulas).items():
        if missing_count:
            has_division = any(operation.operator == "/" for operation in find_all(formulas[name], BinaryOperation))
            reason = ", from a missing value or a division by zero" if has_division else ""
            text = f"{quote_identifier(name)} is missing in {format_count(missing_count, 'row')}{reason}."
            context.add_note(NoteKind.MISSING_VALUES, text)

"""`Trim` and `Fill`: steps that clean the values in columns."""

from ladle.compiler.column_updates import apply_text_updates, cast_with_column, is_compatible, resolve_target_columns
from ladle.compiler.context import CompileContext
from ladle.compiler.interpolation import compile_interpolation
from ladle.compiler.registry import compile_step
from ladle.compiler.windows import apply_windows, create_expression_compiler, validate_names
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.aggregates import count_where, make_aggregate
from ladle.plan.expressions import (
    AggregateFunction,
    Call,
    Column,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_predicate,
)
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Plan, Project
from ladle.plan.text_patterns import trim_text
from ladle.plan.types import COUNT, TypeKind
from ladle_grammar import ast
from ladle_grammar.ast.expressions import (
    Formula,
)

_MAX_LISTED_COLUMNS = 8


@compile_step.register
def compile_trim(step: ast.Trim, context: CompileContext) -> Plan:
    columns = [column for column in resolve_target_columns(step.columns, context) if column.type.kind is TypeKind.TEXT]
    values: dict[str, Expr] = {column.name: make_call(Op.STRIP, column) for column in columns}
    if columns and not step.keep_zero_width:
        values |= {column.name: trim_text(column) for column in _find_non_ascii_columns(columns, context)}
    return apply_text_updates(context, values, "Trimmed", only_shortens=True)


@compile_step.register
def compile_fill(step: ast.Fill, context: CompileContext) -> Plan:
    validate_names(step, context)
    table = context.table
    if step.filler == "interpolation":
        values = compile_interpolation(step, context)
    elif isinstance(step.filler, str):
        values = _fill_from_adjacent_rows(step, context)
    else:
        values = _fill_from_formula(step, step.filler, context)
    plan, exprs = apply_windows(step, context, *values.values(), has_implicit_window=isinstance(step.filler, str))
    columns = make_column_refs(table.schema) | dict(zip(values, exprs, strict=True))
    result = context.engine.materialize(Project(plan, columns))
    initial_count = sum(context.count_missing(table, values).values())
    remaining_count = sum(context.count_missing(result, values).values())
    filled_values = format_count(initial_count - remaining_count, "missing value")
    suffix = f"; {remaining_count:,} still missing" if remaining_count else ""
    context.add_note(NoteKind.VALUES_CHANGED, f"Filled {filled_values}{suffix}.")
    return result


def _find_non_ascii_columns(columns: list[Column], context: CompileContext) -> list[Column]:
    """Only these can have zero-width spaces. Finding them costs less than the slower trim of all `columns` would."""
    conditions = (
        make_predicate(Op.LESS, Call(Op.LENGTH, (column,), COUNT), Call(Op.BYTE_LENGTH, (column,), COUNT))
        for column in columns
    )
    match_counts = context.engine.compute_counts(context.table, *map(count_where, conditions))
    return [column for column, match_count in zip(columns, match_counts, strict=True) if match_count]


def _fill_from_adjacent_rows(step: ast.Fill, context: CompileContext) -> dict[str, Expr]:
    """Return a forward or backward fill for each target column that has missing values."""
    columns = resolve_target_columns(step.columns, context)
    function = AggregateFunction.LAST_SO_FAR if step.filler == "above" else AggregateFunction.FIRST_FROM_HERE
    missing_counts = context.count_missing(context.table, (column.name for column in columns))
    return {column.name: make_aggregate(function, column) for column in columns if missing_counts[column.name]}


def _fill_from_formula(step: ast.Fill, formula: Formula, context: CompileContext) -> dict[str, Expr]:
    """Return the filled value of each target column. If `step` names none, incompatible columns are skipped."""
    columns = resolve_target_columns(step.columns, context)
    fill_value = create_expression_compiler(context).compile_argument(formula)
    values: dict[str, Expr] = {
        column.name: make_call(Op.COALESCE, *cast_with_column(column, [fill_value], context))
        for column in columns
        if step.columns or is_compatible(column, fill_value)
    }
    missing_counts = context.count_missing(
        context.table, (column.name for column in columns if column.name not in values)
    )
    if skipped_names := [quote_identifier(name) for name, count in missing_counts.items() if count]:
        names = format_list(skipped_names, max_items=_MAX_LISTED_COLUMNS)
        context.add_note(NoteKind.SKIPPED_COLUMNS, f"Did not fill {names}, as {fill_value} is of another type.")
    return values

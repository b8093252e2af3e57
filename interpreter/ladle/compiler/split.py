"""`Split`: into named columns, into numbered columns, or into rows."""

from ladle.compiler.context import CompileContext
from ladle.compiler.errors import check_column_limit, make_duplicate_column_error
from ladle.compiler.registry import compile_step
from ladle.compiler.row_limit import check_row_limit
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.notes import NoteKind
from ladle.plan.aggregates import make_aggregate
from ladle.plan.expressions import AggregateFunction, Call, Expr, Op, make_call, make_column_refs, make_null_if_empty
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Explode, MaterializedTable, Plan, Project, with_columns
from ladle.plan.text_patterns import trim_text
from ladle.plan.types import COUNT
from ladle.plan.value_formatting import format_as_text
from ladle_grammar import ast

type _SplitStep = ast.Split | ast.SplitIntoRows | ast.SplitIntoColumns


@compile_step.register
def compile_split(step: ast.Split, context: CompileContext) -> Plan:
    source_name, text = _resolve_source(step, context)
    parts = [_build_part(text, step.separator, len(step.into), index) for index in range(len(step.into))]
    result = _replace_column(context, source_name, list(zip(step.into, map(make_null_if_empty, parts), strict=True)))
    last_name = str(step.into[-1])
    source_missing_count = context.count_missing(context.table, [source_name])[source_name]
    if incomplete_count := context.count_missing(result, [last_name])[last_name] - source_missing_count:
        note = f"{format_count(incomplete_count, 'value')} had no part for {quote_identifier(last_name)}."
        context.add_note(NoteKind.MISSING_VALUES, note)
    return result


@compile_step.register
def compile_split_into_columns(step: ast.SplitIntoColumns, context: CompileContext) -> Plan:
    source_name, text = _resolve_source(step, context)
    part_count = 1 + _count_separators(text, step.separator, AggregateFunction.MAXIMUM, context)
    check_column_limit(len(context.table.schema) - 1 + part_count)
    parts = [
        (f"{source_name}_{index + 1}", _clean_part(_build_part(text, step.separator, part_count, index)))
        for index in range(part_count)
    ]
    note = f"Split {quote_identifier(source_name)} into {format_count(part_count, 'column')}."
    context.add_note(NoteKind.VALUES_CHANGED, note)
    return _replace_column(context, source_name, parts)


@compile_step.register
def compile_split_into_rows(step: ast.SplitIntoRows, context: CompileContext) -> Plan:
    table, (name, text) = context.table, _resolve_source(step, context)
    row_count = table.row_count + _count_separators(text, step.separator, AggregateFunction.SUM, context)
    check_row_limit(row_count, "Keep fewer rows first.", input_row_count=table.row_count)
    context.report_added_rows(row_count - table.row_count)
    parts = Explode(with_columns(table, {name: text}), name, row_count, str(step.separator))
    return with_columns(parts, {name: _clean_part(make_column_refs(parts.schema)[name])})


def _resolve_source(step: _SplitStep, context: CompileContext) -> tuple[str, Expr]:
    """Return the name of the column to split, and its values as text."""
    source = context.resolve_column(step.column)
    if not step.separator:
        cause = "There is nothing between these quotes to split by."
        raise LadleError(cause, at=step.separator, code=ErrorCode.INVALID_ARGUMENT)
    return source.name, format_as_text(source)


def _count_separators(text: Expr, separator: str, function: AggregateFunction, context: CompileContext) -> int:
    """Aggregate with `function` the number of occurrences of `separator` in each `text`."""
    occurrence_count = Call(Op.COUNT_OCCURRENCES, (text,), COUNT, str(separator))
    return context.engine.compute_counts(context.table, make_aggregate(function, occurrence_count, 1))[0]


def _build_part(text: Expr, separator: str, part_count: int, index: int) -> Expr:
    return make_call(Op.SPLIT_PART, text, option=(str(separator), part_count, index))


def _clean_part(part: Expr) -> Expr:
    return make_null_if_empty(trim_text(part))


def _replace_column(context: CompileContext, source_name: str, parts: list[tuple[str, Expr]]) -> MaterializedTable:
    """Put `parts`, pairs of a name and a value, at the position of the column `source_name`."""
    schema = context.table.schema
    new_columns: dict[str, Expr] = {}
    for name, part in parts:
        if name in new_columns or (name in schema and name != source_name):
            raise make_duplicate_column_error(name, "Choose another name, or rename that column first.")
        new_columns[str(name)] = part
    columns: dict[str, Expr] = {}
    for name, column in make_column_refs(schema).items():
        columns |= new_columns if name == source_name else {name: column}
    return context.engine.materialize(Project(context.table, columns))

"""`Compute` and `Pivot`."""

from collections.abc import Sequence

from ladle.compiler.aggregate_expressions import compile_group_aggregate, derive_column_name
from ladle.compiler.columns import report_missing_values
from ladle.compiler.context import CompileContext, get_key_names
from ladle.compiler.registry import compile_step
from ladle.compiler.totals import MISSING_VALUE_NAME, add_total_rows, join_by_position, reject_key_references
from ladle.compiler.windows import validate_names
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size, format_count, format_list
from ladle.limits import MAX_COLUMNS, MAX_SPILLED_PIVOT_COLUMNS
from ladle.notes import NoteKind
from ladle.plan.aggregates import filter_aggregate, make_aggregate, plan_aggregation
from ladle.plan.expressions import (
    AggregateCall,
    AggregateFunction,
    Column,
    Constant,
    Expr,
    Op,
    Value,
    make_call,
    make_number,
)
from ladle.plan.names import find_name, generate_temp_column_name, make_unique_name, normalize_name, quote_identifier
from ladle.plan.operators import Distinct, Plan, Project, select_columns
from ladle.plan.presentation import TOTAL_LABEL
from ladle.plan.value_formatting import format_as_text
from ladle_grammar import ast
from ladle_grammar.ast.expressions import AggregateFormula, Formula, Identifier
from ladle_grammar.ast.traversal import find_all

_MAX_REPORTED_COLUMNS = 5
_MAX_PIVOT_PASSES = 24
_PIVOT_CELL_BYTES = 96  # The peak for each cell of a wide result, with the aggregation state of each group.
_COUNT_FUNCTIONS = (AggregateFunction.COUNT, AggregateFunction.DISTINCT_COUNT)


@compile_step.register
def compile_compute(step: ast.Compute, context: CompileContext) -> Plan:
    validate_names(step, context)
    keys = context.resolve_names(get_key_names(step.for_each))
    if step.with_totals and not keys:
        raise LadleError(
            "`with totals` needs groups: without `for each`, the one row is already the total.",
            "Add `for each` and a column, or leave out `with totals`.",
            code=ErrorCode.INVALID_ARGUMENT,
        )
    columns: dict[str, Expr] = {}
    formulas: dict[str, Formula] = {}
    for output in step.outputs:
        formula, value = compile_group_aggregate(output.formula, keys, context)
        name = str(output.name or derive_column_name(formula, context))
        if name in columns or name in keys:
            cause = f"Two columns would be called {quote_identifier(name)}."
            raise LadleError(cause, "Name one with `as`.", at=output, code=ErrorCode.DUPLICATE_NAME)
        if step.with_totals:
            reject_key_references(value, output)
        columns[name], formulas[name] = value, formula
    result = context.engine.materialize(plan_aggregation(context.table, keys, columns))
    _report_skipped_values(tuple(formulas.values()), context)
    report_missing_values(context, result, formulas)
    if not step.with_totals:
        return result
    return add_total_rows(
        lambda prefix: result if prefix == keys else plan_aggregation(context.table, prefix, columns), keys
    )


@compile_step.register
def compile_pivot(step: ast.Pivot, context: CompileContext) -> Plan:
    validate_names(step, context)
    *keys, pivot_name = context.resolve_names((*get_key_names(step.for_each), step.column))
    formula, aggregate = compile_group_aggregate(step.value, (*keys, pivot_name), context)
    pivot_column = context.resolve_column(pivot_name)
    pivot_values = _find_pivot_values(step, pivot_column, keys, context)
    _report_skipped_values((formula,), context)
    if step.with_totals:
        reject_key_references(aggregate, step.value)
        _reject_total_column_clash(step, [*keys, *pivot_values])

    def summarize_by(prefix: Sequence[str]) -> Plan:
        return _plan_pivot(step, list(prefix), aggregate, pivot_values, context)

    return add_total_rows(summarize_by, keys) if step.with_totals and keys else summarize_by(keys)


def _reject_total_column_clash(step: ast.Pivot, names: list[str]) -> None:
    for name in names:
        if normalize_name(name) == normalize_name(TOTAL_LABEL):
            raise LadleError(
                f"This pivot already has a column {quote_identifier(name)}, so `with totals` cannot add one.",
                f'If the data has totals of its own: Drop the rows where {quote_identifier(step.column)} is "{name}"',
                "Otherwise replace that value or rename that column first.",
                code=ErrorCode.DUPLICATE_NAME,
                at=step.column,
            )


def _plan_pivot(
    step: ast.Pivot, keys: list[str], aggregate: Expr, pivot_values: dict[str, Value], context: CompileContext
) -> Plan:
    """Return a row for each group of `keys`, with `aggregate` for each of `pivot_values`, and any row total."""
    pivot_column, source = context.resolve_column(step.column), context.table
    is_count = isinstance(aggregate, AggregateCall) and aggregate.function in _COUNT_FUNCTIONS
    total_column = {TOTAL_LABEL: aggregate} if step.with_totals else {}
    if len(pivot_values) > _MAX_PIVOT_PASSES:
        # Each output column takes a pass over the input, so first aggregate it to one row for each output cell.
        cell = Column(generate_temp_column_name("cell", source.schema), aggregate.type)
        cells = plan_aggregation(source, [*keys, pivot_column.name], {cell.name: aggregate})
        source = context.engine.materialize(cells)
        aggregate = make_aggregate(AggregateFunction.FIRST, cell)
        _check_pivot_size(step, source, keys, len(pivot_values), context)
    columns = {
        name: filter_aggregate(aggregate, pivot_column, Constant(value, pivot_column.type))
        for name, value in pivot_values.items()
    }
    if is_count:
        columns = {name: make_call(Op.COALESCE, count, make_number(0)) for name, count in columns.items()}
    if source is context.table or not total_column:
        return plan_aggregation(source, keys, columns | total_column)
    row_totals = select_columns(plan_aggregation(context.table, keys, total_column), total_column)
    joined = join_by_position(plan_aggregation(source, keys, columns), row_totals)
    return select_columns(joined, [*keys, *columns, *total_column])


def _check_pivot_size(
    step: ast.Pivot, cells: Plan, keys: list[str], column_count: int, context: CompileContext
) -> None:
    """Raise if the result is too wide to spill, and too large for the memory limit. `cells` has the columns `keys`."""
    if column_count <= MAX_SPILLED_PIVOT_COLUMNS or not keys:
        return
    row_count = context.engine.count_rows(Distinct(select_columns(cells, keys), tuple(keys)))
    required_bytes = row_count * column_count * _PIVOT_CELL_BYTES
    if required_bytes > context.engine.memory_limit_bytes:
        raise LadleError(
            f"This pivot would have {row_count:,} rows and {column_count:,} columns, and need about"
            f" {format_byte_size(required_bytes)}, which exceeds the memory limit.",
            "Use Compute, which makes a row for each pair that occurs, or raise --memory.",
            at=step.column,
            code=ErrorCode.LIMIT_EXCEEDED,
        )


def _find_pivot_values(step: ast.Pivot, column: Column, keys: list[str], context: CompileContext) -> dict[str, Value]:
    """Return the distinct values of `column` in order of first appearance, keyed by their output column names."""
    distinct = Distinct(select_columns(context.table, [column.name]), (column.name,))
    with_text = Project(distinct, {"value": column, "text": format_as_text(column)})
    rows = context.engine.fetch_rows(with_text, MAX_COLUMNS + 1)
    if len(keys) + len(rows) > MAX_COLUMNS:
        raise LadleError(
            f"{quote_identifier(column.name)} has too many different values: "
            f"a dataset has at most {MAX_COLUMNS:,} columns.",
            at=step.column,
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    if not keys and not rows:
        raise LadleError(
            "There are no rows to pivot, so the result would have no columns.", code=ErrorCode.EMPTY_RESULT
        )
    used_names = {*keys, *(str(text) for _, text in rows if text)}
    values = {}
    for value, text in rows:
        name = str(text or MISSING_VALUE_NAME)
        if text is None or name in keys:
            name = make_unique_name(name, used_names)
            used_names.add(name)
        values[name] = value
    return values


def _report_skipped_values(formulas: tuple[Formula, ...], context: CompileContext) -> None:
    """Report the missing values in each column that is the direct operand of an aggregate in `formulas`."""
    operands = (aggregate.operand for aggregate in find_all(formulas, AggregateFormula))
    names = (find_name(operand.name, context.table.schema) for operand in operands if isinstance(operand, Identifier))
    descriptions = [
        f"{format_count(count, 'missing value')} of {quote_identifier(name)}"
        for name, count in context.count_missing(context.table, filter(None, names)).items()
        if count
    ]
    if descriptions:
        context.add_note(
            NoteKind.MISSING_VALUES, f"Skipped {format_list(descriptions, max_items=_MAX_REPORTED_COLUMNS)}."
        )

"""`Repeat each row` and `Add the missing days`: steps that add copies of rows, or rows between them."""

from ladle.compiler.arguments import Argument
from ladle.compiler.context import CompileContext, get_key_names
from ladle.compiler.errors import DataError, format_sample_rows, make_duplicate_column_error
from ladle.compiler.registry import compile_step
from ladle.compiler.row_limit import check_row_limit
from ladle.compiler.windows import create_expression_compiler
from ladle.errors import ErrorCode
from ladle.formatting import format_count
from ladle.notes import NoteKind
from ladle.plan import temporal
from ladle.plan.aggregates import add_row_numbers, count_where, make_aggregate, plan_window, plan_windows
from ladle.plan.arithmetic import add_numbers, multiply_numbers
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    AggregateFunction,
    Call,
    Column,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_if,
    make_number,
)
from ladle.plan.names import generate_temp_column_name, quote_identifier
from ladle.plan.operators import Explode, Filter, Plan, Project, Sort, SortKey, select_columns, with_columns
from ladle.plan.predicates import build_comparison, negate_condition
from ladle.plan.types import COUNT, TypeKind, make_integer_type
from ladle.suggestions import suggest_sentence
from ladle_grammar import ast

_MONTHS_PER_PERIOD = {"month": 1, "quarter": 3, "year": 12}
_ZERO, _ONE = make_number(0), make_number(1)


@compile_step.register
def compile_repeat_rows(step: ast.RepeatRows, context: CompileContext) -> Plan:
    table = context.table
    if step.number_column in table.schema:
        raise make_duplicate_column_error(str(step.number_column))
    argument = create_expression_compiler(context).compile_argument(step.count)
    argument.require_number("times")
    plan, value = plan_window(table, argument.expr)
    # The cast rounds, and gives null for a number that is too large. The comparison below detects both.
    count = value if value.type.is_int64 else Call(Op.TRY_CAST, (value,), make_integer_type())
    is_invalid = negate_condition(build_comparison(Op.LESS_OR_EQUAL, _ZERO, count))
    if count is not value:
        is_invalid = negate_condition(build_comparison(Op.EQUAL, make_call(Op.ABS, count), value))
    invalid_count, dropped_count, row_count = context.engine.compute_counts(
        plan,
        count_where(is_invalid),
        count_where(build_comparison(Op.EQUAL, count, _ZERO)),
        make_aggregate(AggregateFunction.SUM, count, table.row_count),
    )
    if invalid_count:
        raise DataError(
            f"{argument} is missing, negative or not a whole number in {format_count(invalid_count, 'row')}.",
            format_sample_rows(context.engine, select_columns(Filter(plan, is_invalid), table.schema)),
            "Fill, round or drop them first. A count of 0 drops its row.",
            at=step.count,
            code=ErrorCode.INVALID_VALUE,
        )
    check_row_limit(row_count, f"Check the values of {argument}.", input_row_count=table.row_count)
    context.report_added_rows(row_count - table.row_count + dropped_count)
    if dropped_count:
        context.add_note(NoteKind.ROWS_DROPPED, f"Dropped {format_count(dropped_count, 'row')} with a count of 0.")
    copies, index = repeat_rows(plan, count, row_count)
    columns = make_column_refs(table.schema)
    if step.number_column is not None:
        columns[str(step.number_column)] = make_call(Op.ADD, index, _ONE)
    return Project(copies, columns)


@compile_step.register
def compile_add_missing_periods(step: ast.AddMissingPeriods, context: CompileContext) -> Plan:
    """Repeat each row once for every period up to the next row of its group, and blank the copies.

    A period is a calendar period: a month is missing if no row falls in it. Its row gets the group's first value plus
    a whole number of periods.
    """
    table = context.table
    *keys, name = context.resolve_names((*get_key_names(step.for_each), step.column))
    if table.schema[name].kind is TypeKind.NONE:  # No value, so no gap. Only the groups are gathered.
        context.report_added_rows(0)
        plan, row_number = add_row_numbers(table)
        plan, (group,) = plan_windows(plan, [make_aggregate(AggregateFunction.MINIMUM, row_number)], keys)
        assert isinstance(group, Column)
        return select_columns(Sort(plan, (SortKey(group.name),)), table.schema)
    column = _require_period_column(step, context.resolve_column(name))
    plan, row_number = add_row_numbers(table)
    minimums = [make_aggregate(AggregateFunction.MINIMUM, value) for value in (row_number, column)]
    plan, (group, start) = plan_windows(plan, minimums, keys)
    assert isinstance(group, Column)
    period = _build_period_index(column, step.period)
    plan, (next_group, next_period) = plan_windows(
        context.engine.materialize(Sort(plan, (SortKey(group.name), SortKey(name)))),
        [make_aggregate(AggregateFunction.NEXT, value) for value in (group, period)],
    )
    gap = make_if(build_comparison(Op.EQUAL, group, next_group), make_call(Op.SUBTRACT, next_period, period))
    count = Column(generate_temp_column_name("count", plan.schema), make_integer_type())
    plan = context.engine.materialize(with_columns(plan, {count.name: Call(Op.GREATEST, (gap, _ONE), count.type)}))
    (row_count,) = context.engine.compute_counts(plan, make_aggregate(AggregateFunction.SUM, count))
    hint = f"Look for a mistyped value with `Show the values of {quote_identifier(name)}`, or use a longer period."
    check_row_limit(row_count, hint, input_row_count=table.row_count)
    context.report_added_rows(row_count - table.row_count)
    if row_count == table.row_count:
        return select_columns(plan, table.schema)

    copies, index = repeat_rows(plan, count, row_count)
    offset = make_call(Op.ADD, make_call(Op.SUBTRACT, period, _build_period_index(start, step.period)), index)
    is_original = build_comparison(Op.EQUAL, index, _ZERO)
    columns: dict[str, Expr] = {
        column_name: value if column_name in keys else make_if(is_original, value)
        for column_name, value in make_column_refs(table.schema).items()
    }
    added_value = _add_periods(start, Call(Op.CAST, (offset,), COUNT), step.period)
    return Project(copies, columns | {name: make_if(is_original, column, added_value)})


def repeat_rows(plan: Plan, count: Expr, row_count: int) -> tuple[Plan, Column]:
    """Repeat each row of `plan` `count` times, for `row_count` rows in all. Also return each copy's index, from 0."""
    index = Column(generate_temp_column_name("copy", plan.schema), COUNT)
    return Explode(with_columns(plan, {index.name: Call(Op.CAST, (count,), COUNT)}), index.name, row_count), index


def _require_period_column(step: ast.AddMissingPeriods, column: Column) -> Column:
    """Return `column`, or raise if its type has no periods of the length that `step` names."""
    argument, kind = Argument(ast.Identifier(step.column), column), column.type.kind
    if step.period == "number":
        type_name, is_valid = "integer", column.type.is_int64
    elif step.period in ("second", "minute", "hour"):
        type_name, is_valid = "datetime", kind in (TypeKind.DATETIME, TypeKind.TIME)
    else:
        type_name, is_valid = "date", column.type.has_date
    if is_valid:
        return column
    hints = [argument.suggest_conversion(type_name)]
    if kind is TypeKind.INTEGER:
        hints.insert(0, suggest_sentence("For whole numbers: {}", f"Add the missing numbers in {argument}"))
    raise argument.make_type_error(f"`the missing {step.period}s` needs the type {type_name}", *hints)


def _build_period_index(value: Expr, period: str) -> Expr:
    """Return the ordinal number of the `period` that `value` falls in. A week starts on Monday."""
    if period == "number":
        return cast_to(value, make_integer_type())
    if period in _MONTHS_PER_PERIOD:
        year_months = multiply_numbers(temporal.extract_date_part(value, "year"), make_number(12))
        months = add_numbers(year_months, temporal.extract_date_part(value, "month"))
        return _build_floor_quotient(add_numbers(months, make_number(-1)), _MONTHS_PER_PERIOD[period])
    if period in ("day", "week"):
        days = temporal.to_ticks(temporal.extract_date(value))
        return (
            days if period == "day" else _build_floor_quotient(add_numbers(days, make_number(3)), 7)
        )  # Day 0 is a Thursday.
    return _build_floor_quotient(temporal.to_ticks(value), temporal.MICROSECONDS_PER_UNIT[period])


def _build_floor_quotient(dividend: Expr, divisor: int) -> Expr:
    return make_call(Op.FLOOR_DIVIDE, dividend, make_number(divisor))


def _add_periods(start: Expr, count: Expr, period: str) -> Expr:
    if period == "number":
        return make_call(Op.ADD, start, count)
    if period in _MONTHS_PER_PERIOD:
        return temporal.add_interval(start, multiply_numbers(count, make_number(_MONTHS_PER_PERIOD[period])), "month")
    return temporal.add_interval(start, count, period)

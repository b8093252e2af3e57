"""`Fill missing values … by interpolation`."""

from ladle.compiler.arguments import Argument
from ladle.compiler.context import CompileContext, get_key_names
from ladle.engines.preconditions import check_casts
from ladle.plan import temporal
from ladle.plan.aggregates import ROW_NUMBER, make_aggregate
from ladle.plan.arithmetic import add_numbers, cast_to_unit, divide_numbers, multiply_numbers
from ladle.plan.casting import cast_to
from ladle.plan.expressions import AggregateFunction, Column, Expr, Op, make_call, make_if, make_is_not_null
from ladle.plan.types import TypeKind, make_decimal_type
from ladle_grammar import ast


def compile_interpolation(step: ast.Fill, context: CompileContext) -> dict[str, Expr]:
    """Return the filled value of each target column that has missing values. By default, all numbers are targets."""
    schema = context.table.schema
    order_columns = [context.resolve_column(key.column) for key in step.order]
    for name in step.columns:
        Argument(ast.Identifier(name), context.resolve_column(name)).require_number("by interpolation")
    key_names = {*context.resolve_names(get_key_names(step.for_each)), *(column.name for column in order_columns)}
    names = context.resolve_names(step.columns) or [name for name in schema if name not in key_names]
    missing_counts = context.count_missing(context.table, (name for name in names if schema[name].is_number))
    position = _get_position(order_columns)
    values = {
        name: _interpolate_column(Column(name, schema[name]), position)
        for name, count in missing_counts.items()
        if count
    }
    check_casts(
        context.engine, context.table, {name: value.type for name, value in values.items()}, context.current.name
    )
    return values


def _get_position(order_columns: list[Column]) -> Expr:
    """Return the coordinate of each row: the only order column if that has distances, and otherwise the row number."""
    if len(order_columns) == 1:
        (column,) = order_columns
        if column.type.kind is TypeKind.MONEY:  # Its unit must not reach the interpolated value.
            return cast_to(column, make_decimal_type(column.type.digits, column.type.scale))
        if column.type.is_number:
            return column
        if column.type.has_date or column.type.kind is TypeKind.TIME:
            return temporal.to_ticks(column)
    return ROW_NUMBER


def _interpolate_column(column: Column, position: Expr) -> Expr:
    """Weight the two nearest values by their distances. If both have the same position, take the first."""
    known_value = column if position is ROW_NUMBER else make_if(make_is_not_null(position), column)
    known_position = make_if(make_is_not_null(column), position)
    functions = (AggregateFunction.LAST_SO_FAR, AggregateFunction.FIRST_FROM_HERE)
    before, after = (make_aggregate(function, known_value) for function in functions)
    start, end = (make_aggregate(function, known_position) for function in functions)

    def compute_distance(first: Expr, second: Expr) -> Expr:
        # Tick counts differ by less than 2**63, so their type needs no extra digit.
        return make_call(Op.SUBTRACT, second, first) if first.type.is_int64 else add_numbers(second, first, Op.SUBTRACT)

    weighted_sum = add_numbers(
        multiply_numbers(before, compute_distance(position, end)),
        multiply_numbers(after, compute_distance(start, position)),
    )
    if column.type.kind is TypeKind.PERCENT:  # A product of a percent is a plain number.
        weighted_sum = cast_to_unit(weighted_sum, column.type)
    estimate = divide_numbers(weighted_sum, compute_distance(start, end), keep_unit=True)
    tied_value = make_if(make_is_not_null(weighted_sum), cast_to(before, estimate.type))
    return make_call(Op.COALESCE, cast_to(column, estimate.type), estimate, tied_value)

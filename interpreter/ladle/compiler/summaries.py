"""Compiles each kind of `AggregateFormula` from its compiled operand and parameter."""

from decimal import Decimal
from typing import NamedTuple

from ladle.compiler.arguments import Argument
from ladle.limits import MAX_MOVING_ROWS
from ladle.plan.aggregates import (
    ROW_COUNT,
    ROW_NUMBER,
    count_where,
    make_aggregate,
    make_average,
    make_moving_average,
    make_moving_sum,
    make_moving_total,
    make_percentile,
)
from ladle.plan.expressions import (
    AggregateCall,
    AggregateFunction,
    Column,
    Expr,
    make_if,
    make_is_not_null,
    make_null,
    make_number,
)
from ladle.plan.ranks import apply_tie_breakers, make_rank, make_tile
from ladle.plan.types import TEXT, TypeKind
from ladle.plan.value_formatting import format_as_text
from ladle_grammar.ast.expressions import AggregateFormula, Identifier

# The kinds that have a value in each row. Every other kind has one for each group.
WINDOW_KINDS = frozenset(
    {"running total", "running count", "moving average", "moving sum", "previous", "next", "row number"}
    | {"rank", "dense rank", "shared rank", "tile"}
)

_NUMERIC_KINDS = frozenset(
    {"sum", "average", "median", "percentile", "standard deviation", "variance"}
    | {"running total", "moving average", "moving sum"}
)
_PLAIN_FUNCTIONS = {
    "sum": AggregateFunction.SUM,
    "median": AggregateFunction.MEDIAN,
    "standard deviation": AggregateFunction.DEVIATION,
    "variance": AggregateFunction.VARIANCE,
    "running total": AggregateFunction.RUNNING_TOTAL,
    "minimum": AggregateFunction.MINIMUM,
    "maximum": AggregateFunction.MAXIMUM,
    "distinct count": AggregateFunction.DISTINCT_COUNT,
    "most common": AggregateFunction.MODE,
    "first": AggregateFunction.FIRST,
    "last": AggregateFunction.LAST,
    "previous": AggregateFunction.PREVIOUS,
    "next": AggregateFunction.NEXT,
}
_LIST_FUNCTIONS = {"list": AggregateFunction.LIST, "distinct list": AggregateFunction.DISTINCT_LIST}
_DEFAULT_LIST_SEPARATOR = ", "
_MAX_TILE_COUNT = 1_000_000_000


class SummaryOptions(NamedTuple):
    row_count: int | None  # If known, it bounds the number of digits in a sum.
    tie_breakers: tuple[tuple[Expr, bool], ...]  # The (column, descending) pairs of `in order of`.


def compile_summary(
    formula: AggregateFormula, operand: Argument | None, parameter: Argument | None, options: SummaryOptions
) -> Expr:
    kind = formula.kind
    if operand is None:
        return ROW_COUNT if kind == "count" else ROW_NUMBER
    value = _require_summable(operand, kind) if kind in _NUMERIC_KINDS else operand.expr
    match kind:
        case "count":
            return count_where(value) if _is_condition(operand) else make_aggregate(AggregateFunction.COUNT, value)
        case "running count":
            is_counted = value if _is_condition(operand) else make_is_not_null(value)
            return make_aggregate(AggregateFunction.RUNNING_TOTAL, make_if(is_counted, make_number(1), make_number(0)))
        case "average":
            return make_average(value, options.row_count)
        case "rank" | "dense rank" | "shared rank":
            rank = make_rank(value, descending=not formula.ascending, is_dense=kind == "dense rank")
            return rank if kind == "shared rank" else apply_tie_breakers(rank, options.tie_breakers)
        case "list" | "distinct list":
            separator = parameter.require_constant_text("separated by") if parameter else _DEFAULT_LIST_SEPARATOR
            return AggregateCall(_LIST_FUNCTIONS[kind], format_as_text(value), TEXT, str(separator))
    if parameter is None:
        return make_aggregate(_PLAIN_FUNCTIONS[kind], value, options.row_count)
    if kind == "percentile":
        return make_percentile(value, Decimal(str(parameter)) / 100)
    if kind == "tile":
        return make_tile(value, parameter.require_constant_integer("out of", 1, _MAX_TILE_COUNT))
    window_size = parameter.require_constant_integer("over", 1, MAX_MOVING_ROWS)
    if value.type.kind is TypeKind.NONE:
        return make_null()
    if kind == "moving average":
        return make_moving_average(value, window_size)
    return (
        make_moving_total(value, window_size) if _is_complete_column(operand) else make_moving_sum(value, window_size)
    )


def _is_complete_column(operand: Argument) -> bool:
    """Return whether `operand` is a column with no missing value."""
    if operand.scope is None or not isinstance(operand.expr, Column):
        return False
    table = operand.scope.get_table()
    count = make_aggregate(AggregateFunction.COUNT, operand.expr)
    return operand.scope.engine.compute_counts(table, count) == [table.row_count]


def _is_condition(operand: Argument) -> bool:
    """A count takes the rows where a condition holds, but the values of a Boolean column."""
    return operand.type.kind is TypeKind.BOOLEAN and not isinstance(operand.formula, Identifier)


def _require_summable(operand: Argument, kind: str) -> Expr:
    """Return `operand` as a number. True is 1 and false is 0."""
    if operand.type.kind is TypeKind.BOOLEAN:
        return make_if(operand.expr, make_number(1), make_if(make_is_not_null(operand.expr), make_number(0)))
    return operand.require_number(f"the {kind}")

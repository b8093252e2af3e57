"""Ranks and tiles, in terms of simpler window functions."""

from collections.abc import Callable, Sequence

from ladle.plan.expressions import (
    AggregateCall,
    AggregateFunction,
    Column,
    Constant,
    Expr,
    Op,
    make_call,
    make_if,
    make_is_not_null,
    make_null,
    make_predicate,
)
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Plan, SortKey
from ladle.plan.types import COUNT, make_integer_type

# Adds a window column with the given name and call to a plan.
type WindowAppender = Callable[[Plan, str, AggregateCall], Plan]

DESCENDING_RANKS = (AggregateFunction.RANK, AggregateFunction.DENSE_RANK)
DENSE_RANKS = (AggregateFunction.DENSE_RANK, AggregateFunction.DENSE_RANK_FROM_SMALLEST)
RANK_FUNCTIONS = frozenset(
    {*DESCENDING_RANKS, *DENSE_RANKS, AggregateFunction.RANK_FROM_SMALLEST, AggregateFunction.ORDINAL_RANK}
)

_RANK_RADIX = 3_037_000_499  # Two ranks below this value combine into one 64-bit integer.
_ONE = Constant(1, COUNT)


def make_rank(value: Expr, descending: bool, is_dense: bool = False) -> AggregateCall:
    if is_dense:
        function = AggregateFunction.DENSE_RANK if descending else AggregateFunction.DENSE_RANK_FROM_SMALLEST
    else:
        function = AggregateFunction.RANK if descending else AggregateFunction.RANK_FROM_SMALLEST
    return AggregateCall(function, value, COUNT)


def apply_tie_breakers(rank: AggregateCall, tie_breakers: Sequence[tuple[Expr, bool]]) -> AggregateCall:
    """Refine `rank` by each (value, descending) pair of `tie_breakers`. A null tie breaker comes last."""
    radix, is_dense = Constant(_RANK_RADIX, make_integer_type()), rank.function in DENSE_RANKS
    for value, descending in tie_breakers:
        tie_rank = make_call(Op.COALESCE, make_rank(value, descending), radix)
        combined = make_call(Op.ADD, make_call(Op.MULTIPLY, radix, rank), tie_rank)
        rank = make_rank(combined, descending=False, is_dense=is_dense)
    return rank


def make_tile(value: Expr, tile_count: int) -> Expr:
    """Return the tile of `value`, from 1, as SQL's `ntile`: the first `count % tile_count` tiles have one more row."""
    count, divisor = AggregateCall(AggregateFunction.COUNT, value, COUNT), Constant(tile_count, COUNT)
    index = make_call(Op.SUBTRACT, AggregateCall(AggregateFunction.ORDINAL_RANK, value, COUNT), _ONE)
    tile_size, remainder = make_call(Op.FLOOR_DIVIDE, count, divisor), make_call(Op.REMAINDER, count, divisor)
    among_large_tiles = make_call(Op.FLOOR_DIVIDE, index, make_call(Op.ADD, tile_size, _ONE))
    among_small_tiles = make_call(Op.FLOOR_DIVIDE, make_call(Op.SUBTRACT, index, remainder), tile_size)
    return make_call(Op.ADD, make_call(Op.GREATEST, among_large_tiles, among_small_tiles), _ONE)


def get_rank_order(function: AggregateFunction, column: str, order: Sequence[SortKey]) -> tuple[SortKey, ...]:
    """Return the sort keys that put the rows of a window with `order` in the order of their rank by `column`."""
    tie_order = order if function is AggregateFunction.ORDINAL_RANK else ()
    return SortKey(column, descending=function in DESCENDING_RANKS), *tie_order


def plan_sorted_rank(
    plan: Plan, function: AggregateFunction, value: Column, append_window: WindowAppender
) -> tuple[Plan, Expr]:
    """Rank the rows of `plan`, which are sorted by `get_rank_order`, with only functions that scan the rows once."""

    def append_call(function: AggregateFunction, argument: Expr) -> Column:
        nonlocal plan
        column = Column(generate_temp_column_name(f"scan{len(plan.schema)}", plan.schema), argument.type)
        plan = append_window(plan, column.name, AggregateCall(function, argument, argument.type))
        return column

    if function is AggregateFunction.ORDINAL_RANK:
        rank = append_call(AggregateFunction.RUNNING_TOTAL, _ONE)
    else:
        is_tie = make_predicate(Op.EQUAL, value, append_call(AggregateFunction.PREVIOUS, value))
        if function in DENSE_RANKS:
            rank = append_call(AggregateFunction.RUNNING_TOTAL, make_if(is_tie, Constant(0, COUNT), _ONE))
        else:
            row_number = append_call(AggregateFunction.RUNNING_TOTAL, _ONE)
            rank = append_call(AggregateFunction.LAST_SO_FAR, make_if(is_tie, make_null(COUNT), row_number))
    return plan, make_if(make_is_not_null(value), rank)

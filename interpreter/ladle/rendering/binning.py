"""Expressions that map values to float coordinates on an axis and count them into bins."""

from collections.abc import Sequence
from itertools import pairwise

from ladle.plan.aggregates import make_aggregate
from ladle.plan.casting import cast_to
from ladle.plan.expressions import TRUE, AggregateFunction, Constant, Expr, Op, make_call, make_if, make_predicate
from ladle.plan.temporal import to_microseconds
from ladle.plan.types import FLOAT, DataType, TypeKind

_MAX_COORDINATE = 1e300  # The difference of two larger floats could overflow.


def is_continuous(data_type: DataType) -> bool:
    return data_type.is_number or data_type.has_date or data_type.kind is TypeKind.TIME


def make_coordinate(coordinate: float) -> Constant:
    return Constant(float(coordinate), FLOAT)


def to_coordinate(value: Expr) -> Expr:
    """Convert `value` to a float coordinate.

    A date or datetime becomes milliseconds since the Unix epoch, and a time becomes milliseconds since midnight.
    A float whose magnitude exceeds `_MAX_COORDINATE` becomes null.
    """
    if value.type.kind is TypeKind.FLOAT:
        return make_if(
            make_predicate(Op.LESS_OR_EQUAL, make_call(Op.ABS, value), make_coordinate(_MAX_COORDINATE)), value
        )
    if value.type.is_number:
        return cast_to(value, FLOAT)
    return make_call(Op.DIVIDE, cast_to(to_microseconds(value), FLOAT), make_coordinate(1000))


def build_min_max(coordinate: Expr) -> list[Expr]:
    return [
        make_aggregate(AggregateFunction.MINIMUM, coordinate),
        make_aggregate(AggregateFunction.MAXIMUM, coordinate),
    ]


def build_cumulative_counts(coordinate: Expr, inner_edges: Sequence[float]) -> list[Expr]:
    """Return aggregates that count the coordinates below each of `inner_edges`, and then all non-null coordinates."""
    below_edges = (make_if(make_predicate(Op.LESS, coordinate, make_coordinate(edge)), TRUE) for edge in inner_edges)
    return [make_aggregate(AggregateFunction.COUNT, operand) for operand in (*below_edges, coordinate)]


def to_bin_counts(cumulative_counts: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise([0, *cumulative_counts])]

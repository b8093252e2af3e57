"""Compiles aggregate calls to Polars expressions."""

import operator
from decimal import Decimal
from functools import reduce

import polars as pl

from ladle.engines.dtypes import to_polars_dtype
from ladle.engines.polars.expressions import compile_expression, replace_nan_with_null
from ladle.plan.expressions import AggregateCall, AggregateFunction
from ladle.plan.ranks import DENSE_RANKS, DESCENDING_RANKS, RANK_FUNCTIONS
from ladle.plan.types import FLOAT_DIGITS, MAX_DIGITS, DataType, TypeKind

# The float position of a percentile is inexact by up to 1e-16 times the row count. That cannot reach this many digits.
_MAX_FLOAT_PERCENTILE_DIGITS = 7
_MAX_DIRECTLY_SUMMED_ROWS = 32


def compile_aggregate_call(call: AggregateCall, value: pl.Expr | None = None) -> pl.Expr:
    """Compile `call`. `value` replaces its argument if that is already computed."""
    dtype = to_polars_dtype(call.type)
    if call.arg is None:
        return (
            pl.len().cast(dtype)
            if call.function is AggregateFunction.COUNT
            else pl.int_range(1, pl.len() + 1, dtype=pl.Int64)
        )
    value = compile_expression(call.arg) if value is None else value
    match call.function:
        case AggregateFunction.COUNT:
            return value.count().cast(dtype)
        case AggregateFunction.DISTINCT_COUNT:
            return value.n_unique().cast(dtype) - value.has_nulls().cast(dtype)
        case AggregateFunction.SUM:
            return pl.when(value.count() > 0).then(_compile_sum(value, call.type))
        case AggregateFunction.MEDIAN:
            return _compile_median(value, call.type)
        case AggregateFunction.DEVIATION:
            return replace_nan_with_null(value.implode().list.std())
        case AggregateFunction.VARIANCE:
            return replace_nan_with_null(value.implode().list.var())
        case AggregateFunction.PERCENTILE:
            return _compile_percentile(value, call.type, call.option)
        case AggregateFunction.MODE:
            return value.drop_nulls().mode(maintain_order=True).first()
        case AggregateFunction.LIST:
            return value.str.join(call.option).replace("", None)
        case AggregateFunction.DISTINCT_LIST:
            return value.unique(maintain_order=True).str.join(call.option).replace("", None)
        case AggregateFunction.MOVING_SUM:
            return _compile_moving_sum(value.cast(dtype).fill_null(0), call.type, call.option)
        case AggregateFunction.MOVING_AVERAGE:
            return pl.when(pl.int_range(pl.len()) >= call.option - 1).then(
                value.rolling_mean(call.option, min_samples=1)
            )
        case AggregateFunction.MINIMUM:
            return value.min()
        case AggregateFunction.MAXIMUM:
            return value.max()
        case AggregateFunction.FIRST:
            return value.first(ignore_nulls=True)
        case AggregateFunction.LAST:
            return value.last(ignore_nulls=True)
        case AggregateFunction.ORDINAL_RANK:
            return value.rank("ordinal").cast(dtype)
        case function if function in RANK_FUNCTIONS:
            rank = value.rank("dense" if function in DENSE_RANKS else "min", descending=function in DESCENDING_RANKS)
            return rank.cast(dtype)
        case AggregateFunction.RUNNING_TOTAL:
            total = value.cast(dtype).cum_sum().forward_fill()
            return replace_nan_with_null(total) if call.type.kind is TypeKind.FLOAT else total
        case AggregateFunction.PREVIOUS:
            return value.shift(1)
        case AggregateFunction.NEXT:
            return value.shift(-1)
        case AggregateFunction.LAST_SO_FAR:
            return value.forward_fill()
        case AggregateFunction.FIRST_FROM_HERE:
            return value.backward_fill()
    raise NotImplementedError(call.function)


def is_order_sensitive(call: AggregateCall) -> bool:
    """Return whether the last digits of the window call `call` depend on how its rows are split among threads."""
    is_rolling = call.function is AggregateFunction.MOVING_SUM and call.option > _MAX_DIRECTLY_SUMMED_ROWS
    return call.type.kind is TypeKind.FLOAT and (is_rolling or call.function is AggregateFunction.RUNNING_TOTAL)


def _compile_sum(value: pl.Expr, type_: DataType) -> pl.Expr:
    if type_.kind is TypeKind.FLOAT:
        # Summed as a list, because a direct float sum depends on the order in which threads finish.
        return replace_nan_with_null(value.implode().list.sum())
    dtype = to_polars_dtype(type_)
    total = value.cast(dtype).sum()
    if type_.digits + type_.scale < MAX_DIGITS:
        return total
    # Some Polars sums wrap around at 1.7e38. The cast of an approximate float sum raises an overflow before that,
    # and the addition raises one for the remaining totals of over 38 digits.
    return total + (value.cast(pl.Float64).sum() * 0.75).cast(dtype) * 0


def _compile_median(value: pl.Expr, type_: DataType) -> pl.Expr:
    if not type_.is_exact:
        return replace_nan_with_null(value.median())
    dtype = to_polars_dtype(type_)
    if type_.digits + type_.scale <= FLOAT_DIGITS:
        return value.cast(pl.Float64).median().round(type_.scale).cast(dtype)
    return _interpolate_sorted_values(value.cast(dtype), Decimal("0.5"))


def _compile_percentile(value: pl.Expr, type_: DataType, fraction: Decimal) -> pl.Expr:
    dtype = to_polars_dtype(type_)
    if type_.is_exact and type_.digits + type_.scale > _MAX_FLOAT_PERCENTILE_DIGITS:
        return _interpolate_sorted_values(value.cast(dtype), fraction).cast(dtype)
    percentile = value.cast(pl.Float64).quantile(float(fraction), "linear")
    return percentile.round(type_.scale).cast(dtype) if type_.is_exact else replace_nan_with_null(percentile)


def _interpolate_sorted_values(value: pl.Expr, fraction: Decimal) -> pl.Expr:
    """Compute a percentile in exact arithmetic. `value` must have the scale of the result."""
    decimals = -int(fraction.as_tuple().exponent)
    denominator = 10**decimals
    position = (value.count().cast(pl.Int64) - 1) * int(fraction * denominator)
    sorted_values = value.sort(nulls_last=True)
    lower, upper = (
        sorted_values.get(index // denominator, null_on_oob=True) for index in (position, position + denominator - 1)
    )
    weight = (position % denominator).cast(pl.Decimal(MAX_DIGITS, decimals)) / denominator
    percentile: pl.Expr = lower + (upper - lower) * weight
    return percentile


def _compile_moving_sum(value: pl.Expr, type_: DataType, window_size: int) -> pl.Expr:
    if type_.is_exact:
        total = value.cum_sum()  # If a 64-bit total wraps around, the difference is still right.
        return total - total.shift(1, fill_value=0).shift(window_size - 1)
    if window_size > _MAX_DIRECTLY_SUMMED_ROWS:
        return replace_nan_with_null(value.rolling_sum(window_size))
    # A rolling sum keeps the rounding errors of values that have left the window.
    return replace_nan_with_null(reduce(operator.add, map(value.shift, reversed(range(window_size)))))

"""Formats the cells of a CSV file.

Formatting a date or a number with a `NumberFormat` is slow, and a large column has few distinct ones. For such a
column, every value in its range is formatted once, and the cells are read from that lookup table.
"""

from decimal import Decimal

import polars as pl

from ladle.engines.dtypes import select_column, to_polars_dtype
from ladle.engines.polars.executor import PlanExecutor
from ladle.engines.polars.expressions import compile_expression, format_plain_text
from ladle.engines.polars.size_estimation import estimate_size
from ladle.plan.expressions import Column, Expr, iter_subexpressions
from ladle.plan.operators import Plan, select_columns
from ladle.plan.types import DATE, INT64_DIGITS, TIME, DataType, TypeKind

_CUSTOM_FORMAT_KINDS = (TypeKind.FLOAT, TypeKind.DATETIME, TypeKind.TIME)  # Polars formats these differently.
_MIN_LOOKUP_ROWS = 300_000
_MIN_ROWS_PER_LOOKUP_VALUE = 8
_MAX_LOOKUP_VALUES = 1_000_000
_MICROSECONDS_PER_SECOND = 10**6
_NANOSECONDS_PER_SECOND = 10**9
_SECONDS_PER_DAY = 86_400


def quote_cell(cell: pl.Expr, separator: str) -> pl.Expr:
    """Quote `cell` where it contains `separator`, a quote or a line break."""
    needs_quotes = cell.str.contains_any([separator, '"', "\r", "\n"])
    return pl.when(needs_quotes).then('"' + cell.str.replace_all('"', '""', literal=True) + '"').otherwise(cell)


def format_cells(plan: Plan, columns: dict[str, Expr], executor: PlanExecutor) -> dict[str, pl.Expr]:
    """Compile `columns`, which are expressions over `plan`, to the expressions that the Polars CSV writer is given."""
    cells = {name: _format_cell(expr).alias(name) for name, expr in columns.items()}
    row_count = estimate_size(plan).row_count
    if row_count < _MIN_LOOKUP_ROWS:
        return cells
    lookup_keys = {name: key for name, expr in columns.items() if (key := _find_lookup_key(expr))}
    if not lookup_keys:
        return cells
    range_exprs = [_compute_range(key).alias(name) for name, key in lookup_keys.items()]
    key_plan = select_columns(plan, [key.name for key in lookup_keys.values()])
    ranges = executor.collect(key_plan, lambda frame: frame.select(range_exprs)).row(0)
    max_value_count = min(row_count / _MIN_ROWS_PER_LOOKUP_VALUE, _MAX_LOOKUP_VALUES)
    for (name, key), key_range in zip(lookup_keys.items(), ranges, strict=True):
        low, high = key_range["low"], key_range["high"]
        if low is not None and not key_range["has_fractions"] and high - low < max_value_count:
            cells[name] = _format_by_lookup(columns[name], key, low, high).alias(name)
    return cells


def _format_cell(expr: Expr) -> pl.Expr:
    value = compile_expression(expr)
    return format_plain_text(value, expr.type) if expr.type.kind in _CUSTOM_FORMAT_KINDS else value


def _find_lookup_key(expr: Expr) -> Column | None:
    """Return the only column that `expr` reads, if `expr` is slow to format and that column has an ordinal."""
    if isinstance(expr, Column):
        return expr if expr.type.has_date else None
    columns = {node for node in iter_subexpressions(expr) if isinstance(node, Column)}
    if len(columns) != 1:
        return None
    (column,) = columns
    return column if column.type.is_exact and column.type.digits + column.type.scale <= INT64_DIGITS else None


def _to_physical(key: Column) -> pl.Expr:
    return select_column(key.name).to_physical().cast(pl.Int64)


def _to_ordinal(key: Column) -> pl.Expr:
    """Return `key` as an integer: in days, or in units of its last decimal."""
    if key.type.kind is TypeKind.DATETIME:
        return _to_physical(key) // (_MICROSECONDS_PER_SECOND * _SECONDS_PER_DAY)
    return _to_physical(key)


def _from_ordinal(ordinal: pl.Expr, type_: DataType) -> pl.Expr:
    """The inverse of `_to_ordinal` for the exact number type `type_`."""
    dtype = to_polars_dtype(type_)
    if not type_.scale:
        return ordinal.cast(dtype)
    return ordinal.cast(dtype) * pl.lit(f"{Decimal(1).scaleb(-type_.scale):f}").cast(dtype)


def _compute_range(key: Column) -> pl.Expr:
    """Aggregate `key` to its lowest and highest ordinal, and whether any value has fractions of a second."""
    is_datetime = key.type.kind is TypeKind.DATETIME
    has_fractions = (_to_physical(key) % _MICROSECONDS_PER_SECOND != 0).any() if is_datetime else pl.lit(False)
    return pl.struct(low=_to_ordinal(key).min(), high=_to_ordinal(key).max(), has_fractions=has_fractions)


def _format_by_lookup(expr: Expr, key: Column, low: int, high: int) -> pl.Expr:
    """Format `expr` through a table for the ordinals `low` to `high`. A datetime has a second table for its time."""
    ordinals = pl.int_range(low, high + 1)
    if key.type.has_date:
        texts = pl.select(format_plain_text(ordinals.cast(pl.Date), DATE))
    else:
        texts = pl.select(_from_ordinal(ordinals, key.type).alias(key.name)).select(_format_cell(expr))
    cell = pl.lit(texts.to_series()).gather(_to_ordinal(key) - low)
    if key.type.kind is not TypeKind.DATETIME:
        return cell
    times = (pl.int_range(_SECONDS_PER_DAY) * _NANOSECONDS_PER_SECOND).cast(pl.Time)
    time_texts = pl.select(" " + format_plain_text(times, TIME)).to_series()
    return cell + pl.lit(time_texts).gather(_to_physical(key) // _MICROSECONDS_PER_SECOND % _SECONDS_PER_DAY)

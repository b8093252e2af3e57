"""Aggregate and window formulas."""

from typing import Any

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import (
    has_aggregate,
    has_column,
    has_kind,
    make_number,
    order_keyword_first,
)
from ladle_grammar.english.builders.formulas import make_arithmetic
from ladle_grammar.english.builders.ordering import is_descending
from ladle_grammar.english.context import Context
from ladle_grammar.english.registry import register_function

type Formula = ast.Formula


@register_function
def make_aggregate(context: Context, kind: str, operand: Formula) -> Formula | None:
    if has_aggregate(operand) or not has_column(context, operand):
        return None
    accepts_any_kind = kind in ("minimum", "maximum", "most common", "previous", "next")
    return ast.AggregateFormula(kind, operand) if accepts_any_kind or has_kind(context, operand, "number") else None


@register_function
def make_percentile(context: Context, percentile: int, operand: Formula) -> Formula:
    return ast.AggregateFormula("percentile", operand, make_number(percentile))


@register_function
def make_integer(context: Context, text: str) -> int:
    return int(text)


@register_function
def make_dataset_summary(context: Context, parts: tuple[str, ...], dataset: str) -> Formula | None:
    """Take an aggregate's kind and a column of `dataset`, or no `parts` for its row count."""
    if dataset == context.dataset or (parts and parts[1] not in context.scope.get_columns(dataset)):
        return None
    aggregate = ast.AggregateFormula(parts[0], ast.Identifier(parts[1])) if parts else ast.AggregateFormula("count")
    return ast.DatasetSummary(aggregate, ast.DatasetRef(dataset))


@register_function
def make_previous(context: Context, operand: Formula) -> Formula | None:
    return make_aggregate(context, "previous", operand)


@register_function
def make_next(context: Context, operand: Formula) -> Formula | None:
    return make_aggregate(context, "next", operand)


@register_function
def make_moving_aggregate(context: Context, *values: Any) -> Formula:
    """Take the kind, the operand and the row count, which is first or last."""
    kind, operand = (value for value in values if not isinstance(value, int))
    (row_count,) = (value for value in values if isinstance(value, int))
    return ast.AggregateFormula(kind, operand, make_number(row_count))


@register_function
def make_moving_duration(context: Context, count: int, unit: Any, kind: Any, operand: Formula) -> Formula:
    """The parser rejects the canonical text of this window, and says how to count rows instead."""
    return ast.AggregateFormula(kind, operand, ast.Duration(make_number(count), unit))


@register_function
def make_row_number(context: Context) -> Formula:
    return ast.AggregateFormula("row number")


@register_function
def make_running_count(context: Context) -> Formula:
    return ast.AggregateFormula("running count")


@register_function
def subtract_previous(context: Context, operand: Formula) -> Formula | None:
    previous = make_previous(context, operand)
    return previous and make_arithmetic(context, operand, "-", previous)


@register_function
def make_tile_count(context: Context, count: int) -> str:
    return str(count)


@register_function
def make_tile(context: Context, first: Any, second: Any) -> Formula | None:
    """Take the number of groups and the operand, in either order."""
    count, operand = order_keyword_first(first, second)
    return ast.AggregateFormula("tile", operand, ast.UnquotedLiteral(count)) if has_column(context, operand) else None


@register_function
def make_rank(
    context: Context, first: Any, second: Any, *, direction: str = "high", is_dense: bool = False
) -> Formula | None:
    """Take the kind and the operand, in either order."""
    kind, operand = order_keyword_first(first, second)
    descending = is_descending(context, direction, operand)
    if descending is None or has_aggregate(operand) or not has_column(context, operand):
        return None
    return ast.AggregateFormula("dense rank" if is_dense else kind, operand, ascending=not descending)

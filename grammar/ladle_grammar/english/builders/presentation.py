"""Display formats and charts."""

from typing import Any

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import Columns, has_column, has_kind
from ladle_grammar.english.builders.files import get_named_ref
from ladle_grammar.english.context import Context
from ladle_grammar.english.literals import is_format_code
from ladle_grammar.english.registry import Slot, register_function

_MAX_DECIMALS = 30


@register_function
def make_decimal_format(context: Context, count: int = 0) -> Slot | None:
    return Slot("decimal_count", count) if count <= _MAX_DECIMALS else None


@register_function
def build_display(
    context: Context,
    *,
    columns: Columns,
    decimal_count: int | None = None,
    has_separators: bool = False,
    is_percent: bool = False,
) -> ast.Step | None:
    """Without `decimal_count`, `as a percent` is a conversion, and separators come with two decimals."""
    if any(context.columns[name] != "number" for name in columns) or (is_percent and decimal_count is None):
        return None
    decimals = ".00" if decimal_count is None else f".{'0' * decimal_count}".rstrip(".")
    return ast.Display(columns, f"{'#,##0' if has_separators else '0'}{decimals}{'%' if is_percent else ''}")


@register_function
def build_display_code(context: Context, code: str, *, columns: Columns) -> ast.Step | None:
    return ast.Display(columns, code) if is_format_code(code) or code.lower() == "general" else None


@register_function
def build_plot(
    context: Context,
    values: tuple[ast.Formula, ...],
    kind: Any,
    axis: str,
    *,
    series: str | None = None,
    path: str | None = None,
) -> ast.Step | None:
    if get_named_ref(context) and not path:
        return None  # It would take a recorded `Use` to plot another dataset.
    is_valid = all(has_column(context, value) or isinstance(value, ast.AggregateFormula) for value in values)
    return ast.Plot(kind, values[0], axis, series, path, values[1:]) if is_valid else None


@register_function
def build_histogram(context: Context, column: str, *, path: str | None = None) -> ast.Step | None:
    value = ast.Identifier(column)
    is_valid = has_kind(context, value, "number") and not get_named_ref(context)
    return ast.Plot("distribution", value, path=path) if is_valid else None

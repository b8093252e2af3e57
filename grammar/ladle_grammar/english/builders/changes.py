"""Steps that change the values of existing columns."""

from typing import Any

from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all, rewrite_nodes
from ladle_grammar.english.builders.basics import (
    Columns,
    has_aggregate,
    make_number,
)
from ladle_grammar.english.builders.branches import resolve_new_value
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.registry import register_function

_EACH_VALUE = ast.EachColumn("value")


@register_function
def make_each_value(context: Context) -> ast.Formula:
    return _EACH_VALUE


@register_function
def build_change(
    context: Context,
    formula: ast.Formula,
    *,
    columns: Columns,
    where: ast.Formula | None = None,
    name: str | None = None,
    in_column: bool = False,
    entity: str | None = None,
) -> ast.Step | None:
    """Apply `formula`, in which `_EACH_VALUE` stands for a column, to each of `columns`."""
    if len(columns) > 1:
        return None if name else ast.SetColumns(columns, formula, where)
    value = rewrite_nodes(formula, ast.EachColumn, lambda _: ast.Identifier(columns[0]))
    if where:
        return None if name else ast.SetColumns(columns, value, where)
    return ast.CreateColumn(name or columns[0], value)


@register_function
def build_set(
    context: Context, value: Any, *, columns: Columns, where: ast.Formula | None = None, entity: str | None = None
) -> ast.Step | None:
    """Set a column. Without a condition the value must be a formula or a literal: unquoted words may be a verb."""
    formula = resolve_new_value(context, value, columns[0])
    if formula is None or (not where and formula is not value):
        return None
    if any(conditional.otherwise == ast.MissingLiteral() for conditional in find_all(formula, ast.Conditional)):
        return None  # `Set X to 1 if …` keeps the other rows, which the reading with `where` does.
    if not where and isinstance(formula, ast.Identifier) and not context.has_word("set", "="):
        return None  # `Change X to Y` may rename or swap the columns.
    if not where and len(columns) == 1 and not has_aggregate(formula) and not any(find_all(formula, ast.Identifier)):
        return None  # `Change X to "Y"` may rename the column.
    return ast.SetColumns(columns, formula, where)


@register_function
def build_set_implied(context: Context, value: Phrase, *, where: ast.Formula) -> list[ast.Step]:
    """Set each column that already holds `value`, as in `Mark the late orders as Cancelled`."""
    if not context.allows_bare_values:
        return []
    return [
        ast.SetColumns((name,), ast.TextLiteral(text), where)
        for name in context.list_columns("text")
        for text in context.find_value(name, value)
    ]


@register_function
def build_set_all(context: Context, value: Any, *, columns: Columns) -> ast.Step | None:
    formula = resolve_new_value(context, value, columns[0])
    return ast.SetColumns(columns, formula) if formula else None


@register_function
def build_clear(context: Context, *, columns: Columns, where: ast.Formula) -> ast.Step:
    return ast.SetColumns(columns, ast.MissingLiteral(), where)


@register_function
def build_zero(context: Context, *, columns: Columns, where: ast.Formula | None = None) -> ast.Step:
    return ast.SetColumns(columns, make_number(0), where)

"""Steps that select, rename, move, convert or create columns."""

from itertools import pairwise
from typing import Any

from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english.builders.aggregates import make_row_number
from ladle_grammar.english.builders.basics import (
    WINDOW_KINDS,
    Columns,
    get_kind,
    has_column,
    is_summary,
)
from ladle_grammar.english.builders.formulas import make_call
from ladle_grammar.english.builders.ordering import OrderKeys
from ladle_grammar.english.builders.summaries import list_filters
from ladle_grammar.english.builders.text_formulas import Percentage, add_prefix, concatenate_terms
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.english.registry import register_function
from ladle_grammar.english.words import make_name_key

type Steps = tuple[ast.Step, ...]
type Position = tuple[Any, str | None]  # The side and the anchor of `MoveColumns`, or a column number and None.

_EACH_NAME = ast.EachColumn("name")


@register_function
def build_keep_columns(context: Context, columns: Columns, *, where: ast.Formula | None = None) -> Steps:
    return (*list_filters(where), ast.KeepColumns(columns))


@register_function
def build_select_aliases(
    context: Context, items: tuple[Columns, ...], *, where: ast.Formula | None = None
) -> Steps | None:
    """Take columns, each with an optional new name."""
    renames = tuple((item[0], item[1]) for item in items if len(item) > 1)
    steps = build_keep_columns(context, tuple(item[0] for item in items), where=where)
    return (*steps, ast.RenameColumns(renames)) if renames else None


@register_function
def build_drop_columns(context: Context, columns: Columns) -> ast.Step:
    return ast.DropColumns(columns)


@register_function
def require_column_like_name(context: Context, name: str) -> str | None:
    """Accept `name` without the word `column` only if it is capitalized, and is no keyword, dataset or value."""
    is_capitalized = not any(word.islower() for word in name.split())
    is_known = get_grammar().keywords.get(name.casefold()) or name in context.scope.dataset_names
    is_value = any(context.find_value(column, Phrase(name)) for column in context.columns)
    return name if is_capitalized and not (is_known or is_value) else None


@register_function
def build_drop_if_exists(context: Context, column: str) -> ast.Step:
    return ast.DropColumns((column,), if_exists=True)


@register_function
def build_drop_empty_columns(context: Context, *, all_missing: bool = True) -> ast.Step:
    return ast.DropEmptyColumns()


@register_function
def build_rename(context: Context, renames: tuple[tuple[str, str], ...]) -> ast.Step:
    return ast.RenameColumns(renames)


@register_function
def build_rename_one(context: Context, column: str, name: str) -> ast.Step:
    return ast.RenameColumns(((column, name),))


@register_function
def build_rename_if_exists(context: Context, column: str, name: str) -> ast.Step:
    return ast.RenameColumns(((column, name),), if_exists=True)


@register_function
def build_rename_each(context: Context, columns: Columns, names: Columns) -> ast.Step | None:
    return ast.RenameColumns(tuple(zip(columns, names, strict=True))) if len(columns) == len(names) else None


@register_function
def build_recase_names(context: Context, function: str) -> ast.Step:
    return _rename_all(make_call(function, _EACH_NAME))


@register_function
def build_replace_in_names(context: Context, old: str, new: str = "") -> ast.Step:
    return _rename_all(make_call("replace", _EACH_NAME, ast.TextLiteral(old), ast.TextLiteral(new)))


@register_function
def build_snake_case_names(context: Context) -> ast.Step:
    return _rename_all(make_call("replace", make_call("lower", _EACH_NAME), ast.TextLiteral(" "), ast.TextLiteral("_")))


@register_function
def build_prefix_names(context: Context, *, affix: str | Phrase) -> ast.Step:
    return _rename_all(add_prefix(context, _EACH_NAME, affix=affix))


def _rename_all(formula: ast.Formula) -> ast.Step:
    every_column: Any = ast.EveryColumn()
    return ast.RenameByFormula((every_column,), formula)


@register_function
def make_start_position(context: Context) -> Position:
    return "before", None


@register_function
def make_end_position(context: Context) -> Position:
    return "after", None


@register_function
def make_numbered_position(context: Context, number: int) -> Position:
    return number, None


@register_function
def make_position_between(context: Context, first: str, second: str) -> Position | None:
    return ("after", first) if (first, second) in pairwise(context.columns) else None


@register_function
def make_before(context: Context) -> str:
    return "before"


@register_function
def make_after(context: Context) -> str:
    return "after"


@register_function
def build_move(context: Context, columns: Columns, position: Position) -> ast.Step | None:
    side, anchor = position
    if isinstance(side, int):
        others = [name for name in context.columns if name not in columns]
        if not 1 <= side <= len(others) + 1:
            return None
        side, anchor = ("after", others[side - 2]) if side > 1 else ("before", None)
    return ast.MoveColumns(columns, side, anchor)


@register_function
def build_reorder(context: Context, columns: Columns) -> ast.Step:
    return ast.MoveColumns(columns, "before")


@register_function
def build_swap_columns(context: Context, first: str, second: str) -> ast.Step:
    swapped = {first: second, second: first}
    return ast.KeepColumns(tuple(swapped.get(name, name) for name in context.columns))


@register_function
def build_convert(context: Context, columns: Columns, type_name: str) -> ast.Step:
    return ast.Convert(columns, type_name)


# Creating


@register_function
def build_create(
    context: Context,
    formula: ast.Formula | Percentage,
    *,
    name: str,
    in_column: bool = False,
    for_each: Columns = (),
    sorted_by: OrderKeys = (),
    ignore_case: bool = False,
    separator: str | None = None,
    is_copy: bool = False,
) -> Steps | None:
    """Create a column. `separator` belongs to a concatenation, and follows the column's name."""
    value = formula.ratio if isinstance(formula, Percentage) else formula
    if isinstance(value, ast.Identifier) and not is_copy:
        return None  # `Add a Year column from Date` is no copy.
    if separator:
        terms = value.arguments if isinstance(value, ast.FunctionCall) and value.name == "concat" else ()
        joined = concatenate_terms(context, *terms, separator=separator)
        return build_create(context, joined, name=name) if joined and not (for_each or sorted_by) else None
    aggregates = list(find_all(value, ast.AggregateFormula))
    is_ordered = any(aggregate.kind in WINDOW_KINDS for aggregate in aggregates)
    if (for_each and not aggregates) or (sorted_by and not is_ordered) or any(find_all(value, Percentage)):
        return None
    step = ast.CreateColumn(name, value, for_each, sorted_by, ignore_case)
    return (step, ast.Convert((name,), "percent")) if isinstance(formula, Percentage) else (step,)


@register_function
def build_calculate(
    context: Context,
    formula: ast.Formula | Percentage,
    *,
    name: str,
    in_column: bool = False,
    for_each: Columns = (),
    sorted_by: OrderKeys = (),
) -> Steps | None:
    """Create a column, unless `formula` is a summary and the sentence does not say `column`."""
    if not isinstance(formula, Percentage) and is_summary(context, formula) and not in_column:
        return (ast.Compute((ast.OutputColumn(formula, name),), for_each),) if not sorted_by else None
    return build_create(context, formula, name=name, for_each=for_each, sorted_by=sorted_by)


@register_function
def build_calculate_column(
    context: Context,
    formula: Any,
    *,
    name: str,
    in_column: bool = False,
    for_each: Columns = (),
    sorted_by: OrderKeys = (),
) -> Steps | None:
    """Build `Price times Quantity as Total`, which has no verb. A summary is left to `build_compute`."""
    if not isinstance(formula, Percentage) and not (
        has_column(context, formula) and (in_column or not is_summary(context, formula))
    ):
        return None
    return build_create(context, formula, name=name, for_each=for_each, sorted_by=sorted_by)


@register_function
def build_create_empty(context: Context, *, name: str, in_column: bool) -> ast.Step:
    return ast.CreateColumn(name, ast.MissingLiteral())


@register_function
def require_computation(context: Context, formula: Any) -> Any:
    """Accept arithmetic or a function of a column. After `Name is`, anything else is more likely a condition."""
    is_computed = (
        isinstance(formula, ast.BinaryOperation | ast.FunctionCall) and get_kind(context, formula) != "boolean"
    )
    return formula if is_computed and has_column(context, formula) else None


@register_function
def build_assignment(context: Context, formula: Any, *, name: str, for_each: Columns = ()) -> Steps | None:
    """Build `Name = formula`. With an existing column on the left only, that may be a condition instead."""
    is_existing = make_name_key(name) in map(make_name_key, context.columns)
    if is_existing and ast.Identifier(name) not in find_all(formula, ast.Identifier):
        return None
    if isinstance(formula, ast.TextLiteral | ast.UnquotedLiteral):
        return None  # The name may be a misspelt column in a condition.
    return build_create(context, formula, name=name, for_each=for_each)


@register_function
def build_bins(
    context: Context, column: str, *edges: ast.Formula, name: str | None = None, in_column: bool = False
) -> Steps | None:
    formula = ast.FunctionCall("bin", (ast.Identifier(column), *edges))
    return build_create(context, formula, name=name or f"{column} Band")


@register_function
def build_number_rows(context: Context, *, name: str, in_column: bool, for_each: Columns = ()) -> Steps | None:
    return build_create(context, make_row_number(context), name=name, for_each=for_each)


@register_function
def build_flag(context: Context, *, where: ast.Formula, name: str, in_column: bool, entity: str = "") -> Steps | None:
    return build_create(context, where, name=name)

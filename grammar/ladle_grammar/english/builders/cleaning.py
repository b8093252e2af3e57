"""Steps that trim, fill, replace or split values."""

import re
from typing import Any

from msgspec import Struct

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import Columns, get_text, has_aggregate
from ladle_grammar.english.builders.branches import resolve_new_value
from ladle_grammar.english.builders.ordering import OrderKeys
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.registry import register_function

type Steps = tuple[ast.Step, ...]
type Replacements = tuple[tuple[tuple[Any, ...], Any], ...]  # Pairs of old values and a new value.

_SEPARATORS = (",", ";", "|", "/", "_", "-", "@", ":")


class Substring(Struct, frozen=True):
    """Text that is certainly a part of a value, as in `the word Desk`."""

    text: str | Phrase


@register_function
def build_trim(context: Context, columns: Columns = ()) -> ast.Step:
    return ast.Trim(() if columns == tuple(context.columns) else columns)


# Filling


@register_function
def make_above(context: Context) -> str:
    return "above"


@register_function
def make_below(context: Context) -> str:
    return "below"


@register_function
def make_own_aggregate(context: Context, kind: str) -> ast.Formula:
    """Return an aggregate with no operand, which `build_fill` applies to each filled column."""
    return ast.AggregateFormula(kind)


@register_function
def build_fill(
    context: Context, filler: Any, *, columns: Columns = (), for_each: Columns = (), sorted_by: OrderKeys = ()
) -> Steps | None:
    if isinstance(filler, str):
        direction: Any = filler
        return (ast.Fill(direction, columns, for_each, sorted_by),)
    if sorted_by or (for_each and not has_aggregate(filler)):
        return None
    if isinstance(filler, ast.AggregateFormula) and filler.operand is None:
        fillers = {name: ast.AggregateFormula(filler.kind, ast.Identifier(name)) for name in columns}
        return tuple(ast.Fill(formula, (name,), for_each) for name, formula in fillers.items()) or None
    formula = resolve_new_value(context, filler, columns[0] if columns else None)
    return (ast.Fill(formula, columns, for_each),) if formula else None


@register_function
def build_interpolate(
    context: Context, *, columns: Columns, for_each: Columns = (), sorted_by: OrderKeys = ()
) -> ast.Step:
    return ast.Fill("interpolation", columns, for_each, sorted_by)


@register_function
def build_add_missing_periods(context: Context, unit: Any, *columns: str, for_each: Columns = ()) -> list[ast.Step]:
    """Without a column, offer each one of dates."""
    names = columns or context.list_columns("date", "datetime")
    return [ast.AddMissingPeriods(unit, name, for_each) for name in names]


@register_function
def make_day_unit(context: Context) -> str:
    return "day"


# Replacing


@register_function
def mark_substring(context: Context, text: str | Phrase) -> Substring:
    return Substring(text)


@register_function
def make_missing_replacement(context: Context, old_values: tuple[Any, ...]) -> tuple[tuple[Any, ...], ast.Formula]:
    return old_values, ast.MissingLiteral()


@register_function
def build_swap_values(context: Context, *texts: str | Phrase, columns: Columns) -> ast.Step | None:
    first, second = (_find_whole_value(context, text, columns) for text in texts)
    replacements = (ast.Replacement((first,), second), ast.Replacement((second,), first))
    return ast.ReplaceValues(replacements, columns) if first and second else None


@register_function
def build_replace(
    context: Context, replacements: Replacements, *, columns: Columns = (), ignore_case: bool = False
) -> list[ast.Step]:
    """Replace whole values where the column has them, and otherwise parts. With no column, try each text column."""
    if not columns and not context.allows_bare_values:
        return []
    targets = [columns] if columns else [(name,) for name in context.list_columns("text")]
    steps = [step for target in targets if (step := _replace_values(context, replacements, target, ignore_case))]
    (old_values, new_value), *others = replacements
    if columns and len(old_values) == 1 and not others and (not steps or isinstance(old_values[0], str)):
        new_literal = _resolve_literal(context, new_value, columns[0])
        new_literal = ast.TextLiteral("") if new_literal == ast.MissingLiteral() else new_literal
        if isinstance(new_literal, ast.TextLiteral) and not isinstance(old_values[0], ast.Node):
            variants = _find_variants(context, old_values[0], columns)
            steps += (ast.Replace(ast.TextLiteral(old), new_literal, columns, False, ignore_case) for old in variants)
    return steps


def _replace_values(
    context: Context, replacements: Replacements, columns: Columns, ignore_case: bool
) -> ast.Step | None:
    resolved = []
    for old_values, new_value in replacements:
        old_literals = tuple(_find_whole_value(context, value, columns) for value in old_values)
        new_literal = _resolve_literal(context, new_value, columns[0])
        if new_literal is None or None in old_literals:
            return None
        resolved.append(ast.Replacement(old_literals, new_literal))
    if len(resolved) == 1 and len(resolved[0].old_values) == 1:
        return ast.Replace(resolved[0].old_values[0], resolved[0].new_value, columns, True, ignore_case)
    return ast.ReplaceValues(tuple(resolved), columns, ignore_case)


def _find_whole_value(context: Context, value: Any, columns: Columns) -> Any:
    """Return the literal for `value` if it is a whole value of one of `columns`, in one spelling."""
    if isinstance(value, ast.UnquotedLiteral):
        return value if context.columns.get(columns[0]) == "number" else None
    if isinstance(value, Substring):
        return None
    variants = {text for name in columns for text in context.find_value(name, Phrase(get_text(value)))}
    is_found = len(variants) == 1 and (isinstance(value, Phrase) or value in variants)
    return ast.TextLiteral(*variants) if is_found else None


def _resolve_literal(context: Context, value: Any, column: str) -> Any:
    formula = resolve_new_value(context, value, column)
    return formula if isinstance(formula, ast.TextLiteral | ast.UnquotedLiteral | ast.MissingLiteral) else None


def _find_variants(context: Context, value: str | Phrase | Substring, columns: Columns) -> list[str]:
    text = value.text if isinstance(value, Substring) else value
    if isinstance(text, str):
        return [text]
    return list(dict.fromkeys(variant for name in columns for variant in context.find_substring(name, text)))


@register_function
def build_remove_text(context: Context, parts: tuple[Substring, ...], *, columns: Columns) -> Steps | None:
    variants = [_find_variants(context, part, columns) for part in parts]
    if any(len(texts) != 1 for texts in variants):
        return None
    return tuple(ast.Replace(ast.TextLiteral(*texts), ast.TextLiteral(""), columns) for texts in variants)


@register_function
def build_remove_affix(
    context: Context, text: str | Phrase, *, columns: Columns, is_prefix: bool = False
) -> Steps | None:
    variants = _find_variants(context, text, columns)
    if len(variants) != 1:
        return None
    literal = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", variants[0])
    arguments = (ast.TextLiteral(f"^{literal}" if is_prefix else f"{literal}$"), ast.TextLiteral(""))
    return tuple(
        ast.CreateColumn(name, ast.FunctionCall("replace_pattern", (ast.Identifier(name), *arguments)))
        for name in columns
    )


@register_function
def build_group_similar(
    context: Context, column: str, *, min_similarity: ast.UnquotedLiteral | None = None
) -> ast.Step:
    return ast.GroupSimilar(column, min_similarity.text if min_similarity else None)


# Splitting


@register_function
def build_split(
    context: Context,
    column: str,
    *,
    separator: str | None = None,
    names: Columns = (),
    into_rows: object = False,
    into_columns: bool = False,
) -> list[ast.Step]:
    """Without `separator`, offer each usual one that the column contains."""
    if into_rows and (names or into_columns):
        return []
    separators = (
        [separator] if separator else _list_separators(context, column) if names or into_rows or into_columns else []
    )
    if names:
        return [ast.Split(column, text, names) for text in separators]
    if not separator and separators == [", "]:  # The parts are trimmed, and some commas may have no space.
        separators = [","]
    return [(ast.SplitIntoRows if into_rows else ast.SplitIntoColumns)(column, text) for text in separators]


def _list_separators(context: Context, column: str) -> list[str]:
    found = [text for text in (*_SEPARATORS, " ") if context.find_substring(column, Phrase(text))]
    return [", "] if found == [",", " "] and context.find_substring(column, Phrase(", ")) else found


@register_function
def build_explode(
    context: Context,
    column: str,
    *,
    separator: str | None = None,
    into_rows: object = True,
    repeated_key: str | None = None,
) -> list[ast.Step]:
    return build_split(context, column, separator=separator, into_rows=True) if repeated_key in (None, column) else []

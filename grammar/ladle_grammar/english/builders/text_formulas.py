"""Formulas that take or give text, and functions that a keyword names."""

import re
from typing import Any

from msgspec import Struct

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import (
    DATE_KINDS,
    get_kind,
    get_text,
    has_column,
    has_kind,
    make_number,
    order_keyword_first,
)
from ladle_grammar.english.builders.formulas import divide_formulas, make_call, make_total_marker
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.registry import register_function
from ladle_grammar.english.scope import Kind

type Formula = ast.Formula

_DATE_PATTERN = re.compile(r"(?:(?:YYYY|YY|M{1,4}|DD?)(?:[-/., ]+|$)){2,3}")
_ARGUMENT_KINDS: dict[str, tuple[Kind, ...]] = {
    **dict.fromkeys(("upper", "lower", "proper", "trim", "length"), ("text",)),
    **dict.fromkeys(("abs", "sqrt", "ln", "floor", "ceiling"), ("number",)),
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "radians", "degrees"), ("number",)),
}


class Percentage(Struct, frozen=True):
    """A ratio whose column gets the type percent. Only a whole column's formula can be one."""

    ratio: Formula


@register_function
def call_function(context: Context, first: Any, second: Any) -> Formula | None:
    """Take a function's name and its argument, in either order."""
    name, argument = order_keyword_first(first, second)
    is_valid = has_kind(context, argument, *_ARGUMENT_KINDS.get(name, (*DATE_KINDS, "time")))
    return make_call(name, argument) if is_valid and not isinstance(argument, ast.UnquotedLiteral) else None


@register_function
def make_similarity(context: Context, first: Formula, second: Formula) -> Formula:
    return make_call("similarity", first, second)


@register_function
def make_pi(context: Context) -> Formula:
    return make_call("pi")


@register_function
def make_percentage(context: Context, part: Formula, whole: Any = None) -> Percentage | None:
    ratio = divide_formulas(context, part, whole or make_total_marker(context))
    return Percentage(ratio) if ratio else None


@register_function
def make_percent_change(context: Context, old: Formula, new: Formula) -> Percentage | None:
    return make_percentage(context, ast.BinaryOperation("-", new, old), old)


@register_function
def make_date_pattern(context: Context, phrase: Phrase) -> str | None:
    return phrase.text.upper() if _DATE_PATTERN.fullmatch(phrase.text.upper()) else None


@register_function
def format_date(context: Context, first: Any, second: Any) -> Formula | None:
    """Take a pattern and a date, in either order."""
    pattern, date = order_keyword_first(first, second)
    return make_call("format", date, ast.TextLiteral(pattern)) if has_kind(context, date, *DATE_KINDS) else None


@register_function
def reformat_date(context: Context, date: Formula, pattern: str) -> Formula | None:
    """Require a date pattern, so that `Set Status to "Late"` is no formatting."""
    return format_date(context, date, pattern.upper()) if make_date_pattern(context, Phrase(pattern)) else None


@register_function
def concatenate_terms(context: Context, *terms: Formula, separator: str | None = None) -> Formula | None:
    if not has_column(context, terms):
        return None
    parts = [part for term in terms for part in ((ast.TextLiteral(separator), term) if separator else (term,))]
    return make_call("concat", *parts[bool(separator) :])


@register_function
def concatenate_texts(context: Context, *terms: Formula) -> Formula | None:
    """Read `+` between two texts."""
    return concatenate_terms(context, *terms) if all(get_kind(context, term) == "text" for term in terms) else None


@register_function
def take_characters(context: Context, end: str, *values: Any) -> Formula:
    """Take the count, if one was typed, and the text."""
    count, text = values[0] if len(values) == 2 else 1, values[-1]
    return make_call("left" if end == "first" else "right", _to_text(context, text), make_number(count))


@register_function
def take_prefix(context: Context, text: Formula, count: int) -> Formula:
    return take_characters(context, "first", count, text)


@register_function
def drop_characters(context: Context, end: str, *values: Any) -> Formula:
    """Take the count, if one was typed, and the text."""
    count, text = values[0] if len(values) == 2 else 1, values[-1]
    pattern = f"(?s)^.{{0,{count}}}" if end == "first" else f"(?s).{{0,{count}}}$"
    return make_call("replace_pattern", text, ast.TextLiteral(pattern), ast.TextLiteral(""))


@register_function
def take_initial(context: Context, text: Formula) -> Formula:
    return take_characters(context, "first", text)


@register_function
def take_domain(context: Context, address: Formula) -> Formula | None:
    is_email = isinstance(address, ast.Identifier) and context.find_substring(address.name, Phrase("@"))
    return make_call("after", address, ast.TextLiteral("@")) if is_email else None


@register_function
def take_middle(context: Context, first: int, last: int, text: Formula) -> Formula | None:
    length = make_number(last - first + 1)
    return make_call("mid", _to_text(context, text), make_number(first), length) if 0 < first <= last else None


@register_function
def remove_character(context: Context, text: Formula, character: str) -> Formula | None:
    is_text = isinstance(text, ast.Identifier) and has_kind(context, text, "text")
    return make_call("replace", text, ast.TextLiteral(character), ast.TextLiteral("")) if is_text else None


@register_function
def take_first_word(context: Context, text: Formula) -> Formula:
    return make_call("extract", text, ast.TextLiteral(r"\S+"))


@register_function
def take_last_word(context: Context, text: Formula) -> Formula:
    return make_call("extract", text, ast.TextLiteral(r"(\S+)\s*$"))


@register_function
def take_side(context: Context, first: Any, second: Any, *, is_before: bool = False) -> Formula:
    """Take a separator and a text, in either order."""
    separator, text = order_keyword_first(first, second)
    return make_call("before" if is_before else "after", text, ast.TextLiteral(separator))


@register_function
def capitalize_words(context: Context, text: Formula) -> Formula:
    return make_call("proper", text)


@register_function
def remove_accents(context: Context, text: Formula) -> Formula:
    return make_call("remove_accents", text)


@register_function
def pad_text(context: Context, value: Formula, width: int) -> Formula:
    return make_call("pad", value, make_number(width))


@register_function
def add_prefix(context: Context, text: Formula, *, affix: str | Phrase) -> Formula:
    return make_call("concat", ast.TextLiteral(get_text(affix)), text)


@register_function
def add_suffix(context: Context, text: Formula, *, affix: str | Phrase) -> Formula:
    return make_call("concat", text, ast.TextLiteral(get_text(affix)))


def _to_text(context: Context, formula: Formula) -> Formula:
    return formula if has_kind(context, formula, "text") else make_call("text", formula)

"""New values, which may be unquoted text, and the conditionals that choose among them."""

from difflib import get_close_matches
from typing import Any

from msgspec import Struct

from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english.builders.basics import get_kind, make_number
from ladle_grammar.english.builders.predicates import Predicate
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.registry import register_function

_MISSPELLING_SIMILARITY = 0.85


class ExistingValue(Struct, frozen=True):
    """Unquoted words that are valid as a new value only if the target column already has it."""

    text: str


class Branch(Struct, frozen=True):
    condition: ast.Formula | Predicate
    value: Any


def resolve_new_value(context: Context, value: Any, column: str | None = None) -> ast.Formula | None:
    """Return the formula for the `new_value` `value`, which is to be stored in `column`.

    Unquoted text is rejected if it resembles a column's name, so that a misspelt name never becomes text.
    """
    if isinstance(value, ExistingValue):
        is_present = column is not None and value.text in context.find_value(column, Phrase(value.text))
        return ast.TextLiteral(value.text) if is_present else None
    if isinstance(value, Phrase) and column and context.columns.get(column) == "boolean":
        truth = {"yes": "true", "no": "false"}.get(value.text.casefold())
        return ast.UnquotedLiteral(truth) if truth else None
    if isinstance(value, Phrase):
        names = [name.casefold() for name in context.columns]
        if get_close_matches(value.text.casefold(), names, 1, _MISSPELLING_SIMILARITY):
            return None
        if value.text.replace(".", "").replace(",", "").isdecimal() and column is None:
            return None
        value = ast.TextLiteral(value.text)
    kinds = {get_kind(context, value), get_kind(context, ast.Identifier(column)) if column else None} - {None}
    formula: ast.Formula = value
    return None if "text" in kinds and len(kinds) > 1 else formula


@register_function
def mark_existing_value(context: Context, phrase: Phrase) -> ExistingValue:
    return ExistingValue(phrase.text)


@register_function
def make_missing_literal(context: Context) -> ast.Formula:
    return ast.MissingLiteral()


@register_function
def make_answer(context: Context, phrase: Phrase) -> Phrase | None:
    """Accept `no`, which is never free text, as a whole value."""
    return phrase if phrase.text == "no" else None


@register_function
def reject_lower_case_text(context: Context, value: Any) -> Any:
    """Reject unquoted lower-case words, which may be a verb or a quality: `Status should be cleaned`."""
    return None if isinstance(value, Phrase) and value.text.islower() else value


@register_function
def make_zero(context: Context) -> ast.Formula:
    return make_number(0)


@register_function
def make_new_text(context: Context, value: Any) -> ast.Formula | None:
    return resolve_new_value(context, value)


@register_function
def make_branch(context: Context, value: Any, condition: Any) -> Branch | None:
    formula = resolve_new_value(context, value)
    return Branch(condition, formula) if formula else None


@register_function
def make_leading_branch(context: Context, condition: Any, value: Any) -> Branch | None:
    return make_branch(context, value, condition)


@register_function
def make_two_way_conditional(
    context: Context, if_true: Any, if_false: Any, condition: ast.Formula
) -> ast.Formula | None:
    """Read `Yes or No depending on whether …`. Other labels could be in either order."""
    branch = make_branch(context, if_true, condition)
    is_ordered = branch and isinstance(branch.value, ast.TextLiteral) and branch.value.value.casefold() in ("yes", "y")
    return make_conditional(context, branch, if_false) if is_ordered else None


@register_function
def make_conditional(context: Context, *parts: Any) -> ast.Formula | None:
    """Take the branches, then the default value if one was typed."""
    branches = [part for part in parts if isinstance(part, Branch)]
    result = resolve_new_value(context, parts[-1]) if len(parts) > len(branches) else ast.MissingLiteral()
    if result is None or isinstance(branches[0].condition, Predicate):
        return None
    kinds = {get_kind(context, value) for value in (result, *(branch.value for branch in branches))} - {None}
    if "text" in kinds and len(kinds) > 1:
        return None
    if len(parts) == 1 and branches[0].value == ast.UnquotedLiteral("true"):
        return branches[0].condition  # `True if …` is false in the other rows.
    subjects = set(find_all(branches[0].condition, ast.Identifier))
    for branch in reversed(branches):
        conditions = [branch.condition]
        if isinstance(branch.condition, Predicate):
            is_plain = isinstance(getattr(branches[0].condition, "left", ast.Identifier("")), ast.Identifier)
            conditions = [*branch.condition.apply(context, *subjects)] if len(subjects) == 1 and is_plain else []
        match conditions:
            case [condition] if not isinstance(condition, Predicate):
                result = ast.Conditional(condition, branch.value, result)
            case _:
                return None
    return result

"""Predicates: comparisons that have no subject yet, so that one subject can take several."""

import re
from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

from msgspec import Struct

from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english.builders.basics import (
    DATE_KINDS,
    get_kind,
    has_column,
    has_kind,
    make_number,
    order_keyword_first,
)
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.literals import Period, make_month_period
from ladle_grammar.english.registry import register_function
from ladle_grammar.english.words import list_singulars, split_name

_MAX_ALTERNATIVES = 8
_DATE_OPERATORS = {">": "is after", "<": "is before"}
_NEGATED_OPERATORS = {
    "is": "is not",
    "contains": "does not contain",
    "starts with": "does not start with",
    "ends with": "does not end with",
    "is missing": "is not missing",
}
_NEGATED_OPERATORS |= {negated: operator for operator, negated in _NEGATED_OPERATORS.items()}


class Predicate(Struct, frozen=True):
    """`test(context, subject, *arguments)` returns each condition that the predicate can mean for a subject."""

    test: Callable[..., list[ast.Formula]]
    arguments: tuple[Any, ...]

    def apply(self, context: Context, subject: ast.Formula) -> list[ast.Formula]:
        return self.test(context, subject, *self.arguments)[:_MAX_ALTERNATIVES]


class DateParts(Struct, frozen=True):
    """Values of the date function `function`: some months, or some days of the week."""

    function: str
    numbers: tuple[int, ...]


def register_predicate(test: Callable[..., list[ast.Formula]]) -> Callable[..., list[ast.Formula]]:
    """Register, under the name of `test`, an action that stores its values until there is a subject for `test`."""

    def create_predicate(context: Context, *arguments: object) -> Predicate:
        return Predicate(test, arguments)

    create_predicate.__name__ = test.__name__
    register_function(create_predicate)
    return test


def negate_formula(condition: ast.Formula) -> ast.Formula:
    match condition:
        case ast.BinaryOperation(operator, left, right) if operator in _NEGATED_OPERATORS:
            return ast.BinaryOperation(_NEGATED_OPERATORS[operator], left, right)
        case ast.UnaryOperation(operator, operand) if operator in _NEGATED_OPERATORS:
            return ast.UnaryOperation(_NEGATED_OPERATORS[operator], operand)
    return ast.UnaryOperation("not", condition)


def join_conditions(operator: str, conditions: tuple[ast.Formula, ...]) -> ast.Formula:
    return reduce(lambda left, right: ast.BinaryOperation(operator, left, right), conditions)


@register_predicate
def make_conjunction(context: Context, subject: ast.Formula, *parts: Predicate) -> list[ast.Formula]:
    if parts[0].test is make_disjunction:  # `a or b and c` has no certain grouping.
        return []
    return [join_conditions("and", choice) for choice in product(*(part.apply(context, subject) for part in parts))]


@register_predicate
def make_disjunction(context: Context, subject: ast.Formula, *parts: Predicate) -> list[ast.Formula]:
    if parts[0].test is make_negation:  # In `is not West or blank`, the negation may cover both.
        return []
    return [join_conditions("or", choice) for choice in product(*(part.apply(context, subject) for part in parts))]


@register_predicate
def make_negation(context: Context, subject: ast.Formula, predicate: Predicate) -> list[ast.Formula]:
    return list(map(negate_formula, predicate.apply(context, subject)))


@register_predicate
def make_exclusion(context: Context, subject: ast.Formula, *values: Any) -> list[ast.Formula]:
    return make_equality(context, subject, "is not", values[0] if len(values) == 1 else values)


@register_predicate
def make_missing_test(context: Context, subject: ast.Formula) -> list[ast.Formula]:
    return [ast.UnaryOperation("is missing", subject)]


@register_predicate
def make_presence_test(context: Context, subject: ast.Formula) -> list[ast.Formula]:
    return [ast.UnaryOperation("is not missing", subject)]


@register_predicate
def make_comparison(context: Context, subject: ast.Formula, first: Any, second: Any) -> list[ast.Formula]:
    """Compare `subject` by an operator and an operand, which come in either order."""
    operator, operand = order_keyword_first(first, second)
    if period := _to_period(context, subject, operand):
        day = period.last if operator in (">", "<=") else period.first
        operator = _DATE_OPERATORS.get(operator, operator)
        return [ast.BinaryOperation(operator, _to_date(context, subject), ast.UnquotedLiteral(day.isoformat()))]
    if not _is_comparable(context, subject, operand) or get_kind(context, subject) in ("text", "boolean"):
        return []
    return [ast.BinaryOperation(operator, subject, operand)]


@register_predicate
def make_date_comparison(context: Context, subject: ast.Formula, first: Any, second: Any) -> list[ast.Formula]:
    is_temporal = get_kind(context, subject) != "number" or "year" in " ".join(find_all(subject, str)).casefold()
    return make_comparison(context, subject, first, second) if is_temporal else []


@register_predicate
def make_unit_check(context: Context, subject: ast.Formula, predicate: Predicate, unit: Phrase) -> list[ast.Formula]:
    """Accept a unit after a number, as in `over 80 kg`, only if the column's name has that unit."""
    forms = {unit.text.casefold(), *list_singulars(unit.text.casefold())}
    has_unit = isinstance(subject, ast.Identifier) and not forms.isdisjoint(split_name(subject.name))
    return predicate.apply(context, subject) if has_unit else []


@register_predicate
def make_aggregate_comparison(context: Context, subject: ast.Formula, operator: str, kind: str) -> list[ast.Formula]:
    return make_comparison(context, subject, operator, ast.AggregateFormula(kind, subject))


@register_predicate
def make_column_match(context: Context, subject: ast.Formula, column: str) -> list[ast.Formula]:
    return make_equality(context, subject, "is", (ast.Identifier(column),))


@register_predicate
def make_length_test(context: Context, subject: ast.Formula, operator: str, length: ast.Formula) -> list[ast.Formula]:
    is_text = has_kind(context, subject, "text")
    return make_comparison(context, ast.FunctionCall("length", (subject,)), operator, length) if is_text else []


@register_predicate
def make_range(context: Context, subject: ast.Formula, low: Any, high: Any) -> list[ast.Formula]:
    match make_comparison(context, subject, ">=", low), make_comparison(context, subject, "<=", high):
        case [ast.BinaryOperation() as lower], [ast.BinaryOperation() as upper]:
            return [ast.Between(lower.left, lower.right, upper.right)]
    return []


@register_predicate
def make_distance_test(
    context: Context, subject: ast.Formula, distance: ast.Formula, center: ast.Formula
) -> list[ast.Formula]:
    """Test that `subject` is at most `distance` from `center`."""
    low, high = (ast.BinaryOperation(sign, center, distance) for sign in "-+")
    return [ast.Between(subject, low, high)] if _is_comparable(context, subject, center) else []


@register_predicate
def make_outside_range(context: Context, subject: ast.Formula, low: Any, high: Any) -> list[ast.Formula]:
    return list(map(negate_formula, make_range(context, subject, low, high)))


@register_predicate
def make_period_test(context: Context, subject: ast.Formula, periods: tuple[Any, ...]) -> list[ast.Formula]:
    """Test that `subject` is in one of `periods`: years, `Period` values or `DateParts`."""
    if get_kind(context, subject) not in DATE_KINDS:
        return []
    has_parts = [isinstance(period, DateParts) for period in periods]
    if any(has_parts) and not all(has_parts):  # In `March or April 2024`, the year may belong to both.
        return []
    conditions: list[ast.Formula] = []
    for period in periods:
        if isinstance(period, DateParts):
            part = ast.FunctionCall(period.function, (subject,))
            conditions.append(_test_membership(part, tuple(map(make_number, period.numbers))))
        elif isinstance(period, Period):
            first, last = (ast.UnquotedLiteral(day.isoformat()) for day in (period.first, period.last))
            day = _to_date(context, subject)
            conditions.append(ast.BinaryOperation("is", day, first) if first == last else ast.Between(day, first, last))
        elif _is_year(year := make_number(period) if isinstance(period, int) else period):
            conditions.append(ast.BinaryOperation("is", ast.FunctionCall("year", (subject,)), year))
        else:
            return []
    return [join_conditions("or", tuple(conditions))]


@register_predicate
def make_equality(context: Context, subject: ast.Formula, *arguments: Any) -> list[ast.Formula]:
    """Test `subject` against values. `arguments` are `is` or `is not`, if either was typed, and the values."""
    operator, values = arguments if len(arguments) == 2 else ("is", *arguments)
    if len(arguments) == 1 and has_column(context, values):
        return []  # Two adjacent columns are no comparison.
    conditions = make_period_test(context, subject, values)
    if not conditions:
        choices = product(*(_resolve_value(context, subject, value) for value in values))
        conditions = [
            _test_membership(subject, choice) for choice in choices if len(choice) == 1 or _has_only_literals(choice)
        ]
    return conditions if operator == "is" else list(map(negate_formula, conditions))


@register_predicate
def make_text_test(context: Context, subject: ast.Formula, relation: str, texts: tuple[Any, ...]) -> list[ast.Formula]:
    if not has_kind(context, subject, "text"):
        return []
    column = subject.name if isinstance(subject, ast.Identifier) else ""
    variants = [context.find_substring(column, text) if isinstance(text, Phrase) else [text] for text in texts]
    return [
        join_conditions("or", tuple(ast.BinaryOperation(relation, subject, ast.TextLiteral(text)) for text in choice))
        for choice in product(*variants)
    ]


@register_predicate
def make_containment(context: Context, subject: ast.Formula, texts: tuple[Any, ...]) -> list[ast.Formula]:
    return make_text_test(context, subject, "contains", texts)


@register_predicate
def make_like_test(context: Context, subject: ast.Formula, pattern: str) -> list[ast.Formula]:
    """Translate an SQL pattern whose only wildcards are at its ends."""
    match = re.fullmatch(r"(%?)([^%_]+)(%?)", pattern)
    if match is None or not (match[1] or match[3]):
        return []
    relation = "contains" if match[1] and match[3] else "ends with" if match[1] else "starts with"
    return make_text_test(context, subject, relation, (match[2],))


@register_predicate
def make_number_property(context: Context, subject: ast.Formula, name: str) -> list[ast.Formula]:
    if name in ("positive", "negative"):
        return make_comparison(context, subject, ">" if name == "positive" else "<", make_number(0))
    if name == "nonzero":
        return make_equality(context, subject, "is not", (make_number(0),))
    remainder = ast.FunctionCall("mod", (subject, make_number(2)))
    return (
        [ast.BinaryOperation("is", remainder, make_number(int(name == "odd")))]
        if has_kind(context, subject, "number")
        else []
    )


@register_predicate
def make_divisibility_test(context: Context, subject: ast.Formula, divisor: ast.Formula) -> list[ast.Formula]:
    return [ast.BinaryOperation("is", ast.FunctionCall("mod", (subject, divisor)), make_number(0))]


@register_function
def make_months(context: Context, month: int) -> DateParts:
    return DateParts("month", (month,))


@register_function
def make_weekdays(context: Context, numbers: str) -> DateParts:
    return DateParts("weekday", tuple(map(int, numbers.split())))


def _test_membership(subject: ast.Formula, values: tuple[ast.Formula, ...]) -> ast.Formula:
    return ast.BinaryOperation("is", subject, values[0]) if len(values) == 1 else ast.OneOf(subject, values)


def _has_only_literals(values: tuple[ast.Formula, ...]) -> bool:
    return all(isinstance(value, ast.TextLiteral | ast.UnquotedLiteral) for value in values)


def _resolve_value(context: Context, subject: ast.Formula, value: Any) -> list[ast.Formula]:
    if not isinstance(value, Phrase):
        return [value] if _is_comparable(context, subject, value) else []
    column = subject.name if isinstance(subject, ast.Identifier) else ""
    return [ast.TextLiteral(text) for text in context.find_value(column, value)]


def _is_comparable(context: Context, subject: ast.Formula, operand: object) -> bool:
    kinds = {
        "date" if kind == "datetime" else kind for kind in (get_kind(context, subject), get_kind(context, operand))
    }
    return not isinstance(operand, Period) and subject != operand and len(kinds - {None}) < 2


def _is_year(operand: object) -> bool:
    return isinstance(operand, ast.UnquotedLiteral) and bool(re.fullmatch(r"(18|19|20|21)[0-9]{2}", operand.text))


def _to_period(context: Context, subject: ast.Formula, operand: Any) -> Period | None:
    """Return the days that `operand` denotes, if `subject` is a date."""
    if get_kind(context, subject) not in DATE_KINDS:
        return None
    if _is_year(operand):
        return make_month_period(int(operand.text), 1, 12)
    return operand if isinstance(operand, Period) else None


def _to_date(context: Context, subject: ast.Formula) -> ast.Formula:
    return ast.FunctionCall("date", (subject,)) if get_kind(context, subject) == "datetime" else subject

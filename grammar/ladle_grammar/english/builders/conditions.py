"""Conditions: predicates applied to their subjects."""

from itertools import product
from typing import Any

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import (
    DATE_KINDS,
    find_implied_columns,
    has_aggregate,
    has_column,
    is_summary,
)
from ladle_grammar.english.builders.predicates import (
    Predicate,
    join_conditions,
    make_comparison,
    make_equality,
    make_period_test,
    make_text_test,
    negate_formula,
)
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.name_index import is_identifier_name
from ladle_grammar.english.registry import register_function


@register_function
def apply_predicate(context: Context, subject: ast.Formula | str, predicate: Predicate) -> list[ast.Formula]:
    """Return the conditions that `predicate` makes of `subject`, a formula or a column's name."""
    formula = ast.Identifier(subject) if isinstance(subject, str) else subject
    is_row_value = (has_column(context, formula) or has_aggregate(formula)) and not is_summary(context, formula)
    return predicate.apply(context, formula) if is_row_value else []


@register_function
def filter_column(context: Context, column: str, predicate: Predicate) -> list[ast.Formula]:
    """Only the verb `filter` selects rows by a number: `Limit Price to 100` may cap the values instead."""
    is_clear = context.columns[column] != "number" or context.has_word("filter", "autofilter")
    return apply_predicate(context, column, predicate) if is_clear else []


@register_function
def apply_to_following(context: Context, predicate: Predicate, column: str) -> list[ast.Formula]:
    """Apply a predicate that precedes its column, as in `the West region`. It cannot name another column."""
    return [] if has_column(context, predicate.arguments) else apply_predicate(context, column, predicate)


@register_function
def apply_to_all(context: Context, first: str, second: str, predicate: Predicate) -> list[ast.Formula]:
    choices = product(*(apply_predicate(context, column, predicate) for column in (first, second)))
    return [join_conditions("and", choice) for choice in choices]


@register_function
def apply_to_any(context: Context, first: str, second: str, predicate: Predicate) -> list[ast.Formula]:
    choices = product(*(apply_predicate(context, column, predicate) for column in (first, second)))
    return [join_conditions("or", choice) for choice in choices]


@register_function
def join_conjuncts(context: Context, *conditions: ast.Formula) -> ast.Formula:
    return join_conditions("and", conditions)


@register_function
def join_disjuncts(context: Context, *conditions: ast.Formula) -> ast.Formula:
    return join_conditions("or", conditions)


@register_function
def negate_condition(context: Context, condition: ast.Formula) -> ast.Formula:
    return negate_formula(condition)


@register_function
def negate_alternatives(context: Context, *conditions: ast.Formula) -> ast.Formula:
    return negate_formula(join_conditions("or", conditions))


@register_function
def compare_around_column(context: Context, operand: ast.Formula, column: str, operator: str) -> list[ast.Formula]:
    """Read `12 Units or more`."""
    return apply_to_following(context, Predicate(make_comparison, (operator, operand)), column)


@register_function
def compare_columns(context: Context, first: str, second: str, operator: str) -> list[ast.Formula]:
    return make_equality(context, ast.Identifier(first), operator, (ast.Identifier(second),))


@register_function
def test_text_in_column(context: Context, relation: str, texts: tuple[Any, ...], column: str) -> list[ast.Formula]:
    return make_text_test(context, ast.Identifier(column), relation, texts)


@register_function
def test_identifier(context: Context, column: str, predicate: Predicate) -> list[ast.Formula]:
    """Read `orders 7 and 9`, if `column` identifies rows by a number."""
    may_be_year = test_implied_date(context, predicate)
    return apply_predicate(context, column, predicate) if is_identifier_name(column) and not may_be_year else []


@register_function
def get_selection(context: Context, *, where: ast.Formula) -> ast.Formula:
    return where


@register_function
def negate_selection(
    context: Context, *, where: ast.Formula, present_in: str | None = None, absent_from: str | None = None
) -> ast.Formula | None:
    """Negate a noun phrase. A membership test is no condition, so a phrase that has one is rejected."""
    return None if present_in or absent_from else negate_formula(where)


@register_function
def test_boolean(context: Context, column: str) -> ast.Formula | None:
    return _test_truth(context, column, "true", "yes")


@register_function
def test_false(context: Context, column: str) -> ast.Formula | None:
    return _test_truth(context, column, "false", "no")


def _test_truth(context: Context, column: str, truth: str, answer: str) -> ast.Formula | None:
    """Test a Boolean column for `truth`, or a text column for `answer`, if it has that in one spelling."""
    if context.columns.get(column) == "boolean":
        return ast.BinaryOperation("is", ast.Identifier(column), ast.UnquotedLiteral(truth))
    variants = context.find_value(column, Phrase(answer)) if context.allows_bare_values else []
    return ast.BinaryOperation("is", ast.Identifier(column), ast.TextLiteral(*variants)) if len(variants) == 1 else None


@register_function
def test_missing(context: Context, column: str) -> ast.Formula | None:
    """Reject a yes-or-no column, for which `no` may mean false."""
    is_flag = context.columns.get(column) == "boolean" or context.find_value(column, Phrase("yes"))
    return None if is_flag else ast.UnaryOperation("is missing", ast.Identifier(column))


@register_function
def test_any_missing(context: Context, *columns: str) -> ast.Formula:
    return join_conditions("or", tuple(ast.UnaryOperation("is missing", ast.Identifier(name)) for name in columns))


@register_function
def test_present(context: Context, column: str) -> ast.Formula | None:
    condition = test_missing(context, column)
    return negate_formula(condition) if condition else None


@register_function
def compare_implied(context: Context, comparator: str, operand: ast.Formula) -> list[ast.Formula]:
    operator, _, name_words = comparator.partition(" ")
    subjects = map(ast.Identifier, find_implied_columns(context, name_words))
    return [condition for subject in subjects for condition in make_comparison(context, subject, operator, operand)]


@register_function
def test_implied_date(context: Context, predicate: Predicate) -> list[ast.Formula]:
    """Apply `predicate` to each date column. Where there are several, the sentence is ambiguous."""
    if has_column(context, predicate.arguments) or predicate.test is make_comparison:
        return []
    return [
        condition
        for name in context.list_columns(*DATE_KINDS)
        for condition in apply_predicate(context, name, predicate)
    ]


@register_function
def test_implied_period(context: Context, periods: tuple[Any, ...]) -> list[ast.Formula]:
    return test_implied_date(context, Predicate(make_period_test, (periods,)))


@register_function
def test_bare_values(context: Context, values: tuple[str | Phrase, ...]) -> list[ast.Formula]:
    """Test each column that holds all of `values`, which no column's name accompanies."""
    if not context.allows_bare_values:
        return []
    phrases = tuple(value if isinstance(value, Phrase) else Phrase(value) for value in values)
    subjects = map(ast.Identifier, context.list_columns("text"))
    return [condition for subject in subjects for condition in make_equality(context, subject, phrases)]

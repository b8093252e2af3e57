"""Arithmetic, rounding and date formulas."""

from typing import Any

from ladle_grammar import ast
from ladle_grammar.english.builders.basics import (
    DATE_KINDS,
    get_kind,
    has_aggregate,
    has_column,
    has_kind,
    make_number,
    select_range,
)
from ladle_grammar.english.context import Context, Phrase
from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.english.literals import Period
from ladle_grammar.english.name_index import get_name_index
from ladle_grammar.english.registry import Slot, Spread, register_function
from ladle_grammar.english.words import split_name

type Formula = ast.Formula

_TOTAL = "total"  # Stands for the sum of the numerator, in `as a percentage of the total`.


def make_call(name: str, *arguments: Formula) -> Formula:
    return ast.FunctionCall(name, arguments)


@register_function
def make_identifier(context: Context, name: str) -> Formula:
    return ast.Identifier(name)


@register_function
def make_text_literal(context: Context, text: str) -> Formula:
    return ast.TextLiteral(text)


@register_function
def make_truth(context: Context, text: str) -> Formula:
    return ast.UnquotedLiteral(text)


@register_function
def make_date_literal(context: Context, period: Period) -> Formula | None:
    return ast.UnquotedLiteral(period.first.isoformat()) if period.first == period.last else None


@register_function
def require_number(context: Context, formula: Formula) -> Formula | None:
    kind = get_kind(context, formula)
    return formula if kind == "number" else make_call("number", formula) if kind == "text" else None


@register_function
def require_constant(context: Context, formula: Formula) -> Formula | None:
    return None if has_column(context, formula) else formula


@register_function
def call_named_function(context: Context, name: str, *arguments: Formula) -> Formula | None:
    """Call a function that was typed with parentheses. A keyword before them, such as `sum` or `in`, is no function."""
    terminals = {terminal for terminal, _ in get_grammar().keywords.get(name, ())}
    if name in get_grammar().word_lists["not_functions"] or "AGGREGATE" in terminals:
        return None
    return make_call(name, *arguments)


# Arithmetic


def _is_implied_id(context: Context, formula: Formula) -> bool:
    """Return whether `formula` is an ID column named only by its entity, as `member` names Member ID."""
    is_id = isinstance(formula, ast.Identifier) and split_name(formula.name)[-1:] == ["id"]
    return is_id and not any(word.key.rstrip(']"s').endswith("id") for word in context.words)


@register_function
def make_arithmetic(context: Context, left: Formula, operator: str, right: Formula) -> Formula | None:
    if "text" in (get_kind(context, left), get_kind(context, right)):
        return None
    if operator in "-/" and isinstance(left, ast.AggregateFormula) and left == right:
        return None  # A following dataset or condition belongs to only one of the two.
    if _is_implied_id(context, left) or _is_implied_id(context, right):
        return None
    if operator in "+-" and _is_percent(right) and has_column(context, left):
        return None  # `Price plus 10%` may add 0.1 or a tenth of the price.
    return ast.BinaryOperation(operator, left, right)


def _is_percent(formula: Formula) -> bool:
    return isinstance(formula, ast.UnquotedLiteral) and formula.text.endswith("%")


def _fold_terms(context: Context, operator: str, terms: tuple[Formula, ...]) -> Formula | None:
    result: Formula | None = terms[0]
    for term in terms[1:]:
        result = result and make_arithmetic(context, result, operator, term)
    return result


@register_function
def add_terms(context: Context, *terms: Formula) -> Formula | None:
    return _fold_terms(context, "+", terms)


@register_function
def multiply_terms(context: Context, *terms: Formula) -> Formula | None:
    return _fold_terms(context, "*", terms)


@register_function
def add_to(context: Context, amount: Formula, base: Formula) -> Formula | None:
    return increase_formula(context, base, amount)


@register_function
def subtract_from(context: Context, amount: Formula, base: Formula) -> Formula | None:
    return decrease_formula(context, base, amount)


@register_function
def decrease_following(context: Context, amount: Formula, base: Formula) -> Formula | None:
    return decrease_formula(context, base, amount)


@register_function
def increase_formula(context: Context, base: Formula, amount: Formula) -> Formula | None:
    return _adjust_formula(context, base, "+", amount)


@register_function
def decrease_formula(context: Context, base: Formula, amount: Formula) -> Formula | None:
    return _adjust_formula(context, base, "-", amount)


def _adjust_formula(context: Context, base: Formula, operator: str, amount: Formula) -> Formula | None:
    if _is_percent(amount):
        return make_arithmetic(context, base, "*", ast.BinaryOperation(operator, make_number(1), amount))
    return make_arithmetic(context, base, operator, amount)


@register_function
def subtract_formulas(context: Context, left: Formula, right: Formula) -> Formula | None:
    """Reject dates, whose difference has no certain sign."""
    return make_arithmetic(context, left, "-", right) if has_kind(context, left, "number") else None


@register_function
def divide_formulas(context: Context, numerator: Formula, denominator: Any) -> Formula | None:
    if denominator == _TOTAL:
        denominator = ast.AggregateFormula("sum", numerator)
    return make_arithmetic(context, numerator, "/", denominator)


@register_function
def make_total_marker(context: Context) -> str:
    return _TOTAL


@register_function
def take_percent(context: Context, percent: Formula, base: Formula) -> Formula | None:
    return make_arithmetic(context, base, "*", percent)


@register_function
def double_formula(context: Context, formula: Formula) -> Formula | None:
    return make_arithmetic(context, formula, "*", make_number(2))


@register_function
def triple_formula(context: Context, formula: Formula) -> Formula | None:
    return make_arithmetic(context, formula, "*", make_number(3))


@register_function
def take_remainder(context: Context, dividend: Formula, divisor: Formula) -> Formula:
    return make_call("mod", dividend, divisor)


@register_function
def take_absolute_value(context: Context, formula: Formula) -> Formula:
    return make_call("abs", formula)


@register_function
def take_first_present(context: Context, *terms: Formula) -> Formula:
    return make_call("coalesce", *terms)


@register_function
def make_bins(context: Context, formula: Formula, *edges: Formula) -> Formula:
    return make_call("bin", formula, *edges)


@register_function
def list_range_terms(context: Context, first: str, last: str) -> Spread | None:
    names = select_range(context, first, last)
    return Spread(map(ast.Identifier, names)) if names and len(names) > 1 else None


@register_function
def halve_formula(context: Context, formula: Formula) -> Formula | None:
    return make_arithmetic(context, formula, "/", make_number(2))


@register_function
def square_formula(context: Context, formula: Formula) -> Formula | None:
    return make_arithmetic(context, formula, "*", formula)


@register_function
def raise_to_power(context: Context, base: Formula, exponent: Formula) -> Formula:
    return make_call("power", base, exponent)


@register_function
def negate_number(context: Context, formula: Formula) -> Formula | None:
    return ast.UnaryOperation.from_children("-", formula) if has_kind(context, formula, "number") else None


@register_function
def make_row_minimum(context: Context, *terms: Formula) -> Formula:
    if len(terms) == 2 and isinstance(terms[0], ast.EachColumn):  # A cap leaves a missing value missing.
        return ast.Conditional(ast.BinaryOperation(">", *terms), terms[1], terms[0])
    return make_call("least", *terms)


@register_function
def make_row_maximum(context: Context, *terms: Formula) -> Formula:
    return make_call("greatest", *terms)


@register_function
def aggregate_terms(context: Context, kind: str, *terms: Formula) -> Formula | None:
    """Aggregate across columns, as in `the average of Q1, Q2 and Q3`."""
    if has_aggregate(terms):
        return None
    if kind in ("minimum", "maximum"):
        return make_call("least" if kind == "minimum" else "greatest", *terms)
    total = add_terms(context, *terms) if kind in ("sum", "average") else None
    return ast.BinaryOperation("/", total, make_number(len(terms))) if total and kind == "average" else total


# Rounding


@register_function
def make_precision(context: Context, decimals: int = 0) -> Formula:
    return make_number(decimals)


@register_function
def make_named_precision(context: Context, decimals: str) -> Formula:
    return ast.UnquotedLiteral(decimals)


@register_function
def require_unit_of_column(context: Context, unit: Phrase) -> Slot | None:
    """Accept the unit in `Round Weight Kg to the nearest kg`, if the sentence names a column that has it."""
    names = get_name_index(tuple(context.columns))
    named_columns = {name for text in context.spans.values() for name in names.find_exact(text)}
    unit_columns = names.find_partial(unit.text) or names.find_partial(f"{unit.text}s")
    return Slot("filler", True) if named_columns and named_columns <= set(unit_columns) else None


def _register_rounding(action_name: str, function: str) -> None:
    def round_number(context: Context, value: Formula, *decimals: Formula, multiple: Any = None) -> Formula | None:
        if not has_kind(context, value, "number") or (isinstance(value, ast.FunctionCall) and value.name == function):
            return None
        if multiple is None:
            return make_call(function, value, *(count for count in decimals if count != make_number(0)))
        return ast.BinaryOperation("*", make_call(function, ast.BinaryOperation("/", value, multiple)), multiple)

    round_number.__name__ = action_name
    register_function(round_number)


_register_rounding("round_formula", "round")
_register_rounding("round_up", "ceiling")
_register_rounding("round_down", "floor")


# Dates


@register_function
def make_duration(context: Context, amount: Formula, unit: str) -> Formula | None:
    return ast.Duration(amount, unit) if has_kind(context, amount, "number") else None


@register_function
def add_duration(context: Context, amount: Formula, unit: str, base: Formula) -> Formula | None:
    return ast.BinaryOperation("+", base, ast.Duration(amount, unit)) if has_kind(context, base, *DATE_KINDS) else None


@register_function
def subtract_duration(context: Context, amount: Formula, unit: str, base: Formula) -> Formula | None:
    return ast.BinaryOperation("-", base, ast.Duration(amount, unit)) if has_kind(context, base, *DATE_KINDS) else None


@register_function
def count_units_backwards(context: Context, end: Formula, start: Formula, unit: str) -> Formula | None:
    return count_units(context, unit, start, end)


@register_function
def count_units(context: Context, *values: Any) -> Formula | None:
    """Take the unit, which is first or last, the start and the end."""
    unit, start, end = values if isinstance(values[0], str) else (values[2], *values[:2])
    if unit == "week" or not all(has_kind(context, endpoint, *DATE_KINDS, "time") for endpoint in (start, end)):
        return None
    return make_call(f"{unit}s_between", start, end)

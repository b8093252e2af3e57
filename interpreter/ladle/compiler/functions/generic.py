"""Scalar functions that accept values of any type."""

import re

from ladle.compiler.arguments import Argument, coerce_temporal_literals, prepare_comparison, unify_branches
from ladle.compiler.functions.registry import register_function
from ladle.errors import ErrorCode, LadleError
from ladle.plan import arithmetic, temporal
from ladle.plan.casting import cast_to_common_type
from ladle.plan.date_patterns import to_strftime_format
from ladle.plan.expressions import Call, Expr, Op, make_call, make_if, make_number
from ladle.plan.predicates import build_comparison, can_compare, negate_condition
from ladle.plan.types import DATETIME, MAX_DIGITS, TEXT, NumberFormat, TypeKind
from ladle.plan.value_formatting import apply_number_format, format_as_text

# The groups are the prefix, integer digits, required decimals, optional decimals and suffix.
_NUMBER_PATTERN = re.compile(r"([^#0.]*)([#0,]+)(?:\.(0*)(#*))?([^#0]*)")


@register_function("least", "greatest", aliases={"min": "least", "max": "greatest"})
def _compile_extremum(name: str, first: Argument, second: Argument, *rest: Argument) -> Expr:
    arguments = coerce_temporal_literals([first, second, *rest])
    first_typed = next((argument for argument in arguments if argument.type.kind is not TypeKind.NONE), first)
    for argument in arguments:
        if not can_compare(first_typed.type, argument.type):
            raise argument.make_type_error(f"{first_typed} is {first_typed.type}")
    operands = cast_to_common_type([argument.expr for argument in arguments])
    return make_call(Op.LEAST if name == "least" else Op.GREATEST, *operands)


@register_function("coalesce", aliases={"ifnull": "coalesce"})
def _compile_coalesce(name: str, first: Argument, *rest: Argument) -> Expr:
    return make_call(Op.COALESCE, *unify_branches([first, *rest]))


@register_function("missing_if", aliases={"nullif": "missing_if"})
def _compile_missing_if(name: str, value: Argument, other: Argument) -> Expr:
    return make_if(negate_condition(build_comparison(Op.EQUAL, *prepare_comparison(value, other))), value.expr)


@register_function("text")
def _compile_text(name: str, value: Argument) -> Expr:
    return format_as_text(value.expr)


@register_function("cell")
def _compile_cell(name: str, typed: Argument) -> Expr:
    from ladle.io.inference import parse_cell  # Imported on demand, to keep start-up fast.

    return parse_cell(typed.require_constant_text(name))


@register_function("format")
def _compile_format(name: str, value: Argument, pattern: Argument) -> Expr:
    pattern_text = pattern.require_constant_text(name)
    if value.type.kind is TypeKind.NONE:
        return format_as_text(value.expr)
    if value.type.is_number:
        return _format_number(value.expr, pattern_text)
    microseconds = temporal.to_microseconds(value.require_temporal(name, allow_time=True))
    datetime = Call(Op.FROM_TICKS, (microseconds,), DATETIME)
    return Call(Op.FORMAT_TEMPORAL, (datetime,), TEXT, to_strftime_format(pattern_text))


def _format_number(value: Expr, pattern: str) -> Expr:
    match = _NUMBER_PATTERN.fullmatch(pattern)
    if match is None or len(pattern) > MAX_DIGITS:
        raise LadleError(
            f'"{pattern}" is not a pattern for numbers.',
            'For example: "0.00", "#,##0", "000", "0.0%"',
            at=pattern,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    prefix, integer_digits, required_decimals, optional_decimals, suffix = match.groups("")
    if "%" in suffix:
        value = arithmetic.multiply_numbers(value, make_number(100))
    number_format = NumberFormat(len(required_decimals), prefix, suffix, "," if "," in integer_digits else "", ".")
    rounded = arithmetic.round_number(value, len(required_decimals + optional_decimals))
    return apply_number_format(rounded, number_format, whole_digits=integer_digits.count("0"))

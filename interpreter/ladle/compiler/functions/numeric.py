"""Scalar functions of numbers."""

import math

from ladle.compiler.arguments import Argument
from ladle.compiler.functions.registry import register_function
from ladle.plan import arithmetic
from ladle.plan.expressions import Constant, Expr, Op, make_call, make_if, make_is_not_null, make_number
from ladle.plan.predicates import build_comparison
from ladle.plan.types import FLOAT, TypeKind

_MAX_ROUNDING_SCALE = 30
_ROUNDING_OPS = {"round": Op.ROUND, "floor": Op.FLOOR, "ceiling": Op.CEILING}
_LOG_SCALE = 14  # Rounding makes log(1000) equal 3, where the quotient of two logarithms is 2.9999999999999996.


@register_function(*_ROUNDING_OPS, "trunc", aliases={"ceil": "ceiling", "int": "floor", "rounddown": "trunc"})
def _compile_round(name: str, value: Argument, decimals: Argument | None = None) -> Expr:
    scale = 0
    if decimals is not None:
        scale = decimals.require_constant_integer(name, -_MAX_ROUNDING_SCALE, _MAX_ROUNDING_SCALE)
    if name == "trunc":
        return arithmetic.truncate_number(value.require_number(name), scale)
    return arithmetic.round_number(value.require_number(name), scale, _ROUNDING_OPS[name])


@register_function("abs")
def _compile_abs(name: str, value: Argument) -> Expr:
    return value.expr if value.type.kind is TypeKind.NONE else make_call(Op.ABS, value.require_number(name))


@register_function("sign")
def _compile_sign(name: str, value: Argument) -> Expr:
    number, zero = value.require_number(name), make_number(0)
    is_positive, is_negative = build_comparison(Op.LESS, zero, number), build_comparison(Op.LESS, number, zero)
    zero_or_missing = make_if(make_is_not_null(number), zero)
    return make_if(is_positive, make_number(1), make_if(is_negative, make_number(-1), zero_or_missing))


@register_function("mod")
def _compile_mod(name: str, value: Argument, divisor: Argument) -> Expr:
    return arithmetic.add_numbers(value.require_number(name), divisor.require_number(name), Op.REMAINDER)


@register_function("power", aliases={"pow": "power"})
def _compile_power(name: str, value: Argument, exponent: Argument) -> Expr:
    return make_call(Op.POWER, value.require_float(name), exponent.require_float(name))


@register_function("sqrt")
def _compile_sqrt(name: str, value: Argument) -> Expr:
    return make_call(Op.POWER, value.require_float(name), Constant(0.5, FLOAT))


@register_function("exp")
def _compile_exp(name: str, value: Argument) -> Expr:
    return make_call(Op.POWER, Constant(math.e, FLOAT), value.require_float(name))


@register_function("ln")
def _compile_ln(name: str, value: Argument) -> Expr:
    return make_call(Op.LOG, value.require_float(name))


@register_function("log", aliases={"log10": "log"})
def _compile_log(name: str, value: Argument, base: Argument | None = None) -> Expr:
    divisor = Constant(math.log(10), FLOAT) if base is None else _compile_ln(name, base)
    return make_call(Op.ROUND, make_call(Op.DIVIDE, _compile_ln(name, value), divisor), option=_LOG_SCALE)

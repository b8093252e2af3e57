"""Trigonometric functions. Angles are in radians, and results are floats."""

import math

from ladle.compiler.arguments import Argument
from ladle.compiler.functions.registry import register_function
from ladle.plan.expressions import Constant, Expr, Op, make_call
from ladle.plan.types import FLOAT

_ANGLE_FACTORS = {"radians": math.pi / 180, "degrees": 180 / math.pi}


@register_function("sin", "cos", "tan", "asin", "acos", "atan")
def _compile_trigonometric_function(name: str, number: Argument) -> Expr:
    return make_call(Op.TRIGONOMETRY, number.require_float(name), option=name)


@register_function("atan2")
def _compile_atan2(name: str, y: Argument, x: Argument) -> Expr:
    return make_call(Op.ATAN2, y.require_float(name), x.require_float(name))


@register_function(*_ANGLE_FACTORS)
def _compile_angle_conversion(name: str, angle: Argument) -> Expr:
    return make_call(Op.MULTIPLY, angle.require_float(name), Constant(_ANGLE_FACTORS[name], FLOAT))


@register_function("pi")
def _compile_pi(name: str) -> Expr:
    return Constant(math.pi, FLOAT)

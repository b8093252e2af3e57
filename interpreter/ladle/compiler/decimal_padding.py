"""The number of decimals with which the result of a formula is shown and saved. No value depends on it."""

from collections.abc import Sequence

from msgspec.structs import replace

from ladle.compiler.arguments import Argument
from ladle.plan.casting import cast_to
from ladle.plan.expressions import Constant, Expr
from ladle.plan.types import MAX_DIGITS, TypeKind, make_decimal_type

_KEPT_DECIMALS = 2
_PERCENT_SHIFT = 2  # A percent is shown with two decimals fewer than its fraction has.


def pad_function_result(name: str, arguments: Sequence[Argument], result: Expr) -> Expr:
    """Return `result`, the value of the function `name`, with the decimals that the function keeps."""
    match name, [argument.expr for argument in arguments]:
        case "round", [_, Constant(int(decimals))]:
            return _pad_rounded_number(result, decimals)
        case "coalesce" | "ifnull", operands:
            return keep_two_decimals(result, operands)
    return result


def _pad_rounded_number(value: Expr, decimals: int) -> Expr:
    """Return `value`, which is rounded to `decimals` decimals, with a format that shows them all."""
    type_ = value.type
    if not type_.is_exact or decimals < 0 or (type_.kind is TypeKind.INTEGER and not decimals):
        return value
    if type_.kind is TypeKind.INTEGER:
        value = cast_to(value, make_decimal_type(type_.digits, min(decimals, MAX_DIGITS - type_.digits)))
    return _set_min_decimals(value, max(0, decimals - _PERCENT_SHIFT) if type_.kind is TypeKind.PERCENT else decimals)


def keep_two_decimals(result: Expr, operands: Sequence[Expr]) -> Expr:
    """Pad `result` to two decimals if one of `operands` has two, and the others are whole numbers or constants."""
    if result.type.kind is not TypeKind.DECIMAL or result.type.scale > _KEPT_DECIMALS:
        return result
    decimals = [operand for operand in operands if operand.type.kind not in (TypeKind.INTEGER, TypeKind.NONE)]
    has_two = [operand.type.number_format.min_decimals == _KEPT_DECIMALS for operand in decimals]
    others = (operand for operand, is_padded in zip(decimals, has_two, strict=True) if not is_padded)
    if any(has_two) and all(isinstance(operand, Constant) for operand in others):
        return _set_min_decimals(result, _KEPT_DECIMALS)
    return result


def _set_min_decimals(value: Expr, min_decimals: int) -> Expr:
    number_format = replace(value.type.number_format, min_decimals=min_decimals)
    return replace(value, type=replace(value.type, number_format=number_format))

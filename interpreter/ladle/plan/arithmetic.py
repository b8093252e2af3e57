"""The typing rules of arithmetic: whether a result is exact, how many digits it needs, and which unit it keeps."""

from decimal import Decimal

from ladle.errors import ErrorCode, LadleError
from ladle.plan.casting import cast_to
from ladle.plan.expressions import Call, Constant, Expr, Op, make_call, make_if, make_null, make_number, make_predicate
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import (
    FLOAT,
    FLOAT_DIGITS,
    MAX_DIGITS,
    SCALE_FOR_FLOATS,
    UNITLESS_KINDS,
    DataType,
    TypeKind,
    make_decimal_type,
    make_integer_type,
    resize_type,
)

QUOTIENT_SCALE = 10  # The minimum scale of a quotient that is money or a percent.


def add_numbers(left: Expr, right: Expr, op: Op = Op.ADD) -> Expr:
    """Apply `op`, which is `ADD`, `SUBTRACT` or `REMAINDER`, to operands with compatible units."""
    if _has_untyped_operand(left, right):
        return make_null()
    units = [operand.type for operand in (left, right) if operand.type.kind not in UNITLESS_KINDS]
    unit = find_common_type(units)
    if unit.kind is TypeKind.TEXT:
        has_percent = TypeKind.PERCENT in (left.type.kind, right.type.kind)
        hint = "To add a percentage: Price * (1 + Rate)" if has_percent else "First convert both to number."
        cause = f"These cannot be added or subtracted: {left.type} and {right.type}."
        raise LadleError(cause, hint, code=ErrorCode.TYPE_MISMATCH)
    if TypeKind.FLOAT in (left.type.kind, right.type.kind):
        result = make_call(op, cast_to(left, FLOAT), cast_to(right, FLOAT))
        return _cast_float_to_unit(result, unit) if unit.kind is TypeKind.MONEY else result
    digits, scale = max(left.type.digits, right.type.digits) + 1, max(left.type.scale, right.type.scale)
    keeps_unit = unit.kind is TypeKind.MONEY or len(units) == 2
    type_ = resize_type(unit, digits, scale) if keeps_unit else _make_unitless_type(left, right, digits, scale)
    return Call(op, (cast_to(left, type_), cast_to(right, type_)), type_)


def multiply_numbers(left: Expr, right: Expr) -> Expr:
    """Return the product, which is money if one operand is."""
    if _has_untyped_operand(left, right):
        return make_null()
    money_types = [operand.type for operand in (left, right) if operand.type.kind is TypeKind.MONEY]
    if TypeKind.FLOAT in (left.type.kind, right.type.kind):
        product = make_call(Op.MULTIPLY, cast_to(left, FLOAT), cast_to(right, FLOAT))
        return _cast_float_to_unit(product, money_types[0]) if money_types else product
    digits, scale = left.type.digits + right.type.digits, left.type.scale + right.type.scale
    if scale > MAX_DIGITS:
        raise LadleError(
            f"This product would have {scale} decimals, and a number holds {MAX_DIGITS} digits.",
            "Round a part of it first, as in round(Price * Rate, 6).",
            code=ErrorCode.NUMERIC_OVERFLOW,
        )
    if len(money_types) == 1:
        return Call(Op.MULTIPLY, (left, right), resize_type(money_types[0], digits, scale))
    return Call(Op.MULTIPLY, (left, right), _make_unitless_type(left, right, digits, scale))


def divide_numbers(left: Expr, right: Expr, keep_unit: bool = False) -> Expr:
    """Return the quotient, which is a float unless the dividend keeps its unit.

    Money keeps its unit if the divisor is not money. So does a percent if `keep_unit` is true.
    """
    if _has_untyped_operand(left, right):
        return make_null()
    dividend, divisor = left.type, right.type
    has_unit = dividend.kind is TypeKind.MONEY or (keep_unit and dividend.kind is TypeKind.PERCENT)
    if not has_unit or divisor.kind is TypeKind.MONEY:
        return _divide_as_floats(left, right)
    if divisor.kind is TypeKind.FLOAT:
        return _cast_float_to_unit(_divide_as_floats(left, right), dividend)
    type_ = resize_type(dividend, dividend.digits + divisor.scale, max(dividend.scale, QUOTIENT_SCALE))
    return Call(Op.DIVIDE, (left, right), type_)


def cast_to_unit(value: Expr, unit: DataType) -> Expr:
    """Return the number `value` as money or a percent like `unit`, with the digits that it needs."""
    if value.type.kind is TypeKind.FLOAT:
        return _cast_float_to_unit(value, unit)
    return Call(Op.CAST, (value,), resize_type(unit, value.type.digits, value.type.scale))


def round_number(value: Expr, decimals: int, op: Op = Op.ROUND) -> Expr:
    """Round to an exact number with `op`: `ROUND`, `FLOOR` or `CEILING`. With `decimals` of -2, round to hundreds."""
    type_ = value.type
    if type_.kind is TypeKind.NONE or (type_.is_exact and type_.scale <= decimals):
        return value
    needs_scaling = decimals < 0 or (decimals > 0 and op is not Op.ROUND)  # Engines do not compute these directly.
    if needs_scaling and type_.kind is TypeKind.FLOAT:
        return round_number(Call(Op.CAST, (value,), make_decimal_type(MAX_DIGITS, SCALE_FOR_FLOATS)), decimals, op)
    if needs_scaling:
        scaled = round_number(multiply_numbers(value, make_number(Decimal(1).scaleb(decimals))), 0, op)
        return multiply_numbers(scaled, make_number(10**-decimals if decimals < 0 else Decimal(1).scaleb(-decimals)))
    digits = MAX_DIGITS if type_.kind is TypeKind.FLOAT else type_.digits + 1
    if type_.kind in UNITLESS_KINDS:
        target = make_decimal_type(digits, decimals) if decimals else make_integer_type(digits)
    else:
        target = resize_type(type_, digits, decimals)
    return Call(Op.CAST, (make_call(op, value, option=decimals),), target)


def truncate_number(value: Expr, decimals: int) -> Expr:
    """Round `value` toward zero, to `decimals` decimals."""
    if value.type.kind is TypeKind.NONE:
        return value
    zero = cast_to(make_number(0), FLOAT) if value.type.kind is TypeKind.FLOAT else make_number(0)
    is_negative = make_predicate(Op.LESS, value, zero)
    return make_if(is_negative, round_number(value, decimals, Op.CEILING), round_number(value, decimals, Op.FLOOR))


def negate_number(value: Expr) -> Expr:
    """Negate `value`. A decimal loses its number format, as in any other arithmetic."""
    type_ = value.type
    if type_.kind is TypeKind.NONE:
        return value
    if type_.kind is TypeKind.DECIMAL:
        type_ = make_decimal_type(type_.digits, type_.scale)
    return Call(Op.NEGATE, (value,), type_)


def _divide_as_floats(left: Expr, right: Expr) -> Expr:
    """Scale exact operands to integers first. Floats represent those exactly, so 0.3 / 0.1 is exactly 3."""
    scale = max(left.type.scale, right.type.scale)
    digits = max(left.type.digits, right.type.digits)
    if scale and left.type.is_exact and right.type.is_exact and digits + 2 * scale <= MAX_DIGITS:
        left, right = _scale_to_integer(left, scale), _scale_to_integer(right, scale)
    return make_call(Op.DIVIDE, cast_to(left, FLOAT), cast_to(right, FLOAT))


def _scale_to_integer(value: Expr, exponent: int) -> Expr:
    """Multiply `value` by `10**exponent`, in float arithmetic where rounding makes that exact."""
    if isinstance(value, Constant) and isinstance(value.value, int | Decimal):
        return Constant(float(value.value * 10**exponent), FLOAT)
    if value.type.digits + exponent <= FLOAT_DIGITS:
        scaled = make_call(Op.MULTIPLY, cast_to(value, FLOAT), Constant(10.0**exponent, FLOAT))
        return make_call(Op.FLOOR, make_call(Op.ADD, scaled, Constant(0.5, FLOAT)))
    return multiply_numbers(value, make_number(10**exponent))


def _cast_float_to_unit(value: Expr, unit: DataType) -> Expr:
    scale = max(unit.scale, QUOTIENT_SCALE)
    return Call(Op.CAST, (value,), resize_type(unit, MAX_DIGITS, scale))


def _make_unitless_type(left: Expr, right: Expr, digits: int, scale: int) -> DataType:
    if left.type.kind is TypeKind.INTEGER and right.type.kind is TypeKind.INTEGER:
        return make_integer_type(digits)
    return make_decimal_type(digits, scale)


def _has_untyped_operand(*operands: Expr) -> bool:
    return any(operand.type.kind is TypeKind.NONE for operand in operands)

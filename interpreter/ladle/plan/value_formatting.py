"""Expressions that format values as the text that `Save` writes."""

from decimal import Decimal

from msgspec.structs import replace

from ladle.plan.expressions import Call, Expr, Op, make_call, make_if, make_null, make_number, make_predicate, make_text
from ladle.plan.types import MAX_DIGITS, TEXT, DataType, NumberFormat, TypeKind, make_decimal_type

_MONEY_DECIMALS = 2


def format_as_text(value: Expr) -> Expr:
    """Return the expression that formats `value` according to its type."""
    type_ = value.type
    match type_.kind:
        case TypeKind.TEXT:
            return value
        case TypeKind.NONE:
            return make_null(TEXT)
        case TypeKind.DECIMAL:
            return _format_decimals(value, type_.number_format.min_decimals)
        case TypeKind.MONEY:
            return apply_number_format(value, type_.number_format, is_money=True)
        case TypeKind.PERCENT:
            return apply_number_format(multiply_by_hundred(value), type_.number_format)
        case TypeKind.DATETIME if type_.is_timezone_aware:
            return make_call(Op.CONCAT, _to_plain_text(value), make_text("+00:00"))
        case TypeKind.TIME if type_.time_layout:  # A time that a step has given seconds keeps them.
            padding = "0?" if type_.time_layout == "H:mm" else ""
            short_time = (f"^{padding}([0-9]+:[0-9]+):00$", "${1}")
            return make_call(Op.REPLACE_PATTERN, _to_plain_text(value), option=short_time)
        case _:
            return _to_plain_text(value)


def has_plain_text_format(type_: DataType) -> bool:
    """Return whether `format_as_text` equals `Op.PLAIN_TEXT` for `type_`, so that a writer can format it itself."""
    if type_.kind is TypeKind.DECIMAL:
        return type_.number_format.min_decimals == type_.scale
    return type_.kind not in (TypeKind.MONEY, TypeKind.PERCENT) and not (type_.is_timezone_aware or type_.time_layout)


def can_occur_in_plain_text(character: str) -> bool:
    """Return whether `Op.PLAIN_TEXT` can write `character` in a number, a boolean or a temporal value."""
    return character.isalnum() or character in "+-.: "


def has_same_text_format(first: DataType, second: DataType) -> bool:
    """Return whether a value that both types can represent has the same text in both."""
    return replace(first, digits=0) == replace(second, digits=0)


def multiply_by_hundred(fraction: Expr) -> Expr:
    digits, scale = fraction.type.digits + 2, fraction.type.scale
    percent = Call(Op.MULTIPLY, (fraction, make_number(Decimal(100))), make_decimal_type(digits, scale))
    return Call(Op.CAST, (percent,), make_decimal_type(digits, max(0, scale - 2)))


def apply_number_format(
    value: Expr, number_format: NumberFormat, is_money: bool = False, whole_digits: int = 1
) -> Expr:
    """Format the exact number `value`. Without grouping, its integer part is padded with zeros to `whole_digits`."""
    decimal_separator, group_separator = _choose_separators(number_format, is_money)
    min_decimals = number_format.min_decimals
    digits = _format_decimals(make_call(Op.ABS, value), min_decimals)
    if whole_digits > 1 and not group_separator:
        digits = make_call(Op.PAD_START, digits, option=(whole_digits + _get_fraction_width(min_decimals), "0"))
    if is_money and min_decimals < _MONEY_DECIMALS and value.type.scale:
        digits = make_call(Op.REPLACE_PATTERN, digits, option=(r"(\.[0-9])$", "${1}0"))
    if group_separator and value.type.digits > 3:
        digits = _insert_group_separators(digits, value.type, min_decimals, group_separator, decimal_separator)
    elif decimal_separator != ".":
        digits = make_call(Op.REPLACE, digits, option=(".", decimal_separator))

    prefix, suffix = number_format.prefix, number_format.suffix
    negative_prefix, negative_suffix = {
        "-$1": ("-" + prefix, suffix),
        "$-1": (prefix + "-", suffix),
        "($1)": ("(" + prefix, suffix + ")"),
        "$1-": (prefix, suffix + "-"),
    }[number_format.negative_pattern or "-$1"]
    is_negative = make_predicate(Op.LESS, value, make_number(0))
    signed_prefix = _choose_text(is_negative, negative_prefix, prefix)
    signed_suffix = _choose_text(is_negative, negative_suffix, suffix)
    return make_call(Op.CONCAT, signed_prefix, digits, signed_suffix)


def _choose_separators(number_format: NumberFormat, is_money: bool) -> tuple[str, str]:
    """Return distinct decimal and group separators, with defaults for those that `number_format` leaves open."""
    group_separator = number_format.group_separator
    decimal_separator = number_format.decimal_separator or ("," if group_separator == "." else ".")
    if group_separator is None:
        group_separator = "," if is_money else ""
    if group_separator == decimal_separator:
        group_separator = "." if decimal_separator == "," else ","
    return decimal_separator, group_separator


def _get_fraction_width(decimals: int) -> int:
    """Return the number of characters that `decimals` decimals take, including the decimal separator."""
    return decimals + 1 if decimals else 0


def _choose_text(condition: Expr, then: str, otherwise: str) -> Expr:
    return make_text(then) if then == otherwise else make_if(condition, make_text(then), make_text(otherwise))


def _to_plain_text(value: Expr) -> Call:
    return Call(Op.PLAIN_TEXT, (value,), TEXT)


def _format_decimals(value: Expr, min_decimals: int) -> Expr:
    """Format `value` with at least `min_decimals` decimals, and no trailing zeros beyond those."""
    scale, text = value.type.scale, _to_plain_text(value)
    if min_decimals > scale:
        return make_call(Op.CONCAT, text, make_text(("" if scale else ".") + "0" * (min_decimals - scale)))
    if min_decimals == scale:
        return text
    if min_decimals == 0:
        return make_call(Op.STRIP_END, make_call(Op.STRIP_END, text, option="0"), option=".")
    return make_call(Op.REPLACE_PATTERN, text, option=(f"0{{1,{scale - min_decimals}}}$", ""))


def _insert_group_separators(
    digits: Expr, type_: DataType, min_decimals: int, group_separator: str, decimal_separator: str
) -> Expr:
    """Pad the integer part of `digits` to a fixed width, so that every group of three is a substring, and join them."""
    group_count = -(-min(type_.digits, MAX_DIGITS) // 3)
    width = group_count * 3
    fraction: list[Expr] = []
    if min_decimals >= type_.scale:  # Every value has the same number of decimals.
        padded = make_call(Op.PAD_START, digits, option=(width + _get_fraction_width(min_decimals), "_"))
        if min_decimals:
            decimals = make_call(Op.SUBSTRING, padded, make_number(width + 1), make_number(min_decimals))
            fraction = [make_text(decimal_separator), decimals]
    else:
        padded = make_call(Op.PAD_START, make_call(Op.SPLIT_PART, digits, option=(".", 2, 0)), option=(width, "_"))
        decimals = make_call(Op.SPLIT_PART, digits, option=(".", 2, 1))
        fraction = [make_call(Op.COALESCE, make_call(Op.CONCAT, make_text(decimal_separator), decimals), make_text(""))]
    groups: list[Expr] = []
    for start in range(0, width, 3):
        groups += [make_text(group_separator), Call(Op.SUBSTRING, (padded, make_number(start), make_number(3)), TEXT)]
    return make_call(Op.STRIP_START, make_call(Op.CONCAT, *groups[1:], *fraction), option="_" + group_separator)

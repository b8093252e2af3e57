"""Excel number format codes that display a type's values as Ladle does."""

import re

from ladle.plan.types import FLOAT_DIGITS, DataType, NumberFormat, TypeKind

_MIN_GROUPED_VALUE = 10_000
# `Number of Orders`, `Revenue per Year` and `Year to Date` are amounts.
_IDENTIFIER_NAME = re.compile(
    r"(?<!\bper )\b(year(?! to date)|ids?|identifier|key|sku|zip|phone)\b|"
    r"(codes?\b|number\b|\b(no|nr|num)\b|#)(?! of\b)"
)
_MONEY_DECIMALS = 2
_MAX_DECIMALS = 30  # Excel's limit.
_MAX_GENERAL_DIGITS = 11  # Above this, Excel's General format switches to scientific notation.


def needs_group_separators(name: str, max_magnitude: float) -> bool:
    """Return whether a column of plain numbers holds large amounts, as opposed to small ones or identifiers."""
    if not _MIN_GROUPED_VALUE <= max_magnitude < 10**FLOAT_DIGITS:
        return False
    words = " ".join(re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+s?(?![a-z])|#", name)).lower()
    return not _IDENTIFIER_NAME.search(words)


def build_grouped_code(decimals: int) -> str:
    return "#,##" + _build_digits_code(decimals)


def build_format_code(type_: DataType, decimals: int) -> str | None:
    """Return the format code for `type_`, or None for General.

    `decimals` is the largest number of decimals in any value: of the displayed percentage for a percent, and of the
    seconds for a time.
    """
    number_format = type_.number_format
    match type_.kind:
        case TypeKind.INTEGER:
            return "0"
        case TypeKind.DECIMAL if number_format.min_decimals or type_.digits + decimals >= _MAX_GENERAL_DIGITS:
            return _build_digits_code(max(decimals, number_format.min_decimals))
        case TypeKind.MONEY:
            return _build_money_code(number_format, max(number_format.min_decimals, _MONEY_DECIMALS if decimals else 0))
        case TypeKind.PERCENT:
            return _build_digits_code(max(number_format.min_decimals, min(decimals, _MONEY_DECIMALS))) + "%"
        case TypeKind.DATE:
            return "yyyy-mm-dd"
        case TypeKind.DATETIME | TypeKind.TIME:
            time = "hh:mm:ss.000" if decimals else "hh:mm:ss"
            return time if type_.kind is TypeKind.TIME else f"yyyy-mm-dd {time}"
    return None


def _build_money_code(number_format: NumberFormat, decimals: int) -> str:
    """Return the code for a money format. Excel takes the group and decimal separators from the viewer's locale."""
    prefix, digits, suffix = (
        _quote_literal(number_format.prefix),
        build_grouped_code(decimals),
        _quote_literal(number_format.suffix),
    )
    positive = prefix + digits + suffix
    negative = {"$-1": f"{prefix}-{digits}{suffix}", "($1)": f"\\({positive}\\)", "$1-": f"{positive}-"}
    return (
        f"{positive};{negative[number_format.negative_pattern]}"
        if number_format.negative_pattern in negative
        else positive
    )


def _build_digits_code(decimals: int) -> str:
    return "0." + "0" * min(decimals, _MAX_DECIMALS) if decimals else "0"


def _quote_literal(text: str) -> str:
    return '"' + text.replace('"', "") + '"' if text else ""

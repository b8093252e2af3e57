"""Type promotion: the most specific type that can represent several others. `casting` converts values to it."""

from collections.abc import Iterable, Sequence

from ladle.plan.types import (
    DATETIME,
    FLOAT,
    MAX_DIGITS,
    SCALE_FOR_FLOATS,
    TEXT,
    TIME,
    UNITLESS_KINDS,
    UNTYPED,
    DataType,
    NumberFormat,
    TypeKind,
    make_decimal_type,
    resize_type,
)


def find_common_type(types: Iterable[DataType]) -> DataType:
    """Return the type of a column concatenated from columns of `types`, in any order. Text is the fallback."""
    distinct_types = [type_ for type_ in set(types) if type_.kind is not TypeKind.NONE]
    if len(distinct_types) <= 1:
        return distinct_types[0] if distinct_types else UNTYPED
    kinds = {type_.kind for type_ in distinct_types}
    if all(type_.is_number for type_ in distinct_types):
        return _find_common_numeric_type(distinct_types, kinds)
    if kinds == {TypeKind.DATE, TypeKind.DATETIME} and not any(type_.is_timezone_aware for type_ in distinct_types):
        return DATETIME
    return TIME if kinds == {TypeKind.TIME} else TEXT


def _find_common_numeric_type(types: list[DataType], kinds: set[TypeKind]) -> DataType:
    """Money without a currency takes the currency and the number format of the other money types."""
    unit_kinds = kinds - UNITLESS_KINDS
    currency_types = [type_ for type_ in types if type_.currency]
    if len(unit_kinds) > 1 or len({type_.currency for type_ in currency_types}) > 1:
        return TEXT
    digits, scale = max(type_.digits for type_ in types), max(type_.scale for type_ in types)
    if TypeKind.FLOAT in kinds:
        return make_decimal_type(MAX_DIGITS, max(scale, SCALE_FOR_FLOATS)) if unit_kinds else FLOAT
    if len(kinds) == 1:
        templates = currency_types or types
        number_format = _merge_number_formats(templates)
        unsized_type = DataType(templates[0].kind, currency=templates[0].currency, number_format=number_format)
        return resize_type(unsized_type, digits, scale)
    if TypeKind.PERCENT in kinds:
        return make_decimal_type(digits, scale)
    min_decimals = _merge_setting([type_.number_format.min_decimals for type_ in types], 0)
    return make_decimal_type(digits, scale, min_decimals or 0)


def _merge_number_formats(types: list[DataType]) -> NumberFormat:
    formats = [type_.number_format for type_ in types]
    default_affixes = (types[0].currency, "%" if types[0].kind is TypeKind.PERCENT else "")
    affixes = _merge_setting([(format_.prefix, format_.suffix) for format_ in formats], default_affixes)
    prefix, suffix = affixes or default_affixes
    return NumberFormat(
        min_decimals=_merge_setting([format_.min_decimals for format_ in formats], 0) or 0,
        prefix=prefix,
        suffix=suffix,
        group_separator=_merge_setting([format_.group_separator for format_ in formats], ""),
        decimal_separator=_merge_setting([format_.decimal_separator for format_ in formats], "."),
        negative_pattern=_merge_setting([format_.negative_pattern for format_ in formats], "-$1"),
    )


def _merge_setting[T](values: Sequence[T | None], on_conflict: T) -> T | None:
    """Return the only value other than None, or None if there is none, or `on_conflict` if there are several."""
    distinct_values = {value for value in values if value is not None}
    return on_conflict if len(distinct_values) > 1 else next(iter(distinct_values), None)

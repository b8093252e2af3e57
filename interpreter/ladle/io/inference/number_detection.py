"""Detects the type and format of a column of numbers from sample cells.

`values` are the samples, `shapes` are their shapes (see `compute_shapes`), and `numbers` are tokenized shapes.
"""

import re
from collections.abc import Sequence
from decimal import Decimal

from msgspec.structs import replace

from ladle.io.inference.cell_parsers import SPACES, AmbiguityKind, CandidateParsers, CellParser, ProvisionalTextParser
from ladle.io.inference.duplicate_literals import detect_fraction_style
from ladle.io.inference.number_parsers import (
    AccountingDashParser,
    FractionStyle,
    NumberParser,
    PlainDecimalParser,
    PlainIntegerParser,
)
from ladle.io.inference.number_tokenizer import PLAIN_AFFIXES, NumberTokens, tokenize_number
from ladle.plan.text_patterns import escape_regex
from ladle.plan.types import (
    FLOAT,
    FLOAT_DIGITS,
    INT64_DIGITS,
    MAX_DIGITS,
    DataType,
    NumberFormat,
    TypeKind,
    make_decimal_type,
    make_integer_type,
)

_DECIMAL_MARKS = (".", ",")
_DECIMAL_POINT_CURRENCIES = frozenset({"$", "£", "US$", "USD", "GBP", "¥", "₹"})
_MIN_FLOAT_FRACTION_DIGITS = 10
_PERCENT_SCALE = 2  # The extra decimals that a percentage needs as a fraction.
_UNITLESS_ZERO = " -   "  # As Excel pads it. Any other lone dash may mean a missing value.
_PLAIN_INTEGER = re.compile(f"0|-?9{{1,{INT64_DIGITS}}}")


def detect_number_candidates(
    values: Sequence[str], shapes: Sequence[str], requested_type: str | None
) -> CandidateParsers | None:
    """Return the candidate parsers, or None if the samples are not numbers.

    With a `requested_type`, samples that are invalid in that type are ignored.
    """
    dash_currencies = {shape: currency for shape in shapes if (currency := _parse_dash_currency(shape)) is not None}
    if not dash_currencies:
        return _detect_digit_candidates(values, shapes, requested_type)
    currencies = set(dash_currencies.values())
    digit_shapes = [shape for shape in shapes if shape not in dash_currencies]
    if not digit_shapes:
        if len(currencies) > 1:
            return None
        return CandidateParsers.from_parser(ProvisionalTextParser(_build_dash_pattern(currencies.pop())))
    units = {number.affixes.unit for mark in _DECIMAL_MARKS for number in _tokenize_values(digit_shapes, mark)}
    candidates = _detect_digit_candidates(values, digit_shapes, requested_type)
    if not candidates or len(units) != 1 or units != currencies:
        return candidates if requested_type else None
    pattern = _build_dash_pattern(units.pop())
    parsers = {answer: AccountingDashParser(parser, pattern) for answer, parser in candidates.parsers.items()}
    return replace(candidates, parsers=parsers)


def _parse_dash_currency(shape: str) -> str | None:
    """Return the currency of an accounting zero such as `$ -` or `- €`, "" if it has none, or None for other shapes."""
    if shape == _UNITLESS_ZERO:
        return ""
    compact = "".join(shape.split())
    if compact.count("-") != 1 or len(compact) >= 5 or any(map(str.isdigit, compact)):
        return None
    number = tokenize_number(compact.replace("-", "0"), ".")
    return number.affixes.unit if number and number.affixes.unit not in ("", "%") else None


def _build_dash_pattern(currency: str) -> str:
    spaces, unit = f"[{SPACES}]*", escape_regex(currency)
    return f"^{spaces}(?:{unit}{spaces}-|-{spaces}{unit}){spaces}$" if currency else f"^{_UNITLESS_ZERO}$"


def _detect_digit_candidates(
    values: Sequence[str], shapes: Sequence[str], requested_type: str | None
) -> CandidateParsers | None:
    if requested_type in (None, "integer", "number") and all(map(_PLAIN_INTEGER.fullmatch, shapes)):
        return CandidateParsers.from_parser(PlainIntegerParser(is_requested=bool(requested_type)))
    numbers_by_mark: dict[str, dict[str, NumberTokens]] = {mark: {} for mark in _DECIMAL_MARKS}
    for shape in shapes:
        is_number = False
        for mark in _DECIMAL_MARKS:
            number = tokenize_number(shape, mark)
            if number and (requested_type or not number.has_leading_zero):
                numbers_by_mark[mark][shape] = number
                is_number = True
        if not (is_number or requested_type):
            return None
    numbers = numbers_by_mark["."] | numbers_by_mark[","]
    if not requested_type and (code_pattern := _detect_code_pattern(numbers)):
        return CandidateParsers.from_parser(ProvisionalTextParser(code_pattern))
    if not any("." in shape or "," in shape for shape in numbers):
        parser = _build_parser(list(numbers.values()), values, ".", requested_type)
        return None if parser is None else CandidateParsers.from_parser(parser)
    parsers = {}
    for mark, valid_numbers in numbers_by_mark.items():
        parser = _build_parser(list(valid_numbers.values()), values, mark, requested_type) if valid_numbers else None
        if parser is not None:
            parsers[mark] = parser
    if not parsers:
        return None
    possible_marks = frozenset(mark for mark in parsers if len(numbers_by_mark[mark]) == len(numbers))
    return CandidateParsers(
        parsers, AmbiguityKind.DECIMAL_MARK, possible_marks, currency_answer=_infer_mark_from_currency(numbers)
    )


def _detect_code_pattern(numbers: dict[str, NumberTokens]) -> str | None:
    """Return a regex for the cells, if they could all be identifiers rather than numbers.

    `1E5`, `+4420`, `(1)` and `192.168.100.200` are numbers only in a column that also has unambiguous ones.
    """
    shapes, affix_sets = list(numbers), {number.affixes for number in numbers.values()}
    if all(re.fullmatch(r"9{1,3}(\.[09]99){3}", shape) for shape in shapes):  # IPv4 addresses.
        return r"^[0-9]{1,3}(?:\.[0-9]{3}){3}$"
    has_one_length = len(set(map(len, shapes))) == 1
    is_grouped_code = has_one_length and re.fullmatch(r"9{1,3}([ .][09]99){2,}", shapes[0])
    if is_grouped_code and (" " in shapes[0] or shapes[0].startswith("999")):
        return f"^{re.sub('[09]', '[0-9]', escape_regex(shapes[0]))}$"
    if any(
        number.fraction_digits or number.group_separator or number.affixes.unit or set(number.exponent) & set("-+")
        for number in numbers.values()
    ):
        return None
    if any(number.exponent for number in numbers.values()):
        return "^-?[0-9]+(?:[eE][0-9]+)?$"
    if any(affixes.before == "+" for affixes in affix_sets) and not any(affixes.negative for affixes in affix_sets):
        return r"^\+?[0-9]+$"
    if all(affixes.after for affixes in affix_sets):
        return r"^\(?[0-9]+[-)]$"
    return None


def _infer_mark_from_currency(numbers: dict[str, NumberTokens]) -> str | None:
    """Return the value for `CandidateParsers.currency_answer`."""
    currencies = {number.affixes.unit for number in numbers.values()} - {"", "%"}
    if not currencies:
        return None
    if currencies <= _DECIMAL_POINT_CURRENCIES:
        return "."
    return "" if any("." in shape for shape in numbers) else None


def _build_parser(
    numbers: list[NumberTokens], values: Sequence[str], decimal_mark: str, requested_type: str | None
) -> CellParser | None:
    """Return the parser for `numbers` under `decimal_mark`, or None if no type holds them all."""
    units = list(dict.fromkeys(number.affixes.unit for number in numbers))
    if len(units) != 1 and not requested_type:
        return None
    unit, numbers = _select_unit(numbers, units, requested_type)
    has_exponent = any(number.exponent for number in numbers)
    kind = _infer_kind(numbers, values, decimal_mark, unit, requested_type)
    scales = {len(number.fraction_digits) for number in numbers} or {0}
    if has_exponent and kind is not TypeKind.FLOAT:  # A shape does not show the scale that its exponent gives.
        scales |= {0, *(-int(number.amount.as_tuple().exponent) for number in _tokenize_values(values, decimal_mark))}
    extra_scale = _PERCENT_SCALE if kind is TypeKind.PERCENT or "%" in units else 0
    scale = 0
    if kind is not TypeKind.INTEGER:
        # With a requested type, a sample with too many decimals is a parse failure, and does not widen the type.
        scale = max(size for size in {0, *scales} if not requested_type or size + extra_scale < MAX_DIGITS)
    precision = _count_integer_digits(numbers) + scale + extra_scale
    if kind is not TypeKind.FLOAT and not requested_type and precision > MAX_DIGITS:
        return None
    fixed_decimals = scale if len(scales) == 1 and kind not in (TypeKind.INTEGER, TypeKind.FLOAT) else 0
    data_type = _build_data_type(kind, numbers, decimal_mark, unit, scale, fixed_decimals)
    affix_sets = {number.affixes for number in numbers}
    if not unit:
        affix_sets.update(PLAIN_AFFIXES)
    group_separators = "".join(sorted({number.group_separator for number in numbers}))
    is_padded = any(number.is_padded for number in numbers)
    is_plain = (
        affix_sets == set(PLAIN_AFFIXES)
        and all(number.integer_digits for number in numbers)
        and not (is_padded or group_separators or has_exponent)
    )
    if is_plain and kind is TypeKind.DECIMAL and fixed_decimals and decimal_mark == "." and not requested_type:
        return PlainDecimalParser(data_type)
    is_lenient = bool(requested_type)
    fraction_pattern = _build_fraction_pattern(decimal_mark, data_type, scale, fixed_decimals, is_lenient, has_exponent)
    fraction_style = FractionStyle.UNCHECKED
    if kind in (TypeKind.DECIMAL, TypeKind.FLOAT) and not (is_lenient or has_exponent or fixed_decimals):
        max_decimals = None if kind is TypeKind.FLOAT else scale
        fraction_style = detect_fraction_style(values, decimal_mark, max_decimals)
        fraction_pattern = fraction_style.build_pattern(decimal_mark, max_decimals)
    return NumberParser(
        data_type,
        tuple(sorted(affix_sets, key=lambda affixes: (affixes.before, affixes.after))),
        decimal_mark,
        group_separators,
        _build_integer_pattern(numbers, group_separators, data_type, is_lenient),
        fraction_pattern,
        is_padded,
        scale,
        has_exponent,
        may_round=requested_type == "float",
        fraction_style=fraction_style,
    )


def _select_unit(
    numbers: list[NumberTokens], units: list[str], requested_type: str | None
) -> tuple[str, list[NumberTokens]]:
    """Return the unit of the column, and those of `numbers` that are compatible with it."""
    match requested_type:
        case "money" | "percent":
            currency = next((unit for unit in units if unit not in ("", "%")), "")
            unit = "%" if requested_type == "percent" else currency
            return unit, [number for number in numbers if number.affixes.unit in ("", unit)]
        case "integer":
            return "", [number for number in numbers if number.affixes.unit != "%"]
        case _:
            return "" if requested_type else units[0], numbers


def _count_integer_digits(numbers: list[NumberTokens]) -> int:
    return max((len(number.integer_digits) for number in numbers), default=1)


def _tokenize_values(values: Sequence[str], decimal_mark: str) -> list[NumberTokens]:
    return [number for value in values if (number := tokenize_number(value, decimal_mark))]


def _infer_kind(
    numbers: list[NumberTokens], values: Sequence[str], decimal_mark: str, unit: str, requested_type: str | None
) -> TypeKind:
    """Return FLOAT only for samples that look like printed floats and that a float holds without loss."""
    if requested_type and requested_type != "number":
        return TypeKind(requested_type)
    if unit:
        return TypeKind.PERCENT if unit == "%" else TypeKind.MONEY
    has_exponent = any(number.exponent for number in numbers)
    has_long_fraction = any(
        len(number.fraction_digits) >= max(_MIN_FLOAT_FRACTION_DIGITS, FLOAT_DIGITS - len(number.integer_digits))
        for number in numbers
    )
    scales = {len(number.fraction_digits) for number in numbers}
    is_fixed_point = len(scales) == 1 and any(value.endswith("0") for value in values)
    has_units = any(number.affixes.unit for number in numbers)
    if has_exponent or (has_long_fraction and not is_fixed_point and not has_units):
        long_values = [value for value in values if len(value) > FLOAT_DIGITS or has_exponent]
        amounts = (number.amount for number in _tokenize_values(long_values, decimal_mark))
        if all(Decimal(repr(float(amount))) == amount for amount in amounts):
            return TypeKind.FLOAT
        if has_exponent:
            return TypeKind.DECIMAL
    has_fraction = any(number.fraction_digits or number.affixes.unit == "%" for number in numbers)
    return TypeKind.DECIMAL if has_fraction else TypeKind.INTEGER


def _build_data_type(
    kind: TypeKind, numbers: list[NumberTokens], decimal_mark: str, unit: str, scale: int, fixed_decimals: int
) -> DataType:
    """Return the widest type of this `kind`. The inferrer narrows it once it has the minimum and the maximum."""
    if kind is TypeKind.FLOAT:
        return FLOAT
    if kind is TypeKind.INTEGER:
        is_int64 = _count_integer_digits(numbers) <= INT64_DIGITS and not any(number.exponent for number in numbers)
        return make_integer_type(INT64_DIGITS if is_int64 else MAX_DIGITS)
    has_percents = any(number.affixes.unit == "%" for number in numbers)
    stored_scale = scale + _PERCENT_SCALE if has_percents else scale
    if kind is TypeKind.DECIMAL:
        return make_decimal_type(MAX_DIGITS, stored_scale, 0 if has_percents else fixed_decimals)
    min_decimals = fixed_decimals if has_percents or kind is TypeKind.MONEY else 0
    number_format = _infer_number_format(numbers, decimal_mark, unit, min_decimals)
    currency = unit if kind is TypeKind.MONEY else ""
    return DataType(kind, MAX_DIGITS - stored_scale, stored_scale, currency, number_format=number_format)


def _infer_number_format(numbers: list[NumberTokens], decimal_mark: str, unit: str, min_decimals: int) -> NumberFormat:
    """Return the format in which the column is displayed and saved. A setting that no sample shows is None."""
    placements = {(number.affixes.prefix, number.affixes.suffix) for number in numbers if number.affixes.unit}
    if unit == "%":
        default_placement = ("", "%")
    elif placements and not any(prefix for prefix, _ in placements):
        default_placement = min(placements)  # The unit stays a suffix, even if its spacing varies.
    else:
        default_placement = (f"{unit} " if unit.isalpha() else unit, "")
    prefix, suffix = _get_unique(placements, default_placement) or default_placement
    group_separators = {number.group_separator for number in numbers if number.group_separator}
    if not group_separators and _count_integer_digits(numbers) > 3:
        group_separators = {""}
    return NumberFormat(
        min_decimals,
        prefix,
        suffix,
        min(group_separators, default=None),
        decimal_mark if any(number.fraction_digits for number in numbers) else None,
        _get_unique({number.affixes.negative for number in numbers if number.affixes.negative}, "-$1"),
    )


def _get_unique[T](values: set[T], on_conflict: T) -> T | None:
    """Return the only member of `values`, None if it is empty, or `on_conflict` if it has several."""
    return on_conflict if len(values) > 1 else next(iter(values), None)


def _build_integer_pattern(
    numbers: list[NumberTokens], group_separators: str, data_type: DataType, is_lenient: bool
) -> str:
    has_unit = data_type.kind in (TypeKind.MONEY, TypeKind.PERCENT)
    if has_unit and data_type.number_format.group_separator is None:
        max_trailing_digits = "2"  # A fourth digit determines the grouping, so it must be a parse failure.
    else:
        max_trailing_digits = str(INT64_DIGITS - 1) if data_type.is_int64 else ""
    leading_zeros = "0*" if is_lenient else ""
    alternatives = [f"{leading_zeros}(?:0|[1-9][0-9]{{0,{max_trailing_digits}}})"]
    group_quantifier = "{1,5}" if data_type.is_int64 else "+"
    for separator in group_separators:
        alternatives.append(f"[1-9][0-9]{{0,2}}(?:{escape_regex(separator)}[0-9]{{3}}){group_quantifier}")
    if "," in group_separators:
        alternatives.append("[1-9][0-9]?(?:,[0-9]{2}){1,6},[0-9]{3}")  # Indian grouping.
    quantifier = "" if all(number.integer_digits for number in numbers) else "?"
    return f"(?:{'|'.join(alternatives)}){quantifier}"


def _build_fraction_pattern(
    decimal_mark: str, data_type: DataType, scale: int, fixed_decimals: int, is_lenient: bool, has_exponent: bool
) -> str:
    mark = escape_regex(decimal_mark)
    if data_type.kind is TypeKind.FLOAT or has_exponent:
        return f"(?:{mark}[0-9]+)?"
    if fixed_decimals:
        return f"{mark}[0-9]{{{fixed_decimals}}}"
    if scale:
        return f"(?:{mark}[0-9]{{1,{scale}}})?"
    return f"(?:{mark}0+)?" if is_lenient and data_type.kind is TypeKind.INTEGER else ""

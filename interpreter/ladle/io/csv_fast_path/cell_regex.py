"""Regexes for the cells that are valid in a column's inferred type and cannot change that type.

If every line of a file matches the regexes of its columns, the types are validated without parsing any cell.
They are PCRE2 patterns for UTF-8 bytes, so a character that is not ASCII must stay out of classes and repetitions.
"""

import re
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from ladle.io.inference.cell_parsers import (
    BooleanParser,
    CellParser,
    EmptyColumnParser,
    ProvisionalTextParser,
)
from ladle.io.inference.datetime_detection import ENGLISH_NAMES_BY_MONTH
from ladle.io.inference.datetime_parsers import FixedWidthTemporalParser, ShortTimeParser, TemporalParser
from ladle.io.inference.number_parsers import NumberParser, PlainDecimalParser, PlainIntegerParser
from ladle.io.inference.number_tokenizer import PLAIN_AFFIXES
from ladle.plan.cell_format import CellFormat
from ladle.plan.text_patterns import escape_regex
from ladle.plan.types import UNITLESS_KINDS, DataType, TypeKind

UNSAFE_FIRST_CHARACTERS = r"\x00-/:-@"  # These include every character that can start a spreadsheet formula.
# The UTF-8 bytes of Unicode's white space, except the line feed.
WHITE_SPACE = r"(?:[\t\x0b-\r ]|\xc2[\x85\xa0]|\xe1\x9a\x80|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe2\x81\x9f|\xe3\x80\x80)"

_DIRECTIVE = re.compile("(%[-#.]?[0-9]?[A-Za-z])")
_MULTIPLE_OF_FOUR = "(?:0[48]|[2468][048]|[13579][26])"
_TIME_FIELDS = {
    "%H": "(?:[01][0-9]|2[0-3])",
    "%-H": "(?:[01]?[0-9]|2[0-3])",
    "%-I": "(?:0?[1-9]|1[0-2])",
    "%M": "[0-5][0-9]",
    "%S": "[0-5][0-9]",
    "%p": "(?:[AP]M|[ap]m)",
    "%3f": "[0-9]{3}",
    "%6f": "[0-9]{6}",
    "%.f": r"\.[0-9]{1,6}",
    "%#z": "[-+](?:0[0-9]|1[0-4]):[0-5][0-9]",
}
_ANY_YEAR = {"%Y": "[1-9][0-9]{3}", "%y": "[0-9]{2}"}
_LEAP_YEAR = {
    "%Y": f"(?:[1-9][0-9]{_MULTIPLE_OF_FOUR}|(?:[2468][048]|[13579][26])00)",
    "%y": f"(?:00|{_MULTIPLE_OF_FOUR})",
}
_VALID_DATES = (  # A regex for the day, in which `~` is a padding zero, the months, and the regexes for the year.
    ("~[1-9]|1[0-9]|2[0-8]", range(1, 13), _ANY_YEAR),
    ("29|30", (1, *range(3, 13)), _ANY_YEAR),
    ("31", (1, 3, 5, 7, 8, 10, 12), _ANY_YEAR),
    ("29", (2,), _LEAP_YEAR),
)
_CANONICAL_FORMATS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S+00:00")  # As `Save` writes them.


class CellPattern(NamedTuple):
    """The regex alternatives for a non-missing cell, and the format that parses a match."""

    unquoted: list[str]
    quoted: list[str]  # Alternatives that contain the separator or a doubled quote, and so need enclosing quotes.
    cell_format: CellFormat
    validating_parser: CellParser | None = None  # If set, a match is valid only if this parser also accepts it.


def build_text_pattern(
    separator: str, has_safe_start: bool, has_leading_spaces: bool, line_break: str | None = None
) -> CellPattern:
    """Match any text whose first character the flags allow. `has_safe_start` excludes `UNSAFE_FIRST_CHARACTERS`.

    `line_break` is the regex for those that a quoted cell may have.
    """
    excluded = f'{separator}"\\r\\n'
    rest, quoted_rest = f"[^{excluded}]*+", '[^"\\r\\n]*+'
    special = f'(?:""|{line_break})' if line_break else '""'
    quoted_end = f"(?:[{separator}]|{special}){quoted_rest}(?:{special}{quoted_rest})*+"
    if has_safe_start:
        unquoted = f"[^{UNSAFE_FIRST_CHARACTERS}{excluded}]{rest}"
        return CellPattern([unquoted], [unquoted + quoted_end], CellFormat(is_canonical=True, has_safe_prefix=True))
    # A load removes the apostrophe before a formula, so no cell that may have one matches.
    excluded_starts = "'" if has_leading_spaces else "' \\t"
    unquoted = f"(?:[^{excluded_starts}{excluded}]|'(?!{WHITE_SPACE})[^'=+@\\-{excluded}]){rest}"
    return CellPattern([unquoted, "'"], [f"(?:{unquoted})?{quoted_end}"], CellFormat(is_canonical=True))


def build_cell_pattern(
    parser: CellParser, data_type: DataType, separator: str, is_canonical: bool
) -> CellPattern | None:
    """Return the pattern for cells that `parser` reads as `data_type`, or None if no regex can validate them.

    `is_canonical` means that every sample cell is exactly what `Save` would write. Only such cells then match.
    """
    match parser:
        case PlainIntegerParser() | PlainDecimalParser():
            general_parser = NumberParser(
                data_type,
                PLAIN_AFFIXES,
                decimal_mark=".",
                group_separators="",
                integer_pattern="",
                fraction_pattern="",
                is_padded=False,
                scale=data_type.scale,
            )
            return _build_number_pattern(general_parser, data_type, separator, is_canonical)
        case NumberParser():
            return _build_number_pattern(parser, data_type, separator, is_canonical)
        case FixedWidthTemporalParser():
            return _build_temporal_pattern(parser.format, separator)
        case ShortTimeParser():
            return CellPattern([parser.layout.pattern.strip("^$")], [], CellFormat(format=parser.layout.format))
        case TemporalParser(layouts=(layout,)) if not layout.rewrites and layout.type == data_type:
            return _build_temporal_pattern(layout.format, separator)
        case BooleanParser(is_requested=False):
            words = ["true", "false"] if is_canonical else ["true", "false", "True", "False", "TRUE", "FALSE"]
            return CellPattern(words, [], CellFormat(is_canonical=is_canonical))
        case ProvisionalTextParser(pattern) if pattern.isascii() and "\t" not in pattern:  # Such as phone numbers.
            return CellPattern([pattern.removeprefix("^").removesuffix("$")], [], CellFormat(is_canonical=True))
        case EmptyColumnParser():
            return CellPattern([], [], CellFormat(is_canonical=True))
    return None


def _build_number_pattern(
    parser: NumberParser, data_type: DataType, separator: str, is_canonical: bool
) -> CellPattern | None:
    units, is_percent = {affixes.unit for affixes in parser.affixes}, data_type.kind is TypeKind.PERCENT
    has_uniform_scale = (units == {"%"} if is_percent else "%" not in units) and not parser.has_exponent
    if not (data_type.is_exact and has_uniform_scale) or parser.decimal_mark == separator:
        return None
    if parser.has_ledger_marks and data_type.number_format.min_decimals not in (1, 2):  # See `LEDGER_AMOUNT`.
        return None
    if data_type.kind is TypeKind.MONEY and data_type.number_format.min_decimals != data_type.scale:
        is_canonical = False  # Money without a fixed number of decimals is saved with two, or with none.
    integer_patterns = _build_integer_patterns(parser, data_type, is_canonical)
    quoted_integers = integer_patterns.pop(separator, [])
    unquoted_integers = "|".join(chain.from_iterable(integer_patterns.values()))
    fraction, nonzero_fractions = _build_fraction_patterns(parser, data_type, is_canonical)
    padding = " *" if parser.is_padded else ""
    unquoted, quoted = [], []
    for affixes in parser.affixes:
        before, after = padding + escape_regex(affixes.before), escape_regex(affixes.after) + padding
        unquoted.append(f"{before}(?:{unquoted_integers}){fraction}{after}")
        quoted += [f"{before}{integer}{fraction}{after}" for integer in quoted_integers]
        # A negative zero is saved as zero, so it is not canonical.
        fractions_after_zero = nonzero_fractions if affixes.negative and is_canonical else [fraction]
        unquoted += [f"{before}0{digits}{after}" for digits in fractions_after_zero]
    return CellPattern(unquoted, quoted, replace(parser.cell_format, is_canonical=is_canonical))


def _build_integer_patterns(parser: NumberParser, data_type: DataType, is_canonical: bool) -> dict[str, list[str]]:
    """Return the alternatives for a non-zero integer part, by group separator. The key "" has the ungrouped one."""
    max_digits = data_type.digits + (2 if data_type.kind is TypeKind.PERCENT else 0)
    # Four ungrouped digits are excluded where they would set a grouping style that the sample left undetermined.
    if parser.group_separators:
        allows_long_ungrouped = not is_canonical
    else:
        allows_long_ungrouped = data_type.kind in UNITLESS_KINDS or data_type.number_format.group_separator is not None
    ungrouped_digits = max_digits if allows_long_ungrouped else min(3, max_digits)
    patterns = {"": [f"[1-9][0-9]{{0,{ungrouped_digits - 1}}}"]}
    for group_separator in parser.group_separators:
        group = f"(?:{escape_regex(group_separator)}[0-9]{{3}})"
        patterns[group_separator] = [
            f"[1-9][0-9]{{0,{min(3, max_digits - 3 * group_count) - 1}}}{group}{{{group_count}}}"
            for group_count in range(1, (max_digits + 2) // 3)
        ]
    return patterns


def _build_fraction_patterns(parser: NumberParser, data_type: DataType, is_canonical: bool) -> tuple[str, list[str]]:
    """Return the regex for the decimal mark and the fraction, and the alternatives for a non-zero fraction."""
    mark, scale = escape_regex(parser.decimal_mark), parser.scale
    if not scale:
        return "", []
    if data_type.number_format.min_decimals:
        nonzero = [f"{mark}{'0' * zero_count}[1-9][0-9]{{{scale - zero_count - 1}}}" for zero_count in range(scale)]
        return f"{mark}[0-9]{{{scale}}}", nonzero
    no_trailing_zero = f"{mark}[0-9]{{0,{scale - 1}}}[1-9]"
    any_fraction = parser.fraction_style.build_pattern(parser.decimal_mark, scale)
    return f"(?:{no_trailing_zero})?" if is_canonical else any_fraction, [no_trailing_zero]


def _build_temporal_pattern(strftime_format: str, separator: str) -> CellPattern | None:
    """Match only real dates and times in `strftime_format`. Return None if it has an unsupported directive."""
    tokens = _DIRECTIVE.split(strftime_format)  # Directives are at the odd indexes.
    alternatives = []
    for days, months, years in _VALID_DATES:
        month_names = "|".join(name for month in months for name in ENGLISH_NAMES_BY_MONTH[month - 1])
        one_digit, two_digits = ("".join(str(month % 10) for month in months if month // 10 == tens) for tens in (0, 1))
        month_numbers = f"~[{one_digit}]|1[{two_digits}]" if two_digits else f"~[{one_digit}]"
        fields = _TIME_FIELDS | years | {"%B": f"(?i:{month_names})"}
        for letter, values in (("d", days), ("m", month_numbers)):
            fields[f"%{letter}"] = f"(?:{values.replace('~', '0')})"
            fields[f"%-{letter}"] = f"(?:{values.replace('~', '0?')})"
        if not fields.keys() >= set(tokens[1::2]):
            return None
        alternatives.append("".join(fields.get(token) or escape_regex(token) for token in tokens))
    cell_format = CellFormat(format=strftime_format, is_canonical=strftime_format in _CANONICAL_FORMATS)
    if separator in strftime_format:
        return CellPattern([], alternatives, cell_format)
    return CellPattern(alternatives, [], cell_format)

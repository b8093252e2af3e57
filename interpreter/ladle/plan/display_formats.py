"""Formats a value as a spreadsheet does under an Excel number or date format code."""

import datetime as dt
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any

from ladle.errors import ErrorCode, LadleError
from ladle.lazy_regex import compile_lazily
from ladle.plan.date_patterns import to_strftime_format
from ladle.plan.types import DataType

GENERAL_FORMAT = "general"

_MAX_CODE_LENGTH = 255  # Excel's limit.
_MAX_SECTIONS = 4  # For positive numbers, negative numbers, zero and text.
_TOKEN = compile_lazily(r'"[^"]*"|\[[^\]]*\]|[\\_*].|[Ee][+-]|.', re.DOTALL)
_COLOUR = compile_lazily(r"(?i)\[(black|blue|cyan|green|magenta|red|white|yellow|color ?[0-9]{1,2})\]")
_CURRENCY = compile_lazily(r"\[\$([^-\]]*)(-[\w-]+)?\]")
_DIGITS = frozenset("0#?")
_PADDING = {"0": "0", "#": "", "?": " "}
_DECIMAL_CONTEXT = Context(prec=1000, rounding=ROUND_HALF_UP)
_DATE_FOR_TIMES = dt.date(1900, 1, 1)


def compile_format(code: str, type_: DataType) -> Callable[[Any], str]:
    """Return the function that formats a non-null value of `type_`. Raise `LadleError` if `code` is invalid for it."""
    if not code or len(code) > _MAX_CODE_LENGTH or not code.isprintable():
        raise _make_code_error(code, f"it must have 1 to {_MAX_CODE_LENGTH} printable characters")
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if len(sections) > _MAX_SECTIONS:
        raise _make_code_error(code, f"it has more than {_MAX_SECTIONS} sections")
    if type_.is_number:
        number_sections = [_NumberSection(tokens, code) for tokens in sections[:3] if tokens != ["@"]]
        if not any(section.has_digits for section in number_sections):
            raise _make_code_error(code, "a number needs 0 or # for its digits")
        return partial(_format_number, number_sections)
    pattern = to_strftime_format("".join(_to_date_token(token, code) for token in sections[0]))
    if not type_.has_date and re.search("%-?[YyBbmAad]", pattern.replace("%%", "")):
        raise _make_code_error(code, "a time has no year, month or day")
    return partial(_format_temporal, pattern)


class _NumberSection:
    """One of the `;`-separated parts of a number format."""

    def __init__(self, tokens: list[str], code: str) -> None:
        digit_indexes = [index for index, token in enumerate(tokens) if token in _DIGITS]
        self.has_digits = bool(digit_indexes)
        self._shift, self._is_grouped = 2 * tokens.count("%"), False
        # Each part is a list of (digit placeholder, literal text) pairs, of which one is empty.
        self._parts: dict[str, list[tuple[str, str]]] = {"integer": []}
        part = "integer"
        for index, token in enumerate(tokens):
            if token in _DIGITS:
                self._parts[part].append((token, ""))
            elif token == "." and part == "integer" and self.has_digits:
                self._parts[part := "fraction"] = []
            elif token.lower() in ("e+", "e-") and self.has_digits:
                self._parts[part := "exponent"] = []
                self._exponent_marker = token
            elif token == "," and index and tokens[index - 1] in (*_DIGITS, ","):
                if index + 1 < len(tokens) and tokens[index + 1] in _DIGITS:
                    self._is_grouped = True
                else:
                    self._shift -= 3
            elif token in "/@" or re.fullmatch("(?i)[bdeghmnsy]", token):
                raise _make_code_error(code, f"{token} is not a part of a number format that Ladle shows")
            else:
                self._parts[part].append(("", _to_literal(token, code)))

    def format_magnitude(self, magnitude: Decimal) -> tuple[str, bool]:
        """Return the text of the non-negative `magnitude`, and whether it rounds to zero."""
        value = magnitude.scaleb(self._shift, _DECIMAL_CONTEXT)
        unit, exponent = Decimal(1).scaleb(-self._count_placeholders("fraction")), 0
        if "exponent" in self._parts and value:
            step = max(1, self._count_placeholders("integer"))
            exponent = value.adjusted() // step * step
            if value.scaleb(-exponent).quantize(unit, context=_DECIMAL_CONTEXT) >= 10**step:
                exponent += step
        rounded = value.scaleb(-exponent, _DECIMAL_CONTEXT).quantize(unit, context=_DECIMAL_CONTEXT)
        integer_digits, _, fraction_digits = f"{rounded:f}".partition(".")
        text = _fill_from_right(self._parts["integer"], integer_digits.lstrip("0"), self._is_grouped, self.has_digits)
        if "fraction" in self._parts:
            digits = iter(fraction_digits.rstrip("0"))
            pairs = self._parts["fraction"]
            text += "." + "".join(next(digits, _PADDING[digit]) if digit else literal for digit, literal in pairs)
        if "exponent" in self._parts:
            letter, positive_sign = self._exponent_marker[0], self._exponent_marker[1]
            sign = "-" if exponent < 0 else positive_sign.strip("-")
            text += letter + sign + _fill_from_right(self._parts["exponent"], str(abs(exponent)), False, True)
        return text, not rounded

    def _count_placeholders(self, part: str) -> int:
        return sum(bool(placeholder) for placeholder, _ in self._parts.get(part, ()))


def _fill_from_right(pairs: list[tuple[str, str]], digits: str, is_grouped: bool, shows_digits: bool) -> str:
    """Put `digits` into the placeholders of `pairs`. The first placeholder takes all that remain."""
    if shows_digits and not any(placeholder for placeholder, _ in pairs):
        pairs = [*pairs, ("#", "")]
    first_index = next((index for index, (placeholder, _) in enumerate(pairs) if placeholder), None)
    segments, digit_count = [], 0
    for index, (placeholder, literal) in reversed(list(enumerate(pairs))):
        segments.append(literal)
        if placeholder:
            digits, taken = ("", digits) if index == first_index else (digits[:-1], digits[-1:])
            for digit in reversed(taken or _PADDING[placeholder]):
                has_separator = is_grouped and digit != " " and digit_count and digit_count % 3 == 0
                segments.append(digit + "," if has_separator else digit)
                digit_count += 1
    return "".join(reversed(segments))


def _format_number(sections: list[_NumberSection], value: int | float | Decimal) -> str:
    number = Decimal(str(value))
    if not number.is_finite():
        return str(value)
    index = 1 if number < 0 and len(sections) > 1 else 2 if not number and len(sections) > 2 else 0
    text, is_zero = sections[index].format_magnitude(number.copy_abs())
    return ("-" if number < 0 and not index and not is_zero else "") + text.strip()


def _format_temporal(pattern: str, value: dt.date | dt.time) -> str:
    temporal_value = dt.datetime.combine(_DATE_FOR_TIMES, value) if isinstance(value, dt.time) else value

    def format_directive(match: re.Match[str]) -> str:
        """Handle `%-d` and `%.3f`, which `strftime` does not have on every system."""
        text = temporal_value.strftime(f"%{match[2]}")
        return str(int(text)) if match[1] == "-" else "." + text[: int(match[1][1])] if match[1] else text

    return re.sub(r"%(-|\.[0-9]|)(.)", format_directive, pattern)


def _to_date_token(token: str, code: str) -> str:
    """Translate `token` to the syntax of `to_strftime_format`."""
    if token == "#":
        raise _make_code_error(code, "it is a number format, and the column holds dates or times")
    if len(token) == 1 and token not in "'\"[":
        return token
    return "".join(f"\\{character}" for character in _to_literal(token, code))


def _to_literal(token: str, code: str) -> str:
    """Return the text that `token` displays. A colour and a fill character display none."""
    if currency := _CURRENCY.fullmatch(token):
        return currency[1]
    if _COLOUR.fullmatch(token):
        return ""
    if token[0] == "[" or token in ('"', "\\", "_", "*"):
        raise _make_code_error(code, f"{token} is incomplete, or is neither a colour nor a currency")
    return {'"': token[1:-1], "\\": token[1:], "_": " ", "*": ""}.get(token[0], token)


def _make_code_error(code: str, reason: str) -> LadleError:
    return LadleError(
        f'The format "{code}" is invalid: {reason}.',
        'For a number: "#,##0", "0.0%" or "$#,##0.00;($#,##0.00)". For a date or time: "dd/mm/yyyy" or "hh:mm".',
        """Put words in double quotes, as in '0.0 "days"'.""",
        code=ErrorCode.INVALID_ARGUMENT,
        at=code,
    )

"""Cell parsers for numbers, money and percentages."""

from enum import Enum, auto
from typing import override

from ladle.io.inference.cell_parsers import SPACES, CellParser, matches_regex
from ladle.io.inference.number_tokenizer import LEDGER_AMOUNT, LEDGER_MARK, NumberAffixes
from ladle.plan.cell_format import CellFormat, divide_by_hundred
from ladle.plan.expressions import (
    TRUE,
    Call,
    Constant,
    Expr,
    Op,
    make_call,
    make_if,
    make_is_not_null,
    make_number,
    make_predicate,
    make_text,
)
from ladle.plan.predicates import build_conjunction, build_disjunction, negate_condition
from ladle.plan.text_patterns import escape_regex
from ladle.plan.types import INT64_DIGITS, MAX_DIGITS, TEXT, DataType, TypeKind, make_decimal_type, make_integer_type


class FractionStyle(Enum):
    """How a column writes the fractions that are not zero. Only `MIXED` lets one number have two spellings."""

    UNCHECKED = auto()  # The spellings do not matter: the column has a unit, an exponent or a requested type.
    MINIMAL = auto()  # No trailing zeros.
    FIXED = auto()  # One number of decimals.
    MIXED = auto()

    def build_pattern(self, decimal_mark: str, max_decimals: int | None) -> str:
        """Return the regex for an optional fraction in this style. Floats have no `max_decimals`."""
        count = f"{{1,{max_decimals or ''}}}"
        match self:
            case FractionStyle.MINIMAL:
                digits = f"[0-9]{{0,{max_decimals - 1 if max_decimals else ''}}}[1-9]|0{count}"
            case FractionStyle.FIXED:
                digits = f"[0-9]{{{max_decimals}}}|0{count}"
            case _:
                digits = f"[0-9]{count}"
        return f"(?:{escape_regex(decimal_mark)}(?:{digits}))?"


class PlainIntegerParser(CellParser, frozen=True):
    """Digits with an optional minus. Engines have a dedicated, fast operation for this most common format."""

    is_requested: bool = False  # Whether a clause or a step names the type, which also allows leading zeros.

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        return Call(Op.READ_INTEGER, (text,), make_integer_type(INT64_DIGITS), self.is_requested)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return make_is_not_null(value)


class PlainDecimalParser(CellParser, frozen=True):
    """A decimal point and a fixed number of decimals. Engines have a dedicated, fast operation for this too."""

    type: DataType

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        return Call(Op.READ_DECIMAL, (text,), self.type)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return make_is_not_null(value)


class NumberParser(CellParser, frozen=True):
    """Accepts only the formats seen in the samples, so that a cell that would change `type` is a parse failure."""

    type: DataType
    affixes: tuple[NumberAffixes, ...]
    decimal_mark: str
    group_separators: str
    integer_pattern: str  # The regex for the digits before the decimal mark.
    fraction_pattern: str  # The regex for the decimal mark and the digits after it.
    is_padded: bool
    scale: int  # The number of decimals in the text. The scale of a percentage's type is greater by two.
    has_exponent: bool = False
    may_round: bool = False  # Whether the nearest float is acceptable, as it is when the type float is requested.
    fraction_style: FractionStyle = FractionStyle.UNCHECKED

    @property
    def has_ledger_marks(self) -> bool:
        return any(affixes.has_ledger_mark for affixes in self.affixes)

    @property
    def cell_format(self) -> CellFormat:
        has_nonstandard_sign = any(affixes.before != "-" for affixes in self.affixes if affixes.negative)
        affix_characters = set("".join(affixes.before + affixes.after for affixes in self.affixes))
        if self.is_padded:
            affix_characters.update(SPACES)
        if not has_nonstandard_sign:
            affix_characters.discard("-")
        return CellFormat(
            affix_characters="".join(sorted(affix_characters)),
            group_separators=self.group_separators,
            decimal_separator=self.decimal_mark,
            has_nonstandard_sign=has_nonstandard_sign,
        )

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        cell_format = self.cell_format
        # A cast to float would accept "NaN" and "inf", so for floats the format is checked first.
        castable_text = make_if(self._matches_format(text), text) if self.type.kind is TypeKind.FLOAT else text
        has_percents = any(affixes.unit == "%" for affixes in self.affixes)
        digits = cell_format.normalize_digits(castable_text)
        amount: Expr = Call(Op.TRY_CAST, (digits,), self._get_literal_type(has_percents))
        if has_percents:
            amount = self._convert_percents(amount, text)
        amount = cell_format.apply_sign(amount, text)
        return amount if amount.type == self.type else Call(Op.TRY_CAST, (amount,), self.type)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        is_float = self.type.kind is TypeKind.FLOAT
        # A float in another format is already null.
        conditions = [make_is_not_null(value), TRUE if is_float else self._matches_format(text)]
        if self.has_ledger_marks:
            has_no_mark = negate_condition(matches_regex(text, LEDGER_MARK))
            conditions.append(build_disjunction([has_no_mark, matches_regex(text, LEDGER_AMOUNT)]))
        if is_float and self.may_round:
            zero = Call(Op.CAST, (make_number(0),), self.type)
            conditions.append(make_predicate(Op.EQUAL, make_call(Op.SUBTRACT, value, value), zero))  # It is finite.
        elif is_float or self.has_exponent:
            conditions.append(_is_lossless(self.cell_format.normalize_digits(text), value))
        return build_conjunction(conditions)

    def _matches_format(self, text: Expr) -> Expr:
        exponent = "(?:[eE][-+]?[0-9]{1,3})?" if self.has_exponent else ""
        digits = self.integer_pattern + self.fraction_pattern + exponent
        starts_by_end: dict[str, list[str]] = {}
        for affixes in self.affixes:
            starts_by_end.setdefault(affixes.after, []).append(escape_regex(affixes.before))
        alternatives = "|".join(
            f"(?:{'|'.join(starts)}){digits}{escape_regex(end)}" for end, starts in starts_by_end.items()
        )
        padding = f"[{SPACES}]*" if self.is_padded else ""
        return matches_regex(text, f"^{padding}(?:{alternatives}){padding}$")

    def _get_literal_type(self, has_percents: bool) -> DataType:
        """Return the type that the digits are cast to, before a percentage is divided by 100."""
        if self.type.kind is TypeKind.FLOAT:
            return self.type
        if self.scale == self.type.scale and not (has_percents or self.has_exponent):
            return self.type
        return make_decimal_type(MAX_DIGITS, self.scale)

    def _convert_percents(self, amount: Expr, text: Expr) -> Expr:
        """Divide `amount` by 100 where `text` has a percent sign."""
        if amount.type.kind is TypeKind.FLOAT:
            fraction: Expr = make_call(Op.DIVIDE, amount, Call(Op.CAST, (make_number(100),), amount.type))
        else:
            amount = Call(Op.TRY_CAST, (amount,), make_decimal_type(MAX_DIGITS, self.scale + 2))
            fraction = divide_by_hundred(amount)
        if all(affixes.unit == "%" for affixes in self.affixes):
            return fraction
        return make_if(make_predicate(Op.CONTAINS, text, make_text("%")), fraction, amount)


class AccountingDashParser(CellParser, frozen=True):
    """Also accepts a dash beside the currency, which is how a spreadsheet's accounting format writes zero."""

    number_parser: CellParser
    pattern: str  # The regex for such a zero.

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        value = self.number_parser.parse_unchecked(text)
        return make_if(matches_regex(text, self.pattern), Constant(0, value.type), value)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return build_disjunction([matches_regex(text, self.pattern), self.number_parser.is_valid(text, value)])


def _is_lossless(digits: Expr, value: Expr) -> Expr:
    """Return a predicate for `value` being saved with the same significant digits as the text `digits`."""
    formatted = Call(Op.PLAIN_TEXT, (value,), TEXT)
    is_identical = make_predicate(Op.EQUAL, formatted, digits)
    is_different = make_predicate(Op.NOT, is_identical)  # Masking skips the regex for most rows.
    left, right = (_extract_significant_digits(make_if(is_different, text)) for text in (formatted, digits))
    return build_disjunction([is_identical, make_predicate(Op.EQUAL, left, right)])


def _extract_significant_digits(digits: Expr) -> Expr:
    return make_call(Op.STRIP, make_call(Op.REPLACE_PATTERN, digits, option=(r"[eE].*|\.", "")), option="-0")

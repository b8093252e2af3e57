"""Splits the text of a number into its sign, unit, digits and exponent."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

from ladle.io.inference.cell_parsers import SPACES
from ladle.lazy_regex import compile_lazily

# How a negative amount is written, with `$` for the unit and `1` for the digits.
type NegativeStyle = Literal["-$1", "$-1", "($1)", "$1-"]

_CURRENCY_SYMBOLS = r"(?:US|CA|AU|NZ|HK|MX|NT|[ACRS])?\$|[€£¥₹₩₽₺₪₫₱₦₴฿￥]"
_CURRENCY_CODES = (
    "USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|HKD|SGD|INR|KRW|SEK|NOK|DKK|PLN|CZK|HUF|RON|BRL|MXN|ZAR|AED|ILS|RUB"
)
_SPACE = "[ \u00a0\u202f]"
_MINUS = "[-−–]"
# A ledger's credit or debit mark. It needs decimals that cannot be a group of thousands: `12CR` may be a code.
LEDGER_MARK = "[CD]R"
LEDGER_AMOUNT = f"[.,](?:[0-9]{{1,2}}|[0-9]{{4,}})[^0-9]*{LEDGER_MARK}"
# Matches a number whose digits have been replaced by `#`. A sign may be on either side of the unit.
_AFFIXES = compile_lazily(
    rf"(?P<outer_open>\(|(?:{_MINUS}|\+))?"
    rf"(?P<prefix>(?:{_CURRENCY_SYMBOLS}){_SPACE}*|(?:{_CURRENCY_CODES}){_SPACE}+)?"
    rf"(?P<inner_open>\(|{_MINUS}|\+)?"
    r"#(?P<inner_close>\))?"
    rf"(?P<suffix>{_SPACE}?(?:{_CURRENCY_SYMBOLS}|%|zł|Kč)|{_SPACE}(?:{_CURRENCY_CODES}|kr|Ft))?"
    rf"(?P<outer_close>\)|-|{_SPACE}?{LEDGER_MARK})?"
)
_NUMBER_SEGMENTS = compile_lazily(
    r"(?P<before>[^0-9.,]*)(?P<digits>[0-9.,](?:[0-9.,'’ \u00a0\u202f]*[0-9.,])?)"
    r"(?P<exponent>[eE][-+]?[0-9]{1,3})?(?P<after>[^0-9]*)"
)
_INDIAN_GROUPING = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # As in 12,34,567.
_DIGITS_BY_DECIMAL_MARK = {
    mark: compile_lazily(
        rf"(?P<integer>[0-9]*|[1-9][0-9]{{0,2}}(?P<group>[{other_mark}'’ \u00a0\u202f])"
        rf"(?:[0-9]{{3}}(?P=group))*[0-9]{{3}}{extra_grouping})(?:[{mark}](?P<fraction>[0-9]+))?"
    )
    for mark, other_mark, extra_grouping in ((".", ",", _INDIAN_GROUPING), (",", ".", ""))
}


class NumberAffixes(NamedTuple):
    """The text around the digits of a number."""

    before: str = ""  # All of it, with signs and parentheses.
    after: str = ""
    prefix: str = ""  # Only the unit, with its spacing.
    suffix: str = ""
    negative: NegativeStyle | None = None  # None for a number that is not negative.

    @property
    def unit(self) -> str:
        """The currency, "%" or ""."""
        return (self.prefix + self.suffix).strip()

    @property
    def has_ledger_mark(self) -> bool:
        return self.after.endswith(("CR", "DR"))


PLAIN_AFFIXES = (NumberAffixes(), NumberAffixes("-", negative="-$1"))


class NumberTokens(NamedTuple):
    affixes: NumberAffixes
    integer_digits: str  # Without group separators.
    fraction_digits: str
    exponent: str
    group_separator: str
    is_padded: bool  # Whether the text has leading or trailing spaces.

    @property
    def has_leading_zero(self) -> bool:
        return len(self.integer_digits) > 1 and self.integer_digits[0] == "0"

    @property
    def amount(self) -> Decimal:
        """The signed value, ignoring the unit: 5 for `5%`."""
        sign = "-" if self.affixes.negative else ""
        fraction = f".{self.fraction_digits}" if self.fraction_digits else ""
        return Decimal(f"{sign}{self.integer_digits or 0}{fraction}{self.exponent}")


@lru_cache(maxsize=4096)
def tokenize_number(text: str, decimal_mark: str) -> NumberTokens | None:
    """Return the tokens of `text`, or None if it is not a number with this `decimal_mark`."""
    stripped = text.strip(SPACES)
    if not (segments := _NUMBER_SEGMENTS.fullmatch(stripped)):
        return None
    affixes = _parse_affixes(segments["before"], segments["after"])
    digits = _DIGITS_BY_DECIMAL_MARK[decimal_mark].fullmatch(segments["digits"])
    exponent = segments["exponent"] or ""
    if affixes is None or digits is None or (exponent and affixes.unit):
        return None
    if affixes.has_ledger_mark and not (digits["fraction"] and re.search(LEDGER_AMOUNT, text)):
        return None
    group_separator = digits["group"] or ("," if "," in digits["integer"] else "")  # Indian grouping captures none.
    integer_digits = digits["integer"].replace(group_separator, "")
    return NumberTokens(affixes, integer_digits, digits["fraction"] or "", exponent, group_separator, stripped != text)


def _parse_affixes(before: str, after: str) -> NumberAffixes | None:
    if not before and not after:
        return NumberAffixes()
    match = _AFFIXES.fullmatch(f"{before}#{after}")
    if not match or (match["prefix"] and match["suffix"]):
        return None
    signs = re.sub(_MINUS, "-", "{outer_open}{inner_open}#{inner_close}{outer_close}".format_map(match.groupdict("")))
    signs = "".join(signs.split())
    styles_by_signs: dict[str, NegativeStyle | None] = {
        "#": None,
        "+#": None,
        "-#": "$-1" if match["inner_open"] else "-$1",
        "(#)": "($1)",
        "#-": "$1-",
        "#CR": "-$1",
        "#DR": None,
    }
    if signs not in styles_by_signs:
        return None
    return NumberAffixes(before, after, match["prefix"] or "", match["suffix"] or "", styles_by_signs[signs])

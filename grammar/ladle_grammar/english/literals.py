"""Recognizes numbers and dates, in digits and in words."""

import calendar
import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal

from msgspec import Struct

from ladle_grammar.ast import UnquotedLiteral
from ladle_grammar.english.words import Word

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_NUMBERS |= {"twenty": "20", "thirty": "30", "forty": "40", "fifty": "50", "sixty": "60", "hundred": "100"}
_NUMBERS |= {"eighteen": "18", "seventy": "70", "eighty": "80", "ninety": "90", "thousand": "1000", "dozen": "12"}
_MULTIPLIERS = {"k": 1_000, "thousand": 1_000, "hundred": 100, "million": 1_000_000, "billion": 1_000_000_000}
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: index for index, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_DATE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>[0-9]{4})[-/.](?P<month>[0-9]{1,2})(?:[-/.](?P<day>[0-9]{1,2}))?",
        r"(?P<month>[a-z]+)(?: \.)?(?: (?P<day>[0-9]{1,2})(?:st|nd|rd|th)?)?(?: ,| of)? (?P<year>[0-9]{4})",
        r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?(?: of| -)? (?P<month>[a-z]+)(?: ,| -)? (?P<year>[0-9]{4})",
        # Day and month in digits are accepted only if their order is certain.
        r"(?P<day>1[3-9]|[23][0-9])[-/.](?P<month>[0-9]{1,2})[-/.](?P<year>[0-9]{4})",
        r"(?P<month>[0-9]{1,2})[-/.](?P<day>1[3-9]|[23][0-9])[-/.](?P<year>[0-9]{4})",
        r"q(?P<quarter>[1-4])(?: of)? (?P<year>[0-9]{4})",
        r"(?P<year>[0-9]{4})(?: -)? q(?P<quarter>[1-4])",
        r"(?P<quarter>first|second|third|fourth|last) quarter(?: of)? (?P<year>[0-9]{4})",
        r"(?P<half>first|second) half(?: of)? (?P<year>[0-9]{4})",
    )
]
_QUARTERS = {"first": "1", "second": "2", "third": "3", "fourth": "4", "last": "4"}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_CLOCK_TIME = re.compile(r"(1[0-2]|0?[1-9])(?::([0-5][0-9]))?([ap])m")
_MAX_DATE_WORDS = 5
_MAX_NUMBER_LENGTH = 40


class Period(Struct, frozen=True):
    """A range of days, with both ends."""

    first: dt.date
    last: dt.date


def find_literals(words: Sequence[Word], start: int) -> Iterator[tuple[str, int, object]]:
    """Yield the terminal, the end index and the value of each literal that begins at `words[start]`."""
    word = words[start]
    for end, text in _find_numbers(words, start):
        yield "NUMBER", end, UnquotedLiteral(text)
        if text.isdecimal():
            yield "INTEGER", end, int(text)
        elif text.endswith("%"):
            yield "PERCENT", end, UnquotedLiteral(text)
    if clock := _find_clock_time(words, start):
        yield "MOMENT", clock[0], UnquotedLiteral(clock[1])
    elif word.category == "moment":
        yield "MOMENT", start + 1, UnquotedLiteral(word.text.zfill(len("09:30")))
    if word.key in _ORDINALS:
        yield "ORDINAL", start + 1, _ORDINALS.index(word.key) + 1
    if ordinal := re.fullmatch(r"([0-9]{1,9})(?:st|nd|rd|th)", word.key):
        yield "ORDINAL", start + 1, int(ordinal[1])
    if percentile := re.fullmatch(r"p([0-9]{2})", word.key):
        yield "PERCENTILE", start + 1, int(percentile[1])
    if word.key in _MONTHS:
        yield "MONTH", start + 1, _MONTHS[word.key]
    for end in range(start + 1, min(start + _MAX_DATE_WORDS, len(words)) + 1):
        is_possible = words[end - 1].category in ("number", "date") or words[end - 1].key.startswith("q")
        if is_possible and (period := parse_period(" ".join(part.key for part in words[start:end]))):
            yield "PERIOD", end, period
    yield from (("PERIOD", end, period) for end, period in _find_yearless_periods(words, start))


def _find_yearless_periods(words: Sequence[Word], start: int) -> Iterator[tuple[int, Period]]:
    """Yield the end index and the value of a date that shares the next one's year, as in `March to May 2024`."""
    keys = [word.key for word in words[start : start + 2 * _MAX_DATE_WORDS]]
    for length in range(1, min(4, len(keys))):
        if keys[length] not in ("and", "or", "to", "through", "until", "-"):
            continue
        for end in range(length + 2, len(keys) + 1):
            later = parse_period(" ".join(keys[length + 1 : end]))
            period = later and parse_period(" ".join([*keys[:length], str(later.first.year)]))
            if later and period and period.first < later.first:
                yield start + length, period


def _find_clock_time(words: Sequence[Word], start: int) -> tuple[int, str] | None:
    """Return the end index and the 24-hour text of a time such as `2:30 pm` or `noon` that begins at `words[start]`."""
    if words[start].key == "noon":
        return start + 1, "12:00"
    for end in (start + 1, start + 2):
        if match := _CLOCK_TIME.fullmatch("".join(word.key for word in words[start:end])):
            return end, f"{int(match[1]) % 12 + 12 * (match[3] == 'p'):02}:{match[2] or '00'}"
    return None


def parse_period(text: str) -> Period | None:
    """Return the day, month or quarter that `text`, lower-case words joined by spaces, denotes."""
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATE_PATTERNS)), None)
    if match is None:
        return None
    parts, year = match.groupdict(), int(match["year"])
    with suppress(ValueError):
        if half := parts.get("half"):
            return make_month_period(year, 1, 6) if half == "first" else make_month_period(year, 7, 12)
        if quarter := parts.get("quarter"):
            last_month = 3 * int(_QUARTERS.get(quarter, quarter))
            return make_month_period(year, last_month - 2, last_month)
        month = _MONTHS.get(parts["month"]) or int(parts["month"])
        if parts["day"]:
            day = dt.date(year, month, int(parts["day"]))
            return Period(day, day)
        return make_month_period(year, month, month)
    return None


def make_month_period(year: int, first_month: int, last_month: int) -> Period:
    return Period(dt.date(year, first_month, 1), dt.date(year, last_month, calendar.monthrange(year, last_month)[1]))


def _find_numbers(words: Sequence[Word], start: int) -> Iterator[tuple[int, str]]:
    """Yield the end index and the canonical text of each number that begins at `words[start]`."""
    word = words[start]
    text = word.text if word.category == "number" else _NUMBERS.get(word.key, "")
    if thousands := re.fullmatch(r"([$€£¥]?[0-9]{1,9}(?:\.[0-9]{1,9})?)k", word.key):
        text = _scale_number(thousands[1], 1_000)
    if not text or len(text) > _MAX_NUMBER_LENGTH:
        return
    text = text.replace(",", "")
    yield start + 1, text
    suffix = words[start + 1].key if start + 1 < len(words) and text[-1].isdigit() else ""
    if suffix in ("percent", "%", "pct"):
        yield start + 2, f"{text}%"
    elif suffix in _MULTIPLIERS:
        yield start + 2, _scale_number(text, _MULTIPLIERS[suffix])


def _scale_number(text: str, multiplier: int) -> str:
    digits = text.lstrip("$€£¥")
    return f"{text.removesuffix(digits)}{(Decimal(digits) * multiplier).normalize():f}"


def is_format_code(text: str) -> bool:
    """Return whether `text` is a display format such as `#,##0` or `dd/mm/yyyy`, which nobody means as a name."""
    symbols = re.sub(r'(?i)"[^"]*"|\[[^\]]*\]|e[+-]|am/pm', "", text)
    is_number_format = "0" in symbols and not re.search(r"[^\W0_]", symbols)
    return is_number_format or bool(re.fullmatch(r"(?i)(d+|m+|yy+|h+|s+)([-/.:, ]+(d+|m+|yy+|h+|s+))+ ?", symbols))

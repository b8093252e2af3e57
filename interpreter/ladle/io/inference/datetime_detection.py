"""Detects the type and layouts of a column of dates or times from sample cells."""

import re
from collections.abc import Sequence
from functools import lru_cache

from ladle.io.inference.cell_parsers import SPACES, AmbiguityKind, CandidateParsers, CellParser
from ladle.io.inference.datetime_parsers import (
    FixedWidthTemporalParser,
    ShortTimeParser,
    TemporalParser,
)
from ladle.lazy_regex import compile_lazily
from ladle.plan.temporal_layouts import TemporalLayout
from ladle.plan.text_patterns import escape_regex
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import AWARE_DATETIME, DATE, DATETIME, TIME, TypeKind

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = ORDERS = ("day/month/year", "month/day/year", "year/month/day")

# English, German, French, Spanish, Italian, Portuguese and Dutch. No name denotes two different months.
_MONTH_NAMES = (
    "jan january januar jänner janvier janv enero ene gennaio gen janeiro januari",
    "feb february februar février févr febrero febbraio fevereiro fev februari",
    "mar march märz mär mrz mars marzo março maart mrt",
    "apr april avril avr abril abr aprile",
    "may mai mayo maggio mag maio mei",
    "jun june juni juin junio giugno giu junho",
    "jul july juli juillet juil julio luglio lug julho",
    "aug august août agosto ago augustus",
    "sep september sept septembre septiembre settembre set setembro",
    "oct october oktober okt octobre octubre ottobre ott outubro out",
    "nov november novembre noviembre novembro",
    "dec december dezember dez décembre déc diciembre dic dicembre dezembro",
)
_MONTH_ABBREVIATIONS = {name: names[:3] for names in _MONTH_NAMES for name in names.split()}
ENGLISH_NAMES_BY_MONTH = tuple(names.split()[: 1 if names.startswith("may") else 2] for names in _MONTH_NAMES)
_ENGLISH_MONTH_NAMES = {name for names in ENGLISH_NAMES_BY_MONTH for name in names}

_WEEKDAY = r"(?i:(?:mon|tues?|wed|wednes|thu|thurs?|fri|sat|satur|sun)(?:day)?)\.?,? "
_ORDINAL = "(?i:st|nd|rd|th|er)"
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"  # There is no year 0.
_MONTH_NAME = r"(?P<name>[^\W\d_]{3,10})"
# The groups are named after strftime directives. `a` and `b` are the day and the month in an undetermined order.
_DATES = tuple(
    compile_lazily(rf"(?P<weekday>{_WEEKDAY})?{date}(?![0-9])(?P<rest>.*)")
    for date in (
        r"(?P<Y>\d{4})(?P<sep1>[-/.])(?P<m>\d\d?)(?P<sep2>(?P=sep1))(?P<d>\d\d?)",
        r"(?P<Y>\d{4})(?P<sep1>年)(?P<m>\d\d?)(?P<sep2>月)(?P<d>\d\d?)(?P<end>日)",
        r"(?P<a>\d\d?)(?P<sep1>[-/.]|\. )(?P<b>\d\d?)(?P<sep2>(?P=sep1))(?P<Y>\d{4})",
        r"(?P<a>\d\d?)(?P<sep1>[-/])(?P<b>\d\d?)(?P<sep2>(?P=sep1))(?P<y>\d\d)",
        r"(?P<a>\d\d)(?P<sep1>\.)(?P<b>\d\d)(?P<sep2>\.)(?P<y>\d\d)",  # 1.2.20 could be a version number.
        rf"(?P<d>\d\d?)(?P<ordinal>{_ORDINAL})?(?P<sep1>[-/. ]?|\. | de | of ){_MONTH_NAME}"
        r"(?P<sep2>\.?(?:[-/ ]?|, | de ))(?P<Y>\d{4})",
        rf"(?P<d>\d\d?)(?P<sep1>[-/ ]){_MONTH_NAME}(?P<sep2>\.?[-/ ])(?P<y>\d\d)",
        rf"{_MONTH_NAME}(?P<sep1>\.?[-/ ] ?)(?P<d>\d\d?)(?P<ordinal>{_ORDINAL})?(?P<sep2>[-/ ]|, ?)(?P<Y>\d{{4}})",
        rf"(?P<Y>\d{{4}})(?P<sep1>[-/ ]){_MONTH_NAME}(?P<sep2>[-/ ])(?P<d>\d\d?)",
    )
)
_COMPACT_DATE = compile_lazily(r"(?P<Y>\d{4})(?P<m>\d\d)(?P<d>\d\d)(?![0-9])(?P<rest>.*)")
_MONTHS = tuple(
    compile_lazily(month)
    for month in (
        rf"{_MONTH_NAME}(?P<sep1>\.?(?:[-/ ]?|, | de ))(?P<Y>\d{{4}})",
        rf"(?P<Y>\d{{4}})(?P<sep1>[-/ ]){_MONTH_NAME}",
        r"(?P<Y>\d{4})(?P<sep1>[-/])(?P<m>\d\d?)",
        r"(?P<m>\d\d?)(?P<sep1>[-/])(?P<Y>\d{4})",
    )
)
# Matches every cell that `_MONTHS` does, and no full date.
MONTH_WITHOUT_DAY = r"^[^0-9]*(?:[0-9]{4}|[0-9]{4}[-/][0-9]{1,2}|[0-9]{1,2}[-/][0-9]{4})[^0-9]*$"
_TIME = compile_lazily(
    r"(?P<separator>T|,? +| at |)\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d+)?)?"
    r"(?P<meridiem>(?P<meridiem_space>[ \u202f]?)[AaPp](?:[Mm]|\. ?[Mm]\.))?"
    r"(?P<zone>(?P<zone_name> ?(?:Z|UTC|GMT)?)(?P<offset>[-+](?:\d\d(?::?\d\d)?|(?<=[A-Z].)\d(?::\d\d)?))?)"
)
_FIXED_WIDTH_SHAPE = compile_lazily(
    r"(9999[-/.]\d\d[-/.]\d\d|\d\d[-/.]\d\d[-/.]9999)([T ]\d\d:\d\d(:\d\d(\.\d{3}|\.\d{6})?)?(Z| UTC|\+\d\d:\d\d)?)?"
)
_DOTTED = compile_lazily(r"\D*\d+\.")
_MAX_CELL_LENGTH = 60
_UTC = "+00:00"
_LEADING_NUMBERS = compile_lazily(r"(?m)^[^0-9\n]*([0-9]{1,2})[-/.] ?([0-9]{1,2})[-/.] ?([0-9]+)")
# Maps a group of `_DATES` to its regex and its strftime directive.
_FIELDS = {"Y": (_YEAR, "%Y"), "y": ("[0-9]{2}", "%y"), "m": ("[0-9]{1,2}", "%-m"), "d": ("[0-9]{1,2}", "%-d")}
_FIELDS_BY_ORDER = {
    DAY_FIRST: {"a": "d", "b": "m"},
    MONTH_FIRST: {"a": "m", "b": "d"},
    YEAR_FIRST: {"a": "y", "b": "m", "y": "d"},
}


def detect_temporal_candidates(
    values: Sequence[str], shapes: Sequence[str], requested_type: str | None, explicit_order: str | None
) -> CandidateParsers | None:
    """Return the candidate parsers for the samples `values`, or None if they are not dates or times.

    `shapes` are their shapes (see `compute_shapes`). With a `requested_type`, samples that are invalid in that type
    are ignored. `explicit_order` is the date order that a clause gives.
    """
    is_lenient = bool(requested_type)
    if not is_lenient and (short_time_parser := _detect_short_times(shapes)):
        return CandidateParsers.from_parser(short_time_parser)
    day_first_layouts: dict[str, TemporalLayout] = {}
    for shape in shapes:
        layout = _detect_layout(shape, DAY_FIRST, is_lenient)
        if layout is None:
            if not requested_type:
                return None
        elif not requested_type or _can_convert(layout, requested_type, next(iter(day_first_layouts.values()), layout)):
            day_first_layouts[shape] = layout
    data_type = find_common_type(layout.type for layout in day_first_layouts.values())
    if requested_type and not (requested_type == "datetime" and data_type.is_timezone_aware):
        data_type = {"date": DATE, "datetime": DATETIME, "time": TIME}[requested_type]
    if data_type.kind is TypeKind.TEXT:
        return None

    ambiguous_shapes = [
        shape for shape, layout in day_first_layouts.items() if _detect_layout(shape, MONTH_FIRST, is_lenient) != layout
    ]
    dotted_shapes = set(filter(_DOTTED.match, ambiguous_shapes))
    are_all_dotted = len(dotted_shapes) == len(ambiguous_shapes)
    # Among other formats, dates with periods stay day first if they can, and are no evidence for the others' order.
    pinned_shapes: set[str] = set()
    if dotted_shapes and not are_all_dotted and DAY_FIRST in _find_possible_orders(list(filter(_DOTTED.match, values))):
        pinned_shapes = dotted_shapes

    def build_parser(order: str) -> CellParser:
        layouts = {
            shape: layout
            for shape in day_first_layouts
            if (layout := _detect_layout(shape, DAY_FIRST if shape in pinned_shapes else order, is_lenient))
        }
        fixed_width_parser = None if requested_type else _build_fixed_width_parser(layouts, values)
        return fixed_width_parser or TemporalParser(data_type, tuple(dict.fromkeys(layouts.values())))

    if not ambiguous_shapes:
        return CandidateParsers.from_parser(build_parser(DAY_FIRST))
    may_start_with_year = explicit_order == YEAR_FIRST or all(
        re.match(r"\D*\d\d-\d\d-\d\d(?!\d)", shape) for shape in ambiguous_shapes
    )
    parsers = {order: build_parser(order) for order in (ORDERS if may_start_with_year else (DAY_FIRST, MONTH_FIRST))}
    possible_orders = _find_possible_orders([value for value in values if not (pinned_shapes and _DOTTED.match(value))])
    preferred_order = DAY_FIRST if are_all_dotted else None
    return CandidateParsers(parsers, AmbiguityKind.DATE_ORDER, possible_orders & set(parsers), preferred_order)


def _detect_short_times(shapes: Sequence[str]) -> ShortTimeParser | None:
    """Return a parser if all `shapes` are hours and minutes, and the hours are all padded or all unpadded."""
    if set(shapes) <= {"0:09", "0:99", "9:09", "9:99", "99:09", "99:99"}:
        return ShortTimeParser(has_padded_hours=False)
    if set(shapes) <= {"09:09", "09:99", "99:09", "99:99"}:
        return ShortTimeParser(has_padded_hours=True)
    return None


def _can_convert(layout: TemporalLayout, requested_type: str, first_layout: TemporalLayout) -> bool:
    """Return whether `layout` suits `requested_type`, and has a time zone exactly if `first_layout` has one."""
    is_same_family = (layout.type == TIME) == (requested_type == "time")
    return is_same_family and layout.type.is_timezone_aware == first_layout.type.is_timezone_aware


def _find_possible_orders(values: Sequence[str]) -> frozenset[str]:
    """Return the orders under which the day and month of all `values` are in range, ignoring invalid values."""
    possible_orders = frozenset(ORDERS)
    for first_text, second_text, last_text in set(_LEADING_NUMBERS.findall("\n".join(values))):
        first, second = int(first_text), int(second_text)
        is_in_range = {
            DAY_FIRST: 0 < first <= 31 and 0 < second <= 12,
            MONTH_FIRST: 0 < first <= 12 and 0 < second <= 31,
            YEAR_FIRST: 0 < second <= 12 and len(last_text) == 2 and 0 < int(last_text) <= 31,
        }
        if valid_orders := {order for order in ORDERS if is_in_range[order]}:
            possible_orders &= valid_orders
    return possible_orders


def _build_fixed_width_parser(layouts: dict[str, TemporalLayout], values: Sequence[str]) -> CellParser | None:
    """Return a parser if all the shapes in `layouts` have one numeric layout and one width, and any offset is UTC."""
    is_uniform = len(set(layouts.values())) == 1 and len(set(map(len, layouts))) == 1
    if not is_uniform or not all(map(_FIXED_WIDTH_SHAPE.fullmatch, layouts)):
        return None
    shape, layout = next(iter(layouts.items()))
    if "%#z" in layout.format and not all(value.endswith(_UTC) for value in values if len(value) == len(shape)):
        return None
    strftime_format = layout.format.replace("%-", "%").replace("%#z", _UTC)
    if fraction := re.search(r":\d\d\.(\d+)", shape):
        strftime_format = strftime_format.replace("%.f", f".%{len(fraction[1])}f")
    return FixedWidthTemporalParser(layout.type, strftime_format)


@lru_cache(maxsize=4096)
def _detect_layout(shape: str, order: str, is_lenient: bool) -> TemporalLayout | None:
    """Return the layout of `shape` under the date `order`. `is_lenient` also accepts 20200131 and Feb-2019."""
    stripped = shape.strip(SPACES)
    if len(stripped) > _MAX_CELL_LENGTH or not any(map(str.isdigit, stripped)):
        return None
    date_regexes = (*_DATES, _COMPACT_DATE) if is_lenient else _DATES
    date = next(filter(None, (regex.fullmatch(stripped) for regex in date_regexes)), None)
    layout = _build_date_layout(date, order) if date else TemporalLayout("", "", TIME)
    if layout and (time_text := date["rest"] if date else stripped):
        layout = _append_time_layout(layout, time_text)
    if layout is None and is_lenient:
        layout = _detect_month_layout(stripped)
    if layout is None:
        return None
    if stripped == shape:
        return layout._replace(pattern=f"^{layout.pattern}$")
    trim = (f"^[{SPACES}]+|[{SPACES}]+$", "")
    return layout._replace(pattern=f"^[{SPACES}]*{layout.pattern}[{SPACES}]*$", rewrites=(trim, *layout.rewrites))


def _detect_month_layout(shape: str) -> TemporalLayout | None:
    """Return the layout that reads a month and a year as the month's first day."""
    month = next(filter(None, (regex.fullmatch(shape) for regex in _MONTHS)), None)
    layout = _build_date_layout(month, DAY_FIRST) if month else None
    return layout and layout._replace(format=f"{layout.format} %d", rewrites=(*layout.rewrites, ("$", " 01")))


def _build_date_layout(date: re.Match[str], order: str) -> TemporalLayout | None:
    """Return the layout for a match of `_DATES`, or None if it has an unknown month or cannot have this `order`."""
    groups = {name: text for name, text in date.groupdict().items() if text and name != "rest"}
    fields = _FIELDS_BY_ORDER[order] if "a" in groups else {}
    if fields and order == YEAR_FIRST and "y" not in groups:
        return None
    pattern, strftime_format, rewrites = "", "", []
    for name, text in groups.items():
        regex, directive = _FIELDS.get(fields.get(name, name), (escape_regex(text), text))
        if name == "weekday":
            regex, directive = _WEEKDAY, ""
            rewrites.append((f"^{_WEEKDAY}", ""))
        elif name == "ordinal":
            regex, directive = _ORDINAL, ""
            rewrites.append((f"([0-9]){_ORDINAL}", "${1}"))
        elif name == "name":
            month = text.lower()
            if month not in _MONTH_ABBREVIATIONS:
                return None
            regex, directive = f"(?i:{'|'.join(sorted(_ENGLISH_MONTH_NAMES))})", "%B"
            if month not in _ENGLISH_MONTH_NAMES:
                regex = f"(?i:{month})"
                rewrites.append((regex, _MONTH_ABBREVIATIONS[month]))
        pattern += regex
        strftime_format += directive
    return TemporalLayout(pattern, strftime_format, DATE, tuple(rewrites))


def _append_time_layout(date_layout: TemporalLayout, time_text: str) -> TemporalLayout | None:
    """Extend `date_layout`, which is empty for a time without a date, to also match the shape `time_text`."""
    time = _TIME.fullmatch(time_text)
    has_date = date_layout.type == DATE
    if not time or bool(time["separator"]) != has_date or (time["zone"] and not has_date) or time["zone"] == " ":
        return None
    hour_directive = "%-I" if time["meridiem"] else "%-H"
    pattern = f"{date_layout.pattern}{time['separator']}[0-9]{{1,2}}:[0-9]{{2}}"
    strftime_format = f"{date_layout.format}{time['separator']}{hour_directive}:%M"
    rewrites = list(date_layout.rewrites)
    if time["seconds"]:
        pattern += ":[0-5][0-9]"
        strftime_format += ":%S"
    if time["fraction"]:
        pattern += escape_regex(time["fraction"][0]) + "[0-9]{1,6}0{0,3}"  # At most microsecond precision.
        strftime_format += "%.f"
        if time["fraction"][0] == ",":
            rewrites.append(("(:[0-9]{2}),", "${1}."))
    if time["meridiem"]:
        is_dotted = "." in time["meridiem"]
        pattern += time["meridiem_space"] + (r"[AaPp]\. ?[Mm]\." if is_dotted else "[AaPp][Mm]")
        strftime_format += time["meridiem_space"] + "%p"
        if is_dotted:
            rewrites.append((r"([AaPp])\. ?([Mm])\.", "${1}${2}"))
    pattern += time["zone_name"]
    strftime_format += time["zone_name"]
    if time["offset"]:
        has_zone_name = bool(time["zone_name"].strip())  # After a name the hour may have one digit, as in `GMT+1`.
        pattern += "[-+](?:[0-9]{2}(?::?[0-9]{2})?" + ("|[0-9](?::[0-9]{2})?)" if has_zone_name else ")")
        strftime_format += "%#z"
        if has_zone_name:
            rewrites.append(("([A-Z][-+])([0-9](?::[0-9]{2})?)$", "${1}0${2}"))
    data_type = DATETIME if has_date else TIME
    return TemporalLayout(pattern, strftime_format, AWARE_DATETIME if time["zone"] else data_type, tuple(rewrites))

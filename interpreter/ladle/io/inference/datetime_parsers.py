"""Cell parsers for dates and times."""

import datetime as dt
import re
from typing import override

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.io.inference.cell_parsers import CellParser, matches_regex
from ladle.plan.date_patterns import to_strftime_format
from ladle.plan.expressions import (
    Call,
    Constant,
    Expr,
    Op,
    make_call,
    make_is_not_null,
    make_predicate,
    make_text,
)
from ladle.plan.predicates import build_conjunction
from ladle.plan.temporal_layouts import TemporalLayout, parse_with_layouts
from ladle.plan.text_patterns import escape_regex
from ladle.plan.types import DATE, DATETIME, TIME, DataType, TypeKind

_MIN_YEAR = 1000  # Engines accept fewer than four digits for `%Y`, so an earlier year indicates a misparse.
_FIXED_WIDTH_FIELDS = {"%Y": "[1-9][0-9]{3}", "%S": "[0-5][0-9]"} | {f"%{n}f": f"[0-9]{{{n}}}" for n in range(1, 10)}
_ISO_DATE = TemporalLayout("^[0-9]{4}-[0-9]{2}-[0-9]{2}$", "%Y-%m-%d", DATE)
_ISO_DATETIME = TemporalLayout("^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:]{8}$", "%Y-%m-%d %H:%M:%S", DATETIME)


class TemporalParser(CellParser, frozen=True):
    """Parses each cell with the first of `layouts` that matches it."""

    type: DataType
    layouts: tuple[TemporalLayout, ...]

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        return parse_with_layouts(text, self.layouts, self.type)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return make_is_not_null(value)


class ShortTimeParser(CellParser, frozen=True):
    """Hours and minutes in one layout, which the type records so that `Save` writes them unchanged."""

    has_padded_hours: bool

    @property
    def type(self) -> DataType:
        return replace(TIME, time_layout="HH:mm" if self.has_padded_hours else "H:mm")

    @property
    def layout(self) -> TemporalLayout:
        hours = "[01][0-9]" if self.has_padded_hours else "1?[0-9]"
        return TemporalLayout(f"^(?:{hours}|2[0-3]):[0-5][0-9]$", "%-H:%M", self.type)

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        return self.layout.parse(text)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return make_is_not_null(value)


class FixedWidthTemporalParser(CellParser, frozen=True):
    """One format of constant width, as programs write."""

    type: DataType
    format: str

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        return Call(Op.PARSE_TEMPORAL, (text,), self.type, self.format)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        # Engines also accept a sign or spaces before a field, and parse a leap second as the next minute.
        pattern = re.sub(
            "%[0-9]?.", lambda field: _FIXED_WIDTH_FIELDS.get(field[0], "[0-9]{2}"), escape_regex(self.format)
        )
        return build_conjunction([make_is_not_null(value), matches_regex(text, f"^{pattern}$")])


class ExplicitFormatParser(CellParser, frozen=True):
    """Parses with a `format` that the user gave. An omitted day or month is 1, and omitted minutes are 0."""

    type: DataType
    format: str
    iso_layouts: tuple[TemporalLayout, ...] = ()  # Tried before `format`.

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        defaults = self._get_omitted_fields()
        suffix = "".join(f" {value}" for value in defaults.values())
        completed_text = make_call(Op.CONCAT, make_call(Op.STRIP, text), make_text(suffix))
        value = Call(Op.PARSE_TEMPORAL, (completed_text,), self.type, " ".join([self.format, *defaults]))
        if not self.iso_layouts:
            return value
        return make_call(Op.COALESCE, parse_with_layouts(text, self.iso_layouts, self.type), value)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return make_is_not_null(value) if self.type.kind is TypeKind.TIME else _has_full_year(value)

    def _get_omitted_fields(self) -> dict[str, str]:
        """Return the default text of each directive that an engine requires and `format` lacks."""
        directives = self.format.replace("%%", "").replace("%-", "%")
        defaults = {}
        if self.type.kind is not TypeKind.TIME:
            if "%d" not in directives:
                defaults["%d"] = "01"
            if not any(month in directives for month in ("%m", "%b", "%B")):
                defaults["%m"] = "01"
        if ("%H" in directives or "%I" in directives) and "%M" not in directives:
            defaults["%M"] = "00"
        return defaults


def build_explicit_parser(type_name: str, pattern: str, *, accepts_iso: bool = False) -> ExplicitFormatParser:
    """Return the parser for a `pattern` such as "DD.MM.YYYY". A date pattern with an hour gives a datetime.

    With `accepts_iso`, it also parses ISO 8601, unless `pattern` has that shape with the day before the month.
    """
    strftime_format = to_strftime_format(pattern)
    has_year = "%Y" in strftime_format or "%y" in strftime_format
    has_hour = "H" in strftime_format or "I" in strftime_format
    if type_name not in ("date", "datetime", "time"):
        raise LadleError(
            "`written as` is for dates and times.",
            "For numbers, add `with decimal commas`.",
            code=ErrorCode.INVALID_ARGUMENT,
            at=pattern,
        )
    if not (has_hour if type_name == "time" else has_year):
        field, example = ("hour", "HH:mm") if type_name == "time" else ("year", "DD.MM.YYYY")
        raise LadleError(
            f'"{pattern}" has no {field}.', f'Write it like "{example}".', code=ErrorCode.INVALID_ARGUMENT, at=pattern
        )
    data_type = TIME if type_name == "time" else DATETIME if has_hour else DATE
    if not accepts_iso or strftime_format.replace("%-", "%").startswith("%Y-%d"):
        return ExplicitFormatParser(data_type, strftime_format)
    return ExplicitFormatParser(data_type, strftime_format, (_ISO_DATE, _ISO_DATETIME) if has_hour else (_ISO_DATE,))


def _has_full_year(value: Expr) -> Expr:
    zone = dt.UTC if value.type.is_timezone_aware else None
    minimum = dt.date(_MIN_YEAR, 1, 1) if value.type == DATE else dt.datetime(_MIN_YEAR, 1, 1, tzinfo=zone)
    return make_predicate(Op.LESS_OR_EQUAL, Constant(minimum, value.type), value)

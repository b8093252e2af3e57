"""Scalar functions of dates and times. A timezone-aware datetime is evaluated in UTC."""

from decimal import Decimal

from ladle.compiler.arguments import Argument, coerce_temporal_literals
from ladle.compiler.functions.registry import register_function
from ladle.engines.validation import validate_time_zone
from ladle.plan import arithmetic, temporal
from ladle.plan.casting import cast_to
from ladle.plan.expressions import Call, Expr, Op, make_call, make_null, make_number
from ladle.plan.predicates import can_compare
from ladle.plan.types import DATE, DATETIME, TypeKind

_TIME_PARTS = ("hour", "minute", "second")
_MONTHS_PER_PERIOD = {"year": 12, "quarter": 3, "month": 1}


@register_function("date")
def _compile_date(name: str, year: Argument, month: Argument | None = None, day: Argument | None = None) -> Expr:
    """Compile `date(year, month, day)` or an overload: `date(datetime)`, `date(text)`, `date(text, pattern)`."""
    if month is not None and day is not None:
        return Call(Op.MAKE_DATE, tuple(part.require_integer(name) for part in (year, month, day)), DATE)
    value, pattern = year, month
    if pattern is None and value.type.has_date:
        return temporal.extract_date(value.expr)
    from ladle.io.inference import parse_with_pattern  # Imported on demand, to keep start-up fast.

    text = value.coerce_to_text(name)
    return parse_with_pattern(text, "date", "YYYY-MM-DD" if pattern is None else pattern.require_constant_text(name))


@register_function("datetime")
def _compile_datetime(name: str, date: Argument, time: Argument) -> Expr:
    day = temporal.extract_date(date.require_temporal(name))
    if time.type.kind is TypeKind.NONE:
        return make_null(DATETIME)
    if time.type.kind is not TypeKind.TIME:
        hint = f"Type time({time})." if time.type.kind is TypeKind.DATETIME else time.suggest_conversion("time")
        raise time.make_type_error(f"`{name}` needs a time of day", hint)
    return temporal.combine_date_and_time(day, time.expr)


@register_function("time")
def _compile_time(name: str, datetime: Argument) -> Expr:
    return temporal.extract_time(datetime.require_temporal(name, allow_time=True))


@register_function("local_time")
def _compile_local_time(name: str, datetime: Argument, zone: Argument) -> Expr:
    zone_name = zone.require_constant_text(name)
    validate_time_zone(zone_name)
    if datetime.type.kind is TypeKind.NONE:
        return make_null(DATETIME)
    if not datetime.type.is_timezone_aware:
        hint = "To move it by a fixed time: Time + 2 hours"
        raise datetime.make_type_error(f"`{name}` needs a datetime with a zone", hint)
    return Call(Op.IN_ZONE, (datetime.expr,), DATETIME, str(zone_name))


@register_function("year", "quarter", "month", "week", "day", "weekday", *_TIME_PARTS)
def _compile_date_part(name: str, date: Argument) -> Expr:
    value = date.require_temporal(name, allow_time=name in _TIME_PARTS)
    if name in _TIME_PARTS and value.type.kind is TypeKind.DATE:
        value = cast_to(value, DATETIME)
    return temporal.extract_date_part(value, name)


@register_function("day_of_year")
def _compile_day_of_year(name: str, date: Argument) -> Expr:
    value = date.require_temporal(name)
    elapsed_days = temporal.count_days_between(_truncate_to_period(value, "year"), value)
    return arithmetic.add_numbers(elapsed_days, make_number(1))


@register_function("start_of_year", "start_of_quarter", "start_of_month", "start_of_week")
def _compile_start_of_period(name: str, date: Argument) -> Expr:
    return _truncate_to_period(date.require_temporal(name), name.removeprefix("start_of_"))


@register_function("start_of_hour")
def _compile_start_of_hour(name: str, time: Argument) -> Expr:
    return temporal.truncate_to_interval(time.require_temporal(name, allow_time=True), 1, "hour")


@register_function("end_of_year", "end_of_quarter", "end_of_month")
def _compile_end_of_period(name: str, date: Argument) -> Expr:
    period = name.removeprefix("end_of_")
    start = _truncate_to_period(date.require_temporal(name), period)
    next_start = make_call(Op.ADD_MONTHS, start, make_number(_MONTHS_PER_PERIOD[period]))
    return temporal.add_interval(next_start, make_number(-1), "day")


@register_function("years_between", "months_between")
def _compile_months_between(name: str, start: Argument, end: Argument) -> Expr:
    start, end = coerce_temporal_literals([start, end])
    months = temporal.count_months_between(start.require_temporal(name), end.require_temporal(name))
    return months if name == "months_between" else temporal.divide_toward_zero(months, 12)


@register_function("days_between")
def _compile_days_between(name: str, start: Argument, end: Argument) -> Expr:
    start, end = coerce_temporal_literals([start, end])
    return temporal.count_days_between(start.require_temporal(name), end.require_temporal(name))


@register_function("hours_between", "minutes_between", "seconds_between")
def _compile_time_between(name: str, start: Argument, end: Argument) -> Expr:
    start, end = coerce_temporal_literals([start, end])
    if not can_compare(start.type, end.type):
        raise end.make_type_error(f"{start} is {start.type}")
    microseconds = temporal.count_microseconds_between(
        start.require_temporal(name, allow_time=True), end.require_temporal(name, allow_time=True)
    )
    if name == "seconds_between":  # Multiplication keeps the result exact; division would give a float.
        return arithmetic.multiply_numbers(microseconds, make_number(Decimal("0.000001")))
    unit = name.removesuffix("s_between")
    return arithmetic.divide_numbers(microseconds, make_number(temporal.MICROSECONDS_PER_UNIT[unit]))


def _truncate_to_period(value: Expr, period: str) -> Expr:
    return make_call(Op.START_OF, temporal.extract_date(value), option=period)

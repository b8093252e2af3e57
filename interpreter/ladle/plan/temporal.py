"""Arithmetic on temporal values: dates, datetimes and times."""

import datetime as dt

from ladle.errors import ErrorCode, LadleError
from ladle.plan.arithmetic import add_numbers, divide_numbers, multiply_numbers, round_number, truncate_number
from ladle.plan.casting import cast_to
from ladle.plan.expressions import Call, Expr, Op, make_call, make_if, make_null, make_number
from ladle.plan.predicates import build_comparison, build_conjunction
from ladle.plan.types import DATE, DATETIME, TIME, DataType, TypeKind, make_integer_type

MICROSECONDS_PER_DAY = 86_400_000_000
MICROSECONDS_PER_UNIT = {
    "second": 10**6,
    "minute": 60 * 10**6,
    "hour": 3_600 * 10**6,
    "day": MICROSECONDS_PER_DAY,
    "week": 7 * MICROSECONDS_PER_DAY,
}
_MONTHS_PER_UNIT = {"month": 1, "year": 12}
_MIN_EPOCH_DAY, _MAX_EPOCH_DAY = ((day - dt.date(1970, 1, 1)).days for day in (dt.date.min, dt.date.max))
_FIRST_MONDAY = 4  # In days since 1970-01-01.
_MAX_MONTHS = 120_000


def to_ticks(value: Expr) -> Expr:
    """Return `value` as an integer: days for a date, and otherwise microseconds."""
    return Call(Op.TO_TICKS, (value,), make_integer_type(7 if value.type.kind is TypeKind.DATE else 18))


def to_microseconds(value: Expr) -> Expr:
    return to_ticks(cast_to(value, DATETIME) if value.type.kind is TypeKind.DATE else value)


def extract_date(value: Expr) -> Expr:
    return cast_to(value, DATE)


def count_days_between(start: Expr, end: Expr) -> Expr:
    return add_numbers(to_ticks(extract_date(end)), to_ticks(extract_date(start)), Op.SUBTRACT)


def count_months_between(start: Expr, end: Expr) -> Expr:
    """Return the number of completed months, as for an age. It is negative if `end` precedes `start`."""

    def to_ordinal(value: Expr) -> Expr:
        """Count in 32nds of a month, so that the day of the month only breaks ties."""
        year_months = multiply_numbers(extract_date_part(value, "year"), make_number(12))
        months = add_numbers(year_months, extract_date_part(value, "month"))
        return add_numbers(multiply_numbers(months, make_number(32)), extract_date_part(value, "day"))

    return divide_toward_zero(add_numbers(to_ordinal(end), to_ordinal(start), Op.SUBTRACT), 32)


def divide_toward_zero(dividend: Expr, divisor: int) -> Expr:
    """Return the truncated integer quotient. `dividend` must be small enough to be exact as a float."""
    return Call(Op.CAST, (truncate_number(divide_numbers(dividend, make_number(divisor)), 0),), dividend.type)


def extract_date_part(value: Expr, name: str) -> Expr:
    return Call(Op.DATE_PART, (value,), make_integer_type(4), name)


def extract_time(value: Expr) -> Expr:
    return _to_time_of_day(to_microseconds(value))


def combine_date_and_time(date: Expr, time: Expr) -> Expr:
    return Call(Op.FROM_TICKS, (_add_ticks(to_microseconds(date), to_microseconds(time)),), DATETIME)


def truncate_to_interval(value: Expr, amount: int, unit: str) -> Expr:
    """Return the start of the period of `amount` of `unit` that has `value`. Periods of days or more give a date.

    Months and years count from the year 0, weeks from Monday 1970-01-05, and other units from 1970-01-01.
    """
    if unit in _MONTHS_PER_UNIT:
        year_months = multiply_numbers(extract_date_part(value, "year"), make_number(12))
        months = add_numbers(year_months, add_numbers(extract_date_part(value, "month"), make_number(-1)))
        excess = make_call(Op.REMAINDER, months, make_number(amount * _MONTHS_PER_UNIT[unit]))
        month_start = make_call(Op.START_OF, extract_date(value), option="month")
        return add_interval(month_start, make_call(Op.NEGATE, excess), "month")
    length = amount * MICROSECONDS_PER_UNIT[unit]
    if unit in ("day", "week"):
        days = to_ticks(extract_date(value))
        elapsed_days = add_numbers(days, make_number(-_FIRST_MONDAY)) if unit == "week" else days
        excess = make_call(Op.REMAINDER, elapsed_days, make_number(length // MICROSECONDS_PER_DAY))
        return _from_ticks(make_call(Op.SUBTRACT, days, excess), DATE)
    ticks = to_microseconds(value)
    remainder = make_call(Op.REMAINDER, ticks, make_number(length))
    result_type = DATETIME if value.type.kind is TypeKind.DATE else value.type
    return Call(Op.FROM_TICKS, (make_call(Op.SUBTRACT, ticks, remainder),), result_type)


def add_interval(value: Expr, amount: Expr, unit: str) -> Expr:
    """Add `amount` of `unit` to `value`. A time wraps around midnight. A date outside the years 1 to 9999 is null."""
    type_ = value.type
    if TypeKind.NONE in (type_.kind, amount.type.kind):
        return make_null(type_)
    is_integer = amount.type.kind is TypeKind.INTEGER
    if unit in _MONTHS_PER_UNIT:
        if not is_integer or type_.kind is TypeKind.TIME:
            raise LadleError(f"Only whole {unit}s can be added, and only to a date.", code=ErrorCode.TYPE_MISMATCH)
        months = multiply_numbers(amount, make_number(_MONTHS_PER_UNIT[unit]))
        months = _mask_out_of_range(months, -_MAX_MONTHS, _MAX_MONTHS)
        return _from_ticks(to_ticks(make_call(Op.ADD_MONTHS, value, months)), type_)
    unit_microseconds = MICROSECONDS_PER_UNIT[unit]
    if type_.kind is TypeKind.DATE and is_integer and unit_microseconds >= MICROSECONDS_PER_DAY:
        days = multiply_numbers(amount, make_number(unit_microseconds // MICROSECONDS_PER_DAY))
        return _from_ticks(add_numbers(to_ticks(value), days), DATE)
    offset = round_number(multiply_numbers(amount, make_number(unit_microseconds)), 0)
    ticks = _add_ticks(to_microseconds(value), offset)
    if type_.kind is TypeKind.TIME:
        return _to_time_of_day(ticks)
    return _from_ticks(ticks, DATETIME if type_.kind is TypeKind.DATE else type_)


def count_microseconds_between(start: Expr, end: Expr) -> Expr:
    # The years 1 to 9999 span 18 digits of microseconds, so the difference needs no wider type.
    return make_call(Op.SUBTRACT, to_microseconds(end), to_microseconds(start))


def _add_ticks(ticks: Expr, offset: Expr) -> Expr:
    """Add without widening where possible: two 18-digit integers sum within 64 bits, and the caller bounds the sum."""
    return make_call(Op.ADD, ticks, offset) if offset.type.is_int64 else add_numbers(ticks, offset)


def _to_time_of_day(ticks: Expr) -> Expr:
    since_midnight = make_call(Op.REMAINDER, ticks, cast_to(make_number(MICROSECONDS_PER_DAY), ticks.type))
    return Call(Op.FROM_TICKS, (cast_to(since_midnight, make_integer_type()),), TIME)


def _from_ticks(ticks: Expr, type_: DataType) -> Expr:
    """Convert `ticks` to `type_`, with null outside the years 1 to 9999."""
    ticks_per_day = 1 if type_.kind is TypeKind.DATE else MICROSECONDS_PER_DAY
    minimum, maximum = _MIN_EPOCH_DAY * ticks_per_day, (_MAX_EPOCH_DAY + 1) * ticks_per_day - 1
    return Call(Op.FROM_TICKS, (_mask_out_of_range(ticks, minimum, maximum),), type_)


def _mask_out_of_range(value: Expr, minimum: int, maximum: int) -> Expr:
    """Return `value` as a 64-bit integer, with null outside `minimum` to `maximum` inclusive."""
    if not value.type.is_int64:
        value = Call(Op.TRY_CAST, (value,), make_integer_type())
    bounds = [
        build_comparison(Op.LESS_OR_EQUAL, make_number(minimum), value),
        build_comparison(Op.LESS_OR_EQUAL, value, make_number(maximum)),
    ]
    return make_if(build_conjunction(bounds), value)

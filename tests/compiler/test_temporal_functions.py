import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, evaluate_formula, get_message, run_steps

TIMES = (
    "t,z,d,h,e|2020-01-31 17:00:00,2020-01-31T23:30:00-05:00,2020-01-31,17:00,"
    "|1960-03-01 00:10:01.5,2020-07-01T00:00:00Z,,00:30,"
)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("t + 1 months", ["2020-02-29 17:00:00", "1960-04-01 00:10:01.5"]),
        ("d + 36 hours", ["2020-02-01 12:00:00", ""]),
        ("d + 1", ["2020-02-01", ""]),
        ("d + h", ["2020-01-31 17:00:00", ""]),
        ('d - "2020-01-01"', ["30", ""]),
        ("h - 1 hours", ["16:00:00", "23:30:00"]),
        ("z - 90 seconds", ["2020-02-01 04:28:30+00:00", "2020-06-30 23:58:30+00:00"]),
        ("t + 99999999999999999999 days", ["", ""]),
        ("e + 1 days", ["", ""]),
        ("year(e)", ["", ""]),
        ("time(t)", ["17:00:00", "00:10:01.5"]),
        ("date(z)", ["2020-02-01", "2020-07-01"]),
        ('date("31.01.2020", "DD.MM.YYYY")', ["2020-01-31"] * 2),
        ('local_time(z, "Europe/Berlin")', ["2020-02-01 05:30:00", "2020-07-01 02:00:00"]),
        ("start_of_hour(t)", ["2020-01-31 17:00:00", "1960-03-01 00:00:00"]),
        ("start_of_quarter(t)", ["2020-01-01", "1960-01-01"]),
        ("end_of_quarter(t)", ["2020-03-31", "1960-03-31"]),
        ("end_of_year(t)", ["2020-12-31", "1960-12-31"]),
        ('years_between(t, "2021-01-30")', ["0", "60"]),
        ("months_between(2021-01-30, t)", ["-11", "-730"]),
        ("minutes_between(h, 18:00)", ["60", "1050"]),
        ("hours_between(z, 2020-02-01)", ["-4.5", "-3624"]),
        ("seconds_between(1960-03-01, t)", ["1890925200", "601.5"]),
        ('format(t, "ddd D MMM YY, h:mm AM/PM")', ["Fri 31 Jan 20, 5:00 PM", "Tue 1 Mar 60, 12:10 AM"]),
        ('coalesce(d, "2020-05-01") + 1 days', ["2020-02-01", "2020-05-02"]),
        ("z > 2020-02-02", ["false", "true"]),
        ("t is after 2020-01-31", ["true", "false"]),
    ],
)
def test_temporal_formula_gives_expected_values(formula, expected):
    assert evaluate_formula(formula, TIMES) == expected


@given(st.lists(st.dates(dt.date(1700, 1, 1), dt.date(2300, 1, 1)), min_size=1, max_size=20))
def test_calendar_functions_match_python(days):
    references = {
        "year(d)": lambda d: d.year,
        "quarter(d)": lambda d: (d.month + 2) // 3,
        "week(d)": lambda d: d.isocalendar().week,
        "weekday(d)": lambda d: d.isoweekday(),
        "day_of_year(d)": lambda d: d.timetuple().tm_yday,
        "start_of_week(d)": lambda d: d - dt.timedelta(d.weekday()),
        "start_of_month(d)": lambda d: d.replace(day=1),
        "end_of_month(d)": lambda d: (d.replace(day=1) + dt.timedelta(31)).replace(day=1) - dt.timedelta(1),
        "days_between(2000-01-01, d)": lambda d: (d - dt.date(2000, 1, 1)).days,
        "years_between(1600-06-15, d)": lambda d: d.year - 1600 - ((d.month, d.day) < (6, 15)),
    }
    result = run_steps("\n".join(f"Create [{text}] as {text}" for text in references), "|".join(["d", *map(str, days)]))
    for formula, reference in references.items():
        assert result.get_column(formula) == [str(reference(day)) for day in days], formula


def test_invalid_date_parts_give_missing():
    parts = [
        (y, m, d) for y in (0, 1900, 2000, 2023, 2024, 10000) for m in range(14) for d in (0, 1, 28, 29, 30, 31, 32)
    ]

    def format_date(*numbers):
        try:
            return str(dt.date(*numbers))
        except ValueError:
            return ""

    table = "|".join(["y,m,d", *(f"{y},{m},{d}" for y, m, d in parts)])
    assert evaluate_formula("date(y, m, d)", table) == [format_date(*date_parts) for date_parts in parts]


@pytest.mark.parametrize(
    ("formula", "code", "message"),
    [
        ("z > t", ErrorCode.TYPE_MISMATCH, "local_time"),
        ("t - t", ErrorCode.TYPE_MISMATCH, "seconds_between"),
        ('local_time(z, "Berlin")', ErrorCode.INVALID_ARGUMENT, "no time zone"),
        ('local_time(t, "UTC")', ErrorCode.TYPE_MISMATCH, "needs a datetime with a zone"),
        ("d + 1.5 months", ErrorCode.TYPE_MISMATCH, "Only whole months"),
        ("d > 2020-02-30", ErrorCode.INVALID_VALUE, "no such date"),
        ('format(d, "QQ")', ErrorCode.INVALID_ARGUMENT, "not a part of a date pattern"),
    ],
)
def test_invalid_temporal_formula_is_rejected(formula, code, message):
    error = capture_step_error(f"Create c as {formula}", TIMES)
    assert error.code is code
    assert message in get_message(error)

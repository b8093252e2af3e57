"""The steps that add, reorder or rewrite rows match plain-list models on every engine, in memory and spilled."""

import calendar
import datetime as dt
from decimal import Decimal
from random import Random

import polars as pl
import pytest

from ladle.compiler.context import CompileContext, InputDataset
from ladle.compiler.dispatch import evaluate_step
from ladle.io.dtype_mapping import convert_frame
from ladle_grammar.parser import parse_sentence

SCHEMA = {"Id": pl.Int64, "Group": pl.String, "Tags": pl.String, "Count": pl.Int64, "Day": pl.Date}
FIRST_DAY = dt.date(1969, 10, 31)


@pytest.fixture(params=[(1, 0), (2, 1), (3, 60)], ids=lambda parameter: f"{parameter[1]} rows")
def rows(request):
    seed, row_count = request.param
    random = Random(seed)

    def generate_row(index):
        tags = "".join(random.choices(["a", "é", " ", "::", ":", "\u200b"], k=random.randrange(6))) or None
        day = random.choice([None, *(FIRST_DAY + dt.timedelta(random.randrange(0, 400, 9)) for _ in range(9))])
        return index, random.choice([*"abcdefghi", None]), tags, random.randrange(5), day

    return [generate_row(index) for index in range(row_count)]


def evaluate_sentence(engine, sentence, rows=()):
    table = convert_frame(pl.DataFrame(list(rows), SCHEMA, orient="row"))
    context = CompileContext(engine, {None: InputDataset("A", 1, table)}, {})
    return engine.collect(evaluate_step(parse_sentence(sentence), context)).rows()


def split_tags(tags):
    return [part.strip(" \u200b") or None for part in (tags or "").split("::")]


def add_months(day, month_count):
    year, month = divmod(day.year * 12 + day.month - 1 + month_count, 12)
    return dt.date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def test_split_into_rows(engine, rows):
    expected = [(*row[:2], part, *row[3:]) for row in rows for part in split_tags(row[2])]
    assert evaluate_sentence(engine, 'Split Tags by "::" into rows', rows) == expected


def test_split_into_columns(engine, rows):
    width = max((len(split_tags(row[2])) for row in rows), default=1)
    expected = [(*row[:2], *(split_tags(row[2]) + [None] * width)[:width], *row[3:]) for row in rows]
    assert evaluate_sentence(engine, 'Split Tags by "::" into columns', rows) == expected


def test_repeat(engine, rows):
    expected = [(*row, number) for row in rows for number in range(1, row[3] * 3 + 1)]
    assert evaluate_sentence(engine, "Repeat each row Count * 3 times, numbering them in N", rows) == expected


@pytest.mark.parametrize(
    ("period", "get_index", "add_periods"),
    [
        ("days", dt.date.toordinal, lambda day, count: day + dt.timedelta(count)),
        ("weeks", lambda day: (day.toordinal() - 1) // 7, lambda day, count: day + dt.timedelta(weeks=count)),
        ("months", lambda day: day.year * 12 + day.month, add_months),
        ("quarters", lambda day: day.year * 4 + (day.month - 1) // 3, lambda day, count: add_months(day, 3 * count)),
    ],
)
def test_add_missing_periods(engine, rows, period, get_index, add_periods):
    rows = rows[:12] if period == "days" else rows
    expected = []
    for group in dict.fromkeys(row[1] for row in rows):
        dated_rows = [row for row in rows if row[1] == group and row[4]]
        if indexes := {get_index(row[4]) for row in dated_rows}:
            start, absent_indexes = min(row[4] for row in dated_rows), set(range(min(indexes), max(indexes))) - indexes
            dated_rows += [(None, group, None, None, add_periods(start, i - min(indexes))) for i in absent_indexes]
        expected += sorted(dated_rows, key=lambda row: row[4]) + [row for row in rows if row[1] == group and not row[4]]
    assert evaluate_sentence(engine, f"Add the missing {period} in Day for each Group", rows) == expected


def test_reverse(engine, rows):
    assert evaluate_sentence(engine, "Reverse the rows", rows) == rows[::-1]


def test_sort_in_order(engine, rows):
    expected = sorted(rows, key=lambda row: {"c": 0, "a": 1, None: 3}.get(row[1], 2))
    assert evaluate_sentence(engine, 'Sort by Group in the order "c", "z" and "a"', rows) == expected


def test_drop_incomplete_rows(engine, rows):
    expected = [row for row in rows if None not in row]
    assert evaluate_sentence(engine, "Drop the rows with any missing value", rows) == expected


def test_rows_without_keys_are_not_duplicates(engine, rows):
    groups = [row[1] for row in rows]
    expected = [row for row in rows if row[1] is None or groups.index(row[1]) == row[0]]
    assert evaluate_sentence(engine, "Drop duplicates by Group", rows) == expected
    expected = [row for row in rows if row[1] and groups.count(row[1]) > 1]
    assert evaluate_sentence(engine, "Keep only the duplicates by Group", rows) == expected


def test_values_are_replaced_at_once(engine, rows):
    mapping = {"a": "b", "c": "b", "b": "a", "d": None, None: "z"}
    sentence = 'Replace the values "a", "c" with "b", "b" with "a", "d" with missing and missing with "z" in Group'
    assert evaluate_sentence(engine, sentence, rows) == [
        (row[0], mapping.get(row[1], row[1]), *row[2:]) for row in rows
    ]


def test_change_reads_values_from_before_step(engine, rows):
    expected = [(2 * row[0], *row[1:3], row[3] + row[0], row[4]) if row[3] > 1 else row for row in rows]
    assert evaluate_sentence(engine, "Change all number columns to each value + Id where Count > 1", rows) == expected


@pytest.mark.parametrize(
    ("clause", "expected"),
    [
        ("1 to 2000 every 3", list(range(1, 2001, 3))),
        ("10 to 1 every -4", [10, 6, 2]),
        ("5 to 5", [5]),
        ("0 to 1 every 0.3", [Decimal(3 * index) / 10 for index in range(4)]),
        ("2024-01-31 to 2024-05-30 every month", [add_months(dt.date(2024, 1, 31), index) for index in range(4)]),
        ("2024-02-29 to 2021-03-01 every -1 year", [add_months(dt.date(2024, 2, 29), -12 * i) for i in range(3)]),
        ("2024-01-01 to 2024-01-02 every 12 hours", [dt.datetime(2024, 1, 1 + i // 2, i % 2 * 12) for i in range(3)]),
        ("9:00 to 10:10 every 30 minutes", [dt.time(9), dt.time(9, 30), dt.time(10)]),
    ],
)
def test_range(engine, clause, expected):
    assert [value for (value,) in evaluate_sentence(engine, f"Create the dataset R with X from {clause}")] == expected

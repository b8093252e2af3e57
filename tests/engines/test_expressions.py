"""One example of every `Op`, with the result that its documentation specifies."""

import datetime as dt
import math
from decimal import Decimal

import pytest

from ladle.engines.base import NumericOverflowError
from ladle.plan import types
from ladle.plan.expressions import Call, Column, Op
from ladle.plan.operators import Project
from support.engine_samples import execute_plan, make_sample_table

DAY, TIMESTAMP = dt.date(2020, 1, 31), dt.datetime(2020, 1, 31, 17, 0, 0, 500_000)
TYPES = {str: types.TEXT, int: types.make_integer_type(), float: types.FLOAT, bool: types.BOOLEAN, dt.date: types.DATE}

# The arguments, the expected result, and any option. A type stands for a null of that type.
EXAMPLES = {
    Op.CAST: ([0.1], Decimal("0.100")),
    Op.TRY_CAST: (["12,5"], types.FLOAT),
    Op.READ_INTEGER: (["007"], types.make_integer_type()),
    Op.READ_DECIMAL: (["-12.50"], Decimal("-12.50")),
    Op.PLAIN_TEXT: ([TIMESTAMP], "2020-01-31 17:00:00.5"),
    Op.ADD: ([Decimal("0.1"), Decimal("0.2")], Decimal("0.3")),
    Op.SUBTRACT: ([2, 5], -3),
    Op.MULTIPLY: ([Decimal("1.25"), Decimal("0.25")], Decimal("0.3125")),
    Op.DIVIDE: ([Decimal("2.00"), 3], Decimal("0.6667")),
    Op.REMAINDER: ([7, -2], -1),
    Op.FLOOR_DIVIDE: ([-7, 2], -4),
    Op.TRIGONOMETRY: ([2.0], types.FLOAT, "asin"),
    Op.ATAN2: ([1.0, 0.0], math.pi / 2),
    Op.NORMALIZE: (["e\u0301"], "\u00e9", "NFC"),
    Op.TRANSLATE: (["abc"], "bac", ("ab", "ba")),
    Op.COUNT_OCCURRENCES: (["a...b"], 1, ".."),
    Op.SIMILARITY: (["Lée, Ann", "ann lee"], Decimal("1.0000")),
    Op.POWER: ([-1.0, 0.5], types.FLOAT),
    Op.LOG: ([1.0], 0.0),
    Op.NEGATE: ([3], -3),
    Op.ABS: ([-3], 3),
    Op.ROUND: ([-1.005], -1.01, 2),
    Op.FLOOR: ([-1.5], -2.0),
    Op.CEILING: ([-1.5], -1.0),
    Op.EQUAL: (["a", "A"], False),
    Op.LESS: (["\uff5e", "😀"], True),
    Op.LESS_OR_EQUAL: ([DAY, DAY], True),
    Op.IS_IN: ([DAY], True, (dt.date.min, DAY)),
    Op.IS_MISSING: ([types.TEXT], True),
    Op.AND: ([types.BOOLEAN, False], False),
    Op.OR: ([types.BOOLEAN, False], types.BOOLEAN),
    Op.NOT: ([True], False),
    Op.IF: ([types.BOOLEAN, 1, 2], 2),
    Op.COALESCE: ([types.TEXT, "b", "c"], "b"),
    Op.LEAST: ([types.make_integer_type(), 4, 2], 2),
    Op.GREATEST: ([types.make_integer_type(), 4, 2], 4),
    Op.NULL_IF_EMPTY: ([""], types.TEXT),
    Op.CONCAT: (["a", types.TEXT], types.TEXT),
    Op.UPPER: (["straße"], "STRASSE"),
    Op.LOWER: (["ÉA"], "éa"),
    Op.TITLE: (["anne-marie LEE"], "Anne-Marie Lee"),
    Op.LENGTH: (["é😀"], 2),
    Op.BYTE_LENGTH: (["é😀"], 6),
    Op.SUBSTRING: (["😀abc", 1, 2], "ab"),
    Op.RIGHT: (["abc", 5], "abc"),
    Op.PAD_START: (["12345"], "12345", (3, "0")),
    Op.STRIP: (["\u00a0a b\t"], "a b"),
    Op.STRIP_START: (["0010"], "10", "0"),
    Op.STRIP_END: (["0100"], "01", "0"),
    Op.REPLACE: (["a.b."], "a$1b$1", (".", "$1")),
    Op.REPLACE_PATTERN: (["1.5"], "1.50", (r"(\.\d)$", "${1}0")),
    Op.EXTRACT: (["für 12"], "für", (r"(?P<word>\w+)", 1)),
    Op.SPLIT_PART: (["a.b.c"], "b.c", (".", 2, 1)),
    Op.CONTAINS: (["abc", "."], False),
    Op.STARTS_WITH: (["abc", "ab"], True),
    Op.ENDS_WITH: (["abc", "ab"], False),
    Op.MATCHES: (["a\n"], False, "a$"),
    Op.DATE_PART: ([dt.date(2021, 1, 3)], 53, "week"),
    Op.START_OF: ([DAY], dt.date(2020, 1, 27), "week"),
    Op.MAKE_DATE: ([2021, 2, 29], types.DATE),
    Op.ADD_MONTHS: ([DAY, 1], dt.date(2020, 2, 29)),
    Op.TO_TICKS: ([dt.date(1969, 12, 31)], -1),
    Op.FROM_TICKS: ([1], dt.datetime(1970, 1, 1, 0, 0, 0, 1)),
    Op.IN_ZONE: ([TIMESTAMP.replace(tzinfo=dt.UTC)], TIMESTAMP.replace(hour=18), "Europe/Berlin"),
    Op.FORMAT_TEMPORAL: ([TIMESTAMP], "Fri 31 Jan 5 PM", "%a %d %b %-I %p"),
    Op.PARSE_TEMPORAL: (["31 Jan 99"], DAY.replace(year=1999), "%d %b %y"),
}


def get_type(example):
    if isinstance(example, Decimal):
        return types.make_decimal_type(4, -example.as_tuple().exponent)
    if isinstance(example, dt.datetime):
        return types.AWARE_DATETIME if example.tzinfo else types.DATETIME
    return example if isinstance(example, types.DataType) else TYPES[type(example)]


def get_value(example):
    return None if isinstance(example, types.DataType) else example


@pytest.mark.parametrize("op", Op)
def test_operation_returns_documented_result(engine, op):
    assert op in EXAMPLES, "A new operation needs an example here, which every engine must then compute."
    arguments, expected, *option = EXAMPLES[op]
    schema = {f"argument {index}": get_type(argument) for index, argument in enumerate(arguments)}
    call = Call(op, tuple(Column(name, type_) for name, type_ in schema.items()), get_type(expected), *option)
    source = make_sample_table(schema, [tuple(map(get_value, arguments))])
    assert execute_plan(engine, Project(source, {"result": call})) == [(get_value(expected),)]


def test_overflow_in_a_late_row_raises(engine):
    value = Column("n", types.make_integer_type(38))
    source = make_sample_table({"n": value.type}, [(Decimal(1),)] * 200 + [(Decimal(9 * 10**37),)])
    with pytest.raises(NumericOverflowError):
        engine.materialize(Project(source, {"twice": Call(Op.ADD, (value, value), value.type)}))

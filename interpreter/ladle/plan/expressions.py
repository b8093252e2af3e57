"""Typed expressions over the columns of one table."""

import datetime as dt
from collections.abc import Iterator
from decimal import Decimal
from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from ladle.plan import types
from ladle.plan.types import BOOLEAN, DataType, Schema

type Value = str | int | float | bool | Decimal | dt.date | dt.datetime | dt.time | None


class Op(StrEnum):
    """The row-wise operations that every engine implements. Unless noted, a null argument gives a null result.

    A float result of NaN is null. Regular expressions use only syntax common to Rust and Java. Date formats use
    strftime directives. "Exact" and "float" refer to the type of the arguments.
    """

    CAST = auto()  # To the call's type. The plan guarantees that every value fits. Never to or from text.
    TRY_CAST = auto()  # Like `CAST`, but null where a value does not fit. From text, it reads `-12.5` and `1e3`.
    READ_INTEGER = auto()  # Null unless the text has at most 18 digits and, if `option` is false, is canonical.
    READ_DECIMAL = auto()  # Null unless the text is like `-12.50`: the call's full scale, and no leading zero.
    PLAIN_TEXT = auto()  # Exact: full scale. Float: shortest form. Date: ISO 8601. Boolean: lower case.

    ADD = auto()  # The arguments are stored as the result is. Over 38 digits raises `NumericOverflowError`.
    SUBTRACT = auto()
    MULTIPLY = auto()  # Exact: the call's scale is the sum of the arguments' scales.
    DIVIDE = auto()  # Null for a zero divisor. Exact: rounded to the call's scale.
    REMAINDER = auto()  # Has the sign of the divisor. Null for a zero divisor.
    FLOOR_DIVIDE = auto()  # Of 64-bit integers. Null for a zero divisor.
    POWER = auto()  # Floats. Null where there is no real result.
    LOG = auto()  # Natural, of a float. Null where there is no real result.
    TRIGONOMETRY = auto()  # `option`: sin, cos, tan, asin, acos or atan. Null where there is no real result.
    ATAN2 = auto()  # (y, x)
    NEGATE = auto()
    ABS = auto()
    ROUND = auto()  # To `option` decimals, halves away from zero. A float rounds as its shortest text would.
    FLOOR = auto()
    CEILING = auto()

    EQUAL = auto()
    LESS = auto()
    LESS_OR_EQUAL = auto()
    IS_IN = auto()  # `option`: a tuple of values of the argument's type.
    IS_MISSING = auto()
    AND = auto()  # Three-valued, as in SQL; `predicates` builds two-valued conditions from these.
    OR = auto()
    NOT = auto()
    IF = auto()  # The third argument where the first is false or null.
    COALESCE = auto()
    LEAST = auto()  # Skips null arguments.
    GREATEST = auto()

    NULL_IF_EMPTY = auto()  # Null for empty text.
    CONCAT = auto()
    UPPER = auto()
    LOWER = auto()
    TITLE = auto()
    NORMALIZE = auto()  # `option`: a Unicode normalization form.
    TRANSLATE = auto()  # `option`: (characters, their replacements).
    LENGTH = auto()  # In code points.
    BYTE_LENGTH = auto()  # In UTF-8.
    SUBSTRING = auto()  # (text, start from 0, length)
    RIGHT = auto()  # (text, length)
    PAD_START = auto()  # `option`: (width, character)
    STRIP = auto()  # `option`: the characters to remove, or None for white space.
    STRIP_START = auto()
    STRIP_END = auto()
    REPLACE = auto()  # `option`: (old, new), both literal; every occurrence.
    REPLACE_PATTERN = auto()  # `option`: (regular expression, replacement with ${1}); every occurrence.
    EXTRACT = auto()  # `option`: (regular expression, group). Null where there is no match.
    SPLIT_PART = auto()  # `option`: (separator, parts, index). The last part takes the rest.
    COUNT_OCCURRENCES = auto()  # `option`: a literal text. Occurrences do not overlap.
    CONTAINS = auto()
    STARTS_WITH = auto()
    ENDS_WITH = auto()
    SIMILARITY = auto()  # Of two texts, as `types.SIMILARITY`. 0 if their digits differ, or if neither has a word.
    MATCHES = auto()  # `option`: a regular expression, found anywhere.

    DATE_PART = auto()  # `option`: year, quarter, month, week (ISO), day, weekday (Monday 1), hour, minute, second.
    START_OF = auto()  # `option`: year, quarter, month or week (Monday). Takes and gives a date.
    MAKE_DATE = auto()  # (year, month, day). Null where there is no such date.
    ADD_MONTHS = auto()  # A day past the end of the month is clamped to the last day.
    TO_TICKS = auto()  # Date: days since 1970. Datetime: microseconds since 1970. Time: microseconds since midnight.
    FROM_TICKS = auto()  # The inverse of `TO_TICKS`, to the call's type.
    IN_ZONE = auto()  # `option`: an IANA time zone name. From a timezone-aware datetime to its local time there.
    FORMAT_TEMPORAL = auto()  # `option`: a format.
    PARSE_TEMPORAL = auto()  # `option`: a format. To the call's type; null where the text does not match.


class AggregateFunction(StrEnum):
    """The aggregate and window functions that every engine implements. Unless noted, they skip nulls."""

    COUNT = auto()  # Counts rows if there is no argument.
    DISTINCT_COUNT = auto()
    SUM = auto()  # Null if there are no values. Deterministic, also for floats.
    MEDIAN = auto()  # Exact for exact types: the type has one more decimal.
    DEVIATION = auto()  # The sample standard deviation of floats.
    VARIANCE = auto()  # The sample variance of floats.
    PERCENTILE = auto()  # `option`: a `Decimal` from 0 to 1. Interpolated linearly, and exact for exact types.
    MODE = auto()  # On a tie, the value that occurs first.
    LIST = auto()  # Joins texts with the separator `option`. Null if there are no values.
    DISTINCT_LIST = auto()  # Like `LIST`, with only the first occurrence of each value.
    MINIMUM = auto()
    MAXIMUM = auto()
    FIRST = auto()
    LAST = auto()
    # Only in a `Window`:
    ROW_NUMBER = auto()  # From 1.
    RANK = auto()  # Largest first; ties share the best rank.
    RANK_FROM_SMALLEST = auto()
    DENSE_RANK = auto()  # Like `RANK`, with no gap after a tie.
    DENSE_RANK_FROM_SMALLEST = auto()
    ORDINAL_RANK = auto()  # Smallest first; ties are in row order.
    MOVING_SUM = auto()  # Of the last `option` rows. Null until there are that many, and 0 if all are null.
    MOVING_AVERAGE = auto()  # Likewise, but null if all are null. Its floats are whole numbers, so sums are exact.
    RUNNING_TOTAL = auto()  # A row with a null value gets the preceding total.
    PREVIOUS = auto()  # The value in the preceding row, even if it is null.
    NEXT = auto()
    LAST_SO_FAR = auto()  # Forward fill.
    FIRST_FROM_HERE = auto()  # Backward fill.


class Column(Struct, frozen=True):
    """A reference to a column of the input."""

    name: str
    type: DataType


class Constant(Struct, frozen=True):
    value: Value
    type: DataType


class Call(Struct, frozen=True):
    """A row-wise operation. `option` is a constant parameter, whose meaning `Op` documents."""

    op: Op
    args: tuple[Expr, ...]
    type: DataType
    option: Any = None


class AggregateCall(Struct, frozen=True):
    """A function of many rows. An engine receives one only as a whole column of an `Aggregate` or a `Window`."""

    function: AggregateFunction
    arg: Expr | None
    type: DataType
    option: Any = None  # A constant parameter, whose meaning `AggregateFunction` documents.


type Expr = Column | Constant | Call | AggregateCall

TRUE = Constant(True, BOOLEAN)
FALSE = Constant(False, BOOLEAN)


def make_column_refs(schema: Schema) -> dict[str, Expr]:
    """Return a reference to every column of `schema`, by name."""
    return {name: Column(name, type_) for name, type_ in schema.items()}


def make_null(type_: DataType = types.UNTYPED) -> Constant:
    return Constant(None, type_)


def make_text(value: str) -> Constant:
    return Constant(str(value), types.TEXT)


def make_number(value: int | Decimal) -> Constant:
    """Return an exact constant with the smallest type that represents `value`."""
    if isinstance(value, int):
        return Constant(value, types.make_integer_type(len(str(abs(value)))))
    scale = max(0, -int(value.as_tuple().exponent))
    return Constant(value, types.make_decimal_type(max(1, value.adjusted() + 1), scale))


def make_call(op: Op, first: Expr, *rest: Expr, option: Any = None) -> Call:
    """Return a call whose result has the type of `first`."""
    return Call(op, (first, *rest), first.type, option)


def make_predicate(op: Op, *args: Expr, option: Any = None) -> Call:
    """Return a call whose result is Boolean."""
    return Call(op, args, BOOLEAN, option)


def make_is_null(value: Expr) -> Call:
    return make_predicate(Op.IS_MISSING, value)


def make_is_not_null(value: Expr) -> Call:
    return make_predicate(Op.NOT, make_is_null(value))


def make_if(condition: Expr, then: Expr, otherwise: Expr | None = None) -> Call:
    """Return a conditional. `then` and `otherwise` must have the same type, and `otherwise` defaults to null."""
    return Call(Op.IF, (condition, then, otherwise or make_null(then.type)), then.type)


def make_null_if_empty(value: Expr) -> Call:
    return make_call(Op.NULL_IF_EMPTY, value)


def fold_case(value: Expr) -> Expr:
    """Return the key for comparing `value` without letter case. Upper case maps ß to SS, and both sigmas to Σ."""
    return make_call(Op.UPPER, value) if value.type.kind is types.TypeKind.TEXT else value


def iter_subexpressions(expr: Expr) -> Iterator[Expr]:
    """Yield `expr` and every expression nested in it."""
    stack = [expr]
    while stack:
        node = stack.pop()
        yield node
        if isinstance(node, Call):
            stack += node.args
        elif isinstance(node, AggregateCall) and node.arg is not None:
            stack.append(node.arg)


def has_aggregate(expr: Expr) -> bool:
    return any(isinstance(node, AggregateCall) for node in iter_subexpressions(expr))

"""Column data types and number formats. Their field names and `TypeKind` values are stored, and must not change."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct, field

MAX_DIGITS = 38
INT64_DIGITS = 18  # Every integer of this many digits fits in 64 bits.
FLOAT_DIGITS = 15  # Every decimal of this many digits round-trips through a float.
SCALE_FOR_FLOATS = 20  # Holds all 17 significant digits of a float of at least 0.0001.


class TypeKind(StrEnum):
    NONE = "no type"
    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    MONEY = "money"
    PERCENT = "percent"
    BOOLEAN = "boolean"
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"


EXACT_KINDS = frozenset({TypeKind.INTEGER, TypeKind.DECIMAL, TypeKind.MONEY, TypeKind.PERCENT})
UNITLESS_KINDS = frozenset({TypeKind.INTEGER, TypeKind.DECIMAL, TypeKind.FLOAT})


class NumberFormat(Struct, frozen=True, omit_defaults=True):
    """How a column's numbers are formatted. A unitless number uses only `min_decimals`.

    None means that no input value determined the setting.
    """

    min_decimals: int = field(name="places", default=0)  # Further decimals appear only if they are significant.
    prefix: str = ""  # Includes any space: "$", "EUR ".
    suffix: str = ""  # Likewise: " €", "%".
    group_separator: str | None = field(name="group", default=None)  # "" for no grouping.
    decimal_separator: str | None = field(name="point", default=None)
    negative_pattern: Literal["-$1", "$-1", "($1)", "$1-"] | None = field(name="negative", default=None)


class DataType(Struct, frozen=True, omit_defaults=True):
    """A column's type.

    For exact kinds, `digits` bounds the digits before the point and `scale` is the number of decimals. The bound
    lets the plan prove that arithmetic and casts cannot overflow, and lets engines use 64-bit integers.
    """

    kind: TypeKind
    digits: int = 0
    scale: int = 0
    currency: str = ""
    is_timezone_aware: bool = field(name="zoned", default=False)
    number_format: NumberFormat = field(name="style", default=NumberFormat())
    time_layout: Literal["", "H:mm", "HH:mm"] = ""  # How a time without seconds is formatted, if not as HH:mm:ss.

    @property
    def is_exact(self) -> bool:
        return self.kind in EXACT_KINDS

    @property
    def is_number(self) -> bool:
        return self.kind in EXACT_KINDS or self.kind is TypeKind.FLOAT

    @property
    def has_date(self) -> bool:
        return self.kind in (TypeKind.DATE, TypeKind.DATETIME)

    @property
    def is_int64(self) -> bool:
        return self.kind is TypeKind.INTEGER and self.digits <= INT64_DIGITS

    def __str__(self) -> str:
        if self.currency:
            return f"money ({self.currency})"
        return "datetime with a zone" if self.is_timezone_aware else self.kind.value


type Schema = dict[str, DataType]

UNTYPED = DataType(TypeKind.NONE)
TEXT = DataType(TypeKind.TEXT)
FLOAT = DataType(TypeKind.FLOAT)
BOOLEAN = DataType(TypeKind.BOOLEAN)
DATE = DataType(TypeKind.DATE)
DATETIME = DataType(TypeKind.DATETIME)
AWARE_DATETIME = DataType(TypeKind.DATETIME, is_timezone_aware=True)
TIME = DataType(TypeKind.TIME)
SIMILARITY = DataType(TypeKind.PERCENT, digits=1, scale=4, number_format=NumberFormat(suffix="%"))


def make_integer_type(digits: int = INT64_DIGITS) -> DataType:
    return DataType(TypeKind.INTEGER, min(digits, MAX_DIGITS))


def make_decimal_type(digits: int, scale: int, min_decimals: int = 0) -> DataType:
    return DataType(TypeKind.DECIMAL, min(digits, MAX_DIGITS - scale), scale, number_format=NumberFormat(min_decimals))


def resize_type(exact_type: DataType, digits: int, scale: int) -> DataType:
    """Return `exact_type` with another size, limited to `MAX_DIGITS` in total."""
    digits = max(0, min(digits, MAX_DIGITS - scale))
    return DataType(exact_type.kind, digits, scale, exact_type.currency, number_format=exact_type.number_format)


COUNT_DIGITS = 11  # No table has 100 billion rows.
COUNT = make_integer_type(COUNT_DIGITS)

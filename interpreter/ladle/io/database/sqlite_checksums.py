"""Order-independent hashes of a SQLite table's rows, from the table itself or from the values that were inserted.

A Polars release may change the hash. A mismatch only causes a redundant backup.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import polars as pl

from ladle.io.database.connection import TableColumn, quote_sql_identifier
from ladle.io.database.sqlite import build_tagged_expression, get_affinity
from ladle.plan.types import FLOAT_DIGITS, DataType, TypeKind

type _Encoding = Literal["text", "number", "tagged"]

_TEMPORAL_KINDS = (TypeKind.DATE, TypeKind.DATETIME, TypeKind.TIME)


def build_read_expression(column: TableColumn) -> str:
    """Return the SQL that reads `column` for `hash_batches`. Numbers are not formatted, which is faster."""
    name = quote_sql_identifier(column.name)
    return build_tagged_expression(name) if _choose_encoding(column) == "tagged" else name


def build_stored_value(value: pl.Expr, type_: DataType, column: TableColumn) -> pl.Expr | None:
    """Return what `build_read_expression` gives once `value` is inserted, or None if only SQLite can tell."""
    match _choose_encoding(column):
        case "text":
            return value
        case "tagged" if type_.kind in _TEMPORAL_KINDS:
            return (pl.lit("'") + value).fill_null("")
        case "number" if type_.is_int64 and get_affinity(column.declared_type) != "REAL":
            return value
        case "number" if type_.kind in (TypeKind.FLOAT, TypeKind.BOOLEAN) or (
            type_.is_exact and type_.digits + type_.scale <= FLOAT_DIGITS
        ):
            return value.cast(pl.Float64)
    return None


def hash_batches(batches: Iterable[pl.DataFrame], columns: Sequence[TableColumn]) -> int | None:
    """Hash `batches`, which have the values of `columns`. Return None if the driver turned numbers into text."""
    checksum = 0
    for batch in batches:
        values = []
        for index, (dtype, column) in enumerate(zip(batch.dtypes, columns, strict=True)):
            value = pl.nth(index)
            if _choose_encoding(column) != "number":
                values.append(value.cast(pl.String) if dtype.is_numeric() else value)  # Numeric if all are null.
            elif not dtype.is_numeric():
                return None
            else:
                # The driver chooses integers or floats for each batch. The remainder keeps the last digits.
                as_float = value.cast(pl.Float64)
                remainder = value.cast(pl.Int128) - as_float.cast(pl.Int128) if dtype.is_integer() else pl.lit(0)
                values += [as_float, remainder.cast(pl.Int64).fill_null(0)]
        checksum += sum_row_hashes(batch.select(value.alias(str(index)) for index, value in enumerate(values)))
    return checksum


def sum_row_hashes(batch: pl.DataFrame) -> int:
    return int(batch.hash_rows().cast(pl.Int128).sum())


def _choose_encoding(column: TableColumn) -> _Encoding:
    affinity = get_affinity(column.declared_type)
    if not affinity or re.search("DATE|TIME", column.declared_type):
        return "tagged"
    return "text" if affinity == "TEXT" else "number"

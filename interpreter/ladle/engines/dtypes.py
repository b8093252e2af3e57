"""The Polars data type that represents each `DataType`, in a frame or in a stored Parquet file."""

import json
from functools import lru_cache

import polars as pl

from ladle.plan.types import MAX_DIGITS, DataType, Schema, TypeKind

_DTYPES: dict[TypeKind, pl.DataType] = {
    TypeKind.NONE: pl.String(),
    TypeKind.TEXT: pl.String(),
    TypeKind.FLOAT: pl.Float64(),
    TypeKind.BOOLEAN: pl.Boolean(),
    TypeKind.DATE: pl.Date(),
    TypeKind.TIME: pl.Time(),
}


def to_polars_dtype(type_: DataType) -> pl.DataType:
    """Return the Polars type for `type_`. Empty text and NaN are stored as null, and times as whole microseconds."""
    if type_.is_exact:
        return pl.Int64() if type_.is_int64 else pl.Decimal(MAX_DIGITS, type_.scale)
    if type_.kind is TypeKind.DATETIME:
        return pl.Datetime("us", "UTC" if type_.is_timezone_aware else None)
    return _DTYPES[type_.kind]


def to_polars_schema(schema: Schema) -> dict[str, pl.DataType]:
    return {name: to_polars_dtype(type_) for name, type_ in schema.items()}


@lru_cache(maxsize=4096)  # A wide plan selects each column several times.
def select_column(name: str) -> pl.Expr:
    """Select exactly the column `name`. `pl.col` would read `*` and `^…$` as patterns, even if they are escaped."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.Expr.deserialize(json.dumps({"Column": name}).encode(), format="json")
    return pl.col(name)

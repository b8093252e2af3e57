"""Converts a column to and from the bytes of a `DiskCache` entry."""

from io import BytesIO

import polars as pl

from ladle.plan.types import DataType

_INTEGER_DTYPES = {2: pl.Int8, 4: pl.Int16, 9: pl.Int32, 18: pl.Int64}  # By the digits that each always holds.


def serialize_column(column: pl.Series, type_: DataType) -> bytes:
    """Text is compressed as Parquet. Other values are written three times as fast as Arrow, in their narrowest type."""
    buffer, values = BytesIO(), column.to_physical()
    if column.dtype == pl.String:
        column.to_frame().write_parquet(buffer, compression="lz4", statistics=False)
    else:
        digit_count = type_.digits + type_.scale
        dtypes = (dtype for digits, dtype in _INTEGER_DTYPES.items() if type_.is_exact and digit_count <= digits)
        values.cast(next(dtypes, values.dtype)).to_frame().write_ipc(buffer)
    return buffer.getvalue()


def scan_serialized_column(content: bytes, dtype: pl.DataType) -> pl.LazyFrame:
    """Return the column that `serialize_column` wrote, which had `dtype`."""
    if dtype == pl.String:
        return pl.scan_parquet(content)
    values = pl.first().cast(pl.Series(dtype=dtype).to_physical().dtype)
    return pl.scan_ipc(content).select(values.reinterpret(dtype=dtype) if dtype.is_decimal() else values.cast(dtype))

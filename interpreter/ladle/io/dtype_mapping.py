"""Mapping of Polars dtypes to Ladle's types, for inputs that are already typed: Parquet, databases and pandas."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import polars as pl

from ladle.engines.base import Engine
from ladle.engines.dtypes import select_column, to_polars_dtype
from ladle.engines.table_sources import FrameSource
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.notes import Note, NoteKind
from ladle.plan import types
from ladle.plan.names import make_unique_name, quote_identifier
from ladle.plan.operators import MaterializedTable
from ladle.plan.types import MAX_DIGITS, TEXT, DataType, Schema

_SUPPORTED_EPOCH_DAYS = range(-719_162, 2_932_897)  # Days since 1970, for the years 1 to 9999.
_MAX_FORMATTABLE_DAYS = 90_000_000
_MAX_LISTED_NAMES = 5
_JSON_EXTENSION = "arrow.json"
_MINIMUM_STATISTICS = ("minimum", "first_day")  # Combined across batches by minimum; all others by maximum.


class ConvertedFrame(NamedTuple):
    """A lazy frame converted to Ladle's types."""

    schema: Schema
    row_count: int
    frame: pl.LazyFrame  # With the dtypes that engines use for `schema`.
    is_unchanged: bool  # Whether the source already had those dtypes and values.
    notes: tuple[Note, ...]
    mean_row_text_bytes: int  # An upper bound, if the statistics were computed per batch.


class _ColumnConversion(NamedTuple):
    type: DataType
    expression: pl.Expr | None = None  # None if the column needs at most a cast.
    text_reason: str = ""  # Why the column is converted to text, if that needs a note.


def convert_frame(frame: pl.DataFrame) -> MaterializedTable:
    """Convert `frame` to a table without losing any value."""
    converted = convert_lazy_frame(frame.lazy())
    return MaterializedTable(converted.schema, converted.row_count, FrameSource(converted.frame.collect()))


def convert_column(values: pl.Series) -> tuple[DataType, pl.Series]:
    converted = convert_lazy_frame(values.to_frame().lazy())
    return converted.schema[values.name], converted.frame.collect().to_series()


def convert_lazy_frame(source: pl.LazyFrame, engine: Engine | None = None, *, is_small: bool = False) -> ConvertedFrame:
    """Choose a type for each column of `source` from statistics that one streaming pass computes.

    With `engine`, the statistics may be computed per batch and combined here. With `is_small`, they are computed
    by Polars' in-memory engine, which starts sooner.
    """
    frame = flatten_structs(_normalize_columns(source))
    dtypes = frame.collect_schema()
    statistics = [
        statistic.alias(f"{index} {key}")
        for index, (name, dtype) in enumerate(dtypes.items())
        for key, statistic in _build_statistics(select_column(name), dtype).items()
    ]
    aggregates = [pl.len(), *statistics]
    if engine and not is_small:
        batch_results = engine.aggregate_lazy_frame(frame, aggregates)
    else:
        batch_results = frame.select(aggregates).collect(engine="in-memory" if is_small else "auto")
    row_count = int(batch_results["len"].cast(pl.Int64).sum())
    values = [
        result.min() if result.name.endswith(_MINIMUM_STATISTICS) else result.max()
        for result in batch_results.get_columns()[1:]
    ]
    column_statistics: list[dict[str, Any]] = [{} for _ in dtypes]
    for statistic, value in zip(statistics, values, strict=True):
        index, key = statistic.meta.output_name().split()
        column_statistics[int(index)][key] = value
    conversions = {
        name: _choose_conversion(name, dtypes[name], observed, frame)
        for name, observed in zip(dtypes, column_statistics, strict=True)
    }
    changes = [
        (select_column(name) if conversion.expression is None else conversion.expression)
        .cast(to_polars_dtype(conversion.type))
        .alias(name)
        for name, conversion in conversions.items()
        if conversion.expression is not None or dtypes[name] != to_polars_dtype(conversion.type)
    ]
    schema = {name: conversion.type for name, conversion in conversions.items()}
    return ConvertedFrame(
        schema,
        row_count,
        frame.with_columns(changes),
        frame is source and not changes,
        _describe_text_conversions(conversions),
        int(sum(observed.get("mean_bytes") or 0 for observed in column_statistics)),
    )


def flatten_structs(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Replace each struct column with one column per leaf field, such as `address.city`."""
    dtypes = frame.collect_schema()
    if not any(isinstance(dtype, pl.Struct) for dtype in dtypes.values()):
        return frame
    used_names = {name for name, dtype in dtypes.items() if not isinstance(dtype, pl.Struct)}
    columns = []
    for name, dtype in dtypes.items():
        for path, value in _iter_struct_leaves(name, select_column(name), dtype):
            unique_name = make_unique_name(path, used_names) if isinstance(dtype, pl.Struct) else path
            used_names.add(unique_name)
            columns.append(value.alias(unique_name))
    return frame.select(columns)


def encode_as_json(value: pl.Expr) -> pl.Expr:
    """Build an expression for the JSON text of `value`. Null stays null."""
    encoded = pl.struct(value.alias("v")).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
    return pl.when(value.is_not_null()).then(encoded)


def iter_leaf_dtypes(dtype: Any) -> Iterator[Any]:
    """Yield `dtype` or, if it is nested, the dtypes that it contains at any depth."""
    children = _get_child_dtypes(dtype)
    if not children:
        yield dtype
    for child in children:
        yield from iter_leaf_dtypes(child)


def _get_child_dtypes(dtype: Any) -> list[Any]:
    match dtype:
        case pl.Struct():
            return [field.dtype for field in dtype.fields]
        case pl.List() | pl.Array():
            return [dtype.inner]
        case pl.Map():
            return [dtype.key, dtype.value]
    return []


def _normalize_columns(frame: pl.LazyFrame) -> pl.LazyFrame:
    changes = [
        _normalize_value(select_column(name), dtype).alias(name)
        for name, dtype in frame.collect_schema().items()
        if _needs_normalization(dtype)
    ]
    return frame.with_columns(changes) if changes else frame


def _needs_normalization(dtype: Any) -> bool:
    match dtype:
        case pl.Extension():
            return dtype.ext_name() == _JSON_EXTENSION
        case pl.Datetime(time_zone=str(zone)):
            return zone.startswith(("+", "-"))
        case pl.Map() if dtype.key != pl.String:
            return True
    return any(map(_needs_normalization, _get_child_dtypes(dtype)))


def _normalize_value(value: pl.Expr, dtype: Any, format_bytes: Callable[[pl.Expr], pl.Expr] | None = None) -> pl.Expr:
    """Convert, at any depth, the JSON type and the keys of maps to text, and offset time zones to UTC.

    With `format_bytes`, also convert binary values to text.
    """
    if not _needs_normalization(dtype) and not (format_bytes and pl.Binary in iter_leaf_dtypes(dtype)):
        return value
    match dtype:
        case pl.Binary() if format_bytes:
            return format_bytes(value)
        case pl.Extension():
            return value.ext.storage().cast(pl.String)
        case pl.Datetime():
            return value.cast(pl.Datetime(dtype.time_unit, "UTC"))
        case pl.Struct():
            fields = [
                _normalize_value(value.struct[index], field.dtype, format_bytes).alias(field.name)
                for index, field in enumerate(dtype.fields)
            ]
            return pl.when(value.is_not_null()).then(pl.struct(fields))
        case pl.Map():
            key, item = pl.element().struct[0], pl.element().struct[1]
            entry = pl.struct(
                key=_normalize_value(key, dtype.key, format_bytes).cast(pl.String),
                value=_normalize_value(item, dtype.value, format_bytes),
            )
            return value.map.entries().list.eval(entry).list.to_map()
    elements = value.arr.to_list() if isinstance(dtype, pl.Array) else value
    return elements.list.eval(_normalize_value(pl.element(), dtype.inner, format_bytes))


def _iter_struct_leaves(path: str, value: pl.Expr, dtype: Any) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for index, field in enumerate(dtype.fields):
            yield from _iter_struct_leaves(f"{path}.{field.name}", value.struct[index], field.dtype)
    else:
        yield path, value


def _build_statistics(value: pl.Expr, dtype: pl.DataType) -> dict[str, pl.Expr]:
    """Return the aggregates that `_choose_conversion` needs for a column of `dtype`."""
    if dtype.is_integer() or dtype.is_decimal():
        return {"minimum": value.min(), "maximum": value.max()}
    if dtype.is_float():
        return {"has_blank": value.is_nan().any()}
    if dtype == pl.String:
        return {"has_blank": (value == "").any(), "mean_bytes": value.str.len_bytes().fill_null(0).mean()}
    if dtype == pl.Time or (isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns"):
        return {"has_nanoseconds": (value.to_physical() % 1000 != 0).any()}
    if isinstance(dtype, pl.Date | pl.Datetime):
        ticks_per_day = _get_ticks_per_day(dtype)
        return {
            "first_day": value.to_physical().min() // ticks_per_day,
            "last_day": value.to_physical().max() // ticks_per_day,
        }
    return {}


def _choose_conversion(
    name: str, dtype: pl.DataType, statistics: dict[str, Any], frame: pl.LazyFrame
) -> _ColumnConversion:
    value = select_column(name)
    if dtype.is_integer() or dtype.is_decimal():
        return _choose_exact_conversion(value, getattr(dtype, "scale", 0), statistics)
    if dtype == pl.Float64:
        return _ColumnConversion(types.FLOAT, value.fill_nan(None) if statistics["has_blank"] else None)
    if dtype.is_float():
        # Widen through the shortest repr, so that 0.1 does not become 0.10000000149.
        return _ColumnConversion(types.FLOAT, value.cast(pl.String).cast(pl.Float64).fill_nan(None))
    if dtype == pl.String:
        return _ColumnConversion(TEXT, _replace_empty_with_null(value) if statistics["has_blank"] else None)
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return _ColumnConversion(TEXT, _replace_empty_with_null(value.cast(pl.String)))
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Time):
        return _choose_temporal_conversion(value, dtype, statistics)
    if dtype == pl.Boolean:
        return _ColumnConversion(types.BOOLEAN)
    if dtype == pl.Null:
        return _ColumnConversion(types.UNTYPED)
    if dtype == pl.Duration:
        return _ColumnConversion(TEXT, value.dt.to_string("iso"), "durations are written as PT1H30M is")
    if pl.Object not in (leaf_dtypes := list(iter_leaf_dtypes(dtype))):
        if pl.Binary in leaf_dtypes:
            return _choose_binary_conversion(value, dtype, frame)
        if dtype.is_nested():
            return _ColumnConversion(TEXT, encode_as_json(value))
    raise LadleError(
        f"The column {quote_identifier(name)} holds {dtype} values, for which Ladle has no type.",
        "In the program that wrote the data, leave the column out or turn it into text.",
        code=ErrorCode.UNSUPPORTED,
    )


def _choose_exact_conversion(value: pl.Expr, scale: int, statistics: dict[str, Any]) -> _ColumnConversion:
    digits = max(1, *(Decimal(statistics[bound] or 0).adjusted() + 1 for bound in ("minimum", "maximum")))
    if digits > MAX_DIGITS:
        return _ColumnConversion(TEXT, value.cast(pl.String), f"a number holds only {MAX_DIGITS} digits")
    return _ColumnConversion(
        types.make_decimal_type(digits, scale, min_decimals=scale) if scale else types.make_integer_type(digits)
    )


def _choose_temporal_conversion(value: pl.Expr, dtype: pl.DataType, statistics: dict[str, Any]) -> _ColumnConversion:
    is_aware = isinstance(dtype, pl.Datetime) and dtype.time_zone is not None
    if is_aware:
        value = value.dt.convert_time_zone("UTC")
    if statistics.get("has_nanoseconds"):
        pattern = "%H:%M:%S%.f" if dtype == pl.Time else "%Y-%m-%d %H:%M:%S%.f" + ("+00:00" if is_aware else "")
        return _ColumnConversion(TEXT, value.dt.to_string(pattern), "a time holds microseconds, not nanoseconds")
    if any((statistics.get(bound) or 0) not in _SUPPORTED_EPOCH_DAYS for bound in ("first_day", "last_day")):
        return _ColumnConversion(
            TEXT, _format_out_of_range_dates(value, dtype), "a date holds only the years 1 to 9999"
        )
    if isinstance(dtype, pl.Datetime):
        return _ColumnConversion(types.AWARE_DATETIME if is_aware else types.DATETIME)
    return _ColumnConversion(types.DATE if dtype == pl.Date else types.TIME)


def _format_out_of_range_dates(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Format dates as text. Databases store an infinite date as the extreme integer, which Polars cannot format."""
    days = value.to_physical() // _get_ticks_per_day(dtype)
    formatted = pl.when(days.abs() < _MAX_FORMATTABLE_DAYS).then(value).cast(pl.String)
    return pl.coalesce(formatted, pl.when(days > 0).then(pl.lit("infinity")).when(days < 0).then(pl.lit("-infinity")))


def _get_ticks_per_day(dtype: pl.DataType) -> int:
    return 86_400 * {"ms": 10**3, "us": 10**6}[dtype.time_unit] if isinstance(dtype, pl.Datetime) else 1


def _choose_binary_conversion(value: pl.Expr, dtype: pl.DataType, frame: pl.LazyFrame) -> _ColumnConversion:
    """Decode binary values as UTF-8 if all are valid, since some programs store text so. Otherwise use hexadecimal."""

    def convert_to_text(format_bytes: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
        text = _normalize_value(value, dtype, format_bytes)
        return encode_as_json(text) if dtype.is_nested() else _replace_empty_with_null(text)

    decoded = convert_to_text(lambda data: data.cast(pl.String))
    try:
        frame.select(decoded.null_count()).collect()
    except pl.exceptions.PolarsError:
        hexadecimal = convert_to_text(lambda data: data.bin.encode("hex"))
        return _ColumnConversion(TEXT, hexadecimal, "bytes are written in hexadecimal")
    return _ColumnConversion(TEXT, decoded)


def _replace_empty_with_null(text: pl.Expr) -> pl.Expr:
    return pl.when(text != "").then(text)


def _describe_text_conversions(conversions: dict[str, _ColumnConversion]) -> tuple[Note, ...]:
    names_by_reason: dict[str, list[str]] = {}
    for name, conversion in conversions.items():
        if conversion.text_reason:
            names_by_reason.setdefault(conversion.text_reason, []).append(quote_identifier(name))
    return tuple(
        Note(NoteKind.TYPE_INFERENCE, f"Read {format_list(names, max_items=_MAX_LISTED_NAMES)} as text: {reason}.")
        for reason, names in names_by_reason.items()
    )

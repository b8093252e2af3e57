"""Conversion between Ladle's tables and pandas data frames."""

import datetime as dt
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from ladle.engines.base import Engine
from ladle.engines.dtypes import select_column
from ladle.engines.table_sources import FrameSource
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.dtype_mapping import convert_lazy_frame
from ladle.io.fragments import LoadResult
from ladle.limits import MAX_COLUMNS
from ladle.notes import Note, NoteKind
from ladle.plan.names import make_unique_name, quote_identifier
from ladle.plan.operators import MaterializedTable
from ladle.plan.types import MAX_DIGITS, TypeKind
from ladle_grammar.ast import ReadOptions

_NULLABLE_DTYPES = {pl.Int64: pd.Int64Dtype(), pl.Boolean: pd.BooleanDtype()}
_MAX_LISTED_NAMES = 5

# Groups of Python types that Arrow either stores in one column unchanged or rejects.
_COMPATIBLE_TYPE_GROUPS = (
    (str,),
    (bytes,),
    (int, float, np.integer, np.floating),
    (int, Decimal),
    (dt.timedelta,),
    (list, tuple, np.ndarray),
    (dict,),
)


def from_pandas(frame: object, name: str) -> LoadResult:
    """Convert a pandas or Polars frame, or a pandas series, to a table.

    An index that holds data becomes the first columns. An unnamed integer index is dropped.
    """
    notes: list[Note] = []
    if isinstance(frame, pd.Series):
        frame = frame.to_frame(frame.name if frame.name is not None else name)
    if isinstance(frame, pd.DataFrame):
        _check_column_count(name, frame.shape[1] or int(_is_data_index(frame.index)))
        frame = _convert_to_polars(frame, notes)
    if not isinstance(frame, pl.DataFrame):
        raise LadleError(
            f"{name} is a {type(frame).__name__}, not a pandas DataFrame.", code=ErrorCode.INVALID_ARGUMENT
        )
    _check_column_count(name, frame.width)
    converted = convert_lazy_frame(frame.lazy())
    return LoadResult(
        MaterializedTable(converted.schema, converted.row_count, FrameSource(converted.frame.collect())),
        ReadOptions(),
        (*notes, *converted.notes),
    )


def to_pandas(engine: Engine, table: MaterializedTable) -> pd.DataFrame:
    """Convert `table` to a pandas frame.

    Exact fractions, and integers wider than 64 bits, become `Decimal`. Integer and boolean columns with missing
    values get nullable dtypes.
    """
    frame = engine.collect(table)
    wide_integers = [
        name for name, type_ in table.schema.items() if type_.kind is TypeKind.INTEGER and not type_.is_int64
    ]
    narrowed = frame.select(select_column(name).cast(pl.Int64, strict=False) for name in wide_integers)
    frame = frame.with_columns(
        candidate for candidate in narrowed if candidate.null_count() == frame.get_column(candidate.name).null_count()
    )
    result = frame.to_pandas(date_as_object=True)
    for series in frame:
        if series.dtype in _NULLABLE_DTYPES and series.has_nulls():
            result[series.name] = _NULLABLE_DTYPES[type(series.dtype)].__from_arrow__(series.to_arrow())  # type: ignore[attr-defined]
    return result


def _check_column_count(name: str, column_count: int) -> None:
    if not 0 < column_count <= MAX_COLUMNS:
        raise LadleError(
            f"{name} has {column_count:,} columns, and a dataset has from 1 to {MAX_COLUMNS:,}.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )


def _is_data_index(index: pd.Index[Any]) -> bool:
    """Return whether `index` holds data rather than row numbers."""
    return any(name is not None for name in index.names) or (
        not pd.api.types.is_integer_dtype(index) and len(index) > 0
    )


def _convert_to_polars(frame: pd.DataFrame, notes: list[Note]) -> pl.DataFrame:
    """Convert `frame`, with unique column names, and append to `notes` what was renamed or became text."""
    columns: dict[str, pl.Series] = {}
    text_names, renamed = [], []
    for position, (header, values) in enumerate(_list_labelled_columns(frame), 1):
        name = make_unique_name(header if header.strip() else f"Column{position}", columns)
        if name != header:
            renamed.append(quote_identifier(name))
        try:
            series = _convert_series(values)
            columns[name] = _convert_to_text(values) if series is None else series
        except UnicodeError:
            raise LadleError(
                f"The column {quote_identifier(name)} has text that is not valid Unicode.",
                code=ErrorCode.INVALID_ENCODING,
            ) from None
        if series is None:
            text_names.append(quote_identifier(name))
    if renamed:
        names = format_list(renamed, max_items=_MAX_LISTED_NAMES)
        notes.append(Note(NoteKind.COLUMNS_RENAMED, f"Named blank or repeated columns {names}."))
    if text_names:
        names = format_list(text_names, max_items=_MAX_LISTED_NAMES)
        notes.append(Note(NoteKind.TYPE_INFERENCE, f"Read {names} as text: no other type holds every value."))
    return pl.DataFrame(columns)


def _list_labelled_columns(frame: pd.DataFrame) -> list[tuple[str, pd.Series[Any]]]:
    """Return the name and values of each index level that holds data, and then of each column."""
    columns = [(_format_label(label), values) for label, values in frame.items()]
    if not _is_data_index(frame.index):
        return columns
    columns_by_name, levels = dict(columns), []
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level).to_series(index=frame.index)
        header = "index" if label is None else _format_label(label)
        if header not in columns_by_name or not values.equals(
            columns_by_name[header]
        ):  # They are equal after `set_index(drop=False)`.
            levels.append((make_unique_name(header, columns_by_name), values))
    return levels + columns


def _format_label(label: object) -> str:
    """Format a column label as text. The levels of a MultiIndex are joined by spaces, and a null label is empty."""
    if isinstance(label, tuple):
        return " ".join(filter(None, map(_format_label, label)))
    return "" if label is None or label is pd.NA or label != label else str(label)


def _convert_series(values: pd.Series[Any]) -> pl.Series | None:
    """Convert `values` to Polars. Return None if no dtype holds every value."""
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(values.to_numpy())
    if isinstance(values.dtype, pd.CategoricalDtype):
        categories = _convert_series(values.cat.categories.to_series())
        codes = pl.Series(values.cat.codes.to_numpy()).replace(-1, None)
        return None if categories is None else categories.gather(codes)
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return None
    if values.dtype == object and not _can_convert_losslessly(values.dropna()):
        return None
    try:
        array = pa.array(values.copy(), from_pandas=True)  # Copied: Arrow would share pandas' mutable buffer.
    except OverflowError:
        texts = _convert_to_text(values)
        return texts.cast(pl.Decimal(MAX_DIGITS, 0)) if texts.str.contains(rf"^-?\d{{1,{MAX_DIGITS}}}$").all() else None
    except pa.ArrowException, TypeError:
        return None
    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = array.cast(pa.timestamp(array.type.unit, "UTC"))  # Polars rejects fixed offsets such as +05:30.
    return None if pa.types.is_decimal256(array.type) else pl.Series(array)


def _can_convert_losslessly(objects: pd.Series[Any]) -> bool:
    """Return whether Arrow converts the Python `objects` without changing any.

    Arrow would truncate a datetime among dates, convert `True` to 1, and drop time zones and nanoseconds.
    """
    values = objects.to_numpy()
    value_types = set(map(type, values))
    if value_types & {bool, np.bool_}:
        return value_types <= {bool, np.bool_}
    if value_types <= {dt.datetime, pd.Timestamp}:
        has_nanoseconds = pd.Timestamp in value_types and any(getattr(value, "nanosecond", 0) for value in values)
        return len({value.tzinfo is None for value in values}) < 2 and not has_nanoseconds
    if value_types == {dt.time}:
        return not any(value.tzinfo for value in values)
    return value_types == {dt.date} or any(
        all(issubclass(cls, group) for cls in value_types) for group in _COMPATIBLE_TYPE_GROUPS
    )


def _convert_to_text(values: pd.Series[Any]) -> pl.Series:
    texts = values.astype(object).map(str, na_action="ignore")
    return pl.Series(pa.array(texts, pa.large_string(), from_pandas=True))

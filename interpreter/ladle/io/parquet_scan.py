"""A lazy scan of a Parquet file, corrected for what Polars alone would misread or omit."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from ladle.engines.dtypes import select_column
from ladle.errors import ErrorCode, LadleError
from ladle.file_content import get_path_or_bytes
from ladle.io.decompression import check_unpacked_size
from ladle.io.dtype_mapping import iter_leaf_dtypes
from ladle.io.fragments import InputFile
from ladle.lazy_regex import compile_lazily
from ladle.plan.names import make_unique_name

if TYPE_CHECKING:
    from pyarrow.parquet import FileMetaData

# Without these, Polars panics on an interval column and on a time zone such as +05:30.
_POLARS_VARIABLES = ("POLARS_IMPORT_INTERVAL_AS_STRUCT", "POLARS_IGNORE_TIMEZONE_PARSE_ERROR")
_TRAILER_BYTES = 8  # The footer's length, and the signature.
_LARGE_THRIFT_INTEGER = compile_lazily(rb"\x16[\x80-\xff]{4}")  # A 64-bit field whose value is at least 2**27.


class _RangeIndex(msgspec.Struct):
    """A pandas index of evenly spaced integers, which is stored only in the footer."""

    name: str | int | None
    start: int
    stop: int
    step: int


class _PandasMetadata(msgspec.Struct):
    index_columns: list[str | _RangeIndex] = []


def scan_parquet_file(input_file: InputFile) -> tuple[pl.LazyFrame, bool]:
    """Return the scan, and whether it equals a bare `scan_parquet` of the file."""
    if not os.environ.keys() >= set(_POLARS_VARIABLES):
        os.environ.update(dict.fromkeys(_POLARS_VARIABLES, "1"))
        pl.Config.reload_env_vars()
    frame = scan = _scan_file(input_file)
    dtypes, metadata = scan.collect_schema(), pl.read_parquet_metadata(get_path_or_bytes(input_file.content))
    if not dtypes:
        raise LadleError(f"{input_file.label} has no columns.", code=ErrorCode.EMPTY_FILE)
    _check_chunk_sizes(input_file)
    if "ARROW:schema" not in metadata and (schema := _choose_int96_schema(input_file, dtypes)):
        frame = _scan_file(input_file, schema)
    if pl.Binary in dtypes.values():
        frame = _format_uuid_columns(frame, input_file.content_path)
    if "" in dtypes:
        frame = frame.rename({"": make_unique_name(f"Column{dtypes.names().index('') + 1}", dtypes)})
    if "pandas" in metadata:
        frame = _append_range_index(frame, metadata["pandas"])
    return frame, frame is scan


def _scan_file(input_file: InputFile, schema: dict[str, Any] | None = None) -> pl.LazyFrame:
    return pl.scan_parquet(get_path_or_bytes(input_file.content), glob=False, hive_partitioning=False, schema=schema)


def _read_file_metadata(path: Path) -> FileMetaData:
    from pyarrow import ArrowException  # Deferred: PyArrow is slow to import.
    from pyarrow.parquet import read_metadata

    try:
        return read_metadata(path)
    except ArrowException as error:
        raise pl.exceptions.ComputeError(str(error)) from None


def _check_chunk_sizes(input_file: InputFile) -> None:
    """Reject a file with a column chunk that is a decompression bomb. Polars holds a whole page in memory."""
    with input_file.open_content() as file:
        file_bytes = file.seek(-_TRAILER_BYTES, os.SEEK_END) + _TRAILER_BYTES
        footer_bytes = int.from_bytes(file.read(4), "little")
        file.seek(-_TRAILER_BYTES - footer_bytes, os.SEEK_END)
        if not _LARGE_THRIFT_INTEGER.search(file.read(footer_bytes)):  # Avoids importing PyArrow.
            return
    metadata = _read_file_metadata(input_file.content_path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    sizes = (group.column(index).total_uncompressed_size for group in groups for index in range(group.num_columns))
    hint = "Write it again with smaller row groups, or without compression."
    check_unpacked_size(input_file.label, file_bytes, max(sizes, default=0), hint)


def _choose_int96_schema(input_file: InputFile, dtypes: pl.Schema) -> dict[str, Any] | None:
    """Return `dtypes` with microseconds for each INT96 column that nanoseconds cannot hold, or None if none does.

    Polars reads INT96 as nanoseconds, and clamps it to the years 1677 to 2262.
    """
    names = [name for name, dtype in dtypes.items() if pl.Datetime("ns") in iter_leaf_dtypes(dtype)]
    if not names:
        return None
    leaves = _read_file_metadata(input_file.content_path).schema
    int96_paths = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
    names = [name for name in names if any(f"{leaf}.".startswith(f"{name}.") for leaf in int96_paths)]
    schema = dict(dtypes)
    for name in names:
        if dtypes[name].is_nested() or _has_clamped_timestamps(input_file, name):
            schema[name] = _replace_nanoseconds(dtypes[name])
    return None if schema == dict(dtypes) else schema


def _has_clamped_timestamps(input_file: InputFile, name: str) -> bool:
    is_clamped = ~select_column(name).to_physical().is_between(1 - 2**63, 2**63 - 1, closed="none")
    return bool(_scan_file(input_file).select(is_clamped.any()).collect().item())


def _replace_nanoseconds(dtype: Any) -> Any:
    match dtype:
        case pl.Datetime(time_unit="ns", time_zone=None):
            return pl.Datetime("us")
        case pl.List():
            return pl.List(_replace_nanoseconds(dtype.inner))
        case pl.Map():
            return pl.Map(_replace_nanoseconds(dtype.key), _replace_nanoseconds(dtype.value))
        case pl.Struct():
            return pl.Struct({field.name: _replace_nanoseconds(field.dtype) for field in dtype.fields})
    return dtype


def _format_uuid_columns(frame: pl.LazyFrame, path: Path) -> pl.LazyFrame:
    """Format UUID columns as hyphenated text. Polars reads them as binary."""
    file_schema = _read_file_metadata(path).schema
    names = [leaf.name for leaf in file_schema if leaf.logical_type.type == "UUID" and leaf.path == leaf.name]
    uuid_groups = "(.{8})(.{4})(.{4})(.{4})"
    return frame.with_columns(
        select_column(name).bin.encode("hex").str.replace(uuid_groups, "$1-$2-$3-$4-") for name in names
    )


def _append_range_index(frame: pl.LazyFrame, pandas_metadata: str) -> pl.LazyFrame:
    """Append a named range index as the last column, which is where pandas stores any other index.

    Metadata that is invalid, or that describes another number of rows, is stale and is ignored.
    """
    try:
        indexes = msgspec.json.decode(pandas_metadata, type=_PandasMetadata).index_columns
    except msgspec.DecodeError:
        return frame
    index = next(iter(indexes), None)
    if not isinstance(index, _RangeIndex) or index.name is None or not index.step:
        return frame
    row_count = max(0, -((index.start - index.stop) // index.step))
    if row_count != frame.select(pl.len()).collect().item():
        return frame
    names = frame.collect_schema().names()
    name = make_unique_name(str(index.name) or "index", names)
    values = select_column(name).cast(pl.Int64) * index.step + index.start
    return frame.with_row_index(name).select(*map(select_column, names), values.alias(name))

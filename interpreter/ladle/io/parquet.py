"""The Parquet reader and writer. Types that Parquet lacks, such as money, are recorded in the footer metadata."""

import os
from pathlib import Path
from urllib.parse import unquote

import msgspec
import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.engines.dtypes import select_column, to_polars_dtype
from ladle.engines.table_sources import FrameSource, ParquetFiles
from ladle.errors import ErrorCode, LadleError
from ladle.file_content import get_path_or_bytes
from ladle.formatting import format_list
from ladle.io.decompression import check_unpacked_size
from ladle.io.dtype_mapping import ConvertedFrame, convert_lazy_frame
from ladle.io.fragments import Fragment, InputFile, reject_layout_options
from ladle.io.parquet_scan import scan_parquet_file
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import make_aggregate
from ladle.plan.expressions import AggregateFunction, Call, Column, Expr, Op, make_null, make_text
from ladle.plan.names import quote_identifier
from ladle.plan.operators import MaterializedTable, Plan, with_columns
from ladle.plan.types import INT64_DIGITS, MAX_DIGITS, TEXT, UNTYPED, DataType, Schema, TypeKind, make_integer_type
from ladle.system_errors import translate_rust_os_errors
from ladle_grammar.ast import Load

_TYPES_KEY = "ladle.types"
_NULL_PARTITION_VALUES = ("", "__HIVE_DEFAULT_PARTITION__")
_MAX_STREAMED_ROW_BYTES = 2_000  # A batch of longer rows may exhaust memory.
_MAX_AFFIX_LENGTH = 16
_MAX_IN_MEMORY_CELLS = 1_000_000  # Per file. A larger file is streamed.
_MAX_SMALL_FILE_BYTES = 1 << 16
_MAX_SMALL_FILE_ROWS = 5_000


def read_fragments(input_file: InputFile, step: Load, engine: Engine) -> list[Fragment]:
    """Read `input_file` as one fragment, with its Hive partition keys as additional untyped columns."""
    reject_layout_options(input_file.label, step.reading)
    if not input_file.content_bytes:
        raise LadleError(f"{input_file.label} is empty.", code=ErrorCode.EMPTY_FILE)
    try:
        with translate_rust_os_errors():
            converted = _scan_and_convert(input_file, engine)
            footer_types = _read_footer_types(get_path_or_bytes(input_file.content))
            schema = {
                name: _restore_type(type_, footer_types.get(name), name, converted)
                for name, type_ in converted.schema.items()
            }
            table = _build_table(converted, schema, input_file, engine)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0].removeprefix("parquet: ")
        raise LadleError(
            f"{input_file.label} is damaged, or is not a Parquet file that Ladle can read.",
            f"The reader says: {reason}",
            code=ErrorCode.MALFORMED_FILE,
        ) from None
    partition_keys = _parse_partition_keys(input_file.partition_prefix + input_file.label)
    keys = {name: value for name, value in partition_keys.items() if name not in schema}
    notes = (
        [Note(NoteKind.COLUMN_ALIGNMENT, f"Took {format_list(map(quote_identifier, keys))} from the folder names.")]
        if keys
        else []
    )
    # The files of a bare table are assumed to belong to the workspace. Only bare frames are coalesced.
    fragment = Fragment(
        input_file.label,
        table if isinstance(table.source, FrameSource) and not keys else with_columns(table, keys),
        frozenset(keys),
        notes=(*converted.notes, *notes, *_describe_delta_table(input_file.path)),
        list_row_lines=lambda row_count: range(1, row_count + 1),  # Row numbers stand in for lines.
    )
    return [fragment]


def _scan_and_convert(input_file: InputFile, engine: Engine) -> ConvertedFrame:
    """Scan the file lazily and map its dtypes to Ladle's types."""
    frame, is_bare_scan = scan_parquet_file(input_file)
    rows = _try_read_few_rows(frame, input_file)
    converted = convert_lazy_frame(frame if rows is None else rows.lazy(), engine, is_small=rows is not None)
    if converted.mean_row_text_bytes > _MAX_STREAMED_ROW_BYTES:  # A dictionary can repeat one long value.
        text_bytes, file_bytes = converted.mean_row_text_bytes * converted.row_count, input_file.content_bytes
        check_unpacked_size(input_file.label, file_bytes, text_bytes, "Write it again without its longest text column.")
    return converted if is_bare_scan and rows is None else converted._replace(is_unchanged=False)


def _try_read_few_rows(frame: pl.LazyFrame, input_file: InputFile) -> pl.DataFrame | None:
    """Read a small file once, not for its statistics and again for its rows. Return None if it has many rows."""
    if input_file.content_bytes > _MAX_SMALL_FILE_BYTES:
        return None
    rows = frame.head(_MAX_SMALL_FILE_ROWS + 1).collect()
    return rows if rows.height <= _MAX_SMALL_FILE_ROWS else None


def _describe_delta_table(path: Path) -> list[Note]:
    """Return a warning if `path` is a data file of a Delta table, which keeps the files of its earlier versions."""
    root = next((directory for directory in path.parents if "=" not in directory.name[1:]), path.parent)
    if not path.is_absolute() or not os.path.isdir(root / "_delta_log"):  # A relative path is an archive's member.
        return []
    message = (
        f"{root.name} is a Delta table, and Ladle does not read its _delta_log, so deleted and replaced rows may be "
        "loaded too. For only its current rows, export it as Parquet."
    )
    return [Note(NoteKind.SUSPICIOUS_DATA, message)]


def _parse_partition_keys(label: str) -> dict[str, Expr]:
    """Return the Hive partition columns encoded in the directories of `label`, such as `year=2020`."""
    pairs = (map(unquote, directory.split("=", 1)) for directory in label.split("/")[:-1] if "=" in directory[1:])
    return {name: make_null(TEXT) if value in _NULL_PARTITION_VALUES else make_text(value) for name, value in pairs}


def write_parquet(engine: Engine, plan: Plan, path: Path) -> None:
    """Write `plan` to `path`, recording its exact and untyped columns and its time layouts in the footer."""
    footer_types = {
        name: type_
        for name, type_ in plan.schema.items()
        if type_.is_exact or type_.time_layout or type_.kind is TypeKind.NONE
    }
    footer = {_TYPES_KEY: msgspec.json.encode(footer_types).decode()}
    engine.export_parquet(with_columns(plan, _cast_to_int64(engine, plan)), path, footer)


def _cast_to_int64(engine: Engine, plan: Plan) -> dict[str, Expr]:
    """Return casts for the wide integer columns whose values fit in 64 bits, which other programs expect."""
    wide_columns = {
        name: Column(name, type_)
        for name, type_ in plan.schema.items()
        if type_.kind is TypeKind.INTEGER and not type_.is_int64
    }
    if not wide_columns:
        return {}
    aggregates = (
        make_aggregate(function, value)
        for value in wide_columns.values()
        for function in (AggregateFunction.MINIMUM, AggregateFunction.MAXIMUM)
    )
    bounds = engine.compute_counts(plan, *aggregates)
    return {
        name: Call(Op.CAST, (value,), make_integer_type())
        for (name, value), minimum, maximum in zip(wide_columns.items(), bounds[::2], bounds[1::2], strict=True)
        if minimum >= -(2**63) and maximum < 2**63
    }


def _read_footer_types(source: Path | bytes) -> Schema:
    """Return the types recorded in the footer. Ignore invalid metadata: another program may have changed it."""
    try:
        return msgspec.json.decode(pl.read_parquet_metadata(source).get(_TYPES_KEY, "{}"), type=dict[str, DataType])
    except msgspec.DecodeError:
        return {}


def _restore_type(inferred: DataType, recorded: DataType | None, name: str, converted: ConvertedFrame) -> DataType:
    """Apply the kind, currency and number format of `recorded` to `inferred`. The precision comes from the values."""
    if recorded is None:
        return inferred
    if recorded.kind is TypeKind.NONE and inferred.kind is TypeKind.TEXT:
        return inferred if converted.frame.select(select_column(name).count()).collect().item() else UNTYPED
    if recorded.kind is inferred.kind is TypeKind.TIME:
        return replace(inferred, time_layout=recorded.time_layout)
    number_format = recorded.number_format
    affixes = (
        recorded.currency,
        number_format.prefix,
        number_format.suffix,
        number_format.group_separator or "",
        number_format.decimal_separator or "",
    )
    is_valid = 0 <= number_format.min_decimals <= MAX_DIGITS and all(
        len(affix) <= _MAX_AFFIX_LENGTH and not any(map(str.isdigit, affix)) for affix in affixes
    )
    if not (is_valid and recorded.is_exact and inferred.is_exact and recorded.scale == inferred.scale):
        return inferred
    if recorded.kind is TypeKind.INTEGER or (recorded.kind is TypeKind.PERCENT and inferred.digits > INT64_DIGITS):
        return inferred
    return replace(inferred, kind=recorded.kind, currency=recorded.currency, number_format=number_format)


def _build_table(converted: ConvertedFrame, schema: Schema, input_file: InputFile, engine: Engine) -> MaterializedTable:
    """Collect a small file into memory. Reference a large one in place, or materialize it if it needs conversion."""
    casts = [
        select_column(name).cast(to_polars_dtype(type_))
        for name, type_ in schema.items()
        if to_polars_dtype(type_) != to_polars_dtype(converted.schema[name])
    ]
    frame = converted.frame.with_columns(casts)
    if converted.row_count * len(schema) <= _MAX_IN_MEMORY_CELLS:
        rows = frame.collect(engine="in-memory" if converted.row_count <= _MAX_SMALL_FILE_ROWS else "auto")
        return MaterializedTable(schema, converted.row_count, FrameSource(rows))
    if converted.is_unchanged and not casts:
        return MaterializedTable(schema, converted.row_count, ParquetFiles((input_file.content_path,)))
    return engine.materialize_lazy_frame(frame, schema, converted.row_count)

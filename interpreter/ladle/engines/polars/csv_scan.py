"""Scans CSV files, and parses their cells as numbers and temporal values, with Polars."""

import re

import polars as pl

from ladle.engines.dtypes import to_polars_dtype, to_polars_schema
from ladle.plan.expressions import Call, Op
from ladle.plan.operators import CsvScan
from ladle.plan.types import INT64_DIGITS, DataType, Schema

PARSING_OPS = frozenset({Op.READ_INTEGER, Op.READ_DECIMAL, Op.PARSE_TEMPORAL, Op.BYTE_LENGTH})


def scan_csv(plan: CsvScan, content: bytes | None = None, validated_types: Schema | None = None) -> pl.LazyFrame:
    """Scan the file of `plan`, or `content` in its place.

    Pass `validated_types` only for a file whose rows are known to be valid. Those columns are then parsed as they are
    read, and a cell that is no such value is null. Cells beyond the columns of `plan` are ignored.
    """
    return pl.scan_csv(
        plan.path if content is None else content,
        has_header=False,
        separator=plan.separator,
        skip_lines=plan.skip_lines,
        schema=to_polars_schema(plan.schema | (validated_types or {})),
        ignore_errors=bool(validated_types),
        truncate_ragged_lines=validated_types is not None or None,
        quote_char='"' if plan.has_quotes else None,
        # This makes `""` null, but slows the scan by a tenth. An unquoted empty cell is always null.
        null_values=[""] if plan.has_quotes and plan.has_quoted_empty_cells else None,
        missing_columns="insert",
        extra_columns="raise" if validated_types is None else "ignore",
        glob=False,
        raise_if_empty=False,
    )


def scan_lines(plan: CsvScan) -> pl.LazyFrame:
    """Return the data lines of the file as one text column."""
    return pl.scan_lines(plan.path, glob=False).slice(plan.skip_lines)


def compile_parsing_call(call: Call, text: pl.Expr) -> pl.Expr:
    """Compile `call`, whose operation is in `PARSING_OPS` and whose compiled argument is `text`."""
    match call.op:
        case Op.READ_INTEGER:
            return _parse_integer(text, is_lenient=bool(call.option))
        case Op.READ_DECIMAL:
            return _parse_decimal(text, call.type)
        case Op.PARSE_TEMPORAL:
            return _parse_temporal(text, call.type, call.option)
        case Op.BYTE_LENGTH:
            return text.str.len_bytes().cast(pl.Int64)
    raise NotImplementedError(call.op)


def _parse_temporal(text: pl.Expr, type_: DataType, format_: str) -> pl.Expr:
    # The parse cache is worthwhile only if values repeat (there is no time of day), and the format is not one of the
    # fast fixed-width ones.
    use_cache = "%M" not in format_ and re.search("%[^Ymd]", format_) is not None
    value = text.str.strptime(to_polars_dtype(type_), format_, strict=False, cache=use_cache)  # type: ignore[arg-type]
    if "%y" in format_.replace("%%", ""):  # Polars reads the year 69 as 2069, and POSIX and Python read it as 1969.
        return pl.when(value.dt.year() == 2069).then(value.dt.offset_by("-100y")).otherwise(value)
    return value


def _parse_integer(text: pl.Expr, is_lenient: bool) -> pl.Expr:
    """Compile `Op.READ_INTEGER`.

    A cast also accepts `+1`, `007` and `-0`. Unless `is_lenient`, string comparisons reject those: they sort before
    `1`, and either before `-1` or after the negative integers.
    """
    value, max_value = text.cast(pl.Int64, strict=False), 10**INT64_DIGITS - 1
    is_canonical = (text >= "1") | (text == "0") | ((value < 0) & (text >= "-1"))
    is_in_range = value.is_between(-max_value, max_value)
    return pl.when(is_in_range if is_lenient else is_canonical & is_in_range).then(value)


def _parse_decimal(text: pl.Expr, type_: DataType) -> pl.Expr:
    """Compile `Op.READ_DECIMAL`.

    A scale of up to 2 needs no regular expression, because two characters after the point cannot hold an exponent
    that the cast would round away.
    """
    if type_.scale > 2:
        is_canonical = text.str.contains(rf"^-?(?:0|[1-9][0-9]*)\.[0-9]{{{type_.scale}}}$")
    else:
        length, min_length = text.str.len_bytes(), type_.scale + 2
        has_point = text.cast(pl.Binary).bin.get(-type_.scale - 1, null_on_oob=True) == ord(".")
        is_unsigned = (text >= "1") | ((length == min_length) & (text >= "0"))
        is_negative = (text < ".") & ((text >= "-1") | ((length == min_length + 1) & (text >= "-0")))
        is_canonical = has_point & (is_unsigned | is_negative)
    return pl.when(is_canonical).then(text.cast(to_polars_dtype(type_), strict=False))

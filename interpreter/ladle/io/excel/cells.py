"""Conversion of columns to cells: native numbers and dates where Excel represents them exactly, otherwise text."""

from typing import NamedTuple

import polars as pl

from ladle.engines.base import Engine
from ladle.engines.table_sources import make_table
from ladle.errors import ErrorCode, LadleError
from ladle.io.excel.number_formats import build_format_code, build_grouped_code, needs_group_separators
from ladle.plan.arithmetic import QUOTIENT_SCALE
from ladle.plan.display_formats import compile_format
from ladle.plan.expressions import Column
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Plan, Project
from ladle.plan.presentation import DEFAULT_PRESENTATION, Presentation
from ladle.plan.types import FLOAT_DIGITS, UNITLESS_KINDS, DataType, TypeKind
from ladle.plan.value_formatting import format_as_text

MAX_CELL_LENGTH = 32_767
MAX_COLUMN_WIDTH = 60

_MIN_COLUMN_WIDTH = 8
_MICROSECONDS_PER_DAY = 86_400_000_000
_UNIX_EPOCH_SERIAL = 25_569
_MIN_PORTABLE_SERIAL = 61  # 1900-03-01. Spreadsheet programs disagree on the serials of earlier days.
_MAX_WRAPPED_WIDTH = 500
_GENERAL_WIDTH = 12
_QUOTIENT_DECIMALS = 2
_MAX_FLOAT_TEXT_DIGITS = 17
_NAME_WIDTH_RANGE = len("September") - len("May")
_CELL_PADDING = 2
_HEADER_PADDING = 4  # Allows for bold text and the filter button.
_WIDE_CHARACTERS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Emoji_Presentation}]"
_SERIES_NAME = "values"  # Polars would interpret a series name such as ^a$ as a regex.


class SheetColumn(NamedTuple):
    """One output column. A row's value is in `values`, or in `fallback_text` if Excel cannot represent it exactly."""

    values: pl.Series
    width: int
    format: str | None = None
    fallback_text: pl.Series | None = None
    is_rounded: bool = False
    wraps_text: bool = False
    is_bold: bool = False
    decimals: int = 0  # For a plain number: how many to show if it gets group separators.

    @property
    def is_mixed(self) -> bool:
        return self.fallback_text is not None and self.fallback_text is not self.values


def build_sheet_columns(engine: Engine, plan: Plan, presentation: Presentation) -> dict[str, SheetColumn]:
    """Collect `plan` and convert each column, with a width that fits its header and values."""
    frame = engine.collect(plan)
    columns = {}
    for name, type_ in plan.schema.items():
        values = frame.get_column(name).alias(_SERIES_NAME)
        if type_.kind is TypeKind.TEXT:
            _check_cell_lengths(name, values)
        column_presentation = presentation.get(name, DEFAULT_PRESENTATION)
        column = _convert_column(engine, values, type_)._replace(is_bold=column_presentation.totals_role == "total")
        if column.values.dtype.is_float() and (
            code := column_presentation.format_code or _choose_grouped_code(name, column, type_)
        ):
            column = _apply_format_code(column, code, values, type_)
        header_width = _measure_text_width(pl.Series([name[:MAX_COLUMN_WIDTH]])) + _HEADER_PADDING
        width = max(column.width + _CELL_PADDING, header_width, _MIN_COLUMN_WIDTH)
        columns[name] = column._replace(width=min(width, MAX_COLUMN_WIDTH))
    return columns


def _choose_grouped_code(name: str, column: SheetColumn, type_: DataType) -> str | None:
    if type_.kind not in UNITLESS_KINDS:
        return None
    max_magnitude = max(abs(float(str(extreme or 0))) for extreme in (column.values.min(), column.values.max()))
    if not needs_group_separators(name, max_magnitude):
        return None
    has_fractions = type_.kind is TypeKind.FLOAT and (column.values != column.values.floor()).any()
    return build_grouped_code(_QUOTIENT_DECIMALS if has_fractions else column.decimals)


def _apply_format_code(column: SheetColumn, code: str, values: pl.Series, type_: DataType) -> SheetColumn:
    """Give `column` the format `code`, and a width in which its extreme `values` fit."""
    format_value = compile_format(code, type_)
    width = max((len(format_value(value)) for value in (values.min(), values.max()) if value is not None), default=0)
    if type_.has_date:  # A name between the extremes may be longer.
        width += _NAME_WIDTH_RANGE * (("mmmm" in code.lower()) + ("dddd" in code.lower()))
    return column._replace(format=code, width=max(width + 1, column.width if column.is_mixed else 0))


def _convert_column(engine: Engine, values: pl.Series, type_: DataType) -> SheetColumn:
    if type_.kind in (TypeKind.TEXT, TypeKind.NONE):
        width = _measure_text_width(values)
        is_multiline = width > MAX_COLUMN_WIDTH or values.str.contains("\n", literal=True).any()
        return SheetColumn(values, width + 1, wraps_text=is_multiline and width <= _MAX_WRAPPED_WIDTH)
    if type_.kind is TypeKind.BOOLEAN:
        return SheetColumn(values, len("FALSE"), '"TRUE";"TRUE";"FALSE"')  # Otherwise LibreOffice may display 1 and 0.
    if type_.kind is TypeKind.FLOAT:
        column, is_exact = SheetColumn(values, _GENERAL_WIDTH), values.is_finite()
    elif type_.is_exact:
        column, is_exact = _convert_exact_column(values, type_)
    else:
        column, is_exact = _convert_temporal_column(values, type_)
    if is_exact.all():
        return column
    inexact_rows = make_table({_SERIES_NAME: type_}, values.to_frame().select(pl.when(~is_exact).then(pl.first())))
    fallback_text = engine.collect(
        Project(inexact_rows, {_SERIES_NAME: format_as_text(Column(_SERIES_NAME, type_))})
    ).to_series()
    if not is_exact.any():
        return SheetColumn(fallback_text, _measure_text_width(fallback_text), fallback_text=fallback_text)
    numbers = pl.select(pl.when(is_exact).then(column.values)).to_series()
    return column._replace(
        values=numbers, fallback_text=fallback_text, width=max(column.width, _measure_text_width(fallback_text))
    )


def _convert_exact_column(values: pl.Series, type_: DataType) -> tuple[SheetColumn, pl.Series]:
    """Convert an exact numeric column. Also return a mask of the values that Excel represents without rounding."""
    if type_.kind is TypeKind.INTEGER:  # Its extremes are its longest values, so no other needs to become text.
        width = max(len(str(extreme or 0)) for extreme in (values.min(), values.max()))
        if width <= FLOAT_DIGITS:
            return SheetColumn(values.cast(pl.Float64), width, build_format_code(type_, 0)), pl.Series([True])
    text = values.cast(pl.String)
    trimmed = text.str.strip_chars_end("0") if type_.scale else text
    integer_width = _get_max_length(text) - (type_.scale + 1 if type_.scale else 0)
    decimals = type_.scale - int(str((text.str.len_bytes() - trimmed.str.len_bytes()).min() or 0))
    is_exact, digit_count = pl.Series([True]), FLOAT_DIGITS
    if integer_width + decimals > FLOAT_DIGITS:
        digits = trimmed.str.replace(".", "", literal=True).str.strip_chars_start("-0")
        is_exact = digits.str.len_bytes() <= FLOAT_DIGITS
        digit_count = _get_max_length(digits)
    # A non-terminating quotient is already rounded, so it is written as a number despite its length.
    is_quotient = integer_width <= FLOAT_DIGITS and _is_quotient_column(type_, decimals, digit_count)
    number_format = type_.number_format
    shown_decimals = max(number_format.min_decimals, min(decimals, _QUOTIENT_DECIMALS) if is_quotient else decimals)
    format_code = build_format_code(type_, max(0, decimals - 2) if type_.kind is TypeKind.PERCENT else decimals)
    width = integer_width + (decimals if type_.kind is TypeKind.DECIMAL else shown_decimals)
    if type_.kind is not TypeKind.INTEGER:  # Add the group separators, the affixes, the decimal point and a sign.
        width += integer_width // 3 + len(number_format.prefix + number_format.suffix) + 2
    column = SheetColumn(text.cast(pl.Float64), width, format_code, is_rounded=is_quotient and not is_exact.all())
    return column._replace(decimals=shown_decimals), pl.Series([True]) if is_quotient else is_exact


def _is_quotient_column(type_: DataType, decimals: int, digit_count: int) -> bool:
    """Return whether values with up to `decimals` decimals and `digit_count` digits come from a division."""
    if type_.kind is TypeKind.DECIMAL:  # It has the digits of a float. A longer number is exact, and stays whole.
        return decimals >= QUOTIENT_SCALE and digit_count <= _MAX_FLOAT_TEXT_DIGITS
    return type_.kind is TypeKind.PERCENT or (type_.kind is TypeKind.MONEY and type_.scale >= QUOTIENT_SCALE)


def _convert_temporal_column(values: pl.Series, type_: DataType) -> tuple[SheetColumn, pl.Series]:
    """Convert to Excel serial numbers, because the library's date cells drop fractional seconds.

    Also return a mask of the values that a serial number represents exactly.
    """
    microseconds = values.to_physical().cast(pl.Int64)
    if type_.kind is TypeKind.DATE:
        microseconds *= _MICROSECONDS_PER_DAY
    elif type_.kind is TypeKind.TIME:
        microseconds //= 1000  # Polars stores a time in nanoseconds.
    is_exact = (microseconds % 1000 == 0) & (not type_.is_timezone_aware)
    if type_.has_date:
        microseconds += _UNIX_EPOCH_SERIAL * _MICROSECONDS_PER_DAY
        is_exact &= microseconds >= _MIN_PORTABLE_SERIAL * _MICROSECONDS_PER_DAY
    format_code = build_format_code(type_, 3 if (microseconds % 10**6 != 0).any() else 0) or ""
    serials = microseconds // _MICROSECONDS_PER_DAY + microseconds % _MICROSECONDS_PER_DAY / _MICROSECONDS_PER_DAY
    return SheetColumn(serials, len(format_code), format_code), is_exact


def _get_max_length(text: pl.Series) -> int:
    return int(str(text.str.len_chars().max() or 0))


def _check_cell_lengths(name: str, text: pl.Series) -> None:
    if _get_max_length(text) <= MAX_CELL_LENGTH // 2:
        return
    lengths = text.str.len_chars() + text.str.count_matches(r"[\x{10000}-\x{10FFFF}]")  # In UTF-16 code units.
    if (rows := (lengths > MAX_CELL_LENGTH).arg_true()).len():
        raise LadleError(
            f"Row {rows[0] + 1:,} of {quote_identifier(name)} has {lengths[rows[0]]:,} characters, "
            f"and a cell holds {MAX_CELL_LENGTH:,}.",
            "Save it as .csv or .parquet, or shorten the text.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )


def _measure_text_width(text: pl.Series) -> int:
    """Return the display width of the longest value, counting a wide character as two."""
    max_length = _get_max_length(text)
    if max_length < MAX_COLUMN_WIDTH and text.str.len_bytes().sum() > text.str.len_chars().sum():
        return int(str((text.str.len_chars() + text.str.count_matches(_WIDE_CHARACTERS)).max()))
    return max_length

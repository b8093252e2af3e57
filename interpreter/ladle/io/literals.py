"""Type inference for machine-written literals (JSON, SQL, workbook cells), whose notation is fixed and unambiguous."""

import polars as pl

from ladle.engines.dtypes import to_polars_dtype
from ladle.engines.table_sources import make_table
from ladle.plan import types
from ladle.plan.operators import MaterializedTable
from ladle.plan.types import FLOAT_DIGITS, MAX_DIGITS, DataType

type TypedColumn = tuple[DataType, pl.Series]

_MAX_FLOAT_REPR_DIGITS = 17
_PRECHECKED_ROWS = 100
_ISO_TIME = r"\d\d:\d\d:\d\d(\.\d{1,6})?"
_ISO_TEMPORAL_FORMATS = {
    types.DATE: (r"^\d{4}-\d\d-\d\d$", "%Y-%m-%d"),
    types.TIME: (rf"^{_ISO_TIME}$", "%H:%M:%S%.f"),
    types.DATETIME: (rf"^\d{{4}}-\d\d-\d\d {_ISO_TIME}$", "%Y-%m-%d %H:%M:%S%.f"),
    types.AWARE_DATETIME: (rf"^\d{{4}}-\d\d-\d\d {_ISO_TIME}\+00(:00)?$", "%Y-%m-%d %H:%M:%S%.f%#z"),
}


def build_table(columns: dict[str, TypedColumn]) -> MaterializedTable:
    """Build an in-memory table from typed columns of equal length."""
    frame = pl.DataFrame({name: values for name, (_, values) in columns.items()})
    return make_table({name: type_ for name, (type_, _) in columns.items()}, frame)


def create_null_column(type_: DataType, row_count: int) -> TypedColumn:
    return type_, pl.Series(dtype=to_polars_dtype(type_)).clear(row_count)


def parse_numbers(text: pl.Series, keep_trailing_zeros: bool = True) -> TypedColumn:
    """Parse literals such as `-12.50` and `1e-9` into a type that holds all of them. Return text if no type does."""
    if not text.count():
        return create_null_column(types.UNTYPED, len(text))
    exact = parse_decimals(text, keep_trailing_zeros)
    if exact and (exact[0].scale == exact[0].number_format.min_decimals or not _has_long_fraction(text, exact[0])):
        return exact
    if not text.str.contains("[.A-Za-z]").any():
        return types.TEXT, text
    values, rounded = _parse_floats(text)
    is_long_fraction = (rounded["text"].str.len_bytes() > FLOAT_DIGITS + 1) & rounded["text"].str.contains(r"\.")
    if values.count() < text.count() or not _has_only_printed_floats(rounded) or (exact and is_long_fraction.any()):
        return exact or (types.TEXT, text)
    return types.FLOAT, values.fill_nan(None)


def parse_decimals(text: pl.Series, keep_trailing_zeros: bool = True) -> TypedColumn | None:
    """Parse `text` as integers or decimals. Return None if a value has an exponent or exceeds `MAX_DIGITS`.

    With `keep_trailing_zeros`, a column whose values all have the same number of decimals is displayed with that
    many.
    """
    if integers := _try_parse_integers(text):
        return integers
    cell = pl.first()
    length = cell.str.len_bytes().cast(pl.Int64)
    point_index = cell.str.find(".", literal=True).cast(pl.Int64).fill_null(length)
    decimal_count = (length - point_index - 1).clip(0)
    statistics = (
        text.to_frame()
        .lazy()
        .select(
            has_alphabetic_text=cell.str.contains("[A-Za-z]").any(),
            digits=(point_index - cell.str.starts_with("-").cast(pl.Int64)).max(),
            scale=decimal_count.max(),
            min_scale=decimal_count.min(),
        )
    )
    has_alphabetic_text, digits, scale, min_scale = statistics.collect().row(0)
    if has_alphabetic_text or digits + scale > MAX_DIGITS:
        return None
    min_decimals = scale if keep_trailing_zeros and min_scale == scale else 0
    type_ = (
        types.make_decimal_type(max(digits, 1), scale, min_decimals)
        if scale
        else types.make_integer_type(max(digits, 1))
    )
    return type_, text.cast(to_polars_dtype(type_))


def _try_parse_integers(text: pl.Series) -> TypedColumn | None:
    """Parse `text` if all its values are 64-bit integers, which needs no search of their characters."""
    for cells in (text.head(_PRECHECKED_ROWS), text):
        values = cells.cast(pl.Int64, strict=False)
        if values.count() < cells.count():
            return None
    digits = max(len(str(bound or 0).removeprefix("-")) for bound in (values.min(), values.max()))
    type_ = types.make_integer_type(digits)
    return type_, values.cast(to_polars_dtype(type_))


def parse_iso_temporals(text: pl.Series, type_: DataType) -> TypedColumn | None:
    """Parse ISO dates, times or datetimes as `type_`. Return None if any value is not a valid one."""
    pattern, strptime_format = _ISO_TEMPORAL_FORMATS[type_]
    if not text.str.contains(pattern).all():
        return None
    values = text.str.strptime(to_polars_dtype(type_), strptime_format, strict=False)  # type: ignore[arg-type]
    has_unsupported_value = (
        text.str.starts_with("0000") | text.str.contains(r":60\b")
    ).any()  # Year 0, or a leap second.
    return (type_, values) if values.count() == text.count() and not has_unsupported_value else None


def format_floats(values: pl.Series) -> pl.Series:
    """Format `values` as the shortest literals that round-trip."""
    return values.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")


def convert_to_decimal_commas(cells: pl.Series, is_number: pl.Series) -> pl.Series | None:
    """Rewrite the cells selected by `is_number` with a decimal comma, to match the text cells of the column.

    Return None if no text cell has a `.` or `,` between digits.
    """
    is_number = is_number.fill_null(False)
    if not cells.filter(~is_number).str.contains(r"^\W*\d[\d.,]*[.,]\d+\W*$").any():
        return None
    return cells.str.replace(".", ",", literal=True).zip_with(is_number, cells)


def extract_significant_digits(text: pl.Series) -> pl.Series:
    """Strip the exponent, the decimal point, the sign, and leading and trailing zeros."""
    return text.str.replace("[eE].*", "").str.replace(".", "", literal=True).str.strip_chars("-0")


def _parse_floats(text: pl.Series) -> tuple[pl.Series, pl.DataFrame]:
    """Return `text` as floats, and the `text` and `value` of the rows whose float is printed with other digits."""
    cell, value = pl.col("text"), pl.col("value")
    frame = text.to_frame("text").lazy().with_columns(value=cell.cast(pl.Float64, strict=False)).collect()
    may_lose_digits = (cell.str.len_bytes() > FLOAT_DIGITS) | (value == 0) | value.is_infinite()
    printed = frame.lazy().filter(may_lose_digits).with_columns(printed=value.cast(pl.String))
    changed = printed.filter(cell != pl.col("printed")).collect()
    is_rounded = extract_significant_digits(changed["text"]) != extract_significant_digits(changed["printed"])
    return frame["value"], changed.filter(is_rounded)


def _has_only_printed_floats(rows: pl.DataFrame) -> bool:
    """A fraction of up to 17 significant digits is assumed to be a printed float, even if it does not round-trip."""
    text, values = rows["text"], rows["value"]
    is_short = extract_significant_digits(text).str.len_bytes() <= _MAX_FLOAT_REPR_DIGITS
    is_float_repr = text.str.contains("[.eE]") & is_short & values.is_finite() & (values != 0)
    return (is_float_repr | text.str.contains("(?i)inf")).all()


def _has_long_fraction(text: pl.Series, exact_type: DataType) -> bool:
    """Return whether a value of `text` with a decimal point has more than `FLOAT_DIGITS` significant digits."""
    if exact_type.digits + exact_type.scale <= FLOAT_DIGITS:
        return False
    long_digits = rf"[1-9](?:\.?[0-9]){{{FLOAT_DIGITS - 1},}}\.?[1-9]"
    return any(
        (cells.str.contains(long_digits) & cells.str.contains(".", literal=True)).any()
        for cells in (text.head(_PRECHECKED_ROWS), text)
    )

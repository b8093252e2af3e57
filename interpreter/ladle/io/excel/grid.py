"""Lossless conversion of a sheet's cells to text.

fastexcel coerces a whole column to one dtype. As strings it returns every cell, but rounds numbers to nine decimals
and formats times as dates in 1899. The sheet is therefore also read as floats and, if a cell is still ambiguous, as
booleans or durations.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from ladle.io.excel.cell_ranges import MAX_SHEET_ROW, CellRange, find_covered_rows, group_rows_by_column
from ladle.io.excel.sheet_prescan import NUMBER_TEXT, SheetPrescan
from ladle.io.excel.temporal_cells import TemporalFormatter, format_iso_temporals
from ladle.io.excel.workbook import CellDtype, Workbook
from ladle.io.literals import convert_to_decimal_commas, extract_significant_digits, format_floats
from ladle.plan.types import FLOAT_DIGITS, MAX_DIGITS

_MAX_DENOISED_DIGITS = 13
_MAX_REMARK_CELLS = 100  # Titles and footers above and below a column of numbers.
_NUMBER = r"^-?(0|[1-9]\d*)(\.\d{0,8}[1-9])?$"
_COULD_BE_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"
_CELL_LIST_SCHEMA = {"row": pl.Int64, "column": pl.String, "text": pl.String}


class SheetGrid(NamedTuple):
    """A sheet's cells. Rows are 0-based."""

    cells: pl.DataFrame  # From row 1. Columns are named by their 1-based numbers.
    decimal_point_columns: frozenset[str]  # The columns that have numeric cells with a decimal point.
    errors: pl.DataFrame  # The `row`, the `column` and the `text` of each error cell.
    is_hidden: bool
    uncomputed_formulas: pl.DataFrame  # The `row` and the `column` of each.
    hidden_rows: Sequence[int]
    text_number_rows: dict[str, pl.Series]  # The text cells that look like numbers, by column.


def read_grid(workbook: Workbook, name: str, decimal_mark: str | None) -> SheetGrid:
    prescan = workbook.prescan_sheet(name)
    with ThreadPoolExecutor(1) as executor:
        floats_future = executor.submit(workbook.read_sheet_as, name, "float")
        sheet = workbook.read_sheet_text(name, prescan)
        floats = floats_future.result()
    read_as = cache(lambda dtype: workbook.read_sheet_as(name, dtype))
    errors = sheet.errors.partition_by("column", as_dict=True)
    temporal_formatter = TemporalFormatter(workbook, name, read_as)
    columns, decimal_point_columns = {}, set()
    for text in sheet.text:
        cells, has_decimals = _restore_numbers(text, floats[text.name], read_as)
        if has_decimals and decimal_mark == ",":
            with_commas = convert_to_decimal_commas(cells, _build_number_mask(read_as, text.name))
            cells, has_decimals = (cells, True) if with_commas is None else (with_commas, False)
        if (error_cells := errors.get((text.name,))) is not None:
            cells = cells.clone().scatter(error_cells["row"], error_cells["text"])
        cells = temporal_formatter.format_column(cells)
        columns[text.name] = cells.set(cells == "", None)
        if has_decimals:
            decimal_point_columns.add(text.name)
    frame = _apply_prescan(columns, prescan, sheet.text.height)
    new_errors = _list_cells(frame, group_rows_by_column(prescan.new_error_cells, frame.height))
    return SheetGrid(
        frame,
        frozenset(decimal_point_columns),
        pl.concat([sheet.errors, new_errors]),
        sheet.is_hidden,
        _list_cells(pl.DataFrame(), group_rows_by_column(prescan.uncomputed_formulas, MAX_SHEET_ROW)),
        prescan.hidden_rows,
        _find_text_number_rows(frame, prescan, read_as),
    )


def _apply_prescan(columns: dict[str, pl.Series], prescan: SheetPrescan, row_count: int) -> pl.DataFrame:
    """Reformat ISO and zero-padded cells, and remove placeholders and the values under merged cells."""

    def iter_cells(addresses: Sequence[bytes]) -> Iterator[tuple[str, pl.Series]]:
        return (item for item in group_rows_by_column(addresses, row_count).items() if item[0] in columns)

    for name, rows in iter_cells(prescan.iso_temporal_cells):
        columns[name] = columns[name].clone().scatter(rows, format_iso_temporals(columns[name].gather(rows)))
    for widths, addresses in prescan.padded_cells.items():
        for name, rows in iter_cells(addresses):
            columns[name] = _restore_leading_zeros(columns[name], rows, widths)
    for name, rows in iter_cells(prescan.uncomputed_formulas):
        columns[name] = columns[name].clone().scatter(rows, None)
    if prescan.merged_ranges:
        ranges = pl.DataFrame(prescan.merged_ranges, schema=CellRange._fields, orient="row")
        for name, cells in columns.items():
            columns[name] = cells.clone().scatter(find_covered_rows(ranges, int(name), row_count), None)
    return pl.DataFrame(columns)


def _restore_numbers(
    text: pl.Series, floats: pl.Series, read_as: Callable[[CellDtype], pl.DataFrame]
) -> tuple[pl.Series, bool]:
    """Return `text` with its numbers at full precision, and whether any number has a fractional part."""
    if not floats.count():
        return text, False
    is_number = text.str.contains(_NUMBER) & floats.is_finite()
    fractions = text.filter(is_number & (floats != floats.floor()))
    if len(fractions) and fractions.str.contains(_COULD_BE_THOUSANDS).all():
        is_number &= _build_number_mask(read_as, text.name)
    has_decimals = (is_number & (floats != floats.floor())).any()
    is_rounded = text.cast(pl.Float64, strict=False) != floats  # Never true for a text cell.
    is_long = is_number & ~is_rounded & (text.str.len_bytes() > FLOAT_DIGITS)
    if is_long.any() and (text.filter(is_long) != _format_shortest(floats.filter(is_long))).any():
        is_long &= _build_number_mask(read_as, text.name)
    rows = ((is_number & is_rounded) | is_long | (text == "-0")).arg_true()
    if rows.is_empty():
        return text, has_decimals
    return text.clone().scatter(rows, _format_without_rounding_error(floats.gather(rows))), has_decimals


def _build_number_mask(read_as: Callable[[CellDtype], pl.DataFrame], column: str) -> pl.Series:
    return read_as("boolean")[column].is_not_null()  # A text cell is null when read as a boolean.


def _format_shortest(floats: pl.Series) -> pl.Series:
    """Format `floats` as the shortest literals that round-trip, expanding positive exponents where the digits fit."""
    text = format_floats(floats)
    expanded = text.cast(pl.Decimal(MAX_DIGITS, 0), strict=False).cast(pl.String)
    return expanded.zip_with(text.str.contains(r"e\+?\d") & expanded.is_not_null(), text)


def _format_without_rounding_error(floats: pl.Series) -> pl.Series:
    """Round to the 15 digits that Excel displays, so that the stored 0.30000000000000004 becomes 0.3.

    If any long fraction is still long after rounding, the digits are significant, and no value is rounded.
    """
    exact, rounded = _format_shortest(floats), format_floats(floats.round_sig_figs(FLOAT_DIGITS))
    is_long = (extract_significant_digits(exact).str.len_bytes() > FLOAT_DIGITS) & (floats != floats.floor())
    is_rounding_error = (
        extract_significant_digits(rounded.filter(is_long)).str.len_bytes() <= _MAX_DENOISED_DIGITS
    ).all()
    return rounded.zip_with(is_long, exact) if is_rounding_error else exact


def _restore_leading_zeros(text: pl.Series, rows: pl.Series, widths: tuple[int, ...]) -> pl.Series:
    """Pad the numbers in `rows` as their format does: a postal code displayed as 00501 is stored as 501."""
    rows = rows.filter(text.gather(rows).str.contains(r"^\d+$"))
    codes = text.gather(rows)
    for smaller_width, width in pairwise((0, *widths)):
        codes = codes.str.zfill(width).zip_with(codes.str.len_bytes() > smaller_width, codes)
    return text.clone().scatter(rows, codes)


def _find_text_number_rows(
    cells: pl.DataFrame, prescan: SheetPrescan, read_as: Callable[[CellDtype], pl.DataFrame]
) -> dict[str, pl.Series]:
    """Return the rows of the text cells that look like numbers, for the columns that may become numbers."""
    known_texts = prescan.number_texts
    if known_texts is not None and not known_texts:
        return {}
    rows_by_column = {}
    for text in cells:
        is_number = text.str.contains(f"^{NUMBER_TEXT}$")
        stays_text = text.count() > 2 * is_number.sum() + _MAX_REMARK_CELLS or text.str.contains(r"^0\d+$").any()
        if known_texts is not None and not stays_text:  # Avoids reading the sheet again.
            is_number &= text.is_in(pl.Series(known_texts).cast(pl.String).implode())
        if not stays_text and is_number.any():
            is_number &= ~_build_number_mask(read_as, text.name)
            if is_number.any():
                rows_by_column[text.name] = is_number.arg_true().cast(pl.Int64)
    return rows_by_column


def _list_cells(cells: pl.DataFrame, rows_by_column: dict[str, pl.Series]) -> pl.DataFrame:
    """Return the `row`, the `column` and the `text` of the given cells."""
    frames = [
        pl.DataFrame({"row": rows, "column": column, "text": cells[column].gather(rows) if column in cells else None})
        for column, rows in rows_by_column.items()
    ]
    return pl.concat([pl.DataFrame(schema=_CELL_LIST_SCHEMA), *frames], how="vertical_relaxed")

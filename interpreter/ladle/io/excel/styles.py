"""Cell formats, row heights and page setup for a saved sheet."""

from typing import Any

import polars as pl
from rustpy_xlsxwriter import Format

from ladle.io.excel.cells import MAX_COLUMN_WIDTH, SheetColumn

_MAX_PORTRAIT_WIDTH, _MAX_SINGLE_PAGE_WIDTH = 90, 240
_CHART_SIZE = {"width": 720, "height": 400}  # In pixels.
_MAX_ROW_LINES = 12
_LINE_HEIGHT_POINTS = 15.0


def build_sheet_options(columns: dict[str, SheetColumn], header_row: int) -> dict[str, Any]:
    """Return the writer library's arguments for a sheet whose column names are in the 0-based `header_row`."""
    return {
        "header_row": header_row,
        "freeze_panes": {"row": header_row + 1, "col": 0},
        "header_format": _build_header_format(),
        "column_widths": [float(column.width) for column in columns.values()],
        "column_formats": _build_column_formats(columns),
        "row_heights": _compute_row_heights(columns, header_row),
        "page_setup": _build_page_setup(columns, header_row),
        "ignore_errors": _list_text_columns(columns),
    }


def build_chart_options(chart_type: str, title: str, column_names: list[str]) -> dict[str, Any]:
    """Return the arguments that put a chart beside a sheet's table, and print both on one page."""
    categories, *series = column_names
    chart = {"type": chart_type, "title": title, "categories": categories, "series": series, **_CHART_SIZE}
    axis_titles = {"x_axis": categories} if chart_type == "scatter" else {}
    return {
        "charts": [chart | axis_titles | {"legend": len(series) > 1}],
        "page_setup": {"landscape": True, "fit_to_pages": (1, 0)},
        "sheet_view": {"gridlines": False},
        "freeze_panes": {"row": 0, "col": 0},
    }


def _build_header_format() -> Format:
    return Format().set_bold().set_background_color("#E8ECF1").set_border_bottom("thin").set_align("center")


def _build_page_setup(columns: dict[str, SheetColumn], header_row: int) -> dict[str, Any]:
    """Return print settings that fit the table to one page wide, unless that would make it too small to read."""
    width = sum(column.width for column in columns.values())
    fit_options = {"fit_to_pages": (1, 0)} if width <= _MAX_SINGLE_PAGE_WIDTH else {}
    return {"repeat_rows": header_row, "landscape": width > _MAX_PORTRAIT_WIDTH, **fit_options}


def _list_text_columns(columns: dict[str, SheetColumn]) -> list[str]:
    """Return the columns in which to suppress Excel's "number stored as text" warning, as for 007."""
    return [name for name, column in columns.items() if column.values.dtype == pl.String or column.is_mixed]


def _compute_row_heights(columns: dict[str, SheetColumn], header_row: int) -> dict[int, float]:
    """Return the height of each row that has wrapped text, since not every spreadsheet program auto-fits it."""
    line_counts = [
        column.values.str.count_matches("\n", literal=True) + column.values.str.len_chars() // MAX_COLUMN_WIDTH + 1
        for column in columns.values()
        if column.wraps_text
    ]
    if not line_counts:
        return {}
    heights = pl.select(
        pl.max_horizontal(line_counts).clip(upper_bound=_MAX_ROW_LINES) * _LINE_HEIGHT_POINTS
    ).to_series()
    rows = (heights > _LINE_HEIGHT_POINTS).arg_true()
    return dict(zip(rows + header_row + 1, heights.gather(rows), strict=True))


def _build_column_formats(columns: dict[str, SheetColumn]) -> dict[str, Format]:
    formats = {}
    has_wrapped_text = any(column.wraps_text for column in columns.values())
    for name, column in columns.items():
        cell_format = Format().set_align("top") if has_wrapped_text else Format()
        if column.values.dtype == pl.String:
            cell_format = cell_format.set_align("left").set_indent(1)  # Set apart from a number to its left.
        cell_format = cell_format.set_num_format(column.format) if column.format else cell_format
        cell_format = cell_format.set_bold() if column.is_bold else cell_format
        formats[name] = cell_format.set_text_wrap() if column.wraps_text else cell_format
    return formats

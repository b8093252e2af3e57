"""Renders a `DisplayTable` as text that fits the terminal width.

A panel is a group of columns that fit side by side. A wide table is printed as several panels, one below the other.
"""

import textwrap
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from ladle.formatting import escape_control_characters
from ladle.rendering.display_table import MISSING_LABEL, DisplayColumn, DisplayTable, format_omitted_columns
from ladle.rendering.terminal import AnsiStyle, TerminalOptions, get_padding, truncate_to_width

_COLUMN_GAP = "  "
_MIN_LISTING_WIDTH = 8
_MIN_DATA_WIDTH = 19  # The width of a datetime.
_PANEL_COLUMN_WIDTH = 25  # The width of a timezone-aware datetime.
_MIN_COLUMN_WIDTH = len("text") + len(_COLUMN_GAP)


class _SizedColumn(NamedTuple):
    """A column with its control characters escaped and its width in terminal cells."""

    content: DisplayColumn
    width: int
    min_width: int  # `limit_width` never goes below this.
    style: AnsiStyle | None = None

    def limit_width(self, width: int) -> _SizedColumn:
        return self._replace(width=min(self.width, max(width, self.min_width)))


def get_max_columns(terminal: TerminalOptions, panel_count: int) -> int | None:
    """Return an upper bound on the columns that fit in `panel_count` panels, or None if the width is unlimited."""
    return terminal.width and panel_count * (terminal.width // _MIN_COLUMN_WIDTH + 1)


def render_table_text(table: DisplayTable, terminal: TerminalOptions, max_panels: int | None = None) -> str:
    """Render `table` in at most `max_panels` panels, and list the remaining columns by name in a note."""
    row_number_columns = []
    if table.row_numbers is not None:
        row_numbers = DisplayColumn("", [f"{number:,}" for number in table.row_numbers], is_number=True)
        row_number_columns.append(_measure_column(row_numbers, AnsiStyle.DIM))
    columns = list(map(_measure_column, table.columns))
    panels = _split_into_panels(columns, row_number_columns, terminal.width)[:max_panels]
    rendered_count = sum(map(len, panels))
    omitted_columns = [*(column.heading for column in table.columns[rendered_count:]), *table.omitted_columns]
    notes = [*table.notes, format_omitted_columns(omitted_columns)] if omitted_columns else table.notes
    body = "\n\n".join("\n".join(_render_panel([*row_number_columns, *panel], terminal)) for panel in panels)
    parts = [
        format_paragraph(table.title, terminal, AnsiStyle.BOLD),
        body,
        *(format_paragraph(note, terminal, AnsiStyle.DIM) for note in notes),
    ]
    return "\n".join(filter(None, parts))


def format_paragraph(text: str, terminal: TerminalOptions, style: AnsiStyle | None = None, indent: str = "") -> str:
    """Escape the control characters in `text` and wrap it to the terminal width."""
    text = escape_control_characters(text)
    lines = [text]
    if terminal.width:
        width = max(2, terminal.width - len(indent))
        lines = [
            part for line in textwrap.wrap(text, width, break_on_hyphens=False) for part in chop_cells(line, width)
        ]
    return "\n".join(indent + terminal.apply_style(line, style) for line in lines)


def _measure_column(column: DisplayColumn, style: AnsiStyle | None = None) -> _SizedColumn:
    cells = [cell and escape_control_characters(cell) for cell in column.cells]
    column = column._replace(
        heading=escape_control_characters(column.heading), type=escape_control_characters(column.type), cells=cells
    )
    cell_width = max((cell_len(MISSING_LABEL if cell is None else cell) for cell in cells), default=0)
    if column.is_number or column.is_drawing:
        min_width = cell_width
    elif column.is_row_label:
        min_width = min(cell_width, _PANEL_COLUMN_WIDTH)
    else:
        min_width = 0
    return _SizedColumn(column, max(cell_width, cell_len(column.heading), cell_len(column.type)), min_width, style)


def _sum_widths(columns: Sequence[_SizedColumn]) -> int:
    return sum(column.width + len(_COLUMN_GAP) for column in columns)


def _split_into_panels(
    columns: list[_SizedColumn], row_number_columns: list[_SizedColumn], width: int | None
) -> list[list[_SizedColumn]]:
    if width is None:
        return [columns]
    available_width = max(1, width - _sum_widths(row_number_columns))
    min_column_width = _MIN_DATA_WIDTH if row_number_columns else _MIN_LISTING_WIDTH
    if single_panel := _fit_columns(columns, available_width, min_column_width):
        return [single_panel]
    panels: list[list[_SizedColumn]] = []
    for column in columns:
        if not panels or not _fit_columns([*panels[-1], column], available_width, _PANEL_COLUMN_WIDTH):
            panels.append([])
        panels[-1].append(column)
    return [_fit_columns(panel, available_width, 1) or [panel[0]._replace(width=available_width)] for panel in panels]


def _fit_columns(columns: list[_SizedColumn], available_width: int, min_column_width: int) -> list[_SizedColumn] | None:
    """Shrink the widest columns just enough to fit `available_width`.

    Return None if that would need a width limit below `min_column_width`.
    """

    def apply_limit(limit: int) -> list[_SizedColumn]:
        return [column.limit_width(limit) for column in columns]

    def is_too_wide(limit: int) -> bool:
        return _sum_widths(apply_limit(limit)) - len(_COLUMN_GAP) > available_width

    if is_too_wide(min_column_width):
        return None
    larger_limits = range(min_column_width + 1, available_width + 1)
    return apply_limit(min_column_width + bisect_left(larger_limits, True, key=is_too_wide))


def _render_panel(columns: Sequence[_SizedColumn], terminal: TerminalOptions) -> Iterator[str]:
    def render_cell(text: str | None, column: _SizedColumn, style: AnsiStyle | None) -> str:
        truncated = truncate_to_width(MISSING_LABEL if text is None else text, column.width)
        styled = terminal.apply_style(truncated, AnsiStyle.DIM if text is None else style)
        padding = get_padding(truncated, column.width)
        return padding + styled if column.content.is_number else styled + padding

    def render_line(texts: Sequence[str | None], style: AnsiStyle | None = None) -> str:
        cells = (render_cell(text, column, style or column.style) for text, column in zip(texts, columns, strict=True))
        return _COLUMN_GAP.join(cells).rstrip()

    contents = [column.content for column in columns]
    yield render_line([content.heading for content in contents], AnsiStyle.BOLD)
    if any(content.type for content in contents):
        yield render_line([content.type for content in contents], AnsiStyle.CYAN)
    rule = "─" if terminal.has_colour else "-"
    yield render_line([rule * column.width if column.content.heading else "" for column in columns], AnsiStyle.DIM)
    yield from map(render_line, zip(*(content.cells for content in contents), strict=True))

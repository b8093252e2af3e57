"""Renders a `Chart` as terminal text."""

from collections.abc import Iterator
from itertools import cycle

from rich.cells import cell_len

from ladle.formatting import escape_control_characters
from ladle.rendering.plots.chart import Chart
from ladle.rendering.terminal import AnsiStyle, TerminalOptions, draw_bar, get_padding, truncate_to_width
from ladle.rendering.text_table import format_paragraph

_MAX_WIDTH = 120
_HEIGHT = 20
_SERIES_STYLES = (AnsiStyle.BLUE, AnsiStyle.YELLOW, AnsiStyle.GREEN, AnsiStyle.RED, AnsiStyle.MAGENTA, AnsiStyle.CYAN)
_FIRST_COLOUR_CODE = 30
_MAX_LARGE_DOTS = 300
_SERIES_MARKERS = "ox+*#@%=~^"  # Distinguish the series when colour is off or there are too few colours.


def render_chart_text(chart: Chart, terminal: TerminalOptions) -> str:
    terminal = terminal._replace(width=min(terminal.effective_width, _MAX_WIDTH))
    body = _draw_bars(chart, terminal) if chart.has_bars else _draw_xy_chart(chart, terminal)
    notes = (format_paragraph(note.text, terminal, AnsiStyle.DIM) for note in chart.notes)
    return "\n".join([format_paragraph(chart.title, terminal, AnsiStyle.BOLD), *body, *notes])


def _draw_bars(chart: Chart, terminal: TerminalOptions) -> Iterator[str]:
    """Yield one line for each bar, with its value. Negative bars extend to the left."""
    width, styles = terminal.effective_width, dict(zip(chart.series, cycle(_SERIES_STYLES)))
    bars = [(point, name) for name, points in chart.series.items() for point in points]
    bars.sort(key=lambda entry: entry[0].x)
    labels = _align_labels([chart.x.labels[round(point.x)] for point, _ in bars], width // 3)
    names = _align_labels([name for _, name in bars], width // 5)
    texts = chart.format_values()
    values = [escape_control_characters(texts[point.y]) for point, _ in bars]
    value_width = max(map(cell_len, values))
    bar_area_width = max(1, width - cell_len(labels[0] + names[0]) - value_width - 2)
    low, high = chart.get_y_range()
    span = high - low or 1
    zero_offset = round(-low / span * bar_area_width)
    for index, (point, name) in enumerate(bars):
        is_repeated = index > 0 and bars[index - 1][0].x == point.x
        label = " " * cell_len(labels[index]) if is_repeated else labels[index]
        length = point.y / span * bar_area_width
        negative_bar = "█" * min(zero_offset, max(1, round(-length))) if length < 0 else ""
        bar_text = " " * (zero_offset - len(negative_bar)) + terminal.apply_style(
            negative_bar or draw_bar(min(max(length, 0), bar_area_width - zero_offset)), styles[name]
        )
        yield f"{label}{names[index]}{get_padding(values[index], value_width)}{values[index]} {bar_text}".rstrip()


def _align_labels(texts: list[str], max_width: int) -> list[str]:
    texts = [truncate_to_width(escape_control_characters(text), max_width) for text in texts]
    width = max(map(cell_len, texts))
    gap = "  " if width else ""
    return [text + get_padding(text, width) + gap for text in texts]


def _draw_xy_chart(chart: Chart, terminal: TerminalOptions) -> list[str]:
    import plotext

    plotext.terminal.limit(False, False)
    figure = plotext.figure.clear()
    figure.plot_size(terminal.effective_width, _HEIGHT)
    figure.theme("simple")
    by_colour = len(chart.series) <= (len(_SERIES_STYLES) if terminal.has_colour else 1)
    stroke = "braille" if chart.kind == "line" else "•" if len(chart.points) <= _MAX_LARGE_DOTS else "hd"
    legend_entries = []
    for (name, points), style, symbol in zip(chart.series.items(), cycle(_SERIES_STYLES), _SERIES_MARKERS):
        marker = plotext.marker(stroke if by_colour else symbol, plotext.pixel(int(style) - _FIRST_COLOUR_CODE))
        signal = figure.signal([point.x for point in points], [point.y for point in points], marker=marker)
        figure.draw(signal.lines() if chart.kind == "line" else signal)
        legend_entries.append(("■" if by_colour else symbol, style, name))
    for axis, (low, high, ticks) in (
        ("x", chart.build_x_axis(terminal.effective_width - 12)),
        ("y", chart.build_y_axis(target_tick_count=6)),
    ):
        figure.ruler(axis).ticks(
            [tick.position for tick in ticks], [escape_control_characters(tick.label) for tick in ticks]
        )
        figure.ruler(axis).lim(low, high)
    lines = figure.build().string(colorless=not terminal.has_colour).splitlines()
    legend_lines = _draw_legend(legend_entries, terminal) if chart.legend else ()
    return [*(line.rstrip() for line in lines if line.strip()), *legend_lines]


def _draw_legend(entries: list[tuple[str, AnsiStyle, str]], terminal: TerminalOptions) -> Iterator[str]:
    line, line_width = "", 0
    for symbol, style, name in entries:
        name = truncate_to_width(escape_control_characters(name), terminal.effective_width // 3)
        if line_width + cell_len(name) + 4 > terminal.effective_width:
            yield line
            line, line_width = "", 0
        line += f"  {terminal.apply_style(symbol, style)} {name}"
        line_width += cell_len(name) + 4
    yield line

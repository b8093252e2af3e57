"""Converts a `Chart` to a Vega-Lite specification. User text appears only as data or as JSON string literals."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ladle.formatting import escape_control_characters
from ladle.rendering.plots.chart import Axis, Chart
from ladle.rendering.plots.scales import Tick
from ladle.rendering.terminal import truncate_to_width

type Json = dict[str, Any]

COLOURS = ("#3b6fb6", "#e8891d", "#3f9b63", "#d1495b", "#8a63b8", "#2aa3ad", "#9c6b4e", "#e07fb0", "#6b7280", "#a9a72e")
_WIDTH, _HEIGHT = 680, 380
_BAR_HEIGHT = 22
_MAX_TEXT_WIDTH = 100
_MAX_SPARSE_POINTS = 40
_TEXT_COLOUR, _MUTED_TEXT_COLOUR, _GRID_COLOUR = "#1f2933", "#616e7c", "#e4e7eb"
_THEME = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "fontSize": 16,
        "color": _TEXT_COLOUR,
        "subtitleColor": _MUTED_TEXT_COLOUR,
        "offset": 14,
    },
    "axis": {
        "labelFontSize": 12,
        "labelColor": _MUTED_TEXT_COLOUR,
        "labelLimit": 220,
        "labelPadding": 6,
        "titleFontSize": 12,
        "titleColor": _TEXT_COLOUR,
        "titlePadding": 10,
        "titleLimit": _HEIGHT,
        "gridColor": _GRID_COLOUR,
        "domain": False,
        "ticks": False,
    },
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "labelColor": _TEXT_COLOUR, "symbolOpacity": 1},
    "mark": {"color": COLOURS[0]},
}


def build_vega_lite_spec(chart: Chart) -> Json:
    mark_spec = {"bar": _build_bar_spec, "histogram": _build_histogram_spec}.get(chart.kind, _build_xy_spec)(chart)
    mark_spec["encoding"] |= _encode_colours(chart)
    return {
        "title": {
            "text": _sanitize_text(chart.title),
            "subtitle": [_sanitize_text(note.text) for note in chart.notes],
            "limit": _WIDTH + 100,
        },
        "data": {"values": list(_iter_data_values(chart))},
        "width": _WIDTH,
        "height": _HEIGHT,
        "padding": 16,
        "background": "white",
        "config": _THEME,
    } | mark_spec


def _sanitize_text(text: str) -> str:
    """Truncate `text`, and replace what XML forbids: control characters, U+FFFE and U+FFFF."""
    return re.sub("[\ufffe\uffff]", "\ufffd", truncate_to_width(escape_control_characters(text), _MAX_TEXT_WIDTH))


def _iter_data_values(chart: Chart) -> Iterator[Json]:
    texts = chart.format_values() if chart.has_bars else {}
    for series_index, (name, points) in enumerate(chart.series.items()):
        for point in points:
            values: Json = {"series": series_index, **point._asdict()}
            if texts:
                label = ", ".join(filter(None, (chart.x.labels[round(point.x)], name)))
                values |= {
                    "value": _sanitize_text(texts[point.y]),
                    "description": f"{_sanitize_text(label)}: {_sanitize_text(texts[point.y])}",
                }
            yield values


def _build_lookup_expression(texts: list[str], index: str = "datum.value") -> str:
    return f"{json.dumps(list(map(_sanitize_text, texts)))}[{index}]"


def _encode_axis(field: str, title: str, axis: Axis, **options: object) -> Json:
    positions = [tick.position for tick in axis.ticks]
    labels = _build_lookup_expression(
        [tick.label for tick in axis.ticks], f"indexof({json.dumps(positions)}, datum.value)"
    )
    return {
        "field": field,
        "type": "quantitative",
        "scale": {"domain": [axis.low, axis.high], "nice": False, "zero": False},
        "axis": {
            "title": _sanitize_text(title),
            "values": positions,
            "labelExpr": labels,
            "labelFlush": False,
            **options,
        },
    }


def _encode_colours(chart: Chart) -> Json:
    if not chart.legend:
        return {}
    legend = {"title": _sanitize_text(chart.legend), "labelExpr": _build_lookup_expression(list(chart.series))}
    return {"color": {"field": "series", "type": "nominal", "scale": {"range": COLOURS}, "legend": legend}}


def _build_bar_spec(chart: Chart) -> Json:
    label_axis = {
        "title": _sanitize_text(chart.x.title),
        "labelExpr": _build_lookup_expression(list(chart.x.labels)),
        "labelColor": _TEXT_COLOUR,
    }
    value_labels = {"type": "text", "align": "left", "dx": 5, "fontSize": 11, "aria": False}
    value_axis = _encode_axis("y", chart.y.title, chart.build_y_axis(target_tick_count=6)) | {"stack": None}
    row_count = len(chart.x.labels) * (len(chart.series) * 0.7 + 0.3)
    return {
        "height": max(60, row_count * _BAR_HEIGHT * (1.4 if row_count < 12 else 1)),
        "transform": [{"calculate": "max(datum.y, 0)", "as": "end"}],
        "encoding": {"y": {"field": "x", "type": "ordinal", "axis": label_axis, "scale": {"paddingInner": 0.25}}}
        | ({"yOffset": {"field": "series", "type": "ordinal"}} if chart.legend else {}),
        "layer": [
            {"mark": "bar", "encoding": {"x": value_axis, "description": {"field": "description"}}},
            {
                "mark": value_labels,
                "encoding": {
                    "x": {"field": "end", "type": "quantitative"},
                    "text": {"field": "value"},
                    "color": {"value": _MUTED_TEXT_COLOUR},
                },
            },
        ],
    }


def _build_histogram_spec(chart: Chart) -> Json:
    """Draw the series side by side within each bin."""
    edges = [Tick(index, edge.label) for index, edge in enumerate(chart.edges)]
    tick_stride = 1 + sum(len(edge.label) + 3 for edge in edges) * 7 // _WIDTH
    gap = 0.08 if chart.legend else 0.03
    bar_width = (1 - 2 * gap) / len(chart.series)
    return {
        "transform": [
            {"calculate": f"datum.x + {gap} + datum.series * {bar_width}", "as": "start"},
            {"calculate": f"datum.start + {bar_width}", "as": "end"},
        ],
        "mark": "rect",
        "encoding": {
            "x": _encode_axis("start", chart.x.title, Axis(0, len(edges) - 1, edges[::tick_stride]), grid=False),
            "x2": {"field": "end"},
            "y": _encode_axis("y", chart.y.title, chart.build_y_axis(target_tick_count=8)),
            "y2": {"datum": 0},
            "description": {"field": "description"},
        },
    }


def _build_xy_spec(chart: Chart) -> Json:
    point_count = len(chart.points)
    encoding = {
        "x": _encode_axis("x", chart.x.title, chart.build_x_axis(_WIDTH // 7)),
        "y": _encode_axis("y", chart.y.title, chart.build_y_axis(target_tick_count=8)),
    }
    if chart.kind == "line":
        max_series_length = max(map(len, chart.series.values()))
        has_dots = max_series_length <= _MAX_SPARSE_POINTS or min(map(len, chart.series.values())) == 1
        mark = {
            "type": "line",
            "strokeWidth": 2 if max_series_length < 400 else 1,
            "strokeJoin": "round",
            "point": has_dots,
        }
        return {"mark": mark, "encoding": encoding}
    if any(point.row_count > 1 for point in chart.points):
        opacity_scale = {"type": "log", "range": [0.3, 1]}
        encoding["opacity"] = {"field": "row_count", "type": "quantitative", "scale": opacity_scale, "legend": None}
    size = 60 if point_count <= _MAX_SPARSE_POINTS else 30 if point_count <= 1000 else 16
    return {"mark": {"type": "circle", "size": size, "opacity": 0.65, "aria": False}, "encoding": encoding}

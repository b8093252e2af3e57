"""Computes the SVG geometry of the lineage graph."""

from typing import NamedTuple

from ladle.rendering.lineage import LineageNode, LineageRow
from ladle.rendering.plots.vega_lite import COLOURS

_ROW_HEIGHT = 30
_LANE_WIDTH = 18
_CORNER_RADIUS = 12


class NodeMarker(NamedTuple):
    """The centre and colour of the symbol for `node`."""

    node: LineageNode
    x: float
    y: float
    colour: str


class LineageSvg(NamedTuple):
    width: int
    row_height: int
    markers: list[NodeMarker]
    edges: list[tuple[str, str]]  # Pairs of an SVG path and its colour.


def build_lineage_svg(rows: list[LineageRow]) -> LineageSvg:
    colours: dict[str | None, str] = {}
    markers, edges = [], []
    for index, row in enumerate(rows):
        colour = colours.setdefault(row.node.dataset, COLOURS[len(colours) % len(COLOURS)])
        marker = NodeMarker(row.node, (row.lane + 0.5) * _LANE_WIDTH, (index + 0.5) * _ROW_HEIGHT, colour)
        markers.append(marker)
        sources = (markers[source] for source in row.above.values() if source in row.node.inputs)
        edges += [(_format_edge_path(source, marker), source.colour) for source in sources]
    return LineageSvg((max((row.lane for row in rows), default=0) + 1) * _LANE_WIDTH, _ROW_HEIGHT, markers, edges)


def _format_edge_path(start: NodeMarker, end: NodeMarker) -> str:
    """Return an SVG path that runs down the lane of `start`, turns, and runs horizontally to `end`."""
    turn = _CORNER_RADIUS * ((end.x > start.x) - (end.x < start.x))
    return f"M{start.x:g} {start.y:g}V{end.y - _CORNER_RADIUS:g}q0 {_CORNER_RADIUS} {turn} {_CORNER_RADIUS}H{end.x:g}"

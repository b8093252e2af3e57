"""Styles a chart part, for which the writer library has no options."""

import re
from collections.abc import Sequence
from html import escape
from itertools import cycle

_GRID_COLOUR = "E4E7EB"
_TITLE_FONT = '<a:defRPr sz="1400" b="1"/></a:pPr><a:r><a:rPr lang="en-US" sz="1400" b="1"/>'
_LINE_WIDTH = 22_225  # In English Metric Units.


def apply_chart_style(
    xml: str, chart_type: str, colours: Sequence[str], x_format: str | None, y_format: str | None
) -> str:
    """Return `xml` with the series in `colours`, light gridlines, a legend below, and formats on its axes."""
    fills = cycle(_format_fill(colour.removeprefix("#")) for colour in colours)

    def add_series_colour(match: re.Match[str]) -> str:
        if chart_type == "line":
            return f'{match[0]}<c:spPr><a:ln w="{_LINE_WIDTH}">{next(fills)}</a:ln></c:spPr>'
        return f"{match[0]}<c:spPr>{next(fills)}</c:spPr>"

    if chart_type != "scatter":  # The library gives its series the shape properties that hide their lines.
        xml = re.sub("</c:strRef></c:tx>", add_series_colour, xml)
    axis_formats = iter((x_format, y_format))

    def format_axis(match: re.Match[str]) -> str:
        code = next(axis_formats)
        return f'<c:numFmt formatCode="{escape(code)}" sourceLinked="0"/>{match[1]}' if code else match[0]

    xml = re.sub("(?:<c:numFmt [^>]*/>)?(<c:tickLblPos )", format_axis, xml)
    gridlines = f"<c:majorGridlines><c:spPr><a:ln>{_format_fill(_GRID_COLOUR)}</a:ln></c:spPr></c:majorGridlines>"
    return (
        xml.replace("<c:majorGridlines/>", gridlines)
        .replace('<c:tickLblPos val="nextTo"/>', '<c:tickLblPos val="low"/>')
        .replace('<c:legendPos val="r"/>', '<c:legendPos val="b"/>')
        .replace('<a:defRPr/></a:pPr><a:r><a:rPr lang="en-US"/>', _TITLE_FONT, 1)
    )


def _format_fill(colour: str) -> str:
    return f'<a:solidFill><a:srgbClr val="{colour}"/></a:solidFill>'

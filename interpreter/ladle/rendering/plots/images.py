"""Renders a `Chart` as PNG, SVG or an HTML page."""

from collections.abc import Callable
from importlib.util import find_spec
from xml.etree import ElementTree

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.rendering.plots.chart import Chart
from ladle.rendering.plots.vega_lite import build_vega_lite_spec

_SVG_NAMESPACE = "http://www.w3.org/2000/svg"
_PNG_SCALE = 2


def can_render_images() -> bool:
    return find_spec("vl_convert") is not None


def get_image_renderer(suffix: str, path: str | None) -> Callable[[Chart], bytes]:
    if suffix not in _RENDERERS:
        raise LadleError(
            f"A plot is saved as {format_list(_RENDERERS, 'or')}.",
            "End the file's name in one of them.",
            code=ErrorCode.UNSUPPORTED,
            at=path,
        )
    if not can_render_images():
        raise LadleError(
            "Saving a plot needs Ladle's `charts` extra.",
            'In the folder that you installed Ladle from, run: pip install ".[charts]"',
            "Without `and save it as`, the plot is drawn in the terminal.",
            code=ErrorCode.MISSING_DEPENDENCY,
            at=path,
        )
    return _RENDERERS[suffix]


def render_svg(chart: Chart) -> str:
    """Render `chart` as SVG, with a tooltip on each bar."""
    import vl_convert

    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(build_vega_lite_spec(chart), allowed_base_urls=[]))
    if chart.has_bars:
        for shape in root.findall(f".//{{{_SVG_NAMESPACE}}}path[@aria-label]"):
            ElementTree.SubElement(shape, f"{{{_SVG_NAMESPACE}}}title").text = shape.get("aria-label")
    ElementTree.register_namespace("", _SVG_NAMESPACE)
    return ElementTree.tostring(root, encoding="unicode")


def _render_png(chart: Chart) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(render_svg(chart), scale=_PNG_SCALE)


def _render_html(chart: Chart) -> bytes:
    from ladle.rendering.html import render_template

    return render_template("plot.html", title=chart.title, chart_svg=render_svg(chart)).encode()


_RENDERERS: dict[str, Callable[[Chart], bytes]] = {
    ".png": _render_png,
    ".svg": lambda chart: render_svg(chart).encode(),
    ".html": _render_html,
}

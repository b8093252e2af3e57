"""Displays what a command writes: tables, plots and text."""

from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

from nicegui import ui

from ladle.rendering.display_table import DisplayTable
from ladle.studio.capture import Output


class RenderedOutput(NamedTuple):
    html: str = ""  # From a template that escapes its values.
    text: str = ""  # For an image, its description.
    image_url: str = ""


def render_outputs(outputs: Sequence[Output]) -> list[RenderedOutput]:
    """Run this as a job: the first plot is slow."""
    from ladle.rendering.html import render_table_html

    rendered = []
    for output in outputs:
        if isinstance(output, str):
            rendered.append(RenderedOutput(text=output))
        elif isinstance(output, DisplayTable):
            rendered.append(RenderedOutput(html=render_table_html(output)))
        else:
            from ladle.rendering.plots.images import get_image_renderer

            svg = b64encode(get_image_renderer(".svg", None)(output)).decode()
            rendered.append(RenderedOutput(text=output.title, image_url=f"data:image/svg+xml;base64,{svg}"))
    return rendered


def add_outputs(outputs: Sequence[RenderedOutput]) -> None:
    for output in outputs:
        if output.image_url:
            ui.element("img").classes("plot").props.update(src=output.image_url, alt=output.text)
        elif output.html:
            ui.html(output.html, sanitize=False)
        else:
            ui.label(output.text).classes("text-output")

"""Implements `Plot`: the engine aggregates the rows into a `Chart`, which is rendered as text or as an image."""

from pathlib import Path

from ladle.compiler.context import CompileContext
from ladle.rendering.plots.chart_builder import build_chart
from ladle.rendering.plots.images import get_image_renderer
from ladle_grammar.ast import Plot


def save_plot(step: Plot, context: CompileContext, path: Path, suffix: str) -> None:
    if suffix == ".xlsx":
        from ladle.rendering.plots.workbook_chart import save_workbook_chart  # Slow to import.

        save_workbook_chart(step, context, path)
        return
    render = get_image_renderer(suffix, step.path)
    chart = build_chart(step, context)
    path.write_bytes(render(chart))
    context.notes += chart.notes

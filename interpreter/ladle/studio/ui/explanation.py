"""The dialog that explains one cell."""

from nicegui import ui

from ladle.lineage import text
from ladle.lineage.answers import Explanation
from ladle.studio.backend import Backend
from ladle.studio.grid_data import GridSource
from ladle.studio.ui.context import Studio
from ladle.studio.ui.dialogs import open_dialog
from ladle.studio.ui.outputs import RenderedOutput, add_outputs, render_outputs
from ladle_grammar.ast import DatasetRef, Explain


async def open_explanation(studio: Studio, source: GridSource, column: str, row_number: int) -> None:
    def build_explanation(backend: Backend) -> tuple[Explanation, list[RenderedOutput]]:
        from ladle.lineage.explain import explain_cell

        ref = DatasetRef(source.version.name, source.version.number, source.version.run)
        with backend.enter_scope(source.scope):
            explanation = explain_cell(backend.session, Explain(column, ref, row_number))
        return explanation, render_outputs(list(map(text.build_source_table, explanation.sources)))

    if result := await studio.try_job(build_explanation):
        explanation, source_tables = result
        with open_dialog(text.format_explained_value(explanation), "wide"), ui.element().classes("outputs"):
            for step in explanation.steps:
                with ui.element().classes("explained-step"):
                    ui.label(text.format_step_label(step.step))
                    for detail in text.list_step_details(step):
                        ui.label(detail).classes("muted")
            add_outputs(source_tables)

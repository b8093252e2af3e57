"""The graph of the recipe's datasets. Ticked nodes become a wizard's inputs, and each node has a menu."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from nicegui import ui

from ladle.formatting import format_count
from ladle.redaction import redact_passwords
from ladle.rendering.lineage import assign_lanes, build_lineage_nodes
from ladle.rendering.lineage_svg import LineageSvg, NodeMarker, build_lineage_svg
from ladle.storage.records import Version
from ladle.studio.backend import Backend, Scope
from ladle.studio.preview import RecipePreview, parse_record
from ladle.studio.sentences import build_ref
from ladle.studio.ui.dialogs import Action, add_button, add_menu
from ladle_grammar.ast import Effect, Step
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.wizards import WIZARD_HEADINGS, can_edit_in_wizard

COMBINING_HEADINGS = [heading for step_type, heading in WIZARD_HEADINGS.items() if step_type.effect is Effect.COMBINES]
_MAX_NODES = 300
_MARKER_RADIUS = 5


class GraphActions(NamedTuple):
    show_line: Callable[[int], None]
    rename_dataset: Callable[[RecipePreview, int, Version], Awaitable[None]]
    edit_step: Callable[[RecipePreview, int, Step], Awaitable[None]]
    start_wizard: Callable[[str, list[str]], Awaitable[None]]


def build_graph(backend: Backend, text: str) -> tuple[RecipePreview, LineageSvg]:
    preview = backend.preview_recipe(text)
    with backend.enter_scope(Scope(text)) as transaction:
        nodes = build_lineage_nodes(backend.session, transaction.state)
    return preview, build_lineage_svg(assign_lanes(nodes[:_MAX_NODES]))


class GraphPanel:
    def __init__(self, actions: GraphActions) -> None:
        self._actions = actions
        self._selected_refs: list[str] = []  # In the order of ticking.
        with ui.element().classes("graph-toolbar"):
            self._hint = ui.label().classes("muted")
            self._buttons = [
                add_button(heading, partial(self._start_wizard, heading)) for heading in COMBINING_HEADINGS
            ]
        self._container = ui.element().classes("graph")

    def show_graph(self, preview: RecipePreview, graph: LineageSvg) -> None:
        self._selected_refs = []
        self._update_toolbar()
        with self._container.clear():
            if not graph.markers:
                ui.label("There are no datasets yet. Add a file to start.").classes("muted")
                return
            circles = _add_drawing(graph)
            with ui.element().classes("graph-nodes").style(f"--row-height: {graph.row_height}px"):
                for marker, circle in zip(graph.markers, circles, strict=True):
                    circle.on("click", self._add_node(marker, preview).open)
                if len(graph.markers) == _MAX_NODES:
                    ui.label(f"Only the first {_MAX_NODES} nodes are shown.").classes("muted")

    def _add_node(self, marker: NodeMarker, preview: RecipePreview) -> ui.menu:
        """Add the row of `marker`, and return its menu."""
        node, records, actions = marker.node, preview.list_records(), self._actions
        version = records[node.step - 1].output if node.step else None
        with ui.element().classes("graph-node"):
            checkbox = ui.checkbox().props("dense size=sm")
            checkbox.props["aria-label"] = f"Select {node.label}"
            items: list[tuple[str, Action] | None] = []
            if node.step:
                items.append(
                    ("Show its data", partial(actions.show_line, preview.find_step_result(node.step).first_line))
                )
            if node.step and version:
                ref_text = SourceFormatter().format_ref(build_ref(preview, version))
                checkbox.on_value_change(partial(self._toggle_ref, ref_text))
                items.append(("Rename…", partial(actions.rename_dataset, preview, node.step, version)))
                step, is_only_step = (
                    parse_record(records[node.step - 1]),
                    preview.find_step_result(node.step).is_one_step,
                )
                if is_only_step and step.wizard_heading and can_edit_in_wizard(step):
                    items.append(("Edit settings and inputs…", partial(actions.edit_step, preview, node.step, step)))
            else:
                checkbox.classes("invisible")
            with add_button(node.label).props("dense align=left").classes("node-name").set_enabled(bool(items)):
                menu = add_menu(items)
            size = "saved by Run" if node.row_count is None else format_count(node.row_count, "row")
            ui.label("[Empty Dataset]" if node.row_count == 0 else size).classes("node-size")
            ui.label(redact_passwords(node.sentence)).classes("node-sentence")
        return menu

    def _toggle_ref(self, ref_text: str) -> None:
        if ref_text in self._selected_refs:
            self._selected_refs.remove(ref_text)
        else:
            self._selected_refs.append(ref_text)
        self._update_toolbar()

    def _update_toolbar(self) -> None:
        can_combine = len(self._selected_refs) > 1
        self._hint.set_text(f"{len(self._selected_refs)} ticked:" if can_combine else "Tick two to combine:")
        for button in self._buttons:
            button.set_enabled(can_combine)

    async def _start_wizard(self, heading: str) -> None:
        await self._actions.start_wizard(heading, list(self._selected_refs))


def _add_drawing(graph: LineageSvg) -> list[ui.element]:
    """Add the edges and the markers, and return the markers."""
    circles = []
    with ui.element("svg").props(
        f"width={graph.width} height={len(graph.markers) * graph.row_height} aria-hidden=true"
    ):
        for path, colour in graph.edges:
            ui.element("path").props.update(d=path, stroke=colour)
        for marker in graph.markers:
            fill = marker.colour if marker.node.inputs else "white"
            circles.append(ui.element("circle"))
            circles[-1].props.update(cx=marker.x, cy=marker.y, r=_MARKER_RADIUS, fill=fill, stroke=marker.colour)
    return circles

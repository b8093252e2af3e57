"""The data after one step: its grid or, for a command such as `Plot`, its output."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from nicegui import ui
from nicegui.events import GenericEventArguments

from ladle.errors import LadleError
from ladle.formatting import format_count
from ladle.rendering.display_table import MISSING_LABEL
from ladle.studio import grid_data
from ladle.studio.grid_data import GridContent, GridSource
from ladle.studio.ui.column_menu import InsertSentence, add_column_menu
from ladle.studio.ui.context import Studio
from ladle.studio.ui.dialogs import add_button
from ladle.studio.ui.elements import DataGrid
from ladle.studio.ui.explanation import open_explanation
from ladle.studio.ui.outputs import RenderedOutput, add_outputs
from ladle.studio.ui.welcome import add_welcome
from ladle.studio.worker import JobCancelledError

_GRID_HINT = "Click a column's name to sort, filter or change it. Double-click a cell to see where it came from."


class DataPanel:
    def __init__(self, studio: Studio, insert_sentence: InsertSentence, leave_history: Callable[[], None]) -> None:
        self.content: GridContent | None = None
        self.has_result = False
        self._studio = studio
        self._insert_sentence = insert_sentence
        self._content_id = 0  # It tags the grid's requests, so that those for earlier content are ignored.
        self._focused_cell: dict[str, int] | None = None
        with ui.element().classes("data-heading") as self._heading:
            self._title = ui.label().classes("data-title")
            self._subtitle = ui.label().classes("data-size")
            self._warning = ui.label().classes("data-warning").props("role=status")
            self._back_button = add_button("Back to the recipe", leave_history, icon="undo")
        self._grid = DataGrid().on("rows", self._send_rows).on("summary", self._send_summary)
        self._grid.on("menu", self._open_menu).on("cell", self._select_cell).on("explain", self._explain_cell)
        self._outputs = ui.element().classes("outputs")
        with ui.element().classes("data-footer") as self._footer:
            self._cell_label = ui.label(_GRID_HINT)
            self._explain_button = add_button("Explain", self._explain_focused_cell, icon="manage_search").props(
                "dense"
            )
        self._menu_anchor = ui.element().classes("menu-anchor")
        self._set_mode(has_grid=False, has_heading=False)

    def is_showing(self, source: GridSource) -> bool:
        if not (self.content and self._grid.visible):
            return False
        shown = self.content.source
        return (shown.version, shown.previous, shown.scope.run_number) == (
            source.version,
            source.previous,
            source.scope.run_number,
        )

    def show_grid(self, content: GridContent, context_label: str) -> None:
        """`context_label` tells the step or the run that `content` is from."""
        is_unchanged, version = self.is_showing(content.source), content.source.version
        self.content = content
        size = f"{format_count(content.row_count, 'row')}, {format_count(content.column_count, 'column')}"
        if content.column_count > len(content.columns):
            size += f" (the first {len(content.columns):,} are shown)"
        self._title.set_text(version.name)
        self._subtitle.set_text(f"{size} · {context_label}")
        self._set_mode(has_grid=True, has_heading=True)
        if is_unchanged:
            return
        self._content_id += 1
        self._set_focused_cell(None)
        columns = [
            {"name": column.name, "type": column.type, "isNumber": column.is_number, "change": column.change}
            for column in content.columns
        ]
        argument = {
            "id": self._content_id,
            "dataset": version.name,
            "rowCount": content.row_count,
            "columns": columns,
            "firstRows": [list(row) for row in content.first_rows],
            "blockRowCount": grid_data.BLOCK_ROW_COUNT,
            "missingLabel": MISSING_LABEL,
        }
        self._grid.run_method("setContent", argument)

    def show_outputs(self, outputs: list[RenderedOutput], title: str) -> None:
        with self._outputs.clear():
            add_outputs(outputs)
        self._title.set_text(title)
        self._subtitle.set_text("")
        self._set_mode(has_grid=False, has_heading=True)

    def show_welcome(self, load_paths: Callable[..., Any], open_file_picker: Callable[[], Any]) -> None:
        with self._outputs.clear():
            add_welcome(self._studio.document.path.parent, load_paths, open_file_picker)
        self._set_mode(has_grid=False, has_heading=False)

    def show_placeholder(self, text: str) -> None:
        with self._outputs.clear():
            ui.label(text).classes("placeholder")
        self._set_mode(has_grid=False, has_heading=False)

    def set_warning(self, text: str) -> None:
        self._warning.set_text(text)

    def _set_mode(self, has_grid: bool, has_heading: bool) -> None:
        self.has_result = has_heading
        self._heading.set_visibility(has_heading)
        self._grid.set_visibility(has_grid)
        self._footer.set_visibility(has_grid)
        self._outputs.set_visibility(not has_grid)
        self._back_button.set_visibility(has_grid and self._is_history)

    @property
    def _is_history(self) -> bool:
        return self.content is not None and self.content.source.scope.run_number is not None

    async def _fetch[T](self, content_id: int, function: Callable[[GridContent], T], is_background: bool) -> T | None:
        def run_unless_stale() -> T | None:
            content = self.content
            return function(content) if content and content_id == self._content_id else None

        with suppress(JobCancelledError):
            try:
                return await self._studio.worker.submit(run_unless_stale, is_background)
            except LadleError as error:
                self.set_warning(error.cause)
        return None

    async def _send_rows(self, event: GenericEventArguments) -> None:
        content_id, start, backend = event.args["id"], event.args["start"], self._studio.backend
        rows = await self._fetch(
            content_id, lambda content: grid_data.fetch_rows(backend, content.source, start), False
        )
        self._grid.run_method("setRows", content_id, start, rows)

    async def _send_summary(self, event: GenericEventArguments) -> None:
        content_id, index = event.args["id"], event.args["index"]

        def summarize_column(content: GridContent) -> dict[str, Any]:
            return grid_data.summarize_column(self._studio.backend, content.source, content.columns[index].name)

        if summary := await self._fetch(content_id, summarize_column, is_background=True):
            self._grid.run_method("setSummary", content_id, index, summary)

    def _open_menu(self, event: GenericEventArguments) -> None:
        if self._is_history:
            ui.notify("An earlier run cannot be changed. Go back to the recipe to add a step.")
        elif self.content and event.args["id"] == self._content_id:
            self._menu_anchor.style(f"left: {event.args['left']:.0f}px; top: {event.args['top']:.0f}px")
            with self._menu_anchor.clear():
                add_column_menu(self.content.columns[event.args["index"]], self._insert_sentence).open()

    def _select_cell(self, event: GenericEventArguments) -> None:
        self._set_focused_cell(event.args if event.args["id"] == self._content_id else None)

    def _set_focused_cell(self, cell: dict[str, int] | None) -> None:
        self._focused_cell = cell
        self._explain_button.set_visibility(cell is not None)
        if cell and self.content:
            self._cell_label.set_text(f"{self.content.columns[cell['index']].name} in row {cell['row']:,}")
        else:
            self._cell_label.set_text(_GRID_HINT)

    async def _explain_cell(self, event: GenericEventArguments) -> None:
        self._select_cell(event)
        await self._explain_focused_cell()

    async def _explain_focused_cell(self) -> None:
        if self.content and (cell := self._focused_cell):
            await open_explanation(
                self._studio, self.content.source, self.content.columns[cell["index"]].name, cell["row"]
            )

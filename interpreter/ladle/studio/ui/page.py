"""One tab: its layout, the loop that keeps the preview current, and Run."""

import time
from functools import partial
from pathlib import Path

from nicegui import background_tasks, context, ui

from ladle.errors import LadleError
from ladle.formatting import format_count
from ladle.studio.backend import Scope
from ladle.studio.grid_data import GridSource, fetch_content, get_previous_version
from ladle.studio.preview import RecipePreview
from ladle.studio.ui.actions import RecipeActions
from ladle.studio.ui.context import Studio, format_error, show_error
from ladle.studio.ui.data_panel import DataPanel
from ladle.studio.ui.dialogs import add_button, add_icon_button, add_menu
from ladle.studio.ui.editor_panel import EditorPanel
from ladle.studio.ui.graph_panel import GraphActions, GraphPanel, build_graph
from ladle.studio.ui.history_panel import HistoryPanel
from ladle.studio.ui.outputs import render_outputs
from ladle.studio.wizard_form import summarize_wizard
from ladle.studio.worker import JobCancelledError
from ladle.system_errors import translate_system_errors
from ladle_grammar.wizards import WIZARD_HEADINGS

_STYLE_PATH = Path(__file__).with_name("studio.css")
_PROGRESS_DELAY_SECONDS = 0.7
_PROGRESS_POLL_SECONDS = 0.25
_MAX_OBSOLETE_PREVIEW_SECONDS = 0.5  # A faster preview is shown even if the user has typed on.
_TAB_NAMES = ("Data", "Graph", "History")
_SHORTCUTS = "Ctrl+Space suggests · Tab accepts · Alt+Enter fixes · Ctrl+Enter runs"


class StudioPage:
    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._document = studio.document
        self._client = context.client
        self._is_refreshing = self._needs_refresh = self._has_edit = False
        self._annotated_stamp = ""
        self._shown_line = 0
        self._cancelled_text: str | None = None  # Of this text, only the lines up to the cursor are previewed.
        ui.add_css(_STYLE_PATH.read_text("utf-8"))
        ui.colors(primary="#2f62a8", negative="#b3261e")
        ui.page_title(f"{self._document.path.name} · Ladle")
        header = ui.element("header")
        with ui.element().classes("workbench"), ui.splitter(value=43, limits=(20, 75)) as splitter:
            with splitter.before:
                self._editor = EditorPanel(studio, self._request_refresh)
                self._run_report = ui.element().classes("run-report").props("role=status")
                ui.label(_SHORTCUTS).classes("shortcuts")
            self._actions = RecipeActions(studio, self._editor)
            with splitter.after:
                self._build_panels()
        self._tabs.set_value("Data")
        with header:
            self._build_header()
        self._editor.element.on("run", self._run_recipe).on("save", self._save_recipe)
        self._editor.element.on("files", self._actions.add_uploaded_files)
        self._update_header()
        ui.timer(_PROGRESS_POLL_SECONDS, self._update_header)

    def _build_header(self) -> None:
        ui.label("Ladle").classes("brand")
        ui.label(self._document.path.name).classes("file-name")
        self._save_button = (
            add_button("Unsaved · Save", self._save_recipe).props('dense title="Ctrl+S"').classes("muted")
        )
        with ui.element().classes("progress").props("role=status") as self._progress:
            ui.spinner(size="18px")
            self._progress_label = ui.label()
            add_button("Cancel", self._studio.worker.cancel_job).props("dense")
        ui.space()
        add_button("Add a file", self._actions.add_file, icon="add")
        with add_button("Combine", icon="merge"):
            add_menu(
                [
                    (f"{heading}…", partial(self._actions.start_wizard, heading, []))
                    for heading in WIZARD_HEADINGS.values()
                ],
                {f"{heading}…": summarize_wizard(step_type) for step_type, heading in WIZARD_HEADINGS.items()},
            )
        self._run_button = add_button("Run", self._run_recipe, icon="play_arrow", is_primary=True)
        self._run_button.props('title="Save the recipe, write its files and record the run (Ctrl+Enter)"')

    def _build_panels(self) -> None:
        actions = self._actions
        with ui.tabs(on_change=self._switch_tab).props("dense no-caps align=left") as self._tabs:
            for name in _TAB_NAMES:
                ui.tab(name)
        self._panels = {name: ui.element().classes("panel").props("role=tabpanel") for name in _TAB_NAMES}
        with self._panels["Data"]:
            self._data = DataPanel(self._studio, actions.insert_step, partial(self._request_refresh, False))
        with self._panels["Graph"].set_visibility(False):
            self._graph = GraphPanel(
                GraphActions(self._show_line, actions.rename_dataset, actions.edit_step, actions.start_wizard)
            )
        with self._panels["History"].set_visibility(False):
            self._history = HistoryPanel(self._studio, self._open_version)

    def _update_header(self) -> None:
        self._save_button.set_visibility(self._document.is_modified)
        worker, start_time = self._studio.worker, self._studio.worker.start_time
        seconds = time.monotonic() - start_time if start_time else 0
        self._progress.set_visibility(seconds > _PROGRESS_DELAY_SECONDS)
        if self._progress.visible:
            self._progress_label.set_text(f"{seconds:.0f} s · {worker.label or 'Working'}")

    async def _switch_tab(self) -> None:
        for name, panel in self._panels.items():
            panel.set_visibility(name == self._tabs.value)
        if self._tabs.value == "Graph":
            await self._refresh_graph()
        elif self._tabs.value == "History":
            await self._history.refresh()

    async def _refresh_graph(self) -> None:
        if result := await self._studio.try_job(partial(build_graph, text=self._document.text)):
            self._graph.show_graph(*result)

    def _show_line(self, line: int) -> None:
        self._editor.element.run_method("moveCursor", line)
        self._tabs.set_value("Data")
        self._request_refresh(False)

    async def _open_version(self, source: GridSource) -> None:
        if content := await self._studio.try_job(partial(fetch_content, source=source)):
            self._tabs.set_value("Data")
            self._data.show_grid(content, f"version {source.version.number} of run {source.scope.run_number}")
            self._data.set_warning("")

    def _request_refresh(self, is_edit: bool) -> None:
        """Changes that arrive during a refresh are merged into the next one."""
        self._needs_refresh = True
        self._has_edit |= is_edit
        if is_edit:
            self._run_report.clear()
        if not self._is_refreshing:
            self._is_refreshing = True
            background_tasks.create(self._refresh_until_current(), name="refresh")

    async def _refresh_until_current(self) -> None:
        try:
            with self._client:
                while self._needs_refresh:
                    is_edit, self._needs_refresh, self._has_edit = self._has_edit, False, False
                    text = self._document.text
                    try:
                        await self._refresh_preview(is_edit)
                    except JobCancelledError:
                        self._cancelled_text = text
                        self._needs_refresh = text != self._document.text
                        self._data.set_warning("The preview was cancelled. An edit starts it again.")
                    except LadleError as error:
                        show_error(error)
        finally:
            self._is_refreshing = False

    async def _refresh_preview(self, is_edit: bool) -> None:
        """Show the data at the cursor first, and then execute the later statements for their annotations."""
        text, stamp, line = self._document.text, self._editor.stamp, self._editor.cursor_line
        submit, backend = self._studio.worker.submit, self._studio.backend
        deadline = time.monotonic() + _MAX_OBSOLETE_PREVIEW_SECONDS

        def is_overdue() -> bool:
            return self._needs_refresh and time.monotonic() > deadline

        preview = await submit(partial(backend.preview_recipe, text, line, is_overdue))
        if is_overdue():
            return
        await self._show_data(preview, line, is_edit)
        if not (preview.is_complete or self._needs_refresh or text == self._cancelled_text):
            preview = await submit(partial(backend.preview_recipe, text, None, lambda: self._needs_refresh))
        if self._needs_refresh:
            return
        self._editor.show_preview(stamp, preview)
        if self._tabs.value == "Graph" and stamp != self._annotated_stamp:
            await self._refresh_graph()
        self._annotated_stamp = stamp

    async def _show_data(self, preview: RecipePreview, cursor_line: int, is_edit: bool) -> None:
        submit, data, failed = self._studio.worker.submit, self._data, preview.failed_statement
        warning = f"Line {failed.line} needs attention, so this is the last good result." if failed else ""
        result = preview.results[-1] if preview.results else None
        if failed and data.has_result and (result is None or (is_edit and self._shown_line >= (failed.line or 0))):
            data.set_warning(warning)  # The display is from before the statement became invalid.
            return
        self._shown_line = result.first_line if result else 0
        if result and result.outputs:
            data.show_outputs(await submit(partial(render_outputs, result.outputs)), f"Line {result.first_line}")
        elif result and result.version:
            previous = get_previous_version(result.records) if result.row_count is not None else None
            source = GridSource(Scope(preview.text, max(cursor_line, result.first_line)), result.version, previous)
            if data.content and data.is_showing(source):
                content = data.content._replace(source=source)
            else:
                content = await submit(partial(fetch_content, self._studio.backend, source))
            data.show_grid(content, f"after line {result.first_line}")
        elif preview.error and (preview.error.choices or "\n" in preview.text):
            data.show_placeholder("The data appears here once the marked step works.")
        else:
            data.show_welcome(self._actions.append_sentence, self._actions.add_file)
        data.set_warning(warning)

    def _save_recipe(self) -> bool:
        try:
            with translate_system_errors():
                self._document.save()
        except LadleError as error:
            show_error(error)
            return False
        self._update_header()
        return True

    async def _run_recipe(self) -> None:
        if not self._document.text.strip():
            ui.notify("The recipe has no steps yet. Add a file first.")
        elif self._run_button.enabled and self._save_recipe():
            self._run_button.disable()
            self._run_report.clear()
            try:
                summary = await self._studio.worker.submit(
                    partial(self._studio.backend.run_recipe, self._document.text)
                )
            except LadleError as error:
                location = f" at line {error.place.line}" if error.place and error.place.line else ""
                self._report_run("failed", f"The run stopped{location}.", format_error(error))
            except JobCancelledError:
                self._report_run("failed", "The run was cancelled.", "What was under way is not recorded.")
            else:
                headline = f"Run {summary.run_number} is recorded, with {format_count(summary.step_count, 'step')}."
                self._report_run("succeeded", headline, "\n".join(summary.messages))
                self._request_refresh(False)
                if self._tabs.value == "History":
                    await self._history.refresh()
            finally:
                self._run_button.enable()

    def _report_run(self, css_class: str, headline: str, details: str) -> None:
        with self._run_report.clear(), ui.element().classes(css_class):
            with ui.element():
                ui.label(headline).classes("data-title")
                ui.label(details)
            add_icon_button("Dismiss", "close", self._run_report.clear)

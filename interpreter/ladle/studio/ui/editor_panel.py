"""The server's side of one tab's editor. It keeps the editor and the shared document equal."""

from collections.abc import Callable

from nicegui import context, ui
from nicegui.events import GenericEventArguments

from ladle.errors import LadleError
from ladle.studio.annotations import build_annotations, count_code_units, list_tokens
from ladle.studio.backend import Backend
from ladle.studio.preview import RecipePreview
from ladle.studio.text_edits import EditedText, replace_statement
from ladle.studio.ui.context import Studio, show_error
from ladle.studio.ui.dialogs import add_button
from ladle.studio.ui.elements import RecipeEditor
from ladle.system_errors import translate_system_errors


class EditorPanel:
    """`on_change` is called after an edit or a move to another line, with whether the text has changed.

    Attributes:
        stamp: The editor's identifier of its text.
    """

    def __init__(self, studio: Studio, on_change: Callable[[bool], None]) -> None:
        self.cursor_line = 0
        self.stamp = ""
        self._studio = studio
        self._document = studio.document
        self._on_change = on_change
        self._text = self._document.text  # What the editor has, or is about to receive.
        self._revision = 0  # How often text has been sent to the editor.
        self._completion_id = 0
        self._annotated_preview: tuple[str, RecipePreview] | None = None
        with ui.element().classes("conflict").props("role=alert") as self._conflict_banner:
            ui.label(f"{self._document.path.name} was changed in another editor while you had unsaved edits.")
            add_button("Keep mine as a copy", self._save_copy, is_primary=True)
            add_button("Discard mine", self._document.discard_edits)
        self.element = RecipeEditor().on("state", self._handle_state).on("complete", self._send_completions)
        self.element.on("fix", self._apply_fix).props["initialText"] = self._text
        self._conflict_banner.set_visibility(self._document.has_conflict)
        self._document.listeners.append(self._handle_document_change)
        context.client.on_delete(lambda: self._document.listeners.remove(self._handle_document_change))

    def apply_edit(self, original_text: str, edited: EditedText) -> None:
        """Replace the text, unless it is no longer the `original_text` that `edited` was made from."""
        if self._document.text != original_text:
            ui.notify("The recipe has changed in the meantime, so nothing was added. Try again.")
            return
        self._send_text(edited.text, edited.cursor_line)
        self._document.set_text(edited.text)

    def show_preview(self, stamp: str, preview: RecipePreview) -> None:
        self._annotated_preview = stamp, preview
        self.element.run_method("setAnnotations", stamp, build_annotations(preview))

    def _send_text(self, text: str, cursor_line: int | None = None) -> None:
        self._text = text
        self._revision += 1
        self.element.run_method("setText", text, self._revision, cursor_line)

    def _handle_document_change(self) -> None:
        self._conflict_banner.set_visibility(self._document.has_conflict)
        if self._document.text != self._text:
            self._send_text(self._document.text)

    def _handle_state(self, event: GenericEventArguments) -> None:
        state = event.args
        if state["revision"] != self._revision:  # It predates text that is on its way, and must not replace that.
            return
        if state["text"] is not None:
            self._text = state["text"]
            self._document.set_text(self._text)
        is_edit, has_moved = state["stamp"] != self.stamp, state["line"] != self.cursor_line
        self.stamp, self.cursor_line = state["stamp"], state["line"]
        if is_edit or has_moved:
            self._on_change(is_edit)
        tokens = list_tokens(self._text, state["firstLine"], state["lastLine"])
        self.element.run_method("setTokens", self.stamp, tokens)

    async def _send_completions(self, event: GenericEventArguments) -> None:
        request_id, text = event.args["id"], event.args["text"]
        self._completion_id = request_id

        def list_options(backend: Backend) -> list[dict[str, object]]:
            suggestions = backend.suggest_completions(text) if request_id == self._completion_id else []
            return [
                {"text": option.text, "description": option.description, "length": count_code_units(typed)}
                for option in suggestions
                if (typed := text[option.start :]) != option.text and (typed or not text[-1:].isalnum())
            ]

        self.element.run_method("showCompletions", request_id, await self._studio.try_job(list_options) or [])

    def _apply_fix(self, event: GenericEventArguments) -> None:
        stamp, preview = self._annotated_preview or ("", None)
        if preview and preview.failed_statement and stamp == event.args["stamp"]:
            self.apply_edit(
                preview.text, replace_statement(preview.text, preview.failed_statement, event.args["sentences"])
            )

    def _save_copy(self) -> None:
        try:
            with translate_system_errors():
                ui.notify(f"Your edits are in {self._document.save_copy().name}.")
        except LadleError as error:
            show_error(error)
        else:
            self._document.discard_edits()

"""The actions that write sentences. Each previews the current text first, so that it edits the right statement."""

from pathlib import Path

from nicegui import ui
from nicegui.events import GenericEventArguments

from ladle.storage.records import Version
from ladle.studio import sentences
from ladle.studio.backend import Scope
from ladle.studio.preview import RecipePreview
from ladle.studio.text_edits import insert_statement, replace_statement
from ladle.studio.ui.context import Studio
from ladle.studio.ui.dialogs import ask_name
from ladle.studio.ui.editor_panel import EditorPanel
from ladle.studio.ui.file_picker import pick_file
from ladle.studio.ui.graph_panel import COMBINING_HEADINGS
from ladle.studio.ui.wizard_dialog import WizardDialog
from ladle.studio.wizard_form import WizardRequest, assign_inputs
from ladle_grammar.ast import Step
from ladle_grammar.wizards import get_wizard_answers, get_wizard_settings


class RecipeActions:
    def __init__(self, studio: Studio, editor: EditorPanel) -> None:
        self._studio = studio
        self._document = studio.document
        self._editor = editor

    def append_sentence(self, source: str | Path) -> None:
        """Add the sentence `source`, or the `Load` of the file `source`, at the end of the recipe."""
        sentence = sentences.format_load(source, self._document.path.parent) if isinstance(source, Path) else source
        self._editor.apply_edit(self._document.text, insert_statement(self._document.text, None, sentence))

    async def add_file(self) -> None:
        if path := await pick_file(self._document.path.parent, self._open_browser_picker):
            self.append_sentence(path)

    def add_uploaded_files(self, event: GenericEventArguments) -> None:
        for result in event.args["results"]:
            if "error" in result:
                ui.notify(result["error"], type="negative")
                continue
            self.append_sentence(self._document.path.parent / result["name"])
            if result["isCopied"]:
                ui.notify(f"Copied the file beside the recipe, as {result['name']}.")

    async def insert_step(self, sentence: str) -> None:
        if preview := await self._preview_recipe():
            self._editor.apply_edit(preview.text, sentences.insert_step(preview, self._editor.cursor_line, sentence))

    async def start_wizard(self, heading: str, input_refs: list[str]) -> None:
        if not (preview := await self._preview_recipe()):
            return
        if not any(result.version for result in preview.results):
            ui.notify("There are no datasets yet. Add a file first.")
            return
        # A wizard that does not ask for its inputs takes the current dataset, which must be the displayed one.
        selection = (
            "" if heading in COMBINING_HEADINGS else sentences.format_selection(preview, self._editor.cursor_line)
        )
        scope = Scope(sentences.append_step(preview, selection).text if selection else preview.text)
        request = WizardRequest(heading, scope, assign_inputs(get_wizard_settings(heading), input_refs))
        if sentence := await WizardDialog(self._studio, request).ask_sentence():
            self._editor.apply_edit(preview.text, sentences.append_step(preview, selection + sentence))

    async def edit_step(self, preview: RecipePreview, step_number: int, step: Step) -> None:
        request = WizardRequest(step.wizard_heading or "", Scope(preview.text), get_wizard_answers(step), step_number)
        if sentence := await WizardDialog(self._studio, request).ask_sentence():
            statement = preview.find_step_result(step_number).statement
            self._editor.apply_edit(preview.text, replace_statement(preview.text, statement, [sentence]))

    async def rename_dataset(self, preview: RecipePreview, step_number: int, version: Version) -> None:
        if name := await ask_name(f"Rename the dataset {version.name}", version.name):
            self._editor.apply_edit(preview.text, sentences.rename_dataset(preview, step_number, version, name))

    def _open_browser_picker(self) -> None:
        self._editor.element.run_method("chooseFiles")

    async def _preview_recipe(self) -> RecipePreview | None:
        text = self._document.text
        return await self._studio.try_job(lambda backend: backend.preview_recipe(text))

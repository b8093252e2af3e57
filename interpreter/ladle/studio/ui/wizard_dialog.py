"""A wizard as a dialog: its questions on the left, and a live preview on the right."""

from functools import partial

from nicegui import ui
from nicegui.events import ValueChangeEventArguments

from ladle.authoring.wizard_choices import Choice
from ladle.studio.backend import Backend
from ladle.studio.ui.context import Studio, format_error
from ladle.studio.ui.dialogs import add_button, open_dialog
from ladle.studio.ui.outputs import RenderedOutput, add_outputs, render_outputs
from ladle.studio.wizard_form import Entry, FormField, WizardForm, WizardRequest, build_form

_MAX_VISIBLE_DATASETS = 3


class WizardDialog:
    def __init__(self, studio: Studio, request: WizardRequest) -> None:
        self._studio = studio
        self._request = request
        self._entries: dict[str, Entry] = {}
        self._change_count = 0
        self._displayed_fields: dict[str, tuple[FormField, ui.element]] = {}  # By label.
        with open_dialog(request.heading, "wizard") as self._dialog:
            with ui.element().classes("wizard-body"):
                self._questions = ui.element().classes("wizard-questions")
                self._preview = ui.element().classes("wizard-preview").props("aria-live=polite")
            with ui.element().classes("dialog-actions"):
                add_button("Cancel", self._dialog.close)
                self._apply_button = add_button("Apply", self._apply_step, is_primary=True).set_enabled(False)

    async def ask_sentence(self) -> str | None:
        """Return the sentence of the step, or None if the user cancels."""
        await self._refresh()
        sentence: str | None = await self._dialog if self._dialog.value else None
        return sentence

    async def _apply_step(self) -> None:
        """Build the form again, since the displayed one may predate the last change."""
        if (form := await self._refresh()) and form.sentence:
            self._dialog.submit(form.sentence)

    async def _refresh(self) -> WizardForm | None:
        self._change_count += 1
        change_count, entries = self._change_count, dict(self._entries)

        def build_unless_stale(backend: Backend) -> tuple[WizardForm, list[RenderedOutput]] | None:
            if change_count != self._change_count:
                return None
            form = build_form(backend, self._request, entries)
            return form, render_outputs([form.excerpt] if form.excerpt else [])

        result = await self._studio.try_job(build_unless_stale)
        if result is None or change_count != self._change_count or self._dialog.is_deleted:
            return None
        form, outputs = result
        self._show_fields(form)
        self._apply_button.set_enabled(form.error is None)
        with self._preview.clear():
            if form.error:
                ui.label(format_error(form.error)).classes("error-box")
            else:
                ui.label(form.sentence).classes("sample")
                for index, line in enumerate(form.status_lines):
                    ui.label(line.strip()).classes("muted" if index else "data-title")
                add_outputs(outputs)
        return form

    def _show_fields(self, form: WizardForm) -> None:
        """Rebuild only the fields that differ from what is displayed, so that the edited one keeps the focus."""
        old_fields, self._displayed_fields = self._displayed_fields, {}
        for index, field in enumerate(form.fields):
            old_field, element = old_fields.pop(field.label, (None, None))
            if element is None or old_field is None or self._is_outdated(old_field, field):
                if element:
                    element.delete()
                with self._questions:
                    element = self._add_field(field)
                element.move(target_index=index)
            self._displayed_fields[field.label] = field, element
            if self._entries.get(field.label, field.entry) != field.entry:  # An earlier answer has invalidated it.
                del self._entries[field.label]
        for _, element in old_fields.values():
            element.delete()

    def _is_outdated(self, old_field: FormField, field: FormField) -> bool:
        displayed_entry = self._entries.get(field.label, old_field.entry)
        old, new = old_field.question, field.question
        return (displayed_entry, old.items, old.help_lines) != (field.entry, new.items, new.help_lines)

    def _add_field(self, field: FormField) -> ui.element:
        question, choice = field.question, field.question.choice
        with ui.element("fieldset") as fieldset:
            with ui.element("legend"):
                ui.label(field.label).classes("field-label")
                ui.label(question.text.removeprefix(f"{field.label}: ")).classes("muted")
            if choice is None:
                text_input = ui.input(value=str(field.entry), on_change=partial(self._set_text, field.label))
                text_input.props("outlined dense autocomplete=off spellcheck=false").props["aria-label"] = field.label
            else:
                self._add_options(field, choice)
            for line in question.help_lines:
                ui.label(line).classes("help-line")
        return fieldset

    def _add_options(self, field: FormField, choice: Choice) -> None:
        """A list of datasets has every version, so those after the first few are collapsed unless selected."""
        collapsed_options = []
        for index, (item, option) in enumerate(zip(field.question.items, choice.options, strict=True)):
            with ui.element("label").classes("option") as row:
                box = ui.element("input").on("change", partial(self._toggle_item, field.label, item))
                kind = "checkbox" if choice.allows_multiple else "radio"
                box.props.update(type=kind, name=field.label, defaultChecked=item in field.entry)
                ui.label(option.text)
                ui.label(f" {option.description}").classes("muted")
            if field.lists_datasets and index >= _MAX_VISIBLE_DATASETS and item not in field.entry:
                collapsed_options.append(row)
        if collapsed_options:
            with ui.element("details") as details, ui.element("summary"):
                ui.label(f"{len(collapsed_options)} more").style("display: inline")
            for row in collapsed_options:
                row.move(details)

    async def _set_text(self, label: str, event: ValueChangeEventArguments[str | None]) -> None:
        self._entries[label] = event.value or ""
        await self._refresh()

    async def _toggle_item(self, label: str, item: str) -> None:
        field = self._displayed_fields[label][0]
        selected = tuple(self._entries.get(label, field.entry))
        if not (field.question.choice and field.question.choice.allows_multiple):
            self._entries[label] = (item,)
        elif item in selected:
            self._entries[label] = tuple(other for other in selected if other != item)
        else:
            self._entries[label] = (*selected, item)
        await self._refresh()

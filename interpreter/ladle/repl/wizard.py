"""A wizard asks for the settings of a step, previews the result, and produces the step's sentence."""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from ladle.authoring.wizard_choices import Choice, Option, Question
from ladle.authoring.wizard_model import NEW_NAME_KEYS, WizardModel, get_selected_items
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.inspect_commands import show_current_head
from ladle.errors import LadleError
from ladle.formatting import format_list
from ladle.repl.frontend import BackRequested, Page, PromptFrontend
from ladle.runtime.step_request import parse_dataset_ref
from ladle_grammar.ast import Step
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.wizards import Answers, WizardSetting

_MAX_SUMMARY_ITEMS = 6


class Wizard:
    """With a `step_number` it edits that step: `answers` are the defaults, and only earlier steps are in scope."""

    def __init__(
        self, heading: str, dispatcher: Dispatcher, frontend: PromptFrontend, answers: Answers, step_number: int | None
    ) -> None:
        self._heading = heading
        self._dispatcher = dispatcher
        self._frontend = frontend
        self._step_number = step_number
        self._model = WizardModel(heading, dispatcher, step_number)
        self._settings, self._name_setting = self._model.settings, self._model.name_setting
        self._answers = dict(answers)  # An answer survives going back, as the default of its question.
        # A stack of the confirmed settings, each with the display text of its answer.
        self._summary_by_label: dict[str, str] = {}

    @property
    def _confirmed_answers(self) -> dict[str, tuple[str, ...]]:
        return {label: self._answers[label] for label in self._summary_by_label}

    @property
    def _named_answers(self) -> Answers:
        name_label = self._name_setting.label
        return self._confirmed_answers | {name_label: self._answers.get(name_label, ())}

    def run(self) -> str:
        """Return the sentence to execute. Raise `KeyboardInterrupt` if the user cancels."""
        while True:
            try:
                if next_question := self._find_next_question():
                    self._ask_question(*next_question)
                elif self._preview_step():
                    return self._confirm_step()
                else:
                    self._ask_setting_to_change()
            except BackRequested:
                if not self._summary_by_label:
                    raise KeyboardInterrupt from None
                self._summary_by_label.popitem()

    def _find_next_question(self) -> tuple[WizardSetting, Question] | None:
        """Return the first applicable setting after the last confirmed one, with its question."""
        last_confirmed_index = max(
            (index for index, setting in enumerate(self._settings) if setting.label in self._summary_by_label),
            default=-1,
        )
        for setting in self._settings[last_confirmed_index + 1 :]:
            if question := self._model.build_question(
                setting, self._confirmed_answers, self._answers.get(setting.label)
            ):
                return setting, question
        return None

    def _ask_question(self, setting: WizardSetting, question: Question) -> None:
        can_go_back = bool(self._summary_by_label)
        page = Page(question.text, self._format_summary(), question.help_lines, can_go_back=can_go_back)
        if question.choice is None:
            items = self._ask_text_setting(setting, page, question.default_text, question.is_required)
            summary = parse_dataset_ref(items[0]).name if items and setting.key in NEW_NAME_KEYS else "".join(items)
        else:
            indexes = self._frontend.ask_choice(page, question.choice)
            items = get_selected_items(setting, question, indexes)
            option_texts = (question.choice.options[index].text for index in indexes)
            summary = format_list(option_texts, max_items=_MAX_SUMMARY_ITEMS) if items or not indexes else "all"
        self._answers[setting.label] = items
        self._summary_by_label[setting.label] = summary

    def _ask_text_setting(
        self, setting: WizardSetting, page: Page, default_text: str, is_required: bool = False
    ) -> tuple[str, ...]:
        """Ask until the answer parses or, unless `is_required`, is empty. Return its source text as one item."""
        answers, text = self._confirmed_answers, default_text
        while True:
            text = self._frontend.ask_text(page, text, partial(self._model.suggest_values, setting, answers))
            try:
                return self._model.parse_text_answer(setting, answers, text, is_required)
            except LadleError as error:
                page = page._replace(error_lines=[error.cause, *error.hints])

    def _format_summary(self) -> list[str]:
        title = f"{self._heading}, step {self._step_number}" if self._step_number else self._heading
        return [title, *(f"  {label}: {summary}" for label, summary in self._summary_by_label.items() if summary)]

    def _confirm_step(self) -> str:
        while True:
            step = self._model.build_step(self._named_answers)
            sentence = format_step(step)
            apply, back, cancel = Option("Apply"), Option("Go back"), Option("Cancel")
            options = [apply, Option("Name the result", f"now {self._model.get_result_name(step)}"), back, cancel]
            page = Page("Apply this step?", help_lines=[sentence], can_go_back=True)
            (index,) = self._frontend.ask_choice(page, Choice(options, default_indexes=[0]))
            if options[index] is apply:
                return f"Change step {self._step_number} to {sentence}" if self._step_number else sentence
            if options[index] is back:
                raise BackRequested
            if options[index] is cancel:
                raise KeyboardInterrupt
            self._ask_result_name(step)

    def _ask_setting_to_change(self) -> None:
        """After a failed preview, go back to the setting that the user selects."""
        summaries = list(self._summary_by_label.items())
        cancel = Option("Cancel")
        options = [*(Option(label, summary) for label, summary in summaries), cancel]
        page = Page("This cannot be applied as it is. Which setting is to change?", can_go_back=True)
        (index,) = self._frontend.ask_choice(page, Choice(options, default_indexes=[0]))
        if options[index] is cancel:
            raise KeyboardInterrupt
        self._summary_by_label = dict(summaries[:index])

    def _ask_result_name(self, step: Step) -> None:
        page = Page(f"{self._name_setting.label}: what is the result called?", can_go_back=True)
        default_name = SourceFormatter().format_name(self._model.get_result_name(replace(step, name=None)))
        with suppress(BackRequested):
            answer = self._ask_text_setting(self._name_setting, page, self._model.get_result_name(step))
            self._answers[self._name_setting.label] = () if answer == (default_name,) else answer

    def _preview_step(self) -> bool:
        """Show the first rows of the step's result, or its error. Return whether it succeeded."""
        output = self._dispatcher.output
        for line in ("", *self._format_summary()):
            output.write_status(line)
        try:
            with self._model.try_step(self._named_answers) as (headline, *notes):
                for line in (f"Preview of {headline}", *notes):
                    output.write_status(line)
                show_current_head(self._dispatcher.session, output)
        except LadleError as error:
            for reported_error in (error, *error.others):
                reported_error.place = None  # It points into a generated sentence.
            self._frontend.show_error(str(error))
            return False
        return True

"""The logic of a wizard, without its display: questions, the parsing of answers, and the step that they make."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ladle.authoring.completer import Suggestion, suggest_completions
from ladle.authoring.symbols import SymbolTable
from ladle.authoring.wizard_choices import Question
from ladle.authoring.wizard_questions import QuestionBuilder
from ladle.dispatch.dispatcher import Dispatcher
from ladle.errors import ErrorCode, LadleError
from ladle.runtime.options import RunOptions
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import NewRun, RunTransaction, begin_transaction
from ladle_grammar.ast import Step
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.wizards import Answers, WizardSetting, format_wizard_statement, get_wizard_settings

NEW_NAME_KEYS = ("name", "source_column")  # The settings whose answer is a new name, which needs no brackets.


class WizardModel:
    """With a `step_number` it edits that step, and only earlier steps are in scope.

    `transaction` is the open one, if any. The `answers` that a method takes are those of the settings that apply.
    """

    def __init__(
        self, heading: str, dispatcher: Dispatcher, step_number: int | None, transaction: RunTransaction | None = None
    ) -> None:
        self._heading = heading
        self._dispatcher = dispatcher
        self._step_number = step_number
        self._transaction = transaction
        self._symbols = SymbolTable(dispatcher.session, step_number - 1 if step_number else None)
        *self.settings, self.name_setting = get_wizard_settings(heading)

    def build_question(
        self, setting: WizardSetting, answers: Answers, previous: tuple[str, ...] | None
    ) -> Question | None:
        """Return None if `setting` does not apply after `answers`. Its `previous` answer becomes the default."""
        builder = QuestionBuilder(self._symbols, self.settings, answers, partial(self._find_error, answers))
        return builder.build_question(setting, previous)

    def parse_text_answer(
        self, setting: WizardSetting, answers: Answers, text: str, is_required: bool
    ) -> tuple[str, ...]:
        """Return the source text of the typed answer `text` as one item, or no item if it is empty."""
        if not text:
            if is_required:
                raise LadleError("This setting needs an answer.", code=ErrorCode.INVALID_ARGUMENT)
            return ()
        is_unquoted_name = setting.key in NEW_NAME_KEYS and text[0] not in '["'
        answer = SourceFormatter().format_name(text) if is_unquoted_name else text
        try:
            SourceStatement(self._format_prefix(setting, answers) + answer, "wizard").parse()
        except LadleError as error:
            # A hint with a colon quotes the generated wizard statement, which the user has not seen.
            error.hints = tuple(hint for hint in error.hints[:1] if ":" not in hint)
            raise
        return (answer,)

    def suggest_values(self, setting: WizardSetting, answers: Answers, text: str) -> list[Suggestion]:
        """Suggest continuations of the typed answer `text`, without those that start another setting."""
        prefix = self._format_prefix(setting, answers)
        return [
            suggestion._replace(start=suggestion.start - len(prefix))
            for suggestion in suggest_completions(prefix + text, self._symbols)
            if suggestion.start >= len(prefix) and not suggestion.text.endswith(":")
        ]

    def build_step(self, answers: Answers) -> Step:
        step = SourceStatement(format_wizard_statement(self._heading, answers), "wizard").parse_step()
        records = self._dispatcher.session.state.records
        if self._step_number and self._step_number < len(records) and not step.name:
            # Later steps refer to the result by name, so keep that name even if the default name changes.
            original_output = records[self._step_number - 1].output
            if original_output and original_output.name != self.get_result_name(step):
                return replace(step, name=original_output.name)
        return step

    def get_result_name(self, step: Step) -> str:
        first_input = step.get_input_refs()[0] or self._symbols.state.current
        return step.get_result_name(first_input.name if first_input else "")

    @contextmanager
    def try_step(self, answers: Answers) -> Iterator[Sequence[str]]:
        """Execute the step as a dry run, and yield its status lines while its result is the current dataset."""
        session, options = self._dispatcher.session, RunOptions(dry_run=True)
        preview_run = NewRun("preview", self._symbols.state.records) if self._step_number else None
        statement = SourceStatement(format_step(self.build_step(answers)), "wizard")
        with begin_transaction(session, preview_run, options, self._transaction) as transaction:
            with self._dispatcher.output.show_progress(statement.text):
                transaction.execute_step(StepRequest(statement.parse_step(), statement, Path.cwd()), quiet=True)
            yield transaction.status_lines

    def _find_error(self, answers: Answers) -> LadleError | None:
        try:
            with self.try_step(answers):
                return None
        except LadleError as error:
            return error

    def _format_prefix(self, setting: WizardSetting, answers: Answers) -> str:
        return f"{format_wizard_statement(self._heading, answers)}\n  {setting.label}: "


def get_selected_items(setting: WizardSetting, question: Question, indexes: Sequence[int]) -> tuple[str, ...]:
    """Return the answer for the selected options.

    Selecting every field gives no list, so that a rerun also takes the columns that the input gains.
    """
    items = tuple(question.items[index] for index in indexes)
    return () if setting.key.endswith("_fields") and items == tuple(question.items) else items

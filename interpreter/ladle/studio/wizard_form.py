"""A wizard as one form: all the questions that apply, and a preview of the step that their answers make."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ladle.authoring.wizard_choices import Question
from ladle.authoring.wizard_model import WizardModel, get_selected_items
from ladle.authoring.wizard_questions import DATASET_KEYS
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.rendering.display_table import DisplayTable
from ladle.rendering.rows import build_excerpt
from ladle.studio.backend import Backend, Scope
from ladle_grammar.ast import Step
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.wizards import Answers, WizardSetting

_PREVIEW_ROW_COUNT = 8
_PREVIEW_COLUMN_COUNT = 40
_NAME_QUESTION = "what is the result called? Leave this empty for the name in the preview."

type Entry = str | tuple[str, ...]  # Typed text, or the items of the selected options.


class WizardRequest(NamedTuple):
    """`defaults` are the initial answers. With `step_number` the wizard edits that step of `scope`."""

    heading: str
    scope: Scope
    defaults: Answers
    step_number: int | None = None


class FormField(NamedTuple):
    label: str
    question: Question
    entry: Entry
    lists_datasets: bool


class WizardForm(NamedTuple):
    """`fields` ends at the first whose entry is invalid. Either `error` or all of the attributes after it are set."""

    fields: Sequence[FormField]
    error: LadleError | None = None
    sentence: str = ""
    status_lines: Sequence[str] = ()
    excerpt: DisplayTable | None = None


def summarize_wizard(step_type: type[Step]) -> str:
    """Return the description in the help of `step_type`, up to the default name of its result."""
    return step_type.help_topics[0].description.partition(" as `")[0].removesuffix(",")


def assign_inputs(settings: Sequence[WizardSetting], refs: Sequence[str]) -> Answers:
    """Return the answers that make the dataset references `refs` a wizard's inputs, in order."""
    labels = [setting.label for setting in settings if setting.key in DATASET_KEYS]
    groups = [tuple(refs)] if len(labels) == 1 else [tuple(refs[:1]), tuple(refs[1:])]
    return {label: group for label, group in zip(labels, groups, strict=False) if group}


def build_form(backend: Backend, request: WizardRequest, entries: Mapping[str, Entry]) -> WizardForm:
    """Answer each question with its entry in `entries`, or else with its default, and try the step."""
    fields: list[FormField] = []
    answers: dict[str, tuple[str, ...]] = {}
    with backend.enter_scope(request.scope) as transaction:
        model, session = (
            WizardModel(request.heading, backend.dispatcher, request.step_number, transaction),
            backend.session,
        )
        try:
            for setting in (*model.settings, model.name_setting):
                entry, previous = entries.get(setting.label), request.defaults.get(setting.label)
                if setting is model.name_setting:
                    question: Question | None = Question(
                        f"{setting.label}: {_NAME_QUESTION}", default_text="".join(previous or ())
                    )
                else:
                    previous = (entry,) if isinstance(entry, str) and entry else previous
                    question = model.build_question(setting, answers, previous)
                if question:
                    fields.append(
                        FormField(setting.label, question, _choose_entry(question, entry), setting.key in DATASET_KEYS)
                    )
                    answers[setting.label] = _parse_entry(model, setting, answers, fields[-1])
            sentence = format_step(model.build_step(answers))
            with model.try_step(answers) as status_lines:
                table = session.get_table(session.resolve_version(None))
                excerpt = build_excerpt(
                    session.engine, table, "", _PREVIEW_ROW_COUNT, max_columns=_PREVIEW_COLUMN_COUNT
                )
        except LadleError as error:
            return WizardForm(fields, error)
    return WizardForm(fields, None, sentence, status_lines, excerpt)


def _choose_entry(question: Question, entry: Entry | None) -> Entry:
    """Return `entry`, unless it is absent or an earlier answer has removed one of its options."""
    if question.choice is None:
        return entry if isinstance(entry, str) else question.default_text
    if isinstance(entry, tuple) and set(entry) <= set(question.items):
        return entry
    indexes = question.choice.default_indexes
    return tuple(question.items[index] for index in (indexes if question.choice.allows_multiple else indexes[:1]))


def _parse_entry(model: WizardModel, setting: WizardSetting, answers: Answers, field: FormField) -> tuple[str, ...]:
    question, choice = field.question, field.question.choice
    if choice is None:
        return model.parse_text_answer(setting, answers, str(field.entry).strip(), question.is_required)
    if len(field.entry) < choice.min_count:
        cause = f"{setting.label}: tick at least {format_count(choice.min_count, 'box', 'boxes')}."
        raise LadleError(cause, code=ErrorCode.INVALID_ARGUMENT)
    indexes = [question.items.index(item) for item in field.entry]
    return get_selected_items(setting, question, indexes if choice.is_ordered else sorted(indexes))

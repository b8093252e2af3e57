"""Hints that propose something to type, as data. The interpreter tries each one before it shows the error."""

from enum import Enum, auto
from typing import NamedTuple, Self


class EditKind(Enum):
    ADD_CLAUSE = auto()
    REPLACE_TOKEN = auto()  # Type `Edit.text` in place of each name, path, literal or formula that equals `Edit.token`.
    REPLACE_CALL = auto()  # The same for a whole call of the function `Edit.token`.
    RUN_FIRST = auto()  # Type the step `Edit.text`, and then the statement again.
    RUN_INSTEAD = auto()


class Edit(NamedTuple):
    """A change to the statement that failed."""

    kind: EditKind
    text: str
    token: str = ""


class SuggestionHint(str):
    """The text of a hint, which is shown only if the statement runs after `edit`."""

    edit: Edit

    @classmethod
    def from_edit(cls, text: str, edit: Edit) -> Self:
        hint = cls(text)
        hint.edit = edit
        return hint


def suggest_clause(template: str, clause: str) -> SuggestionHint:
    """Return a hint to add `clause`. Here and below, the proposed text replaces the `{}` in `template`."""
    return _create_hint(template, Edit(EditKind.ADD_CLAUSE, clause))


def suggest_replacement(template: str, token: str, replacement: str) -> SuggestionHint:
    return _create_hint(template, Edit(EditKind.REPLACE_TOKEN, replacement, token))


def suggest_call_replacement(template: str, function_name: str, formula: str) -> SuggestionHint:
    return _create_hint(template, Edit(EditKind.REPLACE_CALL, formula, function_name))


def suggest_prior_step(template: str, sentence: str) -> SuggestionHint:
    return _create_hint(template, Edit(EditKind.RUN_FIRST, sentence))


def suggest_sentence(template: str, sentence: str) -> SuggestionHint:
    return _create_hint(template, Edit(EditKind.RUN_INSTEAD, sentence))


def _create_hint(template: str, edit: Edit) -> SuggestionHint:
    return SuggestionHint.from_edit(template.replace("{}", edit.text), edit)

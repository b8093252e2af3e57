"""Finalizes the hints of an error: keeps the suggestions that run, and adds a repair of the statement."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ladle.dispatch.suggestions.edits import apply_edit
from ladle.dispatch.suggestions.repairs import RepairFinder
from ladle.dispatch.suggestions.trials import TrialRunner
from ladle.errors import ErrorCode, LadleError, redact_hint
from ladle.formatting import format_list
from ladle.plan.names import UnknownNameError, quote_identifier
from ladle.runtime.session import Session
from ladle.runtime.step_request import SourceStatement
from ladle.runtime.transaction import RunTransaction
from ladle.suggestions import Edit, EditKind, SuggestionHint
from ladle_grammar.errors import FallbackHint


def verify_suggestions(
    error: LadleError, session: Session, statement: SourceStatement, directory: Path, transaction: RunTransaction | None
) -> None:
    """Rewrite the hints and choices of `error`, which `statement` has just raised, and those of its `others`."""
    text = _get_failed_text(error, statement)
    if error.is_verified or text is None:
        return
    error.is_verified = True
    errors, runner = [error, *error.others], TrialRunner(session, directory, transaction)
    for member in errors:
        corrected_text = text  # Unknown names are reported before types are checked, so correct the other ones.
        for edit in filter(None, (_get_name_correction(other) for other in errors if other is not member)):
            (corrected_text,) = apply_edit(corrected_text, edit)
        _EditVerifier(member, corrected_text, errors, runner).remove_invalid_suggestions()
    if text != statement.text or not error.is_repairable or _get_name_correction(error):
        return
    with suppress(LadleError):  # The data is unreadable, which must not hide `error`.
        if repair := RepairFinder(text, session, runner).find_repair():
            error.hints = (redact_hint(repair), *(hint for hint in error.hints if not isinstance(hint, FallbackHint)))


def _get_name_correction(error: LadleError) -> Edit | None:
    """Return the edit to the nearest known name, if `error` suggests it."""
    if not (isinstance(error, UnknownNameError) and error.nearest_name):
        return None
    edits = (hint.edit for hint in error.hints if isinstance(hint, SuggestionHint))
    return next((edit for edit in edits if edit.text == quote_identifier(error.nearest_name)), None)


def _get_failed_text(error: LadleError, statement: SourceStatement) -> str | None:
    """Return the text that raised `error`: that of `statement`, or of a step that it was read as.

    Return None if it lies elsewhere, as a later step of an edit does.
    """
    location = error.place
    if location is None or location.text in statement.text:
        return statement.text
    return location.text if location.source == statement.source else None


class _EditVerifier:
    """Tries the edits that `error` suggests for `text`. `all_errors` are all that `text` raised."""

    def __init__(self, error: LadleError, text: str, all_errors: list[LadleError], runner: TrialRunner) -> None:
        self._error = error
        self._text = text
        self._all_errors = all_errors
        self._runner = runner

    def remove_invalid_suggestions(self) -> None:
        error = self._error
        hints = [line for hint in error.hints for line in self._verify_hint(hint)]
        if any(isinstance(hint, SuggestionHint) and hint.startswith(" ") for hint in error.hints):
            hints = _remove_empty_headings(hints)
        next_errors = {clause: self._find_error(Edit(EditKind.ADD_CLAUSE, clause)) for clause in error.choices}
        invalid = {clause: next_error for clause, next_error in next_errors.items() if next_error}
        valid = [clause for clause in error.choices if clause not in invalid]
        error.hints = tuple(filter(None, (_remove_clauses(hint, valid, list(invalid)) for hint in hints)))
        if not error.hints:  # No clause is enough by itself, so say what else each one needs.
            error.hints = tuple(f"Adding `{clause}` leads to: {other.cause}" for clause, other in invalid.items())
        error.choices = tuple(valid)

    def _verify_hint(self, hint: str) -> list[str]:
        """Return `hint` if it is valid. In place of a conversion that fails, return the values that prevent it."""
        if not isinstance(hint, SuggestionHint) or (new_error := self._find_error(hint.edit)) is None:
            return [hint]
        if hint.edit.kind is EditKind.RUN_FIRST and new_error.code is ErrorCode.CONVERSION_FAILED:
            return [new_error.cause, *(line for line in new_error.hints if line.startswith(" "))]
        return []

    def _find_error(self, edit: Edit) -> LadleError | None:
        """Return the error at which the statement stops after `edit`, unless `edit` does not concern that error."""
        new_error = self._runner.find_error(*apply_edit(self._text, edit))
        if new_error is None or new_error.code is ErrorCode.CHECK_FAILED:
            return None
        other_causes = {other.cause for other in self._all_errors} - {self._error.cause}
        if {other.cause for other in (new_error, *new_error.others)} <= other_causes:
            return None
        # A file may need several clauses, for which its load asks one at a time.
        is_next_question = bool(new_error.choices) and new_error.cause != self._error.cause
        return None if is_next_question else new_error


def _remove_empty_headings(hints: list[str]) -> list[str]:
    """Omit each hint that introduces a list, and that no indented item follows."""
    pairs = pairwise([*hints, ""])
    return [hint for hint, next_hint in pairs if not hint.endswith(":") or next_hint.startswith(" ")]


def _remove_clauses(hint: str, valid_clauses: list[str], invalid_clauses: list[str]) -> str | None:
    """Return `hint` if it quotes none of `invalid_clauses`, else a hint with only its valid ones, if it has any."""
    if not any(f"`{clause}`" in hint for clause in invalid_clauses):
        return hint
    quoted = [f"`{clause}`" for clause in valid_clauses if f"`{clause}`" in hint]
    return f"Add {format_list(quoted, 'or')}." if quoted else None

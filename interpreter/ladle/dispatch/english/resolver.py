"""Finds the valid readings of a line: splits it into steps, type-checks candidates and merges equivalent ones."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ladle.dispatch.deferred import NAME_ERROR_CODES
from ladle.dispatch.english.session_scope import SessionScope
from ladle.errors import ErrorCode, LadleError
from ladle.runtime.fingerprints import compute_fingerprint
from ladle.runtime.options import RunOptions
from ladle.runtime.session import Session
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import RunTransaction, begin_transaction
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english.lines import list_splits
from ladle_grammar.english.readings import MAX_LINE_LENGTH, Reading, find_readings
from ladle_grammar.errors import ParseError
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import parse_sentence

_MAX_CLAUSE_ATTEMPTS = 60
_MAX_COMPARED_READINGS = 12
_INVALID_READING_CODES = (*NAME_ERROR_CODES, ErrorCode.TYPE_MISMATCH, ErrorCode.SCHEMA_MISMATCH, ErrorCode.SYNTAX)


class Resolver:
    """Resolves the text of one statement in the session's current state, which it leaves unchanged.

    Attributes:
        unknown_words: If there is no reading, the words that are no keyword, name or value.
        has_partial_name: Whether a reading relies on a column that is named only in part.
        step_error: The latest error of a step that a longer line starts or ends with.
    """

    def __init__(
        self, session: Session, statement: SourceStatement, directory: Path, transaction: RunTransaction | None
    ) -> None:
        self._session = session
        self._statement = statement
        self._directory = directory
        self._origin = transaction.options.origin if transaction else None
        self._parent = transaction
        self._attempt_count = 0
        self.unknown_words: list[str] = []
        self.has_partial_name = False
        self.step_error: LadleError | None = None

    def resolve_line(self, text: str, tries_canonical: bool = False) -> list[Reading]:
        """Return the valid readings of `text` that have different results."""
        if len(text) > MAX_LINE_LENGTH:
            return []
        return self._merge_equivalent(self._resolve_steps(text, tries_canonical, False, None))

    @contextmanager
    def simulate_steps(self, steps: Sequence[ast.Step]) -> Iterator[RunTransaction]:
        """Execute `steps` in a dry run, which is rolled back when the block ends."""
        parent = self._parent
        with begin_transaction(self._session, options=RunOptions(dry_run=True), parent=parent) as self._parent:
            try:
                for step in steps:
                    self._parent.execute_step(
                        build_request(step, self._statement, self._directory, self._origin), quiet=True
                    )
                yield self._parent
            finally:
                self._parent = parent

    def _resolve_steps(
        self, text: str, tries_canonical: bool, is_continuation: bool, previous_step: ast.Step | None
    ) -> list[Reading]:
        """Read `text` as one clause or, failing that, as its longest first clause and a rest."""
        if readings := self._resolve_clause(text, tries_canonical, is_continuation, previous_step):
            return readings
        unknown_words = self.unknown_words
        for split in list_splits(text):
            for first in self._resolve_clause(split.first, True, is_continuation, previous_step)[
                :_MAX_COMPARED_READINGS
            ]:
                steps = list_recorded_steps(first)
                try:
                    with self.simulate_steps(steps):
                        rests = self._resolve_steps(split.rest, True, split.needs_verb, steps[-1] if steps else None)
                except LadleError as error:
                    self.step_error = error
                    continue
                unknown_words = self.unknown_words
                readings += filter(None, (_concatenate_readings(first, rest) for rest in rests))
            if readings:
                break
        self.unknown_words = unknown_words
        return readings

    def _resolve_clause(
        self, text: str, tries_canonical: bool, is_continuation: bool, previous_step: ast.Step | None
    ) -> list[Reading]:
        self._attempt_count += 1
        if self._attempt_count > _MAX_CLAUSE_ATTEMPTS:
            return []
        if tries_canonical and (step := self._parse_canonical_step(text)):
            return [Reading((step,))]
        analysis = find_readings(text, SessionScope(self._session), is_continuation, previous_step)
        self.unknown_words = [word.text for word in analysis.unknown_words]
        self.has_partial_name |= analysis.has_partial_name
        # `Apply the recipe` is expanded before the run, so it is valid only as a whole statement.
        return [reading for reading in analysis.readings if not any(find_all(reading.sentences, ast.ApplyRecipe))]

    def _parse_canonical_step(self, text: str) -> ast.Step | None:
        """Return the canonical step that `text` is, unless it has an unknown name."""
        try:
            step = parse_sentence(re.sub(r"[?!]\s*$", "", text), diagnoses_errors=False)
        except ParseError:
            return None
        if not isinstance(step, ast.Step):
            return None
        try:
            with self.simulate_steps([step] if step.is_recorded else []):
                return step
        except LadleError as error:
            return None if error.code in NAME_ERROR_CODES else step

    def _merge_equivalent(self, readings: list[Reading]) -> list[Reading]:
        """Drop the readings that do not type-check, and keep the first of those that have the same result."""
        if not 1 < len(readings) <= _MAX_COMPARED_READINGS:
            return readings
        readings_by_result: dict[Hashable, Reading] = {}
        for reading in readings:
            try:
                readings_by_result.setdefault(self._identify_result(reading), reading)
            except LadleError as error:
                self.step_error = error
                if error.code not in _INVALID_READING_CODES:
                    readings_by_result[reading] = reading
        return list(readings_by_result.values())

    def _identify_result(self, reading: Reading) -> Hashable:
        """Return a value that is equal for two readings only if they leave the same table."""
        session, steps = self._session, list_recorded_steps(reading)
        with self.simulate_steps(steps):
            version = session.state.current
            has_other_effects = len(steps) < len(reading.sentences) or any(step.output_path for step in steps)
            if version is None or has_other_effects:
                return reading
            fingerprint = compute_fingerprint(session.engine, session.get_table(version), is_input=True, is_small=False)
            return version.name, bool(reading.previewed_steps), fingerprint


def build_request(step: ast.Step, source: SourceStatement, directory: Path, origin: str | None) -> StepRequest:
    """Return the request for the canonical text of `step`, so that what runs is exactly what is logged."""
    statement = SourceStatement(format_step(step), source.source, source.line)
    return StepRequest(statement.parse_step(), statement, directory, origin)


def list_recorded_steps(reading: Reading) -> list[ast.Step]:
    """Return the steps of `reading` that change the run, or would if they were not previewed."""
    sentences = (*reading.sentences, *reading.previewed_steps)
    return [sentence for sentence in sentences if isinstance(sentence, ast.Step) and sentence.is_recorded]


def _concatenate_readings(first: Reading, rest: Reading) -> Reading | None:
    """Return `first` followed by `rest`. All that follows a preview is previewed too."""
    if not all(sentence.is_recorded for sentence in first.sentences):
        return None
    if all(any(isinstance(step, ast.Compute) for step in list_recorded_steps(part)) for part in (first, rest)):
        return None  # They are more likely two measures of one summary.
    if not first.previewed_steps:
        return Reading(first.sentences + rest.sentences, rest.previewed_steps)
    if not all(sentence.is_recorded for sentence in rest.sentences):
        return None
    return Reading(first.sentences, (*first.previewed_steps, *list_recorded_steps(rest)))

"""Finds a statement that runs and says what an invalid one was meant to say."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from textwrap import indent

from ladle.dispatch.english.session_scope import SessionScope
from ladle.dispatch.suggestions.trials import TrialRunner
from ladle.dispatch.suggestions.typos import iter_typo_corrections
from ladle.limits import MAX_VERIFIED_ROWS
from ladle.plan.expressions import Column
from ladle.plan.names import normalize_name
from ladle.plan.operators import Distinct, Project, Slice
from ladle.plan.types import TEXT
from ladle.runtime.session import Session
from ladle.suggestions import Edit, EditKind, SuggestionHint
from ladle_grammar import ast
from ladle_grammar.english.lines import unwrap_step
from ladle_grammar.english.words import split_words, unquote_word
from ladle_grammar.errors import ParseError
from ladle_grammar.parser import parse_sentence
from ladle_grammar.parser.error_recovery import iter_syntax_repairs
from ladle_grammar.parser.foreign_syntax_hints import translate_foreign_syntax

_MAX_TEXT_LENGTH = 400
_MAX_VALUE_COLUMNS = 3
_MAX_VALUES_PER_COLUMN = 1_000


class RepairFinder:
    """Generates edits of the statement `text`, and tries them with `runner`."""

    def __init__(self, text: str, session: Session, runner: TrialRunner) -> None:
        self._text = text
        self._session = session
        self._runner = runner
        scope = SessionScope(session)
        self._current_columns = scope.get_columns(scope.current_dataset) if scope.current_dataset else {}
        columns = [column for dataset in scope.dataset_names for column in scope.get_columns(dataset)]
        self._names = [*scope.dataset_names, *scope.variable_names, *columns]

    def find_repair(self) -> SuggestionHint | None:
        """Return the hint for the first repair that runs."""
        if len(self._text) > _MAX_TEXT_LENGTH:
            return None
        for statements in self._iter_repairs():
            if self._runner.find_error(*statements) is None:
                text = "\n".join(statements).strip()
                hint = f"Did you mean this?\n{indent(text, '  ')}" if "\n" in text else f"Did you mean: {text}"
                return SuggestionHint.from_edit(hint, Edit(EditKind.RUN_INSTEAD, text))
        return None

    def _iter_repairs(self) -> Iterator[Sequence[str]]:
        text = self._text
        yield from ([candidate] for candidate in iter_typo_corrections(text, self._names, self._list_values()))
        if "\n" not in text.strip():
            step_text = unwrap_step(text).text
            command = text.removesuffix(step_text)
            for steps in translate_foreign_syntax(step_text):
                if (len(steps) == 1 or not command) and not any(map(self._is_overwriting_column, steps)):
                    yield [command + step for step in steps]
        yield from ([candidate] for candidate in iter_syntax_repairs(text) if self._has_real_names(candidate))

    def _list_values(self) -> Iterator[str]:
        """Yield some distinct values of each text column that the statement names."""
        session, text = self._session, normalize_name(self._text)
        names = (
            name for name, kind in self._current_columns.items() if kind == "text" and normalize_name(name) in text
        )
        for name in islice(names, _MAX_VALUE_COLUMNS):
            rows = Slice(session.get_table(session.resolve_version(None)), 0, MAX_VERIFIED_ROWS)
            values = Distinct(Project(rows, {name: Column(name, TEXT)}), (name,))
            for (value,) in session.engine.fetch_rows(values, _MAX_VALUES_PER_COLUMN):
                yield str(value or "")[:_MAX_TEXT_LENGTH]

    def _is_overwriting_column(self, text: str) -> bool:
        """Return whether `text` replaces a column with values that do not derive from it, as `Region = 5` would."""
        with suppress(ParseError):
            if isinstance(step := parse_sentence(text), ast.Step):
                existing = set(map(normalize_name, self._current_columns))
                created = existing.intersection(map(normalize_name, step.get_created_columns()))
                return any(normalize_name(text).count(name) < 2 for name in created)
        return False

    def _has_real_names(self, candidate: str) -> bool:
        """Return whether each pair of brackets that `candidate` adds holds a name in scope, or a single word."""
        known_names = set(map(normalize_name, self._names))
        added = (
            word for word in split_words(candidate) if word.category == "bracketed" and word.text not in self._text
        )
        return all(name.isalnum() or normalize_name(name) in known_names for name in map(unquote_word, added))

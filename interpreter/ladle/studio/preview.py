"""Executes the recipe in the editor as a dry run, and reports on each statement."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from msgspec.structs import replace

from ladle.dispatch.deferred import parse_or_defer
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.recipes import get_recipe_origin, list_planned_steps, plan_recipe
from ladle.dispatch.statements import ParsedStatement, RecipeParser, split_recipe
from ladle.errors import LadleError
from ladle.limits import MAX_STEPS
from ladle.redaction import redact_passwords
from ladle.runtime.options import RunOptions
from ladle.runtime.recipes import Recipe
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import NewRun, RunTransaction, begin_transaction
from ladle.storage.records import StepRecord, Version
from ladle.studio.capture import CapturingSink, Output
from ladle_grammar import ast
from ladle_grammar.parser import Sentence

type _Action = StepRequest | ParsedStatement


class StatementResult(NamedTuple):
    """What one statement of the recipe did."""

    statement: SourceStatement
    records: Sequence[StepRecord]  # Plain English and `Apply the recipe` can record several steps, and `Show` none.
    version: Version | None  # The current dataset after it.
    row_count: int | None  # Set if it made or selected that dataset.
    reading: str  # Its canonical text, if it is plain English.
    notes: Sequence[str]
    outputs: Sequence[Output]

    @property
    def is_one_step(self) -> bool:
        """Whether the canonical text of its only record can replace it."""
        return len(self.records) == 1 and not isinstance(_parse_text(self.statement.text), ast.ApplyRecipe)

    @property
    def first_line(self) -> int:
        return self.statement.line or 1


class RecipePreview(NamedTuple):
    """The results of the statements before the first that failed, if one did."""

    text: str
    results: Sequence[StatementResult] = ()
    failed_statement: SourceStatement | None = None
    error: LadleError | None = None
    is_complete: bool = True  # False if it stopped early without an error.

    def list_results(self, last_line: int | None = None) -> list[StatementResult]:
        """Return the results of the statements that start on or before `last_line`."""
        return [result for result in self.results if last_line is None or result.first_line <= last_line]

    def list_records(self, last_line: int | None = None) -> list[StepRecord]:
        return [record for result in self.list_results(last_line) for record in result.records]

    def find_step_result(self, step_number: int) -> StatementResult:
        """Return the result of the statement that recorded the step `step_number`."""
        return [result for result in self.results for _ in result.records][step_number - 1]


class Previewer:
    """Previews recipes inside the dry run `parent`, which keeps their tables, so that an edit reuses them."""

    def __init__(self, dispatcher: Dispatcher, sink: CapturingSink, parent: RunTransaction) -> None:
        self.computed_count = 0  # The statements that were executed, rather than reused.
        self._dispatcher = dispatcher
        self._session = dispatcher.session
        self._sink = sink
        self._parent = parent
        # By the statement's text and all that precedes it. It spares resolving plain English and reading a database.
        self._result_cache: dict[Hashable, StatementResult] = {}

    def preview_recipe(self, recipe: Recipe, last_line: int | None, is_obsolete: Callable[[], bool]) -> RecipePreview:
        """Execute the statements of `recipe` that start on or before `last_line`, and at least the first.

        Stop early if `is_obsolete` returns true between two statements.
        """
        actions_by_statement = dict(self._plan_statements(recipe))
        if any(isinstance(_parse_text(statement.text), ast.Apply) for statement in actions_by_statement):
            self._result_cache.clear()  # `Apply` depends on a side effect of the `Preview` or `Show` before it.
        requests = list_planned_steps([action for actions in actions_by_statement.values() for action in actions])
        self._session.should_skip_save = lambda step: not _is_loaded_again(step, requests)
        options = RunOptions(planned_steps=requests, origin=get_recipe_origin(recipe, self._session), dry_run=True)
        results: list[StatementResult] = []
        prefix_hash = 0
        with begin_transaction(self._session, NewRun("preview"), options, self._parent) as transaction:
            for statement, actions in actions_by_statement.items():
                is_past_last_line = last_line is not None and (statement.line or 0) > last_line
                if results and (is_past_last_line or is_obsolete()):
                    return RecipePreview(recipe.text, results, is_complete=False)
                try:
                    result = self._get_result((prefix_hash, statement.text), statement, actions, transaction)
                except LadleError as error:
                    return RecipePreview(recipe.text, results, statement, error.with_traceback(None))
                results.append(result)
                prefix_hash = hash((prefix_hash, statement.text, *(record.output for record in result.records)))
        return RecipePreview(recipe.text, results)

    def _plan_statements(self, recipe: Recipe) -> Iterator[tuple[SourceStatement, list[_Action]]]:
        for statement in split_recipe(recipe):
            sentence = _parse_text(statement.text)
            if isinstance(sentence, ast.Quit):
                return
            parsed = [ParsedStatement(sentence, statement, recipe.directory)]
            if isinstance(sentence, ast.ApplyRecipe):
                try:
                    parsed = RecipeParser(self._session.hashes).expand_recipe(sentence, statement, recipe.directory)
                except LadleError:
                    yield statement, [*parsed]  # Executing it raises the error again, in its turn.
                    return
            yield statement, list(plan_recipe(recipe, parsed, self._session, {}, {}))

    def _get_result(
        self, cache_key: Hashable, statement: SourceStatement, actions: list[_Action], transaction: RunTransaction
    ) -> StatementResult:
        if cached := self._result_cache.get(cache_key):
            for record in cached.records:
                transaction.state.add_record(record)
            return cached._replace(statement=statement)
        result = self._execute_statement(statement, actions, transaction)
        self.computed_count += 1
        # A file is checked for changes each time. A database, whose record has no hash, is read once.
        has_file_io = any(
            record.saved_files or any(file.hash for file in record.loaded_files) for record in result.records
        )
        if not has_file_io and all(action.statement is statement for action in actions):
            self._result_cache[cache_key] = result
        return result

    def _execute_statement(
        self, statement: SourceStatement, actions: list[_Action], transaction: RunTransaction
    ) -> StatementResult:
        state, readings = transaction.state, []
        record_count, line_count = len(state.records), len(transaction.status_lines)
        self._sink.take_outputs()
        for action in actions:
            if isinstance(action, ParsedStatement) and _is_export(action.sentence):
                continue
            if (reading := self._dispatcher.execute_action(action, transaction)) and action.statement is statement:
                from ladle.dispatch.english.statements import format_reading

                readings.append(redact_passwords(format_reading(reading)))
        records = state.records[record_count:]
        version = next(filter(None, (record.output or record.selected for record in reversed(records))), None)
        if version:
            row_count = self._session.results.describe(version).row_count
            notes = [note for record in records for note in record.notes]
        else:
            row_count, notes = None, [line.strip() for line in transaction.status_lines[line_count:]]
        self._draw_saved_plots(records)
        outputs = self._sink.take_outputs()
        return StatementResult(statement, records, state.current, row_count, "".join(readings), notes, outputs)

    def _draw_saved_plots(self, records: Sequence[StepRecord]) -> None:
        for record in records:
            if record.saved_files and isinstance(step := parse_record(record), ast.Plot):
                from ladle.dispatch.inspect_commands import inspect_data

                inspect_data(replace(step, path=None), self._session, self._sink)


def parse_record(record: StepRecord) -> ast.Step:
    return SourceStatement(record.unpinned_sentence or record.sentence, "the log").parse_step()


@lru_cache(MAX_STEPS)
def _parse_text(text: str) -> Sentence:
    return parse_or_defer(SourceStatement(text, "recipe"))


def _is_export(sentence: ast.Node) -> bool:
    return isinstance(sentence, ast.Command) and sentence.effect is ast.Effect.SAVES


def _is_loaded_again(step: ast.Step, requests: Sequence[StepRequest]) -> bool:
    """Return whether the recipe may load the file that `step` saves, so that the dry run has to stage it."""
    if not isinstance(step, ast.Save):
        return False
    paths = (path for request in requests if isinstance(request.step, ast.Load) for path in request.step.paths)
    return any(fnmatch(PurePath(step.path).name, PurePath(path).name) for path in paths)

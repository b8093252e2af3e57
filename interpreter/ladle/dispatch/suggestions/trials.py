"""Tries suggested statements in a dry run whose cost does not grow with the data."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ladle.dispatch.deferred import DeferredSentence, is_resolvable, parse_or_defer
from ladle.dispatch.english.statements import resolve_statement
from ladle.dispatch.inspect_commands import inspect_data
from ladle.dispatch.output import NullSink
from ladle.dispatch.statements import RecipeParser
from ladle.errors import ErrorCode, LadleError
from ladle.io.fragments import LoadResult
from ladle.io.glob import resolve_input_files
from ladle.limits import MAX_VERIFIED_FILE_BYTES, MAX_VERIFIED_ROWS, VERIFIED_SAMPLE_ROWS
from ladle.plan.operators import Slice
from ladle.runtime.options import RunOptions
from ladle.runtime.session import Session
from ladle.runtime.state import RunState
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import NewRun, RunTransaction, begin_transaction
from ladle.storage.hashing import hash_parts
from ladle.storage.records import Version
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english.lines import unwrap_step
from ladle_grammar.parser import Sentence

_MAX_TRIALS = 40


class TrialRunner:
    """Runs statements in the session's current state, and rolls them back. `parent` is the open transaction, if any."""

    def __init__(self, session: Session, directory: Path, parent: RunTransaction | None) -> None:
        self._session = session
        self._directory = directory
        self._parent = parent
        self._origin = parent.options.origin if parent else None
        self._is_in_recipe = self._origin is not None or (parent is not None and parent.options.dry_run)
        self._trial_count = 0

    def find_error(self, *texts: str) -> LadleError | None:
        """Return the error at which the statements `texts` would stop, or None if they would run."""
        self._trial_count += 1
        if self._trial_count > _MAX_TRIALS:
            return LadleError(
                f"An error's suggestions get at most {_MAX_TRIALS} trials.", code=ErrorCode.LIMIT_EXCEEDED
            )
        records, edit = self._session.state.records, unwrap_step(texts[-1])
        run_number, earlier_records, later_index = self._session.state.number, records, len(records)
        if edit.step_number is not None:
            if self._is_in_recipe or not 0 < edit.step_number <= len(records) + edit.is_insertion:
                return LadleError(f"Step {edit.step_number} cannot be edited.", code=ErrorCode.UNKNOWN_STEP)
            earlier_records, later_index = records[: edit.step_number - 1], edit.step_number - edit.is_insertion
        options, base_directory = RunOptions(dry_run=True), self._session.workspace.directory.parent
        try:
            with begin_transaction(self._session, NewRun("trial", earlier_records), options, self._parent) as trial:
                trial.state.number = run_number
                for text in (*texts[:-1], edit.text):
                    statement = SourceStatement(text, "suggestion")
                    self._execute_statement(parse_or_defer(statement), statement, self._directory, trial)
                for index in range(later_index, len(records)):
                    self._execute_step(StepRequest.from_record(records[index], index + 1, base_directory), trial)
        except LadleError as error:
            return error
        return None

    def _execute_statement(
        self, sentence: Sentence, statement: SourceStatement, directory: Path, trial: RunTransaction
    ) -> None:
        """Execute `sentence` or, after a syntax or name error, the plain-English reading of `statement`."""
        try:
            self._execute_sentence(sentence, statement, directory, trial)
        except LadleError as error:
            if not is_resolvable(error, statement):
                raise
            self._sample_large_tables(list(trial.state.get_latest_versions().values()), trial)
            reading = resolve_statement(self._session, statement, directory, trial, error)
            for resolved in (*reading.sentences, *reading.previewed_steps):
                self._execute_sentence(resolved, statement, directory, trial)

    def _execute_sentence(
        self, sentence: Sentence, statement: SourceStatement, directory: Path, trial: RunTransaction
    ) -> None:
        if isinstance(sentence, DeferredSentence):
            statement.parse()  # It raises the syntax error.
        elif isinstance(sentence, ast.Step) and sentence.is_recorded:
            self._execute_step(StepRequest(sentence, statement, directory, self._origin), trial)
        elif isinstance(sentence, ast.Step) or sentence.effect is ast.Effect.INSPECTS:
            self._sample_inputs([None, *find_all(sentence, ast.DatasetRef)], trial)
            inspect_data(sentence, self._session, NullSink())
        elif isinstance(sentence, ast.ApplyRecipe):
            for parsed in RecipeParser(self._session.hashes).expand_recipe(sentence, statement, directory):
                self._execute_statement(*parsed, trial)
        elif not self._is_command_available(sentence, trial.state):
            raise LadleError("This command is not available here.", code=ErrorCode.UNSUPPORTED)

    def _is_command_available(self, command: Sentence, state: RunState) -> bool:
        """Return whether `command`, which has no dry run, is certain to be accepted."""
        if isinstance(command, ast.Undo):
            return bool(state.records) and not self._is_in_recipe
        return isinstance(command, ast.Quit) or (command.effect is ast.Effect.SAVES and bool(state.records))

    def _execute_step(self, request: StepRequest, trial: RunTransaction) -> None:
        """Execute `request`, unless it would contact a database or read large files."""
        step = request.step
        if not request.previous_record and (isinstance(step, ast.LoadFromDatabase) or self._is_large_load(request)):
            return
        self._sample_inputs(step.get_input_refs(), trial)
        trial.execute_step(request, quiet=True)

    def _is_large_load(self, request: StepRequest) -> bool:
        """Raise if a file of the load is absent. A path with a placeholder is left to the step."""
        if not isinstance(request.step, ast.Load) or any("{" in path for path in request.step.paths):
            return False
        files = resolve_input_files(request.step.paths, request.directory, self._session.workspace.contains_path, {})
        return sum(file.content_path.stat().st_size for file in files) > MAX_VERIFIED_FILE_BYTES

    def _sample_inputs(self, refs: Sequence[ast.DatasetRef | None], trial: RunTransaction) -> None:
        names = {ref.name.casefold() for ref in refs if ref}
        state = trial.state
        versions = [version for name, version in state.get_latest_versions().items() if name.casefold() in names]
        self._sample_large_tables([*versions, *([state.current] if state.current and None in refs else [])], trial)

    def _sample_large_tables(self, versions: Sequence[Version], trial: RunTransaction) -> None:
        """In the state of `trial`, replace each of `versions` that is large with its first rows."""
        session, state = self._session, trial.state
        for version in versions:
            if session.results.describe(version).row_count <= MAX_VERIFIED_ROWS:
                continue
            sample = replace(version, key=hash_parts("sample", version.key))
            if session.results.find(sample.key) is None:
                table = session.engine.materialize(Slice(session.get_table(version), 0, VERIFIED_SAMPLE_ROWS))
                session.results.add_input(sample.key, LoadResult(table, ast.ReadOptions(), ()))
            state.versions[version.name] = [sample if old == version else old for old in state.versions[version.name]]
            if version in state.creating_records:
                state.creating_records[sample] = state.creating_records[version]
            if state.current == version:
                state.current = sample

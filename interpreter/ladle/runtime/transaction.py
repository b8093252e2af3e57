"""Transactions: steps that are recorded, and whose outputs are published, atomically."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.limits import MAX_STEPS
from ladle.runtime.options import RunOptions
from ladle.runtime.session import Session
from ladle.runtime.staged_outputs import StagedOutputs
from ladle.runtime.state import RunState
from ladle.runtime.step_request import StepRequest
from ladle.storage.records import RunKind, SaveRecord, StepRecord, UndoLinks
from ladle.storage.workspace import Workspace
from ladle_grammar.ast import Effect

_DEFAULT_OPTIONS = RunOptions()


class NewRun(NamedTuple):
    """A run for a transaction to create. `records` are the steps that it inherits unchanged from another run."""

    title: str
    records: Sequence[StepRecord] = ()
    undo_links: UndoLinks = UndoLinks()
    kind: RunKind = RunKind.TYPED
    arguments: Sequence[str] = ()  # As `format_arguments` returns them.


class RunTransaction:
    """The uncommitted steps of a run, with their staged outputs. Create one with `begin_transaction`."""

    def __init__(self, session: Session, new_run: NewRun | None, options: RunOptions, is_nested: bool) -> None:
        self.session = session
        self.options = options
        self.state = RunState(None, new_run.records) if new_run else session.state
        self.outputs = StagedOutputs(session.catalog, session.hashes, self.state, options)
        self.status_lines: list[str] = []  # Each executed step's status line, followed by its notes.
        self._new_run = new_run
        self._is_nested = is_nested
        self._previous_state = session.state
        self._previous_step_count = len(session.state.records)
        self._save_records: dict[str, SaveRecord] = {}
        self.commit_messages: list[str] = []
        self._is_committed = False

    def execute_step(self, request: StepRequest, quiet: bool = False) -> StepRecord:
        """Execute `request`, append its record to the run and return that record.

        The step's status lines are added to `status_lines` and, unless `quiet`, written at once.
        """
        # Deferred for the commands that execute no step. Importing the first three registers their executors.
        from ladle.runtime import database_saves, load_steps, save_steps  # noqa: F401
        from ladle.runtime.step_context import StepContext
        from ladle.runtime.step_executor import run_executor

        if request.previous_record and self._has_own_output_changed(request.previous_record):
            request = replace(request, reload=True)
        self.session.set_pending_steps(self.options.planned_steps or [request])
        with request.statement.locate_errors():
            context = StepContext(self.session, self.state, self.outputs, self.options, request)
            if len(self.state.records) >= MAX_STEPS:
                cause = f"A run has at most {MAX_STEPS:,} steps."
                raise LadleError(cause, "Start another, with --new.", code=ErrorCode.LIMIT_EXCEEDED)
            is_skipped = context.step.effect is Effect.SAVES and self.session.should_skip_save(context.step)
            outcome = save_steps.skip_save(context) if is_skipped else run_executor(context.step, context)
            record = context.build_record(outcome)
        self._save_records.update(outcome.save_records)
        self.state.add_record(record)
        self.session.results.evict_unused(self._get_latest_keys)
        for line in (outcome.status_line, *(f"  {note}" for note in record.notes)):
            self.status_lines.append(line)
            if not quiet:
                self.session.write_status(line)
        return record

    @contextmanager
    def warn_of_discarded_saves(self, activity: str) -> Iterator[None]:
        """Add a hint to an error raised in the block if saves, which have already reported success, are discarded.

        `activity` names what stopped: "recipe" or "replay".
        """
        try:
            yield
        except LadleError as error:
            if self.outputs.staged_files or self.outputs.database_transactions:
                error.hints += (f"The {activity} stopped, so none of its saves took effect.",)
            raise

    def commit(self) -> None:
        """Record the steps and publish the outputs. Ctrl-C can interrupt the preparation, but not the commit."""
        self.session.results.wait_for_writes()
        self.commit_messages += self.outputs.prepare_publication()
        with self.outputs.report_committed_databases():
            self.session.run_uninterrupted(self._commit_atomically)

    def finalize(self) -> None:
        """Release the transaction's resources, and roll everything back unless it was committed."""
        self.session.set_pending_steps(())
        if not self._is_nested:
            self.session.finalize_transaction(self._is_committed)
        if not self._is_committed:
            self.outputs.discard()
            self.session.state = self._previous_state
            self._previous_state.truncate(self._previous_step_count)

    def report_commit(self) -> None:
        """Write the messages that were deferred until the end of the transaction."""
        deferred_lines = self.status_lines if self.options.report_at_commit else []
        for line in (*deferred_lines, *self.commit_messages):
            self.session.write_status(line)

    def _commit_atomically(self) -> None:
        session = self.session
        with _remove_orphans_on_error(session.workspace), session.workspace.begin_transaction():
            run_number = self._insert_steps()
            session.results.commit()
            for key, save_record in self._save_records.items():
                session.catalog.add_save(key, save_record)
            self.outputs.publish()
        self.state.number = run_number
        self._is_committed = True
        self.outputs.finish()

    def _insert_steps(self) -> int | None:
        """Insert the new step records into the catalog, and return the number of the run that has them."""
        catalog, state = self.session.catalog, self.state
        new_run, run_number, stored_count = self._new_run, state.number, self._previous_step_count
        if not new_run and len(state.records) <= stored_count:
            return run_number
        reason = None
        if run_number is not None and catalog.get_run_kind(run_number) is RunKind.RECIPE:
            new_run = NewRun(f"typed after run {run_number}", undo_links=UndoLinks(continued_run=run_number))
            reason = f"Run {run_number} is a recipe's and stays as it is"
        elif run_number is not None and catalog.count_steps(run_number) != stored_count:
            new_run = NewRun(f"branch of run {run_number}")
            reason = f"Another process has added to run {run_number}"
        if new_run or run_number is None:
            new_run = new_run or NewRun("typed")
            run_number = catalog.add_run(new_run.title, new_run.undo_links, new_run.kind, new_run.arguments)
            stored_count = 0
        if reason:
            self.commit_messages.append(f"{reason}, so your steps go on as run {run_number}.")
        catalog.add_steps(run_number, stored_count + 1, state.records[stored_count:])
        return run_number

    def _get_latest_keys(self) -> set[str]:
        return {version.key for version in self.state.get_latest_versions().values()}

    def _has_own_output_changed(self, record: StepRecord) -> bool:
        """Return whether `record` loaded a file that its run had saved, and this run saved other content there."""
        saved_hashes = self.state.saved_hashes
        return record.loads_own_output and any(
            saved_hashes.get(file.path, file.hash) != file.hash for file in record.loaded_files
        )


@contextmanager
def begin_transaction(
    session: Session,
    new_run: NewRun | None = None,
    options: RunOptions = _DEFAULT_OPTIONS,
    parent: RunTransaction | None = None,
) -> Iterator[RunTransaction]:
    """Open a transaction on `new_run`, or on the session's current run.

    Leaving the block commits it. After an exception, or with `options.dry_run`, it is rolled back instead. A dry run
    nested in `parent` leaves its results for `parent` to commit or discard.
    """
    with session.lock_workspace():
        session.workspace.ensure_temp_directory()
        transaction = RunTransaction(session, new_run, options, is_nested=parent is not None)
        try:
            session.state = transaction.state
            yield transaction
            if not options.dry_run:
                transaction.commit()
        finally:
            session.run_uninterrupted(transaction.finalize)
        transaction.report_commit()


@contextmanager
def _remove_orphans_on_error(workspace: Workspace) -> Iterator[None]:
    """Delete the table files that a failed commit has already moved into the store."""
    try:
        yield
    except Exception:
        with suppress(sqlite3.Error, OSError, LadleError), workspace.begin_transaction():
            workspace.remove_orphan_files()
        raise

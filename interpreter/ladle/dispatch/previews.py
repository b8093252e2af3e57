"""Stores the last previewed steps, which `Apply` executes."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ladle.errors import ErrorCode, LadleError
from ladle.redaction import redact_passwords
from ladle.runtime.session import Session
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.storage.records import Preview, RunPosition
from ladle.system_errors import translate_system_errors
from ladle_grammar import ast
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import split_statements


class _PendingPreview(NamedTuple):
    requests: Sequence[StepRequest]
    position: RunPosition | None
    step_count: int  # Needed inside a recipe, where `position` is None until the run is committed.


class PreviewStore:
    """A preview is valid until the run changes.

    Outside a recipe it is also written to the catalog, because each `ladle do` is a separate process.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._local_preview: _PendingPreview | None = None
        self._stored_preview: Preview | None = None
        # Read it at start-up, so that `Apply` never executes what a concurrent process previews later.
        with suppress(LadleError):
            self._stored_preview = session.catalog.get_preview()

    def clear(self, in_recipe: bool) -> None:
        self._local_preview = self._stored_preview = None
        if not in_recipe:
            self._write_to_catalog(None)

    def record_preview(self, requests: Sequence[StepRequest], sentences: Sequence[str], in_recipe: bool) -> None:
        """Store `requests`, whose canonical texts are `sentences`. One with a password is kept only in memory."""
        session, text = self._session, "\n".join(request.statement.text for request in requests)
        self._local_preview = _PendingPreview(requests, session.position, len(session.state.records))
        if not in_recipe and text == redact_passwords(text):
            directory = session.workspace.to_stored_path(requests[0].directory)
            self._write_to_catalog(Preview("\n".join(sentences), directory, session.position))

    def record_shown_rows(
        self, command: ast.Show | ast.ShowValues, statement: SourceStatement, directory: Path, in_recipe: bool
    ) -> None:
        """Store the steps that keep what `command` showed, unless it showed a whole dataset."""
        if steps := _list_equivalent_steps(command):
            with suppress(LadleError), translate_system_errors():  # A read-only workspace can still show rows.
                requests = [StepRequest(step, statement, directory) for step in steps]
                self.record_preview(requests, list(map(format_step, steps)), in_recipe)

    def get_pending_requests(self, in_recipe: bool) -> Sequence[StepRequest]:
        session, local = self._session, self._local_preview
        if local and (local.position, local.step_count) == (session.position, len(session.state.records)):
            return local.requests
        stored = None if in_recipe else self._stored_preview
        if (
            stored
            and stored.position == session.position
            and (session.position or not session.catalog.get_latest_run_number())
        ):
            directory = session.workspace.from_stored_path(stored.directory)
            statements = [SourceStatement(text, "the preview") for text, _ in split_statements(stored.sentence)]
            return [StepRequest(statement.parse_step(), statement, directory) for statement in statements]
        raise LadleError(
            "There is no preview to apply.", "First type Preview, followed by a step.", code=ErrorCode.INVALID_STATE
        )

    def _write_to_catalog(self, preview: Preview | None) -> None:
        with self._session.workspace.begin_transaction():
            self._session.catalog.set_preview(preview)


def _list_equivalent_steps(command: ast.Show | ast.ShowValues) -> list[ast.Step]:
    steps: list[ast.Step] = []
    if isinstance(command, ast.ShowValues):
        steps += [ast.KeepColumns((command.column,)), ast.DropDuplicates()]
    else:
        if command.condition is not None:
            steps.append(ast.FilterRows(command.condition, ignore_case=command.ignore_case))
        if command.count is not None and command.end != "all":
            steps.append(ast.EndRows(command.end, command.count))
    return [ast.Use(command.dataset), *steps] if steps and command.dataset else steps

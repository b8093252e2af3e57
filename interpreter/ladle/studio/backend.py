"""The studio's use of the workspace. Every method runs as a job of the `Worker`."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ladle.authoring.column_values import ColumnValueIndex
from ladle.authoring.completer import Suggestion, complete_last_sentence
from ladle.authoring.multiline_input import get_last_sentence
from ladle.authoring.symbols import SymbolTable
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.recipes import run_recipe
from ladle.runtime.options import RunOptions
from ladle.runtime.recipes import Recipe
from ladle.runtime.session import Session
from ladle.runtime.settings import Settings
from ladle.runtime.transaction import NewRun, RunTransaction, begin_transaction
from ladle.storage.records import StepRecord
from ladle.storage.workspace import is_workspace
from ladle.studio.capture import CapturingSink
from ladle.studio.preview import Previewer, RecipePreview, parse_record
from ladle_grammar.ast import Effect

# Previews hold memory, temporary files and the lock that `ladle clean` waits for. Either limit releases them.
_MAX_IDLE_SECONDS = 120
_MAX_COMPUTED_STATEMENTS = 1_000


class Scope(NamedTuple):
    """A point in a run: after line `last_line` of the recipe `text` or, if `run_number` is set, the end of that run."""

    text: str = ""
    last_line: int | None = None
    run_number: int | None = None


class RunSummary(NamedTuple):
    run_number: int | None
    step_count: int
    messages: Sequence[str]  # What it saved, and what the commit reported.


class _OpenWorkspace(NamedTuple):
    dispatcher: Dispatcher
    transaction: RunTransaction
    previewer: Previewer
    values: ColumnValueIndex
    is_temporary: bool


class Backend:
    """Previews use a temporary workspace until `settings.workspace` exists, so that typing creates nothing."""

    def __init__(self, recipe_path: Path, settings: Settings, set_progress_label: Callable[[str], None]) -> None:
        self.sink = CapturingSink(set_progress_label)
        self._recipe_path = recipe_path
        self._settings = settings
        self._exit_stack = ExitStack()
        self._workspace: _OpenWorkspace | None = None
        self._last_use_time = time.monotonic()
        self._latest_preview: RecipePreview | None = None

    @property
    def dispatcher(self) -> Dispatcher:
        return self._open_workspace().dispatcher

    @property
    def session(self) -> Session:
        return self.dispatcher.session

    def preview_recipe(
        self, text: str, last_line: int | None = None, is_obsolete: Callable[[], bool] = lambda: False
    ) -> RecipePreview:
        self.close_if_stale()
        self._latest_preview = self._open_workspace().previewer.preview_recipe(
            self._create_recipe(text), last_line, is_obsolete
        )
        return self._latest_preview

    @contextmanager
    def enter_scope(self, scope: Scope) -> Iterator[RunTransaction]:
        """Yield a dry run whose state is that of `scope`."""
        if scope.run_number is not None:
            records = self.session.catalog.list_steps(scope.run_number)
        else:
            records = self._list_preview_records(scope)
        workspace, options = self._open_workspace(), RunOptions(dry_run=True)
        with begin_transaction(self.session, NewRun("preview", records), options, workspace.transaction) as transaction:
            transaction.state.number = scope.run_number
            yield transaction

    def suggest_completions(self, text_before_cursor: str) -> list[Suggestion]:
        earlier_text = text_before_cursor.removesuffix(get_last_sentence(text_before_cursor))
        with self.enter_scope(Scope(earlier_text)):
            values = self._open_workspace().values
            symbols = SymbolTable(self.session, values=values, directory=self._recipe_path.parent)
            try:
                complete_last_sentence(text_before_cursor, symbols)  # It starts to read the values that it needs.
            finally:
                values.wait_until_idle()
            return complete_last_sentence(text_before_cursor, symbols)

    def run_recipe(self, text: str) -> RunSummary:
        """Execute `text` for real, as `ladle run` does."""
        self.close()
        self.sink.take_outputs()
        with Dispatcher(self._settings, self.sink) as dispatcher:
            transaction = run_recipe(dispatcher, self._create_recipe(text), {}, {})
        state, lines = transaction.state, iter(transaction.status_lines)
        messages = []
        for record in state.records:
            step_lines = [line.strip() for line in islice(lines, 1 + len(record.notes))]
            if parse_record(record).effect is Effect.SAVES:
                messages += step_lines
        return RunSummary(state.number, len(state.records), [*messages, *transaction.commit_messages])

    def close_if_stale(self) -> None:
        """Close a temporary workspace once the real one exists, and any that has accumulated many previews."""
        if workspace := self._workspace:
            has_new_workspace = workspace.is_temporary and is_workspace(self._settings.workspace)
            if has_new_workspace or workspace.previewer.computed_count > _MAX_COMPUTED_STATEMENTS:
                self.close()

    def close_if_idle(self) -> None:
        if time.monotonic() - self._last_use_time > _MAX_IDLE_SECONDS:
            self.close()

    def close(self) -> None:
        """Discard the previews and release the workspace. The next job opens it again."""
        self._workspace = self._latest_preview = None
        self._exit_stack.close()

    def _list_preview_records(self, scope: Scope) -> list[StepRecord]:
        preview = self._latest_preview
        if not (preview and preview.is_complete and preview.text == scope.text):
            preview = self.preview_recipe(scope.text, scope.last_line)
        return preview.list_records(scope.last_line)

    def _create_recipe(self, text: str) -> Recipe:
        return Recipe.from_text(text)._replace(name=self._recipe_path.name, path=self._recipe_path)

    def _open_workspace(self) -> _OpenWorkspace:
        self._last_use_time = time.monotonic()
        if self._workspace is None:
            settings, enter_context = self._settings, self._exit_stack.enter_context
            if is_temporary := not is_workspace(settings.workspace):
                settings = settings._replace(workspace=Path(enter_context(TemporaryDirectory(prefix="ladle-"))))
            dispatcher = enter_context(Dispatcher(settings, self.sink))
            dispatcher.session.should_skip_save = lambda _: True
            dispatcher.session.results.retain_superseded_tables()
            dry_run = begin_transaction(dispatcher.session, NewRun("preview"), RunOptions(dry_run=True))
            transaction = enter_context(dry_run)
            previewer = Previewer(dispatcher, self.sink, transaction)
            self._workspace = _OpenWorkspace(
                dispatcher, transaction, previewer, ColumnValueIndex(dispatcher.session), is_temporary
            )
        return self._workspace

"""One process's use of a workspace: its engine, its results and its current run."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self

from ladle.compiler.context import CompileContext
from ladle.engines import start_engine
from ladle.engines.base import Engine
from ladle.engines.csv_tables import set_disk_cache, set_prefetch_hint
from ladle.engines.disk_cache import DiskCache
from ladle.io.fragments import LoadResult
from ladle.plan.operators import MaterializedTable
from ladle.runtime.interrupts import UninterruptibleWorker
from ladle.runtime.prefetch_hints import build_prefetch_hint
from ladle.runtime.results import ResultManager
from ladle.runtime.settings import Settings
from ladle.runtime.source_snapshots import SourceSnapshots
from ladle.runtime.state import RunState
from ladle.runtime.step_request import StepRequest
from ladle.runtime.version_checks import add_missing_checksums
from ladle.runtime.version_resolution import get_current_version, resolve_ref
from ladle.storage.catalog import Catalog
from ladle.storage.hashing import FileHashCache, get_build_id
from ladle.storage.records import RunPosition, Version
from ladle.storage.table_verifier import TableVerifier
from ladle.storage.workspace import Workspace
from ladle.system_errors import translate_system_errors
from ladle_grammar.ast import DatasetRef, Plot, Step

if TYPE_CHECKING:
    from ladle.runtime.file_watcher import FileWatcher

_MIN_RECURSION_LIMIT = 10_000  # Enough to compile the most deeply nested formula that the parser accepts.

# Draws the plot into the file at the path, in the format that the last argument, a suffix such as ".png", names.
type Plotter = Callable[[Plot, CompileContext, Path, str], None]


class Session:
    """An open workspace.

    Attributes:
        write_status: Receives each line that is meant for standard error.
        frames: For each data frame that `Load the data frame` can name, a function that converts it.
        should_skip_save: Whether a dry run may record a save step without writing its files or its database.
        state: The current run, including the steps of an open transaction.
        watcher: Under `ladle run --watch`, is told of each file before a step reads it.
    """

    def __init__(self, settings: Settings, write_status: Callable[[str], None], plotter: Plotter) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _MIN_RECURSION_LIMIT))
        self.settings = settings
        self.write_status = write_status
        self.plotter = plotter
        self.frames: Mapping[str, Callable[[], LoadResult]] = {}
        self.should_skip_save: Callable[[Step], bool] = lambda _: False
        with translate_system_errors():
            self.workspace = Workspace(settings.workspace)
        self.catalog = Catalog(self.workspace)
        self.hashes = FileHashCache(self.workspace)
        self.verifier = TableVerifier(self.workspace, self.hashes)
        self.snapshots = SourceSnapshots(self.workspace, self.hashes, self.verifier)
        self.results = ResultManager(self.catalog, self.verifier, lambda: self.engine, settings.memory_limit_bytes)
        self.state = RunState()
        self.watcher: FileWatcher | None = None
        self.run_uninterrupted = UninterruptibleWorker()
        self._pending_steps: Sequence[StepRequest] = ()
        self._engine: Engine | None = None
        self._disk_cache: DiskCache | None = None
        self._last_cleanup_number: int | None = None
        with translate_system_errors():
            add_missing_checksums(self.catalog, self.results, write_status)

    @property
    def engine(self) -> Engine:
        """The engine, started on first use."""
        if self._engine is None:
            settings = self.settings
            self._engine = start_engine(
                settings.engine, self.workspace.temp_directory, settings.memory_limit_bytes, settings.spark_master
            )
            self._disk_cache = DiskCache(
                self.workspace.output_cache_directory, self.workspace.temp_directory, get_build_id()
            )
            set_disk_cache(self._engine, self._disk_cache)
            self._update_prefetch_hint()
        return self._engine

    @property
    def position(self) -> RunPosition | None:
        """The current run's number and step count, or None before its first commit."""
        return RunPosition(self.state.number, len(self.state.records)) if self.state.number else None

    def resume_run(self, run_number: int | None = None) -> None:
        """Make `run_number` the current run. The default is the latest run, or an empty one in a new workspace."""
        with self.lock_workspace():
            if run_number is None:
                number = self.catalog.get_latest_run_number()
            else:
                number = self.catalog.get_run(run_number).number
            self.state = RunState() if number is None else RunState(number, self.catalog.list_steps(number))

    @contextmanager
    def lock_workspace(self) -> Iterator[None]:
        """Hold the shared lock that blocks `ladle clean`, and drop what an earlier `ladle clean` has invalidated."""
        with translate_system_errors(), self.workspace.lock():
            cleanup_number = self.catalog.get_last_cleanup_number()
            if cleanup_number != self._last_cleanup_number:
                self._last_cleanup_number = cleanup_number
                self.results.clear_cache()
                if self.state.number and self.catalog.count_steps(self.state.number) is None:
                    self.write_status(f"Run {self.state.number} has been forgotten, so this is a new run.")
                    self.state = RunState()
            yield

    def set_pending_steps(self, requests: Sequence[StepRequest]) -> None:
        """Tell the engine which steps are about to run. Passing the same sequence again costs nothing."""
        if requests is not self._pending_steps:
            self._pending_steps = requests
            self._update_prefetch_hint()

    def resolve_version(self, ref: DatasetRef | None) -> Version:
        """Resolve `ref` for a command that only inspects data. None is the current dataset."""
        return resolve_ref(ref, self.state, self.catalog) if ref else get_current_version(self.state)

    def get_table(self, version: Version) -> MaterializedTable:
        return self.results.get_table(version)

    def finalize_transaction(self, is_committed: bool) -> None:
        """End the outermost transaction, discarding what it has added unless `is_committed`."""
        self.results.finalize_transaction(is_committed)
        self.snapshots.finalize_transaction()
        if self._disk_cache:
            self._disk_cache.finalize_transaction(is_committed)

    def close(self) -> None:
        self.run_uninterrupted.close()
        self.snapshots.close()
        if self._disk_cache:
            self._disk_cache.close()
        self.results.close()
        if self._engine:
            self._engine.close()
        self.workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self.close()

    def _update_prefetch_hint(self) -> None:
        if self._engine is not None:
            set_prefetch_hint(self._engine, build_prefetch_hint([request.step for request in self._pending_steps]))

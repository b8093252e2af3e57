"""The distinct values of text columns, read on a background thread so that a keystroke never waits for a scan."""

from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from ladle.limits import MAX_COMPLETION_ROWS
from ladle.plan.expressions import Column
from ladle.plan.operators import Distinct, Project, Slice
from ladle.plan.types import TEXT
from ladle.runtime.session import Session
from ladle.storage.records import Version

if TYPE_CHECKING:
    import polars as pl

_FIRST_READ_TIMEOUT_SECONDS = 0.015
_MAX_CACHED_COLUMNS = 8
_MAX_VALUE_BYTES = 200


class ColumnValueIndex:
    """Looks up values in any letter case. A column has none until its read ends, or if that fails.

    The thread uses `session`, so call `wait_until_idle` before executing a statement in it or closing it.
    `wait_for_imports` blocks until no other thread is importing the engine.
    """

    def __init__(self, session: Session, wait_for_imports: Callable[[], None] = lambda: None) -> None:
        self._session = session
        self._wait_for_imports = wait_for_imports
        self._executor = ThreadPoolExecutor(1)
        self._reads: dict[tuple[str, str], Future[pl.DataFrame]] = {}  # By result key and column, oldest first.

    def start_read(self, version: Version, column: str) -> None:
        """Start to read `column`, unless that has been done or would be a job on a cluster."""
        if (version.key, column) not in self._reads and self._session.settings.engine != "spark":
            if len(self._reads) >= _MAX_CACHED_COLUMNS:
                self._reads.pop(next(iter(self._reads))).cancel()
            self._reads[version.key, column] = self._executor.submit(self._read_values, version, column)

    def find_by_prefix(self, version: Version, column: str, prefix: str, limit: int) -> list[str]:
        """Return at most `limit` values that start with `prefix`, in order of first appearance."""
        if (frame := self._get_values(version, column)) is None:
            return []
        return frame["value"].gather(frame["key"].str.starts_with(prefix.lower()).arg_true().head(limit)).to_list()

    def find_existing(self, version: Version, column: str, candidates: Collection[str]) -> set[str]:
        """Return those of the lower-case `candidates` that are values of `column`."""
        if (frame := self._get_values(version, column)) is None:
            return set()
        return set(frame["key"].filter(frame["key"].is_in(list(candidates))))

    def wait_until_idle(self) -> None:
        wait(self._reads.values())

    def _get_values(self, version: Version, column: str) -> pl.DataFrame | None:
        if (version.key, column) not in self._reads:
            self.start_read(version, column)
            wait(self._reads.values(), _FIRST_READ_TIMEOUT_SECONDS)
        read = self._reads.get((version.key, column))
        return read.result() if read and read.done() and read.exception() is None else None

    def _read_values(self, version: Version, column: str) -> pl.DataFrame:
        self._wait_for_imports()
        import polars as pl

        with self._session.lock_workspace():
            rows = Project(self._session.get_table(version), {"value": Column(column, TEXT)})
            frame = self._session.engine.collect(Distinct(Slice(rows, 0, MAX_COMPLETION_ROWS), ("value",)))
        value = pl.col("value")
        is_typable = value.str.len_bytes().is_between(1, _MAX_VALUE_BYTES) & ~value.str.contains(r"[\x00-\x1f\x7f]")
        return frame.filter(is_typable).with_columns(key=value.str.to_lowercase()).rechunk()

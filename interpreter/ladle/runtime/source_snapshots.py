"""Private copies of the files of a `Load`.

Polars maps files into memory and scans them lazily. If it read a user's file, overwriting that file would change
loaded data, and truncating it would kill the process with SIGBUS.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ladle.engines.table_sources import FrameSource
from ladle.errors import ErrorCode, LadleError
from ladle.file_content import FileContent, MemoryFile
from ladle.io.fragments import InputFile, LoadResult
from ladle.storage.hashing import (
    MAX_UNCACHED_FILE_BYTES,
    FileHashCache,
    get_stat_signature,
    hash_bytes,
    hash_private_file,
)
from ladle.storage.table_verifier import TableVerifier
from ladle.storage.workspace import Workspace
from ladle.storage.writeback import write_back_early
from ladle.temporary_names import generate_content_name, generate_temporary_name
from ladle.thread_pool import LazyThreadPool

if TYPE_CHECKING:
    from concurrent.futures import Future

_MIN_WRITEBACK_BYTES = 1 << 25
_CSV_SUFFIXES = (".csv", ".tsv", ".txt")  # The copy of such a file usually becomes its stored table.
_MAX_THREADS = 2 if (os.process_cpu_count() or 1) > 2 else 1  # One core is for the imports.
_MAX_TOTAL_MEMORY_BYTES = 1 << 26


class Snapshot(Struct):
    """The content of the file `source` while it had the stat signature `signature`."""

    source: Path
    signature: str
    content_hash: str = ""
    copy_path: Path | None = None  # None until a copy is needed.
    task: Future[None] | None = None  # Sets the two fields above.
    is_new: bool = False  # Whether the store is unlikely to have this content.
    data: bytes | None = None  # The content of a small file.

    def wait_for_hash(self) -> str:
        if self.task:
            self.task.result()
        return self.content_hash


class SourceSnapshots:
    """Copies and hashes large files on threads, which run while the engine is imported."""

    def __init__(self, workspace: Workspace, hashes: FileHashCache, verifier: TableVerifier) -> None:
        self._workspace, self._hashes, self._verifier = workspace, hashes, verifier
        self._executor = LazyThreadPool(_MAX_THREADS)
        self._prefetched: dict[Path, Snapshot] = {}
        self._memory_bytes = 0  # The total size of the `data` of the snapshots that are not yet discarded.

    def prefetch(self, path: Path) -> None:
        """Start the snapshot of a large file that a later step of this transaction loads, which raises any error."""
        with suppress(OSError, ValueError):
            if path not in self._prefetched and path.is_file() and path.stat().st_size > MAX_UNCACHED_FILE_BYTES:
                self._prefetched[path] = self.start_snapshot(path)

    def start_snapshot(self, path: Path) -> Snapshot:
        """Start hashing `path`, and copying it if it is new. The caller must pass the result to `discard`."""
        snapshot = Snapshot(path, get_stat_signature(path))
        if prefetched := self._prefetched.pop(path, None):
            if prefetched.signature == snapshot.signature:
                return prefetched
            self.discard([prefetched])
        size = path.stat().st_size
        if size <= MAX_UNCACHED_FILE_BYTES and self._memory_bytes < _MAX_TOTAL_MEMORY_BYTES:
            snapshot.data = path.read_bytes()
            snapshot.content_hash = hash_bytes(snapshot.data)
            self._memory_bytes += len(snapshot.data)
        elif cached_hash := self._hashes.find_cached_hash(path):
            snapshot.content_hash = cached_hash
        elif size <= MAX_UNCACHED_FILE_BYTES:
            self._hash_source(snapshot)
        else:
            snapshot.is_new = size not in self._stored_sizes
            snapshot.task = self._executor.submit(self._hash_source, snapshot)
        return snapshot

    def load_snapshots(
        self,
        files: Sequence[InputFile],
        snapshots: Sequence[Snapshot],
        load: Callable[[Sequence[InputFile]], LoadResult],
    ) -> LoadResult:
        """Call `load` on private copies of `files`. A file that the store has as CSV needs no other copy.

        A copy that the table may still read is detached from its snapshot, and lasts until the process ends.
        """
        uncopied_hashes = {snapshot.content_hash for snapshot in snapshots if not snapshot.copy_path}
        stored_hashes = {path.stem for path in self._list_stored_csv_files()} & uncopied_hashes
        stored_hashes -= self._verifier.find_corrupt_files(stored_hashes).keys()
        copies = []
        for file, snapshot in zip(files, snapshots, strict=True):
            has_file = snapshot.copy_path or snapshot.content_hash in stored_hashes
            needs_copy = not has_file and snapshot.data is None
            is_unchanged = not needs_copy or self._copy_source(snapshot, snapshot.source) == snapshot.content_hash
            if not is_unchanged or get_stat_signature(snapshot.source) != snapshot.signature:
                cause = f"{file.label} changed while it was being read."
                raise LadleError(cause, "Try again once it is saved.", code=ErrorCode.INPUT_CHANGED)
            content: FileContent
            if has_file or snapshot.data is None:
                content = snapshot.copy_path or self._workspace.get_table_path(snapshot.content_hash)
            else:
                content = MemoryFile(snapshot.data, partial(self._write_copy, snapshot))
            copies.append(replace(file, content=content))
        result = load(copies)
        source = result.table.source
        adopted_paths = set(source.csv_table.paths) if source.csv_table else None
        for snapshot in snapshots:
            if not isinstance(source, FrameSource) if adopted_paths is None else snapshot.copy_path in adopted_paths:
                snapshot.copy_path = None
        return result

    def discard(self, snapshots: Sequence[Snapshot]) -> None:
        """Stop the tasks of `snapshots`, and delete their copies."""
        running_tasks = [snapshot.task for snapshot in snapshots if snapshot.task and not snapshot.task.cancel()]
        for task in running_tasks:
            task.exception()
        for snapshot in snapshots:
            self._memory_bytes -= len(snapshot.data or b"")
            if snapshot.copy_path:
                with suppress(OSError):
                    snapshot.copy_path.unlink()

    def finalize_transaction(self) -> None:
        self.discard(list(self._prefetched.values()))
        self._prefetched.clear()
        vars(self).pop("_stored_sizes", None)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)

    @cached_property
    def _stored_sizes(self) -> set[int]:
        sizes = set()
        for path in self._list_stored_csv_files():
            with suppress(FileNotFoundError):  # Another process is removing orphans.
                sizes.add(path.stat().st_size)
        return sizes

    def _list_stored_csv_files(self) -> list[Path]:
        return list(self._workspace.tables_directory.glob("*.csv"))

    def _hash_source(self, snapshot: Snapshot) -> None:
        if snapshot.is_new:
            snapshot.content_hash = self._hashes.compute_hash(snapshot.source, partial(self._copy_source, snapshot))
        else:
            snapshot.content_hash = self._hashes.compute_hash(snapshot.source)

    def _write_copy(self, snapshot: Snapshot, data: bytes) -> Path:
        snapshot.copy_path = self._workspace.temp_directory / generate_content_name(snapshot.content_hash)
        snapshot.copy_path.write_bytes(data)
        return snapshot.copy_path

    def _copy_source(self, snapshot: Snapshot, source: Path) -> str:
        """Set `snapshot.copy_path` to a new copy of `source`, and return its hash. Both calls release the GIL."""
        import shutil

        snapshot.copy_path = self._workspace.temp_directory / generate_temporary_name()
        snapshot.copy_path.touch()
        is_likely_stored = source.suffix.lower() in _CSV_SUFFIXES and source.stat().st_size >= _MIN_WRITEBACK_BYTES
        with write_back_early(snapshot.copy_path) if is_likely_stored else nullcontext():
            shutil.copyfile(source, snapshot.copy_path)
        content_hash = hash_private_file(snapshot.copy_path)
        snapshot.copy_path = snapshot.copy_path.rename(
            snapshot.copy_path.with_name(generate_content_name(content_hash))
        )
        return content_hash

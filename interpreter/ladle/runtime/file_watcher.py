"""Detects changes to the files that a run has read, for `ladle run --watch`.

It polls, because change notifications are unreliable on network drives and for files that do not exist yet.
"""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from ladle.errors import LadleError
from ladle.io.glob import resolve_input_files

_POLL_INTERVAL_SECONDS = 0.005
_MIN_INTERVAL_TO_SCAN_RATIO = 20  # A pattern of many files is polled less often.

# How long a file must stay unchanged before it counts as completely written.
_RECIPE_DEBOUNCE_SECONDS = 0.005
_INPUT_DEBOUNCE_SECONDS = 0.5
_TRUNCATED_DEBOUNCE_SECONDS = 3.0
_LINE_BASED_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson")

type _Signatures = dict[Path, tuple[int, ...]]


class _WatchedSource:
    """A file or a pattern, with the signatures that its files had just before the run read them."""

    def __init__(self, list_paths: Callable[[], Iterable[Path]], debounce_seconds: float) -> None:
        self._list_paths = list_paths
        self._debounce_seconds = debounce_seconds
        self._baseline = self._latest = self._scan_files()
        self._next_poll_time = 0.0
        self.stable_time = 0.0  # When the latest change counts as complete.

    def accept_changes(self, paths: set[Path]) -> None:
        """Take the current state of the resolved `paths` as their baseline."""
        accepted = {path: signature for path, signature in self._scan_files().items() if path.resolve() in paths}
        self._baseline = self._latest = self._baseline | accepted

    def detect_changes(self) -> list[Path]:
        """Return the files that were changed, added or removed since the baseline."""
        start_time = time.monotonic()
        if start_time >= self._next_poll_time or self._latest != self._baseline:
            signatures = self._scan_files()
            self._next_poll_time = start_time + _MIN_INTERVAL_TO_SCAN_RATIO * (time.monotonic() - start_time)
            if changed_paths := _list_differences(self._latest, signatures):
                is_truncated = any(map(_is_truncated, changed_paths))
                self.stable_time = start_time + (
                    _TRUNCATED_DEBOUNCE_SECONDS if is_truncated else self._debounce_seconds
                )
            self._latest = signatures
        return _list_differences(self._baseline, self._latest)

    def _scan_files(self) -> _Signatures:
        """The change time is omitted: a backup's hard link changes it, and so does reading a SQLite database."""
        signatures: _Signatures = {}
        with suppress(LadleError):  # A missing or unreadable file has no signature.
            for path in self._list_paths():
                with suppress(OSError):
                    status = path.stat()
                    signatures[path] = (status.st_size, status.st_mtime_ns, status.st_ino, status.st_mode)
        return signatures


class FileWatcher:
    """Collects the sources of one run. Each is added before it is read, so a change during the run is detected.

    `is_ignored` takes a resolved path, and returns whether patterns skip it.
    """

    def __init__(self, is_ignored: Callable[[Path], bool]) -> None:
        self._is_ignored = is_ignored
        self._sources: dict[tuple[Path, str], _WatchedSource] = {}
        self._output_paths: set[Path] = set()

    def add_recipe(self, path: Path) -> None:
        self._add_source((path, ""), lambda: [path], _RECIPE_DEBOUNCE_SECONDS)

    def add_inputs(self, typed_paths: Iterable[str], directory: Path) -> None:
        """Watch the files and patterns of a `Load`, which are relative to `directory`."""
        for typed_path in typed_paths:
            list_paths = partial(self._list_input_paths, typed_path, directory)
            self._add_source((directory, typed_path), list_paths, _INPUT_DEBOUNCE_SECONDS)

    def add_database(self, path: Path) -> None:
        """Watch a SQLite file, and its write-ahead log while that has content."""
        log_path = _get_write_ahead_log_path(path)
        self._add_source(
            (path, ""), lambda: [path, log_path] if _get_size(log_path) else [path], _INPUT_DEBOUNCE_SECONDS
        )

    def add_outputs(self, paths: Iterable[Path]) -> None:
        """Ignore what the run itself has written to `paths`, which are files or SQLite databases."""
        for path in map(Path.resolve, paths):
            self._output_paths |= {path, _get_write_ahead_log_path(path)}

    def accept_outputs(self) -> None:
        """Call this when the run has ended. Any later change to its outputs is another program's."""
        for source in self._sources.values():
            source.accept_changes(self._output_paths)

    def wait_for_changes(self) -> list[Path]:
        """Block until a source has changed and none is still being written, and return the changed files."""
        while True:
            poll_time = time.monotonic()
            changed_paths = [path for source in self._sources.values() for path in source.detect_changes()]
            if changed_paths and all(source.stable_time <= poll_time for source in self._sources.values()):
                return list(dict.fromkeys(changed_paths))
            time.sleep(_POLL_INTERVAL_SECONDS)

    def _add_source(self, key: tuple[Path, str], list_paths: Callable[[], Iterable[Path]], debounce: float) -> None:
        if key not in self._sources:
            self._sources[key] = _WatchedSource(list_paths, debounce)

    def _list_input_paths(self, typed_path: str, directory: Path) -> list[Path]:
        return [file.path for file in resolve_input_files([typed_path], directory, self._is_ignored, {})]


def _list_differences(old: _Signatures, new: _Signatures) -> list[Path]:
    return [] if old == new else [path for path in old | new if old.get(path) != new.get(path)]


def _get_write_ahead_log_path(database_path: Path) -> Path:
    return Path(f"{os.path.realpath(database_path)}-wal")


def _get_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _is_truncated(path: Path) -> bool:
    """Return whether `path` is empty, or is a line-based file that ends in the middle of a line."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 2))
            tail = file.read().rstrip(b"\0")  # A line break in UTF-16 may end with a NUL byte.
    except OSError:
        return False
    return not _get_size(path) or (path.suffix.lower() in _LINE_BASED_SUFFIXES and not tail.endswith((b"\n", b"\r")))

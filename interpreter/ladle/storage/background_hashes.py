"""Hashes stored tables on a thread, while the main thread imports the modules of a run."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ladle.storage.hashing import get_stat_signature, hash_private_file, is_timestamp_stable


class BackgroundHashes:
    """Starts hashing `paths`, in order. The process may end without using the results."""

    def __init__(self, paths: Sequence[Path]) -> None:
        from threading import Event, Thread  # Deferred: an unchanged rerun starts no thread.

        self._events = {path: Event() for path in paths}
        self._results: dict[Path, tuple[str, str]] = {}  # The stat signature and the hash of each file.
        Thread(target=self._hash_files, daemon=True).start()

    def take_hash(self, path: Path) -> str | None:
        """Wait for the hash of `path`. Return None if it has none, it was taken before, or the file has changed."""
        if event := self._events.get(path):
            event.wait()
        signature, file_hash = self._results.pop(path, ("", None))
        return file_hash if file_hash and signature == get_stat_signature(path) else None

    def _hash_files(self) -> None:
        for path, event in self._events.items():
            try:
                with suppress(OSError, ValueError):  # The caller of `take_hash` meets the error again, and reports it.
                    if is_timestamp_stable(path):
                        self._results[path] = get_stat_signature(path), hash_private_file(path)
            finally:
                event.set()

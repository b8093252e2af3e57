"""A cache on disk for what is slow to derive from a loaded file. It is no part of the history."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from ladle.temporary_names import generate_temporary_name
from ladle.thread_pool import LazyThreadPool

if TYPE_CHECKING:
    from concurrent.futures import Future

_SUFFIX = ".cache"
_DIGEST_BYTES = 16
_MAX_THREADS = 2
_MAX_TOTAL_BYTES = 2 * 10**9
_MIN_FREE_BYTES = 10**9  # With less free space, the cache might take what the run's outputs need.


class DiskCache:
    """Byte strings by key, each with a checksum. An entry that is missing, corrupt or unwritable is a miss.

    New entries are written to `temp_directory` on threads, and reach `directory` in `finalize_transaction`.
    """

    def __init__(self, directory: Path, temp_directory: Path, build_id: str) -> None:
        self._directory, self._temp_directory, self._build_id = directory, temp_directory, build_id
        self._writer = LazyThreadPool(_MAX_THREADS)
        self._writes: dict[str, Future[Path | None]] = {}

    def make_key(self, *descriptions: object) -> str | None:
        """Return the key of the entry that `descriptions` determine, or None if one of them is None."""
        if any(description is None for description in descriptions):
            return None
        return xxh3_128_hexdigest(repr((self._build_id, descriptions)).encode())

    def read_entry(self, key: str | None) -> bytes | None:
        if key is None:
            return None
        path = self._directory / f"{key}{_SUFFIX}"
        try:
            with path.open("rb", buffering=0) as file:
                digest, content = file.read(_DIGEST_BYTES), file.readall()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(path)  # Eviction goes by the modification time.
        return content if digest == xxh3_128_digest(content) else None

    def write_entry(self, key: str | None, serialize: Callable[[], bytes]) -> None:
        """Start writing the result of `serialize`, which is called on another thread."""
        if key is not None and key not in self._writes:
            self._writes[key] = self._writer.submit(self._write_file, serialize)

    def finalize_transaction(self, is_committed: bool) -> None:
        """Publish the new entries and evict the least recently used, or delete the new ones unless `is_committed`."""
        writes, self._writes = self._writes, {}
        for key, write in writes.items():
            with suppress(OSError):
                if (is_committed or not write.cancel()) and (path := write.result()):
                    if is_committed:
                        self._directory.mkdir(exist_ok=True)
                        path.replace(self._directory / f"{key}{_SUFFIX}")
                    else:
                        path.unlink()
        if writes and is_committed:
            with suppress(OSError):
                self._evict_entries()

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)

    def _write_file(self, serialize: Callable[[], bytes]) -> Path | None:
        import shutil

        if shutil.disk_usage(self._temp_directory).free < _MIN_FREE_BYTES:
            return None
        path, content = self._temp_directory / generate_temporary_name(_SUFFIX), serialize()
        with path.open("wb") as file:
            file.writelines((xxh3_128_digest(content), content))
        return path

    def _evict_entries(self) -> None:
        statuses = {path: path.stat() for path in self._directory.glob(f"*{_SUFFIX}")}
        total_bytes = 0
        for path in sorted(statuses, key=lambda path: -statuses[path].st_mtime_ns):
            total_bytes += statuses[path].st_size
            if total_bytes > _MAX_TOTAL_BYTES:
                path.unlink()

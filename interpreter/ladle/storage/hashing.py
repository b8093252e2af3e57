"""Content hashes of files and of result keys, and the build identifier."""

import mmap
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from stat import S_ISREG

from xxhash import xxh3_128, xxh3_128_hexdigest

from ladle.storage.file_systems import classify_file_system
from ladle.storage.workspace import Workspace
from ladle.version import SEMANTICS_VERSION, __version__

MAX_UNCACHED_FILE_BYTES = 1 << 17  # Reading a file of this size takes about as long as looking up its hash.
_MAPPED_WINDOW_BYTES = 1 << 24
_READ_BUFFER_BYTES = 1 << 20
_TIMESTAMP_RESOLUTION_NANOSECONDS = 2 * 10**9  # Some file systems store timestamps with a resolution of two seconds.
_FRACTIONAL_RESOLUTION_NANOSECONDS = 2 * 10**7  # Those that store fractions of a second tick at least every 16 ms.
_MAX_CLOCK_SKEW_NANOSECONDS = 15 * 60 * 10**9  # Of a file server. Kerberos tolerates 5 minutes.
_LIBRARIES = ("polars", "fastexcel", "chardet", "rustpy_xlsxwriter")
_FORMAT_1_LIBRARIES = ("polars", "fastexcel", "chardet", "rustpy_xlsxwriter")
_get_content_status = attrgetter("st_size", "st_mtime_ns", "st_ino")  # A rename changes only `st_ctime`.


def hash_parts(*parts: object) -> str:
    """Hash `parts`, which are strings, numbers, None, and tuples or lists of those."""
    return xxh3_128_hexdigest(repr(parts).encode())


def hash_bytes(data: bytes) -> str:
    """Return `hash_file` of a file that contains `data`."""
    return xxh3_128_hexdigest(data)


def hash_file(path: Path) -> str:
    """Hash the content of `path`. It is read, not mapped: truncating a mapped file kills the process with SIGBUS."""
    with path.open("rb", buffering=0) as file:
        buffer_bytes = min(_READ_BUFFER_BYTES, os.fstat(file.fileno()).st_size + 1)
        digest, buffer = xxh3_128(), memoryview(bytearray(buffer_bytes))
        while byte_count := file.readinto(buffer):
            digest.update(buffer[:byte_count])
    return digest.hexdigest()


def hash_private_file(path: Path) -> str:
    """Return `hash_file(path)` for a file of the workspace that an engine may map too, without copying its bytes."""
    digest = xxh3_128()
    with path.open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        for offset in range(0, size, _MAPPED_WINDOW_BYTES):
            length = min(_MAPPED_WINDOW_BYTES, size - offset)
            with mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=offset) as window:
                digest.update(window)
    return digest.hexdigest()


def get_stat_signature(path: Path) -> str:
    """Return a string that changes whenever the file does, provided that its timestamps are stable."""
    status = path.stat()
    if classify_file_system(status.st_dev) == "network" and S_ISREG(status.st_mode):
        with path.open("rb", buffering=0) as file:  # Opening a file revalidates its cached attributes.
            status = os.fstat(file.fileno())
    return _format_signature(status)


def _format_signature(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def is_timestamp_stable(path: Path) -> bool:
    """Return whether the file is old enough that a further write would change its timestamps."""
    status = path.stat()
    return _is_past_resolution(status.st_dev, status.st_mtime_ns, status.st_ctime_ns)


def _is_past_resolution(device: int, *timestamps: int) -> bool:
    """Return whether the clock of the file system `device` has ticked since `timestamps`, and any write will show."""
    kind, age = classify_file_system(device), time.time_ns() - max(timestamps)
    if kind != "local":
        return kind == "network" and age > _MAX_CLOCK_SKEW_NANOSECONDS
    has_fractions = all(timestamp % 10**9 for timestamp in timestamps)
    return age > (_FRACTIONAL_RESOLUTION_NANOSECONDS if has_fractions else _TIMESTAMP_RESOLUTION_NANOSECONDS)


@cache
def get_build_id() -> str:
    """Identify the code that computes results: Ladle's version and semantics, and the versions of its libraries."""
    return f"{__version__}+{_hash_libraries(SEMANTICS_VERSION, _LIBRARIES)}"


def hash_format_1_libraries() -> str:
    """Return the suffix of the build id that format 1 recorded if it had the libraries that are installed now."""
    return _hash_libraries(1, _FORMAT_1_LIBRARIES)


def _hash_libraries(semantics_version: int, libraries: tuple[str, ...]) -> str:
    """Library versions come from the names of `.dist-info` directories, because importing `importlib.metadata` would
    add half to the time of an unchanged rerun.
    """
    origins = [spec.origin for name in libraries if (spec := find_spec(name)) and spec.origin]
    site_directories = {Path(origin).parents[1] for origin in origins}
    distributions = sorted(
        name
        for directory in site_directories
        for name in os.listdir(directory)
        if name.startswith(libraries) and name.endswith(".dist-info")
    )
    return hash_parts(semantics_version, distributions)[:12]


class FileHashCache:
    """Caches the hashes of files, by path and stat signature."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._pending_entries: dict[str, tuple[str, str]] = {}

    def get_hash(self, path: Path) -> str:
        """Return the hash of the regular file `path`, or "" for a pipe or device, which a read could block on."""
        status = path.stat()
        if status.st_size > MAX_UNCACHED_FILE_BYTES:
            return self.find_cached_hash(path) or self.compute_hash(path)
        return hash_bytes(path.read_bytes()) if S_ISREG(status.st_mode) else ""

    def flush(self) -> None:
        """Write new entries to the catalog. Call this within a transaction."""
        while self._pending_entries:
            cache_key, (signature, file_hash) = self._pending_entries.popitem()
            self._workspace.query("INSERT OR REPLACE INTO hashes VALUES (?, ?, ?)", cache_key, signature, file_hash)

    def find_cached_hash(self, path: Path) -> str | None:
        cache_key = self._get_cache_key(path)
        entry = self._pending_entries.get(cache_key) or next(
            iter(self._workspace.query("SELECT stamp, hash FROM hashes WHERE path = ?", cache_key)), None
        )
        return entry[1] if entry and entry[0] == get_stat_signature(path) else None

    def compute_hash(self, path: Path, hash_content: Callable[[Path], str] = hash_file) -> str:
        """Return `hash_content(path)`, and cache it. Any thread may call this."""
        signature, is_stable = get_stat_signature(path), is_timestamp_stable(path)
        file_hash = hash_content(path)
        if is_stable and get_stat_signature(path) == signature:
            self._pending_entries[self._get_cache_key(path)] = (signature, file_hash)
        return file_hash

    def rename_file(self, source: Path, target: Path, file_hash: str, hashed_status: os.stat_result) -> None:
        """Replace `target` with the private file `source`, which had `hashed_status` when its hash was `file_hash`.

        The hash is cached for `target` only if any write after the rename would change the modification time.
        """
        is_stable = _is_past_resolution(hashed_status.st_dev, hashed_status.st_mtime_ns)
        source.replace(target)
        with suppress(OSError):
            status = target.stat()
            if is_stable and _get_content_status(status) == _get_content_status(hashed_status):
                self._pending_entries[self._get_cache_key(target)] = (_format_signature(status), file_hash)

    def _get_cache_key(self, path: Path) -> str:
        return hash_parts(self._workspace.to_stored_path(path))

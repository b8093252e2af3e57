"""The process-wide settings with which Polars spills to disk by itself."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

import polars as pl

from ladle.engines import BOUNDED_CHUNK_BYTES, CHUNK_SIZE_VARIABLES
from ladle.file_locks import FileLock, lock_temp_directory

_SPILL_LOCK = RLock()  # The Polars settings are global to the process, and two plans would each use the whole budget.
_FIRST_SPILL_DIRECTORIES: dict[int, Path] = {}  # By process id.
_RECREATED_DIRECTORIES: list[Path] = []  # Innermost first.
_DIRECTORY_LOCKS: list[FileLock] = []


@contextmanager
def use_memory_budget(temp_directory: Path, budget_bytes: int) -> Iterator[None]:
    """Make Polars spill what exceeds `budget_bytes` during the block, which one thread at a time may enter."""
    with _SPILL_LOCK, _set_polars_memory_budget(_ensure_polars_spill_directory(temp_directory), budget_bytes):
        yield


def remove_recreated_spill_directory() -> None:
    """Undo `_ensure_polars_spill_directory`. No query may be running, since a budget makes Polars spill any."""
    with _SPILL_LOCK:
        while _DIRECTORY_LOCKS:
            _DIRECTORY_LOCKS.pop().release()
        for path in _RECREATED_DIRECTORIES:
            if path == _FIRST_SPILL_DIRECTORIES.get(os.getpid()):
                shutil.rmtree(path, ignore_errors=True)
            with suppress(OSError):
                path.rmdir()
        _RECREATED_DIRECTORIES.clear()


def _ensure_polars_spill_directory(temp_directory: Path) -> Path:
    """Return the first `temp_directory` of this process, and create it again if it has been removed.

    Polars keeps its first spill directory for the life of the process, and creates its subdirectory only once.
    """
    directory = _FIRST_SPILL_DIRECTORIES.setdefault(os.getpid(), temp_directory)
    subdirectory = directory / str(os.getpid())
    missing_directories = [path for path in (subdirectory, *subdirectory.parents) if not path.exists()]
    for path in reversed(missing_directories):
        path.mkdir(mode=0o700, exist_ok=True)
    if directory in missing_directories:
        _RECREATED_DIRECTORIES.extend(missing_directories[1:])
        _DIRECTORY_LOCKS.append(lock_temp_directory(directory))
    return directory


@contextmanager
def _set_polars_memory_budget(spill_directory: Path, budget_bytes: int) -> Iterator[None]:
    settings = {
        "POLARS_OOC_MEMORY_BUDGET_MB": str(budget_bytes // 10**6),
        "POLARS_OOC_SPILL_DIR": str(spill_directory),
        **dict.fromkeys(CHUNK_SIZE_VARIABLES, str(BOUNDED_CHUNK_BYTES)),
    }
    previous_settings = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    pl.Config.reload_env_vars()
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(previous_settings)
        pl.Config.reload_env_vars()

"""Inter-process locks, implemented with SQLite: they work on every platform and are released when a process dies."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

TEMP_LOCK_FILE_NAME = "lock"
_BUSY_TIMEOUT_SECONDS = 0.2  # SQLite cannot be interrupted while it waits.


def execute_with_retry(
    connection: sqlite3.Connection, statement: str, on_wait: Callable[[], None] = lambda: None
) -> None:
    """Execute `statement`, retrying while the database is busy. `on_wait` is called once, before the first retry."""
    waited = False
    while not try_execute(connection, statement):
        if not waited:
            on_wait()
        waited = True


def try_execute(connection: sqlite3.Connection, statement: str) -> bool:
    """Execute `statement`, and return False if another connection holds a conflicting lock."""
    try:
        connection.execute(statement).fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


class FileLock:
    """A shared or exclusive lock on `path`. It cannot be acquired again after `release`."""

    def __init__(self, path: Path, timeout: float = _BUSY_TIMEOUT_SECONDS) -> None:
        self._connection = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
        try_execute(self._connection, "PRAGMA journal_mode = OFF")  # Nothing is ever written, not even on a full disk.

    def acquire_shared(self) -> None:
        self._connection.execute("BEGIN")
        execute_with_retry(self._connection, "SELECT count(*) FROM sqlite_master")

    def acquire_exclusive(self, on_wait: Callable[[], None] = lambda: None) -> None:
        execute_with_retry(self._connection, "BEGIN EXCLUSIVE", on_wait)

    def try_acquire_exclusive(self) -> bool:
        return try_execute(self._connection, "BEGIN EXCLUSIVE")

    def release(self) -> None:
        self._connection.close()


def lock_temp_directory(directory: Path) -> FileLock:
    """Mark `directory` as in use, so that a process that opens its workspace does not remove it as stale."""
    lock = FileLock(directory / TEMP_LOCK_FILE_NAME)
    lock.acquire_exclusive()
    return lock

"""The workspace's directory and SQLite database. An unchanged rerun imports only this, so keep its imports light."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ladle.errors import ErrorCode, LadleError
from ladle.file_locks import TEMP_LOCK_FILE_NAME, FileLock, lock_temp_directory
from ladle.system_errors import is_disk_full
from ladle.temporary_names import generate_temporary_name
from ladle.user_paths import strip_directory

WORKSPACE_FORMAT = 2

_APPLICATION_ID = 0x4C61646C  # "Ladl"
_COMMIT_TIMEOUT_SECONDS = 120
_PRIVATE_DIRECTORY_MODE = 0o700
_CORRUPTION_ERROR_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_EXTERNAL_FILES_LIST = "outside"  # A file in a temporary directory: its process's temporary paths elsewhere.
TEMPORARY_SUFFIX = ".ladle-tmp"
_CATALOG_FILE_NAME = "catalog.sqlite"
_RESERVED_NAMES = ("tables", "kept", "spares", "scratch", "lock")  # Beside the catalog.


def resolve_workspace_directory(requested: str | os.PathLike[str] | None) -> Path:
    return Path(os.path.realpath(os.path.expanduser(requested or os.environ.get("LADLE_WORKSPACE") or ".ladle")))


def is_workspace(directory: Path) -> bool:
    """Return whether `directory` has any file of a workspace, valid or not."""
    return any((directory / name).exists() for name in (_CATALOG_FILE_NAME, *_RESERVED_NAMES))


def get_timestamp() -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S+00:00", time.gmtime())


class Workspace:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._project_directory = os.path.dirname(directory)
        self.catalog_file = directory / _CATALOG_FILE_NAME
        self.tables_directory = directory / "tables"
        self.backups_directory = directory / "kept"
        self.output_cache_directory = directory / "spares"
        self._temp_path = directory / "scratch" / generate_temporary_name()
        self._temp_lock: FileLock | None = None
        self._has_temp_directory = False
        self._lock_depth = 0
        self._reject_foreign_directory()
        directory.mkdir(_PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)  # An existing one keeps its mode.
        self._database = sqlite3.connect(
            self.catalog_file, timeout=_COMMIT_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            self.query("PRAGMA secure_delete = ON")  # A forgotten run leaves no trace in the file.
            self._prepare_catalog()
            with suppress(sqlite3.OperationalError, OSError):  # The disk may be read-only or full.
                self._remove_stale_temp_directories()
        except BaseException:
            self._database.close()
            raise

    def query(self, statement: str, *values: object) -> list[Any]:
        try:
            return self._database.execute(statement, values).fetchall()
        except UnicodeDecodeError:  # Raised while decoding SQLite's message about a corrupt schema.
            raise self.make_corruption_error("its layout cannot be read") from None
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:  # The error for invalid UTF-8 has no SQLite error code.
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _CORRUPTION_ERROR_CODES:
                raise self.make_corruption_error(str(error)[:80]) from error
            raise

    def query_value(self, statement: str, *values: object) -> Any:
        """Return the first column of the first row, or None if there is no row."""
        return next((row[0] for row in self.query(statement, *values)), None)

    def make_corruption_error(self, reason: str) -> LadleError:
        return LadleError(
            f"{self.catalog_file} is damaged: {reason}.",
            "Put back a copy of the workspace, or start another with --workspace.",
            code=ErrorCode.CORRUPT_WORKSPACE,
        )

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        self.query("BEGIN IMMEDIATE")
        try:
            yield
            self.query("COMMIT")
        except BaseException:
            self._database.rollback()
            raise

    @contextmanager
    def lock(self, on_exclusive_wait: Callable[[], None] | None = None) -> Iterator[None]:
        """Hold the workspace's lock, reentrantly.

        The lock is shared by default. `ladle clean` takes it exclusively by passing `on_exclusive_wait`, which is
        called if it has to wait.
        """
        lock = None if self._lock_depth else self._open_lock(is_required=on_exclusive_wait is not None)
        self._lock_depth += 1
        try:
            if lock and on_exclusive_wait:
                lock.acquire_exclusive(on_exclusive_wait)
            elif lock:
                lock.acquire_shared()
            yield
        finally:
            self._lock_depth -= 1
            if lock:
                lock.release()

    def to_stored_path(self, path: Path | str) -> str:
        """Return `path` as the catalog stores it: relative to the workspace's parent if it is inside, so that the
        project directory can be moved.
        """
        relative_path = strip_directory(path, self._project_directory)
        return str(path) if relative_path is None else relative_path.replace(os.sep, "/")

    def from_stored_path(self, stored: str) -> Path:
        return self.directory.parent / stored

    @property
    def temp_directory(self) -> Path:
        """This process's temporary directory. If the process dies, the next one removes it.

        For a read-only workspace it is in the system's temporary directory. If it cannot be created, its path is still
        returned, so that the commands that write no file work on a full disk.
        """
        with suppress(OSError, sqlite3.OperationalError):
            self.ensure_temp_directory()
        return self._temp_path

    def ensure_temp_directory(self) -> None:
        """Create `temp_directory` unless it exists, or raise the error that prevents it."""
        if self._has_temp_directory:
            return
        try:
            with self.begin_transaction():  # Other processes must not see the directory before it is locked.
                self._temp_path.mkdir(parents=True, exist_ok=True)
                self._temp_lock = lock_temp_directory(self._temp_path)
        except (OSError, sqlite3.OperationalError) as error:
            if is_disk_full(error):
                raise
            from tempfile import mkdtemp

            try:
                self._temp_path = Path(mkdtemp(prefix="ladle-"))
            except OSError:
                raise error from None
        self._has_temp_directory = True

    def create_sibling_temp_path(self, target: Path) -> Path:
        """Return a temporary path beside `target`, registered so that the next process removes it if this one dies."""
        path = target.with_name(f".{target.name[:50]}.{generate_temporary_name()}{TEMPORARY_SUFFIX}")
        with (self.temp_directory / _EXTERNAL_FILES_LIST).open("ab") as external_files:
            external_files.write(os.fsencode(self.to_stored_path(path)) + b"\0")
        return path

    def contains_path(self, path: Path) -> bool:
        """Return whether the resolved `path` is one of the workspace's own files."""
        relative_path = strip_directory(path, str(self.directory))
        return relative_path is not None and relative_path.partition(os.sep)[0] in _RESERVED_NAMES

    def get_table_path(self, file_hash: str) -> Path:
        csv_path = self.tables_directory / f"{file_hash}.csv"
        return csv_path if csv_path.exists() else csv_path.with_suffix(".parquet")

    def remove_orphan_files(self) -> int:
        """Delete stored tables that no result refers to, and return the bytes freed. Call this within a transaction."""
        return self.remove_files_except(self.list_table_hashes())

    def list_table_hashes(self) -> set[str]:
        """Return the hashes of the files that results refer to."""
        rows = self.query("SELECT file FROM results WHERE file NOT NULL")
        return {file_hash for (files,) in rows for file_hash in files.split()}

    def remove_files_except(self, hashes: Iterable[str]) -> int:
        freed_bytes = 0
        stored_paths = {*self.tables_directory.glob("*.parquet"), *self.tables_directory.glob("*.csv")}
        for path in stored_paths - set(map(self.get_table_path, hashes)):
            freed_bytes += path.stat().st_size
            path.unlink()
        return freed_bytes

    def close(self) -> None:
        if self._has_temp_directory:
            self._has_temp_directory = False
            self._remove_temp_directory(self._temp_path, self._temp_lock)
        self._database.close()

    def _open_lock(self, is_required: bool) -> FileLock | None:
        """Return None if the lock file cannot be created, as in a copy of a workspace on a read-only disk."""
        path = self.directory / "lock"
        try:
            return FileLock(path)
        except sqlite3.OperationalError:
            if is_required or path.exists():
                raise
            return None

    def _reject_foreign_directory(self) -> None:
        if self.directory.exists() and not self.directory.is_dir():
            raise LadleError(
                f"The workspace {self.directory} is a file, not a directory.", code=ErrorCode.INVALID_WORKSPACE
            )
        if (
            self._has_reserved_names() and not self.catalog_file.exists()
        ):  # In this order, because the catalog is created first.
            raise LadleError(
                f"{self.directory} has no catalog, but has files where a workspace keeps its own.",
                "Choose another directory with --workspace.",
                code=ErrorCode.INVALID_WORKSPACE,
            )

    def _has_reserved_names(self) -> bool:
        return any((self.directory / name).exists() for name in _RESERVED_NAMES)

    def _prepare_catalog(self) -> None:
        if self.query_value("PRAGMA user_version") == 0:
            with self.begin_transaction():
                if not self.query_value("SELECT count(*) FROM sqlite_master"):
                    self._create_catalog()
        version = self.query_value("PRAGMA user_version")
        if version > WORKSPACE_FORMAT:
            raise LadleError(
                f"The workspace {self.directory} has format {version}, "
                f"which is newer than this Ladle's {WORKSPACE_FORMAT}.",
                "Upgrade Ladle, or choose another directory with --workspace. Nothing was changed.",
                code=ErrorCode.NEWER_FORMAT,
            )
        if self.query_value("PRAGMA application_id") != _APPLICATION_ID:
            raise LadleError(
                f"{self.catalog_file} is not Ladle's.", "Choose another --workspace.", code=ErrorCode.INVALID_WORKSPACE
            )
        if version < WORKSPACE_FORMAT:
            try:
                self._migrate_catalog()
            except sqlite3.OperationalError:  # The disk is read-only or full.
                self._migrate_catalog_in_memory()

    def _migrate_catalog_in_memory(self) -> None:
        """Replace the connection with one to a migrated copy, which refuses writes because they would be lost."""
        copy = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self._database.backup(copy)
        self._database.close()
        self._database = copy
        self._migrate_catalog()
        self.query("PRAGMA query_only = ON")

    def _migrate_catalog(self) -> None:
        from ladle.storage.migration import migrate_catalog  # Imports the parser.

        with self.begin_transaction():
            if self.query_value("PRAGMA user_version") < WORKSPACE_FORMAT:  # Another process may have been first.
                migrate_catalog(self.query)
                self.query(f"PRAGMA user_version = {WORKSPACE_FORMAT}")

    def _create_catalog(self) -> None:
        if self._has_reserved_names():  # With a new catalog, the stored tables would be deleted as orphans.
            raise self.make_corruption_error("it is empty")
        has_other_files = any(not name.startswith(_CATALOG_FILE_NAME) for name in os.listdir(self.directory))
        ignored = [f"/{name}" for name in (f"{_CATALOG_FILE_NAME}*", *_RESERVED_NAMES)] if has_other_files else ["*"]
        with suppress(FileExistsError), (self.directory / ".gitignore").open("x") as ignore:
            ignore.writelines(f"{line}\n" for line in ignored)
        for statement in Path(__file__).with_name("schema.sql").read_text("utf-8").split(";\n"):
            self.query(statement)
        self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
        self.query(f"PRAGMA user_version = {WORKSPACE_FORMAT}")

    def _remove_stale_temp_directories(self) -> None:
        """Delete the temporary files of dead processes."""
        parent = self.directory / "scratch"
        if not (parent.is_dir() and os.listdir(parent)):
            return
        with self.begin_transaction():
            for directory in parent.iterdir():
                with suppress(sqlite3.OperationalError):  # Its own process is removing it concurrently.
                    lock = FileLock(directory / TEMP_LOCK_FILE_NAME, timeout=0)
                    if lock.try_acquire_exclusive():
                        self.remove_orphan_files()
                        self._remove_temp_directory(directory, lock)
                    lock.release()

    def _remove_temp_directory(self, directory: Path, lock: FileLock | None) -> None:
        import shutil

        with suppress(OSError):
            for stored in (directory / _EXTERNAL_FILES_LIST).read_bytes().split(b"\0"):
                if stored.endswith(TEMPORARY_SUFFIX.encode()):
                    with suppress(OSError):
                        self.from_stored_path(os.fsdecode(stored)).unlink()
        if lock:
            lock.release()
        shutil.rmtree(directory, ignore_errors=True)

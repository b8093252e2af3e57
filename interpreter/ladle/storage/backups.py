"""Backups of the files and table rows that `Save` replaced, which `ladle restore` lists and restores."""

import os
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ladle.errors import ErrorCode, LadleError
from ladle.storage.hashing import hash_file
from ladle.storage.workspace import Workspace, get_timestamp

TABLE_PREFIX = "table://"  # Marks a database table where the catalog has a path. No stored path starts with it.
_TABLE_FILE_NAME = Path("rows.parquet")


class Backup(NamedTuple):
    number: int
    replaced_at: str  # A UTC timestamp.
    original_path: Path
    hash: str
    size: int
    backup_path: Path
    table_label: str | None = None  # Set if this is a table's rows. Then `original_path` is only this text.


def list_backups(workspace: Workspace) -> list[Backup]:
    backups = []
    for number, replaced_at, path, file_hash, size in workspace.query("SELECT * FROM kept ORDER BY number"):
        label = path.removeprefix(TABLE_PREFIX) if path.startswith(TABLE_PREFIX) else None
        original_path = Path(label) if label else workspace.from_stored_path(path)
        backup_path = _get_backup_path(workspace, file_hash, _TABLE_FILE_NAME if label else original_path)
        backups.append(Backup(number, replaced_at, original_path, file_hash, size, backup_path, label))
    return backups


def create_backups(workspace: Workspace, paths: list[Path]) -> list[Path]:
    """Copy `paths` into the workspace, and return the paths of the copies."""
    import shutil

    copies, rows = [], []
    for path in paths:
        temp_copy = workspace.temp_directory / "kept"
        shutil.copy2(path, temp_copy)
        backup_path, file_hash = _store_backup_file(workspace, temp_copy, path)
        copies.append(backup_path)
        rows.append((workspace.to_stored_path(path), file_hash, backup_path.stat().st_size))
    if rows:
        _insert_backups(workspace, rows)
    return copies


def create_table_backup(workspace: Workspace, label: str, dump_path: Path) -> int:
    """Move the temporary file `dump_path`, the rows of the table `label`, among the backups. Return its number."""
    backup_path, file_hash = _store_backup_file(workspace, dump_path, _TABLE_FILE_NAME)
    return _insert_backups(workspace, [(TABLE_PREFIX + label, file_hash, backup_path.stat().st_size)])


def _store_backup_file(workspace: Workspace, temp_path: Path, original_path: Path) -> tuple[Path, str]:
    """Move `temp_path` durably to its backup path, and return that path and the file's hash."""
    sync_file(temp_path)
    file_hash = hash_file(temp_path)
    backup_path = _get_backup_path(workspace, file_hash, original_path)
    backup_path.parent.mkdir(parents=True, exist_ok=True)
    temp_path.replace(backup_path)
    for directory in backup_path.parents[:3]:
        sync_directory(directory)
    return backup_path, file_hash


def _insert_backups(workspace: Workspace, rows: list[tuple[str, str, int]]) -> int:
    """Insert `rows` of stored path, hash and size, and return the number of the last."""
    with workspace.begin_transaction():
        for row in rows:
            workspace.query("INSERT INTO kept (replaced, path, hash, size) VALUES (?, ?, ?, ?)", get_timestamp(), *row)
        return int(workspace.query_value("SELECT last_insert_rowid()"))


def select_backups(workspace: Workspace, numbers: Collection[int]) -> list[Backup]:
    """Return the backups with these `numbers`, which must all exist."""
    backups = {backup.number: backup for backup in list_backups(workspace)}
    if unknown := set(numbers) - backups.keys():
        raise LadleError(
            f"There is no kept file {min(unknown)}.", "To list them: ladle restore", code=ErrorCode.INVALID_ARGUMENT
        )
    return [backups[number] for number in numbers]


def remove_backup_files(workspace: Workspace, backups: Collection[Backup]) -> int:
    """Delete the files of `backups` that the catalog no longer lists, and return the bytes freed."""
    copies = {backup.backup_path for backup in backups} - {backup.backup_path for backup in list_backups(workspace)}
    freed_bytes = 0
    for copy in filter(Path.exists, copies):
        freed_bytes += copy.stat().st_size
        copy.unlink()
        with suppress(OSError):  # The directory may hold the same content under another file name.
            copy.parent.rmdir()
    return freed_bytes


def sync_file(path: Path) -> None:
    """Block until the content of `path` is on the disk."""
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # There, `fsync` leaves the data in the drive's cache.
            import fcntl

            with suppress(OSError):  # Network file systems do not support it.
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    finally:
        os.close(descriptor)


def sync_directory(directory: Path) -> None:
    """Block until the renames in `directory` are on the disk, where the system can open and sync a directory."""
    with suppress(OSError):
        sync_file(directory)


def _get_backup_path(workspace: Workspace, file_hash: str, path: Path) -> Path:
    return workspace.backups_directory / file_hash[:16] / path.name

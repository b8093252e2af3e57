"""The files and database tables that a transaction saves: staged first, then published atomically."""

import ntpath
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.database import DatabaseTransactions
from ladle.plan.names import normalize_name
from ladle.runtime.state import RunState
from ladle.storage.backups import TABLE_PREFIX, create_backups, create_table_backup, sync_directory, sync_file
from ladle.storage.catalog import Catalog
from ladle.storage.hashing import FileHashCache, hash_file, hash_parts
from ladle.storage.output_cache import cache_replaced_output, get_cached_output_path
from ladle.storage.records import FileRecord
from ladle.system_errors import translate_system_errors
from ladle.temporary_names import generate_temporary_name
from ladle.thread_pool import map_in_threads

if TYPE_CHECKING:
    from ladle.runtime.options import RunOptions

_DRIVE = re.compile("[A-Za-z]:")
_MIN_EARLY_SYNC_BYTES = 10_000_000
_MAX_SYNC_THREADS = 8  # A file system commits concurrent syncs together.


def format_path(path: Path) -> str:
    """Return `path` for a message: relative to the working directory if it is inside that, otherwise absolute."""
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else str(path)


def _get_table_entry(table_key: str) -> str:
    """Return the key of a database table's checksum among the catalog's written files."""
    return TABLE_PREFIX + hash_parts(table_key)


def _remove_file(path: Path) -> None:
    """Delete the temporary file `path` if possible. The workspace tries again when it is closed."""
    with suppress(OSError):
        path.unlink()


def _copy_access(source: Path, destination: Path) -> None:
    """Give `destination` the owner, group, permissions and extended attributes of `source`, as far as permitted."""
    import shutil

    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    if hasattr(os, "chown"):  # Windows has none.
        with suppress(OSError):
            os.chown(destination, -1, status.st_gid)
            os.chown(destination, status.st_uid, -1)
    with suppress(OSError):  # FAT and some network file systems have no permissions.
        shutil.copystat(source, destination)  # On Linux, this copies the access control list.
        if destination.stat().st_gid != status.st_gid:
            destination.chmod(mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3)  # The new group gains no access.
    destination.touch()


class StagedOutputs:
    """Writes each file to a temporary sibling of its target, and renames it at commit.

    A dry run stages into the workspace's temporary directory instead, and is never published.
    """

    def __init__(self, catalog: Catalog, hashes: FileHashCache, state: RunState, options: RunOptions) -> None:
        self._catalog = catalog
        self._workspace = catalog.workspace
        self._hashes = hashes
        self._state = state
        self._options = options
        self.staged_files: dict[Path, Path] = {}  # The temporary file of each resolved target.
        self.database_transactions = DatabaseTransactions(
            self._workspace, lambda table_key: catalog.find_written_hash(_get_table_entry(table_key))
        )
        self.stale_files: set[Path] = set()  # The files of groups that have gone, which the steps' notes name.
        # For each workbook that a later step saves: the functions that add the charts of earlier steps to it.
        self.deferred_charts: dict[Path, list[Callable[[Path], object]]] = {}
        self._edited_targets: set[Path] = set()  # The targets whose new content includes parts of their old content.
        self._file_records: dict[Path, FileRecord] = {}
        self._hashed_statuses: dict[Path, os.stat_result] = {}  # Of each target's staged file, when it was hashed.
        self._own_outputs: set[Path] = set()  # The targets whose existing content Ladle wrote.
        self._created_directories: list[Path] = []
        self._rollback_copies: dict[Path, Path | None] = {}  # For each published target: its old file, if any.

    def stage_file(self, target: Path) -> Path:
        """Create and return the temporary file to which the new content of `target` is to be written."""
        target = target.resolve()
        self.validate_target(target)
        if self._options.dry_run:
            staged_path = self._workspace.temp_directory / generate_temporary_name(target.suffix)
        else:
            self._create_directories(target.parent)
            staged_path = self._workspace.create_sibling_temp_path(target)
        try:
            staged_path.touch()
        except OSError as error:
            raise OSError(error.errno, error.strerror, format_path(target)) from None
        if target.exists():
            _copy_access(target, staged_path)
        if superseded_path := self.staged_files.pop(target, None):
            superseded_path.unlink(missing_ok=True)
        self._file_records.pop(target, None)
        self.staged_files[target] = staged_path
        return staged_path

    def stage_edit(self, target: Path, is_own_output: bool = False) -> Path:
        """Like `stage_file`, but the temporary file starts with the latest content of `target`, if it has any.

        Unless `is_own_output`, that content may be a person's work, so the file is backed up whenever it is replaced.
        """
        target = target.resolve()
        self.validate_target(target)
        source = self.staged_files.get(target, target)
        content = source.read_bytes() if source.exists() else b""
        if content and source == target and not (is_own_output and self.is_own_output(target)):
            self._edited_targets.add(target)
        staged_path = self.stage_file(target)
        staged_path.write_bytes(content)
        return staged_path

    def stage_cached_output(self, target: Path, expected_hash: str) -> bool:
        """Stage the output cache's file for `target`, and return whether there is one and it has `expected_hash`."""
        cached_path = get_cached_output_path(self._workspace, target)
        if self._options.dry_run or not cached_path.exists():
            return False
        staged_path = self.stage_file(target)
        try:
            _copy_access(staged_path, cached_path)
            cached_path.replace(staged_path)
        except OSError:  # Another process has moved it.
            return False
        staged_path.touch()
        return self.get_file_record(target).hash == expected_hash

    def validate_target(self, target: Path) -> None:
        """Raise a `LadleError` if the resolved path `target` must not or cannot be written."""
        name, workspace_directory = format_path(target), self._workspace.directory
        output_directory = self._options.output_directory
        if self._is_loaded(target):
            cause = f"{name} was loaded in this run, so Ladle does not overwrite it."
            raise LadleError(cause, "Save under another name.", code=ErrorCode.OUTPUT_CONFLICT)
        if target.is_relative_to(workspace_directory) and not Path.cwd().is_relative_to(workspace_directory):
            cause = f"{name} is inside the workspace, which is Ladle's own."
            raise LadleError(cause, "Save it somewhere else.", code=ErrorCode.INVALID_PATH)
        if output_directory and not target.is_relative_to(output_directory):
            cause = f"{name} is outside {format_path(output_directory)}, where --out keeps every file."
            raise LadleError(cause, code=ErrorCode.INVALID_PATH)
        if sys.platform == "win32" and ntpath.isreserved(f"./{target.name}"):
            cause = f"The name {target.name} is invalid on Windows: it is a device, or has a reserved character."
            raise LadleError(cause, "Save under another name.", code=ErrorCode.INVALID_PATH)
        if (
            sys.platform != "win32"
            and (drive := next(filter(_DRIVE.fullmatch, target.parts), None))
            and not target.parent.exists()
        ):
            cause = f"{name} cannot be saved: this system has no drive {drive}"
            raise LadleError(cause, "Give a path relative to the recipe.", code=ErrorCode.INVALID_PATH)
        if target.exists() and not target.is_file():
            cause = f"{name} is {'a folder' if target.is_dir() else 'not an ordinary file'}."
            raise LadleError(cause, "Give a file name.", code=ErrorCode.INVALID_PATH)
        if target.exists() and not os.access(target, os.W_OK):
            cause = f"{name} is read-only: there is no permission to replace it."
            raise LadleError(cause, code=ErrorCode.PERMISSION_DENIED)
        if parent_file := next((parent for parent in target.parents if parent.is_file()), None):
            cause = f"{name} cannot be saved: {format_path(parent_file)} is a file, not a folder."
            raise LadleError(cause, code=ErrorCode.INVALID_PATH)

    def get_file_record(self, target: Path) -> FileRecord:
        """Return the stored path and the content hash of `target`, whose staged file must be completely written."""
        if target not in self._file_records:
            self._hashed_statuses[target] = self.staged_files[target].stat()
            file_hash = hash_file(self.staged_files[target])
            self._file_records[target] = FileRecord(self._workspace.to_stored_path(target), file_hash)
        return self._file_records[target]

    def finish_file(self, target: Path) -> FileRecord:
        """Return `get_file_record(target)`. A large file is synced meanwhile, which shortens the commit."""
        staged_path = self.staged_files[target]
        if not self._options.dry_run and staged_path.stat().st_size >= _MIN_EARLY_SYNC_BYTES:
            tasks: list[Callable[[], object]] = [partial(sync_file, staged_path), partial(self.get_file_record, target)]
            map_in_threads(lambda task: task(), tasks, len(tasks))
        return self.get_file_record(target)

    def is_own_output(self, path: Path) -> bool:
        """Return whether Ladle wrote the file at `path`, and it is unchanged since."""
        written_hash = self._catalog.find_written_hash(self._workspace.to_stored_path(path))
        return written_hash is not None and written_hash == self._hashes.get_hash(path)

    def prepare_publication(self) -> list[str]:
        """Sync the staged files, and back up the files and rows that would be lost. Return a message per backup."""
        for target in self.deferred_charts:
            raise LadleError(
                f"No step saved {format_path(target)}, so its chart has no workbook.", code=ErrorCode.INVALID_STATE
            )
        if self._options.is_exact_replay:  # Its database writes only serve its own later loads.
            self.database_transactions.rollback()
        map_in_threads(sync_file, list(self.staged_files.values()), _MAX_SYNC_THREADS)
        messages = self._back_up_replaced_files()
        for backup in self.database_transactions.backups:
            number = create_table_backup(self._workspace, backup.label, backup.path)
            messages.append(f"The earlier rows of {backup.label} are kept. To put them back: ladle restore {number}")
        return messages

    def _back_up_replaced_files(self) -> list[str]:
        existing_targets = [target for target in self.staged_files if target.exists()]
        self._own_outputs = set(filter(self.is_own_output, existing_targets)) - self._edited_targets
        targets = [
            target
            for target in existing_targets
            if target not in self._own_outputs and self._hashes.get_hash(target) != self.get_file_record(target).hash
        ]
        backup_paths = create_backups(self._workspace, targets)
        return [
            f"The earlier {format_path(target)} is kept as {format_path(backup_path)}."
            for target, backup_path in zip(targets, backup_paths, strict=True)
        ]

    def publish(self) -> None:
        """Rename the staged files to their targets, and commit the database transactions.

        Call it inside the catalog's transaction. If that fails, `discard` restores the files.
        """
        for target, staged_path in self.staged_files.items():
            record = self.get_file_record(target)
            if target not in self._edited_targets:
                self._catalog.add_written_file(record)
            rollback_copy = self._create_rollback_copy(target) if target.exists() else None
            try:
                self._hashes.rename_file(staged_path, target, record.hash, self._hashed_statuses[target])
            except OSError:  # On Windows, a file that another program has open cannot be replaced.
                if rollback_copy:
                    _remove_file(rollback_copy)
                raise
            self._rollback_copies[target] = rollback_copy
        for directory in {path.parent for path in (*self.staged_files, *self._created_directories)}:
            sync_directory(directory)
        for table_key, checksum in self.database_transactions.checksums.items():
            self._catalog.add_written_file(FileRecord(_get_table_entry(table_key), checksum))
        self._hashes.flush()
        self.database_transactions.commit()

    @contextmanager
    def report_committed_databases(self) -> Iterator[None]:
        """Add a hint to an error raised in the block that names the databases whose commit cannot be rolled back."""
        try:
            with translate_system_errors():
                yield
        except LadleError as error:
            if labels := self.database_transactions.list_committed_labels():
                error.hints += (
                    f"The saves to {format_list(labels)} were committed. No other save took effect, and the steps "
                    "are not recorded. Running them again repeats the committed saves.",
                )
            elif self.database_transactions:
                error.hints += ("No database committed, and no save took effect.",)
            raise

    def finish(self) -> None:
        """After the commit, move the replaced files that Ladle wrote to the output cache, and delete the others."""
        for target, rollback_copy in self._rollback_copies.items():
            if rollback_copy:
                if target in self._own_outputs:
                    cache_replaced_output(self._workspace, rollback_copy, target)
                _remove_file(rollback_copy)

    def discard(self) -> None:
        """Restore any published target, and remove the staged files and the directories created for them."""
        for target, rollback_copy in self._rollback_copies.items():
            with suppress(OSError):
                if rollback_copy:
                    rollback_copy.replace(target)
                else:
                    target.unlink()
        for staged_path in self.staged_files.values():
            _remove_file(staged_path)
        self.database_transactions.rollback()
        for directory in reversed(self._created_directories):
            with suppress(OSError):
                directory.rmdir()

    def _create_rollback_copy(self, target: Path) -> Path:
        import shutil

        rollback_copy = self._workspace.create_sibling_temp_path(target)
        try:
            rollback_copy.hardlink_to(target)
        except OSError:  # FAT and some network file systems have no hard links.
            shutil.copy2(target, rollback_copy)
        return rollback_copy

    def _is_loaded(self, target: Path) -> bool:
        if self._workspace.to_stored_path(target) in self._state.loaded_paths:
            return True
        if not target.exists():
            return False
        # The same file can have another path: a hard link, or another letter case or normalization on macOS.
        has_hard_links, name = target.stat().st_nlink > 1, normalize_name(target.name)
        candidates = (
            self._workspace.from_stored_path(path)
            for path in self._state.loaded_paths
            if has_hard_links or normalize_name(path).endswith(name)
        )
        return any(path.exists() and path.samefile(target) for path in candidates)

    def _create_directories(self, directory: Path) -> None:
        missing_directories = [path for path in (directory, *directory.parents) if not path.exists()]
        for path in reversed(missing_directories):
            path.mkdir(exist_ok=True)
            self._created_directories.append(path)

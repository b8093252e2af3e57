"""Deletes stored tables that can be recomputed, and results that only forgotten runs refer to."""

import sqlite3
from collections.abc import Callable, Collection
from itertools import chain

from ladle.storage.backups import remove_backup_files, select_backups
from ladle.storage.catalog import Catalog
from ladle.storage.hashing import get_build_id
from ladle.storage.integrity import detect_corruption, find_reachable_results
from ladle.storage.output_cache import measure_output_cache
from ladle.system_errors import is_disk_full


def collect_garbage(
    catalog: Catalog, runs: Collection[int], backup_numbers: Collection[int], on_wait: Callable[[], None]
) -> int:
    """Delete `runs`, the backups in `backup_numbers` and all recomputable tables. Return the bytes freed.

    Either all of `runs` and `backup_numbers` are forgotten, or none is.
    `on_wait` is called if another process holds the workspace's lock.
    """
    workspace = catalog.workspace
    with workspace.lock(on_exclusive_wait=on_wait):
        forgotten_runs = {catalog.get_run(number).number for number in runs}
        file_hashes = _find_retained_files(catalog, forgotten_runs)
        forgotten_backups = select_backups(workspace, backup_numbers)
        freed_bytes = measure_output_cache(workspace, remove=True)
        # Delete rows before files: a crash in between leaves orphan files, never missing ones.
        try:
            _delete_unretained_rows(catalog, file_hashes, forgotten_runs, backup_numbers)
        except sqlite3.Error as error:
            if not is_disk_full(error):
                raise
            # On a full disk, make room for the catalog's journal by deleting only what every run can recompute.
            freed_bytes += workspace.remove_files_except(chain(*_find_retained_files(catalog, ()).values()))
            _delete_unretained_rows(catalog, file_hashes, forgotten_runs, backup_numbers)
        with workspace.begin_transaction():
            return freed_bytes + workspace.remove_orphan_files() + remove_backup_files(workspace, forgotten_backups)


def _find_retained_files(catalog: Catalog, forgotten_runs: Collection[int]) -> dict[str, list[str]]:
    """Map the key of each retained result to the hashes of its files, or to [] if they can be deleted."""
    valid_hashes = {
        file_hash
        for file_hash in catalog.workspace.list_table_hashes()
        if not detect_corruption(catalog.workspace.get_table_path(file_hash), file_hash)
    }
    available_keys: set[str] = set()  # Stored, or recomputable from stored results.
    retained: dict[str, list[str]] = {}
    for key, result in find_reachable_results(catalog, forgotten_runs).items():
        file_hashes = catalog.list_file_hashes(key)
        is_stored = bool(file_hashes) and valid_hashes.issuperset(file_hashes)
        is_recomputable = result.derivation is not None and available_keys.issuperset(result.input_keys)
        if is_stored or is_recomputable:
            available_keys.add(key)
        # A result from another build stays stored, because this build might compute other values.
        is_deletable = is_recomputable and (result.build_id == get_build_id() or not is_stored)
        retained[key] = [] if is_deletable else file_hashes
    return retained


def _delete_unretained_rows(
    catalog: Catalog,
    file_hashes: dict[str, list[str]],
    forgotten_runs: Collection[int],
    backup_numbers: Collection[int],
) -> None:
    workspace = catalog.workspace
    with workspace.begin_transaction():
        for run in forgotten_runs:
            workspace.query("DELETE FROM steps WHERE run = ?", run)
            workspace.query("DELETE FROM runs WHERE number = ?", run)
        for number in backup_numbers:
            workspace.query("DELETE FROM kept WHERE number = ?", number)
        for key, files in workspace.query("SELECT key, file FROM results"):
            if key not in file_hashes:
                workspace.query("DELETE FROM results WHERE key = ?", key)
            elif files and not file_hashes[key]:
                workspace.query("UPDATE results SET file = NULL WHERE key = ?", key)
        for table in ("saves", "reruns", "hashes"):
            workspace.query(f"DELETE FROM {table}")
        workspace.query("INSERT INTO cleanings DEFAULT VALUES")

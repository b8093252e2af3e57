"""The fast path for a recipe whose text, inputs and outputs are all unchanged since it last ran.

It runs before the parser or an engine is imported, so keep this module's imports light. `rerun_cache` writes the
entries that it reads.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ladle.errors import LadleError
from ladle.io.path_patterns import expand_globs
from ladle.runtime.recipes import Recipe
from ladle.runtime.settings import Settings
from ladle.storage.background_hashes import BackgroundHashes
from ladle.storage.hashing import FileHashCache, get_build_id, hash_parts
from ladle.storage.rerun_index import RerunEntry, RunSummary, copy_run, find_latest_rerun_entry, find_rerun_entry
from ladle.storage.workspace import Workspace


class RepeatedRun(NamedTuple):
    number: int
    status_lines: list[str]
    summary: RunSummary


def compute_rerun_key(recipe: Recipe, settings: Settings, arguments: Sequence[str]) -> str:
    """Return the hash of all that determines a run of `recipe`, apart from the files that it loads and saves."""
    base_paths = os.getcwd(), os.path.expanduser("~")
    return _hash_path(recipe) + hash_parts(get_build_id(), recipe.text, base_paths, settings.engine, list(arguments))


def _hash_path(recipe: Recipe) -> str:
    return hash_parts(str(recipe.path))


def try_repeat_run(workspace: Workspace, key: str) -> RepeatedRun | None:
    """Copy the run cached under `key` as a new run, or return None if anything changed."""
    with workspace.lock():
        entry, hashes = find_rerun_entry(workspace, key), FileHashCache(workspace)
        if entry is None or not _is_unchanged(entry, workspace, hashes):
            return None
        with workspace.begin_transaction():
            run_number = copy_run(workspace, entry["run"], entry["steps"])
            hashes.flush()
    last_line = f"Nothing has changed since run {entry['run']}, so run {run_number} is the same."
    return RepeatedRun(run_number, [*entry["report"], last_line], entry["summary"])


def start_hashing_inputs(workspace: Workspace, recipe: Recipe) -> BackgroundHashes | None:
    """Start hashing the stored copies of the large files that `recipe` last loaded, if those are unchanged.

    An edit of the recipe verifies them before it reuses their tables.
    """
    with suppress(OSError):
        if entry := find_latest_rerun_entry(workspace, _hash_path(recipe)):
            hashes, stored_hashes = FileHashCache(workspace), set(entry["inputs"])
            paths = [
                workspace.get_table_path(file_hash)
                for path, file_hash in entry["files"]
                if file_hash in stored_hashes and hashes.find_cached_hash(Path(path)) == file_hash
            ]
            return BackgroundHashes(paths) if paths else None
    return None


def _is_unchanged(entry: RerunEntry, workspace: Workspace, hashes: FileHashCache) -> bool:
    try:
        return (
            all(expand_globs(paths, Path(directory)) == matches for paths, directory, matches in entry["patterns"])
            and all(hashes.get_hash(Path(path)) == file_hash for path, file_hash in entry["files"])
            and all(str(Path(path).resolve()) == resolved_path for path, resolved_path in entry["links"])
            and all(hashes.get_hash(workspace.get_table_path(file_hash)) == file_hash for file_hash in entry["inputs"])
        )
    except OSError, LadleError:
        return False

"""Caches the previous file that Ladle saved at each path, so that undoing an edit need not write it again.

The cache is not part of the history: any entry may be missing.
"""

from contextlib import suppress
from pathlib import Path

from ladle.storage.hashing import hash_parts
from ladle.storage.workspace import Workspace


def get_cached_output_path(workspace: Workspace, target: Path) -> Path:
    return workspace.output_cache_directory / hash_parts(workspace.to_stored_path(target))


def cache_replaced_output(workspace: Workspace, replaced_file: Path, target: Path) -> None:
    """Move `replaced_file` into the cache, unless it is on another file system or has another hard link."""
    with suppress(OSError):
        if replaced_file.stat().st_nlink == 1:
            workspace.output_cache_directory.mkdir(exist_ok=True)
            replaced_file.replace(get_cached_output_path(workspace, target))


def evict_cached_output(workspace: Workspace, target: Path) -> None:
    """Delete the entry that a new save to `target` will replace, so that the new file can reuse its disk and memory."""
    with suppress(OSError):
        get_cached_output_path(workspace, target).unlink()


def measure_output_cache(workspace: Workspace, remove: bool = False) -> int:
    """Return the cache's size in bytes, and delete its files if `remove` is true."""
    size = 0
    for path in workspace.output_cache_directory.glob("*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
            if remove:
                path.unlink()
    return size

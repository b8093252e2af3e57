"""The rules for paths that users type, which are the same on every system."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path


def normalize_user_path(path: str) -> str:
    """Turn each backslash of `path` into a slash, and expand a leading `~`.

    `Path.expanduser` would raise for a name like `~draft.csv`.
    """
    return os.path.expanduser(path.replace("\\", "/"))


def create_path_resolver() -> Callable[[str | Path], str]:
    """Return a faster `os.path.realpath` for a list of files: it resolves each of their directories only once."""
    resolve_directory = cache(os.path.realpath)

    def resolve_path(path: str | Path) -> str:
        directory, name = os.path.split(path)
        if os.name == "nt" or name in ("", os.curdir, os.pardir) or os.path.islink(path):  # Windows resolves case too.
            return os.path.realpath(path)
        return os.path.join(resolve_directory(directory), name)

    return resolve_path


def strip_directory(path: Path | str, directory: str) -> str | None:
    """Return `path` relative to `directory`, or None if it is outside. `Path.relative_to` is much slower."""
    text, prefix = f"{path}{os.sep}", directory.removesuffix(os.sep) + os.sep
    if os.path.normcase(text[: len(prefix)]) != os.path.normcase(prefix):
        return None
    return text[len(prefix) : -1] or os.curdir


def make_relative_path(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory` with forward slashes, or absolute if it is on another Windows drive."""
    try:
        return Path(os.path.relpath(path, directory)).as_posix()
    except ValueError:
        return path.as_posix()

"""Path helpers, and rewriting of the paths in a step so that they name the same files from another directory."""

import os
from collections.abc import Callable, Container, Iterable
from pathlib import Path

from msgspec.structs import replace

from ladle.user_paths import make_relative_path, normalize_user_path
from ladle_grammar import ast


def expand_path(path: str, directory: Path) -> Path:
    """Normalize the typed `path` and join it to `directory`."""
    return directory / normalize_user_path(path)


def has_glob(paths: Iterable[str]) -> bool:
    return any(wildcard in path for path in paths for wildcard in "*?")


def is_server(database: ast.DatabaseRef) -> bool:
    """Return whether `database` is given by a URL, a connection string or an environment variable, not by a path."""
    return database.in_environment or "://" in database.address or "=" in database.address


def map_step_paths(step: ast.Step, transform: Callable[[str], str]) -> ast.Step:
    """Return `step` with `transform` applied to each of its file paths."""
    match step:
        case ast.Load(paths):
            return replace(step, paths=tuple(map(transform, paths)))
        case ast.Save() | ast.Plot() if step.path:
            return replace(step, path=transform(step.path))
        case ast.LoadFromDatabase() | ast.SaveToDatabase() if not is_server(step.database):
            return replace(step, database=ast.DatabaseRef(transform(step.database.address)))
    return step


def list_step_paths(step: ast.Step) -> list[str]:
    paths: list[str] = []

    def collect_path(path: str) -> str:
        paths.append(path)
        return path

    map_step_paths(step, collect_path)
    return paths


def is_absolute(path: str) -> bool:
    """Return whether `path` is independent of the working directory: absolute, under `~`, or a URL."""
    return os.path.isabs(normalize_user_path(path)) or "://" in path


def rebase_step_paths(
    step: ast.Step, old_directory: Path, new_directory: Path, absolute_paths: Container[str]
) -> ast.Step:
    """Return `step` with its paths, which are relative to `old_directory`, made relative to `new_directory`.

    `absolute_paths` are templates that a variable makes absolute. They are left unchanged.
    """

    def rebase_path(path: str) -> str:
        if is_absolute(path) or path in absolute_paths:
            return path
        return make_relative_path(expand_path(path, old_directory), new_directory)

    return step if old_directory == new_directory else map_step_paths(step, rebase_path)

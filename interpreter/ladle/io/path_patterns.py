"""Matching of wildcard patterns against directories and archive members. An unchanged rerun imports this.

Names are compared in Unicode NFC, because macOS and its archives store accents as separate code points.
"""

import glob
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from ladle.user_paths import normalize_user_path

type _Entry = os.DirEntry[str] | Path

# What wildcards do not match: Spark's uncommitted output and job files, and the metadata of macOS and Windows.
_IGNORED_NAMES = frozenset(
    {
        "_temporary",
        "_spark_metadata",
        "_SUCCESS",
        "_metadata",
        "_common_metadata",
        "__MACOSX",
        "Thumbs.db",
        "desktop.ini",
    }
)
_LOCK_FILE_PREFIX = "~$"  # Microsoft Office.
_DIGITS = re.compile("([0-9]+)")


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def normalize_accents(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def get_natural_sort_key(label: str) -> tuple[list[list[str | int]], str]:
    """Return a sort key in which digit sequences compare as numbers and case only breaks ties."""
    components = [_DIGITS.split(name) for name in normalize_accents(label).casefold().split("/")]
    return [[int(token) if index % 2 else token for index, token in enumerate(name)] for name in components], label


def resolve_accents(path: Path) -> Path:
    """Return the existing path that differs from `path` only in Unicode normalization, or else `path`."""
    if str(path).isascii() or os.path.lexists(path) or path.parent == path:
        return path
    parent, name = resolve_accents(path.parent), normalize_accents(path.name)
    names = (entry.name for entry in _list_entries(parent) if normalize_accents(entry.name) == name)
    return parent / next(names, path.name)


def to_absolute_path(requested: str, directory: Path) -> Path:
    return resolve_accents((directory / normalize_user_path(requested)).absolute())


def is_pattern(requested: str, directory: Path) -> bool:
    """Return whether `requested` has a wildcard, and no file has that very name."""
    return has_wildcard(requested) and not os.path.lexists(to_absolute_path(requested, directory))


def split_archive_path(requested: str, directory: Path) -> tuple[str, str]:
    """Split `requested` into the path of a zip archive and the pattern of its members, which is "" if it has none."""
    for match in re.finditer(r"(?i)\.zip[/\\](?=.)", requested):
        archive = requested[: match.end() - 1]
        if not os.path.isdir(directory / normalize_user_path(archive)):
            return archive, requested[match.end() :].replace("\\", "/")
    return requested, ""


def split_pattern(pattern: str, directory: Path) -> tuple[Path, Sequence[str], Sequence[str]]:
    """Return the directory to search, the components of `pattern` that name it, and those from the first wildcard."""
    parts = Path(normalize_user_path(pattern)).parts
    index = next(index for index, part in enumerate(parts) if has_wildcard(part))
    return resolve_accents(directory.joinpath(*parts[:index]).absolute()), parts[:index], parts[index:]


def expand_globs(paths: Sequence[str], directory: Path) -> dict[str, str]:
    """Map each file that `paths` name or match, outputs included, to its real path. No file is opened."""
    real_paths: dict[str, str] = {}
    for requested in paths:
        file_path, _ = split_archive_path(requested, directory)
        if is_pattern(file_path, directory):
            root, _, parts = split_pattern(file_path, directory)
            real_paths |= {f"{root}/{label}": path for label, path in find_matching_files(root, parts).items()}
        elif os.path.exists(path := to_absolute_path(file_path, directory)):
            real_paths[str(path)] = os.path.realpath(path)
    return real_paths


def find_matching_files(root: Path, parts: Sequence[str]) -> dict[str, str]:
    """Map the relative path of each file under `root` that matches the path components `parts` to its real path.

    The order is natural. A file that several matches lead to is listed once, under a path without symbolic links if
    there is one.
    """
    real_root = os.path.realpath(root)
    targets = dict(_iter_matches(root, parts, "", frozenset()))
    labels = sorted(targets, key=get_natural_sort_key)
    labels_by_target: dict[str, str] = {}
    for label in labels:
        target = targets[label]
        if target not in labels_by_target or Path(target) == Path(real_root, label):
            labels_by_target[target] = label
    return {label: targets[label] for label in labels if labels_by_target[targets[label]] == label}


def filter_matching_members(names: Sequence[str], pattern: str) -> list[str]:
    """Return those of the archive member paths `names` that match `pattern`, in natural order."""
    is_match, named_parts = _compile_pattern(pattern), set(pattern.split("/"))
    matches = [
        name
        for name in names
        if is_match(name)
        and named_parts >= _IGNORED_NAMES.intersection(name.split("/"))
        and not name.rpartition("/")[2].startswith(_LOCK_FILE_PREFIX)
    ]
    return sorted(matches, key=get_natural_sort_key)


@cache
def _compile_pattern(pattern: str) -> Callable[[str], bool]:
    """Compile `pattern`, in which brackets are literal.

    `*.csv` also matches `JAN.CSV`, as it does on the case-insensitive file systems that produce such names.
    """
    escaped = re.sub(
        r"\.[A-Za-z]+$",
        lambda match: "." + "".join(f"[{letter.lower()}{letter.upper()}]" for letter in match[0][1:]),
        normalize_accents(pattern).replace("[", "[[]"),
    )
    regex = re.compile(glob.translate(escaped, recursive=True, seps="/"), re.IGNORECASE if os.name == "nt" else 0)
    return lambda name: regex.match(normalize_accents(name)) is not None


def _iter_matches(
    directory: Path, parts: Sequence[str], prefix: str, ancestors: frozenset[str]
) -> Iterator[tuple[str, str]]:
    """Yield `prefix` plus the relative path, and the real path, of each match of `parts` in `directory`.

    `ancestors` are the directories that `**` entered, to end a cycle.
    """
    part, *remaining = parts
    real_directory = os.path.realpath(directory)
    if part == "**":
        if not os.path.isdir(directory) or real_directory in ancestors:
            return
        yield from _iter_matches(directory, remaining or ["*"], prefix, ancestors)
        part, remaining, ancestors = "*", list(parts), ancestors | {real_directory}
    for entry in _find_entries(directory, part):
        name = entry.name
        if remaining:
            if _is_directory(entry):
                yield from _iter_matches(directory / name, remaining, f"{prefix}{name}/", ancestors)
        elif not _is_directory(entry) and not name.startswith(_LOCK_FILE_PREFIX):
            is_real = os.name != "nt" and not entry.is_symlink()  # Windows resolves case too.
            yield prefix + name, os.path.join(real_directory, name) if is_real else os.path.realpath(entry)


def _find_entries(directory: Path, part: str) -> Sequence[_Entry]:
    """Return the entries of `directory` that match the path component `part`."""
    if not has_wildcard(part):
        path = directory / resolve_accents(directory / part).name
        return [path] if os.path.lexists(path) else []
    is_match = _compile_pattern(part)
    return [entry for entry in _list_entries(directory) if is_match(entry.name) and entry.name not in _IGNORED_NAMES]


def _is_directory(entry: _Entry) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A cycle of links, or a target that may not be examined.
        return False


def _list_entries(directory: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(directory))
    except OSError:
        return []

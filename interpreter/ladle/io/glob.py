"""Resolution of the paths and glob patterns of a `Load` to input files. This module must not import Polars."""

import os
import stat
from collections.abc import Callable, Mapping, Sequence
from itertools import compress, islice, takewhile
from pathlib import Path

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.fragments import InputFile
from ladle.io.path_patterns import (
    find_matching_files,
    get_natural_sort_key,
    is_pattern,
    split_archive_path,
    split_pattern,
    to_absolute_path,
)
from ladle.plan.names import find_nearest_name
from ladle.suggestions import suggest_replacement, suggest_sentence
from ladle.user_paths import make_relative_path
from ladle_grammar.formatter.expressions import quote_path

_MAX_LISTED_NAMES = 8


def resolve_input_files(
    paths: Sequence[str], directory: Path, is_excluded: Callable[[Path], bool], staged: Mapping[Path, Path]
) -> list[InputFile]:
    """Return the files that `paths` name, relative to `directory`, with patterns expanded in natural order.

    `is_excluded` takes a resolved path and returns whether patterns skip it. `staged` maps the resolved path of a
    file that this run has saved but not committed to its temporary path.
    """
    input_files: list[InputFile] = []
    is_named: list[bool] = []  # For each file: whether its path had no wildcard.
    for requested in paths:
        if "\0" in requested or not requested.strip():
            raise LadleError(
                f'The path "{requested}" is invalid: it is blank or contains a NUL character.',
                code=ErrorCode.INVALID_PATH,
                at=requested,
            )
        file_path, member_pattern = split_archive_path(requested, directory)
        path = to_absolute_path(file_path, directory)
        if staged and (staged_path := staged.get(Path(os.path.realpath(path)))):
            matches = [InputFile(path, path.name, staged_path)]
        elif is_pattern(file_path, directory):
            matches = _expand_pattern(file_path, directory, is_excluded)
        else:
            _check_readable(path, str(file_path), requested)
            matches = [InputFile(path, path.name, path)]
        input_files += [replace(file, member_pattern=member_pattern) for file in matches]
        is_named += [file.path == path for file in matches]
    if len(paths) == 1:
        return input_files
    return _deduplicate_labels(_drop_repeated_matches(input_files, is_named), directory)


def _drop_repeated_matches(input_files: list[InputFile], is_named: list[bool]) -> list[InputFile]:
    """Drop each match of a pattern whose file is also named without a wildcard, or is matched earlier."""
    keys = [(os.path.realpath(file.path), file.member_pattern) for file in input_files]
    loaded, retained = set(compress(keys, is_named)), []
    for file, key, is_file_named in zip(input_files, keys, is_named, strict=True):
        if is_file_named or key not in loaded:
            retained.append(file)
        loaded.add(key)
    return retained


def _expand_pattern(requested: str, directory: Path, is_excluded: Callable[[Path], bool]) -> list[InputFile]:
    """Return the files that match the pattern `requested`, except the excluded ones."""
    root, literal_parts, pattern_parts = split_pattern(requested, directory)
    partitions = list(takewhile(lambda part: "=" in part[1:], reversed(literal_parts)))
    prefix = "".join(f"{part}/" for part in reversed(partitions))
    real_paths = find_matching_files(root, pattern_parts)
    input_files = []
    for label, real_path in real_paths.items():
        path = root / label
        if not is_excluded(path if str(path) == real_path else Path(real_path)):
            input_files.append(InputFile(path, label, path, partition_prefix=prefix))
    if not input_files:
        hint = (
            "It matches only what this recipe saves, which a pattern never loads."
            if real_paths
            else _describe_directory(root)
        )
        raise LadleError(f"No file matches {requested}.", hint, code=ErrorCode.FILE_NOT_FOUND, at=requested)
    for input_file in input_files:
        _check_readable(input_file.path, input_file.label, requested)
    return input_files


def _list_visible_names(directory: Path) -> list[str]:
    return sorted((name for name in os.listdir(directory) if not name.startswith(".")), key=get_natural_sort_key)


def _describe_directory(directory: Path) -> str:
    """Return a hint that lists the contents of `directory`, or says why it cannot be listed."""
    try:
        names = _list_visible_names(directory)
    except PermissionError:
        return f"You have no permission to look in {directory}."
    except OSError:
        return f"There is no folder {directory}."
    return f"The folder {directory} has {format_list(names, max_items=_MAX_LISTED_NAMES) or 'no files'}."


def _check_readable(path: Path, label: str, requested: str) -> None:
    """Raise an error unless `path` is a readable regular file. `requested` is the text that the error points at."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            str(path).encode()  # Raises for a name that is not valid Unicode, which the log and Polars reject.
            os.close(os.open(path, os.O_RDONLY))
            return
    except FileNotFoundError, NotADirectoryError:
        if path.is_symlink():
            cause = f"{label} is a link to {path.readlink()}, which does not exist."
            raise LadleError(cause, "Repair or delete the link.", code=ErrorCode.FILE_NOT_FOUND, at=requested) from None
        raise LadleError(
            f"There is no file {label}.",
            _suggest_file(path, label, requested),
            code=ErrorCode.FILE_NOT_FOUND,
            at=requested,
        ) from None
    except PermissionError:
        hint = "Close any program that has it open, or ask its owner for access."
        raise LadleError(
            f"You have no permission to read {label}.", hint, code=ErrorCode.PERMISSION_DENIED, at=requested
        ) from None
    except OSError as error:
        raise LadleError(
            f"{label} cannot be read: {error.strerror}.", code=ErrorCode.FILE_SYSTEM, at=requested
        ) from None
    if stat.S_ISDIR(mode):
        wildcard = "*" if any(entry.is_file() for entry in path.glob("[!._]*.*")) else "**/*"
        suffixes = [entry.suffix for entry in islice(path.glob(f"{wildcard}.*"), 1000) if entry.is_file()] or [".csv"]
        pattern = f"{label.rstrip('/')}/{wildcard}{max(sorted(set(suffixes)), key=suffixes.count)}"
        raise LadleError(
            f"{label} is a folder.",
            suggest_sentence("To load its files, type: {}", f'Load the files "{pattern}"'),
            code=ErrorCode.INVALID_PATH,
            at=requested,
        )
    raise LadleError(
        f"{label} is a pipe or a device, not a file.",
        "Write its data to a file first.",
        code=ErrorCode.INVALID_PATH,
        at=requested,
    )


def _suggest_file(path: Path, label: str, requested: str) -> str:
    try:
        nearest_name = find_nearest_name(path.name, _list_visible_names(path.parent))
    except OSError:
        nearest_name = None
    return (
        suggest_replacement("Did you mean {}?", requested, quote_path(Path(label).with_name(nearest_name).as_posix()))
        if nearest_name and nearest_name != path.name
        else _describe_directory(path.parent)
    )


def _deduplicate_labels(input_files: list[InputFile], directory: Path) -> list[InputFile]:
    """If different files share a label, label every file with its path relative to `directory`."""
    if len({input_file.label for input_file in input_files}) >= len({input_file.path for input_file in input_files}):
        return input_files
    return [replace(file, label=make_relative_path(file.path, directory)) for file in input_files]

"""Extraction of the tables in a zip archive. A member's name is only a label, never a path that is written."""

import shutil
import zlib
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.decompression import check_unpacked_size
from ladle.io.fragments import InputFile, make_temp_path
from ladle.io.path_patterns import filter_matching_members, has_wildcard
from ladle.limits import MAX_ARCHIVE_MEMBERS
from ladle.notes import Note, NoteKind
from ladle.suggestions import suggest_sentence
from ladle_grammar.ast.loading import WORKBOOK_SUFFIXES

_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".psv", ".json", ".jsonl", ".ndjson", ".parquet", ".parq", ".pq"),
    *WORKBOOK_SUFFIXES,
)
_TEXT_SUFFIXES = (".txt", ".dat")  # Beside a table, such a file is usually a readme.
_ENCRYPTED_FLAG = 1
_MAX_LISTED_NAMES = 5
_UNPACK_HINT = "Unpack it with another program, and load its files."


def extract_members(archive: InputFile, engine: Engine, *, is_only_input: bool) -> tuple[list[InputFile], list[Note]]:
    """Extract the members that `archive.member_pattern` matches or, without a pattern, the archive's one table."""
    try:
        with ZipFile(archive.content_path) as zip_file:
            members = _index_members(zip_file, archive.label)
            names, notes = _select_members(archive, list(members))
            unpacked_bytes = sum(members[name].file_size for name in names)
            check_unpacked_size(archive.label, archive.content_path.stat().st_size, unpacked_bytes, _UNPACK_HINT)
            prefix = "" if is_only_input else f"{archive.label}/"
            return [
                InputFile(Path(name), prefix + name, _extract_member(zip_file, members[name], archive.label, engine))
                for name in names
            ], notes
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise LadleError(
            f"{archive.label} is damaged, or is not a zip archive ({error}).",
            "Get a new copy of it.",
            code=ErrorCode.MALFORMED_FILE,
        ) from None


def _index_members(zip_file: ZipFile, label: str) -> dict[str, ZipInfo]:
    """Return the files of the archive by relative path. Of entries with one path, the last replaces the others."""
    if len(zip_file.infolist()) > MAX_ARCHIVE_MEMBERS:
        raise LadleError(
            f"{label} has {len(zip_file.infolist()):,} entries, and Ladle takes at most {MAX_ARCHIVE_MEMBERS:,}.",
            _UNPACK_HINT,
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    members = {}
    for member in zip_file.infolist():
        path = member.filename.replace("\\", "/")  # PowerShell 5 writes backslashes.
        if ".." in path.split("/"):
            raise LadleError(
                f'{label} has the entry "{path}", which leads out of the archive.',
                "Do not unpack it. Get a new copy from its source.",
                code=ErrorCode.INVALID_PATH,
            )
        if not path.endswith("/"):
            members[str(PurePosixPath(path.lstrip("/")))] = member
    return members


def _select_members(archive: InputFile, names: list[str]) -> tuple[list[str], list[Note]]:
    visible = filter_matching_members(names, "**")
    contents_hint = f"It has {format_list(visible, max_items=_MAX_LISTED_NAMES) or 'no files'}."
    if pattern := archive.member_pattern:
        if matches := filter_matching_members(names, pattern):
            return matches, []
        verb = "matches" if has_wildcard(pattern) else "is named"
        cause, hints = f"No file in {archive.label} {verb} {pattern}.", [contents_hint]
        if broader := next(filter(partial(filter_matching_members, names), (f"**/{pattern}", f"{pattern}/*")), None):
            hints.append(suggest_sentence("To look in its folders, type: {}", f'Load "{archive.label}/{broader}"'))
        raise LadleError(cause, *hints, code=ErrorCode.FILE_NOT_FOUND)
    tables = _filter_by_suffix(visible, _TABLE_SUFFIXES) or _filter_by_suffix(visible, _TEXT_SUFFIXES) or visible
    if not tables:
        raise LadleError(f"{archive.label} is empty: it has no files.", code=ErrorCode.EMPTY_FILE)
    if len(tables) > 1:
        wildcard = "**/*" if any("/" in name for name in tables) else "*"
        raise LadleError(
            f"{archive.label} holds more than one table: {format_list(tables, max_items=_MAX_LISTED_NAMES)}.",
            suggest_sentence("For one, type: {}", f'Load "{archive.label}/{tables[0]}"'),
            suggest_sentence(
                "For all, type: {}", f'Load the files "{archive.label}/{wildcard}{PurePosixPath(tables[0]).suffix}"'
            ),
            code=ErrorCode.AMBIGUOUS_INPUT,
        )
    others = format_list([name for name in visible if name != tables[0]], max_items=_MAX_LISTED_NAMES)
    message = f"Loaded {tables[0]} of {archive.label}, and not {others}."
    return tables, [Note(NoteKind.SKIPPED_FILES, message)] if others else []


def _filter_by_suffix(names: list[str], suffixes: tuple[str, ...]) -> list[str]:
    return [name for name in names if name.lower().removesuffix(".gz").endswith(suffixes)]


def _extract_member(zip_file: ZipFile, member: ZipInfo, label: str, engine: Engine) -> Path:
    if member.filename.lower().endswith(".zip"):
        cause = f"{member.filename} is an archive inside the archive {label}."
        raise LadleError(cause, _UNPACK_HINT, code=ErrorCode.UNSUPPORTED)
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise LadleError(f"{label} is locked with a password.", _UNPACK_HINT, code=ErrorCode.UNSUPPORTED)
    # With any other method, `zipfile` expands a block in memory without a bound, whatever size the member declares.
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise LadleError(
            f"{label} uses compression method {member.compress_type}, and Ladle reads only Deflate.",
            _UNPACK_HINT,
            code=ErrorCode.UNSUPPORTED,
        )
    path = make_temp_path(engine, ".member")
    with zip_file.open(member) as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)
    return path

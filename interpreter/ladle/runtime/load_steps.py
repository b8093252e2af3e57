"""The executor of the load steps. Every loaded table is stored, so that history never depends on its source.

The readers are imported inside functions, so that a load whose result is reused imports no reader.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from ladle.compiler.literals import PLACEHOLDER
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.fragments import InputFile, LoadResult
from ladle.io.glob import resolve_input_files
from ladle.notes import Note, NoteKind
from ladle.plan.names import find_name, quote_identifier
from ladle.redaction import redact_address
from ladle.runtime.fingerprints import compute_fingerprint
from ladle.runtime.output_filter import OutputFilter
from ladle.runtime.paths import has_glob
from ladle.runtime.source_snapshots import Snapshot
from ladle.runtime.staged_outputs import format_path
from ladle.runtime.step_context import StepContext, StepOutcome
from ladle.runtime.step_executor import run_executor
from ladle.runtime.step_info import AnyLoad, get_default_name
from ladle.storage.hashing import hash_parts
from ladle.storage.records import FileRecord
from ladle.user_paths import create_path_resolver
from ladle_grammar import ast
from ladle_grammar.formatter.statements import format_step


class _StoredInput(NamedTuple):
    """The result key of a loaded table, the files that it came from, and the outputs that its glob excluded."""

    key: str
    files: tuple[FileRecord, ...] = ()
    excluded_paths: Sequence[Path] = ()


@run_executor.register
def execute_load(step: AnyLoad, context: StepContext) -> StepOutcome:
    session = context.session
    name = step.name or get_default_name(step)
    paths = _interpolate_source_paths(step, context)
    with _explain_unset_variables(paths):
        stored = _reuse_previous_load(context, paths) or _read_source(step, context, paths)
    output = context.state.make_next_version(name, stored.key)
    notes: list[Note | str] = []
    excluded_paths: Sequence[Path] = ()
    if has_glob(paths) or stored.excluded_paths:
        excluded_paths = (*context.request.excluded_paths, *stored.excluded_paths)
    if stored.excluded_paths:
        names = format_list(map(format_path, stored.excluded_paths), max_items=3)
        notes.append(Note(NoteKind.SKIPPED_FILES, f"Left out {names}, which these steps save."))
    notes += session.results.describe(output).notes
    return StepOutcome(
        status_line=context.describe_version(output),
        completed_step=replace(step, name=name),
        output=output,
        paths=paths,
        loaded_files=stored.files,
        excluded_paths=tuple(dict.fromkeys(map(session.workspace.to_stored_path, excluded_paths))),
        notes=notes,
    )


def _interpolate_source_paths(step: AnyLoad, context: StepContext) -> tuple[str, ...]:
    """Return the file paths of `step`, or its database address if that has placeholders and is no URL."""
    if isinstance(step, ast.Load):
        return tuple(map(context.interpolate_path, step.paths))
    if isinstance(step, ast.LoadFromDatabase):
        address = step.database.address
        if PLACEHOLDER.search(address) and "://" not in address:
            return (redact_address(context.interpolate_path(address)),)
    return ()


@contextmanager
def _explain_unset_variables(paths: Sequence[str]) -> Iterator[None]:
    """Add a hint to an error about one of `paths` that still has a placeholder.

    Braces are valid in a file name, so an unset variable is reported only once the load has failed.
    """
    try:
        yield
    except LadleError as error:
        if error.at in paths and (match := PLACEHOLDER.search(str(error.at))):
            error.hints += (f"No variable {match[1]} is set, so {match[0]} was taken as part of the name.",)
        raise


def _reuse_previous_load(context: StepContext, paths: tuple[str, ...]) -> _StoredInput | None:
    """Return the stored table of a re-executed load, unless its paths changed or a reload was requested."""
    record = context.request.previous_record
    if not record or not record.output or record.paths != paths or context.request.reload:
        return None
    if context.options.recompute:
        context.session.get_table(record.output)  # Raises if the stored file is missing or corrupt.
    return _StoredInput(record.output.key, record.loaded_files)


def _read_source(step: AnyLoad, context: StepContext, paths: tuple[str, ...]) -> _StoredInput:
    match step:
        case ast.Load():
            return _load_files(step, context, paths)
        case ast.LoadFromDatabase():
            return _load_database(step, context)
        case ast.LoadFrame():
            return _load_frame(step, context)


def _load_files(step: ast.Load, context: StepContext, paths: tuple[str, ...]) -> _StoredInput:
    session, request = context.session, context.request
    output_filter = OutputFilter(context)
    if session.watcher:
        session.watcher.add_inputs(paths, request.directory)

    def is_excluded(path: Path) -> bool:
        return session.workspace.contains_path(path) or output_filter.should_exclude(path)

    input_files = resolve_input_files(paths, request.directory, is_excluded, context.outputs.staged_files)
    snapshots: list[Snapshot] = []
    try:
        snapshots.extend(session.snapshots.start_snapshot(file.content_path) for file in input_files)
        return _load_snapshots(step, context, input_files, snapshots)._replace(
            excluded_paths=output_filter.excluded_paths
        )
    finally:
        session.snapshots.discard(snapshots)


def _load_snapshots(
    step: ast.Load, context: StepContext, input_files: Sequence[InputFile], snapshots: Sequence[Snapshot]
) -> _StoredInput:
    session, request = context.session, context.request
    if any(snapshot.is_new for snapshot in snapshots):
        import_module("ladle.io.loader")  # While the files are copied.
    file_hashes = [snapshot.wait_for_hash() for snapshot in snapshots]
    resolve_path = create_path_resolver()
    file_records = tuple(
        FileRecord(session.workspace.to_stored_path(resolve_path(file.path)), file_hash)
        for file, file_hash in zip(input_files, file_hashes, strict=True)
    )
    if request.logged_read_options:
        step = replace(step, reading=_merge_read_options(request.logged_read_options, step.reading))
    # The key has the files' labels and content, but not their paths or the dataset's name.
    normalized_sentence = format_step(replace(step, paths=("files",), name=None))
    key = context.compute_key(normalized_sentence, [file.cache_label for file in input_files], file_hashes)
    if context.options.recompute or not session.results.is_stored(key):
        from ladle.io.loader import load_files

        load = partial(load_files, step, engine=session.engine)
        load_result = session.snapshots.load_snapshots(input_files, snapshots, load)
        session.results.add_input(key, load_result)
    return _StoredInput(key, file_records)


def _merge_read_options(logged: ast.ReadOptions, explicit: ast.ReadOptions) -> ast.ReadOptions:
    """Return `logged`, overridden by each field of `explicit` that differs from its default."""
    defaults = asdict(ast.ReadOptions())
    return replace(logged, **{field: value for field, value in asdict(explicit).items() if value != defaults[field]})


def _load_database(step: ast.LoadFromDatabase, context: StepContext) -> _StoredInput:
    from ladle.io.database import load_from_database, resolve_sqlite_path

    session, directory = context.session, context.request.directory
    step = replace(step, database=replace(step.database, address=context.interpolate_path(step.database.address)))
    path = resolve_sqlite_path(step.database, directory)
    if path and session.watcher:
        session.watcher.add_database(path)
    load_result = load_from_database(step, directory, session.engine, context.outputs.database_transactions)
    files = (FileRecord(session.workspace.to_stored_path(path.resolve()), ""),) if path else ()
    return _StoredInput(_add_by_fingerprint(context, load_result), files)


def _load_frame(step: ast.LoadFrame, context: StepContext) -> _StoredInput:
    frames = context.session.frames
    if (name := find_name(step.frame, frames)) is None:
        raise LadleError(
            f"Python has handed over no data frame {quote_identifier(step.frame)}.",
            f"Pass it to ladle.run in datasets=, or give a file with --input {step.name or step.frame}=FILE.",
            at=step.frame,
            code=ErrorCode.UNKNOWN_DATASET,
        )
    return _StoredInput(_add_by_fingerprint(context, frames[name]()))


def _add_by_fingerprint(context: StepContext, load_result: LoadResult) -> str:
    """Store a table that has no file to hash under a key made from its values, and return that key."""
    session = context.session
    fingerprint = compute_fingerprint(session.engine, load_result.table, is_input=True, is_small=False)
    key = hash_parts(fingerprint, repr(load_result.table.schema), tuple(map(str, load_result.notes)))
    if not session.results.is_stored(key):
        session.results.add_input(key, load_result, fingerprint)
    return key

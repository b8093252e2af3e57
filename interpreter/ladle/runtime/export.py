"""Exports a run as a self-contained recipe or log."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from pathlib import Path

from ladle.errors import ErrorCode, LadleError
from ladle.io.path_patterns import expand_globs
from ladle.plan.names import normalize_name, quote_identifier
from ladle.runtime.paths import has_glob, rebase_step_paths
from ladle.runtime.session import Session
from ladle.runtime.step_request import SourceStatement
from ladle.runtime.version_resolution import pin_ref
from ladle.storage.records import FileRecord, StepRecord, Version
from ladle.storage.yaml_log import LOG_FORMAT, Log, LoggedFile, LoggedStep, LoggedVersion
from ladle.user_paths import make_relative_path
from ladle.version import __version__
from ladle_grammar import ast
from ladle_grammar.ast.traversal import rewrite_nodes
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.parser import split_statements


def export_recipe(session: Session, directory: Path, target: Version | None = None) -> str:
    """Return the current run's steps, or only those that `target` depends on, with paths relative to `directory`."""
    records = session.state.records
    if target and target.run:
        records = session.catalog.list_steps(session.catalog.get_run(target.run).number)
        target = Version(target.name, target.number, target.key)
    if not records:
        raise LadleError("This run has no steps yet.", code=ErrorCode.INVALID_STATE)
    created_names = {normalize_name(record.output.name) for record in records if record.output}
    export_step = partial(_export_recipe_step, session, directory, created_names)
    steps = _export_dependencies(session, records, target, export_step) if target else map(export_step, records)
    return "".join(map(_format_recipe_line, steps))


def export_log(session: Session, records: Sequence[StepRecord], directory: Path, complete: bool = False) -> Log:
    """Return the log of `records`, with paths relative to `directory`.

    With `complete`, the fingerprints that large tables lack are computed for those that were loaded, saved, or read
    from another run.
    """
    steps = (
        _export_log_step(session, record, step_number, directory, complete)
        for step_number, record in enumerate(records, 1)
    )
    return Log(LOG_FORMAT, __version__, tuple(steps))


def _export_log_step(
    session: Session, record: StepRecord, step_number: int, directory: Path, complete: bool
) -> LoggedStep:
    workspace, results = session.workspace, session.results

    def export_version(version: Version, is_output: bool, needs_fingerprint: bool) -> LoggedVersion:
        result = results.describe(version)
        columns = {name: str(data_type) for name, data_type in result.schema.items()} if is_output else None
        fingerprint = result.fingerprint if is_output or needs_fingerprint else None
        if complete and needs_fingerprint:
            fingerprint = results.get_fingerprint(version)
        checksums = (result.checksums or None) if is_output else None
        return LoggedVersion(
            version.name, version.number, result.row_count, version.run, columns, fingerprint, checksums
        )

    def export_path(stored_path: str) -> str:
        return make_relative_path(workspace.from_stored_path(stored_path), directory)

    def export_files(files: Iterable[FileRecord]) -> tuple[LoggedFile, ...]:
        return tuple(LoggedFile(export_path(file.path), file.hash) for file in files if file.hash)

    is_load = not record.inputs
    read_options = results.describe(record.output).read_options if record.output and is_load else None
    sentence = record.sentence
    if workspace.from_stored_path(record.directory) != directory:
        sentence = format_step(_parse_rebased_step(session, record, sentence, directory))
    recipe_path = workspace.from_stored_path(record.origin) if record.origin else None
    return LoggedStep(
        step=step_number,
        sentence=sentence,
        inputs=tuple(
            export_version(version, is_output=False, needs_fingerprint=bool(record.saved_files or version.run))
            for version in record.inputs
        ),
        output=export_version(record.output, is_output=True, needs_fingerprint=is_load) if record.output else None,
        read_options=read_options if read_options != ast.ReadOptions() else None,
        loaded_files=export_files(record.loaded_files),
        saved_files=export_files(record.saved_files),
        notes=record.notes,
        recipe=make_relative_path(recipe_path, directory) if recipe_path and recipe_path.is_file() else None,
        excluded_paths=tuple(map(export_path, record.excluded_paths)),
    )


def _format_recipe_line(step: ast.Step) -> str:
    text = format_step(step)
    # Only a value from `--set` or from Python can contain a line break.
    if [statement.text for statement in split_statements(text)] != [text]:
        cause = f"A recipe cannot hold the line break in: {text[:100]}"
        raise LadleError(cause, "Save the log instead, or change that step.", code=ErrorCode.INVALID_ARGUMENT)
    return text + "\n"


def _export_recipe_step(
    session: Session, directory: Path, created_names: Container[str], record: StepRecord
) -> ast.Step:
    """Return the step of `record` with its references as typed.

    A name that resolved to another run stays pinned if it is in `created_names`: unpinned, it would resolve to this
    run's own result.
    """
    step = _parse_rebased_step(session, record, record.unpinned_sentence or record.sentence, directory)
    pins = {
        ref: pin_ref(ref, version)
        for ref, version in zip(step.get_input_refs(), record.inputs, strict=True)
        if ref and ref.run is None and version.run and normalize_name(version.name) in created_names
    }
    return rewrite_nodes(step, ast.DatasetRef, lambda ref: pins.get(ref, ref))


def _parse_rebased_step(session: Session, record: StepRecord, sentence: str, directory: Path) -> ast.Step:
    """Parse `sentence`, a form of `record`'s step, and make its paths relative to `directory`."""
    step = SourceStatement(sentence, "the log").parse_step()
    old_directory = session.workspace.from_stored_path(record.directory)
    return rebase_step_paths(step, old_directory, directory, record.absolute_paths)


def _export_dependencies(
    session: Session, records: Sequence[StepRecord], target: Version, export_step: Callable[[StepRecord], ast.Step]
) -> list[ast.Step]:
    """Return the steps that `target` needs, with versions renumbered and a `Use` wherever the current one differs."""
    steps: list[ast.Step] = []
    new_numbers: dict[Version, int] = {}
    latest_versions: dict[str, Version] = {}  # What each unqualified name resolves to in the exported recipe.
    version_counts: Counter[str] = Counter()
    current: Version | None = None

    def make_ref(version: Version) -> ast.DatasetRef:
        if version.run:
            return ast.DatasetRef(version.name, version.number, version.run)
        is_latest = latest_versions.get(version.name) == version
        return ast.DatasetRef(version.name, None if is_latest else new_numbers[version])

    required_records = _find_required_records(records, target, ())
    # A glob excludes the files that its own recipe saves, so the saves of files that it matches must stay.
    if matched_paths := _find_glob_matches(session, required_records):
        required_records = _find_required_records(records, target, matched_paths)
    for record in required_records:
        step = export_step(record)
        inputs = dict(zip(step.get_input_refs(), record.inputs, strict=True))
        if None in inputs and inputs[None] != current:
            current = inputs[None]
            steps.append(ast.Use(make_ref(current)))
        new_refs = {ref: ref if version.run else make_ref(version) for ref, version in inputs.items()}
        steps.append(rewrite_nodes(step, ast.DatasetRef, new_refs.__getitem__))
        if record.renamed_from:
            latest_versions.pop(record.renamed_from, None)
        if output := record.output:
            version_counts[output.name] += 1
            new_numbers[output] = version_counts[output.name]
            latest_versions[output.name] = output
        current = record.output or record.selected or current
    return steps


def _find_glob_matches(session: Session, records: Sequence[StepRecord]) -> set[str]:
    """Return the stored path of each file that a glob in `records` matches now."""
    workspace, paths = session.workspace, set[str]()
    for record in records:
        if record.loaded_files and has_glob(record.paths):
            matches = expand_globs(record.paths, workspace.from_stored_path(record.directory))
            paths.update(map(workspace.to_stored_path, matches.values()))
    return paths


def _find_required_records(records: Sequence[StepRecord], target: Version, paths: Iterable[str]) -> list[StepRecord]:
    """Return the records that create `target` or save `paths`, their dependencies, and the checks on those."""
    required_versions, required_variables, required_paths = {target}, set[str](), set(paths)
    required_records = []
    for record in reversed(records):
        variable_name = record.variable.name if record.variable else None
        saved_paths = {file.path for file in record.saved_files}
        selects_from_other_run = record.selected is not None and record.selected.run is not None
        if (
            record.output in required_versions
            or (selects_from_other_run and record.selected in required_versions)
            or variable_name in required_variables
            or not saved_paths.isdisjoint(required_paths)
            or _is_check_of(record, required_versions)
        ):
            required_records.append(record)
            required_versions.update(record.inputs)
            if variable_name:
                required_variables.discard(variable_name)
            required_variables.update(record.variables_read)
            required_paths -= saved_paths
            required_paths.update(file.path for file in record.loaded_files)
    if not required_records:
        cause = f"No step of this run makes {quote_identifier(target.name)}."
        raise LadleError(cause, code=ErrorCode.UNKNOWN_DATASET)
    return required_records[::-1]


def _is_check_of(record: StepRecord, versions: Container[Version]) -> bool:
    if not record.inputs or record.inputs[0] not in versions:
        return False
    return SourceStatement(record.sentence, "the log").parse_step().effect is ast.Effect.CHECKS

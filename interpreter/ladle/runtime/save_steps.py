"""The executors of the steps that write files. Nothing is published before the commit.

The writers are imported inside functions, so that a save whose files are reused imports no writer.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ladle.column_selectors import expand_step_selectors
from ladle.compiler.context import CompileContext
from ladle.compiler.literals import interpolate_variables
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.notes import Note, NoteKind
from ladle.plan.names import find_name, normalize_name, quote_identifier
from ladle.runtime.paths import expand_path
from ladle.runtime.staged_outputs import format_path
from ladle.runtime.step_context import StepContext, StepOutcome
from ladle.runtime.step_executor import run_executor
from ladle.storage.output_cache import evict_cached_output
from ladle.storage.records import FileRecord, SaveRecord
from ladle.storage.saved_files import list_saved_paths
from ladle.storage.writeback import write_back_early
from ladle.temporary_names import generate_temporary_name
from ladle_grammar import ast
from ladle_grammar.ast.formatting import quote_path

_MAX_LISTED_STALE_FILES = 10
_MIN_LARGE_SAVE_ROWS = 100_000

type _StageFile = Callable[[Path], Path]  # Takes a target, and returns the temporary path to write in its stead.


@run_executor.register
def execute_save(step: ast.Save, context: StepContext) -> StepOutcome:
    step = expand_step_selectors(step, lambda _: context.session.results.describe(context.inputs[0]).schema, [])
    description = _describe_inputs(context)
    for column in step.file_for_each:
        if find_name(column, context.state.variables):
            cause = f"{quote_identifier(column)} is both a column and a variable."
            raise LadleError(cause, "Rename one of them.", at=column, code=ErrorCode.DUPLICATE_NAME)

    def write_tables(path: str, stage_file: _StageFile) -> Sequence[Note | str]:
        from ladle.io.saver import save_files

        session, names = context.session, [version.name for version in context.inputs]
        datasets = {
            version.name if names.count(version.name) == 1 else str(version): session.results.get_dataset(version)
            for version in context.inputs
        }
        tables = {name: dataset.table for name, dataset in datasets.items()}
        presentations = {name: dataset.presentation for name, dataset in datasets.items()}
        constants = context.constants if step.title else {}
        texts = {name: interpolate_variables(f"{{{name}}}", constants, session.engine) for name in constants}
        return save_files(
            step, path, tables, context.request.directory, session.engine, stage_file, presentations, texts
        )

    stage_edit = None if step.sheet is None else context.outputs.stage_edit
    return _save_files(context, step.path, description, write_tables, stage_edit)


@run_executor.register
def execute_plot(step: ast.Plot, context: StepContext) -> StepOutcome:
    session = context.session
    (version,) = context.inputs

    template = step.path or ""
    path = context.interpolate_path(template)
    target, suffix = expand_path(path, context.request.directory).resolve(), Path(path).suffix.lower()

    def draw_plot(staged_path: Path) -> list[Note]:
        compile_context = CompileContext(
            session.engine, {None: session.results.get_dataset(version)}, context.constants
        )
        session.plotter(step, compile_context, staged_path, suffix)
        return compile_context.notes

    stage_edit = None
    if suffix == ".xlsx":
        if session.workspace.to_stored_path(target) not in context.state.saved_hashes:
            notes = _defer_chart(context, target, draw_plot)
            return StepOutcome(status_line=f"A plot of {version} will be saved in {path}", paths=(path,), notes=notes)
        stage_edit = partial(context.outputs.stage_edit, is_own_output=True)
    description = f"a plot of {version}"
    return _save_files(context, template, description, lambda _, stage_file: draw_plot(stage_file(target)), stage_edit)


def _defer_chart(context: StepContext, target: Path, draw_plot: Callable[[Path], list[Note]]) -> list[Note]:
    """Have the later step that saves the workbook `target` call `draw_plot`. Raise if there is no such step."""
    planned_targets = (
        expand_path(context.interpolate_path(request.step.path), request.directory).resolve()
        for request in context.options.planned_steps
        if isinstance(request.step, ast.Save)
    )
    if target not in planned_targets:
        raise LadleError(
            f"This run does not save {format_path(target)}, so there is no workbook to add the chart to.",
            f"First: Save as {quote_path(context.step.output_path or '')}",
            at=context.step.output_path,
            code=ErrorCode.INVALID_STATE,
        )
    trial_path = context.session.workspace.temp_directory / generate_temporary_name(target.suffix)
    trial_path.touch()
    notes = draw_plot(trial_path)  # An error belongs to this step, not to the later one.
    context.outputs.deferred_charts.setdefault(target, []).append(draw_plot)
    return notes


def skip_save(context: StepContext) -> StepOutcome:
    """Return the outcome of a save step that writes nothing. Its file has no hash."""
    path = context.step.output_path
    files = (FileRecord(context.interpolate_path(path), ""),) if path else ()
    return StepOutcome(status_line=f"Run will save {_describe_inputs(context)}.", saved_files=files)


def _describe_inputs(context: StepContext) -> str:
    describe = context.session.results.describe
    return format_list(f"{version} ({format_count(describe(version).row_count, 'row')})" for version in context.inputs)


def _save_files(
    context: StepContext,
    template: str,
    description: str,
    write: Callable[[str, _StageFile], Sequence[Note | str]],
    stage_edit: _StageFile | None = None,
) -> StepOutcome:
    """Save to the path `template` by calling `write`, unless the files of an identical save can be reused.

    A step that edits a file passes `stage_edit`. Its output depends on that file, so it is never reused.
    """
    targets: list[Path] = []
    writeback = ExitStack()
    row_count = sum(context.session.results.describe(version).row_count for version in context.inputs)

    def stage_file(target: Path) -> Path:
        targets.append(target.resolve())
        try:
            staged_path = (stage_edit or context.outputs.stage_file)(target)
        except LadleError as error:
            error.at = template
            raise
        if len(targets) == 1 and row_count >= _MIN_LARGE_SAVE_ROWS and not context.options.dry_run:
            evict_cached_output(context.session.workspace, targets[0])
            writeback.enter_context(write_back_early(staged_path))
        return staged_path

    path = context.interpolate_path(template)
    resolved_path = expand_path(path, context.request.directory).resolve()
    key = context.compute_key(context.format_pinned_sentence(context.step), path, str(resolved_path))
    is_reusable = not (stage_edit or context.outputs.deferred_charts)
    record = _reuse_previous_save(context, key) if is_reusable else None
    if record is None:
        with writeback:
            notes = write(path, stage_file)
        for target in targets:
            for draw_plot in context.outputs.deferred_charts.pop(target, ()):
                draw_plot(context.outputs.staged_files[target])
        record = SaveRecord(tuple(map(context.outputs.finish_file, targets)), tuple(map(str, notes)))
    workspace = context.session.workspace
    names = format_list((format_path(workspace.from_stored_path(file.path)) for file in record.files), max_items=3)
    is_grouped = isinstance(context.step, ast.Save) and context.step.file_for_each
    stale_notes = _describe_stale_files(context, path, record) if is_grouped else []
    return StepOutcome(
        status_line=f"Saved {description} as {names or 'no file'}",
        save_records={key: record} if is_reusable else {},
        paths=(path,),
        saved_files=record.files,
        notes=(*record.notes, *stale_notes),
    )


def _describe_stale_files(context: StepContext, path: str, record: SaveRecord) -> list[Note]:
    """Name the existing files that earlier saves to the template `path` wrote, for groups that `record` lacks."""
    workspace = context.session.workspace
    earlier_paths = list_saved_paths(workspace, path, workspace.to_stored_path(context.request.directory))
    current_paths = {workspace.from_stored_path(file.path) for file in record.files}
    stale_paths = {workspace.from_stored_path(stored) for stored in earlier_paths} - current_paths
    stale_paths = set(filter(Path.is_file, stale_paths - context.outputs.staged_files.keys()))
    if stale_paths:
        # On a case-insensitive file system, `west.csv` may be the file that `West.csv` replaces.
        by_name = {normalize_name(str(current)): current for current in current_paths if current.exists()}
        stale_paths = {
            stale
            for stale in stale_paths
            if not ((twin := by_name.get(normalize_name(str(stale)))) and twin.samefile(stale))
        }
    if not stale_paths:
        return []
    context.outputs.stale_files |= stale_paths
    names = format_list(map(format_path, sorted(stale_paths)), max_items=_MAX_LISTED_STALE_FILES)
    text = f"Left {format_count(len(stale_paths), 'stale file')} of an earlier save, whose group has gone: {names}."
    return [Note(NoteKind.OUTPUT, text)]


def _reuse_previous_save(context: StepContext, key: str) -> SaveRecord | None:
    """Return the record of the save with `key` if each of its files is unchanged or is in the output cache."""
    session, outputs = context.session, context.outputs
    record = None if context.options.recompute else session.catalog.find_save(key)
    if record is None:
        return None
    for file in record.files:
        path = session.workspace.from_stored_path(file.path)
        outputs.validate_target(path)
        is_current = path not in outputs.staged_files and path.is_file() and session.hashes.get_hash(path) == file.hash
        if not is_current and not outputs.stage_cached_output(path, file.hash):
            return None
    return record

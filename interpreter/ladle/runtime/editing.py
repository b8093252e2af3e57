"""Undo, redo, and changing, inserting or removing a step. Each creates a new run and leaves the old one intact."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.plan.names import normalize_name
from ladle.runtime.options import RunOptions
from ladle.runtime.session import Session
from ladle.runtime.step_info import AnyLoad
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import NewRun, begin_transaction
from ladle.storage.records import RunPosition, StepRecord, UndoLinks, Version
from ladle_grammar import ast
from ladle_grammar.ast import DatasetRef
from ladle_grammar.ast.traversal import find_all, rewrite_nodes


class _EditedStep(NamedTuple):
    """A step of the edited run: unchanged (only `old`), inserted (only `new`) or replaced (both)."""

    old: StepRecord | None
    new: StepRequest | None = None

    def build_request(self, step_number: int, base_directory: Path) -> StepRequest:
        if self.new:
            return self.new
        assert self.old
        return StepRequest.from_record(self.old, step_number, base_directory)


def get_step_index(session: Session, step_number: int, allow_end: bool = False) -> int:
    """Return the index of `step_number` in the current run. `allow_end` also accepts the number after the last."""
    step_count = len(session.state.records)
    max_number = step_count + 1 if allow_end else step_count
    if not 1 <= step_number <= max_number:
        cause = f"There is no step {step_number}: this run has {format_count(step_count, 'step')}."
        raise LadleError(cause, "To see them: Show the log", code=ErrorCode.UNKNOWN_STEP)
    return step_number - 1


def change_step(session: Session, step_number: int, request: StepRequest) -> None:
    """Replace step `step_number` with `request`. An unnamed load that replaces a load keeps the dataset's name."""
    steps, index = _wrap_records(session.state.records), get_step_index(session, step_number)
    old_record, step = session.state.records[index], request.step
    if isinstance(step, AnyLoad) and step.name is None and old_record.output and not old_record.inputs:
        step = replace(step, name=old_record.output.name)
    request = replace(request, step=_copy_run_pins(old_record, step), replaced_record=old_record)
    steps[index] = _EditedStep(old_record, _attach_edit_context(session, request, index))
    _apply_edit(session, steps, f"step {step_number} changed")


def insert_step(session: Session, step_number: int, request: StepRequest) -> None:
    """Insert `request` so that it becomes step `step_number`."""
    steps, index = _wrap_records(session.state.records), get_step_index(session, step_number, allow_end=True)
    steps.insert(index, _EditedStep(None, _attach_edit_context(session, request, index)))
    _apply_edit(session, steps, f"step {step_number} inserted")


def remove_step(session: Session, step_number: int) -> None:
    steps = _wrap_records(session.state.records)
    del steps[get_step_index(session, step_number)]
    _apply_edit(session, steps, f"step {step_number} removed")


def undo_step(session: Session) -> None:
    """Revert the last step, or the edit that created the current run if no step has been added since."""
    position = session.position
    if position is None or (target := _find_undo_target(session, position)) is None:
        raise LadleError("There is nothing to undo.", code=ErrorCode.INVALID_STATE)
    undone_record = None if _is_edit_position(session, position) else session.state.records[-1]
    _require_run(session, target.run, f"To take out the last step: Remove step {len(session.state.records)}")
    _restore_position(session, target, "an undo", redo_target=position)
    if undone_record is None:
        session.write_status("Undid the edit.")
    else:
        step = SourceStatement(undone_record.sentence, "the log").parse_step()
        suffix = " (what it saved stays)" if step.effect is ast.Effect.SAVES else ""
        session.write_status(f"Undid step {position.step_count}: {undone_record.sentence}{suffix}")
    _report_position(session)


def redo_step(session: Session) -> None:
    """Revert the last undo."""
    position = session.position
    if position is None or (target := _find_redo_target(session, position)) is None:
        raise LadleError("There is nothing to redo.", "Redo follows an Undo.", code=ErrorCode.INVALID_STATE)
    _require_run(session, target.run)
    _restore_position(session, target, "a redo", redo_target=_find_redo_target(session, target))
    _report_position(session)


def _attach_edit_context(session: Session, request: StepRequest, index: int) -> StepRequest:
    """Give `request` the origin of the step at `index`, and the run on which the first edit was made.

    With that origin, a later run of the recipe does not resolve a name to this step's result.
    """
    records = session.state.records
    origin = records[index].origin if index < len(records) else None
    first_run = session.state.number
    ancestor_runs = [first_run] if first_run else []
    while first_run and (undo_target := session.catalog.get_undo_links(first_run).undo):
        first_run = undo_target.run
        ancestor_runs.append(first_run)
    return replace(request, origin=origin, edited_run=first_run, ancestor_runs=tuple(ancestor_runs))


def _copy_run_pins(old_record: StepRecord, step: ast.Step) -> ast.Step:
    """Pin each reference of `step` that `old_record` also had to the run that it resolved to then."""
    if old_record.unpinned_sentence is None:
        return step

    def list_refs(sentence: str) -> list[DatasetRef]:
        return list(find_all(SourceStatement(sentence, "the log").parse_step(), DatasetRef))

    def normalize_ref(ref: DatasetRef) -> DatasetRef:
        return replace(ref, name=normalize_name(ref.name))

    pairs = zip(list_refs(old_record.unpinned_sentence), list_refs(old_record.sentence), strict=True)
    pins = {normalize_ref(ref): pinned_ref for ref, pinned_ref in pairs if pinned_ref.run}
    return rewrite_nodes(step, DatasetRef, lambda ref: pins.get(normalize_ref(ref), ref))


def _is_edit_position(session: Session, position: RunPosition) -> bool:
    """Return whether `position` is the direct result of an edit, with no step added since."""
    links = session.catalog.get_undo_links(position.run)
    return links.undo_is_edit and position.step_count == links.step_count


def _find_undo_target(session: Session, position: RunPosition) -> RunPosition | None:
    links = session.catalog.get_undo_links(position.run)
    if links.undo and position.step_count == links.step_count:
        return links.undo
    return RunPosition(position.run, position.step_count - 1) if position.step_count else None


def _find_redo_target(session: Session, position: RunPosition) -> RunPosition | None:
    links = session.catalog.get_undo_links(position.run)
    return links.redo if position.step_count == links.step_count else None


def _require_run(session: Session, run_number: int, *hints: str) -> None:
    if session.catalog.count_steps(run_number) is None:
        cause = f"That would go back to run {run_number}, which has been forgotten."
        raise LadleError(cause, *hints, code=ErrorCode.UNKNOWN_RUN)


def _restore_position(session: Session, target: RunPosition, action: str, redo_target: RunPosition | None) -> None:
    """Create a run with the steps of `target`. `action` is "an undo" or "a redo", for the run's title."""
    records = session.catalog.list_steps(target.run)[: target.step_count]
    undo_target = _find_undo_target(session, target)
    links = UndoLinks(target.step_count, undo_target, redo_target, _is_edit_position(session, target))
    _rebuild_run(session, _wrap_records(records), f"run {session.state.number} after {action}", links)


def _apply_edit(session: Session, steps: list[_EditedStep], description: str) -> None:
    links = UndoLinks(len(steps), session.position, undo_is_edit=True)
    _rebuild_run(session, steps, f"run {session.state.number} with {description}", links)
    _report_position(session)


def _wrap_records(records: Sequence[StepRecord]) -> list[_EditedStep]:
    return [_EditedStep(record) for record in records]


def _rebuild_run(session: Session, steps: list[_EditedStep], title: str, undo_links: UndoLinks) -> None:
    """Create a run of `steps`: copy the prefix that they share with the current run, and execute the rest."""
    shared_records = []
    for step, record in zip(steps, session.state.records, strict=False):
        if step != _EditedStep(record):
            break
        shared_records.append(record)
    remaining_steps = steps[len(shared_records) :]
    base_directory = session.workspace.directory.parent
    requests = [
        step.build_request(step_number, base_directory)
        for step_number, step in enumerate(remaining_steps, len(shared_records) + 1)
    ]
    # Maps the name and number of each version in the old run to the version that the same step creates now.
    new_versions = {
        (record.output.name, record.output.number): record.output for record in shared_records if record.output
    }
    options = RunOptions(planned_steps=requests, report_at_commit=True)
    with begin_transaction(session, NewRun(title, shared_records, undo_links), options) as transaction:
        try:
            for step, request in zip(remaining_steps, requests, strict=True):
                remapped_request = request if step.new else _remap_versions(request, new_versions)
                record = transaction.execute_step(remapped_request, quiet=True)
                if step.old and step.old.output and record.output:
                    new_versions[step.old.output.name, step.old.output.number] = record.output
        except LadleError as error:
            error.hints += ("The edit is refused, and nothing has changed.",)
            raise


def _report_position(session: Session) -> None:
    state = session.state
    suffix = f"; the current dataset is {state.current}" if state.current else ""
    session.write_status(f"This is now run {state.number}, with {format_count(len(state.records), 'step')}{suffix}.")


def _remap_versions(request: StepRequest, new_versions: Mapping[tuple[str, int], Version]) -> StepRequest:
    """Return `request` with each explicit version of this run replaced by its entry in `new_versions`."""

    def remap_ref(ref: DatasetRef) -> DatasetRef:
        if ref.version is None or ref.run is not None:
            return ref
        if (version := new_versions.get((ref.name, ref.version))) is None:
            cause = f"The step that made {ref.name}, version {ref.version} would be gone."
            raise LadleError(cause, at=ref.name, code=ErrorCode.UNKNOWN_VERSION)
        return DatasetRef(version.name, version.number)

    with request.statement.locate_errors():
        return replace(request, step=rewrite_nodes(request.step, DatasetRef, remap_ref))

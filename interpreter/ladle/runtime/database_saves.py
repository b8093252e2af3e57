"""The executor of `Save` to a database table, and the rules that keep replays and edits from writing rows twice."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.io.database.addresses import DatabaseAddress, get_database_label, resolve_address
from ladle.notes import Note, NoteKind
from ladle.plan.names import normalize_name
from ladle.redaction import redact_address
from ladle.runtime.staged_outputs import format_path
from ladle.runtime.step_context import StepContext, StepOutcome
from ladle.runtime.step_executor import run_executor
from ladle.runtime.step_request import SourceStatement
from ladle.storage.records import StepRecord
from ladle_grammar import ast

if TYPE_CHECKING:
    from ladle.io.database.writer import TargetTable

_REWRITING_MODES = ("replace", "recreate")


@run_executor.register
def execute_save_to_database(step: ast.SaveToDatabase, context: StepContext) -> StepOutcome:
    options, (version,) = context.options, context.inputs
    description = f"{version} ({format_count(context.session.results.describe(version).row_count, 'row')})"
    database = replace(step.database, address=context.interpolate_path(step.database.address))
    paths = (redact_address(database.address),) if database != step.database else ()
    if options.output_directory:
        target = f"the table {step.table} in {format_path(options.output_directory / step.database.address)}"
    else:
        target = f"the table {step.table} in {get_database_label(step.database)}"
    notes: Sequence[Note] = ()
    if options.is_exact_replay:
        _defer_replayed_save(step, database, context)
        note = Note(NoteKind.OUTPUT, "A replay writes nothing to a database. To write these rows, add --fresh.")
        return StepOutcome(status_line=f"Checked {description} for {target}", paths=paths, notes=[note])
    if not (options.dry_run and database.in_environment):  # The real run may have another environment.
        address = resolve_address(database, context.request.directory)
        if address.path and context.session.watcher:
            context.session.watcher.add_outputs([address.path])
        notes = () if options.dry_run else _save_once(step, address, context)
    return StepOutcome(status_line=f"Saved {description} to {target}", paths=paths, notes=notes)


def _open_table(step: ast.SaveToDatabase, address: DatabaseAddress, context: StepContext) -> TargetTable:
    from ladle.io.database.writer import TargetTable  # Imports Polars and the drivers.

    return TargetTable(context.outputs.database_transactions, address, step.table)


def _write_rows(step: ast.SaveToDatabase, table: TargetTable, context: StepContext) -> list[Note]:
    return table.save(step, context.session.get_table(context.inputs[0]), context.session.engine)


def _defer_replayed_save(step: ast.SaveToDatabase, database: ast.DatabaseRef, context: StepContext) -> None:
    """Let a later `Load` of a replayed log see this step's rows, in a transaction that is rolled back.

    A replayed run needs none of this, because its loads read stored tables.
    """
    if context.request.previous_record or not (address := _try_resolve_address(database, context.request.directory)):
        return

    def write_rows() -> None:
        table = _open_table(step, address, context)
        if step.existing in _REWRITING_MODES or not table.has_earlier_rows:
            _write_rows(step, table, context)

    context.outputs.database_transactions.defer_write(address, write_rows)


def _save_once(step: ast.SaveToDatabase, address: DatabaseAddress, context: StepContext) -> list[Note]:
    """Write the step's rows, unless this is an edit and the table has them already."""
    if step.existing not in _REWRITING_MODES and not context.options.recompute:
        earlier_records = list(_iter_earlier_saves(step, address, context))
        is_open = context.outputs.database_transactions.find(address) is not None
        if earlier_records and (not is_open or _open_table(step, address, context).has_earlier_rows):
            if any(_has_same_rows(record, context) for record in earlier_records):
                return [Note(NoteKind.OUTPUT, "Its rows are unchanged, so they were not written again.")]
            if earlier_records[0] in (context.request.previous_record, context.request.replaced_record):
                raise LadleError(
                    f"This step has already put its rows into the table {step.table}, and now they would be others.",
                    "First remove this step, or change it to end in `replacing it`.",
                    code=ErrorCode.INVALID_STATE,
                )
    return _write_rows(step, _open_table(step, address, context), context)


def _iter_earlier_saves(
    step: ast.SaveToDatabase, address: DatabaseAddress, context: StepContext
) -> Iterator[StepRecord]:
    """Yield the saves to the same table whose rows an edit must not write again. The edited step's own comes first."""
    request = context.request
    own_record = request.previous_record or request.replaced_record
    if own_record and _parse_matching_save(own_record, step, address, context):
        yield own_record
    rewriting_prefix: list[StepRecord] = []  # The steps up to the latest one that emptied the table.
    for run_number in request.ancestor_runs:
        records = context.session.catalog.list_steps(run_number)
        if records[: len(rewriting_prefix)] != rewriting_prefix:
            return  # An edit executed that step after this run's saves, so their rows are gone.
        for index in reversed(range(len(rewriting_prefix), len(records))):
            if earlier_step := _parse_matching_save(records[index], step, address, context):
                if records[index] != own_record:
                    yield records[index]
                if earlier_step.existing in _REWRITING_MODES:
                    rewriting_prefix = records[: index + 1]
                    break


def _parse_matching_save(
    record: StepRecord, step: ast.SaveToDatabase, address: DatabaseAddress, context: StepContext
) -> ast.SaveToDatabase | None:
    """Return the step of `record` if it saved to the table of `step` at `address`."""
    if record.output or record.saved_files or not record.inputs:
        return None
    earlier_step = SourceStatement(record.sentence, "the log").parse_step()
    if not isinstance(earlier_step, ast.SaveToDatabase):
        return None
    template = earlier_step.database.address
    database = replace(
        earlier_step.database, address=record.paths[0] if record.paths else context.interpolate_path(template)
    )
    earlier_address = _try_resolve_address(database, context.session.workspace.from_stored_path(record.directory))
    is_same_database = earlier_address is not None and earlier_address.identity == address.identity
    return (
        earlier_step if is_same_database and normalize_name(earlier_step.table) == normalize_name(step.table) else None
    )


def _try_resolve_address(database: ast.DatabaseRef, directory: Path) -> DatabaseAddress | None:
    """Return None if `database` names an environment variable that is not set, or is otherwise invalid."""
    try:
        return resolve_address(database, directory)
    except LadleError:
        return None


def _has_same_rows(record: StepRecord, context: StepContext) -> bool:
    old_version, version = record.inputs[0], context.inputs[0]
    results = context.session.results
    return old_version.key == version.key or (
        results.describe(old_version).row_count == results.describe(version).row_count
        and results.get_fingerprint(old_version) == results.get_fingerprint(version)
    )

"""Stores what a recipe's run depended on, so that `rerun` can detect that nothing has changed."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from ladle.errors import LadleError
from ladle.io.path_patterns import expand_globs
from ladle.runtime.paths import expand_path, has_glob
from ladle.runtime.run_summary import summarize_run
from ladle.runtime.transaction import RunTransaction
from ladle.storage.rerun_index import RerunEntry, store_rerun_entry


def cache_run(transaction: RunTransaction, key: str) -> None:
    """Store the committed `transaction` under `key`, unless it prints, reads other runs or has untracked I/O."""
    options = transaction.options
    reads_other_runs = any(version.run for record in transaction.state.records for version in record.inputs)
    has_untracked_io = any(request.step.has_untracked_io for request in options.planned_steps)
    if transaction.outputs.stale_files:  # Their note would be repeated after they are deleted.
        return
    if not options.has_only_steps or reads_other_runs or has_untracked_io:
        return
    with suppress(
        LadleError, OSError, sqlite3.Error
    ):  # The run is committed; without an entry, a rerun is only slower.
        if entry := _build_entry(transaction):
            store_rerun_entry(transaction.session.workspace, key, entry)


def _build_entry(transaction: RunTransaction) -> RerunEntry | None:
    """Return None if a glob matches a file that the run neither loaded nor saved, or a loaded table has no file."""
    session, state = transaction.session, transaction.state
    assert state.number is not None
    file_hashes = {
        str(session.workspace.from_stored_path(file.path)): file.hash
        for record in state.records
        for file in (*record.loaded_files, *record.saved_files)
    }
    entry = RerunEntry(
        run=state.number,
        steps=len(state.records),
        report=transaction.status_lines,
        summary=summarize_run(session, state.records),
        files=[*file_hashes.items(), *transaction.options.applied_files.items()],
        links=[(path, str(Path(path).resolve())) for path in transaction.options.applied_files],
        inputs=[],
        patterns=[],
    )
    for record, request in zip(state.records, transaction.options.planned_steps, strict=True):
        if record.loaded_files and has_glob(record.paths):
            matches = expand_globs(record.paths, request.directory)
            if not set(matches.values()) <= file_hashes.keys():
                return None
            entry["patterns"].append((record.paths, str(request.directory), matches))
        else:
            paths = (expand_path(path, request.directory) for path in record.paths)
            entry["links"] += [(str(path), str(path.resolve())) for path in paths]
        if record.output and record.loaded_files:
            if not (table_hashes := session.catalog.list_file_hashes(record.output.key)):
                return None
            entry["inputs"] += table_hashes
    return entry

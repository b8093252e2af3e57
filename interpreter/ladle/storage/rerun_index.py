"""The `reruns` table: what each recipe's last run depended on.

An unchanged rerun reads it at start-up, so it uses `json` and does not import the catalog's record types.
"""

import json
from collections.abc import Sequence
from typing import TypedDict

from ladle.storage.workspace import Workspace, get_timestamp


class StepSummary(TypedDict):
    sentence: str
    rows: int | None
    notes: list[str]


class RunSummary(TypedDict):
    steps: list[StepSummary]
    saved: list[str]  # The paths of the saved files, as messages give them.


class RerunEntry(TypedDict):
    """A row of `reruns`. The keys are stored, and each tuple is read back as a list."""

    run: int  # The number of the run to copy.
    steps: int  # Its step count when the recipe ended; steps typed later are not copied.
    report: list[str]  # Its status lines.
    summary: RunSummary
    files: list[tuple[str, str]]  # The absolute path and the hash of each file that it loaded or saved.
    links: list[tuple[str, str]]  # Each literal path, before and after symbolic links are resolved.
    inputs: list[str]  # The hash of the stored table of each load.
    patterns: list[tuple[Sequence[str], str, dict[str, str]]]  # Each load's globs, directory and matches.


def store_rerun_entry(workspace: Workspace, key: str, entry: RerunEntry) -> None:
    with workspace.begin_transaction():
        workspace.query("INSERT OR REPLACE INTO reruns VALUES (?, ?)", key, json.dumps(entry))


def find_rerun_entry(workspace: Workspace, key: str) -> RerunEntry | None:
    text = workspace.query_value("SELECT record FROM reruns WHERE key = ?", key)
    entry: RerunEntry | None = json.loads(text) if text else None
    return entry


def find_latest_rerun_entry(workspace: Workspace, key_prefix: str) -> RerunEntry | None:
    key = workspace.query_value("SELECT key FROM reruns WHERE key GLOB ? ORDER BY rowid DESC", f"{key_prefix}*")
    return find_rerun_entry(workspace, key) if key else None


def copy_run(workspace: Workspace, run_number: int, step_count: int) -> int:
    """Insert a run with the first `step_count` steps of `run_number`, and return its number. Needs a transaction."""
    workspace.query(
        "INSERT INTO runs (started, title, lineage, kind, arguments)"
        " SELECT ?, title, lineage, kind, arguments FROM runs WHERE number = ?",
        get_timestamp(),
        run_number,
    )
    new_run_number: int = workspace.query_value("SELECT last_insert_rowid()")
    workspace.query(
        "INSERT INTO steps SELECT ?, number, dataset, record, format FROM steps WHERE run = ? AND number <= ?",
        new_run_number,
        run_number,
        step_count,
    )
    return new_run_number

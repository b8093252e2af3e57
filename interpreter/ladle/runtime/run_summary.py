"""The steps and the saved files of a run, as `ladle run --json` reports them."""

from collections.abc import Sequence

from ladle.redaction import redact_passwords
from ladle.runtime.session import Session
from ladle.runtime.staged_outputs import format_path
from ladle.storage.records import StepRecord
from ladle.storage.rerun_index import RunSummary, StepSummary


def summarize_run(session: Session, records: Sequence[StepRecord]) -> RunSummary:
    paths = (session.workspace.from_stored_path(file.path) for record in records for file in record.saved_files)
    steps = [
        StepSummary(
            sentence=record.sentence,
            rows=_count_rows(session, record),
            notes=list(map(redact_passwords, record.notes)),
        )
        for record in records
    ]
    return RunSummary(steps=steps, saved=list(map(format_path, dict.fromkeys(paths))))


def _count_rows(session: Session, record: StepRecord) -> int | None:
    """Return the rows of the step's result or, if it makes no dataset, of its inputs."""
    versions = [record.output] if record.output else record.inputs
    if record.variable or not versions:
        return None
    return sum(session.results.describe(version).row_count for version in versions)

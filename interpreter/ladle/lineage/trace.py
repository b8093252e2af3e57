"""`Trace`: follows rows forward through the steps of their run."""

import polars as pl
from msgspec.structs import replace

from ladle.lineage.answers import RowTrace, TracedStep
from ladle.lineage.dropped_rows import describe_dropped_rows
from ladle.lineage.row_selection import create_version_context, find_named_rows, sample_rows
from ladle.lineage.run_steps import RunStep, StepIndex
from ladle.lineage.step_lineage import compute_step_lineage
from ladle.runtime.session import Session
from ladle.storage.records import Version
from ladle_grammar import ast


def trace_rows(session: Session, command: ast.Trace) -> RowTrace:
    """Follow the rows that `command` names through their own run and, if that is another, the current one."""
    index = StepIndex(session)
    start = index.normalize_version(session.resolve_version(command.dataset))
    start_rows = find_named_rows(command, start, create_version_context(session, start))
    rows_by_version, traced_steps = {start: start_rows}, []
    final_versions: set[Version] = set()
    for run in dict.fromkeys([start.run, None]):
        for step in index.list_steps(run):
            if not any(version in rows_by_version for version in step.inputs):
                continue
            if step.record.saved_files:
                final_versions.update(step.inputs)
            elif step.output and step.is_alias:
                if step.inputs[0] in rows_by_version:
                    rows_by_version[step.output] = rows_by_version[step.inputs[0]]
            elif step.output:
                traced_steps += _trace_step(session, step, step.output, rows_by_version)
            elif step.record.variable:
                traced_steps.append(TracedStep(step.label, None))
        final_versions.update(
            replace(version, run=run) for version in index.get_state(run).get_latest_versions().values()
        )
    results = [
        sample_rows(session, version, rows)
        for version, rows in rows_by_version.items()
        if version in final_versions and version != start
    ]
    return RowTrace(sample_rows(session, start, start_rows), traced_steps, results)


def _trace_step(
    session: Session, step: RunStep, output: Version, rows_by_version: dict[Version, pl.Series]
) -> list[TracedStep]:
    """Add the rows of `output` that the traced rows went into, and describe `step` unless it keeps every row."""
    lineage = compute_step_lineage(session, output)
    output_rows, dropped = [], []
    for input_index, version in enumerate(step.inputs):
        if version in rows_by_version and (outputs := lineage.trace_rows(input_index, rows_by_version[version])):
            output_rows.append(outputs.links["row"])
            dropped.append(
                describe_dropped_rows(session, lineage, input_index, version, rows_by_version[version], outputs)
            )
    if not output_rows:
        return [TracedStep(step.label, None)]
    rows = pl.concat(output_rows).unique().sort()
    if len(rows):
        rows_by_version[output] = rows
    return [] if lineage.is_row_preserving else [TracedStep(step.label, output, len(rows), list(filter(None, dropped)))]

"""`Show the rows that step N dropped`, and the reason why a step drops a row."""

import polars as pl

from ladle.formatting import format_list
from ladle.lineage.answers import DroppedRows, DroppedRowsReport
from ladle.lineage.calculations import format_constant, format_formula
from ladle.lineage.formulas import iter_column_names
from ladle.lineage.row_selection import fetch_values, sample_rows
from ladle.lineage.run_steps import StepIndex
from ladle.lineage.step_lineage import RowOutputs, StepLineage, compute_step_lineage
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Distinct, Explode, Join
from ladle.runtime.session import Session
from ladle.storage.records import Version
from ladle_grammar import ast

_JOIN_STEPS = (ast.Join, ast.CrossJoin, ast.LookUp)


def find_dropped_rows(session: Session, command: ast.ShowDroppedRows) -> DroppedRowsReport:
    """Return the rows that a step dropped and, for a join, those that it kept without a match."""
    step = StepIndex(session).get_step(command.run, command.step_number)
    if step.record.loaded_files:
        return DroppedRowsReport(step.label, [], step.record.notes)
    if step.output is None or not step.inputs or step.is_alias:
        return DroppedRowsReport(step.label, [])
    lineage = compute_step_lineage(session, step.output)
    all_rows = [pl.int_range(dataset.table.row_count, eager=True) for dataset in lineage.inputs]
    outputs = [lineage.trace_rows(index, rows) for index, rows in enumerate(all_rows)]
    reports = []
    for index, (version, output) in enumerate(zip(step.inputs, outputs, strict=True)):
        if output is None:
            continue
        if dropped := describe_dropped_rows(session, lineage, index, version, all_rows[index], output):
            reports.append(dropped)
        if isinstance(lineage.step, _JOIN_STEPS) and index < 2 and (other := outputs[1 - index]):
            unmatched_rows = output.links.join(other.links, on="row", how="anti")["origin"].sort()
            if len(unmatched_rows):
                reason = _describe_no_match(lineage, index)
                reports.append(DroppedRows(sample_rows(session, version, unmatched_rows), reason, is_kept=True))
    return DroppedRowsReport(step.label, reports)


def describe_dropped_rows(
    session: Session, lineage: StepLineage, input_index: int, version: Version, rows: pl.Series, outputs: RowOutputs
) -> DroppedRows | None:
    """Describe those of `rows`, of the input `version`, that are not linked in `outputs`."""
    dropped_rows = rows.filter(~rows.is_in(outputs.links["origin"].implode()))
    if dropped_rows.is_empty():
        return None
    reason = _describe_reason(lineage, input_index, dropped_rows, outputs)
    return DroppedRows(sample_rows(session, version, dropped_rows), reason)


def _describe_reason(lineage: StepLineage, input_index: int, rows: pl.Series, outputs: RowOutputs) -> str:
    step, subject = lineage.step, "it" if len(rows) == 1 else "each"
    match step, outputs.dropping_operator:
        case ast.FilterRows(condition, keep), _:
            reason = f"{format_formula(condition)} is {'not true' if keep else 'true'}"
            return (
                f"{reason}: {values}"
                if len(rows) == 1 and (values := _list_values(lineage, condition, rows))
                else reason
            )
        case ast.Compare(), _:
            return f"{subject} is the same in both datasets"
        case ast.PromoteHeader(), _:
            return "it became the header"
        case ast.KeepDuplicates(), _:
            return f"{subject} has no duplicate"
        case _, Join(how="anti"):
            return f"{subject} has a match in {lineage.inputs[1].name}"
        case _, Join() if len(lineage.inputs) > 1:
            return _describe_no_match(lineage, input_index)
        case _, Distinct(keep=keep):
            return f"{subject} is a duplicate of {'an earlier' if keep == 'first' else 'a later'} row"
        case _, Explode():
            return "the count is 0"
    return f"{subject} is not among the rows that the step keeps"


def _describe_no_match(lineage: StepLineage, input_index: int) -> str:
    return f"no row of {lineage.inputs[0 if input_index else 1].name} matches"


def _list_values(lineage: StepLineage, condition: ast.Formula, row: pl.Series) -> str:
    """Return text such as `Amount is 5 and Floor is 10`, for the columns and variables of `condition`."""
    context, engine = lineage.context, lineage.context.engine
    values = {
        name: fetch_values(engine, context.table, name, row)[0]
        for name in iter_column_names(condition, context.table.schema)
    }
    values |= {
        name: format_constant(engine, constant) for name, constant in context.variables.items() if name not in values
    }
    return format_list(
        f"{quote_identifier(name)} is {'missing' if value is None else value}" for name, value in values.items()
    )

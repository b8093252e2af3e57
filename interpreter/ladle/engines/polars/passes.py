"""The plan rewrites of the Polars engine, in the order in which they run. None changes the result of a plan."""

from collections.abc import Callable
from typing import NamedTuple

from ladle.engines.csv_tables import reads_csv_table
from ladle.engines.polars.executor import Phase, PlanExecutor
from ladle.engines.polars.materialization.deduplication import deduplicate_by_hash
from ladle.engines.polars.materialization.lookup_join import join_by_lookup
from ladle.engines.polars.materialization.planner import materialize_late
from ladle.engines.polars.materialization.views import slice_table
from ladle.plan.operators import MaterializedTable, Plan, Project, Slice
from ladle.plan.projection_pushdown import prune_columns
from ladle.plan.traversal import map_inputs


class RewritePass(NamedTuple):
    phase: Phase
    rewrite: Callable[[Plan, PlanExecutor], Plan]


def push_down_slices(plan: Plan, _executor: PlanExecutor) -> Plan:
    """Apply slices directly to tables if `plan` reads a CSV-backed table.

    Polars cannot push a slice into that source, which reads its rows before the lazy frame is executed.
    """
    return _push_down_slices(plan) if reads_csv_table(plan) else plan


def push_down_projections(plan: Plan, _executor: PlanExecutor) -> Plan:
    """Remove the columns that the result does not depend on, so that no source reads them."""
    return prune_columns(plan, plan.schema.keys())


REWRITE_PASSES = (
    RewritePass(Phase.MATERIALIZE, deduplicate_by_hash),
    RewritePass(Phase.MATERIALIZE, join_by_lookup),
    RewritePass(Phase.MATERIALIZE, materialize_late),
    RewritePass(Phase.COMPILE, push_down_slices),
    RewritePass(Phase.COMPILE, push_down_projections),
)


def apply_passes(plan: Plan, phase: Phase, executor: PlanExecutor) -> Plan:
    """Rewrite `plan` with the passes of `phase`, in order."""
    for rewrite_pass in REWRITE_PASSES:
        if rewrite_pass.phase is phase:
            plan = rewrite_pass.rewrite(plan, executor)
    return plan


def _push_down_slices(plan: Plan) -> Plan:
    match plan:
        case Slice(Project(child, columns), offset, length):
            return Project(_push_down_slices(Slice(child, offset, length)), columns)
        case Slice(MaterializedTable() as table, offset, length) if 0 <= offset < table.row_count:
            return slice_table(table, offset, min(length, table.row_count - offset))
    return map_inputs(plan, _push_down_slices)

"""Joins a long table to a short one with unique keys, by looking up the index of each row's match."""

import polars as pl

from ladle.engines.polars.executor import PlanExecutor
from ladle.engines.polars.materialization.selection_vectors import MAX_LOOKUP_ROWS, SelectionVector
from ladle.engines.polars.materialization.views import ColumnViews, filter_table
from ladle.engines.polars.size_estimation import estimate_size
from ladle.plan.aggregates import ROW_NUMBER
from ladle.plan.expressions import Column
from ladle.plan.operators import Join, MaterializedTable, Plan, Project, Window
from ladle.plan.projection_pushdown import find_referenced_columns, prune_columns

_MAX_KEY_RANGE = 200_000
_INDEX = "index"  # The keys are labelled with numbers.


def join_by_lookup(plan: Plan, executor: PlanExecutor) -> Plan:
    """Rewrite pass: replace the join that `plan` projects with views of its inputs, if it is a lookup.

    Unlike a general join, this needs no left row numbers, and the left columns keep their row selection.
    """
    if not (isinstance(plan, Project) and _is_lookup_candidate(plan.input)):
        return plan
    if estimate_size(plan).peak_bytes > executor.max_table_bytes:
        return plan
    join = prune_columns(plan.input, find_referenced_columns(plan.columns.values()))
    assert isinstance(join, Join)
    left_names, right_names = zip(*join.keys, strict=True)
    right_keys = executor.collect(_select_keys(join.right, right_names))
    if right_keys.drop_nulls().is_duplicated().any():
        return plan

    def look_up_indices(keys: pl.LazyFrame) -> pl.LazyFrame:
        if (index := _build_direct_lookup(right_keys)) is not None:
            return keys.select(index.alias(_INDEX))
        indexed_keys = right_keys.lazy().with_row_index(_INDEX)
        return keys.join(indexed_keys, on=right_keys.columns, how="left", maintain_order="left").select(_INDEX)

    left, right = executor.materialize(join.left), executor.materialize(join.right)
    indices = executor.collect(_select_keys(left, left_names), look_up_indices).to_series()
    if join.how == "inner" and indices.has_nulls():
        left = filter_table(left, indices.is_not_null())
        indices = indices.drop_nulls()
    vector = SelectionVector(0, right.row_count, indices)
    matches = ColumnViews.from_table(right).select_rows(vector, left.row_count)
    columns = {**ColumnViews.from_table(left).columns, **matches.columns}
    return Project(ColumnViews(join.schema, left.row_count, columns).to_table(), plan.columns)


def _build_direct_lookup(right_keys: pl.DataFrame) -> pl.Expr | None:
    """Return the index of each key as an array access, if `right_keys` is one column of integers in a short range."""
    keys = right_keys.to_series()
    minimum, maximum = (keys.min(), keys.max()) if right_keys.dtypes == [pl.Int64] else (None, None)
    if not (isinstance(minimum, int) and isinstance(maximum, int)) or maximum - minimum > _MAX_KEY_RANGE:
        return None
    indices = pl.repeat(None, maximum - minimum + 1, dtype=pl.UInt32, eager=True)
    indices.scatter(keys.drop_nulls() - minimum, keys.is_not_null().arg_true())
    offset = (pl.col(keys.name) - minimum).cast(pl.UInt32, strict=False)  # Null below `minimum`.
    return pl.lit(indices).gather(offset, null_on_oob=True)


def _is_lookup_candidate(plan: Plan) -> bool:
    """Return whether `plan` is a lookup, provided that its right keys are unique."""
    if not (isinstance(plan, Join) and plan.keys and plan.how in ("inner", "left")):
        return False
    left, right = _find_projected_table(plan.left), _find_projected_table(plan.right)
    return left is not None and right is not None and 0 < right.row_count <= min(MAX_LOOKUP_ROWS, left.row_count)


def _find_projected_table(plan: Plan) -> MaterializedTable | None:
    """Return the table whose rows `plan` only projects and numbers."""
    match plan:
        case MaterializedTable():
            return plan
        case Project(child):
            return _find_projected_table(child)
        case Window(child, calls, (), ()) if set(calls.values()) == {ROW_NUMBER}:
            return _find_projected_table(child)
    return None


def _select_keys(plan: Plan, names: tuple[str, ...]) -> Plan:
    return Project(plan, {str(index): Column(name, plan.schema[name]) for index, name in enumerate(names)})

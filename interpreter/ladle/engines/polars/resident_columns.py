"""Reads columns that are already in memory without a query, whose fixed cost is about 0.3 ms."""

import polars as pl

from ladle.plan.aggregates import get_counted_condition
from ladle.plan.expressions import AggregateCall, AggregateFunction, Call, Column, Expr, Op
from ladle.plan.operators import MaterializedTable, Plan


def get_resident_frame(plan: Plan) -> pl.DataFrame | None:
    """Return the rows of `plan` if it is a table whose columns are all resident."""
    columns = []
    for name in plan.schema:
        if (column := _get_resident_column(plan, name)) is None:
            return None
        columns.append(column if column.name == name else column.alias(name))
    return pl.DataFrame(columns) if columns else None


def count_resident_values(plan: Plan, aggregate: Expr) -> int | None:
    """Return the value of `aggregate` if it counts the values, nulls or true values of a resident column of `plan`."""
    if not (isinstance(aggregate, AggregateCall) and aggregate.function is AggregateFunction.COUNT):
        return None
    if not isinstance(plan, MaterializedTable):
        return None
    if isinstance(aggregate.arg, Column):
        null_count = plan.source.get_null_count(aggregate.arg.name)
        return None if null_count is None else plan.row_count - null_count
    match get_counted_condition(aggregate):
        case Column(name) if (column := _get_resident_column(plan, name)) is not None:
            return int(column.sum())
        case Call(Op.IS_MISSING, (Column(name),)):
            return plan.source.get_null_count(name)
    return None


def _get_resident_column(plan: Plan, name: str) -> pl.Series | None:
    return plan.source.get_resident_column(name) if isinstance(plan, MaterializedTable) else None

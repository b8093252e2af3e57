"""Finds the positions of the rows that satisfy a condition, on any engine."""

import polars as pl

from ladle.engines.base import Engine
from ladle.plan.aggregates import add_row_numbers, plan_window
from ladle.plan.expressions import Expr
from ladle.plan.operators import Filter, Plan, Project


def find_row_indexes(engine: Engine, plan: Plan, condition: Expr) -> pl.Series:
    """Return the indexes, from 0 and ascending, of the rows of `plan` where `condition` is true."""
    numbered_rows, row_number = add_row_numbers(plan)
    rows = Project(Filter(*plan_window(numbered_rows, condition)), {"row": row_number})
    return engine.collect(rows).to_series() - 1

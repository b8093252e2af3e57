"""The rewrite that finds which input rows each output row of an operator is made of."""

from typing import Literal

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.plan.aggregates import ROW_NUMBER, add_row_numbers, make_aggregate, plan_window
from ladle.plan.expressions import AggregateFunction
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import (
    Aggregate,
    Plan,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    UnionAll,
    Window,
    select_columns,
)
from ladle.plan.traversal import get_inputs, map_inputs

# The pairs of linked row indexes, in the columns `output` and `input`. None if each row keeps its index.
type RowLinks = pl.DataFrame | None


def compute_row_links(engine: Engine, operator: Plan) -> list[RowLinks]:
    """Return the links from the rows of `operator` to those of each of its inputs."""
    match operator:
        case Project() | Window():
            return [None]
        case Aggregate(child, keys):
            return [_compute_group_links(engine, child, keys)]
        case UnionAll(inputs):
            row_counts = pl.Series([engine.count_rows(child) for child in inputs])
            return [
                pl.select(output=pl.int_range(end - row_count, end), input=pl.int_range(row_count))
                for end, row_count in zip(row_counts.cum_sum(), row_counts, strict=True)
            ]
        case PositionalJoin(sides, row_count):
            return [_compute_position_links(engine, side, row_count) for side in sides]
    return _compute_identifier_links(engine, operator)


def _compute_identifier_links(engine: Engine, operator: Plan) -> list[RowLinks]:
    """Run an operator that passes its inputs' columns through, with one more column that identifies their rows."""
    schemas = [operator.schema, *(child.schema for child in get_inputs(operator))]
    names: list[str] = []

    def add_identifier(child: Plan) -> Plan:
        names.append(generate_temp_column_name("identifier", names, *schemas))
        return Window(child, {names[-1]: ROW_NUMBER})

    rewritten = map_inputs(operator, add_identifier)
    identifiers = engine.collect(select_columns(rewritten, [name for name in names if name in rewritten.schema]))
    return [_to_links(identifiers.get_column(name, default=pl.Series(dtype=pl.Int64))) for name in names]


def _compute_group_links(engine: Engine, plan: Plan, keys: tuple[str, ...]) -> RowLinks:
    if not keys:
        return pl.select(input=pl.int_range(engine.count_rows(plan))).with_columns(output=pl.lit(0, pl.Int64))
    first_rows = find_group_starts(engine, plan, keys)
    rows = pl.int_range(len(first_rows), eager=True)
    group_indexes = (first_rows == rows).cum_sum().cast(pl.Int64) - 1  # Groups are in order of first appearance.
    return pl.DataFrame({"output": group_indexes.gather(first_rows), "input": rows})


def find_group_starts(engine: Engine, plan: Plan, keys: tuple[str, ...]) -> pl.Series:
    """Return, for each row of `plan`, the index of the first row that has the same `keys`."""
    numbered_rows, row_number = add_row_numbers(plan)
    grouped, first_row = plan_window(numbered_rows, make_aggregate(AggregateFunction.MINIMUM, row_number), keys)
    return engine.collect(Project(grouped, {"first": first_row})).to_series() - 1


def _compute_position_links(engine: Engine, side: PositionalJoinInput, row_count: int) -> RowLinks:
    if not (side.skip_rows or side.leading_nulls) and side.table.row_count == row_count:
        return None
    numbered_rows, row_number = add_row_numbers(side.table)
    identifiers = engine.materialize(select_columns(numbered_rows, [row_number.name]))
    rewritten = replace(side, table=identifiers, names={row_number.name: row_number.name})
    return _to_links(engine.collect(PositionalJoin((rewritten,), row_count)).to_series())


def _to_links(row_numbers: pl.Series) -> RowLinks:
    return pl.DataFrame({"output": pl.int_range(len(row_numbers), eager=True), "input": row_numbers - 1}).drop_nulls()


def map_rows(rows: pl.DataFrame, links: RowLinks, to: Literal["input", "output"]) -> pl.DataFrame:
    """Replace each index in the column `row` of `rows` with those that it is linked to on the side `to`."""
    if links is None:
        return rows
    start = "output" if to == "input" else "input"
    return links.join(rows, left_on=start, right_on="row").drop(start).rename({to: "row"}).select(rows.columns)

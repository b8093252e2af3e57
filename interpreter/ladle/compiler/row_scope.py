"""The rows on which a formula is evaluated, for the functions whose result type depends on the data."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.plan.expressions import Call, Column, Expr, Op, has_aggregate, make_if
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import MaterializedTable, Plan, PositionalJoin, PositionalJoinInput


class ComputedValue(NamedTuple):
    """The values of `expr` for every row of a scope, which compiling it has left in a column of `table`."""

    expr: Expr
    table: MaterializedTable
    column_name: str


class RowScope(NamedTuple):
    engine: Engine
    get_table: Callable[[], MaterializedTable]
    conditions: tuple[Expr, ...] = ()  # The enclosing formula uses the value only in the rows where all are true.
    computed_values: list[ComputedValue] | None = None  # Appended to, for `reuse_computed_values`.

    def restrict_to(self, condition: Expr) -> Self:
        """Return the scope of a branch that `condition` selects."""
        return self._replace(conditions=(*self.conditions, condition))

    def mask_value(self, value: Expr) -> Expr:
        """Return `value`, with null in the rows that are outside the scope. Conditions on other rows are ignored."""
        for condition in self.conditions:
            if not has_aggregate(condition):
                value = make_if(condition, value)
        return value


def reuse_computed_values(
    table: MaterializedTable, exprs: Sequence[Expr], computed_values: Sequence[ComputedValue]
) -> tuple[Plan, Sequence[Expr]]:
    """Return `table` with a temporary column for each of `computed_values`, and `exprs` rewritten to read those.

    Windows are left as they are, so that their input keeps its batches: see `sums_windows_in_parallel`.
    """
    if not computed_values or any(map(has_aggregate, exprs)):
        return table, exprs
    inputs = [PositionalJoinInput(table, {name: name for name in table.schema})]
    columns: dict[Expr, Expr] = {}
    for index, (expr, source, source_name) in enumerate(computed_values):
        name = generate_temp_column_name(f"computed{index}", table.schema)
        inputs.append(PositionalJoinInput(source, {name: source_name}))
        columns[expr] = Call(Op.CAST, (Column(name, source.schema[source_name]),), expr.type)

    def substitute_columns(expr: Expr) -> Expr:
        if isinstance(expr, Call):
            return columns.get(expr) or replace(expr, args=tuple(map(substitute_columns, expr.args)))
        return expr

    return PositionalJoin(tuple(inputs), table.row_count), list(map(substitute_columns, exprs))

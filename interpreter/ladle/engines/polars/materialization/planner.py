"""Splits a plan into the columns that must be computed now, and those that pass through it and remain views."""

from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ladle.engines.csv_tables import reads_csv_table
from ladle.engines.dtypes import select_column
from ladle.engines.polars.executor import PlanExecutor
from ladle.engines.polars.materialization.concat import can_concat_as_views, concat_horizontally, concat_vertically
from ladle.engines.polars.materialization.selection_vectors import SelectionVector
from ladle.engines.polars.materialization.views import ColumnViews, filter_table, project_table, slice_table
from ladle.engines.polars.operators import is_reversal
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.table_sources import FrameSource
from ladle.plan.aggregates import ROW_NUMBER
from ladle.plan.expressions import Column, Expr, make_column_refs
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import (
    Explode,
    Filter,
    Join,
    MaterializedTable,
    Plan,
    PositionalJoin,
    Project,
    Slice,
    Sort,
    UnionAll,
    Window,
    select_columns,
)
from ladle.plan.projection_pushdown import prune_columns
from ladle.plan.traversal import iter_operators
from ladle.plan.types import COUNT

_ROW_NUMBER_BYTES = 4
_MAX_LOOKUP_TABLE_ROWS = 20_000


def materialize_late(plan: Plan, executor: PlanExecutor) -> Plan:
    """Rewrite pass: compute only the new columns of `plan` and its row selection, and return a table of views.

    Return `plan` unchanged if no column passes through it, or if the computed columns do not fit in memory.
    """
    match plan:
        case MaterializedTable():
            return plan
        case Project(Filter(MaterializedTable() as table, condition), columns) if columns == make_column_refs(
            table.schema
        ):
            return _filter_by_mask(MaterializedTable(plan.schema, table.row_count, table.source), condition, executor)
        case Project(MaterializedTable() as table, columns) if columns and (view := project_table(table, plan)):
            return view
        case UnionAll(inputs) if reads_csv_table(plan):
            tables = tuple(map(executor.materialize, inputs))
            return concat_vertically(tables) if can_concat_as_views(tables) else UnionAll(tables)
        case PositionalJoin() if reads_csv_table(plan):
            return concat_horizontally(plan) or plan
    return _select_by_row_numbers(plan, executor)


def _filter_by_mask(table: MaterializedTable, condition: Expr, executor: PlanExecutor) -> MaterializedTable:
    """Filter with a Boolean mask, which is faster to compute than the numbers of the remaining rows."""
    table = ColumnViews.from_table(table).to_table()
    mask = executor.collect(Project(table, {"mask": condition})).to_series().fill_null(False)
    return executor.copy_if_small(filter_table(table, mask))


def _select_by_row_numbers(plan: Plan, executor: PlanExecutor) -> Plan:
    max_bytes, size = executor.max_table_bytes, estimate_size(plan)
    fits_in_memory = size.peak_bytes <= max_bytes
    late_plan = LateMaterializationPlan(plan, may_reorder=fits_in_memory)
    if not late_plan.has_passthrough_columns or (fits_in_memory and late_plan.is_single_column_lookup):
        return plan
    if not late_plan.eager_plan.schema:
        return executor.copy_if_small(
            late_plan.build_table(pl.DataFrame(height=estimate_size(late_plan.eager_plan).row_count))
        )

    eager_size = estimate_size(late_plan.eager_plan)
    saved_bytes = eager_size.row_count * _ROW_NUMBER_BYTES * len(late_plan.row_number_columns)  # By 32-bit numbers.
    if eager_size.result_bytes - saved_bytes > max_bytes:
        return plan
    row_numbers = [select_column(name).cast(pl.UInt32) for name in late_plan.row_number_columns]
    table = late_plan.build_table(executor.collect(late_plan.eager_plan, lambda frame: frame.with_columns(row_numbers)))
    if fits_in_memory and estimate_size(table).result_bytes > max_bytes:  # A join has multiplied the rows.
        return executor.spill_to_parquet(plan)
    return executor.copy_if_small(table)


class _PassthroughColumn(NamedTuple):
    """The column `name` of the input table whose row numbers are in the column `row_number_column`."""

    row_number_column: str
    name: str


type _TracedPlan = tuple[Plan, dict[str, _PassthroughColumn]]


class LateMaterializationPlan:
    """Splits `plan` into `eager_plan` and pass-through columns.

    `eager_plan` yields the computed columns, and `row_number_columns`: the row numbers of every input table that has
    pass-through columns and whose rows are filtered or reordered. Columns pass through an operator that reorders rows
    only if `may_reorder` is true.
    """

    def __init__(self, plan: Plan, may_reorder: bool) -> None:
        self._schema = plan.schema
        self._may_reorder = may_reorder
        self._used_names = {name for operator in iter_operators(plan) for name in operator.schema}
        # A table is identified by the name of its row number column.
        self._tables: dict[str, MaterializedTable] = {}
        self._reselected_tables: set[str] = set()
        numbered_plan, self._passthrough_columns = self._trace_columns(plan)
        self._passthrough_tables = {column.row_number_column for column in self._passthrough_columns.values()}
        self._computed_names = [name for name in plan.schema if name not in self._passthrough_columns]
        self.row_number_columns = sorted(self._reselected_tables & self._passthrough_tables)
        eager_names = [*self._computed_names, *self.row_number_columns]
        self.eager_plan = prune_columns(select_columns(numbered_plan, eager_names), set(eager_names))

    @property
    def has_passthrough_columns(self) -> bool:
        return bool(self._passthrough_columns)

    @property
    def is_single_column_lookup(self) -> bool:
        """Whether only one column passes through, from a small table. A selection vector is then no cheaper."""
        if len(self._passthrough_columns) != 1:
            return False
        (table_name,) = self._passthrough_tables
        return self._tables[table_name].row_count <= _MAX_LOOKUP_TABLE_ROWS

    def build_table(self, eager_result: pl.DataFrame) -> MaterializedTable:
        """Combine `eager_result`, the rows of `eager_plan`, with views of the pass-through columns."""
        row_count = eager_result.height
        views = {name: ColumnViews.from_table(self._tables[name]) for name in self._passthrough_tables}
        for name in self.row_number_columns:
            views[name] = views[name].select_rows(SelectionVector.from_indices(eager_result[name] - 1), row_count)
        columns = {
            name: views[column.row_number_column].columns[column.name]
            for name, column in self._passthrough_columns.items()
        }
        computed_schema = {name: self._schema[name] for name in self._computed_names}
        computed_source = FrameSource(eager_result.drop(self.row_number_columns))
        columns |= ColumnViews.from_table(MaterializedTable(computed_schema, row_count, computed_source)).columns
        return ColumnViews(self._schema, row_count, columns).to_table()

    def _trace_columns(self, plan: Plan) -> _TracedPlan:
        """Return `plan` with the row numbers of its tables added, and its columns that come unchanged from a table."""
        match plan:
            case MaterializedTable():
                number_name = generate_temp_column_name(f"number{len(self._tables)}", self._used_names)
                self._tables[number_name] = plan
                passthrough = {name: _PassthroughColumn(number_name, name) for name in plan.schema}
                return Window(plan, {number_name: ROW_NUMBER}), passthrough
            case Slice(MaterializedTable() as table, offset, length) if 0 < length <= table.row_count - offset:
                return self._trace_columns(slice_table(table, offset, length))
            case PositionalJoin() if plan.is_aligned and (view := concat_horizontally(plan)):
                return self._trace_columns(view)
            case Project(child, columns):
                child, passthrough = self._trace_columns(child)
                row_numbers: dict[str, Expr] = {
                    name: Column(name, COUNT) for name in self._tables if name in child.schema
                }
                passthrough = {
                    name: passthrough[expr.name]
                    for name, expr in columns.items()
                    if isinstance(expr, Column) and expr.name in passthrough
                }
                return Project(child, columns | row_numbers), passthrough
            case Window(child, calls):
                child, passthrough = self._trace_columns(child)
                passthrough = {name: column for name, column in passthrough.items() if name not in calls}
                return replace(plan, input=child), passthrough
            case Explode() | Sort() if (isinstance(plan, Explode) or is_reversal(plan)) and not reads_csv_table(plan):
                pass  # Polars repeats or reverses parsed columns faster than it gathers them.
            case Filter() | Slice() | Sort() if self._may_reorder or not isinstance(plan, Sort):
                child, passthrough = self._trace_reselected_input(plan.input)
                return replace(plan, input=child), passthrough
            case Explode(child, exploded_name) if self._may_reorder:
                child, passthrough = self._trace_reselected_input(child)
                passthrough.pop(exploded_name, None)
                return replace(plan, input=child), passthrough
            case Join(how="semi" | "anti"):
                left, passthrough = self._trace_reselected_input(plan.left)
                return replace(plan, left=left), passthrough
            case Join() if self._may_reorder and plan.keys:  # A cross join copies rows faster than it numbers them.
                left, left_passthrough = self._trace_reselected_input(plan.left)
                right, right_passthrough = self._trace_reselected_input(plan.right)
                return replace(plan, left=left, right=right), left_passthrough | right_passthrough
        return plan, {}

    def _trace_reselected_input(self, plan: Plan) -> _TracedPlan:
        """Trace the input `plan` of an operator that filters or reorders rows."""
        plan, passthrough = self._trace_columns(plan)
        self._reselected_tables |= {column.row_number_column for column in passthrough.values()}
        return plan, passthrough

"""Compiles plans whose tables exceed the memory limit.

Most operators stream, and Polars spills a sort by itself. Keyed operators run on one hash partition at a time.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import override

import polars as pl
from msgspec.structs import replace

from ladle.engines.dtypes import select_column, to_polars_schema
from ladle.engines.polars.explode import iter_exploded_batches
from ladle.engines.polars.materialization.deduplication import hash_rows
from ladle.engines.polars.materialization.selection_vectors import copy_strings
from ladle.engines.polars.operators import compile_plan
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.polars.spill.memory_budget import use_memory_budget
from ladle.engines.polars.spill.partitions import HashPartitioner
from ladle.engines.table_sources import ParquetFiles
from ladle.plan.aggregates import ROW_NUMBER
from ladle.plan.expressions import AggregateCall, AggregateFunction, Column, make_is_not_null
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import (
    Aggregate,
    AsOfJoin,
    Distinct,
    Explode,
    Filter,
    Join,
    Plan,
    Project,
    Sort,
    SortKey,
    SourceScan,
    UnionAll,
    Window,
    select_columns,
    with_columns,
)
from ladle.plan.ranks import RANK_FUNCTIONS, get_rank_order, plan_sorted_rank
from ladle.plan.table_source import TableSource
from ladle.plan.traversal import map_inputs
from ladle.plan.types import COUNT, TypeKind
from ladle.temporary_names import generate_temporary_name

_INCREMENTAL_FUNCTIONS = (
    AggregateFunction.COUNT,
    AggregateFunction.SUM,
    AggregateFunction.MINIMUM,
    AggregateFunction.MAXIMUM,
    AggregateFunction.FIRST,
    AggregateFunction.LAST,
)
_EXPLODE_MEMORY_DIVISOR = 8  # One batch of exploded rows may use this fraction of `max_table_bytes`.
_MAX_STREAMED_GROUPS = 50_000
_MAX_MERGED_INPUTS = 100  # More would make the files of a merge too small.
_UNMATCHED_ROW_OFFSET = 2**48  # Larger than any row number, so that unmatched right rows sort last.


@contextmanager
def compile_with_spilling(plan: Plan, temp_directory: Path, max_table_bytes: int) -> Iterator[pl.LazyFrame]:
    """Yield a lazy frame for `plan` that holds no table larger than `max_table_bytes`. Its files last until exit."""
    with (
        use_memory_budget(temp_directory, 2 * max_table_bytes),
        TemporaryDirectory(dir=temp_directory) as spill_directory,
    ):
        yield _SpillPlanner(Path(spill_directory), max_table_bytes).compile(plan)


class _LazyFrameSource(TableSource):
    """A subplan that is already compiled."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        self._frame = frame

    @override
    def scan(self, column_names: Collection[str]) -> pl.LazyFrame:
        if not column_names:
            return self._frame.drop(pl.selectors.all())  # Unlike an empty `select`, this keeps the row count.
        return self._frame.select(map(select_column, column_names))


class _SpillPlanner:
    def __init__(self, directory: Path, max_table_bytes: int) -> None:
        self._directory = directory
        self._max_table_bytes = max_table_bytes

    def compile(self, plan: Plan) -> pl.LazyFrame:
        size = estimate_size(plan)
        if size.peak_bytes <= self._max_table_bytes:
            return compile_plan(plan)
        if isinstance(plan, Explode) and size.result_bytes > self._max_table_bytes:
            return self._compile_explode(plan, size.result_bytes // size.row_count)
        match plan:
            case Sort(UnionAll(inputs), (key,), merges_sorted_inputs=True) if len(inputs) <= _MAX_MERGED_INPUTS:
                return self._compile_merge(plan, inputs, key.column)
        if size.working_bytes > self._max_table_bytes:
            match plan:
                case Aggregate(keys=()):
                    return self._compile_global_aggregate(plan)
                case Aggregate() if self._can_stream_groups(plan):
                    pass
                case Aggregate() | Distinct() | Window() if plan.keys:
                    return self._compile_grouped_operator(plan)
                case Window():
                    return self._compile_ordered_window(plan)
                case Join() | AsOfJoin() if plan.keys:
                    return self._compile_join(plan)
        frame = compile_plan(map_inputs(plan, self._compile_input))
        return copy_strings(frame) if isinstance(plan, Filter | Join) else frame

    def _compile_input(self, plan: Plan) -> SourceScan:
        return SourceScan(plan.schema, _LazyFrameSource(self.compile(plan)))

    def _add_row_numbers(self, plan: Plan, column_name: str) -> Window:
        return Window(self._compile_input(plan), {column_name: ROW_NUMBER})

    def _create_partitioner(self, plan: Plan) -> HashPartitioner:
        return HashPartitioner(self._directory, plan, self._max_table_bytes)

    def _can_stream_groups(self, plan: Aggregate) -> bool:
        """Return whether `plan` has few groups, and only aggregates that are updated one batch at a time."""
        calls = plan.columns.values()
        if not all(call.function in _INCREMENTAL_FUNCTIONS and call.type.kind is not TypeKind.FLOAT for call in calls):
            return False
        group_count = self.compile(plan.input).select(hash_rows(plan.keys).approx_n_unique()).collect().item()
        return bool(group_count <= _MAX_STREAMED_GROUPS)

    def _compile_grouped_operator(self, plan: Aggregate | Distinct | Window) -> pl.LazyFrame:
        """Run `plan` per partition of its keys, and restore the order by row number."""
        row_number = generate_temp_column_name("position", plan.schema, plan.input.schema)
        partitioner = self._create_partitioner(plan)
        if isinstance(plan, Aggregate):
            first_row_number = AggregateCall(AggregateFunction.FIRST, Column(row_number, COUNT), COUNT)
            plan = replace(plan, columns=plan.columns | {row_number: first_row_number})
        partitions = partitioner.partition(self._add_row_numbers(plan.input, row_number), plan.keys)
        results = [compile_plan(replace(plan, input=partition)) for partition in partitions]
        return partitioner.merge(results, row_number).drop(row_number)

    def _compile_merge(self, plan: Sort, inputs: Sequence[Plan], row_number: str) -> pl.LazyFrame:
        """Merge `inputs`, which are sorted by `row_number`. A sort would exceed its memory budget on so many rows."""
        order = generate_temp_column_name("position", plan.schema)
        results = [
            self.compile(input_plan).with_columns((select_column(row_number) * len(inputs) + index).alias(order))
            for index, input_plan in enumerate(inputs)
        ]
        partitioner = HashPartitioner(self._directory, plan, self._max_table_bytes, partition_count=len(inputs))
        return partitioner.merge(results, order).drop(order)

    def _compile_explode(self, plan: Explode, row_bytes: int) -> pl.LazyFrame:
        """Write the result in batches. Polars would hold all the rows that one batch of the input makes."""
        max_row_count = max(1, self._max_table_bytes // _EXPLODE_MEMORY_DIVISOR // max(1, row_bytes))
        paths = []
        for batch in iter_exploded_batches(plan, self.compile(plan.input), max_row_count):
            paths.append(self._directory / generate_temporary_name(".parquet"))
            batch.write_parquet(paths[-1], compression="lz4", statistics=False)
        if not paths:
            return pl.LazyFrame(schema=to_polars_schema(plan.schema))
        return ParquetFiles(tuple(paths)).scan(plan.schema)

    def _compile_ordered_window(self, plan: Window) -> pl.LazyFrame:
        """Replace the order and each rank of a window without keys by a sort, which Polars can spill."""
        row_number = generate_temp_column_name("position", plan.schema)
        source: Plan = self._add_row_numbers(plan.input, row_number)
        ranks = {name: call for name, call in plan.columns.items() if call.function in RANK_FUNCTIONS}
        if other_calls := {name: call for name, call in plan.columns.items() if name not in ranks}:
            source = Window(Sort(source, plan.order) if plan.order else source, other_calls)
        for name, call in ranks.items():
            assert call.arg is not None
            source = with_columns(source, {name: call.arg})
            sorted_rows = Sort(source, (*get_rank_order(call.function, name, plan.order), SortKey(row_number)))
            scanned_rows, rank = plan_sorted_rank(
                sorted_rows,
                call.function,
                Column(name, call.arg.type),
                lambda rows, column, scan: Window(rows, {column: scan}),
            )
            source = select_columns(with_columns(scanned_rows, {name: rank}), source.schema)
        return compile_plan(select_columns(Sort(source, (SortKey(row_number),)), plan.schema))

    def _compile_join(self, plan: Join | AsOfJoin) -> pl.LazyFrame:
        """Join the pairs of partitions, and restore the order by row number."""
        left_number = generate_temp_column_name("first", plan.left.schema, plan.right.schema)
        right_number = generate_temp_column_name("second", plan.left.schema, plan.right.schema)
        partitioner = self._create_partitioner(plan)
        left_keys, right_keys = zip(*plan.keys, strict=True)
        left_partitions = partitioner.partition(self._add_row_numbers(plan.left, left_number), left_keys)
        right_partitions = partitioner.partition(self._add_row_numbers(plan.right, right_number), right_keys)
        order = select_column(left_number)
        if isinstance(plan, Join):
            plan = replace(plan, allows_any_order=False)  # The merge needs sorted results.
        if isinstance(plan, Join) and plan.how in ("right", "full"):
            order = order.fill_null(select_column(right_number) + _UNMATCHED_ROW_OFFSET)
        results = [
            compile_plan(replace(plan, left=left, right=right)).select(*map(select_column, plan.schema), order)
            for left, right in zip(left_partitions, right_partitions, strict=True)
        ]
        return partitioner.merge(results, left_number).drop(left_number)

    def _compile_global_aggregate(self, plan: Aggregate) -> pl.LazyFrame:
        """Compute every distinct count per partition of its values. The partitions are disjoint, so they add up."""
        distinct_counts = {}
        for name, call in plan.columns.items():
            if call.function is AggregateFunction.DISTINCT_COUNT and call.arg:
                values = Filter(Project(plan.input, {name: call.arg}), make_is_not_null(Column(name, call.arg.type)))
                partitions = self._create_partitioner(plan).partition(self._compile_input(values), (name,))
                distinct_counts[name] = sum(
                    compile_plan(partition).collect().to_series().n_unique() for partition in partitions
                )
        if other_calls := {name: call for name, call in plan.columns.items() if name not in distinct_counts}:
            frame = compile_plan(Aggregate(self._compile_input(plan.input), (), other_calls))
        else:
            frame = pl.LazyFrame(height=1)
        frame = frame.with_columns(pl.lit(count, pl.Int64).alias(name) for name, count in distinct_counts.items())
        return frame.select(map(select_column, plan.columns))

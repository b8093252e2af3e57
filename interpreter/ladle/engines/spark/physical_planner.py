"""Translates a logical plan into partitions, choosing a distributed algorithm for each operator."""

from collections.abc import Sequence
from typing import cast, override

from msgspec.structs import replace

from ladle.engines.spark import aggregates, shuffles, windows
from ladle.engines.spark.partitions import (
    CELL_BYTES,
    Partition,
    apply_per_partition,
    create_partition_scan,
    create_partitioned_table,
    has_row_counts,
    slice_partitions,
    split_row_range,
    sum_row_counts,
    sum_size_bytes,
    union_partitions,
)
from ladle.engines.spark.scheduler import Planner
from ladle.plan.operators import (
    Aggregate,
    AsOfJoin,
    CsvScan,
    Distinct,
    Explode,
    Filter,
    Join,
    MaterializedTable,
    Plan,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    Slice,
    Sort,
    SourceScan,
    UnionAll,
    Unpivot,
    Window,
)
from ladle.plan.traversal import get_inputs, map_inputs

_MAX_TOP_K_ROWS = 10_000
_BATCH_GROWTH_FACTOR = 8

# An operator with a wide dependency: an output row can depend on rows of any input partition.
type _WideOperator = Sort | Distinct | Join | AsOfJoin | Aggregate | Window


class PhysicalPlanner(Planner):
    """Narrow operators stay lazy in each partition's plan. Wide operators run Spark jobs while they are planned."""

    @override
    def plan_partitions(self, plan: Plan) -> list[Partition]:
        match plan:
            case MaterializedTable() | SourceScan():
                return self.scheduler.partition_table(plan)
            case CsvScan():
                return self.scheduler.partition_csv_scan(plan)
            case UnionAll():
                return self._plan_inputs(plan)
            case Project():
                return [
                    partition._replace(plan=replace(plan, input=partition.plan))
                    for partition in self.plan_partitions(plan.input)
                ]
            case Filter():
                return apply_per_partition(plan, self.plan_partitions(plan.input))
            case Slice():
                return self._plan_slice(plan)
            case Unpivot():
                return self._plan_unpivot(plan)
            case Explode():
                return self._plan_explode(plan)
            case PositionalJoin():
                return self._plan_positional_join(plan)
        plan = cast(_WideOperator, map_inputs(plan, self.plan_as_scan))
        input_partitions = self._plan_inputs(plan)
        if self.scheduler.can_fit_one_task(input_partitions):
            local_plan = map_inputs(plan, lambda child: union_partitions(self.plan_partitions(child)).plan)
            return [Partition(local_plan, sum_size_bytes(input_partitions), None)]
        return self._plan_wide_operator(plan)

    def _plan_inputs(self, plan: Plan) -> list[Partition]:
        return [partition for child in get_inputs(plan) for partition in self.plan_partitions(child)]

    def _plan_wide_operator(self, plan: _WideOperator) -> list[Partition]:
        match plan:
            case Sort():
                partitions = shuffles.sort_partitions(self.scheduler, self.plan_partitions(plan.input), plan.keys)
                return self.scheduler.split_oversized_partitions(partitions)
            case Distinct():
                return self._plan_distinct(plan)
            case Join():
                return self._plan_join(plan)
            case AsOfJoin():
                return self.plan_partitions(windows.rewrite_asof_join(self, plan))
            case Aggregate():
                return aggregates.plan_aggregate(self, plan)
            case Window():
                return self.plan_partitions(windows.rewrite_window(self, plan))

    def _plan_slice(self, plan: Slice) -> list[Partition]:
        end, source = plan.offset + plan.length, plan.input
        if isinstance(source, Sort) and end <= _MAX_TOP_K_ROWS:
            source = self._push_down_top_k(source, end)
        pending = self.plan_partitions(source)
        if has_row_counts(pending):
            return slice_partitions(pending, plan.offset, plan.length)
        pending = self.scheduler.coalesce_partitions(pending)
        if len(pending) == 1:
            return apply_per_partition(plan, pending)
        # The batches grow geometrically, so the first rows are cheap and a long scan takes few jobs.
        limit = replace(plan, offset=0, length=end)
        materialized: list[Partition] = []
        batch_size = 1
        while pending and (not materialized or sum_row_counts(materialized) < end):
            materialized += self.scheduler.materialize_partitions(apply_per_partition(limit, pending[:batch_size]))
            pending = pending[batch_size:]
            batch_size *= _BATCH_GROWTH_FACTOR
        return slice_partitions(materialized, plan.offset, plan.length)

    def _push_down_top_k(self, sort: Sort, row_count: int) -> Sort:
        """Restrict the input of `sort` to the first `row_count` sorted rows of each partition."""
        candidates = [
            partition._replace(plan=Slice(replace(sort, input=partition.plan), 0, row_count), row_count=None)
            for partition in self.scheduler.coalesce_partitions(self.plan_partitions(sort.input))
        ]
        if not self.scheduler.can_fit_one_task(candidates):
            # Their materialized size is far below the estimate, which can make a shuffle unnecessary.
            candidates = self.scheduler.materialize_partitions(candidates)
        return replace(sort, input=create_partition_scan(candidates))

    def _plan_unpivot(self, plan: Unpivot) -> list[Partition]:
        rows_per_input_row = len(plan.columns)
        partitions = []
        for partition in self.plan_partitions(plan.input):
            size_bytes = partition.size_bytes * rows_per_input_row * len(plan.schema) // len(plan.input.schema)
            row_count = None if partition.row_count is None else partition.row_count * rows_per_input_row
            partitions.append(Partition(replace(plan, input=partition.plan), size_bytes, row_count))
        return partitions

    def _plan_explode(self, plan: Explode) -> list[Partition]:
        """Assume that each partition makes a share of the rows that is proportional to its size."""
        inputs = self.plan_partitions(plan.input)
        partitions = []
        for partition in inputs:
            row_count = plan.estimated_row_count * partition.size_bytes // max(1, sum_size_bytes(inputs))
            size_bytes = max(partition.size_bytes, row_count * CELL_BYTES * len(plan.schema))
            exploded = replace(plan, input=partition.plan, estimated_row_count=row_count)
            partitions.append(Partition(exploded, size_bytes, None))
        return partitions

    def _plan_positional_join(self, plan: PositionalJoin) -> list[Partition]:
        """Row counts determine which rows align, so each task reads one row range of every input, with no shuffle."""
        inputs = [(join_input, self.plan_partitions(join_input.table)) for join_input in plan.inputs]
        row_bytes = sum(
            max(sum_size_bytes(partitions) / max(1, join_input.table.row_count), CELL_BYTES * len(join_input.names))
            for join_input, partitions in inputs
        )
        size_bytes = int(plan.row_count * row_bytes)
        outputs = []
        for start, row_count in split_row_range(plan.row_count, size_bytes, self.scheduler.max_partition_bytes):
            slices = tuple(
                _slice_join_input(join_input, partitions, start, row_count) for join_input, partitions in inputs
            )
            outputs.append(Partition(PositionalJoin(slices, row_count), int(row_count * row_bytes), row_count))
        return outputs

    def _plan_distinct(self, plan: Distinct) -> list[Partition]:
        """Deduplicate within each partition, then across partitions."""
        inputs = self.scheduler.coalesce_partitions(self.plan_partitions(plan.input))
        partitions = self.scheduler.materialize_partitions(apply_per_partition(plan, inputs))
        if self.scheduler.can_fit_one_task(partitions):
            return apply_per_partition(plan, [union_partitions(partitions)])
        return shuffles.deduplicate_partitions(self.scheduler, partitions, plan)

    def _plan_join(self, plan: Join) -> list[Partition]:
        """Broadcast a right side that fits one task, unless its unmatched rows are kept. Otherwise shuffle."""
        left = self.plan_partitions(plan.left)
        right = self.scheduler.materialize_partitions(self.plan_partitions(plan.right))
        if plan.how in ("right", "full") or not self.scheduler.can_fit_one_task(right):
            partitions = shuffles.join_partitions(self.scheduler, left, right, plan)
            return self.scheduler.split_oversized_partitions(partitions)
        broadcast = union_partitions(right).plan
        return [
            Partition(replace(plan, left=partition.plan, right=broadcast), partition.size_bytes, None)
            for partition in left
        ]


def _slice_join_input(
    join_input: PositionalJoinInput, partitions: Sequence[Partition], start: int, row_count: int
) -> PositionalJoinInput:
    """Restrict `join_input` to what it contributes to the `row_count` output rows from `start`."""
    available_count = max(0, join_input.table.row_count - join_input.skip_rows)
    available = slice_partitions(partitions, join_input.skip_rows, available_count)
    offset = start - join_input.leading_nulls  # Negative if the range starts within the leading nulls.
    if available_count and offset > 0 and join_input.fill_mode == "cycle":
        offset %= available_count
        rotated = [*slice_partitions(available, offset, available_count), *slice_partitions(available, 0, offset)]
        selected = slice_partitions(rotated, 0, row_count)
    elif join_input.fill_mode == "last":
        selected = slice_partitions(available, min(offset, available_count - 1), row_count)
    else:
        selected = slice_partitions(available, offset, row_count)
    return replace(join_input, table=create_partitioned_table(selected), skip_rows=0, leading_nulls=max(0, -offset))

"""Divides inputs into partitions, and runs partitions as tasks on the cluster."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from ladle.engines.polars.engine import PolarsEngine
from ladle.engines.spark import tasks
from ladle.engines.spark.cluster import Cluster
from ladle.engines.spark.csv_splits import InputSplit, SplitBoundary, compute_byte_ranges, count_quotes
from ladle.engines.spark.partitions import (
    Partition,
    PartitionedSource,
    TaskDirectory,
    TaskOutputFiles,
    create_frame_partition,
    create_parquet_partition,
    create_partition_scan,
    create_partitioned_table,
    has_row_counts,
    is_materialized,
    pack_partitions,
    slice_partitions,
    split_row_range,
    sum_size_bytes,
)
from ladle.engines.table_sources import FrameSource, ParquetFiles
from ladle.plan.operators import CsvScan, MaterializedTable, Plan, SourceScan
from ladle.plan.types import Schema

_SMALL_TABLES_PER_PARTITION = 16  # A table is small if this many copies of it fit one partition.
_SAMPLE_ROW_COUNT = 1000


class Scheduler:
    def __init__(
        self, cluster: Cluster, temp_directory: Path, memory_limit_bytes: int, max_partition_bytes: int
    ) -> None:
        self.cluster = cluster
        self.max_partition_bytes = max_partition_bytes
        self._max_small_table_bytes = max_partition_bytes // _SMALL_TABLES_PER_PARTITION
        self._temp_directory = temp_directory
        self._memory_limit_bytes = memory_limit_bytes
        self._quote_count_cache: dict[object, list[int]] = {}

    def create_task_directory(self) -> TaskDirectory:
        return TaskDirectory(self._temp_directory)

    def can_fit_one_task(self, partitions: Sequence[Partition]) -> bool:
        return sum_size_bytes(partitions) <= self.max_partition_bytes

    def is_small_table(self, partitions: Sequence[Partition]) -> bool:
        """Return whether `partitions` are small enough to compute on the driver, or to pickle into a task."""
        return sum_size_bytes(partitions) <= self._max_small_table_bytes

    def coalesce_partitions(self, partitions: Sequence[Partition]) -> list[Partition]:
        return pack_partitions(partitions, self.max_partition_bytes)

    def split_oversized_partitions(self, partitions: Sequence[Partition]) -> list[Partition]:
        """Split each partition larger than `max_partition_bytes` into equal parts. All must have a `row_count`."""
        outputs = []
        for partition in partitions:
            row_ranges = split_row_range(partition.row_count or 0, partition.size_bytes, self.max_partition_bytes)
            for offset, length in row_ranges:
                outputs += slice_partitions([partition], offset, length)
        return outputs

    def partition_table(self, table: MaterializedTable | SourceScan) -> list[Partition]:
        """Return the partitions of `table`. A source that executors cannot read is first written to Parquet."""
        match table:
            case (
                MaterializedTable(source=PartitionedSource(partitions))
                | SourceScan(source=PartitionedSource(partitions))
            ):
                return list(partitions)
            case MaterializedTable(source=ParquetFiles(paths)):
                files = ParquetFiles(tuple(path.absolute() for path in paths))
                return self.split_oversized_partitions([create_parquet_partition(table.schema, table.row_count, files)])
            case MaterializedTable(source=FrameSource() as source):
                inline_partitions = [create_frame_partition(table.schema, source.frame)]
                if self.is_small_table(inline_partitions):
                    return inline_partitions
        directory = self.create_task_directory()
        path = directory.path / "rows.parquet"
        PolarsEngine(self._temp_directory, self._memory_limit_bytes).write_parquet(table, path)
        return self.partition_task_files(table.schema, directory, [tasks.OutputFile(path, tasks.count_rows(path))])

    def partition_task_files(
        self, schema: Schema, directory: TaskDirectory, files: Sequence[tasks.OutputFile]
    ) -> list[Partition]:
        partitions = [
            create_parquet_partition(schema, file.row_count, TaskOutputFiles((file.path,), directory)) for file in files
        ]
        return self.split_oversized_partitions(partitions)

    def split_lazy_frame(self, frame: pl.LazyFrame) -> list[pl.LazyFrame]:
        """Return one slice of `frame` per task, or an empty list if it is small enough for the driver."""
        row_count = frame.select(pl.len()).collect().item()
        sample = frame.head(_SAMPLE_ROW_COUNT).collect()
        size_bytes = int(sample.estimated_size()) * row_count // max(1, sample.height)
        if size_bytes <= self._max_small_table_bytes:
            return []
        row_ranges = split_row_range(row_count, size_bytes, self.max_partition_bytes)
        return [frame.slice(offset, length) for offset, length in row_ranges]

    def partition_csv_scan(self, scan: CsvScan) -> list[Partition]:
        scan = replace(scan, content=scan.path.absolute())
        byte_ranges = compute_byte_ranges(scan, self.max_partition_bytes)
        if len(byte_ranges) == 1:
            return [Partition(scan, byte_ranges[0][1], None)]
        cumulative_quote_counts = accumulate(self._count_quotes(scan.path, byte_ranges))
        partitions = []
        start_boundary = None
        for (start, end), quote_count in zip(byte_ranges, cumulative_quote_counts, strict=True):
            end_boundary = SplitBoundary(end, is_in_quotes=quote_count % 2 == 1)
            split = InputSplit(scan, start_boundary, end_boundary)
            partitions.append(Partition(SourceScan(scan.schema, split), end - start, None))
            start_boundary = end_boundary
        return partitions

    def materialize_partitions(self, partitions: Sequence[Partition]) -> list[Partition]:
        """Execute `partitions`, so that the result has row counts and reading it is cheap and cannot fail."""
        if has_row_counts(partitions) and all(is_materialized(partition.plan) for partition in partitions):
            return list(partitions)
        directory = self.create_task_directory()
        files = self.write_partitions(partitions, directory)
        return self.partition_task_files(partitions[0].plan.schema, directory, files)

    def write_partitions(self, partitions: Sequence[Partition], directory: TaskDirectory) -> list[tasks.OutputFile]:
        """Write `partitions` to Parquet files in `directory`, and return the files in row order."""
        arguments = [(partition.plan, directory.path) for partition in self.coalesce_partitions(partitions)]
        return self.cluster.map(tasks.write_parquet, arguments)

    def collect_partitions(self, partitions: Sequence[Partition]) -> list[pl.DataFrame]:
        """Return one frame per partition. The frames pass through the driver's memory, so they must be small."""
        return self.cluster.map(tasks.collect_frame, [(partition.plan,) for partition in partitions])

    def _count_quotes(self, path: Path, byte_ranges: list[tuple[int, int]]) -> list[int]:
        """Count the quote characters in each range. The counts are cached, because `Load` scans a file repeatedly."""
        stat = path.stat()
        key = (path, stat.st_ino, stat.st_ctime_ns, byte_ranges[0][0], byte_ranges[-1][1])
        if key not in self._quote_count_cache:
            arguments = [(path, start, end) for start, end in byte_ranges]
            self._quote_count_cache[key] = self.cluster.map(count_quotes, arguments)
        return self._quote_count_cache[key]


class Planner(ABC):
    """The interface through which `aggregates` and `windows` call back into `PhysicalPlanner` for their subplans."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler = scheduler

    @abstractmethod
    def plan_partitions(self, plan: Plan) -> list[Partition]:
        """Return the rows of `plan` as one or more partitions."""

    def plan_as_scan(self, plan: Plan) -> SourceScan:
        """Plan `plan` once and return a scan of its partitions, which can be reused without repeating a shuffle."""
        return create_partition_scan(self.plan_partitions(plan))

    def materialize(self, plan: Plan) -> MaterializedTable:
        return create_partitioned_table(self.scheduler.materialize_partitions(self.plan_partitions(plan)))

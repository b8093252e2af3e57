"""The `Engine` implementation for Spark."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import override

import polars as pl

from ladle.engines.base import Engine
from ladle.engines.spark import tasks
from ladle.engines.spark.cluster import Cluster
from ladle.engines.spark.file_concat import concat_csv_files, concat_parquet_files
from ladle.engines.spark.partitions import create_empty_partition, create_partitioned_table
from ladle.engines.spark.physical_planner import PhysicalPlanner
from ladle.engines.spark.scheduler import Scheduler
from ladle.plan.operators import MaterializedTable, Plan
from ladle.plan.types import Schema

DEFAULT_PARTITION_BYTES = 32 * 2**20


class SparkEngine(Engine):
    """Requires a shared file system: executors must see `temp_directory` and all input files at the driver's paths."""

    def __init__(
        self,
        temp_directory: Path,
        memory_limit_bytes: int,
        master: str | None = None,
        max_partition_bytes: int = DEFAULT_PARTITION_BYTES,
    ) -> None:
        super().__init__(temp_directory, memory_limit_bytes)
        self._cluster = Cluster(temp_directory, memory_limit_bytes, master)
        self._scheduler = Scheduler(self._cluster, temp_directory, memory_limit_bytes, max_partition_bytes)
        self._planner = PhysicalPlanner(self._scheduler)

    @override
    def _execute_plan(self, plan: Plan) -> MaterializedTable:
        return plan if isinstance(plan, MaterializedTable) else self._planner.materialize(plan)

    @override
    def collect(self, plan: Plan) -> pl.DataFrame:
        return pl.concat(self.iter_batches(plan))

    @override
    def iter_batches(self, plan: Plan) -> Iterator[pl.DataFrame]:
        partitions = self._planner.plan_partitions(plan)
        if not self._scheduler.is_small_table(partitions):  # The driver computes a small table faster than a job.
            partitions = self._scheduler.materialize_partitions(partitions)
        for partition in self._scheduler.coalesce_partitions(partitions):
            yield tasks.collect_frame(partition.plan)

    @override
    def write_parquet(self, plan: Plan, path: Path) -> None:
        directory = self._scheduler.create_task_directory()
        files = self._scheduler.write_partitions(self._planner.plan_partitions(plan), directory)
        self._concat_parquet_files([file.path for file in files], path)

    @override
    def export_parquet(self, plan: Plan, path: Path, footer: dict[str, str]) -> None:
        directory = self._scheduler.create_task_directory()
        self._concat_parquet_files(self._map_partitions(tasks.export_parquet, plan, directory.path, footer), path)

    @override
    def write_csv(self, plan: Plan, path: Path, separator: str) -> None:
        directory = self._scheduler.create_task_directory()
        header_path = tasks.write_csv(create_empty_partition(plan.schema).plan, directory.path, separator)
        concat_csv_files(header_path, self._map_partitions(tasks.write_csv, plan, directory.path, separator), path)

    @override
    def aggregate_lazy_frame(self, frame: pl.LazyFrame, aggregates: Sequence[pl.Expr]) -> pl.DataFrame:
        if not (slices := self._scheduler.split_lazy_frame(frame)):
            return super().aggregate_lazy_frame(frame, aggregates)
        arguments = [(frame_slice, aggregates) for frame_slice in slices]
        return pl.concat(self._cluster.map(tasks.aggregate_lazy_frame, arguments))

    @override
    def materialize_lazy_frame(self, frame: pl.LazyFrame, schema: Schema, row_count: int) -> MaterializedTable:
        directory = self._scheduler.create_task_directory()
        slices = self._scheduler.split_lazy_frame(frame) or [frame]
        files = self._cluster.map(tasks.write_lazy_frame, [(frame_slice, directory.path) for frame_slice in slices])
        return create_partitioned_table(self._scheduler.partition_task_files(schema, directory, files))

    @override
    def close(self) -> None:
        self._cluster.close()

    def _map_partitions(self, task: Callable[..., Path], plan: Plan, *arguments: object) -> list[Path]:
        """Call `task(partition_plan, *arguments)` on the executors for each partition of `plan`."""
        partitions = self._scheduler.coalesce_partitions(self._planner.plan_partitions(plan))
        return self._cluster.map(task, [(partition.plan, *arguments) for partition in partitions])

    def _concat_parquet_files(self, part_paths: list[Path], output_path: Path) -> None:
        if len(part_paths) == 1:
            shutil.copyfile(part_paths[0], output_path)
        else:
            self._cluster.run_with_context(partial(concat_parquet_files, part_paths, output_path.absolute()))

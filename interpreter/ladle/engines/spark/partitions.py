"""Partitions, and the operations on them that need no cluster. A partition is the input of one task."""

import math
import os
import shutil
import weakref
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Never, override

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ladle.engines.dtypes import to_polars_schema
from ladle.engines.table_sources import FrameSource, ParquetFiles, make_table
from ladle.plan.expressions import Column
from ladle.plan.operators import (
    Aggregate,
    Distinct,
    Filter,
    MaterializedTable,
    Plan,
    Project,
    Slice,
    SourceScan,
    UnionAll,
)
from ladle.plan.table_source import TableSource
from ladle.plan.traversal import get_inputs
from ladle.plan.types import Schema
from ladle.temporary_names import generate_temporary_name

CELL_BYTES = 8  # The minimum estimated size of a value.
_PARQUET_COMPRESSION_RATIO = 2
_MAX_VIEW_DEPTH = 8


class Partition(NamedTuple):
    plan: Plan
    size_bytes: int  # An estimate of the bytes that executing `plan` processes.
    row_count: int | None  # None if it is unknown until `plan` is executed.


class PartitionedSource(Struct, TableSource, frozen=True):
    """The source of a table whose rows are the concatenation of `partitions`."""

    partitions: tuple[Partition, ...]

    @override
    def scan(self, column_names: Collection[str]) -> Never:
        raise TypeError("A PartitionedSource must be resolved to its partitions' plans before Polars scans it.")


class TaskDirectory:
    """A temporary directory for task output. It is deleted when the driver drops its last reference to it."""

    def __init__(self, parent: Path) -> None:
        self.path = parent.absolute() / generate_temporary_name()
        self.path.mkdir()
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class TaskOutputFiles(ParquetFiles, frozen=True):
    """Parquet files that this engine owns. Unlike input files and stored tables, they are never moved or modified."""

    directory: TaskDirectory  # Keeps the files alive.


def create_partitioned_table(partitions: Sequence[Partition]) -> MaterializedTable:
    """Wrap `partitions`, which must all have a `row_count`, as a table."""
    assert has_row_counts(partitions)
    source = PartitionedSource(tuple(partitions))
    return MaterializedTable(partitions[0].plan.schema, sum_row_counts(partitions), source)


def create_partition_scan(partitions: Sequence[Partition]) -> SourceScan:
    """Wrap `partitions`, whose row counts may be unknown, as a leaf operator."""
    return SourceScan(partitions[0].plan.schema, PartitionedSource(tuple(partitions)))


def create_frame_partition(schema: Schema, frame: pl.DataFrame) -> Partition:
    return Partition(make_table(schema, frame), int(frame.estimated_size()), frame.height)


def create_empty_partition(schema: Schema) -> Partition:
    return create_frame_partition(schema, pl.DataFrame(schema=to_polars_schema(schema)))


def create_parquet_partition(schema: Schema, row_count: int, files: ParquetFiles) -> Partition:
    compressed_bytes = sum(map(_get_row_data_bytes, files.paths))
    size_bytes = max(row_count * len(schema) * CELL_BYTES, compressed_bytes * _PARQUET_COMPRESSION_RATIO)
    return Partition(MaterializedTable(schema, row_count, files), size_bytes, row_count)


def _get_row_data_bytes(path: Path) -> int:
    """Return the size of a Parquet file without its footer, which is followed by its 4-byte length and `PAR1`."""
    with path.open("rb") as file:
        footer_end = file.seek(-8, os.SEEK_END)
        return footer_end - int.from_bytes(file.read(4), "little")


def sum_size_bytes(partitions: Iterable[Partition]) -> int:
    return sum(partition.size_bytes for partition in partitions)


def sum_row_counts(partitions: Iterable[Partition]) -> int:
    """Return the total of the row counts that are known."""
    return sum(partition.row_count or 0 for partition in partitions)


def has_row_counts(partitions: Iterable[Partition]) -> bool:
    return all(partition.row_count is not None for partition in partitions)


def apply_per_partition(
    operator: Filter | Slice | Distinct | Aggregate, partitions: Sequence[Partition]
) -> list[Partition]:
    """Apply `operator` lazily to each of `partitions`, in place of its own input."""
    return [Partition(replace(operator, input=partition.plan), partition.size_bytes, None) for partition in partitions]


def union_partitions(partitions: Sequence[Partition]) -> Partition:
    if len(partitions) == 1:
        return partitions[0]
    row_count = sum_row_counts(partitions) if has_row_counts(partitions) else None
    return Partition(UnionAll(tuple(partition.plan for partition in partitions)), sum_size_bytes(partitions), row_count)


def pack_partitions(partitions: Sequence[Partition], max_bytes: int) -> list[Partition]:
    """Merge adjacent partitions up to `max_bytes`, and drop the empty ones. The result has at least one."""
    nonempty_partitions = [partition for partition in partitions if partition.row_count != 0]
    bins: list[list[Partition]] = []
    free_bytes = 0
    for partition in nonempty_partitions or partitions[:1]:
        if not bins or partition.size_bytes > free_bytes:
            bins.append([])
            free_bytes = max_bytes
        bins[-1].append(partition)
        free_bytes -= partition.size_bytes
    return list(map(union_partitions, bins))


def split_row_range(row_count: int, size_bytes: int, max_bytes: int) -> list[tuple[int, int]]:
    """Return the offset and length of the fewest equal row ranges of at most `max_bytes`. There is at least one."""
    range_count = max(1, math.ceil(size_bytes / max_bytes))
    length = max(1, math.ceil(row_count / range_count))
    return [(offset, min(length, row_count - offset)) for offset in range(0, max(1, row_count), length)]


def slice_partitions(partitions: Sequence[Partition], offset: int, length: int) -> list[Partition]:
    """Select `length` rows from `offset` of `partitions`, which must all have a `row_count`."""
    slices = []
    for partition in partitions:
        assert partition.row_count is not None
        start, end = max(0, offset), min(partition.row_count, offset + length)
        row_count = end - start
        if row_count == partition.row_count > 0:
            slices.append(partition)
        elif row_count > 0:
            size_bytes = partition.size_bytes * row_count // partition.row_count
            slices.append(Partition(Slice(partition.plan, start, row_count), size_bytes, row_count))
        offset -= partition.row_count
    return slices or [create_empty_partition(partitions[0].plan.schema)]


def is_materialized(plan: Plan, depth: int = 0) -> bool:
    """Return whether `plan` only selects rows and columns of task output, in at most `_MAX_VIEW_DEPTH` operators."""
    match plan:
        case MaterializedTable(source=TaskOutputFiles()) | MaterializedTable(source=FrameSource(), row_count=0):
            return True
        case Project() if not all(isinstance(value, Column) for value in plan.columns.values()):
            return False
        case Project() | Slice() | UnionAll():
            return depth < _MAX_VIEW_DEPTH and all(is_materialized(child, depth + 1) for child in get_inputs(plan))
    return False

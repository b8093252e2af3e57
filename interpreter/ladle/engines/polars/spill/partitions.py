"""Hash-partitions rows into files that each fit in memory, and merges the results back into row order.

Polars' own `PartitionBy` and `merge_sorted` buffer several times the memory limit, so both are done in batches here.
"""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heapreplace
from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

from ladle.engines.dtypes import select_column, to_polars_schema
from ladle.engines.polars.materialization.deduplication import hash_rows
from ladle.engines.polars.operators import compile_plan
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.table_sources import ParquetFiles, make_table
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Plan, SourceScan
from ladle.plan.traversal import get_inputs
from ladle.temporary_names import generate_temporary_name

_BATCH_MEMORY_DIVISOR = 6  # One batch may use this fraction of `max_table_bytes`.
_ROW_OVERHEAD_BYTES = 32  # The row number, the hash, and the memory to sort them.
_MIN_ROWS_PER_FILE = 10


class HashPartitioner:
    """Partitions the inputs of `operator`. All use the same hash function, so equal keys share a partition index."""

    def __init__(self, directory: Path, operator: Plan, max_table_bytes: int, partition_count: int = 0) -> None:
        self._directory = directory
        output_size = estimate_size(operator)
        self._partition_count = partition_count or -(-output_size.working_bytes // max_table_bytes)
        sizes = (output_size, *map(estimate_size, get_inputs(operator)))
        row_bytes = max(size.result_bytes // max(1, size.row_count) for size in sizes)
        rows_per_batch = max_table_bytes // _BATCH_MEMORY_DIVISOR // (row_bytes + _ROW_OVERHEAD_BYTES)
        self._rows_per_file = max(_MIN_ROWS_PER_FILE, rows_per_batch // self._partition_count)

    def partition(self, plan: Plan, keys: Sequence[str]) -> list[Plan]:
        """Write the rows of `plan` to partitions by the hash of `keys`. Each partition keeps the row order."""
        index_name = generate_temp_column_name("part", plan.schema)
        frame = compile_plan(plan).with_columns((hash_rows(keys) % self._partition_count).alias(index_name))
        paths_by_partition: list[list[Path]] = [[] for _ in range(self._partition_count)]
        for batch in frame.collect_batches(chunk_size=self._rows_per_file * self._partition_count):
            for (index,), rows in batch.partition_by(index_name, include_key=False, as_dict=True).items():
                paths_by_partition[index].append(self._write_batch(rows))
        empty_table = make_table(plan.schema, pl.DataFrame(schema=to_polars_schema(plan.schema)))
        return [
            SourceScan(plan.schema, ParquetFiles(tuple(paths))) if paths else empty_table
            for paths in paths_by_partition
        ]

    def merge(self, results: Sequence[pl.LazyFrame], order_column: str) -> pl.LazyFrame:
        """Execute `results` one at a time, and merge them by `order_column`.

        Every result must be sorted by `order_column`, and no two may have a value of it in common.
        """
        paths_by_result = []
        for result in results:
            batches = result.collect_batches(chunk_size=self._rows_per_file)
            paths_by_result.append([self._write_batch(batch) for batch in batches if batch.height])

        def iter_batches(
            column_names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch_size: int | None
        ) -> Iterator[pl.DataFrame]:
            for batch in _merge_sorted_files(paths_by_result, order_column):
                if limit is not None:
                    batch, limit = batch.head(limit), max(0, limit - batch.height)
                if predicate is not None:
                    batch = batch.filter(predicate)
                yield batch if column_names is None else batch.select(map(select_column, column_names))
                if limit == 0:
                    return

        return register_io_source(iter_batches, schema=results[0].collect_schema())

    def _write_batch(self, batch: pl.DataFrame) -> Path:
        path = self._directory / generate_temporary_name()
        batch.write_parquet(path, compression="lz4", statistics=False)
        return path


def _merge_sorted_files(sorted_runs: Iterable[list[Path]], order_column: str) -> Iterator[pl.DataFrame]:
    """A k-way merge of `sorted_runs`, one file at a time.

    The heap orders the runs by the last value read from each. The next file always comes from the run at the top, and
    no unread row precedes that run's value, so the buffered rows up to it can be yielded.
    """
    heap = [(-1, run_index, iter(paths)) for run_index, paths in enumerate(sorted_runs)]
    buffered: list[pl.DataFrame] = []
    files_per_round = len(heap)
    while heap:
        for _ in range(files_per_round):
            if not heap:
                break
            _, run_index, paths = heap[0]
            if path := next(paths, None):
                batch = ParquetFiles((path,)).scan_all_columns().collect()
                buffered.append(batch)
                heapreplace(heap, (batch[order_column][-1], run_index, paths))
            else:
                heappop(heap)
        if buffered:
            rows = pl.concat(buffered).sort(order_column, maintain_order=True)
            ready_count = int(rows[order_column].search_sorted(heap[0][0], "right")) if heap else rows.height
            buffered = [rows[ready_count:]]
            yield rows[:ready_count]

"""Splits the inputs of a join into pairs of blocks that fit in the memory limit, through temporary files.

Both sides are partitioned by the hash of their equality keys. A partition that is still too large is cut into blocks,
and each of its left blocks meets each of its right blocks.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ladle.engines.base import Engine
from ladle.engines.polars.materialization.deduplication import hash_rows
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.table_sources import ParquetFiles, make_table
from ladle.plan.expressions import Expr
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import MaterializedTable, Plan, with_columns
from ladle.temporary_names import generate_temporary_name

_MEMORY_DIVISOR = 5  # The blocks of both sides and their index may use this fraction of the memory limit.
_COLUMN_COPY_COUNT = 3  # A block, the values that are computed from it, and their sorted or distinct copy.
_MIN_BLOCK_ROWS = 20
_PARTITION_MARGIN = 1.2  # Hash partitions differ in size, and one that exceeds a block takes four passes.

type _Block = list[Path]


class BlockPlanner:
    """`inputs` are the left and the right rows. An index needs `index_row_bytes` for each, besides its columns."""

    def __init__(self, inputs: Sequence[Plan], index_row_bytes: int, engine: Engine) -> None:
        self._inputs, self._engine = inputs, engine
        sizes = list(map(estimate_size, inputs))
        self._row_counts = [size.row_count for size in sizes]
        self._row_bytes = [
            index_row_bytes + _COLUMN_COPY_COUNT * size.result_bytes // max(1, size.row_count) for size in sizes
        ]
        self._max_bytes = engine.memory_limit_bytes // _MEMORY_DIVISOR

    @property
    def memory_fraction(self) -> float:
        """The memory that the whole inputs need, as a fraction of what is available."""
        return sum(self._estimate_side_bytes()) / self._max_bytes

    def iter_block_pairs(
        self, keys: Sequence[Mapping[str, Expr]], *, may_split_keys: bool = True
    ) -> Iterator[tuple[MaterializedTable, ...]]:
        """Yield pairs of blocks, such that any two rows with equal `keys` meet in exactly one. Blocks keep row order.

        Unless `may_split_keys`, all rows with the same keys are in one pair of blocks, however large that makes it.
        """
        side_bytes = self._estimate_side_bytes()
        smaller_bytes = min(*side_bytes, self._max_bytes // 2)
        partition_count = 1
        if keys[0] and (min(side_bytes) > smaller_bytes or not may_split_keys):
            partition_count = ceil(self.memory_fraction * _PARTITION_MARGIN)
            block_bytes = [self._max_bytes * size // sum(side_bytes) for size in side_bytes]
        else:
            block_bytes = [size if size == smaller_bytes else self._max_bytes - smaller_bytes for size in side_bytes]
        with TemporaryDirectory(dir=self._engine.temp_directory) as directory:
            partitions = [
                self._write_blocks(side, keys[side], partition_count, block_bytes[side], Path(directory))
                for side in (0, 1)
            ]
            for blocks in zip(*partitions, strict=True):
                if not may_split_keys and all(blocks):
                    blocks = tuple([[path for block in side_blocks for path in block]] for side_blocks in blocks)
                for pair in product(*blocks):
                    yield tuple(map(_read_block, self._inputs, pair, strict=True))

    def _estimate_side_bytes(self) -> list[int]:
        return [count * size for count, size in zip(self._row_counts, self._row_bytes, strict=True)]

    def _write_blocks(
        self, side: int, keys: Mapping[str, Expr], partition_count: int, block_bytes: int, directory: Path
    ) -> list[list[_Block]]:
        """Return the blocks of each partition of the input `side`."""
        plan, max_row_count = self._inputs[side], max(_MIN_BLOCK_ROWS, block_bytes // self._row_bytes[side])
        key_columns = {generate_temp_column_name(f"key{name}", plan.schema): key for name, key in keys.items()}
        partitions: list[list[_Block]] = [[] for _ in range(partition_count)]
        free_row_counts = [0] * partition_count  # In the last block of each partition.
        for batch in _merge_batches(self._engine.iter_batches(with_columns(plan, key_columns)), max_row_count):
            for index, rows in _partition_rows(batch, list(key_columns), partition_count):
                while rows.height:
                    if not free_row_counts[index]:
                        partitions[index].append([])
                        free_row_counts[index] = max_row_count
                    row_count = min(rows.height, free_row_counts[index])
                    path = directory / generate_temporary_name(".parquet")
                    rows[:row_count].write_parquet(path, compression="lz4", statistics=False)
                    partitions[index][-1].append(path)
                    free_row_counts[index] -= row_count
                    rows = rows[row_count:]
        return partitions


def _merge_batches(batches: Iterable[pl.DataFrame], min_row_count: int) -> Iterator[pl.DataFrame]:
    """Concatenate consecutive `batches` until they have `min_row_count` rows, so that fewer files are written."""
    pending: list[pl.DataFrame] = []
    for batch in batches:
        pending.append(batch)
        if sum(map(len, pending)) >= min_row_count:
            yield pl.concat(pending)
            pending = []
    if pending:
        yield pl.concat(pending)


def _partition_rows(
    rows: pl.DataFrame, key_names: list[str], partition_count: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Yield the index of each partition that has some of `rows`, and those rows without their keys."""
    if partition_count == 1:
        yield 0, rows.drop(key_names)
        return
    indexed = rows.with_columns((hash_rows(key_names) % partition_count).alias(key_names[0])).drop(key_names[1:])
    for (index,), partition in indexed.partition_by(key_names[0], include_key=False, as_dict=True).items():
        yield index, partition


def _read_block(plan: Plan, block: _Block) -> MaterializedTable:
    return make_table(plan.schema, ParquetFiles(tuple(block)).scan_all_columns().collect())

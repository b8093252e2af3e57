"""Stores and sorts tables of pairs, in memory or through temporary files."""

from collections.abc import Iterable, Iterator, Sequence
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ladle.engines.base import Engine
from ladle.engines.dtypes import to_polars_schema
from ladle.engines.polars.operators import sort_frame
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.table_sources import ParquetFiles, make_table
from ladle.plan.operators import MaterializedTable, Plan, Sort, SortKey
from ladle.plan.types import Schema
from ladle.temporary_names import generate_temporary_name

_BUFFER_MEMORY_DIVISOR = 16  # Pairs beyond this fraction of the memory limit go to temporary files.
_MIN_BUCKET_ROWS = 100
_SAMPLES_PER_BUCKET = 100


def sort_pairs(pairs: MaterializedTable, keys: Sequence[SortKey], engine: Engine) -> Plan:
    """Sort `pairs` by `keys`, in which no two are equal.

    Many pairs go through a distribution sort, because Polars' own spilling sort exceeds a small memory limit.
    """
    bucket_count = min(
        estimate_size(pairs).result_bytes * _BUFFER_MEMORY_DIVISOR // engine.memory_limit_bytes,
        pairs.row_count // _MIN_BUCKET_ROWS,
    )
    if bucket_count < 2:
        return Sort(pairs, tuple(keys))
    with TemporaryDirectory(dir=engine.temp_directory) as directory:
        buckets = _write_buckets(pairs, keys, bucket_count, Path(directory), engine)
        batches = (sort_frame(ParquetFiles(tuple(paths)).scan_all_columns(), keys).collect() for paths in buckets)
        return store_batches(batches, pairs.schema, engine)


def store_batches(batches: Iterable[pl.DataFrame], schema: Schema, engine: Engine) -> MaterializedTable:
    buffer, paths, row_count = pl.DataFrame(schema=to_polars_schema(schema)), [], 0

    def flush_buffer() -> pl.DataFrame:
        paths.append(engine.temp_directory / generate_temporary_name("-pairs.parquet"))
        buffer.write_parquet(paths[-1], compression="lz4", statistics=False)
        return buffer.clear()

    for batch in batches:
        row_count += batch.height
        buffer.vstack(batch, in_place=True)
        if buffer.estimated_size() > engine.memory_limit_bytes // _BUFFER_MEMORY_DIVISOR:
            buffer = flush_buffer()
    if not paths:
        return make_table(schema, buffer)
    flush_buffer()
    return MaterializedTable(schema, row_count, ParquetFiles(tuple(paths)))


def _write_buckets(
    pairs: MaterializedTable, keys: Sequence[SortKey], bucket_count: int, directory: Path, engine: Engine
) -> Iterator[list[Path]]:
    """Split `pairs` into ranges of `keys`, whose bounds come from a sample, and return the files of each in order."""
    fraction = min(1, bucket_count * _SAMPLES_PER_BUCKET / pairs.row_count)
    sample = pl.concat(batch.sample(ceil(fraction * batch.height), seed=0) for batch in engine.iter_batches(pairs))
    bounds = sort_frame(sample.lazy(), keys).gather_every(max(1, sample.height // bucket_count)).collect()
    paths: dict[int, list[Path]] = {}
    for batch in engine.iter_batches(pairs):
        # The bucket of a pair is the number of bounds that sort before it.
        rows = pl.concat([bounds.with_columns(is_bound=True), batch.with_columns(is_bound=False)])
        indexed = sort_frame(rows.lazy(), keys).with_columns(bucket=pl.col("is_bound").cum_sum()).collect()
        indexed = indexed.remove(pl.col("is_bound")).drop("is_bound")
        for (index,), bucket in indexed.partition_by("bucket", include_key=False, as_dict=True).items():
            paths.setdefault(index, []).append(directory / generate_temporary_name(".parquet"))
            bucket.write_parquet(paths[index][-1], compression="lz4", statistics=False)
    return (paths[index] for index in sorted(paths))

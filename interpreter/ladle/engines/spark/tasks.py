"""The functions that run on an executor, each on one partition."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ladle.engines.polars.engine import PolarsEngine
from ladle.engines.spark.csv_splits import InputSplit, extract_split
from ladle.engines.spark.partitions import PartitionedSource, union_partitions
from ladle.plan.operators import MaterializedTable, Plan, PositionalJoin, SourceScan
from ladle.plan.traversal import map_inputs
from ladle.temporary_names import generate_temporary_name

_TASK_MEMORY_LIMIT_BYTES = 2**31  # Far above the size of a partition, so that a task does not spill.


class OutputFile(NamedTuple):
    path: Path
    row_count: int


def collect_frame(plan: Plan) -> pl.DataFrame:
    with _open_local_engine(plan) as (engine, local_plan):
        return engine.collect(local_plan)


def write_parquet(plan: Plan, output_directory: Path) -> OutputFile:
    path = _generate_output_path(output_directory)
    with _open_local_engine(plan) as (engine, local_plan):
        engine.write_parquet(local_plan, path)
    return OutputFile(path, count_rows(path))


def export_parquet(plan: Plan, output_directory: Path, footer: dict[str, str]) -> Path:
    path = _generate_output_path(output_directory)
    with _open_local_engine(plan) as (engine, local_plan):
        engine.export_parquet(local_plan, path, footer)
    return path


def write_csv(plan: Plan, output_directory: Path, separator: str) -> Path:
    path = _generate_output_path(output_directory)
    with _open_local_engine(plan) as (engine, local_plan):
        engine.write_csv(local_plan, path, separator)
    return path


def aggregate_lazy_frame(frame: pl.LazyFrame, aggregates: Sequence[pl.Expr]) -> pl.DataFrame:
    return frame.select(aggregates).collect()


def write_lazy_frame(frame: pl.LazyFrame, output_directory: Path) -> OutputFile:
    path = _generate_output_path(output_directory)
    frame.sink_parquet(path, compression="lz4", statistics=False)
    return OutputFile(path, count_rows(path))


def count_rows(path: Path) -> int:
    """Read the row count from the footer of the Parquet file at `path`."""
    return int(pl.scan_parquet(path, glob=False, hive_partitioning=False).select(pl.len()).collect().item())


def _generate_output_path(directory: Path) -> Path:
    """Return a path that is unique to this attempt, since Spark may run a task twice."""
    return directory / generate_temporary_name()


@contextmanager
def _open_local_engine(plan: Plan) -> Iterator[tuple[PolarsEngine, Plan]]:
    """Yield a Polars engine, and the equivalent of `plan` that it can execute."""
    with (
        TemporaryDirectory(prefix="ladle-") as temp_directory,
        closing(PolarsEngine(Path(temp_directory), _TASK_MEMORY_LIMIT_BYTES)) as engine,
    ):
        yield engine, _resolve_sources(plan, engine)


def _resolve_sources(plan: Plan, engine: PolarsEngine) -> Plan:
    """Replace each `PartitionedSource` and `InputSplit` in `plan` with a plan that reads the same rows."""
    match plan:
        case PositionalJoin():  # Its inputs must be tables, not arbitrary plans.
            inputs = (
                replace(join_input, table=engine.materialize(_resolve_sources(join_input.table, engine)))
                for join_input in plan.inputs
            )
            return PositionalJoin(tuple(inputs), plan.row_count)
        case MaterializedTable(source=PartitionedSource(partitions)) | SourceScan(source=PartitionedSource(partitions)):
            return _resolve_sources(union_partitions(partitions).plan, engine)
        case SourceScan(source=InputSplit() as split):
            return extract_split(split, _generate_output_path(engine.temp_directory))
    return map_inputs(plan, lambda child: _resolve_sources(child, engine))

"""Shuffles, run as Spark SQL queries. A position column preserves the row order across them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ladle.engines.spark import tasks
from ladle.engines.spark.partitions import (
    Partition,
    TaskDirectory,
    TaskOutputFiles,
    create_empty_partition,
    create_parquet_partition,
)
from ladle.engines.spark.scheduler import Scheduler
from ladle.plan.aggregates import ROW_NUMBER
from ladle.plan.expressions import Call, Column, Constant, Expr, Op, make_call
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Distinct, Join, Project, SortKey, Window, select_columns, with_columns
from ladle.plan.temporal import to_ticks
from ladle.plan.types import MAX_DIGITS, DataType, Schema, TypeKind, make_integer_type

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

type _Query = Callable[[SparkSession], DataFrame]

_POSITION_TYPE = make_integer_type()
_ROW_INDEX_BITS = 32  # A position has the row number in its low bits, and the partition index above them.
# These are shuffled as integer ticks, so that Spark's calendar and time zone settings cannot change them.
_TEMPORAL_KINDS = (TypeKind.DATE, TypeKind.DATETIME, TypeKind.TIME)
_SPARK_TYPES = {TypeKind.NONE: "STRING", TypeKind.TEXT: "STRING", TypeKind.FLOAT: "DOUBLE", TypeKind.BOOLEAN: "BOOLEAN"}
_LEFT_ONLY_JOIN_TYPES = {"semi": "left_semi", "anti": "left_anti"}  # Spark's names. The other types have the same.


def add_position_column(partitions: Sequence[Partition], name: str) -> list[Partition]:
    """Add a monotonically increasing column `name`, which needs no row counts and no coordination between tasks."""
    numbered_partitions = []
    for index, partition in enumerate(partitions):
        position = make_call(Op.ADD, Column(name, _POSITION_TYPE), Constant(index << _ROW_INDEX_BITS, _POSITION_TYPE))
        plan = with_columns(Window(partition.plan, {name: ROW_NUMBER}), {name: position})
        numbered_partitions.append(partition._replace(plan=plan))
    return numbered_partitions


class _ShuffleInput:
    """Partitions written to Parquet with a position column, for Spark SQL to read.

    The columns get generated names that start with `prefix`, so Spark never parses a user's column name.
    """

    def __init__(self, scheduler: Scheduler, partitions: Sequence[Partition], prefix: str = "c") -> None:
        self.schema = partitions[0].plan.schema
        self.spark_names = {name: f"{prefix}{index}" for index, name in enumerate(self.schema)}
        self.position_column = f"{prefix}_position"
        self.partitions = scheduler.coalesce_partitions(partitions)
        self._directory = scheduler.create_task_directory()
        columns = {
            self.spark_names[name]: _encode_column(Column(name, data_type)) for name, data_type in self.schema.items()
        }
        encoded = [partition._replace(plan=Project(partition.plan, columns)) for partition in self.partitions]
        encoded = add_position_column(encoded, self.position_column)
        self._spark_schema = ", ".join(
            f"{name} {_to_spark_type(data_type)}" for name, data_type in encoded[0].plan.schema.items()
        )
        self._paths = [file.path for file in scheduler.write_partitions(encoded, self._directory)]

    def read(self, session: SparkSession) -> DataFrame:
        for orphan_path in set(self._directory.path.iterdir()) - set(self._paths):  # Left by a retried task.
            orphan_path.unlink()
        reader = session.read.schema(self._spark_schema).option("__globPaths__", "false")
        return reader.parquet(_to_file_uri(self._directory.path))


def sort_partitions(scheduler: Scheduler, partitions: Sequence[Partition], keys: Sequence[SortKey]) -> list[Partition]:
    """Sort stably by `keys`, with nulls last."""
    source = _ShuffleInput(scheduler, partitions)

    def build_query(session: SparkSession) -> DataFrame:
        frame = source.read(session)
        columns = [(frame[source.spark_names[key.column]], key.descending) for key in keys]
        order = [column.desc_nulls_last() if descending else column.asc_nulls_last() for column, descending in columns]
        ranges = frame.repartitionByRange(len(source.partitions), *order, source.position_column)
        return ranges.sortWithinPartitions(*order, source.position_column)

    return _run_shuffle(scheduler, build_query, source)


def partition_by_keys(scheduler: Scheduler, partitions: Sequence[Partition], keys: Sequence[str]) -> list[Partition]:
    """Hash-partition by `keys`, so that each group is in one partition with its rows in their original order."""
    source = _ShuffleInput(scheduler, partitions)

    def build_query(session: SparkSession) -> DataFrame:
        frame = source.read(session).repartition(len(source.partitions), *(source.spark_names[key] for key in keys))
        return frame.sortWithinPartitions(source.position_column)

    return _run_shuffle(scheduler, build_query, source)


def join_partitions(
    scheduler: Scheduler, left_partitions: Sequence[Partition], right_partitions: Sequence[Partition], plan: Join
) -> list[Partition]:
    """Run `plan` as a shuffle join, ordered by the left position and then the right position."""
    left = _ShuffleInput(scheduler, left_partitions, "l")
    right = _ShuffleInput(scheduler, right_partitions, "r")
    output_sides = (left,) if plan.how in _LEFT_ONLY_JOIN_TYPES else (left, right)

    def build_query(session: SparkSession) -> DataFrame:
        left_frame, right_frame = left.read(session), right.read(session)
        conditions = [
            left_frame[left.spark_names[left_key]] == right_frame[right.spark_names[right_key]]
            for left_key, right_key in plan.keys
        ]
        joined = left_frame.join(right_frame, conditions or None, _LEFT_ONLY_JOIN_TYPES.get(plan.how, plan.how))
        return joined.orderBy(*(joined[side.position_column].asc_nulls_last() for side in output_sides))

    return _run_shuffle(scheduler, build_query, *output_sides)


def deduplicate_partitions(scheduler: Scheduler, partitions: Sequence[Partition], plan: Distinct) -> list[Partition]:
    """Shuffle only the keys to find the positions to keep, then semi-join each partition with its positions."""
    partitions = scheduler.coalesce_partitions(partitions)
    keys = _ShuffleInput(
        scheduler, [partition._replace(plan=select_columns(partition.plan, plan.keys)) for partition in partitions]
    )
    position_name = generate_temp_column_name("position", plan.schema)

    def build_query(session: SparkSession) -> DataFrame:
        key_names = keys.spark_names.values()
        aggregation = {keys.position_column: "min" if plan.keep == "first" else "max"}
        frame = keys.read(session).groupBy(*key_names).agg(aggregation).toDF(*key_names, "kept")
        return frame.selectExpr("kept", f"shiftright(kept, {_ROW_INDEX_BITS}) AS origin").repartition("origin")

    directory = _write_query_result(scheduler, build_query, len(keys.partitions), "origin")
    outputs = []
    for index, partition in enumerate(add_position_column(partitions, position_name)):
        if paths := tuple(directory.path.glob(f"rows/origin={index}/*.parquet")):
            row_count = sum(map(tasks.count_rows, paths))
            stored = create_parquet_partition({"kept": _POSITION_TYPE}, row_count, TaskOutputFiles(paths, directory))
            kept_name = generate_temp_column_name("kept", partition.plan.schema)
            kept_positions = Project(stored.plan, {kept_name: Column("kept", _POSITION_TYPE)})
            kept_rows = Join(partition.plan, kept_positions, ((position_name, kept_name),), "semi")
            outputs.append(Partition(select_columns(kept_rows, plan.schema), partition.size_bytes, row_count))
    return outputs or [create_empty_partition(plan.schema)]


def _run_shuffle(scheduler: Scheduler, build_query: _Query, *inputs: _ShuffleInput) -> list[Partition]:
    """Run the query, and return its partitions in order, with the original column names and types of `inputs`."""
    columns = {
        name: Column(source.spark_names[name], data_type)
        for source in inputs
        for name, data_type in source.schema.items()
    }
    encoded_schema: Schema = {column.name: _encode_column(column).type for column in columns.values()}
    decoded_columns = {name: _decode_column(column, encoded_schema[column.name]) for name, column in columns.items()}
    partition_count = sum(len(source.partitions) for source in inputs)
    directory = _write_query_result(
        scheduler, lambda session: build_query(session).selectExpr(*encoded_schema), partition_count
    )
    paths = sorted(directory.path.glob("rows/part-*.parquet"), key=lambda path: int(path.name.split("-")[1]))
    partitions = [
        create_parquet_partition(encoded_schema, tasks.count_rows(path), TaskOutputFiles((path,), directory))
        for path in paths
    ]
    return [partition._replace(plan=Project(partition.plan, decoded_columns)) for partition in partitions]


def _write_query_result(
    scheduler: Scheduler, build_query: _Query, partition_count: int, *partition_columns: str
) -> TaskDirectory:
    """Write the query's result to `rows/` in a new directory, Hive-partitioned by `partition_columns`."""
    directory = scheduler.create_task_directory()

    def write_result(session: SparkSession) -> None:
        session.conf.set("spark.sql.shuffle.partitions", partition_count)
        build_query(session).write.partitionBy(*partition_columns).parquet(_to_file_uri(directory.path / "rows"))

    scheduler.cluster.run_with_session(write_result)
    return directory


def _to_file_uri(path: Path) -> str:
    """Name the `file:` scheme explicitly, since the cluster's default file system may be another."""
    return f"file:{path.as_posix()}"


def _encode_column(column: Column) -> Expr:
    return to_ticks(column) if column.type.kind in _TEMPORAL_KINDS else column


def _decode_column(column: Column, encoded_type: DataType) -> Expr:
    if encoded_type == column.type:
        return column
    return Call(Op.FROM_TICKS, (Column(column.name, encoded_type),), column.type)


def _to_spark_type(data_type: DataType) -> str:
    if data_type.is_exact:
        return "BIGINT" if data_type.is_int64 else f"DECIMAL({MAX_DIGITS}, {data_type.scale})"
    return _SPARK_TYPES[data_type.kind]

"""Executes plans with Polars: in memory, or through temporary files if their tables exceed the memory limit."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, override
from weakref import WeakSet

import polars as pl

from ladle.engines.base import Engine, MalformedCsvError, NumericOverflowError
from ladle.engines.csv_tables import CsvTableSupport, PrefetchHint, reads_csv_table
from ladle.engines.polars.csv_sink import format_cells, quote_cell
from ladle.engines.polars.executor import FrameTransform, Phase, PlanExecutor
from ladle.engines.polars.materialization.column_sources import TableColumnSource, is_streaming_read
from ladle.engines.polars.materialization.csv_passthrough import CsvOutput, can_pass_through, pass_through_csv_text
from ladle.engines.polars.materialization.views import ColumnViews, is_zero_copy
from ladle.engines.polars.operators import compile_plan
from ladle.engines.polars.resident_columns import count_resident_values, get_resident_frame
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.polars.spill.memory_budget import remove_recreated_spill_directory
from ladle.engines.table_sources import ParquetFiles, get_frame, make_table
from ladle.plan.csv_table import CsvTable
from ladle.plan.expressions import AggregateFunction, Expr, Value, make_column_refs
from ladle.plan.operators import (
    Aggregate,
    CsvScan,
    Filter,
    Join,
    MaterializedTable,
    Plan,
    Project,
    Slice,
    Sort,
    Window,
    select_columns,
)
from ladle.plan.projection_pushdown import find_referenced_columns
from ladle.plan.traversal import iter_operators
from ladle.plan.types import TypeKind
from ladle.plan.value_formatting import can_occur_in_plain_text
from ladle.temporary_names import generate_temporary_name

if TYPE_CHECKING:
    from ladle.engines.polars.materialization.csv_source import CsvColumnSource

# For fewer rows, copying the columns costs less than tracking views of them.
_MIN_LATE_MATERIALIZATION_ROWS = 20_000
_MAX_SMALL_QUERY_ROWS = 1_000
# One table may use this fraction of the memory limit. An operator holds its input, its result and as much again,
# in addition to the tables of other steps.
_TABLE_MEMORY_DIVISOR = 4
_ROW_GROUP_MEMORY_DIVISOR = 100
_MIN_ROW_GROUP_ROWS = 100
_MAX_ROW_GROUP_ROWS = 125_000
# The column caches of all CSV-backed tables together may use this multiple of `max_table_bytes`.
_CSV_CACHE_FACTOR = 2
_EXACT_WINDOW_FUNCTIONS = (AggregateFunction.ROW_NUMBER, AggregateFunction.MINIMUM)  # These cannot wrap around.
_EXACT_FUNCTIONS = (*_EXACT_WINDOW_FUNCTIONS, AggregateFunction.MAXIMUM, AggregateFunction.COUNT)
# Substrings of the messages with which Polars rejects a CSV file.
_CSV_ERROR_SUBSTRINGS = ("csv", "fields than", "utf-8", "utf8", "could not parse", "schema")


class PolarsEngine(Engine, CsvTableSupport, PlanExecutor):
    """The default engine. It runs in this process."""

    def __init__(self, temp_directory: Path, memory_limit_bytes: int) -> None:
        super().__init__(temp_directory, memory_limit_bytes)
        self._csv_sources: WeakSet[CsvColumnSource] = WeakSet()
        self._prefetch_hint = PrefetchHint()

    @property
    @override
    def max_table_bytes(self) -> int:
        return self.memory_limit_bytes // _TABLE_MEMORY_DIVISOR

    @override
    def _execute_plan(self, plan: Plan) -> MaterializedTable:
        if isinstance(plan, MaterializedTable):
            return ColumnViews.from_table(plan).to_table() if isinstance(plan.source, ParquetFiles) else plan
        plan = self._rewrite_plan(plan, Phase.MATERIALIZE)
        return plan if isinstance(plan, MaterializedTable) else self._materialize_all_columns(plan)

    @override
    def collect(self, plan: Plan, transform: FrameTransform = pl.LazyFrame.lazy) -> pl.DataFrame:
        if transform is pl.LazyFrame.lazy and (resident_frame := get_resident_frame(plan)) is not None:
            return resident_frame
        with self._compile_plan(plan) as frame:
            # Streaming a zero-copy plan splits its columns into chunks, whose string sizes Polars must measure again.
            # But the in-memory engine copies all chunks into one before it computes anything from them.
            only_reads = transform is pl.LazyFrame.lazy
            is_faster = only_reads if is_zero_copy(plan) else _is_small_query(plan) or _is_faster_in_memory(plan)
            is_in_memory = is_faster and estimate_size(plan).peak_bytes <= self.max_table_bytes
            return transform(frame).collect(engine="in-memory" if is_in_memory else "auto")

    @override
    def compute_aggregates(self, plan: Plan, *aggregates: Expr) -> tuple[Value, ...]:
        counts = tuple(count_resident_values(plan, aggregate) for aggregate in aggregates)
        return super().compute_aggregates(plan, *aggregates) if None in counts else counts

    @override
    def iter_batches(self, plan: Plan) -> Iterator[pl.DataFrame]:
        with self._compile_plan(plan) as frame:
            yield from frame.collect_batches()

    @override
    def iter_lazy_batches(self, plan: Plan) -> Iterator[pl.LazyFrame]:
        with self._compile_plan(plan) as frame:
            yield frame

    @override
    def write_parquet(self, plan: Plan, path: Path) -> None:
        with is_streaming_read.set(True), self._compile_plan(plan) as frame:
            row_group_size = self._choose_row_group_size(plan)
            frame.sink_parquet(path, compression="lz4", statistics=False, row_group_size=row_group_size)

    @override
    def export_parquet(self, plan: Plan, path: Path, footer: dict[str, str]) -> None:
        with is_streaming_read.set(True), self._compile_plan(plan) as frame:
            row_group_size = self._choose_row_group_size(plan)
            frame.sink_parquet(path, compression="snappy", metadata=footer, row_group_size=row_group_size)

    @override
    def write_csv(self, plan: Plan, path: Path, separator: str) -> None:
        if isinstance(plan, Project):
            output = CsvOutput(plan.input, plan.columns)
        else:
            output = CsvOutput(plan, make_column_refs(plan.schema))
        if can_pass_through(output) and not can_occur_in_plain_text(separator):
            output = pass_through_csv_text(self.materialize(output.input), output.columns, separator)

        cells = format_cells(output.input, output.columns, self)
        for name in output.columns_to_quote or ():
            cells[name] = quote_cell(cells[name], separator).alias(name)
        input_plan = select_columns(output.input, find_referenced_columns(output.columns.values()))
        with is_streaming_read.set(True), self._compile_plan(input_plan) as frame, path.open("ab", buffering=0) as file:
            if file.tell():  # Even if it was empty, ext4 flushes a truncated file before `close` returns.
                file.truncate(0)
            pl.DataFrame(schema=list(plan.schema)).write_csv(file, separator=separator)
            frame.select(cells.values()).sink_csv(
                file,
                include_header=False,
                separator=separator,
                quote_style="necessary" if output.columns_to_quote is None else "never",
            )

    @override
    def open_csv_table(self, csv_table: CsvTable) -> MaterializedTable:
        from ladle.engines.polars.materialization.csv_source import CsvColumnSource, CsvTableSource

        # One step may read every open table and fill all their caches, so they share one limit.
        reserved_bytes = sum(source.retained_bytes for source in self._csv_sources)
        available_bytes = _CSV_CACHE_FACTOR * self.max_table_bytes - reserved_bytes
        max_cache_bytes = min(self.max_table_bytes, available_bytes)
        source = CsvColumnSource(csv_table, self._prefetch_hint, max_cache_bytes, self.disk_cache)
        self._csv_sources.add(source)
        return CsvTableSource(source).to_table()

    @override
    def set_prefetch_hint(self, hint: PrefetchHint) -> None:
        self._prefetch_hint = hint
        for source in self._csv_sources:
            source.prefetch_hint = hint

    @override
    def spill_to_parquet(self, plan: Plan) -> MaterializedTable:
        path = self.temp_directory / generate_temporary_name("-spill.parquet")
        try:
            self.write_parquet(plan, path)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        files = ParquetFiles((path,))
        row_count = files.scan_all_columns().select(pl.len()).collect().item()
        source = TableColumnSource(MaterializedTable(plan.schema, row_count, files), temp_path=path)
        return ColumnViews.from_source(source).to_table()

    @override
    def copy_if_small(self, table: MaterializedTable) -> MaterializedTable:
        has_few_rows = table.row_count < _MIN_LATE_MATERIALIZATION_ROWS
        if has_few_rows and estimate_size(table).result_bytes <= self.max_table_bytes:
            return make_table(table.schema, self.collect(table))
        return table

    @override
    def close(self) -> None:
        remove_recreated_spill_directory()

    def _materialize_all_columns(self, plan: Plan) -> MaterializedTable:
        if estimate_size(plan).result_bytes > self.max_table_bytes:
            return self.copy_if_small(self.spill_to_parquet(plan))
        return make_table(plan.schema, self.collect(plan))

    def _rewrite_plan(self, plan: Plan, phase: Phase) -> Plan:
        """Apply the passes of `phase` if `plan` reads a table that is large enough for them to be worthwhile."""
        reads_large_table = any(
            isinstance(operator, MaterializedTable) and operator.row_count >= _MIN_LATE_MATERIALIZATION_ROWS
            for operator in iter_operators(plan)
        )
        if not reads_large_table:
            return plan
        from ladle.engines.polars.passes import apply_passes  # Deferred: a small run starts 2 ms sooner.

        return apply_passes(plan, phase, self)

    @contextmanager
    def _compile_plan(self, plan: Plan) -> Iterator[pl.LazyFrame]:
        """Yield `plan` as a lazy frame, which must be executed inside the context."""
        plan = self._rewrite_plan(plan, Phase.COMPILE)
        with _translate_polars_errors(plan):
            if estimate_size(plan).peak_bytes <= self.max_table_bytes or _is_csv_projection(plan):
                yield compile_plan(plan)
            else:
                from ladle.engines.polars.spill.planner import compile_with_spilling

                with compile_with_spilling(plan, self.temp_directory, self.max_table_bytes) as frame:
                    yield frame

    def _choose_row_group_size(self, plan: Plan) -> int:
        size = estimate_size(plan)
        row_group_bytes = self.memory_limit_bytes // _ROW_GROUP_MEMORY_DIVISOR
        row_count = row_group_bytes * size.row_count // max(1, size.peak_bytes)
        return max(_MIN_ROW_GROUP_ROWS, min(_MAX_ROW_GROUP_ROWS, row_count))


def _is_csv_projection(plan: Plan) -> bool:
    """Return whether `plan` only projects a CSV-backed table, and so streams in constant memory.

    Such a plan must not get a Polars memory budget: Polars would count the unused part of every buffer of lines, and
    spill the buffers.
    """
    return reads_csv_table(plan) and all(
        isinstance(operator, MaterializedTable | Project) for operator in iter_operators(plan)
    )


def _is_small_query(plan: Plan) -> bool:
    """Return whether `plan` reads a frame of so few rows that starting the streaming engine would dominate.

    It may have only operators whose results cannot differ between Polars' engines.
    """
    match plan:
        case Project() | Filter() | Slice():
            return _is_small_query(plan.input)
        case Aggregate(keys=()) | Window(keys=(), order=()):
            is_exact = all(
                call.function in _EXACT_FUNCTIONS and call.type.kind is not TypeKind.FLOAT
                for call in plan.columns.values()
            )
            return is_exact and _is_small_query(plan.input)
    return (frame := get_frame(plan)) is not None and frame.height <= _MAX_SMALL_QUERY_ROWS


def _is_faster_in_memory(plan: Plan) -> bool:
    """Return whether `plan` has a join, or a sort by several 64-bit keys, which Polars runs faster in memory.

    A streaming join spends most of its time maintaining the row order. Plans with aggregates are excluded, because a
    sum can wrap around on the in-memory engine.
    """
    is_faster = False
    for operator in iter_operators(plan):
        if isinstance(operator, Aggregate | CsvScan):
            return False
        if isinstance(operator, Window) and any(
            call.function not in _EXACT_WINDOW_FUNCTIONS for call in operator.columns.values()
        ):
            return False
        is_faster |= isinstance(operator, Join) and bool(operator.keys) and operator.how not in ("semi", "anti")
        if isinstance(operator, Sort) and len(operator.keys) > 1:
            key_types = (operator.schema[key.column] for key in operator.keys)
            is_faster |= all(type_.is_int64 or type_.has_date for type_ in key_types)
    return is_faster


@contextmanager
def _translate_polars_errors(plan: Plan) -> Iterator[None]:
    """Convert the Polars errors of executing `plan`, which differ only in their messages, to typed errors."""
    try:
        yield
    except pl.exceptions.PolarsError as error:
        message = str(error).partition("\n")[0].lower()
        if errno_match := re.search(r"\(os error (\d+)\)", str(error)):
            errno = int(errno_match[1])
            raise OSError(errno, os.strerror(errno)) from error
        if "overflow" in message or ("conversion from" in message and "decimal" in message):
            raise NumericOverflowError from error
        scans_csv = any(isinstance(operator, CsvScan) for operator in iter_operators(plan)) or reads_csv_table(plan)
        if scans_csv and any(substring in message for substring in _CSV_ERROR_SUBSTRINGS):
            raise MalformedCsvError(message) from error
        raise

"""The interface that every engine implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, override

from ladle.engines.table_sources import ParquetFiles
from ladle.errors import ErrorCode, LadleError
from ladle.plan.aggregates import ROW_COUNT, plan_aggregation
from ladle.plan.expressions import Expr, Value
from ladle.plan.operators import MaterializedTable, Plan, Slice
from ladle.plan.types import MAX_DIGITS, Schema
from ladle.temporary_names import generate_temporary_name

if TYPE_CHECKING:
    import polars as pl

# Set while a version that a release before 0.3.0 recorded is recomputed. Those summed a window's floats in parallel,
# so their last digits depended on the number of cores.
sums_windows_in_parallel = ContextVar("sums_windows_in_parallel", default=False)

type MaterializationObserver = Callable[[Plan, MaterializedTable], None]


class NumericOverflowError(LadleError):
    """An exact result needs more than `MAX_DIGITS` digits."""

    def __init__(self) -> None:
        super().__init__(
            f"A result is too large: numbers hold {MAX_DIGITS} digits.",
            "Round or scale the values first.",
            code=ErrorCode.NUMERIC_OVERFLOW,
        )

    @override
    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Support pickling, which sends the error from a Spark executor to the driver."""
        return NumericOverflowError, ()


class MalformedCsvError(Exception):
    """A `CsvScan` met bytes that it cannot parse. The CSV reader catches this, and finds the line and the cause."""


class Engine(ABC):
    """Executes plans. Small data enters and leaves every engine as Polars frames, with the types in `dtypes`."""

    def __init__(self, temp_directory: Path, memory_limit_bytes: int) -> None:
        self.temp_directory = temp_directory  # Private to this process, and removed when it exits.
        self.memory_limit_bytes = memory_limit_bytes
        self._observer: MaterializationObserver | None = None

    def materialize(self, plan: Plan) -> MaterializedTable:
        """Execute `plan` now, so that its row count is known and any error is raised."""
        with self.observe_materializations(None):  # The subplans that an engine materializes are its own concern.
            table = self._execute_plan(plan)
        if self._observer:
            self._observer(plan, table)
        return table

    @contextmanager
    def observe_materializations(self, observer: MaterializationObserver | None) -> Iterator[None]:
        """Call `observer` with the argument and the result of each `materialize` in the block."""
        previous_observer, self._observer = self._observer, observer
        try:
            yield
        finally:
            self._observer = previous_observer

    @abstractmethod
    def _execute_plan(self, plan: Plan) -> MaterializedTable:
        """Implement `materialize`."""

    @abstractmethod
    def collect(self, plan: Plan) -> pl.DataFrame:
        """Return all rows of `plan` in this process's memory."""

    @abstractmethod
    def write_parquet(self, plan: Plan, path: Path) -> None:
        """Write the rows of `plan` to one file that `ParquetFiles` can read."""

    @abstractmethod
    def export_parquet(self, plan: Plan, path: Path, footer: dict[str, str]) -> None:
        """Write one file for other programs, with Snappy compression, statistics, and `footer` in its metadata."""

    @abstractmethod
    def write_csv(self, plan: Plan, path: Path, separator: str) -> None:
        """Write UTF-8 with a header, `\\n` line ends and minimal quoting. Values are formatted as `Op.PLAIN_TEXT`."""

    def iter_batches(self, plan: Plan) -> Iterator[pl.DataFrame]:
        """Yield all rows of `plan` in order, in batches."""
        yield self.collect(plan)

    def iter_lazy_batches(self, plan: Plan) -> Iterator[pl.LazyFrame]:
        """Yield all rows of `plan` in order, in batches of any size. Reduce each before asking for the next."""
        return (batch.lazy() for batch in self.iter_batches(plan))

    def aggregate_lazy_frame(self, frame: pl.LazyFrame, aggregates: Sequence[pl.Expr]) -> pl.DataFrame:
        """Return one row of `aggregates` per partition of `frame`, which must be a row-wise scan of a file."""
        return frame.select(aggregates).collect()

    def materialize_lazy_frame(self, frame: pl.LazyFrame, schema: Schema, row_count: int) -> MaterializedTable:
        """Materialize `frame`, a row-wise scan of a file whose columns have the Polars types for `schema`."""
        path = self.temp_directory / generate_temporary_name(".parquet")
        frame.sink_parquet(path, compression="lz4", statistics=False)
        return MaterializedTable(schema, row_count, ParquetFiles((path,)))

    def close(self) -> None:  # noqa: B027
        """Release the processes and other resources that the engine started."""

    def fetch_rows(self, plan: Plan, limit: int) -> list[tuple[Value, ...]]:
        """Return the first `limit` rows of `plan`."""
        return self.collect(Slice(plan, 0, limit)).rows()

    def compute_aggregates(self, plan: Plan, *aggregates: Expr) -> tuple[Value, ...]:
        """Evaluate `aggregates` over all rows of `plan`, in one pass."""
        columns = {str(index): aggregate for index, aggregate in enumerate(aggregates)}
        return self.collect(plan_aggregation(plan, (), columns)).row(0)

    def compute_counts(self, plan: Plan, *aggregates: Expr) -> list[int]:
        """Evaluate integer `aggregates` as `compute_aggregates` does, with 0 in place of null."""
        return [int(str(count or 0)) for count in self.compute_aggregates(plan, *aggregates)]

    def count_rows(self, plan: Plan) -> int:
        return plan.row_count if isinstance(plan, MaterializedTable) else self.compute_counts(plan, ROW_COUNT)[0]

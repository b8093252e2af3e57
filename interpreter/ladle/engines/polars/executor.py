"""The interface through which rewrite passes and the CSV writer execute parts of a plan."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto

import polars as pl

from ladle.engines.disk_cache import DiskCache
from ladle.plan.operators import MaterializedTable, Plan

type FrameTransform = Callable[[pl.LazyFrame], pl.LazyFrame]


class Phase(Enum):
    MATERIALIZE = auto()  # In `Engine.materialize`. A pass may execute a subplan and replace it with a table.
    COMPILE = auto()  # Before any plan is compiled to a lazy frame. A pass reads no data.


class PlanExecutor(ABC):
    """Implemented by `PolarsEngine`."""

    disk_cache: DiskCache | None

    @property
    @abstractmethod
    def max_table_bytes(self) -> int:
        """The size of the largest table that may be held in memory."""

    @abstractmethod
    def materialize(self, plan: Plan) -> MaterializedTable:
        """Execute `plan`, as `Engine.materialize` does."""

    @abstractmethod
    def collect(self, plan: Plan, transform: FrameTransform = pl.LazyFrame.lazy) -> pl.DataFrame:
        """Compile `plan`, apply `transform` to the lazy frame, and return the result in memory."""

    @abstractmethod
    def spill_to_parquet(self, plan: Plan) -> MaterializedTable:
        """Write the rows of `plan` to a temporary file, which is deleted when no table refers to it."""

    @abstractmethod
    def copy_if_small(self, table: MaterializedTable) -> MaterializedTable:
        """Copy a small `table` into a frame, so that it neither retains a large source nor scans it for every read."""

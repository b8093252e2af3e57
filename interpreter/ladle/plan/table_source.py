"""The interface to the data behind a `MaterializedTable` or a `SourceScan`."""

from abc import abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING

from ladle.plan.csv_table import CsvTable
from ladle.plan.types import Schema

if TYPE_CHECKING:
    import polars as pl


class TableSource:
    """Rows in memory or in files. The implementations are in `ladle.engines`; the plan only carries them.

    This is not an `ABC`, so that a msgspec `Struct`, which has its own metaclass, can inherit from it.
    """

    __slots__ = ()

    @abstractmethod
    def scan(self, column_names: Collection[str]) -> pl.LazyFrame:
        """Return all rows with exactly the columns `column_names`, in that order."""
        raise NotImplementedError

    def get_resident_column(self, column_name: str) -> pl.Series | None:
        """Return the column if it is in memory as it is, so that reading it needs no query."""
        return None

    def get_null_count(self, column_name: str) -> int | None:
        """Return the number of nulls in the column, if that is known without reading its rows."""
        column = self.get_resident_column(column_name)
        return None if column is None else column.null_count()

    def estimate_bytes(self) -> int:
        """Estimate how much of this process's memory the source retains."""
        return 0

    def estimate_mean_string_bytes(self, schema: Schema, row_count: int) -> float:
        """Estimate the mean size of a text cell in the table that has `schema` and `row_count` rows."""
        return 0

    @property
    def csv_table(self) -> CsvTable | None:
        """The CSV files of which this source is all rows and columns. They are stored in place of Parquet files."""
        return None

    @property
    def csv_cell_count(self) -> int:
        """The number of CSV cells that may have to be parsed to read all values."""
        return 0

    def has_safe_prefix(self, column_name: str) -> bool:
        """Return whether `CellFormat.has_safe_prefix` is known to hold for the column, without reading it."""
        return False

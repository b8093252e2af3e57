"""The table sources that every engine accepts.

Commands that read no rows import this module, so it imports Polars only inside the methods that need it.
"""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, override

from msgspec import Struct

from ladle.plan.operators import MaterializedTable, Plan
from ladle.plan.table_source import TableSource
from ladle.plan.types import Schema, TypeKind

if TYPE_CHECKING:
    import polars as pl

WIDE_CELL_BYTES = 16  # The size of a decimal, and of a string apart from its characters.
NARROW_CELL_BYTES = 8  # The maximum size of any other value.
_MIN_SAMPLED_ROWS = 1_000_000
_SAMPLE_STRIDE = 251  # A prime, so that the sample is unlikely to follow a period of the data.
_PARQUET_COMPRESSION_RATIO = 4  # The approximate size of a table in memory, relative to its stored file.


class ParquetFiles(Struct, TableSource, frozen=True):
    """Parquet files, in row order, whose columns have the types in `dtypes`."""

    paths: tuple[Path, ...]

    @override
    def scan(self, column_names: Collection[str]) -> pl.LazyFrame:
        from ladle.engines.dtypes import select_column

        return self.scan_all_columns().select(map(select_column, column_names))

    def scan_all_columns(self) -> pl.LazyFrame:
        import polars as pl

        return pl.scan_parquet(list(self.paths), glob=False, hive_partitioning=False)

    @override
    def estimate_mean_string_bytes(self, schema: Schema, row_count: int) -> float:
        total_bytes = _PARQUET_COMPRESSION_RATIO * sum(path.stat().st_size for path in self.paths)
        text_column_count = sum(type_.kind is TypeKind.TEXT for type_ in schema.values())
        return _compute_mean_string_bytes(total_bytes, row_count, len(schema), text_column_count)


class FrameSource(TableSource):
    """A Polars frame in memory, whose columns have the types in `dtypes`."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    @override
    def scan(self, column_names: Collection[str]) -> pl.LazyFrame:
        if list(column_names) == self.frame.columns:
            return self.frame.lazy()
        from ladle.engines.dtypes import select_column

        return self.frame.lazy().select(map(select_column, column_names))

    @override
    def get_resident_column(self, column_name: str) -> pl.Series:
        return self.frame.get_column(column_name)

    @override
    def estimate_bytes(self) -> int:
        return self._data_bytes + WIDE_CELL_BYTES * self.frame.height * self._text_column_count

    @override
    def estimate_mean_string_bytes(self, schema: Schema, row_count: int) -> float:
        return _compute_mean_string_bytes(self._data_bytes, row_count, self.frame.width, self._text_column_count)

    @cached_property
    def _data_bytes(self) -> int:
        """The size that Polars reports, which for a string counts only its characters.

        Polars adds up the length of every string on one thread, so those of a long frame are estimated from a sample.
        """
        if self.frame.height < _MIN_SAMPLED_ROWS:
            return int(self.frame.estimated_size())
        import polars as pl

        return sum(
            int(column.gather_every(_SAMPLE_STRIDE).estimated_size()) * _SAMPLE_STRIDE
            if column.dtype == pl.String
            else int(column.estimated_size())
            for column in self.frame
        )

    @cached_property
    def _text_column_count(self) -> int:
        import polars as pl

        return self.frame.dtypes.count(pl.String())


def make_table(schema: Schema, frame: pl.DataFrame) -> MaterializedTable:
    """Wrap `frame`, whose columns have the Polars types for `schema`, as a table."""
    return MaterializedTable(schema, frame.height, FrameSource(frame))


def get_frame(plan: Plan) -> pl.DataFrame | None:
    """Return the frame behind `plan` if it is a table over a `FrameSource`, and otherwise None."""
    if isinstance(plan, MaterializedTable) and isinstance(plan.source, FrameSource):
        return plan.source.frame
    return None


def _compute_mean_string_bytes(total_bytes: int, row_count: int, column_count: int, text_column_count: int) -> float:
    if not row_count or not text_column_count:
        return 0
    non_text_row_bytes = NARROW_CELL_BYTES * (column_count - text_column_count)
    return max(0, total_bytes / row_count - non_text_row_bytes) / text_column_count

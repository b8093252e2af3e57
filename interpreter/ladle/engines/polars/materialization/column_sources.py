"""Column sources: the storage that column views refer to."""

import weakref
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from contextvars import ContextVar
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple, override

import polars as pl

from ladle.plan.canonical_text import build_canonical_text
from ladle.plan.cell_format import CellFormat
from ladle.plan.csv_table import CsvTable
from ladle.plan.expressions import Column
from ladle.plan.operators import MaterializedTable
from ladle.plan.types import TEXT, DataType, Schema, TypeKind

# Set while a plan is compiled whose rows are read once and in order, as for a file. It affects speed, never a result.
is_streaming_read = ContextVar("is_streaming_read", default=False)


class Representation(StrEnum):
    """The form in which a column is read. Only a column with CSV origins has forms other than `VALUE`."""

    VALUE = auto()  # Typed values.
    RAW_TEXT = auto()  # The unparsed cells, with null in place of missing markers.
    CANONICAL_TEXT = auto()  # `RAW_TEXT` as `build_canonical_text` rewrites it.
    LINE = auto()  # The whole CSV line that contains the cell.


class ColumnKey(NamedTuple):
    """Identifies a column of a `ColumnSource` by its position in the schema, and the form in which to read it."""

    position: int
    representation: Representation = Representation.VALUE

    def with_representation(self, representation: Representation) -> ColumnKey:
        return ColumnKey(self.position, representation)

    def to_raw_key(self) -> ColumnKey:
        return self.with_representation(Representation.RAW_TEXT)

    @property
    def label(self) -> str:
        return f"{self.position}:{self.representation}"

    @property
    def is_line(self) -> bool:
        return self.representation is Representation.LINE


class CsvOrigin(NamedTuple):
    """The column of a CSV-backed table that some rows come from."""

    csv_table: CsvTable
    position: int
    # The row selections between the file and the column. Two columns with equal selections have the same rows.
    selections: tuple[object, ...] = ()

    @property
    def cell_format(self) -> CellFormat:
        return self.csv_table.dialect.cell_formats[self.position]

    @property
    def type(self) -> DataType:
        return list(self.csv_table.schema.values())[self.position]

    @property
    def has_canonical_text(self) -> bool:
        """Whether the column can be read as `Representation.CANONICAL_TEXT`."""
        return build_canonical_text(Column("", TEXT), self.cell_format, self.type) is not None

    @property
    def is_saved_in_one_pass(self) -> bool:
        """Whether a save reads the column only to write it: it has no formula to escape, and no value to format."""
        return self.cell_format.has_safe_prefix if self.type.kind is TypeKind.TEXT else self.has_canonical_text

    def needs_no_quotes(self, separator: str | None) -> bool:
        """Return whether no cell needs quotes in a file that uses `separator`."""
        return self.csv_table.dialect.separator == separator and not self.csv_table.may_need_quotes(self.position)


class ColumnSource(ABC):
    """Columns of equal length, any range of which can be read."""

    schema: Schema
    row_count: int
    retained_bytes: int  # The process memory that the source holds, or has reserved for a cache.
    mean_string_bytes: float
    csv_cell_count = 0  # The cells of all CSV-backed tables that the source reads.

    @abstractmethod
    def scan_range(self, keys: Sequence[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        """Return `length` rows from `start`, with at least the columns `keys`, named as `get_label` returns."""

    def try_gather_rows(self, keys: Sequence[ColumnKey], start: int, selector: pl.Series) -> pl.DataFrame | None:
        """Return the rows that a `SelectionVector` selects, or None unless that is faster than a scan of its range."""
        return None

    def get_resident_column(self, key: ColumnKey) -> pl.Series | None:
        """Return all rows of the column `key`, as `TableSource.get_resident_column` does."""
        return None

    def get_label(self, key: ColumnKey) -> str:
        """Return the name of the column `key` in the frames that `scan_range` returns."""
        return key.label

    def get_csv_origins(self, key: ColumnKey) -> list[CsvOrigin]:
        """Return the origin of every run of rows in the column `key`, or [] unless all come from CSV-backed tables."""
        return []

    def describe_content(self, key: ColumnKey) -> object | None:
        """Return a value whose `repr` determines the column `key` in any process, or None if there is none."""
        return None

    def count_scans(self) -> Counter[ColumnSource]:
        """Return how many times each underlying source is scanned to read a column."""
        return Counter([self])

    def is_in_memory(self, keys: Collection[ColumnKey]) -> bool:
        """Return whether the columns `keys` are held in memory. Lines are always streamed from their file."""
        return bool(self.retained_bytes) and not any(key.is_line for key in keys)


class TableColumnSource(ColumnSource):
    """The columns of a table in a frame or in Parquet files. `temp_path` is deleted with this object."""

    def __init__(self, table: MaterializedTable, temp_path: Path | None = None) -> None:
        self.schema, self.row_count = table.schema, table.row_count
        self.retained_bytes = table.source.estimate_bytes()
        self.mean_string_bytes = table.source.estimate_mean_string_bytes(table.schema, table.row_count)
        self._table_source = table.source
        self._names = list(table.schema)
        if temp_path:
            weakref.finalize(self, temp_path.unlink, missing_ok=True)

    @override
    def scan_range(self, keys: Sequence[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        return self._table_source.scan([self.get_label(key) for key in keys]).slice(start, length)

    @override
    def get_resident_column(self, key: ColumnKey) -> pl.Series | None:
        return self._table_source.get_resident_column(self.get_label(key))

    @override
    def get_label(self, key: ColumnKey) -> str:
        return self._names[key.position]

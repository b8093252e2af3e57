"""Selection vectors, and the rows that they select from a column source."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl
from xxhash import xxh3_128_hexdigest

from ladle.engines.dtypes import select_column
from ladle.engines.polars.materialization.column_sources import ColumnKey, ColumnSource
from ladle.plan.names import generate_temp_column_name

MAX_LOOKUP_ROWS = 30_000  # The columns and the hash table of so few rows fit the CPU cache.
_RECHUNK_FACTOR = 16  # Gathering one row from many chunks takes about as long as copying this many into one chunk.
_SPARSE_SELECTIVITY = 0.5


def copy_strings(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Copy the string columns. Otherwise every row that a filter keeps retains the whole buffer it was read into."""
    return frame.with_columns(pl.col(pl.String) + "")


def _look_up_rows(rows: pl.DataFrame, indices: pl.Series) -> pl.LazyFrame:
    """Gather from a short table batch by batch. That is faster than allocating whole columns to keep."""
    return indices.to_frame().lazy().select(pl.lit(column).gather(pl.first()) for column in rows.rechunk())


class SelectionVector(NamedTuple):
    """A selection from the `length` rows that begin at `start`.

    `selector` is None for all of them, a Boolean mask, or indices relative to `start`. A null index gives a null row.
    """

    start: int
    length: int
    selector: pl.Series | None = None

    @classmethod
    def from_indices(cls, indices: pl.Series) -> SelectionVector:
        """Select the rows at `indices` in the form that is fastest to read: a range, else a mask, else indices."""
        if indices.is_empty():
            return cls(0, 0)
        indices = indices.rechunk()
        if indices.has_nulls() or not (indices[1:] > indices[:-1]).all():
            return cls(0, int(str(indices.max() or 0)) + 1, indices)
        start, length = indices[0], indices[-1] + 1 - indices[0]
        if length == len(indices):
            return cls(start, length)
        return cls(start, length, pl.repeat(False, length, eager=True).scatter(indices - start, True))

    @property
    def has_indices(self) -> bool:
        """Whether `selector` holds indices, so that rows may be reordered or repeated."""
        return self.selector is not None and self.selector.dtype != pl.Boolean

    def compose(self, outer: SelectionVector) -> SelectionVector:
        """Return the selection that applies `outer` to the rows that this one selects."""
        if self.selector is None:
            return outer._replace(start=self.start + outer.start)
        indices = self.selector if self.has_indices else self.selector.arg_true()
        if not (self.has_indices or outer.has_indices) and outer.selector is not None and outer.length == len(indices):
            removed_indices = indices.filter(~outer.selector)
            if len(removed_indices) < len(indices) * _SPARSE_SELECTIVITY:  # Scattering is slow, so do the fewer.
                return self._replace(selector=self.selector.clone().scatter(removed_indices, False))
        indices = indices.slice(outer.start, outer.length)
        if outer.selector is not None:
            indices = indices.gather(outer.selector) if outer.has_indices else indices.filter(outer.selector)
        composed = SelectionVector.from_indices(indices)
        return composed._replace(start=self.start + composed.start)


class RowSelection:
    """The rows that `vector` selects from `source`. The views of all columns with these rows share one instance."""

    def __init__(self, source: ColumnSource, vector: SelectionVector) -> None:
        self.source = source
        self.vector = vector
        self._gathered_columns: dict[str, pl.Series] = {}  # Gathering is slow, so it is done once per column.

    def describe_content(self, key: ColumnKey) -> object | None:
        """Describe the selected rows of the column `key`, as `ColumnSource.describe_content` does."""
        description = self.source.describe_content(key)
        return description and (description, self._vector_hash)

    @cached_property
    def _vector_hash(self) -> str:
        start, length, selector = self.vector
        content = b"" if selector is None else selector.to_frame("selector").write_ipc(None).getvalue()
        return f"{start} {length} {xxh3_128_hexdigest(content)}"

    def scan(self, keys: Sequence[ColumnKey]) -> pl.LazyFrame:
        """Return the selected rows with at least the columns `keys`, named as `source.get_label` returns."""
        start, length, selector = self.vector
        if selector is None:
            return self.source.scan_range(keys, start, length)
        new_keys = [key for key in keys if self.source.get_label(key) not in self._gathered_columns]
        if new_keys and (rows := self.source.try_gather_rows(new_keys, start, selector)) is not None:
            self._gathered_columns |= rows.to_dict()
        labels = dict.fromkeys(map(self.source.get_label, keys))
        if labels.keys() <= self._gathered_columns.keys():
            return pl.LazyFrame([self._gathered_columns[label] for label in labels])
        frame = self.source.scan_range(keys, start, length)
        if self.vector.has_indices and length <= min(MAX_LOOKUP_ROWS, len(selector) // 2):
            return _look_up_rows(frame.select(map(select_column, labels)).collect(), selector)
        if self.vector.has_indices:
            return self._gather_rows(frame, keys, selector)
        return self._filter_rows(frame, keys, selector)

    def _filter_rows(self, frame: pl.LazyFrame, keys: Sequence[ColumnKey], mask: pl.Series) -> pl.LazyFrame:
        labels = [self.source.get_label(key) for key in keys]
        mask_name = generate_temp_column_name("mask", set(labels))
        frames = [frame.select(map(select_column, labels)), mask.rechunk().to_frame(mask_name).lazy()]
        filtered = pl.concat(frames, how="horizontal").filter(select_column(mask_name))
        is_sparse = not self.source.is_in_memory(keys) and mask.sum() < self.vector.length * _SPARSE_SELECTIVITY
        return copy_strings(filtered) if is_sparse else filtered

    def _gather_rows(self, frame: pl.LazyFrame, keys: Sequence[ColumnKey], indices: pl.Series) -> pl.LazyFrame:
        keys_by_label = {self.source.get_label(key): key for key in keys}
        if new_labels := [label for label in keys_by_label if label not in self._gathered_columns]:
            # Lines are copied because most of each buffer that they are read into is unused.
            line_copies = (select_column(label) + "" for label in new_labels if keys_by_label[label].is_line)
            rows = frame.select(map(select_column, new_labels)).with_columns(line_copies).collect()
            if len(indices) * _RECHUNK_FACTOR > self.vector.length:
                rows = rows.rechunk()
            self._gathered_columns |= rows.select(pl.all().gather(indices)).to_dict()
        return pl.LazyFrame([self._gathered_columns[label] for label in keys_by_label])

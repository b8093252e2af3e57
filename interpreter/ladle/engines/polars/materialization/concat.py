"""Concatenates tables vertically or horizontally as views, without reading their columns."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from typing import override

import polars as pl

from ladle.engines.dtypes import to_polars_dtype
from ladle.engines.polars.materialization.column_sources import ColumnKey, ColumnSource, CsvOrigin, Representation
from ladle.engines.polars.materialization.selection_vectors import SelectionVector
from ladle.engines.polars.materialization.views import ColumnView, ColumnViews, slice_table
from ladle.plan.operators import MaterializedTable, PositionalJoin
from ladle.plan.types import TEXT, DataType

# Splitting a table and concatenating the parts doubles its scans, so views of views would take exponential time.
_MAX_SCANS_PER_SOURCE = 4


def can_concat_as_views(tables: Sequence[MaterializedTable]) -> bool:
    """Return whether a view of all `tables` scans no source more than `_MAX_SCANS_PER_SOURCE` times."""
    return max(_count_scans(list(map(ColumnViews.from_table, tables))).values(), default=0) <= _MAX_SCANS_PER_SOURCE


def concat_vertically(
    tables: Sequence[MaterializedTable], leading_nulls: int = 0, trailing_nulls: int = 0
) -> MaterializedTable:
    """Return a view of `leading_nulls` null rows, the rows of `tables`, and `trailing_nulls` null rows."""
    return ColumnViews.from_source(_ConcatColumnSource(tables, leading_nulls, trailing_nulls)).to_table()


def concat_horizontally(plan: PositionalJoin) -> MaterializedTable | None:
    """Return a view of the result of `plan`, or None if an input has to repeat rows or contributes none."""
    columns: dict[str, ColumnView] = {}
    for side in plan.inputs:
        null_count, data_count, fill_count = side.compute_segment_lengths(plan.row_count)
        if not data_count or (fill_count and side.fill_mode != "empty"):
            return None
        table = slice_table(side.table, side.skip_rows, data_count)
        if null_count or fill_count:
            table = concat_vertically([table], null_count, fill_count)
        views = ColumnViews.from_table(table).columns
        columns |= {output_name: views[input_name] for output_name, input_name in side.names.items()}
    return ColumnViews(plan.schema, plan.row_count, columns).to_table()


def _count_scans(inputs: Sequence[ColumnViews]) -> Counter[ColumnSource]:
    scan_counts = Counter[ColumnSource]()
    for views in inputs:
        input_counts = Counter[ColumnSource]()
        for source in views.get_column_sources():
            input_counts |= source.count_scans()
        scan_counts.update(input_counts)
    return scan_counts


class _ConcatColumnSource(ColumnSource):
    def __init__(self, tables: Sequence[MaterializedTable], leading_nulls: int, trailing_nulls: int) -> None:
        self.schema = tables[0].schema
        self.row_count = leading_nulls + sum(table.row_count for table in tables) + trailing_nulls
        self._names = list(self.schema)
        self._inputs = [ColumnViews.from_table(table) for table in tables]
        # Consecutive runs of rows with their lengths. None stands for null rows.
        self._segments = [
            (None, leading_nulls),
            *((views, views.row_count) for views in self._inputs),
            (None, trailing_nulls),
        ]
        sources = {source for views in self._inputs for source in views.get_column_sources()}
        self.retained_bytes = sum(source.retained_bytes for source in sources)
        self.csv_cell_count = sum(source.csv_cell_count for source in sources)
        self.mean_string_bytes = max(source.mean_string_bytes for source in sources)
        self._scan_counts = _count_scans(self._inputs)

    @override
    def count_scans(self) -> Counter[ColumnSource]:
        return self._scan_counts

    @override
    def is_in_memory(self, keys: Collection[ColumnKey]) -> bool:
        views = (views.columns[self._names[key.position]] for views in self._inputs for key in keys)
        return super().is_in_memory(keys) and all(selection.source.is_in_memory([key]) for selection, key in views)

    @override
    def get_csv_origins(self, key: ColumnKey) -> list[CsvOrigin]:
        if key.representation is not Representation.VALUE:
            return []
        origins_by_input = [views.get_csv_origins(self._names[key.position]) for views in self._inputs]
        return list(chain.from_iterable(origins_by_input)) if all(origins_by_input) else []

    @override
    def describe_content(self, key: ColumnKey) -> object | None:
        views = (views.columns[self._names[key.position]] for views in self._inputs)
        descriptions = [view.selection.describe_content(view.key) for view in views]
        return None if None in descriptions else (key, descriptions, [length for _, length in self._segments])

    @override
    def scan_range(self, keys: Sequence[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        frames = []
        segment_start = 0
        for views, segment_length in self._segments:
            offset = max(0, start - segment_start)
            count = min(segment_length, start + length - segment_start) - offset
            segment_start += segment_length
            if count <= 0:
                continue
            if views is None:
                frames.append(self._make_null_rows(keys, count))
            else:
                frames.append(self._scan_input(views, keys, offset, count))
        return pl.concat(frames or [self._make_null_rows(keys, 0)])

    def _scan_input(self, views: ColumnViews, keys: Sequence[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        schema, columns = {}, {}
        for key in keys:
            label, view = self.get_label(key), views.columns[self._names[key.position]]
            is_value = key.representation is Representation.VALUE
            schema[label] = self._get_type(key)
            columns[label] = view if is_value else view.with_representation(key.representation)
        relabeled = ColumnViews(schema, views.row_count, columns)
        if length < views.row_count:
            relabeled = relabeled.select_rows(SelectionVector(start, length), length)
        return relabeled.scan(schema)

    def _make_null_rows(self, keys: Sequence[ColumnKey], count: int) -> pl.LazyFrame:
        cells = (self._make_null_cell(key).alias(self.get_label(key)) for key in keys)
        return pl.LazyFrame(height=count).with_columns(cells)

    def _make_null_cell(self, key: ColumnKey) -> pl.Expr:
        """Return null, or for a line, the CSV line of a row whose cells are all null."""
        if key.is_line:
            csv_table = self.get_csv_origins(ColumnKey(key.position))[0].csv_table
            return pl.lit(csv_table.dialect.separator * (csv_table.dialect.width - 1))
        return pl.lit(None, to_polars_dtype(self._get_type(key)))

    def _get_type(self, key: ColumnKey) -> DataType:
        return self.schema[self._names[key.position]] if key.representation is Representation.VALUE else TEXT

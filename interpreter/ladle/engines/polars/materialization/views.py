"""The representation of a large table: one view per column, each a selection of rows from a column source.

Filtering, sorting and joining then copy no column until it is read, and the versions of a dataset share columns.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple, override

import polars as pl

from ladle.engines.dtypes import select_column
from ladle.engines.polars.materialization.column_sources import (
    ColumnKey,
    ColumnSource,
    CsvOrigin,
    Representation,
    TableColumnSource,
)
from ladle.engines.polars.materialization.selection_vectors import RowSelection, SelectionVector
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.table_sources import FrameSource
from ladle.plan.expressions import Column
from ladle.plan.operators import MaterializedTable, Plan, PositionalJoin, Project, UnionAll
from ladle.plan.table_source import TableSource
from ladle.plan.traversal import get_inputs
from ladle.plan.types import Schema

_MAX_INDEX_SELECTIVITY = 0.01  # A mask that keeps a smaller fraction is converted, since its rows may be adjacent.


class ColumnView(NamedTuple):
    """The rows `selection` of the column `key` of `selection.source`."""

    selection: RowSelection
    key: ColumnKey

    def with_representation(self, representation: Representation) -> ColumnView:
        return ColumnView(self.selection, self.key.with_representation(representation))


class ColumnViews(TableSource):
    """A table source with a view of `row_count` rows for every column of `schema`."""

    def __init__(self, schema: Schema, row_count: int, columns: Mapping[str, ColumnView]) -> None:
        self.schema = schema
        self.row_count = row_count
        self.columns = columns

    @staticmethod
    def from_source(source: ColumnSource) -> ColumnViews:
        """Return views of all rows and columns of `source`."""
        selection = RowSelection(source, SelectionVector(0, source.row_count))
        columns = {name: ColumnView(selection, ColumnKey(position)) for position, name in enumerate(source.schema)}
        return ColumnViews(source.schema, source.row_count, columns)

    @staticmethod
    def from_table(table: MaterializedTable) -> ColumnViews:
        """Return views of the columns in the schema of `table`, without copying any."""
        if isinstance(table.source, ColumnViews):
            columns = {name: table.source.columns[name] for name in table.schema}
            return ColumnViews(table.schema, table.row_count, columns)
        return ColumnViews.from_source(TableColumnSource(table))

    def to_table(self) -> MaterializedTable:
        return MaterializedTable(self.schema, self.row_count, self)

    def select_rows(self, vector: SelectionVector, row_count: int) -> ColumnViews:
        """Return views of the `row_count` rows that `vector` selects from these."""
        composed_vectors: dict[int, SelectionVector] = {}  # By identity: selections often share one vector.
        new_selections: dict[RowSelection, RowSelection] = {}
        for selection in {view.selection for view in self.columns.values()}:
            vector_id = id(selection.vector)
            if vector_id not in composed_vectors:
                composed_vectors[vector_id] = selection.vector.compose(vector)
            new_selections[selection] = RowSelection(selection.source, composed_vectors[vector_id])
        columns = {name: ColumnView(new_selections[view.selection], view.key) for name, view in self.columns.items()}
        return ColumnViews(self.schema, row_count, columns)

    def get_csv_origins(self, column_name: str) -> list[CsvOrigin]:
        """Return the origins of the column, as `ColumnSource.get_csv_origins` does."""
        selection, key = self.columns[column_name]
        origins = selection.source.get_csv_origins(key)
        return [origin._replace(selections=(*origin.selections, selection)) for origin in origins]

    def get_column_sources(self) -> set[ColumnSource]:
        return {view.selection.source for view in self.columns.values()}

    @override
    def scan(self, column_names: Collection[str]) -> pl.LazyFrame:
        keys_by_selection: dict[RowSelection, dict[str, ColumnKey]] = {}
        for name in column_names:
            selection, key = self.columns[name]
            keys_by_selection.setdefault(selection, {})[name] = key
        frames = []
        for selection, keys in keys_by_selection.items():
            aliases = (select_column(selection.source.get_label(key)).alias(name) for name, key in keys.items())
            frames.append(selection.scan(list(dict.fromkeys(keys.values()))).select(aliases))
        return pl.concat(frames, how="horizontal").select(map(select_column, column_names))

    @override
    def get_resident_column(self, column_name: str) -> pl.Series | None:
        selection, key = self.columns[column_name]
        start, length, selector = selection.vector
        if selector is not None or (column := selection.source.get_resident_column(key)) is None:
            return None
        return column if length == selection.source.row_count else column.slice(start, length)

    @override
    def get_null_count(self, column_name: str) -> int | None:
        selection, key = self.columns[column_name]
        selector, column = selection.vector.selector, selection.source.get_resident_column(key)
        if selector is not None and column is not None and not column.has_nulls():
            return selector.null_count() if selection.vector.has_indices else 0
        return super().get_null_count(column_name)

    @override
    def estimate_bytes(self) -> int:
        source_bytes = sum(source.retained_bytes for source in self.get_column_sources())
        caches_gathered_rows = any(view.selection.vector.has_indices for view in self.columns.values())
        return source_bytes + (estimate_size(self.to_table()).result_bytes if caches_gathered_rows else 0)

    @override
    def estimate_mean_string_bytes(self, schema: Schema, row_count: int) -> float:
        return max((self.columns[name].selection.source.mean_string_bytes for name in schema), default=0)

    @property
    @override
    def csv_cell_count(self) -> int:
        return sum(source.csv_cell_count for source in self.get_column_sources())

    @override
    def has_safe_prefix(self, column_name: str) -> bool:
        origins = self.get_csv_origins(column_name)
        return bool(origins) and all(origin.cell_format.has_safe_prefix for origin in origins)


def slice_table(table: MaterializedTable, start: int, length: int) -> MaterializedTable:
    """Return a view of the `length` rows of `table` from `start`, all of which must exist."""
    if length == table.row_count:
        return ColumnViews.from_table(table).to_table()
    return ColumnViews.from_table(table).select_rows(SelectionVector(start, length), length).to_table()


def project_table(table: MaterializedTable, plan: Project) -> MaterializedTable | None:
    """Return a view of `plan`, a projection of `table`, or None if it computes a column."""
    views, columns = ColumnViews.from_table(table).columns, {}
    for name, expr in plan.columns.items():
        if not isinstance(expr, Column):
            return None
        columns[name] = views[expr.name]
    return ColumnViews(plan.schema, table.row_count, columns).to_table()


def filter_table(table: MaterializedTable, mask: pl.Series) -> MaterializedTable:
    """Return a view of the rows of `table` where `mask` is true."""
    row_count = int(mask.sum())
    if row_count < table.row_count * _MAX_INDEX_SELECTIVITY:
        vector = SelectionVector.from_indices(mask.arg_true())
    else:
        vector = SelectionVector(0, table.row_count, None if row_count == table.row_count else mask)
    return ColumnViews.from_table(table).select_rows(vector, row_count).to_table()


def is_zero_copy(plan: Plan) -> bool:
    """Return whether `plan` only renames and concatenates ranges of columns that are already in memory."""
    match plan:
        case MaterializedTable(source=ColumnViews(columns=views)):
            return all(
                selection.vector.selector is None and selection.source.is_in_memory([key])
                for selection, key in views.values()
            )
        case MaterializedTable(source=FrameSource()):
            return True
        case Project(_, columns) if not all(isinstance(expr, Column) for expr in columns.values()):
            return False
    return isinstance(plan, Project | UnionAll | PositionalJoin) and all(map(is_zero_copy, get_inputs(plan)))

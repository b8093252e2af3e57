"""The data of the grid: its columns, a block of rows, and the summary in each column's header."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import escape_control_characters
from ladle.plan.expressions import Column
from ladle.plan.operators import MaterializedTable, Project, Slice
from ladle.rendering.profiles import compute_column_summary
from ladle.rendering.rows import fetch_display_columns
from ladle.runtime.session import Session
from ladle.storage.records import StepRecord, Version
from ladle.studio.backend import Backend, Scope

MAX_COLUMNS = 1_000
BLOCK_ROW_COUNT = 60


class GridSource(NamedTuple):
    """A version to show, and the scope in which it exists. The step that made it started from `previous`."""

    scope: Scope
    version: Version
    previous: Version | None = None


class GridColumn(NamedTuple):
    name: str
    type: str
    is_number: bool
    change: str  # "new", "converted" or empty. Changed values are found with the summary.


class GridContent(NamedTuple):
    source: GridSource
    row_count: int
    column_count: int
    columns: list[GridColumn]
    first_rows: list[tuple[str | None, ...]]


def get_previous_version(records: Sequence[StepRecord]) -> Version | None:
    """Return the version that the steps `records` started from, if they had an input."""
    return records[0].inputs[0] if records and records[0].inputs else None


def fetch_content(backend: Backend, source: GridSource) -> GridContent:
    first_rows = fetch_rows(backend, source, 0)
    describe = backend.session.results.describe
    result, old_schema = describe(source.version), describe(source.previous or source.version).schema
    columns = []
    for name, data_type in islice(result.schema.items(), MAX_COLUMNS):
        change = "new" if name not in old_schema else "" if str(old_schema[name]) == str(data_type) else "converted"
        columns.append(GridColumn(name, str(data_type), data_type.is_number, change))
    return GridContent(source, result.row_count, len(result.schema), columns, first_rows)


def fetch_rows(backend: Backend, source: GridSource, start: int) -> list[tuple[str | None, ...]]:
    """Return the block of rows from the index `start`, as display text. A missing value is None."""
    session = _get_session(backend, source)
    dataset = session.results.get_dataset(source.version)
    names = list(islice(dataset.table.schema, MAX_COLUMNS))
    block = Slice(dataset.table, start, BLOCK_ROW_COUNT)
    columns = fetch_display_columns(session.engine, block, names, dataset.presentation)
    rows = zip(*(column.cells for column in columns), strict=True)
    return [tuple(cell and escape_control_characters(cell) for cell in row) for row in rows]


def summarize_column(backend: Backend, source: GridSource, name: str) -> dict[str, Any]:
    session = _get_session(backend, source)
    table = session.get_table(source.version)
    summary = compute_column_summary(session.engine, table, name)
    is_changed = False
    if source.previous and session.results.describe(source.previous).row_count == table.row_count:
        old_table = session.get_table(source.previous)
        is_changed = name in old_table.schema and (
            _hash_values(session, old_table, name) != _hash_values(session, table, name)
        )
    return {
        "missing": summary.missing_count,
        "bins": summary.bin_counts,
        "description": summary.description,
        "isChanged": is_changed,
    }


def _hash_values(session: Session, table: MaterializedTable, name: str) -> object:
    """Return a hash that ignores the order of the rows, so that sorting changes no column."""
    frame = session.engine.collect(Project(table, {name: Column(name, table.schema[name])}))
    return frame.to_series().hash().sum()


def _get_session(backend: Backend, source: GridSource) -> Session:
    """Compute `source` again if the backend has discarded its previews."""
    if backend.session.results.find(source.version.key) is None:
        backend.preview_recipe(source.scope.text, source.scope.last_line)
        if backend.session.results.find(source.version.key) is None:
            cause = f"The input of {source.version.name} has changed. Click another line to preview it again."
            raise LadleError(cause, code=ErrorCode.INPUT_CHANGED)
    return backend.session

"""Finds the rows that a command names, and fetches rows by index."""

from collections.abc import Sequence

import polars as pl

from ladle.compiler.context import CompileContext
from ladle.compiler.windows import create_expression_compiler
from ladle.engines.base import Engine
from ladle.engines.row_indexes import find_row_indexes
from ladle.engines.table_sources import make_table
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.lineage.answers import RowSample
from ladle.plan.aggregates import add_row_numbers
from ladle.plan.names import generate_temp_column_name, quote_identifier
from ladle.plan.operators import Join, MaterializedTable, Plan, Slice, select_columns
from ladle.plan.types import COUNT
from ladle.rendering.contexts import create_inspection_context
from ladle.rendering.display_table import DisplayTable
from ladle.rendering.listings import get_run_state
from ladle.rendering.rows import DEFAULT_ROW_COUNT, fetch_display_columns
from ladle.runtime.session import Session
from ladle.storage.records import Version
from ladle_grammar import ast

_MAX_SAMPLE_COLUMNS = 100


def create_version_context(session: Session, version: Version) -> CompileContext:
    """Return a context with `version` as the current dataset, and the variables of its run."""
    return create_inspection_context(session, version, get_run_state(session, version.run).variables)


def find_named_rows(command: ast.Explain | ast.Trace, version: Version, context: CompileContext) -> pl.Series:
    """Return the indexes of the rows that `command` names. Raise if there is none."""
    table = context.table
    if command.row_number is not None:
        if not 1 <= command.row_number <= table.row_count:
            cause = f"{version} has no row {command.row_number:,}: it has {format_count(table.row_count, 'row')}."
            raise LadleError(cause, code=ErrorCode.INVALID_ARGUMENT)
        return pl.Series([command.row_number - 1])
    if command.condition is None:
        row_indexes = pl.int_range(table.row_count, eager=True)
    else:
        condition = create_expression_compiler(context, command.ignore_case).compile_condition(command.condition)
        row_indexes = find_row_indexes(context.engine, table, condition)
    if row_indexes.is_empty():
        cause = f"{version} has no {'such row' if table.row_count else 'rows'}."
        first_version = (
            f"{quote_identifier(version.name)}, version 1{f' from run {version.run}' if version.run else ''}"
        )
        hints = [f"If a step dropped it, trace it from {first_version}."] if version.number > 1 else []
        raise LadleError(cause, *hints, at=command.condition, code=ErrorCode.EMPTY_RESULT)
    return row_indexes


def select_rows(table: MaterializedTable, row_indexes: pl.Series, names: Sequence[str]) -> Plan:
    """Return the columns `names` of the rows `row_indexes` of `table`. The indexes ascend, and may repeat."""
    start, end = (row_indexes[0], row_indexes[-1] + 1) if len(row_indexes) else (0, 0)
    numbered_rows, row_number = add_row_numbers(Slice(select_columns(table, names), start, end - start))
    key = generate_temp_column_name("selected", numbered_rows.schema)
    selection = make_table({key: COUNT}, (row_indexes - start + 1).to_frame(key))
    return select_columns(Join(selection, numbered_rows, ((key, row_number.name),), "inner"), names)


def fetch_values(engine: Engine, table: MaterializedTable, name: str, row_indexes: pl.Series) -> list[str | None]:
    """Return the text of the column `name` in the rows `row_indexes`, which must be few."""
    return list(fetch_display_columns(engine, select_rows(table, row_indexes, [name]), [name])[0].cells)


def sample_rows(session: Session, version: Version, row_indexes: pl.Series) -> RowSample:
    """Fetch the first of the rows `row_indexes` of `version`."""
    table, first_rows = session.get_table(version), row_indexes.head(DEFAULT_ROW_COUNT)
    names, omitted_names = list(table.schema)[:_MAX_SAMPLE_COLUMNS], list(table.schema)[_MAX_SAMPLE_COLUMNS:]
    columns = fetch_display_columns(session.engine, select_rows(table, first_rows, names), names)
    return RowSample(version, len(row_indexes), DisplayTable("", columns, (), list(first_rows + 1), omitted_names))

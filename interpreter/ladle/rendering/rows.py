"""Fetches an excerpt of a dataset, with each value formatted as `Save` would write it."""

from collections.abc import Sequence
from itertools import islice

from ladle.engines.base import Engine
from ladle.formatting import format_count
from ladle.plan.aggregates import add_row_numbers, plan_window
from ladle.plan.display_formats import compile_format
from ladle.plan.expressions import Column, Expr, Op, make_call, make_number
from ladle.plan.operators import Filter, MaterializedTable, Plan, Project, Slice
from ladle.plan.presentation import Presentation
from ladle.plan.value_formatting import format_as_text
from ladle.rendering.display_table import DisplayColumn, DisplayTable, quote_if_ambiguous

DEFAULT_ROW_COUNT = 20
MAX_ROW_COUNT = 10_000
_MAX_CELL_COUNT = 500_000
_MAX_CELL_LENGTH = 500


def to_display_text(value: Expr) -> Expr:
    """Format `value` as text of at most `_MAX_CELL_LENGTH + 1` characters, so `format_cell` can detect overflow."""
    return make_call(Op.SUBSTRING, format_as_text(value), make_number(0), make_number(_MAX_CELL_LENGTH + 1))


def format_cell(text: object) -> str | None:
    if not isinstance(text, str):
        return None
    return text[:_MAX_CELL_LENGTH] + "…" if len(text) > _MAX_CELL_LENGTH else quote_if_ambiguous(text)


def fetch_display_columns(
    engine: Engine, plan: Plan, names: Sequence[str], presentation: Presentation | None = None
) -> list[DisplayColumn]:
    """Fetch the columns `names` of every row of `plan`, which must be small."""
    columns = [Column(name, plan.schema[name]) for name in names]
    codes = {name: column.format_code for name, column in (presentation or {}).items()}
    exprs = {column.name: column if codes.get(column.name) else to_display_text(column) for column in columns}
    display_columns = []
    for column, values in zip(columns, engine.collect(Project(plan, exprs)), strict=True):
        code = codes.get(column.name) if values.count() else None
        format_value = compile_format(code, column.type) if code else format_cell
        cells = [None if value is None else format_value(value) for value in values.to_list()]
        display_columns.append(DisplayColumn(column.name, cells, str(column.type), column.type.is_number))
    return display_columns


def build_excerpt(
    engine: Engine,
    table: MaterializedTable,
    title: str,
    row_count: int,
    *,
    from_end: bool = False,
    condition: Expr | None = None,
    max_columns: int | None = None,
    presentation: Presentation | None = None,
) -> DisplayTable:
    """Fetch the first `row_count` rows that satisfy `condition`, or the last ones if `from_end` is set."""
    names = list(islice(table.schema, max_columns))
    max_rows = min(MAX_ROW_COUNT, _MAX_CELL_COUNT // len(names))
    plan: Plan = table
    total, noun = table.row_count, "row"
    if condition is not None:
        total = engine.count_rows(Filter(*plan_window(table, condition)))
        noun = "matching row"
        plan, row_number = add_row_numbers(table)
        plan = Filter(*plan_window(plan, condition))
    length = min(row_count, total, max_rows)
    start = total - length if from_end else 0
    plan = Slice(plan, start, length)
    row_numbers: Sequence[int] = range(start + 1, start + length + 1)
    if condition is not None:
        plan = engine.materialize(plan)
        row_numbers = engine.collect(Project(plan, {"row": row_number})).to_series().to_list()
    notes = []
    if length < total:
        notes.append(f"The {'last' if from_end else 'first'} {length:,} of {format_count(total, noun)}.")
    elif condition is not None:
        notes.append(f"{format_count(total, noun)}.")
    if length < min(row_count, total):
        notes.append("For every row, Save the dataset, or run: ladle show NAME --format csv")
    omitted_columns = list(table.schema)[len(names) :]
    columns = fetch_display_columns(engine, plan, names, presentation)
    return DisplayTable(title, columns, notes, row_numbers, omitted_columns)

"""Errors that depend on the data, and the sample rows that they show."""

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import escape_control_characters
from ladle.limits import MAX_COLUMNS
from ladle.plan.expressions import make_column_refs
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Plan, Project, Slice
from ladle.plan.value_formatting import format_as_text

MAX_SAMPLE_ROWS = 5
_MAX_SAMPLE_COLUMNS = 8
_MAX_CELL_WIDTH = 40


class DataError(LadleError):
    """The step is valid, but the rows or columns of its input violate a precondition.

    An earlier step could have prevented it, so `ladle check` distinguishes it from an error in the sentence itself.
    """


def make_duplicate_column_error(name: str, hint: str = "Choose another name.") -> DataError:
    cause = f"There is a column {quote_identifier(name)} already."
    return DataError(cause, hint, at=name, code=ErrorCode.DUPLICATE_NAME)


def check_column_limit(column_count: int, *hints: str) -> None:
    if column_count > MAX_COLUMNS:
        cause = f"The result would have {column_count:,} columns, and the limit is {MAX_COLUMNS:,}."
        raise LadleError(cause, *hints, code=ErrorCode.LIMIT_EXCEEDED)


def format_sample_rows(engine: Engine, plan: Plan, priority_columns: tuple[str, ...] = ()) -> str:
    """Return the first `MAX_SAMPLE_ROWS` rows of `plan` as aligned text.

    If `plan` has too many columns to show, `priority_columns` are chosen first.
    """
    columns = make_column_refs(plan.schema)
    names = list(columns)
    if len(names) > _MAX_SAMPLE_COLUMNS:
        names = list(dict.fromkeys([*priority_columns, *names]))[:_MAX_SAMPLE_COLUMNS]
    sample = Project(Slice(plan, 0, MAX_SAMPLE_ROWS), {name: format_as_text(columns[name]) for name in names})
    rows = [names, *engine.collect(sample).rows()]
    cells = [[_format_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def _format_cell(value: str | None) -> str:
    text = "(missing)" if value is None else escape_control_characters(value[: _MAX_CELL_WIDTH + 1])
    return text if len(text) <= _MAX_CELL_WIDTH else text[: _MAX_CELL_WIDTH - 1] + "…"

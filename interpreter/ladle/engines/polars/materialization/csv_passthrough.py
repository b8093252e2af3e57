"""Substitutes the raw text of CSV-backed columns for their values, where that text can be made canonical.

Canonical text is exactly what `Save` would write. Two canonical cells are equal exactly if their values are, so the
text serves both to write rows and to find duplicates, without parsing.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ladle.engines.csv_tables import reads_csv_table
from ladle.engines.polars.materialization.column_sources import CsvOrigin, Representation
from ladle.engines.polars.materialization.views import ColumnViews
from ladle.plan.expressions import Expr, make_column_refs
from ladle.plan.operators import MaterializedTable, Plan
from ladle.plan.types import TEXT
from ladle.plan.value_formatting import format_as_text, has_same_text_format


class CanonicalText(NamedTuple):
    """A table in which some columns are raw text, and some hold a whole line in place of a run of columns."""

    table: MaterializedTable
    column_names: list[str]  # The requested columns, without those that a line covers after its first.
    line_columns: set[str]
    unquoted_columns: set[str]  # The text that is known to need no quotes.


class CsvOutput(NamedTuple):
    """The expressions `columns` to write for the rows of `input`."""

    input: Plan
    columns: dict[str, Expr]
    # None lets the Polars writer quote as necessary. Otherwise it quotes nothing, and the engine quotes these columns.
    columns_to_quote: Collection[str] | None = None


def can_pass_through(output: CsvOutput) -> bool:
    """Return whether `output` reads a CSV-backed table, and has several columns that at most format its input."""
    if len(output.columns) <= 1 or not reads_csv_table(output.input):
        return False
    inputs = make_column_refs(output.input.schema)
    return all(
        name in inputs and expr in (inputs[name], format_as_text(inputs[name])) for name, expr in output.columns.items()
    )


def pass_through_csv_text(table: MaterializedTable, columns: dict[str, Expr], separator: str) -> CsvOutput:
    """Rewrite `columns`, for which `can_pass_through` holds, to copy the canonical text of `table` unparsed."""
    text = substitute_canonical_text(table, list(columns), separator)
    inputs = make_column_refs(text.table.schema)
    outputs = {name: inputs[name] if inputs[name].type == TEXT else columns[name] for name in text.column_names}
    text_columns = {name for name, expr in outputs.items() if expr.type == TEXT}
    columns_to_quote = text_columns - text.line_columns - text.unquoted_columns
    # A line must not be quoted, and the writer spends a third of its time looking for cells that need quotes.
    disables_writer_quoting = bool(text.line_columns) or (bool(text.unquoted_columns) and not columns_to_quote)
    return CsvOutput(text.table, outputs, columns_to_quote if disables_writer_quoting else None)


def substitute_canonical_text(
    table: MaterializedTable, column_names: Sequence[str], separator: str | None = None
) -> CanonicalText:
    """Replace the columns `column_names` of `table` with their canonical text, or with whole lines where possible.

    Lines are used only if they have `separator`, or for None, if all their files have the same separator.
    """
    views = ColumnViews.from_table(table)
    origins = {name: _get_canonical_origins(views, name) for name in column_names}
    text_views, line_columns, remaining_names = {}, set(), []
    index = 0
    while index < len(column_names):
        name = column_names[index]
        remaining_names.append(name)
        width = origins[name][0].csv_table.dialect.width if origins[name] else 1
        if width > 1 and _is_whole_line([origins[other] for other in column_names[index : index + width]], separator):
            text_views[name] = views.columns[name].with_representation(Representation.LINE)
            line_columns.add(name)
            index += width
            continue
        if origins[name]:
            text_views[name] = views.columns[name].with_representation(Representation.CANONICAL_TEXT)
        index += 1
    unquoted_columns = {
        name for name in text_views if all(origin.needs_no_quotes(separator) for origin in origins[name])
    }
    schema = table.schema | dict.fromkeys(text_views, TEXT)
    text_table = ColumnViews(schema, table.row_count, {**views.columns, **text_views}).to_table()
    return CanonicalText(text_table, remaining_names, line_columns, unquoted_columns)


def _get_canonical_origins(views: ColumnViews, column_name: str) -> list[CsvOrigin]:
    """Return the origins of the column if all of its text is canonical for its present type, and otherwise []."""
    origins, type_ = views.get_csv_origins(column_name), views.schema[column_name]
    is_canonical = all(origin.has_canonical_text and has_same_text_format(origin.type, type_) for origin in origins)
    return origins if is_canonical else []


def _is_whole_line(origins_by_column: list[list[CsvOrigin]], separator: str | None) -> bool:
    """Return whether these are all the columns of each of their files, in order and with the same rows."""
    first_origins = origins_by_column[0]
    csv_tables = [origin.csv_table for origin in first_origins]
    separator = separator or csv_tables[0].dialect.separator
    for csv_table in csv_tables:
        dialect = csv_table.dialect
        if not dialect.is_canonical or dialect.separator != separator or dialect.width != len(origins_by_column):
            return False
    return all(
        [(origin.selections, origin.position) for origin in origins]
        == [(origin.selections, position) for origin in first_origins]
        for position, origins in enumerate(origins_by_column)
    )

"""The bounds of a table within a grid of text: end clauses and empty columns."""

from collections.abc import Collection, Sequence
from itertools import takewhile
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.engines.table_sources import make_table
from ladle.formatting import format_count, format_list
from ladle.io.fragments import Fragment, GridLayout, LineNumbers
from ladle.io.header_detection import HEAD_ROWS, Header, detect_header
from ladle.io.row_profile import RowProfile, build_row_profile
from ladle.io.table_tails import TAIL_ROWS, describe_footer, inspect_tail
from ladle.io.text_rows import (
    Row,
    is_blank_row,
    truncate_text,
)
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import add_row_numbers, make_aggregate
from ladle.plan.expressions import (
    TRUE,
    AggregateFunction,
    Column,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_if,
    make_is_null,
    make_predicate,
    make_text,
)
from ladle.plan.operators import Filter, Plan, Slice, select_columns
from ladle.plan.predicates import build_conjunction, coalesce_to_false, negate_condition
from ladle.plan.types import TEXT, Schema, TypeKind
from ladle_grammar.ast import ReadOptions

_PROFILED_ROWS = HEAD_ROWS // 2
_MAX_LISTED_NAMES = 3


class DataRows(NamedTuple):
    """The rows below a header: a plan with text columns under the header's names, and samples from both ends."""

    plan: Plan
    head: Sequence[Row]
    tail: Sequence[Row]  # A blank line is a row with no cells.
    is_all_in_head: bool = False


def build_grid_fragment(
    label: str,
    grid: pl.DataFrame,
    options: ReadOptions,
    engine: Engine,
    first_line: int = 1,
    *,
    sheet: str | None = None,
    canonical: Collection[str] = (),
    line_numbers: pl.Series | None = None,
) -> Fragment:
    """Build a fragment from a `grid` of text columns, in which empty cells are null.

    `canonical` names the grid's columns whose numbers the reader formatted itself, with a decimal point.
    `line_numbers` has the line of each row, if the rows are not consecutive lines from `first_line`.
    """
    lines = range(first_line, first_line + grid.height) if line_numbers is None else line_numbers
    header = _detect_grid_header(label, grid, options, first_line)
    names = dict(zip(grid.columns, header.names, strict=True))
    rows = grid.slice(header.data_start)
    rows.columns = list(header.names)
    plan = make_table(dict.fromkeys(header.names, TEXT), rows)
    data = DataRows(
        plan, _to_text_rows(rows.head(HEAD_ROWS)), _to_text_rows(rows.tail(TAIL_ROWS)), rows.height <= HEAD_ROWS
    )
    fragment = build_table_fragment(label, header, data, options, engine)
    return replace(
        fragment,
        sheet=sheet,
        grid_layout=GridLayout(names, header.data_start),
        canonical_columns=frozenset(names[name] for name in canonical),
        line_locator=_GridLineLocator(rows, lines[header.data_start :]),
        list_row_lines=lambda row_count: lines[header.data_start : header.data_start + row_count],
    )


def _detect_grid_header(label: str, grid: pl.DataFrame, options: ReadOptions, first_line: int = 1) -> Header:
    """Detect the header of `grid`, extending the sample past any leading blank rows."""
    sample_size = (options.skip_rows or 0) + HEAD_ROWS
    while sample_size < grid.height and all(
        map(is_blank_row, _to_text_rows(grid.slice(sample_size - HEAD_ROWS, HEAD_ROWS // 2)))
    ):
        sample_size += HEAD_ROWS // 2
    return detect_header(label, _to_text_rows(grid.head(sample_size)), options, first_line)


def build_table_fragment(label: str, header: Header, data: DataRows, options: ReadOptions, engine: Engine) -> Fragment:
    """Apply the clauses that end the table, and drop the columns that have neither a name nor a value."""
    is_one_column = len(header.names) == 1
    drops_empty_rows = not options.keep_empty_rows and not is_one_column
    plan, notes, footer_notes = data.plan, list(header.notes), []
    row_limit = None
    if options.has_end_clause:
        plan = _apply_end_clauses(plan, options, engine, notes)
        row_limit = plan.length
    else:
        footer_notes = describe_footer(data.head, data.tail, len(header.names), options)
        notes += footer_notes
        blank_line_count = len(list(takewhile(lambda row: not row, reversed(data.tail))))
        if is_one_column and blank_line_count and not options.keep_empty_rows:
            plan = Slice(plan, 0, max(0, engine.count_rows(plan) - blank_line_count))
    if header.unnamed_indexes:
        remaining = DataRows(plan, (), ()) if options.has_end_clause else data._replace(plan=plan)
        plan = _drop_empty_columns(header, remaining, engine, notes)
    header_rows = () if options.keep_repeated_headers else header.rows
    profile = build_row_profile(header.names, plan.schema, header_rows, data.head[:_PROFILED_ROWS][:row_limit])
    if options.total_rows == "keep":
        profile = RowProfile(profile.header_rows, numeric_column=profile.numeric_column)
    if len(plan.schema) > 1:
        profile = inspect_tail(
            data.head[:_PROFILED_ROWS], data.tail, len(header.names), profile, has_end_clause=options.has_end_clause
        )
    detected_options = ReadOptions(header=header.has_header, skip_rows=header.skipped_rows)
    return Fragment(
        label,
        plan,
        frozenset(plan.schema),
        detected_options,
        tuple(notes),
        has_empty_rows=drops_empty_rows,
        has_footer=bool(footer_notes),
        row_limit=row_limit,
        row_profile=profile._replace(data_start=header.data_start),
    )


def build_empty_row_predicate(schema: Schema) -> Expr:
    """Build a condition that is true for an empty row.

    Whitespace counts as empty only in the first column, which is where a line of spaces is parsed to.
    """
    first, *rest = (Column(name, type_) for name, type_ in schema.items())
    rest_is_null = build_conjunction([make_is_null(column) for column in rest])
    if first.type.kind is TypeKind.TEXT:
        return build_conjunction([rest_is_null, _build_blank_predicate(make_if(rest_is_null, first))])
    return build_conjunction([rest_is_null, make_is_null(first)])


def build_first_value(schema: Schema) -> Expr:
    """Build the first cell of a row that is not blank."""
    cells = make_column_refs(schema).values()
    return make_call(Op.COALESCE, *(make_if(negate_condition(_build_blank_predicate(cell)), cell) for cell in cells))


def build_stop_row_predicate(first_value: Expr, text: str) -> Expr:
    stripped_value = make_call(Op.STRIP_START, first_value)
    return coalesce_to_false(make_predicate(Op.STARTS_WITH, stripped_value, make_text(text.lstrip())))


def count_nonblank_cells(plan: Plan, names: Sequence[str], engine: Engine) -> list[int]:
    """Count the cells that are not blank in each of the columns `names`.

    The other columns are counted too: with projection pushdown, the scan would not detect a row with too many cells.
    """
    cells = make_column_refs(plan.schema)
    nonblank = [
        make_if(negate_condition(_build_blank_predicate(cells.pop(name))), Column(name, TEXT)) for name in names
    ]
    counts = [make_aggregate(AggregateFunction.COUNT, column) for column in (*nonblank, *cells.values())]
    return engine.compute_counts(plan, *counts)[: len(names)]


def _build_blank_predicate(cell: Expr) -> Expr:
    return make_predicate(Op.COALESCE, make_predicate(Op.EQUAL, make_call(Op.STRIP, cell), make_text("")), TRUE)


def _to_text_rows(frame: pl.DataFrame) -> list[Row]:
    return [[cell or "" for cell in row] for row in frame.rows()]


class _GridLineLocator(NamedTuple):
    """The `LineLocator` for data `rows`, which have the line numbers `lines`."""

    rows: pl.DataFrame
    lines: LineNumbers

    def find_line(self, column: str, value: str) -> int | None:
        row_index = self.rows.get_column(column).index_of(value)
        return None if row_index is None else self.lines[row_index]

    def find_row_line(self, row_index: int) -> int:
        return self.lines[row_index]


def _apply_end_clauses(plan: Plan, options: ReadOptions, engine: Engine, notes: list[Note]) -> Slice:
    """Apply `stopping before` and `skipping the last`, and append to `notes`. Empty rows do not count as last rows."""
    table = engine.materialize(plan)
    numbered_rows, row_number = add_row_numbers(table)
    end, first_value = table.row_count, build_first_value(table.schema)
    if options.stop_before is not None:
        is_stop_row = build_stop_row_predicate(first_value, options.stop_before)
        (stop_row_number,) = engine.compute_counts(
            Filter(numbered_rows, is_stop_row), make_aggregate(AggregateFunction.MINIMUM, row_number)
        )
        if stop_row_number:
            end = stop_row_number - 1
        else:
            message = f'No row starts with "{options.stop_before}", so none was left out for that.'
            notes.append(Note(NoteKind.SUSPICIOUS_DATA, message))
    if options.skip_last_rows:
        nonempty_rows = Filter(Slice(numbered_rows, 0, end), negate_condition(build_empty_row_predicate(table.schema)))
        keep_count = engine.count_rows(nonempty_rows) - options.skip_last_rows
        (end,) = engine.compute_counts(
            Slice(nonempty_rows, 0, max(0, keep_count)), make_aggregate(AggregateFunction.MAXIMUM, row_number)
        )
    first_dropped, dropped_count = engine.compute_aggregates(
        Slice(table, end, table.row_count - end),
        make_aggregate(AggregateFunction.FIRST, first_value),
        make_aggregate(AggregateFunction.COUNT, first_value),
    )
    if first_dropped is not None:
        count = format_count(int(str(dropped_count)), "row")
        notes.append(Note(NoteKind.SKIPPED_ROWS, f'Left out {count}, from "{truncate_text(str(first_dropped))}" on.'))
    return Slice(table, 0, end)


def _drop_empty_columns(header: Header, data: DataRows, engine: Engine, notes: list[Note]) -> Plan:
    """Drop the unnamed columns that have no value, unless no column would remain, and append to `notes`."""
    unnamed = [header.names[index] for index in header.unnamed_indexes]
    empty = [
        header.names[index]
        for index in header.unnamed_indexes
        if not any(row[index].strip() for row in data.head if index < len(row))
    ]
    if empty and not data.is_all_in_head:
        counts = count_nonblank_cells(data.plan, empty, engine)
        empty = [name for name, count in zip(empty, counts, strict=True) if not count]
    dropped = set(empty) if len(empty) < len(header.names) else set()
    if header.has_header and (retained := [name for name in unnamed if name not in dropped]):
        names = format_list(retained, max_items=_MAX_LISTED_NAMES)
        notes.append(Note(NoteKind.COLUMNS_RENAMED, f"Columns with no name became {names}."))
    if not dropped:
        return data.plan
    notes.append(
        Note(NoteKind.SKIPPED_COUNT, f"Left out {format_count(len(dropped), 'column')} with neither name nor value.")
    )
    return select_columns(data.plan, [name for name in header.names if name not in dropped])

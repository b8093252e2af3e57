"""Column statistics for `Describe` and `Show the values of`."""

from collections.abc import Iterable, Sequence
from itertools import islice
from math import ceil
from typing import Any, NamedTuple

from ladle.engines.base import Engine
from ladle.formatting import format_count
from ladle.plan.aggregates import ROW_COUNT, make_aggregate, plan_aggregation
from ladle.plan.expressions import AggregateFunction, Column, Expr, make_if, make_is_not_null, make_null
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Filter, MaterializedTable, Slice, Sort, SortKey
from ladle.plan.types import FLOAT, TypeKind
from ladle.rendering.binning import (
    build_cumulative_counts,
    build_min_max,
    is_continuous,
    make_coordinate,
    to_bin_counts,
    to_coordinate,
)
from ladle.rendering.display_table import DisplayColumn, DisplayTable
from ladle.rendering.rows import fetch_display_columns, format_cell, to_display_text
from ladle.rendering.terminal import draw_bar

_MAX_VALUES = 50
_BAR_WIDTH = 20
_MAX_PROFILED_COLUMNS = 1_000
_MAX_CELLS_PER_BATCH = 20_000_000
_MAX_COLUMNS_PER_BATCH = 100
_BIN_COUNT = 8
_SPARKLINE_BLOCKS = " ▁▂▃▄▅▆▇"  # Without the full block, which would touch the line above.


class ColumnSummary(NamedTuple):
    missing_count: int
    bin_counts: Sequence[int]  # A histogram or, for text, the counts of the most frequent values.
    description: str  # The range or, for text, the number of distinct values.


def compute_column_summary(engine: Engine, table: MaterializedTable, name: str) -> ColumnSummary:
    column = Column(name, table.schema[name])
    (statistics,) = _aggregate_in_batches(engine, table, [_build_statistics(column)])
    present_count, distinct_count, minimum, maximum, low, high = statistics
    missing_count, description = table.row_count - present_count, format_count(distinct_count, "distinct value")
    if aggregates := _build_histogram_counts(column, low, high):
        bin_counts = to_bin_counts(*_aggregate_in_batches(engine, table, [aggregates]))
        return ColumnSummary(missing_count, bin_counts, f"{minimum} to {maximum}")
    if distinct_count * 2 > present_count > _BIN_COUNT:  # The frequencies of nearly unique values show nothing.
        return ColumnSummary(missing_count, (), description)
    count_column = generate_temp_column_name("count", table.schema)
    groups = engine.collect(
        plan_aggregation(Filter(table, make_is_not_null(column)), [name], {count_column: ROW_COUNT})
    )
    return ColumnSummary(
        missing_count, groups[count_column].sort(descending=True).head(_BIN_COUNT).to_list(), description
    )


def build_value_counts(engine: Engine, table: MaterializedTable, column: str, title: str) -> DisplayTable:
    """List the `_MAX_VALUES` most frequent values of `column`, in descending order of frequency."""
    count_column = generate_temp_column_name("count", table.schema)
    groups = engine.materialize(plan_aggregation(table, [column], {count_column: ROW_COUNT}))
    top_groups = engine.materialize(Slice(Sort(groups, (SortKey(count_column, descending=True),)), 0, _MAX_VALUES))
    counts: list[int] = engine.collect(top_groups).get_column(count_column).to_list()
    display_columns = [
        *fetch_display_columns(engine, top_groups, [column]),
        DisplayColumn("Count", [f"{count:,}" for count in counts], is_number=True),
        DisplayColumn("Share", [f"{count / table.row_count:.1%}" for count in counts], is_number=True),
        DisplayColumn("", [draw_bar(count / counts[0] * _BAR_WIDTH) for count in counts], is_drawing=True),
    ]
    notes = []
    if groups.row_count > top_groups.row_count:
        other_rows = format_count(table.row_count - sum(counts), "row")
        notes = [
            f"The {top_groups.row_count} commonest of {groups.row_count:,} values. The others are in {other_rows}."
        ]
    return DisplayTable(title, display_columns, notes)


def build_profile(engine: Engine, table: MaterializedTable, title: str) -> DisplayTable:
    columns = [Column(name, data_type) for name, data_type in islice(table.schema.items(), _MAX_PROFILED_COLUMNS)]
    non_null_counts, distinct_counts, minimum_texts, maximum_texts, lows, highs = zip(
        *_aggregate_in_batches(engine, table, map(_build_statistics, columns)), strict=True
    )
    histograms = _aggregate_in_batches(engine, table, map(_build_histogram_counts, columns, lows, highs, strict=False))
    display_columns = [
        DisplayColumn("Column", [column.name for column in columns], is_row_label=True),
        DisplayColumn("Type", [str(column.type) for column in columns]),
        DisplayColumn("Missing", [f"{table.row_count - count:,}" for count in non_null_counts], is_number=True),
        DisplayColumn("Distinct", [f"{count:,}" for count in distinct_counts], is_number=True),
        DisplayColumn("Smallest", [format_cell(text) or "" for text in minimum_texts]),
        DisplayColumn("Largest", [format_cell(text) or "" for text in maximum_texts]),
        DisplayColumn("Spread", [_draw_sparkline(to_bin_counts(counts)) for counts in histograms], is_drawing=True),
    ]
    return DisplayTable(title, display_columns, omitted_columns=list(table.schema)[len(columns) :])


def _aggregate_in_batches(
    engine: Engine, table: MaterializedTable, aggregates_by_column: Iterable[list[Expr]]
) -> list[Sequence[Any]]:
    """Compute each column's list of aggregates. One pass takes a limited number of columns, which bounds memory use."""
    batch_size = max(1, min(_MAX_COLUMNS_PER_BATCH, _MAX_CELLS_PER_BATCH // (table.row_count or 1)))
    remaining, results = iter(aggregates_by_column), []
    while batch := list(islice(remaining, batch_size)):
        aggregates = [aggregate for column in batch for aggregate in column]
        values = iter(engine.compute_aggregates(table, *aggregates) if aggregates else ())
        results += [list(islice(values, len(column))) for column in batch]
    return list(results)


def _build_statistics(column: Column) -> list[Expr]:
    """Return six aggregates: the non-null and distinct counts, then the range as text and as coordinates."""
    coordinate = _to_histogram_coordinate(column)
    return [
        make_aggregate(AggregateFunction.COUNT, column),
        make_aggregate(AggregateFunction.DISTINCT_COUNT, column),
        *map(to_display_text, build_min_max(column)),
        *([make_null(FLOAT)] * 2 if coordinate is None else build_min_max(coordinate)),
    ]


def _to_histogram_coordinate(column: Column) -> Expr | None:
    if column.type.kind is TypeKind.BOOLEAN:
        return make_if(make_is_not_null(column), make_if(column, make_coordinate(1), make_coordinate(0)))
    return to_coordinate(column) if is_continuous(column.type) else None


def _build_histogram_counts(column: Column, low: float | None, high: float | None) -> list[Expr]:
    coordinate = _to_histogram_coordinate(column)
    if coordinate is None or low is None or high is None:
        return []
    if low == high:
        return build_cumulative_counts(coordinate, [])
    if column.type.kind in (TypeKind.INTEGER, TypeKind.BOOLEAN) and high - low < 100 * _BIN_COUNT:
        # Every bin covers the same number of integers, so a uniform distribution is drawn flat.
        return build_cumulative_counts(
            coordinate, range(int(low), int(high) + 1, ceil((high - low + 1) / _BIN_COUNT))[1:]
        )
    return build_cumulative_counts(
        coordinate, [low + (high - low) * index / _BIN_COUNT for index in range(1, _BIN_COUNT)]
    )


def _draw_sparkline(counts: Sequence[int]) -> str:
    return "".join(_SPARKLINE_BLOCKS[ceil(count / max(counts) * (len(_SPARKLINE_BLOCKS) - 1))] for count in counts)

"""Builds a `Chart` from a `Plot` step. The engine aggregates or downsamples, so the point count is bounded."""

from collections.abc import Iterable
from itertools import pairwise
from math import nextafter
from typing import Any

from ladle.compiler.context import CompileContext
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import ROW_COUNT, make_aggregate, plan_aggregation, plan_window
from ladle.plan.expressions import AggregateFunction, Column, Expr, Op, make_call, make_is_not_null, make_text
from ladle.plan.names import quote_identifier
from ladle.plan.operators import (
    Distinct,
    Filter,
    MaterializedTable,
    Plan,
    Project,
    Slice,
    Sort,
    SortKey,
    select_columns,
    with_columns,
)
from ladle.plan.predicates import build_comparison, build_conjunction, build_disjunction, build_membership_test
from ladle.plan.types import COUNT, FLOAT, TEXT, TypeKind
from ladle.rendering.binning import (
    build_cumulative_counts,
    build_min_max,
    is_continuous,
    make_coordinate,
    to_bin_counts,
    to_coordinate,
)
from ladle.rendering.plots.chart import Chart, ChartKind, Point
from ladle.rendering.plots.encodings import SERIES, PlotEncoding, X, Y, resolve_encoding, to_label
from ladle.rendering.plots.scales import Scale, Tick
from ladle_grammar.ast import Plot

_MAX_BARS = 40
_MAX_GROUPED_BARS = 100
_MAX_LINE_CATEGORIES = 1_000
_MAX_POINTS = 5_000
_LINE_BUCKET_COUNT = 700  # About one bucket per horizontal pixel.
_SCATTER_X_BUCKET_COUNT, _SCATTER_Y_BUCKET_COUNT = 160, 100
_DEFAULT_BIN_COUNT = 25

_SERIES, _X, _Y = Column(SERIES, TEXT), Column(X, FLOAT), Column(Y, FLOAT)


def build_chart(step: Plot, context: CompileContext) -> Chart:
    return build_encoded_chart(resolve_encoding(step, context))


def build_encoded_chart(encoding: PlotEncoding) -> Chart:
    match encoding.kind:
        case "by":
            return _build_bar_chart(encoding)
        case "over":
            return _build_line_chart(encoding)
        case "against":
            return _build_scatter_chart(encoding)
        case "distribution":
            return _build_histogram(encoding)


def _build_bar_chart(encoding: PlotEncoding) -> Chart:
    engine, table = encoding.engine, _convert_to_coordinates(encoding, Y)
    size = {"size": make_aggregate(AggregateFunction.MAXIMUM, make_call(Op.ABS, _Y))}
    groups = engine.materialize(plan_aggregation(table, [X], size))
    max_bars = min(_MAX_BARS, _MAX_GROUPED_BARS // encoding.series_count)
    selected_groups: Plan = groups
    if groups.row_count > max_bars:
        selected_groups = Slice(Sort(groups, (SortKey("size", descending=True),)), 0, max_bars)
        encoding.notes.append(
            Note(
                NoteKind.ROWS_DROPPED,
                f"These are the {max_bars} largest of {groups.row_count:,} values of {encoding.x.title}.",
            )
        )
    if is_continuous(encoding.x.type):
        selected_groups = Sort(selected_groups, (SortKey(X),))
    labels = _fetch_labels(encoding, selected_groups)
    return _assemble_chart(
        "bar", encoding, _fetch_labelled_rows(encoding, table, labels), encoding.x._replace(labels=labels)
    )


def _build_line_chart(encoding: PlotEncoding) -> Chart:
    if not is_continuous(encoding.x.type):
        table = _convert_to_coordinates(encoding, Y)
        categories = encoding.engine.materialize(Distinct(select_columns(table, [X]), (X,)))
        if categories.row_count > _MAX_LINE_CATEGORIES:
            name = quote_identifier(encoding.x.title)
            raise LadleError(
                f"{name} is {encoding.x.type}, with {categories.row_count:,} values: too many to set along a line.",
                f"First: Convert {name} to date (or to number). Or, for bars, type `by` in place of `over`.",
                code=ErrorCode.LIMIT_EXCEEDED,
            )
        labels = _fetch_labels(encoding, categories)
        return _assemble_chart(
            "line", encoding, _fetch_labelled_rows(encoding, table, labels), encoding.x._replace(labels=labels)
        )
    table = _convert_to_coordinates(encoding, X, Y)
    plan: Plan = table
    if table.row_count > _MAX_POINTS:
        # Min-max downsampling: keep the lowest and the highest point of each bucket, which preserves the peaks.
        low, high = _compute_ranges(encoding, table, _X)
        plan = with_columns(table, {"bucket": _to_bucket_index(_X, low, high, _LINE_BUCKET_COUNT)})
        is_extreme = [build_comparison(Op.EQUAL, _Y, extreme) for extreme in build_min_max(_Y)]
        plan = Distinct(
            Filter(*plan_window(plan, build_disjunction(is_extreme), [SERIES, "bucket"])), (SERIES, "bucket", Y)
        )
        encoding.notes.append(
            Note(NoteKind.OUTPUT, f"Drew {table.row_count:,} points by the highs and lows of each short stretch.")
        )
    return _assemble_chart("line", encoding, _fetch_rows(encoding, select_columns(plan, [SERIES, X, Y])))


def _build_scatter_chart(encoding: PlotEncoding) -> Chart:
    table = _convert_to_coordinates(encoding, X, Y)
    if table.row_count <= _MAX_POINTS:
        return _assemble_chart("scatter", encoding, _fetch_rows(encoding, table))
    left, right, bottom, top = _compute_ranges(encoding, table, _X, _Y)
    buckets = {
        "x_bucket": _to_bucket_index(_X, left, right, _SCATTER_X_BUCKET_COUNT),
        "y_bucket": _to_bucket_index(_Y, bottom, top, _SCATTER_Y_BUCKET_COUNT),
    }
    # Each bucket is drawn at its first row, so every point is an actual data point.
    aggregates = {
        X: make_aggregate(AggregateFunction.FIRST, _X),
        Y: make_aggregate(AggregateFunction.FIRST, _Y),
        "row_count": ROW_COUNT,
    }
    merged_points = plan_aggregation(with_columns(table, buckets), [SERIES, *buckets], aggregates)
    encoding.notes.append(
        Note(NoteKind.OUTPUT, f"Drew {table.row_count:,} rows with one dot for those that lie together.")
    )
    return _assemble_chart(
        "scatter", encoding, _fetch_rows(encoding, select_columns(merged_points, [SERIES, *aggregates]))
    )


def _build_histogram(encoding: PlotEncoding) -> Chart:
    table = _convert_to_coordinates(encoding, X)
    low, high = _compute_ranges(encoding, table, _X)
    # Bins are half-open, so the last edge must be greater than the maximum.
    bin_count = min(_DEFAULT_BIN_COUNT, _MAX_GROUPED_BARS // encoding.series_count, 5 + round(table.row_count**0.5))
    edges = encoding.x.compute_ticks(low, high if low == high else nextafter(high, float("inf")), bin_count)
    counts = build_cumulative_counts(_X, [edge.position for edge in edges[1:-1]])
    totals = plan_aggregation(table, [SERIES], {str(index): count for index, count in enumerate(counts)})
    rows = [
        (name, index, count)
        for name, *cumulative_counts in _fetch_rows(encoding, totals)
        for index, count in enumerate(to_bin_counts(cumulative_counts))
    ]
    chart = _assemble_chart(
        "histogram", encoding, rows, encoding.x._replace(labels=_format_bin_labels(encoding.x, edges))
    )
    return chart._replace(y=Scale("Rows", COUNT), edges=edges)


def _format_bin_labels(scale: Scale, edges: list[Tick]) -> list[str]:
    if not scale.type.is_number:
        return [f"from {start.label}" for start in edges[:-1]]
    if scale.type.kind is not TypeKind.INTEGER:
        return [f"{start.label} to <{end.label}" for start, end in pairwise(edges)]
    ends = scale.format_values(
        [end for start, after in pairwise(edges) for end in (start.position, after.position - 1)]
    )
    return [first if first == last else f"{first} to {last}" for first, last in zip(ends[::2], ends[1::2], strict=True)]


def _convert_to_coordinates(encoding: PlotEncoding, *axes: str) -> MaterializedTable:
    """Convert the columns `axes` to coordinates, and drop the rows in which one of them is null."""
    table = encoding.table
    coordinates = {axis: to_coordinate(Column(axis, table.schema[axis])) for axis in axes}
    plottable = encoding.engine.materialize(
        Filter(
            with_columns(table, coordinates),
            build_conjunction([make_is_not_null(Column(axis, FLOAT)) for axis in axes]),
        )
    )
    if not plottable.row_count:
        raise LadleError("There is nothing to plot: no row has the values for it.", code=ErrorCode.EMPTY_RESULT)
    if dropped_count := table.row_count - plottable.row_count:
        noun = "group" if encoding.is_aggregated else "row"
        encoding.notes.append(
            Note(
                NoteKind.ROWS_DROPPED, f"Left out {format_count(dropped_count, noun)} with a missing or infinite value."
            )
        )
    return plottable


def _compute_ranges(encoding: PlotEncoding, table: MaterializedTable, *axes: Expr) -> tuple[Any, ...]:
    return encoding.engine.compute_aggregates(table, *(end for axis in axes for end in build_min_max(axis)))


def _to_bucket_index(coordinate: Expr, low: float, high: float, bucket_count: int) -> Expr:
    offset = make_call(Op.SUBTRACT, coordinate, make_coordinate(low))
    bucket_width = make_coordinate((high - low) / bucket_count or 1)
    return make_call(Op.FLOOR, make_call(Op.DIVIDE, offset, bucket_width))


def _fetch_rows(encoding: PlotEncoding, plan: Plan) -> list[tuple[Any, ...]]:
    return encoding.engine.collect(plan).rows()


def _fetch_labels(encoding: PlotEncoding, groups: Plan) -> list[str]:
    return [label for (label,) in _fetch_rows(encoding, Project(groups, {X: to_label(Column(X, encoding.x.type))}))]


def _fetch_labelled_rows(encoding: PlotEncoding, table: MaterializedTable, labels: list[str]) -> list[tuple[Any, ...]]:
    """Fetch the rows whose x label is in `labels`, as tuples of series name, label index and y."""
    labelled = Project(table, {SERIES: _SERIES, X: to_label(Column(X, encoding.x.type)), Y: _Y})
    selected_rows = Filter(labelled, build_membership_test(Column(X, TEXT), list(map(make_text, labels))))
    label_indexes = {label: index for index, label in enumerate(labels)}
    return [(name, label_indexes[label], y) for name, label, y in _fetch_rows(encoding, selected_rows)]


def _assemble_chart(
    kind: ChartKind, encoding: PlotEncoding, rows: Iterable[tuple[Any, ...]], x: Scale | None = None
) -> Chart:
    series: dict[str, list[Point]] = {}
    for name, *point in rows:
        series.setdefault(name if encoding.legend else "", []).append(Point(*point))
    for points in series.values():
        points.sort()
    return Chart(kind, encoding.title, x or encoding.x, encoding.y, series, encoding.legend, encoding.notes)

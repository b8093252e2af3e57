"""Saves a plot in a workbook, as a sheet with the plotted numbers and a native chart of them."""

from pathlib import Path

import polars as pl
from msgspec.structs import replace

from ladle.compiler.context import CompileContext
from ladle.engines.table_sources import make_table
from ladle.errors import ErrorCode, LadleError
from ladle.io.excel.sheet_update import save_chart_sheet
from ladle.io.excel.writer import Sheet, SheetChart, write_workbook
from ladle.io.partitioned_output import OutputPartition, sanitize_sheet_name
from ladle.plan.aggregates import filter_aggregate, make_aggregate, plan_aggregation
from ladle.plan.expressions import AggregateFunction, Column, Expr, Op, make_if, make_predicate, make_text
from ladle.plan.names import make_unique_name
from ladle.plan.operators import Distinct, Plan, Project, Sort, SortKey, select_columns
from ladle.plan.presentation import ColumnPresentation
from ladle.plan.types import COUNT, TEXT
from ladle.rendering.binning import is_continuous
from ladle.rendering.plots.chart_builder import build_encoded_chart
from ladle.rendering.plots.encodings import SERIES, PlotEncoding, X, Y, resolve_encoding, to_label
from ladle.rendering.plots.vega_lite import COLOURS
from ladle_grammar.ast import Plot
from ladle_grammar.formatter.statements import format_step

_MAX_CHART_ROWS = 32_000  # Older versions of Excel draw no more points in a series.
_CHART_TYPES = {"by": "column", "over": "line", "against": "scatter", "distribution": "column"}


def save_workbook_chart(step: Plot, context: CompileContext, path: Path) -> None:
    """Add the chart of `step` to the workbook at `path`. An empty file becomes a workbook of the chart alone."""
    encoding = resolve_encoding(step, context)
    plan = _build_histogram_table(encoding) if encoding.kind == "distribution" else _build_series_table(encoding)
    table = context.engine.materialize(plan)
    if table.row_count > _MAX_CHART_ROWS:
        raise LadleError(
            f"This chart would have {table.row_count:,} points in a series, and the limit is {_MAX_CHART_ROWS:,}.",
            "Summarise or sample the rows first, or save the plot as .png.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    x_name, *series_names = table.schema
    presentation = {}
    if encoding.kind != "distribution":
        presentation = dict.fromkeys(series_names, ColumnPresentation(encoding.y.format_code))
        presentation[x_name] = ColumnPresentation(encoding.x.format_code)
    short_title = encoding.title.removeprefix("Sum of ")
    sheet_name = short_title if sanitize_sheet_name(short_title) == short_title else "Chart"
    chart = SheetChart(_CHART_TYPES[encoding.kind], encoding.title, sheet_name, COLOURS)
    sheet = Sheet(OutputPartition((), table, table.row_count, presentation), chart=chart)
    context.notes += encoding.notes
    if path.stat().st_size:
        chart_key = f"{context.current.name}: {format_step(replace(step, path=None))}"
        context.notes += save_chart_sheet(context.engine, sheet, path, str(step.path), chart_key)
    else:
        context.notes += write_workbook(context.engine, {"Chart": sheet}, path)


def _build_series_table(encoding: PlotEncoding) -> Plan:
    """Return a column of x values, and a column of y values for each series."""
    table, series = encoding.table, Column(SERIES, TEXT)
    x, y = Column(X, table.schema[X]), Column(Y, table.schema[Y])
    labels = encoding.engine.collect(Distinct(select_columns(table, [SERIES]), (SERIES,))).to_series().to_list()
    plan: Plan = table
    values: list[Expr] = [make_if(make_predicate(Op.EQUAL, series, make_text(label)), y) for label in labels]
    if encoding.kind != "against":
        cell = make_aggregate(AggregateFunction.FIRST, y)
        cells = {str(index): filter_aggregate(cell, series, make_text(label)) for index, label in enumerate(labels)}
        plan = plan_aggregation(table, [X], cells)
        plan = Sort(plan, (SortKey(X),)) if is_continuous(x.type) else plan
        values = [Column(name, plan.schema[name]) for name in cells]
    columns = {encoding.x.title: x if is_continuous(x.type) else to_label(x)}
    for label, value in zip(labels, values, strict=True):
        columns[make_unique_name(label if encoding.legend else encoding.y.title, columns)] = value
    return Project(plan, columns)


def _build_histogram_table(encoding: PlotEncoding) -> Plan:
    chart = build_encoded_chart(encoding)
    columns = {chart.x.title: pl.Series(chart.x.labels)}
    for name, points in chart.series.items():
        columns[make_unique_name(name or chart.y.title, columns)] = pl.Series([int(point.y) for point in points])
    return make_table(dict.fromkeys(columns, COUNT) | {chart.x.title: TEXT}, pl.DataFrame(columns))

"""Resolves a `Plot` step to its encoding: the values on each axis, the series, and the aggregation."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from ladle.column_selectors import expand_selectors
from ladle.compiler.aggregate_expressions import compile_group_aggregate, derive_column_name
from ladle.compiler.context import CompileContext
from ladle.compiler.presentation import find_format_code
from ladle.compiler.windows import create_expression_compiler
from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import ROW_COUNT, make_aggregate, plan_aggregation, plan_window
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    AggregateFunction,
    Column,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_if,
    make_predicate,
    make_text,
)
from ladle.plan.names import find_name, generate_temp_column_name, normalize_name, quote_identifier
from ladle.plan.operators import (
    Filter,
    MaterializedTable,
    Plan,
    Project,
    Slice,
    Sort,
    SortKey,
    UnionAll,
    select_columns,
    with_columns,
)
from ladle.plan.predicates import build_membership_test, negate_condition
from ladle.plan.presentation import plan_total_rows
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import FLOAT, TEXT, UNITLESS_KINDS, TypeKind
from ladle.rendering.binning import is_continuous
from ladle.rendering.display_table import MISSING_LABEL, quote_if_ambiguous
from ladle.rendering.plots.scales import Scale
from ladle.rendering.rows import to_display_text
from ladle_grammar.ast import AggregateFormula, Formula, Identifier, Plot
from ladle_grammar.ast.traversal import find_all

SERIES, X, Y = "series", "x", "y"
_MAX_SERIES = 10  # The size of the colour palette.
_COUNT_OF_ROWS = AggregateFormula("count")


class PlotEncoding(NamedTuple):
    """`table` has the columns `SERIES` (non-null text), `X` and `Y`. For a distribution, `Y` equals `X`."""

    engine: Engine
    kind: Literal["by", "over", "against", "distribution"]
    title: str
    table: MaterializedTable
    x: Scale
    y: Scale
    is_aggregated: bool  # Whether a row of `table` represents several source rows.
    legend: str
    series_count: int
    notes: list[Note]


def resolve_encoding(step: Plot, context: CompileContext) -> PlotEncoding:
    """Evaluate each measure of `step` on the rows that are not totals."""
    context, notes = _exclude_total_rows(context)
    values = expand_selectors((step.value, *step.other_values), context.table.schema, notes)
    encodings = [_resolve_measure(replace(step, value=value), context) for value in values]
    encoding = _combine_measures(step, encodings) if len(values) > 1 else encodings[0]
    if step.for_each:
        encoding = encoding._replace(title=f"{encoding.title} for each {encodings[0].legend}")
    encoding.notes.extend(notes)
    return _limit_series(encoding) if encoding.legend else encoding


def _exclude_total_rows(context: CompileContext) -> tuple[CompileContext, list[Note]]:
    if planned := plan_total_rows(context.table, context.current.presentation):
        plan, is_total = planned
        rows = select_columns(Filter(plan, negate_condition(is_total)), context.table.schema)
        table = context.engine.materialize(rows)
        if total_count := context.table.row_count - table.row_count:
            dataset = context.current._replace(table=table)
            note = Note(NoteKind.ROWS_DROPPED, f"Left out {format_count(total_count, 'total row')}.")
            return CompileContext(context.engine, {None: dataset}, context.variables), [note]
    return context, []


def _combine_measures(step: Plot, encodings: list[PlotEncoding]) -> PlotEncoding:
    """Return one encoding with a series for each of `encodings`, on a shared y axis."""
    first, titles = encodings[0], [encoding.y.title for encoding in encodings]
    if repeated := [title for title in titles if titles.count(title) > 1]:
        raise LadleError(f"{repeated[0]} is plotted twice.", code=ErrorCode.DUPLICATE_NAME)
    types = [encoding.y.type for encoding in encodings]
    if all(type_.is_number for type_ in types):
        units = {(type_.kind, type_.currency) if type_.kind not in UNITLESS_KINDS else None for type_ in types}
        y_type = find_common_type(types) if len(units) == 1 else FLOAT
    elif len({type_.kind for type_ in types}) == 1:
        y_type = types[0]
    else:
        cause = f"{format_list(titles)} cannot share an axis: they are {format_list(map(str, types))}."
        raise LadleError(cause, "Plot each in a step of its own.", code=ErrorCode.TYPE_MISMATCH)
    branches = []
    for encoding in encodings:
        label: Expr = make_text(encoding.y.title)
        if step.for_each:
            label = make_call(Op.CONCAT, Column(SERIES, TEXT), make_text(", "), label)
        columns = make_column_refs(encoding.table.schema)
        branches.append(Project(encoding.table, columns | {SERIES: label, Y: cast_to(columns[Y], y_type)}))
    codes = {encoding.y.format_code for encoding in encodings}
    names = [title.removeprefix("Sum of ") for title in titles]
    is_summed = all(title.startswith("Sum of ") for title in titles)
    y = Scale(f"Sum of {format_list(names)}" if is_summed else format_list(titles), y_type)
    return first._replace(
        title=f"{y.title} {first.kind} {first.x.title}",
        table=first.engine.materialize(UnionAll(tuple(branches))),
        y=y._replace(format_code=codes.pop() if len(codes) == 1 else None),
        legend=f"{first.legend} and measure" if first.legend else "Measure",
    )


def _resolve_measure(step: Plot, context: CompileContext) -> PlotEncoding:
    """Evaluate the axes of `step`. Bar and line charts sum the rows that share an x, unless `step` aggregates them."""
    engine, source = context.engine, context.table
    formula = _resolve_count_alias(step.value, context)
    if not source.row_count:
        raise LadleError(
            f"There is nothing to plot: {quote_identifier(context.inputs[None].name)} has no rows.",
            code=ErrorCode.EMPTY_RESULT,
        )
    legend = context.resolve_column(step.for_each) if step.for_each else None
    is_aggregated = any(find_all(formula, AggregateFormula))
    kind = step.kind
    plan: Plan = source
    y = create_expression_compiler(context).compile_value(formula)
    y_title = y.name if isinstance(y, Column) else derive_column_name(formula, context)
    if step.axis is None:
        plan, x = plan_window(source, y)
        x_title, title = y_title, f"Distribution of {y_title}"
        if is_continuous(x.type):
            y, is_aggregated = x, False
        else:  # The distribution of categories is a bar chart of row counts.
            kind, y_title = "by", "Rows"
            y, is_aggregated = ROW_COUNT, True
    else:
        x = axis = context.resolve_column(step.axis)
        x_title = axis.name
        if is_aggregated:
            formula, y = compile_group_aggregate(formula, tuple(key.name for key in (axis, legend) if key), context)
        _check_axis_types(step, Scale(x_title, x.type), Scale(y_title, y.type))
    series_column, x_column = generate_temp_column_name(SERIES, plan.schema), generate_temp_column_name(X, plan.schema)
    series_label = to_label(legend) if legend else make_text("all")
    plan = with_columns(plan, {series_column: series_label, x_column: x})
    if is_aggregated or kind in ("by", "over"):
        y = y if is_aggregated else make_aggregate(AggregateFunction.SUM, y, source.row_count)
        plan = plan_aggregation(plan, [series_column, x_column], {Y: y})
        y = Column(Y, y.type)
    table = engine.materialize(Project(plan, {SERIES: Column(series_column, TEXT), X: Column(x_column, x.type), Y: y}))
    if not is_aggregated and table.row_count < source.row_count:
        y_title, is_aggregated = f"Sum of {y_title}", True
    if step.axis is not None:
        title = f"{y_title} {kind} {x_title}"
    x_scale, y_scale = Scale(x_title, x.type), Scale(y_title, y.type)
    if step.axis is not None:
        x_scale = x_scale._replace(format_code=find_format_code(Identifier(step.axis), context.current))
        y_scale = y_scale._replace(format_code=find_format_code(formula, context.current))
    legend_name = legend.name if legend else ""
    return PlotEncoding(engine, kind, title, table, x_scale, y_scale, is_aggregated, legend_name, 1, notes=[])


def to_label(value: Column) -> Expr:
    """Format `value` as non-null text. Null becomes `MISSING_LABEL`, and a string equal to that label is quoted."""
    label = to_display_text(value)
    label = make_if(
        make_predicate(Op.EQUAL, label, make_text(MISSING_LABEL)), make_text(quote_if_ambiguous(MISSING_LABEL)), label
    )
    return make_call(Op.COALESCE, label, make_text(MISSING_LABEL))


def _resolve_count_alias(formula: Formula, context: CompileContext) -> Formula:
    """Treat the identifiers `count` and `rows` as the row count, unless a column has that name."""
    if isinstance(formula, Identifier) and normalize_name(formula.name) in ("count", "rows"):
        return formula if find_name(formula.name, context.table.schema) else _COUNT_OF_ROWS
    return formula


def _check_axis_types(step: Plot, x: Scale, y: Scale) -> None:
    """Raise unless y is a number or, for a scatter chart, both axes are continuous."""
    x_name, y_name = quote_identifier(x.title), quote_identifier(y.title)
    is_scatter = step.kind == "against"
    _check_axis_type(y, is_scatter, alternative=f"Plot the count of {y_name} by {x_name}", at=step.value)
    if is_scatter:
        _check_axis_type(x, is_scatter, alternative=f"Plot {y_name} by {x_name}", at=step.axis)


def _check_axis_type(scale: Scale, allow_temporal: bool, alternative: str, at: object) -> None:
    name = quote_identifier(scale.title)
    if scale.type.kind is TypeKind.NONE:
        raise LadleError(f"There is nothing to plot: {name} has no values.", code=ErrorCode.EMPTY_RESULT, at=at)
    if scale.type.is_number or (allow_temporal and is_continuous(scale.type)):
        return
    hints = [f"If it holds numbers: Convert {name} to number"] if scale.type.kind is TypeKind.TEXT else []
    raise LadleError(
        f"{name} is {scale.type}, but this plot needs a number.",
        *hints,
        f"Try: {alternative}",
        code=ErrorCode.TYPE_MISMATCH,
        at=at,
    )


def _limit_series(encoding: PlotEncoding) -> PlotEncoding:
    """Keep the `_MAX_SERIES` largest series: by maximum magnitude for bars and lines, otherwise by row count."""
    engine, table = encoding.engine, encoding.table
    size: Expr = ROW_COUNT
    if encoding.kind in ("by", "over"):
        size = make_aggregate(AggregateFunction.MAXIMUM, make_call(Op.ABS, Column(Y, table.schema[Y])))
    groups = engine.materialize(plan_aggregation(table, [SERIES], {"size": size}))
    if groups.row_count > _MAX_SERIES:
        largest = engine.collect(Slice(Sort(groups, (SortKey("size", descending=True),)), 0, _MAX_SERIES))
        table = engine.materialize(
            Filter(table, build_membership_test(Column(SERIES, TEXT), list(map(make_text, largest.get_column(SERIES)))))
        )
        encoding.notes.append(
            Note(
                NoteKind.ROWS_DROPPED,
                f"These are the {_MAX_SERIES} largest of {groups.row_count:,} values of {encoding.legend}.",
            )
        )
    return encoding._replace(table=table, series_count=min(groups.row_count, _MAX_SERIES))

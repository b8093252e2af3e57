"""Finds the input cells that the cells of one operator are computed from."""

from collections.abc import Iterator

import polars as pl

from ladle.engines.base import Engine
from ladle.lineage.cell_sets import CellColumn, RowRole, clear_counts, make_rows, merge_rows
from ladle.lineage.row_links import find_group_starts
from ladle.plan.aggregates import ROW_NUMBER, add_row_numbers
from ladle.plan.expressions import (
    AggregateCall,
    AggregateFunction,
    Call,
    Constant,
    Expr,
    Op,
    make_if,
    make_is_not_null,
)
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Plan, Project, Window, select_columns
from ladle.plan.projection_pushdown import find_referenced_columns
from ladle.plan.types import COUNT

type Operand = tuple[CellColumn, pl.DataFrame]

# The window functions whose value is that of one other row, and whether they pass over missing values.
_SKIPS_MISSING = {
    AggregateFunction.PREVIOUS: False,
    AggregateFunction.NEXT: False,
    AggregateFunction.LAST_SO_FAR: True,
    AggregateFunction.FIRST_FROM_HERE: True,
    AggregateFunction.FIRST: True,
    AggregateFunction.LAST: True,
}
_MOVING_FUNCTIONS = (AggregateFunction.MOVING_SUM, AggregateFunction.MOVING_AVERAGE)


def find_formula_operands(engine: Engine, plan: Plan, expr: Expr, rows: pl.DataFrame) -> list[Operand]:
    """Return the cells that `expr` reads in `rows` of `plan`. A branch that a row does not take is not read."""
    frames: dict[str, list[pl.DataFrame]] = {}
    for name, operand_rows in _iter_operands(engine, plan, expr, rows):
        frames.setdefault(name, []).append(operand_rows)
    return [(name, merge_rows(name_frames)) for name, name_frames in frames.items()]


def find_aggregate_operands(engine: Engine, plan: Plan, call: AggregateCall, rows: pl.DataFrame) -> list[Operand]:
    """Return the cells that `call` reads in `rows` of `plan`, without the rows that a condition masks."""
    argument = call.arg
    while isinstance(argument, Call) and argument.op is Op.IF and _is_null_constant(argument.args[2]):
        rows = rows.filter(_evaluate_condition(engine, plan, argument.args[0], rows))
        argument = argument.args[1]
    if argument is None or not find_referenced_columns([argument]):
        return [(RowRole.COUNTED, rows)]
    return find_formula_operands(engine, plan, argument, rows)


def find_window_operands(engine: Engine, window: Window, call: AggregateCall, rows: pl.DataFrame) -> list[Operand]:
    """Return the cells of `window.input` that `call` reads to compute `rows`."""
    if call.function is AggregateFunction.ROW_NUMBER:
        return []
    if call.function in _SKIPS_MISSING and call.arg is not None:
        numbered_rows, row_number = add_row_numbers(window.input)
        identifier = make_if(make_is_not_null(call.arg), row_number) if _SKIPS_MISSING[call.function] else row_number
        row_numbers = _evaluate_window(engine, window, numbered_rows, AggregateCall(call.function, identifier, COUNT))
        frame_rows = rows.with_columns(row=row_numbers.gather(rows["row"]) - 1).drop_nulls().group_by("row").sum()
    else:
        frame_rows = clear_counts(make_rows(_find_frame_rows(engine, window, call, rows["row"])))
    return find_aggregate_operands(engine, window.input, call, frame_rows)


def _find_frame_rows(engine: Engine, window: Window, call: AggregateCall, row_indexes: pl.Series) -> pl.Series:
    """Return the rows that are in the window frame of any of `row_indexes`."""
    groups = find_group_starts(engine, window.input, window.keys)
    if call.function not in (AggregateFunction.RUNNING_TOTAL, *_MOVING_FUNCTIONS):
        return groups.is_in(groups.gather(row_indexes).unique().implode()).arg_true()
    positions = _evaluate_window(engine, window, window.input, ROW_NUMBER)
    frame = pl.DataFrame({"group": groups, "position": positions}).with_row_index("row")
    frame_ends = pl.when(pl.col("row").is_in(row_indexes.implode())).then("position")
    distance = frame_ends.backward_fill().over("group", order_by="position") - pl.col("position")
    frame_length = call.option if call.function in _MOVING_FUNCTIONS else len(groups)
    return frame.filter(distance < frame_length)["row"]


def _evaluate_window(engine: Engine, window: Window, plan: Plan, call: AggregateCall) -> pl.Series:
    """Evaluate `call` on `plan`, with the partitions and order of `window`."""
    name = generate_temp_column_name("value", plan.schema)
    return engine.collect(select_columns(Window(plan, {name: call}, window.keys, window.order), [name])).to_series()


def _iter_operands(engine: Engine, plan: Plan, expr: Expr, rows: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    names = find_referenced_columns([expr])
    if rows.is_empty() or not names:
        return
    if not isinstance(expr, Call) or len(names) == 1:
        yield names.pop(), rows
    elif expr.op is Op.IF:
        condition, then, otherwise = expr.args
        yield from _iter_operands(engine, plan, condition, clear_counts(rows))
        if find_referenced_columns([then, otherwise]):
            is_true = _evaluate_condition(engine, plan, condition, rows)
            yield from _iter_operands(engine, plan, then, rows.filter(is_true))
            yield from _iter_operands(engine, plan, otherwise, rows.filter(~is_true))
    elif expr.op is Op.COALESCE:
        for argument in expr.args:
            has_value = _evaluate_condition(engine, plan, make_is_not_null(argument), rows)
            yield from _iter_operands(engine, plan, argument, rows.with_columns(pl.col("count") * has_value))
            if (rows := rows.filter(~has_value)).is_empty():
                break
    else:
        arguments = [argument for argument in expr.args if find_referenced_columns([argument])]
        for argument in arguments:
            yield from _iter_operands(engine, plan, argument, rows if len(arguments) == 1 else clear_counts(rows))


def _evaluate_condition(engine: Engine, plan: Plan, condition: Expr, rows: pl.DataFrame) -> pl.Series:
    return engine.collect(Project(plan, {"condition": condition})).to_series().gather(rows["row"]).fill_null(False)


def _is_null_constant(expr: Expr) -> bool:
    return isinstance(expr, Constant) and expr.value is None

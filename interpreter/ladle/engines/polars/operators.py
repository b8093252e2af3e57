"""Compiles the operators of a plan to Polars lazy frames."""

from collections.abc import Iterable, Sequence
from typing import Literal

import polars as pl

from ladle.engines.base import sums_windows_in_parallel
from ladle.engines.dtypes import select_column, to_polars_schema
from ladle.engines.polars.aggregates import compile_aggregate_call, is_order_sensitive
from ladle.engines.polars.csv_scan import scan_csv
from ladle.engines.polars.explode import compile_explode
from ladle.engines.polars.expressions import compile_condition, compile_expression
from ladle.plan.aggregates import ROW_NUMBER, get_counted_condition
from ladle.plan.expressions import AggregateFunction, Column, Constant, Expr
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import (
    Aggregate,
    AsOfJoin,
    CsvScan,
    Distinct,
    Explode,
    Filter,
    Join,
    MaterializedTable,
    Plan,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    Slice,
    Sort,
    SortKey,
    SourceScan,
    UnionAll,
    Unpivot,
    Window,
)
from ladle.plan.projection_pushdown import find_referenced_columns

_MAX_ROWS = 2**32 - 1  # Polars indexes rows with 32 bits.
# These do no arithmetic, so they have the same values outside `over`.
_PRESORTED_FUNCTIONS = (
    AggregateFunction.ROW_NUMBER,
    AggregateFunction.PREVIOUS,
    AggregateFunction.NEXT,
    AggregateFunction.LAST_SO_FAR,
    AggregateFunction.FIRST_FROM_HERE,
)


def compile_plan(plan: Plan) -> pl.LazyFrame:
    """Return the lazy frame for `plan`, without regard to the memory limit."""
    match plan:
        case MaterializedTable():
            return _compile_table(plan)
        case SourceScan(schema, source):
            return source.scan(schema)
        case CsvScan():
            return scan_csv(plan)
        case Project(child, columns):
            return _compile_project(compile_plan(child), columns)
        case Filter(child, condition):
            return compile_plan(child).filter(compile_condition(condition))
        case Slice(Sort(child, (key,)), offset, length) if len(child.schema) == 1 and offset + length < _MAX_ROWS:
            select_top = pl.Expr.top_k if key.descending else pl.Expr.bottom_k  # Twice as fast as a sort with a limit.
            top_rows = compile_plan(child).select(select_top(select_column(key.column), offset + length))
            return sort_frame(top_rows, [key]).slice(offset, length)
        case Slice(child, offset, length):
            return compile_plan(child).slice(offset, min(length, _MAX_ROWS))
        case Distinct(child, (*names, _), keep, separates_keyless_rows=True):  # Fewer keys hash faster.
            return compile_plan(child).filter(_mark_distinct_or_keyless_rows(_select_columns(names), keep))
        case Distinct(child, keys, keep):
            return compile_plan(child).unique(_select_columns(keys), keep=keep, maintain_order=True)
        case Sort(Window(child), (key,)) if is_reversal(plan):
            row_numbers = pl.int_range(pl.len(), 0, -1, dtype=pl.Int64).alias(key.column)  # Pruned if it is unused.
            return compile_plan(child).reverse().with_columns(row_numbers)
        case Sort(child, keys):
            return sort_frame(compile_plan(child), keys)
        case UnionAll(inputs):
            return pl.concat([compile_plan(child) for child in inputs])
        case PositionalJoin(sides, row_count):
            return pl.concat([_compile_positional_input(side, row_count) for side in sides], how="horizontal")
        case Join():
            return _compile_join(plan)
        case AsOfJoin():
            return _compile_asof_join(plan)
        case Aggregate():
            return _compile_aggregate(plan)
        case Window():
            return _compile_window(plan)
        case Unpivot():
            return _compile_unpivot(plan)
        case Explode(Project(MaterializedTable(row_count=1), columns), name, separator=None) if (
            len(columns) == 1 and isinstance(count := columns[name], Constant) and isinstance(count.value, int)
        ):
            return pl.LazyFrame(height=count.value).with_row_index(name).cast(pl.Int64)  # Unlike a list, this streams.
        case Explode(child):
            return compile_explode(plan, compile_plan(child))


def is_reversal(plan: Plan) -> bool:
    """Return whether `plan` sorts its input by descending row number."""
    match plan:
        case Sort(Window(_, calls, (), ()), (SortKey(name, True),)):
            return calls == {name: ROW_NUMBER}
    return False


def sort_frame(frame: pl.LazyFrame, keys: Sequence[SortKey]) -> pl.LazyFrame:
    columns, descending = _select_columns([key.column for key in keys]), [key.descending for key in keys]
    return frame.sort(columns, descending=descending, nulls_last=True, maintain_order=True)


def _select_columns(names: Iterable[str]) -> list[pl.Expr]:
    return [select_column(name) for name in names]


def _mark_distinct_or_keyless_rows(keys: list[pl.Expr], keep: Literal["first", "last"]) -> pl.Expr:
    key = keys[0] if len(keys) == 1 else pl.struct(keys)
    is_distinct = key.is_first_distinct() if keep == "first" else key.is_last_distinct()
    return is_distinct | pl.all_horizontal(column.is_null() for column in keys)


def _compile_table(table: MaterializedTable) -> pl.LazyFrame:
    if not table.schema:
        return pl.LazyFrame(height=table.row_count)
    return table.source.scan(table.schema)


def _compile_project(frame: pl.LazyFrame, columns: dict[str, Expr]) -> pl.LazyFrame:
    exprs = [compile_expression(expr).alias(name) for name, expr in columns.items()]
    if any(find_referenced_columns([expr]) for expr in columns.values()):
        return frame.select(exprs)
    return frame.drop(pl.selectors.all()).with_columns(exprs)  # A `select` of only constants has one row.


def _compile_positional_input(side: PositionalJoinInput, row_count: int) -> pl.LazyFrame:
    aliases = (select_column(input_name).alias(output_name) for output_name, input_name in side.names.items())
    frame = _compile_table(side.table).select(aliases)
    null_count, data_count, fill_count = side.compute_segment_lengths(row_count)
    if fill_count and data_count and side.fill_mode != "empty":
        indices = pl.int_range(row_count)
        indices = indices % data_count if side.fill_mode == "cycle" else indices.clip(0, data_count - 1)
        return frame.select(pl.all().gather(indices))
    schema = {output_name: side.table.schema[input_name] for output_name, input_name in side.names.items()}

    def make_null_rows(count: int) -> list[pl.LazyFrame]:
        return [pl.DataFrame(schema=to_polars_schema(schema)).clear(count).lazy()] if count else []

    data_rows = frame.slice(min(side.skip_rows, side.table.row_count), data_count)
    return pl.concat([*make_null_rows(null_count), data_rows, *make_null_rows(fill_count)])


def _compile_join(plan: Join) -> pl.LazyFrame:
    left, right = compile_plan(plan.left), compile_plan(plan.right)
    if not plan.keys:
        return left.join(right, how="cross", maintain_order="left_right")
    left_on, right_on = (_select_columns(side) for side in zip(*plan.keys, strict=True))
    if plan.how in ("semi", "anti"):
        return left.join(right, left_on=left_on, right_on=right_on, how=plan.how, maintain_order="left")
    how = "inner" if plan.how == "right" else "left" if plan.how == "full" else plan.how
    order: Literal["none", "left_right"] = "none" if plan.allows_any_order else "left_right"
    matched = left.join(right, left_on=left_on, right_on=right_on, how=how, coalesce=False, maintain_order=order)
    if plan.how in ("inner", "left"):
        return matched
    unmatched = right.join(left, left_on=right_on, right_on=left_on, how="anti", maintain_order="left")
    return pl.concat([matched, unmatched], how="diagonal")


def _compile_asof_join(plan: AsOfJoin) -> pl.LazyFrame:
    row_index = generate_temp_column_name("position", plan.schema)
    left_on, right_on = map(select_column, plan.on)
    # `join_asof` drops the right `by` columns, so it is given copies.
    key_copies = {right_key: f"{row_index}{right_key}" for _, right_key in plan.keys}
    left = compile_plan(plan.left).with_row_index(row_index).sort(left_on)
    right = compile_plan(plan.right).filter(right_on.is_not_null()).sort(right_on)
    joined = left.join_asof(
        right.with_columns(select_column(key).alias(copy_name) for key, copy_name in key_copies.items()),
        left_on=left_on,
        right_on=right_on,
        by_left=[left_key for left_key, _ in plan.keys] or None,
        by_right=[key_copies[right_key] for _, right_key in plan.keys] or None,
        strategy="forward" if plan.forward else "backward",
        coalesce=False,
        check_sortedness=False,
    )
    return joined.sort(row_index).select(_select_columns(plan.schema))


def _compile_aggregate_calls(plan: Aggregate | Window, frame: pl.LazyFrame) -> tuple[pl.LazyFrame, list[pl.Expr]]:
    """Return `frame`, the rows that `plan` reads, and the expressions for its aggregate calls.

    The arguments of the calls are added to the input as whole columns, which is much faster than computing them per
    group.
    """
    used_names = plan.input.schema | plan.schema
    temp_names: dict[Expr, str] = {}
    values = []
    for name, call in plan.columns.items():
        condition = get_counted_condition(call)
        expr, argument = condition or call.arg, None
        if expr is not None:
            if not isinstance(expr, Column) and expr not in temp_names:
                temp_names[expr] = generate_temp_column_name(f"argument{len(temp_names)}", used_names)
            argument = select_column(expr.name if isinstance(expr, Column) else temp_names[expr])
        if argument is not None and condition is not None:  # Summing bits avoids a column of integers.
            values.append(argument.sum().cast(pl.Int64).alias(name))
        else:
            values.append(compile_aggregate_call(call, argument).alias(name))
    if temp_names:
        frame = frame.with_columns(compile_expression(expr).alias(name) for expr, name in temp_names.items())
    return frame, values


def _compile_aggregate(plan: Aggregate) -> pl.LazyFrame:
    frame, values = _compile_aggregate_calls(plan, compile_plan(plan.input))
    if not plan.keys:
        return frame.select(values)
    return frame.group_by(_select_columns(plan.keys), maintain_order=True).agg(values)


def _compile_window(plan: Window) -> pl.LazyFrame:
    if list(plan.columns.values()) == [ROW_NUMBER] and not (plan.keys or plan.order):
        (name,) = plan.columns
        frame = compile_plan(plan.input).with_row_index(name, offset=1)  # Unlike a window function, this streams.
        return frame.with_columns(select_column(name).cast(pl.Int64)).select(_select_columns(plan.schema))
    partition_by = _select_columns(plan.keys) or None
    order_by = _select_columns(key.column for key in plan.order)
    directions = [key.descending for key in plan.order]
    calls = plan.columns.values()
    if plan.order and len(calls) > 1 and all(call.function in _PRESORTED_FUNCTIONS for call in calls):
        return _compile_presorted_window(plan)
    frame, values = _compile_aggregate_calls(plan, compile_plan(plan.input))
    if len(set(directions)) > 1:
        # `over` has one direction for all keys, so it is ordered by each row's rank in the sort.
        rank = pl.arg_sort_by(order_by, descending=directions, nulls_last=True, maintain_order=True).arg_sort()
        values = [value.over(partition_by, order_by=[rank]) for value in values]
    elif plan.order:
        values = [
            value.over(partition_by, order_by=order_by, descending=directions[0], nulls_last=True) for value in values
        ]
    elif partition_by:
        values = [value.over(partition_by) for value in values]
    elif any(map(is_order_sensitive, calls)) and not sums_windows_in_parallel.get():
        values = [value.over(pl.lit(0)) for value in values]  # One group is summed in row order, on one thread.
    return frame.with_columns(values).select(_select_columns(plan.schema))


def _compile_presorted_window(plan: Window) -> pl.LazyFrame:
    """Sort once, compute all calls, and restore the order. `over` would sort for each call."""
    index_name = generate_temp_column_name("position", plan.schema)
    rows = sort_frame(compile_plan(plan.input).with_row_index(index_name), plan.order)
    rows, values = _compile_aggregate_calls(plan, rows)
    if plan.keys:
        values = [value.over(_select_columns(plan.keys)) for value in values]
    return rows.with_columns(values).sort(index_name).select(_select_columns(plan.schema))


def _compile_unpivot(plan: Unpivot) -> pl.LazyFrame:
    id_names = list(plan.schema)[:-2]
    names = pl.lit(pl.Series([list(plan.columns)], dtype=pl.List(pl.String))).first()
    frame = compile_plan(plan.input).select(
        *_select_columns(id_names),
        names.alias(plan.name_column),
        pl.concat_list(_select_columns(plan.columns)).alias(plan.value_column),
    )
    return frame.explode(pl.selectors.by_index(-2, -1), empty_as_null=False)

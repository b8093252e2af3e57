"""Window functions over groups that span partitions. No task holds a whole group."""

import polars as pl

from ladle.engines.spark import shuffles, tasks
from ladle.engines.spark.partitions import (
    create_frame_partition,
    create_partition_scan,
    create_partitioned_table,
    has_row_counts,
)
from ladle.engines.spark.scheduler import Planner
from ladle.plan.aggregates import ORDER_DEPENDENT_FUNCTIONS, ROW_NUMBER, add_row_numbers
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    AggregateCall,
    AggregateFunction,
    Call,
    Column,
    Constant,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_if,
    make_is_not_null,
    make_null,
    make_text,
)
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import (
    Aggregate,
    AsOfJoin,
    Join,
    MaterializedTable,
    Plan,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    Slice,
    Sort,
    SortKey,
    UnionAll,
    Window,
    select_columns,
    with_columns,
)
from ladle.plan.ranks import RANK_FUNCTIONS, get_rank_order, plan_sorted_rank
from ladle.plan.types import COUNT, TEXT

_MOVING_FUNCTIONS = (AggregateFunction.MOVING_SUM, AggregateFunction.MOVING_AVERAGE)
_PRECEDING_ROW_FUNCTIONS = (
    *_MOVING_FUNCTIONS,
    AggregateFunction.RUNNING_TOTAL,
    AggregateFunction.LAST_SO_FAR,
    AggregateFunction.PREVIOUS,
)
_FOLLOWING_ROW_FUNCTIONS = (AggregateFunction.FIRST_FROM_HERE, AggregateFunction.NEXT)
_FIXED_FRAME_FUNCTIONS = (AggregateFunction.PREVIOUS, AggregateFunction.NEXT, *_MOVING_FUNCTIONS)
_ORDERED_FUNCTIONS = (*_PRECEDING_ROW_FUNCTIONS, *_FOLLOWING_ROW_FUNCTIONS, *RANK_FUNCTIONS)

# Column names in the intermediate tables, which hold none of the user's names.
_VALUE, _RESULT, _POSITION = "value", "result", "position"


def rewrite_window(planner: Planner, plan: Window) -> Plan:
    """Compute each column of `plan` from a projection of only its inputs, and join the results by position."""
    if not (plan.keys or plan.order) and set(plan.columns.values()) == {ROW_NUMBER}:
        return _number_rows(planner, plan)
    table = planner.materialize(plan.input)
    columns = make_column_refs(table.schema)
    keys = {f"key {index}": columns[key] for index, key in enumerate(plan.keys)}
    order_columns = {f"order {index}": columns[key.column] for index, key in enumerate(plan.order)}
    order = tuple(SortKey(name, key.descending) for name, key in zip(order_columns, plan.order, strict=True))
    inputs = [PositionalJoinInput(table, {name: name for name in columns if name not in plan.columns})]
    for name, call in plan.columns.items():
        function, value = call.function, call.arg or Constant(1, COUNT)
        if function in (AggregateFunction.RUNNING_TOTAL, AggregateFunction.MOVING_SUM):
            value = cast_to(value, call.type)
        elif function is AggregateFunction.ROW_NUMBER:
            function = AggregateFunction.RUNNING_TOTAL  # Of the constant 1.
        projection = Project(table, keys | order_columns | {_VALUE: value})
        projected_call = AggregateCall(function, Column(_VALUE, value.type), call.type, call.option)
        compute = _compute_ordered_window if function in _ORDERED_FUNCTIONS else _join_group_aggregate
        result = compute(planner, projection, projected_call, tuple(keys), order)
        inputs.append(PositionalJoinInput(planner.materialize(select_columns(result, [_RESULT])), {name: _RESULT}))
    return select_columns(PositionalJoin(tuple(inputs), table.row_count), plan.schema)


def rewrite_asof_join(planner: Planner, plan: AsOfJoin) -> Plan:
    """Rewrite `plan` as an equi-join on the right side's row number.

    In the sorted union of both sides, the match of a left row is the last right row that precedes it.
    """
    left = planner.materialize(plan.left)
    numbered_right, right_row_number = add_row_numbers(plan.right)
    right = planner.materialize(numbered_right)

    def project_side(side: MaterializedTable, side_index: int, row_number: Expr) -> Plan:
        columns = make_column_refs(side.schema)
        keys = {f"key {index}": columns[pair[side_index]] for index, pair in enumerate(plan.keys)}
        on = columns[plan.on[side_index]]
        return Project(side, keys | {"on": on, _VALUE: make_if(make_is_not_null(on), row_number)})

    union = UnionAll((project_side(right, 1, right_row_number), project_side(left, 0, make_null(COUNT))))
    keys = tuple(name for name in union.schema if name not in ("on", _VALUE))
    last_right_row = AggregateCall(AggregateFunction.LAST_SO_FAR, Column(_VALUE, COUNT), COUNT)
    window = Window(union, {_RESULT: last_right_row}, keys, (SortKey("on", plan.forward),))
    match: Expr = Column(_RESULT, COUNT)
    for name in (*keys, "on"):  # A null key matches nothing.
        match = make_if(make_is_not_null(Column(name, union.schema[name])), match)
    matches = planner.materialize(Project(Slice(window, right.row_count, left.row_count), {_RESULT: match}))

    left_key = generate_temp_column_name("matched row", plan.schema)
    right_key = generate_temp_column_name("right row", plan.schema)
    left_inputs = (
        PositionalJoinInput(left, {name: name for name in left.schema}),
        PositionalJoinInput(matches, {left_key: _RESULT}),
    )
    keyed_left = PositionalJoin(left_inputs, left.row_count)
    keyed_right = Project(right, make_column_refs(plan.right.schema) | {right_key: right_row_number})
    return select_columns(Join(keyed_left, keyed_right, ((left_key, right_key),), "left"), plan.schema)


def _number_rows(planner: Planner, plan: Window) -> MaterializedTable:
    """Number the rows of each partition, offset by the row count of the preceding partitions."""
    partitions = planner.plan_partitions(plan.input)
    if not has_row_counts(partitions):
        partitions = planner.scheduler.materialize_partitions(partitions)
    outputs = []
    offset = 0
    for partition in partitions:
        row_numbers: dict[str, Expr] = {
            name: make_call(Op.ADD, Column(name, COUNT), Constant(offset, COUNT)) for name in plan.columns
        }
        outputs.append(partition._replace(plan=with_columns(Window(partition.plan, plan.columns), row_numbers)))
        offset += partition.row_count or 0
    return create_partitioned_table(outputs)


def _join_group_aggregate(
    planner: Planner, source: Plan, call: AggregateCall, keys: tuple[str, ...], order: tuple[SortKey, ...]
) -> Plan:
    """Aggregate each group and join the result to its rows. Keys are compared as text, so that nulls match too."""
    is_order_dependent = call.function in ORDER_DEPENDENT_FUNCTIONS
    aggregate = Aggregate(Sort(source, order) if order and is_order_dependent else source, keys, {_RESULT: call})
    text_keys: list[Expr] = [
        make_call(Op.COALESCE, Call(Op.PLAIN_TEXT, (Column(key, source.schema[key]),), TEXT), make_text(""))
        for key in keys
    ] or [make_text("")]
    row_keys = {f"row {index}": key for index, key in enumerate(text_keys)}
    group_keys = {f"group {index}": key for index, key in enumerate(text_keys)}
    groups = Project(aggregate, group_keys | {_RESULT: Column(_RESULT, call.type)})
    return Join(Project(source, row_keys), groups, tuple(zip(row_keys, group_keys, strict=True)), "left")


def _compute_ordered_window(
    planner: Planner, source: Plan, call: AggregateCall, keys: tuple[str, ...], order: tuple[SortKey, ...]
) -> Plan:
    """Sort by `keys` and `order`, compute `call` over the sorted rows, and restore the original row order."""
    if call.function in RANK_FUNCTIONS:
        order = get_rank_order(call.function, _VALUE, order)
    if not keys and not order:
        return _add_window_column(planner, source, keys, _RESULT, call)
    source = create_partition_scan(shuffles.add_position_column(planner.plan_partitions(source), _POSITION))
    source = Sort(source, (*map(SortKey, keys), *order))
    if call.function in RANK_FUNCTIONS:
        source, rank = plan_sorted_rank(
            source,
            call.function,
            Column(_VALUE, source.schema[_VALUE]),
            lambda plan, name, scan: _add_window_column(planner, plan, keys, name, scan),
        )
        source = with_columns(source, {_RESULT: rank})
    else:
        source = _add_window_column(planner, source, keys, _RESULT, call)
    return Sort(select_columns(source, [_POSITION, _RESULT]), (SortKey(_POSITION),))


def _add_window_column(
    planner: Planner, source: Plan, keys: tuple[str, ...], name: str, call: AggregateCall
) -> MaterializedTable:
    """Add `call` as the column `name` to `source`, in which the rows of each group must be contiguous.

    This is a parallel prefix scan. Each partition gets carry rows, which stand for the rows of its boundary group
    that are in other partitions. A moving sum needs as many as its window has, and other functions need one.
    """
    assert call.arg is not None
    scheduler = planner.scheduler
    is_forward = call.function in _PRECEDING_ROW_FUNCTIONS
    partitions = planner.plan_partitions(with_columns(source, {name: call.arg}))
    partitions = scheduler.coalesce_partitions(scheduler.materialize_partitions(partitions))
    schema = partitions[0].plan.schema

    def apply_window(plan: Plan) -> Plan:
        return Window(plan, {name: AggregateCall(call.function, Column(name, call.type), call.type, call.option)}, keys)

    def compute_carry(plan: Plan) -> Plan:
        """A function of a fixed number of rows carries the input values. The others carry their result."""
        return plan if call.function in _FIXED_FRAME_FUNCTIONS else apply_window(plan)

    carry_count = call.option if call.function in _MOVING_FUNCTIONS else 1
    boundary_rows = []
    for partition in partitions:
        boundary_index = max(0, (partition.row_count or 0) - carry_count) if is_forward else 0
        boundary_plan = Slice(compute_carry(partition.plan), boundary_index, carry_count)
        boundary_rows.append(partition._replace(plan=boundary_plan))
    boundary_frames = scheduler.collect_partitions(boundary_rows)
    carry_rows = tasks.collect_frame(compute_carry(create_frame_partition(schema, pl.concat(boundary_frames)).plan))

    outputs = []
    end = 0  # Of the partition's own rows in `carry_rows`.
    for partition, boundary_frame in zip(partitions, boundary_frames, strict=True):
        start, end = end, end + boundary_frame.height
        carry_frame = carry_rows.head(start).tail(carry_count) if is_forward else carry_rows.slice(end, carry_count)
        carry = create_frame_partition(schema, carry_frame).plan
        extended = UnionAll((carry, partition.plan) if is_forward else (partition.plan, carry))
        offset = carry_frame.height if is_forward else 0
        outputs.append(partition._replace(plan=Slice(apply_window(extended), offset, partition.row_count or 0)))
    return create_partitioned_table(outputs)

"""Aggregation of groups that span partitions. No task holds a whole group, so skewed keys cannot exhaust memory."""

from collections.abc import Callable
from decimal import Decimal

from msgspec.structs import replace

from ladle.engines.spark import shuffles
from ladle.engines.spark.partitions import Partition, apply_per_partition, create_partition_scan, union_partitions
from ladle.engines.spark.scheduler import Planner
from ladle.plan.aggregates import ROW_COUNT, make_aggregate, make_average, plan_aggregation, plan_window
from ladle.plan.arithmetic import add_numbers, divide_numbers, multiply_numbers, round_number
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
    make_if,
    make_number,
)
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import (
    Aggregate,
    Plan,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    Sort,
    SortKey,
    select_columns,
)
from ladle.plan.predicates import build_comparison
from ladle.plan.types import COUNT, FLOAT, make_decimal_type

# Takes the input, the group keys and the argument of a call that is not decomposable, and that call. Returns a plan
# with the same groups, and an equivalent expression over that plan that uses only decomposable functions.
type _AggregateRewrite = Callable[[Planner, Plan, tuple[str, ...], Column, AggregateCall], tuple[Plan, Expr]]

_FREQUENCY = Column("frequency", COUNT)

# For each decomposable aggregate function, the function that merges its per-partition results.
_MERGE_FUNCTIONS = {
    AggregateFunction.COUNT: AggregateFunction.SUM,
    AggregateFunction.SUM: AggregateFunction.SUM,
    AggregateFunction.MINIMUM: AggregateFunction.MINIMUM,
    AggregateFunction.MAXIMUM: AggregateFunction.MAXIMUM,
    AggregateFunction.FIRST: AggregateFunction.FIRST,
    AggregateFunction.LAST: AggregateFunction.LAST,
    AggregateFunction.LIST: AggregateFunction.LIST,
}


def plan_aggregate(planner: Planner, plan: Aggregate) -> list[Partition]:
    """Return the partitions of `plan`, with the groups in order of first appearance."""
    decomposable = {name: call for name, call in plan.columns.items() if call.function in _MERGE_FUNCTIONS}
    if len(decomposable) == len(plan.columns):
        return _plan_two_phase_aggregate(planner, plan)
    # Every result has the same groups in the same order, so the results can be joined by position.
    inputs = []
    if decomposable or plan.keys:
        table = planner.materialize(replace(plan, columns=decomposable))
        inputs.append(PositionalJoinInput(table, {name: name for name in table.schema}))
    keys = {f"key {index}": Column(key, plan.schema[key]) for index, key in enumerate(plan.keys)}
    for name, call in plan.columns.items():
        if name not in decomposable:
            assert call.arg is not None
            projection = Project(plan.input, {**keys, "value": call.arg})
            rewrite = _AGGREGATE_REWRITES[call.function]
            source, result = rewrite(planner, projection, tuple(keys), Column("value", call.arg.type), call)
            table = planner.materialize(plan_aggregation(source, tuple(keys), {"result": cast_to(result, call.type)}))
            inputs.append(PositionalJoinInput(table, {name: "result"}))
    joined = PositionalJoin(tuple(inputs), inputs[0].table.row_count)
    return planner.plan_partitions(select_columns(joined, plan.schema))


def _plan_two_phase_aggregate(planner: Planner, plan: Aggregate) -> list[Partition]:
    """Aggregate each partition, then merge the partial results."""
    scheduler = planner.scheduler
    inputs = scheduler.coalesce_partitions(planner.plan_partitions(plan.input))
    partials = scheduler.materialize_partitions(apply_per_partition(plan, inputs))
    merge_calls = {
        name: AggregateCall(_MERGE_FUNCTIONS[call.function], Column(name, call.type), call.type, call.option)
        for name, call in plan.columns.items()
    }
    if not plan.keys or scheduler.can_fit_one_task(partials):
        return apply_per_partition(replace(plan, columns=merge_calls), [union_partitions(partials)])
    # The shuffle loses the order of the groups. Sorting by each group's minimum position restores it.
    position_name = generate_temp_column_name("position", plan.schema)
    partials = shuffles.add_position_column(partials, position_name)
    position = Column(position_name, partials[0].plan.schema[position_name])
    merge_calls[position_name] = AggregateCall(AggregateFunction.MINIMUM, position, position.type)
    shuffled = shuffles.partition_by_keys(scheduler, partials, plan.keys)
    groups = create_partition_scan(apply_per_partition(replace(plan, columns=merge_calls), shuffled))
    return planner.plan_partitions(select_columns(Sort(groups, (SortKey(position_name),)), plan.schema))


def _count_frequencies(planner: Planner, source: Plan, keys: tuple[str, ...], value: Column) -> Plan:
    """Return the distinct values of each group in order of first appearance. The `_FREQUENCY` of null is 0."""
    count = AggregateCall(AggregateFunction.COUNT, value, COUNT)
    return planner.plan_as_scan(Aggregate(source, (*keys, value.name), {_FREQUENCY.name: count}))


def _rewrite_distinct_aggregate(
    planner: Planner, source: Plan, keys: tuple[str, ...], value: Column, call: AggregateCall
) -> tuple[Plan, Expr]:
    function = AggregateFunction.LIST if call.function is AggregateFunction.DISTINCT_LIST else AggregateFunction.COUNT
    distinct_values = Aggregate(source, (*keys, value.name), {"rows": ROW_COUNT})
    return distinct_values, replace(call, function=function, arg=value)


def _rewrite_mode(
    planner: Planner, source: Plan, keys: tuple[str, ...], value: Column, call: AggregateCall
) -> tuple[Plan, Expr]:
    is_mode = build_comparison(Op.EQUAL, _FREQUENCY, make_aggregate(AggregateFunction.MAXIMUM, _FREQUENCY))
    source, is_mode = plan_window(_count_frequencies(planner, source, keys, value), is_mode, keys)
    return source, make_aggregate(AggregateFunction.FIRST, make_if(is_mode, value))


def _rewrite_variance(
    planner: Planner, source: Plan, keys: tuple[str, ...], value: Column, call: AggregateCall
) -> tuple[Plan, Expr]:
    """Compute the sample variance or its root in two passes: the mean, then the squared deviations from it."""
    source, deviation = plan_window(source, add_numbers(value, make_average(value), Op.SUBTRACT), keys)
    sum_of_squares = make_aggregate(AggregateFunction.SUM, multiply_numbers(deviation, deviation))
    degrees_of_freedom = add_numbers(make_aggregate(AggregateFunction.COUNT, value), make_number(-1))
    variance = divide_numbers(sum_of_squares, degrees_of_freedom)
    if call.function is AggregateFunction.VARIANCE:
        return source, variance
    return source, make_call(Op.POWER, variance, Constant(0.5, FLOAT))


def _rewrite_percentile(
    planner: Planner, source: Plan, keys: tuple[str, ...], value: Column, call: AggregateCall
) -> tuple[Plan, Expr]:
    """Compute a percentile from a frequency table: interpolate between the two values next to its position."""
    fraction = make_number(Decimal("0.5") if call.function is AggregateFunction.MEDIAN else call.option)
    frequencies = _count_frequencies(planner, source, keys, value)
    source, total = plan_window(frequencies, AggregateCall(AggregateFunction.SUM, _FREQUENCY, COUNT), keys)
    running_total = AggregateCall(AggregateFunction.RUNNING_TOTAL, _FREQUENCY, COUNT)
    source, cumulative = plan_window(source, running_total, keys, [SortKey(value.name)])
    position = multiply_numbers(add_numbers(total, make_number(-1)), fraction)  # From 0.
    lower_index, upper_index = (round_number(position, 0, op) for op in (Op.FLOOR, Op.CEILING))
    lower, upper = (
        make_aggregate(AggregateFunction.MINIMUM, make_if(build_comparison(Op.LESS, index, cumulative), value))
        for index in (lower_index, upper_index)
    )
    excess = Call(
        Op.CAST, (add_numbers(position, lower_index, Op.SUBTRACT),), make_decimal_type(1, position.type.scale)
    )
    weight = make_aggregate(AggregateFunction.FIRST, excess)
    return source, add_numbers(lower, multiply_numbers(add_numbers(upper, lower, Op.SUBTRACT), weight))


_AGGREGATE_REWRITES: dict[AggregateFunction, _AggregateRewrite] = {
    AggregateFunction.DISTINCT_COUNT: _rewrite_distinct_aggregate,
    AggregateFunction.DISTINCT_LIST: _rewrite_distinct_aggregate,
    AggregateFunction.MODE: _rewrite_mode,
    AggregateFunction.DEVIATION: _rewrite_variance,
    AggregateFunction.VARIANCE: _rewrite_variance,
    AggregateFunction.MEDIAN: _rewrite_percentile,
    AggregateFunction.PERCENTILE: _rewrite_percentile,
}

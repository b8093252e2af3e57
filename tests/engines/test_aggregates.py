"""Every `AggregateFunction`, in an `Aggregate` and in a `Window`, compared with a reference implementation on lists."""

import statistics
from decimal import Decimal

import pytest

from ladle.engines.base import NumericOverflowError
from ladle.plan import types
from ladle.plan.aggregates import ROW_COUNT, ROW_NUMBER, make_aggregate
from ladle.plan.expressions import FALSE, AggregateCall, AggregateFunction, Column
from ladle.plan.operators import Aggregate, Filter, SortKey, Window
from support.engine_samples import VALUES, execute_plan, generate_table, make_sample_table, sort_rows

AMOUNTS = (types.make_decimal_type(3, 2), [Decimal(cents).scaleb(-2) for cents in (-250, 1, 99, 100, 333, 12_345)])
FLOATS = (types.FLOAT, [0.1, 0.25, -3.0, 1e6, 1e6 + 0.5])
KEYS = (types.TEXT, ["a", "b"])

# Each model receives the non-null values of a group, of which there is at least one.
GROUP_MODELS = {
    AggregateFunction.COUNT: len,
    AggregateFunction.DISTINCT_COUNT: lambda values: len(set(values)),
    AggregateFunction.SUM: sum,
    AggregateFunction.MEDIAN: statistics.median,
    AggregateFunction.DEVIATION: lambda values: statistics.stdev(map(float, values)) if len(values) > 1 else None,
    AggregateFunction.VARIANCE: lambda values: statistics.variance(map(float, values)) if len(values) > 1 else None,
    AggregateFunction.MODE: statistics.mode,
    AggregateFunction.MINIMUM: min,
    AggregateFunction.MAXIMUM: max,
    AggregateFunction.FIRST: lambda values: values[0],
    AggregateFunction.LAST: lambda values: values[-1],
}
# Each model receives the preceding values, the current value and the following values.
WINDOW_MODELS = {
    AggregateFunction.ROW_NUMBER: lambda preceding, current, following: len(preceding) + 1,
    AggregateFunction.RANK: lambda preceding, current, following: (
        current and 1 + sum(other > current for other in preceding + following if other)
    ),
    AggregateFunction.RANK_FROM_SMALLEST: lambda preceding, current, following: (
        current and 1 + sum(other < current for other in preceding + following if other)
    ),
    AggregateFunction.DENSE_RANK: lambda preceding, current, following: (
        current and 1 + sum(other > current for other in {*preceding, *following} if other)
    ),
    AggregateFunction.DENSE_RANK_FROM_SMALLEST: lambda preceding, current, following: (
        current and 1 + sum(other < current for other in {*preceding, *following} if other)
    ),
    AggregateFunction.ORDINAL_RANK: lambda preceding, current, following: (
        current and 1 + preceding.count(current) + sum(other < current for other in preceding + following if other)
    ),
    AggregateFunction.RUNNING_TOTAL: lambda preceding, current, following: aggregate_values(
        AggregateFunction.SUM, [*preceding, current]
    ),
    AggregateFunction.PREVIOUS: lambda preceding, current, following: preceding[-1] if preceding else None,
    AggregateFunction.NEXT: lambda preceding, current, following: following[0] if following else None,
    AggregateFunction.LAST_SO_FAR: lambda preceding, current, following: aggregate_values(
        AggregateFunction.LAST, [*preceding, current]
    ),
    AggregateFunction.FIRST_FROM_HERE: lambda preceding, current, following: aggregate_values(
        AggregateFunction.FIRST, [current, *following]
    ),
}

# The functions that take an option: the option, the input values, and the expected value in each row.
OPTION_EXAMPLES = {
    AggregateFunction.PERCENTILE: (Decimal("0.25"), [5.0, None, 1.0], [2.0] * 3),
    AggregateFunction.LIST: ("+", ["b", None, "a", "b"], ["b+a+b"] * 4),
    AggregateFunction.DISTINCT_LIST: ("+", ["b", None, "a", "b"], ["b+a"] * 4),
    AggregateFunction.MOVING_SUM: (2, [1.0, 2.0, None, None], [None, 3.0, 2.0, 0.0]),
    AggregateFunction.MOVING_AVERAGE: (2, [1.0, 2.0, None, None], [None, 1.5, 2.0, None]),
}


def aggregate_values(function, values):
    if non_null_values := [value for value in values if value is not None]:
        return GROUP_MODELS[function](non_null_values)
    return 0 if function in (AggregateFunction.COUNT, AggregateFunction.DISTINCT_COUNT) else None


def group_rows(rows, has_key):
    groups = {}
    for row in rows:
        groups.setdefault(row[1:2] if has_key else (), []).append(row)
    return groups


def make_approximate(row):
    return tuple(pytest.approx(value, rel=1e-9) if isinstance(value, float) else value for value in row)


def test_suite_covers_every_aggregate_function():
    assert {*GROUP_MODELS, *WINDOW_MODELS, *OPTION_EXAMPLES} == set(AggregateFunction)


@pytest.mark.parametrize("function", OPTION_EXAMPLES)
def test_function_with_option_returns_documented_result(engine, function):
    option, values, expected = OPTION_EXAMPLES[function]
    value = Column("value", types.TEXT if isinstance(values[0], str) else types.FLOAT)
    source = make_sample_table({"value": value.type}, [(item,) for item in values])
    window = Window(source, {"result": AggregateCall(function, value, value.type, option)}, (), ())
    assert [row[-1] for row in execute_plan(engine, window)] == expected


@pytest.mark.parametrize(
    ("keys", "values"),
    [(None, AMOUNTS), (KEYS, FLOATS), ((types.COUNT, range(40)), AMOUNTS)],
    ids=["no keys", "few groups", "many groups"],
)
def test_aggregate_matches_model(engine, keys, values):
    source, rows = generate_table(90, key=keys or KEYS, value=values)
    columns = {function.value: make_aggregate(function, Column("value", values[0])) for function in GROUP_MODELS}
    expected = [
        make_approximate(
            (*key, len(group), *(aggregate_values(function, [row[2] for row in group]) for function in GROUP_MODELS))
        )
        for key, group in group_rows(rows, keys).items()
    ]
    assert execute_plan(engine, Aggregate(source, ("key",) if keys else (), {"rows": ROW_COUNT} | columns)) == expected


@pytest.mark.parametrize("name", ["text", "date", "zoned", "time", "boolean", "long"])
def test_aggregate_accepts_any_key_and_value_type(engine, name):
    source, rows = generate_table(80, key=VALUES[name], value=VALUES[name])
    functions = (AggregateFunction.MINIMUM, AggregateFunction.MAXIMUM, AggregateFunction.FIRST, AggregateFunction.LAST)
    columns = {function.value: make_aggregate(function, Column("value", VALUES[name][0])) for function in functions}
    groups = group_rows(rows, True).items()
    expected = [
        (*key, *(aggregate_values(function, [row[2] for row in group]) for function in functions))
        for key, group in groups
    ]
    assert execute_plan(engine, Aggregate(source, ("key",), columns)) == expected


def test_aggregate_of_empty_input(engine):
    empty_plan = Filter(generate_table(90, key=KEYS, value=AMOUNTS)[0], FALSE)
    columns = {function.value: make_aggregate(function, Column("value", AMOUNTS[0])) for function in GROUP_MODELS}
    assert execute_plan(engine, Aggregate(empty_plan, (), columns)) == [
        tuple(aggregate_values(function, []) for function in GROUP_MODELS)
    ]
    assert execute_plan(engine, Aggregate(empty_plan, ("key",), columns)) == []


@pytest.mark.parametrize("keys", [(), ("key",)])
def test_sum_that_overflows_only_in_total_raises(engine, keys):
    source = make_sample_table(
        {"key": types.TEXT, "value": types.make_integer_type(38)}, [("a", Decimal(10**36))] * 100
    )
    with pytest.raises(NumericOverflowError):
        engine.materialize(
            Aggregate(
                source,
                keys,
                {"sum": make_aggregate(AggregateFunction.SUM, Column("value", types.make_integer_type(38)))},
            )
        )


@pytest.mark.parametrize("is_partitioned", [False, True], ids=["whole table", "partitioned and ordered"])
@pytest.mark.parametrize(
    "function", [*WINDOW_MODELS, AggregateFunction.SUM, AggregateFunction.LAST, AggregateFunction.DISTINCT_COUNT]
)
def test_window_matches_model(engine, function, is_partitioned):
    source, rows = generate_table(70, key=KEYS, value=AMOUNTS, day=VALUES["date"])
    expected = {}
    for group in group_rows(sort_rows(rows, (3, True)) if is_partitioned else rows, is_partitioned).values():
        values = [row[2] for row in group]
        for index, row in enumerate(group):
            window_arguments = (values[:index], values[index], values[index + 1 :])
            expected[row] = (
                WINDOW_MODELS[function](*window_arguments)
                if function in WINDOW_MODELS
                else aggregate_values(function, values)
            )
    call = (
        ROW_NUMBER
        if function is AggregateFunction.ROW_NUMBER
        else make_aggregate(function, Column("value", AMOUNTS[0]))
    )
    keys_and_order = (("key",), (SortKey("day", descending=True),)) if is_partitioned else ()
    assert execute_plan(engine, Window(source, {"new": call}, *keys_and_order)) == [
        (*row, expected[row]) for row in rows
    ]


def test_fill_crosses_a_long_run_of_nulls(engine):
    values = [None] * 100 + [5] + [None] * 300 + [7] + [None] * 100
    functions = (AggregateFunction.LAST_SO_FAR, AggregateFunction.FIRST_FROM_HERE, AggregateFunction.RUNNING_TOTAL)
    columns = {
        function.value: make_aggregate(function, Column("value", types.make_integer_type(1))) for function in functions
    }
    expected = [
        (current, *(WINDOW_MODELS[function](values[:index], current, values[index + 1 :]) for function in functions))
        for index, current in enumerate(values)
    ]
    source = make_sample_table({"value": types.make_integer_type(1)}, [(value,) for value in values])
    assert execute_plan(engine, Window(source, columns)) == expected

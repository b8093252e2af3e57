"""Aggregate expressions, and the `Aggregate` and `Window` plans that evaluate them."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from msgspec.structs import replace

from ladle.plan.arithmetic import divide_numbers
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    AggregateCall,
    AggregateFunction,
    Call,
    Column,
    Constant,
    Expr,
    Op,
    iter_subexpressions,
    make_column_refs,
    make_if,
    make_is_not_null,
    make_is_null,
    make_number,
    make_predicate,
)
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Aggregate, Plan, Project, SortKey, Window
from ladle.plan.types import (
    COUNT,
    COUNT_DIGITS,
    FLOAT,
    FLOAT_DIGITS,
    MAX_DIGITS,
    DataType,
    TypeKind,
    make_decimal_type,
    resize_type,
)

ROW_COUNT = AggregateCall(AggregateFunction.COUNT, None, COUNT)
ROW_NUMBER = AggregateCall(AggregateFunction.ROW_NUMBER, None, COUNT)

ORDER_DEPENDENT_FUNCTIONS = {
    AggregateFunction.FIRST,
    AggregateFunction.LAST,
    AggregateFunction.MODE,
    AggregateFunction.LIST,
    AggregateFunction.DISTINCT_LIST,
    AggregateFunction.ORDINAL_RANK,
    AggregateFunction.MOVING_SUM,
    AggregateFunction.MOVING_AVERAGE,
    AggregateFunction.ROW_NUMBER,
    AggregateFunction.RUNNING_TOTAL,
    AggregateFunction.PREVIOUS,
    AggregateFunction.NEXT,
    AggregateFunction.LAST_SO_FAR,
    AggregateFunction.FIRST_FROM_HERE,
}
_COUNTING_FUNCTIONS = {
    AggregateFunction.COUNT,
    AggregateFunction.DISTINCT_COUNT,
    AggregateFunction.RANK,
    AggregateFunction.DENSE_RANK,
    AggregateFunction.DENSE_RANK_FROM_SMALLEST,
    AggregateFunction.ORDINAL_RANK,
    AggregateFunction.RANK_FROM_SMALLEST,
}


def make_aggregate(function: AggregateFunction, value: Expr, row_count: int | None = None) -> Expr:
    """Return the typed call of `function` on `value`. A known `row_count` gives a sum a tighter bound on its digits."""
    type_ = value.type
    if function in _COUNTING_FUNCTIONS:
        return AggregateCall(function, value, COUNT)
    if type_.kind is TypeKind.NONE:
        return AggregateCall(AggregateFunction.FIRST, value, type_)
    if function in (AggregateFunction.DEVIATION, AggregateFunction.VARIANCE):
        return AggregateCall(function, cast_to(value, FLOAT), FLOAT)
    if type_.is_exact and function in (AggregateFunction.SUM, AggregateFunction.RUNNING_TOTAL):
        extra_digits = COUNT_DIGITS if row_count is None else len(str(row_count))
        return AggregateCall(function, value, _make_result_type(type_, type_.digits + extra_digits, type_.scale))
    if type_.is_exact and function is AggregateFunction.MEDIAN:
        return AggregateCall(function, value, _make_result_type(type_, type_.digits, min(type_.scale + 1, MAX_DIGITS)))
    return AggregateCall(function, value, type_)


def count_where(condition: Expr) -> Expr:
    """Return the aggregate that counts the rows where `condition` is true."""
    return make_aggregate(AggregateFunction.COUNT, make_if(condition, make_number(1)))


def get_counted_condition(call: AggregateCall) -> Expr | None:
    """Return the condition of `call` if `count_where` could have made it."""
    match call:
        case AggregateCall(AggregateFunction.COUNT, Call(Op.IF, (condition, Constant(1), Constant(None)))):
            return condition if condition.type.kind is TypeKind.BOOLEAN else None
    return None


def make_average(value: Expr, row_count: int | None = None) -> Expr:
    """Return the mean of `value` as its sum divided by its count, so that money and percents stay exact."""
    total = make_aggregate(AggregateFunction.SUM, value, row_count)
    if total.type.kind is TypeKind.NONE:
        return total
    return divide_numbers(total, make_aggregate(AggregateFunction.COUNT, value), keep_unit=True)


def make_percentile(value: Expr, fraction: Decimal) -> Expr:
    """Return the value at `fraction` of the way through the sorted values. An exact type gains the decimals needed."""
    type_, fraction = value.type, fraction.normalize()
    if type_.kind is TypeKind.NONE:
        return AggregateCall(AggregateFunction.FIRST, value, type_)
    if type_.is_exact:
        scale = min(type_.scale + make_number(fraction).type.scale, MAX_DIGITS)
        type_ = _make_result_type(type_, type_.digits, scale)
    return AggregateCall(AggregateFunction.PERCENTILE, value, type_, fraction)


def make_moving_sum(value: Expr, window_size: int) -> Expr:
    """Return the sum over the last `window_size` rows, which is null if they have no value."""
    has_values = make_predicate(Op.LESS, make_number(0), _make_moving_count(value, window_size))
    return make_if(has_values, make_moving_total(value, window_size))


def make_moving_average(value: Expr, window_size: int) -> Expr:
    total = make_moving_total(value, window_size)
    if total.type.kind is TypeKind.INTEGER and total.type.digits <= FLOAT_DIGITS:
        return AggregateCall(AggregateFunction.MOVING_AVERAGE, cast_to(value, FLOAT), FLOAT, window_size)
    return divide_numbers(total, _make_moving_count(value, window_size), keep_unit=True)


def make_moving_total(value: Expr, window_size: int) -> Expr:
    """Like `make_moving_sum`, but 0 if the rows have no value, which takes half the time."""
    type_ = make_aggregate(AggregateFunction.SUM, value, window_size).type
    return AggregateCall(AggregateFunction.MOVING_SUM, value, type_, window_size)


def _make_moving_count(value: Expr, window_size: int) -> Expr:
    return make_moving_total(Call(Op.CAST, (make_is_not_null(value),), make_number(1).type), window_size)


def filter_aggregate(aggregate: Expr, key: Column, value: Constant) -> Expr:
    """Restrict the aggregate calls in `aggregate` to the rows where `key` equals `value`, which may be null."""
    is_selected = make_is_null(key) if value.value is None else make_predicate(Op.EQUAL, key, value)

    def apply_filter(expr: Expr) -> Expr:
        if isinstance(expr, AggregateCall):
            return replace(expr, arg=make_if(is_selected, expr.arg or make_number(1)))
        if isinstance(expr, Call):
            return replace(expr, args=tuple(map(apply_filter, expr.args)))
        return cast_to(value, expr.type) if isinstance(expr, Column) and expr.name == key.name else expr

    if isinstance(aggregate, AggregateCall):
        return apply_filter(aggregate)
    return make_if(make_predicate(Op.LESS, make_number(0), count_where(is_selected)), apply_filter(aggregate))


def plan_aggregation(plan: Plan, keys: Sequence[str], columns: dict[str, Expr]) -> Plan:
    """Return one row of `columns` per group of `keys`. Outside its aggregate calls, a column may read only keys."""
    temp_names: dict[AggregateCall, str] = {}

    def assign_column(call: AggregateCall) -> Column:
        if call not in temp_names:
            temp_names[call] = generate_temp_column_name(f"value{len(temp_names)}", plan.schema)
        return Column(temp_names[call], call.type)

    outputs = {name: _replace_aggregates(expr, assign_column) for name, expr in columns.items()}
    if not temp_names:
        assign_column(ROW_COUNT)  # An `Aggregate` needs a call.
    aggregate = Aggregate(plan, tuple(keys), {name: call for call, name in temp_names.items()})
    return Project(aggregate, make_column_refs({key: plan.schema[key] for key in keys}) | outputs)


def plan_window(plan: Plan, expr: Expr, keys: Sequence[str] = (), order: Sequence[SortKey] = ()) -> tuple[Plan, Expr]:
    """Apply `plan_windows` to the single expression `expr`."""
    plan, (output,) = plan_windows(plan, [expr], keys, order)
    return plan, output


def plan_windows(
    plan: Plan, exprs: Sequence[Expr], keys: Sequence[str] = (), order: Sequence[SortKey] = ()
) -> tuple[Plan, list[Expr]]:
    """Return `plan` with a temporary column per aggregate call in `exprs`, and `exprs` rewritten to read those."""
    input_schema = plan.schema
    temp_columns: dict[AggregateCall, Column] = {}
    depths: dict[str, int] = {}  # For each temporary column, the number of layers that it needs.
    layers: list[dict[str, AggregateCall]] = []  # One per `Window`. A call comes after the calls nested in it.

    def assign_column(call: AggregateCall) -> Column:
        if call not in temp_columns:
            flat_call = call if call.arg is None else replace(call, arg=_replace_aggregates(call.arg, assign_column))
            input_names = (node.name for node in iter_subexpressions(flat_call) if isinstance(node, Column))
            depth = max((depths.get(name, 0) for name in input_names), default=0)
            name = generate_temp_column_name(f"window{len(temp_columns)}", input_schema)
            if depth == len(layers):
                layers.append({})
            layers[depth][name] = flat_call
            depths[name] = depth + 1
            temp_columns[call] = Column(name, call.type)
        return temp_columns[call]

    outputs = [_replace_aggregates(expr, assign_column) for expr in exprs]
    for layer in layers:
        is_ordered = any(call.function in ORDER_DEPENDENT_FUNCTIONS for call in layer.values())
        plan = Window(plan, layer, tuple(keys), tuple(order) if is_ordered else ())
    return plan, outputs


def add_row_numbers(plan: Plan) -> tuple[Plan, Column]:
    """Return `plan` with a temporary column of row numbers from 1, and that column."""
    row_number = Column(generate_temp_column_name("row", plan.schema), COUNT)
    return Window(plan, {row_number.name: ROW_NUMBER}), row_number


def _replace_aggregates(expr: Expr, assign_column: Callable[[AggregateCall], Column]) -> Expr:
    """Replace every outermost aggregate call in `expr` with the column that `assign_column` returns for it."""
    if isinstance(expr, AggregateCall):
        return assign_column(expr)
    if isinstance(expr, Call):
        return replace(expr, args=tuple(_replace_aggregates(arg, assign_column) for arg in expr.args))
    return expr


def _make_result_type(type_: DataType, digits: int, scale: int) -> DataType:
    """Resize `type_`. Money and percents keep their number format, and a unitless result has no trailing zeros."""
    if type_.kind is TypeKind.DECIMAL or (type_.kind is TypeKind.INTEGER and scale):
        return make_decimal_type(digits, scale)
    return resize_type(type_, digits, scale)

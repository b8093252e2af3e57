"""`Create the dataset … from … to …`: a column of evenly spaced numbers, dates or times."""

from fractions import Fraction
from math import floor

from ladle.compiler.arguments import Argument, coerce_temporal_literals, prepare_comparison
from ladle.compiler.context import CompileContext
from ladle.compiler.dataset_summaries import evaluate_variable
from ladle.compiler.literals import evaluate_constant, make_single_row_table
from ladle.compiler.registry import compile_step
from ladle.compiler.row_limit import check_row_limit
from ladle.errors import ErrorCode, LadleError
from ladle.plan import temporal
from ladle.plan.arithmetic import add_numbers, multiply_numbers
from ladle.plan.casting import cast_to, cast_to_common_type
from ladle.plan.expressions import Call, Column, Constant, Expr, Op, make_call, make_number
from ladle.plan.operators import Explode, Plan, Project
from ladle.plan.types import COUNT, TypeKind, make_integer_type, resize_type
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all

_MONTHS_PER_UNIT = {"month": 1, "year": 12}


@compile_step.register
def compile_create_range(step: ast.CreateRange, context: CompileContext) -> Plan:
    amount_formula = step.interval or ast.UnquotedLiteral("1")
    unit: str | None = None
    match amount_formula:
        case ast.Duration(magnitude, unit):
            amount_formula = magnitude
        case ast.UnaryOperation("-", ast.Duration(magnitude, unit)):
            amount_formula = ast.UnaryOperation("-", magnitude)
    start, end = coerce_temporal_literals([_evaluate_formula(bound, context) for bound in (step.start, step.end)])
    prepare_comparison(start, end)
    amount = _evaluate_formula(amount_formula, context)
    if not _to_fraction(amount.require_number("every"), context):
        raise LadleError("The interval after `every` is 0.", at=amount_formula, code=ErrorCode.INVALID_ARGUMENT)
    if start.type.is_number and unit is None:
        distance = _to_fraction(end.expr, context) - _to_fraction(start.expr, context)
        last_index = floor(distance / _to_fraction(amount.expr, context))
    else:
        start.require_temporal(f"every … {unit}s" if unit else "from … to", allow_time=True)
        if start.type.kind is TypeKind.TIME and unit not in ("second", "minute", "hour"):
            raise start.make_type_error("a range of times needs an interval such as `every 15 minutes`")
        unit = unit or "day"
        last_index = _count_intervals(start.expr, end.expr, amount, unit, context)
    if last_index < 0:
        raise LadleError(
            f"The range from {start} never reaches {end} with an interval of {amount}.",
            "Swap its ends, or change the sign of the interval, as in: from 10 to 1 every -1",
            at=step.start,
            code=ErrorCode.EMPTY_RESULT,
        )
    check_row_limit(last_index + 1, "Use a shorter range or a longer interval.")
    bounded_index = Column("index", make_integer_type(len(str(last_index))))  # Keeps the arithmetic in 64 bits.
    count = Project(make_single_row_table(), {bounded_index.name: Constant(last_index + 1, COUNT)})
    rows = Explode(count, bounded_index.name, last_index + 1)
    if unit is None:
        first, interval = cast_to_common_type([start.expr, amount.expr])
        value = add_numbers(first, multiply_numbers(interval, bounded_index))
        if first.type.kind is TypeKind.PERCENT:  # Arithmetic has made it a plain number.
            value = cast_to(value, resize_type(first.type, value.type.digits, value.type.scale))
    else:
        value = _add_intervals(start.expr, amount.expr, unit, bounded_index, context)
    return Project(rows, {str(step.column): value})


def _evaluate_formula(formula: ast.Formula, context: CompileContext) -> Argument:
    """Return `formula` as a constant that is not missing."""
    if any(find_all(formula, ast.AggregateFormula)):
        hint = "Name its dataset, as in: the minimum of Day of Sales"
        raise LadleError("This summary has no rows to read.", hint, at=formula, code=ErrorCode.INVALID_ARGUMENT)
    constant = evaluate_variable(formula, CompileContext(context.engine, {}, context.variables))
    argument = Argument(formula, constant)
    if constant.value is None:
        raise LadleError(f"{argument} is missing, but a range needs a value.", at=formula, code=ErrorCode.INVALID_VALUE)
    return argument


def _to_fraction(number: Expr, context: CompileContext) -> Fraction:
    return Fraction(str(evaluate_constant(context.engine, number).value))


def _count_intervals(start: Expr, end: Expr, amount: Argument, unit: str, context: CompileContext) -> int:
    """Return the number of whole intervals of `amount` `unit`s from `start` to `end`, negative if they diverge."""

    def to_microseconds(value: Expr) -> Fraction:
        return _to_fraction(temporal.to_microseconds(value), context)

    def to_months(value: Expr) -> Fraction:
        year, month = (_to_fraction(temporal.extract_date_part(value, part), context) for part in ("year", "month"))
        return 12 * year + month

    interval = _to_fraction(amount.expr, context)
    if unit not in _MONTHS_PER_UNIT:
        return floor((to_microseconds(end) - to_microseconds(start)) / interval / temporal.MICROSECONDS_PER_UNIT[unit])
    amount.require_integer(f"every … {unit}s")
    count = floor((to_months(end) - to_months(start)) / interval / _MONTHS_PER_UNIT[unit])
    if count < 0:
        return count
    last_value = temporal.add_interval(start, make_number(int(count * interval)), unit)
    is_past_end = (to_microseconds(last_value) - to_microseconds(end)) * interval > 0
    return count - 1 if is_past_end else count


def _add_intervals(start: Expr, amount: Expr, unit: str, count: Column, context: CompileContext) -> Expr:
    """Return `start` plus `count` intervals of `amount` `unit`s. The result must lie within the range."""
    value = temporal.add_interval(start, multiply_numbers(amount, count), unit)
    if unit in _MONTHS_PER_UNIT or not amount.type.is_int64:
        return value
    # A fixed interval needs only a product and a sum of ticks, without the range checks of `add_interval`.
    tick_microseconds = temporal.MICROSECONDS_PER_DAY if value.type.kind is TypeKind.DATE else 1
    interval_ticks = _to_fraction(amount, context) * temporal.MICROSECONDS_PER_UNIT[unit] // tick_microseconds
    if not make_number(interval_ticks).type.is_int64:
        return value
    first_ticks = evaluate_constant(context.engine, temporal.to_ticks(cast_to(start, value.type)))
    ticks = make_call(Op.ADD, make_call(Op.MULTIPLY, count, make_number(interval_ticks)), first_ticks)
    return Call(Op.FROM_TICKS, (ticks,), value.type)

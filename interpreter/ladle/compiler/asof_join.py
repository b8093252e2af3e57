"""`Join … on the nearest`: matches each left row with the right row whose last key is nearest.

The right rows become intervals from each key to the next. A backward as-of join finds the interval of each left row,
and the nearer end of that interval is the match.
"""

from ladle.compiler.context import CompileContext
from ladle.compiler.expressions import ExpressionCompiler
from ladle.compiler.join_keys import JoinKeys
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.notes import NoteKind
from ladle.plan import temporal
from ladle.plan.aggregates import make_aggregate, plan_windows
from ladle.plan.arithmetic import add_numbers, multiply_numbers
from ladle.plan.expressions import (
    AggregateFunction,
    Column,
    Constant,
    Expr,
    Op,
    make_call,
    make_if,
    make_is_not_null,
    make_is_null,
    make_number,
)
from ladle.plan.names import quote_identifier
from ladle.plan.operators import (
    AsOfJoin,
    Distinct,
    Filter,
    Plan,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    SortKey,
    select_columns,
)
from ladle.plan.predicates import build_comparison, build_conjunction, build_disjunction
from ladle.plan.types import COUNT, TypeKind
from ladle_grammar import ast
from ladle_grammar.ast.expressions import Duration, Formula

MATCHED_ROW_COLUMN = "matched row"


def add_nearest_row_numbers(step: ast.Join, keys: JoinKeys, context: CompileContext) -> Plan:
    """Return `keys.left.plan` with the number of the nearest right row in `MATCHED_ROW_COLUMN`.

    A tie goes to the smaller key. The number is missing if no right row is within the tolerance `step.within`.
    """
    key = keys.left.keys[-1]
    check_nearest_key(keys)
    left = context.engine.materialize(keys.left.plan)
    left_keys = select_columns(left, [column.name for column in keys.left.keys])
    intervals = _build_intervals(keys, left_keys, context)
    joined = AsOfJoin(left_keys, intervals, keys.pairs[:-1], (key.name, "start"), forward=False)

    lower_distance = build_distance(key, Column("lower key", key.type))
    upper_distance = build_distance(key, Column("upper key", key.type))
    is_upper_nearer = build_comparison(Op.LESS, upper_distance, lower_distance)
    matched_row: Expr = make_if(is_upper_nearer, Column("upper row", COUNT), Column("lower row", COUNT))
    if step.within is not None:
        tolerance = compile_tolerance(step.within, key, context)
        is_within_tolerance = build_disjunction(
            [build_comparison(Op.LESS_OR_EQUAL, distance, tolerance) for distance in (lower_distance, upper_distance)]
        )
        matched_row = make_if(is_within_tolerance, matched_row)
    matches = context.engine.materialize(Project(joined, {MATCHED_ROW_COLUMN: matched_row}))
    inputs = tuple(PositionalJoinInput(table, {name: name for name in table.schema}) for table in (left, matches))
    return PositionalJoin(inputs, left.row_count)


def check_nearest_key(keys: JoinKeys) -> None:
    """Raise unless the last of `keys` has a type with distances."""
    key = keys.left.keys[-1]
    if not (key.type.is_number or key.type.has_date or key.type.kind in (TypeKind.TIME, TypeKind.NONE)):
        name, _ = keys.names[-1]
        cause = f"{quote_identifier(name)} is {key.type}, but `the nearest` needs numbers, dates or times."
        raise LadleError(cause, code=ErrorCode.TYPE_MISMATCH)


def _build_intervals(keys: JoinKeys, left_keys: Plan, context: CompileContext) -> Plan:
    """Pair each distinct right key ("lower") with the next one ("upper") among the rows with equal exact keys.

    "start" is the lower key, except that the first interval of a group starts at or before every key in `left_keys`.
    """
    engine, right = context.engine, keys.right
    *exact_keys, nearest_key = right.keys
    key_names = tuple(key.name for key in right.keys)
    has_all_keys = build_conjunction([make_is_not_null(key) for key in right.keys])
    candidates = engine.materialize(
        Filter(select_columns(right.plan, [*key_names, right.row_number.name]), has_all_keys)
    )
    distinct = engine.materialize(Distinct(candidates, key_names))
    if duplicate_count := candidates.row_count - distinct.row_count:
        text = f"{format_count(duplicate_count, 'row')} of {right.label} repeated a key; the first was used."
        context.add_note(NoteKind.JOIN_MATCHES, text)

    (min_left_key,) = engine.compute_aggregates(
        left_keys, make_aggregate(AggregateFunction.MINIMUM, keys.left.keys[-1])
    )
    neighbors = [
        make_aggregate(AggregateFunction.PREVIOUS, right.row_number),
        make_aggregate(AggregateFunction.NEXT, nearest_key),
        make_aggregate(AggregateFunction.NEXT, right.row_number),
    ]
    plan, (previous_row, next_key, next_row) = plan_windows(
        distinct, neighbors, key_names[:-1], [SortKey(nearest_key.name)]
    )
    first_start = make_call(Op.LEAST, nearest_key, Constant(min_left_key, nearest_key.type))
    columns: dict[str, Expr] = {
        "start": make_if(make_is_null(previous_row), first_start, nearest_key),
        "lower key": nearest_key,
        "lower row": right.row_number,
        "upper key": next_key,
        "upper row": next_row,
    }
    return Project(plan, {key.name: key for key in exact_keys} | columns)


def build_distance(left: Expr, right: Expr) -> Expr:
    """Return the absolute difference of `left` and `right`, in microseconds if they are temporal."""
    if left.type.kind is TypeKind.NONE:
        return make_number(0)
    if left.type.is_number:
        return make_call(Op.ABS, add_numbers(left, right, Op.SUBTRACT))
    return make_call(Op.ABS, temporal.count_microseconds_between(left, right))


def compile_tolerance(within: Formula, key: Column, context: CompileContext) -> Expr:
    """Compile the distance `within` in the unit that `build_distance` uses for `key`."""
    formula = within.amount if isinstance(within, Duration) else within
    amount = ExpressionCompiler({}, context.variables).compile_argument(formula).require_number("within")
    if key.type.kind is TypeKind.NONE or (key.type.is_number and not isinstance(within, Duration)):
        return amount
    if not key.type.is_number and isinstance(within, Duration) and within.unit in temporal.MICROSECONDS_PER_UNIT:
        return multiply_numbers(amount, make_number(temporal.MICROSECONDS_PER_UNIT[within.unit]))
    example = "within 0.5" if key.type.is_number else "within 2 seconds (or minutes, hours, days, weeks)"
    raise LadleError(
        f"The key is {key.type}, which this distance does not fit.",
        f"For example: {example}",
        at=within,
        code=ErrorCode.TYPE_MISMATCH,
    )

"""Joins that need a table of matching row numbers: conditional, approximate, and nearest one to one."""

from ladle.compiler.arguments import Argument
from ladle.compiler.asof_join import build_distance, check_nearest_key, compile_tolerance
from ladle.compiler.context import CompileContext
from ladle.compiler.errors import DataError, format_sample_rows
from ladle.compiler.join_condition import compile_join_condition
from ladle.compiler.join_keys import LEFT_ROW, RIGHT_ROW, JoinKeys, resolve_key_names
from ladle.compiler.literals import make_single_row_table
from ladle.errors import ErrorCode
from ladle.formatting import format_count
from ladle.plan.aggregates import ROW_COUNT, make_aggregate, plan_window
from ladle.plan.expressions import AggregateFunction, Column, Expr, Op, make_number
from ladle.plan.names import make_unique_name
from ladle.plan.operators import Distinct, Filter, Join, MaterializedTable, Plan, Project, Sort, SortKey, select_columns
from ladle.plan.predicates import build_comparison, build_conjunction
from ladle.plan.types import SIMILARITY, TypeKind
from ladle_grammar import ast

PAIR_SIMILARITY = Column("pair similarity", SIMILARITY)
_ROW_ORDER = (SortKey(LEFT_ROW.name), SortKey(RIGHT_ROW.name))


def find_pairs(step: ast.Join, keys: JoinKeys, context: CompileContext) -> Plan:
    """Return `LEFT_ROW` and `RIGHT_ROW` of each match, those of one left row in order.

    An approximate join adds `PAIR_SIMILARITY`.
    """
    from ladle.compiler.functions.similarity import compile_similarity, parse_min_similarity
    from ladle.compiler.pairing.one_to_one import take_nearest_pairs, take_pairs_in_order
    from ladle.compiler.pairing.pair_tables import sort_pairs
    from ladle.compiler.pairing.search import find_matching_pairs

    engine = context.engine
    key_pairs = list(zip(keys.left.keys, keys.right.keys, strict=True))
    conditions = [build_comparison(Op.EQUAL, *pair) for pair in key_pairs[: len(step.keys)]]
    if step.condition is not None:
        conditions.append(compile_join_condition(step.condition, keys, context, step.ignore_case))
    scores: dict[str, Expr] = {}
    preference: tuple[SortKey, ...] = ()
    if step.nearest:
        left_key, right_key = key_pairs[-1]
        check_nearest_key(keys)
        tolerance = None if step.within is None else compile_tolerance(step.within, left_key, context)
        if step.condition is None and left_key.type.kind is not TypeKind.NONE:
            limit = tolerance and engine.collect(Project(make_single_row_table(), {"limit": tolerance})).item()
            if tolerance is None or limit is not None:
                return take_nearest_pairs(keys, limit, engine)
        distance = build_distance(left_key, right_key)
        conditions += [build_comparison(Op.EQUAL, key, key) for key in (left_key, right_key)]  # Neither is missing.
        if tolerance:
            conditions.append(build_comparison(Op.LESS_OR_EQUAL, distance, tolerance))
        scores, preference = {"distance": distance, "key": right_key}, (SortKey("distance"),)
    elif step.approximate:
        similarity = compile_similarity("approximately", *_resolve_approximate_keys(step, keys, context))
        min_similarity = make_number(parse_min_similarity(step.min_similarity))
        conditions.append(build_comparison(Op.LESS_OR_EQUAL, min_similarity, similarity))
        scores, preference = {PAIR_SIMILARITY.name: similarity}, (SortKey(PAIR_SIMILARITY.name, descending=True),)

    pairs = find_matching_pairs(keys, build_conjunction(conditions), scores, engine)
    if step.one_to_one:
        taken = take_pairs_in_order(sort_pairs(pairs, (*preference, *_ROW_ORDER), engine), keys, engine)
        if not step.approximate:
            return taken
        return Join(pairs, _rename_rows(taken), tuple((name, f"taken {name}") for name in taken.schema), "semi")
    if step.nearest:  # As without a condition, a tie goes to the smaller key.
        sorted_pairs = sort_pairs(pairs, (*preference, SortKey("key"), *_ROW_ORDER), engine)
        return Distinct(sorted_pairs, (LEFT_ROW.name,))
    if step.approximate:
        pairs = _select_best_matches(step, pairs, keys, context)
    return sort_pairs(pairs, _ROW_ORDER, engine)


def _rename_rows(taken: Plan) -> Plan:
    return Project(taken, {f"taken {name}": Column(name, type_) for name, type_ in taken.schema.items()})


def _resolve_approximate_keys(step: ast.Join, keys: JoinKeys, context: CompileContext) -> list[Argument]:
    assert step.approximate
    (names,) = resolve_key_names([step.approximate], context.inputs[step.left], context.inputs[step.right])
    sides = zip(names, (keys.left, keys.right), strict=True)
    return [Argument(ast.Identifier(name), side.columns[name]) for name, side in sides]


def _select_best_matches(step: ast.Join, pairs: Plan, keys: JoinKeys, context: CompileContext) -> MaterializedTable:
    """Keep the best of `pairs` for each left row. Raise `DataError` at a tie, unless `step.allow_many` is set."""
    engine, group = context.engine, [LEFT_ROW.name]
    plan, best_score = plan_window(pairs, make_aggregate(AggregateFunction.MAXIMUM, PAIR_SIMILARITY), group)
    best = engine.materialize(
        select_columns(Filter(plan, build_comparison(Op.EQUAL, PAIR_SIMILARITY, best_score)), pairs.schema)
    )
    if step.allow_many:
        return best
    plan, match_count = plan_window(best, ROW_COUNT, group)
    ties = Filter(plan, build_comparison(Op.LESS, make_number(1), match_count))
    (tied_count,) = engine.compute_counts(ties, make_aggregate(AggregateFunction.DISTINCT_COUNT, LEFT_ROW))
    if not tied_count:
        return best
    left, right = _resolve_approximate_keys(step, keys, context)
    rows = Join(Sort(ties, _ROW_ORDER), keys.left.plan, ((LEFT_ROW.name, keys.left.row_number.name),), "inner")
    rows = Join(rows, keys.right.plan, ((RIGHT_ROW.name, keys.right.row_number.name),), "inner")
    columns = {f"{left} of {keys.left.label}": left.expr, f"{right} of {keys.right.label}": right.expr}
    columns |= {make_unique_name("row", columns): RIGHT_ROW, "Similarity": PAIR_SIMILARITY}
    subject = format_count(tied_count, "row")
    raise DataError(
        f"There is a tie for {subject} of {keys.left.label}: several rows of {keys.right.label} are equally similar.",
        format_sample_rows(engine, Project(rows, columns)),
        f"Add an exact key, or drop the duplicates of {keys.right.label} first.",
        "Or add `allowing many matches` to keep every tied row, or `one to one` to pair them in row order.",
        code=ErrorCode.DUPLICATE_KEY,
    )

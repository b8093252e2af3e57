"""The columns of a join's result, and the counts of its matches."""

from collections.abc import Sequence
from itertools import compress
from typing import Literal, NamedTuple

from ladle.compiler.context import CompileContext
from ladle.compiler.join_keys import JoinKeys, JoinSide
from ladle.plan.aggregates import make_aggregate
from ladle.plan.expressions import AggregateFunction, Column, Expr, iter_subexpressions, make_if, make_is_not_null
from ladle.plan.names import make_unique_name
from ladle.plan.operators import Plan, Project, select_columns
from ladle_grammar.ast.joins import KeptSides

JOIN_KINDS: dict[KeptSides, Literal["inner", "left", "right", "full"]] = {
    "neither": "inner",
    "left": "left",
    "right": "right",
    "both": "full",
}


class JoinResult(NamedTuple):
    """Each list has an element for each counted side."""

    plan: Plan
    row_numbers: Plan  # Has the row number of each side that may have repeats, and of both if a key is text.
    unmatched_counts: list[int]
    is_preserved: list[bool]
    has_repeats: list[bool]  # Whether a row of the side is in several pairs.


def build_output_columns(
    keys: JoinKeys, keep_all: KeptSides, right_names: Sequence[str] | None = None
) -> dict[str, Expr]:
    """Return the left columns, then `right_names` (default: all but the keys), suffixed by dataset on a collision."""
    columns: dict[str, Expr] = dict(keys.left.columns)
    if _is_preserved(keep_all, keys, keys.right):
        columns |= {name: keys.coalesce_key(index) for index, name in enumerate(keys.left.key_names)}
    if right_names is None:
        key_names = set(keys.right.key_names)
        right_names = [name for name in keys.right.columns if name not in key_names]
    used_names = {*columns, *right_names}
    for name in right_names:
        output_name = make_unique_name(f"{name}_{keys.right.name}", used_names) if name in keys.left.columns else name
        columns[output_name] = keys.right.columns[name]
        used_names.add(output_name)
    return columns


def materialize_join(
    plan: Plan,
    columns: dict[str, Expr],
    keys: JoinKeys,
    keep_all: KeptSides,
    unique_side: JoinSide | None,
    context: CompileContext,
    counted_sides: Sequence[JoinSide] | None = None,
) -> JoinResult:
    """Compute `columns` from the joined rows `plan`, and count the matches of `counted_sides` (default: both)."""
    # Materialize the row numbers that the match counts need along with the output, so that the join runs once.
    # The output columns get temporary names, which cannot collide with those of the row numbers.
    sides = counted_sides or (keys.left, keys.right)
    match_counts = [_build_match_count(keep_all, keys, side, unique_side) for side in sides]
    row_numbers = {
        expr.name: expr for count in match_counts for expr in iter_subexpressions(count) if isinstance(expr, Column)
    }
    if keys.has_text_key:  # For `report_near_misses`.
        row_numbers |= {side.row_number.name: side.row_number for side in (keys.left, keys.right)}
    temp_names = {name: f"column {index}" for index, name in enumerate(columns)}
    temp_columns = {temp_names[name]: value for name, value in columns.items()}
    joined = context.engine.materialize(Project(plan, temp_columns | row_numbers))
    matched_counts = context.engine.compute_counts(joined, *match_counts)
    unmatched_counts = [side.table.row_count - count for side, count in zip(sides, matched_counts, strict=True)]
    is_preserved = [_is_preserved(keep_all, keys, side) for side in sides]
    pair_count = joined.row_count - sum(compress(unmatched_counts, is_preserved))
    return JoinResult(
        Project(joined, {name: Column(temp_names[name], value.type) for name, value in columns.items()}),
        select_columns(joined, row_numbers),
        unmatched_counts,
        is_preserved,
        has_repeats=[pair_count > count for count in matched_counts],
    )


def _is_preserved(keep_all: KeptSides, keys: JoinKeys, side: JoinSide) -> bool:
    """Return whether the join keeps the unmatched rows of `side`."""
    return keep_all in ("both", "left" if side is keys.left else "right")


def _build_match_count(keep_all: KeptSides, keys: JoinKeys, side: JoinSide, unique_side: JoinSide | None) -> Expr:
    """Return an aggregate over the joined rows that counts the rows of `side` with a match."""
    opposite = keys.right if side is keys.left else keys.left
    # If the opposite keys are unique, a row of `side` is in at most one pair, and counting the pairs is faster.
    if opposite is unique_side:
        function, counted_side, other_side = AggregateFunction.COUNT, opposite, side
    else:
        function, counted_side, other_side = AggregateFunction.DISTINCT_COUNT, side, opposite
    row_number: Expr = counted_side.row_number
    if _is_preserved(keep_all, keys, counted_side):
        row_number = make_if(make_is_not_null(other_side.row_number), row_number)
    return make_aggregate(function, row_number)

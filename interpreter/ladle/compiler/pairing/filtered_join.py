"""Answers a condition with an equi-join and a filter, if its keys leave so few pairs that no index would be faster."""

from collections.abc import Sequence

from ladle.compiler.pairing.conditions import Branch, ConditionAnalyzer
from ladle.engines.base import Engine
from ladle.engines.polars.size_estimation import estimate_size
from ladle.limits import MAX_GENERATED_ROWS
from ladle.plan.aggregates import ROW_COUNT, make_aggregate, plan_aggregation
from ladle.plan.expressions import AggregateFunction, Column
from ladle.plan.operators import Filter, Join, Plan, with_columns
from ladle.plan.predicates import build_conjunction
from ladle.plan.types import COUNT

_MAX_PAIRS_PER_ROW = 16  # Testing this many pairs takes about as long as sorting a row into a range index.
_GROUP_SIZE = Column("rows", COUNT)


def plan_filtered_join(
    inputs: Sequence[Plan], branch: Branch, analyzer: ConditionAnalyzer, engine: Engine
) -> Plan | None:
    """Return the pairs of rows of `inputs` that satisfy `branch`, in any order, or None if an index is faster."""
    if not (branch.keys[0] and branch.residual) or any(map(analyzer.find_text_match, branch.residual)):
        return None
    keys = [{f"key {side} {name}": key for name, key in branch.keys[side].items()} for side in (0, 1)]
    left, right = map(with_columns, inputs, keys, strict=True)
    left_count, right_count = (estimate_size(plan).row_count for plan in inputs)
    group_sizes = plan_aggregation(right, list(keys[1]), {_GROUP_SIZE.name: ROW_COUNT})
    (max_group_size,) = engine.compute_counts(group_sizes, make_aggregate(AggregateFunction.MAXIMUM, _GROUP_SIZE))
    max_pair_count = left_count * max_group_size
    if max_pair_count > min(MAX_GENERATED_ROWS, _MAX_PAIRS_PER_ROW * (left_count + right_count)):
        return None
    key_pairs = tuple(zip(*keys, strict=True))
    joined = Join(left, right, key_pairs, "inner", expected_row_count=max_pair_count, allows_any_order=True)
    return Filter(joined, build_conjunction(branch.residual))

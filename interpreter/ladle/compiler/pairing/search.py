"""Builds the table of the pairs of rows for which a condition holds."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from ladle.compiler.errors import DataError
from ladle.compiler.join_keys import LEFT_ROW, RIGHT_ROW, JoinKeys
from ladle.compiler.pairing.blocks import BlockPlanner
from ladle.compiler.pairing.candidates import CandidateFinder, Candidates
from ladle.compiler.pairing.conditions import Branch, ConditionAnalyzer
from ladle.compiler.pairing.filtered_join import plan_filtered_join
from ladle.compiler.pairing.pair_tables import store_batches
from ladle.compiler.row_limit import check_row_limit
from ladle.engines.base import Engine
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.table_sources import make_table
from ladle.errors import ErrorCode
from ladle.limits import MAX_COMPARED_PAIRS, MAX_GENERATED_ROWS
from ladle.plan.expressions import Expr
from ladle.plan.operators import Filter, MaterializedTable, Plan, Project, select_columns
from ladle.plan.predicates import build_conjunction
from ladle.plan.projection_pushdown import find_referenced_columns

# The measured memory for each input row, besides its columns.
_INDEX_ROW_BYTES = 100
_SIMILARITY_ROW_BYTES = 600
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 1_000, 500_000
_BATCH_MEMORY_DIVISOR = 32
_SAMPLE_SIZE = 500_000
_SAMPLING_MARGIN = 0.005  # By Hoeffding's inequality, a sample overstates a fraction by more with probability < 1e-10.
_NARROWING_HINT = "Add a key with `on`, narrow the condition, or keep fewer rows first."


def find_matching_pairs(
    keys: JoinKeys, condition: Expr, scores: Mapping[str, Expr], engine: Engine
) -> MaterializedTable:
    """Return `LEFT_ROW`, `RIGHT_ROW` and the columns `scores` of each pair that satisfies `condition`, in any order."""
    columns = {LEFT_ROW.name: keys.left.row_number, RIGHT_ROW.name: keys.right.row_number, **scores}
    verifier = _PairVerifier(columns, keys.left.table.row_count + keys.right.table.row_count, engine)
    analyzer = ConditionAnalyzer(keys)
    branches = list(map(analyzer.classify_conjuncts, analyzer.split_into_branches(condition)))
    inputs = [_select_inputs(keys, branch, columns) for branch in branches]
    if len(branches) == 1 and (matches := plan_filtered_join(inputs[0], branches[0], analyzer, engine)):
        batches = engine.iter_batches(Project(matches, columns))
    else:
        groups = _iter_candidate_groups(inputs, branches, analyzer, engine)
        batches = (batch for group in groups for batch in verifier.iter_matches(group))
    return store_batches(batches, {name: expr.type for name, expr in columns.items()}, engine)


def _iter_candidate_groups(
    inputs: Sequence[tuple[Plan, ...]], branches: Sequence[Branch], analyzer: ConditionAnalyzer, engine: Engine
) -> Iterator[list[Candidates]]:
    """Yield the candidates of all `branches` together if their `inputs` fit in memory, and otherwise by blocks."""
    planners = [
        BlockPlanner(plans, _estimate_index_row_bytes(branch, analyzer), engine)
        for branch, plans in zip(branches, inputs, strict=True)
    ]

    def find_candidates(plans: tuple[Plan, ...], branch: Branch) -> Candidates:
        return CandidateFinder(plans, branch, analyzer, engine).find_candidates()

    if sum(planner.memory_fraction for planner in planners) <= 1:
        yield list(map(find_candidates, inputs, branches, strict=True))
        return
    for branch, planner in zip(branches, planners, strict=True):
        for blocks in planner.iter_block_pairs(branch.keys):
            yield [find_candidates(blocks, branch)]


def _select_inputs(keys: JoinKeys, branch: Branch, columns: Mapping[str, Expr]) -> tuple[Plan, ...]:
    """Return the rows of each side that pass the filters of `branch`, with the columns that are read afterwards."""
    key_exprs = [key for side_keys in branch.keys for key in side_keys.values()]
    names = find_referenced_columns([*branch.residual, *key_exprs, *columns.values()])
    return tuple(
        _select_present_columns(Filter(side.plan, build_conjunction(filters)) if filters else side.plan, names)
        for side, filters in zip((keys.left, keys.right), branch.filters, strict=True)
    )


def _select_present_columns(plan: Plan, names: set[str]) -> Plan:
    return select_columns(plan, [name for name in plan.schema if name in names])


def _estimate_index_row_bytes(branch: Branch, analyzer: ConditionAnalyzer) -> int:
    text_matches = filter(None, map(analyzer.find_text_match, branch.residual))
    return _SIMILARITY_ROW_BYTES if any(match.min_similarity for match in text_matches) else _INDEX_ROW_BYTES


class _PairVerifier:
    """Tests candidates against their residual conditions, and holds all groups together to the limits on pairs."""

    def __init__(self, columns: dict[str, Expr], input_row_count: int, engine: Engine) -> None:
        self._columns, self._input_row_count, self._engine = columns, input_row_count, engine
        self._max_match_count = max(MAX_GENERATED_ROWS, input_row_count)
        self._candidate_count = self._match_count = 0

    def iter_matches(self, group: Sequence[Candidates]) -> Iterator[pl.DataFrame]:
        """Yield the output columns of the candidates in `group` that match. The limits are checked first."""
        self._check_limits(group)
        for candidates in group:
            for batch in self._verify_candidates(candidates):
                self._match_count += batch.height
                self._check_match_count(self._match_count)
                yield batch

    def _check_limits(self, group: Sequence[Candidates]) -> None:
        certain_count = sum(candidates.slices.count_pairs() for candidates in group if not candidates.residual)
        check_row_limit(self._match_count + certain_count, _NARROWING_HINT, input_row_count=self._input_row_count)
        candidate_count = sum(candidates.slices.count_pairs() for candidates in group)
        self._candidate_count += candidate_count
        if self._candidate_count > MAX_COMPARED_PAIRS:
            cause = (
                f"This join would test {self._candidate_count:,} pairs of rows, "
                f"and the limit is {MAX_COMPARED_PAIRS:,}."
            )
            raise DataError(cause, _NARROWING_HINT, code=ErrorCode.LIMIT_EXCEEDED)
        if candidate_count and self._match_count + candidate_count > self._max_match_count:
            uncertain = (candidates for candidates in group if candidates.residual and candidates.slices.count_pairs())
            self._check_match_count(self._match_count + certain_count + sum(map(self._estimate_min_matches, uncertain)))

    def _check_match_count(self, match_count: int) -> None:
        if match_count > self._max_match_count:
            cause = f"More than {self._max_match_count:,} pairs of rows match, which is the limit."
            raise DataError(cause, _NARROWING_HINT, code=ErrorCode.LIMIT_EXCEEDED)

    def _estimate_min_matches(self, candidates: Candidates) -> int:
        """Return a lower confidence bound on the number of matching `candidates`, from a random sample of them."""
        sample = candidates._replace(slices=candidates.slices.sample_pairs(_SAMPLE_SIZE))
        match_count = sum(batch.height for batch in self._verify_candidates(sample))
        return int(max(match_count / _SAMPLE_SIZE - _SAMPLING_MARGIN, 0) * candidates.slices.count_pairs())

    def _verify_candidates(self, candidates: Candidates) -> Iterator[pl.DataFrame]:
        names = find_referenced_columns([*candidates.residual, *self._columns.values()])
        inputs = [_select_present_columns(plan, names) for plan in candidates.inputs]
        left, right = map(self._engine.collect, inputs)
        pair_bytes = sum(size.result_bytes // max(1, size.row_count) for size in map(estimate_size, inputs))
        batch_size = self._engine.memory_limit_bytes // _BATCH_MEMORY_DIVISOR // max(1, pair_bytes)
        batch_size = max(_MIN_BATCH_SIZE, min(batch_size, _MAX_BATCH_SIZE))
        for left_indexes, right_indexes in candidates.slices.iter_batches(batch_size):
            rows = left[left_indexes].hstack(right[right_indexes])
            plan: Plan = make_table(inputs[0].schema | inputs[1].schema, rows)
            if candidates.residual:
                plan = Filter(plan, build_conjunction(candidates.residual))
            yield self._engine.collect(Project(plan, self._columns))

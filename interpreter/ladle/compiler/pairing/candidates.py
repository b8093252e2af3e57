"""Chooses the index that gives the fewest candidate pairs for a conjunction of conditions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ladle.compiler.pairing.conditions import Bound, Branch, ConditionAnalyzer, TextMatch, cast_losslessly
from ladle.compiler.pairing.slices import Indexes, PairSlices, encode_rows, find_equal_slices, find_slices, to_indexes
from ladle.engines.base import Engine
from ladle.plan.expressions import TRUE, Expr
from ladle.plan.operators import Plan, Project
from ladle.plan.types import TypeKind

_MAX_UNINDEXED_PAIRS_PER_ROW = 2  # So few candidates cost less to test than another index costs to build.
_TEXT_BATCH_SIZE = 100_000


class Candidates(NamedTuple):
    """Pairs of indexes into the rows of `inputs`. A pair matches if it also satisfies all of `residual`."""

    inputs: tuple[Plan, ...]
    slices: PairSlices
    residual: list[Expr]


class CandidateFinder:
    """Groups the rows of `inputs`, which pass the filters of `branch`, by its keys. An index narrows each group."""

    def __init__(self, inputs: tuple[Plan, ...], branch: Branch, analyzer: ConditionAnalyzer, engine: Engine) -> None:
        self._engine = engine
        self._analyzer = analyzer
        self._inputs = inputs
        self._residual = branch.residual
        self._groups = encode_rows(
            *(self._collect_columns(side, {"row": TRUE} | keys).drop("row") for side, keys in enumerate(branch.keys))
        )

    def find_candidates(self) -> Candidates:
        left_groups, right_groups = self._groups
        best = Candidates(self._inputs, find_equal_slices(right_groups, left_groups), self._residual)
        max_pair_count = _MAX_UNINDEXED_PAIRS_PER_ROW * (len(left_groups) + len(right_groups))
        indexes = self._iter_indexes()
        while best.residual and best.slices.count_pairs() > max_pair_count and (index := next(indexes, None)):
            slices, answered = index
            if slices.count_pairs() <= best.slices.count_pairs():
                residual = [conjunct for conjunct in self._residual if conjunct not in answered]
                best = Candidates(self._inputs, slices, residual)
        return best

    def _iter_indexes(self) -> Iterator[tuple[PairSlices, list[Expr | None]]]:
        """Yield the candidates of each applicable index, cheapest first, with the conjuncts that it answers."""
        bounds_by_value: dict[Expr, list[Bound]] = {}
        for conjunct in self._residual:
            for bound in self._analyzer.iter_bounds(conjunct):
                bounds_by_value.setdefault(bound.value, []).append(bound)
        for value, bounds in sorted(bounds_by_value.items(), key=lambda item: -len(item[1])):
            operands = cast_losslessly([value, *(bound.limit for bound in bounds)])
            if operands and value.type.kind is not TypeKind.BOOLEAN:
                yield self._search_ranges(operands[0], operands[1:], bounds), [bound.conjunct for bound in bounds]
        for conjunct in self._residual:
            if text_match := self._analyzer.find_text_match(conjunct):
                yield self._search_texts(text_match), [text_match.conjunct]

    def _collect_columns(self, side: int, columns: Mapping[str, Expr]) -> pl.DataFrame:
        return self._engine.collect(Project(self._inputs[side], dict(columns)))

    def _search_ranges(self, value: Expr, limits: Sequence[Expr], bounds: Sequence[Bound]) -> PairSlices:
        """Sort one side by group and `value`. The `limits` of each row of the other side then select a slice."""
        (side,) = self._analyzer.find_sides(value)
        values = self._collect_columns(side, {"value": value}).to_series()
        distinct_values = values.drop_nulls().unique().sort()
        stride = len(distinct_values) + 1  # The last rank of a group is for missing values, which no range includes.
        ranks = to_indexes(values.rank("dense").fill_null(stride)) - 1
        probe_groups = self._groups[1 - side]
        lows, highs = np.zeros_like(probe_groups), np.full_like(probe_groups, stride - 1)
        limit_columns = self._collect_columns(1 - side, {str(index): limit for index, limit in enumerate(limits)})
        for bound, column in zip(bounds, limit_columns.iter_columns(), strict=True):
            is_after_equals = bound.is_upper != bound.is_strict
            limit_ranks = to_indexes(distinct_values.search_sorted(column, "right" if is_after_equals else "left"))
            if bound.is_upper:
                highs = np.minimum(highs, limit_ranks)
            else:
                lows = np.maximum(lows, limit_ranks)
            highs[column.is_null().to_numpy()] = 0
        offsets = probe_groups * stride
        return find_slices(self._groups[side] * stride + ranks, offsets + lows, offsets + highs, 1 - side)

    def _search_texts(self, text_match: TextMatch) -> PairSlices:
        """Match the distinct texts of each group, and expand each match to the rows that have those texts."""
        (probe_side,) = self._analyzer.find_sides(text_match.operands[0])
        rows, distinct = [], []
        for side, operand in zip((probe_side, 1 - probe_side), text_match.operands, strict=True):
            frame = self._collect_columns(side, {"text": operand}).with_columns(group=self._groups[side])
            (codes,) = encode_rows(frame)  # The index of the first row with the same group and text.
            rows.append(codes)
            distinct.append(frame.with_row_index("code").filter(codes == np.arange(len(codes))).drop_nulls())
        if text_match.min_similarity is None:
            probes, targets = _find_containing_pairs(*distinct)
        else:
            from ladle.compiler.pairing.similar_texts import find_similar_pairs

            memory_limit_bytes = self._engine.memory_limit_bytes
            probes, targets = find_similar_pairs(
                distinct[0], distinct[1], text_match.min_similarity, memory_limit_bytes
            )
        probe_codes, target_codes = to_indexes(distinct[0]["code"])[probes], to_indexes(distinct[1]["code"])[targets]
        matches = pl.DataFrame({"code": rows[0]}).with_row_index("row")
        matches = matches.join(pl.DataFrame({"code": probe_codes, "target": target_codes}), on="code")
        slices = find_equal_slices(rows[1], to_indexes(matches["target"]), probe_side)
        return slices._replace(probes=to_indexes(matches["row"])[slices.probes])


def _find_containing_pairs(texts: pl.DataFrame, parts: pl.DataFrame) -> tuple[Indexes, Indexes]:
    """Return the row indexes of the pairs in one "group" where a "text" of `texts` contains one of `parts`."""
    patterns = parts["text"].unique().implode()
    occurrences = pl.col("text").str.extract_many(patterns, overlapping=True)  # One Aho-Corasick automaton.
    batches = [
        batch.lazy()
        .with_columns(occurrences)
        .explode("text")
        .join(parts.lazy().with_row_index("part"), on=["group", "text"])
        .select("index", "part")
        .unique()
        .collect()
        for batch in texts.with_row_index().iter_slices(_TEXT_BATCH_SIZE)
    ]
    pairs = pl.concat([pl.DataFrame(schema={"index": pl.UInt32, "part": pl.UInt32}), *batches])
    return to_indexes(pairs["index"]), to_indexes(pairs["part"])

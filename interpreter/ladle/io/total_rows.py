"""Finds the rows whose amounts are the sums of rows above them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import polars as pl

from ladle.engines.base import Engine
from ladle.io.row_profile import (
    ANY_TOTAL_LABEL,
    MARGIN_LABEL,
    TOTAL_LABEL,
    TRAILING_TOTAL_LABEL,
    RowProfile,
    build_match_predicate,
    build_unlabelled_predicate,
)
from ladle.io.running_sums import compute_running_sums
from ladle.plan.aggregates import add_row_numbers
from ladle.plan.expressions import Column, Op, make_call, make_if, make_is_null
from ladle.plan.operators import Filter, Plan, Project
from ladle.plan.predicates import build_conjunction, build_disjunction, negate_condition
from ladle.plan.types import TEXT

_MAX_TOLERANCE = 1000  # Each summed amount may be off by a millionth, up to this many.
_WINDOW_ROWS = 50  # A labelled row is also compared with every run of up to this many rows above it.
_MAX_WINDOWS = 200
# Running sums are kept for each candidate and column, so many candidates are compared in fewer columns.
_MAX_CANDIDATE_CELLS = 5000
_MIN_SUMMED_COLUMNS = 12
_DECISIVE_MATCHES = 4  # A labelled row with this many sums is a total, whatever its other columns have.
# Once this many more rows with one label have failed to add up than have added up, that label marks ordinary rows.
_MAX_EXCESS_FAILURES = 50
_MAX_FAILURES = 20_000


class LabelKind(IntEnum):
    """How clearly a row's label marks it as a total."""

    NONE = 0  # The row has no label at all.
    LEADING = 1  # `Total West`, but also `Total Energies`.
    TRAILING = 2  # `West Total`
    EXACT = 3  # `Subtotal`


class Candidate(NamedTuple):
    row_number: int  # From 1.
    label: str
    kind: LabelKind


class TotalRow(NamedTuple):
    candidate: Candidate
    summed_row_count: int


class TotalSearch(NamedTuple):
    totals: list[TotalRow]  # Those of a single row are included, although they are no evidence by themselves.
    mismatches: list[Candidate]  # Rows that are clearly labelled as totals, and do not add up.


type _Sums = tuple[int, ...]  # The number of rows with an amount, followed by the sum of each amount column.


class _Boundary(NamedTuple):
    """A position between rows, with the sums of the detail rows above it."""

    row_number: int  # Of the row above.
    sums: _Sums


def find_total_rows(plan: Plan, row_ranges: Sequence[range], profile: RowProfile, engine: Engine) -> list[TotalSearch]:
    """Search each of `row_ranges` for total rows. They are the tables of `plan`, which is text with `profile`."""
    all_candidates = _collect_candidates(plan, profile, engine)
    bounds = all_candidates["row"].search_sorted(pl.Series([0, *(rows.stop for rows in row_ranges)]), side="right")
    candidates = [all_candidates[start:stop] for start, stop in pairwise(bounds)]
    indexes_by_column_count: dict[int, list[int]] = {}
    for index, frame in enumerate(candidates):
        if frame.height:
            column_count = max(_MIN_SUMMED_COLUMNS, _MAX_CANDIDATE_CELLS // frame.height)
            indexes_by_column_count.setdefault(min(column_count, len(profile.amount_columns)), []).append(index)
    searches = [TotalSearch([], [])] * len(row_ranges)
    for column_count, indexes in indexes_by_column_count.items():
        summed_profile = profile._replace(amount_columns=profile.amount_columns[:column_count])
        windowed_rows = {index: _list_windowed_rows(candidates[index]) for index in indexes}
        row_numbers = {row_ranges[index].start for index in indexes}
        for row_number in chain.from_iterable(windowed_rows.values()):
            row_numbers.update(range(row_number - _WINDOW_ROWS, row_number))
        requested = pl.concat([all_candidates["row"], all_candidates["row"] - 1, pl.Series(list(row_numbers))])
        running_sums = _RunningSums(compute_running_sums(plan, summed_profile, requested, engine))
        for index in indexes:
            start = row_ranges[index].start
            windowed = {row_number - start for row_number in windowed_rows[index]}
            matcher = _TotalMatcher(partial(running_sums.sum_rows, start), summed_profile, windowed)
            for candidate in _iter_candidates(candidates[index], matcher):
                matcher.check_candidate(candidate._replace(row_number=candidate.row_number - start))
            searches[index] = matcher.get_result()
    return searches


class _RunningSums:
    """The frame that `compute_running_sums` returns."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._row_numbers, self._sums = frame["row"].to_list(), frame.drop("row")

    def sum_rows(self, start: int, row_count: int) -> _Sums:
        """Return the sums of the `row_count` rows from the index `start`."""
        sums = self._get_sums(start + row_count)
        return _subtract_sums(sums, self._get_sums(start)) if start else sums

    def _get_sums(self, row_number: int) -> _Sums:
        return self._sums.row(bisect_left(self._row_numbers, row_number)) if row_number else (0,) * self._sums.width


def _list_windowed_rows(candidates: pl.DataFrame) -> list[int]:
    return candidates["row"].filter(candidates["kind"] >= int(LabelKind.TRAILING)).head(_MAX_WINDOWS).to_list()


def _iter_candidates(candidates: pl.DataFrame, matcher: _TotalMatcher) -> Iterator[Candidate]:
    """Yield the candidates whose label `matcher` has not found to be ordinary, and the last, as a grand total."""
    last_row_number = candidates["row"][-1]
    for batch in candidates.iter_slices(_MAX_EXCESS_FAILURES * 20):
        if matcher.failure_count:
            is_live = ~pl.col("label").is_in(matcher.ordinary_labels) & (matcher.failure_count < _MAX_FAILURES)
            batch = batch.filter(is_live | (pl.col("row") == last_row_number))
        for row_number, label, kind in batch.iter_rows():
            yield Candidate(row_number, label, LabelKind(kind))


def _collect_candidates(plan: Plan, profile: RowProfile, engine: Engine) -> pl.DataFrame:
    """Return the row number, the label and its kind for the rows that have a total's label, or an amount and none."""
    numbered_rows, row_number = add_row_numbers(plan)
    pattern = f"{ANY_TOTAL_LABEL}|^{MARGIN_LABEL}$" if profile.has_margin_row else ANY_TOTAL_LABEL
    labels = [make_if(build_match_predicate([name], pattern), Column(name, TEXT)) for name in profile.searched_columns]
    label = make_call(Op.COALESCE, *labels)
    conditions = [negate_condition(make_is_null(label))]
    if profile.label_columns:
        has_amount = negate_condition(build_unlabelled_predicate(profile.amount_columns))
        conditions.append(build_conjunction([build_unlabelled_predicate(profile.label_columns), has_amount]))
    rows = Filter(numbered_rows, build_disjunction(conditions))
    text = pl.col("label")
    kind = (
        pl.when(text.str.contains(TOTAL_LABEL))
        .then(int(LabelKind.EXACT))
        .when(text.str.contains(TRAILING_TOTAL_LABEL))
        .then(int(LabelKind.TRAILING))
        .otherwise(text.is_not_null().cast(pl.Int32))
    )
    frame = engine.collect(Project(rows, {"row": row_number, "label": label}))
    return frame.select(pl.col("row").cast(pl.Int64), text.str.strip_chars().fill_null(""), kind=kind)


def _subtract_sums(left: _Sums, right: _Sums) -> _Sums:
    return tuple(map(int.__sub__, left, right, strict=True))


class _TotalMatcher:
    """Compares each candidate, in row order, with the runs of detail rows that end just above it."""

    def __init__(self, get_running_sums: Callable[[int], _Sums], profile: RowProfile, windowed_rows: set[int]) -> None:
        self._get_running_sums = get_running_sums  # Takes a number of first rows.
        self._is_non_additive = [name in profile.non_additive_columns for name in profile.amount_columns]
        self._windowed_rows = windowed_rows
        self._top = _Boundary(0, get_running_sums(0))
        # Where a total of each nesting level would start, from the innermost. The last is the top of the table.
        self._level_starts = [self._top]
        self._previous = self._top  # Below the previous candidate.
        self._excluded_sums = self._top.sums  # Of the candidates that are not detail rows.
        self._totals: list[TotalRow] = []
        self._mismatches: list[Candidate] = []
        self._scores = Counter[str]()  # By label: the rows that add up, less those that do not.
        self.ordinary_labels: list[str] = []
        self.failure_count = 0

    def check_candidate(self, candidate: Candidate) -> None:
        row_number, label, kind = candidate
        sums_above = self._get_running_sums(row_number - 1)
        amounts = _subtract_sums(self._get_running_sums(row_number), sums_above)
        if not any(amounts):
            return
        detail_sums = _subtract_sums(sums_above, self._excluded_sums)
        matches = (
            (level, run[0])
            for level, start in self._iter_starts(candidate)
            if self._is_sum(amounts, run := _subtract_sums(detail_sums, start.sums), kind)
        )
        level, row_count = next(matches, (0, 0))
        if row_count or kind >= LabelKind.TRAILING:
            self._excluded_sums = tuple(map(int.__add__, self._excluded_sums, amounts, strict=True))
            self._previous = _Boundary(row_number, detail_sums)
        if row_count:
            self._totals.append(TotalRow(candidate, row_count))
            self._scores[label] += 1
            self._level_starts[: level + 1] = [self._previous] * (level + 1)
            if level + 1 == len(self._level_starts):
                self._level_starts.append(self._top)
            return
        self.failure_count += 1
        self._scores[label] -= 1
        if self._scores[label] == -_MAX_EXCESS_FAILURES:
            self.ordinary_labels.append(label)
        if kind >= LabelKind.TRAILING:
            self._mismatches.append(candidate)

    def get_result(self) -> TotalSearch:
        """Return the totals, without the coincidences among rows whose label mostly does not add up."""
        totals = [
            total
            for total in self._totals
            if self._scores[total.candidate.label] >= 0 or total.summed_row_count > _WINDOW_ROWS
        ]
        return TotalSearch(totals, self._mismatches)

    def _iter_starts(self, candidate: Candidate) -> Iterator[tuple[int, _Boundary]]:
        """Yield each boundary at which the rows that `candidate` sums may start, with the nesting level it implies."""
        yield from enumerate(self._level_starts)
        yield 0, self._previous
        if candidate.row_number in self._windowed_rows:
            first_row_number = max(candidate.row_number - _WINDOW_ROWS, self._previous.row_number + 1)
            for row_number in reversed(range(first_row_number, candidate.row_number - 2)):
                yield 0, _Boundary(row_number, _subtract_sums(self._get_running_sums(row_number), self._excluded_sums))

    def _is_sum(self, amounts: _Sums, run: _Sums, kind: LabelKind) -> bool:
        """Return whether enough of `amounts` equal the sums `run`. A total may also hold averages or rates."""
        row_count, match_count, compared_count = run[0], 0, 0
        tolerance = min(row_count, _MAX_TOLERANCE)
        for index, is_non_additive in enumerate(self._is_non_additive):
            pairs = [(amounts[position], run[position]) for position in (2 * index + 1, 2 * index + 2)]
            is_match = any(amount and abs(amount - total) <= tolerance for amount, total in pairs)
            is_evidence = not is_non_additive or (is_match and kind is not LabelKind.NONE)
            if is_evidence and any(amount for amount, _ in pairs):
                compared_count += 1
                match_count += is_match
        if not row_count:
            return False
        if not compared_count:  # Entries that balance have a total of zero.
            return kind is LabelKind.EXACT and not (any(run[1::2]) and any(run[2::2]))
        if row_count == 1:
            return kind is not LabelKind.NONE and 2 * match_count > compared_count
        if kind >= LabelKind.TRAILING:
            return 3 * match_count >= compared_count or match_count >= _DECISIVE_MATCHES
        return 2 * match_count > compared_count

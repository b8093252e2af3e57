"""Greedy matching: takes pairs in order of preference, and skips those with a row that is already used.

A pair that both of its rows prefer to all others is certain to be taken. Vectorized rounds take all such pairs at once.
They stall on long chains of preferences, which a sequential loop then finishes.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ladle.compiler.join_keys import LEFT_ROW, RIGHT_ROW, JoinKeys, JoinSide
from ladle.compiler.pairing.blocks import BlockPlanner
from ladle.compiler.pairing.pair_tables import store_batches
from ladle.compiler.pairing.slices import Indexes, encode_rows, to_indexes
from ladle.engines.base import Engine
from ladle.plan.expressions import Expr, make_column_refs, make_is_not_null
from ladle.plan.operators import Filter, MaterializedTable, Plan, Project, select_columns
from ladle.plan.predicates import build_conjunction
from ladle.plan.temporal import to_microseconds
from ladle.plan.types import INT64_DIGITS

_POINT_BYTES = 100  # The measured memory for each row of a nearest match, besides its columns.
_MIN_ROUND_PROGRESS = 0.05  # A round that removes a smaller fraction of its input has stalled.

type _Pairs = tuple[Indexes, Indexes]


class _Points(NamedTuple):
    """Rows of one side, sorted by `ranks`, the order of (group, value) over both sides, and then by row number."""

    rows: Indexes
    groups: Indexes
    ranks: Indexes
    values: NDArray[Any]

    def select_points(self, selector: NDArray[Any]) -> _Points:
        return _Points(*(array[selector] for array in self))


def take_pairs_in_order(pairs: Plan, keys: JoinKeys, engine: Engine) -> MaterializedTable:
    """Match greedily among `pairs`, which are sorted by preference."""
    return _build_pair_table(_iter_pairs_in_order(pairs, keys, engine), engine)


def _iter_pairs_in_order(pairs: Plan, keys: JoinKeys, engine: Engine) -> Iterator[_Pairs]:
    is_left_used, is_right_used = (np.zeros(side.table.row_count + 1, np.bool_) for side in (keys.left, keys.right))
    for batch in engine.iter_batches(select_columns(pairs, (LEFT_ROW.name, RIGHT_ROW.name))):
        left, right = map(to_indexes, batch.iter_columns())
        previous_count = np.inf
        while True:
            is_free = ~(is_left_used[left] | is_right_used[right])
            left, right = left[is_free], right[is_free]
            if len(left) >= previous_count * (1 - _MIN_ROUND_PROGRESS):
                break
            previous_count = len(left)
            is_certain = (pl.Series(left).is_first_distinct() & pl.Series(right).is_first_distinct()).to_numpy()
            is_left_used[left[is_certain]] = is_right_used[right[is_certain]] = True
            yield left[is_certain], right[is_certain]
        indexes = []
        for index, (left_row, right_row) in enumerate(zip(left.tolist(), right.tolist(), strict=True)):
            if not (is_left_used[left_row] or is_right_used[right_row]):
                is_left_used[left_row] = is_right_used[right_row] = True
                indexes.append(index)
        yield left[indexes], right[indexes]


def take_nearest_pairs(keys: JoinKeys, tolerance: Any, engine: Engine) -> MaterializedTable:
    """Match greedily by the distance of the last key, then the left row, then the right row, without listing pairs.

    The other keys must be equal. `tolerance`, a number or None, is the largest distance; for times, in microseconds.
    """
    key_type = keys.left.keys[-1].type
    if tolerance is None:
        tolerance = np.inf
    elif key_type.is_number and not key_type.is_exact:
        tolerance = float(tolerance)
    else:
        numerator, denominator = tolerance.as_integer_ratio()
        tolerance = numerator * 10**key_type.scale // denominator
    inputs = [_select_points(side) for side in (keys.left, keys.right)]
    planner = BlockPlanner(inputs, _POINT_BYTES, engine)
    exact_keys = {name: key for name, key in make_column_refs(inputs[0].schema).items() if name not in ("row", "value")}
    block_pairs: Iterable[Sequence[Plan]] = [inputs]
    if exact_keys and planner.memory_fraction > 1:
        block_pairs = planner.iter_block_pairs([exact_keys] * 2, may_split_keys=False)
    taken = (pairs for blocks in block_pairs for pairs in _match_points(*_collect_points(blocks, engine), tolerance))
    return _build_pair_table(taken, engine)


def _match_points(left: _Points, right: _Points, tolerance: Any) -> Iterator[_Pairs]:
    is_first_round = True
    while tolerance >= 0 and len(left.rows) and len(right.rows):
        point_count = len(left.rows) + len(right.rows)
        if is_first_round:
            left_indexes, right_indexes = _match_equal_points(left, right)
        else:
            left, right, left_indexes, right_indexes = _match_mutual_neighbors(left, right, tolerance)
        yield left.rows[left_indexes], right.rows[right_indexes]
        left = _Points(*(np.delete(array, left_indexes) for array in left))
        right = _Points(*(np.delete(array, right_indexes) for array in right))
        if not is_first_round and len(left.rows) + len(right.rows) > point_count * (1 - _MIN_ROUND_PROGRESS):
            yield _match_remaining_points(left, right, tolerance)
            break
        is_first_round = False


def _select_points(side: JoinSide) -> Plan:
    """Return the "row", the "value" and the exact keys of each row of `side` that has all its keys."""
    *exact_keys, key = side.keys
    columns: dict[str, Expr] = {"row": side.row_number, "value": key if key.type.is_number else to_microseconds(key)}
    columns |= {str(index): exact_key for index, exact_key in enumerate(exact_keys)}
    return Project(Filter(side.plan, build_conjunction(list(map(make_is_not_null, side.keys)))), columns)


def _collect_points(inputs: Sequence[Plan], engine: Engine) -> tuple[_Points, _Points]:
    frames = list(map(engine.collect, inputs))
    groups = np.concatenate(encode_rows(*(frame.drop("row", "value") for frame in frames)))
    points = pl.concat(frames).select("row", pl.col("value").to_physical(), group=groups).with_row_index()
    points = points.sort("group", "value", "index").with_columns(rank=pl.struct("group", "value").rle_id())
    values = points["value"]
    if values.dtype.is_float():
        value_array = values.to_numpy()
    elif (values.abs() < 10**INT64_DIGITS).all():
        value_array = to_indexes(values)
    else:
        value_array = np.array(values.to_list(), object)
    both_sides = _Points(*(to_indexes(points[name]) for name in ("row", "group", "rank")), value_array)  # type: ignore[call-arg]
    is_left = (points["index"] < frames[0].height).to_numpy()
    return both_sides.select_points(is_left), both_sides.select_points(~is_left)


def _match_equal_points(left: _Points, right: _Points) -> _Pairs:
    """Pair the nth left row that has a value with the nth right row that has it."""
    occurrences = np.arange(len(left.ranks)) - np.searchsorted(left.ranks, left.ranks)
    partners = np.searchsorted(right.ranks, left.ranks) + occurrences
    indexes = np.flatnonzero(partners < np.searchsorted(right.ranks, left.ranks, "right"))
    return indexes, partners[indexes]


def _match_mutual_neighbors(left: _Points, right: _Points, tolerance: Any) -> tuple[_Points, _Points, Indexes, Indexes]:
    """Return the points that still have a possible partner, and the indexes of those that prefer each other."""
    left_choices, right_choices = _find_nearest(left, right, tolerance), _find_nearest(right, left, tolerance)
    has_left_choice, has_right_choice = left_choices >= 0, right_choices >= 0
    indexes = np.flatnonzero(has_left_choice & (right_choices[left_choices] == np.arange(len(left_choices))))
    return (
        left.select_points(has_left_choice),
        right.select_points(has_right_choice),
        np.cumsum(has_left_choice)[indexes] - 1,
        np.cumsum(has_right_choice)[left_choices[indexes]] - 1,
    )


def _find_nearest(points: _Points, others: _Points, tolerance: Any) -> Indexes:
    """Return for each of `points` the index of the nearest of `others`, the earliest row on a tie, or else -1."""
    position = np.searchsorted(others.ranks, points.ranks)
    above = np.minimum(position, len(others.ranks) - 1)
    below = np.searchsorted(others.ranks, others.ranks[np.maximum(position - 1, 0)])
    above_distance, below_distance = (abs(others.values[side] - points.values) for side in (above, below))
    is_above_valid = (others.groups[above] == points.groups) & (above_distance <= tolerance)
    is_below_valid = (others.groups[below] == points.groups) & (below_distance <= tolerance)
    is_above_preferred = (above_distance < below_distance) | (
        (above_distance == below_distance) & (others.rows[above] < others.rows[below])
    )
    is_above = is_above_valid & (is_above_preferred | ~is_below_valid)
    return np.where(is_above, above, np.where(is_below_valid, below, -1))


def _match_remaining_points(left: _Points, right: _Points, tolerance: Any) -> _Pairs:
    """Keep a linked list of the runs of equal values, and a heap of the adjacent runs of opposite sides.

    The closest pair is always adjacent. No value occurs on both sides.
    """
    points = _Points(*map(np.concatenate, zip(left, right, strict=True)))
    order = np.argsort(points.ranks, kind="stable")
    points = points.select_points(order)
    run_starts = np.flatnonzero(np.diff(points.ranks, prepend=-1))
    rows, heads = points.rows.tolist(), run_starts.tolist()
    stops = [*heads[1:], len(rows)]
    groups, values = points.groups[run_starts].tolist(), points.values[run_starts].tolist()
    is_left = (order[run_starts] < len(left.rows)).tolist()
    run_count = len(heads)
    preceding, following = list(range(-1, run_count)), list(range(1, run_count + 2))
    heap: list[tuple[Any, int, int, int, int]] = []

    def push_edge(low: int, high: int) -> None:
        if low >= 0 and high < run_count and is_left[low] != is_left[high] and groups[low] == groups[high]:
            first, second = (low, high) if is_left[low] else (high, low)
            if (distance := values[high] - values[low]) <= tolerance:
                heapq.heappush(heap, (distance, rows[heads[first]], rows[heads[second]], first, second))

    for run in range(run_count - 1):
        push_edge(run, run + 1)
    pairs = []
    while heap:
        _, left_row, right_row, first, second = heapq.heappop(heap)
        low, high = sorted((first, second))
        if heads[first] == stops[first] or heads[second] == stops[second]:
            continue
        if (rows[heads[first]], rows[heads[second]]) == (left_row, right_row):  # Otherwise the entry is outdated.
            pairs.append((left_row, right_row))
            heads[first] += 1
            heads[second] += 1
            low = preceding[low] if heads[low] == stops[low] else low
            high = following[high] if heads[high] == stops[high] else high
            following[low], preceding[high] = high, low
        push_edge(low, high)
    left_rows, right_rows = np.array(pairs, np.int64).reshape(-1, 2).T
    return left_rows, right_rows


def _build_pair_table(taken: Iterable[_Pairs], engine: Engine) -> MaterializedTable:
    batches = (pl.DataFrame({LEFT_ROW.name: left, RIGHT_ROW.name: right}) for left, right in taken)
    return store_batches(batches, {column.name: column.type for column in (LEFT_ROW, RIGHT_ROW)}, engine)

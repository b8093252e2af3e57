"""Finds all pairs of similar texts without comparing all pairs.

The filter is the pigeonhole principle, as in Pass-Join (Li et al., 2011), and loses no pair. If a text is cut into
d + 1 segments, a text within d edits contains one of them unchanged, at nearly the same position. So only the texts in
one bucket, those that share a segment, are compared.
"""

from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import Matcher, cpdist

from ladle.compiler.errors import DataError
from ladle.compiler.pairing.slices import Indexes, PairSlices, encode_rows, to_indexes
from ladle.engines.polars.similarity import FULL_SCORE, WORD_ORDERS, compute_max_distance, normalize_texts
from ladle.errors import ErrorCode

_HASH_BASE = 0x1E3779B97F4A7C15  # Odd. A collision only adds a comparison.
_BYTES_PER_PAIR = 64
_MAX_BATCH_PAIRS = 4_000_000
# Measured costs, relative to one pair of a block, which RapidFuzz compares with SIMD instructions.
_SINGLE_PAIR_COST = 40
_PROBE_COST = 40
_CALL_COST = 5_000


class _Texts:
    """Texts of one length. `indexes` are their positions in the input, and only equal `blocks` may be paired."""

    def __init__(self, texts: list[str], indexes: Indexes, blocks: Indexes) -> None:
        self.texts = texts
        self.indexes = indexes
        self.blocks = blocks
        self.length = len(texts[0])

    @cached_property
    def _prefix_hashes(self) -> Indexes:
        """Row `n` has the polynomial hash, modulo 2^64, of the first `n` characters of each text."""
        code_points = np.frombuffer("".join(self.texts).encode("utf-32-le"), "<u4").reshape(-1, self.length)
        hashes = np.zeros((self.length + 1, len(self.texts)), np.int64)
        for position in range(self.length):
            hashes[position + 1] = hashes[position] * _HASH_BASE + code_points[:, position]
        return hashes

    def hash_segments(self, start: int, size: int) -> Indexes:
        """Return a hash of each text's block and its `size` characters from `start`."""
        factor = np.uint64(pow(_HASH_BASE, size, 2**64)).view(np.int64)
        segments = self._prefix_hashes[start + size] - self._prefix_hashes[start] * factor
        hashes: Indexes = segments * _HASH_BASE + self.blocks
        return hashes


class _Side(NamedTuple):
    texts: NDArray[np.object_]
    by_length: dict[int, _Texts]


def find_similar_pairs(
    first: pl.DataFrame, second: pl.DataFrame | None, min_similarity: Decimal, memory_limit_bytes: int
) -> tuple[Indexes, Indexes]:
    """Return the row indexes of each pair with an equal "group" and a similar "text", in ascending order.

    If `second` is None, `first` is paired with itself, and each pair is returned once, with the larger index first.
    """
    frames = [first] if second is None else [first, second]
    forms = [normalize_texts(frame["text"]).with_columns(frame["group"]) for frame in frames]
    blocks = encode_rows(*(form.select("group", "digits") for form in forms))
    is_order_relevant = any((form["written"] != form["sorted"]).any() for form in forms)
    min_score, max_pair_count = ceil(min_similarity * FULL_SCORE), memory_limit_bytes // _BYTES_PER_PAIR
    codes, pair_count = [np.zeros(0, np.int64)], 0
    for order in WORD_ORDERS if is_order_relevant else WORD_ORDERS[:1]:
        sides = [_index_by_length(form[order], block) for form, block in zip(forms, blocks, strict=True)]
        for left, right in _iter_close_pairs(sides, min_score):
            is_same_block = blocks[0][left] == blocks[-1][right]
            if second is None:
                is_same_block &= left != right
                left, right = np.maximum(left, right), np.minimum(left, right)
            codes.append((left << 32 | right)[is_same_block])
            pair_count += len(codes[-1])
            if pair_count > 2 * max_pair_count:  # Several segments, and both word orders, find the same pair.
                codes = [_sort_distinct(codes)]
                pair_count = len(codes[0])
                _check_pair_count(pair_count, max_pair_count, min_similarity)
    pairs = _sort_distinct(codes)
    return pairs >> 32, pairs & (2**32 - 1)


def _sort_distinct(arrays: list[Indexes]) -> Indexes:
    return to_indexes(pl.Series(np.concatenate(arrays)).sort().unique(maintain_order=True))


def _check_pair_count(pair_count: int, max_pair_count: int, min_similarity: Decimal) -> None:
    if pair_count > max_pair_count:
        raise DataError(
            f"More than {max_pair_count:,} pairs of values are at least {min_similarity:%} similar, which is the "
            "limit for this memory budget.",
            "Ask for a higher similarity, or raise --memory.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )


def _index_by_length(texts: pl.Series, blocks: Indexes) -> _Side:
    objects = texts.to_numpy()
    rows = pl.DataFrame({"length": texts.str.len_chars()}).with_row_index().filter(pl.col("length") > 0)
    by_length = {}
    for group in rows.partition_by("length"):
        indexes = to_indexes(group["index"])
        by_length[group["length"][0]] = _Texts(objects[indexes].tolist(), indexes, blocks[indexes])
    return _Side(objects, by_length)


def _iter_close_pairs(sides: list[_Side], min_score: int) -> Iterator[tuple[Indexes, Indexes]]:
    """Yield a superset of the pairs in one block that reach `min_score`. The longer text of a pair is segmented."""
    for position, side in enumerate(sides):
        other = sides[-1 - position]
        for length, longer in side.by_length.items():
            max_distance = compute_max_distance(length, min_score)
            max_length = length - position  # The first side has already covered equal lengths.
            shorter = [
                texts for texts in other.by_length.values() if length - max_distance <= texts.length <= max_length
            ]
            if shorter:
                for pair in _compare_length_group(side, longer, other, shorter, max_distance):
                    yield (pair[1], pair[0]) if position else pair


def _compare_length_group(
    side: _Side, longer: _Texts, other: _Side, shorter: list[_Texts], max_distance: int
) -> Iterator[tuple[Indexes, Indexes]]:
    """Compare within the buckets of each segment, or all pairs at once if that costs less."""
    all_shorter = np.concatenate([texts.indexes for texts in shorter])
    full_cost = len(longer.texts) * len(all_shorter) * ceil(longer.length / 16)
    probe_cost = (max_distance + 1) ** 2 // 2 * (len(all_shorter) * _PROBE_COST + len(shorter) * _CALL_COST)
    if probe_cost < full_cost and max_distance < longer.length:
        buckets = [_build_buckets(longer, shorter, index, max_distance) for index in range(max_distance + 1)]
        if sum(segment.costs.sum() for segment in buckets) < full_cost:
            for segment in buckets:
                yield from _compare_buckets(side, other, segment, max_distance)
            return
    yield from _compare_block(side, longer.indexes, other, all_shorter, max_distance)


class _Buckets(NamedTuple):
    """Bucket `i` has `sizes[side][i]` of `members[side]`, from `starts[side][i]`."""

    members: tuple[Indexes, Indexes]
    starts: tuple[Indexes, Indexes]
    sizes: tuple[Indexes, Indexes]
    costs: Indexes
    is_block: NDArray[np.bool_]  # Whether one call for the whole bucket costs less than comparing single pairs.


def _build_buckets(longer: _Texts, shorter: list[_Texts], segment_index: int, max_distance: int) -> _Buckets:
    start, stop = (longer.length * index // (max_distance + 1) for index in (segment_index, segment_index + 1))
    size, later_count = stop - start, max_distance - segment_index
    hashes, indexes = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for texts in shorter:
        # Some unchanged segment has no more edits before it, and after it, than it has segments on that side.
        end_aligned = start + texts.length - longer.length
        first = max(0, start - segment_index, end_aligned - later_count)
        last = min(texts.length - size, start + segment_index, end_aligned + later_count)
        hashes += [texts.hash_segments(position, size) for position in range(first, last + 1)]
        indexes += [texts.indexes] * (last + 1 - first)
    keys, probes = longer.hash_segments(start, size), np.concatenate(hashes)
    key_order, probe_order = np.argsort(keys), np.argsort(probes)
    distinct_keys, key_starts, key_sizes = np.unique(keys[key_order], return_index=True, return_counts=True)
    sorted_probes = probes[probe_order]
    probe_starts = np.searchsorted(sorted_probes, distinct_keys)
    probe_sizes = np.searchsorted(sorted_probes, distinct_keys, "right") - probe_starts
    pair_counts = key_sizes * probe_sizes
    block_costs = _CALL_COST + (key_sizes + probe_sizes) * _SINGLE_PAIR_COST + pair_counts
    costs = np.minimum(block_costs, pair_counts * _SINGLE_PAIR_COST)
    members = longer.indexes[key_order], np.concatenate(indexes)[probe_order]
    return _Buckets(members, (key_starts, probe_starts), (key_sizes, probe_sizes), costs, costs == block_costs)


def _compare_buckets(
    side: _Side, other: _Side, buckets: _Buckets, max_distance: int
) -> Iterator[tuple[Indexes, Indexes]]:
    members, starts, sizes, _, is_block = buckets
    for index in np.flatnonzero(is_block):
        left, right = (members[n][starts[n][index] : starts[n][index] + sizes[n][index]] for n in (0, 1))
        yield from _compare_block(side, left, other, right, max_distance)
    probe_starts = np.repeat(starts[1], sizes[0])
    probe_stops = probe_starts + np.repeat(np.where(is_block, 0, sizes[1]), sizes[0])
    for left, right in PairSlices(members[0], probe_starts, probe_stops, members[1]).iter_batches(
        _MAX_BATCH_PAIRS // 8
    ):
        queries, choices = side.texts[left].tolist(), other.texts[right].tolist()
        is_close = cpdist(queries, choices, scorer=Levenshtein.distance, score_cutoff=max_distance) <= max_distance
        yield left[is_close], right[is_close]


def _compare_block(
    side: _Side, left: Indexes, other: _Side, right: Indexes, max_distance: int
) -> Iterator[tuple[Indexes, Indexes]]:
    """Yield the pairs of one of `left` and one of `right` that are within `max_distance`."""
    matcher = Matcher(other.texts[right].tolist(), Levenshtein.distance)
    batch_size = max(64, _MAX_BATCH_PAIRS // len(right))
    for offset in range(0, len(left), batch_size):
        queries = left[offset : offset + batch_size]
        workers = -1 if len(queries) * len(right) > _MAX_BATCH_PAIRS // 8 else 1
        result = matcher.within(side.texts[queries].tolist(), score_cutoff=max_distance, workers=workers)
        yield np.repeat(queries, np.diff(result.indptr)), right[result.indices]

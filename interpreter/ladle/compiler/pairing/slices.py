"""Sets of pairs, stored as slices of a sorted array, so that they are counted before they are generated."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

_MAX_CACHED_KEYS = 50_000  # A binary search in more keys misses the CPU cache, unless the probes are sorted.

type Indexes = NDArray[np.int64]


class PairSlices(NamedTuple):
    """Pairs each `probes[i]` with every element of `targets[starts[i]:stops[i]]`."""

    probes: Indexes
    starts: Indexes
    stops: Indexes
    targets: Indexes
    probe_side: int = 0  # The position of the probe within each pair.

    def count_pairs(self) -> int:
        return int((self.stops - self.starts).sum())

    def iter_batches(self, batch_size: int) -> Iterator[tuple[Indexes, Indexes]]:
        """Yield the first and the second elements of at most `batch_size` pairs at a time."""
        ends = np.cumsum(self.stops - self.starts)
        beginnings = ends - (self.stops - self.starts)
        pair_count = self.count_pairs()
        for offset in range(0, pair_count, batch_size):
            end = min(offset + batch_size, pair_count)
            span = slice(np.searchsorted(ends, offset, "right"), np.searchsorted(beginnings, end))
            counts = np.minimum(ends[span], end) - np.maximum(beginnings[span], offset)
            probes = np.repeat(self.probes[span], counts)
            targets = self.targets[np.arange(offset, end) + np.repeat(self.starts[span] - beginnings[span], counts)]
            yield (targets, probes) if self.probe_side else (probes, targets)

    def sample_pairs(self, sample_size: int) -> PairSlices:
        """Return `sample_size` pairs, drawn uniformly with replacement. The seed is fixed."""
        ends = np.cumsum(self.stops - self.starts)
        offsets = np.sort(np.random.default_rng(0).integers(self.count_pairs(), size=sample_size))
        indexes = np.searchsorted(ends, offsets, "right")
        starts = self.stops[indexes] - (ends[indexes] - offsets)
        return self._replace(probes=self.probes[indexes], starts=starts, stops=starts + 1)


def find_slices(keys: Indexes, lows: Indexes, highs: Indexes, probe_side: int = 0) -> PairSlices:
    """Pair each index `i` of `lows` with the indexes of the `keys` in the half-open range `lows[i]` to `highs[i]`."""
    order = np.argsort(keys)
    sorted_keys = keys[order]
    probes = np.argsort(lows) if len(keys) > _MAX_CACHED_KEYS else np.arange(len(lows))
    starts, stops = np.searchsorted(sorted_keys, lows[probes]), np.searchsorted(sorted_keys, highs[probes])
    return PairSlices(probes, starts, np.maximum(starts, stops), order, probe_side)


def find_equal_slices(codes: Indexes, probe_codes: Indexes, probe_side: int = 0) -> PairSlices:
    """Pair each index of `probe_codes` with the indexes of the equal `codes`. Both come from `encode_rows`."""
    counts = np.bincount(codes, minlength=probe_codes.max(initial=0) + 1)
    stops = np.cumsum(counts)[probe_codes]
    return PairSlices(np.arange(len(probe_codes)), stops - counts[probe_codes], stops, np.argsort(codes), probe_side)


def encode_rows(*frames: pl.DataFrame) -> list[Indexes]:
    """Return an integer for each row of `frames`, which have the same schema. Equal rows get equal integers."""
    rows = pl.concat(frames)
    if not rows.width:
        return [np.zeros(frame.height, np.int64) for frame in frames]
    codes = rows.with_row_index("~code").select(pl.col("~code").first().over(rows.columns)).to_series()
    return np.split(to_indexes(codes), np.cumsum([frame.height for frame in frames[:-1]], dtype=np.int64))


def to_indexes(values: pl.Series) -> Indexes:
    return values.cast(pl.Int64).to_numpy()

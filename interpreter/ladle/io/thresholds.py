"""The size thresholds that select how a file is loaded. They affect speed and memory, never the loaded table."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec import Struct


class LoadThresholds(Struct, frozen=True, kw_only=True):
    # A CSV file of at most this size is parsed in Python, which is faster than starting a scan.
    max_in_memory_bytes: int = 4096
    # A CSV file of at most this size may be coalesced with its neighbours, and never takes the fast path.
    max_small_file_bytes: int = 1 << 19
    # False rewrites every CSV file that is not parsed in memory, as if it were malformed.
    allow_direct_scan: bool = True

    # JSON records are flattened in blocks that fit the processor's cache, and converted to columns in segments.
    json_block_bytes: int = 1 << 18
    json_segment_bytes: int = 1 << 22
    # A JSON Lines file of at least this size is flattened while it is read.
    min_streamed_json_bytes: int = 1 << 20
    # JSON Lines of one layout are split in Polars from this size on. Adjacent files are joined up to the maximum.
    min_uniform_json_bytes: int = 1 << 20
    max_joined_json_bytes: int = 1 << 24
    # With more changes of schema than this, small fragments are unioned in memory and not in one wide plan.
    max_union_groups: int = 8

    prescan_block_bytes: int = 1 << 21

    # The minimum total size of a load's files. Below it, building the line regex costs more than it saves.
    min_fast_path_bytes: int = 10_000_000
    # Matching lines takes one process for each this many bytes, and at most one for each core.
    min_bytes_per_matcher: int = 6_000_000
    # The fast path's initial sample: the first rows, and evenly spaced chunks of which the last ends the file.
    sample_head_bytes: int = 32_768
    sample_chunk_count: int = 32
    sample_chunk_bytes: int = 2048

    # Bounds on the number of rows from which type inference takes its first candidates.
    min_sample_rows: int = 100
    max_sample_rows: int = 500


_DEFAULT_THRESHOLDS = LoadThresholds()
_active_thresholds = ContextVar("load_thresholds", default=_DEFAULT_THRESHOLDS)


def get_load_thresholds() -> LoadThresholds:
    """Return the thresholds of the current context. A worker thread does not inherit them, so pass them to it."""
    return _active_thresholds.get()


@contextmanager
def use_load_thresholds(thresholds: LoadThresholds) -> Iterator[None]:
    """Apply `thresholds` to every load in the `with` block, including those that `ladle.run` starts."""
    with _active_thresholds.set(thresholds):
        yield

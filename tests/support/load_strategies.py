"""Thresholds that force each strategy of reading a CSV file, whatever the file's size.

with force_load_strategy("fast_path"):
    ladle.run("Load a.csv")
"""

from ladle.io.thresholds import LoadThresholds, use_load_thresholds

LOAD_STRATEGIES = {
    "in_memory": LoadThresholds(max_in_memory_bytes=10**9),
    "scan": LoadThresholds(max_in_memory_bytes=-1),
    # A scan as of a huge file: many prescan blocks, and most rows outside the inference sample.
    "large_scan": LoadThresholds(
        max_in_memory_bytes=-1,
        max_small_file_bytes=8,
        prescan_block_bytes=8,
        min_sample_rows=1,
        max_sample_rows=1,
    ),
    # The initial sample has only a few lines, so that the line regex must find the others that matter.
    "fast_path": LoadThresholds(
        max_in_memory_bytes=-1,
        max_small_file_bytes=0,
        min_fast_path_bytes=0,
        sample_head_bytes=0,
        sample_chunk_count=1,
        sample_chunk_bytes=0,
    ),
    "rewrite": LoadThresholds(max_in_memory_bytes=-1, allow_direct_scan=False),
}


def force_load_strategy(name):
    """Return a context manager that applies `LOAD_STRATEGIES[name]`, or the default thresholds if `name` is None."""
    return use_load_thresholds(LoadThresholds() if name is None else LOAD_STRATEGIES[name])

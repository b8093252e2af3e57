"""Chooses how a CSV file is read. Every strategy gives the same table, notes and errors."""

import logging
from collections.abc import Sequence
from enum import Enum, auto
from typing import Protocol

from ladle.io.csv.blocks import is_small_scan
from ladle.io.csv.prescan import Prescan
from ladle.io.header_detection import Header
from ladle.io.text_rows import Row
from ladle.io.thresholds import LoadThresholds
from ladle.plan.operators import CsvScan
from ladle_grammar.ast import ReadOptions

_logger = logging.getLogger(__name__)


class CsvStrategy(Enum):
    # Parse the whole file with Python's `csv` module.
    IN_MEMORY = auto()
    # Validate each line with a regex and store the file unparsed. The files of a load take the fast path together or
    # not at all: if `try_fast_path` declines, the strategy is chosen again with `allow_fast_path=False`.
    FAST_PATH = auto()
    # Let the engine scan the file, or a UTF-8 copy if it is compressed or has another encoding.
    SCAN = auto()
    # Rewrite the file row by row as well-formed CSV, and let the engine scan that.
    REWRITE = auto()


class CsvProbe(Protocol):
    """The facts about a file that its strategy depends on. The two scans are costly, and computed on first use."""

    label: str
    prefix_bytes: int  # The uncompressed size, capped at the length of the prefix that is read to detect the dialect.
    header: Header

    @property
    def head_rows(self) -> Sequence[Row]:
        """The first rows below the header."""

    @property
    def direct_scan(self) -> CsvScan | None:
        """A scan whose rows are not validated, or None if the separator or the line endings rule out a scan."""

    @property
    def prescan(self) -> Prescan | None:
        """The checks of `direct_scan`, or None if an engine would misread the file."""


def choose_csv_strategy(
    probe: CsvProbe, options: ReadOptions, thresholds: LoadThresholds, *, allow_fast_path: bool
) -> CsvStrategy:
    """Return the cheapest strategy that reads the file correctly, and log it with the reason at level DEBUG."""
    if probe.prefix_bytes <= thresholds.max_in_memory_bytes:
        strategy, reason = CsvStrategy.IN_MEMORY, f"at most {thresholds.max_in_memory_bytes} bytes"
    elif (scan := probe.direct_scan) is None:
        strategy, reason = CsvStrategy.REWRITE, "other dialect, bare carriage return or end-of-file marker"
    elif allow_fast_path and not is_small_scan(scan) and _is_whole_file_table(probe, scan, options):
        strategy, reason = CsvStrategy.FAST_PATH, "every row and column below the header belongs to the table"
    elif not thresholds.allow_direct_scan:
        strategy, reason = CsvStrategy.REWRITE, "allow_direct_scan is False"
    elif probe.prescan is None:
        strategy, reason = CsvStrategy.REWRITE, "the prescan found irregular quotes, line endings or row lengths"
    else:
        strategy, reason = CsvStrategy.SCAN, "the prescan passed"
    _logger.debug("CSV strategy for %s: %s (%s)", probe.label, strategy.name, reason, extra={"csv_strategy": strategy})
    return strategy


def _is_whole_file_table(probe: CsvProbe, scan: CsvScan, options: ReadOptions) -> bool:
    """Return whether the table has several columns, and the loader will drop no column and no trailing row."""
    if options.has_end_clause:
        return False
    header = probe.header
    if scan.names != header.names or len(header.names) < 2 or not probe.head_rows:
        return False
    first_row = probe.head_rows[0]  # An unnamed column is dropped unless it has a value.
    return all(index < len(first_row) and first_row[index].strip() for index in header.unnamed_indexes)

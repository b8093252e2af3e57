"""Runs `match_range` on several cores. PCRE2's binding holds the GIL, so that takes processes.

`multiprocessing` would import the main module again in each of them, which runs an unguarded script twice.
"""

import logging
import marshal
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from subprocess import DEVNULL, PIPE, Popen

from ladle.engines.csv_tables import skip_to_rows
from ladle.file_content import count_bytes
from ladle.io.csv.blocks import advance_to_row
from ladle.io.csv_fast_path import line_matcher
from ladle.io.csv_fast_path.line_matcher import ByteRange, MatchArguments, RangeMatch, match_range
from ladle.io.thresholds import get_load_thresholds
from ladle.plan.operators import CsvScan

_logger = logging.getLogger(__name__)

_MAX_PROCESSES = 8


class MatcherPool:
    """This process, and as many workers as `total_bytes` is worth. It does the share of any worker that fails."""

    def __init__(self, total_bytes: int) -> None:
        useful_count = total_bytes // get_load_thresholds().min_bytes_per_matcher
        self._workers: list[Popen[bytes]] = []
        with suppress(OSError):
            for _ in range(min(useful_count, os.process_cpu_count() or 1, _MAX_PROCESSES) - 1):
                command = [sys.executable, "-P", line_matcher.__file__]
                self._workers.append(Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL))

    def split_lines(self, scan: CsvScan) -> list[ByteRange]:
        """Split the data rows of `scan` into one range for each process."""
        process_count = len(self._workers) + 1
        with scan.path.open("rb") as file:
            skip_to_rows(file, scan.skip_lines)
            start, end = file.tell(), count_bytes(scan.content)
            # A range that starts inside an oversized row does no harm: the one before it rejects that row.
            targets = (start + (end - start) * index // process_count for index in range(process_count))
            offsets = [advance_to_row(file, target, scan) for target in targets]
        return [(str(scan.path), *bounds) for bounds in pairwise([*offsets, end])]

    def match_ranges(self, arguments_by_file: Sequence[Sequence[MatchArguments]]) -> list[list[RangeMatch | None]]:
        """Return `match_range` for each of the arguments, which have the ranges that `split_lines` returns."""
        if not arguments_by_file:
            return []
        own_share, *shares = zip(*arguments_by_file, strict=True)
        for worker, share in zip(self._workers, shares, strict=True):
            assert worker.stdin
            with suppress(OSError):
                marshal.dump(share, worker.stdin)
                worker.stdin.flush()
        results = [_match_share(own_share), *map(_receive_share, self._workers, shares, strict=True)]
        return list(map(list, zip(*results, strict=True)))

    def close(self) -> None:
        for worker in self._workers:
            with suppress(OSError), worker:
                worker.kill()


def _match_share(share: Sequence[MatchArguments]) -> list[RangeMatch | None]:
    return [match_range(*arguments) for arguments in share]


def _receive_share(worker: Popen[bytes], share: Sequence[MatchArguments]) -> list[RangeMatch | None]:
    assert worker.stdout
    try:
        return list(marshal.load(worker.stdout))
    except EOFError, ValueError, TypeError, OSError:
        _logger.debug("A line matcher gave no result; matching its ranges in this process")
        worker.kill()
        return _match_share(share)

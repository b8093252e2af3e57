"""Starts writing a large file to the disk while it grows, which shortens the `fsync` that must follow."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_INTERVAL_SECONDS = 0.015
_SYNC_FILE_RANGE_WRITE = 2


@contextmanager
def write_back_early(path: Path) -> Iterator[None]:
    """Start the writeback of the existing file `path` at intervals, and at the end of the block. It waits for none.

    Only Linux can do this. An `fsync` on a thread would also consume the write errors that the last one must report.
    """
    if sys.platform != "linux":
        yield
        return
    from threading import Event, Thread

    descriptor, is_written = os.open(path, os.O_RDONLY), Event()

    def write_back() -> None:
        try:
            while not is_written.wait(_INTERVAL_SECONDS):
                _start_writeback(descriptor)
            _start_writeback(descriptor)
        finally:
            os.close(descriptor)

    Thread(target=write_back, daemon=True).start()
    try:
        yield
    finally:
        is_written.set()


def _start_writeback(descriptor: int) -> None:
    import ctypes

    whole_file = ctypes.c_int64(0), ctypes.c_int64(0)
    ctypes.CDLL(None).sync_file_range(descriptor, *whole_file, _SYNC_FILE_RANGE_WRITE)

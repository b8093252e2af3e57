"""A terminal status line with a spinner, the elapsed time and the current task."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle

from ladle.formatting import escape_control_characters
from ladle.redaction import redact_passwords

_INITIAL_DELAY_SECONDS = 0.4  # Without a delay, short tasks would make the line flicker.
_FRAME_INTERVAL_SECONDS = 0.1
_SPINNER_FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_ERASE_LINE = "\r\x1b[K"


class ProgressLine:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._is_drawn = False
        self._labels: list[str] = []  # A stack: the innermost task is last.

    @contextmanager
    def track_task(self, label: str) -> Iterator[None]:
        finished = threading.Event()
        self._labels.append(label)
        try:
            if len(self._labels) == 1:
                threading.Thread(target=self._run_spinner, args=(finished,), daemon=True).start()
            yield
        finally:
            finished.set()
            with self.hide():
                self._labels.pop()

    @contextmanager
    def hide(self) -> Iterator[None]:
        """Erase the line, and keep the spinner from redrawing it until the block exits."""
        with self._lock:
            if self._is_drawn:
                self._is_drawn = False
                print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
            yield

    def _run_spinner(self, finished: threading.Event) -> None:
        started = time.monotonic()
        if finished.wait(_INITIAL_DELAY_SECONDS):
            return
        from ladle.rendering.terminal import truncate_to_width

        for frame in cycle(_SPINNER_FRAMES):
            with self._lock:
                if finished.is_set():
                    return
                label = escape_control_characters(" ".join(redact_passwords(self._labels[-1]).split()))
                width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
                line = truncate_to_width(f"{frame} {time.monotonic() - started:.0f} s  {label}", width - 1)
                self._is_drawn = True
                print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
            finished.wait(_FRAME_INTERVAL_SECONDS)

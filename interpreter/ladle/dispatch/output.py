"""Output sinks, which receive the results and status lines of commands.

The renderers are imported on first use, so that a run that displays nothing does not load them.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO, override

from ladle.formatting import escape_control_characters

if TYPE_CHECKING:
    from ladle.rendering.display_table import DisplayTable
    from ladle.rendering.plots.chart import Chart
    from ladle.rendering.terminal import TerminalOptions


class OutputSink:
    """Writes results to standard output, and status lines to standard error."""

    @property
    def terminal_options(self) -> TerminalOptions:
        """The current options of standard output. The width of a pipe is unlimited, unless COLUMNS is set."""
        from ladle.rendering.terminal import TerminalOptions

        has_width = sys.stdout.isatty() or os.environ.get("COLUMNS")
        has_colour = _supports_ansi(sys.stdout) and not os.environ.get("NO_COLOR")
        return TerminalOptions(_get_terminal_width() if has_width else None, has_colour)

    def write_status(self, line: str) -> None:
        print(escape_control_characters(line), file=sys.stderr)

    def write_text(self, text: str) -> None:
        """Write `text` unchanged. Its renderer must already have escaped control characters."""
        print(text, flush=True)

    def write_table(self, table: DisplayTable, max_panels: int | None = None) -> None:
        from ladle.rendering.text_table import render_table_text

        self.write_text(render_table_text(table, self.terminal_options, max_panels))

    def write_chart(self, chart: Chart) -> None:
        from ladle.rendering.plots.text_chart import render_chart_text

        self.write_text(render_chart_text(chart, self.terminal_options))

    @contextmanager
    def show_progress(self, label: str) -> Iterator[None]:
        """Wrap a task that may be slow. Only `TerminalSink` displays `label`."""
        yield


class TerminalSink(OutputSink):
    """A sink that also draws a progress line on standard error during slow tasks."""

    def __init__(self) -> None:
        from ladle.dispatch.progress import ProgressLine

        self._progress = ProgressLine()

    @override
    def write_status(self, line: str) -> None:
        with self._progress.hide():
            super().write_status(line)

    @override
    def write_text(self, text: str) -> None:
        with self._progress.hide():
            super().write_text(text)

    @override
    @contextmanager
    def show_progress(self, label: str) -> Iterator[None]:
        with self._progress.track_task(label):
            yield


class NullSink(OutputSink):
    """Discards all output."""

    @override
    def write_status(self, line: str) -> None:
        pass

    @override
    def write_text(self, text: str) -> None:
        pass


def create_default_sink() -> OutputSink:
    return TerminalSink() if _supports_ansi(sys.stderr) else OutputSink()


def _get_terminal_width() -> int:
    import shutil

    return shutil.get_terminal_size().columns


def _supports_ansi(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"

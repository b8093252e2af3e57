"""The output sink of the studio, which collects results for the page instead of printing them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, override

from ladle.dispatch.output import OutputSink
from ladle.redaction import redact_passwords
from ladle.rendering.display_table import DisplayTable
from ladle.rendering.terminal import TerminalOptions

if TYPE_CHECKING:
    from ladle.rendering.plots.chart import Chart

type Output = str | DisplayTable | Chart

_TEXT_WIDTH = 100


class CapturingSink(OutputSink):
    def __init__(self, set_progress_label: Callable[[str], None]) -> None:
        self.status_lines: list[str] = []
        self._outputs: list[Output] = []
        self._set_progress_label = set_progress_label

    @property
    @override
    def terminal_options(self) -> TerminalOptions:
        return TerminalOptions(_TEXT_WIDTH, False)

    def take_outputs(self) -> list[Output]:
        """Return the results written since the last call, and clear them and `status_lines`."""
        outputs, self._outputs, self.status_lines = self._outputs, [], []
        return outputs

    @override
    def write_status(self, line: str) -> None:
        self.status_lines.append(line)

    @override
    def write_text(self, text: str) -> None:
        self._outputs.append(text)

    @override
    def write_table(self, table: DisplayTable, max_panels: int | None = None) -> None:
        self._outputs.append(table)

    @override
    def write_chart(self, chart: Chart) -> None:
        self._outputs.append(chart)

    @override
    @contextmanager
    def show_progress(self, label: str) -> Iterator[None]:
        self._set_progress_label(redact_passwords(label).strip().partition("\n")[0])
        yield

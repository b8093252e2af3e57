import pytest

from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import NullSink
from ladle.io.pandas_frames import from_pandas
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement
from support.files import write_file


class ChartRecorder(NullSink):
    def write_chart(self, chart):
        super().write_chart(chart)  # Renders the chart as text, so that every test also covers that renderer.
        self.chart = chart


@pytest.fixture
def run_sentences(cli, monkeypatch):
    """Run `ladle do`, and return standard output or, if `fails` is set, standard error.

    `csv` is loaded first as the dataset T. `width` is the terminal width; None simulates a pipe.
    """

    def run_command(*sentences, csv=None, width=None, fails=False):
        monkeypatch.delenv("COLUMNS", raising=False)
        if width:
            monkeypatch.setenv("COLUMNS", str(width))
        if csv is not None:
            write_file("t.csv", csv)
            sentences = ("Load t.csv as T", *sentences)
        return cli.run_failing_steps(*sentences) if fails else cli("do", *sentences).out

    return run_command


@pytest.fixture
def build_chart():
    """Run a `Plot` sentence on a pandas data frame, and return the `Chart`."""

    def plot_frame(frame, sentence):
        recorder = ChartRecorder()
        with Dispatcher(Settings.from_arguments(), recorder) as dispatcher:
            dispatcher.session.frames = {"T": lambda: from_pandas(frame, "T")}
            for text in ("Load the data frame T", sentence):
                dispatcher.execute(SourceStatement(text, "test"))
        return recorder.chart

    return plot_frame

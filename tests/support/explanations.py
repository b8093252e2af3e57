"""Runs the commands that explain a result, in the workspace of the current directory."""

import csv
from contextlib import contextmanager
from pathlib import Path

from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import NullSink
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement


@contextmanager
def open_dispatcher():
    """Yield a silent dispatcher at the end of the latest run."""
    with Dispatcher(Settings.from_arguments(), NullSink()) as dispatcher:
        dispatcher.session.resume_run()
        yield dispatcher


def save_source_rows(dispatcher, sentence):
    """Execute the `Explain` in `sentence`, and return the rows of the file that it saves."""
    dispatcher.execute(SourceStatement(f"{sentence} and save it as trace.csv", "test"))
    with Path("trace.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def list_source_rows(sentence):
    with open_dispatcher() as dispatcher:
        return save_source_rows(dispatcher, sentence)

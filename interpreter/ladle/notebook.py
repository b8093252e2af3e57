"""The `%%ladle` magic. All cells extend one run, whose datasets are synchronized with the notebook's data frames."""

import atexit
import sys
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, override

import pandas as pd
from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.display import display

from ladle.dispatch.deferred import DeferredSentence, parse_or_defer
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.inspect_commands import show_current_head
from ladle.dispatch.output import OutputSink
from ladle.errors import LadleError
from ladle.formatting import escape_control_characters, format_list
from ladle.io.pandas_frames import from_pandas, to_pandas
from ladle.plan.names import find_name
from ladle.rendering.display_table import DisplayTable
from ladle.rendering.html import render_table_html
from ladle.rendering.plots.chart import Chart
from ladle.rendering.plots.images import can_render_images, render_svg
from ladle.rendering.plots.text_chart import render_chart_text
from ladle.rendering.terminal import TerminalOptions
from ladle.rendering.text_table import render_table_text
from ladle.runtime.overrides import build_synthetic_request
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import SourceStatement
from ladle.storage.records import Version
from ladle.system_errors import translate_system_errors
from ladle_grammar.ast import Command, CurrentDatasetStep, DatasetRef, Effect, LoadFrame, Use
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.parser import Sentence, split_statements

_OUTPUT_WIDTH = 120
_ESTIMATED_BYTES_PER_CELL = 64  # pandas stores a decimal or a date as a Python object.


class _NotebookSink(OutputSink):
    @property
    @override
    def terminal_options(self) -> TerminalOptions:
        return super().terminal_options if sys.stdout.isatty() else TerminalOptions(_OUTPUT_WIDTH)

    @override
    def write_status(self, line: str) -> None:
        print(escape_control_characters(line))  # A notebook shows standard error in red.

    @override
    def write_table(self, table: DisplayTable, max_panels: int | None = None) -> None:
        _display_mime_bundle(
            {
                "text/plain": render_table_text(table, self.terminal_options, max_panels),
                "text/html": render_table_html(table),
            }
        )

    @override
    def write_chart(self, chart: Chart) -> None:
        image = {"image/svg+xml": render_svg(chart)} if can_render_images() else {}
        _display_mime_bundle({"text/plain": render_chart_text(chart, self.terminal_options)} | image)


class LadleMagic:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._synced_versions: dict[str, Version] = {}  # The version that each data frame was last synchronized with.

    @no_var_expand  # Stops IPython from expanding `{name}` and `$name`, which are Ladle syntax.
    def run_cell(self, line: str, cell: str = "") -> None:
        """Run Ladle sentences. They read the notebook's data frames by name, and their results become data frames."""
        try:
            with translate_system_errors():
                self._execute_text(f"{line}\n{cell}" if line else cell)
        except LadleError as error:
            raise UsageError(str(error)) from None

    @cached_property
    def _dispatcher(self) -> Dispatcher:
        try:
            dispatcher = Dispatcher(Settings.from_arguments(), _NotebookSink())
        except ValueError as error:
            raise UsageError(str(error)) from None
        atexit.register(dispatcher.session.close)
        return dispatcher

    def _execute_text(self, text: str) -> None:
        dispatcher, session = self._dispatcher, self._dispatcher.session
        statements = [SourceStatement(part, "cell", line) for part, line in split_statements(text)]
        sentences = [(parse_or_defer(statement), statement) for statement in statements]
        session.frames = {
            name: partial(from_pandas, frame, name) for name, frame in self._get_namespace_frames().items()
        }
        checked_names: set[str] = set()
        try:
            for sentence, statement in sentences:
                with session.lock_workspace():
                    self._import_frames(sentence, checked_names)
                step_count = len(session.state.records)
                dispatcher.execute_statement(sentence, statement, Path.cwd())
        finally:
            session.frames = {}
            with session.lock_workspace():
                self._export_frames()
        if (
            sentences
            and len(session.state.records) > step_count
            and sentences[-1][0].effect is not Effect.EDITS_RUN
            and session.state.current
        ):
            with session.lock_workspace():
                show_current_head(session, dispatcher.output)

    def _get_namespace_frames(self) -> dict[str, pd.DataFrame]:
        return {name: value for name, value in self._namespace.items() if isinstance(value, pd.DataFrame)}

    def _import_frames(self, sentence: Sentence, checked_names: set[str]) -> None:
        """Load the data frames that `sentence` reads and that are out of sync with the run.

        `checked_names` holds the names already compared in this cell, so that each is compared once.
        """
        session = self._dispatcher.session
        current = session.state.current
        for name in self._iter_frames_read(sentence):
            if name not in checked_names and not self._is_synced(name):
                self._dispatcher.execute_step(build_synthetic_request(LoadFrame(name, name=name), "cell", None))
                self._synced_versions[name] = session.resolve_version(DatasetRef(name))
            checked_names.add(name)
        # Loading a data frame makes it the current dataset, so select the previous one again.
        needs_current = isinstance(sentence, CurrentDatasetStep | Command)
        if needs_current and current and session.resolve_version(None).name != current.name:
            self._dispatcher.execute_step(
                build_synthetic_request(Use(DatasetRef(current.name, current.number, current.run)), "cell", None)
            )

    def _iter_frames_read(self, sentence: Sentence) -> Iterator[str]:
        session = self._dispatcher.session
        refs = list(find_all(sentence, DatasetRef))
        if isinstance(sentence, DeferredSentence):  # Any of its words may name a data frame.
            refs = [DatasetRef(word) for word in sentence.words if find_name(word, session.frames)]
        current = session.state.current
        if (
            current
            and (isinstance(sentence, CurrentDatasetStep | DeferredSentence) or not refs)
            and self._synced_versions.get(current.name) == current
        ):
            refs.insert(0, DatasetRef(current.name))
        for ref in refs:
            if ref.version is None and ref.run is None:
                name = find_name(ref.name, {*session.frames, *session.state.get_latest_versions()})
                if name in session.frames:
                    yield str(name)

    def _is_synced(self, name: str) -> bool:
        """Return whether the run's dataset `name` equals the data frame or is newer than it.

        In that case the dataset is used, because it also has currencies and number formats.
        """
        session = self._dispatcher.session
        version = session.state.get_latest_versions().get(name)
        if version is None:
            return False
        if self._synced_versions.get(name) != version:
            return True
        frame, table = self._namespace[name], session.get_table(version)
        if frame.shape[0] != table.row_count:
            return False
        dataset = to_pandas(session.engine, table)
        return dataset.equals(to_pandas(session.engine, from_pandas(frame, name).table))

    def _export_frames(self) -> None:
        session, exported_names = self._dispatcher.session, []
        for name, version in session.state.get_latest_versions().items():
            if self._synced_versions.get(name) == version or not name.isidentifier():
                continue
            result = session.results.describe(version)
            if name in self._namespace and not isinstance(self._namespace[name], pd.DataFrame):
                session.write_status(f"{name} is something else in the notebook, so it was left as it is.")
            elif (
                result.row_count * len(result.schema) * _ESTIMATED_BYTES_PER_CELL > session.settings.memory_limit_bytes
            ):
                session.write_status(f"{name} is too large for a frame, so only Ladle's cells see this version.")
                continue
            else:
                self._namespace[name] = to_pandas(session.engine, session.get_table(version))
                exported_names.append(name)
            self._synced_versions[name] = version
        if exported_names:
            session.write_status(f"In the notebook: {format_list(exported_names)}")


def _display_mime_bundle(bundle: dict[str, str]) -> None:
    display(bundle, raw=True)  # type: ignore[no-untyped-call]

"""The Python API: runs a recipe on pandas data frames."""

import datetime as dt
import os
import re
import textwrap
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, override

from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import OutputSink
from ladle.dispatch.recipes import run_recipe
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.fragments import LoadResult
from ladle.runtime.overrides import parse_variable_value
from ladle.runtime.recipes import Recipe
from ladle.runtime.settings import Settings
from ladle.runtime.step_request import parse_dataset_ref
from ladle.runtime.version_resolution import format_pin_note
from ladle.storage.records import StepRecord, Version
from ladle.system_errors import translate_system_errors
from ladle_grammar.ast import DatasetRef, Formula, MissingLiteral, TextLiteral, UnquotedLiteral

if TYPE_CHECKING:
    import pandas as pd

_HTML_ROW_COUNT = 10


class UnknownDatasetError(LadleError, KeyError):
    """Raised by `run[name]`. It is also a `KeyError`, as the `Mapping` protocol requires."""


class Run(Mapping[str, "pd.DataFrame"]):
    """A finished run: a mapping from dataset name to data frame.

    A key may also be a dataset reference, such as `"Sales, version 1"`.
    """

    def __init__(self, dispatcher: Dispatcher, notes: list[str]) -> None:
        self._session = dispatcher.session
        self.number = dispatcher.session.state.number
        self.notes = notes  # The status lines of the steps.
        weakref.finalize(self, dispatcher.session.close)

    @property
    def current(self) -> pd.DataFrame:
        """The dataset that was created or selected last."""
        return self._get_frame(None)

    @property
    def sentences(self) -> list[str]:
        return [record.sentence for record in self._session.state.records]

    def types(self, name: str) -> dict[str, str]:
        """Return the Ladle type of each column of the dataset `name`."""
        with self._session.lock_workspace():
            schema = self._session.results.describe(self._resolve_version(name)).schema
        return {column: str(data_type) for column, data_type in schema.items()}

    @override
    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._get_frame(name)

    @override
    def __contains__(self, name: object) -> bool:
        return name in self._session.state.get_latest_versions()

    @override
    def __eq__(self, other: object) -> bool:
        """Compare by identity. `Mapping.__eq__` would fetch and compare every data frame."""
        return self is other

    __hash__ = object.__hash__

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self._session.state.get_latest_versions())

    @override
    def __len__(self) -> int:
        return len(self._session.state.get_latest_versions())

    @override
    def __repr__(self) -> str:
        return f"<Ladle run {self.number}: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        """Render the first rows of the current dataset and the names of all datasets, for a notebook."""
        from ladle.rendering.display_table import DisplayTable
        from ladle.rendering.html import MAX_HTML_COLUMNS, render_table_html
        from ladle.rendering.listings import format_headline
        from ladle.rendering.rows import build_excerpt

        session, excerpt = self._session, DisplayTable("", ())
        with session.lock_workspace():
            if version := session.state.current:
                _, _, table, presentation = session.results.get_dataset(version)
                title = format_headline(session, version)
                excerpt = build_excerpt(
                    session.engine,
                    table,
                    title,
                    _HTML_ROW_COUNT,
                    max_columns=MAX_HTML_COLUMNS,
                    presentation=presentation,
                )
        return render_table_html(
            excerpt._replace(notes=[*excerpt.notes, f"Run {self.number} has {format_list(self) or 'no datasets'}."])
        )

    def _get_frame(self, name: str | None) -> pd.DataFrame:
        from ladle.io.pandas_frames import to_pandas

        with self._session.lock_workspace():
            return to_pandas(self._session.engine, self._session.get_table(self._resolve_version(name)))

    def _resolve_version(self, name: str | None) -> Version:
        ref = None
        if name is not None:
            ref = DatasetRef(name) if name in self else parse_dataset_ref(name)
        try:
            return self._session.resolve_version(ref)
        except LadleError as error:
            raise UnknownDatasetError(error.cause, *error.hints, code=error.code) from None


def run(
    recipe: str | os.PathLike[str],
    datasets: Mapping[str, pd.DataFrame] | None = None,
    variables: Mapping[str, object] | None = None,
    workspace: str | os.PathLike[str] | None = None,
    *,
    memory: str | None = None,
    engine: str | None = None,
    spark_master: str | None = None,
) -> Run:
    """Execute `recipe`, which is recipe text or a `Path`, as a new run.

    The run is atomic: on `LadleError`, nothing is recorded or saved.
    """
    try:
        settings = Settings.from_arguments(workspace, engine, memory, spark_master)
    except ValueError as error:
        raise LadleError(f"{str(error).capitalize()}.", code=ErrorCode.USAGE) from None
    if isinstance(recipe, str) and re.fullmatch(r"\S+\.recipe", recipe):
        raise LadleError(
            "Text is taken as the recipe's sentences.", f"For a file, pass Path({recipe!r}).", code=ErrorCode.USAGE
        )
    datasets = datasets or {}
    with translate_system_errors():
        source = (
            Recipe.from_text(textwrap.dedent(recipe)) if isinstance(recipe, str) else Recipe.from_file(Path(recipe))
        )
        values = {name: _to_literal(name, value) for name, value in (variables or {}).items()}
        dispatcher = Dispatcher(settings, _NoStatusSink())
        try:
            dispatcher.session.frames = _create_frame_loaders(datasets)
            transaction = run_recipe(dispatcher, source, {}, values, list(datasets), lenient=True)
        except BaseException:
            dispatcher.session.close()
            raise
        dispatcher.session.frames = {}
        _print_pinned_versions(transaction.state.records)
        return Run(dispatcher, transaction.status_lines)


class _NoStatusSink(OutputSink):
    """Prints command output but no status lines, which the caller gets as `Run.notes`."""

    @override
    def write_status(self, line: str) -> None:
        pass


def _print_pinned_versions(records: Sequence[StepRecord]) -> None:
    """Print each dataset name that resolved to an earlier run, because the caller may have meant to pass a frame."""
    inputs = (version for record in records if record.unpinned_sentence for version in record.inputs)
    for version in dict.fromkeys(inputs):
        if version.run:
            OutputSink().write_status(str(format_pin_note(version)))


def _create_frame_loaders(datasets: Mapping[str, pd.DataFrame]) -> dict[str, Callable[[], LoadResult]]:
    if not datasets:
        return {}
    from ladle.io.pandas_frames import from_pandas

    for name in datasets:
        if not isinstance(name, str) or not name.strip():
            raise LadleError(
                f"{name!r} cannot name a dataset.", 'Use text: datasets={"Sales": frame}', code=ErrorCode.USAGE
            )
    return {name: partial(from_pandas, frame, name) for name, frame in datasets.items()}


def _to_literal(name: str, value: object) -> Formula:
    if type(value).__module__.startswith(("numpy", "pandas")):
        value = _to_python_scalar(value)
    if value is None or (isinstance(value, float | Decimal) and value != value):
        return MissingLiteral()
    if isinstance(value, str | os.PathLike):
        return TextLiteral(os.fspath(value))
    if isinstance(value, bool):
        return UnquotedLiteral(str(value).lower())
    if isinstance(value, int | float | Decimal | dt.date | dt.time):
        return parse_variable_value(f"{value:f}" if isinstance(value, Decimal) else str(value))
    raise LadleError(
        f"The variable {name} is a {type(value).__name__}.",
        "Give text, a number, a date or a boolean.",
        code=ErrorCode.USAGE,
    )


def _to_python_scalar(value: Any) -> object:
    """Convert a NumPy or pandas scalar to the built-in equivalent. Return any other `value` unchanged."""
    import numpy as np
    import pandas as pd

    if not pd.api.types.is_scalar(value):
        return value
    if pd.isna(value):
        return None
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    return value.item() if isinstance(value, np.generic) else value

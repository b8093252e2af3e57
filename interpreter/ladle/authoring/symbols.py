"""The symbol table: the datasets, versions, columns and variables that a sentence can refer to."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ladle.authoring.column_values import ColumnValueIndex
from ladle.errors import LadleError
from ladle.formatting import format_count
from ladle.plan.types import Schema
from ladle.runtime.session import Session
from ladle.runtime.state import RunState
from ladle.runtime.version_resolution import list_visible_datasets, resolve_ref
from ladle.storage.records import Version
from ladle_grammar.ast import DatasetRef


class DatasetInfo(NamedTuple):
    version: Version
    row_count: int
    schema: Schema

    @property
    def size_label(self) -> str:
        if not self.row_count:
            return "[Empty Dataset]"
        return f"{format_count(self.row_count, 'row')}, {format_count(len(self.schema), 'column')}"


class SymbolTable:
    """The symbols after the first `step_count` steps of the current run, or after all of them if it is None.

    It reads only the catalog. `session` is None while there is no workspace, and `values`, if given, knows the data.
    """

    def __init__(
        self,
        session: Session | None,
        step_count: int | None = None,
        values: ColumnValueIndex | None = None,
        directory: Path = Path(),
    ) -> None:
        self.values = values
        self.directory = directory  # The base of relative paths.
        self._session = session
        state = session.state if session else RunState()
        self.state = state if step_count is None else RunState(state.number, state.records[:step_count])

    def with_state_before_step(self, step_number: int) -> SymbolTable:
        return SymbolTable(self._session, max(0, step_number - 1), self.values, self.directory)

    @cached_property
    def current_dataset(self) -> DatasetInfo | None:
        return self._describe_version(self.state.current)

    @cached_property
    def datasets(self) -> dict[str, DatasetInfo]:
        """The dataset that each unqualified name resolves to, with those of the current run first."""
        visible = list_visible_datasets(self.state, self._session.catalog) if self._session else {}
        versions = self.state.get_latest_versions() | visible
        return {name: dataset for name, version in versions.items() if (dataset := self._describe_version(version))}

    def list_versions(self, name: str) -> list[DatasetInfo]:
        latest = self.find_dataset(DatasetRef(name))
        numbers = range(1, latest.version.number + 1) if latest else ()
        return [dataset for number in numbers if (dataset := self.find_dataset(DatasetRef(name, number)))]

    def find_dataset(self, ref: DatasetRef) -> DatasetInfo | None:
        if self._session is None:
            return None
        try:
            return self._describe_version(resolve_ref(ref, self.state, self._session.catalog))
        except LadleError:
            return None

    def _describe_version(self, version: Version | None) -> DatasetInfo | None:
        if self._session and version and (result := self._session.results.find(version.key)):
            return DatasetInfo(version, result.row_count, result.schema)
        return None

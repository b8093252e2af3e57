"""The names, types and values that a session has in scope."""

import re
from collections.abc import Collection, Mapping, Sequence

from ladle.plan.expressions import Column, Expr, Op, make_call, make_is_not_null, make_predicate
from ladle.plan.operators import Distinct, Filter, MaterializedTable, Plan, Project
from ladle.plan.types import TEXT, DataType
from ladle.runtime.session import Session
from ladle_grammar.english.scope import Kind

_MAX_VARIANTS = 200
_VALUE = Column("value", TEXT)
_KINDS: dict[str, Kind] = {
    "text": "text",
    "date": "date",
    "datetime": "datetime",
    "time": "time",
    "boolean": "boolean",
}


class SessionScope:
    """A `Scope` of the latest version of each dataset in the session's run, and of its current version."""

    def __init__(self, session: Session) -> None:
        self._session = session
        state = session.state
        self._versions = state.get_latest_versions()
        if state.current:
            self._versions[state.current.name] = state.current
        self._columns: dict[str, dict[str, Kind]] = {}
        self.current_dataset = state.current.name if state.current else None
        self.dataset_names = tuple(self._versions)
        self.variable_names = tuple(state.variables)

    def get_columns(self, dataset: str) -> Mapping[str, Kind]:
        if dataset not in self._columns:
            schema = self._session.results.describe(self._versions[dataset]).schema
            self._columns[dataset] = {name: _get_kind(data_type) for name, data_type in schema.items()}
        return self._columns[dataset]

    def find_values(self, dataset: str, column: str, candidates: Collection[str]) -> Sequence[str]:
        values = Distinct(Project(self._get_table(dataset), {_VALUE.name: Column(column, TEXT)}), (_VALUE.name,))
        return self._fetch_texts(
            values, make_predicate(Op.IS_IN, make_call(Op.LOWER, _VALUE), option=tuple(candidates))
        )

    def find_substrings(self, dataset: str, column: str, text: str) -> Sequence[str]:
        pattern = "(?i)(" + re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text) + ")"
        match = make_call(Op.EXTRACT, Column(column, TEXT), option=(pattern, 1))
        matches = Distinct(Project(self._get_table(dataset), {_VALUE.name: match}), (_VALUE.name,))
        return self._fetch_texts(matches, make_is_not_null(_VALUE))

    def is_unique(self, dataset: str, column: str) -> bool:
        table = self._get_table(dataset)
        values = Distinct(Project(table, {column: Column(column, table.schema[column])}), (column,))
        return self._session.engine.materialize(values).row_count == table.row_count

    def _get_table(self, dataset: str) -> MaterializedTable:
        return self._session.get_table(self._versions[dataset])

    def _fetch_texts(self, plan: Plan, condition: Expr) -> list[str]:
        return [str(value) for (value,) in self._session.engine.fetch_rows(Filter(plan, condition), _MAX_VARIANTS)]


def _get_kind(data_type: DataType) -> Kind:
    return "number" if data_type.is_number else _KINDS.get(data_type.kind.value, "none")

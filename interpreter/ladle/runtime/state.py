"""The state of a run: its step records, and the datasets and variables that they define."""

from collections.abc import Iterable

from ladle.plan.names import normalize_name
from ladle.storage.records import StepRecord, Variable, Version


class RunState:
    """A run's records, with indexes derived from them. `number` is None until the run is first committed."""

    current: Version | None

    def __init__(self, number: int | None = None, records: Iterable[StepRecord] = ()) -> None:
        self.number = number
        self._reset(records)

    def add_record(self, record: StepRecord) -> None:
        self.records.append(record)
        if record.renamed_from and record.output:
            self.renamed[record.renamed_from] = record.output.name
        if record.output:
            self.versions.setdefault(record.output.name, []).append(record.output)
            self.creating_records[record.output] = record
            self.renamed.pop(record.output.name, None)
        if record.variable:
            self.variables[record.variable.name] = record.variable
            self._variable_names[normalize_name(record.variable.name)] = record.variable.name
        self.current = record.output or record.selected or self.current
        self.loaded_paths.update(file.path for file in record.loaded_files)
        self.saved_hashes.update((file.path, file.hash) for file in record.saved_files)

    def truncate(self, step_count: int) -> None:
        """Discard all but the first `step_count` records."""
        if step_count < len(self.records):
            self._reset(self.records[:step_count])

    def make_next_version(self, name: str, key: str) -> Version:
        """Return the version that dataset `name` would get next, for the result `key`. The state is not changed."""
        return Version(str(name), len(self.versions.get(name, ())) + 1, key)

    def get_latest_versions(self) -> dict[str, Version]:
        """Return the latest version of each dataset that has not been renamed."""
        return {name: versions[-1] for name, versions in self.versions.items() if name not in self.renamed}

    def find_variable(self, name: str) -> Variable | None:
        """Look `name` up in any letter case. No two variables differ only in case."""
        return self.variables.get(self._variable_names.get(normalize_name(name), ""))

    def _reset(self, records: Iterable[StepRecord]) -> None:
        self.records: list[StepRecord] = []
        self.versions: dict[str, list[Version]] = {}  # By dataset name, oldest first.
        self.creating_records: dict[Version, StepRecord] = {}
        self.renamed: dict[str, str] = {}  # The new name of each dataset name that is no longer in use.
        self.variables: dict[str, Variable] = {}
        self._variable_names: dict[str, str] = {}  # By normalized name.
        self.current = None
        self.loaded_paths: set[str] = set()
        self.saved_hashes: dict[str, str] = {}  # By stored path: the hash of the content last saved there.
        for record in records:
            self.add_record(record)

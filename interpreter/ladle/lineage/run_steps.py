"""The recorded steps of a workspace, linked by the versions and variables that they read."""

from typing import NamedTuple

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.lineage.answers import StepLabel
from ladle.plan.names import normalize_name
from ladle.rendering.listings import format_run_name, get_run_state
from ladle.runtime.session import Session
from ladle.runtime.state import RunState
from ladle.storage.records import StepRecord, Version


class RunStep(NamedTuple):
    run: int | None  # None for the current run.
    number: int
    record: StepRecord
    inputs: tuple[Version, ...]  # Those of `record`, as the current run refers to them.

    @property
    def label(self) -> StepLabel:
        return StepLabel(self.number, self.record.sentence, self.run)

    @property
    def output(self) -> Version | None:
        return self.record.output and replace(self.record.output, run=self.run)

    @property
    def is_alias(self) -> bool:
        """Whether the step only gives its first input another name."""
        output, inputs = self.record.output, self.record.inputs
        return bool(output and inputs and output.key == inputs[0].key)


class StepIndex:
    """Looks up steps, and reads each run from the catalog once."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._states: dict[int | None, RunState] = {}
        self._steps: dict[int | None, list[RunStep]] = {}
        self._creating_steps: dict[int | None, dict[Version | None, RunStep]] = {}

    def get_state(self, run: int | None) -> RunState:
        if run not in self._states:
            self._states[run] = get_run_state(self._session, run)
        return self._states[run]

    def normalize_version(self, version: Version, referring_run: int | None = None) -> Version:
        """Return `version`, which a step of `referring_run` names, with no run if it is of the current one."""
        return replace(version, run=self._normalize_run(version.run or referring_run))

    def list_steps(self, run: int | None) -> list[RunStep]:
        run = self._normalize_run(run)
        if run not in self._steps:
            self._steps[run] = [
                RunStep(run, number, record, tuple(self.normalize_version(version, run) for version in record.inputs))
                for number, record in enumerate(self.get_state(run).records, 1)
            ]
        return self._steps[run]

    def get_step(self, run: int | None, number: int) -> RunStep:
        steps = self.list_steps(run)
        if not 1 <= number <= len(steps):
            run_name = format_run_name(self.get_state(run))
            cause = f"{run_name} has no step {number}: it has {format_count(len(steps), 'step')}."
            hint = f"Show the log of run {run}" if run else "Show the log"
            raise LadleError(cause, f"To see them, type: {hint}", code=ErrorCode.UNKNOWN_STEP)
        return steps[number - 1]

    def find_creating_step(self, version: Version) -> RunStep | None:
        """Return the step that made `version`, or None if its run has been forgotten."""
        version = self.normalize_version(version)
        if (run := version.run) not in self._creating_steps:
            is_forgotten = run is not None and self._session.catalog.count_steps(run) is None
            self._creating_steps[run] = {} if is_forgotten else {step.output: step for step in self.list_steps(run)}
        return self._creating_steps[run].get(version)

    def find_assigning_step(self, reader: RunStep, variable_name: str) -> RunStep | None:
        """Return the step that set the value of the variable which `reader` read."""
        for step in reversed(self.list_steps(reader.run)[: reader.number - 1]):
            if step.record.variable and normalize_name(step.record.variable.name) == normalize_name(variable_name):
                return step
        return None

    def _normalize_run(self, run: int | None) -> int | None:
        return None if run == self._session.state.number else run

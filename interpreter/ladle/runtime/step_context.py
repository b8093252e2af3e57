"""The input and the output of an executor: `StepContext` and `StepOutcome`."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ladle.compiler.literals import PLACEHOLDER, interpolate_variables
from ladle.errors import ErrorCode, LadleError, raise_errors
from ladle.notes import Note, NoteKind
from ladle.plan.expressions import Constant
from ladle.plan.names import find_name
from ladle.redaction import redact_address, redact_passwords
from ladle.runtime.options import RunOptions
from ladle.runtime.paths import is_absolute
from ladle.runtime.session import Session
from ladle.runtime.staged_outputs import StagedOutputs
from ladle.runtime.state import RunState
from ladle.runtime.step_info import format_table_size
from ladle.runtime.step_request import StepRequest
from ladle.runtime.version_resolution import format_pin_note, get_current_version, pin_ref, resolve_ref
from ladle.storage.hashing import get_build_id, hash_parts
from ladle.storage.records import FileRecord, SaveRecord, StepRecord, Variable, Version
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all, rewrite_nodes
from ladle_grammar.formatter.statements import format_step


class StepOutcome(Struct, frozen=True, kw_only=True):
    """What an executor returns. The fields from `output` on are copied to the `StepRecord` fields of the same name."""

    status_line: str
    completed_step: ast.Step | None = None  # The step to record, if the executor filled in a default.
    save_records: Mapping[str, SaveRecord] = {}  # By cache key; lets an identical later save skip the write.
    output: Version | None = None
    selected: Version | None = None
    renamed_from: str | None = None
    variable: Variable | None = None
    paths: tuple[str, ...] = ()
    loaded_files: tuple[FileRecord, ...] = ()
    excluded_paths: tuple[str, ...] = ()
    saved_files: tuple[FileRecord, ...] = ()
    notes: Sequence[Note | str] = ()  # The notes of a reused result come from the catalog, as text.


class StepContext:
    """One step with its dataset references and variables resolved, and the parts of the run that it may use.

    Attributes:
        step: The requested step, with the references that name variables turned into variables.
        inputs: The version that each of `step.get_input_refs()` resolves to.
        variables: The variables that the step mentions.
    """

    def __init__(
        self, session: Session, state: RunState, outputs: StagedOutputs, options: RunOptions, request: StepRequest
    ) -> None:
        self.session = session
        self.state = state
        self.outputs = outputs
        self.options = options
        self.request = request
        self._pin_notes: list[Note] = []
        self._absolute_paths: list[str] = []  # The path templates that a variable made absolute.
        self.step = self._separate_variables(request.step)
        refs = self.step.get_input_refs()
        self._versions = self._resolve_refs(refs)
        self.inputs = tuple(self._versions[ref] for ref in refs)
        self.variables = self._find_variables(self.step)

    @property
    def constants(self) -> dict[str, Constant]:
        """The value of each of `variables`, by name."""
        return {variable.name: variable.to_constant() for variable in self.variables}

    def compute_key(self, *parts: object) -> str:
        """Return a cache key from `parts` and all else that determines a result: build, engine, inputs, variables."""
        inputs = [(version.name, version.number, version.key) for version in self.inputs]
        return hash_parts(get_build_id(), self.session.settings.engine, inputs, list(map(repr, self.variables)), *parts)

    def describe_version(self, version: Version) -> str:
        """Return a status line such as `Sales, version 2: 10 rows, 3 columns`."""
        return f"{version}: {format_table_size(self.session.results.describe(version))}"

    def format_pinned_sentence(self, step: ast.Step) -> str:
        """Return the canonical sentence of `step`, with references to other runs pinned and passwords redacted."""
        pinned_step = rewrite_nodes(step, ast.DatasetRef, lambda ref: pin_ref(ref, self._versions[ref]))
        return _format_recorded_sentence(pinned_step)

    def interpolate_path(self, template: str) -> str:
        """Replace each `{variable}` in `template`, a path or a database address, with the variable's value."""
        if "{" not in template:
            return template
        password_names = set(PLACEHOLDER.findall(template)) - set(PLACEHOLDER.findall(redact_address(template)))
        if any(find_name(name, self.state.variables) for name in password_names):
            raise LadleError(
                "A variable cannot give a password, because the log keeps its value.",
                "Put the password in PGPASSWORD, or the whole address in the environment: the database in $SHOP_DB",
                code=ErrorCode.UNSAFE_CREDENTIALS,
            )
        constants = {variable.name: variable.to_constant() for variable in self._find_variables(template)}
        path = interpolate_variables(template, constants, self.session.engine)
        if template.startswith("{") and is_absolute(path):
            self._absolute_paths.append(template)
        return path

    def build_record(self, outcome: StepOutcome) -> StepRecord:
        """Return the log record of the step, given its executor's `outcome`."""
        step = outcome.completed_step or self.step
        sentence = self.format_pinned_sentence(step)
        unpinned_sentence = self._format_unpinned_sentence(step, sentence)
        return StepRecord(
            sentence=sentence,
            directory=self.session.workspace.to_stored_path(self.request.directory),
            origin=self.request.origin,
            unpinned_sentence=unpinned_sentence if unpinned_sentence != sentence else None,
            inputs=self.inputs,
            output=outcome.output,
            selected=outcome.selected,
            renamed_from=outcome.renamed_from,
            variable=outcome.variable,
            variables_read=tuple(variable.name for variable in self.variables),
            paths=outcome.paths,
            absolute_paths=tuple(dict.fromkeys(self._absolute_paths)),
            loaded_files=outcome.loaded_files,
            excluded_paths=outcome.excluded_paths,
            loads_own_output=any(self.state.saved_hashes.get(file.path) == file.hash for file in outcome.loaded_files),
            saved_files=outcome.saved_files,
            notes=tuple(map(str, (*self._pin_notes, *outcome.notes))),
        )

    def _format_unpinned_sentence(self, step: ast.Step, pinned_sentence: str) -> str:
        """Return the canonical sentence of `step` with its references as the user typed them."""
        if any(version.run and ref and not isinstance(ref.run, int) for ref, version in self._versions.items()):
            return _format_recorded_sentence(step)
        previous_record = self.request.previous_record
        if previous_record and previous_record.sentence == pinned_sentence:
            return previous_record.unpinned_sentence or pinned_sentence
        return pinned_sentence

    def _resolve_refs(self, refs: Sequence[ast.DatasetRef | None]) -> dict[ast.DatasetRef | None, Version]:
        """Resolve each of `refs`, and raise the errors of all that fail together."""
        versions: dict[ast.DatasetRef | None, Version] = {}
        errors = []
        for ref in dict.fromkeys(refs):
            try:
                versions[ref] = self._resolve_ref(ref) if ref else get_current_version(self.state)
            except LadleError as error:
                errors.append(error)
        raise_errors(errors)
        return versions

    def _resolve_ref(self, ref: ast.DatasetRef) -> Version:
        request, previous_record = self.request, self.request.previous_record
        # A re-executed step keeps the versions that it read from other runs, even if those runs were forgotten.
        for version in previous_record.inputs if previous_record else ():
            if version.run and ast.DatasetRef(version.name, version.number, version.run) == ref:
                return version
        version = resolve_ref(
            ref,
            self.state,
            self.session.catalog,
            origin=request.origin,
            search_earlier_runs=previous_record is None,
            edited_run=request.edited_run,
        )
        if version.run and not isinstance(ref.run, int):
            self._pin_notes.append(Note(NoteKind.VERSION_PINNED, format_pin_note(version)))
        return version

    def _find_variables(self, node: object) -> tuple[Variable, ...]:
        """Return the variables whose names occur in `node`, as a word or as a `{placeholder}`."""
        if not self.state.variables:
            return ()
        if isinstance(node, ast.SetVariable):
            node = node.value
        names = (name for word in find_all(node, str) for name in (word, *PLACEHOLDER.findall(word)))
        variables = filter(None, map(self.state.find_variable, names))
        return tuple({variable.name: variable for variable in variables}.values())

    def _separate_variables(self, step: ast.Step) -> ast.Step:
        """Turn the dataset references of an `Append` that name variables into variables.

        The words `the variable` are optional, so the parser cannot tell that `Append Rate to A` adds a column.
        """
        if (
            isinstance(step, ast.Concatenate)
            and step.typed_as_append
            and any(map(self._is_variable, step.datasets[1:]))
        ):
            step = ast.ColumnUnion(step.datasets[0], step.datasets[1:], name=step.name)
        if isinstance(step, ast.ColumnUnion):
            variables = tuple(ref.name for ref in step.tables if self._is_variable(ref))
            tables = tuple(ref for ref in step.tables if not self._is_variable(ref))
            return replace(step, tables=tables, variables=variables + step.variables)
        return step

    def _is_variable(self, ref: ast.DatasetRef) -> bool:
        """Return whether `ref` is a bare name that a variable has and no dataset of this run has."""
        return (
            self.state.find_variable(ref.name) is not None
            and not find_name(ref.name, self.state.versions)
            and ref == ast.DatasetRef(ref.name)
        )


def _format_recorded_sentence(step: ast.Step) -> str:
    """Return the canonical sentence of `step`, without the password of any address that it can connect to.

    A literal in any other step is data, even if it resembles an address: an edit executes the recorded text again.
    """
    sentence = format_step(step)
    has_address = step.effect in (ast.Effect.LOADS, ast.Effect.SAVES, ast.Effect.SETS_VARIABLE)
    return redact_passwords(sentence) if has_address else sentence

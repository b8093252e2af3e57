"""Re-executes the steps of a run or of a YAML log, and verifies each against its log entry."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.plan.names import quote_identifier
from ladle.plan.types import TypeKind
from ladle.runtime.export import export_log
from ladle.runtime.options import RunOptions
from ladle.runtime.output_directory import redirect_outputs
from ladle.runtime.overrides import Overrides, format_arguments
from ladle.runtime.session import Session
from ladle.runtime.staged_outputs import format_path
from ladle.runtime.step_request import SourceStatement, StepRequest
from ladle.runtime.transaction import NewRun, RunTransaction, begin_transaction
from ladle.storage.records import RunKind, StepRecord, Version
from ladle.storage.yaml_log import LoggedStep, LoggedVersion, read_log
from ladle_grammar import ast
from ladle_grammar.ast.expressions import Formula
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.errors import ParseError
from ladle_grammar.formatter.statements import format_step
from ladle_grammar.migration import list_corrections
from ladle_grammar.parser import parse_sentence

_TEXT_FILE_SUFFIXES = (".csv", ".tsv", ".txt")  # The outputs whose bytes are reproducible, and so are compared.


class ReplayOptions(NamedTuple):
    fresh: bool = False  # Read the sources again, rather than the stored tables.
    inputs: Mapping[str, str] = {}
    variables: Mapping[str, Formula] = {}
    until: int | None = None  # The number of the last step to replay.
    output_directory: Path | None = None
    before_step: Callable[[int, str], None] | None = None  # Called with each step's number and sentence.

    @property
    def is_exact(self) -> bool:
        """Whether the data is as logged, so that each step must match its log entry."""
        return not (self.fresh or self.inputs or self.variables)


class _ReplaySource(NamedTuple):
    title: str
    requests: list[StepRequest]
    entries: Sequence[LoggedStep]  # One for each of `requests`.
    directory: Path  # The base of the paths in `entries`.
    is_format_1: bool


def replay_run(session: Session, run_or_log: int | Path | None, options: ReplayOptions) -> None:
    """Replay `run_or_log` as a new run. It is a run number, the path of a YAML log, or None for the latest run."""
    with session.lock_workspace():
        if isinstance(run_or_log, Path):
            source = _read_log_source(session, run_or_log, options)
        else:
            source = _read_run_source(session, run_or_log)
        _validate_step_range(source, options.until)
        logged_steps = [request.step for request in source.requests]
        overrides = Overrides(logged_steps, options.inputs, options.variables, replayed=True)
        output_directory = options.output_directory.resolve() if options.output_directory else None
        requests = [_set_reload(overrides.apply(request), options) for request in source.requests[: options.until]]
        if output_directory:
            requests = _redirect_requests(requests, source, output_directory)
        run_options = RunOptions(
            planned_steps=[*requests, *source.requests],  # Globs exclude both the new and the logged outputs.
            recompute=True,
            is_exact_replay=options.is_exact and not output_directory,
            output_directory=output_directory,
        )
        arguments = format_arguments(options.inputs, options.variables)
        new_run = NewRun(f"replay of {source.title}", kind=RunKind.REPLAY, arguments=arguments)
        with (
            begin_transaction(session, new_run, run_options) as transaction,
            transaction.warn_of_discarded_saves("replay"),
        ):
            for request in overrides.first_steps:
                transaction.execute_step(request)
            for step_number, (request, expected) in enumerate(zip(requests, source.entries, strict=False), 1):
                if options.before_step:
                    options.before_step(step_number, expected.sentence)
                with _explain_corrections(request.step) if source.is_format_1 else nullcontext():
                    _replay_step(transaction, request, expected, should_verify=options.is_exact)
    step_count, suffix = format_count(len(requests), "step"), ", all as logged" if options.is_exact else ""
    session.write_status(f"Replayed {step_count} of {source.title} as run {session.state.number}{suffix}.")


def _read_run_source(session: Session, run_number: int | None) -> _ReplaySource:
    run_number = session.catalog.get_run(run_number).number
    records, directory = session.catalog.list_steps(run_number), session.workspace.directory.parent
    requests = [StepRequest.from_record(record, number, directory) for number, record in enumerate(records, 1)]
    entries, is_format_1 = export_log(session, records, directory).steps, session.catalog.has_format_1_steps(run_number)
    return _ReplaySource(f"run {run_number}", requests, entries, directory, is_format_1)


def _read_log_source(session: Session, path: Path, options: ReplayOptions) -> _ReplaySource:
    log, directory = read_log(path), path.resolve().parent
    requests = []
    for step_number, entry in enumerate(log.steps, 1):
        statement = SourceStatement(entry.sentence, f"step {step_number}")
        read_options = entry.read_options if options.is_exact else None
        if read_options:
            with statement.locate_errors():
                _validate_read_options(read_options)
        request = StepRequest(
            statement.parse_step(),
            statement,
            directory,
            origin=entry.recipe and session.workspace.to_stored_path((directory / entry.recipe).resolve()),
            logged_read_options=read_options,
            excluded_paths=tuple((directory / excluded_path).resolve() for excluded_path in entry.excluded_paths),
        )
        requests.append(request)
    return _ReplaySource(path.name, requests, log.steps, directory, is_format_1=log.format == 1)


def _validate_step_range(source: _ReplaySource, until: int | None) -> None:
    step_count = len(source.entries)
    if not step_count:
        raise LadleError(f"There is nothing to replay: {source.title} has no steps.", code=ErrorCode.INVALID_STATE)
    if until is not None and not 1 <= until <= step_count:
        cause = f"There is no step {until}: {source.title} has {format_count(step_count, 'step')}."
        raise LadleError(cause, code=ErrorCode.UNKNOWN_STEP)


def _validate_read_options(read_options: ast.ReadOptions) -> None:
    """A log is untrusted input, so accept only the `read_options` that a sentence could express."""
    try:
        parse_sentence(format_step(ast.Load(("file",), reading=read_options)))
    except ParseError as error:
        cause = f"The log's settings for this step cannot be used. {error.cause}"
        raise LadleError(cause, code=ErrorCode.INVALID_LOG) from None


def _set_reload(request: StepRequest, options: ReplayOptions) -> StepRequest:
    """Apply `options.fresh`, except to a data frame, which has no source to read again."""
    return replace(request, reload=options.fresh and not isinstance(request.step, ast.LoadFrame))


def _redirect_requests(requests: list[StepRequest], source: _ReplaySource, output_directory: Path) -> list[StepRequest]:
    """Redirect the saves to `output_directory`, and keep globs from loading the original outputs."""
    logged_outputs = tuple(
        (source.directory / file.file).resolve() for entry in source.entries for file in entry.saved_files
    )
    return [
        replace(request, excluded_paths=request.excluded_paths + logged_outputs)
        for request in redirect_outputs(requests, output_directory)
    ]


@contextmanager
def _explain_corrections(step: ast.Step) -> Iterator[None]:
    """Add to an error of `step`, which was recorded in format 1, the corrections that may have caused it."""
    try:
        yield
    except LadleError as error:
        if error.code is not ErrorCode.FILE_NOT_FOUND:
            error.hints += tuple(f"Corrected since this was logged: {text}" for text in list_corrections(step))
        raise


def _replay_step(transaction: RunTransaction, request: StepRequest, expected: LoggedStep, should_verify: bool) -> None:
    session = transaction.session
    with request.statement.locate_errors():
        if request.previous_record is None:
            _verify_pinned_inputs(session, request.step, expected)
        record = transaction.execute_step(request)
        if should_verify and (difference := _find_step_difference(session, record, expected)):
            raise LadleError(
                f"This step differs from the log: {difference}.",
                "To run the steps on today's files without this check, add --fresh.",
                code=ErrorCode.REPLAY_MISMATCH,
            )


def _verify_pinned_inputs(session: Session, step: ast.Step, expected: LoggedStep) -> None:
    """Verify the inputs from other runs: the log may be from a workspace where the same run number had other data."""
    entries = {ast.DatasetRef(entry.dataset, entry.version, entry.run): entry for entry in expected.inputs if entry.run}
    for ref in find_all(step, ast.DatasetRef):
        if entry := entries.get(ref):
            try:
                is_available = not _find_version_difference(session, session.resolve_version(ref), entry)
            except LadleError:
                is_available = False
            if not is_available:
                name = quote_identifier(ref.name)
                raise LadleError(
                    f"This workspace lacks the {name} of run {ref.run} that the log was made with.",
                    "Replay it in its own workspace.",
                    f"If no step loads that name, a file can stand in: --input {name}=FILE",
                    at=ref.name,
                    code=ErrorCode.REPLAY_MISMATCH,
                )


def _find_step_difference(session: Session, record: StepRecord, expected: LoggedStep) -> str | None:
    """Describe the first difference from `expected` in the inputs, the output or the saved files of `record`."""

    def format_file(stored_path: str) -> str:
        return format_path(session.workspace.from_stored_path(stored_path))

    for version, expected_version in zip(record.inputs, expected.inputs, strict=False):
        if difference := _find_version_difference(session, version, expected_version):
            return difference
    if (
        record.output
        and expected.output
        and (difference := _find_version_difference(session, record.output, expected.output))
    ):
        logged_hashes = {file.fingerprint for file in expected.loaded_files}
        changed_files = [format_file(file.path) for file in record.loaded_files if file.hash not in logged_hashes]
        return f"{format_list(changed_files, max_items=3)} changed, and {difference}" if changed_files else difference
    schemas = [session.results.describe(version).schema for version in record.inputs]
    if any(data_type.kind is TypeKind.FLOAT for schema in schemas for data_type in schema.values()):
        return None  # The last digits of a saved float can differ between engines.
    for file, expected_file in zip(record.saved_files, expected.saved_files, strict=False):
        if file.path.lower().endswith(_TEXT_FILE_SUFFIXES) and file.hash != expected_file.fingerprint:
            return f"{format_file(file.path)} would have other contents"
    return None


def _find_version_difference(session: Session, version: Version, expected: LoggedVersion) -> str | None:
    """Describe the first difference from `expected` in the columns, types, row count or values of `version`."""
    result = session.results.describe(version)
    columns = {name: str(data_type) for name, data_type in result.schema.items()}
    if expected.columns is not None and list(columns) != list(expected.columns):
        actual_names = format_list(map(quote_identifier, columns), max_items=10)
        expected_names = format_list(map(quote_identifier, expected.columns), max_items=10)
        return f"{version.name} has the columns {actual_names}, where the log has {expected_names}"
    for name, expected_type in (expected.columns or {}).items():
        if columns[name] != expected_type:
            return f"{quote_identifier(name)} is {columns[name]}, where the log has {expected_type}"
    if result.row_count != expected.row_count:
        return f"{version.name} has {format_count(result.row_count, 'row')}, where the log has {expected.row_count:,}"
    if expected.fingerprint and session.results.get_fingerprint(version) != expected.fingerprint:
        return f"{version.name} has other values"
    if difference := session.results.find_checksum_difference(version, expected.checksums or {}):
        return f"{version.name} has {difference}"
    return None

"""Lists datasets, versions, runs, columns and the log. Reads only catalog metadata, never table rows."""

import datetime as dt
from collections.abc import Iterator

from ladle.formatting import escape_control_characters, format_count, format_list
from ladle.redaction import redact_passwords
from ladle.rendering.display_table import DisplayTable, build_listing
from ladle.rendering.terminal import AnsiStyle, TerminalOptions
from ladle.rendering.text_table import format_paragraph
from ladle.runtime.session import Session
from ladle.runtime.state import RunState
from ladle.runtime.step_info import format_table_size
from ladle.runtime.version_resolution import list_visible_datasets
from ladle.storage.records import StepRecord, Version
from ladle_grammar.parser import is_inline_table_start

_MAX_LISTED_INPUTS = 5
_GETTING_STARTED_HINT = "Start with: Load the file sales.csv"


def format_headline(session: Session, version: Version) -> str:
    return f"{version}: {format_table_size(session.results.describe(version))}"


def get_run_state(session: Session, run_number: int | None) -> RunState:
    if run_number in (None, session.state.number):
        return session.state
    return RunState(run_number, session.catalog.list_steps(session.catalog.get_run(run_number).number))


def format_run_name(state: RunState) -> str:
    return "This run" if state.number is None else f"Run {state.number}"


def list_datasets(session: Session) -> DisplayTable:
    state, rows = session.state, []
    for name, version in list_visible_datasets(state, session.catalog).items():
        result = session.results.describe(version)
        is_current = state.current and state.current.name == name
        origin = f"from run {version.run}" if version.run else ""
        remarks = ", ".join(filter(None, ["current" if is_current else "", origin]))
        rows.append((name, version.number, result.row_count, len(result.schema), remarks))
    if not rows:
        return _build_empty_listing("There are no datasets yet.")
    notes = [f"Variables: {format_list(state.variables)}"] if state.variables else []
    return build_listing("", ("Dataset", "Version", "Rows", "Columns", ""), rows, *notes)


def list_versions(session: Session, dataset: Version) -> DisplayTable:
    state, rows = get_run_state(session, dataset.run), []
    for number, record in enumerate(state.records, 1):
        if record.output and record.output.name == dataset.name:
            result = session.results.describe(record.output)
            rows.append((record.output.number, result.row_count, len(result.schema), number, record.sentence))
    title = f"{dataset.name} in {format_run_name(state).lower()}"
    return build_listing(title, ("Version", "Rows", "Columns", "Step", "Sentence"), rows)


def list_runs(session: Session) -> DisplayTable:
    rows: list[tuple[str | int, ...]] = []
    for run in session.catalog.list_runs():
        remark = "current" if run.number == session.state.number else ""
        rows.append((run.number, format_local_time(run.started), run.step_count, run.title, remark))
        rows += [("", "", "", f"  {argument}", "") for argument in run.arguments]
    if not rows:
        return _build_empty_listing("There are no runs yet.")
    return build_listing("", ("Run", "Started", "Steps", "From", ""), rows)


def list_columns(session: Session, dataset: Version) -> DisplayTable:
    schema = session.results.describe(dataset).schema
    rows = [(number, name, str(data_type)) for number, (name, data_type) in enumerate(schema.items(), 1)]
    return build_listing(format_headline(session, dataset), ("", "Column", "Type"), rows)


def format_local_time(timestamp: str) -> str:
    return f"{dt.datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M}"


def render_log(session: Session, state: RunState, terminal: TerminalOptions) -> str:
    """Render the steps of `state`. Sentences are not wrapped, so that they can be copied."""
    if not state.records:
        return f"There are no steps yet. {_GETTING_STARTED_HINT}"
    width = len(str(len(state.records)))
    lines = [
        terminal.apply_style(f"{format_run_name(state)}: {format_count(len(state.records), 'step')}", AnsiStyle.BOLD)
    ]
    for number, record in enumerate(state.records, 1):
        is_table = is_inline_table_start(record.sentence.partition("\n")[0])
        first_line, *table_lines = record.sentence.split("\n") if is_table else [record.sentence]
        lines.append(f"{number:>{width}}. {escape_control_characters(first_line)}")
        lines += [" " * (width + 2) + escape_control_characters(line) for line in table_lines]
        details = (*describe_outcome(session, record), *record.notes)
        lines += [
            format_paragraph(redact_passwords(detail), terminal, AnsiStyle.DIM, " " * (width + 4)) for detail in details
        ]
    return "\n".join(lines)


def describe_outcome(session: Session, record: StepRecord) -> Iterator[str]:
    """Yield lines that name the inputs of `record` and the version or files that it produced."""
    inputs = [str(version) for version in dict.fromkeys(record.inputs)]
    if len(inputs) > _MAX_LISTED_INPUTS:
        inputs = [*inputs[:_MAX_LISTED_INPUTS], "…"]
    prefix = f"{' + '.join(inputs)} → " if inputs else ""
    if record.output:
        yield prefix + format_headline(session, record.output)
    elif record.saved_files:
        yield prefix + format_list((file.path for file in record.saved_files), max_items=3)
    elif record.inputs:
        yield from (format_headline(session, version) for version in record.inputs)


def _build_empty_listing(message: str) -> DisplayTable:
    return DisplayTable("", (), (message, _GETTING_STARTED_HINT))

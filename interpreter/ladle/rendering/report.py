"""Renders a run as one self-contained HTML page without scripts."""

from typing import NamedTuple

from ladle.errors import LadleError
from ladle.formatting import format_count
from ladle.redaction import redact_passwords
from ladle.rendering.contexts import create_inspection_context
from ladle.rendering.display_table import DisplayTable
from ladle.rendering.html import MAX_HTML_COLUMNS, render_template
from ladle.rendering.lineage import assign_lanes, build_lineage_nodes
from ladle.rendering.lineage_svg import build_lineage_svg
from ladle.rendering.listings import describe_outcome, format_local_time
from ladle.rendering.plots.chart_builder import build_chart
from ladle.rendering.plots.images import can_render_images, render_svg
from ladle.rendering.plots.text_chart import render_chart_text
from ladle.rendering.rows import build_excerpt
from ladle.rendering.terminal import TerminalOptions
from ladle.runtime.session import Session
from ladle.runtime.step_request import SourceStatement
from ladle.storage.records import StepRecord, Variable, Version
from ladle.version import __version__
from ladle_grammar.ast import Plot

_ROWS_PER_STEP = 5


class _Section(NamedTuple):
    """The part of the report for one step. At most one of `table`, `chart_svg` and `chart_text` is set."""

    number: int
    sentence: str
    outcome: list[str]
    notes: list[str]
    change: str = ""
    table: DisplayTable | None = None
    chart_svg: str = ""
    chart_text: str = ""


def render_report_html(session: Session) -> str:
    state, run = session.state, session.catalog.get_run(session.state.number)
    sections = []
    variables: dict[str, Variable] = {}
    for number, record in enumerate(state.records, 1):
        with session.lock_workspace():
            sections.append(_build_section(session, number, record, variables))
        if record.variable:
            variables[record.variable.name] = record.variable
    summary = [
        format_local_time(run.started),
        format_count(len(state.records), "step"),
        format_count(len(state.get_latest_versions()), "dataset"),
    ]
    if state.saved_hashes:
        summary.append(f"{format_count(len(state.saved_hashes), 'file')} saved")
    graph = build_lineage_svg(assign_lanes(build_lineage_nodes(session, state)))
    title = f"Run {run.number}: {run.title}"
    return render_template(
        "report.html", title=title, summary=summary, graph=graph, sections=sections, version=__version__
    )


def _build_section(session: Session, number: int, record: StepRecord, variables: dict[str, Variable]) -> _Section:
    sentence, notes = redact_passwords(record.sentence), list(map(redact_passwords, record.notes))
    section = _Section(number, sentence, list(describe_outcome(session, record)), notes)
    try:
        if record.output:
            _, _, rows, presentation = session.results.get_dataset(record.output)
            table = build_excerpt(
                session.engine, rows, "", _ROWS_PER_STEP, max_columns=MAX_HTML_COLUMNS, presentation=presentation
            )
            return section._replace(table=table, change=_format_size_change(session, record.inputs, record.output))
        step = SourceStatement(record.sentence, f"step {number}").parse()
        if isinstance(step, Plot):
            context = create_inspection_context(session, record.inputs[0], variables)
            chart = build_chart(step, context)._replace(notes=())  # The section already lists the notes.
            if can_render_images():
                return section._replace(chart_svg=render_svg(chart))
            return section._replace(chart_text=render_chart_text(chart, TerminalOptions()))
    except LadleError as error:  # One unreadable table must not fail the whole report.
        notes.append(f"Its rows cannot be shown. {error.cause}")
    finally:
        session.results.evict_unused(lambda: ())
    return section


def _format_size_change(session: Session, inputs: tuple[Version, ...], output: Version) -> str:
    """Describe the change in row and column count, if `output` is a new version of the only input."""
    if len(inputs) != 1 or inputs[0].name != output.name:
        return ""
    before, after = session.results.describe(inputs[0]), session.results.describe(output)
    deltas = {"row": after.row_count - before.row_count, "column": len(after.schema) - len(before.schema)}
    return ", ".join(
        f"{'+' if delta > 0 else '−'}{format_count(abs(delta), noun)}" for noun, delta in deltas.items() if delta
    )

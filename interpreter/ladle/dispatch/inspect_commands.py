"""Handlers of the read-only sentences: `Show`, `Describe`, `List`, `Help`, and `Plot` without a path.

To add such a command, register a function with `@_display_result.register`. An omission fails at import.
A handler imports what only it needs, so that `ladle log` starts quickly.
"""

from functools import singledispatch

from ladle.dispatch.handlers import require_handlers
from ladle.dispatch.output import OutputSink
from ladle.rendering import listings
from ladle.rendering.contexts import create_inspection_context
from ladle.rendering.rows import DEFAULT_ROW_COUNT, build_excerpt
from ladle.rendering.text_table import get_max_columns
from ladle.runtime.session import Session
from ladle_grammar import ast
from ladle_grammar.parser import Sentence

_MIN_PANELS = 4
_PANEL_LINE_BUDGET = 120  # Lines for all panels together: the fewer the rows, the more panels of columns are shown.
_PANEL_OVERHEAD_LINES = 4  # The heading, type, rule and blank line.
_HEAD_ROW_COUNT = 5


def inspect_data(sentence: Sentence, session: Session, output: OutputSink) -> None:
    """Execute the read-only `sentence`, and write its result to `output`."""
    with output.show_progress("Looking"):
        _display_result(sentence, session, output)


def show_current_head(session: Session, output: OutputSink, row_count: int = _HEAD_ROW_COUNT) -> None:
    """Show the first `row_count` rows of the current dataset in one panel, without a title or notes."""
    _, _, table, presentation = session.results.get_dataset(session.resolve_version(None))
    max_columns = get_max_columns(output.terminal_options, panel_count=1)
    excerpt = build_excerpt(session.engine, table, "", row_count, max_columns=max_columns, presentation=presentation)
    output.write_table(excerpt._replace(notes=()), max_panels=1)


@singledispatch
def _display_result(sentence: Sentence, session: Session, output: OutputSink) -> None:
    raise NotImplementedError(f"No handler is registered for {type(sentence).__name__}.")


@_display_result.register
def _show_rows(command: ast.Show, session: Session, output: OutputSink) -> None:
    version = session.resolve_version(command.dataset)
    context = create_inspection_context(session, version)
    condition = None
    if command.condition is not None:
        from ladle.compiler.windows import create_expression_compiler  # Slow to import, and rarely needed.

        condition = create_expression_compiler(context, command.ignore_case).compile_condition(command.condition)
    row_count = command.count
    if row_count is None:
        row_count = context.table.row_count if command.end == "all" else DEFAULT_ROW_COUNT
    panel_height = min(row_count, context.table.row_count) + _PANEL_OVERHEAD_LINES
    max_panels = max(_MIN_PANELS, _PANEL_LINE_BUDGET // panel_height)
    excerpt = build_excerpt(
        session.engine,
        context.table,
        listings.format_headline(session, version),
        row_count,
        from_end=command.end == "last",
        condition=condition,
        max_columns=get_max_columns(output.terminal_options, max_panels),
        presentation=context.current.presentation,
    )
    output.write_table(excerpt, max_panels)


@_display_result.register
def _show_value_counts(command: ast.ShowValues, session: Session, output: OutputSink) -> None:
    from ladle.rendering.profiles import build_value_counts

    version = session.resolve_version(command.dataset)
    context = create_inspection_context(session, version)
    column = context.resolve_column(command.column)
    title = listings.format_headline(session, version)
    output.write_table(build_value_counts(session.engine, context.table, column.name, title))


@_display_result.register
def _describe_dataset(command: ast.Describe, session: Session, output: OutputSink) -> None:
    from ladle.rendering.profiles import build_profile

    version = session.resolve_version(command.dataset)
    title = listings.format_headline(session, version)
    output.write_table(build_profile(session.engine, session.get_table(version), title))


@_display_result.register
def _list_datasets(command: ast.ListDatasets, session: Session, output: OutputSink) -> None:
    output.write_table(listings.list_datasets(session))


@_display_result.register
def _list_versions(command: ast.ListVersions, session: Session, output: OutputSink) -> None:
    output.write_table(listings.list_versions(session, session.resolve_version(command.dataset)))


@_display_result.register
def _list_runs(command: ast.ListRuns, session: Session, output: OutputSink) -> None:
    output.write_table(listings.list_runs(session))


@_display_result.register
def _list_columns(command: ast.ListColumns, session: Session, output: OutputSink) -> None:
    output.write_table(listings.list_columns(session, session.resolve_version(command.dataset)))


@_display_result.register
def _show_log(command: ast.ShowLog, session: Session, output: OutputSink) -> None:
    state = listings.get_run_state(session, command.run)
    output.write_text(listings.render_log(session, state, output.terminal_options))


@_display_result.register
def _show_lineage(command: ast.ShowGraph, session: Session, output: OutputSink) -> None:
    from ladle.rendering.lineage import build_lineage_table

    output.write_table(build_lineage_table(session))


@_display_result.register
def _show_plot(plot: ast.Plot, session: Session, output: OutputSink) -> None:
    from ladle.rendering.plots.chart_builder import build_chart  # Slow to import, and rarely needed.

    output.write_chart(build_chart(plot, create_inspection_context(session, session.resolve_version(None))))


@_display_result.register
def _explain_result(
    command: ast.Explain | ast.Trace | ast.ShowDroppedRows | ast.CompareRuns, session: Session, output: OutputSink
) -> None:
    from ladle.lineage.commands import render_answer  # Slow to import, and rarely needed.

    output.write_text(render_answer(command, session, output.terminal_options))


@_display_result.register
def _show_help(command: ast.Help, session: Session, output: OutputSink) -> None:
    from ladle.rendering.help import render_help

    output.write_text(render_help(command.topic, output.terminal_options))


require_handlers(_display_result.registry, {ast.Effect.INSPECTS}, __name__)

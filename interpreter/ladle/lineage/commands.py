"""Answers each command that explains a result, as text."""

from ladle.lineage.dropped_rows import find_dropped_rows
from ladle.lineage.explain import explain_cell
from ladle.lineage.run_comparison import compare_runs
from ladle.lineage.text import AnswerRenderer
from ladle.lineage.trace import trace_rows
from ladle.rendering.terminal import TerminalOptions
from ladle.runtime.session import Session
from ladle_grammar import ast


def render_answer(
    command: ast.Explain | ast.Trace | ast.ShowDroppedRows | ast.CompareRuns,
    session: Session,
    terminal: TerminalOptions,
) -> str:
    renderer = AnswerRenderer(terminal)
    match command:
        case ast.Explain():
            return renderer.render_explanation(explain_cell(session, command))
        case ast.Trace():
            return renderer.render_trace(trace_rows(session, command))
        case ast.ShowDroppedRows():
            return renderer.render_dropped_rows_report(find_dropped_rows(session, command))
        case ast.CompareRuns():
            return renderer.render_run_comparison(compare_runs(session, command))

"""Renders the structures of `answers` for a terminal."""

from collections.abc import Iterator, Sequence

from ladle.formatting import escape_control_characters, format_count
from ladle.lineage import answers
from ladle.plan.names import quote_identifier
from ladle.rendering.display_table import MISSING_LABEL, DisplayTable, build_listing
from ladle.rendering.terminal import AnsiStyle, TerminalOptions
from ladle.rendering.text_table import format_paragraph, render_table_text
from ladle_grammar.parser import is_inline_table_start

_MAX_PANELS = 4
_INDENT = " " * 4


class AnswerRenderer:
    def __init__(self, terminal: TerminalOptions) -> None:
        self._terminal = terminal

    def render_explanation(self, explanation: answers.Explanation) -> str:
        blocks = [
            self._render_line(format_explained_value(explanation), AnsiStyle.BOLD),
            "\n".join(line for step in explanation.steps for line in self._render_explained_step(step)),
            *(self._render_table(build_source_table(source)) for source in explanation.sources),
        ]
        if not explanation.sources:
            blocks.append("No source row went into it.")
        return _join_blocks(blocks)

    def _render_explained_step(self, step: answers.ExplainedStep) -> Iterator[str]:
        yield self._render_step(step.step)
        yield from (self._render_line(detail, indent=_INDENT) for detail in list_step_details(step))

    def render_trace(self, trace: answers.RowTrace) -> str:
        start = trace.start
        blocks = [self._render_sample(f"{format_count(start.row_count, 'row')} of {start.version}", start)]
        for step in trace.steps:
            lines = [self._render_step(step.step)]
            if step.output is None:
                lines.append(self._render_line("Read this dataset, but took no rows from it.", indent=_INDENT))
            elif step.output_row_count:
                outcome = f"Went into {format_count(step.output_row_count, 'row')} of {step.output}."
                lines.append(self._render_line(outcome, indent=_INDENT))
            blocks.append("\n".join([*lines, *map(self._render_dropped_rows, step.dropped)]))
        for result in trace.results:
            blocks.append(
                self._render_sample(f"Result: {format_count(result.row_count, 'row')} of {result.version}", result)
            )
        if not trace.steps and not trace.results:
            hint = f" To trace from the start, name {quote_identifier(start.version.name)}, version 1."
            blocks.append(
                self._render_line("No later step uses this version." + (hint if start.version.number > 1 else ""))
            )
        return _join_blocks(blocks)

    def render_dropped_rows_report(self, report: answers.DroppedRowsReport) -> str:
        blocks = list(map(self._render_dropped_rows, report.inputs)) or ["It dropped no rows."]
        if report.load_notes is not None:
            lines = ["What a Load leaves out is in no dataset, so it cannot be shown.", *report.load_notes]
            blocks = ["\n".join(map(self._render_line, lines))]
        return _join_blocks([self._render_step(report.step), *blocks])

    def _render_dropped_rows(self, dropped: answers.DroppedRows) -> str:
        rows = f"{format_count(dropped.rows.row_count, 'row')} of {dropped.rows.version}"
        title = f"Kept {rows}, although" if dropped.is_kept else f"Dropped {rows}, because"
        return self._render_sample(f"{title} {dropped.reason}.", dropped.rows)

    def render_run_comparison(self, comparison: answers.RunComparison) -> str:
        old_run, new_run = f"Run {comparison.old_run}", f"Run {comparison.new_run}"

        def render_differences(title: str, heading: str, differences: Sequence[answers.Difference]) -> str:
            rows = [(item.name, item.old or "(none)", item.new or "(none)", item.change) for item in differences]
            headings = (heading, old_run, new_run, "Change")[: 4 if any(item.change for item in differences) else 3]
            return self._render_table(build_listing(title, headings, rows)) if rows else ""

        steps = [self._render_step(step) for pair in comparison.steps for step in pair if step]
        blocks = [
            "\n".join([self._render_line("Steps that differ", AnsiStyle.BOLD), *steps]) if steps else "",
            render_differences("Variables", "Variable", comparison.variables),
            render_differences("Input files", "Dataset", comparison.files),
        ]
        for name, measures in comparison.datasets:
            unchanged_totals = self._render_line(f"{name} has the same row count and totals, but differs otherwise.")
            blocks.append(render_differences(f"Dataset {name}", "", measures) or unchanged_totals)
        if not comparison.datasets:
            blocks.append(
                "The datasets are the same." if any(blocks) else "The runs have the same steps, inputs and results."
            )
        return _join_blocks(blocks)

    def _render_step(self, step: answers.StepLabel) -> str:
        return escape_control_characters(format_step_label(step))

    def _render_sample(self, title: str, sample: answers.RowSample) -> str:
        return self._render_table(_build_sample_table(title, sample))

    def _render_table(self, table: DisplayTable) -> str:
        return render_table_text(table, self._terminal, _MAX_PANELS)

    def _render_line(self, text: str, style: AnsiStyle | None = None, indent: str = "") -> str:
        return format_paragraph(text, self._terminal, style, indent)


def format_explained_value(explanation: answers.Explanation) -> str:
    cell = f"{quote_identifier(explanation.column)} in row {explanation.row_number:,} of {explanation.version}"
    return f"{cell} is {_format_value(explanation.value)}"


def format_step_label(step: answers.StepLabel) -> str:
    run = f" of run {step.run}" if step.run else ""
    first_line = (
        step.sentence.partition("\n")[0] if is_inline_table_start(step.sentence.partition("\n")[0]) else step.sentence
    )
    return f"Step {step.number}{run}: {first_line}"


def list_step_details(step: answers.ExplainedStep) -> list[str]:
    details = [_format_operands(step.variables)] if step.variables else []
    for calculation in step.calculations:
        column = quote_identifier(calculation.column)
        if calculation.formula:
            details.append(f"{column} = {calculation.formula}")
        for cell in calculation.cells:
            operands = f", from {_format_operands(cell.operands)}" if cell.operands else ""
            details.append(f"Row {cell.row_number:,}: {column} = {_format_value(cell.value)}{operands}")
        if omitted_count := calculation.cell_count - len(calculation.cells):
            details.append(f"… and {format_count(omitted_count, 'more row')}")
    return details


def build_source_table(source: answers.Source) -> DisplayTable:
    noun = "source row" if source.supplies_value else "matched row"
    title = f"{format_count(source.rows.row_count, noun)} of {source.rows.version}"
    notes = [] if source.has_lines else ["No lines are recorded for this input. The numbers are those of its rows."]
    return _build_sample_table(title, source.rows, "For all, add `and save it as trace.csv`.", *notes)


def _build_sample_table(title: str, sample: answers.RowSample, truncation_hint: str = "", *notes: str) -> DisplayTable:
    shown_count = len(sample.table.columns[0].cells)
    if shown_count < sample.row_count:
        notes = (f"The first {shown_count:,} of {sample.row_count:,} rows. {truncation_hint}".strip(), *notes)
    return sample.table._replace(title=title, notes=notes)


def _join_blocks(blocks: Sequence[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def _format_value(value: str | None) -> str:
    return MISSING_LABEL if value is None else value


def _format_operands(operands: Sequence[answers.Operand]) -> str:
    texts = []
    for name, values, value_count in operands:
        listed = ", ".join(map(_format_value, values)) + (", …" if value_count > len(values) else "")
        texts.append(f"{name} = {listed}" if value_count == 1 else f"{value_count:,} values of {name} ({listed})")
    return "; ".join(texts)

"""`Explain`: follows one cell back through the steps, to the rows that were loaded."""

from graphlib import TopologicalSorter
from itertools import pairwise

import polars as pl

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.limits import MAX_GENERATED_ROWS
from ladle.lineage.answers import Calculation, ExplainedStep, Explanation, Operand
from ladle.lineage.calculations import describe_calculation, format_constant
from ladle.lineage.cell_sets import CellColumn, CellSet, RowRole, add_cells, clear_counts, make_rows, merge_rows
from ladle.lineage.formulas import find_column_formula, iter_column_names
from ladle.lineage.row_selection import create_version_context, fetch_values, find_named_rows
from ladle.lineage.run_steps import RunStep, StepIndex
from ladle.lineage.sources import SourceRows, build_source_table, describe_source
from ladle.lineage.step_lineage import compute_step_lineage
from ladle.plan.names import find_name, quote_identifier
from ladle.plan.operators import MaterializedTable
from ladle.runtime.session import Session
from ladle.storage.records import StepRecord, Variable, Version
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.formatter.expressions import SourceFormatter
from ladle_grammar.parser import parse_sentence

_MAX_CALCULATIONS = 8  # For each step.
_MAX_LISTED_ROWS = 5


def explain_cell(session: Session, command: ast.Explain) -> Explanation:
    return CellLineage(session, command).explain()


class CellLineage:
    """The steps and source rows behind the cell that `command` names."""

    def __init__(self, session: Session, command: ast.Explain) -> None:
        self._session, self._index = session, StepIndex(session)
        self._version = session.resolve_version(command.dataset)
        context = create_version_context(session, self._version)
        self._column = context.resolve_column(command.column).name
        self._row_indexes = _require_one_row(find_named_rows(command, self._version, context), command, self._version)
        self._cells: dict[RunStep | Version, CellSet] = {}  # By the step that made the table, if that is known.
        self._read_variables: set[RunStep] = set()
        self._steps: list[ExplainedStep] = []
        self._add_cells(self._version, self._column, make_rows(self._row_indexes))
        last_step = self._index.find_creating_step(self._version)
        ancestors = self._list_ancestors(last_step) if last_step else []
        for step in reversed(ancestors):
            self._trace_step(step)
        self._sources = self._list_sources(ancestors)

    def explain(self) -> Explanation:
        session, version = self._session, self._version
        (value,) = fetch_values(session.engine, session.get_table(version), self._column, self._row_indexes)
        sources = [describe_source(session, source) for source in self._sources]
        return Explanation(version, self._column, self._row_indexes[0] + 1, value, self._steps[::-1], sources)

    def build_source_table(self) -> MaterializedTable:
        """Return every source row, after its file, sheet and line."""
        return build_source_table(self._session, self._sources)

    def _list_ancestors(self, last_step: RunStep) -> list[RunStep]:
        """Return `last_step` and the steps that it depends on, each after its own dependencies."""
        dependencies: dict[RunStep, list[RunStep]] = {}
        stack = [last_step]
        while stack:
            if (step := stack.pop()) not in dependencies:
                parents = [*map(self._index.find_creating_step, step.inputs)]
                parents += [self._index.find_assigning_step(step, name) for name in step.record.variables_read]
                dependencies[step] = list(filter(None, parents))
                stack += dependencies[step]
        return _sort_steps(dependencies)

    def _add_cells(self, version: Version, column: CellColumn, rows: pl.DataFrame) -> None:
        add_cells(self._cells.setdefault(self._index.find_creating_step(version) or version, {}), column, rows)

    def _trace_step(self, step: RunStep) -> None:
        """Move the cells of the result of `step` to its inputs, and record what it did to them."""
        if step in self._read_variables:
            self._trace_assignment(step)
        elif not self._cells.get(step):
            return
        elif not step.inputs:
            self._steps.append(ExplainedStep(step.label))
        elif step.is_alias:
            for column, rows in self._cells.pop(step).items():
                self._add_cells(step.inputs[0], column, rows)
        else:
            self._trace_computation(step, self._cells.pop(step))

    def _trace_computation(self, step: RunStep, cells: CellSet) -> None:
        assert step.output is not None
        lineage = compute_step_lineage(self._session, step.output)
        calculations: list[Calculation | None] = []
        is_relevant, versions = not lineage.is_row_preserving, step.inputs
        for column, rows in cells.items():
            inputs = lineage.trace_cells(column, rows)
            for version, input_cells in zip(versions, inputs.cells, strict=True):
                for name, input_rows in input_cells.items():
                    self._add_cells(version, name, input_rows)
            if not isinstance(column, str):
                continue
            is_relevant |= inputs.is_computed or column not in inputs.cells[0]
            formula = find_column_formula(lineage.step, column, lineage.result.schema)
            # `Create the column B as A` has a formula, although its plan only copies a column.
            is_computed = inputs.is_computed or (formula is not None and column not in lineage.inputs[0].table.schema)
            if is_computed and formula:
                self._trace_constants(step, lineage.step, formula)
            if is_computed and len(calculations) < _MAX_CALCULATIONS:
                calculations.append(describe_calculation(lineage, column, rows["row"]))
        if is_relevant:
            shown = list(filter(None, calculations))
            shown_names = {operand.name for item in shown for operand in item.cells[0].operands}
            derivation = self._session.results.describe(step.output).derivation
            variables = [self._describe_variable(variable) for variable in derivation.variables] if derivation else []
            self._steps.append(
                ExplainedStep(step.label, shown, [item for item in variables if item.name not in shown_names])
            )

    def _trace_assignment(self, step: RunStep) -> None:
        sentence = parse_sentence(step.record.sentence)
        assert isinstance(sentence, ast.SetVariable) and step.record.variable
        self._trace_constants(step, sentence, sentence.value)
        if None in sentence.get_input_refs():
            self._add_summarized_cells(step.inputs[0], sentence.value)
        self._steps.append(ExplainedStep(step.label, variables=[self._describe_variable(step.record.variable)]))

    def _trace_constants(self, step: RunStep, sentence: ast.Step, formula: ast.Formula) -> None:
        """Follow the variables and the summaries of other datasets in `formula`, which are constants in the plan."""
        versions = dict(zip(sentence.get_input_refs(), step.inputs, strict=True))
        for summary in find_all(formula, ast.DatasetSummary):
            self._add_summarized_cells(versions[summary.dataset], summary.aggregate)
        for identifier in find_all(formula, ast.Identifier):
            name = find_name(identifier.name, step.record.variables_read)
            if name and (assignment := self._index.find_assigning_step(step, name)):
                self._read_variables.add(assignment)

    def _add_summarized_cells(self, version: Version, formula: ast.Formula) -> None:
        result = self._session.results.describe(version)
        columns: list[CellColumn] = [*iter_column_names(formula, result.schema)]
        for column in columns or [RowRole.COUNTED]:
            self._add_cells(version, column, clear_counts(make_rows(pl.int_range(result.row_count, eager=True))))

    def _describe_variable(self, variable: Variable) -> Operand:
        return Operand(quote_identifier(variable.name), [format_constant(self._session.engine, variable.to_constant())])

    def _list_sources(self, ancestors: list[RunStep]) -> list[SourceRows]:
        """Return the rows of the tables that were followed no further."""
        tables: list[tuple[Version, StepRecord | None, CellSet]] = [
            (version, None, cells) for version, cells in self._cells.items() if isinstance(version, Version)
        ]
        tables += [(step.output, step.record, self._cells.get(step, {})) for step in ancestors if step.output]
        schemas = {version: self._session.results.describe(version).schema for version, _, cells in tables if cells}
        number_names = {
            name
            for version, _, cells in tables
            for name in cells
            if isinstance(name, str) and schemas[version][name].is_number
        }
        sources = []
        for version, record, cells in tables:
            value_rows = [rows for name, rows in cells.items() if name is not RowRole.MATCHED]
            # Rows that were only matched are left out where they would add to a column that explains the value.
            if not cells or not (value_rows or number_names.isdisjoint(schemas[version])):
                continue
            rows = merge_rows(value_rows or list(cells.values())).with_columns(pl.col("count").clip(1))
            if not value_rows or rows["count"].sum() > max(MAX_GENERATED_ROWS, len(rows)):
                rows = make_rows(rows["row"])
            sources.append(SourceRows(version, record, rows, bool(value_rows)))
        return sources


def _sort_steps(dependencies: dict[RunStep, list[RunStep]]) -> list[RunStep]:
    """Return the steps in an order that respects `dependencies`, and the order of the steps of each run."""
    sorter = TopologicalSorter(dependencies)
    for earlier, later in pairwise(sorted(dependencies, key=lambda step: (step.run or 0, step.number))):
        if earlier.run == later.run:
            sorter.add(later, earlier)
    return list(sorter.static_order())


def _require_one_row(row_indexes: pl.Series, command: ast.Explain, version: Version) -> pl.Series:
    if len(row_indexes) == 1:
        return row_indexes
    row_numbers = [str(index + 1) for index in row_indexes.head(_MAX_LISTED_ROWS)]
    if command.condition is None:
        cause = f"{version} has {len(row_indexes):,} rows, and Explain takes one."
    else:
        listed = format_list(row_numbers) if len(row_numbers) == len(row_indexes) else ", ".join([*row_numbers, "…"])
        cause = f"{len(row_indexes):,} rows of {version} match (rows {listed}), and Explain takes one."
    sentence = ast.Explain(command.column, command.dataset, row_indexes[0] + 1).format_sentence(SourceFormatter())
    hint = f"Name one with `where`, or type: {sentence}"
    raise LadleError(cause, hint, at=command.condition, code=ErrorCode.INVALID_ARGUMENT)

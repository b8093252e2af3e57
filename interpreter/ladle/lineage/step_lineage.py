"""The lineage of one step: from its result's cells back to its inputs', and from its inputs' rows forward."""

from abc import ABC, abstractmethod
from typing import NamedTuple, override

import polars as pl
from msgspec.structs import replace

from ladle.compiler.context import CompileContext
from ladle.compiler.dispatch import evaluate_step
from ladle.lineage.cell_sets import CellColumn, CellSet, RowRole, add_cells, make_rows
from ladle.lineage.operands import Operand, find_aggregate_operands, find_formula_operands, find_window_operands
from ladle.lineage.plan_graph import PlanGraph, PlanRecorder, find_copied_name
from ladle.lineage.row_links import RowLinks, compute_row_links, map_rows
from ladle.plan.expressions import Column
from ladle.plan.operators import Aggregate, MaterializedTable, Plan, Project, Unpivot, Window
from ladle.runtime.session import Session
from ladle.runtime.verification import verify_table
from ladle.storage.records import Version
from ladle_grammar import ast
from ladle_grammar.parser import parse_sentence


class CellInputs(NamedTuple):
    """What some cells of one column of a step's result were made from."""

    cells: list[CellSet]  # For each input of the step.
    is_computed: bool = False  # False if the values are copies.


class RowOutputs(NamedTuple):
    """Where some rows of one input of a step went."""

    links: pl.DataFrame  # The input's index `origin` and the result's index `row` of each linked pair.
    dropping_operator: Plan | None = None  # The first operator that left out one of the rows.


class StepLineage(ABC):
    """`context` and `step` are those with which the step ran again."""

    def __init__(self, step: ast.Step, context: CompileContext, result: MaterializedTable) -> None:
        self.step, self.context, self.result = step, context, result
        self.inputs = [context.inputs[ref] for ref in step.get_input_refs()]

    @property
    @abstractmethod
    def is_row_preserving(self) -> bool:
        """Whether the result has the rows of one input, in their order."""

    @abstractmethod
    def trace_cells(self, column: CellColumn, rows: pl.DataFrame) -> CellInputs:
        """Follow the cells `rows` of the result's `column` back."""

    @abstractmethod
    def trace_rows(self, input_index: int, row_indexes: pl.Series) -> RowOutputs | None:
        """Follow rows of one input forward. Return None if the step reads that input, but takes no rows from it."""


def compute_step_lineage(session: Session, version: Version) -> StepLineage:
    """Run again the step that computed `version`, verify its result, and return its lineage."""
    expected = session.results.describe(version)
    assert expected.derivation, f"{version} is an input"
    step = parse_sentence(expected.derivation.sentence)
    assert isinstance(step, ast.Step)
    if isinstance(step, ast.Join | ast.CrossJoin) and step.left == step.right:  # Tell the sides of a self-join apart.
        step = replace(step, right=replace(step.right, version=0))
    datasets = map(session.results.get_dataset, expected.derivation.inputs)
    inputs = {  # Each table is a copy, so that its identity is that of one input.
        ref: dataset._replace(table=replace(dataset.table))
        for ref, dataset in zip(step.get_input_refs(), datasets, strict=True)
    }
    variables = {variable.name: variable.to_constant() for variable in expected.derivation.variables}
    context = CompileContext(session.engine, inputs, variables)
    recorder = PlanRecorder([dataset.table for dataset in inputs.values()])
    with context.engine.observe_materializations(recorder.add_table):
        result = evaluate_step(step, context)
    verify_table(context.engine, result, expected, str(version))
    if isinstance(step, ast.Transpose):
        return _TransposeLineage(step, context, result)
    return _PlanLineage(step, context, result, PlanGraph(result, recorder))


class _PlanLineage(StepLineage):
    def __init__(self, step: ast.Step, context: CompileContext, result: MaterializedTable, graph: PlanGraph) -> None:
        super().__init__(step, context, result)
        self._graph, self._engine = graph, context.engine
        self._links: dict[Plan, list[RowLinks]] = {}

    @property
    @override
    def is_row_preserving(self) -> bool:
        return self._graph.is_row_preserving(self._graph.root)

    @override
    def trace_cells(self, column: CellColumn, rows: pl.DataFrame) -> CellInputs:
        graph, is_computed = self._graph, False
        cells: dict[Plan, CellSet] = {graph.root: {column: rows}}
        for operator in reversed(graph.operators):
            if not graph.children[operator]:
                continue
            for name, output_rows in cells.pop(operator, {}).items():
                operands = self._find_computed_operands(operator, name, output_rows)
                if operands is None:
                    self._add_copied_cells(cells, operator, name, output_rows)
                    continue
                is_computed = True
                input_cells = cells.setdefault(graph.children[operator][0], {})
                for input_name, input_rows in operands:
                    add_cells(input_cells, input_name, input_rows)
        # A dataset that a step names twice is one table, whose cells belong to its first position.
        return CellInputs([cells.pop(dataset.table, {}) for dataset in self.inputs], is_computed)

    def _find_computed_operands(self, operator: Plan, name: CellColumn, rows: pl.DataFrame) -> list[Operand] | None:
        """Return the input cells that `operator` computes these cells from, or None if it passes them through."""
        engine = self._engine
        if not isinstance(name, str):
            return None
        match operator:
            case Project(child, columns):
                if isinstance(expr := columns[name], Column):
                    return None
                return find_formula_operands(engine, child, expr, rows) or [(RowRole.MATCHED, rows)]
            case Window(_, calls) if name in calls:
                return find_window_operands(engine, operator, calls[name], rows) or [(RowRole.MATCHED, rows)]
            case Aggregate(child, _, calls) if name in calls:
                return find_aggregate_operands(engine, child, calls[name], self._map_to_input(operator, 0, rows))
            case Unpivot(_, columns, name_column, value_column) if name in (name_column, value_column):
                parts = rows.with_columns(index=pl.col("row") % len(columns), row=pl.col("row") // len(columns))
                return [
                    (columns[index] if name == value_column else RowRole.MATCHED, part)
                    for (index,), part in parts.partition_by("index", as_dict=True, include_key=False).items()
                ]
        return None

    def _add_copied_cells(
        self, cells: dict[Plan, CellSet], operator: Plan, name: CellColumn, rows: pl.DataFrame
    ) -> None:
        if name is RowRole.MATCHED and isinstance(operator, Aggregate):
            return  # The rows of a summary are no source of a value that it did not supply.
        for index, child in self._graph.iter_row_inputs(operator):
            input_name = name
            if isinstance(name, str):
                input_name = find_copied_name(operator, index, name) or RowRole.MATCHED
            add_cells(cells.setdefault(child, {}), input_name, self._map_to_input(operator, index, rows))

    def _map_to_input(self, operator: Plan, input_index: int, rows: pl.DataFrame) -> pl.DataFrame:
        return map_rows(rows, self._get_links(operator)[input_index], "input")

    @override
    def trace_rows(self, input_index: int, row_indexes: pl.Series) -> RowOutputs | None:
        graph, dropping_operator = self._graph, None
        links: dict[Plan, pl.DataFrame] = {
            self.inputs[input_index].table: pl.DataFrame({"origin": row_indexes, "row": row_indexes})
        }
        for operator in graph.list_operators_above(self.inputs[input_index].table):
            inputs = [(index, links[child]) for index, child in graph.iter_row_inputs(operator) if child in links]
            outputs = [map_rows(rows, self._get_links(operator)[index], "output") for index, rows in inputs]
            links[operator] = outputs[0] if len(outputs) == 1 else pl.concat(outputs).unique()
            is_dropping = outputs[0] is not inputs[0][1] and links[operator]["origin"].n_unique() < len(row_indexes)
            if dropping_operator is None and is_dropping:
                dropping_operator = operator
        return RowOutputs(links[graph.root], dropping_operator) if graph.root in links else None

    def _get_links(self, operator: Plan) -> list[RowLinks]:
        if operator not in self._links:
            self._links[operator] = compute_row_links(self._engine, operator)
        return self._links[operator]


class _TransposeLineage(StepLineage):
    """`Transpose` is the one step that moves cells outside the engine, so it has no plan to rewrite."""

    @property
    @override
    def is_row_preserving(self) -> bool:
        return False

    @override
    def trace_cells(self, column: CellColumn, rows: pl.DataFrame) -> CellInputs:
        label_name, *value_names = self.context.table.schema
        if column == label_name or not isinstance(column, str):
            all_rows = make_rows(pl.int_range(self.context.table.row_count, eager=True))
            return CellInputs([{RowRole.MATCHED: all_rows} if all_rows.height else {}])
        input_row = list(self.result.schema).index(column) - 1
        return CellInputs(
            [{value_names[row]: pl.DataFrame({"row": input_row, "count": count}) for row, count in rows.iter_rows()}]
        )

    @override
    def trace_rows(self, input_index: int, row_indexes: pl.Series) -> RowOutputs:
        return RowOutputs(
            row_indexes.to_frame("origin").join(pl.select(row=pl.int_range(self.result.row_count)), how="cross")
        )

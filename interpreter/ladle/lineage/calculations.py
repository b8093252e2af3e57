"""Shows how a step computed some cells: its formula, and the values of the operands."""

import polars as pl

from ladle.compiler.context import CompileContext, InputDataset
from ladle.compiler.dataset_summaries import evaluate_variable
from ladle.compiler.dispatch import evaluate_step
from ladle.compiler.literals import evaluate_constant
from ladle.engines.base import Engine
from ladle.lineage.answers import CalculatedCell, Calculation, Operand
from ladle.lineage.cell_sets import make_rows
from ladle.lineage.formulas import FormulaPart, build_summary_step, find_column_formula, list_formula_parts
from ladle.lineage.row_selection import fetch_values
from ladle.lineage.step_lineage import StepLineage
from ladle.plan.expressions import Expr
from ladle.plan.names import find_name, quote_identifier
from ladle.redaction import redact_passwords
from ladle.rendering.rows import format_cell, to_display_text
from ladle_grammar import ast
from ladle_grammar.formatter.expressions import SourceFormatter

_MAX_CELLS = 3
_MAX_OPERAND_VALUES = 5
_MAX_OPERANDS = 20


def describe_calculation(lineage: StepLineage, column: str, row_indexes: pl.Series) -> Calculation | None:
    """Describe the first of the computed cells `row_indexes` of `column`. Return None if they look unchanged."""
    first_rows = row_indexes.head(_MAX_CELLS)
    formula = find_column_formula(lineage.step, column, lineage.result.schema)
    operands: list[list[Operand]] = [[] for _ in first_rows]
    if formula is None or isinstance(formula, ast.AggregateFormula):
        operands = [_trace_operands(lineage, column, row_index) for row_index in first_rows]
    for part in _list_shown_parts(lineage, formula):
        for cell_operands, value in zip(operands, _evaluate_part(lineage, part, column, first_rows), strict=True):
            cell_operands.append(Operand(format_formula(part), [value]))
    values = fetch_values(lineage.context.engine, lineage.result, column, first_rows)
    cells = list(map(CalculatedCell, first_rows + 1, values, operands, strict=True))
    if formula is None and all(cell.operands == [Operand(quote_identifier(column), [cell.value])] for cell in cells):
        return None
    return Calculation(column, None if formula is None else format_formula(formula), cells, len(row_indexes))


def format_formula(formula: ast.Formula) -> str:
    return SourceFormatter(bracket_keywords=False).format_formula(formula)


def format_constant(engine: Engine, value: Expr) -> str | None:
    text = format_cell(evaluate_constant(engine, to_display_text(value)).value)
    return text and redact_passwords(text)


def _list_shown_parts(lineage: StepLineage, formula: ast.Formula | None) -> list[FormulaPart]:
    if formula is None or isinstance(formula, ast.AggregateFormula):
        return []
    context = lineage.context
    # Outside its summaries, the formula of a group reads only keys, whose rows are not those of the result.
    return [
        part
        for part in list_formula_parts(formula)
        if not isinstance(part, ast.Identifier)
        or (
            lineage.is_row_preserving
            if find_name(part.name, context.table.schema)
            else find_name(part.name, context.variables)
        )
    ]


def _evaluate_part(lineage: StepLineage, part: FormulaPart, column: str, row_indexes: pl.Series) -> list[str | None]:
    context, engine = lineage.context, lineage.context.engine
    if isinstance(part, ast.AggregateFormula):
        table = evaluate_step(build_summary_step(lineage.step, part, column), context)
        return fetch_values(engine, table, column, row_indexes)
    if isinstance(part, ast.Identifier) and (name := find_name(part.name, context.table.schema)):
        return fetch_values(engine, context.table, name, row_indexes)
    other_inputs: dict[ast.DatasetRef | None, InputDataset] = {
        ref: dataset for ref, dataset in context.inputs.items() if ref
    }
    constant = evaluate_variable(part, CompileContext(engine, other_inputs, context.variables))
    return [format_constant(engine, constant)] * len(row_indexes)


def _trace_operands(lineage: StepLineage, column: str, row_index: int) -> list[Operand]:
    """Return the input cells that one cell is computed from, by column."""
    input_cells = lineage.trace_cells(column, make_rows(pl.Series([row_index]))).cells
    has_several_inputs = sum(any(isinstance(name, str) for name in cells) for cells in input_cells) > 1
    operands = []
    for dataset, cells in zip(lineage.inputs, input_cells, strict=True):
        for name in [name for name in dataset.table.schema if name in cells][:_MAX_OPERANDS]:
            rows = cells[name]["row"]
            values = fetch_values(lineage.context.engine, dataset.table, name, rows.head(_MAX_OPERAND_VALUES))
            suffix = f" of {quote_identifier(dataset.name)}" if has_several_inputs else ""
            operands.append(Operand(quote_identifier(name) + suffix, values, len(rows)))
    return operands

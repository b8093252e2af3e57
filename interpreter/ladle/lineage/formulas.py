"""The formula with which a step computes a column, and the parts of it that have values of their own."""

from collections.abc import Iterator

from msgspec.structs import replace

from ladle.plan.names import find_name
from ladle.plan.types import Schema
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all, rewrite_nodes

type FormulaPart = ast.Identifier | ast.AggregateFormula | ast.DatasetSummary


def find_column_formula(step: ast.Step, column: str, result_schema: Schema) -> ast.Formula | None:
    """Return the formula of the computed `column`, or None if the sentence of `step` has none for it."""
    match step:
        case ast.CreateColumn():
            return step.formula
        case ast.SetColumns():
            parts = {"value": ast.Identifier(column), "name": ast.TextLiteral(column)}
            step = rewrite_nodes(step, ast.EachColumn, lambda placeholder: parts[placeholder.part])
            if step.condition is None:
                return step.formula
            return ast.Conditional(step.condition, step.formula, ast.Identifier(column))
        case ast.Compute():
            outputs = dict(zip(reversed(result_schema), reversed(step.outputs), strict=False))
            return outputs[column].formula if column in outputs else None
        case ast.Pivot() if list(result_schema).index(column) >= len(step.for_each):
            return step.value
    return None


def list_formula_parts(formula: ast.Formula) -> list[FormulaPart]:
    """Return the distinct names and summaries of `formula` that are not inside a summary, in order."""
    parts: dict[FormulaPart, None] = {}
    part_types = (ast.Identifier, ast.AggregateFormula, ast.DatasetSummary)
    rewrite_nodes(formula, part_types, parts.setdefault)  # type: ignore[arg-type]
    return list(parts)


def build_summary_step(step: ast.Step, summary: ast.AggregateFormula, column: str) -> ast.Step:
    """Return a step that has the rows of `step`, and `summary` in place of the formula of `column`."""
    match step:
        case ast.Compute():
            return replace(step, outputs=(ast.OutputColumn(summary, column),))
        case ast.Pivot():
            return replace(step, value=summary)
    assert isinstance(step, ast.CreateColumn | ast.SetColumns)
    return ast.CreateColumn(column, summary, step.for_each, step.order, step.ignore_case)


def iter_column_names(formula: ast.Formula, schema: Schema) -> Iterator[str]:
    """Yield the columns of `schema` that `formula` names outside its summaries of other datasets."""
    own_formula = rewrite_nodes(formula, ast.DatasetSummary, lambda _: ast.MissingLiteral())
    return filter(None, (find_name(node.name, schema) for node in find_all(own_formula, ast.Identifier)))

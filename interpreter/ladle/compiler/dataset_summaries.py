"""Summaries that are one value for a whole step: those of another dataset, and those that a variable takes."""

from ladle.compiler.aggregate_expressions import compile_group_aggregate
from ladle.compiler.context import CompileContext, InputDataset
from ladle.compiler.expressions import EvaluatedSummary, ExpressionCompiler
from ladle.compiler.literals import evaluate_constant, make_single_row_table
from ladle.compiler.row_scope import RowScope
from ladle.plan.expressions import Constant
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.expressions import DatasetSummary, Formula
from ladle_grammar.ast.traversal import find_all, rewrite_nodes
from ladle_grammar.formatter.expressions import SourceFormatter


def evaluate_dataset_summaries[N: Node](node: N, context: CompileContext) -> N:
    """Return `node` with each `DatasetSummary` replaced by its value."""

    def evaluate_summary(summary: DatasetSummary) -> EvaluatedSummary:
        aggregate = evaluate_dataset_summaries(summary.aggregate, context)
        constant = _aggregate_dataset(aggregate, context.inputs[summary.dataset], context)
        return EvaluatedSummary(SourceFormatter(bracket_keywords=False).format_formula(summary), constant)

    return rewrite_nodes(node, DatasetSummary, evaluate_summary) if any(find_all(node, DatasetSummary)) else node


def evaluate_variable(formula: Formula, context: CompileContext) -> Constant:
    """Return the value of `formula`. If `context` has a current dataset, the formula summarizes that."""
    formula = evaluate_dataset_summaries(formula, context)
    if None in context.inputs:
        return _aggregate_dataset(formula, context.current, context)
    compiler = ExpressionCompiler({}, context.variables, scope=RowScope(context.engine, make_single_row_table))
    return evaluate_constant(context.engine, compiler.compile_value(formula))


def _aggregate_dataset(formula: Formula, dataset: InputDataset, context: CompileContext) -> Constant:
    dataset_context = CompileContext(context.engine, {None: dataset}, context.variables)
    _, aggregate = compile_group_aggregate(formula, (), dataset_context)
    (value,) = context.engine.compute_aggregates(dataset.table, aggregate)
    return Constant(value, aggregate.type)

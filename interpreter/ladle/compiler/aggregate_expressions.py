"""Compiles formulas that have one value for each group of rows."""

from msgspec.structs import replace

from ladle.compiler.context import CompileContext
from ladle.compiler.expressions import EvaluatedSummary
from ladle.compiler.list_limit import check_planned_lists
from ladle.compiler.summaries import WINDOW_KINDS
from ladle.compiler.windows import create_expression_compiler
from ladle.errors import ErrorCode, LadleError
from ladle.plan.expressions import Expr
from ladle.plan.names import find_name, quote_identifier
from ladle_grammar.ast.expressions import (
    AggregateFormula,
    BinaryOperation,
    Formula,
    Identifier,
    MissingLiteral,
    remove_unpadded_calls,
)
from ladle_grammar.ast.traversal import find_all, rewrite_nodes
from ladle_grammar.formatter.expressions import SourceFormatter


def is_group_aggregate(formula: Formula, keys: tuple[str, ...], context: CompileContext) -> bool:
    """Return whether `formula` contains an aggregate and has a single value for each group of `keys`."""
    aggregates = list(find_all(formula, AggregateFormula))
    if not (aggregates or any(find_all(formula, EvaluatedSummary))) or any(map(_needs_window, aggregates)):
        return False
    return not _find_ungrouped_columns(formula, keys, context)


def compile_group_aggregate(formula: Formula, keys: tuple[str, ...], context: CompileContext) -> tuple[Formula, Expr]:
    """Compile `formula` for groups of `keys`. Return it as `_widen_aggregate_operand` reads it, and its expression."""
    compiler = create_expression_compiler(context)
    value = compiler.compile_value(formula)  # Name and type errors take precedence.
    if _find_ungrouped_columns(formula, keys, context):
        bare_formula = remove_unpadded_calls(formula)
        compiler.pads_decimals = bare_formula == formula
        formula = _widen_aggregate_operand(bare_formula)
        value = compiler.compile_value(formula)
    if ungrouped_names := _find_ungrouped_columns(formula, keys, context):
        name = ungrouped_names[0]
        raise LadleError(
            f"{quote_identifier(name)} has a value in each row, and this step needs one for each group.",
            f"Say how to combine them, as in: the sum of {quote_identifier(name)}",
            "For a value in each row, use: Create the column … as …",
            at=name,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    aggregates = list(find_all(formula, AggregateFormula))
    for aggregate in aggregates:
        if _needs_window(aggregate):
            subject = f"The {aggregate.kind}" if aggregate.kind in WINDOW_KINDS else "A summary of a summary"
            raise LadleError(
                f"{subject} has a value in each row, and this step needs one for each group.",
                "Make it in a step of its own, with Create.",
                at=aggregate,
                code=ErrorCode.INVALID_ARGUMENT,
            )
    if not aggregates and not any(find_all(formula, EvaluatedSummary)):
        raise LadleError(
            f"The formula {_format_formula(formula)} contains no summary.",
            "For example: the sum of Amount, the count of rows",
            at=formula,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    check_planned_lists([value], keys, context)
    return formula, value


def derive_column_name(formula: Formula, context: CompileContext) -> str:
    """Return the default name of the column that `formula` computes, such as `Sum of Amount`."""
    formula = remove_unpadded_calls(formula)
    match formula:
        case AggregateFormula("percentile" | "most common"):
            pass
        case AggregateFormula(kind, None):
            return kind.capitalize()
        case AggregateFormula(kind, Identifier(name)):
            return f"{kind.capitalize()} of {find_name(name, context.table.schema) or name}"
        case AggregateFormula(kind, operand) if operand is not None:
            return f"{kind.capitalize()} of {_format_formula(operand)}"
    text = _format_formula(formula).removeprefix("the ")
    return text[0].upper() + text[1:]


def _format_formula(formula: Formula) -> str:
    return SourceFormatter(bracket_keywords=False).format_formula(formula)


def _needs_window(aggregate: AggregateFormula) -> bool:
    """Return whether `aggregate` is a window function or contains another aggregate."""
    return aggregate.kind in WINDOW_KINDS or any(find_all(aggregate.operand, AggregateFormula))


def _find_ungrouped_columns(formula: Formula, keys: tuple[str, ...], context: CompileContext) -> list[str]:
    """Return the column names in `formula` that are neither inside an aggregate nor in `keys`."""
    without_aggregates = rewrite_nodes(formula, AggregateFormula, lambda _: MissingLiteral())
    names = (identifier.name for identifier in find_all(without_aggregates, Identifier))
    return [name for name in names if find_name(name, context.table.schema) not in (None, *keys)]


def _widen_aggregate_operand(formula: Formula) -> Formula:
    """Rewrite `(the sum of Price) * Quantity` as `the sum of (Price * Quantity)`.

    This applies only if the leftmost operand of `formula` is its only aggregate.
    """
    leftmost = formula
    while isinstance(leftmost, BinaryOperation):
        leftmost = leftmost.left
    if not isinstance(leftmost, AggregateFormula) or leftmost.operand is None:
        return formula
    if len(list(find_all(formula, AggregateFormula))) > 1:
        return formula
    operand = rewrite_nodes(formula, AggregateFormula, lambda aggregate: aggregate.operand)
    return replace(leftmost, operand=operand)

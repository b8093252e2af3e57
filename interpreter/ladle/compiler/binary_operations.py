"""Compiles the binary operators of formulas: arithmetic, comparisons, text predicates, `and` and `or`."""

from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from ladle.compiler.arguments import Argument, coerce_temporal_literals, prepare_comparison
from ladle.compiler.decimal_padding import keep_two_decimals
from ladle.errors import LadleError
from ladle.plan import arithmetic, predicates, temporal
from ladle.plan.expressions import (
    Expr,
    Op,
    make_is_not_null,
    make_is_null,
    make_predicate,
)
from ladle.plan.types import TypeKind
from ladle_grammar.ast import expressions as ast


class OperandCompiler(Protocol):
    """The part of `ExpressionCompiler` that an operator uses."""

    pads_decimals: bool

    def compile_operand(self, formula: ast.Formula) -> Argument: ...

    def compile_boolean(self, formula: ast.Formula) -> Expr: ...

    def restrict_scope(self, condition: Expr) -> AbstractContextManager[None]: ...

    def reject_quoted_column(self, formula: ast.Formula) -> None: ...


class _Comparison(NamedTuple):
    op: Op
    swaps_operands: bool = False
    is_negated: bool = False


_COMPARISONS = {
    **dict.fromkeys(("=", "is"), _Comparison(Op.EQUAL)),
    **dict.fromkeys(("!=", "is not"), _Comparison(Op.EQUAL, is_negated=True)),
    **dict.fromkeys(("<", "is less than", "is before"), _Comparison(Op.LESS)),
    **dict.fromkeys((">", "is greater than", "is after"), _Comparison(Op.LESS, swaps_operands=True)),
    **dict.fromkeys(("<=", "is at most"), _Comparison(Op.LESS_OR_EQUAL)),
    **dict.fromkeys((">=", "is at least"), _Comparison(Op.LESS_OR_EQUAL, swaps_operands=True)),
}
# Keyed by the verb stem, which an operator shares with its negation: `contains` and `does not contain`.
_TEXT_PREDICATES = {"contain": Op.CONTAINS, "start": Op.STARTS_WITH, "end": Op.ENDS_WITH, "match": Op.MATCHES}


def compile_binary_operation(formula: ast.BinaryOperation, compiler: OperandCompiler) -> Expr:
    if formula.operator in ("+", "-", "*", "/"):
        return _compile_arithmetic(formula, compiler)
    compiler.reject_quoted_column(formula)
    if formula.operator in ("and", "or"):
        left = compiler.compile_boolean(formula.left)
        with compiler.restrict_scope(left if formula.operator == "and" else predicates.negate_condition(left)):
            operands = [left, compiler.compile_boolean(formula.right)]
        combine = predicates.build_conjunction if formula.operator == "and" else predicates.build_disjunction
        return combine(operands)
    if formula.operator in _COMPARISONS:
        return _compile_comparison(formula, compiler)
    return _compile_text_predicate(formula, compiler)


def _compile_comparison(formula: ast.BinaryOperation, compiler: OperandCompiler) -> Expr:
    op, swaps_operands, is_negated = _COMPARISONS[formula.operator]
    if op is Op.EQUAL and formula.right in (ast.TextLiteral(""), ast.MissingLiteral()):
        operand = compiler.compile_operand(formula.left).expr
        return make_is_not_null(operand) if is_negated else make_is_null(operand)
    left, right = prepare_comparison(compiler.compile_operand(formula.left), compiler.compile_operand(formula.right))
    if swaps_operands:
        left, right = right, left
    condition = predicates.build_comparison(op, left, right)
    return predicates.negate_condition(condition) if is_negated else condition


def _compile_text_predicate(formula: ast.BinaryOperation, compiler: OperandCompiler) -> Expr:
    operator = formula.operator
    subject, pattern = compiler.compile_operand(formula.left), compiler.compile_operand(formula.right)
    op = next(op for stem, op in _TEXT_PREDICATES.items() if stem in operator)
    text = subject.coerce_to_text(operator)
    if op is Op.MATCHES:
        regex, _ = pattern.require_regex(operator)
        predicate = make_predicate(op, text, option=regex)
    else:
        substring = pattern.coerce_to_text(operator)
        predicate = make_predicate(op, subject.normalize_case(text), pattern.normalize_case(substring))
    condition = predicates.coalesce_to_false(predicate)
    return predicates.negate_condition(condition) if operator.startswith("does not") else condition


def _compile_arithmetic(formula: ast.BinaryOperation, compiler: OperandCompiler) -> Expr:
    operator, left_formula, right_formula = formula.operator, formula.left, formula.right
    is_additive = operator in ("+", "-")
    if operator == "+" and isinstance(left_formula, ast.Duration):
        left_formula, right_formula = right_formula, left_formula
    left = compiler.compile_operand(left_formula)
    if is_additive and isinstance(right_formula, ast.Duration):
        unit = right_formula.unit
        amount = compiler.compile_operand(right_formula.amount).require_number(f"{unit}s")
        start = left.require_temporal(f"{operator} {unit}s", allow_time=True)
        return temporal.add_interval(start, _apply_sign(operator, amount), unit)

    left, right = coerce_temporal_literals([left, compiler.compile_operand(right_formula)])
    match operator, left.type.kind, right.type.kind:
        case "+", TypeKind.DATE, TypeKind.TIME:
            return temporal.combine_date_and_time(left.expr, right.expr)
        case "+" | "-", TypeKind.DATE, TypeKind.INTEGER:
            return temporal.add_interval(left.expr, _apply_sign(operator, right.expr), "day")
        case "-", TypeKind.DATE, TypeKind.DATE:
            return temporal.count_days_between(right.expr, left.expr)

    numbers = left.require_number(operator), right.require_number(operator)
    try:
        if is_additive:
            result = arithmetic.add_numbers(*numbers, Op.ADD if operator == "+" else Op.SUBTRACT)
            return keep_two_decimals(result, numbers) if compiler.pads_decimals else result
        return arithmetic.multiply_numbers(*numbers) if operator == "*" else arithmetic.divide_numbers(*numbers)
    except LadleError as error:
        error.at = (left_formula, right_formula)
        raise


def _apply_sign(operator: str, amount: Expr) -> Expr:
    return amount if operator == "+" else arithmetic.negate_number(amount)

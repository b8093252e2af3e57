"""`Replace`: substrings, or whole values."""

from collections.abc import Sequence

from ladle.compiler.arguments import Argument, prepare_comparison
from ladle.compiler.column_updates import (
    ColumnUpdate,
    apply_text_updates,
    apply_updates,
    cast_with_column,
    is_compatible,
    resolve_target_columns,
    to_argument,
)
from ladle.compiler.context import CompileContext
from ladle.compiler.registry import compile_step
from ladle.compiler.windows import create_expression_compiler
from ladle.errors import ErrorCode, LadleError
from ladle.plan.expressions import Column, Expr, Op, make_call, make_if, make_is_null
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Plan
from ladle.plan.predicates import build_comparison, build_disjunction
from ladle.plan.text_patterns import replace_substring
from ladle.plan.types import TypeKind
from ladle.suggestions import suggest_prior_step
from ladle_grammar import ast
from ladle_grammar.ast.expressions import (
    Formula,
    Identifier,
    MissingLiteral,
    TextLiteral,
    UnaryOperation,
    UnquotedLiteral,
)
from ladle_grammar.formatter.expressions import SourceFormatter

_MISSING_LITERALS = (MissingLiteral(), TextLiteral(""))


@compile_step.register
def compile_replace(step: ast.Replace, context: CompileContext) -> Plan:
    if isinstance(step.old, TextLiteral) and step.old.value and not step.whole and step.new != MissingLiteral():
        return _replace_substrings(step, step.old.value, context)
    replacements = (ast.Replacement((step.old,), step.new),)
    return compile_replace_values(ast.ReplaceValues(replacements, step.columns, step.ignore_case), context)


@compile_step.register
def compile_replace_values(step: ast.ReplaceValues, context: CompileContext) -> Plan:
    _reject_repeated_values(step)
    compiler = create_expression_compiler(context, step.ignore_case)
    updates: dict[str, ColumnUpdate] = {}
    for column in resolve_target_columns(step.columns, context):
        conditions, new_values = [], []
        for replacement in step.replacements:
            old_values = [
                value
                for value in replacement.old_values
                if step.columns
                or value in _MISSING_LITERALS
                or (column.type.kind is not TypeKind.NONE and is_compatible(column, compiler.compile_argument(value)))
            ]
            if old_values:
                conditions.append(build_value_match(column, old_values, context, step.ignore_case))
                new_values.append(compiler.compile_argument(replacement.new_value))
        if conditions:
            current_value, *new_exprs = cast_with_column(column, new_values, context)
            first, *rest = map(make_if, conditions, new_exprs, strict=True)
            new_value = make_call(Op.COALESCE, first, *rest) if rest else new_exprs[0]
            is_match = build_disjunction(conditions)
            updates[column.name] = ColumnUpdate(is_match, make_if(is_match, new_value, current_value))
    return apply_updates(context, context.table, updates, "Replaced")


def build_value_match(column: Column, literals: Sequence[Formula], context: CompileContext, ignore_case: bool) -> Expr:
    """Return the condition that `column` equals one of `literals`. In a text column, -99 means "-99"."""
    compiler = create_expression_compiler(context, ignore_case)
    conditions: list[Expr] = []
    for literal in literals:
        if literal in _MISSING_LITERALS:
            conditions.append(make_is_null(column))
            continue
        is_text = column.type.kind is TypeKind.TEXT and _is_unquoted_literal(literal)
        value = compiler.compile_argument(TextLiteral(_get_literal_text(literal)) if is_text else literal)
        conditions.append(build_comparison(Op.EQUAL, *prepare_comparison(to_argument(column, ignore_case), value)))
    return build_disjunction(conditions)


def _reject_repeated_values(step: ast.ReplaceValues) -> None:
    """Raise if one old value has two different replacements."""
    new_values: dict[str, Formula] = {}
    for replacement in step.replacements:
        for old_value in replacement.old_values:
            text = SourceFormatter().format_formula(old_value)
            key = text.upper() if step.ignore_case else text
            if new_values.setdefault(key, replacement.new_value) != replacement.new_value:
                cause = f"The value {text} has two different replacements."
                raise LadleError(cause, "Keep one of them.", at=old_value, code=ErrorCode.INVALID_ARGUMENT)


def _replace_substrings(step: ast.Replace, old_text: str, context: CompileContext) -> Plan:
    new_text = _get_literal_text(step.new)
    columns = resolve_target_columns(step.columns, context)
    # Only a column that the step names must be text. If it names none, other columns are skipped.
    for source_name, column in zip(step.columns, columns, strict=False):
        if column.type.kind not in (TypeKind.TEXT, TypeKind.NONE):
            raise Argument(Identifier(source_name), column).make_type_error(
                "replacing a part needs text",
                f"For whole values: Replace the value 0 with 1 in {quote_identifier(column.name)}",
                suggest_prior_step("Or first: {}", f"Convert {quote_identifier(column.name)} to text"),
            )
    values = {
        column.name: replace_substring(column, old_text, new_text, step.ignore_case)
        for column in columns
        if column.type.kind is TypeKind.TEXT
    }
    return apply_text_updates(context, values, "Changed", only_shortens=not new_text)


def _is_unquoted_literal(formula: Formula) -> bool:
    return isinstance(formula.operand if isinstance(formula, UnaryOperation) else formula, UnquotedLiteral)


def _get_literal_text(literal: Formula) -> str:
    """Return `literal` as it was typed, without quotes."""
    match literal:
        case TextLiteral(text) | UnquotedLiteral(text):
            return str(text)
        case UnaryOperation("-", UnquotedLiteral(text)):
            return f"-{text}"
    raise LadleError("Put the new text in quotes.", at=literal, code=ErrorCode.INVALID_ARGUMENT)

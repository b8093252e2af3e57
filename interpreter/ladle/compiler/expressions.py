"""Compiles formulas and conditions to typed expressions. Each formula node has a registered compile function."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from functools import singledispatch

from ladle.compiler.arguments import Argument, prepare_comparison, unify_branches
from ladle.compiler.binary_operations import compile_binary_operation
from ladle.compiler.decimal_padding import keep_two_decimals, pad_function_result
from ladle.compiler.literals import parse_unquoted_literal
from ladle.compiler.registry import require_registered
from ladle.compiler.row_scope import RowScope
from ladle.compiler.summaries import SummaryOptions, compile_summary
from ladle.errors import ErrorCode, LadleError, raise_errors
from ladle.plan import arithmetic, predicates
from ladle.plan.expressions import (
    AggregateCall,
    Call,
    Column,
    Constant,
    Expr,
    Op,
    make_if,
    make_is_not_null,
    make_is_null,
    make_null,
    make_text,
)
from ladle.plan.names import find_name, make_unknown_name_error, quote_identifier
from ladle.plan.types import TEXT, Schema, TypeKind
from ladle.suggestions import suggest_replacement
from ladle_grammar.ast import expressions as ast
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.formatter.expressions import SourceFormatter, quote_text

_MAX_EXPRESSION_NODES = 200_000


class EvaluatedSummary(ast.UnquotedLiteral, frozen=True):
    """The value that replaces a `DatasetSummary` before its step is compiled. `text` is the summary's formula."""

    constant: Constant


class ExpressionCompiler:
    """Compiles formulas whose identifiers refer to the columns in `schema` and to `variables`.

    `row_count`, if known, bounds the number of digits in a sum. Steps call `compile_value`, `compile_argument` and
    `compile_condition`, which first report all unknown names. The compile functions of formula nodes recurse through
    `compile_operand` and `compile_boolean`, which assume that the names are valid.
    """

    def __init__(
        self,
        schema: Schema,
        variables: Mapping[str, Constant],
        ignore_case: bool = False,
        row_count: int | None = None,
        scope: RowScope | None = None,
    ) -> None:
        self.schema = schema
        self.variables = variables
        self.ignore_case = ignore_case
        self.row_count = row_count
        self.scope = scope
        self.tie_breakers: tuple[tuple[Expr, bool], ...] = ()  # For ranks: (column, descending) pairs.
        self.pads_decimals = True  # See `decimal_padding`.
        # Keyed by `id(expr)`. The entry keeps `expr` alive, so that its id is not reused.
        self._node_counts: dict[int, tuple[Expr, int]] = {}

    def compile_value(self, formula: ast.Formula) -> Expr:
        return self.compile_argument(formula).expr

    def compile_argument(self, formula: ast.Formula) -> Argument:
        raise_errors(self.find_unknown_names(formula))
        return self.compile_operand(formula)

    def compile_condition(self, formula: ast.Formula) -> Expr:
        """Compile a boolean `formula`, which must contain a column or an aggregate. The result is never missing."""
        raise_errors(self.find_unknown_names(formula))
        has_column = any(find_name(identifier.name, self.schema) for identifier in find_all(formula, ast.Identifier))
        if (
            not has_column
            and not any(find_all(formula, ast.AggregateFormula))
            and not any(find_all(formula, EvaluatedSummary))
        ):
            self._reject_quoted_names(formula, "This condition names no column.")
            cause = "This condition names no column, so it is the same for every row."
            raise LadleError(cause, at=formula, code=ErrorCode.INVALID_ARGUMENT)
        return self.compile_boolean(formula)

    def find_unknown_names(self, node: object) -> Iterator[LadleError]:
        """Yield an error for each unknown function, column or variable in the formulas under the AST node `node`."""
        if summary := next(find_all(node, ast.DatasetSummary), None):
            _reject_dataset_summary(summary, self)
        if any(find_all(node, ast.FunctionCall)):
            from ladle.compiler.functions import find_unknown_functions  # Imports every function.

            yield from find_unknown_functions(node)
        for name in dict.fromkeys(identifier.name for identifier in find_all(node, ast.Identifier)):
            if find_name(name, self.schema) is None and find_name(name, self.variables) is None:
                hints: list[str] = [
                    suggest_replacement("If you mean the text, put it in quotes: {}", name, quote_text(name))
                ]
                if not self.schema:
                    hints.append(f"To change a column: Create the column {quote_identifier(name)} as …")
                noun = "column" if self.schema else "variable"
                yield make_unknown_name_error(noun, name, [*self.schema, *self.variables], *hints)

    def compile_operand(self, formula: ast.Formula) -> Argument:
        expr = compile_formula(formula, self)
        if self._count_nodes(expr) > _MAX_EXPRESSION_NODES:
            raise LadleError(
                f"This formula is too complex: it expands to more than {_MAX_EXPRESSION_NODES:,} operations.",
                "Compute a part of it in a step of its own.",
                at=formula,
                code=ErrorCode.LIMIT_EXCEEDED,
            )
        return Argument(formula, expr, self.ignore_case, self.scope)

    @contextmanager
    def use_scope(self, scope: RowScope | None) -> Iterator[None]:
        outer_scope, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer_scope

    def restrict_scope(self, condition: Expr) -> AbstractContextManager[None]:
        """Return a context for compiling a formula whose value is used only where `condition` is true."""
        return self.use_scope(self.scope and self.scope.restrict_to(condition))

    def compile_boolean(self, formula: ast.Formula) -> Expr:
        """Compile an operand that must be boolean. A missing value becomes false."""
        argument = self.compile_operand(formula)
        if argument.type.kind not in (TypeKind.BOOLEAN, TypeKind.NONE):
            is_literal = isinstance(formula, ast.TextLiteral | ast.UnquotedLiteral)
            example = 'Region is one of "West", "East"' if is_literal else f"{argument} is not missing"
            hint = f"Write a whole condition, such as: {example}"
            raise argument.make_type_error("true or false is needed here", hint)
        return predicates.coalesce_to_false(argument.expr)

    def reject_quoted_column(self, formula: ast.Formula) -> None:
        """Raise if the predicate or aggregate `formula` has no identifier, but has a column's name in quotes."""
        if not any(find_all(formula, ast.Identifier)):
            self._reject_quoted_names(formula, "This names no column.")

    def _reject_quoted_names(self, formula: ast.Formula, cause: str) -> None:
        for literal in find_all(formula, ast.TextLiteral):
            if (column_name := find_name(literal.value, self.schema)) is not None:
                bracketed = f"[{column_name.replace(']', ']]')}]"
                hint = f"Quotes hold text. That column is written {bracketed}."
                raise LadleError(cause, hint, at=literal.value, code=ErrorCode.INVALID_ARGUMENT)

    def _count_nodes(self, expr: Expr) -> int:
        """Return the size of `expr` as a tree. A function may repeat its argument, so nesting can multiply the size."""
        if id(expr) not in self._node_counts:
            node_count = 1
            if isinstance(expr, Call):
                node_count += sum(map(self._count_nodes, expr.args))
            elif isinstance(expr, AggregateCall) and expr.arg is not None:
                node_count += self._count_nodes(expr.arg)
            self._node_counts[id(expr)] = expr, node_count
        return self._node_counts[id(expr)][1]


@singledispatch
def compile_formula(formula: object, compiler: ExpressionCompiler) -> Expr:
    """Return the typed expression for `formula`. Implementations register with `@compile_formula.register`."""
    raise TypeError(f"The formula type {type(formula).__name__} has no compile function.")


@compile_formula.register
def _compile_identifier(formula: ast.Identifier, compiler: ExpressionCompiler) -> Expr:
    name = formula.name
    column_name, variable_name = find_name(name, compiler.schema), find_name(name, compiler.variables)
    if column_name is None:
        return compiler.variables[str(variable_name)]
    if variable_name is not None:
        cause = f"{quote_identifier(name)} is both a column and a variable."
        raise LadleError(cause, "Rename one of them.", at=name, code=ErrorCode.AMBIGUOUS_NAME)
    return Column(column_name, compiler.schema[column_name])


@compile_formula.register
def _reject_qualified_column(formula: ast.QualifiedColumn, compiler: ExpressionCompiler) -> Expr:
    """A join replaces these nodes before it compiles its condition."""
    text = SourceFormatter(bracket_keywords=False).format_formula(formula)
    cause = f"`{text}` names a column of another dataset, which only a join's condition can do."
    hint = f"If it is the name of one column, type [{text}]. To bring a column in, use `Look up`."
    raise LadleError(cause, hint, at=formula.name, code=ErrorCode.UNKNOWN_COLUMN)


@compile_formula.register
def _compile_text_literal(formula: ast.TextLiteral, compiler: ExpressionCompiler) -> Expr:
    return make_text(formula.value) if formula.value else make_null(TEXT)


@compile_formula.register
def _compile_unquoted_literal(formula: ast.UnquotedLiteral, compiler: ExpressionCompiler) -> Expr:
    return parse_unquoted_literal(formula.text)


@compile_formula.register
def _compile_evaluated_summary(formula: EvaluatedSummary, compiler: ExpressionCompiler) -> Expr:
    return formula.constant


@compile_formula.register
def _compile_missing_literal(formula: ast.MissingLiteral, compiler: ExpressionCompiler) -> Expr:
    return make_null()


@compile_formula.register
def _reject_unbound_placeholder(formula: ast.EachColumn, compiler: ExpressionCompiler) -> Expr:
    """The steps that accept `each value` or `each name` substitute it before they compile their formula."""
    raise LadleError(
        f"`each {formula.part}` refers to no column in this step.",
        "Use it as in: Change all number columns to round(each value)",
        "Or: Rename all columns to lower(each name)",
        code=ErrorCode.INVALID_ARGUMENT,
    )


@compile_formula.register
def _reject_standalone_duration(formula: ast.Duration, compiler: ExpressionCompiler) -> Expr:
    """A duration is valid only as an operand of `+` or `-`, where `compile_binary_operation` consumes it."""
    cause = "A duration is added to a date or time, or taken from one: Day + 7 days."
    raise LadleError(cause, at=formula, code=ErrorCode.INVALID_ARGUMENT)


@compile_formula.register
def _reject_dataset_summary(formula: ast.DatasetSummary, compiler: ExpressionCompiler) -> Expr:
    """A step replaces these with their values before it is compiled. A command has no other inputs."""
    raise LadleError(
        "A summary of another dataset is valid only in a step.",
        f"First: Set the variable Total to {SourceFormatter().format_formula(formula)}",
        at=formula,
        code=ErrorCode.INVALID_ARGUMENT,
    )


@compile_formula.register
def _compile_conditional(formula: ast.Conditional, compiler: ExpressionCompiler) -> Expr:
    condition = compiler.compile_boolean(formula.condition)
    with compiler.restrict_scope(condition):
        then = compiler.compile_operand(formula.then)
    with compiler.restrict_scope(predicates.negate_condition(condition)):
        otherwise = compiler.compile_operand(formula.otherwise)
    return make_if(condition, *unify_branches([then, otherwise]))


@compile_formula.register
def _compile_call(formula: ast.FunctionCall, compiler: ExpressionCompiler) -> Expr:
    match formula.name, formula.arguments:
        case "if", (condition, then, otherwise):
            return _compile_conditional(ast.Conditional(condition, then, otherwise), compiler)
        case "if", (condition, then):
            return _compile_conditional(ast.Conditional(condition, then, ast.MissingLiteral()), compiler)
        case ast.UNPADDED_FUNCTION, (operand,):
            unpadded_compiler = copy(compiler)
            unpadded_compiler.pads_decimals = False
            return compile_formula(operand, unpadded_compiler)
        case "start_of_period", (operand, ast.Duration() as length):
            arguments = [
                compiler.compile_operand(operand),
                compiler.compile_operand(length.amount)._replace(formula=length),
            ]
        case _:
            arguments = [compiler.compile_operand(operand) for operand in formula.arguments]
    from ladle.compiler.functions import compile_function_call  # Imports every function.

    result = compile_function_call(formula.name, arguments)
    return pad_function_result(formula.name, arguments, result) if compiler.pads_decimals else result


@compile_formula.register
def _compile_aggregate(formula: ast.AggregateFormula, compiler: ExpressionCompiler) -> Expr:
    operand = parameter = None
    if formula.operand is not None:
        compiler.reject_quoted_column(formula)
        with compiler.use_scope(compiler.scope and compiler.scope._replace(conditions=())):
            operand = compiler.compile_operand(formula.operand)
    if formula.parameter is not None:
        parameter = compiler.compile_operand(formula.parameter)
    result = compile_summary(formula, operand, parameter, SummaryOptions(compiler.row_count, compiler.tie_breakers))
    if operand and compiler.pads_decimals and formula.kind in ("sum", "running total", "moving sum"):
        return keep_two_decimals(result, [operand.expr])
    return result


@compile_formula.register
def _compile_unary_operation(formula: ast.UnaryOperation, compiler: ExpressionCompiler) -> Expr:
    if formula.operator == "-":
        return arithmetic.negate_number(compiler.compile_operand(formula.operand).require_number("-"))
    compiler.reject_quoted_column(formula)
    if formula.operator == "not":
        return predicates.negate_condition(compiler.compile_boolean(formula.operand))
    operand = compile_formula(formula.operand, compiler)
    return make_is_null(operand) if formula.operator == "is missing" else make_is_not_null(operand)


@compile_formula.register
def _compile_between(formula: ast.Between, compiler: ExpressionCompiler) -> Expr:
    compiler.reject_quoted_column(formula)
    value, low, high = prepare_comparison(*map(compiler.compile_operand, (formula.operand, formula.low, formula.high)))
    lower_bound = predicates.build_comparison(Op.LESS_OR_EQUAL, low, value)
    upper_bound = predicates.build_comparison(Op.LESS_OR_EQUAL, value, high)
    return predicates.build_conjunction([lower_bound, upper_bound])


@compile_formula.register
def _compile_one_of(formula: ast.OneOf, compiler: ExpressionCompiler) -> Expr:
    compiler.reject_quoted_column(formula)
    value, *candidates = prepare_comparison(*map(compiler.compile_operand, (formula.operand, *formula.values)))
    return predicates.build_membership_test(value, candidates)


@compile_formula.register
def _compile_binary_operation(formula: ast.BinaryOperation, compiler: ExpressionCompiler) -> Expr:
    return compile_binary_operation(formula, compiler)


require_registered(ast.FormulaNode.__subclasses__(), compile_formula.registry, "compile_formula")

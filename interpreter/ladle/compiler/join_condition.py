"""Compiles the `where` condition of a join, whose names refer to the columns of both datasets."""

from typing import Self, override

from msgspec.structs import replace

from ladle.compiler.context import CompileContext
from ladle.compiler.expressions import ExpressionCompiler
from ladle.compiler.join_keys import JoinKeys
from ladle.compiler.row_scope import RowScope
from ladle.errors import ErrorCode, LadleError, raise_errors
from ladle.plan.expressions import Call, Column, Expr
from ladle.plan.names import find_name, make_unique_name, normalize_name, quote_identifier, require_name
from ladle.plan.operators import MaterializedTable, PositionalJoin, PositionalJoinInput
from ladle_grammar.ast.expressions import AggregateFormula, Formula, Identifier, QualifiedColumn
from ladle_grammar.ast.traversal import find_all, rewrite_nodes


def compile_join_condition(formula: Formula, keys: JoinKeys, context: CompileContext, ignore_case: bool) -> Expr:
    """Return `formula` as a condition over the columns of `keys.left.plan` and `keys.right.plan`."""
    if aggregate := next(find_all(formula, AggregateFormula), None):
        raise LadleError(
            f"A join's condition compares one pair of rows, so it cannot use `the {aggregate.kind}`.",
            "Make that a column or a variable first.",
            at=aggregate,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    raise_errors(
        _make_ambiguous_name_error(name, keys)
        for name in dict.fromkeys(identifier.name for identifier in find_all(formula, Identifier))
        if find_name(name, keys.left.columns) and find_name(name, keys.right.columns)
    )
    columns = keys.right.columns | keys.left.columns

    def register_column(reference: QualifiedColumn) -> Identifier:
        side = (keys.left, keys.right)[_resolve_side_index(reference, keys)]
        column_name = require_name("column", reference.name, side.columns, f"That is, not in {side.label}.")
        name = make_unique_name(f"{column_name} of {side.label}", columns)
        columns[name] = side.columns[column_name]
        return Identifier(name)

    def rename_columns(expr: Expr) -> Expr:
        if isinstance(expr, Call):
            return replace(expr, args=tuple(map(rename_columns, expr.args)))
        return Column(columns[expr.name].name, expr.type) if isinstance(expr, Column) else expr

    formula = rewrite_nodes(formula, QualifiedColumn, register_column)
    schema = {name: column.type for name, column in columns.items()}
    scope = _AllRowsScope(context.engine, lambda: _build_validation_table(keys, columns, context))
    compiler = ExpressionCompiler(schema, context.variables, ignore_case, scope=scope)
    return rename_columns(compiler.compile_condition(formula))


class _AllRowsScope(RowScope):
    """A function such as `number` validates every row of its dataset, because any row may be in a pair."""

    @override
    def restrict_to(self, condition: Expr) -> Self:
        return self


def _build_validation_table(keys: JoinKeys, columns: dict[str, Column], context: CompileContext) -> MaterializedTable:
    """Return the `columns` of both datasets in one table, in which the rows are not matched."""
    inputs = []
    for side in (keys.left, keys.right):
        input_names = {column.name: name for name, column in side.columns.items()}
        names = {name: input_names[column.name] for name, column in columns.items() if column.name in input_names}
        inputs.append(PositionalJoinInput(side.table, names))
    row_count = max(side.table.row_count for side in inputs)
    return context.engine.materialize(PositionalJoin(tuple(side for side in inputs if side.names), row_count))


def _resolve_side_index(reference: QualifiedColumn, keys: JoinKeys) -> int:
    if isinstance(reference.dataset, int):
        return reference.dataset
    names = (keys.left.name, keys.right.name)
    indexes = [index for index, name in enumerate(names) if normalize_name(name) == normalize_name(reference.dataset)]
    if len(indexes) == 2:
        raise _make_ambiguous_name_error(reference.name, keys)
    if not indexes:
        raise LadleError(
            f"{quote_identifier(reference.dataset)} is not one of this step's two datasets.",
            _suggest_qualifiers(reference.name, keys),
            at=reference.dataset,
            code=ErrorCode.UNKNOWN_COLUMN,
        )
    return indexes[0]


def _make_ambiguous_name_error(name: str, keys: JoinKeys) -> LadleError:
    cause = f"Both datasets have a column {quote_identifier(name)}."
    return LadleError(cause, _suggest_qualifiers(name, keys), at=name, code=ErrorCode.AMBIGUOUS_NAME)


def _suggest_qualifiers(name: str, keys: JoinKeys) -> str:
    first, second = quote_identifier(keys.left.name), quote_identifier(keys.right.name)
    if first == second:
        first, second = "the first", "the second"
    return f"Type `{quote_identifier(name)} of {first}` or `{quote_identifier(name)} of {second}`."

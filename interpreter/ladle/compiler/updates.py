"""`Set … to …`, `Change … to …` and `Rename … to …` with a formula: one formula over several existing columns."""

from ladle.compiler.column_updates import ColumnUpdate, apply_updates, cast_with_column
from ladle.compiler.columns import rename_columns
from ladle.compiler.context import CompileContext, resolve_column_names
from ladle.compiler.errors import DataError
from ladle.compiler.expressions import ExpressionCompiler
from ladle.compiler.registry import compile_step
from ladle.compiler.row_scope import RowScope
from ladle.compiler.windows import apply_windows, create_expression_compiler, validate_names
from ladle.engines.preconditions import check_casts
from ladle.engines.table_sources import make_table
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.aggregates import plan_window
from ladle.plan.casting import iter_cast_branches
from ladle.plan.expressions import TRUE, Column, Expr, make_if
from ladle.plan.names import quote_identifier
from ladle.plan.operators import MaterializedTable, Plan, Project, select_columns, with_columns
from ladle.plan.types import TEXT
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all, rewrite_nodes

_MAX_LISTED_NAMES = 5


@compile_step.register
def compile_set_columns(step: ast.SetColumns, context: CompileContext) -> Plan:
    table = context.table
    names = resolve_column_names(step.columns, table.schema, "To add a column, type: Create the column … as …")
    validate_names(step, context)
    compiler = create_expression_compiler(context, step.ignore_case)
    values: dict[str, Expr] = {}
    conditions: dict[str, Expr] = {}
    for name in names:
        condition: Expr = TRUE
        if step.condition is not None:
            condition = conditions[name] = compiler.compile_condition(_bind_column(step.condition, name))
        with compiler.restrict_scope(condition):
            argument = compiler.compile_argument(_bind_column(step.formula, name))
        check_casts(context.engine, table, dict(iter_cast_branches(argument.expr)), context.current.name)
        if step.condition is None:
            values[name] = argument.expr
        else:
            old_value, new_value = cast_with_column(Column(name, table.schema[name]), [argument], context)
            values[name] = make_if(condition, new_value, old_value)
    plan, exprs = apply_windows(step, context, *values.values(), *conditions.values())
    values = dict(zip(names, exprs, strict=False))
    if step.condition is None:
        result = context.engine.materialize(select_columns(with_columns(plan, values), table.schema))
        context.add_note(NoteKind.VALUES_CHANGED, f"Changed {format_count(len(names), 'column')}.")
    else:
        updates = {
            name: ColumnUpdate(flag, values[name]) for name, flag in zip(names, exprs[len(names) :], strict=True)
        }
        result = context.engine.materialize(apply_updates(context, plan, updates, "Set"))
    _report_new_missing_values(names, result, context)
    return result


@compile_step.register
def compile_rename_by_formula(step: ast.RenameByFormula, context: CompileContext) -> Plan:
    """Evaluate the formula once, on a table that has a row for each old name."""
    import polars as pl

    if ast.EachColumn("value") in find_all(step.formula, ast.EachColumn):
        cause = "A new name is computed from `each name`, not from `each value`."
        raise LadleError(cause, code=ErrorCode.INVALID_ARGUMENT)
    old_names = context.resolve_names(step.columns)
    key = "each name"
    names_table = make_table({key: TEXT}, pl.Series(key, old_names, pl.String).to_frame())
    formula = rewrite_nodes(step.formula, ast.EachColumn, lambda _: ast.Identifier(key))
    compiler = ExpressionCompiler(
        names_table.schema, context.variables, scope=RowScope(context.engine, lambda: names_table)
    )
    value = compiler.compile_argument(formula).coerce_to_text("Rename")
    plan, value = plan_window(names_table, value)
    new_names = dict(zip(old_names, context.engine.collect(Project(plan, {key: value})).to_series(), strict=True))
    sources: dict[str, list[str]] = {}
    for old_name in context.table.schema:
        if not ((new_name := new_names.get(old_name, old_name)) or "").strip():
            cause = f"The formula gives {quote_identifier(old_name)} an empty name."
            hint = "To keep such names, type: coalesce(…, each name)"
            raise DataError(cause, hint, at=step.formula, code=ErrorCode.INVALID_VALUE)
        sources.setdefault(new_name, []).append(old_name)
    for new_name, clashing_names in sources.items():
        if len(clashing_names) > 1:
            names = format_list(map(quote_identifier, clashing_names), max_items=_MAX_LISTED_NAMES)
            cause = f"{names} would have the same name, {quote_identifier(new_name)}."
            raise DataError(cause, "Rename or drop one of them first.", at=step.formula, code=ErrorCode.DUPLICATE_NAME)
    renamed_count = sum(old_name != new_name for old_name, new_name in new_names.items())
    context.add_note(NoteKind.COLUMNS_RENAMED, f"Renamed {format_count(renamed_count, 'column')}.")
    return rename_columns(context.table, new_names)


def _bind_column(formula: ast.Formula, name: str) -> ast.Formula:
    """Replace `each value` in `formula` with the column `name`, and `each name` with that text."""
    return rewrite_nodes(
        formula, ast.EachColumn, lambda node: ast.Identifier(name) if node.part == "value" else ast.TextLiteral(name)
    )


def _report_new_missing_values(names: tuple[str, ...], result: MaterializedTable, context: CompileContext) -> None:
    old_counts, new_counts = (context.count_missing(table, names) for table in (context.table, result))
    if added_count := sum(max(0, new_counts[name] - old_counts[name]) for name in names):
        context.add_note(NoteKind.MISSING_VALUES, f"{format_count(added_count, 'value')} became missing.")

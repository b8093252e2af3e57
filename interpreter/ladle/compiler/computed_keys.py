"""Formulas in `for each`. Each becomes a column of the input, so that a compile function sees only names."""

from ladle.compiler.aggregate_expressions import derive_column_name
from ladle.compiler.context import CompileContext
from ladle.compiler.errors import make_duplicate_column_error
from ladle.compiler.registry import compile_step
from ladle.compiler.windows import create_expression_compiler
from ladle.errors import ErrorCode, LadleError
from ladle.plan.aggregates import plan_windows
from ladle.plan.expressions import Expr, has_aggregate, make_column_refs
from ladle.plan.names import find_name, make_unique_name
from ladle.plan.operators import Plan, Project, select_columns, with_columns
from ladle_grammar import ast
from ladle_grammar.ast.expressions import ComputedKey
from ladle_grammar.ast.traversal import find_all, rewrite_nodes


def compile_with_computed_keys(step: ast.Step, context: CompileContext) -> Plan:
    """Compile `step`, which has a `ComputedKey`. Only a step that reshapes its input keeps the key columns."""
    values: dict[str, Expr] = {}
    output_names: dict[str, str] = {}  # By input name, which differs if the dataset has a column of that name.
    keeps_keys = step.effect is ast.Effect.RESHAPES
    reserved_names = [*context.table.schema, *(() if keeps_keys else step.get_created_columns())]

    def add_key_column(key: ComputedKey) -> str:
        value = _compile_key(key, context)
        output_name = str(key.name or derive_column_name(key.formula, context))
        input_name = make_unique_name(output_name, [*reserved_names, *values])
        values[input_name], output_names[input_name] = value, output_name
        return input_name

    step = rewrite_nodes(step, ComputedKey, add_key_column)
    source, exprs = plan_windows(context.table, list(values.values()))
    source = with_columns(source, dict(zip(values, exprs, strict=True)))
    table = context.engine.materialize(select_columns(source, [*context.table.schema, *values]))
    inputs = {**context.inputs, None: context.current._replace(table=table)}
    keyed_context = CompileContext(context.engine, inputs, context.variables)
    keyed_context.window_order = context.window_order
    plan = compile_step(step, keyed_context)
    context.notes += keyed_context.notes
    if not keeps_keys:
        return select_columns(plan, [name for name in plan.schema if name not in values])
    columns: dict[str, Expr] = {}
    for name, column in make_column_refs(plan.schema).items():
        if (output_name := output_names.get(name, name)) in columns:
            raise make_duplicate_column_error(output_name, "Give the key another name with `as`.")
        columns[output_name] = column
    return Project(plan, columns)


def _compile_key(key: ComputedKey, context: CompileContext) -> Expr:
    value = create_expression_compiler(context).compile_value(key.formula)
    # `value` does not show this: a formula on a column of no type compiles to a constant.
    names_column = any(find_name(node.name, context.table.schema) for node in find_all(key.formula, ast.Identifier))
    if not names_column and not has_aggregate(value):
        raise LadleError(
            "This key of `for each` names no column, so it is the same for every row.",
            "For example: for each year(Day) as Year",
            at=key.formula,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    return value

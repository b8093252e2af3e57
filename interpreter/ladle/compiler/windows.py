"""Formulas on the current dataset, with the window that `for each` and `in order of` define."""

from typing import Protocol

from ladle.compiler.context import CompileContext, get_key_names
from ladle.compiler.expressions import ExpressionCompiler
from ladle.compiler.list_limit import check_planned_lists
from ladle.compiler.row_scope import RowScope, reuse_computed_values
from ladle.errors import ErrorCode, LadleError, raise_errors
from ladle.plan.aggregates import plan_windows
from ladle.plan.expressions import Expr
from ladle.plan.names import find_name, make_unknown_name_error
from ladle.plan.operators import Plan, SortKey
from ladle_grammar.ast import GroupKey, OrderKey
from ladle_grammar.ast.expressions import AggregateFormula
from ladle_grammar.ast.traversal import find_all


class GroupedStep(Protocol):
    """A step with a `for each` clause."""

    @property
    def for_each(self) -> tuple[GroupKey, ...]: ...


class WindowedStep(GroupedStep, Protocol):
    """A step with `for each` and `in order of` clauses."""

    @property
    def order(self) -> tuple[OrderKey, ...]: ...


def create_expression_compiler(context: CompileContext, ignore_case: bool = False) -> ExpressionCompiler:
    """Return a compiler for formulas on the current dataset. The step's `in order of` breaks the ties of ranks."""
    table = context.table
    scope = RowScope(context.engine, lambda: table, computed_values=context.computed_values)
    compiler = ExpressionCompiler(table.schema, context.variables, ignore_case, table.row_count, scope)
    names = ((find_name(key.column, table.schema), key.descending) for key in context.window_order)
    compiler.tie_breakers = tuple((context.resolve_column(name), descending) for name, descending in names if name)
    return compiler


def validate_names(step: GroupedStep, context: CompileContext) -> None:
    """Report the unknown names in the formulas, `for each` and `in order of` of `step`, all in one error."""
    schema = context.table.schema
    errors = list(create_expression_compiler(context).find_unknown_names(step))
    clause_names = [*get_key_names(step.for_each), *(key.column for key in find_all(step, OrderKey))]
    errors += [make_unknown_name_error("column", name, schema) for name in clause_names if not find_name(name, schema)]
    raise_errors(errors)


def resolve_sort_keys(context: CompileContext, order: tuple[OrderKey, ...]) -> tuple[SortKey, ...]:
    names = context.resolve_names(key.column for key in order)
    return tuple(SortKey(name, key.descending) for name, key in zip(names, order, strict=True))


def apply_windows(
    step: WindowedStep, context: CompileContext, *exprs: Expr, has_implicit_window: bool = False
) -> tuple[Plan, list[Expr]]:
    """Apply `plan_windows` to `exprs` on the current dataset, with the partition keys and order of `step`.

    These clauses are an error in a step without an aggregate, unless `has_implicit_window` says that the step reads
    other rows by itself.
    """
    keys, order = context.resolve_names(get_key_names(step.for_each)), resolve_sort_keys(context, step.order)
    if (keys or order) and not (has_implicit_window or any(find_all(step, AggregateFormula))):
        raise LadleError(
            "`for each` and `in order of` apply to summaries, running totals and the like, and there is none here.",
            "For example: Create the column Share as Amount / the sum of Amount for each Region",
            at=(*step.for_each, *step.order),
            code=ErrorCode.INVALID_ARGUMENT,
        )
    check_planned_lists(exprs, keys, context)
    return plan_windows(*reuse_computed_values(context.table, exprs, context.computed_values), keys, order)

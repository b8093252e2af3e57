"""`Check` steps. Each returns its input unchanged or raises `CheckFailedError`."""

from ladle.compiler.aggregate_expressions import derive_column_name, is_group_aggregate
from ladle.compiler.context import CompileContext, get_key_names
from ladle.compiler.errors import MAX_SAMPLE_ROWS, DataError, format_sample_rows
from ladle.compiler.expressions import EvaluatedSummary
from ladle.compiler.registry import compile_step
from ladle.compiler.rows import select_duplicate_rows
from ladle.compiler.windows import apply_windows, create_expression_compiler, validate_names
from ladle.errors import ErrorCode
from ladle.formatting import format_count, format_list
from ladle.plan.aggregates import add_row_numbers, plan_aggregation
from ladle.plan.expressions import Column, Expr, iter_subexpressions, make_column_refs
from ladle.plan.names import generate_temp_column_name, make_unique_name, quote_identifier
from ladle.plan.operators import Distinct, Filter, Plan, Project, select_columns
from ladle.plan.predicates import negate_condition
from ladle.plan.types import BOOLEAN
from ladle_grammar import ast
from ladle_grammar.ast.expressions import AggregateFormula, Formula
from ladle_grammar.ast.traversal import find_all


class CheckFailedError(DataError):
    def __init__(self, reason: str, *hints: str) -> None:
        super().__init__(f"The check failed: {reason}", *hints, code=ErrorCode.CHECK_FAILED)


@compile_step.register
def compile_check_unique(step: ast.CheckUnique, context: CompileContext) -> Plan:
    table, keys = context.table, context.resolve_names(step.columns)
    distinct_count = context.engine.count_rows(Distinct(select_columns(table, keys), keys))
    if distinct_count < table.row_count:
        plan, row_number = add_row_numbers(table)
        violation = f"share their {format_list(map(quote_identifier, keys))} with another"
        raise _make_row_check_error(select_duplicate_rows(plan, keys), row_number, violation, keys, context)
    return table


@compile_step.register
def compile_check_rows(step: ast.CheckRows, context: CompileContext) -> Plan:
    validate_names(step, context)
    condition = create_expression_compiler(context, step.ignore_case).compile_condition(step.condition)
    keys = context.resolve_names(get_key_names(step.for_each))
    if not step.order and is_group_aggregate(step.condition, keys, context):
        _check_groups(step, condition, keys, context)
        return context.table
    referenced_names = tuple(expr.name for expr in iter_subexpressions(condition) if isinstance(expr, Column))
    plan, (condition,) = apply_windows(step, context, condition)
    is_failure = negate_condition(condition)
    failure_count = context.engine.count_rows(Filter(plan, is_failure))
    if failure_count:
        plan, row_number = add_row_numbers(plan)
        raise _make_row_check_error(Filter(plan, is_failure), row_number, "did not pass", referenced_names, context)
    return context.table


@compile_step.register
def compile_check_row_count(step: ast.CheckRowCount, context: CompileContext) -> Plan:
    actual, expected = context.table.row_count, step.count
    passes = {"at least": actual >= expected, "at most": actual <= expected, "exactly": actual == expected}[step.bound]
    if not passes:
        raise CheckFailedError(
            f"{context.current.name} has {format_count(actual, 'row')}, not {step.bound} {expected:,}."
        )
    return context.table


def _check_groups(step: ast.CheckRows, condition: Expr, keys: tuple[str, ...], context: CompileContext) -> None:
    """Check `condition` once for each group of `keys`, and show the aggregates of the groups that fail.

    Unlike a check of each row, this can fail on an empty table.
    """
    compiler = create_expression_compiler(context, step.ignore_case)
    formulas: list[Formula] = [*find_all(step.condition, AggregateFormula), *find_all(step.condition, EvaluatedSummary)]
    aggregates = {
        make_unique_name(derive_column_name(formula, context), keys): compiler.compile_value(formula)
        for formula in formulas
    }
    passes = Column(generate_temp_column_name("passes", aggregates, keys), BOOLEAN)
    groups = context.engine.materialize(plan_aggregation(context.table, keys, aggregates | {passes.name: condition}))
    failures = context.engine.materialize(
        select_columns(Filter(groups, negate_condition(passes)), [*keys, *aggregates])
    )
    if failures.row_count:
        subject = context.current.name
        if keys:
            subject = f"{format_count(failures.row_count, 'group')} of {groups.row_count:,} in {subject}"
        hints = _format_failing_rows(failures, failures.row_count, (), context)
        raise CheckFailedError(f"{subject} did not pass.", *hints)


def _make_row_check_error(
    failures: Plan, row_number: Column, violation: str, priority_columns: tuple[str, ...], context: CompileContext
) -> CheckFailedError:
    """Return the error "N rows of M in <dataset> <violation>", with the first rows of `failures`."""
    table = context.table
    failure_count = context.engine.count_rows(failures)
    row_number_name = make_unique_name("row", table.schema)
    numbered_rows = Project(failures, {row_number_name: row_number, **make_column_refs(table.schema)})
    return CheckFailedError(
        f"{format_count(failure_count, 'row')} of {table.row_count:,} in {context.current.name} {violation}.",
        *_format_failing_rows(numbered_rows, failure_count, (row_number_name, *priority_columns), context),
    )


def _format_failing_rows(
    failures: Plan, failure_count: int, priority_columns: tuple[str, ...], context: CompileContext
) -> list[str]:
    sample = format_sample_rows(context.engine, failures, priority_columns)
    return [f"The first {MAX_SAMPLE_ROWS}:", sample] if failure_count > MAX_SAMPLE_ROWS else [sample]

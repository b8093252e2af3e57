"""Steps that filter or deduplicate rows."""

from collections.abc import Callable

from ladle.compiler.column_updates import resolve_target_columns
from ladle.compiler.context import CompileContext, get_key_names
from ladle.compiler.registry import compile_step
from ladle.compiler.windows import apply_windows, create_expression_compiler, validate_names
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.aggregates import ROW_COUNT, ROW_NUMBER, add_row_numbers, count_where, plan_window
from ladle.plan.arithmetic import add_numbers
from ladle.plan.expressions import (
    Column,
    Constant,
    Expr,
    Op,
    fold_case,
    make_column_refs,
    make_if,
    make_is_not_null,
    make_is_null,
    make_number,
)
from ladle.plan.names import generate_temp_column_name, quote_identifier
from ladle.plan.operators import (
    Distinct,
    Filter,
    MaterializedTable,
    Plan,
    Slice,
    Sort,
    SortKey,
    select_columns,
    with_columns,
)
from ladle.plan.predicates import build_comparison, build_conjunction, build_disjunction, negate_condition
from ladle.plan.ranks import apply_tie_breakers, make_rank
from ladle.plan.types import TypeKind
from ladle_grammar import ast


@compile_step.register
def compile_filter_rows(step: ast.FilterRows, context: CompileContext) -> Plan:
    validate_names(step, context)
    condition = create_expression_compiler(context, step.ignore_case).compile_condition(step.condition)
    plan, (condition,) = apply_windows(step, context, condition)
    return materialize_selection(context, Filter(plan, condition if step.keep else negate_condition(condition)))


@compile_step.register
def compile_end_rows(step: ast.EndRows, context: CompileContext) -> Plan:
    table = context.table
    count = min(step.count, table.row_count)
    if not step.for_each:
        length = count if step.keep else table.row_count - count
        keeps_head = step.keep if step.end == "first" else not step.keep
        return materialize_selection(context, Slice(table, 0 if keeps_head else table.row_count - length, length))
    position: Expr = ROW_NUMBER
    if step.end == "last":
        position = add_numbers(add_numbers(ROW_COUNT, ROW_NUMBER, Op.SUBTRACT), make_number(1))
    is_within_count = build_comparison(Op.LESS_OR_EQUAL, position, make_number(count))
    condition = is_within_count if step.keep else negate_condition(is_within_count)
    return _filter_within_groups(context, condition, context.resolve_names(get_key_names(step.for_each)))


@compile_step.register
def compile_top_rows(step: ast.TopRows, context: CompileContext) -> Plan:
    column, *tie_breakers = map(context.resolve_column, context.resolve_names(step.by))
    result = _select_top_rows(step, column, tie_breakers, context)
    if missing_count := context.count_missing(context.table, [column.name])[column.name]:
        context.add_note(
            NoteKind.MISSING_VALUES,
            f"{quote_identifier(column.name)} is missing in {format_count(missing_count, 'row')}, which had no rank.",
        )
    if not step.for_each and result.row_count > step.count:
        tied_rows = format_count(result.row_count - step.count, "more row")
        context.add_note(NoteKind.ROWS_ADDED, f"Kept {tied_rows}, tied for the last place.")
    return result


@compile_step.register
def compile_drop_duplicates(step: ast.DropDuplicates, context: CompileContext) -> Plan:
    plan, keys = _resolve_duplicate_keys(step, context)
    has_row_number_key = bool(step.by) and len(keys) > len(step.by)
    distinct = Distinct(plan, keys, "last" if step.keep_last else "first", separates_keyless_rows=has_row_number_key)
    return materialize_selection(context, distinct, "duplicate row")


@compile_step.register
def compile_keep_duplicates(step: ast.KeepDuplicates, context: CompileContext) -> Plan:
    return materialize_selection(context, select_duplicate_rows(*_resolve_duplicate_keys(step, context)))


@compile_step.register
def compile_drop_incomplete_rows(step: ast.DropIncompleteRows, context: CompileContext) -> Plan:
    has_value = [make_is_not_null(column) for column in resolve_target_columns(step.columns, context)]
    condition = build_disjunction(has_value) if step.all_missing else build_conjunction(has_value)
    return materialize_selection(context, Filter(context.table, condition))


def select_duplicate_rows(plan: Plan, keys: tuple[str, ...]) -> Plan:
    """Select each row of `plan` that equals another row in the columns `keys`."""
    is_duplicate = build_comparison(Op.LESS, make_number(1), ROW_COUNT)
    return select_columns(Filter(*plan_window(plan, is_duplicate, keys)), plan.schema)


def _select_top_rows(
    step: ast.TopRows, column: Column, tie_breakers: list[Column], context: CompileContext
) -> MaterializedTable:
    """Select the rows by `column` alone, ties included, and then rank only those by `tie_breakers` too."""
    descending, keys = step.end == "top", context.resolve_names(get_key_names(step.for_each))

    def filter_by_rank(plan: Plan, rank: Expr) -> Plan:
        is_within_count = build_comparison(Op.LESS_OR_EQUAL, rank, make_number(step.count))
        return Filter(*plan_window(plan, is_within_count, keys))

    rank = make_rank(column, descending)
    if keys or not step.count:
        plan = filter_by_rank(context.table, rank)
    else:
        plan = Filter(
            context.table, build_top_k_predicate(context.table, column, step.count, context, descending=descending)
        )
    if tie_breakers:
        candidates = context.engine.materialize(select_columns(plan, context.table.schema))
        plan = filter_by_rank(candidates, apply_tie_breakers(rank, [(other, descending) for other in tie_breakers]))
    return materialize_selection(context, plan)


def build_top_k_predicate(
    table: MaterializedTable, column: Column, count: int, context: CompileContext, *, descending: bool
) -> Expr:
    """Return the condition that `column` ranks among the first `count` values, ties included.

    Only `column` is sorted, to find the threshold value at position `count`.
    """
    sorted_column = Sort(select_columns(table, [column.name]), (SortKey(column.name, descending),))
    rows = context.engine.fetch_rows(Slice(sorted_column, count - 1, 1), 1)
    if not rows or rows[0][0] is None:  # There are fewer than `count` values.
        return make_is_not_null(column)
    threshold = Constant(rows[0][0], column.type)
    if descending:
        return build_comparison(Op.LESS_OR_EQUAL, threshold, column)
    return build_comparison(Op.LESS_OR_EQUAL, column, threshold)


def _resolve_duplicate_keys(
    step: ast.DropDuplicates | ast.KeepDuplicates, context: CompileContext
) -> tuple[Plan, tuple[str, ...]]:
    names = context.resolve_names(step.by) or tuple(context.table.schema)
    plan: Plan = context.table
    keys = names
    if step.ignore_case:
        plan, keys = add_case_normalized_keys(context.table, names, fold_case)
    if not step.by or step.missing_equal:
        return plan, keys
    has_no_key = build_conjunction([make_is_null(context.resolve_column(name)) for name in names])
    (keyless_count,) = context.engine.compute_counts(context.table, count_where(has_no_key))
    if not keyless_count:
        return plan, keys
    context.add_note(
        NoteKind.MISSING_VALUES,
        f"{format_count(keyless_count, 'row')} had no {format_list(map(quote_identifier, names), 'or', 5)}, and"
        " matched no other. To match such rows, add `treating missing values as equal`.",
    )
    plan, row_number = add_row_numbers(plan)  # As a further key, it makes each of those rows distinct.
    return with_columns(plan, {row_number.name: make_if(has_no_key, row_number)}), (*keys, row_number.name)


def add_case_normalized_keys(
    table: MaterializedTable, names: tuple[str, ...], normalize_case: Callable[[Expr], Expr]
) -> tuple[Plan, tuple[str, ...]]:
    """Add a temporary column with `normalize_case` applied for each text column in `names`.

    Return the plan, and `names` with each text column replaced by its temporary column.
    """
    columns = make_column_refs(table.schema)
    text_names = [name for name in names if table.schema[name].kind is TypeKind.TEXT]
    if not text_names:
        return table, names
    temp_names = {name: generate_temp_column_name(f"normalized {name}", columns) for name in text_names}
    plan = with_columns(table, {temp_names[name]: normalize_case(columns[name]) for name in text_names})
    return plan, tuple(temp_names.get(name, name) for name in names)


def _filter_within_groups(context: CompileContext, condition: Expr, keys: tuple[str, ...]) -> MaterializedTable:
    return materialize_selection(context, Filter(*plan_window(context.table, condition, keys)))


def materialize_selection(context: CompileContext, plan: Plan, noun: str = "row") -> MaterializedTable:
    """Materialize `plan` without its temporary columns, and report how many input rows it dropped."""
    result = context.engine.materialize(select_columns(plan, context.table.schema))
    context.report_dropped_rows(context.table.row_count, result.row_count, noun)
    return result

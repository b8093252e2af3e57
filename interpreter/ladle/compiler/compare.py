"""`Compare`: one row for each difference between two datasets."""

import math
from decimal import Decimal
from itertools import batched

from ladle.compiler.context import CompileContext
from ladle.compiler.dataset_summaries import evaluate_variable
from ladle.compiler.errors import DataError, format_sample_rows
from ladle.compiler.join_keys import JoinKeys, JoinSide
from ladle.compiler.registry import compile_step
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.aggregates import add_row_numbers, count_where
from ladle.plan.arithmetic import add_numbers, multiply_numbers
from ladle.plan.casting import build_lossy_cast_condition, cast_to, cast_to_common_type
from ladle.plan.expressions import (
    Column,
    Constant,
    Expr,
    Op,
    iter_subexpressions,
    make_call,
    make_if,
    make_is_not_null,
    make_is_null,
    make_null,
    make_text,
)
from ladle.plan.names import make_unique_name, quote_identifier
from ladle.plan.operators import Filter, Join, Plan, Project, Sort, SortKey, UnionAll, select_columns
from ladle.plan.predicates import (
    build_comparison,
    build_conjunction,
    build_disjunction,
    build_null_safe_equality,
    can_compare,
    negate_condition,
)
from ladle.plan.schema_alignment import align_by_name
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import FLOAT, TEXT, UNITLESS_KINDS, Schema, TypeKind, make_decimal_type
from ladle.plan.value_formatting import format_as_text
from ladle_grammar import ast

# Each changed column is scanned separately. Projecting batches first keeps a scan from costing the table's full width.
_COLUMN_BATCH_SIZE = 50
_MAX_LISTED_COLUMNS = 8
_FLOAT_ERROR = 2.0**-51  # A bound on the error of a difference of floats, relative to an operand.


@compile_step.register
def compile_compare(step: ast.Compare, context: CompileContext) -> Plan:
    engine = context.engine
    pairs = [(name, name) for name in step.keys]
    keys = JoinKeys(context.inputs[step.old], context.inputs[step.new], pairs, context, match_missing=True)
    old, new = keys.left, keys.right
    for side in (old, new):
        _require_unique_keys(keys, side, context)
    column_pairs = _pair_shared_columns(keys, context.get_labels((step.old, step.new)), context)
    is_added, is_removed = make_is_null(old.row_number), make_is_null(new.row_number)
    is_matched = build_conjunction([make_is_not_null(old.row_number), make_is_not_null(new.row_number)])
    schema = {name: pair[0].type for name, pair in column_pairs.items()}
    tolerance = None if step.tolerance is None else _compile_tolerance(step.tolerance, schema, context)
    is_changed = {
        name: build_conjunction(
            [is_matched, _build_difference_predicate(*pair), *_list_tolerance_conditions(*pair, tolerance)]
        )
        for name, pair in column_pairs.items()
    }
    is_different = build_disjunction([is_added, is_removed, *is_changed.values()])
    plan, row_number = add_row_numbers(Filter(Join(old.plan, new.plan, keys.pairs, "full"), is_different))
    differing_rows = engine.materialize(plan)

    aggregates = map(count_where, (is_added, is_removed, is_matched, *is_changed.values()))
    added_count, removed_count, changed_count, *column_counts = engine.compute_counts(differing_rows, *aggregates)
    context.add_note(
        NoteKind.COMPARISON,
        f"{format_count(added_count, 'row')} added, {removed_count:,} removed, {changed_count:,} changed.",
    )

    key_columns = {name: keys.coalesce_key(index) for index, (name, _) in enumerate(keys.names)}
    diff_names = [make_unique_name(name, key_columns) for name in step.get_created_columns()]

    def select_differences(source: Plan, condition: Expr, *diff_values: Expr) -> Plan:
        columns = key_columns | dict(zip(diff_names, diff_values, strict=True))
        return Project(Filter(source, condition), columns | {row_number.name: row_number})

    change, no_text = make_if(is_added, make_text("added"), make_text("removed")), make_null(TEXT)
    changed_names = [name for name, count in zip(is_changed, column_counts, strict=True) if count]
    differences = _build_differences({name: column_pairs[name] for name in changed_names if step.with_differences})
    no_difference = make_null(next((value.type for value in differences.values()), make_decimal_type(1, 0)))

    def list_difference(name: str | None) -> list[Expr]:
        return [differences.get(name or "", no_difference)] if step.with_differences else []

    unmatched_values = (change, no_text, no_text, no_text, *list_difference(None))
    branches = [select_differences(differing_rows, negate_condition(is_matched), *unmatched_values)]
    shared_inputs = [
        expr
        for root in (*key_columns.values(), is_matched, row_number)
        for expr in iter_subexpressions(root)
        if isinstance(expr, Column)
    ]
    for names in batched(changed_names, _COLUMN_BATCH_SIZE, strict=False):
        batch_inputs = [*shared_inputs, *(column for name in names for column in column_pairs[name])]
        batch = engine.materialize(Project(differing_rows, {column.name: column for column in batch_inputs}))
        for name in names:
            before, after = map(format_as_text, column_pairs[name])
            values = (make_text("changed"), make_text(name), before, after, *list_difference(name))
            branches.append(select_differences(batch, is_changed[name], *values))
    rows = Sort(UnionAll(tuple(branches)), (SortKey(row_number.name),), merges_sorted_inputs=True)
    return select_columns(rows, [*key_columns, *diff_names])


def _compile_tolerance(formula: ast.Formula, schema: Schema, context: CompileContext) -> Expr:
    value = evaluate_variable(formula, context)
    if not (value.type.is_number and isinstance(value.value, int | float | Decimal) and value.value >= 0):
        cause = "The size after `within` must be a number that is not negative."
        raise LadleError(cause, "For example: within 0.01", code=ErrorCode.INVALID_ARGUMENT, at=formula)
    amounts = [name for name, type_ in schema.items() if type_.is_number and type_.kind is not TypeKind.PERCENT]
    if value.type.kind is TypeKind.PERCENT and amounts:
        cause = f"The size after `within` is absolute, so it cannot be a percent of {quote_identifier(amounts[0])}."
        raise LadleError(cause, "For example: within 0.01", code=ErrorCode.TYPE_MISMATCH, at=formula)
    return _remove_unit(value)


def _list_tolerance_conditions(old: Expr, new: Expr, tolerance: Expr | None) -> list[Expr]:
    """Return the condition that `old` and `new` are not numbers within `tolerance` of each other, if it can fail."""
    if tolerance is None or (difference := _subtract_values(old, new)) is None:
        return []
    limit = tolerance
    if not difference.type.is_exact:  # As floats, 10.01 - 10.00 may exceed 0.01 by a rounding error.
        magnitude = make_call(Op.ABS, cast_to(_remove_unit(old), FLOAT))
        limit = add_numbers(cast_to(tolerance, FLOAT), multiply_numbers(magnitude, Constant(_FLOAT_ERROR, FLOAT)))
    is_within = build_comparison(Op.LESS_OR_EQUAL, make_call(Op.ABS, difference), limit)
    is_finite = build_comparison(Op.LESS, make_call(Op.ABS, difference), Constant(math.inf, FLOAT))
    return [negate_condition(is_within if difference.type.is_exact else build_conjunction([is_within, is_finite]))]


def _build_differences(column_pairs: dict[str, tuple[Column, Column]]) -> dict[str, Expr]:
    """Return new minus old for each pair of numbers in `column_pairs`, all in one type."""
    differences = {name: value for name, pair in column_pairs.items() if (value := _subtract_values(*pair))}
    return dict(zip(differences, cast_to_common_type(list(differences.values())), strict=True)) if differences else {}


def _subtract_values(old: Expr, new: Expr) -> Expr | None:
    """Return `new` minus `old` as a plain number, or None unless they are numbers in the same unit."""
    if not (old.type.is_number and new.type.is_number and can_compare(old.type, new.type)):
        return None
    difference = add_numbers(_remove_unit(new), _remove_unit(old), Op.SUBTRACT)
    if difference.type.kind is not TypeKind.DECIMAL:
        return difference
    min_decimals = max(value.type.number_format.min_decimals for value in (old, new))
    return cast_to(difference, make_decimal_type(difference.type.digits, difference.type.scale, min_decimals))


def _remove_unit(value: Expr) -> Expr:
    type_ = value.type
    return value if type_.kind in UNITLESS_KINDS else cast_to(value, make_decimal_type(type_.digits, type_.scale))


def _require_unique_keys(keys: JoinKeys, side: JoinSide, context: CompileContext) -> None:
    if side.has_duplicate_keys(context.engine):
        duplicates = context.engine.materialize(side.select_duplicate_keys())
        subject = format_count(duplicates.row_count, "key repeats", "keys repeat")
        raise DataError(
            f"{subject} in {side.label}, so rows cannot be paired.",
            format_sample_rows(context.engine, keys.restore_key_names(duplicates, side)),
            "Compare by more columns, or drop the duplicates first.",
            code=ErrorCode.DUPLICATE_KEY,
        )


def _pair_shared_columns(
    keys: JoinKeys, labels: list[str], context: CompileContext
) -> dict[str, tuple[Column, Column]]:
    """Return the (old, new) pair of each non-key column that both datasets have, and report the other columns."""
    old_columns, new_columns = keys.left.columns, keys.right.columns
    alignment = align_by_name([(labels[0], list(old_columns)), (labels[1], list(new_columns))])
    old_only = [name for name, (_, new_name) in alignment.items() if new_name is None]
    new_only = [name for name, (old_name, _) in alignment.items() if old_name is None]
    for role, label, names in (("old", labels[0], old_only), ("new", labels[1], new_only)):
        if names:
            text = f"Not compared, being only in the {role} dataset ({label}): {_format_names(names)}."
            context.add_note(NoteKind.SKIPPED_COLUMNS, text)
    key_names = {name for name, _ in keys.names}
    pairs = {
        old_name: (old_columns[old_name], new_columns[new_name])
        for old_name, new_name in alignment.values()
        if old_name is not None and new_name is not None and old_name not in key_names
    }
    if incomparable := [name for name, (old, new) in pairs.items() if not can_compare(old.type, new.type)]:
        text = f"Compared as text, because the types differ: {_format_names(incomparable)}."
        context.add_note(NoteKind.COMPARISON, text)
    return pairs


def _format_names(names: list[str]) -> str:
    return format_list(map(quote_identifier, names), max_items=_MAX_LISTED_COLUMNS)


def _build_difference_predicate(old: Expr, new: Expr) -> Expr:
    """Return the condition that `old` and `new` differ. Two missing values are equal."""
    if not can_compare(old.type, new.type):
        return negate_condition(build_null_safe_equality(format_as_text(old), format_as_text(new)))
    conditions = [negate_condition(build_null_safe_equality(old, new))]
    common_type = find_common_type([old.type, new.type])
    if not common_type.is_exact:
        # An exact number that no float represents differs from every float, even from the one that it rounds to.
        lossy_casts = (build_lossy_cast_condition(value, common_type) for value in (old, new))
        conditions += [is_lossy for is_lossy in lossy_casts if is_lossy is not None]
    return build_disjunction(conditions)

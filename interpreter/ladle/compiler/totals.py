"""`with totals`: the subtotal and total rows of a summary, each aggregated from the source rows."""

from collections.abc import Callable, Sequence

from ladle.errors import ErrorCode, LadleError
from ladle.plan.aggregates import add_row_numbers, make_aggregate, plan_window
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    AggregateFunction,
    Call,
    Column,
    Expr,
    Op,
    make_call,
    make_column_refs,
    make_null,
    make_text,
)
from ladle.plan.names import generate_temp_column_name, quote_identifier
from ladle.plan.operators import Distinct, Join, Plan, Project, Sort, SortKey, UnionAll, select_columns
from ladle.plan.presentation import SUBTOTAL_SUFFIX, TOTAL_LABEL
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import TEXT
from ladle.plan.value_formatting import format_as_text

MISSING_VALUE_NAME = "(missing)"


def add_total_rows(summarize: Callable[[Sequence[str]], Plan], keys: Sequence[str]) -> Plan:
    """Return the summary by `keys`, with its keys as text, its subtotals and its total.

    `summarize` returns the summary by any prefix of `keys`: those keys, and then the same value columns.
    """
    details, total = summarize(keys), summarize(())
    value_types = {name: find_common_type([details.schema[name], type_]) for name, type_ in total.schema.items()}

    def project_rows(plan: Plan, key_values: dict[str, Expr], **extra_columns: Expr) -> Project:
        values = {name: cast_to(Column(name, plan.schema[name]), type_) for name, type_ in value_types.items()}
        return Project(plan, {key: key_values.get(key, make_null(TEXT)) for key in keys} | values | extra_columns)

    key_texts = {key: format_as_text(Column(key, details.schema[key])) for key in keys}
    total_row = project_rows(total, {keys[0]: make_text(TOTAL_LABEL)})
    if len(keys) == 1:
        return UnionAll((project_rows(details, key_texts), total_row))

    # Groups are in order of first appearance, so the n-th subtotal belongs to the n-th distinct `first_row`.
    position_name = generate_temp_column_name("position", details.schema)
    details, row_number = add_row_numbers(details)
    details, first_row = plan_window(details, make_aggregate(AggregateFunction.MINIMUM, row_number), keys[:1])
    detail_rows = project_rows(details, key_texts, **{position_name: first_row})
    first_rows = Distinct(Project(details, {position_name: first_row}), (position_name,))
    subtotals = join_by_position(summarize(keys[:1]), first_rows)
    group_name = make_call(Op.COALESCE, key_texts[keys[0]], make_text(MISSING_VALUE_NAME))
    subtotal_label = make_call(Op.CONCAT, group_name, make_text(SUBTOTAL_SUFFIX))
    position = Column(position_name, first_row.type)
    subtotal_rows = project_rows(subtotals, {keys[0]: subtotal_label}, **{position_name: position})
    groups = Sort(UnionAll((detail_rows, subtotal_rows)), (SortKey(position_name),))
    return UnionAll((select_columns(groups, total_row.schema), total_row))


def reject_key_references(value: Expr, at: object) -> None:
    """Raise if `value` reads a key outside its aggregate calls, since a total row has no value for that key."""
    if isinstance(value, Column):
        raise LadleError(
            f"This formula reads the key {quote_identifier(value.name)}, which has no single value in a total row.",
            f"Summarise it, as in: the maximum of {quote_identifier(value.name)}",
            code=ErrorCode.INVALID_ARGUMENT,
            at=at,
        )
    if isinstance(value, Call):
        for argument in value.args:
            reject_key_references(argument, at)


def join_by_position(left: Plan, right: Plan) -> Plan:
    """Join plans that have equally many rows by their row numbers."""
    left, left_number = add_row_numbers(left)
    right, right_number = add_row_numbers(right)
    right_key = generate_temp_column_name("group", left.schema)
    columns = make_column_refs(right.schema)
    columns[right_key] = columns.pop(right_number.name)
    return Join(left, Project(right, columns), ((left_number.name, right_key),), "left")

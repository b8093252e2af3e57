"""How a result's columns are displayed, and which of its rows are totals. None of this affects a value."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from ladle.plan.aggregates import add_row_numbers, make_aggregate, plan_window
from ladle.plan.expressions import AggregateFunction, Column, Expr, Op, make_if, make_is_null, make_predicate, make_text
from ladle.plan.operators import Plan
from ladle.plan.predicates import build_conjunction, build_disjunction, coalesce_to_false

TOTAL_LABEL = "Total"
SUBTOTAL_SUFFIX = " Total"


class ColumnPresentation(Struct, frozen=True, omit_defaults=True):
    """The field names and the values of `totals_role` are stored.

    Attributes:
        format_code: The Excel format that `Display` set.
        totals_role: What `with totals` made of the column. `label` is the only key, which labels the total row.
            `group` is the first of several keys, which also labels the subtotal rows. `detail` is any other key.
            `total` is a pivot's last column.
    """

    format_code: str | None = None
    totals_role: Literal["label", "group", "detail", "total"] | None = None


type Presentation = Mapping[str, ColumnPresentation]  # By column name. A column with the defaults is left out.

DEFAULT_PRESENTATION = ColumnPresentation()


def plan_total_rows(plan: Plan, presentation: Presentation) -> tuple[Plan, Expr] | None:
    """Return `plan` with temporary columns, and the condition that a row is a total. Return None if it has no totals.

    A row is recognized by its label, so it stays a total when it is filtered, sorted or joined.
    """
    roles = {Column(name, plan.schema[name]): column.totals_role for name, column in presentation.items()}
    label = next((column for column, role in roles.items() if role in ("label", "group")), None)
    if label is None:
        return None
    has_no_detail = [make_is_null(column) for column, role in roles.items() if role == "detail"]
    is_total = build_conjunction([make_predicate(Op.EQUAL, label, make_text(TOTAL_LABEL)), *has_no_detail])
    # The source rows may have a group of the same name, which comes earlier.
    plan, row_number = add_row_numbers(plan)
    last_total_row = make_aggregate(AggregateFunction.MAXIMUM, make_if(is_total, row_number))
    conditions: list[Expr] = [make_predicate(Op.EQUAL, row_number, last_total_row)]
    if roles[label] == "group":
        has_suffix = make_predicate(Op.ENDS_WITH, label, make_text(SUBTOTAL_SUFFIX))
        conditions.append(build_conjunction([has_suffix, *has_no_detail]))
    return plan_window(plan, coalesce_to_false(build_disjunction(conditions)))

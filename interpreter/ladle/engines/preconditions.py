"""Checks that need the data, and that must pass before a plan runs."""

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.plan.casting import build_lossy_cast_condition
from ladle.plan.expressions import Column
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Filter, Plan, Project
from ladle.plan.types import MAX_DIGITS, DataType, TypeKind
from ladle.plan.value_formatting import format_as_text


def check_casts(engine: Engine, plan: Plan, target_types: dict[str, DataType], label: str) -> None:
    """Raise an error if casting a column of `plan` to its target type would change a value. `label` names the input."""
    for name, target_type in target_types.items():
        column = Column(name, plan.schema[name])
        is_lossy = build_lossy_cast_condition(column, target_type)
        if is_lossy is None:
            continue
        if rows := engine.fetch_rows(Project(Filter(plan, is_lossy), {name: format_as_text(column)}), 1):
            is_float = target_type.kind is TypeKind.FLOAT
            reason = "A float holds about 15 digits" if is_float else f"It holds {MAX_DIGITS} digits"
            quoted_name = quote_identifier(name)
            raise LadleError(
                f"{quoted_name} would become {target_type}, which would change the value {rows[0][0]} in {label}.",
                f"{reason}. First give the columns one type, as in: Convert the column {quoted_name} to text",
                code=ErrorCode.PRECISION_LOSS,
            )

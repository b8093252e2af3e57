"""Casts to a common type, and detects the values that a cast would change."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ladle.plan.expressions import FALSE, Call, Column, Constant, Expr, Op, make_is_not_null, make_null, make_predicate
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import FLOAT_DIGITS, DataType, TypeKind
from ladle.plan.value_formatting import format_as_text


def cast_to(value: Expr, target: DataType) -> Expr:
    """Cast `value` to `target`. If `build_lossy_cast_condition` returns a condition, check that one first."""
    source = value.type
    if source == target:
        return value
    if source.kind is TypeKind.NONE:
        return make_null(target)
    if target.kind is TypeKind.TEXT:
        return format_as_text(value)
    if isinstance(value, Column) and _has_same_storage(source, target):
        return Column(value.name, target)
    return Call(Op.CAST, (value,), target)


def build_lossy_cast_condition(value: Expr, target: DataType) -> Expr | None:
    """Return a condition for the rows whose `value` the cast would change, or None if the types rule that out."""
    source = value.type
    if not (source.is_number and target.is_number) or source == target:
        return None
    if source.is_exact and target.is_exact and source.digits <= target.digits and source.scale <= target.scale:
        return None
    if source.is_exact and target.kind is TypeKind.FLOAT and source.digits + source.scale <= FLOAT_DIGITS:
        return None
    round_trip = Call(Op.TRY_CAST, (Call(Op.TRY_CAST, (value,), target),), source)
    is_unchanged = make_predicate(Op.COALESCE, make_predicate(Op.EQUAL, round_trip, value), FALSE)
    return make_predicate(Op.AND, make_is_not_null(value), make_predicate(Op.NOT, is_unchanged))


def cast_to_common_type(values: Sequence[Expr]) -> list[Expr]:
    """Cast the branches `values` of one formula to their common type.

    A unitless constant takes the unit and the number format of the other branches.
    """
    template = find_common_type(value.type for value in values if not _is_unitless_constant(value))
    types = [_infer_constant_type(template, value) if _is_unitless_constant(value) else value.type for value in values]
    target = find_common_type(types)
    return [cast_to(value, target) for value in values]


def iter_cast_branches(value: Expr) -> Iterator[tuple[str, DataType]]:
    """Yield the name and target type of every cast column that `value` can return unchanged, as `coalesce` can."""
    match value:
        case Call(Op.CAST, (Column(name),), type_):
            yield name, type_
        case Call(Op.IF | Op.COALESCE | Op.LEAST | Op.GREATEST, branches):
            for branch in branches:
                yield from iter_cast_branches(branch)


def _is_unitless_constant(value: Expr) -> bool:
    return isinstance(value, Constant) and value.type.kind in (TypeKind.INTEGER, TypeKind.DECIMAL)


def _infer_constant_type(template: DataType, constant: Expr) -> DataType:
    if not template.is_exact or template.kind is TypeKind.INTEGER:
        return constant.type
    return replace(template, digits=constant.type.digits, scale=constant.type.scale)


def _has_same_storage(source: DataType, target: DataType) -> bool:
    if not (source.is_exact and target.is_exact):
        return False
    return (source.scale, source.is_int64) == (target.scale, target.is_int64)

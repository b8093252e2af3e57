"""Builds two-valued conditions: they are true or false, never null."""

from collections.abc import Sequence
from decimal import Decimal

from ladle.errors import ErrorCode, LadleError
from ladle.plan.casting import cast_to
from ladle.plan.expressions import FALSE, TRUE, Call, Constant, Expr, Op, Value, make_is_null, make_predicate
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import FLOAT, MAX_DIGITS, DataType, TypeKind

_NON_NULLABLE_OPS = (Op.IS_MISSING, Op.NOT, Op.AND, Op.OR)


def coalesce_to_false(condition: Expr) -> Expr:
    """Return `condition` with false in place of null."""
    if condition.type.kind is TypeKind.NONE:
        return FALSE
    if isinstance(condition, Call) and (
        condition.op in _NON_NULLABLE_OPS or (condition.op is Op.COALESCE and condition.args[-1] == FALSE)
    ):
        return condition
    return make_predicate(Op.COALESCE, condition, FALSE)


def negate_condition(condition: Expr) -> Expr:
    return make_predicate(Op.NOT, coalesce_to_false(condition))


def build_conjunction(conditions: Sequence[Expr]) -> Expr:
    return _build_balanced_tree(Op.AND, conditions) if conditions else TRUE


def build_disjunction(conditions: Sequence[Expr]) -> Expr:
    return _build_balanced_tree(Op.OR, conditions) if conditions else FALSE


def can_compare(left: DataType, right: DataType) -> bool:
    """Return whether the types are comparable without converting one of them to text."""
    are_text = {left.kind, right.kind} <= {TypeKind.TEXT, TypeKind.NONE}
    return are_text or find_common_type([left, right]).kind is not TypeKind.TEXT


def build_comparison(op: Op, left: Expr, right: Expr) -> Expr:
    """Compare with `op`, which is `EQUAL`, `LESS` or `LESS_OR_EQUAL`. The result is false if an operand is null."""
    if not can_compare(left.type, right.type):
        raise LadleError(f"These cannot be compared: {left.type} and {right.type}.", code=ErrorCode.TYPE_MISMATCH)
    if TypeKind.NONE in (left.type.kind, right.type.kind):
        return FALSE
    if not (left.type.is_exact and right.type.is_exact):
        common_type = FLOAT if left.type.is_number else find_common_type([left.type, right.type])
        left, right = cast_to(left, common_type), cast_to(right, common_type)
    return coalesce_to_false(make_predicate(op, left, right))


def build_null_safe_equality(left: Expr, right: Expr) -> Expr:
    """Return the condition that the operands are equal or both null."""
    are_null = build_conjunction([make_is_null(left), make_is_null(right)])
    return build_disjunction([build_comparison(Op.EQUAL, left, right), are_null])


def build_membership_test(value: Expr, options: Sequence[Expr]) -> Expr:
    """Return the condition that `value` is in `options`. Constants that need no cast share one `IS_IN` lookup."""
    constants: list[Value] = []
    conditions: list[Expr] = []
    for option in options:
        if isinstance(option, Constant) and (constant := _coerce_constant(option, value.type)) is not None:
            constants.append(constant)
        elif _is_null_constant(option):
            conditions.append(make_is_null(value))
        else:
            conditions.append(build_comparison(Op.EQUAL, value, option))
    if constants:
        conditions.append(make_predicate(Op.IS_IN, value, option=tuple(constants)))
    return build_disjunction(conditions)


def _coerce_constant(constant: Constant, target: DataType) -> Value:
    """Return the value of `constant` as a column of type `target` stores it, or None if that needs a cast."""
    source, value = constant.type, constant.value
    if value is None or not (source.is_exact and target.is_exact):
        return value if source.kind is target.kind and source.kind in (TypeKind.TEXT, TypeKind.DATE) else None
    if target.is_int64:
        return value if source.is_int64 else None
    return Decimal(str(value)) if source.scale <= target.scale and source.digits + target.scale <= MAX_DIGITS else None


def _is_null_constant(option: Expr) -> bool:
    return isinstance(option, Constant) and option.value is None


def _build_balanced_tree(op: Op, conditions: Sequence[Expr]) -> Expr:
    """Combine `conditions` with `op` as a balanced tree, so that a long list does not become a deep expression."""
    if len(conditions) == 1:
        return coalesce_to_false(conditions[0])
    middle = len(conditions) // 2
    return make_predicate(
        op, _build_balanced_tree(op, conditions[:middle]), _build_balanced_tree(op, conditions[middle:])
    )

"""Analyzes a join's condition, to find the parts that an index can answer."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial, reduce
from typing import NamedTuple

from ladle.compiler.join_keys import JoinKeys
from ladle.plan.casting import cast_to
from ladle.plan.expressions import FALSE, Call, Constant, Expr, Op, make_call, make_is_not_null
from ladle.plan.predicates import build_comparison, can_compare, negate_condition
from ladle.plan.projection_pushdown import find_referenced_columns
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import FLOAT, MAX_DIGITS, TypeKind

_MAX_BRANCHES = 16
# A bound that is solved in floats is widened by these margins, which exceed any rounding error.
_RELATIVE_MARGIN = 1e-12
_ABSOLUTE_MARGIN = 1e-9

type _LinearTerms = list[tuple[Expr, float]]  # A sum of expressions, each with its coefficient.


class Bound(NamedTuple):
    """A limit, computed from one side, on a value of the other side."""

    value: Expr
    limit: Expr
    is_upper: bool
    is_strict: bool = False
    conjunct: Expr | None = None  # The conjunct that this bound is equivalent to. If None, it is only implied by one.


class TextMatch(NamedTuple):
    """The text `operands`, one of each side, contain one another or, with `min_similarity`, are similar."""

    operands: tuple[Expr, Expr]  # For containment, the text and then the part.
    conjunct: Expr | None
    min_similarity: Decimal | None = None


class Branch(NamedTuple):
    """A conjunction, split by how each conjunct is applied. `filters` and `keys` have an element for each side."""

    filters: tuple[list[Expr], list[Expr]]
    keys: tuple[dict[str, Expr], dict[str, Expr]]  # The operands of the equalities, under the same names.
    residual: list[Expr]


class ConditionAnalyzer:
    """A side is 0 for the left input of `keys`, and 1 for the right."""

    def __init__(self, keys: JoinKeys) -> None:
        self._left_names = keys.left.plan.schema.keys()

    def find_sides(self, expr: Expr) -> set[int]:
        return {int(name not in self._left_names) for name in find_referenced_columns([expr])}

    def split_into_branches(self, condition: Expr) -> list[list[Expr]]:
        """Return lists of conjuncts that exclude each other, and whose disjunction is `condition`."""
        pending = [_flatten_operands(Op.AND, condition)]
        branches: list[list[Expr]] = []
        while pending:
            conjuncts = pending.pop()
            choices = (conjunct for conjunct in conjuncts if len(self.find_sides(conjunct)) == 2)
            choice = next((conjunct for conjunct in choices if len(_flatten_operands(Op.OR, conjunct)) > 1), None)
            options = _flatten_operands(Op.OR, choice) if choice else []
            if not options or len(pending) + len(branches) + len(options) > _MAX_BRANCHES:
                branches += self._split_overlap(conjuncts)
                continue
            others = [conjunct for conjunct in conjuncts if conjunct is not choice]
            for index, option in enumerate(options):
                pending.append([*others, *_flatten_operands(Op.AND, option), *map(negate_condition, options[:index])])
        return branches

    def classify_conjuncts(self, conjuncts: Sequence[Expr]) -> Branch:
        """Conjuncts on one side filter that side, and equalities group the rows."""
        branch = Branch(([], []), ({}, {}), [])
        for index, conjunct in enumerate(conjuncts):
            sides = self.find_sides(conjunct)
            if len(sides) < 2:
                branch.filters[max(sides, default=0)].append(conjunct)
            elif operands := self._find_equality(conjunct):
                for side, operand in enumerate(operands):
                    branch.filters[side].append(make_is_not_null(operand))
                    branch.keys[side][str(index)] = operand
            else:
                branch.residual.append(conjunct)
        return branch

    def _find_equality(self, conjunct: Expr) -> list[Expr] | None:
        """Return the left and the right operand, with one type, if `conjunct` equates values of the two sides."""
        match conjunct:
            case Call(Op.EQUAL, (first, second)) if self._is_cross_side(first, second):
                return cast_losslessly((second, first) if 1 in self.find_sides(first) else (first, second))
        return None

    def iter_bounds(self, conjunct: Expr) -> Iterator[Bound]:
        match conjunct:
            case Call(Op.LESS | Op.LESS_OR_EQUAL as op, (low, high)) if self._is_cross_side(low, high):
                yield Bound(low, high, is_upper=True, is_strict=op is Op.LESS, conjunct=conjunct)
                yield Bound(high, low, is_upper=False, is_strict=op is Op.LESS, conjunct=conjunct)
            case Call(Op.LESS | Op.LESS_OR_EQUAL | Op.EQUAL as op, (low, high)) if low.type.is_number:
                match _strip_float_cast(low):
                    case Call(Op.ABS, (difference,)):
                        signed_terms = [[(difference, sign), (high, -1.0)] for sign in (1.0, -1.0)]
                    case _:
                        signs = (1.0, -1.0) if op is Op.EQUAL else (1.0,)
                        signed_terms = [[(low, sign), (high, -sign)] for sign in signs]
                for terms in signed_terms:
                    yield from self._derive_bounds([leaf for term in terms for leaf in self._expand_term(*term)])

    def find_text_match(self, conjunct: Expr) -> TextMatch | None:
        match conjunct:
            case Call(Op.CONTAINS | Op.STARTS_WITH | Op.ENDS_WITH as op, (text, part)) if self._is_cross_side(
                text, part
            ):
                return TextMatch((text, part), conjunct if op is Op.CONTAINS else None)
            case Call(Op.LESS | Op.LESS_OR_EQUAL | Op.EQUAL as op, (Constant(Decimal() | int() as limit), score)):
                match score:
                    case Call(Op.SIMILARITY, (first, second)) if self._is_cross_side(first, second) and 0 < limit <= 1:
                        return TextMatch((first, second), conjunct if op is Op.LESS_OR_EQUAL else None, Decimal(limit))
        return None

    def _is_cross_side(self, first: Expr, second: Expr) -> bool:
        return (self.find_sides(first), self.find_sides(second)) in (({0}, {1}), ({1}, {0}))

    def _split_overlap(self, conjuncts: list[Expr]) -> list[list[Expr]]:
        """Split a test for overlapping intervals by which one starts first. Each case bounds a start at both ends."""
        bounds = [bound for conjunct in conjuncts for bound in self.iter_bounds(conjunct)]
        starts = [bound.value for bound in bounds if bound.is_upper and bound.conjunct]
        if not any(not bound.is_upper and bound.value in starts for bound in bounds):
            for left in starts:
                for right in starts:
                    if self._is_cross_side(left, right) and can_compare(left.type, right.type):
                        orders = build_comparison(Op.LESS_OR_EQUAL, left, right), build_comparison(Op.LESS, right, left)
                        return [[*conjuncts, *_flatten_operands(Op.AND, order)] for order in orders]
        return [conjuncts]

    def _expand_term(self, expr: Expr, coefficient: float) -> _LinearTerms:
        """Distribute `coefficient` over the sums in `expr` that read both sides."""
        if len(self.find_sides(expr)) == 2:
            match _strip_float_cast(expr):
                case Call(Op.ADD | Op.SUBTRACT as op, (first, second)):
                    sign = 1 if op is Op.ADD else -1
                    return [*self._expand_term(first, coefficient), *self._expand_term(second, sign * coefficient)]
                case Call(Op.NEGATE, (operand,)):
                    return self._expand_term(operand, -coefficient)
                case Call(Op.MULTIPLY | Op.DIVIDE as op, (operand, factor)):
                    if isinstance(constant := _strip_float_cast(factor), Constant) and constant.value:
                        scale = float(str(constant.value))
                        return self._expand_term(operand, coefficient * (scale if op is Op.MULTIPLY else 1 / scale))
        return [(expr, coefficient)]

    def _derive_bounds(self, terms: _LinearTerms) -> Iterator[Bound]:
        """Solve "the sum of `terms` is at most 0" for each term that is the only one of its side."""
        add = partial(make_call, Op.ADD)
        for index, (value, coefficient) in enumerate(terms):
            others = [*terms[:index], *terms[index + 1 :]]
            other_sides = {side for expr, _ in others for side in self.find_sides(expr)}
            if (self.find_sides(value), other_sides) in (({0}, {1}), ({1}, {0})):
                addends = [_scale_as_float(expr, -factor / coefficient) for expr, factor in others]
                magnitude = reduce(add, [make_call(Op.ABS, addend) for addend in addends])
                sign = 1 if coefficient > 0 else -1
                margin = add(
                    _scale_as_float(magnitude, sign * _RELATIVE_MARGIN),
                    Constant(_ABSOLUTE_MARGIN / coefficient, FLOAT),
                )
                yield Bound(cast_to(value, FLOAT), reduce(add, addends, margin), is_upper=coefficient > 0)


def cast_losslessly(values: Sequence[Expr]) -> list[Expr] | None:
    """Cast `values` to their common type. Return None if that could change the result of comparing them."""
    types = [value.type for value in values]
    target = find_common_type(types)
    if all(type_.is_exact for type_ in types):
        digit_count = max(type_.digits for type_ in types) + max(type_.scale for type_ in types)
        is_lossless = target.is_exact and digit_count <= MAX_DIGITS
    else:
        is_lossless = target.kind is not TypeKind.NONE and all(type_.kind is target.kind for type_ in types)
    return [cast_to(value, target) for value in values] if is_lossless else None


def _flatten_operands(op: Op, condition: Expr) -> list[Expr]:
    """Return the operands of the nested `op` calls of `condition`, without their conversions of null to false."""
    if isinstance(condition, Call) and condition.op is op:
        return [operand for argument in condition.args for operand in _flatten_operands(op, argument)]
    if isinstance(condition, Call) and condition.op is Op.COALESCE and condition.args[1:] == (FALSE,):
        return _flatten_operands(op, condition.args[0])
    return [condition]


def _strip_float_cast(expr: Expr) -> Expr:
    is_float_cast = isinstance(expr, Call) and expr.op is Op.CAST and expr.type.kind is TypeKind.FLOAT
    return expr.args[0] if isinstance(expr, Call) and is_float_cast else expr


def _scale_as_float(expr: Expr, factor: float) -> Expr:
    return make_call(Op.MULTIPLY, cast_to(expr, FLOAT), Constant(float(factor), FLOAT))

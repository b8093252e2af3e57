"""Functions that assign a value to an interval."""

from itertools import pairwise

from ladle.compiler.arguments import Argument, prepare_comparison
from ladle.compiler.functions.registry import register_function
from ladle.errors import ErrorCode, LadleError
from ladle.plan import temporal
from ladle.plan.expressions import Constant, Expr, Op, make_call, make_if, make_null, make_text
from ladle.plan.predicates import build_comparison
from ladle.plan.types import TEXT, TypeKind
from ladle.plan.value_formatting import format_as_text
from ladle_grammar.ast.expressions import Duration

_MAX_PERIOD_LENGTH = 100_000


@register_function("bin")
def _compile_bin(name: str, value: Argument, low: Argument, high: Argument, *rest: Argument) -> Expr:
    """Label `value` with the interval between two consecutive edges that includes it. The upper end is excluded."""
    arguments = (low, high, *rest)
    subject, *edges = prepare_comparison(value, *arguments)
    _check_ascending_edges(name, arguments)
    labels = [
        make_call(Op.CONCAT, format_as_text(lower.expr), make_text(" to "), format_as_text(upper.expr))
        for lower, upper in pairwise(arguments)
    ]
    outcomes: list[Expr] = [make_null(TEXT), *labels, make_null(TEXT)]

    def search_outcomes(first: int, last: int) -> Expr:
        """Choose among `outcomes[first : last + 1]` by bisection, so that the expression has logarithmic depth."""
        if first == last:
            return outcomes[first]
        middle = (first + last) // 2
        is_below = build_comparison(Op.LESS, subject, edges[middle])
        return make_if(is_below, search_outcomes(first, middle), search_outcomes(middle + 1, last))

    return search_outcomes(0, len(edges))


@register_function("start_of_period")
def _compile_start_of_period(name: str, time: Argument, length: Argument) -> Expr:
    """`length.expr` is the amount of the duration `length.formula`."""
    if not isinstance(length.formula, Duration):
        cause = f"`{name}` needs a duration as its length, not {length}."
        raise LadleError(
            cause, f"For example: {name}({time}, 5 minutes)", at=length.formula, code=ErrorCode.INVALID_ARGUMENT
        )
    amount, unit = length.require_constant_integer(name, 1, _MAX_PERIOD_LENGTH), length.formula.unit
    value = time.require_temporal(name, allow_time=unit in ("second", "minute", "hour"))
    return temporal.truncate_to_interval(value, amount, unit)


def _check_ascending_edges(name: str, edges: tuple[Argument, ...]) -> None:
    """Reject `edges` unless they are constants in strictly ascending order."""
    for edge in edges:
        if not isinstance(edge.expr, Constant) or edge.expr.value is None or edge.type.kind is TypeKind.BOOLEAN:
            cause = f"`{name}` needs values or variables as its edges, not {edge}."
            raise LadleError(cause, at=edge.formula, code=ErrorCode.INVALID_ARGUMENT)
    for lower, upper in pairwise(edges):
        try:
            is_ascending = lower.expr.value < upper.expr.value  # type: ignore[operator, union-attr]
        except TypeError:
            raise upper.make_type_error(f"the edge {lower} is {lower.type}") from None
        if not is_ascending:
            cause = f"The edges of `{name}` must increase, but {upper} follows {lower}."
            raise LadleError(cause, at=upper.formula, code=ErrorCode.INVALID_ARGUMENT)

"""The similarity of two texts, which approximate joins and `Group similar values` also use."""

from decimal import Decimal

from ladle.compiler.arguments import Argument
from ladle.compiler.functions.registry import register_function
from ladle.plan.expressions import Call, Expr, Op
from ladle.plan.types import SIMILARITY

DEFAULT_MIN_SIMILARITY = "85%"


@register_function("similarity")
def compile_similarity(name: str, a: Argument, b: Argument) -> Expr:
    return Call(Op.SIMILARITY, (a.coerce_to_text(name), b.coerce_to_text(name)), SIMILARITY)


def parse_min_similarity(threshold: str | None) -> Decimal:
    """Return the fraction for `threshold`, a percent such as "70%", or for the default."""
    return Decimal((threshold or DEFAULT_MIN_SIMILARITY).removesuffix("%")).scaleb(-2)

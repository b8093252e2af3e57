"""Unquoted literals, constant expressions and variable interpolation in paths."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal

from ladle.engines.base import Engine
from ladle.engines.table_sources import make_table
from ladle.errors import ErrorCode, LadleError
from ladle.lazy_regex import compile_lazily
from ladle.plan.expressions import Constant, Expr, make_number
from ladle.plan.names import find_name
from ladle.plan.operators import MaterializedTable, Project
from ladle.plan.types import BOOLEAN, FLOAT, MAX_DIGITS, TypeKind, make_decimal_type
from ladle.plan.value_formatting import format_as_text

PLACEHOLDER = compile_lazily(r"\{([^{}]+)\}")

_NUMBER_LITERAL = compile_lazily(
    r"-?(?:0|[1-9][0-9,]*|(?=\.))(?:\.(?P<fraction>[0-9]+))?(?P<exponent>[eE][+-]?[0-9]+)?"
)


def parse_unquoted_literal(literal: str) -> Constant:
    """Parse `literal` as a CSV cell would be, except that `.` is always the decimal mark and `,` groups thousands."""
    if match := _NUMBER_LITERAL.fullmatch(literal):
        return _make_number_constant(literal, len(match["fraction"] or ""), bool(match["exponent"]))
    from ladle.io.inference import parse_cell  # Most recipes have only number literals, and start faster without it.

    constant = parse_cell(literal)
    if constant.type.kind is TypeKind.TEXT and re.match(r"\d{4}-\d\d-|\d+:", literal):
        raise LadleError(
            f"There is no such date or time as {literal}.",
            "Type it as 2020-01-31 17:00:00.",
            at=literal,
            code=ErrorCode.INVALID_VALUE,
        )
    return constant


def evaluate_constant(engine: Engine, expr: Expr) -> Constant:
    """Return the value of `expr`, which must reference no column."""
    if isinstance(expr, Constant):
        return expr
    return Constant(engine.collect(Project(make_single_row_table(), {"value": expr})).item(), expr.type)


def make_single_row_table() -> MaterializedTable:
    """Return a table of one row, on which constant expressions are evaluated."""
    import polars as pl  # The runtime imports this module before it starts an engine.

    return make_table({"row": BOOLEAN}, pl.DataFrame({"row": [True]}))


def interpolate_variables(path: str, variables: Mapping[str, Constant], engine: Engine) -> str:
    """Replace each `{Name}` in `path` by the text of that variable. Braces around any other text are kept."""

    def substitute_placeholder(placeholder: re.Match[str]) -> str:
        name = find_name(placeholder[1], variables)
        if name is None:
            return placeholder[0]
        return str(evaluate_constant(engine, format_as_text(variables[name])).value or "")

    result = PLACEHOLDER.sub(substitute_placeholder, path)
    return path if result == path else result  # An unchanged `path` keeps its source span.


def _make_number_constant(literal: str, scale: int, has_exponent: bool) -> Constant:
    value = Decimal(literal.replace(",", ""))
    if has_exponent and not math.isinf(float(value)):
        return Constant(float(value), FLOAT)
    integer_digits = max(1, value.adjusted() + 1)
    if integer_digits + scale > MAX_DIGITS:
        cause = f"This number is too long: numbers hold {MAX_DIGITS} digits."
        raise LadleError(cause, at=literal, code=ErrorCode.NUMERIC_OVERFLOW)
    return Constant(value, make_decimal_type(integer_digits, scale, scale)) if scale else make_number(int(value))

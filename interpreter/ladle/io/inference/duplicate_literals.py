"""Detects a number that one file spells in two ways, such as the versions `1.1` and `1.10`.

Loading such a column as numbers would make distinct cells equal.
"""

import re
from collections.abc import Sequence

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.io.inference.cell_parsers import matches_regex
from ladle.io.inference.column_state import ColumnInferenceState
from ladle.io.inference.number_parsers import FractionStyle, NumberParser
from ladle.plan.aggregates import make_aggregate, plan_aggregation
from ladle.plan.expressions import AggregateFunction, Column, Expr, Op, make_call, make_is_not_null, make_predicate
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Distinct, Filter, Plan, Project
from ladle.plan.predicates import negate_condition
from ladle.plan.types import TEXT

_NONZERO_FRACTION = "^.*[.,]([0-9]*[1-9][0-9]*)[^0-9]*$"


def detect_fraction_style(values: Sequence[str], decimal_mark: str, scale: int | None) -> FractionStyle:
    """Return the strictest style that the samples `values` have. `scale` is None for floats."""
    fractions = set(re.findall(f"[{decimal_mark}](0*[1-9][0-9]*)", "\n".join(values)))
    if not any(fraction.endswith("0") for fraction in fractions):
        return FractionStyle.MINIMAL
    return FractionStyle.FIXED if set(map(len, fractions)) == {scale} else FractionStyle.MIXED


def can_have_duplicate_literals(column: ColumnInferenceState) -> bool:
    """Return whether the parsers in use for `column` accept two spellings of one number."""
    parsers = [parser for answer, parser in column.candidates.parsers.items() if answer in column.answers]
    return any(isinstance(parser, NumberParser) and parser.fraction_style is FractionStyle.MIXED for parser in parsers)


def check_duplicate_literals(
    engine: Engine, column: ColumnInferenceState, text_table: Plan, fragment_index: Column
) -> None:
    """Raise an error if two cells of `column` in one fragment are one fraction with different trailing zeros."""
    text = Column("text", TEXT)
    keys: dict[str, Expr] = {fragment_index.name: fragment_index, "text": column.text}
    cells = Distinct(Filter(Project(text_table, keys), matches_regex(text, _NONZERO_FRACTION)), tuple(keys))
    value = column.parser.parse_or_null(text)
    fraction = make_call(Op.REPLACE_PATTERN, text, option=(_NONZERO_FRACTION, "${1}"))
    numbers = Project(cells, {fragment_index.name: fragment_index, "value": value, "text": text, "fraction": fraction})
    bounds: dict[str, Expr] = {
        f"{function.name} {name}": make_aggregate(function, Column(name, TEXT))
        for name in ("text", "fraction")
        for function in (AggregateFunction.MINIMUM, AggregateFunction.MAXIMUM)
    }
    groups = plan_aggregation(
        Filter(numbers, make_is_not_null(Column("value", value.type))), (fragment_index.name, "value"), bounds
    )
    is_uniform = make_predicate(Op.EQUAL, Column("MINIMUM fraction", TEXT), Column("MAXIMUM fraction", TEXT))
    for index, _, first, second, *_ in engine.fetch_rows(Filter(groups, negate_condition(is_uniform)), 1):
        first_location, second_location = (
            column.source.locate_value(int(str(index)), str(cell)) for cell in (first, second)
        )
        name = quote_identifier(column.name)
        choices = [f"with {name} as text", f"with {name} as number"]
        raise LadleError(
            f'{name} has "{first}" ({first_location}) and "{second}" ({second_location}), which are the same number.',
            f"If they differ, as versions and codes do, add `{choices[0]}`. If not, add `{choices[1]}`.",
            code=ErrorCode.AMBIGUOUS_INPUT,
            choices=choices,
        )

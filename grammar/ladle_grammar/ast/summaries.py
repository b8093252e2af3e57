"""The actions of the rules in `summaries.lark`."""

import re
from typing import NoReturn

from msgspec.structs import replace

from ladle_grammar.ast.actions import Options, register_action
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.expressions import (
    AggregateFormula,
    ComputedKey,
    DatasetSummary,
    Formula,
    GroupKey,
    Identifier,
    TextLiteral,
    UnquotedLiteral,
)
from ladle_grammar.errors import ParseError
from ladle_grammar.spans import SpannedStr


@register_action("running_count")
def _build_running_count() -> AggregateFormula:
    return AggregateFormula("running count")


@register_action("directed_rank")
def _build_directed_rank(keyword: str, operand: Formula, direction: Options) -> AggregateFormula:
    return replace(AggregateFormula.from_children(keyword, operand), ascending=not direction["descending"])


@register_action("tile")
def _build_tile(operand: Formula, tile_count: Formula) -> AggregateFormula:
    return AggregateFormula("tile", operand, tile_count)


@register_action("moving_aggregate")
@register_action("separated_list")
def _build_parameterized_aggregate(keyword: str, operand: Formula, parameter: Formula) -> AggregateFormula:
    return replace(AggregateFormula.from_children(keyword, operand), parameter=parameter)


@register_action("moving_over_duration")
def _reject_moving_over_duration(keyword: str, operand: Formula, amount: Formula, unit: str) -> NoReturn:
    raise ParseError(
        f"A moving summary counts rows, not {unit}.",
        f"Give each {unit.removesuffix('s')} one row, as in `Add the missing {unit} in Day`, and then type `rows`.",
    )


@register_action("percentile")
def _build_percentile(ordinal: SpannedStr, operand: Formula) -> AggregateFormula:
    number = re.sub(r"^0+(?=[0-9])", "", re.sub(r"[^0-9.]", "", ordinal))
    if float(number) > 100:
        raise ParseError(f"The percentile {number} is invalid: it must be from 0 to 100.", span=ordinal)
    return AggregateFormula("percentile", operand, UnquotedLiteral(number))


@register_action("dataset_row_count")
def _build_dataset_row_count(dataset: DatasetRef) -> DatasetSummary:
    return DatasetSummary(AggregateFormula("count"), dataset)


@register_action("dataset_percentile")
def _build_dataset_percentile(ordinal: SpannedStr, operand: Formula, dataset: DatasetRef) -> DatasetSummary:
    return DatasetSummary(_build_percentile(ordinal, operand), dataset)


@register_action("dataset_list")
def _build_dataset_list(keyword: str, operand: Formula, dataset: DatasetRef, separator: Formula) -> DatasetSummary:
    return DatasetSummary(_build_parameterized_aggregate(keyword, operand, separator), dataset)


@register_action("grouping_key")
def _build_grouping_key(formula: Formula, name: str | None = None) -> GroupKey:
    """Return the name of a column for a bare or quoted name, and otherwise a `ComputedKey`."""
    if not isinstance(formula, Identifier | TextLiteral):
        return ComputedKey(formula, name)
    if name is not None:
        raise ParseError(
            f"`as {name}` names a formula in `for each`, but this key is a column.",
            f"To name the result, type: and call it {name}",
            "To rename the column, use Rename in a step of its own.",
        )
    return formula.name if isinstance(formula, Identifier) else formula.value

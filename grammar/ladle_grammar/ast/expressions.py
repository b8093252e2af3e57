"""The nodes of formulas and conditions, and the actions of their rules."""

import re
from functools import partial
from typing import NoReturn, Self, override

from msgspec.structs import replace

from ladle_grammar.ast.actions import register_action
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import ColumnName
from ladle_grammar.ast.traversal import find_all, rewrite_nodes
from ladle_grammar.errors import ParseError
from ladle_grammar.spans import SpannedStr

# `unpadded(formula)` formats its numbers as format 1 did: `round`, sums and `coalesce` add no trailing zeros.
UNPADDED_FUNCTION = "unpadded"

_NUMBER_START = r"[$€£¥]|[\d,.]+(?:[eE%€]|$)"
_CANONICAL_OPERATORS = {
    **dict.fromkeys(("<>", "≠"), "!="),
    "==": "=",
    "≤": "<=",
    "≥": ">=",
    **dict.fromkeys(("equals", "is equal to"), "is"),
    **dict.fromkeys(("is not equal to", "does not equal"), "is not"),
    **dict.fromkeys(("is more than", "is above", "is over", "greater than", "more than"), "is greater than"),
    **dict.fromkeys(("is below", "is under", "less than"), "is less than"),
    **dict.fromkeys(("is greater than or equal to", "is on or after"), "is at least"),
    **dict.fromkeys(("is less than or equal to", "is on or before"), "is at most"),
    "begins with": "starts with",
}
_CANONICAL_AGGREGATES = {
    **dict.fromkeys(("mean", "avg"), "average"),
    "min": "minimum",
    "max": "maximum",
    "total": "sum",
    "most frequent": "most common",
    **dict.fromkeys(("rolling average", "rolling mean"), "moving average"),
    **dict.fromkeys(("rolling sum", "moving total"), "moving sum"),
    **dict.fromkeys(("number of distinct", "count of distinct", "count distinct"), "distinct count"),
}

type LiteralValue = TextLiteral | UnquotedLiteral | MissingLiteral
type Formula = (
    Identifier
    | QualifiedColumn
    | TextLiteral
    | UnquotedLiteral
    | MissingLiteral
    | EachColumn
    | Duration
    | UnaryOperation
    | BinaryOperation
    | Between
    | OneOf
    | Conditional
    | FunctionCall
    | AggregateFormula
    | DatasetSummary
)


class FormulaNode(Node, frozen=True):
    """The base class of the members of `Formula`, for `isinstance`. `Formatter.format_formula` formats them."""

    is_abstract = True


class Identifier(FormulaNode, frozen=True):
    """The name of a column or a variable."""

    name: str


class QualifiedColumn(FormulaNode, frozen=True):
    """`Amount of A`: a column of one of the two datasets in a join's condition."""

    name: str
    dataset: str | int  # A name, or 0 for `the first` and 1 for `the second`.


register_action("first_qualifier")(lambda: 0)
register_action("second_qualifier")(lambda: 1)


class TextLiteral(FormulaNode, frozen=True):
    value: str


class UnquotedLiteral(FormulaNode, frozen=True):
    """A value without quotes, in the syntax of a CSV cell: `2.5`, `$10`, `20%`, `2020-01-31`, `true`."""

    text: str


class MissingLiteral(FormulaNode, frozen=True):
    pass


class EachColumn(FormulaNode, frozen=True):
    """`each value` or `each name`: a placeholder that a step fills in once for each of its columns."""

    part: str  # `value` or `name`.

    @classmethod
    def from_children(cls, keyword: str) -> Self:
        return cls(keyword.removeprefix("each "))


class Duration(FormulaNode, frozen=True):
    amount: Formula
    unit: str  # Singular: second, minute, hour, day, week, month or year.

    @classmethod
    def from_children(cls, amount: Formula, unit: str) -> Self:
        return cls(amount, unit.removesuffix("s"))


class UnaryOperation(FormulaNode, frozen=True):
    operator: str  # `-`, `not`, `is missing` or `is not missing`.
    operand: Formula

    @classmethod
    def from_children(cls, operator: str, operand: Formula) -> Formula:
        """Fold a minus sign into a numeric literal."""
        if operator == "-" and isinstance(operand, UnquotedLiteral) and re.match(_NUMBER_START, operand.text):
            return UnquotedLiteral("-" + operand.text)
        return cls(operator, operand)


class BinaryOperation(FormulaNode, frozen=True):
    operator: str  # In canonical form: `+`, `and`, `>=`, `is at least`, `does not contain`, …
    left: Formula
    right: Formula

    @classmethod
    def from_children(cls, left: Formula, operator: str, right: Formula) -> Self:
        return cls(_CANONICAL_OPERATORS.get(operator, operator), left, right)

    @override
    def migrate_from_format_1(self) -> Node:
        if self.operator in ("+", "-") and not any(isinstance(side, Duration) for side in (self.left, self.right)):
            return _disable_padding(self)
        bare_operation = remove_unpadded_calls(self)
        can_format_number = any(find_all(bare_operation, FunctionCall)) or any(find_all(bare_operation, Conditional))
        return bare_operation if _is_condition(self) and not can_format_number else self


class Between(FormulaNode, frozen=True):
    operand: Formula
    low: Formula
    high: Formula


class OneOf(FormulaNode, frozen=True):
    operand: Formula
    values: tuple[Formula, ...]


class Conditional(FormulaNode, frozen=True):
    condition: Formula
    then: Formula
    otherwise: Formula

    @classmethod
    def from_children(cls, condition: Formula, then: Formula, otherwise: Formula | None = None) -> Self:
        return cls(condition, then, otherwise or MissingLiteral())


class FunctionCall(FormulaNode, frozen=True):
    name: str  # In lower case.
    arguments: tuple[Formula, ...]

    @classmethod
    def from_children(cls, name: SpannedStr, *arguments: Formula) -> Self:
        return cls(name.with_text(name.lower()), arguments)

    @override
    def migrate_from_format_1(self) -> Node:
        is_padded = self.name in ("coalesce", "ifnull") or (self.name == "round" and len(self.arguments) == 2)
        return _disable_padding(self) if is_padded else self


class AggregateFormula(FormulaNode, frozen=True):
    """An aggregate or window function: `the sum of X`, `the previous X`, `the row number`, …"""

    kind: str  # In canonical form, without `the` and `of`: `sum`, `distinct count`, `running total`, …
    operand: Formula | None = None
    parameter: Formula | None = None  # The number of tiles or of rows, the percentile, or the separator of a list.
    ascending: bool = False  # For a rank: the smallest value is first.

    @classmethod
    def from_children(cls, keyword: str, operand: Formula) -> Self:
        kind = keyword.removeprefix("the ").removesuffix(" of")
        return cls(_CANONICAL_AGGREGATES.get(kind, kind), operand)

    @override
    def migrate_from_format_1(self) -> Node:
        """A `shared rank` ignores `in order of`."""
        if self.kind == "rank":
            return replace(self, kind="shared rank")
        return _disable_padding(self) if self.kind in ("sum", "running total") else self


class DatasetSummary(FormulaNode, frozen=True):
    """An aggregate over all rows of a named dataset: `the sum of Amount of Book`."""

    aggregate: AggregateFormula
    dataset: DatasetRef

    @classmethod
    def from_children(cls, keyword: str, operand: Formula, dataset: DatasetRef) -> Self:
        return cls(AggregateFormula.from_children(keyword, operand), dataset)


class ComputedKey(Node, frozen=True):
    """A formula in `for each`: `year(Day) as Year`."""

    formula: Formula
    name: ColumnName | None = None  # If None, the compiler derives it from `formula`.

    @override
    def is_well_formed(self) -> bool:
        return not isinstance(self.formula, Identifier | TextLiteral)


type GroupKey = ColumnName | ComputedKey


def remove_unpadded_calls(formula: Formula) -> Formula:
    """Return `formula` with each `unpadded(x)` replaced by `x`."""

    def unwrap_call(call: FunctionCall) -> Formula:
        arguments = tuple(map(remove_unpadded_calls, call.arguments))
        is_wrapper = call.name == UNPADDED_FUNCTION and len(arguments) == 1
        return arguments[0] if is_wrapper else FunctionCall(call.name, arguments)

    return rewrite_nodes(formula, FunctionCall, unwrap_call)


def _disable_padding(formula: Formula) -> FunctionCall:
    return FunctionCall(UNPADDED_FUNCTION, (remove_unpadded_calls(formula),))


@register_action("row_count")
def _build_row_count() -> AggregateFormula:
    return AggregateFormula("count")


@register_action("row_number")
def _build_row_number() -> AggregateFormula:
    return AggregateFormula("row number")


@register_action("missing_check")
def _build_missing_check(operand: Formula, keyword: str) -> UnaryOperation:
    return UnaryOperation("is not missing" if " not " in keyword else "is missing", operand)


@register_action("not_between")
def _build_not_between(operand: Formula, low: Formula, high: Formula) -> UnaryOperation:
    return UnaryOperation("not", Between(operand, low, high))


@register_action("not_one_of")
def _build_not_one_of(operand: Formula, values: tuple[Formula, ...]) -> UnaryOperation:
    return UnaryOperation("not", OneOf(operand, values))


@register_action("grouped_number")
def _build_grouped_number(text: SpannedStr) -> UnquotedLiteral:
    """Remove the thousands separators, except from money, where they are part of the number format."""
    return UnquotedLiteral(text.with_text(text.replace(",", "")) if text[0].isdigit() else text)


@register_action("local_date")
def _reject_local_date(text: SpannedStr) -> NoReturn:
    """Reject a date such as 31/12/2024, which would otherwise parse as arithmetic."""
    raise ParseError(
        f"{text} looks like a date.", "Type dates year first, as 2020-01-31. For arithmetic, add spaces: 10 / 5 / 20"
    )


@register_action("ampersand")
def _build_ampersand(left: Formula, right: Formula) -> Formula:
    """Build `&`: a logical and between two conditions, as in pandas, and otherwise text concatenation."""
    if _is_condition(left) and _is_condition(right):
        return BinaryOperation("and", left, right)
    left_arguments = left.arguments if isinstance(left, FunctionCall) and left.name == "concat" else (left,)
    return FunctionCall("concat", (*left_arguments, right))


def _is_condition(formula: Formula) -> bool:
    if isinstance(formula, UnaryOperation | BinaryOperation):
        return formula.operator not in ("+", "-", "*", "/")
    return isinstance(formula, Between | OneOf)


def _build_balanced_tree(operator: str, *conditions: Formula) -> Formula:
    """Combine `conditions` with `operator` in a tree of logarithmic depth."""
    if len(conditions) == 1:
        return conditions[0]
    middle = (len(conditions) + 1) // 2
    left = _build_balanced_tree(operator, *conditions[:middle])
    return BinaryOperation(operator, left, _build_balanced_tree(operator, *conditions[middle:]))


register_action("conjunction_call")(partial(_build_balanced_tree, "and"))
register_action("disjunction_call")(partial(_build_balanced_tree, "or"))

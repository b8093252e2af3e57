"""Steps that sort, reverse or sample rows."""

import re
from typing import Annotated, Self, override

from msgspec import Meta

from ladle_grammar.ast.clauses import OrderKey
from ladle_grammar.ast.expressions import LiteralValue
from ladle_grammar.ast.formatting import Formatter, format_flag, format_row_count
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic
from ladle_grammar.errors import ParseError


class Sort(CurrentDatasetStep, frozen=True):
    order: tuple[OrderKey, ...]
    ignore_case: bool = False

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Sort",
            group="Rows",
            position=170,
            keywords=("sort", "order", "arrange", "sorted", "reverse"),
            description=(
                "Orders the rows. A direction applies to the column before it. Equal rows keep their order, and "
                "missing values go last."
            ),
            examples=(
                "Sort by Region and Amount descending",
                "Sort by Day",
                "Sort by Product ignoring case",
                'Sort by Product in the order "Tea", "Coffee"  # then the other values, as they were',
                "Reverse the rows",
            ),
            expected_csv=(
                "Id,Day,Region,Product,Amount\n"
                "2,2024-01-20,East,Coffee,120\n"
                "4,2024-02-11,East,Tea,\n"
                "3,2024-02-03,West,Coffee,75\n"
                "1,2024-01-05,West,Tea,40\n"
            ),
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Sort by {formatter.format_order(self.order)}{format_flag('ignoring case', self.ignore_case)}"


class SortInOrder(CurrentDatasetStep, frozen=True):
    """Sorts by `order`, whose last key is ordered as `values` are listed."""

    order: tuple[OrderKey, ...]
    values: tuple[LiteralValue, ...]
    ignore_case: bool = False

    effect = Effect.CHANGES_ROWS
    documented_in = "Sort"

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        values = ", ".join(map(formatter.format_formula, self.values))
        clause = format_flag("ignoring case", self.ignore_case)
        return f"Sort by {formatter.format_order(self.order)} in the order {values}{clause}"


class ReverseRows(CurrentDatasetStep, frozen=True):
    effect = Effect.CHANGES_ROWS
    documented_in = "Sort"

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return "Reverse the rows"


class Sample(CurrentDatasetStep, frozen=True):
    count: int

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Sample",
            group="Rows",
            position=180,
            keywords=("sample", "random"),
            description="Keeps some rows from all over the dataset: the same rows each time.",
            examples=("Sample 2 rows", "Sample 50% of the rows"),
            expected_output="Sales, version 2: 2 rows",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Sample {format_row_count(self.count)}"


class SamplePercent(CurrentDatasetStep, frozen=True):
    percent: Annotated[str, Meta(examples=["10", "0.5", "100"])]  # A decimal number from 0 to 100.

    effect = Effect.CHANGES_ROWS
    documented_in = "Sample"

    @classmethod
    def from_children(cls, number: str, percent_word: str = "") -> Self:
        match = re.fullmatch(r"([0-9.]+)%", number + ("%" if percent_word else ""))
        if not match or float(match[1]) > 100:
            cause = f"The sample size {number} is neither a whole number nor a percent from 0% to 100%."
            raise ParseError(cause, "Type it as in: Sample 10% of the rows")
        return cls(match[1])

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Sample {self.percent}% of the rows"

"""Steps that assert a property of the current dataset."""

from typing import Any, Literal, Self, override

from ladle_grammar.ast.clauses import OrderKey
from ladle_grammar.ast.expressions import Formula, GroupKey
from ladle_grammar.ast.fields import ColumnName
from ladle_grammar.ast.formatting import Formatter, format_row_count
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic


class CheckUnique(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]

    effect = Effect.CHECKS
    help_topics = (
        HelpTopic(
            title="Check",
            group="Summaries",
            position=310,
            keywords=("check", "assert", "validate", "verify", "ensure", "expect"),
            description=(
                "Stops the run unless something holds, and then shows how many rows fail and the first of them."
            ),
            examples=(
                "Check that Id is unique",
                "Check that Region and Product are unique",
                "Check that Region is not missing",
                "Check that Id >= 1",
                "Check that there are at least 3 rows  # or at most, exactly",
            ),
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Check that {formatter.format_names(self.columns)} {'is' if len(self.columns) == 1 else 'are'} unique"


class CheckRows(CurrentDatasetStep, frozen=True):
    condition: Formula
    for_each: tuple[GroupKey, ...] = ()
    order: tuple[OrderKey, ...] = ()
    ignore_case: bool = False

    effect = Effect.CHECKS
    documented_in = "Check"

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = formatter.format_window_clauses(self.for_each, self.order, self.ignore_case)
        return f"Check that {formatter.format_formula(self.condition)}{clauses}"


class CheckRowCount(CurrentDatasetStep, frozen=True):
    bound: Literal["at least", "at most", "exactly"]
    count: int

    effect = Effect.CHECKS
    documented_in = "Check"

    @classmethod
    def from_children(cls, *children: Any) -> Self:
        """`children` is an optional bound and the row count."""
        return cls(*children) if len(children) == 2 else cls("exactly", children[0])

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Check that there are {self.bound} {format_row_count(self.count)}"

"""Selectors: phrases such as `all text columns`, which stand in a step wherever a list of column names does.

The parser puts a selector in place of a `ColumnName`. The interpreter replaces it with the names that it selects
before the step is compiled (`ladle.column_selectors`), so compile functions see only names.
"""

from typing import Annotated, Literal, Self, override

from msgspec import Meta

from ladle_grammar.ast.actions import Options, register_action
from ladle_grammar.ast.clauses import ColumnSelector
from ladle_grammar.ast.fields import ColumnName, QuotedText
from ladle_grammar.ast.formatting import Formatter, quote_text
from ladle_grammar.ast.sentences import HelpTopic

SELECTOR_HELP = HelpTopic(
    title="Selectors",
    group="Columns",
    position=195,
    keywords=("selectors", "columns", "except", "range"),
    description=(
        "A selector stands wherever a list of columns does, alone or among names. One that selects nothing stops "
        "the step."
    ),
    setup="Use Budget",
    examples=(
        "Keep the columns from Q1 to Q2",
        'Unpivot the columns that start with "Q" into Quarter and Amount  # or end with, contain',
        "Convert all columns except Region to decimal",
        "Keep the first 2 columns",
        "Drop the last column",
        "Move all number columns to the start  # or text, date",
    ),
    expected_csv="Q1,Q2\n100,110\n90,95\n",
)


class EveryColumn(ColumnSelector, frozen=True):
    @override
    def format_phrase(self, formatter: Formatter) -> str:
        return "all columns"


class AllColumnsExcept(ColumnSelector, frozen=True):
    excluded: tuple[ColumnName, ...]

    @override
    def format_phrase(self, formatter: Formatter) -> str:
        return f"all columns except {formatter.format_names(self.excluded)}"


class ColumnRange(ColumnSelector, frozen=True):
    """The columns from `first` to `last`, both included."""

    first: ColumnName
    last: ColumnName

    @override
    def format_phrase(self, formatter: Formatter) -> str:
        return f"the columns from {formatter.format_name(self.first)} to {formatter.format_name(self.last)}"


class ColumnsByName(ColumnSelector, frozen=True):
    """The columns whose name has `relation` to one of `texts`."""

    relation: Literal["start with", "end with", "contain"]
    texts: tuple[QuotedText, ...]

    @classmethod
    def from_children(cls, keyword: str, texts: tuple[str, ...]) -> Self:
        return cls("start with" if "start" in keyword else "end with" if "end" in keyword else "contain", texts)

    @override
    def format_phrase(self, formatter: Formatter) -> str:
        return f"the columns that {self.relation} {' or '.join(map(quote_text, self.texts))}"


class EndColumns(ColumnSelector, frozen=True):
    """The first or last `count` columns. None is `the last column`, which could also mean a column named `Last`."""

    end: Literal["first", "last"]
    count: Annotated[int, Meta(ge=0)] | None = None

    @classmethod
    def from_children(cls, keyword: str, count: int | None = None) -> Self:
        return cls("first" if "first" in keyword else "last", count)

    @override
    def format_phrase(self, formatter: Formatter) -> str:
        if self.count is None:
            return f"the {self.end} column"
        return f"the {self.end} {self.count} {'column' if self.count == 1 else 'columns'}"


register_action("end_column")(EndColumns.from_children)


class ColumnsByType(ColumnSelector, frozen=True):
    kind: Literal["text", "number", "date"]

    @classmethod
    def from_children(cls, keyword: str) -> Self:
        return cls("text" if "text" in keyword else "date" if "date" in keyword else "number")

    @override
    def format_phrase(self, formatter: Formatter) -> str:
        return f"all {self.kind} columns"


@register_action("in_columns")
def _build_in_columns(columns: tuple[object, ...]) -> Options:
    """Treat `in all columns` as no clause, with which a step skips the columns of an unsuitable type."""
    return Options(columns=() if columns == (EveryColumn(),) else columns)

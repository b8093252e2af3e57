"""Steps that filter or deduplicate rows."""

from functools import partial
from typing import Any, Literal, Self, override

from msgspec.structs import replace

from ladle_grammar.ast.actions import (
    build_node,
    partition_children,
    register_action,
    register_constant,
    register_flags,
    register_option,
)
from ladle_grammar.ast.clauses import DatasetRef, OrderKey
from ladle_grammar.ast.expressions import Formula, GroupKey
from ladle_grammar.ast.fields import ColumnName, KeyPair
from ladle_grammar.ast.formatting import Formatter, format_flag, format_row_count, join_words
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic


def _format_verb(keep: bool) -> str:
    return "Keep" if keep else "Drop"


class FilterRows(CurrentDatasetStep, frozen=True):
    condition: Formula
    keep: bool = True
    for_each: tuple[GroupKey, ...] = ()
    order: tuple[OrderKey, ...] = ()
    ignore_case: bool = False

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Keep rows",
            group="Rows",
            position=130,
            keywords=(
                "keep",
                "drop",
                "filter",
                "where",
                "select",
                "remove",
                "delete",
                "exclude",
                "rows",
                "blank",
                "dropna",
            ),
            description="`Keep` keeps the rows where a condition holds, and `Drop` keeps the others.",
            examples=(
                'Keep the rows where Region is "West" and Amount > 50',
                "Drop the rows where Amount is missing",
                "Drop the rows with any missing value",
                "Drop the empty rows",
                'Keep the rows where Region is "west" ignoring case',
                "Keep the rows where Amount = the maximum of Amount for each Region",
            ),
            expected_csv="Id,Day,Region,Product,Amount\n3,2024-02-03,West,Coffee,75\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = formatter.format_window_clauses(self.for_each, self.order, self.ignore_case)
        return f"{_format_verb(self.keep)} the rows where {formatter.format_formula(self.condition)}{clauses}"


class EndRows(CurrentDatasetStep, frozen=True):
    """Keeps or drops the first or last `count` rows."""

    end: Literal["first", "last"]
    count: int = 1
    keep: bool = True
    for_each: tuple[GroupKey, ...] = ()

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Keep the first rows",
            group="Rows",
            position=140,
            keywords=("keep", "drop", "first", "last", "top", "bottom", "limit", "tail", "largest", "smallest"),
            description=(
                "Keeps or drops rows by position, or keeps those with the largest or smallest values. Ties stay."
            ),
            examples=(
                "Keep the top 1 row by Amount for each Region",
                "Keep the top 2 rows by Amount and Day  # Day breaks ties",
                "Keep the bottom 2 rows by Amount",
                "Keep the first 10 rows",
                "Keep the last 2 rows",
                "Keep the first 3 rows for each Region",
                "Drop the last row",
            ),
            expected_csv="Id,Day,Region,Product,Amount\n2,2024-01-20,East,Coffee,120\n3,2024-02-03,West,Coffee,75\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = formatter.format_window_clauses(self.for_each)
        return f"{_format_verb(self.keep)} the {self.end} {format_row_count(self.count)}{clauses}"


register_action("top_as_first")(partial(build_node, EndRows, "first"))
register_action("bottom_as_last")(partial(build_node, EndRows, "last"))


class TopRows(CurrentDatasetStep, frozen=True):
    """Keeps the `count` rows with the largest or smallest values of `by`, where later columns break ties."""

    end: Literal["top", "bottom"]
    count: int
    by: tuple[ColumnName, ...]
    for_each: tuple[GroupKey, ...] = ()

    effect = Effect.CHANGES_ROWS
    documented_in = "Keep the first rows"

    @classmethod
    def from_children(cls, *children: Any) -> Self:
        (end,), options = partition_children(children)
        options.setdefault("count", 1)
        return cls(end, **options)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = formatter.format_window_clauses(self.for_each)
        return f"Keep the {self.end} {format_row_count(self.count)} by {formatter.format_names(self.by)}{clauses}"


register_option("ranked_by", "by")


class FilterByDataset(CurrentDatasetStep, frozen=True):
    """A semi-join or an anti-join with `other`."""

    other: DatasetRef
    keys: tuple[KeyPair, ...] = ()  # If empty, all columns.
    present: bool = True
    keep: bool = True
    ignore_case: bool = False

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Keep rows that are in another dataset",
            group="Rows",
            position=150,
            keywords=("keep", "drop", "intersect", "except", "minus", "anti", "semi"),
            description=(
                "Keeps the rows that have a match in another dataset, or that have none. Without `by`, every column "
                "counts."
            ),
            setup="Use Products",
            examples=("Keep the rows that are not in Sales by Product", "Keep the rows that are in Sales by Product"),
            expected_csv="Product,Price\nCocoa,$5.25\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        membership = "in" if self.present else "not in"
        return (
            f"{_format_verb(self.keep)} the rows that are {membership} {formatter.format_ref(self.other)}"
            + (f" by {join_words(map(formatter.format_key, self.keys))}" if self.keys else "")
            + format_flag("ignoring case", self.ignore_case)
        )


register_constant("present", present=True)
register_constant("absent", present=False)


class DropDuplicates(CurrentDatasetStep, frozen=True):
    by: tuple[ColumnName, ...] = ()  # If empty, all columns.
    keep_last: bool = False
    ignore_case: bool = False
    missing_equal: bool = False  # Rows in which all of `by` are missing are duplicates of each other.

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Duplicates",
            group="Rows",
            position=160,
            keywords=("drop", "keep", "duplicates", "distinct", "unique", "deduplicate", "dedupe"),
            description=(
                "Keeps the first of each set of equal rows, or finds the rows that repeat. With `by`, a row whose keys "
                "are all missing is no other row's duplicate."
            ),
            examples=(
                "Drop duplicates by Region keeping the last",
                "Drop duplicates",
                "Drop duplicates by Product ignoring case",
                "Drop duplicates by Amount treating missing values as equal",
                "Keep only the duplicates by Product",
            ),
            expected_csv="Id,Day,Region,Product,Amount\n3,2024-02-03,West,Coffee,75\n4,2024-02-11,East,Tea,\n",
        ),
    )

    @override
    def migrate_from_format_1(self) -> Self:
        return replace(self, missing_equal=bool(self.by))

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return (
            f"Drop duplicates{formatter.format_list_clause('by', self.by)}"
            + format_flag("keeping the last", self.keep_last)
            + format_flag("ignoring case", self.ignore_case)
            + format_flag("treating missing values as equal", self.missing_equal)
        )


register_flags("missing_equal", "all_missing")
register_constant("keeping_first", keep_last=False)
register_constant("keeping_last", keep_last=True)


class KeepDuplicates(CurrentDatasetStep, frozen=True):
    by: tuple[ColumnName, ...] = ()  # If empty, all columns.
    ignore_case: bool = False
    missing_equal: bool = False

    effect = Effect.CHANGES_ROWS
    documented_in = "Duplicates"

    @override
    def migrate_from_format_1(self) -> Self:
        return replace(self, missing_equal=bool(self.by))

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = formatter.format_list_clause("by", self.by) + format_flag("ignoring case", self.ignore_case)
        return f"Keep only the duplicates{clauses}{format_flag('treating missing values as equal', self.missing_equal)}"


class DropIncompleteRows(CurrentDatasetStep, frozen=True):
    """Drops the rows in which any of `columns` is missing or, with `all_missing`, every one."""

    columns: tuple[ColumnName, ...] = ()  # If empty, all columns.
    all_missing: bool = False

    effect = Effect.CHANGES_ROWS
    documented_in = "Keep rows"

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        rows = "the empty rows" if self.all_missing else "the rows with any missing value"
        return f"Drop {rows}{formatter.format_list_clause('in', self.columns)}"

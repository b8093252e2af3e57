"""Steps that create a dataset without a file, or that add rows to one."""

import csv
import re
from typing import Annotated, Any, Literal, Self, override

from msgspec import Meta

from ladle_grammar.ast.actions import Options, build_node, register_action, register_options
from ladle_grammar.ast.expressions import Duration, Formula, GroupKey, UnquotedLiteral
from ladle_grammar.ast.fields import ColumnName, DatasetName, NewColumnName
from ladle_grammar.ast.formatting import Formatter, quote_text
from ladle_grammar.ast.read_options import NotationOptions, ReadOptions
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic, Naming, Step
from ladle_grammar.errors import ParseError
from ladle_grammar.spans import SpannedStr

type Cell = Annotated[str, Meta(examples=["a", "", "007", "a, b", '5"', "#1", "# a", " a ", "$1.50"])]
type Period = Literal["second", "minute", "hour", "day", "week", "month", "quarter", "year", "number"]

_COMMENT_LINE = r"#(?:\s|$)"  # In a table, a line such as `#1,red` is a row.


class DatasetCreation(Step, frozen=True):
    """A step that computes the dataset `dataset` from its sentence."""

    dataset: DatasetName

    is_abstract = True
    effect = Effect.GENERATES
    naming = Naming.NONE

    @override
    def get_result_name(self, first_input_name: str) -> str:
        return self.dataset


class CreateRange(DatasetCreation, frozen=True):
    column: NewColumnName
    start: Formula
    end: Formula
    interval: Formula | None = None  # If None, 1 or 1 day.

    help_topics = (
        HelpTopic(
            title="Create a dataset",
            group="Datasets",
            position=355,
            keywords=("create", "range", "calendar", "sequence", "series", "generate", "inline"),
            description=(
                "Makes a dataset from a range of numbers, dates or times. Steps count from the start, and the end "
                "is included if one reaches it."
            ),
            examples=(
                "Create the dataset Months with Day from 2024-01-31 to 2024-03-31 every 1 month",
                "Create the dataset Calendar with Day from 2024-01-01 to 2024-12-31",
                "Create the dataset Numbers with N from 1 to 10 every 3",
            ),
            expected_csv="Day\n2024-01-31\n2024-02-29\n2024-03-31\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        head = f"Create the dataset {formatter.format_name(self.dataset)} with {formatter.format_name(self.column)}"
        interval = "" if self.interval is None else f" every {formatter.format_arithmetic(self.interval)}"
        bounds = f"from {formatter.format_arithmetic(self.start)} to {formatter.format_arithmetic(self.end)}"
        return f"{head} {bounds}{interval}"


register_options("interval", "number_column")


@register_action("unit_interval")
def _build_unit_interval(unit: str) -> Options:
    return Options(interval=Duration(UnquotedLiteral("1"), unit))


class CreateTable(DatasetCreation, frozen=True):
    """A table that is written in the sentence. `rows[0]` is its header, and no row is longer than that."""

    rows: tuple[tuple[Cell, ...], ...]
    reading: NotationOptions = ReadOptions()

    data_fields = ("rows",)
    has_data_dependent_columns = True
    help_topics = (
        HelpTopic(
            title="Write a table",
            group="Datasets",
            position=356,
            keywords=("create", "inline", "literal", "mapping"),
            description="Makes a small dataset from indented comma-separated lines, typed as a file would be.",
            examples=("Create the dataset Bands:\n  Band,Low,High\n  new,0,30\n  late,31,60",),
            expected_csv="Band,Low,High\nnew,0,30\nlate,31,60\n",
        ),
    )

    @classmethod
    def from_children(cls, dataset: str, *children: Any) -> Self:
        *options, text = children
        return build_node(cls, dataset, _parse_rows(text), *options)

    @override
    def is_well_formed(self) -> bool:
        return all(len(row) <= len(self.rows[0]) for row in self.rows)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        head = f"Create the dataset {formatter.format_name(self.dataset)}"
        lines = (",".join(map(_format_cell, row)) or '""' for row in self.rows)
        return "\n  ".join([" ".join([head, *self.reading.format_clauses(formatter)]) + ":", *lines])


def _format_cell(cell: str) -> str:
    return quote_text(cell) if re.search(r'^[\s#]|\s$|[,"]', cell) else cell


def _parse_rows(text: SpannedStr) -> tuple[tuple[str, ...], ...]:
    """Parse the lines after the first of `text`, each as one CSV record. Blank lines and comments are skipped."""
    rows: list[tuple[str, ...]] = []
    for match in re.finditer(r"\n[^\S\n]*+([^\n]+)", text):
        line = SpannedStr.from_span(match[1].rstrip(), text.start + match.start(1), text.start + match.end(1))
        if re.match(_COMMENT_LINE, line):
            continue
        try:
            (row,) = csv.reader([line], skipinitialspace=True, strict=True)
        except csv.Error as error:
            hint = 'Keep each row on one line, and double a quote inside quotes: "5"" nail"'
            raise ParseError(f"This row is not valid comma-separated text: {error}.", hint, span=line) from None
        if rows and len(row) > len(rows[0]):
            cause = f"This row has {len(row)} values, but the header has {len(rows[0])}."
            raise ParseError(cause, 'Put a value that contains a comma in quotes: "1,200"', span=line)
        rows.append(tuple(row))
    if not rows:
        raise ParseError("This table has no header.", "Below it, type indented comma-separated lines.")
    return tuple(rows)


class RepeatRows(CurrentDatasetStep, frozen=True):
    count: Formula
    number_column: NewColumnName | None = None

    effect = Effect.CHANGES_COLUMNS
    help_topics = (
        HelpTopic(
            title="Repeat",
            group="Rows",
            position=184,
            keywords=("repeat", "replicate", "uncount", "expand"),
            description="Repeats each row, and can number the copies from 1. A count of 0 drops the row.",
            setup="Use Jan",
            examples=("Repeat each row Units - 2 times, numbering them in Copy", "Repeat each row 2 times"),
            expected_csv="Name,Units,Copy\nAnn,3,1\nBo,5,1\nBo,5,2\nBo,5,3\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        head = f"Repeat each row {formatter.format_arithmetic(self.count)} times"
        if self.number_column is None:
            return head
        return f"{head}, numbering them in {formatter.format_name(self.number_column)}"


class AddMissingPeriods(CurrentDatasetStep, frozen=True):
    period: Period
    column: ColumnName
    for_each: tuple[GroupKey, ...] = ()

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Add the missing days",
            group="Rows",
            position=186,
            keywords=("add", "gaps", "complete", "resample", "upsample"),
            description=(
                "Adds a row for each day (or second, minute, hour, week, month, quarter, year or number) that has "
                "none, between each group's first and last. The result is sorted by group, then by that column."
            ),
            setup="Keep the columns Region and Day\nKeep the first 3 rows\nCreate the column Day as Day + 27 days",
            examples=("Add the missing weeks in Day for each Region", "Add the missing days in Day"),
            expected_output="Added 3 rows",
        ),
    )

    @classmethod
    def from_children(cls, keyword: str, *children: Any) -> Self:
        return build_node(cls, "day" if keyword == "dates" else keyword.removesuffix("s"), *children)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = formatter.format_window_clauses(self.for_each)
        return f"Add the missing {self.period}s in {formatter.format_name(self.column)}{clauses}"

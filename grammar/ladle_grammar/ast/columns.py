"""Steps that select, rename, move, create or convert columns."""

from typing import Literal, override

from msgspec.structs import replace

from ladle_grammar.ast.actions import Options, register_action, register_constant, register_flags, register_options
from ladle_grammar.ast.clauses import ColumnSelector, OrderKey
from ladle_grammar.ast.expressions import Formula, GroupKey
from ladle_grammar.ast.fields import ColumnName, NewColumnName, QuotedText, TypeName
from ladle_grammar.ast.formatting import Formatter, format_flag, join_words, quote_text
from ladle_grammar.ast.read_options import NotationOptions, ReadOptions
from ladle_grammar.ast.selectors import SELECTOR_HELP
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic


class KeepColumns(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]

    effect = Effect.SELECTS_COLUMNS
    drops_unnamed_columns = True
    help_topics = (
        HelpTopic(
            title="Keep columns",
            group="Columns",
            position=190,
            keywords=("keep", "drop", "select", "choose", "remove", "delete", "hide"),
            description="Keeps the columns that you name, in that order, or drops them.",
            setup="Use Budget",
            examples=(
                "Keep the columns Q2 and Region",
                "Drop the column Q1",
                "Drop the column Q3 if it exists",
                "Drop the empty columns",
            ),
            expected_csv="Q2,Region\n110,West\n95,East\n",
        ),
        SELECTOR_HELP,
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Keep {formatter.format_columns(self.columns)}"


def _format_existence_clause(if_exists: bool, column_count: int) -> str:
    return format_flag("if it exists" if column_count == 1 else "if they exist", if_exists)


class DropColumns(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]
    if_exists: bool = False

    effect = Effect.SELECTS_COLUMNS
    documented_in = "Keep columns"

    @property
    @override
    def ignores_absent_columns(self) -> bool:
        return self.if_exists

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clause = _format_existence_clause(self.if_exists, len(self.columns))
        return f"Drop {formatter.format_columns(self.columns)}{clause}"


class DropEmptyColumns(CurrentDatasetStep, frozen=True):
    effect = Effect.SELECTS_COLUMNS
    has_data_dependent_columns = True
    documented_in = "Keep columns"

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return "Drop the empty columns"


class RenameColumns(CurrentDatasetStep, frozen=True):
    renames: tuple[tuple[ColumnName, NewColumnName], ...]
    if_exists: bool = False

    effect = Effect.CHANGES_COLUMNS
    help_topics = (
        HelpTopic(
            title="Rename",
            group="Columns",
            position=200,
            keywords=("rename",),
            description="Renames columns or, with `the dataset`, a dataset.",
            setup="Use Jan",
            examples=(
                "Rename the column Name to Seller and Units to [Units sold]",
                "Rename the column Qty to Units if it exists",
                "Rename all columns to lower(each name)",
                "Rename the dataset Jan to January",
            ),
            expected_csv="Seller,Units sold\nAnn,3\nBo,5\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        renames = (f"{formatter.format_name(old)} to {formatter.format_name(new)}" for old, new in self.renames)
        noun = "" if isinstance(self.renames[0][0], ColumnSelector) else "the column "
        return f"Rename {noun}{join_words(renames)}{_format_existence_clause(self.if_exists, len(self.renames))}"


class MoveColumns(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]
    side: Literal["before", "after"]
    anchor: ColumnName | None = None  # If None, the columns move before or after all others.

    effect = Effect.SELECTS_COLUMNS
    help_topics = (
        HelpTopic(
            title="Move",
            group="Columns",
            position=210,
            keywords=("move", "reorder", "relocate"),
            description="Changes the order of the columns.",
            setup="Use Budget",
            examples=(
                "Move the column Q2 before Q1",
                "Move the column Region after Q1",
                "Move the columns Q1 and Q2 to the start",
                "Move the column Region to the end",
            ),
            expected_csv="Region,Q2,Q1\nWest,110,100\nEast,95,90\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        if self.anchor is None:
            destination = "to the start" if self.side == "before" else "to the end"
        else:
            destination = f"{self.side} {formatter.format_name(self.anchor)}"
        return f"Move {formatter.format_columns(self.columns)} {destination}"


register_constant("to_the_start", side="before")
register_constant("to_the_end", side="after")


@register_action("destination")
def _build_destination(side: str, anchor: str) -> Options:
    return Options(side=side, anchor=anchor)


class CreateColumn(CurrentDatasetStep, frozen=True):
    column: NewColumnName
    formula: Formula
    for_each: tuple[GroupKey, ...] = ()
    order: tuple[OrderKey, ...] = ()
    ignore_case: bool = False

    effect = Effect.CHANGES_COLUMNS
    reports_type_changes = True
    help_topics = (
        HelpTopic(
            title="Create",
            group="Columns",
            position=220,
            keywords=(
                "create",
                "add",
                "calculate",
                "mutate",
                "assign",
                "derive",
                "update",
                "new",
                "make",
                "multiply",
                "divide",
                "subtract",
            ),
            description="Adds a column from a formula. A name that exists is replaced in its place.",
            setup="Use Budget",
            examples=(
                "Create the column Total as Q1 + Q2",
                "Create the column Region as upper(Region)",
                'Create the column Size as if Q1 >= 100 then "large" otherwise "small"',
                "Create the column Index as the row number",
            ),
            expected_csv="Region,Q1,Q2,Total\nWest,100,110,210\nEast,90,95,185\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = formatter.format_window_clauses(self.for_each, self.order, self.ignore_case)
        formula = formatter.format_formula(self.formula)
        return f"Create the column {formatter.format_name(self.column)} as {formula}{clauses}"


class Convert(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]
    to: TypeName
    written_as: QuotedText | None = None  # A date or time pattern.
    lenient: bool = False  # A value that fails to convert becomes missing.
    reading: NotationOptions = ReadOptions()
    basic_formats_only: bool = False  # A month without a day, and an amount with CR or DR, do not convert.

    effect = Effect.CHANGES_COLUMNS
    reports_type_changes = True
    help_topics = (
        HelpTopic(
            title="Convert",
            group="Columns",
            position=230,
            keywords=("convert", "cast", "change", "type", "astype", "parse"),
            description=(
                "Gives columns another type: text, integer, decimal, number, float, money, percent, boolean, date, "
                "datetime or time. It stops at a value that does not fit, and shows it."
            ),
            setup="Use People",
            examples=(
                'Convert the column Since to date written as "MMM-YY"',
                "Convert the columns Name and City to text",
                "Convert the column City to number leaving bad values missing",
            ),
            expected_csv='Name,City,Since\n"Lee, Ann",N.Y.,2021-03-01\n"Diaz, Bo",Leeds,2019-10-01\n',
        ),
    )

    @override
    def get_retyped_columns(self) -> tuple[str, ...]:
        return self.columns

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        parts = [f"Convert {formatter.format_columns(self.columns)} to {self.to}"]
        if self.written_as is not None:
            parts.append(f"written as {quote_text(self.written_as)}")
        parts += self.reading.format_clauses(formatter)
        flags = format_flag("with basic formats only", self.basic_formats_only)
        return " ".join(parts) + flags + format_flag("leaving bad values missing", self.lenient)

    @override
    def migrate_from_format_1(self) -> Convert:
        is_affected = self.lenient and self.written_as is None and self.to not in ("text", "boolean", "time")
        return replace(self, basic_formats_only=is_affected)


register_options("written_as")
register_flags("lenient", "if_exists", "basic_formats_only")

"""Steps that apply one formula, or one mapping, to the values or names of existing columns."""

from typing import Annotated, override

from msgspec import Meta

from ladle_grammar.ast.base import Node
from ladle_grammar.ast.clauses import OrderKey
from ladle_grammar.ast.expressions import EachColumn, Formula, FunctionCall, GroupKey, LiteralValue
from ladle_grammar.ast.fields import ColumnName
from ladle_grammar.ast.formatting import Formatter, format_flag, join_words
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic
from ladle_grammar.ast.traversal import find_all

type NameFormula = Annotated[Formula, Meta(examples=[FunctionCall("lower", (EachColumn("name"),))])]


class SetColumns(CurrentDatasetStep, frozen=True):
    """Gives each of `columns` the value of `formula`, in the rows where `condition` holds."""

    columns: tuple[ColumnName, ...]
    formula: Formula
    condition: Formula | None = None
    for_each: tuple[GroupKey, ...] = ()
    order: tuple[OrderKey, ...] = ()
    ignore_case: bool = False

    effect = Effect.CHANGES_COLUMNS
    reports_type_changes = True
    help_topics = (
        HelpTopic(
            title="Change columns",
            group="Columns",
            position=225,
            keywords=("change", "set", "update", "each", "across"),
            description=(
                "Applies one formula to existing columns, reading the values from before the step. `each value` and "
                "`each name` are those of the column being changed. With `where`, other rows keep their value."
            ),
            setup="Use Budget",
            examples=(
                "Change the columns from Q1 to Q2 to round(each value * 1.1)",
                'Set Q2 to 0 where Region is "East"',
                "Set the columns Q1 and Q2 to 0",
            ),
            expected_csv="Region,Q1,Q2\nWest,110,121\nEast,99,105\n",
        ),
    )

    @override
    def get_retyped_columns(self) -> tuple[str, ...]:
        return self.columns

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        verb = "Change" if any(find_all(self.formula, EachColumn)) else "Set"
        condition = "" if self.condition is None else f" where {formatter.format_formula(self.condition)}"
        clauses = formatter.format_window_clauses(self.for_each, self.order, self.ignore_case)
        formula = formatter.format_formula(self.formula)
        return f"{verb} {formatter.format_columns(self.columns)} to {formula}{condition}{clauses}"


class RenameByFormula(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]
    formula: NameFormula

    effect = Effect.CHANGES_COLUMNS
    has_data_dependent_columns = True
    documented_in = "Rename"

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Rename {formatter.format_columns(self.columns)} to {formatter.format_formula(self.formula)}"


class Replacement(Node, frozen=True):
    old_values: tuple[LiteralValue, ...]
    new_value: LiteralValue


class ReplaceValues(CurrentDatasetStep, frozen=True):
    """Replaces whole cells by all of `replacements` at once. A single old value parses as a `Replace`."""

    replacements: tuple[Replacement, ...]
    columns: tuple[ColumnName, ...] = ()  # If empty, all columns whose type can hold an old value.
    ignore_case: bool = False

    effect = Effect.CHANGES_COLUMNS
    reports_type_changes = True
    documented_in = "Replace"

    @override
    def is_well_formed(self) -> bool:
        return sum(len(replacement.old_values) for replacement in self.replacements) > 1

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        replacements = ", and ".join(
            f"{join_words(map(formatter.format_formula, replacement.old_values))}"
            f" with {formatter.format_formula(replacement.new_value)}"
            for replacement in self.replacements
        )
        clauses = formatter.format_list_clause("in", self.columns) + format_flag("ignoring case", self.ignore_case)
        return f"Replace the values {replacements}{clauses}"

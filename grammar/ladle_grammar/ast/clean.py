"""Steps that clean cell values."""

from functools import partial
from typing import ClassVar, Literal, Self, override

from msgspec.structs import replace

from ladle_grammar.ast.actions import Options, build_node, register_action, register_flags
from ladle_grammar.ast.clauses import OrderKey
from ladle_grammar.ast.expressions import Formula, GroupKey, LiteralValue
from ladle_grammar.ast.fields import ColumnName, NewColumnName, QuotedText
from ladle_grammar.ast.formatting import Formatter, format_flag, quote_text
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic


class Trim(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...] = ()  # If empty, all text columns.
    keep_zero_width: bool = False

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Trim",
            group="Cleaning",
            position=240,
            keywords=("trim", "strip", "clean", "whitespace", "spaces"),
            description="Takes the spaces from both ends of text, zero-width ones and byte order marks too.",
            setup='Use Jan\nCreate the column Name as concat("  ", Name)',
            examples=("Trim the column Name", "Trim all columns", "Trim all columns keeping zero-width spaces"),
            expected_csv="Name,Units\nAnn,3\nBo,5\n",
        ),
    )

    @override
    def migrate_from_format_1(self) -> Self:
        return replace(self, keep_zero_width=True)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        columns = formatter.format_columns(self.columns) if self.columns else "all columns"
        return f"Trim {columns}{format_flag('keeping zero-width spaces', self.keep_zero_width)}"


class Replace(CurrentDatasetStep, frozen=True):
    old: LiteralValue
    new: LiteralValue
    columns: tuple[ColumnName, ...] = ()  # If empty, all columns whose type can hold `old`.
    whole: bool = False  # Replace whole cells, not substrings.
    ignore_case: bool = False

    effect = Effect.CHANGES_COLUMNS
    reports_type_changes = True
    help_topics = (
        HelpTopic(
            title="Replace",
            group="Cleaning",
            position=250,
            keywords=("replace", "substitute", "recode"),
            description=(
                "Replaces any part of a text, literally. With `the value`, it replaces whole cells, of any type. "
                "Several values are replaced all at once, so two can swap."
            ),
            setup="Use People",
            examples=(
                'Replace "." with "" in City',
                'Replace the value "N.Y." with "New York" in City',
                'Replace the value "leeds" with missing in City ignoring case',
                'Replace the values "N.Y." and "NYC" with "US", and "Leeds" with "UK" in City',
            ),
            expected_csv='Name,City,Since\n"Lee, Ann",NY,Mar-21\n"Diaz, Bo",Leeds,Oct-19\n',
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return (
            f"Replace{format_flag('the value', self.whole)}"
            + f" {formatter.format_formula(self.old)} with {formatter.format_formula(self.new)}"
            + formatter.format_list_clause("in", self.columns)
            + format_flag("ignoring case", self.ignore_case)
        )


register_flags("whole", "keep_zero_width")


class Fill(CurrentDatasetStep, frozen=True):
    filler: Formula | Literal["above", "below", "interpolation"]
    columns: tuple[ColumnName, ...] = ()  # If empty, all columns whose type can hold `filler`.
    for_each: tuple[GroupKey, ...] = ()
    order: tuple[OrderKey, ...] = ()

    effect = Effect.CHANGES_COLUMNS
    reports_type_changes = True
    help_topics = (
        HelpTopic(
            title="Fill",
            group="Cleaning",
            position=260,
            keywords=("fill", "fillna", "impute", "missing", "blanks", "nulls", "interpolate", "interpolation"),
            description=(
                "Fills missing values with a value, a formula, or the nearest value above or below. Interpolation is "
                "linear, by row or by the distances of `in order of`, and leaves the ends missing."
            ),
            examples=(
                "Fill missing values in Amount with the value above for each Region",
                "Fill missing values in Amount with 0",
                "Fill missing values in Region and Product with the value below",
                "Fill missing values in Amount with the minimum of Amount",
                "Fill missing values in Amount by interpolation in order of Day",
            ),
            expected_csv=(
                "Id,Day,Region,Product,Amount\n"
                "1,2024-01-05,West,Tea,40\n"
                "2,2024-01-20,East,Coffee,120\n"
                "3,2024-02-03,West,Coffee,75\n"
                "4,2024-02-11,East,Tea,120\n"
            ),
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        if not isinstance(self.filler, str):
            filler = f"with {formatter.format_formula(self.filler)}"
        else:
            filler = "by interpolation" if self.filler == "interpolation" else f"with the value {self.filler}"
        clauses = formatter.format_window_clauses(self.for_each, self.order)
        return f"Fill missing values{formatter.format_list_clause('in', self.columns)} {filler}{clauses}"


register_action("above")(lambda: "above")
register_action("below")(lambda: "below")
register_action("interpolate")(partial(build_node, Fill, "interpolation"))
register_action("fill_down")(partial(build_node, Fill, "above"))


@register_action("fill_named")
def _build_fill_named(columns: tuple[str, ...], filler: Formula | str, *options: Options) -> Fill:
    return build_node(Fill, filler, columns, *options)


class Split(CurrentDatasetStep, frozen=True):
    column: ColumnName
    separator: QuotedText
    into: tuple[NewColumnName, ...]

    effect = Effect.CHANGES_COLUMNS
    reports_type_changes = True
    help_topics = (
        HelpTopic(
            title="Split",
            group="Cleaning",
            position=270,
            keywords=("split", "separate", "explode", "unnest"),
            description=(
                "Splits text into the columns that you name, of which the last takes the rest. `into rows` makes a "
                "row of each trimmed part, and `into columns` as many numbered columns as it needs."
            ),
            setup="Use People",
            examples=(
                'Split Name by ", " into Last and First',
                'Split Name by "," into rows',
                'Split Name by "," into columns',
            ),
            expected_csv="Last,First,City,Since\nLee,Ann,N.Y.,Mar-21\nDiaz,Bo,Leeds,Oct-19\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        column, new_columns = formatter.format_name(self.column), formatter.format_names(self.into)
        return f"Split {column} by {quote_text(self.separator)} into {new_columns}"


@register_action("split_into")
def _build_split_into(column: str, into: tuple[str, ...], separator: str) -> Split:
    return Split(column, separator, into)


class _SplitIntoParts(CurrentDatasetStep, frozen=True):
    """Splits `column` at every `separator`, into the rows or columns that `target` says."""

    column: ColumnName
    separator: QuotedText

    target: ClassVar[str]
    format_1_rewrite = (r'" into ((?i:rows?|columns?))(?=$| and call it )', r'" into [\1]')  # It was a column's name.
    effect = Effect.CHANGES_COLUMNS
    reports_type_changes = True
    documented_in = "Split"

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Split {formatter.format_name(self.column)} by {quote_text(self.separator)} into {self.target}"


class SplitIntoRows(_SplitIntoParts, frozen=True):
    target = "rows"


class SplitIntoColumns(_SplitIntoParts, frozen=True):
    target = "columns"
    has_data_dependent_columns = True

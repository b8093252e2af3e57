"""Steps that aggregate, pivot or unpivot."""

from typing import Any, override

from ladle_grammar.ast.actions import (
    Options,
    partition_children,
    register_action,
    register_flags,
    register_option,
    require_settings,
)
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.expressions import AggregateFormula, Formula, GroupKey
from ladle_grammar.ast.fields import ColumnName, NewColumnName
from ladle_grammar.ast.formatting import Formatter, format_flag, join_words
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic


class OutputColumn(Node, frozen=True):
    formula: Formula
    name: NewColumnName | None = None  # If None, the compiler derives it from `formula`.


class Compute(CurrentDatasetStep, frozen=True):
    outputs: tuple[OutputColumn, ...]
    for_each: tuple[GroupKey, ...] = ()
    with_totals: bool = False

    effect = Effect.RESHAPES
    result_suffix = "Compute"
    drops_unnamed_columns = True
    help_topics = (
        HelpTopic(
            title="Compute",
            group="Summaries",
            position=280,
            keywords=(
                "compute",
                "group",
                "groupby",
                "summarise",
                "summarize",
                "aggregate",
                "sum",
                "total",
                "average",
                "count",
                "how",
                "percentile",
                "variance",
                "mode",
            ),
            description=(
                "Summarises the rows as `Name_Compute`, with a row for each group in order of first appearance. "
                "Summaries skip missing values."
            ),
            examples=(
                "Compute the sum of Amount as Total and the count of rows as Orders for each Region",
                "Compute the count of rows",
                "Compute the average of Amount for each Region and Product",
                "Compute the median of Amount and the standard deviation of Amount",
                "Compute the minimum of Day and the maximum of Day",
                "Compute the count of Amount and the distinct count of Product",
                "Compute the first of Product and the last of Product for each Region",
                "Compute the 90th percentile of Amount and the variance of Amount",
                'Compute the most common Product and the distinct list of Region separated by "; "  # or the list',
                "Compute the sum of Amount for each month(Day) as Month",
                "Compute the sum of Amount for each Region and Product with totals",
            ),
            expected_csv="Region,Total,Orders\nWest,115,2\nEast,120,2\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        outputs = (
            formatter.format_arithmetic(output.formula) + formatter.format_name_clause("as", output.name)
            for output in self.outputs
        )
        clauses = formatter.format_window_clauses(self.for_each) + format_flag("with totals", self.with_totals)
        return f"Compute {join_words(outputs)}{clauses}"


register_flags("with_totals")


@register_action("count_output")
def _build_count_output(name: str | None = None) -> OutputColumn:
    return OutputColumn(AggregateFormula("count"), name)


@register_action("count_rows")
def _build_count_rows(*children: Any) -> Compute:
    return _build_single_output(AggregateFormula("count"), children)


@register_action("single_aggregate")
def _build_single_aggregate(keyword: str, operand: Formula, *children: Any) -> Compute:
    return _build_single_output(AggregateFormula.from_children(keyword, operand), children)


def _build_single_output(formula: Formula, children: tuple[Any, ...]) -> Compute:
    """`children` is an optional column name and an optional grouping, in either order."""
    names, options = partition_children(children)
    return Compute((OutputColumn(formula, *names),), **options)


class Pivot(CurrentDatasetStep, frozen=True):
    column: ColumnName
    value: Formula
    for_each: tuple[GroupKey, ...] = ()
    with_totals: bool = False

    effect = Effect.RESHAPES
    result_suffix = "Pivot"
    wizard_heading = "Pivot"
    has_data_dependent_columns = True
    drops_unnamed_columns = True
    help_topics = (
        HelpTopic(
            title="Pivot",
            group="Summaries",
            position=290,
            keywords=("pivot", "crosstab", "spread", "wizard"),
            description="Makes a column of each value of one column, as `Name_Pivot`.",
            examples=(
                "Pivot Product with the sum of Amount for each Region",
                "Pivot Region with the count of rows for each Product",
                "Pivot Product with the sum of Amount for each Region with totals",
                "Pivot:\n  Columns from: Product\n  Values: the sum of Amount\n  Rows from: Region",
            ),
            expected_csv="Region,Tea,Coffee\nWest,40,75\nEast,,120\n",
        ),
    )

    @override
    def get_wizard_values(self) -> dict[str, object]:
        return {"pivot_column": self.column, "pivot_value": self.value, "pivot_rows": self.for_each, "name": self.name}

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = formatter.format_window_clauses(self.for_each) + format_flag("with totals", self.with_totals)
        return f"Pivot {formatter.format_name(self.column)} with {formatter.format_arithmetic(self.value)}{clauses}"


register_option("pivot_column", "column")
register_option("pivot_value", "value")
register_option("pivot_rows", "for_each")


@register_action("pivot_wizard")
def _build_pivot_wizard(*children: Options) -> Pivot:
    _, options = partition_children(children)
    require_settings(options, "Pivot", column="Columns from: Product", value="Values: the sum of Amount")
    return Pivot(**options)


class Unpivot(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]
    name_column: NewColumnName = "Name"
    value_column: NewColumnName = "Value"

    effect = Effect.RESHAPES
    help_topics = (
        HelpTopic(
            title="Unpivot",
            group="Summaries",
            position=300,
            keywords=("unpivot", "melt", "gather"),
            description="Turns columns into rows: one column takes their names, and one their values.",
            setup="Use Budget",
            examples=(
                "Unpivot Q1 and Q2 into Quarter and Amount",
                "Unpivot all columns except Region into Quarter and Amount",
            ),
            expected_csv="Region,Quarter,Amount\nWest,Q1,100\nWest,Q2,110\nEast,Q1,90\nEast,Q2,95\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        head = f"Unpivot {formatter.format_names(self.columns)}"
        return f"{head} into {formatter.format_names((self.name_column, self.value_column))}"


@register_action("unpivot_names")
def _build_unpivot_names(name_column: str, value_column: str) -> Options:
    return Options(name_column=name_column, value_column=value_column)

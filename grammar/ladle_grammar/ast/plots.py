"""The `Plot` sentence."""

from functools import partial
from typing import Literal, Self, override

from ladle_grammar.ast.actions import (
    Options,
    build_node,
    partition_children,
    register_action,
    register_option,
    register_options,
)
from ladle_grammar.ast.expressions import Formula, Identifier
from ladle_grammar.ast.fields import ColumnName, FilePath
from ladle_grammar.ast.formatting import Formatter, join_words, quote_path
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic, Naming


class Plot(CurrentDatasetStep, frozen=True):
    """With `path`, a step that saves a chart. Without it, the chart is only displayed and the run records nothing."""

    kind: Literal["by", "over", "against", "distribution"]
    value: Formula  # A column, or an aggregate of one.
    axis: ColumnName | None = None
    for_each: ColumnName | None = None
    path: FilePath | None = None
    other_values: tuple[Formula, ...] = ()  # Further measures, each a series of its own.

    effect = Effect.SAVES
    naming = Naming.NONE
    help_topics = (
        HelpTopic(
            title="Plot",
            group="Looking",
            position=410,
            keywords=("plot", "chart", "graph", "draw", "histogram", "visualise", "visualize"),
            description=(
                "Draws bars, lines, points or a histogram in the terminal, or saves it as PNG, SVG or HTML. "
                "`and save it in pack.xlsx` adds a native chart to a workbook that the run has saved."
            ),
            examples=(
                "Plot Amount by Region",
                "Plot Amount over Day for each Region",
                "Plot the average of Amount and the maximum of Amount by Region",
                "Plot Amount against Id",
                "Plot the distribution of Amount",
                "Plot Amount by Region and save it as out/chart.html",
            ),
        ),
    )

    @classmethod
    def from_children(cls, *children: Formula | str | Options) -> Self:
        (value, kind), options = partition_children(children)
        return cls(kind, value, **options)

    @property
    def saves_in_workbook(self) -> bool:
        return self.path is not None and self.path.lower().endswith(".xlsx")

    @property
    @override
    def is_recorded(self) -> bool:
        return self.path is not None

    @property
    @override
    def output_path(self) -> str | None:
        return self.path

    @override
    def is_well_formed(self) -> bool:
        return (self.kind == "distribution") == (self.axis is None) and not (self.axis is None and self.other_values)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        value = join_words(map(formatter.format_atom, (self.value, *self.other_values)))
        if self.axis is None:
            head = f"Plot the distribution of {value}"
        else:
            head = f"Plot {value} {self.kind} {formatter.format_name(self.axis)}"
        preposition = "in" if self.saves_in_workbook else "as"
        save_clause = "" if self.path is None else f" and save it {preposition} {quote_path(self.path)}"
        return head + formatter.format_name_clause("for each", self.for_each) + save_clause


@register_action("plot_selection")
def _build_plot_selection(columns: tuple[ColumnName, ...], kind: str, *options: Options) -> Plot:
    value, *other_values = map(Identifier, columns)
    return Plot.from_children(value, kind, Options(other_values=tuple(other_values)), *options)


register_options("axis")
register_action("other_values")(lambda *values: Options(other_values=values))
register_option("plot_series", "for_each")
register_option("plot_path", "path")
register_action("plot_distribution")(partial(build_node, Plot, "distribution"))

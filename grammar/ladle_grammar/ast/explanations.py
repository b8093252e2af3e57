"""The commands that explain a result. None is a step."""

from ladle_grammar.ast.actions import Options, partition_children, register_action, register_option
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.expressions import Formula
from ladle_grammar.ast.fields import ColumnName, FilePath
from ladle_grammar.ast.formatting import Formatter, quote_path
from ladle_grammar.ast.sentences import Command, Effect, HelpTopic


class Explain(Command, frozen=True):
    """Without `row_number` or `condition`, the dataset must have one row."""

    column: ColumnName
    dataset: DatasetRef | None = None
    row_number: int | None = None
    condition: Formula | None = None
    ignore_case: bool = False

    effect = Effect.INSPECTS
    help_topics = (
        HelpTopic(
            title="Explain",
            group="Looking",
            position=402,
            keywords=("explain", "why", "source", "audit", "provenance"),
            description=(
                "Shows where one value came from: the steps that shaped it, each formula with its operands, and the "
                "source rows with their file and line. `and save it as` writes all the source rows."
            ),
            setup="Compute the sum of Amount as Total for each Region and call it Totals",
            examples=(
                'Explain Total of Totals where Region is "West"',
                "Explain Total in row 2",
                "Explain Total in row 1 and save it as trace.csv",
            ),
            expected_output="sales.csv",
        ),
    )

    def format_sentence(self, formatter: Formatter) -> str:
        row = f"in row {self.row_number}" if self.row_number else ""
        dataset, condition = _format_dataset(self, formatter), _format_condition(self, formatter)
        return " ".join(filter(None, ["Explain", formatter.format_name(self.column), dataset, row, condition]))


register_option("explained_row", "row_number")


class SaveExplanation(Command, frozen=True):
    explain: Explain
    path: FilePath

    effect = Effect.SAVES
    documented_in = "Explain"

    def format_sentence(self, formatter: Formatter) -> str:
        return f"{self.explain.format_sentence(formatter)} and save it as {quote_path(self.path)}"


class Trace(Command, frozen=True):
    """Without `row_number` or `condition`, every row is traced."""

    dataset: DatasetRef | None = None
    row_number: int | None = None
    condition: Formula | None = None
    ignore_case: bool = False

    effect = Effect.INSPECTS
    help_topics = (
        HelpTopic(
            title="Trace",
            group="Looking",
            position=404,
            keywords=("trace", "follow", "dropped", "unmatched"),
            description=(
                "`Trace` follows rows to the result rows that they went into, or to the step that dropped them. "
                "`Show` lists the rows that a step dropped or, for a join, each side's unmatched rows."
            ),
            setup="Keep the rows where Amount > 100",
            examples=(
                "Trace the rows of Sales, version 1 where Id = 1",
                "Trace row 2 of Sales, version 1",
                "Show the rows that step 7 dropped",
            ),
            expected_output="Amount > 100",
        ),
    )

    def format_sentence(self, formatter: Formatter) -> str:
        rows = f"row {self.row_number}" if self.row_number else "the rows"
        return " ".join(
            filter(None, ["Trace", rows, _format_dataset(self, formatter), _format_condition(self, formatter)])
        )


def _format_dataset(command: Explain | Trace, formatter: Formatter) -> str:
    return f"of {formatter.format_ref(command.dataset)}" if command.dataset else ""


def _format_condition(command: Explain | Trace, formatter: Formatter) -> str:
    if command.condition is None:
        return ""
    return f"where {formatter.format_formula(command.condition)}{' ignoring case' if command.ignore_case else ''}"


@register_action("traced_row_options")
def _merge_traced_row_options(*children: Options) -> Options:
    return partition_children(children)[1]


class ShowDroppedRows(Command, frozen=True):
    step_number: int
    run: int | None = None

    effect = Effect.INSPECTS
    documented_in = "Trace"


class CompareRuns(Command, frozen=True):
    old_run: int
    new_run: int

    effect = Effect.INSPECTS
    help_topics = (
        HelpTopic(
            title="Compare runs",
            group="Looking",
            position=406,
            keywords=("compare", "run", "runs"),
            description=(
                "Lists the steps, variables and input files that differ between two runs, and each dataset's row "
                "count and column totals where they differ."
            ),
            setup="Keep the rows where Amount > 100\nChange step 7 to Keep the rows where Amount > 50",
            examples=("Compare run 1 with run 2",),
            expected_output="Amount > 50",
        ),
    )

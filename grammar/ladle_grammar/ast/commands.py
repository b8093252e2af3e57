"""Sentences that a run does not record: they inspect data, edit the run or export it."""

from functools import partial
from typing import Literal

from ladle_grammar.ast.actions import Options, build_node, register_action, register_constant, register_option
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.expressions import Formula
from ladle_grammar.ast.fields import ColumnName, FilePath
from ladle_grammar.ast.sentences import Command, Effect, HelpTopic, Step


class Show(Command, frozen=True):
    dataset: DatasetRef | None = None
    end: Literal["first", "last", "all"] = "first"
    count: int | None = None
    condition: Formula | None = None
    ignore_case: bool = False

    effect = Effect.INSPECTS
    help_topics = (
        HelpTopic(
            title="Show",
            group="Looking",
            position=370,
            keywords=("show", "view", "display", "print", "head", "see", "values"),
            description="Shows rows, or each value of a column with its count. It changes nothing.",
            examples=(
                "Show Jan",
                "Show the first 50 rows",
                "Show the last 2 rows of Feb",
                "Show all rows",
                "Show the rows where Amount > 50",
                "Show the values of Region",
            ),
        ),
    )


register_option("where", "condition")
register_constant("every_row", end="all")
register_action("tail")(partial(build_node, Show, None, "last"))


@register_action("shown_rows")
def _build_shown_rows(end: str, row_count: int = 1) -> Options:
    return Options(end=end, count=row_count)


class ShowValues(Command, frozen=True):
    column: ColumnName
    dataset: DatasetRef | None = None

    effect = Effect.INSPECTS
    documented_in = "Show"


class Describe(Command, frozen=True):
    dataset: DatasetRef | None = None

    effect = Effect.INSPECTS
    help_topics = (
        HelpTopic(
            title="Describe",
            group="Looking",
            position=380,
            keywords=("describe", "profile", "summary", "info", "statistics"),
            description="Gives each column's type, range and counts of missing and distinct values.",
            examples=("Describe Sales", "Describe"),
        ),
    )


class ListDatasets(Command, frozen=True):
    effect = Effect.INSPECTS
    help_topics = (
        HelpTopic(
            title="List",
            group="Looking",
            position=390,
            keywords=("list", "datasets", "tables", "versions", "runs"),
            description="Lists what the workspace holds.",
            examples=("List the datasets", "List the versions of Sales", "List the columns of Sales", "List the runs"),
        ),
    )


class ListVersions(Command, frozen=True):
    dataset: DatasetRef | None = None

    effect = Effect.INSPECTS
    documented_in = "List"


class ListRuns(Command, frozen=True):
    effect = Effect.INSPECTS
    documented_in = "List"


class ListColumns(Command, frozen=True):
    dataset: DatasetRef | None = None

    effect = Effect.INSPECTS
    documented_in = "List"


class ShowLog(Command, frozen=True):
    run: int | None = None

    effect = Effect.INSPECTS
    help_topics = (
        HelpTopic(
            title="Log",
            group="Looking",
            position=400,
            keywords=("show", "log", "history", "steps", "graph", "lineage"),
            description="The log has the steps of a run, and the graph shows which datasets came from which.",
            examples=("Show the log", "Show the log of run 1", "Show the graph"),
            expected_output="Load the file sales.csv as Sales",
        ),
    )


class ShowGraph(Command, frozen=True):
    effect = Effect.INSPECTS
    documented_in = "Log"


class Help(Command, frozen=True):
    topic: str | None = None

    effect = Effect.INSPECTS
    help_topics = (
        HelpTopic(
            title="Help",
            group="Looking",
            position=420,
            keywords=("help", "quit", "exit"),
            description="`Help` lists the topics of this reference, or explains one. `Quit` leaves the prompt.",
            examples=("Help concatenate", "Help", "Quit"),
        ),
    )


class Quit(Command, frozen=True):
    effect = Effect.CONTROLS_SESSION
    documented_in = "Help"


class StartWizard(Command, frozen=True):
    heading: str  # The `wizard_heading` of a step class.

    effect = Effect.CONTROLS_SESSION
    documented_in = "Concatenate"


class Preview(Command, frozen=True):
    step: Step

    effect = Effect.CONTROLS_SESSION
    help_topics = (
        HelpTopic(
            title="Preview",
            group="Going back",
            position=430,
            keywords=("preview", "apply", "try"),
            description="`Preview` shows what a step would give, and records nothing. `Apply` then makes it a step.",
            setup="Preview Keep the rows where Amount > 100",
            examples=("Apply", "Preview Drop duplicates by Region"),
            expected_csv="Id,Day,Region,Product,Amount\n2,2024-01-20,East,Coffee,120\n",
        ),
    )


class Apply(Command, frozen=True):
    effect = Effect.CONTROLS_SESSION
    documented_in = "Preview"


class Undo(Command, frozen=True):
    effect = Effect.EDITS_RUN
    help_topics = (
        HelpTopic(
            title="Undo",
            group="Going back",
            position=440,
            keywords=("undo", "redo", "back", "revert"),
            description="`Undo` takes back the last step or edit, and `Redo` brings it back.",
            setup="Keep the first 2 rows\nKeep the last row\nUndo",
            examples=("Redo", "Undo"),
            expected_csv="Id,Day,Region,Product,Amount\n2,2024-01-20,East,Coffee,120\n",
        ),
    )


class Redo(Command, frozen=True):
    effect = Effect.EDITS_RUN
    documented_in = "Undo"


class ChangeStep(Command, frozen=True):
    number: int
    step: Step

    effect = Effect.EDITS_RUN
    help_topics = (
        HelpTopic(
            title="Change a step",
            group="Going back",
            position=450,
            keywords=("change", "insert", "edit", "step"),
            description=(
                "An edit makes a new run, in which the later steps run again. The old run stays whole. `Edit` needs "
                "the prompt, where it opens the step for typing."
            ),
            setup="Keep the rows where Amount > 100\nKeep the columns Id and Amount",
            examples=(
                "Change step 7 to Keep the rows where Amount > 50",
                "Insert before step 7 Sort by Amount",
                "Insert after step 7 Sort by Amount",
                "Remove step 7",
                "Edit step 7",
            ),
            expected_csv="Id,Amount\n2,120\n3,75\n",
        ),
    )


class InsertStep(Command, frozen=True):
    number: int  # The step number that `step` gets.
    step: Step

    effect = Effect.EDITS_RUN
    documented_in = "Change a step"


@register_action("insert_after_step")
def _build_insert_after_step(number: int, step: Step) -> InsertStep:
    return InsertStep(number + 1, step)


class RemoveStep(Command, frozen=True):
    number: int

    effect = Effect.EDITS_RUN
    documented_in = "Change a step"


class EditStep(Command, frozen=True):
    number: int

    effect = Effect.CONTROLS_SESSION
    documented_in = "Change a step"


class SaveRecipe(Command, frozen=True):
    path: FilePath
    dataset: DatasetRef | None = None

    effect = Effect.SAVES
    help_topics = (
        HelpTopic(
            title="Save the recipe",
            group="Going back",
            position=460,
            keywords=("save", "recipe", "script", "log"),
            description=(
                "Writes the run's steps as a recipe for `ladle run`, or its log for `ladle replay`. With `for`, the "
                "recipe has only the steps that a dataset needs."
            ),
            examples=(
                "Save the recipe as monthly.recipe",
                "Save the recipe for Sales as sales.recipe",
                "Save the log as monthly.yaml",
            ),
            expected_output="Saved the recipe as monthly.recipe",
        ),
    )


class SaveLog(Command, frozen=True):
    path: FilePath

    effect = Effect.SAVES
    documented_in = "Save the recipe"

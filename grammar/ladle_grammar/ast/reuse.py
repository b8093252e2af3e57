"""`Apply the recipe`, and the step with which it names its result."""

from typing import override

from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import DatasetName, FilePath
from ladle_grammar.ast.formatting import Formatter
from ladle_grammar.ast.sentences import Command, CurrentDatasetStep, Effect, HelpTopic, Naming


class ApplyRecipe(Command, frozen=True):
    """Stands for the statements of the recipe at `path`. The run records those, and not this command."""

    path: FilePath
    dataset: DatasetRef | None = None  # If None, the current dataset.

    effect = Effect.INCLUDES_RECIPE
    help_topics = (
        HelpTopic(
            title="Apply a recipe",
            group="Datasets",
            position=365,
            keywords=("apply", "recipe", "include", "reuse", "macro"),
            description=(
                "Runs another recipe's steps on a dataset, whose newest version its last result becomes. The log "
                "holds the steps themselves, ending with `Name the result` if the last has another name."
            ),
            files={"clean.recipe": "Drop the rows where Amount is missing\nKeep the columns Id and Amount\n"},
            examples=("Apply the recipe clean.recipe to Sales", "Name the result Orders"),
            expected_csv="Id,Amount\n1,40\n2,120\n3,75\n",
        ),
    )


class NameResult(CurrentDatasetStep, frozen=True):
    """Makes the current version the newest version of `dataset`, unless it is that already."""

    dataset: DatasetName

    effect = Effect.SELECTS_DATASET
    naming = Naming.NONE
    documented_in = "Apply a recipe"

    @override
    def get_result_name(self, first_input_name: str) -> str:
        return self.dataset

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Name the result {formatter.format_name(self.dataset)}"

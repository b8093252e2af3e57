"""Steps that select or rename a dataset, or set a variable."""

from typing import Self, override

from msgspec.structs import replace

from ladle_grammar.ast.actions import register_action
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.expressions import AggregateFormula, DatasetSummary, Formula, MissingLiteral
from ladle_grammar.ast.fields import DatasetName, VariableName
from ladle_grammar.ast.formatting import Formatter
from ladle_grammar.ast.sentences import Effect, HelpTopic, Naming, Step
from ladle_grammar.ast.traversal import find_all, rewrite_nodes


class Use(Step, frozen=True):
    dataset: DatasetRef

    effect = Effect.SELECTS_DATASET
    help_topics = (
        HelpTopic(
            title="Use",
            group="Datasets",
            position=350,
            keywords=("use", "switch", "version", "copy", "from"),
            description=(
                "Makes a dataset the current one. Any step can name a version or a run in the same way, and `and call"
                " it` after any step names its result."
            ),
            setup="Use Jan\nKeep the first row",
            examples=(
                "Use Jan, version 1",
                "Use Sales",
                "Use Sales, 1",
                "Use Sales from run 1",
                "Use Sales from the previous run",
                "Use Sales and call it Backup",
            ),
            expected_csv="Name,Units\nAnn,3\nBo,5\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Use {formatter.format_ref(self.dataset)}"


class RenameDataset(Step, frozen=True):
    dataset: DatasetRef
    to: DatasetName

    effect = Effect.SELECTS_DATASET
    naming = Naming.NONE
    documented_in = "Rename"

    @override
    def get_result_name(self, first_input_name: str) -> str:
        return self.to

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Rename the dataset {formatter.format_ref(self.dataset)} to {formatter.format_name(self.to)}"


class SetVariable(Step, frozen=True):
    variable: VariableName
    value: Formula
    typed_unqualified: bool = False  # It lacked the words `the variable`, so it may have meant a column.

    effect = Effect.SETS_VARIABLE
    naming = Naming.NONE
    help_topics = (
        HelpTopic(
            title="Set",
            group="Datasets",
            position=360,
            keywords=("set", "variable", "let", "parameter"),
            description=(
                'Makes a variable. Formulas use it by name, and quoted paths as `"sales_{Month}.csv"`. `ladle run '
                "--set Rate=0.3` overrides it."
            ),
            examples=(
                "Set the variable Rate to 0.2",
                'Set the variable Month to "2024-03"',
                "Set the variable Total to the sum of Amount",
            ),
            expected_output="Rate…0.2",
        ),
    )

    @override
    def get_input_refs(self) -> list[DatasetRef | None]:
        """A summary that names no dataset reads the current one."""
        own_formula = rewrite_nodes(self.value, DatasetSummary, lambda _: MissingLiteral())
        refs = super().get_input_refs()
        return [None, *refs] if any(find_all(own_formula, AggregateFormula)) else refs

    @override
    def to_canonical(self) -> Self:
        return replace(self, typed_unqualified=False)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Set the variable {formatter.format_name(self.variable)} to {formatter.format_formula(self.value)}"


@register_action("set_unqualified")
def _build_set_unqualified(variable: str, value: Formula) -> SetVariable:
    return SetVariable(variable, value, typed_unqualified=True)

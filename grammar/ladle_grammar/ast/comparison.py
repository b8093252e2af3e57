"""The step that lists the differences between two datasets."""

from typing import override

from ladle_grammar.ast.actions import register_flags, register_options
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.expressions import Formula
from ladle_grammar.ast.fields import ColumnName
from ladle_grammar.ast.formatting import Formatter
from ladle_grammar.ast.sentences import Effect, HelpTopic, Step


class Compare(Step, frozen=True):
    old: DatasetRef
    new: DatasetRef
    keys: tuple[ColumnName, ...]
    tolerance: Formula | None = None  # The largest change in a number that is ignored.
    with_differences: bool = False

    effect = Effect.COMBINES
    result_suffix = "Compare"
    help_topics = (
        HelpTopic(
            title="Compare",
            group="Combining",
            position=120,
            keywords=("compare", "diff", "difference", "reconcile"),
            description="Lists what was added, removed or changed between two datasets, as `Old_Compare`.",
            examples=("Compare Jan with Feb by Name", "Compare Jan with Feb by Name within 0.01, with differences"),
            expected_csv="Name,Change,Column,Before,After\nAnn,changed,Units,3,4\nCy,added,,,\n",
        ),
    )

    @override
    def get_created_columns(self) -> list[str]:
        return ["Change", "Column", "Before", "After", *(["Difference"] if self.with_differences else [])]

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        old, new = formatter.format_ref(self.old), formatter.format_ref(self.new)
        clauses = [] if self.tolerance is None else [f" within {formatter.format_arithmetic(self.tolerance)}"]
        if self.with_differences:
            clauses.append(" with differences")
        return f"Compare {old} with {new} by {formatter.format_names(self.keys)}{','.join(clauses)}"


register_options("tolerance")
register_flags("with_differences")

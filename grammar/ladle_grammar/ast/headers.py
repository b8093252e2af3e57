"""Steps that turn values into column names."""

from typing import override

from ladle_grammar.ast.formatting import Formatter
from ladle_grammar.ast.read_options import NotationOptions, ReadOptions
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic


class Transpose(CurrentDatasetStep, frozen=True):
    effect = Effect.RESHAPES
    has_data_dependent_columns = True
    help_topics = (
        HelpTopic(
            title="Transpose",
            group="Summaries",
            position=305,
            keywords=("transpose", "flip", "rotate"),
            description="Turns rows into columns, which take their names from the first column's values.",
            setup="Use Budget",
            examples=("Transpose",),
            expected_csv="Region,West,East\nQ1,100,90\nQ2,110,95\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return "Transpose"


class PromoteHeader(CurrentDatasetStep, frozen=True):
    reading: NotationOptions = ReadOptions()

    effect = Effect.RESHAPES
    has_data_dependent_columns = True
    help_topics = (
        HelpTopic(
            title="Use the first row as the header",
            group="Columns",
            position=205,
            keywords=("header", "promote"),
            description="Names the columns after the first row, drops that row, and types them as `Load` would.",
            setup="Load jan.csv with no header",
            examples=("Use the first row as the header",),
            expected_csv="Name,Units\nAnn,3\nBo,5\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return " ".join(["Use the first row as the header", *self.reading.format_clauses(formatter)])

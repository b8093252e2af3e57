"""The step that sets a display format."""

from typing import override

from ladle_grammar.ast.fields import ColumnName, QuotedText
from ladle_grammar.ast.formatting import Formatter, quote_text
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic


class Display(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]
    format_code: QuotedText  # An Excel number or date format.

    effect = Effect.CHANGES_COLUMNS
    help_topics = (
        HelpTopic(
            title="Display",
            group="Looking",
            position=415,
            keywords=("display", "separator", "thousands"),
            description=(
                "Gives columns an Excel number or date format for the screen, the report and workbooks. It follows "
                'them through later steps, and changes no value. "General" removes it.'
            ),
            examples=('Display the column Amount as "#,##0.00"', 'Display the column Day as "dd/mm/yyyy"'),
            expected_output="version 2",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return f"Display {formatter.format_columns(self.columns)} as {quote_text(self.format_code)}"

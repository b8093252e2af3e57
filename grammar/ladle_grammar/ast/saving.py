"""The step that saves files."""

from typing import override

from ladle_grammar.ast.actions import (
    register_flags,
    register_options,
)
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import (
    ColumnName,
    FilePath,
    Label,
    QuotedText,
    Separator,
)
from ladle_grammar.ast.formatting import (
    Formatter,
    format_flag,
    quote_path,
    quote_text,
)
from ladle_grammar.ast.read_options import format_separator_clause
from ladle_grammar.ast.sentences import Effect, HelpTopic, Naming, Step


class Save(Step, frozen=True):
    path: FilePath
    datasets: tuple[DatasetRef, ...] = ()  # If empty, the current dataset.
    file_for_each: tuple[ColumnName, ...] = ()
    sheet_for_each: tuple[ColumnName, ...] = ()
    separator: Separator | None = None
    unguarded: bool = False  # Do not escape cells that a spreadsheet would evaluate as formulas.
    for_excel: bool = False  # Start delimited text with a byte order mark.
    title: QuotedText | None = None  # For above the table of each sheet.
    sheet: Label | None = None  # The one sheet to replace or add, in a workbook whose other sheets stay.

    effect = Effect.SAVES
    naming = Naming.NONE
    format_1_correction = (
        "Save quotes dates and numbers that contain the separator, and guards formula-like text that already starts "
        "with an apostrophe."
    )
    help_topics = (
        HelpTopic(
            title="Save",
            group="Files",
            position=50,
            keywords=("save", "export", "write", "output", "download"),
            description=(
                "Writes a dataset, by default the current one, in the format that the file's ending names. It makes "
                "folders, and never overwrites a file that the run loaded."
            ),
            examples=(
                "Save Sales as out/sales.csv",
                "Save as out/sales.parquet",
                "Save Sales and Products as out/report.xlsx  # a sheet each",
                'Save Sales as out/pack.xlsx with the title "Sales by region"',
                "Save Sales to the sheet Data of template.xlsx  # its other sheets stay",
                'Save Sales as "out/{Region}.csv" for each Region',
                "Save Sales as out/regions.xlsx with a sheet for each Region",
                'Save Sales as out/sales.txt separated by ";"',
                "Save Sales as out/raw.csv with formulas unguarded  # no ' before =…",
            ),
            expected_output="Saved …out/sales.csv",
        ),
    )

    @property
    @override
    def output_path(self) -> str:
        return self.path

    @override
    def get_input_refs(self) -> list[DatasetRef | None]:
        return [*self.datasets] if self.datasets else [None]

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        datasets = f" {formatter.format_refs(self.datasets)}" if self.datasets else ""
        preposition = "as" if self.sheet is None else f"to the sheet {formatter.format_label(self.sheet)} of"
        return (
            f"Save{datasets} {preposition} {quote_path(self.path)}"
            + formatter.format_list_clause("for each", self.file_for_each)
            + formatter.format_list_clause("with a sheet for each", self.sheet_for_each)
            + ("" if self.separator is None else f" {format_separator_clause(self.separator)}")
            + format_flag("with formulas unguarded", self.unguarded)
            + format_flag("for Excel", self.for_excel)
            + ("" if self.title is None else f" with the title {quote_text(self.title)}")
        )


register_options("file_for_each", "sheet_for_each", "title", "sheet")
register_flags("unguarded", "for_excel")

"""Steps that load files and data frames."""

from typing import override

from ladle_grammar.ast.actions import (
    register_flags,
    register_options,
)
from ladle_grammar.ast.fields import (
    DatasetName,
    FilePath,
    Label,
    NewColumnName,
)
from ladle_grammar.ast.formatting import (
    Formatter,
    join_words,
    pluralize_noun,
    quote_path,
)
from ladle_grammar.ast.read_options import ColumnMatchOptions, ReadOptions
from ladle_grammar.ast.sentences import Effect, HelpTopic, Naming, Step

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


class Load(Step, frozen=True):
    paths: tuple[FilePath, ...]
    sheets: tuple[Label, ...] = ()
    all_sheets: bool = False
    except_sheets: tuple[Label, ...] = ()
    reading: ReadOptions = ReadOptions()
    matching: ColumnMatchOptions = ColumnMatchOptions()
    file_column: NewColumnName | None = None
    sheet_column: NewColumnName | None = None
    table: Label | None = None  # A named table or range of a workbook.

    effect = Effect.LOADS
    naming = Naming.AS_CLAUSE
    format_1_correction = (
        "Load has corrected defaults for total rows, repeated headers, surplus separators, quotes, formula guards "
        "and cell types, such as times written as 3:45. The changelog gives the clause for each old result, "
        "such as `keeping total rows`."
    )
    help_topics = (
        HelpTopic(
            title="Load",
            group="Files",
            position=10,
            keywords=("load", "open", "import", "read", "bring", "csv", "json", "parquet"),
            description=(
                "Reads delimited text, Excel, Parquet, JSON or JSON Lines. It finds the encoding, the separator, the "
                "header and each column's type, and says what it found. Without `as`, the dataset is named after the "
                "file."
            ),
            examples=(
                "Load the file jan.csv as January",
                "Load the file sales.csv",
                'Load the files "exports/*.csv" as Year',
                'Load the files "exports/*.csv" as Year with the file name in the column File',
                "Load the files jan.csv and budget.csv as Both keeping all columns",
            ),
            expected_csv="Name,Units\nAnn,3\nBo,5\n",
        ),
        HelpTopic(
            title="Load options",
            group="Files",
            position=20,
            keywords=("load", "separator", "delimiter", "encoding", "header", "skip", "skipping"),
            description=(
                "A clause after the file's name overrides what `Load` would find. Clauses combine, in any order."
            ),
            examples=(
                "Load jan.csv with no header, skipping 1 row",
                'Load bank.csv separated by ";"',
                "Load bank.csv with the encoding cp1252",
                "Load bank.csv with decimal commas  # or points",
                "Load bank.csv with dates as day/month/year  # or month/day/year",
                "Load sales.csv with a header",
                "Load sales.csv skipping the last 2 rows",
                'Load sales.csv stopping before the row that starts with "4"',
                "Load sales.csv with Id as text",
                "Load sales.csv with all columns as text",
                'Load sales.csv treating "-" as missing',
                "Load sales.csv keeping empty rows",
                "Load sales.csv with 2 header rows",
                "Load sales.csv skipping total rows  # or keeping",
                "Load sales.csv skipping malformed rows",
                "Load sales.csv ignoring trailing separators",
                "Load sales.csv keeping repeated headers",
                "Load jan.csv with no quoting",
                'Load jan.csv quoted with "\'"',
                "Load jan.csv with backslash escapes",
                "Load jan.csv separated by spaces",
                "Load jan.csv with fixed widths 4 and 8",
            ),
            expected_csv="Column1,Column2\nAnn,3\nBo,5\n",
        ),
        HelpTopic(
            title="Load sheets",
            group="Files",
            position=30,
            keywords=("load", "sheet", "sheets", "excel", "workbook"),
            description="Reads chosen sheets or cells of a workbook. Several sheets are stacked, as by `Concatenate`.",
            setup="Save Jan, Feb and People as report.xlsx",
            examples=(
                "Load all sheets except People of report.xlsx as Year with the sheet name in the column Month",
                "Load the sheet Jan of report.xlsx as January",
                "Load the sheets Jan and Feb of report.xlsx as Year",
                "Load the sheet Feb of report.xlsx from the cells A1:B3",
            ),
            expected_csv="Name,Units,Month\nAnn,3,Jan\nBo,5,Jan\nBo,5,Feb\nCy,2,Feb\nAnn,4,Feb\n",
        ),
    )

    @override
    def is_well_formed(self) -> bool:
        if self.table is not None and (self.sheets or self.all_sheets):
            return False
        return not (self.sheets if self.all_sheets else self.except_sheets)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        is_one_file = len(self.paths) == 1 and not any(wildcard in self.paths[0] for wildcard in "*?")
        files = f"the {'file' if is_one_file else 'files'} {join_words(map(quote_path, self.paths))}"
        clauses = [*self.reading.format_clauses(formatter), *self.matching.format_clauses(formatter)]
        for noun, column in (("file", self.file_column), ("sheet", self.sheet_column)):
            if column is not None:
                clauses.append(f"with the {noun} name in the column {formatter.format_name(column)}")
        return formatter.format_named_sentence(f"Load {self._format_sheets(formatter)}{files}", self.name, clauses)

    def _format_sheets(self, formatter: Formatter) -> str:
        if self.table is not None:
            return f"the table {formatter.format_label(self.table)} of "
        if self.all_sheets:
            excluded = join_words(map(formatter.format_label, self.except_sheets))
            return f"all sheets except {excluded} of " if excluded else "all sheets of "
        if self.sheets:
            labels = join_words(map(formatter.format_label, self.sheets))
            return f"the {pluralize_noun('sheet', len(self.sheets))} {labels} of "
        return ""


register_options("sheets", "except_sheets", "file_column", "sheet_column")
register_flags("all_sheets")


class LoadFrame(Step, frozen=True):
    """Loads a data frame that was passed to the run through the Python API."""

    frame: DatasetName

    effect = Effect.LOADS
    naming = Naming.AS_CLAUSE
    has_untracked_io = True
    documented_in = "Load"

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return formatter.format_named_sentence(f"Load the data frame {formatter.format_name(self.frame)}", self.name)

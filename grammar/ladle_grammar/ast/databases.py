"""Steps that load and save database tables."""

from typing import Any, Literal, Self, override

from msgspec.structs import replace

from ladle_grammar.ast.actions import (
    build_node,
    partition_children,
    register_action,
    register_constant,
    register_options,
)
from ladle_grammar.ast.base import Node
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import (
    FilePath,
    Label,
    QuotedText,
)
from ladle_grammar.ast.formatting import (
    Formatter,
    quote_path,
    quote_text,
)
from ladle_grammar.ast.loading import WORKBOOK_SUFFIXES, Load
from ladle_grammar.ast.read_options import ReadOptions
from ladle_grammar.ast.sentences import Effect, HelpTopic, Naming, Step
from ladle_grammar.errors import ParseError
from ladle_grammar.spans import SpannedStr

_EXISTING_TABLE_CLAUSES = {
    "refuse": "",
    "replace": " replacing it",
    "recreate": " recreating it",
    "add": " adding to it",
}


class DatabaseRef(Node, frozen=True):
    address: FilePath  # A SQLite file or a PostgreSQL URL. With `in_environment`, the environment variable's name.
    in_environment: bool = False

    @override
    def is_well_formed(self) -> bool:
        return not self.in_environment or self.address.isidentifier()

    def format_clause(self) -> str:
        return f"the database in ${self.address}" if self.in_environment else f"the database {quote_path(self.address)}"


@register_action("database_in_environment")
def _build_database_in_environment(variable: SpannedStr) -> DatabaseRef:
    return DatabaseRef(variable.with_text(variable.strip("${}")), in_environment=True)


class LoadFromDatabase(Step, frozen=True):
    database: DatabaseRef
    table: Label | None = None
    query: QuotedText | None = None
    reading: ReadOptions = ReadOptions()

    effect = Effect.LOADS
    naming = Naming.AS_CLAUSE
    has_untracked_io = True
    help_topics = (
        HelpTopic(
            title="Load from a database",
            group="Files",
            position=40,
            keywords=("load", "database", "sql", "sqlite", "postgresql", "query"),
            description=(
                "Reads a table, or the result of a query that only reads. The database is a SQLite file, a PostgreSQL"
                " address, or an environment variable that holds either."
            ),
            setup="Save Feb to the table orders in the database shop.db",
            examples=(
                'Load the query "select * from orders where Units > 3" from the database shop.db as Large',
                "Load the table orders from the database shop.db as Orders",
                "Load the table orders from the database in $SHOP_DB as Orders",
            ),
            expected_csv="Name,Units\nBo,5\nAnn,4\n",
        ),
    )

    @classmethod
    def from_children(cls, *children: Any) -> Self | Load:
        """`Load the table Rates from rates.xlsx` matches this rule, and means a workbook's table."""
        step = build_node(cls, *children)
        if step.table is not None and step.database.address.lower().endswith(WORKBOOK_SUFFIXES):
            return Load((step.database.address,), table=step.table, reading=step.reading, name=step.name)
        return step

    @override
    def is_well_formed(self) -> bool:
        return (self.table is None) != (self.query is None)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        if self.table is not None:
            source = f"the table {formatter.format_label(self.table)}"
        else:
            source = f"the query {quote_text(self.query or '')}"
        head = f"Load {source} from {self.database.format_clause()}"
        return formatter.format_named_sentence(head, self.name, self.reading.format_clauses(formatter))


register_options("table", "query")


class SaveToDatabase(Step, frozen=True):
    table: Label
    database: DatabaseRef
    dataset: DatasetRef | None = None  # If None, the current dataset.
    existing: Literal["refuse", "replace", "recreate", "add"] = "refuse"  # What to do if the table exists.

    effect = Effect.SAVES
    naming = Naming.NONE
    has_untracked_io = True
    help_topics = (
        HelpTopic(
            title="Save to a database",
            group="Files",
            position=60,
            keywords=("save", "database", "sql", "sqlite", "postgresql"),
            description=(
                "Writes a table in one transaction. A table that exists needs `adding to it`, `replacing it` (new "
                "rows in the same definition) or `recreating it` (a new definition too)."
            ),
            examples=(
                "Save Sales to the table sales in the database archive.db",
                "Save Sales to the table sales in the database archive.db replacing it",
                "Save Sales to the table sales in the database archive.db recreating it",
                "Save Sales to the table sales in the database archive.db adding to it",
            ),
            expected_output="Saved …archive.db",
        ),
    )

    @override
    def migrate_from_format_1(self) -> Self:
        return replace(self, existing="recreate") if self.existing == "replace" else self

    @classmethod
    def from_children(cls, *children: Any) -> Self:
        (database,), options = partition_children(children)
        dataset, *extra_datasets = options.pop("datasets", (None,))
        if extra_datasets:
            raise ParseError(
                "A database table takes one dataset.", "Save each in a step of its own.", span=extra_datasets[0].name
            )
        return cls(database=database, dataset=dataset, **options)

    @override
    def get_input_refs(self) -> list[DatasetRef | None]:
        return [self.dataset]

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        dataset = f" {formatter.format_ref(self.dataset)}" if self.dataset else ""
        target = f"the table {formatter.format_label(self.table)} in {self.database.format_clause()}"
        return f"Save{dataset} to {target}{_EXISTING_TABLE_CLAUSES[self.existing]}"


register_constant("replace_table", existing="replace")
register_constant("recreate_table", existing="recreate")
register_constant("add_to_table", existing="add")

"""`Concatenate` and `Union`: steps that stack datasets. Each has a sentence and a wizard statement."""

from typing import Annotated, Self, override

from msgspec import Meta
from msgspec.structs import asdict, replace

from ladle_grammar.ast.actions import (
    Options,
    build_node,
    partition_children,
    register_action,
    register_constant,
    register_options,
    require_settings,
)
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import NewColumnName
from ladle_grammar.ast.formatting import Formatter
from ladle_grammar.ast.read_options import ColumnMatchOptions
from ladle_grammar.ast.sentences import Effect, HelpTopic, Naming, Step

type StackedDatasets = Annotated[tuple[DatasetRef, ...], Meta(min_length=2)]


class Concatenate(Step, frozen=True):
    datasets: StackedDatasets
    remove_duplicates: bool = False
    matching: ColumnMatchOptions = ColumnMatchOptions()
    source_column: NewColumnName | None = None
    # `Append X to A` is a column union if X is a variable, which is known only at run time.
    typed_as_append: bool = False

    effect = Effect.COMBINES
    naming = Naming.AS_CLAUSE
    result_suffix = "Concatenate"
    wizard_heading = "Concatenate"
    help_topics = (
        HelpTopic(
            title="Concatenate",
            group="Combining",
            position=70,
            keywords=("concatenate", "concat", "stack", "combine", "append", "consolidate", "rbind", "wizard"),
            description=(
                "Stacks two or more datasets as `First_Concatenate`. Columns are matched by name, and columns of "
                "different types get a type that holds them all. Duplicates stay unless you remove them."
            ),
            examples=(
                "Concatenate the datasets Jan and Feb remove all duplicates",
                "Concatenate Jan and Feb as Year",
                "Concatenate Jan, version 1 and Feb, version 1 keep all duplicates",
                "Concatenate Jan and People keeping all columns",
                "Concatenate Jan and People keeping only shared columns",
                "Concatenate Jan and Products matching columns by position",
                "Concatenate Jan and Products treating Product as Name and Price as Units",
                "Concatenate Jan and Feb with the source in the column Month",
                (
                    "Concatenate:\n"
                    "  Datasets: Jan and Feb\n"
                    "  Duplicates: remove\n"
                    "  Columns: all\n"
                    "  Source column: Month\n"
                    "  Name: Year"
                ),
            ),
            expected_csv="Name,Units\nAnn,3\nBo,5\nCy,2\nAnn,4\n",
        ),
    )

    @override
    def to_canonical(self) -> Self:
        return replace(self, typed_as_append=False)

    @override
    def get_wizard_values(self) -> dict[str, object]:
        return super().get_wizard_values() | asdict(self.matching)

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        clauses = ["remove all duplicates" if self.remove_duplicates else "keep all duplicates"]
        clauses += self.matching.format_clauses(formatter)
        if self.source_column is not None:
            clauses.append(f"with the source in the column {formatter.format_name(self.source_column)}")
        head = f"Concatenate the datasets {formatter.format_refs(self.datasets)}"
        return formatter.format_named_sentence(head, self.name, clauses)


register_options("source_column", "main", "tables")
register_constant("keep_all_duplicates", remove_duplicates=False)
register_constant("remove_all_duplicates", remove_duplicates=True)


@register_action("concatenate_wizard")
def _build_concatenate_wizard(*children: Options) -> Concatenate:
    _, options = partition_children(children)
    require_settings(options, "Concatenate", datasets="Datasets: A and B")
    return build_node(Concatenate, options)


@register_action("append_rows")
def build_append_rows(*children: Options) -> Concatenate:
    _, options = partition_children(children)
    return build_node(Concatenate, (options.pop("main"), *options.pop("tables")), options)


@register_action("one_table")
def _build_one_table(table: DatasetRef) -> Options:
    return Options(tables=(table,))


class Union(Step, frozen=True):
    datasets: StackedDatasets

    effect = Effect.COMBINES
    naming = Naming.AS_CLAUSE
    result_suffix = "Union"
    wizard_heading = "Union"
    help_topics = (
        HelpTopic(
            title="Union",
            group="Combining",
            position=80,
            keywords=("union", "wizard"),
            description=(
                "Stacks two or more datasets as `First_Union`, and keeps every row. They must have the same columns, "
                "in any order, with the same types. Only plain numbers may differ, and become the wider type."
            ),
            examples=("Union Jan and Feb", "Union Jan and Feb as Year", "Union:\n  Left: Jan\n  Right: Feb"),
            expected_csv="Name,Units\nAnn,3\nBo,5\nBo,5\nCy,2\nAnn,4\n",
        ),
    )

    @override
    def get_wizard_values(self) -> dict[str, object]:
        return {"left": self.datasets[0], "right": self.datasets[1:], "name": self.name}

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        return formatter.format_named_sentence(f"Union {formatter.format_refs(self.datasets)}", self.name)


register_options("left", "right")


@register_action("union_wizard")
def _build_union_wizard(*children: Options) -> Union:
    _, options = partition_children(children)
    if "left" not in options and len(options.get("right", ())) > 1:
        return Union(options.pop("right"), **options)
    require_settings(options, "Union", left="Left: A", right="Right: B")
    return Union((options.pop("left"), *options.pop("right")), **options)

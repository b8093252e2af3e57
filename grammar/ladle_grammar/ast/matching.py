"""Steps that match the values of the current dataset: with the keys of another dataset, or with each other."""

import re
from typing import Annotated, Any, NoReturn, Self, override

from msgspec import Meta

from ladle_grammar.ast.actions import Options, partition_children, register_action, register_option
from ladle_grammar.ast.clauses import DatasetRef
from ladle_grammar.ast.fields import ColumnName, KeyPair
from ladle_grammar.ast.formatting import Formatter, format_flag, join_words
from ladle_grammar.ast.sentences import CurrentDatasetStep, Effect, HelpTopic
from ladle_grammar.errors import ParseError
from ladle_grammar.spans import SpannedStr

type SimilarityThreshold = Annotated[str, Meta(examples=["70%", "92.5%", "100%"])]


class LookUp(CurrentDatasetStep, frozen=True):
    columns: tuple[ColumnName, ...]
    source: DatasetRef
    keys: tuple[KeyPair, ...]
    ignore_case: bool = False

    effect = Effect.COMBINES
    suffixes_duplicates_with_dataset_name = True
    help_topics = (
        HelpTopic(
            title="Look up",
            group="Combining",
            position=108,
            keywords=("look", "lookup", "vlookup", "xlookup"),
            description=(
                "Adds columns of another dataset to the same rows, with missing values where no key matches. It stops "
                "if a key that is looked up repeats in the other dataset."
            ),
            examples=(
                "Look up Price from Products by Product",
                "Look up Q1 and Q2 from Budget by Region ignoring case",
            ),
            expected_csv=(
                "Id,Day,Region,Product,Amount,Price\n"
                "1,2024-01-05,West,Tea,40,$4.50\n"
                "2,2024-01-20,East,Coffee,120,$7.00\n"
                "3,2024-02-03,West,Coffee,75,$7.00\n"
                "4,2024-02-11,East,Tea,,$4.50\n"
            ),
        ),
    )

    @classmethod
    def from_children(cls, *children: Any) -> Self:
        (columns, source, keys), options = partition_children(children)
        kept_name = options.pop("kept_dataset", None)
        if kept_name and kept_name.lower() == source.name.lower():
            raise ParseError(
                f"`Look up` keeps the rows of the current dataset, not those of {source.name}.",
                "Use `Join` for that.",
                span=kept_name,
            )
        return cls(columns, source, keys, **options)

    @override
    def get_column_source(self, field: str) -> DatasetRef | None:
        return self.source if field == "columns" else None

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        head = f"Look up {formatter.format_names(self.columns)} from {formatter.format_ref(self.source)}"
        keys = join_words(map(formatter.format_key, self.keys))
        return f"{head} by {keys}{format_flag('ignoring case', self.ignore_case)}"


class GroupSimilar(CurrentDatasetStep, frozen=True):
    column: ColumnName
    min_similarity: SimilarityThreshold | None = None

    effect = Effect.CHANGES_ROWS
    help_topics = (
        HelpTopic(
            title="Group similar values",
            group="Combining",
            position=116,
            keywords=("similar", "cluster", "spelling", "misspelling"),
            description=(
                "Replaces each spelling with the most frequent one that is at least 85% similar, and lists what it "
                "merged."
            ),
            setup="Load firms.csv",
            files={"firms.csv": "Id,Company\n1,ACME LTD.\n2,Acme Ltd\n3,Globex\n4,Acme Ltd\n"},
            examples=("Group similar values in Company", "Group similar values in Company at least 70% similar"),
            expected_csv="Id,Company\n1,Acme Ltd\n2,Acme Ltd\n3,Globex\n4,Acme Ltd\n",
        ),
    )

    @override
    def format_sentence(self, formatter: Formatter) -> str:
        threshold = format_similarity_threshold(self.min_similarity)
        return f"Group similar values in {formatter.format_name(self.column)}{threshold}"


def format_similarity_threshold(threshold: str | None) -> str:
    """Return the optional clause ` at least 70% similar`."""
    return "" if threshold is None else f" at least {threshold} similar"


register_option("keeping_rows", "kept_dataset")


@register_action("min_similarity")
def _build_min_similarity(text: SpannedStr) -> Options:
    if not (re.fullmatch(r"[0-9]{1,3}(?:\.[0-9]{1,2})?%", text) and 0 < float(text[:-1]) <= 100):
        raise ParseError(
            f"The similarity {text} is invalid: it must be a percent above 0% and up to 100%, with at most 2 decimals.",
            "For example: at least 70% similar",
            span=text,
        )
    return Options(min_similarity=text)


@register_action("look_up_by_condition")
def _reject_look_up_by_condition(columns: object, source: DatasetRef, condition: object) -> NoReturn:
    raise ParseError(
        "`Look up` matches equal keys, which follow `by`. It takes no condition.",
        f"For a condition, type: Join … and {source.name} where … keeping all rows of …",
    )

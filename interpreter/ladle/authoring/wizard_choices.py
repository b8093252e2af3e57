"""A wizard's question, described as data that any frontend can display."""

from collections.abc import Collection, Iterable, Sequence
from textwrap import shorten
from typing import NamedTuple

from ladle.plan.names import find_name
from ladle.plan.types import Schema
from ladle.runtime.step_request import parse_dataset_ref
from ladle_grammar.formatter.expressions import SourceFormatter

_MAX_HELP_LINE_LENGTH = 150


class Option(NamedTuple):
    text: str
    description: str = ""


class Choice(NamedTuple):
    """A selection of one of `options` or, if `allows_multiple`, of at least `min_count` of them."""

    options: Sequence[Option]
    default_indexes: Sequence[int]
    allows_multiple: bool = False
    min_count: int = 1
    is_ordered: bool = False  # Whether the result is in the order of selection, instead of the order of `options`.


class Question(NamedTuple):
    text: str
    help_lines: Sequence[str] = ()
    choice: Choice | None = None  # None for a free-text question.
    items: Sequence[str] = ()  # The source text of each option of `choice`, as a wizard statement has it.
    default_text: str = ""  # For a free-text question.
    is_required: bool = False  # Whether a free-text question rejects an empty answer.


def build_choice_question(
    text: str,
    option_by_item: dict[str, Option],
    default_items: Sequence[str],
    allows_multiple: bool = False,
    min_count: int = 1,
    is_ordered: bool = False,
) -> Question:
    index_by_item = {item: index for index, item in enumerate(option_by_item)}
    default_indexes = [index_by_item[item] for item in default_items]
    choice = Choice(list(option_by_item.values()), default_indexes, allows_multiple, min_count, is_ordered)
    return Question(text, choice=choice, items=list(option_by_item))


def build_column_options(schema: Schema) -> dict[str, Option]:
    return {format_name(name): Option(name, str(data_type)) for name, data_type in schema.items()}


def format_name(name: str) -> str:
    return SourceFormatter().format_name(name)


def resolve_items(items: Iterable[str] | None, known_names: Collection[str]) -> list[str]:
    """Parse each of `items` as a name, and return the source text of those that resolve to one of `known_names`."""
    return [format_name(name) for item in items or () if (name := find_name(parse_dataset_ref(item).name, known_names))]


def truncate_help_line(line: str) -> str:
    return shorten(line, _MAX_HELP_LINE_LENGTH, placeholder=" …")

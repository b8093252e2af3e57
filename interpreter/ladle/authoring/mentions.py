"""Finds the columns, datasets and variables that a sentence names, with or without brackets."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from ladle.authoring.symbols import DatasetInfo, SymbolTable
from ladle.plan.types import TypeKind
from ladle_grammar.english.name_index import get_name_index
from ladle_grammar.english.words import Word, split_words, unquote_word

_MAX_WORDS = 200
_MAX_SPAN_WORDS = 8
_MAX_DATASETS = 5


class Mention(NamedTuple):
    """A name in a sentence. For a column, `dataset` is the dataset that has it."""

    start: int
    end: int
    kind: Literal["column", "dataset", "variable"]
    name: str
    dataset: DatasetInfo | None = None

    @property
    def is_text_column(self) -> bool:
        return self.dataset is not None and self.dataset.schema[self.name].kind is TypeKind.TEXT


def find_mentions(text: str, symbols: SymbolTable) -> list[Mention]:
    """Return the names in `text`, in order. Where they overlap, the longest wins, and then a column."""
    spans = list(iter_word_spans(text, split_words(text)))
    datasets = [Mention(start, end, "dataset", name) for start, end, name in _match_names(spans, symbols.datasets)]
    columns = [
        Mention(start, end, "column", name, dataset)
        for dataset in list_datasets_in_scope(datasets, symbols)
        for start, end, name in _match_names(spans, dataset.schema)
    ]
    variables = [
        Mention(start, end, "variable", name) for start, end, name in _match_names(spans, symbols.state.variables)
    ]
    mentions: list[Mention] = []
    for mention in sorted([*columns, *datasets, *variables], key=lambda mention: (mention.start, -mention.end)):
        if not mentions or mention.start >= mentions[-1].end:
            mentions.append(mention)
    return mentions


def list_datasets_in_scope(mentions: Iterable[Mention], symbols: SymbolTable) -> list[DatasetInfo]:
    """Return the datasets that `mentions` name, and then the current one."""
    names = dict.fromkeys(mention.name for mention in mentions if mention.kind == "dataset")
    current = [symbols.current_dataset] if symbols.current_dataset else []
    return [*(symbols.datasets[name] for name in list(names)[:_MAX_DATASETS]), *current]


def mask_names(text: str, mentions: Iterable[Mention]) -> str:
    """Make each unbracketed name one word of the same length, `Unit_Price`, which the canonical parser accepts."""
    for start, end, *_ in mentions:
        if text[start] != "[":
            text = text[:start] + re.sub(r"[^\w\n]|^\d", "_", text[start:end]) + text[end:]
    return text


def iter_word_spans(text: str, words: Sequence[Word]) -> Iterator[tuple[int, int, str]]:
    """Yield the offsets and the text of each bracketed name and each short run of unquoted words."""
    for index, first in enumerate(words[:_MAX_WORDS]):
        if first.category == "bracketed":
            yield first.start, first.end, unquote_word(first)
        for last in words[index : index + _MAX_SPAN_WORDS]:
            if last.category in ("quoted", "bracketed"):
                break
            yield first.start, last.end, text[first.start : last.end]


def _match_names(spans: Iterable[tuple[int, int, str]], names: Mapping[str, object]) -> Iterator[tuple[int, int, str]]:
    index = get_name_index(tuple(names))
    for start, end, phrase in spans if names else ():
        for name in (index.find_exact(phrase) or index.find_inflected(phrase))[:1]:
            yield start, end, name

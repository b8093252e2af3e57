"""What the tokenizer and the builders know of one sentence: its words, and the dataset that it is read against."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec import Struct

from ladle_grammar.ast import Step
from ladle_grammar.english.name_index import get_name_index
from ladle_grammar.english.scope import Kind, Scope
from ladle_grammar.english.words import Word, list_singulars, unquote_word

_MAX_SPAN_WORDS = 9
_TOPIC_WORDS = frozenset(
    {"please", "take", "for", "in", "with", "on", "if", "where", "wherever", "when", "the", "column"}
)


class Phrase(Struct, frozen=True):
    """Unquoted words that may be a value."""

    text: str


class Context:
    """One attempt to read a sentence.

    Attributes:
        dataset: The dataset whose columns the sentence names.
        previous_step: The preceding step of the same line. `It` refers to the column that this step created.
        allows_bare_values: Whether a value with no column named is looked up, which reads every text column.
        spans: The text of each run of unquoted words, by its start and end indexes.
    """

    def __init__(self, text: str, words: list[Word], scope: Scope, previous_step: Step | None) -> None:
        self.words = words
        self.has_question_mark = text[words[-1].end :].lstrip().startswith("?")
        self.scope = scope
        self.dataset = scope.current_dataset
        self.previous_step = previous_step
        self.allows_bare_values = False
        self.spans: dict[tuple[int, int], str] = {}
        self._values: dict[tuple[str, str], Sequence[str]] = {}
        for start in range(len(words)):
            for index, word in enumerate(words[start : start + _MAX_SPAN_WORDS], start):
                if word.category in ("quoted", "bracketed"):
                    break
                self.spans[start, index + 1] = text[words[start].start : word.end]

    @property
    def columns(self) -> Mapping[str, Kind]:
        return self.scope.get_columns(self.dataset) if self.dataset else {}

    @cached_property
    def mentioned_datasets(self) -> list[str]:
        index = get_name_index(tuple(self.scope.dataset_names))
        matches = (index.find_exact(text) or index.find_inflected(text) for text in self._list_phrases())
        return list(dict.fromkeys(name for names in matches for name in names))

    @cached_property
    def implied_datasets(self) -> set[str]:
        """The other datasets that are mentioned only by an inflected name, as `machines` is by `machine`."""
        index = get_name_index(tuple(self.scope.dataset_names))
        exact_names = {name for text in self._list_phrases() for name in index.find_exact(text)}
        return {*self.mentioned_datasets} - exact_names - {self.scope.current_dataset}

    def _list_phrases(self) -> list[str]:
        return [*self.spans.values(), *(word.text[1:-1] for word in self.words if word.text[0] in "[\"'")]

    def list_columns(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.columns.items() if kind in kinds]

    def has_word(self, *keys: str) -> bool:
        return any(word.key in keys for word in self.words)

    def find_topic_column(self) -> str | None:
        """Return the column that opens the sentence, as in `Take Price and round it`."""
        start = next((index for index, word in enumerate(self.words) if word.key not in _TOPIC_WORDS), 0)
        index = get_name_index(tuple(self.columns))
        names = [name for span, text in self.spans.items() if span[0] == start for name in index.find_exact(text)]
        return names[-1] if names and start else None

    def is_unique(self, column: str) -> bool:
        return self.dataset is not None and self.scope.is_unique(self.dataset, column)

    def find_value(self, column: str, phrase: Phrase) -> list[str]:
        """Return the values of `column` that `phrase` can mean: itself, else its other letter cases, else singulars."""
        if self.dataset is None or self.columns.get(column) != "text":
            return []
        if (self.dataset, column) not in self._values:
            self._values[self.dataset, column] = self.scope.find_values(self.dataset, column, self._candidate_values)
        values = self._values[self.dataset, column]
        if not values or phrase.text in values:
            return [phrase.text] if values else []
        matches = ([value for value in values if value.lower() == form] for form in _list_value_forms(phrase.text))
        return next(filter(None, matches), [])

    def find_value_spans(self) -> list[tuple[int, int]]:
        """Return the spans that are a value of a column whose values have been read."""
        values = {value.lower() for column_values in self._values.values() for value in column_values}
        return [span for span, text in self.spans.items() if not values.isdisjoint(_list_value_forms(text))]

    def find_substring(self, column: str, phrase: Phrase) -> list[str]:
        """Return the spellings of `phrase` inside the values of `column`: itself, else its other letter cases."""
        if self.dataset is None or self.columns.get(column) != "text":
            return []
        variants = self.scope.find_substrings(self.dataset, column, phrase.text)
        return [phrase.text] if phrase.text in variants else list(variants)

    @cached_property
    def _candidate_values(self) -> frozenset[str]:
        texts = [*self.spans.values(), *(unquote_word(word) for word in self.words if word.category == "quoted")]
        return frozenset(form for text in (*texts, "yes", "no") for form in _list_value_forms(text))


def _list_value_forms(text: str) -> list[str]:
    lower = text.lower()
    return [lower, lower.replace("-", " "), lower.replace(" ", "-"), *list_singulars(lower)]

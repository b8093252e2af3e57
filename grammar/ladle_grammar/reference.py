"""The help topics and function descriptions: the one source of `Help`, error examples and docs/reference.md.

A sentence's topics are on its node. The sample data, the functions and the other topics are in `help/*.toml`.
"""

import re
import tomllib
from collections import Counter
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ladle_grammar.ast import Effect, get_sentence_types
from ladle_grammar.ast import HelpTopic as HelpTopic
from ladle_grammar.keywords import split_keyword_words

_MAX_SIMILAR_EXAMPLES = 3
_MAX_COMPARED_WORDS = 30
_MAX_PHRASE_TOPICS = 3


class FunctionHelp(NamedTuple):
    name: str
    group: str
    signature: str
    description: str
    example: str
    expected_value: str


class SampleData(Struct, frozen=True):
    """The data that the examples run on."""

    files: dict[str, str]  # File contents by path.
    loads: str  # The recipe that loads them.


class _HelpFile(Struct, frozen=True, forbid_unknown_fields=True):
    sample: SampleData | None = None
    topic: tuple[HelpTopic, ...] = ()
    functions: dict[str, list[tuple[str, str, str, str]]] = {}


@cache
def _load_help_files() -> list[_HelpFile]:
    """Load `functions.toml` first, so that it determines the order of the function groups."""
    paths = sorted(Path(__file__).with_name("help").glob("*.toml"), key=lambda path: (path.stem != "functions", path))
    return [msgspec.convert(tomllib.loads(path.read_text("utf-8")), _HelpFile) for path in paths]


def get_sample_data() -> SampleData:
    return next(file.sample for file in _load_help_files() if file.sample)


@cache
def get_help_topics() -> tuple[HelpTopic, ...]:
    """Return all topics, sorted by group and then by `position`."""
    topics = [topic for node_type in get_sentence_types() for topic in node_type.help_topics]
    topics += [topic for file in _load_help_files() for topic in file.topic]
    groups: dict[str, list[HelpTopic]] = {}
    for topic in sorted(topics, key=lambda topic: topic.position):
        groups.setdefault(topic.group, []).append(topic)
    return tuple(topic for members in groups.values() for topic in members)


def get_function_help() -> list[FunctionHelp]:
    """Return the description of every function, with the members of each group adjacent."""
    groups: dict[str, list[tuple[str, str, str, str]]] = {}
    for file in _load_help_files():
        for group, entries in file.functions.items():
            groups.setdefault(group, []).extend(entries)
    return [
        FunctionHelp(signature.partition("(")[0], group, signature, description, example, expected_value)
        for group, entries in groups.items()
        for signature, description, example, expected_value in entries
    ]


def find_help_topics(query: str) -> list[HelpTopic]:
    """Return the topics that match `query` by title, or else by its first word, or else by any of its words."""
    words = _split_words(query)
    if matches := [topic for topic in get_help_topics() if _split_words(topic.title) == words]:
        return matches
    for query_words in (words[:1], words):
        for min_similarity in (1, 0.8):
            if matches := [topic for topic in get_help_topics() if _has_keyword(topic, query_words, min_similarity)]:
                return matches
    return []


def find_topics_by_phrase(query: str) -> list[HelpTopic]:
    """Return the topics that have the words of `query` in a row: as their title, else in it, else in their text."""
    phrase = _join_words(query)
    topics = get_help_topics()
    if matches := [topic for topic in topics if _join_words(topic.title) in (phrase, phrase.rstrip() + "s ")]:
        return matches
    if len(phrase.split()) < 2:
        return []
    matches = [topic for topic in topics if phrase in _join_words(topic.title)]
    return (
        matches
        or [topic for topic in topics if phrase in _join_words(topic.description, *topic.examples)][:_MAX_PHRASE_TOPICS]
    )


def find_possible_effects(first_word: str) -> set[Effect | None]:
    """Return the effects that an unparsable sentence starting with `first_word` may have been meant to have.

    None stands for a topic that belongs to no sentence. The set is empty if no topic matches.
    """
    effects = {topic: node_type.effect for node_type in get_sentence_types() for topic in node_type.help_topics}
    return {effects.get(topic) for topic in find_help_topics(first_word)}


def find_similar_examples(text: str) -> list[str]:
    """Return the examples, without comments, that are most similar to the unparsable sentence `text`."""
    words = _split_words(text)
    direct_matches = find_help_topics(text)
    shared_keywords = {topic: set(words) & set(_split_words(" ".join(topic.keywords))) for topic in get_help_topics()}
    topic_counts = Counter(word for keywords in shared_keywords.values() for word in keywords)

    def score_example(topic: HelpTopic, example: str) -> float:
        # A keyword's weight is inverse to the number of topics that have it.
        keyword_score = sum(1 / topic_counts[word] for word in shared_keywords[topic])
        similarity = SequenceMatcher(None, words, _split_words(example)).ratio()
        return (0.5 if topic in direct_matches else 0) + keyword_score + 2 * similarity

    candidates = [
        (topic, example.partition("  # ")[0])
        for topic in get_help_topics()
        if topic in direct_matches or shared_keywords[topic]
        for example in topic.examples
        if has_wizard_heading(example) == has_wizard_heading(text)
    ]
    candidates.sort(key=lambda candidate: -score_example(*candidate))
    return [example for _, example in candidates[:_MAX_SIMILAR_EXAMPLES]]


def has_wizard_heading(text: str) -> bool:
    """Return whether the first line of `text` ends in a colon, as that of a wizard statement does."""
    return text.partition("\n")[0].partition("#")[0].rstrip().endswith(":")


def _split_words(text: str) -> list[str]:
    words = split_keyword_words(text[:1_000].replace("_", " "))
    return [word for word in words if word.isalnum()][:_MAX_COMPARED_WORDS]


def _join_words(*texts: str) -> str:
    """Return the lower-case words of `texts` but the articles, each between spaces."""
    words = re.findall(r"\w+", " ".join(texts).lower())
    return f" {' '.join(word for word in words if word not in ('a', 'an', 'the'))} "


def _has_keyword(topic: HelpTopic, words: list[str], min_similarity: float) -> bool:
    keywords = [_split_words(keyword)[0] for keyword in topic.keywords]
    return any(
        SequenceMatcher(None, word[:40], keyword).ratio() >= min_similarity for word in words for keyword in keywords
    )

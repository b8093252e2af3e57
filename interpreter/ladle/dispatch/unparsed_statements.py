"""What `ladle check` can tell from the words of a statement that has no reading."""

import re
from collections.abc import Collection

from ladle.errors import LadleError
from ladle.plan.names import normalize_name
from ladle_grammar.ast import Effect
from ladle_grammar.english.lines import list_splits
from ladle_grammar.english.words import split_words, unquote_word
from ladle_grammar.keyword_words import get_keyword_words
from ladle_grammar.reference import find_possible_effects

_DEFINES_NAMES = {Effect.CHANGES_COLUMNS, Effect.SETS_VARIABLE}
_KEEPS_DATASETS = {Effect.CHECKS, Effect.SAVES, Effect.INSPECTS, Effect.SETS_VARIABLE}
_UPDATES_CURRENT_DATASET = {Effect.CHANGES_ROWS, Effect.SELECTS_COLUMNS, Effect.CHANGES_COLUMNS}
_NEW_DATASET = re.compile(r"(?is)\s*create\s+(?:the\s+|a\s+)?dataset\b|.*\bcall it\b")
_MAX_CLAUSES = 20


def can_create_dataset(text: str) -> bool:
    """Return whether `text` may have been meant to create or select a dataset, to judge by its first words."""
    effects = find_possible_effects(text.split()[0])
    return not effects or not effects <= _KEEPS_DATASETS | _UPDATES_CURRENT_DATASET or bool(_NEW_DATASET.match(text))


def can_update_dataset(text: str) -> bool:
    return not _UPDATES_CURRENT_DATASET.isdisjoint(find_possible_effects(text.split()[0]))


def list_defined_names(text: str) -> set[str]:
    """If a step of `text` may define a name, return each of its words and bracketed names, normalized."""
    clauses = [text, *(split.rest for split in list_splits(text)[:_MAX_CLAUSES])]
    if all(_DEFINES_NAMES.isdisjoint(find_possible_effects(clause.split()[0])) for clause in clauses):
        return set()
    segments = text.replace("[", "]").split("]")
    return {normalize_name(name.strip(",.")) for segment in segments for name in (segment, *segment.split())}


def has_any_name(text: str, names: Collection[str]) -> bool:
    """Return whether `text` has one of the normalized `names`. A keyword counts only if it is capitalized."""
    return any(
        normalize_name(unquote_word(word) if word.category == "bracketed" else word.text) in names
        for index, word in enumerate(split_words(text))
        if word.category in ("word", "bracketed")
        and (word.key not in get_keyword_words() or (index and word.text != word.key))
    )


def is_invalid_for_any_data(text: str, error: LadleError) -> bool:
    """Return whether the syntax `error` of `text` is unlikely to be plain English that only lacks its data."""
    words, location = split_words(text), error.place
    if not words or "\n" in text.strip() or any(word.text in ('"', "[") for word in words):
        return True
    is_unfinished = location is not None and location.column > words[-1].end
    return is_unfinished or words[0].key not in get_keyword_words() or text.count("(") != text.count(")")

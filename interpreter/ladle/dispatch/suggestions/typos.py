"""Corrects typing errors in the keywords, names and values of a statement."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice, product
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ladle_grammar.english.words import Word, list_singulars, split_words
from ladle_grammar.keyword_words import get_keyword_words

_MIN_WORD_LENGTH = 3
_MIN_LENGTH_FOR_SUBSTITUTION = 7  # Shorter words that differ in one letter are often both meant: `Crop`, `Mark`.
_MIN_NAME_LENGTH_FOR_SUBSTITUTION = 4
_MAX_CANDIDATES_PER_WORD = 4
_MAX_COMBINATIONS = 6


class _Correction(NamedTuple):
    word: Word
    text: str


def iter_typo_corrections(text: str, names: Iterable[str], values: Iterable[str]) -> Iterator[str]:
    """Yield `text` with one unknown word corrected, and then with all of them. `names` and `values` are in scope."""
    name_words, value_words = _index_words(names), _index_words(values)
    known_words = {*name_words, *value_words}
    corrections_by_word = [
        [_Correction(word, candidate) for candidate in candidates[:_MAX_CANDIDATES_PER_WORD]]
        for word in split_words(text)
        if _is_unknown_word(word, text, known_words) and (candidates := _list_candidates(word, name_words, value_words))
    ]
    for corrections in corrections_by_word:
        yield from (_apply_corrections(text, [correction]) for correction in corrections)
    if len(corrections_by_word) > 1 and "\n" not in text:  # The cells of an inline table are all unknown words.
        combinations = islice(product(*corrections_by_word), _MAX_COMBINATIONS)
        yield from (_apply_corrections(text, combination) for combination in combinations)


def _index_words(texts: Iterable[str]) -> dict[str, str]:
    return {word.key: word.text for text in texts for word in split_words(text) if word.category == "word"}


def _is_unknown_word(word: Word, text: str, known_words: Collection[str]) -> bool:
    """A function's name is left to the compiler, which knows the equivalents of foreign functions."""
    is_candidate = (
        word.category == "word" and word.text.replace("_", "").isalpha() and not text.startswith("(", word.end)
    )
    forms = (word.key, *list_singulars(word.key))
    is_known = word.key in get_keyword_words() or any(form in known_words for form in forms)
    return is_candidate and len(word.key) >= _MIN_WORD_LENGTH and not is_known


def _list_candidates(word: Word, name_words: dict[str, str], value_words: dict[str, str]) -> list[str]:
    keywords = _find_near_words(word.key, get_keyword_words(), _MIN_LENGTH_FOR_SUBSTITUTION)
    candidates = [
        *(name_words[key] for key in _find_near_words(word.key, name_words, _MIN_NAME_LENGTH_FOR_SUBSTITUTION)),
        *(value_words[key] for key in _find_near_words(word.key, value_words, _MIN_LENGTH_FOR_SUBSTITUTION)),
        *(keyword.capitalize() if word.text.istitle() else keyword for keyword in keywords),
    ]
    return list(dict.fromkeys(candidates))


def _find_near_words(typed: str, words: Collection[str], min_length_for_substitution: int) -> list[str]:
    """Return the `words` that are one edit from `typed`: transpositions first, then the longest."""
    matches = [match for match, _, _ in process.extract_iter(typed, list(words), scorer=OSA.distance, score_cutoff=1)]

    def is_typo(word: str) -> bool:
        if sorted(word) == sorted(typed):
            return True
        has_doubled_letter = len(word) < len(typed) and set(word) == set(typed)
        is_likely = len(word) > len(typed) or has_doubled_letter or len(typed) >= min_length_for_substitution
        return is_likely and word[0] == typed[0]  # `scending` could be either direction.

    return sorted(filter(is_typo, matches), key=lambda word: (sorted(word) != sorted(typed), -len(word), word))


def _apply_corrections(text: str, corrections: Iterable[_Correction]) -> str:
    for word, replacement in reversed(list(corrections)):
        text = text[: word.start] + replacement + text[word.end :]
    return text

"""Splits text into the normalized words by which keywords are compared."""

import re

WORD_PATTERN = re.compile(r"[^\s!-/:-@\[-^`{-~‘’“”„]++|[<>!=]=|<>|\S")  # A word, an operator or a punctuation mark.
TIME_UNITS = ("second", "minute", "hour", "day", "week", "month", "year")

_NOUNS = ("column", "dataset", "file", "row", "variable", "sheet", "value", "field", "cell", "table")
_NORMALIZED_WORDS = {f"{noun}s": noun for noun in (*_NOUNS, *TIME_UNITS)} | {"’": "'"}


def normalize_word(word: str) -> str:
    """Return `word` in lower case, and in the singular if it is one of the nouns whose number is ignored."""
    word = word.lower()
    return _NORMALIZED_WORDS.get(word, word)


def split_keyword_words(text: str) -> tuple[str, ...]:
    """Return the normalized words of `text` without `the`, which is optional everywhere."""
    return tuple(_NORMALIZED_WORDS.get(word, word) for word in WORD_PATTERN.findall(text.lower()) if word != "the")

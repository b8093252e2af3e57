"""Finds the columns or datasets that a phrase names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from ladle_grammar.english.words import list_singulars, list_verb_stems, make_name_key, split_name

_IDENTIFIER_SUFFIXES = ("id", "name", "number", "no", "code", "key")
_IRREGULAR_PARTICIPLES = (
    "built",
    "sold",
    "sent",
    "paid",
    "bought",
    "made",
    "spent",
    "seen",
    "won",
    "lost",
    "due",
    "taken",
)
_MAX_NAME_WORDS = 12


class NameIndex:
    """An index of names. Each lookup returns every match, so that the caller can report an ambiguity."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_key: dict[str, list[str]] = defaultdict(list)
        self._by_singular: dict[str, list[str]] = defaultdict(list)
        self._by_part: dict[str, list[str]] = defaultdict(list)
        self._by_entity: dict[str, list[str]] = defaultdict(list)
        for name in names:
            key, words = make_name_key(name), split_name(name)[:_MAX_NAME_WORDS]
            for variant in {key, re.sub(r"[^\w%#]", "", key)}:
                self._by_key[variant].append(name)
            if len(words) > 1 and words[0] in ("is", "has"):
                self._by_key["".join(words[1:])].append(name)
            for singular in list_singulars(key):
                self._by_singular[singular].append(name)
            parts = {"".join(words[start:end]) for end in range(len(words) + 1) for start in range(end)}
            for part in parts:
                self._by_part[part].append(name)
            if len(words) > 1 and words[-1] in _IDENTIFIER_SUFFIXES:
                self._by_entity["".join(words[:-1])].append(name)

    def find_exact(self, phrase: str) -> list[str]:
        """Return the names that differ from `phrase` at most in letter case, spacing and punctuation."""
        names = self._by_key.get(make_name_key(phrase), [])
        return [phrase] if phrase in names else names

    def find_inflected(self, phrase: str) -> list[str]:
        """Return the names of which `phrase` is the plural or the singular."""
        key = make_name_key(phrase)
        return _find_any(self._by_key, list_singulars(key)) or self._by_singular.get(key, [])

    def find_partial(self, phrase: str) -> list[str]:
        """Return the names that contain the words of `phrase`."""
        key = make_name_key(phrase)
        return _find_any(self._by_part, [key, *list_singulars(key)])

    def find_entities(self, phrase: str) -> list[str]:
        """Return the names that identify what `phrase` denotes: `Patient ID` for `patients`."""
        key = make_name_key(phrase)
        return _find_any(self._by_entity, [key, *list_singulars(key)])

    def find_negated(self, word: str) -> list[str]:
        """Return the names that `word` negates with a prefix: `Paid` for `unpaid`."""
        match = re.fullmatch(r"(?:un|in|non)(\w+)", word.casefold())
        return _find_any(self._by_key, [match[1], f"is{match[1]}"]) if match else []

    def find_by_verb(self, word: str) -> list[str]:
        """Return the names that contain the stem of the verb `word`: `Hire Date` for `hired`."""
        participles = [word] if word.endswith("ed") or word in _IRREGULAR_PARTICIPLES else []
        return _find_any(self._by_part, [*list_verb_stems(word), *participles])


def is_identifier_name(name: str) -> bool:
    """Return whether the column `name` holds identifiers, as `Order ID` does, and not quantities."""
    return not {"id", "number", "no", "code"}.isdisjoint(split_name(name))


@lru_cache(maxsize=32)
def get_name_index(names: tuple[str, ...]) -> NameIndex:
    return NameIndex(names)


def _find_any(index: dict[str, list[str]], keys: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for key in keys for name in index.get(key, ())))

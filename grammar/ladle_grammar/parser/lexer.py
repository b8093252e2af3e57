"""A contextual lexer: yields every terminal that a parser state accepts at an offset, in order of preference."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ladle_grammar.keywords import TIME_UNITS, WORD_PATTERN, normalize_word
from ladle_grammar.parser.parse_table import END, get_parse_table, get_state_actions

NAME_TERMINALS = frozenset({"DATASET", "COLUMN", "OPERAND", "NO_OPERATOR", "VARIABLE", "NEW_NAME"})
SETTING_LABEL = re.compile(r"[A-Za-z'’ ]{1,40}:(?!\S)")

_IGNORED = re.compile(r"(?:\s++|#[^\n]*+|\.(?=[ \t]*+[\n#]))*+")  # Whitespace, comments and a period at a line's end.
_PATH_CONTINUATION = re.compile(r"[.\\]\w")  # `log.csv` does not start with the keyword `log`.
_CLAUSE_OPENERS = ("with", "without", "remove", "drop", "delete", "keep", "separated", "skip")


class Token(NamedTuple):
    terminal: str
    start: int
    end: int


@cache
def get_keyword_words() -> frozenset[str]:
    """Return the normalized words of all keywords, except the articles, which alone never decide a parse."""
    return frozenset().union(*get_parse_table().keyword_words.values()) - {"a", "an"}


@cache
def _get_state_keywords(state: int, first_word: str) -> list[str]:
    """Return the keywords of `state` that start with `first_word`: longest first, then by padding (01_basics.lark)."""
    table = get_parse_table()

    def get_sort_key(terminal: str) -> tuple[int, bool, bool, str]:
        text = table.keywords[terminal]
        return -len(table.keyword_words[terminal]), not text.startswith(" "), text.endswith(" "), terminal

    return sorted(get_state_actions(state).keys() & _get_keywords_by_first_word()[first_word], key=get_sort_key)


@cache
def _get_keywords_by_first_word() -> dict[str, list[str]]:
    terminals: dict[str, list[str]] = {}
    for terminal, words in get_parse_table().keyword_words.items():
        terminals.setdefault(words[0], []).append(terminal)
    return terminals


@cache
def _get_state_patterns(state: int) -> list[str]:
    return [terminal for terminal in get_parse_table().patterns if terminal in get_state_actions(state)]


class Lexer:
    def __init__(self, text: str) -> None:
        self.text = text
        self._words: dict[int, tuple[str, int, int]] = {}

    def skip_whitespace(self, offset: int) -> int:
        """Return the offset after any whitespace and comments at `offset`."""
        return self.peek_word(offset)[1]

    def peek_word(self, offset: int) -> tuple[str, int, int]:
        """Return the next normalized word or punctuation mark, its start and its end. At the end, the word is empty."""
        if offset not in self._words:
            start = _IGNORED.match(self.text, offset).end()  # type: ignore[union-attr]
            match = WORD_PATTERN.match(self.text, start)
            self._words[offset] = (normalize_word(match[0]), start, match.end()) if match else ("", start, start)
        return self._words[offset]

    def is_at_end(self, offset: int) -> bool:
        word, _, end = self.peek_word(offset)
        return not word or (word == "." and not self.peek_word(end)[0])

    def iter_candidates(self, state: int, offset: int) -> Iterator[Token]:
        """Yield the tokens at `offset` that `state` has an action for. An optional `,`, `the` or `and` is skipped."""
        word, start, end = self.peek_word(offset)
        if self.is_at_end(offset):
            if END in get_state_actions(state):
                yield Token(END, start, len(self.text))
            return
        if word == "," and self._can_skip_comma(state, self.peek_word(end)[0]):
            yield from self._iter_keywords(state, end)
        yield from self._iter_keywords(state, offset)
        if word == "the":
            yield from (token for token in self._iter_values(state, end) if token.terminal in NAME_TERMINALS)
        yield from self._iter_values(state, offset)
        conjunction, _, conjunction_end = self.peek_word(end if word == "," else offset)
        next_word = self.peek_word(conjunction_end)[0]
        if conjunction == "and" and (next_word.endswith("ing") or next_word in _CLAUSE_OPENERS):
            yield from self._iter_keywords(state, conjunction_end)

    def match_keyword_prefix(self, terminal: str, offset: int) -> tuple[int, int]:
        """Return how many words of the keyword `terminal` match at `offset`, and the end of the last that does."""
        expected_words = get_parse_table().keyword_words[terminal]
        for word_count, expected in enumerate(expected_words):
            word, _, end = self._peek_after_article(offset)
            if word != expected:
                return word_count, offset
            offset = end
        return len(expected_words), offset

    def _can_skip_comma(self, state: int, next_word: str) -> bool:
        """A comma may precede a keyword, but `date(Year, Month, Day)` and `Count, sum of X` are lists."""
        return next_word.isalpha() and next_word not in TIME_UNITS and "NO_OPERATOR" not in get_state_actions(state)

    def _peek_after_article(self, offset: int) -> tuple[str, int, int]:
        word = self.peek_word(offset)
        return self.peek_word(word[2]) if word[0] == "the" else word

    def _iter_keywords(self, state: int, offset: int) -> Iterator[Token]:
        first_word = self._peek_after_article(offset)[0]
        if first_word not in _get_keywords_by_first_word():
            return
        for terminal in _get_state_keywords(state, first_word):
            words = get_parse_table().keyword_words[terminal]
            word_count, end = self.match_keyword_prefix(terminal, offset)
            if word_count == len(words) and not (words[-1].isalpha() and _PATH_CONTINUATION.match(self.text, end)):
                yield Token(terminal, self.skip_whitespace(offset), end)

    def _iter_values(self, state: int, offset: int) -> Iterator[Token]:
        start = self.skip_whitespace(offset)
        if self.text.find("\n", offset, start) >= 0 and SETTING_LABEL.match(self.text, start):
            return  # The next wizard setting starts here, so the previous one is empty.
        for terminal in _get_state_patterns(state):
            if match := re.compile(get_parse_table().patterns[terminal]).match(self.text, start):
                yield Token(terminal, start, match.end())

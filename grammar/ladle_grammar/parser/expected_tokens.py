"""Finds the tokens that can come next in a sentence, for completion, highlighting and error messages."""

import re
from collections.abc import Container
from functools import cache
from typing import NamedTuple

from ladle_grammar.keywords import split_keyword_words
from ladle_grammar.parser.lalr_driver import BacktrackingParser, ParserLimitError, ParserStack
from ladle_grammar.parser.lexer import NAME_TERMINALS, Lexer, Token
from ladle_grammar.parser.parse_table import END, get_parse_table

_INVALID_SUFFIX = "\n,,.,"  # No sentence ends with this, so appending it makes the parser visit every configuration.
_MAX_INCOMPLETE_LENGTH = 200
_CHECKED_TOKEN_COUNT = 6
_WORD_BOUNDARY = re.compile(r"(?:^|[\s(])\Z")
_REFERENCE_TERMINALS = (NAME_TERMINALS - {"NEW_NAME"}) | {"PATH"}


class ExpectedToken(NamedTuple):
    """A terminal that could start at the offset `start`. Any text after that offset is a prefix of it."""

    start: int
    terminal: str  # For a value: DATASET, COLUMN, OPERAND, VARIABLE, NEW_NAME, FUNCTION, PATH, LABEL, TEXT, WHOLE, …
    phrase: str | None  # The text of a keyword, or None for a value.


def get_expected_tokens(stack: ParserStack, start: int) -> list[ExpectedToken]:
    """Return the terminals that `stack` accepts, except aliases."""
    table = get_parse_table()
    return [
        ExpectedToken(start, terminal, table.keywords[terminal].strip() if terminal in table.keywords else None)
        for terminal in stack.get_accepted_terminals()
        if terminal not in table.alias_terminals
    ]


def find_completions(text: str, names: Container[str] = ()) -> list[ExpectedToken]:
    """Return the tokens that could follow `text` or complete its last words.

    `names` holds the existing names, in lower case. A parse that reads any other keyword as a name, or one of `names`
    as an alias, is used only if there is no other.
    """
    parser = _try_parse(text + _INVALID_SUFFIX)
    if parser is None:
        return []
    lexer = Lexer(text)
    likely, unlikely = list[ExpectedToken](), list[ExpectedToken]()
    for offset, stack in parser.visited:
        is_inside_word = offset == len(text) and not _WORD_BOUNDARY.search(text[-2:])
        if not 0 <= len(text) - offset < _MAX_INCOMPLETE_LENGTH or is_inside_word:
            continue
        actions = parser.get_actions_to(offset, stack)[-_CHECKED_TOKEN_COUNT:]
        completions = unlikely if any(_is_unlikely(text, action.token, names) for action in actions) else likely
        start = lexer.skip_whitespace(offset)
        if "#" in text[offset:start].rpartition("\n")[2]:
            continue
        word, _, end = lexer.peek_word(start)
        for expected in get_expected_tokens(stack, start):
            optional_word = "the" if expected.phrase is None else ","
            if word == optional_word and text[end : end + 1].isspace() and expected.phrase != ",":
                expected = expected._replace(start=lexer.skip_whitespace(end))
            if _can_complete(expected, text[expected.start :]):
                completions.append(expected)
    return list(dict.fromkeys(likely or unlikely))


def tokenize_sentence(text: str) -> list[Token]:
    """Return the tokens of `text` or, if it is invalid, of its longest valid prefix."""
    return tokenize_with_status(text)[0]


def tokenize_with_status(text: str) -> tuple[list[Token], bool]:
    """Return the tokens as `tokenize_sentence` does, and whether all of `text` parses."""
    parser = _try_parse(text)
    if parser is None:
        return [], False
    actions = parser.actions or parser.get_longest_partial_parse()
    return [action.token for action in actions if action.token.terminal != END], parser.actions is not None


def _try_parse(text: str) -> BacktrackingParser | None:
    try:
        return BacktrackingParser(text)
    except ParserLimitError:
        return None


@cache
def _get_keyword_words_with_articles() -> frozenset[str]:
    return frozenset().union(*get_parse_table().keyword_words.values())


def _is_unlikely(text: str, token: Token, names: Container[str]) -> bool:
    source = text[token.start : token.end].lower()
    if source in names:
        return token.terminal in get_parse_table().alias_terminals
    is_keyword = source.isalpha() and _get_keyword_words_with_articles().issuperset(split_keyword_words(source))
    return token.terminal in _REFERENCE_TERMINALS and is_keyword


def _can_complete(expected: ExpectedToken, prefix: str) -> bool:
    """Any one-line prefix can start a value, because completion adds the brackets or quotes that it needs."""
    if expected.phrase is None:
        return expected.terminal != END and "\n" not in prefix
    normalized = " ".join(prefix.lower().split()) + (" " if prefix[-1:].isspace() else "")
    keyword = expected.phrase.lower()
    variants = [keyword, keyword.replace("the ", ""), " ".join(split_keyword_words(keyword))]
    if len(normalized) > len("the "):
        variants.append(f"the {keyword}")
    return any(variant.startswith(normalized) for variant in variants)

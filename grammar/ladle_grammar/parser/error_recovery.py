"""Proposes repairs of a statement that does not parse. A repair keeps every typed word."""

import re
from collections.abc import Iterator

from ladle_grammar.errors import ParseError
from ladle_grammar.parser import parse_sentence
from ladle_grammar.parser.diagnostics import find_failure_point
from ladle_grammar.parser.expected_tokens import ExpectedToken, tokenize_sentence
from ladle_grammar.parser.lalr_driver import BacktrackingParser, ParserLimitError
from ladle_grammar.parser.lexer import NAME_TERMINALS

_MAX_WORDS_IN_NAME = 6
_MAX_NAME_STARTS = 4
_MAX_INSERTION_POINTS = 3
_WORD = re.compile(r"\s*[^\s,]+")
_CONNECTORS = ("and", "as", "by", "from", "in", "into", "on", "to", "with")
_UNLIKELY_IN_NAME = re.compile(
    r"(?:^|\s)(?:the|an?|and|or|as|to|by|with|where|is|from|on|in|of|for|into|all|than|not|if|when|like"
    r"|rows?|columns?|values|[-+/&|x])(?:\s|$)|[\"“\[\]=<>*]|^[^(]*\)"
)


def iter_syntax_repairs(text: str) -> Iterator[str]:
    """Yield `text` with delimiters or a connecting word added, where that makes it parse."""
    try:
        parser = BacktrackingParser(text)
    except ParserLimitError:
        return
    if parser.actions is None:
        error_offset, mismatch_offsets = find_failure_point(parser)
        expected = list(mismatch_offsets)
        yield from filter(_is_valid, _iter_delimited_names(text, expected, error_offset))
        insertions = list(filter(_is_valid, _iter_connector_insertions(text, expected)))
        if len(set(map(parse_sentence, insertions))) == 1:  # A choice between meanings would be a guess.
            yield insertions[0]


def insert_clause(sentence: str, clause: str) -> str | None:
    """Insert `clause` at the last position where it parses: before a full stop, a comment or `and call it`."""
    tokens = reversed(tokenize_sentence(sentence)[-_MAX_INSERTION_POINTS:])
    return next(filter(_is_valid, (f"{sentence[:end]} {clause}{sentence[end:]}" for _, _, end in tokens)), None)


def _iter_delimited_names(text: str, expected: list[ExpectedToken], error_offset: int) -> Iterator[str]:
    """Yield `text` with a multi-word name in brackets, or a path in quotes."""
    terminals = NAME_TERMINALS | {"PATH"}
    starts = {(token.start, token.terminal == "PATH") for token in expected if token.terminal in terminals}
    for start, is_path in sorted(starts, reverse=True)[:_MAX_NAME_STARTS]:
        for end in _iter_word_ends(text, start):
            name = text[start:end].removesuffix(".")
            if end > error_offset and not _UNLIKELY_IN_NAME.search(name) and (not is_path or "." in name):
                yield text[:start] + (f'"{name}"' if is_path else f"[{name}]") + text[start + len(name) :]


def _iter_word_ends(text: str, offset: int) -> Iterator[int]:
    for _ in range(_MAX_WORDS_IN_NAME):
        word = _WORD.match(text, offset)
        if not word or "\n" in word[0]:
            return
        offset = word.end()
        yield offset


def _iter_connector_insertions(text: str, expected: list[ExpectedToken]) -> Iterator[str]:
    for start, _, keyword in expected:
        if keyword in _CONNECTORS and text[:start].strip() and text[start:].strip():
            yield f"{text[:start].rstrip()} {keyword} {text[start:]}"


def _is_valid(text: str) -> bool:
    try:
        parse_sentence(text)
    except ParseError:
        return False
    return True

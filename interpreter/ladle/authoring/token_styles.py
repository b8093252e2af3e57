"""Syntax highlighting: by the parser's tokens where a sentence is canonical, and word by word where it is not."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from ladle.authoring.mentions import Mention, find_mentions, iter_word_spans, mask_names
from ladle.authoring.symbols import SymbolTable
from ladle.errors import LadleError
from ladle.system_errors import translate_system_errors
from ladle_grammar.english.words import split_words
from ladle_grammar.keyword_words import get_keyword_words
from ladle_grammar.parser.expected_tokens import tokenize_with_status
from ladle_grammar.parser.parse_table import get_parse_table

type Style = Literal["keyword", "dataset", "name", "value", "muted"]
type StyledLine = list[tuple[str, str]]  # Pairs of a `Style`, or "" for none, and text.

_MAX_HIGHLIGHT_LENGTH = 5_000
_MAX_VALUE_COLUMNS = 3
_COMMENT_PATTERN = re.compile(r"(?=(#.*))")  # A lookahead, so that a `#` in a token does not hide a later comment.
_STYLE_BY_TERMINAL: dict[str, Style] = {
    "DATASET": "dataset",
    **dict.fromkeys(("COLUMN", "OPERAND", "NO_OPERATOR", "VARIABLE", "NEW_NAME"), "name"),
    "FUNCTION": "keyword",
}
_LITERAL_CATEGORIES = ("quoted", "path", "moment", "date", "number")

_tokenize_cached = lru_cache(256)(tokenize_with_status)


class StyledSpan(NamedTuple):
    start: int
    end: int
    style: Style


def highlight_sentence(sentence: str, symbols: SymbolTable | None = None) -> list[StyledLine]:
    """Return the styled fragments of each line of `sentence`."""
    styles = [""] * len(sentence)
    for start, end, style in find_styled_spans(sentence, symbols or SymbolTable(None)):
        styles[start:end] = [style] * (end - start)
    lines: list[StyledLine] = []
    offset = 0
    for line in sentence.split("\n"):
        runs = groupby(range(offset, offset + len(line)), key=styles.__getitem__)
        lines.append([(style, "".join(sentence[index] for index in indexes)) for style, indexes in runs])
        offset += len(line) + 1
    return lines


def find_styled_spans(sentence: str, symbols: SymbolTable) -> list[StyledSpan]:
    """Return the styled spans of `sentence`, in order and without overlap. No text is styled as an error."""
    candidates = _list_candidates(sentence, symbols) if len(sentence) < _MAX_HIGHLIGHT_LENGTH else []
    candidates += (StyledSpan(*comment.span(1), "muted") for comment in _COMMENT_PATTERN.finditer(sentence))
    spans, is_styled = [], bytearray(len(sentence))
    for start, end, style in candidates:
        if start < end and is_styled.find(1, start, end) < 0:
            is_styled[start:end] = b"\1" * (end - start)
            spans.append(StyledSpan(start, end, style))
    return sorted(spans)


def _list_candidates(sentence: str, symbols: SymbolTable) -> list[StyledSpan]:
    """Return spans in order of precedence."""
    mentions = []
    with suppress(LadleError), translate_system_errors():  # Executing the step will report a workspace error.
        mentions = find_mentions(sentence, symbols)
    tokens, is_complete = _tokenize_cached(sentence)
    if not is_complete:
        tokens, is_complete = _tokenize_cached(mask_names(sentence, mentions))
    keywords = get_parse_table().keywords
    parsed = [
        StyledSpan(start, end, "keyword" if terminal in keywords else _STYLE_BY_TERMINAL.get(terminal, "value"))
        for terminal, start, end in tokens
    ]
    names = [StyledSpan(start, end, "dataset" if kind == "dataset" else "name") for start, end, kind, *_ in mentions]
    values = list(_find_values(sentence, mentions, symbols))
    if is_complete or "\n" in sentence:
        unknown_names = {span[:2] for span in parsed if span.style == "name"} - {span[:2] for span in names}
        return [*(value for value in values if value[:2] in unknown_names), *parsed]
    parsed_keywords = [span for span in parsed if span.style == "keyword"]
    phrases = [span for span in parsed_keywords if " " in sentence[span.start : span.end]]
    return [*phrases, *names, *parsed_keywords, *values, *_iter_word_styles(sentence)]


def _find_values(sentence: str, mentions: Sequence[Mention], symbols: SymbolTable) -> Iterator[StyledSpan]:
    """Yield the runs of unquoted words that are values of a text column named before them, longest first."""
    spans = sorted(iter_word_spans(sentence, split_words(sentence)), key=lambda span: span[0] - span[1])
    for mention in [mention for mention in mentions if mention.is_text_column][-_MAX_VALUE_COLUMNS:]:
        later_spans = {(start, end): text.lower() for start, end, text in spans if start > mention.end}
        if symbols.values and mention.dataset and later_spans:
            existing = symbols.values.find_existing(mention.dataset.version, mention.name, later_spans.values())
            yield from (StyledSpan(*span, "value") for span, text in later_spans.items() if text in existing)


def _iter_word_styles(sentence: str) -> Iterator[StyledSpan]:
    for word in split_words(sentence):
        if word.category in _LITERAL_CATEGORIES:
            yield StyledSpan(word.start, word.end, "value")
        elif word.category == "bracketed":
            yield StyledSpan(word.start, word.end, "name")
        elif word.key in get_keyword_words() or sentence.startswith("(", word.end):
            yield StyledSpan(word.start, word.end, "keyword")

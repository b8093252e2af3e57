"""Turns a failed parse into a `ParseError` with a span, a cause and hints."""

import re
from contextlib import suppress
from itertools import islice

from ladle_grammar.ast.formatting import join_words
from ladle_grammar.errors import UNKNOWN_VERB_CAUSE, FallbackHint, ParseError
from ladle_grammar.keywords import split_keyword_words
from ladle_grammar.parser.ast_builder import create_empty_name_error
from ladle_grammar.parser.expected_tokens import ExpectedToken, get_expected_tokens
from ladle_grammar.parser.lalr_driver import BacktrackingParser, Configuration, ParserLimitError
from ladle_grammar.parser.lexer import SETTING_LABEL, Lexer
from ladle_grammar.parser.parse_table import END, get_parse_table
from ladle_grammar.reference import find_similar_examples
from ladle_grammar.spans import SpannedStr

_MAX_LISTED_KEYWORDS = 12
_MAX_CONFIGURATIONS = 60
_MAX_LOOKBEHIND = 200  # In characters before the furthest offset.
_TERMINAL_DESCRIPTIONS = {
    "DATASET": "a dataset's name",
    "COLUMN": "a column's name",
    "NO_OPERATOR": "a column's name",
    "OPERAND": "a column, a value or a formula",
    "VARIABLE": "a variable's name",
    "NEW_NAME": "a name",
    "LABEL": "a name",
    "SHEET_WORDS": "a name",
    "PATH": "a file name",
    "TEXT": "text in quotes",
    "WHOLE": "a whole number",
    "ORDINAL": "a percentile such as the 90th",
    "WIDTH": "a number of characters",
    "NUMBER": "a number",
    "TABLE_LINES": "a colon, then indented lines",
    "CELLS": "cells such as A5:F15",
    END: "the end of the step",
}
_OPERATOR_DESCRIPTION = "an operator such as `+`, `>` or `is`"
_OPENING_DELIMITERS = {'"': "quote", "“": "quote", "„": "quote", "'": "quote", "‘": "quote", "[": "bracket"}
_UNLISTED_KEYWORDS = (",", "-", "and call it", "version", "from run", "from the previous run", "dataset", "column")


def find_failure_point(parser: BacktrackingParser) -> tuple[int, dict[ExpectedToken, int]]:
    """Return the furthest offset that a failed parse reached, and the offset at which each nearby token mismatches."""
    configurations = _get_furthest_configurations(parser)
    mismatch_offsets = {
        token: _find_mismatch(parser.lexer, token)
        for start, stack in configurations
        for token in get_expected_tokens(stack, start)
    }
    return max([configurations[0][0], *mismatch_offsets.values()]), mismatch_offsets


def diagnose_syntax_error(parser: BacktrackingParser) -> ParseError:
    lexer, text = parser.lexer, parser.lexer.text
    offset, mismatch_offsets = find_failure_point(parser)
    expected = [token for token, mismatch_offset in mismatch_offsets.items() if mismatch_offset == offset]

    word, _, end = lexer.peek_word(offset)
    if word == "the" and offset > lexer.skip_whitespace(0) and not lexer.is_at_end(end):
        _, offset, end = lexer.peek_word(end)  # `the` is valid before any word, so the error is in the next one.
    span = SpannedStr.from_span(text[offset:end], offset, end)
    if _is_unclosed_delimiter(span, text):
        return _create_unclosed_error(span, text)
    is_first_word = offset == lexer.skip_whitespace(0)
    if lexer.is_at_end(offset):
        parsed = parser.get_longest_partial_parse()
        end = max(len(text[:offset].partition("#")[0].rstrip()), parsed[-1].token.end if parsed else 0)
        cause, span = "This step is not finished.", SpannedStr.from_span("", end, end + 1)
    else:
        cause = f"{UNKNOWN_VERB_CAUSE} `{span[:60]}`." if is_first_word else f"`{span[:60]}` does not fit here."
    if _is_indented_step(text, offset):
        hint = "An indented line continues the step above. For a new step, take away the indent."
        return ParseError(cause, hint, span=span)
    description = "" if is_first_word else _describe_expected_tokens(expected)
    hints = [f"What can come here: {description}."] if description else []
    return ParseError(cause, *map(FallbackHint, [*hints, *_format_examples(text, is_first_word)]), span=span)


def _is_indented_step(text: str, error_offset: int) -> bool:
    """Return whether the line with the error and the text above it each parse."""
    above, _, line_start = text[:error_offset].rpartition("\n")
    line = line_start + text[error_offset:].partition("\n")[0]
    with suppress(ParserLimitError):
        return all(BacktrackingParser(part).actions for part in (above, line))
    return False


def _get_furthest_configurations(parser: BacktrackingParser) -> list[Configuration]:
    """Omit those just after a `_VERSION_COMMA`: a comma alone is no evidence that a version was meant."""
    configurations = [
        configuration
        for configuration, predecessor in parser.visited.items()
        if predecessor is None or predecessor[2].token.terminal != "_VERSION_COMMA"
    ]
    configurations.sort(key=lambda configuration: -configuration[0])
    max_offset = configurations[0][0]
    nearby = ((offset, stack) for offset, stack in configurations if max_offset - offset < _MAX_LOOKBEHIND)
    return [(parser.lexer.skip_whitespace(offset), stack) for offset, stack in islice(nearby, _MAX_CONFIGURATIONS)]


def _find_mismatch(lexer: Lexer, expected: ExpectedToken) -> int:
    """Return the offset at which the text stops matching `expected`."""
    if expected.phrase is None:
        return expected.start
    word, _, end = lexer.peek_word(expected.start)
    start = end if word == "," and expected.phrase != "," else expected.start
    word_count, prefix_end = lexer.match_keyword_prefix(expected.terminal, start)
    is_partial_match = 0 < word_count < len(split_keyword_words(expected.phrase))
    return lexer.skip_whitespace(prefix_end) if is_partial_match else expected.start


def _is_unclosed_delimiter(span: SpannedStr, text: str) -> bool:
    is_apostrophe = span == "'" and text[span.start - 1 : span.start].isalpha()
    if span not in _OPENING_DELIMITERS or is_apostrophe:
        return False
    return not re.compile(get_parse_table().patterns["DATASET"]).match(text, span.start)


def _create_unclosed_error(delimiter: SpannedStr, text: str) -> ParseError:
    if text.startswith("[]", delimiter.start):
        return create_empty_name_error(delimiter)
    kind = _OPENING_DELIMITERS[delimiter]
    hint = "End the name with `]`." if kind == "bracket" else "End it with the same kind of quote, in the same step."
    return ParseError(f"This {kind} is never closed.", hint, span=delimiter)


def _format_examples(text: str, is_first_word: bool) -> list[str]:
    if is_first_word and SETTING_LABEL.match(text.lstrip()):
        return ["A wizard statement's settings are indented, under a heading such as `Concatenate:`."]
    lines = [f"  {line}" for example in find_similar_examples(text) for line in example.split("\n")]
    return ["For example:", *lines] if lines else ["Type Help to see every step."]


def _describe_expected_tokens(expected: list[ExpectedToken]) -> str:
    """List `expected` in English. The tokens of a formula are too many to list, so they are summarized."""
    table = get_parse_table()
    terminals = {token.terminal for token in expected}
    values = [description for terminal, description in _TERMINAL_DESCRIPTIONS.items() if terminal in terminals]
    keywords = [keyword.strip() for terminal, keyword in table.keywords.items() if terminal in terminals]
    expects_operator = "*" in keywords
    if "OPERAND" in terminals or expects_operator:
        operands = {_TERMINAL_DESCRIPTIONS[terminal] for terminal in ("TEXT", "NUMBER", "COLUMN")}
        values = [description for description in values if description not in operands]
        if expects_operator:
            values.insert(0, _OPERATOR_DESCRIPTION)
        summarized = table.formula_keywords - {")", "then", "otherwise"}
        keywords = [keyword for keyword in keywords if keyword not in summarized]
    listed = [f"`{keyword}`" for keyword in dict.fromkeys(keywords) if keyword not in _UNLISTED_KEYWORDS]
    if len(listed) > _MAX_LISTED_KEYWORDS:
        listed[_MAX_LISTED_KEYWORDS:] = ["…"]
    return join_words([*listed, *dict.fromkeys(values)], "or")

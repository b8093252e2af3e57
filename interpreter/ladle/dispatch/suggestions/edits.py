"""Applies the edit of a suggestion to the text of a statement."""

import re
from contextlib import suppress

from ladle.suggestions import Edit, EditKind
from ladle_grammar.ast.traversal import find_all
from ladle_grammar.english.words import split_words
from ladle_grammar.errors import ParseError
from ladle_grammar.parser import parse_sentence
from ladle_grammar.parser.error_recovery import insert_clause
from ladle_grammar.spans import SpannedStr


def apply_edit(text: str, edit: Edit) -> list[str]:
    """Return the statements that the user would type in place of `text`."""
    match edit.kind:
        case EditKind.RUN_INSTEAD:
            return [edit.text]
        case EditKind.RUN_FIRST:
            return [edit.text, text]
        case EditKind.ADD_CLAUSE:
            return [insert_clause(text, edit.text) or f"{text} {edit.text}"]
    for start, end in reversed(_find_token_spans(text, edit.token)):
        span_end = _find_call_end(text, start) if edit.kind is EditKind.REPLACE_CALL else end
        text = text[:start] + edit.text + text[span_end:]
    return [text]


def _find_token_spans(text: str, token: str) -> list[tuple[int, int]]:
    """Return the spans of the names, paths and literals that equal `token`, else those of its words in a row."""
    with suppress(ParseError):
        if spans := {
            (found.start, found.end) for found in find_all(parse_sentence(text), SpannedStr) if found == token
        }:
            return sorted(spans)
    pattern = r"\s*".join(re.escape(word.text) for word in split_words(token))
    return [match.span() for match in re.finditer(rf"(?i)(?<!\w){pattern}(?!\w)", text)] if pattern else []


def _find_call_end(text: str, start: int) -> int:
    """Return the offset after the parenthesis that closes the function call at `start`."""
    depth = 0
    for word in split_words(text[start:]):
        depth += (word.text == "(") - (word.text == ")")
        if word.text == ")" and depth == 0:
            return start + word.end
    return len(text)

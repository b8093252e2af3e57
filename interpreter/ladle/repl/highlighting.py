"""Syntax highlighting at the prompt."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, override

from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.lexers import Lexer

from ladle.authoring.multiline_input import split_sentences

if TYPE_CHECKING:
    from ladle.authoring.token_styles import StyledLine

type HighlightFunction = Callable[[str], list[StyledLine]]  # Takes one sentence.


class SentenceLexer(Lexer):
    def __init__(self, highlight: HighlightFunction) -> None:
        self._highlight = highlight

    @override
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        if not document.text:  # The first prompt appears before the highlighter is imported.
            return lambda _: []
        lines, highlight_sentence = document.lines, cache(self._highlight)
        sentence_start_by_line = {
            line_index: sentence.line - 1
            for sentence in split_sentences(document.text)
            for line_index in range(sentence.line - 1, sentence.line + sentence.text.count("\n"))
        }

        def highlight_line(line_index: int) -> StyleAndTextTuples:
            first = last = sentence_start_by_line.get(line_index, line_index)
            while sentence_start_by_line.get(last + 1) == first:
                last += 1
            fragments = highlight_sentence("\n".join(lines[first : last + 1]))[line_index - first]
            return [(style and f"class:{style}", text) for style, text in fragments]

        return highlight_line

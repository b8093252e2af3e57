"""Formats names and formulas as source text."""

import re
from typing import override

from ladle_grammar.ast.clauses import ColumnSelector
from ladle_grammar.ast.formatting import Formatter, join_words, pluralize_noun, quote_path, quote_text
from ladle_grammar.keywords import split_keyword_words
from ladle_grammar.parser.lexer import get_keyword_words
from ladle_grammar.parser.parse_table import get_parse_table
from ladle_grammar.spans import replace_line_breaks

__all__ = ["SourceFormatter", "join_words", "pluralize_noun", "quote_path", "quote_text"]


class SourceFormatter(Formatter):
    """Brackets each name that the lexer would not read as one identifier.

    With `bracket_keywords`, a name that is also a keyword is bracketed too. `saw_keyword` records whether any was seen.
    """

    def __init__(self, bracket_keywords: bool = True) -> None:
        self.bracket_keywords = bracket_keywords
        self.saw_keyword = False

    @override
    def format_name(self, name: str | ColumnSelector) -> str:
        if isinstance(name, ColumnSelector):
            return name.format_phrase(self)
        if name[0] not in "[\"'“„”‘" and re.fullmatch(get_parse_table().patterns["DATASET"], name):
            is_keyword = get_keyword_words().issuperset(split_keyword_words(name)[:1])
            self.saw_keyword |= is_keyword
            if not (is_keyword and self.bracket_keywords):
                return name
        return f"[{replace_line_breaks(name).replace(']', ']]')}]"

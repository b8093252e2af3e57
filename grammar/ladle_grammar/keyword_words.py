"""The words that either tier of the language reads as part of a keyword."""

from functools import cache

from ladle_grammar.english.grammar import get_grammar
from ladle_grammar.parser.parse_table import get_parse_table


@cache
def get_keyword_words() -> frozenset[str]:
    """Return each word of each keyword, canonical or plain English, in lower case."""
    grammar = get_grammar()
    english_words = (word for phrase in grammar.keywords for word in phrase.split())
    return frozenset(english_words).union(*get_parse_table().keyword_words.values(), *grammar.word_lists.values())

"""The exceptions of the grammar package."""

from ladle_grammar.spans import SpannedStr

UNKNOWN_VERB_CAUSE = "No step starts with"


class FallbackHint(str):
    """General help, which is omitted if there is a valid sentence to suggest."""


class ParseError(Exception):
    """A sentence is invalid. `span` is the offending source text, or None if it is unknown."""

    def __init__(self, cause: str, *hints: str, span: object = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.hints = hints
        self.span = span if isinstance(span, SpannedStr) else None


class SentenceDefinitionError(Exception):
    """A programming error, raised at import: a sentence's rule, node, action or help is missing or duplicated."""

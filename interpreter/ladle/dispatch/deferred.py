"""Defers a statement that is not canonical until its data is in scope. A canonical recipe imports only this module."""

from ladle.errors import ErrorCode, LadleError
from ladle.redaction import redact_passwords
from ladle.runtime.step_request import SourceStatement
from ladle_grammar.ast import Command, Effect
from ladle_grammar.parser import Sentence

NAME_ERROR_CODES = (ErrorCode.UNKNOWN_COLUMN, ErrorCode.UNKNOWN_DATASET, ErrorCode.UNKNOWN_VARIABLE)


class DeferredSentence(Command, frozen=True):
    """A statement that the canonical parser rejects.

    Attributes:
        words: Its words, among which `--set` looks for a use of its variable.
        output_paths: The files that it may save, which no glob of the same run may load.
    """

    words: tuple[str, ...]
    output_paths: tuple[str, ...] = ()

    effect = Effect.CONTROLS_SESSION


def parse_or_defer(statement: SourceStatement) -> Sentence:
    """Return the canonical parse of `statement`, else its reading that needs no data, else a deferral."""
    try:
        return statement.parse()
    except LadleError:
        from ladle_grammar.english.lookahead import find_file_sentence, list_output_paths, list_word_texts

        text = statement.text
        return find_file_sentence(text) or DeferredSentence(list_word_texts(text), list_output_paths(text))


def is_resolvable(error: LadleError, statement: SourceStatement) -> bool:
    """Return whether `error` is a syntax or name error in `statement` itself, which plain English may resolve."""
    is_in_statement = error.place is None or error.place.text in statement.text
    has_password = redact_passwords(statement.text) != statement.text  # Its words would be listed in a message.
    return error.code in (ErrorCode.SYNTAX, *NAME_ERROR_CODES) and is_in_statement and not has_password

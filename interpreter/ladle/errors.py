"""Errors as data (a code, a location, a cause and hints), and their rendering as text."""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from functools import partial
from typing import NamedTuple, override

from ladle.formatting import escape_control_characters
from ladle.redaction import redact_passwords
from ladle.suggestions import SuggestionHint

_MAX_EXCERPT_LENGTH = 160


class ErrorCode(StrEnum):
    """The category of an error. Code and tests branch on this, never on a message."""

    # Sentences and arguments
    SYNTAX = auto()
    INVALID_ARGUMENT = auto()
    UNSUPPORTED = auto()
    USAGE = auto()

    # Names
    UNKNOWN_DATASET = auto()
    UNKNOWN_COLUMN = auto()
    UNKNOWN_VARIABLE = auto()
    UNKNOWN_FUNCTION = auto()
    UNKNOWN_VERSION = auto()
    UNKNOWN_RUN = auto()
    UNKNOWN_STEP = auto()
    UNKNOWN_SHEET = auto()
    UNKNOWN_TABLE = auto()
    NO_CURRENT_DATASET = auto()
    DUPLICATE_NAME = auto()
    AMBIGUOUS_NAME = auto()
    AMBIGUOUS_SENTENCE = auto()

    # Values and schemas
    TYPE_MISMATCH = auto()
    SCHEMA_MISMATCH = auto()
    ROW_COUNT_MISMATCH = auto()
    INVALID_VALUE = auto()
    CONVERSION_FAILED = auto()
    NUMERIC_OVERFLOW = auto()
    PRECISION_LOSS = auto()
    DUPLICATE_KEY = auto()
    CHECK_FAILED = auto()
    EMPTY_RESULT = auto()

    # Inputs and outputs
    FILE_NOT_FOUND = auto()
    EMPTY_FILE = auto()
    MALFORMED_FILE = auto()
    INVALID_ENCODING = auto()
    AMBIGUOUS_INPUT = auto()
    INPUT_CHANGED = auto()
    INVALID_PATH = auto()
    OUTPUT_CONFLICT = auto()
    DATABASE = auto()
    UNSAFE_CREDENTIALS = auto()

    # History
    INVALID_STATE = auto()
    REPLAY_MISMATCH = auto()
    INVALID_LOG = auto()
    INVALID_WORKSPACE = auto()
    CORRUPT_WORKSPACE = auto()
    NEWER_FORMAT = auto()

    # The environment
    LIMIT_EXCEEDED = auto()
    OUT_OF_MEMORY = auto()
    DISK_FULL = auto()
    PERMISSION_DENIED = auto()
    FILE_SYSTEM = auto()
    MISSING_DEPENDENCY = auto()
    ENGINE = auto()
    INTERRUPTED = auto()
    INTERNAL = auto()


_REPAIRABLE_CODES = (
    ErrorCode.SYNTAX,
    ErrorCode.UNKNOWN_COLUMN,
    ErrorCode.UNKNOWN_DATASET,
    ErrorCode.UNKNOWN_VARIABLE,
    ErrorCode.FILE_NOT_FOUND,
)


class SourceLocation(NamedTuple):
    """A span of one line of a recipe. `source` is a file name, or a label such as `step 3`."""

    source: str
    line: int | None
    column: int
    width: int
    text: str

    @override
    def __str__(self) -> str:
        return self.source if self.line is None else f"{self.source}:{self.line}:{self.column}"


class LadleError(Exception):
    """An error in a recipe, its data or its environment.

    `cause` states what is wrong, and each of `hints` gives a detail or what to type. `at` is the offending name, path
    or value from the sentence, from which the runtime derives `place`. `choices` are clauses, any one of which resolves
    an ambiguity when it is appended to the sentence. `others` are further errors in the same step.
    """

    def __init__(
        self,
        cause: str,
        *hints: str,
        code: ErrorCode,
        at: object = None,
        choices: Sequence[str] = (),
    ) -> None:
        super().__init__(cause)
        self.code = code
        self.cause = redact_passwords(cause)
        self.hints = tuple(map(redact_hint, hints))
        self.at = at
        self.choices = tuple(choices)
        self.place: SourceLocation | None = None
        self.others: list[LadleError] = []
        self.is_verified = False  # Whether its suggestions and choices have been tried.

    @property
    def is_repairable(self) -> bool:
        """Whether a typing error or another tool's syntax may be the cause."""
        return self.code in _REPAIRABLE_CODES

    @property
    def has_suggestions(self) -> bool:
        """Whether this error, or one of its `others`, proposes an edit of its statement."""
        hints = (hint for error in (self, *self.others) for hint in error.hints)
        return bool(self.choices) or any(isinstance(hint, SuggestionHint) for hint in hints)

    @override
    def __reduce__(self) -> tuple[object, ...]:
        """Support pickling, which would otherwise omit the keyword argument `code`."""
        return partial(LadleError, code=self.code), (self.cause,), self.__dict__

    @override
    def __str__(self) -> str:
        lines = [f"{self.place}: {self.cause}", *_format_excerpt(self.place)] if self.place else [self.cause]
        lines += [f"  {line}" for hint in self.hints for line in hint.split("\n")]
        return "\n".join([*map(escape_control_characters, lines), *map(str, self.others)])


class AmbiguousSentenceError(LadleError):
    """A sentence has several readings. `sentences` has each of them in canonical form."""

    def __init__(self, sentences: Sequence[str]) -> None:
        super().__init__(
            "This can mean several things. Type one of them:", *sentences, code=ErrorCode.AMBIGUOUS_SENTENCE
        )
        self.sentences = tuple(sentences)


def raise_errors(errors: Iterable[LadleError]) -> None:
    """Raise the first of `errors`, if there is one, with the rest attached as its `others`."""
    if collected := list(errors):
        collected[0].others += collected[1:]
        raise collected[0]


def redact_hint(hint: str) -> str:
    """Return `hint` itself if it has no password, so that a `SuggestionHint` keeps its edit."""
    redacted = redact_passwords(hint)
    return hint if redacted == hint else redacted


def _format_excerpt(location: SourceLocation) -> list[str]:
    """Return the source line, without passwords, and a line of carets under the span."""
    text = redact_passwords(location.text).replace("\t", " ")
    column = max(0, location.column - 1)
    if text != location.text.replace("\t", " "):
        column = min(len(redact_passwords(location.text[:column])), len(text))
    start = max(0, column - _MAX_EXCERPT_LENGTH // 2) if len(text) > _MAX_EXCERPT_LENGTH else 0
    excerpt = text[start : start + _MAX_EXCERPT_LENGTH]
    prefix, span = excerpt[: column - start], excerpt[column - start :][: location.width]
    return [f"    {excerpt}", f"    {' ' * _measure_width(prefix)}{'^' * max(1, _measure_width(span))}"]


def _measure_width(text: str) -> int:
    """Return the number of terminal cells that `text` occupies."""
    from rich.cells import cell_len

    return cell_len(escape_control_characters(text))

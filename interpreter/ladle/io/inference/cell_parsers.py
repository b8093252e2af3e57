"""Cell parsers. Each describes one textual format, and builds the plan expressions that parse and validate it."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import override

from msgspec import Struct

from ladle.plan.casting import build_lossy_cast_condition
from ladle.plan.expressions import (
    FALSE,
    TRUE,
    Call,
    Column,
    Expr,
    Op,
    make_call,
    make_if,
    make_is_not_null,
    make_null,
    make_predicate,
)
from ladle.plan.predicates import build_conjunction, coalesce_to_false, negate_condition
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import BOOLEAN, UNTYPED
from ladle_grammar.ast import ReadOptions

SPACES = " \t\u00a0\u202f"
# Matches the cells that are null in a column of numbers or dates.
MISSING_MARKER_PATTERN = f"(?i)^[{SPACES}]*(?:NA|N/A|null|NaN|#N/A)?[{SPACES}]*$"

_COMMON_MISSING_MARKERS = ("NA", "N/A", "#N/A", "null", "NULL", "NaN", "nan", "n/a", "na", " ", "  ")
_INNER_ZERO = re.compile("(?<=[0-9])0")
_TO_NINES = str.maketrans("12345678", "99999999")


class AmbiguityKind(StrEnum):
    """A setting that one cell may not determine. Each value is the name of a field of `ReadOptions`."""

    DECIMAL_MARK = "decimal_mark"
    DATE_ORDER = "date_order"

    def get_explicit_answer(self, options: ReadOptions) -> str | None:
        """Return the value that a clause in `options` gives this setting."""
        return options.decimal_mark if self is AmbiguityKind.DECIMAL_MARK else options.date_order


class CellParser(Struct, frozen=True):
    """The base parser, which accepts any text unchanged.

    In every method, `text` is the expression for the cell, and `value` is the result of `parse_unchecked(text)`.
    """

    @property
    def accepts_missing_markers(self) -> bool:
        """Whether a cell that matches `MISSING_MARKER_PATTERN` is null rather than a parse failure."""
        return True

    def parse_unchecked(self, text: Expr) -> Expr:
        """Return the parsed value. It is null for a missing marker, and undefined where `is_valid` is not true."""
        return text

    def is_valid(self, text: Expr, value: Expr) -> Expr:
        """Return a predicate for the cells that are in this parser's format."""
        return TRUE

    def is_parse_failure(self, text: Expr, value: Expr) -> Expr:
        """Return a predicate for the cells that are neither valid nor missing."""
        is_possible_failure = self.is_possible_failure(text, value)
        if is_possible_failure == FALSE or not self.accepts_missing_markers:
            return is_possible_failure
        return build_conjunction([is_possible_failure, negate_condition(matches_regex(text, MISSING_MARKER_PATTERN))])

    def is_possible_failure(self, text: Expr, value: Expr) -> Expr:
        """Return a cheaper form of `is_parse_failure`, which is also true for an uncommon missing marker."""
        is_valid = self.is_valid(text, value)
        if is_valid == TRUE:
            return FALSE
        invalid_text = make_if(negate_condition(is_valid), text)  # Masking skips the set lookup for almost all rows.
        if not self.accepts_missing_markers:
            return make_is_not_null(invalid_text)
        is_marker = make_predicate(Op.IS_IN, invalid_text, option=_COMMON_MISSING_MARKERS)
        return coalesce_to_false(make_predicate(Op.NOT, is_marker))

    def parse_or_null(self, text: Expr) -> Expr:
        """Return the parsed value, or null where the cell is invalid."""
        value = self.parse_unchecked(text)
        return make_if(self.is_valid(text, value), value)


TEXT_PARSER = CellParser()


class EmptyColumnParser(CellParser, frozen=True):
    """For a column whose samples are all empty. Any value is a parse failure."""

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        # Passing the cells through avoids reading the file again if a later row has a value.
        return Column(text.name, UNTYPED) if isinstance(text, Column) else make_null()

    @override
    def is_parse_failure(self, text: Expr, value: Expr) -> Expr:
        return make_is_not_null(text)

    @override
    def is_possible_failure(self, text: Expr, value: Expr) -> Expr:
        return make_is_not_null(text)


class ProvisionalTextParser(CellParser, frozen=True):
    """Keeps cells as text while they match `pattern`. Any other cell may show that the column has numbers or dates."""

    pattern: str = MISSING_MARKER_PATTERN

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return matches_regex(text, self.pattern)


class BooleanParser(CellParser, frozen=True):
    true_words: tuple[str, ...] = ("true",)
    false_words: tuple[str, ...] = ("false",)
    is_requested: bool = False  # Whether a clause or a step names this type.

    @property
    @override
    def accepts_missing_markers(self) -> bool:
        return self.is_requested

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        word = make_call(Op.LOWER, make_call(Op.STRIP, text, option=SPACES))
        is_boolean = make_predicate(Op.IS_IN, word, option=self.true_words + self.false_words)
        return make_if(is_boolean, make_predicate(Op.IS_IN, word, option=self.true_words))

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return make_is_not_null(value)


class PerFragmentParser(CellParser, frozen=True):
    """Applies `selected_parser` to the rows of `selected_fragments`, and `default_parser` to the others."""

    fragment_index: Column
    selected_fragments: tuple[int, ...]
    selected_parser: CellParser
    default_parser: CellParser

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        values = [self.selected_parser.parse_unchecked(text), self.default_parser.parse_unchecked(text)]
        common_type = find_common_type(value.type for value in values)
        selected_value, default_value = (Call(Op.TRY_CAST, (value,), common_type) for value in values)
        return make_if(self._is_selected(), selected_value, default_value)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        def is_valid_for(parser: CellParser) -> Expr:
            parsed = parser.parse_unchecked(text)
            is_lossy = build_lossy_cast_condition(parsed, value.type) or FALSE
            return build_conjunction([parser.is_valid(text, parsed), negate_condition(is_lossy)])

        return make_if(self._is_selected(), is_valid_for(self.selected_parser), is_valid_for(self.default_parser))

    def _is_selected(self) -> Expr:
        return make_predicate(Op.IS_IN, self.fragment_index, option=self.selected_fragments)


class CandidateParsers(Struct, frozen=True):
    """The parsers that a column's samples allow.

    If there is an `ambiguity_kind`, `parsers` is keyed by *answer*: a value of that setting, such as "," or
    "day/month/year". Otherwise it has one parser, under the key "".
    """

    parsers: dict[str, CellParser]
    ambiguity_kind: AmbiguityKind | None = None
    possible_answers: frozenset[str] = frozenset()  # Those under which every sample parses.
    preferred_answer: str | None = None  # The convention for this format, such as day first for dates with periods.
    # The decimal mark that the currency implies. "" means that the currency makes the file's default unreliable.
    currency_answer: str | None = None

    @classmethod
    def from_parser(cls, parser: CellParser) -> CandidateParsers:
        return cls({"": parser})


TEXT_CANDIDATES = CandidateParsers.from_parser(TEXT_PARSER)


def matches_regex(text: Expr, pattern: str) -> Expr:
    return Call(Op.MATCHES, (text,), BOOLEAN, pattern)


def compute_shapes(values: Sequence[str]) -> list[str]:
    """Return the distinct *shapes* of `values`: each value with every digit but a leading zero replaced by 9.

    A column has few shapes, and they suffice to detect its format.
    """
    return list(dict.fromkeys(_INNER_ZERO.sub("9", "\0".join(values)).translate(_TO_NINES).split("\0")))

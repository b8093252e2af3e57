"""Detects the candidate parsers of a column from sample cells."""

import re
from collections.abc import Sequence

from ladle.io.inference.cell_parsers import (
    MISSING_MARKER_PATTERN,
    SPACES,
    TEXT_CANDIDATES,
    BooleanParser,
    CandidateParsers,
    EmptyColumnParser,
    ProvisionalTextParser,
    compute_shapes,
)
from ladle.io.inference.datetime_detection import detect_temporal_candidates
from ladle.io.inference.number_detection import detect_number_candidates

MAX_TYPED_CELL_LENGTH = 100  # A longer cell is text.
is_missing_marker = re.compile(MISSING_MARKER_PATTERN).fullmatch

_LENIENT_BOOLEAN_PARSER = BooleanParser(
    ("true", "yes", "y", "t", "1"), ("false", "no", "n", "f", "0"), is_requested=True
)


def detect_candidates(
    values: Sequence[str], requested_type: str | None = None, date_order: str | None = None
) -> CandidateParsers:
    """Return the parsers that the non-empty cells `values` allow.

    With a `requested_type`, more formats are accepted, and values that are invalid in that type are ignored.
    `date_order` is the order that a clause gives.
    """
    if requested_type == "boolean":
        return CandidateParsers.from_parser(_LENIENT_BOOLEAN_PARSER)
    if requested_type:
        values = [value for value in values if len(value) <= MAX_TYPED_CELL_LENGTH]
    elif not values:
        return CandidateParsers.from_parser(EmptyColumnParser())
    elif _is_word(values[0]):
        is_boolean = {value.strip(SPACES).lower() for value in set(values)} <= {"true", "false"}
        return CandidateParsers.from_parser(BooleanParser()) if is_boolean else TEXT_CANDIDATES
    elif max(map(len, values)) > MAX_TYPED_CELL_LENGTH:
        return TEXT_CANDIDATES
    shapes = [shape for shape in compute_shapes(values) if not is_missing_marker(shape)]
    if requested_type in ("date", "datetime", "time"):
        return detect_temporal_candidates(values, shapes, requested_type, date_order) or TEXT_CANDIDATES
    if not (shapes or requested_type):
        return CandidateParsers.from_parser(ProvisionalTextParser())
    return (
        detect_number_candidates(values, shapes, requested_type)
        or detect_temporal_candidates(values, shapes, None, date_order)
        or TEXT_CANDIDATES
    )


def _is_word(value: str) -> bool:
    """Return whether `value` rules out numbers and dates. A dash does not, since `$ -` is an accounting zero."""
    return not any(map(str.isdigit, value)) and not is_missing_marker(value) and "-" not in value

"""The regex for the cells of one column, as a sample shows them, and what a match guarantees."""

import re
from itertools import compress
from operator import not_
from typing import NamedTuple

from msgspec.structs import replace

from ladle.io.csv_fast_path.cell_regex import (
    UNSAFE_FIRST_CHARACTERS,
    build_cell_pattern,
    build_text_pattern,
)
from ladle.io.csv_fast_path.errors import FastPathUnsupportedError
from ladle.io.csv_fast_path.line_regex import QUOTED_LINE_BREAK
from ladle.io.csv_fast_path.parsed_cells import build_parsed_cell_pattern
from ladle.io.inference.candidates import is_missing_marker
from ladle.io.inference.cell_parsers import TEXT_PARSER, CellParser
from ladle.io.inference.number_parsers import FractionStyle, NumberParser
from ladle.plan.cell_format import CellFormat
from ladle.plan.csv_table import QuotingMode
from ladle.plan.text_patterns import escape_regex
from ladle.plan.types import FLOAT, TEXT, UNTYPED, DataType

_MAX_MISSING_MARKERS = 4
_UNSAFE_START = re.compile(f"[{UNSAFE_FIRST_CHARACTERS}]")
_PLAIN_WORDS = re.compile(r"[\w#][\w /]{0,30}")


class ColumnPattern(NamedTuple):
    parser: CellParser
    type: DataType
    unquoted: list[str]
    quoted: list[str]  # Alternatives that are valid only inside quotes.
    cell_format: CellFormat
    has_empty_cells: bool
    has_leading_spaces: bool
    validating_parser: CellParser | None

    def build_regex(self, quoting: QuotingMode, allow_empty: bool) -> str:
        unquoted = [*self.unquoted, ""] if allow_empty else self.unquoted
        quoted = {"none": [], "needed": self.quoted, "any": unquoted + self.quoted}[quoting]
        alternatives = [*unquoted, f'"(?:{"|".join(quoted)})"'] if quoted else unquoted
        return f"(?:{'|'.join(alternatives)})"

    def is_compatible_with(self, previous: ColumnPattern) -> bool:
        """Return whether this `cell_format` also parses every cell that matched `previous` correctly."""
        if self.parser in (TEXT_PARSER, previous.parser) or previous.type == UNTYPED:
            return True
        if not _preserves_fraction_style(previous.parser, previous.type, self.parser):
            return False
        current_format, previous_format = (
            replace(pattern.cell_format, missing_markers=(), is_canonical=False) for pattern in (self, previous)
        )
        is_same_kind = (self.type.is_exact and previous.type.is_exact) or self.type == previous.type == FLOAT
        return current_format == previous_format and is_same_kind

    def merge_guarantees(self, previous: ColumnPattern) -> ColumnPattern:
        """Return this pattern with only the guarantees that also hold for the cells that matched `previous`."""
        if previous.type == UNTYPED:
            return self
        was_canonical = self.type == TEXT or (
            previous.cell_format.is_canonical and previous.type.number_format == self.type.number_format
        )
        cell_format = replace(
            self.cell_format,
            is_canonical=self.cell_format.is_canonical and was_canonical,
            has_safe_prefix=self.cell_format.has_safe_prefix and previous.cell_format.has_safe_prefix,
        )
        return self._replace(cell_format=cell_format)


def build_column_pattern(
    parser: CellParser,
    data_type: DataType,
    raw_cells: list[str | None],
    formatted_cells: list[str | None],
    separator: str,
    has_quoted_newlines: bool,
) -> ColumnPattern:
    """`formatted_cells` has the parsed values of `raw_cells`, as `Save` would write them."""
    values = list(filter(None, dict.fromkeys(raw_cells)))
    has_leading_spaces = min(values, default="!") < "!"
    if parser == TEXT_PARSER:
        has_safe_start = not any(map(_UNSAFE_START.match, values))
        line_break = QUOTED_LINE_BREAK if has_quoted_newlines else None
        pattern = build_text_pattern(separator, has_safe_start, has_leading_spaces, line_break)
        if _are_words_among_markers(values):
            # A number must reach the sample, so that the note on why the column is text can be given.
            pattern = pattern._replace(unquoted=list(map(escape_regex, values)), quoted=[])
    else:
        arguments = parser, data_type, separator, _is_canonical(raw_cells, formatted_cells)
        typed_pattern = build_cell_pattern(*arguments) or build_parsed_cell_pattern(*arguments)
        if typed_pattern is None:
            raise FastPathUnsupportedError(f"no cell format describes this format of {data_type}")
        pattern = typed_pattern
    markers = tuple(sorted(set(filter(None, compress(raw_cells, map(not_, formatted_cells))))))
    if len(markers) > _MAX_MISSING_MARKERS or any(separator in marker for marker in markers):
        raise FastPathUnsupportedError(f"the missing markers {markers} are too many or contain the separator")
    unquoted = [*pattern.unquoted, *map(escape_regex, markers)]
    cell_format = replace(pattern.cell_format, missing_markers=markers)
    return ColumnPattern(
        parser,
        data_type,
        unquoted,
        pattern.quoted,
        cell_format,
        None in raw_cells,
        has_leading_spaces,
        pattern.validating_parser,
    )


def _preserves_fraction_style(previous: CellParser, previous_type: DataType, current: CellParser) -> bool:
    """Return whether every cell that matched `previous` has the fraction style of `current`."""
    if not isinstance(current, NumberParser) or current.fraction_style is FractionStyle.UNCHECKED:
        return True
    if current.fraction_style is FractionStyle.FIXED:
        return previous_type.scale == 0 or previous_type.number_format.min_decimals == current.scale
    return previous_type.scale <= 1 or (
        isinstance(previous, NumberParser) and previous.fraction_style is FractionStyle.MINIMAL
    )


def _is_canonical(raw_cells: list[str | None], formatted_cells: list[str | None]) -> bool:
    """Return whether the cells that are not missing are formatted as they are written."""
    return list(compress(raw_cells, formatted_cells)) == list(filter(None, formatted_cells))


def _are_words_among_markers(values: list[str]) -> bool:
    """Return whether the distinct `values` of a column are missing markers and a few words."""
    has_markers = len(values) <= _MAX_MISSING_MARKERS and any(map(is_missing_marker, values))
    return has_markers and all(map(_PLAIN_WORDS.fullmatch, values))

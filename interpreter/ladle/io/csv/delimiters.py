"""The structure of a block of CSV rows, computed with vector operations on its bytes."""

import operator
from functools import cached_property, reduce

import polars as pl

_QUOTE, _CARRIAGE_RETURN, _NEWLINE, _SPACE = b'"\r\n '


def escape_separator(separator: str) -> str:
    """Return the regex for the one-byte `separator`, which is also valid within a character class."""
    return f"\\x{ord(separator):02x}"


class Delimiters:
    """The separators, quotes, carriage returns and newlines of `block`, which starts a row and ends with a newline.

    Each mask has one element for each delimiter, so only the constructor has to process every byte.
    """

    def __init__(self, block: bytes, separator: str) -> None:
        self._separator = ord(separator)
        self._codes: pl.Series = pl.Series([block], dtype=pl.Binary).cast(pl.List(pl.UInt8)).item()
        present_codes = (code for code in (self._separator, _QUOTE, _CARRIAGE_RETURN, _NEWLINE) if code in block)
        self._is_delimiter: pl.Series = reduce(operator.or_, (self._codes == code for code in present_codes))
        self._delimiters: pl.Series = self._codes.filter(self._is_delimiter)
        self._is_quote: pl.Series = self._delimiters == _QUOTE
        self._is_newline: pl.Series = self._delimiters == _NEWLINE
        # Whether the byte after the delimiter is within quotes.
        self._is_quoted: pl.Series = (self._is_quote.cum_sum() & 1) == 1 if _QUOTE in block else self._is_quote
        self._is_row_end = self._is_newline & ~self._is_quoted

    def is_well_formed(self) -> bool:
        """Return whether every quote encloses a cell or is doubled, and every unquoted CR is followed by LF."""
        follows_delimiter = self._precedes_delimiter.shift(1, fill_value=self._is_delimiter[0])
        has_boundary = (self._is_quoted & follows_delimiter) | (~self._is_quoted & self._precedes_delimiter)
        is_misplaced = (self._is_quote & ~has_boundary) | (self._is_bare_return & ~self._is_quoted)
        return not (self._is_quoted[-1] or is_misplaced.any())

    def has_quoted_newline_between_full_lines(self, width: int) -> bool:
        """Return whether the lines on both sides of a quoted newline have `width` cells. See `has_merged_rows`."""
        is_separator = self._delimiters == self._separator
        ends_in_quotes = self._is_quoted.filter(self._is_newline)

        def has_pair(is_full: pl.Series) -> bool:
            return (ends_in_quotes & is_full & is_full.shift(-1, fill_value=False)).any()

        is_full = _count_between(is_separator, self._is_newline) == width - 1
        if width < 2 or not has_pair(is_full):
            return False
        is_spaced = is_separator & self._look_ahead(self._codes == _SPACE)
        return self._separator == ord("\t") or has_pair(is_full & (_count_between(is_spaced, self._is_newline) == 0))

    def count_row_lines(self) -> pl.Series:
        """Return the number of lines of each row. A bare carriage return ends a line, as it does in Python."""
        return _count_between((self._is_newline | self._is_bare_return) & self._is_quoted, self._is_row_end) + 1

    def count_row_cells(self) -> pl.Series:
        return _count_between((self._delimiters == self._separator) & ~self._is_quoted, self._is_row_end) + 1

    def find_row_offsets(self) -> pl.Series:
        """Return the offset of the newline that ends each row."""
        return (self._codes == _NEWLINE).arg_true().filter(self._is_row_end.filter(self._is_newline))

    @cached_property
    def _precedes_delimiter(self) -> pl.Series:
        return self._look_ahead(self._is_delimiter)

    @cached_property
    def _is_bare_return(self) -> pl.Series:
        precedes_newline = self._precedes_delimiter & self._is_newline.shift(-1, fill_value=False)
        return (self._delimiters == _CARRIAGE_RETURN) & ~precedes_newline

    def _look_ahead(self, byte_mask: pl.Series) -> pl.Series:
        """Return, for each delimiter, the element of `byte_mask` for the next byte."""
        return byte_mask.shift(-1, fill_value=False).filter(self._is_delimiter)


def _count_between(is_counted: pl.Series, is_end: pl.Series) -> pl.Series:
    """Return, for each true element of `is_end`, how many of `is_counted` are true since the preceding one."""
    ends = is_end.filter(is_counted | is_end).arg_true() + 1
    return ends - ends.shift(1, fill_value=0) - 1

"""Finds the runs of lines that a rewrite of a CSV file can copy, so that Python parses only the irregular ones."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import pcre2

from ladle.io.csv.dialect import STANDARD_QUOTE, Dialect
from ladle.limits import MAX_CELL_BYTES

_BLOCK_CHARACTERS = 1 << 20
_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)?")
_MAX_SKIPPED_SEARCHES = 64


def choose_output_separator(dialect: Dialect) -> str:
    """Return the separator of the rewritten file. Keeping that of `dialect` lets quoted cells be copied."""
    return dialect.separator[0] if dialect.is_scannable else ","


class RegularLines:
    """Iterates over the lines of `text`, except those that `take_run` removes."""

    def __init__(self, text: IO[str], dialect: Dialect, width: int) -> None:
        self._text, self._block, self._offset = text, b"", 0
        self._separators = dialect.separator.encode(), choose_output_separator(dialect).encode()
        self._regex = _compile_run_regex(dialect, width)
        self._miss_count = self._searches_to_skip = 0

    def __iter__(self) -> Iterator[str]:
        while self._offset < len(self._block) or self._read_block():
            match = _LINE.match(self._block, self._offset)
            assert match
            self._offset = match.end()
            yield match[0].decode()

    def take_run(self) -> str:
        """Remove some of the next lines that are each a full, well-formed row, and return them rewritten.

        Call it only between rows. After searches that found nothing, it skips some.
        """
        if self._searches_to_skip or not self._regex or len(self._block) > MAX_CELL_BYTES:
            self._searches_to_skip = max(0, self._searches_to_skip - 1)
            return ""
        run = b""
        with suppress(pcre2.LibraryError):  # A line is past one of PCRE2's limits.
            run = self._regex.search(self._block, self._offset)[0]
        self._offset += len(run)
        self._miss_count = 0 if run else min(self._miss_count + 1, _MAX_SKIPPED_SEARCHES)
        self._searches_to_skip = self._miss_count
        if b"\r" in run:
            run = run.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        separator, output_separator = self._separators
        return (run if separator == output_separator else run.replace(separator, output_separator)).decode()

    def _read_block(self) -> bool:
        self._block, self._offset = (self._text.read(_BLOCK_CHARACTERS) + self._text.readline()).encode(), 0
        return bool(self._block)


def _compile_run_regex(dialect: Dialect, width: int) -> pcre2.Pattern | None:
    """Return the regex for any number of regular lines, or None if `dialect` has none that could be copied."""
    has_other_syntax = dialect.fixed_widths or dialect.has_borders or dialect.has_quoted_lines
    if width < 2 or has_other_syntax or dialect.skips_leading_spaces:
        return None
    output_separator, escape = choose_output_separator(dialect), "\\" if dialect.has_backslash_escapes else ""
    special_characters = dialect.separator + output_separator + dialect.quote + STANDARD_QUOTE + escape
    cell = rf"[^{_escape_bytes(special_characters)}\r\n]*+"
    if dialect.is_scannable and dialect.quote:
        cell = rf'(?:"[^"\r\n]*+")++|{cell}'
    line = rf"(?>(?1){_escape_bytes(dialect.separator)}){{{width - 1}}}(?1)(?:\r\n?+|\n)"
    with suppress(pcre2.LibraryError):  # The regex is too large, or this system allows no JIT compiler.
        return pcre2.compile(rf"\G(?:{line})*+(?(DEFINE)((?>{cell})))".encode())
    return None


def _escape_bytes(text: str) -> str:
    return "".join(rf"\x{byte:02x}" for byte in text.encode())

"""Matches the rows in a byte range of a file with PCRE2, whose JIT is about twice as fast as the regexes of Polars.

Run as a script, this is a worker of `MatcherPool`. It imports nothing from Ladle, so that it starts quickly. Its
arguments and results are the built-in types that `marshal` supports.
"""

import marshal
import sys
from collections.abc import Iterator
from functools import lru_cache

import pcre2

MAX_FOUND_LINES = 2000
_BLOCK_BYTES = 1 << 18  # A block stays in the processor's cache while it is searched several times.
_ANY_LINE = r"\G[^\n]*+\n"
_ANY_ROW = r'\G(?:[^"\n]++|"[^"]*+")*+\n'

type ByteRange = tuple[str, int, int]  # A path, and offsets that are each the start of a row or the end of the file.
# The number of lines, the rows that do not match, and the first `MAX_FOUND_LINES` that have a searched pattern.
type RangeMatch = tuple[int, list[bytes], list[bytes]]
type MatchArguments = tuple[ByteRange, str, list[str], list[str], bool, int, int]


@lru_cache(maxsize=32)
def compile_pattern(pattern: str) -> pcre2.Pattern:
    """Compile `pattern` for UTF-8 bytes. A character class in it must be ASCII, unless it may match too much."""
    return pcre2.compile(pattern.encode(), pcre2.ASCII)


def match_range(
    byte_range: ByteRange,
    rows_pattern: str,
    searched_patterns: list[str],
    non_ascii_patterns: list[str],
    has_quoted_newlines: bool,
    max_unmatched_count: int,
    max_row_bytes: int,
) -> RangeMatch | None:
    """Apply `rows_pattern`, which consumes any number of whole rows, and search for the other patterns.

    Only text that is not ASCII is searched for `non_ascii_patterns`. Lines are not counted if `has_quoted_newlines`.
    After `max_unmatched_count` rows that do not match, the rest of the range is ignored. Return None for invalid UTF-8,
    a quote that never closes, or a row that may be longer than `max_row_bytes`.
    """
    rows_regex, any_row_regex = map(compile_pattern, (rows_pattern, _ANY_ROW if has_quoted_newlines else _ANY_LINE))
    ascii_searches = list(map(compile_pattern, searched_patterns))
    all_searches = [*ascii_searches, *map(compile_pattern, non_ascii_patterns)]
    line_count = 0
    found_lines: list[bytes] = []
    unmatched_rows: list[bytes] = []
    for block in _iter_blocks(byte_range, has_quoted_newlines, max_row_bytes):
        is_ascii = block.isascii()
        if len(block) > max_row_bytes or not (is_ascii or _is_utf8(block)):
            return None
        line_count += 0 if has_quoted_newlines else block.count(b"\n")
        for regex in ascii_searches if is_ascii else all_searches:
            _append_found_lines(regex, block, found_lines)
        offset = 0
        while (offset := rows_regex.search(block, offset).end()) < len(block):
            if not (row := any_row_regex.search(block, offset)):
                return None
            offset = row.end()
            unmatched_rows.append(row[0])
            if len(unmatched_rows) >= max_unmatched_count:
                return line_count, unmatched_rows, found_lines
    return line_count, unmatched_rows, found_lines


def _iter_blocks(byte_range: ByteRange, has_quoted_newlines: bool, max_row_bytes: int) -> Iterator[bytes]:
    """Yield whole rows that end with a newline, unless a block exceeds `max_row_bytes` first."""
    path, start, end = byte_range
    with open(path, "rb") as file:
        file.seek(start)
        while block := file.read(min(_BLOCK_BYTES, max(0, end - file.tell()))):
            parts, max_offset = [block], file.tell() + max_row_bytes
            is_in_quotes = has_quoted_newlines and block.count(b'"') % 2
            while (is_in_quotes or not parts[-1].endswith(b"\n")) and (line := file.readline(max_offset - file.tell())):
                parts.append(line)
                is_in_quotes ^= has_quoted_newlines and line.count(b'"') % 2
            yield b"".join(parts if parts[-1].endswith(b"\n") else [*parts, b"\n"])


def _append_found_lines(regex: pcre2.Pattern, block: bytes, found_lines: list[bytes]) -> None:
    end = 0
    while len(found_lines) < MAX_FOUND_LINES and (match := regex.search(block, end)) and match.start() < len(block):
        end = block.index(b"\n", match.start()) + 1
        found_lines.append(block[block.rfind(b"\n", 0, match.start()) + 1 : end])


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True


def _serve_requests() -> None:
    """Answer each list of `MatchArguments` on standard input. Its end raises `EOFError`, which ends the worker."""
    while True:
        marshal.dump([match_range(*arguments) for arguments in marshal.load(sys.stdin.buffer)], sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve_requests()

"""Joins the regexes of the cells into one that consumes any number of whole rows."""

from collections.abc import Sequence

from ladle.io.csv_fast_path.cell_regex import WHITE_SPACE
from ladle.plan.text_patterns import escape_regex

# Before a full line, the quotes around a line break may be ordinary characters, which the full parse has to judge.
QUOTED_LINE_BREAK = r"\r?\n(?!(?&full))"

_MAX_INLINE_PATTERN_LENGTH = 10_000


def build_lines_pattern(cells: Sequence[str], separator: str, *, may_be_blank: bool, has_quoted_newlines: bool) -> str:
    """Return the regex for rows of `cells`, which may use `QUOTED_LINE_BREAK` if `has_quoted_newlines`.

    If they `may_be_blank` together, a lookahead excludes such a row.
    """
    terminated_cells = [*(cell + escape_regex(separator) for cell in cells[:-1]), rf"{cells[-1]}\r?\n"]
    is_not_blank = rf'(?!(?:["{separator}]|{WHITE_SPACE})*+\n)' if may_be_blank else ""
    pattern = _repeat_line(is_not_blank, terminated_cells)
    return pattern + _define_full_line(separator, len(cells)) if has_quoted_newlines else pattern


def _define_full_line(separator: str, width: int) -> str:
    """Define the subroutine `full`: a line that could be a row by itself, as `has_merged_rows` judges it."""
    cell, is_not_prose = rf"[^{separator}\n]*+", "" if separator == "\t" else "(?! )"
    return rf"(?(DEFINE)(?<full>(?:{cell}[{separator}]{is_not_prose}){{{width - 1}}}{cell}\n))"


def _repeat_line(prefix: str, cells: Sequence[str]) -> str:
    """Return the regex for any number of lines. Each of `cells` is atomic, so that a failure takes linear time.

    The compiled size of a regex is limited, so a long one defines each distinct cell once, as a subroutine.
    """
    if sum(map(len, cells)) <= _MAX_INLINE_PATTERN_LENGTH:
        return rf"\G(?:{prefix}{''.join(f'(?>{cell})' for cell in cells)})*+"
    group_numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells), start=1)}
    calls = "".join(f"(?>(?{group_numbers[cell]}))" for cell in cells)
    return rf"\G(?:{prefix}{calls})*+(?(DEFINE){''.join(f'({cell})' for cell in group_numbers)})"

"""Rows of untyped cells, and the predicates with which the structure of a table is detected."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ladle.lazy_regex import compile_lazily

type Row = Sequence[str]  # An empty cell is "".

MAX_PREAMBLE_ROWS = 25  # The header is looked for among this many rows below any titles.
RULER_CHARACTERS = "-=_+|: \t─┼═"
RULER_MARKS = ("---", "===", "___", "───", "═══")
CODE_FENCE = "```"
_NUMERIC_CELL = compile_lazily(
    r"\s*[-+(]?(?:[$€£](?!000))?\.?[0-9](?:[0-9.,:/ T-]*[%€)]?|[0-9.,]*[eE][-+]?[0-9]{1,3})\s*"
)
DATE_CELL = compile_lazily(r".*\w[-/.][0-9]+[-/.].*")
PERIOD_CELL = compile_lazily(rf"\s*((19|20)[0-9]{{2}}\b.*|{DATE_CELL.pattern}|.*[-/.](19|20)[0-9]{{2}})")
_PLACEHOLDER_CELL = compile_lazily(
    r"(?i)\W*(?:(?<=#)\w+|blank|n\W?[ad]|nan|null|nil|none|inf|tb[acd]|xx+|k\W?a"
    r"|unknown|missing|pending|absent|no data|not \w+)?\W*"
)
_UNIT_SYMBOLS = frozenset("$€£¥%°")
_MAX_QUOTED_LENGTH = 30


def get_nonblank_cells(row: Row) -> list[str]:
    return list(filter(str.strip, row))


def get_column_cells(rows: Iterable[Row], index: int) -> list[str]:
    """Return the cells at `index` of `rows` that are not blank."""
    return get_nonblank_cells([row[index] for row in rows if index < len(row)])


def is_blank_row(row: Row) -> bool:
    return not "".join(row).strip()


def is_ruler_row(row: Row) -> bool:
    """Return whether `row` only draws a line, as `---,---` does, or is the fence of a Markdown code block."""
    if not row or row[0][:1].isalnum():
        return False
    if row[0].startswith(CODE_FENCE):
        return is_blank_row(row[1:])
    return not "".join(row).strip(RULER_CHARACTERS) and any(mark in cell for cell in row for mark in RULER_MARKS)


def is_numeric_cell(cell: str) -> bool:
    """Return whether `cell` looks like a number, a date or a time."""
    return _NUMERIC_CELL.fullmatch(cell) is not None


def is_quantity_cell(cell: str) -> bool:
    """Return whether `cell` is numeric, and is no year or date."""
    if cell.isdecimal() and cell.isascii():  # The most frequent case needs no regex.
        return len(cell) != 4 or not cell.startswith(("19", "20"))
    return is_numeric_cell(cell) and not PERIOD_CELL.fullmatch(cell)


def is_placeholder_cell(cell: str) -> bool:
    """Return whether `cell` is blank, or is text that commonly replaces a value, such as `n/a` or `-`."""
    return len(cell) < 30 and cell.strip() not in _UNIT_SYMBOLS and _PLACEHOLDER_CELL.fullmatch(cell) is not None


def is_word_cell(cell: str) -> bool:
    return not is_numeric_cell(cell) and not is_placeholder_cell(cell)


def is_name_row(cells: Sequence[str]) -> bool:
    """Return whether `cells` could be a header: words, or a word and then words and at least two years."""
    year_count = sum(len(cell) == 4 and bool(PERIOD_CELL.fullmatch(cell)) for cell in cells[1:])
    return year_count != 1 and sum(map(is_word_cell, cells)) + year_count == len(cells)


def has_groups(row: Row) -> bool:
    """Return whether `row` has a gap or a repeat after its first cell, as the names of groups of columns do."""
    return not all(row[1:]) or any(left == right for left, right in pairwise(row))


def is_numeric_column(cells: Sequence[str]) -> bool:
    """Return whether `cells` has a numeric cell, and otherwise only placeholders."""
    return not any(map(is_word_cell, cells)) and any(map(is_numeric_cell, cells))


def find_modal_width(rows: Iterable[Row]) -> int:
    """Return the most frequent cell count of `rows`, the largest in a tie, or 0 if there is no row."""
    row_counts = Counter(map(len, rows))
    return max(row_counts, key=lambda width: (row_counts[width], width), default=0)


def truncate_text(value: str) -> str:
    """Shorten a cell for a message."""
    collapsed = " ".join(value.split())
    return collapsed if len(collapsed) <= _MAX_QUOTED_LENGTH else f"{collapsed[:_MAX_QUOTED_LENGTH]}…"

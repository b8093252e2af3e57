"""What the last rows of a table show: remarks to point out, and cheap signs of rows that are no data."""

import re
from collections.abc import Sequence
from itertools import dropwhile, filterfalse, islice, pairwise, takewhile

from ladle.formatting import format_count
from ladle.io.row_profile import ANY_TOTAL_LABEL, MARGIN_LABEL, TOTAL_WORD, RowProfile
from ladle.io.text_rows import (
    Row,
    get_column_cells,
    get_nonblank_cells,
    is_blank_row,
    is_numeric_cell,
    is_ruler_row,
    truncate_text,
)
from ladle.lazy_regex import compile_lazily
from ladle.notes import Note, NoteKind
from ladle_grammar.ast import ReadOptions

TAIL_ROWS = 12
_COMPARED_END_ROWS = 3
_TOTAL_WORD = compile_lazily(TOTAL_WORD)
_REMARK = compile_lazily(r"(?i)\W*(notes?|sources?|quelle)\s*:")
_SUMMARY_LABELS = (
    "closing balance",
    "ending balance",
    "balance carried forward",
    "balance c/f",
    "average",
    "mean",
    "trailer",
)


def _list_last_values(tail: Sequence[Row]) -> list[list[str]]:
    """Return the values of the last rows of `tail` that have any, the last row first."""
    return list(islice(filter(None, map(get_nonblank_cells, reversed(tail))), TAIL_ROWS))


def inspect_tail(
    head: Sequence[Row], tail: Sequence[Row], width: int, profile: RowProfile, *, has_end_clause: bool
) -> RowProfile:
    """Return `profile` with what the last rows add: they may be notes, rulers, pandas' margin or another table."""
    last_values = _list_last_values(tail)
    if len(last_values) < 2:
        return profile
    sampled_rows = [*head, *last_values]
    last_row = next((values for values in last_values if len(values) > 1), last_values[0])
    has_margin_row = last_row[0] == MARGIN_LABEL and all(
        get_nonblank_cells(row) == last_row for row in sampled_rows if MARGIN_LABEL in row
    )
    is_suspect = has_margin_row or any(map(is_ruler_row, sampled_rows))
    if not (is_suspect or has_end_clause):
        is_narrower = _has_narrower_end(head, tail, width - 1)
        is_suspect = (
            is_narrower
            or _is_last_row_apart(tail)
            or _has_note_sign(last_values)
            or _has_name_row(sampled_rows, profile)
        )
    return profile._replace(has_margin_row=has_margin_row, has_suspect_end=is_suspect)


def _has_note_sign(last_values: Sequence[Row]) -> bool:
    """Return False if `measure_note_evidence` would find no notes at the end."""
    for first, *rest in last_values:
        is_prose = all(cell.startswith(" ") for cell in rest) and not (
            is_numeric_cell(first) or (rest and " " not in first)
        )
        if is_prose or (len(rest) == 1 and first.rstrip().endswith(":")):
            return True
        if len(rest) != 1 or " " not in rest[0]:  # It is no numbered note below a heading either.
            break
    return False


def _is_last_row_apart(tail: Sequence[Row]) -> bool:
    """Return whether a blank row is above the last row with values, in a table that is not double-spaced."""
    blanks = list(islice(dropwhile(bool, map(is_blank_row, reversed(tail))), TAIL_ROWS))
    return blanks[1:2] == [True] and [False, False] in map(list, pairwise(blanks))


def _has_name_row(rows: Sequence[Row], profile: RowProfile) -> bool:
    """Return whether one of `rows` has two usual names, in a table with no numbers that would show a second header."""
    if profile.numeric_column or not profile.header_rows:
        return False
    from ladle.io.readings.vocabulary import count_name_words, is_usual_name  # Deferred: most tables have numbers.

    return count_name_words(list(map(" ".join, rows))) > 1 and any(sum(map(is_usual_name, row)) > 1 for row in rows)


def _has_narrower_end(head: Sequence[Row], tail: Sequence[Row], index: int) -> bool:
    """Return whether the last column, at `index`, has values down to some row, and none in the rows below."""
    if get_column_cells(tail[-_COMPARED_END_ROWS:], index):
        return False
    is_filled = [bool(get_column_cells([row], index)) for row in head if not is_blank_row(row)]
    return any(is_filled) and is_filled == sorted(is_filled, reverse=True)


def describe_footer(head: Sequence[Row], tail: Sequence[Row], width: int, options: ReadOptions) -> list[Note]:
    """Return a note if the last rows look like remarks or totals. They are still loaded, since they may be data."""
    typical_width = max((len(get_nonblank_cells(row)) for row in head[:5]), default=0)

    def is_footer(values: list[str]) -> bool:
        is_short_row = typical_width > 3 and 2 * len(values) <= typical_width
        if is_short_row and not _has_number(values) and all(map(_has_number, head[:5])):
            return True
        is_lone_remark = len(values) == 1 and typical_width > 1 and (typical_width > 2 or values[0].count(" ") > 2)
        return (
            (is_lone_remark and " " in values[0].strip())
            or _REMARK.match(values[0]) is not None
            or values[0].strip(" :").lower() in _SUMMARY_LABELS
            or has_total_label(values)
        )

    last_values = list(filterfalse(is_ruler_row, _list_last_values(tail)))
    footers = list(takewhile(is_footer, last_values))
    if width == 1 or not footers or len(footers) == len(last_values):
        return []
    if options.total_rows is not None:
        footers = list(takewhile(lambda values: not has_total_label(values), footers))
        if not footers:
            return []
    return [build_footer_note(footers[-1][0], len(footers))]


def _has_number(row: Row) -> bool:
    return any(map(is_numeric_cell, row))


def build_footer_note(first_cell: str, row_count: int) -> Note:
    """Point out the last `row_count` rows that have values, which start with `first_cell`."""
    first_text = truncate_text(first_cell)
    subject = f'row ("{first_text}") looks' if row_count == 1 else f'{row_count} rows (from "{first_text}") look'
    clause = f"skipping the last {format_count(row_count, 'row')}"
    return Note(NoteKind.FOOTER, f"The last {subject} like notes or totals. To load without, add `{clause}`.")


def has_total_label(row: Row) -> bool:
    cell = get_nonblank_cells(row)[0]
    return bool(_TOTAL_WORD.search(cell) and re.search(ANY_TOTAL_LABEL, cell))  # The first is faster to compile.


def adapt_footer_note(note: str) -> str:
    """Reword the text of a footer note that applies to only some of the files, to suggest `stopping before`.

    `skipping the last` applies to every file, so it would drop data from those that have no footer.
    """
    return re.sub(
        r'(?s)"(.*?)…?"(\).*)`skipping the last .*`', r'"\1"\2`stopping before the row that starts with "\1"`', note
    )

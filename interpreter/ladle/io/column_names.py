"""Turns the cells of a header into unique column names."""

from collections import Counter

from ladle.formatting import format_list
from ladle.io.text_rows import Row
from ladle.notes import Note, NoteKind
from ladle.plan.names import quote_identifier

_MAX_LISTED_NAMES = 3


def assign_column_names(header: Row) -> tuple[tuple[str, ...], tuple[int, ...], list[Note]]:
    """Return unique names for the cells of `header`, the indexes of the blank cells, and notes on the changes."""
    trimmed = [cell.strip().strip("\ufeff") for cell in header]
    if trimmed == header and all(trimmed) and len(set(trimmed)) == len(trimmed):
        return tuple(trimmed), (), []
    used_names, counts = set(trimmed), Counter[str]()
    names, renamed = [], []
    for index, cell in enumerate(trimmed):
        name = stem = cell or f"Column{index + 1}"
        if not cell or counts[cell]:
            while name in used_names:
                name = f"{stem}_{max(1, counts[stem])}"
                counts[stem] = max(1, counts[stem]) + 1
            if cell:
                renamed.append(quote_identifier(name))
        counts[stem] = max(1, counts[stem])
        used_names.add(name)
        names.append(name)
    notes = []
    if any(cell and cell != raw for cell, raw in zip(trimmed, header, strict=True)):
        notes.append(Note(NoteKind.TRIMMED_CELLS, "Trimmed the spaces around column names."))
    if renamed:
        notes.append(
            Note(
                NoteKind.COLUMNS_RENAMED,
                f"Repeated column names became {format_list(renamed, max_items=_MAX_LISTED_NAMES)}.",
            )
        )
    return tuple(names), tuple(index for index, cell in enumerate(trimmed) if not cell), notes

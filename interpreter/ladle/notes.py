"""Notes: what a step reports beside its result. Code tests a note's kind, never its text."""

from enum import StrEnum, auto
from typing import NamedTuple


class NoteKind(StrEnum):
    # Loading
    FILE_FORMAT = auto()  # The detected separator, encoding or compression.
    HEADER = auto()  # A detected, absent or corrected header.
    SKIPPED_FILES = auto()
    SKIPPED_SHEETS = auto()
    SKIPPED_ROWS = auto()
    SKIPPED_COLUMNS = auto()
    SKIPPED_COUNT = auto()  # "Left out 2 empty rows." The loader merges all notes of this form into one sentence.
    FOOTER = auto()  # Last rows that look like notes or totals.
    SHORT_ROWS = auto()
    TRIMMED_CELLS = auto()
    MISSING_VALUES = auto()
    TYPE_INFERENCE = auto()
    SHEET_SELECTION = auto()
    SUSPICIOUS_DATA = auto()  # Data that was kept as it is, and that the user should check.
    FILE_SPECIFIC = auto()  # Another note, prefixed with the files of a load that it applies to.
    LOAD_SUMMARY = auto()  # The routine notes of a load, joined in one line.

    # Transforming
    ROWS_DROPPED = auto()
    ROWS_ADDED = auto()
    VALUES_CHANGED = auto()
    TYPE_CHANGED = auto()
    COLUMNS_RENAMED = auto()
    COLUMNS_SELECTED = auto()  # The names that a selector stood for.
    COLUMN_ALIGNMENT = auto()
    JOIN_MATCHES = auto()
    COMPARISON = auto()
    VERSION_PINNED = auto()

    # Saving
    FORMULAS_ESCAPED = auto()
    OUTPUT = auto()

    SUGGESTION = auto()  # A sentence or clause that the user may want.


class Note(NamedTuple):
    kind: NoteKind
    text: str

    def __str__(self) -> str:
        return self.text

"""Cells that look like numbers, in formats that declare them to be text: JSON strings and workbook text cells."""

from collections.abc import Iterable

import polars as pl

from ladle.formatting import format_list
from ladle.io.inference import MISSING_MARKER_PATTERN
from ladle.notes import Note, NoteKind
from ladle.plan.names import find_name, quote_identifier
from ladle_grammar.ast import ReadOptions

LEADING_ZERO = r"^\s*[-+]?0[0-9]"

_MAX_LISTED_NAMES = 3


def has_requested_type(name: str, options: ReadOptions) -> bool:
    """Return whether a clause in `options` gives the column `name` a type."""
    requested_names = [
        requested for requested, _ in (*options.column_types, *options.date_layouts) if isinstance(requested, str)
    ]
    return options.all_text or any(find_name(requested, [name]) for requested in requested_names)


def drop_missing_markers(cells: pl.Series, options: ReadOptions) -> pl.Series:
    """Return `cells` without those that would be missing in a column of numbers."""
    markers = [marker.strip() for marker in options.missing_marks]
    return cells.filter(~(cells.str.contains(MISSING_MARKER_PATTERN) | cells.str.strip_chars().is_in(markers)))


def describe_typed_columns(names: Iterable[str], type_name: str, reason: str) -> list[Note]:
    """Note that the columns `names` were read as `type_name`, text or numbers, and offer the other type."""
    identifiers = list(map(quote_identifier, names))
    if not identifiers:
        return []
    clause = f"with {identifiers[0]} as {'number' if type_name == 'text' else 'text'}"
    listed = format_list(identifiers, max_items=_MAX_LISTED_NAMES)
    return [Note(NoteKind.TYPE_INFERENCE, f"Read {listed} as {type_name}: {reason}. To change that, add `{clause}`.")]

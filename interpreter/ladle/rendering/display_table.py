"""A table of formatted strings, which the text and HTML renderers both take."""

from collections.abc import Sequence
from typing import NamedTuple

from ladle.formatting import format_count, format_list
from ladle.plan.names import quote_identifier

MISSING_LABEL = "(missing)"
_MAX_LISTED_NAMES = 12


class DisplayColumn(NamedTuple):
    """One column of a `DisplayTable`. The renderer escapes its text."""

    heading: str
    cells: Sequence[str | None]  # None for a missing value.
    type: str = ""
    is_number: bool = False  # Right-aligned and never truncated.
    is_drawing: bool = False  # Holds bars or graph edges, and is never truncated.
    is_row_label: bool = False  # Identifies the row, so it is truncated last.


class DisplayTable(NamedTuple):
    title: str
    columns: Sequence[DisplayColumn]
    notes: Sequence[str] = ()
    row_numbers: Sequence[int] | None = None  # Set only for the rows of a dataset.
    omitted_columns: Sequence[str] = ()  # The names of the columns that were not fetched.


def build_listing(
    title: str, headings: Sequence[str], rows: Sequence[Sequence[str | int]], *notes: str
) -> DisplayTable:
    """Build a table from `rows`. Integers get thousands separators and are right-aligned."""
    columns = []
    for index, heading in enumerate(headings):
        values = [row[index] for row in rows]
        cells = [f"{value:,}" if isinstance(value, int) else value for value in values]
        is_number = any(isinstance(value, int) for value in values)
        columns.append(DisplayColumn(heading, cells, is_number=is_number, is_row_label=index == 0))
    return DisplayTable(title, columns, notes)


def quote_if_ambiguous(text: str) -> str:
    """Quote `text` if it equals `MISSING_LABEL` or has leading or trailing whitespace."""
    return f'"{text}"' if text == MISSING_LABEL or text != text.strip() else text


def format_omitted_columns(names: Sequence[str]) -> str:
    name_list = format_list(map(quote_identifier, names), max_items=_MAX_LISTED_NAMES)
    return f"{format_count(len(names), 'more column')}: {name_list}"

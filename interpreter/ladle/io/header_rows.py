"""Joins a header of several rows into one row of names."""

from collections.abc import Sequence
from itertools import zip_longest

from ladle.io.text_rows import Row


def join_header_rows(rows: Sequence[Row]) -> Row:
    """Join the cells of each column with a space. A blank cell above a name takes the group name on its left."""
    if len(rows) == 1:
        return rows[0]
    names = []
    groups = [""] * len(rows)
    for column in zip_longest(*rows, fillvalue=""):
        cells = [cell.strip() for cell in column]
        levels = [level for level, cell in enumerate(cells) if cell]
        if levels:
            groups[levels[0] :] = cells[levels[0] :]  # A new group also ends the groups below it.
        names.append(" ".join(filter(None, groups)) if levels else "")
    return names

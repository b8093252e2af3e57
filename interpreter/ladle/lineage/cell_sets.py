"""Sets of cells of one table, by column, with the number of times that each counts."""

from enum import Enum, auto

import polars as pl


class RowRole(Enum):
    """Stands for the column of rows that take part in a value without supplying a cell."""

    COUNTED = auto()
    MATCHED = auto()  # Joined to a row that supplies a cell, or given a constant.


type CellColumn = str | RowRole
# Each frame has the columns `row`, a distinct index, and `count`: how many times the cell is a term of the explained
# value. That is 0 for a cell that is only tested, or is combined with other columns. `add_cells` sorts the rows.
type CellSet = dict[CellColumn, pl.DataFrame]


def make_rows(row_indexes: pl.Series) -> pl.DataFrame:
    """Return the frame of a `CellSet` in which each of `row_indexes` counts once."""
    return row_indexes.cast(pl.Int64).to_frame("row").with_columns(count=pl.lit(1, pl.Int64))


def clear_counts(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(count=pl.lit(0, pl.Int64))


def add_cells(cells: CellSet, column: CellColumn, rows: pl.DataFrame) -> None:
    """Add `rows` of `column` to `cells`. The counts of a repeated row add up."""
    if rows.is_empty():
        return
    if column in cells:
        rows = pl.concat([cells[column], rows])
    if not (rows["row"].diff() > 0).all():
        rows = rows.group_by("row").sum().sort("row")
    cells[column] = rows


def merge_rows(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Return the rows that are in any of `frames`, each with its largest count."""
    if all(frame.equals(frames[0]) for frame in frames[1:]):
        return frames[0]
    return pl.concat(frames).group_by("row").max().sort("row")

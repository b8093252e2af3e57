"""Builds the fragment for a range of a sheet's cells."""

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.io.excel import sheet_notes
from ladle.io.excel.grid import SheetGrid
from ladle.io.excel.sheet_prescan import NamedRange
from ladle.io.fragments import Fragment
from ladle.io.table_bounds import build_grid_fragment
from ladle.plan.names import quote_identifier
from ladle_grammar.ast import ReadOptions


def build_sheet_fragment(
    label: str, file_label: str, grid: SheetGrid, region: NamedRange, options: ReadOptions, engine: Engine
) -> Fragment:
    """Build the fragment `label` from the cells of `grid` in `region`."""
    top, left, bottom, right = region.cells
    cells = grid.cells.select(name for name in grid.cells.columns if left <= int(name) <= right)[top - 1 : bottom]
    if not cells.width or not cells.height:
        range_text = f" in the cells {options.cells}" if options.cells else ""
        raise LadleError(
            f"The sheet {quote_identifier(region.sheet)} of {file_label} is empty{range_text}.",
            code=ErrorCode.EMPTY_FILE,
            at=options.cells or region.sheet,
        )
    rows = pl.int_range(top - 1, top - 1 + cells.height, eager=True)
    is_hidden = rows.is_in(pl.Series(grid.hidden_rows, dtype=pl.Int64).implode())
    hidden_rows = rows.clear()
    if is_hidden.any():
        hidden_rows = rows.filter(is_hidden & cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
    line_numbers = None
    if options.skip_hidden_rows and is_hidden.any():
        cells, rows = _drop_hidden_rows(cells, rows, is_hidden, options.skip_rows or 0)
        line_numbers = rows + 1
    canonical = grid.decimal_point_columns.intersection(cells.columns)
    fragment = build_grid_fragment(
        label, cells, options, engine, top, sheet=region.sheet, canonical=canonical, line_numbers=line_numbers
    )
    assert fragment.grid_layout is not None
    data_rows = rows[fragment.grid_layout.data_start :][: fragment.row_limit]
    if not options.skip_hidden_rows:
        hidden_rows = hidden_rows.filter(hidden_rows.is_in(data_rows.implode()))
    # A formula without a result is empty, so it may be past the last row of `cells`.
    last_row = bottom - 1 if fragment.row_limit is None else data_rows.max()
    is_loaded = pl.col("row").is_between(top - 1, last_row) & pl.col("column").cast(int).is_between(left, right)
    if options.skip_hidden_rows:
        is_loaded &= ~pl.col("row").is_in(hidden_rows.implode())
    notes = (
        *fragment.notes,
        *sheet_notes.describe_hidden_rows(len(hidden_rows), is_skipped=options.skip_hidden_rows),
        *sheet_notes.describe_error_cells(grid.errors.filter(is_loaded), options),
        *sheet_notes.describe_uncomputed_formulas(grid.uncomputed_formulas.filter(is_loaded)),
    )
    return sheet_notes.classify_text_numbers(replace(fragment, notes=notes), grid, data_rows, options, engine)


def _drop_hidden_rows(
    cells: pl.DataFrame, rows: pl.Series, is_hidden: pl.Series, skip_rows: int
) -> tuple[pl.DataFrame, pl.Series]:
    """Return `cells` and `rows` without the hidden ones.

    Those above the table, which starts at the first row that is over half full, become empty instead. So
    `skipping 3 rows` counts the rows as the sheet numbers them.
    """
    cells = cells.select(pl.when(~is_hidden).then(pl.all()).name.keep())
    value_counts = cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    table_start = (value_counts * 2 > value_counts.max()).arg_max() or 0
    is_retained = ~is_hidden | (rows < rows[0] + max(table_start, skip_rows))
    return cells.filter(is_retained), rows.filter(is_retained)

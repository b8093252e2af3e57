"""Reads a JSON table that has one array per row, with header detection as for a sheet."""

from itertools import chain, zip_longest

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.io.fragments import Fragment
from ladle.io.json.cells import QUOTE, decode_cells
from ladle.io.json.column_types import convert_to_text, detect_quoted_numbers, mark_quoted_numbers
from ladle.io.json.flatten import encode_cells, strip_array_whitespace
from ladle.io.json.orientation import NULL, ArrayTable
from ladle.io.json.size_limits import check_record_size, check_table_size
from ladle.io.quoted_numbers import has_requested_type
from ladle.io.table_bounds import build_grid_fragment
from ladle_grammar.ast import ReadOptions


def read_row_arrays(label: str, table: ArrayTable, options: ReadOptions, engine: Engine) -> Fragment:
    cell_sizes = list(map(len, chain.from_iterable(table.rows)))
    check_record_size(label, max(cell_sizes, default=0))
    column_count = max(map(len, table.rows))
    check_table_size(label, len(table.rows), column_count, sum(cell_sizes))
    cell_lines = (strip_array_whitespace(encode_cells(values)) for values in zip_longest(*table.rows, fillvalue=NULL))
    all_cells, row_count = decode_cells(b"".join(cell_lines)), len(table.rows)
    cells = {str(index): all_cells.slice_rows(index * row_count, row_count) for index in range(column_count)}
    columns = {key: convert_to_text(column_cells, options) for key, column_cells in cells.items()}
    if options.header is None and not {first_bytes[0] for _, first_bytes in cells.values()} <= {QUOTE, ord("n")}:
        options = replace(options, header=False)  # A header row contains only strings.
    grid = pl.DataFrame({key: column.values for key, column in columns.items()})
    canonical = frozenset(key for key, column in columns.items() if column.is_canonical)
    fragment = build_grid_fragment(label, grid, options, engine, canonical=canonical)
    layout = fragment.grid_layout
    assert layout is not None
    data_columns = {
        name: detect_quoted_numbers(
            columns[key]._replace(values=grid[key][layout.data_start :]),
            cells[key].first_bytes[layout.data_start :],
            options,
        )
        for key, name in layout.names.items()
        if name in fragment.untyped_columns and not has_requested_type(name, options)
    }
    return mark_quoted_numbers(fragment, data_columns)

"""The `Explode` operator in Polars."""

from collections.abc import Iterator

import polars as pl

from ladle.engines.dtypes import select_column
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Explode


def compile_explode(plan: Explode, frame: pl.LazyFrame) -> pl.LazyFrame:
    """Return `plan` applied to `frame`, its compiled input."""
    column = select_column(plan.column)
    if plan.separator is None:
        # Adding 0 times the row index expands a constant count to a column, which explodes a third faster.
        index_name = generate_temp_column_name("position", plan.schema)
        counts = column + select_column(index_name) * 0
        frame = frame.with_row_index(index_name).with_columns(counts).drop(index_name)
    elements = pl.int_ranges(column) if plan.separator is None else column.str.split(plan.separator)
    index = list(plan.schema).index(plan.column)
    return frame.with_columns(elements.alias(plan.column)).explode(pl.selectors.by_index(index), empty_as_null=False)


def iter_exploded_batches(plan: Explode, frame: pl.LazyFrame, max_row_count: int) -> Iterator[pl.DataFrame]:
    """Yield the rows of `compile_explode` in batches of at most `max_row_count`, however many one input row makes."""
    for batch in frame.collect_batches(chunk_size=max_row_count):
        lengths, parts = batch[plan.column], None
        if plan.separator is not None:
            lists = lengths.str.split(plan.separator)
            lengths, parts = lists.list.len().fill_null(1), lists.explode()
        ends = lengths.cast(pl.Int64).cum_sum()
        starts, total = ends - lengths, ends[-1] if len(ends) else 0
        for offset in range(0, total, max_row_count):
            positions = pl.int_range(offset, min(offset + max_row_count, total), eager=True)
            row_indexes = ends.search_sorted(positions, side="right")
            values = positions - starts[row_indexes] if parts is None else parts.slice(offset, max_row_count)
            yield batch[row_indexes].with_columns(values.alias(plan.column))

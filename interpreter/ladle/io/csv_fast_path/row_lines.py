"""The lines on which the rows of a validated file start."""

from typing import NamedTuple

import polars as pl

from ladle.engines.polars.csv_scan import scan_lines
from ladle.io.fragments import LineNumbers
from ladle.plan.operators import CsvScan


class RowLines(NamedTuple):
    first_line: int
    line_count: int
    row_offsets: pl.Series | None = None  # From `first_line`, if some rows span lines.

    @property
    def row_count(self) -> int:
        return self.line_count if self.row_offsets is None else len(self.row_offsets)

    def list_lines(self, row_count: int) -> LineNumbers:
        """Return the lines of the first `row_count` rows. These may include empty lines below the validated ones."""
        if self.row_offsets is None:
            return range(self.first_line, self.first_line + row_count)
        empty_offsets = pl.int_range(max(0, row_count - self.row_count), eager=True) + self.line_count
        return pl.concat([self.row_offsets, empty_offsets]).head(row_count) + self.first_line


def find_row_lines(scan: CsvScan) -> RowLines:
    """A line starts a row if an even number of quotes precede it."""
    parities = scan_lines(scan).select(pl.first().str.count_matches('"', literal=True) & 1).collect().to_series()
    starts_row = (parities.cum_sum() - parities) & 1 == 0
    return RowLines(scan.skip_lines + 1, len(parities), starts_row.arg_true().cast(pl.Int64))

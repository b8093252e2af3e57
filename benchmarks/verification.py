"""Verifies that two tools wrote the same table."""

from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

_DATETIME = r"^\d{4}-\d\d-\d\d[T ]\d\d:"  # Peers spell the time zone differently, or copy its text.


def assert_csv_equal(actual_path: Path, expected_path: Path, check_row_order: bool = True) -> None:
    """Compare two CSV files. Numbers are compared by value, because peers hold and format them as floats."""
    frames = [_read_normalized_csv(path) for path in (actual_path, expected_path)]
    frames[1].columns = frames[0].columns  # Each tool renames colliding columns differently.
    if not check_row_order:
        frames = [frame.sort(frame.columns[:2]) for frame in frames]
    assert_frame_equal(*frames, check_dtypes=False, rel_tol=1e-9)


def _read_normalized_csv(path: Path) -> pl.DataFrame:
    frame = pl.read_csv(path, infer_schema_length=1000, null_values=["NA"])
    text_columns = frame.select(pl.col(pl.String))
    money_names = [column.name for column in text_columns if column.head(100).str.starts_with("$").any()]
    time_names = [column.name for column in text_columns if column.head(100).str.contains(_DATETIME).any()]
    return frame.with_columns(
        pl.col(time_names).str.slice(0, len("2020-01-31 00:00:00")).str.replace("T", " "),
        pl.col(money_names).str.replace_all("[$,]", "").cast(pl.Float64),
        pl.selectors.numeric().cast(pl.Float64),
    )

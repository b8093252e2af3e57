"""Sums the untyped amount columns of a table down to given rows, for the search for total rows."""

from collections.abc import Iterable, Iterator
from functools import partial
from operator import add

import polars as pl

from ladle.engines.base import Engine
from ladle.io.row_profile import DURATION, RowProfile
from ladle.plan.expressions import Column
from ladle.plan.operators import Plan, Project
from ladle.plan.types import TEXT
from ladle.thread_pool import map_in_threads

_SCALE = 10**6  # Amounts are summed as integers, in millionths.
_MAX_AMOUNT = 1e22  # Scaled sums of larger amounts could overflow.
_MAX_INT64_AMOUNT = 1e12  # Smaller amounts are scaled in 64 bits, which is faster.
_MAX_THREADS = 4
_BLOCK_ROWS = 100_000
_FORMATTED_AMOUNT = r"^[^0-9]{0,6}[0-9][0-9.,'’\s]*[^0-9]{0,6}$"
_CELL_END = "\0"
_IGNORED_BYTES = bytes(set(range(256)).difference(f"0123456789.,{_CELL_END}".encode()))


def compute_running_sums(plan: Plan, profile: RowProfile, row_numbers: pl.Series, engine: Engine) -> pl.DataFrame:
    """Return, for each of `row_numbers`, that number and the sums down to that row. Only those rows stay in memory.

    Each amount column has two sums: with a decimal point, and with a decimal comma.
    """
    columns = {str(index): Column(name, TEXT) for index, name in enumerate(profile.amount_columns)}
    # A row whose only number is a row counter or a rate is not one of the summed rows.
    additive_keys = [key for key, column in columns.items() if column.name not in profile.non_additive_columns]
    counted_columns = [key + mark for key in additive_keys or columns for mark in ".,"]
    requested = row_numbers.unique().sort()
    sum_block = partial(_sum_block, requested, counted_columns)
    frames, offsets = [], [0] * (1 + 2 * len(columns))
    blocks = _iter_blocks(engine.iter_batches(Project(plan, dict(columns))))
    for local_sums, totals in map_in_threads(sum_block, blocks, _MAX_THREADS):
        if local_sums is not None:
            sums = (pl.nth(index) + pl.lit(offset, pl.Int128) for index, offset in enumerate(offsets, start=1))
            frames.append(local_sums.select("row", *sums))
        offsets = list(map(add, offsets, totals, strict=True))
    return pl.concat(frames, rechunk=True)


def _iter_blocks(batches: Iterable[pl.DataFrame]) -> Iterator[tuple[int, pl.DataFrame]]:
    """Yield the rows of `batches` in blocks, each with the index of its first row."""
    start = 0
    for batch in batches:
        for block in batch.iter_slices(_BLOCK_ROWS):
            yield start, block
            start += block.height


def _sum_block(
    requested: pl.Series, counted_columns: list[str], block: tuple[int, pl.DataFrame]
) -> tuple[pl.DataFrame | None, tuple[int, ...]]:
    """Return the block's own running sums at any row numbers of `requested` that it has, and its totals."""
    start, cells = block
    amounts = pl.concat(map(_parse_amounts, cells.get_columns()), how="horizontal")
    has_amount = pl.any_horizontal(pl.col(counted_columns).is_not_null()).cast(pl.Int128).alias("count")
    selected = requested.filter(requested.is_between(start + 1, start + cells.height))
    if selected.is_empty():
        return None, amounts.select(has_amount.sum(), pl.all().sum()).row(0)
    sums = amounts.select(has_amount, pl.all().fill_null(0)).select(pl.all().cum_sum())
    return sums[selected - start - 1].insert_column(0, selected.alias("row")), sums.row(-1)


def _parse_amounts(cells: pl.Series) -> pl.DataFrame:
    """Return the scaled amounts in `cells` for each decimal mark, which ends their name. Any other cell is null."""
    integers = cells.cast(pl.Int64, strict=False)
    if integers.null_count() == cells.null_count():
        scaled = integers.to_frame().select(pl.first().cast(pl.Int128) * _SCALE).to_series()
        return pl.DataFrame({f"{cells.name}.": scaled, f"{cells.name},": scaled})
    with_point = cells.cast(pl.Float64, strict=False)
    is_formatted = with_point.is_null() & cells.is_not_null()
    indexes, formatted_cells = is_formatted.arg_true(), cells.filter(is_formatted)
    with_comma = cells.str.replace(".", "", literal=True).cast(pl.Float64, strict=False)
    if len(indexes):
        point_values, comma_values = _parse_formatted_amounts(formatted_cells)
        if (is_duration := formatted_cells.str.contains(DURATION)).any():
            hours, minutes = _parse_durations(formatted_cells)
            point_values, comma_values = (
                hours.zip_with(is_duration, point_values),
                minutes.zip_with(is_duration, comma_values),
            )
        with_point, with_comma = with_point.scatter(indexes, point_values), with_comma.scatter(indexes, comma_values)
    return pl.DataFrame({f"{cells.name}.": _scale_amounts(with_point), f"{cells.name},": _scale_amounts(with_comma)})


def _parse_formatted_amounts(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the amounts in `cells`, which have units or separators: with a decimal point, and with a decimal comma."""
    text = pl.first()
    is_amount = text.str.contains(_FORMATTED_AMOUNT) & ~text.str.contains(_CELL_END, literal=True)
    amounts = cells.to_frame().select(pl.when(is_amount).then(text).otherwise(pl.lit("")))
    sign = amounts.select(pl.when(text.str.contains(r"[-−(]|CR\s*$")).then(-1.0).otherwise(1.0)).to_series()
    # Deleting bytes from the joined cells is ten times as fast as a replacement by regex in each.
    joined = amounts.select(text.str.join(_CELL_END)).item().encode().translate(None, _IGNORED_BYTES)
    point, comma = (
        pl.Series([digits.decode()]).str.split(_CELL_END).item().cast(pl.Float64, strict=False) * sign
        for digits in (joined.translate(None, b","), joined.translate(bytes.maketrans(b",", b"."), b"."))
    )
    return point, comma


def _parse_durations(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the seconds in `cells` twice: with `1:30` as hours and minutes, and as minutes and seconds."""
    text = pl.when(pl.first().str.contains(DURATION)).then(pl.first())
    parts = text.str.strip_chars(" \t-").str.split(":")
    first, second, third = (
        parts.list.get(index, null_on_oob=True).cast(pl.Float64, strict=False) for index in range(3)
    )
    sign = pl.when(text.str.contains("-")).then(-1).otherwise(1)
    minutes = first * 60 + second
    frame = cells.to_frame().select(
        hours=sign * (minutes * 60 + third.fill_null(0)), minutes=sign * pl.coalesce(minutes * 60 + third, minutes)
    )
    return frame["hours"], frame["minutes"]


def _scale_amounts(values: pl.Series) -> pl.Series:
    value = pl.first()
    dtype = pl.Int64 if (values.abs() < _MAX_INT64_AMOUNT).all() else pl.Int128
    whole = value.floor()  # Scaling the whole part as an integer keeps it exact.
    scaled = whole.cast(dtype, strict=False) * _SCALE + ((value - whole) * _SCALE).round().cast(dtype, strict=False)
    return values.to_frame().select(pl.when(value.abs() < _MAX_AMOUNT).then(scaled).cast(pl.Int128)).to_series()

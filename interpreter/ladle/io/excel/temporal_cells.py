"""Conversion of a sheet's dates, times and durations to text. calamine formats all of them as datetimes."""

from collections.abc import Callable
from functools import cached_property

import polars as pl

from ladle.io.excel.workbook import CellDtype, TimeCells, Workbook
from ladle.io.literals import format_floats

_DAY_MS = 86_400_000
_MAX_CLOCK_DAYS = 366  # A larger number in a clock format is a datetime of which only the time is shown.
_DATETIME = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{3})?$"
_PAST_9999 = r"^\+\d{5,}-\d\d-\d\d \d\d:"
_DAY_ZERO = "1899-12-31"
_NEAR_DAY_ZERO = r"^(189|190[0-5])"
_ISO_DATETIME = r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d(?:\.\d+)?)Z?$"
_ISO_DURATION = r"^(-)?P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?$"
_CLOCK_TIME = r"(?:^|T)(\d\d):(\d\d):([\d.]+)Z?$"
_OPEN_DOCUMENT_TIME = r"^(-?)PT(\d\d+)H(\d\d)M(\d\d(?:\.\d+)?)S$"


class TemporalFormatter:
    """Formats the temporal cells of one sheet. Their formats are looked up only if a column needs them."""

    def __init__(self, workbook: Workbook, sheet: str, read_as: Callable[[CellDtype], pl.DataFrame]) -> None:
        self._workbook, self._sheet, self._read_as = workbook, sheet, read_as

    def format_column(self, text: pl.Series) -> pl.Series:
        if self._workbook.is_open_document:
            return text.str.replace(_ISO_DATETIME, "$1 $2").str.replace(_OPEN_DOCUMENT_TIME, "$1$2:$3:$4")
        if text.str.starts_with("+").any() and (is_out_of_range := text.str.contains(_PAST_9999)).any():
            # For example 20200131 in a cell with a date format, which Excel displays as ####.
            days = self._read_milliseconds(text.name) / _DAY_MS
            text = format_floats(days).zip_with((is_out_of_range & days.is_not_null()).fill_null(False), text)
        is_datetime = text.str.contains(_DATETIME).fill_null(False)
        if not is_datetime.any():
            return text
        cells = text.str.strip_suffix(" 00:00:00").zip_with(is_datetime, text)
        is_time = self._find_times(text, is_datetime)
        return (
            _format_durations(self._read_milliseconds(text.name)).zip_with(is_time, cells) if is_time.any() else cells
        )

    def _find_times(self, text: pl.Series, is_datetime: pl.Series) -> pl.Series:
        """Return a mask of the cells that are times or durations."""
        is_time = is_datetime & text.str.starts_with(_DAY_ZERO)  # The 1900 date system has no such date.
        others = text.filter(is_datetime & ~is_time)
        if len(others) and (self._workbook.has_elapsed_time_formats() or others.str.contains(_NEAR_DAY_ZERO).any()):
            rows = pl.int_range(len(text), eager=True)
            elapsed, clock = self._time_cells
            is_time |= is_datetime & rows.is_in(elapsed.get(text.name, rows.clear()).implode())
            if others.str.contains(_NEAR_DAY_ZERO).any():
                days = self._read_milliseconds(text.name) / _DAY_MS
                is_time |= (days.abs() < _MAX_CLOCK_DAYS) & rows.is_in(clock.get(text.name, rows.clear()).implode())
        return is_time.fill_null(False) & self._read_milliseconds(text.name).is_not_null() if is_time.any() else is_time

    @cached_property
    def _time_cells(self) -> TimeCells:
        return self._workbook.find_time_cells(self._sheet)

    def _read_milliseconds(self, column: str) -> pl.Series:
        return self._read_as("duration")[column].dt.total_milliseconds()


def format_iso_temporals(text: pl.Series) -> pl.Series:
    """Reformat the ISO 8601 cells of a Strict workbook, rounded to the milliseconds that Excel keeps."""
    cell = pl.first()

    def sum_milliseconds(pattern: str, seconds_by_group: dict[int, int]) -> pl.Expr:
        terms = [
            cell.str.extract(pattern, group).cast(pl.Float64, strict=False) * seconds * 1000
            for group, seconds in seconds_by_group.items()
        ]
        return pl.when(cell.str.contains(pattern)).then(pl.sum_horizontal(terms).round().cast(pl.Int64, strict=False))

    clock = sum_milliseconds(_CLOCK_TIME, {1: 3600, 2: 60, 3: 1})
    sign = 1 - 2 * cell.str.starts_with("-").cast(pl.Int64)
    duration = sum_milliseconds(_ISO_DURATION, {2: 86_400, 3: 3600, 4: 60, 5: 1}) * sign
    midnight = cell.str.extract(_ISO_DATETIME).str.to_datetime("%Y-%m-%d", time_unit="ms", strict=False)
    datetime = (midnight + pl.duration(milliseconds=clock)).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    datetimes, times = text.to_frame().select(
        datetime=datetime.str.strip_suffix(" 00:00:00"), time=pl.coalesce(duration, clock)
    )
    return datetimes.fill_null(_format_durations(times)).fill_null(text)


def _format_durations(milliseconds: pl.Series) -> pl.Series:
    """Format `milliseconds` as `[-]HH:MM:SS[.fff]`. The hours can exceed 24."""
    magnitude = pl.first().abs()
    hours = (magnitude // 3_600_000).cast(pl.String).str.zfill(2)
    minutes_and_seconds = (magnitude % 3_600_000 * 10**6).cast(pl.Time).dt.to_string(":%M:%S%.f")
    sign = pl.when(pl.first() < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    return milliseconds.to_frame().select((sign + hours + minutes_and_seconds).alias(milliseconds.name)).to_series()

"""Chooses the ticks of an axis and formats their labels."""

import datetime as dt
from collections.abc import Iterator, Sequence
from decimal import Decimal
from math import ceil, floor
from typing import NamedTuple

from rich.cells import cell_len

from ladle.plan.display_formats import compile_format
from ladle.plan.types import FLOAT_DIGITS, DataType, TypeKind
from ladle.rendering.terminal import truncate_to_width

_SECOND, _MINUTE, _HOUR, _DAY = 1000, 60_000, 3_600_000, 86_400_000  # In milliseconds.
_MONTH = 30.44 * _DAY
_EPOCH = dt.datetime(1970, 1, 1)
_FIRST_MONDAY = 4 * _DAY  # 1970-01-05. Weekly ticks are aligned to it.
_EARLIEST, _LATEST = ((day - _EPOCH.date()).days * _DAY for day in (dt.date.min, dt.date.max))
_CLOCK_STEPS = [
    *(count * unit for unit in (_SECOND, _MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(count * _HOUR for count in (1, 2, 3, 6, 12)),
    *(count * _DAY for count in (1, 2, 7, 14)),
]
_MONTH_STEPS = [1, 2, 3, 6, *(12 * years * 10**power for power in range(5) for years in (1, 2, 5))]
_SIGNIFICANT_DIGITS = 4
_MAX_TICKS = 12
_MAX_TICK_WIDTH = 20
_MIN_FLOAT_STEP = Decimal("1e-300")


class Tick(NamedTuple):
    position: float
    label: str


class Scale(NamedTuple):
    """Positions are the coordinates that `to_coordinate` gives or, if `labels` is set, indexes into `labels`."""

    title: str
    type: DataType
    labels: Sequence[str] = ()
    format_code: str | None = None  # The display format of the values.

    def compute_ticks(self, low: float, high: float, target_count: int) -> list[Tick]:
        """Return about `target_count` evenly spaced ticks at round values that cover `low` to `high`."""
        if self.labels:
            indexes = range(0, len(self.labels), ceil(len(self.labels) / target_count))
            return [Tick(index, truncate_to_width(self.labels[index], _MAX_TICK_WIDTH)) for index in indexes]
        if self.type.is_number:
            return self._compute_number_ticks(low, high, target_count)
        return self._compute_temporal_ticks(low, high, target_count)

    def fit_ticks(self, low: float, high: float, width: int) -> list[Tick]:
        """Return the densest ticks whose labels fit side by side in `width` characters."""
        candidates = (self.compute_ticks(low, high, target_count) for target_count in range(_MAX_TICKS, 1, -1))
        fitting = (ticks for ticks in candidates if sum(cell_len(tick.label) + 4 for tick in ticks) <= width)
        return next(fitting, None) or self.compute_ticks(low, high, 1)

    def format_values(self, positions: Sequence[float]) -> list[str]:
        """Format `positions` with more precision than tick labels, all with the same number of decimals."""
        if self.format_code and self.type.is_number:
            return list(map(compile_format(self.format_code, self.type), positions))
        values = [self._to_display_units(Decimal(repr(position))) for position in positions]
        decimals = max(map(_count_decimals, values))
        if self.type.kind is TypeKind.MONEY:
            decimals = max(self.type.number_format.min_decimals, 2 if decimals else 0)
        elif decimals > _SIGNIFICANT_DIGITS:
            decimals = min(decimals, max(2, _SIGNIFICANT_DIGITS - 1 - max(map(abs, values)).adjusted()))
        return self._format_numbers(values, decimals)

    def _compute_number_ticks(self, low: float, high: float, target_count: int) -> list[Tick]:
        first, last = Decimal(repr(low)), Decimal(repr(high))
        magnitude = max(abs(first), abs(last)) or Decimal(1)
        resolution = Decimal(1).scaleb(-self.type.scale) if self.type.is_exact else _MIN_FLOAT_STEP
        min_step = max((last - first or magnitude) / target_count, magnitude.scaleb(2 - FLOAT_DIGITS), resolution)
        round_steps = [Decimal(factor).scaleb(min_step.adjusted()) for factor in (1, 2, 5, 10)]
        step = next(candidate for candidate in round_steps if candidate >= min_step)
        values = [step * count for count in _get_covering_range(first / step, last / step)]
        labels = self._format_numbers(
            list(map(self._to_display_units, values)), _count_decimals(self._to_display_units(step))
        )
        return [Tick(float(value), label) for value, label in zip(values, labels, strict=True)]

    def _compute_temporal_ticks(self, low: float, high: float, target_count: int) -> list[Tick]:
        min_step = max((high - low) / target_count, _DAY if self.type.kind is TypeKind.DATE else 0)
        if step := next((candidate for candidate in _CLOCK_STEPS if candidate >= min_step), None):
            counts = _get_covering_range((low - _FIRST_MONDAY) / step, (high - _FIRST_MONDAY) / step)
            positions = [float(_FIRST_MONDAY + count * step) for count in counts]
            return [Tick(position, self._format_temporal(position, step)) for position in positions]
        months = next(candidate for candidate in _MONTH_STEPS if candidate * _MONTH >= min_step)
        positions = list(dict.fromkeys(_iter_month_starts(low, high, months)))
        return [Tick(position, self._format_temporal(position, months * _MONTH)) for position in positions]

    def _to_display_units(self, value: Decimal) -> Decimal:
        return value * 100 if self.type.kind is TypeKind.PERCENT else value

    def _format_numbers(self, values: Sequence[Decimal], decimals: int) -> list[str]:
        could_be_years = self.type.kind is TypeKind.INTEGER and all(1500 <= value <= 2500 for value in values)
        return [self._format_number(value, f"{'' if could_be_years else ','}.{decimals}f") for value in values]

    def _format_number(self, value: Decimal, format_spec: str) -> str:
        number_format = self.type.number_format
        digits = format(abs(value), format_spec)
        if len(digits) > _MAX_TICK_WIDTH:
            digits = f"{float(abs(value)):.6g}"
        elif number_format.decimal_separator == "," or number_format.group_separator == ".":
            digits = digits.translate({ord(","): number_format.group_separator or ".", ord("."): ","})
        return f"{'-' if value < 0 else ''}{number_format.prefix}{digits}{number_format.suffix}"

    def _format_temporal(self, position: float, step: float) -> str:
        """Format `position`, omitting the components that are finer than `step` milliseconds."""
        text = _to_datetime(position).isoformat(" ", "seconds" if step < _MINUTE else "minutes")
        if self.type.kind is TypeKind.TIME:
            return text.partition(" ")[2]
        for min_step, pattern in ((12 * _MONTH, "YYYY"), (_MONTH, "YYYY-MM"), (_DAY, "YYYY-MM-DD")):
            if step >= min_step:
                return text[: len(pattern)]
        return text


def _count_decimals(value: Decimal) -> int:
    return max(0, -int(value.normalize().as_tuple().exponent))


def _get_covering_range(low: Decimal | float, high: Decimal | float) -> range:
    """Return the smallest range of at least two integers that covers `low` to `high`."""
    return range(floor(low), max(ceil(high), floor(low) + 1) + 1)


def _to_datetime(position: float) -> dt.datetime:
    return _EPOCH + dt.timedelta(milliseconds=min(max(position, _EARLIEST), _LATEST + _DAY - 1))


def _iter_month_starts(low: float, high: float, step: int) -> Iterator[float]:
    start = _to_datetime(low)
    month, position = (start.year * 12 + start.month - 1) // step * step, float("-inf")
    while position < high:
        year = month // 12
        if year > dt.MAXYEAR:
            position = float(_LATEST + _DAY)
        else:
            position = (dt.datetime(max(year, 1), month % 12 + 1, 1) - _EPOCH).days * float(_DAY)
        yield position
        month += step

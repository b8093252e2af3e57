"""The aggregated data of a plot, independent of the output format."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ladle.notes import Note
from ladle.rendering.plots.scales import Scale, Tick

type ChartKind = Literal["bar", "histogram", "line", "scatter"]


class Point(NamedTuple):
    x: float  # For a bar, an index into `Chart.x.labels`.
    y: float
    row_count: int = 1  # The number of source rows that the point represents.


class Axis(NamedTuple):
    """The range of an axis and its ticks."""

    low: float
    high: float
    ticks: Sequence[Tick]


class Chart(NamedTuple):
    """`x.labels` names the bars, or the bins of a histogram."""

    kind: ChartKind
    title: str
    x: Scale
    y: Scale
    series: dict[str, list[Point]]  # Without `for each` there is one series, named "".
    legend: str = ""
    notes: Sequence[Note] = ()
    edges: Sequence[Tick] = ()  # The bin edges of a histogram.

    @property
    def points(self) -> list[Point]:
        return [point for points in self.series.values() for point in points]

    @property
    def has_bars(self) -> bool:
        return self.kind in ("bar", "histogram")

    def get_y_range(self) -> tuple[float, float]:
        """Return the minimum and maximum y. For bars it includes zero, so that length is proportional to value."""
        y_values = [point.y for point in self.points]
        if self.has_bars:
            y_values.append(0.0)
        return min(y_values), max(y_values)

    def build_y_axis(self, target_tick_count: int) -> Axis:
        ticks = self.y.compute_ticks(*self.get_y_range(), target_tick_count)
        return Axis(ticks[0].position, ticks[-1].position, ticks)

    def build_x_axis(self, width: int) -> Axis:
        """Build an x axis whose tick labels fit in `width` characters.

        A line chart spans the whole axis. The range of a scatter chart is extended to the enclosing ticks.
        """
        coordinates = [point.x for point in self.points]
        low, high = min(coordinates), max(coordinates)
        ticks = self.x.fit_ticks(low, high, width)
        inner_ticks = [tick for tick in ticks if low <= tick.position <= high]
        if self.x.labels:
            return Axis(-0.5, len(self.x.labels) - 0.5, ticks)
        if self.kind == "line" and len(inner_ticks) > 1:
            return Axis(low, high, inner_ticks)
        return Axis(ticks[0].position, ticks[-1].position, ticks)

    def format_values(self) -> dict[float, str]:
        y_values = [point.y for point in self.points]
        return dict(zip(y_values, self.y.format_values(y_values), strict=True))

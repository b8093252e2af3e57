"""The data of each kind of plot, compared with pandas and NumPy, and the saved image files."""

import datetime as dt
import sys
from decimal import Decimal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from ladle.errors import ErrorCode
from ladle.notes import Note, NoteKind
from ladle.rendering.plots.images import render_svg
from support.recipes import capture_step_error, get_message

SALES = "Region,Day,Amount\nWest,2020-01-01,$10.00\nEast,2020-01-02,-$5.00\nWest,2020-01-03,$5.00\n"
# For each kind of plot of SALES: its title, and value labels that the terminal output must contain.
KINDS = {
    "Amount by Region": ("Sum of Amount by Region", ["$15.00", "-$5.00"]),
    "Amount over Day for each Region": ("Amount over Day for each Region", ["-$5", "$10", "West", "East"]),
    "Amount against Day": ("Amount against Day", ["-$5", "$10", "2020-01-01"]),
    "the distribution of Amount": ("Distribution of Amount", ["-$5 to <$0", "$10 to <$15"]),
}


@pytest.fixture(scope="module")
def large_frame():
    random = np.random.default_rng(1)
    row_count = 60_000
    return pd.DataFrame(
        {"t": range(row_count), "v": random.normal(size=row_count), "g": random.integers(0, 100, row_count)}
    )


def get_bar_values(chart, series=""):
    return {chart.x.labels[point.x]: point.y for point in chart.series[series]}


def test_bars_default_to_sums_named_in_title(run_sentences):
    assert run_sentences("Plot Amount by Region", csv=SALES, width=34).splitlines() == [
        "Sum of Amount by Region",
        "West  $15.00      ███████████████",
        "East  -$5.00 █████",
    ]


def test_bars_accept_aggregate_count_or_plain_column(build_chart):
    frame = pd.DataFrame({"k": ["b", "a", "b", None], "v": [1, 2, 4, 8]})
    assert list(get_bar_values(build_chart(frame, "Plot the average of v by k")).items()) == [
        ("b", 2.5),
        ("a", 2),
        ("(missing)", 8),
    ]
    assert get_bar_values(build_chart(frame, "Plot Count by k")) == get_bar_values(
        build_chart(frame, "Plot the distribution of k")
    )
    assert get_bar_values(build_chart(frame, "Plot Count by k")) == {"b": 2, "a": 1, "(missing)": 1}
    assert build_chart(frame[:2], "Plot v by k").title == "v by k"


def test_null_label_differs_from_literal_missing_text(build_chart):
    chart = build_chart(pd.DataFrame({"k": [None, "(missing)"], "v": [1, 2]}), "Plot v by k")
    assert get_bar_values(chart) == {"(missing)": 1, '"(missing)"': 2}


def test_bar_and_series_limits_keep_largest(build_chart, large_frame):
    chart = build_chart(large_frame, "Plot t by g")
    assert get_bar_values(chart) == {
        str(key): total for key, total in large_frame.groupby("g").t.sum().nlargest(40).items()
    }
    assert chart.notes == [Note(NoteKind.ROWS_DROPPED, "These are the 40 largest of 100 values of g.")]
    chart = build_chart(large_frame, "Plot v over t for each g")
    assert set(chart.series) == set(map(str, large_frame.v.abs().groupby(large_frame.g).max().nlargest(10).index))


def test_line_downsampling_keeps_extremes(build_chart, large_frame):
    points = [(point.x, point.y) for point in build_chart(large_frame, "Plot v over t").points]
    assert len(points) < 1_500
    assert points == sorted(points)
    assert set(points) <= set(zip(large_frame.t, large_frame.v, strict=True))
    assert {(large_frame.v.idxmax(), large_frame.v.max()), (large_frame.v.idxmin(), large_frame.v.min())} <= set(points)


def test_scatter_downsampling_counts_every_row(build_chart, large_frame):
    points = build_chart(large_frame, "Plot v against t").points
    assert len(points) < 12_000
    assert sum(point.row_count for point in points) == len(large_frame)


def test_histogram_matches_numpy(build_chart, large_frame):
    chart = build_chart(large_frame, "Plot the distribution of v")
    counts, _ = np.histogram(large_frame.v, [edge.position for edge in chart.edges])
    assert [point.y for point in chart.points] == counts.tolist()
    assert counts.sum() == len(large_frame)


def test_histogram_bins_include_lower_edge(run_sentences):
    output = run_sentences("Plot the distribution of v", csv="v\n0.1\n0.3\n0.3\n0.6\n")
    assert [line.split()[:4] for line in output.splitlines() if "█" in line] == [
        ["0.1", "to", "<0.2", "1"],
        ["0.3", "to", "<0.4", "2"],
        ["0.6", "to", "<0.7", "1"],
    ]


def test_null_and_infinite_rows_are_reported(build_chart):
    frame = pd.DataFrame({"x": [1, 2, 3, None], "y": [1, np.inf, None, 4]})
    assert build_chart(frame, "Plot y against x").notes == [
        Note(NoteKind.ROWS_DROPPED, "Left out 3 rows with a missing or infinite value.")
    ]


EDGE_CASE_VALUES = {
    "one": [5],
    "zero": [0.0],
    "huge": [-1e300, 1e300],
    "tiny": [5e-324, 1e-320],
    "close": [10**18, 10**18 + 1],
    "long": [Decimal(10**36), Decimal("-0.1")],
    "all of time": [dt.date.min, dt.date.max],
    "one day": [dt.date.max],
    "instants": [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 1, 0, 0, 0, 1)],
    "zoned": [dt.datetime(1960, 1, 1, tzinfo=dt.UTC), dt.datetime(1960, 1, 3, tzinfo=dt.UTC)],
    "clock": [dt.time.min, dt.time.max],
}


@pytest.mark.parametrize("values", EDGE_CASE_VALUES.values(), ids=EDGE_CASE_VALUES)
def test_edge_case_values_are_plotted(build_chart, values):
    frame = pd.DataFrame({"v": values, "n": range(len(values))})
    sentences = ["n over v", "v against v", "n by v"]
    if not isinstance(values[0], dt.date | dt.time):
        sentences.append("v by n")
    charts = [build_chart(frame, f"Plot {sentence}") for sentence in sentences]
    assert [len(chart.points) for chart in charts] == [len(values)] * len(charts)
    charts.append(build_chart(frame, "Plot the distribution of v"))
    assert sum(point.y for point in charts[-1].points) == len(values)
    assert not any("NaN" in (image := render_svg(chart)) or "undefined" in image for chart in charts)


@pytest.mark.parametrize(
    ("sentence", "code", "message"),
    [
        ("Plot Region by Day", ErrorCode.TYPE_MISMATCH, "Try: Plot the count of Region by Day"),
        ("Plot Amount against Region", ErrorCode.TYPE_MISMATCH, "Try: Plot Amount by Region"),
        ("Plot Amont by Region", ErrorCode.UNKNOWN_COLUMN, "Did you mean Amount?"),
        ("Plot Amount by Region and save it as a.jpg", ErrorCode.UNSUPPORTED, ".png, .svg or .html"),
        ("Keep the first 0 rows\nPlot Amount by Region", ErrorCode.EMPTY_RESULT, "A has no rows"),
    ],
)
def test_invalid_plot_reports_hint(sentence, code, message):
    error = capture_step_error(sentence, SALES.strip())
    assert error.code is code
    assert message in get_message(error)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_fits_terminal_and_saves_in_each_format(run_sentences, kind):
    saves = [f"Plot {kind} and save it as out/chart.{suffix}" for suffix in ("png", "SVG", "html")]
    output = run_sentences(f"Plot {kind}", *saves, csv=SALES, width=60)
    title, labels = KINDS[kind]
    assert output.splitlines()[0] == title
    assert [label for label in labels if label not in output] == [], output
    assert max(map(len, output.splitlines())) <= 60
    assert Path("out/chart.png").read_bytes().startswith(b"\x89PNG")
    assert title in ElementTree.parse("out/chart.SVG").getroot().itertext()
    assert Path("out/chart.SVG").read_text("utf-8") in Path("out/chart.html").read_text("utf-8")


def test_svg_escapes_labels(run_sentences):
    label = "</svg><script>']\\\"&"
    csv = 'k,v\n"' + label.replace('"', '""') + '",1\n\x01\uffff,2\n'
    run_sentences("Rename k to [a.b'<i>]", "Plot v by [a.b'<i>] for each [a.b'<i>] and save it as chart.svg", csv=csv)
    image = ElementTree.parse("chart.svg").getroot()
    assert {label, "a.b'<i>"} <= set(image.itertext())
    assert not any("script" in element.tag for element in image.iter())


def test_saving_without_charts_extra_names_the_extra(run_sentences, monkeypatch):
    monkeypatch.setitem(sys.modules, "vl_convert", None)
    assert "[charts]" in run_sentences("Plot Amount by Region and save it as a.png", csv=SALES, fails=True)
    assert not Path("a.png").exists()

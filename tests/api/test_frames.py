"""pandas data frames round-trip through a run without losing values."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ladle

UTC = dt.UTC
NOON = dt.datetime(2020, 1, 31, 12)
DAY = NOON.date()


def make_object_series(*values):
    return pd.Series(values, dtype=object)


def list_values(series):
    return [None if pd.isna(value) else value for value in series]


def load_frame(frame):
    return ladle.run("Use A", {"A": frame})


TYPED_CASES = {
    "int8": (pd.Series([-128, 127], dtype="int8"), "integer", [-128, 127]),
    "int64": (pd.Series([-(2**63), 2**63 - 1]), "integer", [-(2**63), 2**63 - 1]),
    "uint64": (pd.Series([2**64 - 1], dtype="uint64"), "integer", [2**64 - 1]),
    "nullable": (pd.Series([2**53 + 1, None], dtype="Int64"), "integer", [2**53 + 1, None]),
    "long": (make_object_series(10**30, None), "integer", [10**30, None]),
    "float": (pd.Series([0.1, np.nan, np.inf]), "float", [0.1, None, np.inf]),
    "float32": (pd.Series([0.1], dtype="float32"), "float", [0.1]),
    "float16": (pd.Series([0.5], dtype="float16"), "float", [0.5]),
    "ints and floats": (make_object_series(1, 2.5), "float", [1, 2.5]),
    "decimal": (make_object_series(Decimal("1.10"), 2, Decimal("NaN")), "decimal", [Decimal("1.1"), 2, None]),
    "boolean": (pd.Series([True, None], dtype="boolean"), "boolean", [True, None]),
    "boolean objects": (make_object_series(True, np.False_, np.nan), "boolean", [True, False, None]),
    "text": (pd.Series(["007", "NA", "", None]), "text", ["007", "NA", None, None]),
    "text objects": (make_object_series("a", np.nan, pd.NA, pd.NaT), "text", ["a", None, None, None]),
    "category": (pd.Series(["b", None, "a"], dtype="category"), "text", ["b", None, "a"]),
    "category of numbers": (pd.Series([3, None, 1], dtype="Int64").astype("category"), "integer", [3, None, 1]),
    "sparse": (pd.Series(pd.arrays.SparseArray([0, 5])), "integer", [0, 5]),
    "arrow": (pd.Series([DAY], dtype=pd.ArrowDtype(pa.date32())), "date", [DAY]),
    "date": (make_object_series(DAY, None), "date", [DAY, None]),
    "time": (make_object_series(dt.time(1, 2, 3, 4)), "time", [dt.time(1, 2, 3, 4)]),
    "seconds": (pd.Series([NOON, None], dtype="datetime64[s]"), "datetime", [NOON, None]),
    "zoned": (
        pd.Series([NOON]).dt.tz_localize("Asia/Tokyo"),
        "datetime with a zone",
        [NOON.replace(hour=3, tzinfo=UTC)],
    ),
    "offset": (
        pd.Series(pd.to_datetime(["2020-01-31 17:30+05:30"])),
        "datetime with a zone",
        [NOON.replace(tzinfo=UTC)],
    ),
    "offsets": (
        make_object_series(NOON.replace(tzinfo=UTC), pd.Timestamp("2020-01-31 17:30+05:30")),
        "datetime with a zone",
        [NOON.replace(tzinfo=UTC)] * 2,
    ),
    "lists": (make_object_series([1, 2], None), "text", ["[1,2]", None]),
    "nothing": (make_object_series(None, None), "no type", [None, None]),
}
TEXT_FALLBACK_CASES = {
    "mixed": (make_object_series(1, "a", None), ["1", "a", None]),
    "true among numbers": (make_object_series(2.5, True), ["2.5", "True"]),
    "too exact for a float": (make_object_series(2**60 + 1, 0.5), [str(2**60 + 1), "0.5"]),
    "too long": (make_object_series(10**40), [str(10**40)]),
    "too fine": (make_object_series(Decimal("0." + "1" * 45)), ["0." + "1" * 45]),
    "dates and datetimes": (make_object_series(DAY, NOON), ["2020-01-31", "2020-01-31 12:00:00"]),
    "some zoned": (
        make_object_series(NOON, NOON.replace(tzinfo=UTC)),
        ["2020-01-31 12:00:00", "2020-01-31 12:00:00+00:00"],
    ),
    "zoned time": (make_object_series(dt.time(1, tzinfo=UTC)), ["01:00:00+00:00"]),
    "nanoseconds": (pd.Series([pd.Timestamp(1)]), ["1970-01-01 00:00:00.000000001"]),
    "nanosecond objects": (make_object_series(pd.Timestamp(1)), ["1970-01-01 00:00:00.000000001"]),
    "duration": (pd.Series([pd.Timedelta(minutes=90)]), ["PT1H30M"]),
    "period": (pd.Series(pd.period_range("2020-01", periods=1, freq="M")), ["2020-01"]),
    "cut": (pd.cut(pd.Series([1, 9]), [0, 5]), ["(0, 5]", None]),
    "complex": (pd.Series([1 + 2j]), ["(1+2j)"]),
    "uuid": (make_object_series(uuid.UUID(int=1)), [str(uuid.UUID(int=1))]),
}


@pytest.mark.parametrize(("series", "type_", "expected"), TYPED_CASES.values(), ids=TYPED_CASES)
def test_column_round_trips(series, type_, expected):
    run = load_frame(pd.DataFrame({"v": series}))
    assert (run.types("A"), list_values(run["A"]["v"])) == ({"v": type_}, expected)


@pytest.mark.parametrize(("series", "expected"), TEXT_FALLBACK_CASES.values(), ids=TEXT_FALLBACK_CASES)
def test_unsupported_values_become_text_with_note(series, expected):
    run = load_frame(pd.DataFrame({"v": series}))
    assert list_values(run["A"]["v"]) == expected
    assert any("Read v as text" in note for note in run.notes)


def test_common_dtypes_round_trip():
    frame = pd.DataFrame({"i": [1, 2], "f": [0.5, None], "t": ["a", None], "b": [True, False]})
    pd.testing.assert_frame_equal(load_frame(frame)["A"], frame)
    pd.testing.assert_frame_equal(load_frame(frame[:0])["A"], frame[:0])


def test_blank_duplicate_and_non_string_column_names_are_normalized():
    frame = pd.DataFrame([range(8)], columns=[0, "", None, "a", "a", "*", "^a$", "x\ny"])
    run = load_frame(frame)
    assert run["A"].to_dict("records") == [
        {"0": 0, "Column2": 1, "Column3": 2, "a": 3, "a_1": 4, "*": 5, "^a$": 6, "x\ny": 7}
    ]
    assert any("Column2, Column3 and a_1" in note for note in run.notes)


SALES = pd.DataFrame({"k": ["a", "b", "a"], "v": [1, 2, 3]})


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (SALES[SALES.v > 1], {"k": ["b", "a"], "v": [2, 3]}),
        (SALES.groupby("k").sum(), {"k": ["a", "b"], "v": [4, 2]}),
        (SALES.groupby("k").v.sum(), {"k": ["a", "b"], "v": [4, 2]}),
        (SALES.groupby("k").agg({"v": ["min", "max"]}), {"k": ["a", "b"], "v min": [1, 2], "v max": [3, 2]}),
        (SALES.set_index("k", drop=False), SALES.to_dict("list")),
        (SALES.set_index(["k", "v"]), SALES.to_dict("list")),
        (pd.DataFrame({"index": [1]}, index=["x"]), {"index_1": ["x"], "index": [1]}),
        (pl.DataFrame({"k": ["a"]}), {"k": ["a"]}),
    ],
)
def test_non_default_index_becomes_columns(frame, expected):
    assert load_frame(frame)["A"].to_dict("list") == expected


def test_input_and_output_frames_are_copies():
    frame = pd.DataFrame({"v": np.array([1, 2])})
    run = load_frame(frame)
    frame.loc[0, "v"] = 7
    out = run["A"]
    out.loc[1, "v"] = 8
    assert (run["A"]["v"].tolist(), frame["v"].tolist()) == ([1, 2], [7, 2])


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ([1], "is a list"),
        (pd.DataFrame(), "has 0 columns"),
        (pd.DataFrame({"v": make_object_series("\ud800")}), "valid Unicode"),
    ],
)
def test_invalid_frame_is_rejected(frame, cause):
    with pytest.raises(ladle.LadleError, match=cause):
        load_frame(frame)

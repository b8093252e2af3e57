"""A Hypothesis strategy for tables of every type, and the assertion that a format preserves them."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import strategies as st

import ladle
from support.recipes import run_recipe

ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12)
EDGE_CASE_TEXT = st.sampled_from(["007", "=1+1", "NA", "1,5", " a ", 'a"b', "a\r\nb", "_x0041_", "#N/A", "\\", "<b>&"])
# Limited to the 15 digits that Excel displays: the reader may treat further digits as rounding error.
FLOATS = st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False).map(lambda x: float(f"{x:.15g}"))
COLUMN_STRATEGIES = [
    (pa.string(), (ANY_TEXT | EDGE_CASE_TEXT).filter(str.strip)),
    (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    (pa.decimal128(38, 0), st.integers(-(10**38) + 1, 10**38 - 1).map(Decimal)),
    (pa.decimal128(12, 2), st.decimals(-(10**9), 10**9, places=2)),
    (pa.decimal128(28, 9), st.decimals(-(10**18), 10**18, places=9)),
    (pa.float64(), FLOATS.filter(lambda x: abs(x) < 1e308)),
    (pa.bool_(), st.booleans()),
    (pa.date32(), st.dates(dt.date(1000, 1, 1))),
    (pa.timestamp("us"), st.datetimes(dt.datetime(1000, 1, 1))),
    (pa.timestamp("ms"), st.datetimes(dt.datetime(1890, 1, 1)).map(lambda x: x.replace(microsecond=x.second * 1000))),
    (pa.timestamp("us", "UTC"), st.datetimes(dt.datetime(1000, 1, 1), timezones=st.just(dt.UTC))),
    (pa.time64("us"), st.times() | st.times().map(lambda x: x.replace(microsecond=0))),
]
COLUMN_NAMES = ["a", "Unit Price", 'say "x"', "Größe", "x.y", "^z$", "*", "select", "a;b", "back\\slash"]


@st.composite
def tables(draw):
    """Generate an Arrow table. A row number keeps every row non-empty, and a word keeps each text column text."""
    row_count = draw(st.integers(1, 5))
    columns = {"Row": pa.array(range(row_count + 1))}
    for name in draw(st.lists(st.sampled_from(COLUMN_NAMES), min_size=1, max_size=6, unique=True)):
        type_, values = draw(st.sampled_from(COLUMN_STRATEGIES))
        first = "word" if type_ == pa.string() else None
        columns[name] = pa.array(
            [first, *draw(st.lists(values | st.none(), min_size=row_count, max_size=row_count))], type_
        )
    return pa.table(columns)


def normalize_value(value):
    """Erase the distinctions that a format may lose: date from midnight, and float from decimal."""
    if isinstance(value, float):
        return Decimal(repr(value))
    return dt.datetime.combine(value, dt.time()) if type(value) is dt.date else value


def assert_round_trip(table, save, load):
    """Assert that the sentences `save` and `load` reproduce the Arrow `table`."""
    pq.write_table(table, "given.parquet")
    ladle.run(f"Load given.parquet\n{save}")
    actual = run_recipe(f"{load} as Back").columns
    assert list(actual) == table.column_names
    for name, values in table.to_pydict().items():
        assert list(map(normalize_value, actual[name])) == list(map(normalize_value, values))

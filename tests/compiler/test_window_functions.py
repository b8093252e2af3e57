"""Ranks, tiles, moving summaries, percentiles, lists and interpolation, against DuckDB and plain lists."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction
from random import Random

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.recipes import capture_step_error, evaluate_formula, get_message, run_recipe, run_steps

VALUE_GENERATORS = {
    "integer": (lambda random: random.randint(-4, 9), pa.int64()),
    "decimal": (lambda random: Decimal(random.randint(-9, 9) * 10**12 + 25) / 100, pa.decimal128(20, 2)),
    "float": (lambda random: random.randint(-9, 9) / 7, pa.float64()),
}
FRAME = "(partition by G order by T nulls last, Id rows 2 preceding)"
HAS_FULL_FRAME = f"case when count(*) over {FRAME} = 3 then {{}} over {FRAME} end"
IF_PRESENT = "case when X is not null then {} end"
WINDOWS = {
    "the dense rank of X for each G": IF_PRESENT.format("dense_rank() over (partition by G order by X desc)"),
    "the rank of X ascending": IF_PRESENT.format("rank() over (order by X)"),
    "the rank of X in order of T": IF_PRESENT.format("rank() over (order by X desc, T)"),
    "the dense rank of X ascending in order of G descending and T": IF_PRESENT.format(
        "dense_rank() over (order by X, G desc, T)"
    ),
    "the tile of X out of 4 for each G": IF_PRESENT.format("ntile(4) over (partition by G, X is null order by X, Id)"),
    "the tile of X out of 7 in order of T": IF_PRESENT.format(
        "ntile(7) over (partition by X is null order by X, T, Id)"
    ),
    "the running count for each G": "count(*) over (partition by G order by Id)",
    "the running count of X": "count(X) over (order by Id)",
    "the moving sum of X over 3 rows for each G in order of T": HAS_FULL_FRAME.format("sum(X)"),
    "the moving average of X over 3 rows for each G in order of T": HAS_FULL_FRAME.format("avg(X)"),
    "the moving sum of X over 40 rows": "case when Id >= 39 then sum(X) over (order by Id rows 39 preceding) end",
    "the variance of X for each G": "var_samp(X) over (partition by G)",
    "the 35th percentile of X for each G": "quantile_cont(X::double, 0.35) over (partition by G)",
    "the sum of X for each mod(Id, 3)": "sum(X) over (partition by Id % 3)",
}


@pytest.fixture(params=[(kind, row_count) for kind in VALUE_GENERATORS for row_count in (5, 60)], ids=str)
def table(request):
    kind, row_count = request.param
    random, (generate_value, arrow_type) = Random(row_count), VALUE_GENERATORS[kind]
    values = [generate_value(random) if random.random() < 0.75 else None for _ in range(row_count)]
    table = pa.table(
        {
            "Id": range(row_count),
            "G": [random.choice(["a", "b", "c", None]) for _ in values],
            "T": [random.choice([1, 2, 3, 4, None]) for _ in values],
            "X": pa.array(values, arrow_type),
        }
    )
    pq.write_table(table, "a.parquet")
    return table


def convert_to_floats(values):
    return [np.nan if value is None else float(value) for value in values]


def group_present_values(table):
    groups = {}
    for row in table.to_pylist():
        groups.setdefault(row["G"], []).extend([] if row["X"] is None else [row["X"]])
    return list(groups.values())


def test_windows_match_duckdb(table):
    steps = [f"Create the column W{index} as {formula}" for index, formula in enumerate(WINDOWS)]
    result = run_recipe("\n".join(["Load a.parquet", *steps]))
    assert list(result.columns)[:5] == ["Id", "G", "T", "X", "W0"]
    assert len(result.columns) == 4 + len(WINDOWS)
    for index, (formula, sql) in enumerate(WINDOWS.items()):
        expected = [
            value for (value,) in duckdb.from_arrow(table).query("a", f"select {sql} from a order by Id").fetchall()
        ]
        actual = convert_to_floats(result.columns[f"W{index}"])
        assert actual == pytest.approx(convert_to_floats(expected), rel=1e-9, abs=1e-9, nan_ok=True), formula


@pytest.mark.parametrize("percent", ["0", "12.5", "90", "100"])
def test_percentile_is_exact_for_exact_types(table, percent):
    def compute_percentile(values):
        ordered, position = sorted(map(Fraction, values)), (len(values) - 1) * Fraction(percent) / 100
        lower, upper = ordered[int(position)], ordered[min(int(position) + 1, len(ordered) - 1)]
        return lower + (upper - lower) * (position % 1)

    actual = run_recipe(f"Load a.parquet\nCompute the {percent}th percentile of X as P for each G").columns["P"]
    expected = [compute_percentile(values) if values else None for values in group_present_values(table)]
    if table["X"].type == pa.float64():
        assert convert_to_floats(actual) == pytest.approx(convert_to_floats(expected), nan_ok=True)
    else:
        assert actual == expected


def test_most_common_value_is_first_on_tie(table):
    actual = run_recipe("Load a.parquet\nCompute the most common X as Mode for each G").columns["Mode"]
    assert actual == [
        Counter(values).most_common(1)[0][0] if values else None for values in group_present_values(table)
    ]


def test_top_rows_by_several_columns_match_duckdb(table):
    for end, direction, keys in (("top", "desc", ""), ("bottom", "asc", "G")):
        step = f"Keep the {end} 3 rows by X and T" + (keys and f" for each {keys}")
        rank = f"rank() over ({keys and 'partition by G'} order by X {direction}, T {direction})"
        sql = f"select Id from a where X is not null qualify {rank} <= 3 order by Id"
        expected = [row_id for (row_id,) in duckdb.from_arrow(table).query("a", sql).fetchall()]
        assert run_recipe(f"Load a.parquet\n{step}").columns["Id"] == expected


def test_interpolation_matches_numpy(table):
    steps = "Create the column At as Id * Id\nFill missing values in X by interpolation for each G in order of At"
    result = run_recipe(f"Load a.parquet\n{steps}").columns
    rows = table.to_pylist()
    for row, actual in zip(rows, result["X"], strict=True):
        known = [
            (other["Id"] ** 2, float(other["X"])) for other in rows if other["G"] == row["G"] and other["X"] is not None
        ]
        expected = np.interp(row["Id"] ** 2, *zip(*known, strict=True), left=np.nan, right=np.nan) if known else np.nan
        assert actual == (None if np.isnan(expected) else pytest.approx(expected))


@pytest.mark.parametrize(
    ("clause", "table", "expected"),
    [
        ("", "X||$1.00||$2.00|", ["", "$1.00", "$1.50", "$2.00", ""]),
        ("", "X|0.1||0.3", ["0.1", "0.2", "0.3"]),
        ("in order of T", "T,X|2024-01-05,50|2024-01-02,|,|2024-01-01,10", ["50", "20", "", "10"]),
        ("in order of T descending", "T,X|09:00,0|09:15,|10:00,8", ["0", "2", "8"]),
        ("in order of T", "T,X|a,1|c,5|b,", ["1", "5", "3"]),
    ],
)
def test_interpolation_keeps_units_and_follows_order(clause, table, expected):
    assert run_steps(f"Fill missing values in X by interpolation {clause}", table).get_column("X") == expected


def test_lists_skip_missing_values_and_follow_order():
    table = "G,T,X|a,3,$1.50|a,1,|b,1,|a,2,$2.00|a,4,$1.50"
    step = 'Compute the list of X separated by ";" as All and the distinct list of X as Kinds for each G'
    assert run_steps(step, table).text == 'G,All,Kinds|a,$1.50;$2.00;$1.50,"$1.50, $2.00"|b,,'
    assert evaluate_formula("the list of X for each G in order of T", table)[0] == "$2.00, $1.50, $1.50"


def test_float_moving_sum_has_no_residue():
    assert evaluate_formula("the moving sum of (X / 1) over 2 rows", "X|0.1|0.7|0.3|0|0")[-1] == "0"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("Create the column R as the tile of X out of 0", "`out of` needs a whole number from 1"),
        ("Create the column R as the moving sum of X over 1.5 rows", "`over` needs a whole number from 1"),
        ("Create the column R as the variance of G", "needs a number"),
        ("Compute the 101st percentile of X", "from 0 to 100"),
        ("Compute the dense rank of X", "has a value in each row"),
        ("Fill missing values in G by interpolation", "needs a number"),
    ],
)
def test_invalid_argument_is_rejected(step, message):
    assert message in get_message(capture_step_error(step, "G,X|a,1"))

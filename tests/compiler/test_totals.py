"""`with totals`, and `Compare … within`."""

from fractions import Fraction
from statistics import median

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, run_steps

SALES = "Region,Product,Amount|West,Tea,10|East,Tea,7|West,Jam,25|West,Tea,1|,Jam,3"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (
            "Compute the sum of Amount as S and the distinct count of Product as P for each Region",
            "Region,S,P|West,36,2|East,7,1|,3,1|Total,46,2",
        ),
        (
            "Compute the average of Amount as M for each Region and Product",
            "Region,Product,M|West,Tea,5.5|West,Jam,25|West Total,,12|East,Tea,7|East Total,,7|,Jam,3"
            "|(missing) Total,,3|Total,,9.2",
        ),
        (
            "Compute the count of rows as N for each (Amount > 5) as Large",
            "Large,N|true,3|false,2|Total,5",
        ),
        (
            "Pivot Product with the count of rows for each Region",
            "Region,Tea,Jam,Total|West,2,1,3|East,1,0,1|,0,1,1|Total,3,2,5",
        ),
        ("Pivot Product with the average of Amount", "Tea,Jam,Total|6,14,9.2"),
        (
            "Drop the rows where Amount > 0\nCompute the count of rows as N for each Region and Product",
            "Region,Product,N|Total,,0",
        ),
    ],
)
def test_totals_are_computed_from_source_rows(step, expected):
    assert run_steps(f"{step} with totals", SALES).text == expected


@settings(max_examples=8)
@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from("xy"), st.integers(-9, 9)), min_size=1, max_size=12))
def test_subtotals_match_reference_model(rows):
    expected = []
    for group in dict.fromkeys(row[0] for row in rows):
        members = [row for row in rows if row[0] == group]
        for key in dict.fromkeys(row[1] for row in members):
            expected.append((str(group), key, median(row[2] for row in members if row[1] == key)))
        expected.append((f"{group} Total", "", median(row[2] for row in members)))
    expected.append(("Total", "", median(row[2] for row in rows)))
    table = "|".join(["G,K,V", *(",".join(map(str, row)) for row in rows)])
    result = run_steps("Compute the median of V as M for each G and K with totals", table)
    actual = zip(result.get_column("G"), result.get_column("K"), map(Fraction, result.get_column("M")), strict=True)
    assert list(actual) == expected


def test_wide_pivot_has_true_averages():
    rows = [f"{'ab'[index % 2]},c{index % 30},{index}" for index in range(1, 62)]
    result = run_steps("Pivot C with the average of V for each G with totals", "|".join(["G,C,V", *rows]))
    assert result.get_column("G") == ["b", "a", "Total"]
    assert result.get_column("Total") == ["31", "31", "31"]
    assert result.get_column("c1") == ["31", "", "31"]


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("Pivot K with the sum of V for each G with totals", ErrorCode.DUPLICATE_NAME),
        ("Compute the sum of V with totals", ErrorCode.INVALID_ARGUMENT),
        ("Compute G * (the sum of V) for each G with totals", ErrorCode.INVALID_ARGUMENT),
    ],
)
def test_undefined_totals_are_rejected(step, code):
    assert capture_step_error(step, "G,K,V|1,Total,5|2,x,7").code is code


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1,10.00|2,5.00", "1,10.01|2,4.98", "|2,changed,V,5.00,4.98,-0.02"),
        ("1,$10.00|2,$5.00", "1,$9.99|2,$7.50", "|2,changed,V,$5.00,$7.50,2.50"),
        ("1,1.0e+2|2,1.0e+2", "1,1.0001e+2|2,1.5e+2", "|2,changed,V,100,150,50"),
        ("1,3|2,4", "1,|2,4", "|1,changed,V,3,,"),
        ("1,a|2,b", "1,a|2,c", "|2,changed,V,b,c,"),
        ("1,3", "1,3", ""),
    ],
)
def test_comparison_ignores_changes_within_tolerance(old, new, expected):
    result = run_steps("Compare A with B by Id within 0.01, with differences", f"Id,V|{old}", B=f"Id,V|{new}")
    assert result.text == "Id,Change,Column,Before,After,Difference" + expected


@pytest.mark.parametrize("tolerance", ["-1", '"x"'])
def test_invalid_tolerance_is_rejected(tolerance):
    error = capture_step_error(f"Compare A with B by Id within {tolerance}", "Id,V|1,2", B="Id,V|1,3")
    assert error.code is ErrorCode.INVALID_ARGUMENT


def test_percent_tolerance_applies_only_to_percents():
    step = "Compare A with B by Id within 1%"
    assert capture_step_error(step, "Id,n|1,200", B="Id,n|1,201").code is ErrorCode.TYPE_MISMATCH
    assert run_steps(step, "Id,n|1,5%|2,5%", B="Id,n|1,6%|2,7%").get_column("Id") == ["2"]

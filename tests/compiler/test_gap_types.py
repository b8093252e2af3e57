"""Filling gaps in columns of unusual types."""

import pytest

from support.recipes import run_steps


@pytest.mark.parametrize(("clause", "expected"), [("", "15%"), ("in order of X", "12.5%"), ("in order of F", "12.5%")])
def test_interpolated_percent_stays_a_percent(clause, expected):
    steps = f"Create the column F as X / 2\nFill missing values in Rate by interpolation {clause}"
    assert run_steps(steps, "X,Rate|0,10%|1,|4,20%").get_column("Rate") == ["10%", expected, "20%"]


def test_column_without_values_has_no_missing_periods():
    result = run_steps("Add the missing days in Day for each Store", "Store,Day|b,|a,|b,")
    assert result.text == "Store,Day|b,|b,|a,"


@pytest.mark.parametrize("value", ["{}%", "${}.00", "{}"])
def test_interpolation_by_money_keeps_the_unit_of_the_values(value):
    table = f"Price,Y|$0,{value.format(10)}|$1,|$4,{value.format(30)}"
    result = run_steps("Fill missing values in Y by interpolation in order of Price", table)
    assert result.get_column("Y") == [value.format(number) for number in (10, 15, 30)]


def test_formula_on_column_without_values_is_a_group_key():
    assert run_steps("Compute the sum of N as S for each year(Day) as Year", "N,Day|1,|2,").text == "Year,S|,3"

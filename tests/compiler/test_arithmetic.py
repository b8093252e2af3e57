import math
from decimal import ROUND_DOWN, ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, evaluate_formula, get_message, run_steps

MAX_INTEGER = "9" * 38
AMOUNTS = 'id,m,p,d|1,$1.50,12.5%,1.005|2,"-$1,000.25",100%,-2.5|3,,,'


def make_decimal_strategy(digits, scale):
    return st.integers(1 - 10**digits, 10**digits - 1).map(lambda units: Decimal(f"{units}e-{scale}"))


def format_table(**columns):
    rows = (",".join(f"{value:f}" for value in row) for row in zip(*columns.values(), strict=True))
    return "|".join([",".join(columns), *rows])


@st.composite
def operand_pairs(draw, max_digits=18):
    strategies = [make_decimal_strategy(draw(st.integers(1, max_digits)), draw(st.integers(0, 6))) for _ in "ab"]
    return draw(st.lists(st.tuples(*strategies), min_size=1, max_size=8))


@given(operand_pairs())
def test_decimal_arithmetic_is_exact(rows):
    a, b = zip(*rows, strict=True)
    formulas = {
        "a + b": lambda a, b: a + b,
        "a - b": lambda a, b: a - b,
        "a * b": lambda a, b: a * b,
        "round(a, 1)": lambda a, _: a.quantize(Decimal("0.1"), ROUND_HALF_UP),
        "round(a, -2)": lambda a, _: a.quantize(Decimal("1e2"), ROUND_HALF_UP),
        "trunc(a, 2)": lambda a, _: a.quantize(Decimal("0.01"), ROUND_DOWN),
        "floor(a)": lambda a, _: math.floor(a),
        "ceiling(a)": lambda a, _: math.ceil(a),
        "the sum of a": lambda *_: sum(a),
        "the median of b": lambda *_: (sorted(b)[len(b) // 2] + sorted(b)[(len(b) - 1) // 2]) / 2,
    }
    result = run_steps("\n".join(f"Create [{formula}] as {formula}" for formula in formulas), format_table(a=a, b=b))
    with localcontext(prec=80):
        for formula, reference in formulas.items():
            assert list(map(Decimal, result.get_column(formula))) == [reference(*row) for row in rows], formula


@given(operand_pairs(max_digits=8))
def test_quotient_is_correctly_rounded(rows):
    a, b = zip(*rows, strict=True)
    steps = f"Create q as a / b\nCreate k as a / ({b[0]:f})\nCreate s as a / the first of b"
    result = run_steps(steps, format_table(a=a, b=b))
    for name, divisors in {"q": b, "k": b[:1] * len(b), "s": b[:1] * len(b)}.items():
        expected = [float(Fraction(x) / Fraction(y)) if y else None for x, y in zip(a, divisors, strict=True)]
        assert [float(cell) if cell else None for cell in result.get_column(name)] == expected


@given(
    st.lists(
        make_decimal_strategy(14, 3) | make_decimal_strategy(4, 3) | make_decimal_strategy(4, 0),
        min_size=1,
        max_size=20,
    ),
    st.integers(-1, 3),
)
def test_float_rounds_by_its_decimal_representation(values, scale):
    result = run_steps(f"Convert a to float\nCreate r as round(a, {scale})", format_table(a=values))
    expected = [value.quantize(Decimal(1).scaleb(-scale), ROUND_HALF_UP) for value in values]
    assert list(map(Decimal, result.get_column("r"))) == expected


@pytest.mark.parametrize("table", ["a|49", "a|49|49"])
def test_division_by_constant_is_exact(table):
    result = run_steps("Create k as 49\nCreate q as a / 49\nCreate r as a / k\nCreate m as mod(a * 1e0, 49)", table)
    assert set(result.text.split("|")[1:]) == {"49,49,1,1,0"}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("m * 2", ["$3.00", "-$2,000.50", ""]),
        ("m * p", ["$0.1875", "-$1,000.25", ""]),
        ("m / 2", ["$0.75", "-$500.125", ""]),
        ("m / m", ["1", "1", ""]),
        ("m + 1", ["$2.50", "-$999.25", ""]),
        ("round(m)", ["$2.00", "-$1,000.00", ""]),
        ("-m", ["-$1.50", "$1,000.25", ""]),
        ("1 + p", ["1.125", "2", ""]),
        ("p + p", ["25%", "200%", ""]),
        ("d / 0", ["", "", ""]),
        ("mod(d, -2)", ["-0.995", "-0.5", ""]),
        ("sign(d)", ["1", "-1", ""]),
        ("abs(d)", ["1.005", "2.5", ""]),
        ("sqrt(id * id)", ["1", "2", "3"]),
        ("power(id, 2)", ["1", "4", "9"]),
        ("log(power(10, id))", ["1", "2", "3"]),
        ("log(8, id)", ["", "3", "1.89278926071437"]),
        ("round(ln(exp(id)), 6)", ["1.000000", "2.000000", "3.000000"]),
        ("sqrt(d - 1.005)", ["0", "", ""]),
        ("least(m, 0)", ["$0.00", "-$1,000.25", "$0.00"]),
        ("missing_if(id, 2)", ["1", "", "3"]),
        ('format(m, "#,##0.0")', ["1.5", "-1,000.3", ""]),
        ('format(d, "0.0%")', ["100.5%", "-250.0%", ""]),
        ("round(id * 1e15)", [f"{n}000000000000000" for n in (1, 2, 3)]),
        ("id * 1e308 * 1e308 - id * 1e308 * 1e308", ["", "", ""]),
    ],
)
def test_numeric_formula_gives_expected_value_and_unit(formula, expected):
    assert evaluate_formula(formula, AMOUNTS) == expected


@pytest.mark.parametrize(
    "step",
    [
        "Create c as a + 1",
        "Create c as a * 2",
        "Compute the sum of a",
        "Compute the sum of a for each g",
        "Create c as the sum of a for each g",
        "Create c as the running total of a for each g",
    ],
)
@pytest.mark.parametrize("rows", [2, 4])
def test_result_over_38_digits_overflows(step, rows):
    error = capture_step_error(f"Create g as 1\n{step}", "a" + f"|{MAX_INTEGER}" * rows)
    assert error.code is ErrorCode.NUMERIC_OVERFLOW


@pytest.mark.parametrize("formula", ["coalesce(a, 0.5)", "if a > 0 then a otherwise 1 / 3"])
def test_lossy_branch_cast_error_names_the_value(formula):
    error = capture_step_error(f"Create c as {formula}", f"a|{MAX_INTEGER}")
    assert error.code is ErrorCode.PRECISION_LOSS
    assert f"would change the value {MAX_INTEGER}" in get_message(error)


def test_38_digit_values_are_exact():
    table = f"a|{MAX_INTEGER}|-{MAX_INTEGER}|5"
    assert run_steps("Compute the sum of a as s and the maximum of a as m", table).text == f"s,m|5,{MAX_INTEGER}"
    assert evaluate_formula("a > 0.5", table) == ["true", "false", "true"]


def test_missing_results_are_reported():
    notes = run_steps("Create q as a / b", "a,b|1,0|,2|3,4").notes
    assert "q is missing in 2 rows, from a missing value or a division by zero." in notes


@pytest.mark.parametrize(
    ("formula", "message"),
    [("m + p", "Price * (1 + Rate)"), ("m + €1", "money ($) and money (€)"), ('"m" * 2', "[brackets]")],
)
def test_incompatible_units_are_rejected(formula, message):
    error = capture_step_error(f"Create c as {formula}", AMOUNTS)
    assert error.code is ErrorCode.TYPE_MISMATCH
    assert message in get_message(error)

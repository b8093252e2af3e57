import random

import pandas as pd
import pytest

import ladle
from ladle.errors import ErrorCode
from support.recipes import capture_step_error, evaluate_formula, get_message, run_steps

SALES = "g,n,m|b,,$1.00|a,4,$2.50|b,1,$2.00|,,|b,2,$6.00|b,2,"


@pytest.mark.parametrize(
    ("aggregate", "expected"),
    [
        ("the sum of n", ["5", "4", ""]),
        ("the average of m", ["$3.00", "$2.50", ""]),
        ("the median of m", ["$2.00", "$2.50", ""]),
        ("the minimum of n", ["1", "4", ""]),
        ("the maximum of m", ["$6.00", "$2.50", ""]),
        ("round(the standard deviation of n, 3)", ["0.577", "", ""]),
        ("the count of rows", ["4", "1", "1"]),
        ("the count of n", ["3", "1", "0"]),
        ("the distinct count of n", ["2", "1", "0"]),
        ("the first of n", ["1", "4", ""]),
        ("the last of m", ["$6.00", "$2.50", ""]),
        ("the sum of n * m", ["$14.00", "$10.00", ""]),
        ("the sum of m / the sum of n", ["$1.80", "$0.625", ""]),
        ("the count of (n > 1)", ["2", "1", "0"]),
        ("the average of (n > 1)", ["0.5", "1", "0"]),
    ],
)
def test_aggregates_skip_missing_values(aggregate, expected):
    result = run_steps(f"Compute {aggregate} as s for each g", SALES)
    assert result.get_column("g") == ["b", "a", ""]
    assert result.get_column("s") == expected


def test_compute_reports_skipped_inputs_and_missing_results():
    result = run_steps("Compute the sum of N and the count of rows for each g", SALES)
    assert result.text.startswith("g,Sum of n,Count|")
    assert "Skipped 2 missing values of n." in result.notes
    assert "[Sum of n] is missing in 1 row." in result.notes


def test_ungrouped_aggregate_of_empty_table_has_one_row():
    assert (
        run_steps("Keep the first 0 rows\nCompute the sum of n, the count of rows", SALES).text == "Sum of n,Count|,0"
    )


def test_float_aggregates_are_deterministic():
    generator = random.Random(1)
    frame = pd.DataFrame({"g": [generator.randrange(50) for _ in range(300_000)]})
    frame["x"] = [generator.random() for _ in range(len(frame))]
    recipe = "Use A\nCompute the sum of x and the standard deviation of x for each g"
    first, *others = (ladle.run(recipe, {"A": frame}, workspace=f"w{index}")["A_Compute"] for index in range(3))
    assert all(first.equals(other) for other in others)
    assert list(first["Sum of x"]) == pytest.approx(list(frame.groupby("g", sort=False)["x"].sum()))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("the running total of n", ["", "4", "5", "5", "7", "9"]),
        ("the running total of n for each g in order of m descending", ["3", "4", "3", "", "2", "5"]),
        ("the previous n for each g", ["", "", "", "", "1", "2"]),
        ("the next n", ["4", "1", "", "2", "2", ""]),
        ("the rank of n", ["", "1", "4", "", "2", "2"]),
        ("the row number in order of g and n descending", ["5", "1", "4", "6", "2", "3"]),
        ("the maximum of (n - the previous n) for each g", ["1", "", "1", "", "1", "1"]),
    ],
)
def test_window_function_preserves_row_order(formula, expected):
    assert evaluate_formula(formula, SALES) == expected


@pytest.mark.parametrize(
    ("step", "code", "message"),
    [
        ("Compute n for each g", ErrorCode.INVALID_ARGUMENT, "the sum of n"),
        ("Compute the sum of g", ErrorCode.TYPE_MISMATCH, "cannot be converted to number"),
        ("Compute the rank of n", ErrorCode.INVALID_ARGUMENT, "with Create"),
        ("Compute the sum of n as g for each g", ErrorCode.DUPLICATE_NAME, "Two columns would be called g"),
        ("Unpivot n and m into g and v", ErrorCode.DUPLICATE_NAME, "There is a column g already"),
    ],
)
def test_invalid_aggregation_is_rejected(step, code, message):
    error = capture_step_error(step, SALES)
    assert error.code is code
    assert message in get_message(error)


def test_pivot_orders_columns_by_first_appearance():
    table = "r,c,n|x,Feb,1|y,Jan,2|x,Feb,3|x,,4|y,r,5|y,(missing),6"
    assert run_steps("Pivot c with the sum of n for each r", table).text == (
        "r,Feb,Jan,(missing)_1,r_1,(missing)|x,4,,4,,|y,,2,,5,6"
    )
    assert run_steps("Pivot c with the count of rows for each r", table).get_column("Feb") == ["2", "0"]


def test_unpivot_is_row_major_and_reports_type_promotion():
    result = run_steps("Unpivot all columns except r into c and v", "a,r,b|1,x,$2.50|,y,$3.00")
    assert result.text == "r,c,v|x,a,1|x,b,2.5|y,a,|y,b,3"
    assert "v is decimal: its 2 columns were integer and money ($)." in result.notes


@pytest.mark.parametrize(
    "labels",
    [
        "$1.50,$0.00",
        "0.1,1e+30",
        "true,false",
        "2020-01-31,1960-02-01",
        "2020-01-31 17:00:00+00:00,2020-01-31 17:00:00.5+00:00",
    ],
)
def test_pivot_names_columns_from_any_type(labels):
    first, second = labels.split(",")
    assert run_steps("Pivot c with the sum of n", f"c,n|{first},1|{second},2|{first},4").text == f"{labels}|5,2"


@pytest.mark.parametrize("width", [4, 40])
@pytest.mark.parametrize(
    ("aggregate", "reference"),
    [
        ("the sum of n", lambda _, values: sum(values) if values else ""),
        ("the last of n", lambda _, values: values[-1] if values else ""),
        ("the count of rows", lambda _, values: len(values)),
        ("c + the count of rows", lambda label, values: label + len(values) if values else ""),
    ],
)
def test_pivot_cell_aggregates_its_own_rows(width, aggregate, reference):
    generator = random.Random(width)
    rows = [(generator.randrange(5), generator.randrange(width), generator.randrange(9)) for _ in range(width * 5)]
    result = run_steps(f"Pivot c with {aggregate} for each r", "r,c,n" + "".join(f"|{r},{c},{n}" for r, c, n in rows))
    groups, labels = (dict.fromkeys(row[index] for row in rows) for index in (0, 1))
    assert result.text.startswith(",".join(map(str, ["r", *labels])))
    for label in labels:
        cells = ([n for r, c, n in rows if (r, c) == (group, label)] for group in groups)
        assert result.get_column(str(label)) == [str(reference(label, cell)) for cell in cells]

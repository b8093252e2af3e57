"""Titles, bold totals, number formats and native charts, verified with openpyxl."""

import datetime as dt
from pathlib import Path

import openpyxl
import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import write_file
from support.recipes import capture_recipe_error, run_recipe

LOAD = "Load a.csv as A\n"


@pytest.fixture(autouse=True)
def sales_file():
    write_file(
        "a.csv",
        "Region,Product,Day,Actual,Budget\n"
        "West,Tea,2024-03-02,10,$8.00\nEast,Tea,2024-03-01,7,$9.00\nWest,Jam,2024-03-01,25,$20.00\n",
    )


def save_workbook(steps):
    ladle.run(LOAD + steps)
    return openpyxl.load_workbook("out.xlsx")


def list_bold_labels(sheet):
    return [row[0].value for row in sheet.iter_rows(min_row=2) if all(cell.font.b for cell in row)]


@pytest.mark.parametrize(
    ("later_steps", "expected"),
    [
        ("", ["West Total", "East Total", "Total"]),
        ("Sort by S descending\nRename the column Region to Area", ["Total", "West Total", "East Total"]),
        ("Keep the rows where S < 30\nCreate the column T as S * 2", ["West Total", "East Total"]),
        ('Fill missing values in Product with "All"', ["West Total", "East Total", "Total"]),
        ("Drop the column Region", []),
    ],
)
def test_total_rows_stay_bold(later_steps, expected):
    steps = f"Compute the sum of Budget as S for each Region and Product with totals\n{later_steps}\nSave as out.xlsx"
    assert list_bold_labels(save_workbook(steps).active) == expected


def test_group_named_total_is_not_bold():
    steps = 'Replace "East" with "Total" in Region\nPivot Product with the sum of Budget for each Region with totals'
    sheet = save_workbook(f"{steps}\nSave as out.xlsx").active
    assert [bool(cell.font.b) for cell in sheet["B"][1:]] == [False, False, True]
    assert all(cell.font.b and "$" in cell.number_format for cell in sheet["D"][1:])


def test_title_is_text_with_variables_and_keys():
    title = '"=<r>&</r> {Year}, {region}"'
    book = save_workbook(
        f"Set the variable Year to 2025\nSave as out.xlsx with a sheet for each Region with the title {title}"
    )
    assert [(sheet["A1"].value, sheet["A1"].data_type, sheet["A3"].value, sheet.freeze_panes) for sheet in book] == [
        (f"=<r>&</r> 2025, {region}", "s", "Region", "A4") for region in ("West", "East")
    ]
    assert run_recipe("Load the sheet West of out.xlsx").columns["Actual"] == [10, 25]


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ('Save as out.csv with the title "x"', ErrorCode.INVALID_ARGUMENT),
        ('Save as out.xlsx with the title "{Yaer}"', ErrorCode.UNKNOWN_VARIABLE),
        ("Plot Actual by Region and save it in out.xlsx", ErrorCode.INVALID_STATE),
        ("Plot Actual and Actual by Region", ErrorCode.DUPLICATE_NAME),
        ("Plot Actual and Product by Region", ErrorCode.TYPE_MISMATCH),
    ],
)
def test_invalid_step_is_rejected(step, code):
    assert capture_recipe_error(LOAD + step).code is code


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("Amount", "9999", "0"),
        ("Amount", "-10000", "#,##0"),
        ("Paid", "12345.5", "#,##0.0"),
        ("Number of Orders", "12345", "#,##0"),
        ("Ratio", "1.23456789e5", "#,##0.00"),
        *((name, "123456", "0") for name in ("OrderID", "order_id", "Fiscal Year", "Zipcode", "Invoice No.", "Number")),
    ],
)
def test_large_amounts_get_thousands_separators(name, text, code):
    write_file("a.csv", f"k,{name}\nx,{text}\n")
    assert save_workbook("Save as out.xlsx").active["B2"].number_format == code


def test_quotients_averages_and_percents_are_numbers():
    steps = """Create the column Share as Actual / 42
Convert Share to percent
Create the column Ratio as Actual * 1000 / 42
Convert Ratio to decimal
Create the column Third as Budget * 1000000000000 / 3
Create the column Product as Budget / 7 * Share
Create the column Mean as the average of Share
Keep the columns Share, Ratio, Third, Product and Mean
Save as out.xlsx"""
    values = [cell.value for cell in save_workbook(steps).active[2]]
    assert values == pytest.approx([10 / 42, 10_000 / 42, 8e12 / 3, 8 / 7 * 10 / 42, 1 / 3])


@pytest.mark.parametrize(
    ("plot", "chart_type", "expected"),
    [
        ("Actual and Budget by Region", "BarChart", [("West", 35, 28), ("East", 7, 9)]),
        ("Actual by Region for each Product", "BarChart", [("West", 10, 25), ("East", 7, None)]),
        ("Actual over Day", "LineChart", [(dt.datetime(2024, 3, 1), 32), (dt.datetime(2024, 3, 2), 10)]),
        ("Actual against Budget", "ScatterChart", [(8, 10), (9, 7), (20, 25)]),
        ("the distribution of Product", "BarChart", [("Tea", 2), ("Jam", 1)]),
        (
            "the distribution of Actual",
            "BarChart",
            [("5 to 9", 1), ("10 to 14", 1), ("15 to 19", 0), ("20 to 24", 0), ("25 to 29", 1)],
        ),
    ],
)
def test_native_chart_has_plotted_values(plot, chart_type, expected):
    data, sheet = save_workbook(f"Save as out.xlsx\nPlot {plot} and save it in out.xlsx")
    (chart,) = sheet._charts
    assert (type(chart).__name__, len(chart.series), data.max_row) == (chart_type, len(expected[0]) - 1, 4)
    assert list(sheet.values)[1:] == expected
    if chart_type != "ScatterChart":
        assert [float(point.v) for point in chart.series[0].val.numRef.numCache.pt] == [row[1] for row in expected]


def test_chart_excludes_totals_and_may_precede_its_save():
    plot = "Plot S by Region and save it in out.xlsx"
    book = save_workbook(
        f"Compute the sum of Actual as S for each Region and Product with totals\n{plot}\nSave as out.xlsx"
    )
    assert list(book.worksheets[1].values)[1:] == [("West", 35), ("East", 7)]


def test_repeated_runs_have_each_chart_once(cli):
    plots = "Plot Actual by Region and save it in out.xlsx\nPlot Budget by Region and save it in out.xlsx"
    for comment in ("", "# changed"):
        cli.run_recipe(f"{LOAD}Save as out.xlsx\n{plots}\n{comment}")
    cli.run_steps("Plot Actual by Region and save it in out.xlsx")
    cli("replay")
    assert [len(sheet._charts) for sheet in openpyxl.load_workbook("out.xlsx")] == [0, 1, 1]
    assert not list(Path(".ladle").glob("kept/*"))


def test_several_measures_are_drawn_in_the_terminal(cli):
    lines = cli("do", LOAD, "Plot Actual and Budget by Product").out.splitlines()
    assert lines[0] == "Sum of Actual and Budget by Product"
    assert [line.rstrip("█▏▎▍▌▋▊▉ ").split()[-2:] for line in lines[1:]] == [
        ["Actual", "17"],
        ["Budget", "17"],
        ["Actual", "25"],
        ["Budget", "20"],
    ]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ('Display Unit Price as "0.00"', 'Display the column [Unit Price] as "0.00"'),
        ('Format the Unit Cost column as "#,##0"', 'Display the column [Unit Cost] as "#,##0"'),
        ('Export the rows to out.xlsx titled "May"', 'Save as out.xlsx with the title "May"'),
        (
            "Plot Unit Price and Unit Cost by Sales Region and save it in out.xlsx",
            "Plot [Unit Price] and [Unit Cost] by [Sales Region] and save it in out.xlsx",
        ),
        (
            "Total Unit Price per Sales Region, with totals",
            "Compute the sum of [Unit Price] for each [Sales Region] with totals",
        ),
        (
            "Pivot Product with the sum of Unit Price for each Sales Region with totals",
            "Pivot Product with the sum of [Unit Price] for each [Sales Region] with totals",
        ),
        (
            "Compare A with B by Sales Region within 0.01, with differences",
            "Compare A with B by [Sales Region] within 0.01, with differences",
        ),
    ],
)
def test_plain_english_reaches_the_same_step(cli, sentence, expected):
    write_file("a.csv", "Sales Region,Product,Unit Price,Unit Cost\nWest,Tea,1,2\nEast,Jam,3,4\n")
    cli.run_steps("Load a.csv as B", LOAD, "Save as out.xlsx", sentence)
    assert cli.list_sentences()[3:] == [expected]


@pytest.mark.parametrize(
    "measures",
    ["the columns from Q1 to Q2", "all columns except Dept", "all number columns", "the last column and Q1"],
)
def test_selector_chooses_the_measures_of_a_chart(cli, measures):
    write_file("budget.csv", "Dept,Q1,Q2\na,1,2\na,3,4\n")
    cli.run_recipe(f"Load budget.csv\nSave as pack.xlsx\nPlot {measures} by Dept and save it in pack.xlsx")
    header, sums = openpyxl.load_workbook("pack.xlsx").worksheets[-1].values
    assert {name.removeprefix("Sum of "): value for name, value in zip(header, sums, strict=True)} == {
        "Dept": "a",
        "Q1": 4,
        "Q2": 6,
    }
    assert cli.list_sentences()[-1].startswith(f"Plot {measures} by")

"""Runs each sentence in docs/coming-from.md, and checks that it gives what the other tool's feature would."""

import re

import pytest

from support.files import REPOSITORY_ROOT, write_file
from support.recipes import run_recipe

PAGE = (REPOSITORY_ROOT / "docs" / "coming-from.md").read_text("utf-8")
SENTENCES = re.findall(r"\| `([^`]+)` \|$", PAGE, re.MULTILINE)

SALES = {
    "Id": [1, 2, 3],
    "Region": ["West", "East", "West"],
    "Month": ["Jan", "Jan", "Feb"],
    "Name": ["Doe, Jo", "Roe, Al", "Poe, Ed"],
    "Amount": [120, 80, None],
}
SALES_WITH_MANAGER = SALES | {"Manager": ["Ann", "Bo", "Ann"]}


def select_sales(*ids):
    return {name: [values[row_id - 1] for row_id in ids] for name, values in SALES.items()}


EXPECTED_COLUMNS = {
    # Excel
    "Create the column Tax as Amount * 20%": SALES | {"Tax": [24, 16, None]},
    'Create the column Size as if Amount > 100 then "large" otherwise "small"': (
        SALES | {"Size": ["large", "small", "small"]}
    ),
    "Create the column Ratio as coalesce(Amount / Id, 0)": SALES | {"Ratio": [120, 40, 0]},
    "Look up all columns except Region from Regions by Region": SALES_WITH_MANAGER,
    "Create the column Total as the sum of Amount for each Region": SALES | {"Total": [120, 80, 120]},
    "Compute the count of (Amount > 100) as Large": {"Large": [1]},
    "Create the column Change as Amount - the previous Amount": SALES | {"Change": [None, -40, None]},
    "Pivot Month with the sum of Amount for each Region": (
        {"Region": ["West", "East"], "Jan": [120, 80], "Feb": [None, None]}
    ),
    'Split Name by ", " into Last and First': {
        **{name: SALES[name] for name in ("Id", "Region", "Month")},
        "Last": ["Doe", "Roe", "Poe"],
        "First": ["Jo", "Al", "Ed"],
        "Amount": SALES["Amount"],
    },
    'Create the column Name as replace_pattern(trim(Name), " +", " ")': SALES,
    # Power Query
    'Load the files "sal*.csv" as All with the file name in the column File': SALES | {"File": ["sales.csv"] * 3},
    "Concatenate Sales and Regions keeping all columns": {
        **{name: [*values, None, None] for name, values in SALES.items()},
        "Region": [*SALES["Region"], "West", "East"],
        "Manager": [None, None, None, "Ann", "Bo"],
    },
    "Join Sales and Regions on Region": SALES_WITH_MANAGER,
    "Keep the rows that are not in Regions by Region": select_sales(),
    "Convert the column Id to text": SALES | {"Id": ["1", "2", "3"]},
    "Fill missing values in Amount with the value above": SALES | {"Amount": [120, 80, 80]},
    "Unpivot all columns except Id into Field and Value": {
        "Id": [1] * 4 + [2] * 4 + [3] * 4,
        "Field": ["Region", "Month", "Name", "Amount"] * 3,
        "Value": ["West", "Jan", "Doe, Jo", "120", "East", "Jan", "Roe, Al", "80", "West", "Feb", "Poe, Ed", None],
    },
    "Set the variable Rate to 0.2": SALES,
    # SQL
    "Keep the columns Id and Amount": {"Id": SALES["Id"], "Amount": SALES["Amount"]},
    'Keep the rows where Region is one of "West", "North" and Name contains "oe"': select_sales(1, 3),
    "Compute the sum of Amount as Total and the count of rows for each Region": (
        {"Region": ["West", "East"], "Total": [120, 80], "Count": [2, 1]}
    ),
    "Sort by Region and Amount descending": select_sales(2, 1, 3),
    "Join Sales and Regions on Region keeping all rows": SALES_WITH_MANAGER,
    "Union Sales and Sales": select_sales(1, 2, 3, 1, 2, 3),
    "Concatenate Sales and Sales remove all duplicates": SALES,
    "Create the column SoFar as the running total of Amount for each Region in order of Id": (
        SALES | {"SoFar": [120, 80, 120]}
    ),
    "Keep the top 3 rows by Amount for each Region": select_sales(1, 2),
    # pandas
    "Keep the rows where Amount > 100": select_sales(1),
    "Drop the rows where Amount is missing": select_sales(1, 2),
    "Fill missing values in Amount with 0": SALES | {"Amount": [120, 80, 0]},
    "Drop duplicates by Region keeping the last treating missing values as equal": select_sales(2, 3),
    "Keep the first 1 rows for each Region": select_sales(1, 2),
    "Create the column Usual as the average of Amount for each Region": SALES | {"Usual": [120, 80, 120]},
    "Append the columns of Regions to Sales": (
        SALES | {"Region_1": ["West", "East", None], "Manager": ["Ann", "Bo", None]}
    ),
    "Join Sales and Sales on the nearest Id within 2": (
        SALES | {f"{name}_Sales": values for name, values in SALES.items() if name != "Id"}
    ),
    "Convert the column Name to number leaving bad values missing": SALES | {"Name": [None] * 3},
    "Compare Sales with Sales by Id": {"Id": [], "Change": [], "Column": [], "Before": [], "After": []},
}


def test_each_documented_sentence_has_an_expected_result():
    assert list(EXPECTED_COLUMNS) == SENTENCES


@pytest.mark.parametrize("sentence", SENTENCES)
def test_documented_sentence_gives_expected_table(sentence):
    for name, text in re.findall(r"```csv (\S+)\n(.*?)```", PAGE, re.DOTALL):
        write_file(name, text)
    result = run_recipe(f"Load regions.csv as Regions\nLoad sales.csv as Sales\n{sentence}")
    assert list(result.columns.items()) == list(EXPECTED_COLUMNS[sentence].items())

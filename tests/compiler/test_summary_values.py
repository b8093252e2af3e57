"""Formulas in `for each`, summaries of another dataset, and summaries in variables."""

import pytest

from support.files import read_file, write_file
from support.recipes import capture_step_error, get_message, run_steps

SALES = "Day,Region,Amount|2025-01-03,west,5|2024-06-01,West,20|2025-12-31,East,8"
BOOK = "Entry,Amount|e1,30|e2,3"


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("Compute the sum of Amount as T for each year(Day) as Year", "Year,T|2025,13|2024,20"),
        ("Compute the count of rows as N per year(Day)", "Year(Day),N|2025,2|2024,1"),
        ("Compute the first of Region as R for each upper(Region) as Region", "Region,R|WEST,west|EAST,East"),
        ('Compute the count of rows as N for each if Amount > 6 then "L" otherwise "S" as Size', "Size,N|S,1|L,2"),
        ("Compute the sum of Amount as T for each the tile of Amount out of 2 as Half", "Half,T|1,13|2,20"),
        ("Pivot Region with the sum of Amount for each year(Day) as Y", "Y,west,West,East|2025,5,,8|2024,,20,"),
        ("Keep the first row for each year(Day)", "Day,Region,Amount|2025-01-03,west,5|2024-06-01,West,20"),
        ("Create the column Y as the count of rows for each year(Day) as Y\nKeep the column Y", "Y|2|1|2"),
        ("Compute the sum of Amount - the sum of Amount of Book as Gap", "Gap|0"),
        ("Compute the count of rows of Book as N", "N|2"),
        ("Create the column S as round(Amount / the maximum of Amount of Book, 1)\nKeep the column S", "S|0.2|0.7|0.3"),
        ("Keep the rows where Amount > the 50th percentile of Amount of Book\nKeep the column Amount", "Amount|20"),
        ('Compute the list of Entry of Book separated by "+" as L', "L|e1+e2"),
        (
            "Set the variable N to the sum of Amount / the count of rows of Book\nCompute the maximum of N as M",
            "M|16.5",
        ),
        ('Compute "#" & the sum of if Amount > 6 then Amount as T and 1 + the count of rows as N', "T,N|#28,4"),
    ],
)
def test_step_gives_expected_table(step, expected):
    assert run_steps(step, SALES, Book=BOOK).text == expected


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("Check that the sum of Amount = the maximum of Amount of Book", "33             30"),
        ("Check that the count of rows of Book = 3", "A did not pass"),
        ("Check that the sum of Amount > 15 for each year(Day) as Year", "2025  13"),
        ("Compute the sum of Region of Book", "There is no column Region"),
        ("Compute the sum of Amount of Bok", "Bok"),
        ("Create the column R as the rank of Amount of Book", "has a value in each row"),
        ("Compute the sum of Amount for each 1 + 1", "names no column"),
        ("Compute the sum of Amount for each Region as Totals", "and call it Totals"),
        ("Compute the sum of Amount as Day for each year(Day) as Day", "There is a column Day already"),
        ("Set the variable N to Day & the count of rows", "has a value in each row"),
    ],
)
def test_invalid_step_is_rejected(step, message):
    assert message in get_message(capture_step_error(step, SALES, Book=BOOK))


def test_edit_recomputes_variable_and_log_replays(cli):
    write_file("a.csv", "Amount\n1\n2\n7\n")
    write_file("b.csv", "Id\n1\n")
    cli(
        "do",
        "Load b.csv as B",
        "Load a.csv as A",
        "Keep the rows where Amount > 0",
        "Set the variable Total to the sum of Amount",
        "Use B",
        "Create the column Sum as Total + the count of rows of A",
        "Save as out.csv",
    )
    assert read_file("out.csv") == "Id,Sum\n1,13\n"
    cli("do", "Change step 3 to Keep the rows where Amount > 1")
    assert read_file("out.csv") == "Id,Sum\n1,11\n"
    cli("replay")

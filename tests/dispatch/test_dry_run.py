"""`ladle check`. In the recipes here, a trailing comment lists the tokens at which that line's errors are expected."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.files import read_user_files, write_file

PRELUDE = "Load customers.csv as Customers\nLoad orders.csv as Orders\n"

RECIPES = {
    "no errors": """
        Join Orders and Customers on Customer = Id
        Compute the sum of Amount for each Region
        Save as out.csv
    """,
    "each use of an unknown name": """
        Sort by Amuont  # Amuont
        Keep the rows where Price > 1 and Amuont > 1  # Price Amuont
        Keep the rows where Customer > 1  # 1
    """,
    "several errors in one step": """
        Create Share as rund(Amuont / the sum of Amount) for each Custmer  # rund Amuont Custmer
        Sort by Share
    """,
    "columns created by failed steps": """
        Create Total as Price * 2  # Price
        Create Taxed as Total * 1.2
        Split Nothing by "," into Last and First  # Nothing
        Rename Zzz to Label  # Zzz
        Keep the columns Taxed, Total, Last, Label and Colour  # Colour
    """,
    "misspelt name in a column selection": """
        Keep the columns Custmer and Amount  # Custmer
        Sort by Customer
        Sort by Day  # Day
    """,
    "failed aggregation": """
        Compute the sum of Amuont and the maximum of Zzz as Top for each Customer  # Amuont Zzz
        Sort by [Sum of Amount] and Top
        Use Orders_Compute
        Sort by Colour  # Colour
    """,
    "failed join": """
        Join Orders and Customers on Amount = Id  # Amount
        Keep the columns Region, Note_Customers and Amount
        Sort by Colour  # Colour
    """,
    "failed concatenation": """
        Concatenate Orders and Customers with the source in the column Source  # Concatenate
        Sort by Region, Source, Amount and Colour  # Colour
    """,
    "misspelt dataset": """
        Join Ordrs and Customers on Customer = Id  # Ordrs
        Use Orders_Join
        Sort by Region and Colour  # Colour
    """,
    "missing file": """
        Load returns.csv as Returns  # returns.csv
        Create Code as uper(Reason)  # uper
        Join Orders and Returns on Order
        Save Orders_Join as out.csv
        Use Customers
        Sort by Colour  # Colour
    """,
    "data errors downstream of a failed step": """
        Drop the rows where Nte is "n/a" or Zzz > 1  # Nte Zzz
        Convert Note to integer
        Check that Customer is unique
        Use Customers
        Check that Region is unique  # Check
    """,
    "failed conversion": """
        Convert Note to integer  # Note
        Create Twice as Note * 2
    """,
    "failed check": """
        Check that Customer is unique  # Check
        Check that Amount > 5  # Check
    """,
    "syntax errors": """
        Create Total as Amount ? 2  # ?
        Sort by Total and Colour  # Colour
        Keep the rows where Amount > ?  # ?
        Use Orders, version 4
        Frobnicate Orders as Other  # Frobnicate
        Save Other as out.csv
    """,
    "plain English after a failed step": """
        Sort by Amount then create Doubled as Zzz times 2  # then
        Sort by Doubled
        Please keep rows where Doubled is over 2
    """,
    "plain English on a placeholder column": """
        Create [Size Band] as if Zzz > 1 then "Large" otherwise "Small"  # Zzz
        Keep the rows where [Size Band] is Large
        Remove rows whose Size Band is Small
        Sort by Amount sideways  # sideways
    """,
    "plain English after a failed load": """
        Load absent.csv  # absent.csv
        Please sort by Unit Price highest to lowest
        Srot by Amount  # Srot
    """,
    "names from failed joins and reshapes": """
        Look up Region from Customers by Zzz  # Zzz
        Repeat each row Zzz times, numbering them in Copy  # Zzz
        Compute the sum of Amount as Total for each year(Zzz) as Year, Region and Copy  # Zzz
        Sort by Year and Total
        Split Zzz by ";" into columns  # Zzz
        Sort by Zzz_2
    """,
    "unset variable": """
        Set the variable Month to Zzz  # Zzz
        Create Label as Month
        Load "orders_{Month}.csv" as More
    """,
    "pivot of a speculative version": """
        Replace "c1" with "Ann" in Zzz  # Zzz
        Pivot Customer with the sum of Amount
        Sort by Ann
    """,
    "type error caused by a corrected name": """
        Keep the rows where Custmer > 1  # Custmer
        Keep the rows where Custmer is one of 1, 2  # Custmer
        Join Orders and Customers on Amuont = Id  # Amuont
    """,
    "type error beside a corrected name": """
        Keep the rows where Amuont > 1 and Customer > 2  # Amuont 2
    """,
    "inspection command": """
        Show the values of Custmer  # Custmer
    """,
}


@pytest.fixture(autouse=True)
def input_files():
    write_file("orders.csv", "Order,Customer,Amount,Day,Note\n1,c1,5,2020-01-31,7\n2,c1,7,2020-02-01,n/a!\n")
    write_file("customers.csv", "Id,Region,Note\nc1,West,x\nc2,West,y\n")


@pytest.mark.parametrize("steps", RECIPES.values(), ids=RECIPES)
def test_each_error_is_reported_once_at_its_location(steps, cli):
    lines = (PRELUDE + "\n".join(map(str.strip, steps.splitlines()))).splitlines()
    write_file("job.recipe", "\n".join(lines))

    expected = [(number, word) for number, line in enumerate(lines, 1) for word in line.partition("#")[2].split()]

    stderr = cli("check", "job.recipe", status=1 if expected else 0).err

    locations = re.findall(r"^job\.recipe:(\d+):(\d+): ", stderr, re.MULTILINE)
    reported = [
        (int(line), re.match(r"[\w.?]*", lines[int(line) - 1][int(column) - 1 :])[0]) for line, column in locations
    ]
    assert reported == expected, stderr


@pytest.mark.parametrize(("last_step", "status"), [("", 0), ("Sort by Colour", 1)])
def test_nothing_is_saved_or_recorded(last_step, status, cli):
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE other (id)")
    saves = "Save as new/out.csv\nSave as kept.csv\nSave to the table orders in the database shop.db\n"
    write_file("job.recipe", f"{PRELUDE}{saves}Save the recipe as copy.recipe\n{last_step}")
    write_file("kept.csv", "mine\n")
    before = read_user_files()

    cli("check", "job.recipe", status=status)
    assert not Path(".ladle").exists()

    cli("do", "Load customers.csv as Earlier")
    stored = set(Path(".ladle").rglob("*.parquet"))
    cli("check", "job.recipe", status=status)
    assert read_user_files() == before
    assert not Path("new").exists()
    assert set(Path(".ladle").rglob("*.parquet")) == stored
    assert "Orders" not in cli("log").out


def test_check_applies_input_and_set_options(cli):
    write_file("job.recipe", "Load orders.csv as Orders\nSet the variable Minimum to 1\nFilter Amount > Minimum")
    cli("check", "job.recipe")
    cli("check", "job.recipe", "--set", "Minimum=much", status=1)
    stderr = cli("check", "job.recipe", "--input", "Orders=customers.csv", status=1).err
    assert "There is no column Amount" in stderr


def test_recipe_can_load_its_own_staged_output(cli):
    write_file("job.recipe", f"{PRELUDE}Save as between.csv\nLoad between.csv as Again\nSort by Amount")
    cli("check", "job.recipe")
    assert not Path("between.csv").exists()

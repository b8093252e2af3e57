"""Runs each recipe under recipes/ in a copy of its directory."""

import shutil
from pathlib import Path

import pytest

from ladle.cli.main import run_command
from support.files import REPOSITORY_ROOT

RECIPE_DIRECTORY = REPOSITORY_ROOT / "recipes"
EXPECTED_OUTPUTS = {
    "customer_merge": """\
Account,Company,City,Balance,Email,Review
1001,Northwind Trading Company,Leeds,"$1,250.00",orders@northwind.example,
1002,"Müller, Hans",Bonn,$310.50,hans@mueller.example,
1003,Riverside Storage Unit 12,York,$89.99,,
1004,Café Olé,Lyon,$0.00,hola@ole.example,
1005,"Reed, Stone & Co",Bath,$475.25,office@reedstone.example,Listed as Reed Stone and Co.
1006,Maple Dental,Leeds,$120.00,,
,Globex,,,sales@globex.example,
,Riverside Storage Unit 13,,,unit13@riverside.example,
""",
    "concatenate": """\
Order,Date,Customer,Zip,Amount
1001,2024-01-08,Harbour Books,02110,"$1,250.00"
1002,2024-01-23,Café Olé,10012,$310.50
1003,2024-02-06,"Reed, Stone & Co",07030,$89.99
1004,2024-02-27,Harbour Books,02110,"$2,040.00"
1005,2024-03-14,Maple Dental,05401,$475.25
1006,2024-04-02,Café Olé,10012,"$1,128.00"
""",
    "reconciliation": """\
Posted,Description,Amount,Entry,Payee,Booked,Status
2024-03-01,CHECK 1041,"($1,200.00)",J-101,Office rent,2024-02-27,matched
2024-03-04,CARD 7731 CLOUDHOST,($49.00),J-102,CloudHost,2024-03-03,matched
2024-03-04,CARD 7731 CLOUDHOST,($49.00),,,,bank only
2024-03-07,DEPOSIT HARBOUR BOOKS,"$2,040.00",J-103,Harbour Books,2024-03-06,matched
2024-03-12,CARD 7731 CITY PARKING,($12.50),J-104,City Parking,2024-03-11,matched
2024-03-14,CARD 7731 CITY PARKING,($12.50),J-105,City Parking,2024-03-14,matched
2024-03-15,CARD 7731 CITY PARKING,($12.50),,,,bank only
2024-03-19,ACH ALDER PAPER,($318.40),,,,bank only
2024-03-28,DEPOSIT MAPLE DENTAL,$475.25,J-107,Maple Dental,2024-03-26,matched
2024-03-29,MONTHLY FEE,($15.00),,,,bank only
,,($381.40),J-106,Alder Paper,2024-03-18,book only
,,($220.00),J-108,Brook Freight,2024-03-30,book only
,,($12.50),J-109,City Parking,2024-03-31,book only
""",
    "union": """\
Supplier,Since,Rating
Alder Paper,2019-04-01,4
Brook Freight,2021-09-15,5
Cedar Inks,2023-01-09,3.5
""",
    "column_union": """\
Day,Name,Extension,Desk
2024-06-03,Ann,014,Front
2024-06-04,Bo,027,Front
2024-06-05,Cy,031,Front
2024-06-06,Ann,014,Front
2024-06-07,Bo,027,Front
""",
    "horizontal_merge": """\
Time,Air,Core
09:00:00,178,
09:01:00,180,
09:02:00,181,21.5
09:03:00,180,24.0
09:04:00,179,28.5
""",
}


@pytest.mark.parametrize("recipe", sorted(RECIPE_DIRECTORY.glob("*/*.recipe")), ids=lambda recipe: recipe.stem)
def test_example_recipe_writes_expected_output(recipe, capfd):
    directory = Path(shutil.copytree(recipe.parent, "copy", ignore=shutil.ignore_patterns("out", ".ladle")))
    assert run_command(["run", str(directory / recipe.name)]) == 0, capfd.readouterr().err
    output_files = list((directory / "out").iterdir())
    assert output_files
    if recipe.stem in EXPECTED_OUTPUTS:
        assert [file.read_text("utf-8") for file in output_files] == [EXPECTED_OUTPUTS[recipe.stem]]

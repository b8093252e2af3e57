"""Writes the sample of the current format. Run it once, when the format gets a new number.

Usage: python tests/storage/formats/make.py OUTPUT_DIRECTORY
"""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).parents[2]))

from support.cli import LadleCli
from support.files import write_file
from support.load_strategies import force_load_strategy
from support.stored_names import collect_stored_names

EVERY_TYPE = """\
Id,Name,Zip,Big,Rate,Ratio,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing
1,"Größe, XL",007,12345678901234567890123,1.50,1.5e-07,"$1,200.50",12.5%,true,2020-01-31,2020-01-31 17:00:00.25,\
2020-01-31T17:00:00+01:00,09:30:00,
2,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,2020-02-29 00:00:00,2020-06-30T23:30:00Z,17:45:10,
3,,,,,,,,,,,,,
"""
EVERY_NOTATION = """\
Id;Name;Rate;Price;Share;Paid;Day;Seen;Zoned;Opens;Nothing
1;"Größe; XL";1,5;1.200,50 €;12,5%;TRUE;31/01/2020;31/1/20 5:00 PM;2020-01-31T17:00:00+01:00;09:30:00;
NA;NA;-2,25;(45,00 €);-50,0%;false;29/02/2020;29/2/68 12:00 AM;2020-06-30T23:30:00+00:00;17:45:10;
3;;;;;;;;;;
"""
SALES = """\
Umsatz im Mai

Id;Region;Tag;Betrag
1;Süd;13.05.2020;1.234,50
2;West;14.05.2020;10,00
2;West;14.05.2020;10,00
3;Süd;02.06.2020;0,25
"""
RECIPE = """\
Set the variable Floor to 5
Set the variable Label to "may"
Set the variable Since to 2020-05-13
Load the file notations.csv as Notations
Load the file types.csv as Types
Sort by Id descending
Load the file sales.csv as Sales with the encoding cp1252
Drop duplicates
Check that Id is unique
Keep the rows where Tag is after Since and Betrag is not missing
Create the column Large as Betrag > Floor
Create the column Running as the running total of Betrag for each Region
Concatenate Sales, version 1 and Sales, version 2 remove all duplicates
Union Sales, version 2 and Sales, version 2 as Twice
Compute the sum of Betrag as Total and the count of rows as Orders for each Region and call it Totals
Append the variable Label to Totals repeating all rows
Merge Totals and Sales, version 2 horizontally with an offset of 1, keeping all rows
Join Sales, version 2 and Types on Id
Keep the columns Id, Region, Price and Betrag
Pivot Region with the sum of Betrag for each Id and call it Wide
Unpivot all columns except Id into Region and Betrag
Compare Sales, version 2 with Sales, version 4 by Id
Rename the dataset Twice to Doubled
Save Totals as "totals_{Label}.csv"
"""
EVERY_FIELD_RECIPE = """\
Set the variable Root to "{root}"
Load the file "{{Root}}/sales.csv" as Absolute with the encoding cp1252
Load the file report.csv as Report separated by ";", with no header, skipping 1 row, skipping the last row, \
with Column2 as text, treating "none" as missing, keeping empty rows
Load the file report.csv as Cut skipping 1 row, stopping before the row that starts with "End", with all columns as text
Load the file budget.xlsx as Cells from the cells A1:B3
Load the files part_*.csv as Parts
Use Totals from the previous run
Save Totals as part_out.csv
Load the file part_out.csv as Reloaded
"""
REPORT = "Title\n1;007\n;\nnone;008\nEnd;x\n"


def add_remaining_fields(cli):
    """Add runs that set each stored field that the main recipe leaves at its default."""
    import pandas as pd

    from ladle import run

    write_file("report.csv", REPORT)
    write_file("part_1.csv", "n\n1\n")
    write_file("part_out.csv", "n\n2\n")
    pd.DataFrame({"a": [1, 2], "b": [3, 4]}).to_excel("budget.xlsx", index=False)
    cli.run_recipe(EVERY_FIELD_RECIPE.format(root=os.getcwd()), name="fields.recipe")
    cli.run_steps("Save the log as fields.yaml", "Save Types from run 1 as types.parquet")
    run("Use Frame", datasets={"Frame": pd.DataFrame({"n": [1, 2]})}, workspace="workspace")


@force_load_strategy("fast_path")  # So that files this small are stored as CSV-backed tables.
def main():
    directory = Path(sys.argv[1])
    directory.mkdir()
    os.chdir(directory)
    os.environ["LADLE_WORKSPACE"] = "workspace"
    cli = LadleCli()
    write_file("notations.csv", EVERY_NOTATION)
    write_file("types.csv", EVERY_TYPE)
    Path("sales.csv").write_bytes(SALES.replace("\n", "\r\n").encode("cp1252"))
    write_file("totals_may.csv", "typed by hand\n")
    cli.run_recipe(RECIPE)
    cli.run_steps("Save the log as log.yaml")
    cli("clean")  # So that the first run's versions have to be computed again, and the later ones are stored.
    add_remaining_fields(cli)
    cli.run_steps("--new", "Use Types", "Keep the first 2 rows", "Change step 2 to Keep the last 2 rows")
    cli.run_steps("Create the column Twice as Price * 2", "Undo", "Preview Keep the first 1 row")
    versions = {}
    for run in range(1, 8):
        for version in (
            step["makes"] for step in yaml.safe_load(cli("log", run, "--yaml").out)["steps"] if "makes" in step
        ):
            reference = f"{version['dataset']}, version {version['version']} from run {run}"
            versions[reference] = cli.show_csv(reference).splitlines()
    write_file("versions.yaml", yaml.safe_dump(versions, allow_unicode=True, sort_keys=False, width=1000))
    write_file("field_names.yaml", yaml.safe_dump(sorted(collect_stored_names())))
    with closing(sqlite3.connect("workspace/catalog.sqlite")) as catalog:
        catalog.execute("VACUUM")
    shutil.rmtree("workspace/scratch")
    for name in ("workspace/.gitignore", "workspace/lock", "totals_may.csv"):
        os.remove(name)


if __name__ == "__main__":
    main()

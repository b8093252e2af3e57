"""Writes the sample of format 1 that uses every step whose meaning was later corrected, on a small and a large table.

Usage: python tests/storage/formats/make_corrections.py FORMAT_1_LADLE_EXECUTABLE OUTPUT_DIRECTORY
"""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import polars as pl
import yaml

PEOPLE = """\
Email,Name,Score,Entered,Net,Tax,Tags
,Ann\u200b,5,2024-01-09,1.50,0.50,a;b
bo@x, Bo,5,2024-01-02,2.50,,c
,Cy,7,2024-01-20,10.00,1.00,d;e
bo@x,Di,3,2024-01-01,4.25,0.75,f;g
"""
LARGE_REPETITIONS = 10_000  # Too many cells to be stored or fingerprinted, and periodic so that the files are tiny.
STEPS = (
    "Drop duplicates by Email",
    "Keep only the duplicates by Email",
    "Trim all columns",
    "Create the column Clean as trim(Name)",
    "Create the column Place as the rank of Score in order of Entered",
    "Create the column Third as round(Score / 2, 2)",
    'Create the column Label as round(Net / 3, 1) & "!"',
    "Create the column Gross as Net + coalesce(Tax, 0)",
    "Create the column Running as the running total of Net",
    "Compute the sum of Net as Total for each Email",
    'Split Tags by ";" into rows and columns',
    'Split Name by "o" into rows',
    'Split Name by "o" into columns',
)
LAST_STEPS = (
    "Use Small, version 1",
    'Set Name to "a variable"',
    "Save to the table people in the database shop.db replacing it",
    "Use Large, version 1",
    "Create the column Half as round(Score / 2, 0)",
    "Keep the rows where Half > 2",
    "Save the log as log.yaml",
)


def main():
    executable, directory = Path(sys.argv[1]).absolute(), Path(sys.argv[2])
    directory.mkdir()
    os.chdir(directory)

    def run_ladle(*arguments):
        command = [executable, *arguments, "--workspace", "workspace"]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout

    Path("people.csv").write_text(PEOPLE, "utf-8")
    run_ladle("do", "Load people.csv", "Save as large.parquet")
    footer = {"ladle.types": pl.read_parquet_metadata("large.parquet")["ladle.types"]}
    large = pl.concat([pl.read_parquet("large.parquet")] * LARGE_REPETITIONS, rechunk=True)
    large.write_parquet("large.parquet", metadata=footer)
    shutil.rmtree("workspace")
    lines = ["Load people.csv as Small", "Load large.parquet as Large"]
    for name in ("Small", "Large"):
        for step in STEPS:
            lines += [f"Use {name}, version 1", step]
    Path("main.recipe").write_text("\n".join([*lines, *LAST_STEPS, ""]))
    run_ladle("run", "main.recipe")
    run_ladle("do", "Use Small, version 1", "Keep the first 3 rows", "Preview Drop duplicates by Email")
    run_ladle("clean")  # So that every computed version has to be computed again.
    versions = [step["makes"] for step in yaml.safe_load(run_ladle("log", "--yaml"))["steps"] if "makes" in step]
    references = [f"{version['dataset']}, version {version['version']} from run 1" for version in versions]
    hashes = {
        reference: sha256(run_ladle("show", reference, "--format", "csv")).hexdigest() for reference in references
    }
    Path("csv_hashes.yaml").write_text(yaml.safe_dump(hashes, sort_keys=False))
    with closing(sqlite3.connect("workspace/catalog.sqlite")) as catalog:
        catalog.execute("VACUUM")
    shutil.rmtree("workspace/scratch")
    for name in ("workspace/.gitignore", "workspace/lock", "shop.db"):
        os.remove(name)


if __name__ == "__main__":
    main()

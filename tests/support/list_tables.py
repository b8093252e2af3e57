"""Runs recipes on tables given as lists of rows of text. The first row is the header."""

import csv
from pathlib import Path

from ladle.api import run


def write_tables(**tables):
    """Write each of `tables` to a CSV file, and return the steps that load them under their names."""
    for name, rows in tables.items():
        with Path(f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return "".join(
        f"Load {name}.csv as {name} with a header, keeping empty rows, keeping total rows\n" for name in tables
    )


def run_on_tables(steps, **tables):
    """Load `tables` and run `steps`. Return the saved rows, header first, and the notes."""
    result = run(f"{write_tables(**tables)}{steps}\nSave as out.csv")
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        return [row or [""] for row in csv.reader(file)], "\n".join(result.notes)


def parse_table(text):
    """Parse CSV `text` with ` / ` between its lines, such as `a,b / 1,2`."""
    return list(csv.reader(line.strip() for line in text.split(" / ")))

"""Runs recipes through the Python API. An inline table is CSV text with `|` between its lines."""

import csv
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
import pytest

import ladle
from support.files import read_user_files, write_file


class CsvResult(NamedTuple):
    text: str  # As an inline table.
    notes: str
    run: ladle.Run

    def get_column(self, name):
        return [row[name] for row in csv.DictReader(self.text.split("|"), restval="")]


class TypedResult(NamedTuple):
    columns: dict  # Lists of Python values, by name.
    types: dict
    notes: str

    @property
    def rows(self):
        return list(zip(*self.columns.values(), strict=True))


def run_steps(steps, a, **other_tables):
    """Load the inline tables, with `a` as the current dataset A. Run `steps`, and return the saved result."""
    tables = other_tables | {"A": a}
    for name, text in tables.items():
        write_file(f"{name}.csv", text.replace("|", "\n") + "\n")
    loads = "".join(
        f"Load {name}.csv as {name} with decimal points, keeping empty rows, keeping total rows\n" for name in tables
    )
    run = ladle.run(f"{loads}{steps}\nSave as out.csv with formulas unguarded")
    text = Path("out.csv").read_text("utf-8").removesuffix("\n").replace("\n", "|")
    return CsvResult(text, "\n".join(run.notes), run)


def evaluate_formula(formula, table):
    """Return the saved value of `formula` in each row of the inline `table`."""
    return run_steps(f"Create the column result as {formula}", table).get_column("result")


def run_recipe(recipe):
    """Run `recipe`, and return its last dataset as Python values."""
    run = ladle.run(f"{recipe}\nSave as seen.parquet")
    return TypedResult(pq.read_table("seen.parquet").to_pydict(), run.types(list(run)[-1]), "\n".join(run.notes))


def capture_step_error(steps, a, **other_tables):
    """Return the `LadleError` that `run_steps` must raise."""
    with pytest.raises(ladle.LadleError) as caught:
        run_steps(steps, a, **other_tables)
    return caught.value


def capture_recipe_error(recipe):
    """Return the `LadleError` that `recipe` must raise, and assert that it changed no file."""
    files_before = read_user_files()
    with pytest.raises(ladle.LadleError) as caught:
        ladle.run(recipe)
    assert read_user_files() == files_before
    return caught.value


def get_message(error):
    """Return the cause and hints of `error`, without the source excerpt."""
    return "\n".join([error.cause, *error.hints])

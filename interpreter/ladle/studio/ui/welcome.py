"""The first screen, which shows how to start a recipe."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from ladle.studio.ui.dialogs import add_button
from ladle.studio.ui.file_picker import add_entry_button, list_entries

_MAX_LISTED_FILES = 6
EXAMPLE_RECIPE = """# Click a line to see the data after it. Change anything: nothing is saved until you press Run.
Create the dataset Sales:
  Region,Product,Units,Price
  West,Tea,12,$3.50
  East,Coffee,30,$4.20
  West,Coffee,18,$4.20
  North,Tea,,$3.50
  East,Cocoa,7,$3.90
Drop the rows where Units is missing
Create the column Amount = Units * Price
Plot Amount by Region
Sort by Amount descending"""


def add_welcome(
    directory: Path, add_sentence: Callable[[str | Path], Any], open_file_picker: Callable[[], Any]
) -> None:
    """`add_sentence` takes the text to add to the recipe, or a file to load."""
    with ui.element().classes("welcome"):
        ui.label("Start with a table").classes("welcome-title").props("role=heading aria-level=1")
        with ui.element().classes("drop-zone"):
            ui.icon("upload_file", size="36px")
            ui.label("Drop a CSV, Excel, JSON or Parquet file anywhere on this page")
            with ui.element().classes("button-row"):
                add_button("Choose a file", open_file_picker, is_primary=True)
                add_button("Try an example", partial(add_sentence, EXAMPLE_RECIPE))
        if files := list_entries(directory)[1][:_MAX_LISTED_FILES]:
            ui.label("Or load one from here:").classes("muted")
            with ui.element().classes("button-row"):
                for path in files:
                    add_entry_button(path.name, "table_chart", partial(add_sentence, path))
        ui.label("Then write one step on each line. The data follows as you type:").classes("muted")
        ui.label("Keep the rows where Amount > 100\nSort by Amount descending\nSave as large.xlsx").classes("sample")
        ui.label("Nothing is saved until you press Run. Type Help on a line to list every step.").classes("muted")

"""Lists the files near the recipe, so that one can be loaded where it is."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import ui

from ladle.studio.ui.dialogs import add_button, open_dialog

_DATA_SUFFIXES = ".csv .tsv .txt .gz .zip .xlsx .xlsm .xls .xlsb .ods .json .jsonl .ndjson .parquet .pq"
_MAX_LISTED_ENTRIES = 300


def list_entries(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the visible subdirectories of `directory`, and its files that are likely to hold data."""
    with suppress(OSError):
        paths = [path for path in directory.iterdir() if not path.name.startswith((".", "~$"))]
        paths = sorted((path for path in paths if path.name.isprintable()), key=lambda path: path.name.casefold())
        suffixes = _DATA_SUFFIXES.split()
        files = [path for path in paths if path.suffix.lower() in suffixes and path.is_file()]
        return [path for path in paths if path.is_dir()], files
    return [], []


def add_entry_button(text: str, icon: str, action: Callable[[], Any]) -> None:
    add_button(text, action, icon=icon).props("align=left").classes("list-button")


async def pick_file(start_directory: Path, choose_elsewhere: Callable[[], None]) -> Path | None:
    """Return the chosen file, or None. `choose_elsewhere` opens the browser's own dialog."""

    def show_directory(directory: Path) -> None:
        subdirectories, files = list_entries(directory)
        with listing.clear():
            ui.label(str(directory)).classes("muted")
            for path in files[:_MAX_LISTED_ENTRIES]:
                add_entry_button(path.name, "table_chart", partial(dialog.submit, path))
            if len(files) > _MAX_LISTED_ENTRIES:
                ui.label("There are more files: type the name in the recipe.").classes("muted")
            for path in subdirectories[:_MAX_LISTED_ENTRIES]:
                add_entry_button(path.name, "folder", partial(show_directory, path))
            if directory.parent != directory:
                add_entry_button("Up one level", "arrow_upward", partial(show_directory, directory.parent))

    with open_dialog("Add a file") as dialog:
        listing = ui.element().classes("file-list")
        with ui.element().classes("dialog-actions"):
            add_button("Copy a file from elsewhere…", choose_elsewhere).on_click(dialog.close)
    show_directory(start_directory)
    chosen_path: Path | None = await dialog
    return chosen_path

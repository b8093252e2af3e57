"""Whole jobs in headless Chromium. Each checks the recipe and the files that result."""

import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from support.files import read_data_rows, read_file, read_user_files, write_file, write_numbers
from support.studio import TIMEOUT_SECONDS

expect = pytest.importorskip("playwright.sync_api").expect

SALES = "Id,Region,Units,Note\n1,West,12,a\n2,East,30,\n3,West,18,b\n4,North,,c\n"


def test_first_job_by_keyboard(start_server, open_tab, cli):
    write_file("sales.csv", SALES)
    tab = open_tab(start_server())
    page, keyboard = tab.page, tab.page.keyboard
    tab.wait_for_text("Start with a table")
    keyboard.insert_text("Load the file sal")
    tab.wait_for_text("sales.csv", ".cm-tooltip-autocomplete:not(.cm-tooltip-autocomplete-disabled)")
    keyboard.press("Tab")
    tab.wait_for_column(0, ["1", "2", "3", "4"])
    expect(page.locator(".column-header").nth(2)).to_contain_text("Unitsinteger1 missing")
    keyboard.insert_text("\nonly west rows")
    tab.wait_for_text('Read as: Keep the rows where Region is "West"')
    tab.wait_for_column(0, ["1", "3"])
    expect(page.locator(".cm-line").nth(1)).to_have_attribute("data-count", "2 rows")

    keyboard.insert_text("\nSort by Untis descending  # largest first")
    expect(page.locator(".error-span")).to_have_text("Untis")
    tab.wait_for_text("last good result")
    tab.wait_for_column(0, ["1", "3"])
    keyboard.press("Alt+Enter")
    keyboard.press("Enter")
    tab.wait_for_column(0, ["3", "1"])

    keyboard.insert_text("\nSave as out/west.csv\nSave to the table west of the database out.db")
    expect(page.locator(".step-notes", has_text="Run will save")).to_have_count(2)
    assert {path.name for path in Path().iterdir()} - {"untitled.recipe.unsaved"} == {"sales.csv"}
    keyboard.press("Control+Enter")
    tab.wait_for_text("Run 1 is recorded, with 5 steps")
    assert read_file("untitled.recipe").split("\n")[:3] == [
        "Load the file sales.csv",
        "only west rows",
        "Sort by Units descending  # largest first",
    ]
    assert read_data_rows("out/west.csv") == ["3,West,18,b", "1,West,12,a"]
    with closing(sqlite3.connect("out.db")) as database:
        assert database.execute("SELECT Id FROM west").fetchall() == [(3,), (1,)]
    assert len(cli.list_sentences()) == 5

    page.get_by_role("columnheader", name="Units").focus()
    keyboard.press("Enter")
    page.get_by_role("menu").wait_for()
    expect(page.get_by_role("menu")).to_be_focused()
    keyboard.press("ArrowDown")
    keyboard.press("Enter")
    tab.wait_for_column(0, ["1", "3"])


def test_dropped_file_and_column_menus_write_sentences(start_server, open_tab):
    write_file("main.recipe", "# Orders by day\n")
    tab = open_tab(start_server("main.recipe"))
    page = tab.page
    transfer = page.evaluate_handle(
        "(text) => { const data = new DataTransfer();"
        " data.items.add(new File([text], 'my orders.csv')); return data; }",
        "Day,Units,Note\n01/02/2024,5,x\n03/04/2024,20,y\n05/06/2024,30,z\n",
    )
    tab.editor.dispatch_event("drop", {"dataTransfer": transfer})
    page.locator(".error-box.question").get_by_role("button", name="day/month/year").click()
    tab.wait_for_column(0, ["2024-02-01", "2024-04-03", "2024-06-05"])
    tab.append_text("Save as result.csv  # for the shop")
    tab.wait_for_text("Run will save")
    tab.choose_column_action("Units", "Sort descending")
    tab.wait_for_column(1, ["30", "20", "5"])
    tab.choose_column_action("Units", "Filter…")
    tab.dialog.get_by_role("radio", name=">", exact=True).click()
    tab.dialog.get_by_label("Value").fill("10")
    tab.choose_button("Filter")
    tab.wait_for_column(1, ["30", "20"])
    tab.choose_column_action("Units", "Rename…")
    tab.dialog.get_by_label("New name").fill("Units sold")
    tab.choose_button("Rename")
    tab.choose_column_action("Units sold", "Convert…")
    tab.choose_button("text")
    expect(page.locator(".column-header.changed")).to_contain_text("Units soldtextconverted")
    tab.choose_column_action("Note", "Drop the column")
    tab.wait_for_text("2 rows, 2 columns")
    tab.run_recipe()
    assert read_file("result.csv") == "Day,Units sold\n2024-06-05,30\n2024-04-03,20\n"
    comment, load, *steps = read_file("main.recipe").splitlines()
    assert comment == "# Orders by day"
    assert load == 'Load the file "my orders.csv" with dates as day/month/year'
    assert steps == [
        "Sort by Units descending",
        "Keep the rows where Units > 10",
        "Rename the column Units to [Units sold]",
        "Convert the column [Units sold] to text",
        "Drop the column Note",
        "Save as result.csv  # for the shop",
    ]


def test_dialogs_take_typing_and_undo_works_from_the_grid(start_server, open_tab):
    write_file("sales.csv", SALES)
    write_file("main.recipe", "Load sales.csv\n")
    tab = open_tab(start_server())
    page, keyboard = tab.page, tab.page.keyboard
    for action in ["Rename…", "Filter…"] * 3:
        keyboard.press("Escape")
        expect(tab.dialog).to_have_count(0)
        tab.choose_column_action("Units", action)
        expect(page.get_by_role("menu")).to_have_count(0)
        expect(tab.dialog.get_by_role("textbox")).to_be_focused()
    keyboard.type("12x\n")
    expect(tab.dialog).to_contain_text("Type a number")
    keyboard.press("Backspace")
    keyboard.press("Enter")
    tab.wait_for_column(0, ["1"])
    page.get_by_role("gridcell", name="West").click()
    keyboard.press("Control+z")
    expect(tab.editor).not_to_contain_text("Keep")
    tab.wait_for_column(0, ["1", "2", "3", "4"])
    keyboard.press("Control+Shift+Z")
    tab.wait_for_line("Keep the rows where Units is 12")


def test_pivot_takes_the_displayed_data(start_server, open_tab, cli):
    write_file("sales.csv", "Region,Units\nWest,12\nEast,30\nWest,18\n")
    write_numbers("n.csv", 1)
    write_file("main.recipe", "Load sales.csv\n" + "Drop duplicates\n" * 25 + "Load n.csv\nSave as out.csv\n")
    tab = open_tab(start_server())
    tab.wait_for_text("Run will save")
    expect(tab.page.locator(".cm-activeLine")).to_be_in_viewport()
    tab.editor.press("Control+Home")
    tab.wait_for_column(1, ["12", "30", "18"])
    tab.choose_button("Combine")
    tab.page.get_by_role("menuitem", name="Pivot… Makes a column of each value").click()
    tab.choose_button("Apply")
    tab.wait_for_line("Pivot Region")
    tab.run_recipe()
    assert cli.show_data_rows() == ["30,30"]
    assert read_data_rows("out.csv") == ["1"]


def test_edits_survive_a_crash(start_server, open_tab):
    write_file("older.recipe", "# Older\n")
    server = start_server("new.recipe")
    tab = open_tab(server)
    tab.append_text("# Before the crash")
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not Path("new.recipe.unsaved").exists():
        assert time.monotonic() < deadline
        time.sleep(0.1)
    server.stop(signal.SIGKILL)
    expect(tab.page.locator('#popup[aria-hidden="false"]')).to_contain_text("editing is off")
    tab.append_text(" and after it")
    expect(tab.editor).to_have_text("# Before the crash")
    tab = open_tab(start_server())
    expect(tab.page).to_have_title("new.recipe · Ladle")
    expect(tab.editor).to_have_text("# Before the crash")


def test_graph_starts_and_edits_a_wizard(start_server, open_tab, cli):
    write_file("north.csv", "Id,Units\n1,5\n2,6\n")
    write_file("south.csv", "Id,Units,Note\n2,6,x\n")
    write_file("none.csv", "Id,Units\n")
    write_file("main.recipe", "Load north.csv  # first\nLoad none.csv\n")
    tab = open_tab(start_server())
    page, dialog = tab.page, tab.dialog
    tab.choose_button("Add a file")
    dialog.get_by_role("button", name="south.csv").click()
    tab.wait_for_column(2, ["x"])
    page.get_by_role("tab", name="Graph").click()
    page.get_by_role("checkbox", name="Select south").click()
    page.get_by_role("checkbox", name="Select north").click()
    tab.choose_button("Concatenate")
    expect(dialog.get_by_role("checkbox", name="none [Empty Dataset]")).not_to_be_checked()
    expect(dialog.locator(".wizard-preview")).to_contain_text("3 rows, 3 columns")
    dialog.get_by_role("radio", name="same they").check()
    expect(dialog.locator(".error-box")).to_contain_text("Note")
    expect(dialog.get_by_role("button", name="Apply")).to_be_disabled()
    dialog.get_by_role("radio", name="shared").check()
    dialog.get_by_role("textbox", name="Name").fill("Both")
    expect(dialog.locator(".wizard-preview")).to_contain_text("Both, version 1: 3 rows, 2 columns")
    tab.choose_button("Apply")

    tab.choose_button("Both, version 1")
    page.get_by_role("menuitem", name="Edit settings").click()
    expect(dialog.get_by_role("radio", name="shared")).to_be_checked()
    dialog.get_by_role("radio", name="remove").check()
    tab.choose_button("Apply")
    tab.wait_for_text("remove all duplicates", ".node-sentence")
    tab.choose_button("Both, version 1")
    page.get_by_role("menuitem", name="Rename").click()
    dialog.get_by_label("New name").fill("All units")
    tab.choose_button("Rename")
    tab.wait_for_text("All units, version 1", ".graph")
    tab.run_recipe()
    assert cli.show_data_rows("All units") == ["2,6", "1,5"]
    lines = read_file("main.recipe").splitlines()
    assert (len(lines), lines[0]) == (4, "Load north.csv  # first")


def test_history_explanation_and_plot(start_server, open_tab, cli):
    write_file("sales.csv", SALES)
    cli.run_recipe("Load sales.csv\nKeep the rows where Units > 15\nCreate Double as Units * 2\n")
    write_file("sales.csv", SALES.replace("30", "31"))
    tab = open_tab(start_server())
    page = tab.page
    tab.wait_for_column(4, ["62", "36"])
    expect(page.locator(".column-header.changed")).to_contain_text("Doubleintegernew")
    page.locator(".ag-cell", has_text="62").dblclick()
    expect(tab.dialog).to_contain_text("Units = 31")
    expect(tab.dialog.locator("tbody tr")).to_have_text(["sales.csv32East31(missing)"])
    tab.choose_button("Close")
    page.get_by_role("tab", name="History").click()
    page.locator("button.history-step").last.click()
    tab.wait_for_column(4, ["60", "36"])
    page.locator(".ag-cell", has_text="60").click()
    tab.choose_button("Explain")
    expect(tab.dialog).to_contain_text("Units = 30")
    tab.choose_button("Close")
    tab.choose_button("Back to the recipe")
    tab.wait_for_column(4, ["62", "36"])
    tab.append_text('Fill missing values in Note with "none"')
    expect(page.locator(".column-header.changed")).to_contain_text("Notetextchanged")
    tab.append_text("\nPlot Double by Region and save it as plot.svg")
    page.wait_for_function("() => document.querySelector('img.plot')?.naturalWidth > 100")
    assert not Path("plot.svg").exists()


def test_second_tab_outside_edit_and_restart(start_server, open_tab):
    write_numbers("n.csv", 1, 2, 3)
    write_file("main.recipe", "Load n.csv\r\n")
    server = start_server()
    first, second = open_tab(server), open_tab(server)
    write_file("main.recipe", "# From another editor\r\nLoad n.csv\r\n")
    first.wait_for_line("From another editor")
    second.wait_for_line("From another editor")
    second.append_text("Keep the rows where n > 1")
    first.wait_for_line("n > 1")

    outside_text = "Load n.csv\r\nSort by n descending\r\n"
    write_file("main.recipe", outside_text)
    first.choose_button("Run")
    first.wait_for_text("so it was not saved")
    assert read_file("main.recipe") == outside_text
    first.choose_button("Keep mine as a copy")
    second.wait_for_line("Sort by n descending")
    assert read_file("main-2.recipe") == "# From another editor\r\nLoad n.csv\r\nKeep the rows where n > 1"

    second.append_text("Save as out.csv")
    first.wait_for_line("Save as out.csv")
    assert "unsaved edits" in server.stop()
    assert read_file("main.recipe") == outside_text
    restarted_server = start_server("main.recipe", "--port", str(server.port))
    assert restarted_server.url != server.url
    tab = open_tab(restarted_server)
    tab.run_recipe()
    assert read_file("main.recipe") == outside_text + "Save as out.csv"
    assert read_data_rows("out.csv") == ["3", "2", "1"]
    assert sorted(read_user_files()) == ["main-2.recipe", "main.recipe", "n.csv", "out.csv"]


def test_data_and_names_stay_text(start_server, open_tab):
    markup = "<img src=x onerror=injected=1>{{7*7}}${injected=1}`"
    write_file("data.csv", f"{markup},n\n</script>{markup},1\n")
    write_file("<b>.recipe", f"# </script>{markup}\nLoad data.csv as [{markup}]\n")
    tab = open_tab(start_server())
    page = tab.page
    tab.wait_for_column(0, [f"</script>{markup}"])
    expect(page.locator(".column-name").first).to_have_text(markup)
    expect(page).to_have_title("<b>.recipe · Ladle")
    page.locator('.ag-cell[col-id="column-0"]').dblclick()
    expect(tab.dialog.locator("td").nth(2)).to_have_text(f"</script>{markup}")
    tab.choose_button("Close")
    tab.choose_button("Combine")
    page.get_by_role("menuitem", name="Horizontal merge").click()
    expect(tab.dialog.locator("th").nth(1)).to_contain_text(markup)
    tab.choose_button("Cancel")
    tab.run_recipe()
    page.get_by_role("tab", name="Graph").click()
    tab.wait_for_text(markup, ".node-name")
    page.get_by_role("tab", name="History").click()
    tab.wait_for_text(markup, ".history-sentence")
    tab.append_text("Sort by Absent")
    tab.wait_for_text(markup, ".error-box")
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("window.injected") is None


def test_long_table_scrolls_and_slow_run_is_cancelled(start_server, open_tab, cli):
    pl.select(n=pl.int_range(1, 2_000_001)).write_csv("n.csv")
    write_file("main.recipe", "Load n.csv\nSave as out.csv\n")
    tab = open_tab(start_server())
    page = tab.page
    page.locator('.ag-cell[col-id="column-0"]').first.click()
    page.keyboard.press("Control+End")
    page.locator('.ag-cell[col-id="column-0"]').get_by_text("2000000", exact=True).wait_for()

    slow_steps = "".join(f"Create Code as concat(n, {index})\n" for index in range(2_000))
    write_file("main.recipe", "Load n.csv\nSave as out.csv\n" + slow_steps)
    tab.wait_for_text("Create Code", ".progress")
    tab.choose_button("Cancel")
    tab.wait_for_text("The preview was cancelled")
    expect(page.locator(".progress")).to_be_hidden()
    tab.choose_button("Run")
    tab.wait_for_text("Create Code", ".progress")
    tab.choose_button("Cancel")
    tab.wait_for_text("The run was cancelled")
    assert sorted(read_user_files()) == ["main.recipe", "n.csv"]
    tab.editor.press("Control+a")
    page.keyboard.insert_text("Load n.csv\nKeep the last 2 rows")
    tab.wait_for_column(0, ["1999999", "2000000"])
    tab.run_recipe(expected_run_number=1)
    assert cli.show_data_rows() == ["1999999", "2000000"]

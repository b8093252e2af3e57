"""The REPL, driven through a pseudo-terminal."""

import sqlite3
import time
from contextlib import closing
from importlib.util import find_spec

from ladle.authoring.preload import PRELOADED_MODULES
from support.files import read_file, write_file
from support.terminal import BACKSPACE, CTRL_C, CTRL_D, CTRL_U, DOWN, UP, wrap_as_paste


def test_session_continues_after_errors(start_repl, input_files):
    terminal = start_repl()
    assert "Load the file sales.csv" in terminal.text
    screen = terminal.enter_sentence("Load a.csv as Sales")
    assert "Sales, version 1: 3 rows, 2 columns" in screen
    assert ["2", "2", "20"] in [line.split() for line in screen.splitlines()]
    assert terminal.cursor_line == "Sales>"
    assert "Did you mean: Keep the rows where Id > 1" in terminal.enter_sentence("Kep the rows where Id > 1")
    assert "There is no column Idd" in terminal.enter_sentence("Keep the rows where Idd > 1")
    assert "Sales, version 2: 2 rows" in terminal.enter_sentence("Keep the rows where Id > 1")
    assert "Unit Price" not in terminal.enter_sentence("Save as out.csv")
    assert terminal.exit() == 0
    assert read_file("out.csv") == "Id,Unit Price\n2,20\n3,30\n"
    assert b"\x1b[6n" not in terminal.raw_output  # A cursor position request.


def test_help_and_syntax_errors_create_no_workspace(start_repl, working_directory):
    terminal = start_repl()
    assert "Concatenate" in terminal.enter_sentence("Help")
    assert "No step starts with" in terminal.enter_sentence("Hullo there")
    assert "no datasets to combine" in terminal.enter_sentence("Union")
    assert terminal.exit(CTRL_D) == 0
    assert list(working_directory.iterdir()) == []


def test_tab_completes_keywords_paths_and_columns(start_repl, input_files):
    terminal = start_repl()
    terminal.send_keys("loa\ta.\t")
    terminal.wait_for_cursor_line("ladle> Load a.csv")
    terminal.enter_sentence("")
    terminal.send_keys("Sort by ")
    terminal.wait_for_text("[Unit Price]")
    terminal.send_keys("\t\t")
    terminal.wait_for_text("integer · Tab or arrows move")
    terminal.send_keys("\rdesc\t")
    terminal.wait_for_cursor_line("a> Sort by [Unit Price] descending")
    colours = {
        word: terminal.screen.buffer[terminal.screen.cursor.y][terminal.cursor_line.index(word)].fg
        for word in ("Sort", "Unit", "descending")
    }
    assert colours["Sort"] == colours["descending"] != colours["Unit"]
    assert "a, version 2" in terminal.enter_sentence("")


def test_multiline_statements_can_be_typed_or_pasted(start_repl, input_files, cli):
    cli.run_steps("Load a.csv", "Load b.csv")
    terminal = start_repl()
    assert "carrying on run 1" in terminal.text
    terminal.send_keys("Concatenate:\rDatasets: a and b\r")
    terminal.wait_for_text("Enter on an empty line runs it")
    assert "a_Concatenate, version 1: 4 rows" in terminal.enter_sentence("Duplicates: remove\r")
    recipe = "# Both\r\nUnion:\r\n  Left: a\r\n  Right: b\r\n\r\nSort by Id\r\n  descending\r\n"
    assert "a_Union, version 2: 5 rows" in terminal.enter_sentence(wrap_as_paste(recipe))
    assert "a_Union, version 3: 2 rows" in terminal.enter_sentence("Keep the rows\r  where Id = 3")
    assert cli.show_csv() == "Id,Unit Price\n3,30\n3,30\n"


def test_pasted_recipe_stops_at_first_error(start_repl, input_files, working_directory):
    terminal = start_repl()
    screen = terminal.enter_sentence(wrap_as_paste("Load a.csv\nKeep the rows where Idd > 1\nSave as out.csv"))
    assert "input:2:21" in screen
    assert "Not run: 1 later sentence" in screen
    assert not (working_directory / "out.csv").exists()
    terminal.send_keys(UP)
    terminal.wait_for_text("a> Keep the rows where Idd > 1\n … Save as out.csv")


def test_history_persists_without_passwords(start_repl, input_files, working_directory):
    terminal = start_repl()
    screen = terminal.enter_sentence("Lod the table t from the database postgresql://me:hunter2@db.invalid/shop")
    assert "hunter2" not in screen
    terminal.enter_sentence("Load a.csv")
    terminal.exit()
    assert [path for path in working_directory.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
    terminal = start_repl("--new")
    terminal.send_keys(UP * 2)
    terminal.wait_for_cursor_line("ladle> Load a.csv")
    terminal.send_keys(UP)
    terminal.wait_for_cursor_line("ladle> Lod the table t from the database postgresql://me@db.invalid/shop")


def test_ctrl_c_interrupts_the_step_but_not_the_repl(start_repl, input_files, cli):
    cli.run_steps("Load a.csv")
    terminal = start_repl()
    terminal.submit_keys("Half a sente" + CTRL_C)
    terminal.send_keys(wrap_as_paste("\n".join(f"Create Id as Id + {number}" for number in range(2_000))) + "\r")
    terminal.wait_until(lambda: b"a, version 3:" in terminal.raw_output)
    assert "Stopped." in terminal.submit_keys(CTRL_C)
    assert "1 row," in terminal.enter_sentence("Keep the first 1 row")
    assert terminal.exit() == 0


def test_ctrl_c_during_a_commit_stops_the_pasted_steps_after_it(start_repl, input_files, cli, working_directory):
    cli.run_steps("Load a.csv")
    terminal = start_repl()
    terminal.enter_sentence("Sort by Id")
    with closing(sqlite3.connect(".ladle/catalog.sqlite", autocommit=True)) as catalog:
        catalog.execute("BEGIN IMMEDIATE")  # The commit waits for this lock.
        terminal.send_keys(wrap_as_paste("Save as first.csv\nSave as second.csv") + "\r")
        terminal.wait_until(lambda: any(path.stat().st_size for path in working_directory.glob("*.ladle-tmp")))
        time.sleep(0.3)
        terminal.send_keys(CTRL_C)
        time.sleep(0.3)
    terminal.wait_for_text("Stopped")
    assert not (working_directory / "second.csv").exists()


def test_ambiguous_load_asks_for_a_clause(start_repl, input_files, cli):
    terminal = start_repl()
    assert "01/02/2020" in terminal.enter_sentence('Load "my days.csv" as Days. # From the bank')
    terminal.send_keys("\r")
    terminal.wait_for_text("Choose one with")
    assert "Cancelled" in terminal.submit_keys(CTRL_C)
    terminal.enter_sentence(UP)
    screen = terminal.submit_keys(DOWN * 2 + "\r")
    assert 'Load "my days.csv" as Days with dates as month/day/year.' in screen
    assert cli.show_csv() == "Day\n2020-01-02\n2020-03-04\n"


def test_edit_step_prefills_sentence_with_rebased_paths(start_repl, input_files, cli):
    write_file("job/job.recipe", "Load ../a.csv as A\nKeep the rows where Id > 1\nSort by Id descending")
    cli("run", "job/job.recipe")
    terminal = start_repl()
    assert "There is no step 9" in terminal.enter_sentence("Edit step 9")
    terminal.enter_sentence("Edit step 1")
    assert terminal.cursor_line == "A> Change step 1 to Load the file a.csv as A"
    terminal.enter_sentence(CTRL_U + "Edit step 2")
    assert "This is now run 2" in terminal.enter_sentence(BACKSPACE + "2")
    assert cli.show_csv() == "Id,Unit Price\n3,30\n"


def test_control_characters_in_names_are_escaped(start_repl):
    write_file("odd\x1b]0;title\x07.csv", "Na\x1b[31mme\n1\n")
    terminal = start_repl()
    terminal.enter_sentence("Load odd\t")
    terminal.send_keys("Sort by ")
    terminal.wait_for_text("[Na\\x1b[31mme]")
    terminal.enter_sentence(CTRL_U + "Horizontal merge")
    for _ in range(6):
        screen = terminal.submit_keys()
    assert "Apply this step?" in screen
    assert b"\x1b]0;" not in terminal.raw_output
    assert b"Na\x1b[31m" not in terminal.raw_output


def test_preloaded_modules_exist():
    assert [name for name in PRELOADED_MODULES if not find_spec(name)] == []


def test_dumb_terminal_gets_no_escape_sequences(start_repl, input_files, cli):
    terminal = start_repl(term="dumb")
    terminal.enter_sentence("Load a.csv")
    terminal.enter_sentence("Load c.csv")
    assert "1. a  (3 rows, 2 columns)" in terminal.enter_sentence("Horizontal merge")
    assert "Choose 1 of the numbers 1 to 2" in terminal.submit_keys("9\r")
    for answer in ("c", "back", "a", "", "2 with 1", "no", "2", "3, 2"):
        screen = terminal.submit_keys(answer + "\r")
    assert "Apply this step?" in screen
    terminal.submit_keys()
    assert cli.show_csv() == "Unit Price,Size,Colour\n10,,\n20,S,red\n30,,\n"
    terminal.enter_sentence('Load "my days.csv"')
    assert "2020-02-01" in terminal.submit_keys("1\r")
    for answer in ("Union:", "Left: a", "Right: a", ""):
        screen = terminal.enter_sentence(answer)
    assert "a_Union, version 1: 6 rows" in screen
    assert terminal.exit(CTRL_D) == 0
    assert b"\x1b" not in terminal.raw_output


def test_value_is_completed_after_resuming(start_repl, input_files, cli):
    cli.run_steps("Load c.csv")
    terminal = start_repl()
    terminal.enter_sentence("Show the values of Colour")
    terminal.send_keys("Please keep rows whose colour is r")
    terminal.wait_until(lambda: terminal.send_keys("e\x7f") or '"red"' in terminal.text.rpartition("Please")[2])
    terminal.send_keys("\t")
    terminal.wait_for_cursor_line('c> Please keep rows whose colour is "red"')
    assert "c, version 2: 1 row" in terminal.enter_sentence("")

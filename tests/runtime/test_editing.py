"""Undo, Redo, changing steps, and previews."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.files import read_data_rows, write_file, write_numbers

RECIPE = "Load a.csv as A\nKeep the rows where n > 1\nSort by n\nSave as out.csv"


@pytest.fixture(autouse=True)
def input_files(working_directory):
    write_numbers("a.csv", 3, 1, 2)
    write_numbers("b.csv", 7, 8)


def test_undo_goes_back_to_the_start_and_redo_to_the_end(cli):
    states = [["3", "1", "2"], ["1", "2", "3"], ["1"]]
    cli.run_steps("Load a.csv as A", "Sort by n", "Keep the first 1 rows")
    os.remove("a.csv")
    for values in states[1::-1]:
        cli.run_steps("Undo")
        assert cli.show_data_rows() == values
    assert "Undid step 1" in cli.run_steps("Undo")
    assert "nothing to undo" in cli.run_failing_steps("Undo")
    for values in states:
        cli.run_steps("Redo")
        assert cli.show_data_rows() == values
    assert "nothing to redo" in cli.run_failing_steps("Redo")


def test_new_step_clears_the_redo_history(cli):
    cli.run_steps("Load a.csv as A", "Sort by n", "Undo", "Keep the last 1 rows")
    assert "nothing to redo" in cli.run_failing_steps("Redo")


def test_undo_reverts_an_edit_and_its_saved_files(cli):
    cli.run_recipe(RECIPE)
    cli.run_steps("Change step 2 to Keep the rows where n < 3", "Keep the first 1 rows")
    assert read_data_rows("out.csv") == ["1", "2"]
    assert "Undid step 5" in cli.run_steps("Undo")
    assert "Undid the edit" in cli.run_steps("Undo")
    assert read_data_rows("out.csv") == ["2", "3"]
    cli.run_steps("Redo")
    assert read_data_rows("out.csv") == ["1", "2"]
    assert "Undid step 4: Save as out.csv (what it saved stays)" in cli.run_steps("Undo", "Undo")
    assert "Undid step 3" in cli.run_steps("Undo")


def test_undo_into_a_forgotten_run_is_an_error(cli):
    cli.run_recipe(RECIPE)
    cli.run_steps("Remove step 3")
    cli("clean", "--forget", 1)
    assert "run 1, which has been forgotten" in cli.run_failing_steps("Undo")


def test_an_edit_uses_the_stored_input_and_leaves_the_old_run(cli):
    cli.run_recipe(RECIPE)
    write_numbers("a.csv", 100)
    cli.run_steps("Insert before step 1 Set Step to 10", "Insert before step 4 Create n as n * Step")
    assert read_data_rows("out.csv") == ["20", "30"]
    assert cli.show_data_rows("A from run 1") == ["2", "3"]
    assert len(cli.list_sentences(1)) == 4


def test_a_changed_load_reads_its_file_and_keeps_its_name(cli):
    cli.run_recipe(RECIPE)
    cli.run_steps("Change step 1 to Load b.csv")
    assert cli.show_data_rows("A") == read_data_rows("out.csv") == ["7", "8"]


def test_a_load_follows_the_variable_in_its_path(cli):
    cli.run_steps('Set F to "a"', 'Load "{F}.csv" as A', 'Change step 1 to Set F to "b"')
    assert cli.show_data_rows("A") == ["7", "8"]


def test_a_load_follows_the_file_that_an_earlier_step_saves(cli):
    cli.run_recipe(f"{RECIPE}\nLoad out.csv as B")
    cli.run_steps("Change step 2 to Keep the rows where n > 2")
    assert cli.show_data_rows("B") == ["3"]


def test_edit_reuses_the_stored_load_of_an_externally_modified_output(cli):
    cli.run_recipe(RECIPE)
    write_numbers("out.csv", 42)
    cli.run_steps("Load out.csv as B", "Change step 2 to Keep the rows where n > 2")
    assert cli.show_data_rows("B") == ["42"]
    cli("replay", "--out", "there")


def test_version_references_follow_an_inserted_step(cli):
    cli.run_recipe("Load a.csv as A\nSort by n\nKeep the first 1 rows\nUnion A, 2 and A, 3\nSave as out.csv")
    cli.run_steps("Insert before step 2 Create n as n + 10")
    assert "A, version 3 and A, version 4" in cli.list_sentences()[4]
    assert read_data_rows("out.csv") == ["11", "12", "13", "11"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("Insert before step 3 Rename the column n to m", ["step 4", "no column n"]),
        ("Change step 2 to Keep the rows where m > 1", ["step 2", "no column m"]),
        ("Remove step 1", ["step 1", "no current dataset"]),
        ("Remove step 3", ["step 4", "A, version 3 would be gone"]),
        ("Remove step 6", ["has 5 steps"]),
        ("Change step 0 to Sort by n", ["step"]),
    ],
)
def test_a_refused_edit_changes_nothing(cli, edit, words):
    cli.run_recipe(f"{RECIPE}\nSave A, 3 as sorted.csv")
    before = cli("log", "--yaml")
    error = cli.run_failing_steps(edit)
    assert [word for word in words if word not in error] == []
    assert cli("log", "--yaml") == before
    assert read_data_rows("out.csv") == ["2", "3"]


def test_edited_step_keeps_its_base_directory(cli):
    write_numbers("jobs/a.csv", 5, 0)
    cli.run_recipe(RECIPE, name="jobs/go.recipe")
    cli.run_steps("Change step 1 to Load b.csv")
    assert read_data_rows("jobs/out.csv") == ["7", "8"]
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("edit", ["Change step 2 to", "Insert before step 3"])
def test_the_previous_run_of_an_edited_run_is_not_that_run(cli, edit):
    cli.run_steps("Load a.csv as A")
    cli.run_recipe("Load b.csv as A\nUnion A from the previous run and A as Both")
    cli.run_steps("Insert before step 1 Set x to 1", "Remove step 1")
    cli.run_steps(f"{edit} Union A and A from the previous run as Both")
    assert cli.show_data_rows("Both") == ["7", "8", "3", "1", "2"]


def test_a_recipe_cannot_edit(cli):
    assert "cannot edit" in cli.run_recipe(f"{RECIPE}\nUndo", status=1)


def query_values(name="t"):
    with closing(sqlite3.connect("shop.db")) as database:
        return [n for (n,) in database.execute(f"SELECT n FROM {name}")]


def test_a_replaced_table_follows_an_edit_and_its_undo(cli):
    cli.run_steps("Load a.csv as A", "Sort by n", "Save A to the table t in the database shop.db replacing it")
    cli.run_steps("Remove step 2")
    assert query_values() == [3, 1, 2]
    cli.run_steps("Undo")
    assert query_values() == [1, 2, 3]


def test_an_edit_never_adds_rows_twice(cli):
    cli.run_steps("Load a.csv as A", "Sort by n", "Save A to the table t in the database shop.db adding to it")
    cli.run_steps("Undo", "Redo", "Insert before step 2 Drop duplicates")
    assert "already put its rows" in cli.run_failing_steps("Change step 2 to Keep the first 1 rows")
    assert query_values() == [1, 2, 3]


def test_replay_does_not_append_rows_twice(cli):
    cli.run_steps("Load a.csv as A", "Save A to the table t in the database shop.db adding to it")
    assert "writes nothing" in cli("replay").err
    assert query_values() == [3, 1, 2]
    Path("shop.db").unlink()
    cli("replay")
    assert not Path("shop.db").exists()
    cli("replay", "--fresh")
    assert query_values() == [3, 1, 2]
    cli("replay", "--fresh")
    assert query_values() == [3, 1, 2] * 2
    assert "in other/shop.db" in cli("replay", "--out", "other").err


def test_a_preview_is_applied_by_the_next_command(cli):
    assert "no preview" in cli.run_failing_steps("Apply")
    cli.run_steps("Preview Load a.csv as A")
    cli.run_steps("Apply")
    output = cli("do", "Preview Keep the rows where n = 2")
    assert "2" in output.out
    assert len(cli.list_sentences()) == 1
    cli.run_steps("Show A")
    cli.run_steps("Apply")
    assert cli.show_data_rows() == ["2"]
    assert "no preview" in cli.run_failing_steps("Apply")


@pytest.mark.parametrize("between", ["Sort by n", "Undo", "Preview Sort by m"])
def test_preview_is_invalidated_by_a_later_statement(cli, between):
    cli.run_steps("Load a.csv as A", "Drop duplicates", "Preview Keep the first 1 rows")
    cli("do", between, status=int("Preview" in between))
    assert "no preview" in cli.run_failing_steps("Apply")


@pytest.mark.parametrize("templates", [("Preview {}", "Apply"), ("Change step 3 to {}",)])
def test_append_distinguishes_a_variable_from_a_dataset(cli, templates):
    cli.run_steps("Set Rate to 2", "Load b.csv as B", "Sort by n")
    for template in templates:
        cli.run_steps(template.format("Append Rate to B"))
    assert cli.show_csv() == "n,Rate\n7,2\n8,\n"


def test_a_previewed_save_writes_nothing(cli):
    write_file("out.csv", "mine")
    assert "Would save" in cli.run_steps("Load a.csv as A", "Preview Save as out.csv")
    assert Path("out.csv").read_text() == "mine"
    assert cli("restore").out == ""


def test_a_preview_works_within_a_recipe_and_stays_there(cli):
    cli.run_recipe("Load a.csv as A\nPreview Sort by n\nApply\nPreview Keep the first 1 rows\nSave as out.csv")
    assert read_data_rows("out.csv") == ["1", "2", "3"]
    assert "no preview" in cli.run_failing_steps("Apply")


def test_edit_keeps_a_literal_that_resembles_an_address(cli):
    write_file("links.csv", "link\npostgresql://me:x@db/shop\npostgresql://me@db/shop\n")
    cli.run_steps("Load links.csv", 'Keep the rows where link is "postgresql://me:x@db/shop"')
    cli.run_steps("Insert before step 2 Sort by link")
    assert cli.show_data_rows() == ["postgresql://me:x@db/shop"]

"""A recipe's run never changes, and its later runs find and leave out only what is their own."""

from pathlib import Path

import pytest

from support.files import read_data_rows, write_file, write_numbers

LOAD = "Load a.csv as A"


def run_month(cli, value, recipe=LOAD, name="main.recipe"):
    write_numbers("a.csv", value)
    return cli.run_recipe(recipe, name=name)


@pytest.mark.parametrize("run_count", [1, 2], ids=["first run", "unchanged rerun"])
def test_typed_steps_continue_in_one_new_run(cli, run_count):
    write_numbers("a.csv", 1, 2, 3)
    for _ in range(run_count):
        cli.run_recipe(LOAD)
    assert f"go on as run {run_count + 1}" in cli.run_steps("Keep the rows where n > 1")
    assert "go on" not in cli.run_steps("Keep the rows where n > 2")
    assert (len(cli.list_sentences(run_count)), len(cli.list_sentences(run_count + 1))) == (1, 3)
    cli.run_steps("Undo", "Undo")
    assert cli.show_data_rows() == ["1", "2", "3"]


def test_previous_run_is_the_recipes_own(cli):
    run_month(cli, 1)
    cli.run_steps("Keep the rows where n > 5", "Change step 2 to Keep the rows where n > 6")
    run_month(cli, 2, name="other.recipe")
    run_month(cli, 3, LOAD + "\nSave A from the previous run as out.csv")
    assert read_data_rows("out.csv") == ["1"]


@pytest.mark.parametrize("name", ["main.recipe", "new.recipe"])
def test_previous_run_is_never_a_replay(cli, name):
    run_month(cli, 1)
    run_month(cli, 2)
    cli("replay", 1)
    run_month(cli, 3, "Save A from the previous run as out.csv", name)
    assert read_data_rows("out.csv") == ["2"]


def test_previous_run_at_the_prompt_stays_the_same_after_a_typed_step(cli):
    run_month(cli, 1)
    run_month(cli, 2)
    cli.run_steps("Save A from the previous run as x.csv", "Save A from the previous run as y.csv")
    assert read_data_rows("x.csv") == read_data_rows("y.csv") == ["1"]


@pytest.mark.parametrize("typed", [("Sort by n",), ("--new", "Use A", "Sort by n")])
def test_recipe_that_lost_its_load_stops_after_typed_steps(cli, typed):
    run_month(cli, 1)
    cli.run_steps(*typed)
    assert "has not made A yet" in cli.run_recipe("Use A", status=1)


def test_recipe_uses_a_dataset_that_was_loaded_again_at_the_prompt(cli):
    run_month(cli, 1)
    cli.run_steps(f"Load {write_numbers('b.csv', 7)} as A")
    cli.run_recipe("Save A as out.csv")
    assert read_data_rows("out.csv") == ["7"]


def test_pattern_loads_a_file_that_another_recipe_saved(cli):
    run_month(cli, 10, LOAD + "\nSave as data/feb.csv", "other.recipe")
    write_numbers("data/jan.csv", 1)
    for _ in range(2):
        cli.run_recipe('Load the files "data/*.csv" as All\nSave as "data/{n}.csv" for each n')
        assert cli.show_data_rows() == ["10", "1"]


def test_pattern_leaves_out_a_former_output_until_it_is_replaced(cli):
    write_numbers("data/a.csv", 1)
    for name in ("old", "new"):
        cli.run_recipe(f'Load the files "data/*.csv" as All\nSave as data/{name}.csv')
    assert cli.show_data_rows() == ["1"]
    write_numbers("data/old.csv", 2)
    cli("run", "main.recipe")
    assert cli.show_data_rows() == ["1", "2"]


@pytest.mark.parametrize("sentence", ["Save the recipe as x.sql", "Save the recipe as x.PY", "Save the log as x.sql"])
def test_steps_are_not_saved_under_the_name_of_code(cli, sentence):
    assert "does not translate" in cli.run_failing_steps(f"Load {write_file('a.csv', 'n')}", sentence)
    assert not list(Path().glob("x.*"))

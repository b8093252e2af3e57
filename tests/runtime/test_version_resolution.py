"""Versions, references, variables, and the atomicity of recipes."""

import os
from pathlib import Path

import pytest

from support.files import list_temporary_files, read_data_rows, write_file, write_numbers


@pytest.fixture(autouse=True)
def input_files(working_directory):
    write_numbers("a.csv", 3, 1, 2)
    write_numbers("b.csv", 7)


@pytest.mark.parametrize(
    ("reference", "values"),
    [
        ("A", ["7"]),
        ("a", ["7"]),
        ("A, 1", ["7"]),
        ("A from run 1", ["1", "2", "3"]),
        ("A, version 1 from run 1", ["3", "1", "2"]),
        ("A from the previous run", ["1", "2", "3"]),
        ("A, 1 from the previous run", ["3", "1", "2"]),
        ("Old", ["1", "2", "3"]),
    ],
)
def test_each_kind_of_reference_outlives_its_file(cli, reference, values):
    cli.run_steps("Load a.csv as A", "Sort by n", "Use A and call it Old")
    cli.run_steps("--new", "Load b.csv as A")
    os.remove("a.csv")
    assert cli.show_data_rows(reference) == values
    cli.run_steps(f"Save {reference} as out.csv")
    assert read_data_rows("out.csv") == values


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("A, version 3", "it has 2 versions"),
        ("A from run 5", "There is no run 5"),
        ("A from run 99999999999999999999", "99999999999999999999"),
        ("B from run 1", "not in run 1"),
        ("A from the previous run", "No earlier run"),
        ("Aa", "Did you mean A?"),
    ],
)
def test_unresolved_reference_reports_its_cause(cli, reference, cause):
    cli.run_steps("Load a.csv as A", "Sort by n")
    assert cause in cli.run_failing_steps(f"Use {reference}")


def test_name_from_another_run_is_reported_and_pinned(cli):
    cli.run_steps("Load a.csv as A", "Sort by n")
    assert "A is version 2 from run 1" in cli.run_recipe("Use A\nKeep the first 1 rows\nSave as out.csv")
    assert cli.list_sentences()[0] == "Use A, version 2 from run 1"
    cli.run_steps("--new", "Load b.csv as A")
    cli("replay", 2)
    assert read_data_rows("out.csv") == ["1"]
    cli.run_steps("Change step 2 to Keep the last 1 rows")
    assert read_data_rows("out.csv") == ["3"]


def test_versions_count_from_one_in_each_run(cli):
    for _ in range(2):
        report = cli.run_recipe("Load a.csv as A\nSort by n\nLoad b.csv as A\nSave A, 2 as out.csv\nShow A")
        assert "A, version 3: 1 row, 1 column" in report
        assert read_data_rows("out.csv") == ["1", "2", "3"]


def test_recipe_ignores_datasets_from_its_own_earlier_runs(cli):
    cli.run_steps("Load a.csv as A")
    for _ in range(3):
        cli.run_recipe("Use A\nCreate n as n * 10\nSave as out.csv")
        assert read_data_rows("out.csv") == ["30", "10", "20"]


@pytest.mark.parametrize(
    "between",
    [
        ("replay",),
        ("do", "Change step 2 to Create n as n * 2"),
        ("do", "Insert before step 3 Sort by n"),
        ("do", "Undo"),
    ],
)
def test_recipe_ignores_datasets_from_its_replays_and_edits(cli, between):
    cli.run_steps("Load a.csv as A")
    cli.run_recipe("Use A\nCreate n as n * 10\nSave as out.csv")
    cli(*between)
    cli("run", "main.recipe")
    assert read_data_rows("out.csv") == ["30", "10", "20"]


def test_a_recipe_that_lost_its_load_does_not_go_on_with_old_data(cli):
    cli.run_recipe("Load a.csv as A\nSave A as out.csv")
    assert "A from the previous run" in cli.run_recipe("Save A as out.csv", status=1)
    cli("run", write_file("other.recipe", "Save A as other.csv"))
    cli.run_steps("Use A, 1 from run 1 and call it B")
    cli.run_recipe("Save A from the previous run as again.csv")
    assert read_data_rows("again.csv") == read_data_rows("other.csv") == ["3", "1", "2"]


def test_version_number_does_not_resolve_to_the_recipes_earlier_run(cli):
    cli.run_recipe("Load a.csv as A")
    cli.run_steps("Sort by n")
    assert "own earlier runs" in cli.run_recipe("Use A, version 1", status=1)


def test_a_renamed_dataset_keeps_its_versions(cli):
    cli.run_steps("Load a.csv as A", "Rename the dataset A to B")
    assert "renamed to B" in cli.run_failing_steps("Use A")
    assert cli.show_data_rows("A, 1") == cli.show_data_rows("B") == ["3", "1", "2"]


def test_a_failed_recipe_leaves_no_trace(cli):
    cli.run_steps("Load b.csv as B")
    write_file("old.csv", "mine")
    recipe = "Load a.csv as A\nSave as old.csv\nSave as new/deep/out.csv\nSave the log as log.yaml\nCheck that n > 1"
    assert "none of its saves took effect" in cli.run_recipe(recipe, status=1)
    assert sorted(os.listdir()) == [".ladle", "a.csv", "b.csv", "main.recipe", "old.csv"]
    assert Path("old.csv").read_text() == "mine"
    assert "There is no dataset A" in cli.run_failing_steps("Use A")
    assert cli.list_sentences() == ["Load the file b.csv as B"]
    assert list_temporary_files() == []


def test_typed_steps_before_an_error_stay_committed(cli):
    cli(stdin="Load a.csv as A\nSort by m\nLoad b.csv as B\n", status=1)
    assert cli.list_sentences() == ["Load the file a.csv as A"]


def test_paths_are_relative_to_the_recipe_and_inputs_to_the_working_directory(cli):
    write_numbers("jobs/a.csv", 5)
    cli.run_recipe("Load a.csv as A\nSave as out.csv", name="jobs/go.recipe")
    assert read_data_rows("jobs/out.csv") == ["5"]
    cli("run", "jobs/go.recipe", "--input", "A=b.csv")
    assert read_data_rows("jobs/out.csv") == ["7"]


@pytest.mark.parametrize(
    ("value", "cell", "type_"),
    [
        ("0.3", "0.3", "decimal"),
        ("03", "03", "text"),
        ("2024-03", "2024-03", "text"),
        ("2024-03-01", "2024-03-01", "date"),
        ("12.5%", "12.5%", "percent"),
        ("$5.00", "$5.00", "money"),
        ("-4", "-4", "integer"),
        ("a=b", "a=b", "text"),
        ('say "n"', '"say ""n"""', "text"),
    ],
)
def test_set_is_typed_as_a_cell_and_survives_a_replay(cli, value, cell, type_):
    report = cli.run_recipe("Set V to 1\nLoad b.csv as B\nCreate v2 as V\nSave as out.csv", "--set", f"v={value}")
    assert f"({type_}" in report
    os.remove("out.csv")
    cli("replay")
    assert Path("out.csv").read_text() == f"n,v2\n7,{cell}\n"


def test_variables_fill_paths_and_may_come_from_the_command_alone(cli):
    cli.run_recipe('Load "{Name}.csv" as A\nSave as "out_{name}.csv"', "--set", "Name=b")
    assert read_data_rows("out_b.csv") == ["7"]


def test_a_variable_that_a_path_lacks_is_named(cli):
    assert "No variable Month is set" in cli.run_failing_steps('Load "sales_{Month}.csv"')


def test_a_variable_may_build_on_itself(cli):
    cli.run_recipe("Set x to 1\nSet X to x + 1\nLoad b.csv\nCreate n as x\nSave as out.csv", "--set", "x=10")
    assert read_data_rows("out.csv") == ["11"]


def test_a_name_that_is_both_column_and_variable_is_refused(cli):
    assert "both" in cli.run_failing_steps("Set n to 1", "Load a.csv", "Keep the rows where n > 1")


def test_input_gives_a_first_file(cli):
    cli.run_recipe("Concatenate A and B\nSave as out.csv", "--input", "A=a.csv", "--input", "b=b.csv")
    assert read_data_rows("out.csv") == ["3", "1", "2", "7"]
    cli.run_recipe("Sort by n\nSave as out.csv", "--input", "Any=a.csv")
    assert read_data_rows("out.csv") == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        (("--input", "Sals=b.csv"), "Did you mean Sales?"),
        (("--input", "Top=b.csv"), "A step computes Top"),
        (("--input", "Sales_Union=b.csv"), "A step computes Sales_Union"),
        (("--set", "Flor=2"), "Did you mean Floor?"),
    ],
)
def test_an_override_that_would_change_nothing_is_refused(cli, option, cause):
    recipe = """Set Floor to 1
Load a.csv as Sales
Keep the rows where n > Floor and call it Top
Union Sales and Top
Save Sales_Union as out.csv"""
    assert cause in cli.run_recipe(recipe, *option, status=1)


DOUBLING = "Use A\nCreate n as n * 2\nSave as out.csv"


@pytest.mark.parametrize("command", ["Save the recipe as kept.recipe", "Save the recipe for A as kept.recipe"])
def test_a_saved_recipe_does_not_read_the_result_of_its_own_steps(cli, command):
    cli.run_steps("Load a.csv as A")
    cli("do", "--new", *DOUBLING.splitlines(), command)
    cli("run", "kept.recipe")
    assert cli.show_data_rows("A") == ["6", "2", "4"]
    cli("run", "kept.recipe", "--input", "A=b.csv")
    assert cli.show_data_rows("A") == ["14"]


def test_an_input_leaves_a_pinned_run_alone_where_a_plain_name_reads_it(cli):
    cli.run_steps("Load a.csv as A")
    cli.run_recipe("Use A from run 1 and call it Old\nUnion Old and A as Both", "--input", "A=b.csv")
    assert cli.show_data_rows("Both") == ["3", "1", "2", "7"]


def test_recipe_ignores_datasets_from_a_replay_of_its_log(cli):
    cli.run_steps("Load a.csv as A")
    cli.run_recipe(DOUBLING)
    cli.run_steps("Save the log as logs/log.yaml")
    cli("replay", "logs/log.yaml")
    cli.run_recipe(DOUBLING)
    assert read_data_rows("out.csv") == ["6", "2", "4"]


def test_a_pattern_leaves_out_what_the_recipe_saved_for_other_values(cli):
    cli.run_recipe("Load b.csv\nSave as all_others.csv", name="other.recipe")
    recipe = 'Set Month to "may"\nLoad "*.csv" as A\nSave as "all_{Month}.csv"'
    cli.run_recipe(recipe)
    assert "Left out all_may.csv" in cli.run_recipe(recipe, "--set", "Month=june")
    assert read_data_rows("all_june.csv") == read_data_rows("all_may.csv") == ["3", "1", "2", "7", "7"]


def test_a_pattern_leaves_out_the_first_output_after_a_replay_elsewhere(cli):
    recipe = 'Load "*.csv" as A\nSave as all.csv'
    cli.run_recipe(recipe)
    cli("replay", "--out", "elsewhere")
    cli.run_steps("Save the log as log.yaml")
    cli("replay", "--fresh")
    assert read_data_rows("elsewhere/all.csv") == ["3", "1", "2", "7"]
    assert "all as logged" in cli("replay", "log.yaml").err


def test_failed_replay_rolls_back_its_saves(cli):
    cli.run_recipe("Load a.csv as A\nSave as out.csv\nCheck that n < 5")
    assert "none of its saves took effect" in cli("replay", "--input", "A=b.csv", status=1).err
    assert read_data_rows("out.csv") == ["3", "1", "2"]

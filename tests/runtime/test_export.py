"""Saved recipes and logs."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from support.files import read_data_rows, read_directory, write_file, write_numbers


@pytest.fixture(autouse=True)
def files(working_directory):
    write_numbers("data/a.csv", 3, 1, 2)
    write_numbers("data/b.csv", 7)


def read_recipe_lines(name):
    return Path(name).read_text("utf-8").splitlines()


@pytest.mark.parametrize(("what", "name", "command"), [("recipe", "m.recipe", "run"), ("log", "m.yaml", "replay")])
def test_what_is_saved_has_its_paths_from_itself(cli, monkeypatch, what, name, command):
    write_file("project/jobs/go.recipe", 'Load "../data/*.csv" as A\nSort by n')
    shutil.move("data", "project")
    monkeypatch.chdir("project")
    cli("run", "jobs/go.recipe")
    cli.run_steps("Save as out/all.csv", f"Save the {what} as kept/here/{name}")
    shutil.rmtree("out")
    monkeypatch.chdir("..")
    os.rename("project", "moved")
    cli(command, f"moved/kept/here/{name}")
    assert read_data_rows("moved/out/all.csv") == ["1", "2", "3", "7"]


def test_a_path_that_a_variable_makes_absolute_stays_so(cli, working_directory):
    cli.run_steps(f'Set Home to "{working_directory}"', 'Load "{Home}/data/b.csv" as B', 'Save as "{Home}/out.csv"')
    cli.run_steps("Save the recipe as jobs/m.recipe", "Save the log as jobs/m.yaml")
    for command in ("run", "jobs/m.recipe"), ("replay", "jobs/m.yaml"):
        os.remove("out.csv")
        cli(*command)
        assert read_data_rows("out.csv") == ["7"]


def test_a_saved_recipe_names_other_runs_as_they_were_typed(cli):
    cli.run_steps("Load data/a.csv as A")
    cli.run_steps("--new", "Use A", "Sort by n and call it B")
    cli.run_steps("Save the recipe as all.recipe", "Save the recipe for B as b.recipe")
    assert read_recipe_lines("all.recipe") == read_recipe_lines("b.recipe") == ["Use A", "Sort by n and call it B"]


@pytest.mark.parametrize(
    ("steps", "count"),
    [
        ("Load data/b.csv as B; Use A; Sort by n; Use B; Sort by n", 2),
        ("Sort by n; Use A, 1; Keep the first 2 rows; Union A, 1 and A, 3 as A", 3),
        ("Set x to 1; Set y to 5; Set x to x + 1; Set z to x; Create n as n + z; Set x to 9", 5),
        ("Check that n > 0; Save as out.csv; Sort by n", 3),
        ("Rename the dataset A to B; Sort by n; Union A, 1 and B as A", 4),
        ("Sort by n; Save as half.csv; Load half.csv as A", 4),
        ("Load data/b.csv as B; Use A; Keep the rows that are not in B by n", 4),
    ],
)
def test_a_trimmed_recipe_gives_the_same_with_fewer_steps(cli, steps, count):
    cli.run_steps("Load data/a.csv as A", *steps.split("; "), "Save the recipe for A as small.recipe")
    Path("half.csv").unlink(missing_ok=True)
    cli("run", "small.recipe", "--workspace", "other")
    assert cli.show_csv("A", "--workspace", "other") == cli.show_csv("A")
    assert len(read_recipe_lines("small.recipe")) == count


def test_a_trimmed_recipe_does_not_load_what_the_whole_one_saved(cli):
    cli.run_steps(
        'Load "data/*.csv" as A', "Save as data/all.csv", "Save as out.csv", "Save the recipe for A as a.recipe"
    )
    cli("run", "a.recipe")
    assert (cli.show_data_rows("A"), len(read_recipe_lines("a.recipe"))) == (["3", "1", "2", "7"], 2)


def test_a_tilde_may_start_a_file_name(cli):
    write_numbers("~a.csv", 1)
    cli.run_recipe('Load "~a.csv"\nSave as "~b.csv"\nLoad "~*.csv" as All')
    cli.run_steps('Save the recipe as "~c.recipe"')
    assert (read_data_rows("~b.csv"), len(read_recipe_lines("~c.recipe"))) == (["1"], 3)


def test_line_breaks_in_names_and_values_are_kept(cli):
    write_file("a.csv", '"two\nlines"\n1\n')
    cli.run_steps("Load a.csv as A", 'Create t as concat([two lines], "x\n y")', "Save the recipe as a.recipe")
    before = cli.show_csv()
    cli("run", "a.recipe")
    assert cli.show_csv() == before
    cli.run_recipe("Set x to 1", "--set", "x=one\nSave as two.csv")
    assert "cannot hold the line break" in cli.run_failing_steps("Save the recipe as a.recipe")


def test_a_recipe_can_be_trimmed_for_a_dataset_of_another_run(cli):
    cli.run_steps("Load data/a.csv as A", "Sort by n")
    cli.run_steps("--new", "Save the recipe for A, 1 as small.recipe")
    assert read_recipe_lines("small.recipe") == ["Load the file data/a.csv as A"]


@pytest.mark.parametrize("what", ["recipe", "log"])
def test_export_rejects_an_empty_run_and_an_input_path(cli, what):
    assert "no steps" in cli.run_failing_steps(f"Save the {what} as kept.txt")
    assert "was loaded" in cli.run_failing_steps("Load data/a.csv", f"Save the {what} as data/a.csv")


def test_the_log_has_each_step_with_what_it_read_and_made(cli):
    write_file("s.csv", "Item;Price\ntea;1,50\ntea;1,50\n")
    cli.run_steps("open s.csv", "remove duplicates", "save as out.csv")
    log = yaml.safe_load(cli("log", "--yaml").out)
    load, drop, save = log["steps"]
    assert (log["format"], drop["step"], drop["sentence"]) == (2, 2, "Drop duplicates")
    assert (load["found"]["separator"], load["found"]["decimal_mark"]) == (";", ",")
    assert drop["reads"] == [{"dataset": "s", "version": 1, "rows": 2}]
    assert (drop["makes"]["rows"], drop["makes"]["columns"]) == (1, {"Item": "text", "Price": "decimal"})
    assert [(entry["file"], len(entry["fingerprint"])) for entry in load["loaded"] + save["saved"]] == [
        ("s.csv", 32),
        ("out.csv", 32),
    ]


def test_a_password_in_a_variable_is_neither_shown_nor_stored(cli):
    output = cli.run_recipe("Set Shop to 1", "--set", "Shop=postgresql://me:hunter2@db/shop") + cli("log", "--yaml").out
    assert "postgresql://me@db/shop" in output
    assert "hunter2" not in output
    assert not any(b"hunter2" in content for content in read_directory().values())


def test_names_that_resemble_yaml_values_round_trip(cli):
    write_file("odd.csv", 'null,no,1e3,~,007,"a: b",#x,2020-01-01,Größe\n1,2,3,4,5,6,7,8,9\n')
    cli.run_steps("Load odd.csv as [true]", 'Create t as "x #y: z"', "Save the log as log.yaml")
    assert "all as logged" in cli("replay", "log.yaml", "--workspace", "other").err

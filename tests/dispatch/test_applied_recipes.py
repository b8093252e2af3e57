"""`Apply the recipe`: one recipe's steps inside another, or at the prompt."""

from pathlib import Path

import pytest

from support.files import read_file, write_file

MAIN = "Load sales.csv as Sales\nLoad sales.csv as B\nApply the recipe lib/clean.recipe to sales\nSave Sales as out.csv"


@pytest.fixture(autouse=True)
def input_files():
    Path("lib").mkdir()
    write_file("sales.csv", "Name,Amount\nBo,5\nAnn,20\nCy,-1\n")
    write_file("lib/clean.recipe", "Set the variable Low to 0\nDrop the rows where Amount < Low\n")


def test_log_holds_steps_and_replay_needs_no_file(cli):
    cli.run_recipe(MAIN)
    assert cli.list_sentences()[3:5] == ["Set the variable Low to 0", "Drop the rows where Amount < Low"]
    Path("lib/clean.recipe").unlink()
    cli("replay", "1", "--out", "again")
    assert read_file("again/out.csv") == "Name,Amount\nBo,5\nAnn,20\n"


def test_last_result_becomes_newest_version_and_paths_start_at_recipe(cli):
    write_file("lib/names.csv", "Name\nAnn\nCy\n")
    write_file("lib/total.recipe", "Compute the sum of Amount as Total\nQuit\nSort by Unknown")
    steps = "Load names.csv as N", "Use Sales", "Keep the rows that are in N by Name"
    write_file("lib/clean.recipe", "\n".join([*steps, "Apply the recipe total.recipe to Sales"]))
    cli.run_recipe(MAIN)
    assert read_file("out.csv") == "Total\n19\n" == cli.show_csv("Sales, version 3")


def test_rerun_is_cached_until_applied_recipe_changes(cli):
    cli.run_recipe(MAIN)
    assert "Nothing has changed" in cli("run", "main.recipe").err
    write_file("lib/clean.recipe", "Keep the first row")
    cli("run", "main.recipe")
    assert read_file("out.csv") == "Name,Amount\nBo,5\n"


def test_set_option_reaches_applied_recipe(cli):
    cli.run_recipe(MAIN, "--set", "Low=10")
    assert read_file("out.csv") == "Name,Amount\nAnn,20\n"


def test_prompt_records_all_steps_or_none(cli):
    write_file("bad.recipe", "Keep the first row\nSort by Unknown")
    cli.run_steps("Load sales.csv as Sales")
    assert "bad.recipe:2:9" in cli.run_failing_steps("Apply the recipe bad.recipe to Sales")
    assert len(cli.list_sentences()) == 1
    cli.run_steps("Apply the recipe lib/clean.recipe")
    assert cli.show_data_rows("Sales") == ["Bo,5", "Ann,20"]


def test_check_reports_each_error_of_applied_recipe(cli):
    write_file("lib/clean.recipe", "Sort by Amont\nKeep the rows where Nme is missing")
    write_file("main.recipe", f"{MAIN}\nApply the recipe absent.recipe to Sales")
    output = "".join(cli("check", "main.recipe", status=1))
    assert all(text in output for text in ("lib/clean.recipe:1:9", "lib/clean.recipe:2:21", "no recipe absent.recipe"))


def test_cycle_is_refused(cli):
    write_file("lib/clean.recipe", "Apply the recipe ../main.recipe to Sales")
    assert "main.recipe → lib/clean.recipe → main.recipe" in cli.run_recipe(MAIN, status=1)


def test_exponential_expansion_is_refused(cli, monkeypatch):
    monkeypatch.setattr("ladle.dispatch.statements.MAX_STEPS", 100)
    for depth in range(30):
        write_file(f"{depth}.recipe", f"Apply the recipe {depth + 1}.recipe\n" * 2)
    write_file("30.recipe", "# No steps.")
    assert "limit of 100 steps" in cli("run", "0.recipe", status=1).err

"""A recipe that is run again never gives a stale result."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from support.files import read_data_rows, write_file, write_numbers

RECIPE = "Load a.csv as A\nSave as out.csv"


def run_until_cached(cli, recipe, *options):
    """Run `recipe` twice, and assert that the second run comes from the rerun cache."""
    cli.run_recipe(recipe, *options)
    assert "Nothing has changed" in cli("run", "main.recipe", *options).err


@pytest.fixture(autouse=True)
def advanced_clock(working_directory, monkeypatch):
    """Advance the clock, because the stat signature of a recently modified file is not trusted."""
    clock = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: clock() + 60 * 10**9)
    write_numbers("a.csv", 1)


def write_preserving_mtime(name, text):
    before = os.stat(name)
    while os.stat(name).st_ctime_ns == before.st_ctime_ns:  # The file system's clock moves in ticks.
        write_file(name, text)
        os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_an_unchanged_rerun_is_a_run_like_any_other(cli):
    run_until_cached(cli, RECIPE)
    assert cli.list_sentences(2) == cli.list_sentences(1)
    cli("clean", "--forget", 1)
    cli.run_steps("Create n as n + 1")
    assert "all as logged" in cli("replay").err


def test_modified_input_with_the_same_size_and_mtime_invalidates_the_cache(cli):
    run_until_cached(cli, RECIPE)
    write_preserving_mtime("a.csv", "n\n2\n")
    cli("run", "main.recipe")
    assert read_data_rows("out.csv") == ["2"]


def test_deleted_or_modified_output_is_saved_again(cli):
    run_until_cached(cli, RECIPE)
    os.remove("out.csv")
    run_until_cached(cli, RECIPE)
    write_preserving_mtime("out.csv", "n\n9\n")
    assert "The earlier out.csv is kept" in cli("run", "main.recipe").err
    assert read_data_rows("out.csv") == ["1"]


def test_output_replaced_by_an_edit_is_saved_again(cli):
    run_until_cached(cli, RECIPE)
    cli.run_steps("Insert before step 2 Create n as 5")
    cli("run", "main.recipe")
    assert read_data_rows("out.csv") == ["1"]


def test_changed_pattern_matches_invalidate_the_cache(cli):
    recipe = 'Load "*.csv" as A with the file name in the column F\nSave as out.csv'
    run_until_cached(cli, recipe)
    write_numbers("b.csv", 2)
    run_until_cached(cli, recipe)
    assert read_data_rows("out.csv") == ["1,a.csv", "2,b.csv"]
    os.remove("a.csv")
    os.rename("b.csv", "c.txt")
    os.symlink("c.txt", "link.csv")
    run_until_cached(cli, recipe)
    os.rename("link.csv", "other.csv")
    run_until_cached(cli, recipe)
    assert read_data_rows("out.csv") == ["2,other.csv"]


def test_retargeted_links_invalidate_the_cache(cli):
    write_numbers("jan/a.csv", 1)
    write_numbers("feb/a.csv", 2)
    recipe = 'Set Here to "latest"\nLoad latest/a.csv\nSave as "{Here}/out.csv"'
    for month, value in ("jan", "1"), ("feb", "2"):
        Path("latest").unlink(missing_ok=True)
        os.symlink(month, "latest")
        run_until_cached(cli, recipe)
        assert read_data_rows(f"{month}/out.csv") == [value]


@pytest.mark.parametrize("path", ["latest/out.csv", "{Here}/out.csv", 'latest/{n}.csv" for each n #'])
def test_retargeted_output_link_invalidates_the_cache(cli, path):
    for month in "jan", "feb":
        os.mkdir(month)
        Path("latest").unlink(missing_ok=True)
        os.symlink(month, "latest")
        cli.run_recipe(f'Set Here to "latest"\nLoad a.csv\nSave as "{path}"')
        assert len(os.listdir(month)) == 1


def test_changed_home_directory_invalidates_the_cache(cli, monkeypatch, working_directory):
    for home, value in ("one", "1"), ("two", "2"):
        write_numbers(f"{home}/a.csv", value)
        monkeypatch.setenv("HOME", str(working_directory / home))
        run_until_cached(cli, 'Load "~/a.csv"\nSave as out.csv')
        assert read_data_rows("out.csv") == [value]


def test_changed_options_invalidate_the_cache(cli):
    recipe = "Set x to 0\nLoad a.csv as A\nCreate n as n + x\nSave as out.csv"
    write_numbers("b.csv", 5)
    for options, value in [((), "1"), (("--set", "x=1"), "2"), (("--input", "A=b.csv"), "5"), ((), "1")]:
        run_until_cached(cli, recipe, *options)
        assert read_data_rows("out.csv") == [value]


def test_dataset_from_another_run_is_never_cached(cli):
    for value in "1", "2":
        cli.run_steps("--new", f"Load {write_numbers('a.csv', value)} as A")
        cli.run_recipe("Save A as out.csv")
        assert read_data_rows("out.csv") == [value]


@pytest.mark.parametrize("source", ["the table t from the database {}.db", "the table t from the database in $SHOP"])
def test_database_input_is_never_cached(cli, monkeypatch, source):
    for name, value in ("one", 1), ("one", 2), ("two", 3):
        with closing(sqlite3.connect(f"{name}.db")) as database:
            database.executescript(f"DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT {value} AS n")
        monkeypatch.setenv("SHOP", f"{name}.db")
        cli.run_recipe(f"Load {source.format(name)}\nSave as out.csv")
        assert read_data_rows("out.csv") == [str(value)]


def test_a_recipe_that_shows_something_shows_it_again(cli):
    write_file("main.recipe", "Load a.csv\nShow")
    assert cli("run", "main.recipe").out == cli("run", "main.recipe").out != ""

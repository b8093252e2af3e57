"""`clean`, `space` and `restore`."""

import os
import stat
from pathlib import Path

import pytest

from support.files import list_stored_files, read_data_rows, read_directory, write_file, write_numbers


@pytest.fixture(autouse=True)
def input_files(working_directory):
    write_numbers("a.csv", 3, 1, 2)


def test_the_same_input_is_stored_once(cli):
    write_numbers("copy.csv", 3, 1, 2)
    cli.run_steps("Load a.csv as A", "Load a.csv as B", "Load copy.csv", "Save the log as log.yaml")
    cli.run_recipe("Load a.csv as C")
    cli("replay", "log.yaml")
    assert len(list_stored_files()) == 1


def test_clean_frees_only_what_can_be_computed_again(cli):
    cli.run_steps("Load a.csv as A", "Set Top to 2", "Sort by n", "Keep the rows where n <= Top", "Set Top to 0")
    os.remove("a.csv")
    cli("clean")
    assert len(list_stored_files()) == 1
    assert [cli.show_data_rows(f"A, {version}") for version in (3, 2, 1)] == [
        ["1", "2"],
        ["1", "2", "3"],
        ["3", "1", "2"],
    ]


def test_forget_deletes_a_run_but_keeps_results_that_other_runs_read(cli):
    cli.run_steps("Load a.csv as A", "Sort by n", f"Load {write_numbers('b.csv', 'secret')} as Private")
    cli.run_recipe("Use A\nKeep the first 1 rows\nSave as out.csv")
    cli("clean", "--forget", 1)
    assert "Run 1 has been forgotten" in cli.run_failing_steps("Use A from run 1")
    assert not any(b"secret" in content or b"Private" in content for content in read_directory(".ladle").values())
    assert "as run 3, all as logged" in cli("replay", 2).err
    cli("clean", "--forget", 2, 3)
    assert list_stored_files() == []
    cli.run_steps("Load a.csv")
    assert len(cli.list_sentences(4)) == 1


def test_forgetting_a_run_that_is_not_there_forgets_none(cli):
    cli.run_steps("Load a.csv as A")
    assert "no run 9" in cli("clean", "--forget", 1, 9, status=1).err
    assert cli.show_data_rows("A") == ["3", "1", "2"]


def test_space_lists_each_table_with_its_runs(cli):
    cli.run_steps("Load a.csv as A", "Sort by n")
    cli.run_recipe("Load a.csv as A")
    report = cli("space").out
    assert "A, version 1 of runs 1 and 2" in report
    assert "A, version 2 of run 1" in report


def test_a_replaced_file_is_listed_and_restored(cli):
    write_file("out.csv", "first").chmod(0o600)
    assert "The earlier out.csv is kept" in cli.run_steps("Load a.csv", "Save as out.csv")
    assert "kept" not in cli.run_steps("Sort by n", "Save as out.csv")
    write_file("out.csv", "second")
    cli.run_steps("Save as out.csv")
    cli("clean")
    assert [line.split()[0] for line in cli("restore").out.splitlines()] == ["1", "2"]
    cli("restore", 1, "--out", "back/first.csv")
    assert Path("back/first.csv").read_text() == "first"
    assert stat.S_IMODE(os.stat("back/first.csv").st_mode) == 0o600
    assert read_data_rows("out.csv") == ["1", "2", "3"]
    write_file("out.csv", "third")
    assert "is kept" in cli("restore", 2).err
    assert Path("out.csv").read_text() == "second"
    cli("restore", "out.csv")
    assert Path("out.csv").read_text() == "third"


def test_corrupt_backup_is_not_restored_and_can_be_deleted(cli):
    write_file("out.csv", "mine")
    cli.run_steps("Load a.csv", "Save as out.csv")
    (copy,) = Path(".ladle/kept").glob("*/out.csv")
    copy.write_text("mind")
    assert "damaged" in cli("restore", 1, status=1).err
    assert "--forget-kept 1" in cli("verify", status=1).err
    cli("clean", "--forget-kept", 1)
    cli("verify")
    assert os.listdir(".ladle/kept") == []

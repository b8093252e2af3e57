"""Workspaces that are corrupt, foreign, newer or moved."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support.files import list_stored_files, read_data_rows, read_directory, write_file, write_numbers

CATALOG = Path(".ladle/catalog.sqlite")
COMMANDS = [("show", "A"), ("log",), ("replay",), ("verify",), ("clean",), ("do", "Sort by n"), ("run", "main.recipe")]


def corrupt_one_bit(path, position=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if position is None else position] ^= 1
    path.write_bytes(content)


CORRUPTIONS = {"flipped": corrupt_one_bit, "cut": lambda path: os.truncate(path, 20), "removed": os.remove}


@pytest.fixture
def files(cli):
    """The stored files of an input, and of a version that is computed from it."""
    cli.run_steps(f"Load {write_numbers('a.csv', 2, 1)} as A")
    (loaded,) = list_stored_files()
    cli.run_recipe("Load a.csv as A\nSort by n\nSave as out.csv")
    (computed,) = set(list_stored_files()) - {loaded}
    return loaded, computed


@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_corrupt_input_is_reported_and_repaired_by_loading(cli, files, corrupt):
    corrupt(files[0])
    for call in [("show", "A, 1"), ("verify",), ("replay",), ("do", "Remove step 2"), ("do", "Save A, 1 as x.csv")]:
        output = cli(*call, status=1)
        assert files[0].name in output.err
        assert "A, version 1" in output.err
        assert output.out == ""
    cli("clean")
    assert cli.show_data_rows("A, 2") == ["1", "2"]
    cli("run", "main.recipe")
    cli("verify")
    assert cli.show_data_rows("A from run 1") == ["2", "1"]


@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_corrupt_version_is_reported_and_repaired_by_clean(cli, files, corrupt):
    corrupt(files[1])
    if files[1].exists():
        for call in [("show", "A"), ("verify",)]:
            assert files[1].name in cli(*call, status=1).err
    else:  # A computed version without its file is recomputed.
        assert cli.show_data_rows("A") == ["1", "2"]
    cli("clean")
    cli("verify")
    assert cli.show_data_rows("A") == ["1", "2"]


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("text", [b"Sort by n", b'"rows":2'])
def test_a_changed_byte_in_the_catalog_is_noticed(cli, text):
    content = CATALOG.read_bytes()
    CATALOG.write_bytes(content.replace(text, text[:-1] + b"7"))
    for call in [("log",), ("verify",), ("clean",)]:
        assert "catalog.sqlite is damaged" in cli(*call, status=1).err


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize("content", [b"", b"not a database" * 100], ids=["empty", "overwritten"])
def test_corrupt_catalog_is_reported_and_the_tables_remain(cli, content):
    CATALOG.write_bytes(content)
    before = read_directory()
    for call in COMMANDS:
        assert "catalog.sqlite is damaged" in cli(*call, status=1).err
    assert read_directory() == before


@pytest.mark.usefixtures("files")
def test_a_newer_workspace_is_refused_untouched(cli):
    with closing(sqlite3.connect(CATALOG)) as database:
        database.execute("PRAGMA user_version = 3")
    write_file(".ladle/scratch/of-a-newer-ladle/part", "x")
    before = read_directory()
    for call in [*COMMANDS, ("check", "main.recipe"), ("space",), ("restore",), ("report", "--out", "r.html")]:
        assert "format 3, which is newer" in cli(*call, status=1).err
    assert read_directory() == before


def test_moved_project_directory_still_works(cli, monkeypatch, working_directory):
    write_numbers("old/a.csv", 2, 1)
    write_file("old/out.csv", "mine")
    monkeypatch.chdir("old")
    cli.run_recipe("Load a.csv as A\nSort by n\nSave as out.csv")
    shutil.copytree(working_directory / "old", working_directory / "copy")
    monkeypatch.chdir(working_directory / "copy")
    cli("verify")
    cli.run_steps("Change step 2 to Keep the first 1 rows")
    assert (read_data_rows("out.csv"), read_data_rows("../old/out.csv")) == (["2"], ["1", "2"])
    shutil.rmtree(working_directory / "old")
    write_numbers("a.csv", 5)
    cli("replay", 1, "--fresh")
    assert read_data_rows("out.csv") == ["5"]
    cli("restore", 1)
    assert Path("out.csv").read_text() == "mine"
    assert "own earlier runs" in cli.run_recipe("Use A", status=1)


def test_directory_with_reserved_names_is_rejected(cli):
    write_file("mine/tables/precious.parquet", "x")
    assert "Choose another" in cli("do", "Set x to 1", "--workspace", "mine", status=1).err
    assert "is a file" in cli("do", "Set x to 1", "--workspace", "mine/tables/precious.parquet", status=1).err
    assert os.listdir("mine") == ["tables"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("workspace", [".ladle", "."])
def test_git_ignores_the_workspace_and_nothing_else(cli, workspace):
    subprocess.run(["git", "init", "-q"], check=True)
    cli("do", f"Load {write_numbers('a.csv', 1)}", "--workspace", workspace)
    listed = subprocess.run(["git", "ls-files", "--others", "--exclude-standard"], capture_output=True, text=True)
    assert set(listed.stdout.split()) - {".gitignore"} == {"a.csv"}

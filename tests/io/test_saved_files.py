"""The durability, permissions, paths and text of saved files."""

import errno
import gzip
import os
from pathlib import Path

import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import read_file, write_file
from support.recipes import capture_recipe_error


@pytest.fixture(autouse=True)
def sales_file():
    write_file("in/a.csv", "Region,Day,Amount\nWést,2020-01-31,-2.5\nEast,2020-02-01,10.25\n")


def test_file_is_synced_before_its_rename_and_its_directory_after(monkeypatch):
    events, fsync = [], os.fsync

    def record_sync(descriptor):
        events.append((os.fstat(descriptor).st_ino, Path("out.csv").exists()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", record_sync)
    ladle.run("Load in/a.csv\nSave as out.csv")
    assert (Path("out.csv").stat().st_ino, False) in events
    assert (Path().stat().st_ino, True) in events


def test_failed_early_sync_of_a_large_file_publishes_nothing(monkeypatch):
    errors = [OSError(errno.ENOSPC, "No space left on device")]

    def fail_once(_):  # The system reports a failed write to one sync only.
        if errors:
            raise errors.pop()

    monkeypatch.setattr("ladle.runtime.staged_outputs._MIN_EARLY_SYNC_BYTES", 0)
    monkeypatch.setattr("ladle.runtime.staged_outputs.sync_file", fail_once)
    with pytest.raises(ladle.LadleError, match=r"(?i)disk"):
        ladle.run("Load in/a.csv\nSave as out.csv")
    assert list(Path().glob("*out.csv*")) == []


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.xlsx", "out.json"])
def test_replaced_file_keeps_its_mode_and_group(name):
    group = os.getegid() + 1 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    path = write_file(name, "old")
    os.chown(path, -1, group)
    path.chmod(0o640)
    os.utime(path, (0, 0))
    ladle.run(f"Load in/a.csv\nSave as {name}")
    assert (path.stat().st_mode & 0o777, path.stat().st_gid) == (0o640, group)
    assert path.stat().st_mtime > 0


def test_backslash_separates_directories(cli):
    steps = [r'Load "in\*.csv" as A', r'Save as "out\{Region}.csv" for each Region', r"Save to the table t in db\s.db"]
    cli.run_steps(*steps, r"Load out\East.csv", r"Save the recipe as recipes\a.recipe")
    cli("replay", "--out", "copy")
    assert all(map(os.path.isfile, ["out/East.csv", "db/s.db", "recipes/a.recipe", "copy/out/East.csv"]))
    assert r"..\in" not in read_file("recipes/a.recipe")


def test_drive_letter_does_not_become_a_directory():
    assert capture_recipe_error('Load in/a.csv\nSave as "C:\\data\\out.csv"').code is ErrorCode.INVALID_PATH


def test_stale_group_file_is_named_until_it_is_deleted(cli):
    recipe = 'Load in/a.csv\nSave as "out/{Region}.csv" for each Region\nSave as out/all.csv'
    assert "stale" not in cli.run_recipe(recipe)
    for amount in (1, 2):
        write_file("in/a.csv", f"Region,Amount\nWést,{amount}\n")
        assert "1 stale file of an earlier save, whose group has gone: out/East.csv." in cli.run_recipe(recipe)
    Path("out/East.csv").unlink()
    assert "stale" not in cli.run_recipe(recipe)


@pytest.mark.parametrize("separator", "-.:1e ")
@pytest.mark.parametrize("row_count", [2, 120_000])
def test_values_that_contain_the_separator_are_quoted(separator, row_count):
    cells = ["2020-01-31", "-2.5", "2020-01-31 10:00:00", "true", "-17"]
    write_file("b.csv", "A,B,C,D,F\n" + (",".join(cells) + "\n") * row_count)
    ladle.run(f'Load b.csv\nSave as out.txt separated by "{separator}"')
    expected = separator.join(f'"{cell}"' if separator in cell else cell for cell in cells)
    assert set(read_file("out.txt").splitlines()[1:]) == {expected}


def test_for_excel_adds_a_byte_order_mark():
    ladle.run("Load in/a.csv\nSave as plain.csv\nSave as out.csv for Excel\nSave as out.csv.gz for Excel")
    expected = b"\xef\xbb\xbf" + Path("plain.csv").read_bytes()
    assert Path("out.csv").read_bytes() == gzip.decompress(Path("out.csv.gz").read_bytes()) == expected
    assert capture_recipe_error("Load in/a.csv\nSave as out.json for Excel").code is ErrorCode.INVALID_ARGUMENT

"""Rerunning an earlier recipe writes its output again, whatever the state of the cached copy of that output."""

import os
from pathlib import Path

import pytest

import ladle
from support.files import read_file, write_file


def save_filtered_rows(minimum):
    ladle.run(f"Load in.csv\nKeep the rows where n >= {minimum}\nSave as out.csv")


@pytest.fixture
def cached_output():
    """The cached copy of the output of `save_filtered_rows(2)`, which a later run has overwritten."""
    write_file("in.csv", "n\n1\n2\n3\n")
    save_filtered_rows(2)
    save_filtered_rows(3)
    (path,) = Path(".ladle/spares").iterdir()
    return path


def test_cached_output_is_restored_with_current_mode_and_new_mtime(cached_output):
    os.utime(cached_output, (0, 0))
    inode = cached_output.stat().st_ino
    Path("out.csv").chmod(0o600)
    save_filtered_rows(2)
    stat = Path("out.csv").stat()
    assert read_file("out.csv") == "n\n2\n3\n"
    assert (stat.st_ino, stat.st_mode & 0o777, stat.st_mtime > 0) == (inode, 0o600, True)


def test_corrupt_cached_output_is_not_restored(cached_output):
    cached_output.write_text("n\n9\n9\n")
    save_filtered_rows(2)
    assert read_file("out.csv") == "n\n2\n3\n"


def test_clean_deletes_cached_output(cached_output, command):
    command("clean")
    assert not cached_output.exists()
    save_filtered_rows(2)
    assert read_file("out.csv") == "n\n2\n3\n"

"""Who may read a workspace, and what works when it cannot be written."""

import os
import sqlite3
from pathlib import Path

import pytest

from support.files import write_numbers

resource = pytest.importorskip("resource")


@pytest.fixture
def sorted_run(cli):
    cli.run_steps(f"Load {write_numbers('a.csv', 2, 1)} as A", "Sort by n")


def set_zero_file_size_limit():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.usefixtures("sorted_run")
def test_new_workspace_is_private_and_an_existing_directory_keeps_its_mode(cli):
    os.mkdir("shared")
    os.chmod("shared", 0o775)
    cli.run_steps("--workspace", "shared", "Load a.csv")
    assert [os.stat(name).st_mode & 0o777 for name in (".ladle", "shared")] == [0o700, 0o775]


@pytest.mark.usefixtures("sorted_run")
def test_failed_forget_on_a_full_disk_loses_nothing(cli, command):
    command("clean", "--forget", 1, status=1, preexec_fn=set_zero_file_size_limit)
    assert command("show", "A", "--format", "csv", preexec_fn=set_zero_file_size_limit).stdout == "n\n1\n2\n"
    assert cli.show_data_rows("A, 1") == ["2", "1"]
    cli("verify")


@pytest.mark.usefixtures("sorted_run")
def test_read_only_workspace_opens_for_reading(cli, monkeypatch):
    """File modes do not restrict the root user, so the test injects the errors of a read-only disk."""

    def connect_read_only(path, **options):
        return connect(f"{Path(path).as_uri()}?mode=ro", uri=True, **options)

    cli("clean")
    os.remove(".ladle/lock")
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect_read_only)
    assert cli.show_data_rows("A") == ["1", "2"]
    for command in ("log", "verify", "space"):
        cli(command)
    assert "you may write there" in cli.run_failing_steps("Sort by n descending")

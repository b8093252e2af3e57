"""Real processes, killed or interrupted at each change that they make to the disk."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.files import list_stored_files, list_temporary_files, read_data_rows, read_directory, write_numbers

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

RECIPE = "Load a.csv as A\nSort by n\nSave as own.csv\n"


@pytest.fixture
def inject_signal(working_directory, monkeypatch):
    """Return a generator that changes into the directory of each signalled attempt, and yields its exit status."""
    (working_directory / "start").mkdir()
    monkeypatch.chdir("start")

    def iter_attempts(signal_name, *arguments):
        script = Path(__file__).with_name("signal_injection.py")
        call = [sys.executable, script, signal_name, working_directory / "start", *arguments]
        completed = subprocess.run(call, capture_output=True, text=True, timeout=600)
        assert completed.returncode == 0, completed.stderr
        assert "Traceback" not in completed.stderr
        assert "fault of its own" not in completed.stderr
        for number, status in enumerate(completed.stdout.split(), 1):
            monkeypatch.chdir(working_directory / f"start-{number}")
            yield int(status)

    return iter_attempts


@pytest.fixture
def pending_second_run(cli, inject_signal):
    """Prepare a second run, which will replace one file that Ladle saved and one that the user wrote."""
    write_numbers("a.csv", 2, 1)
    cli.run_recipe(RECIPE)
    write_numbers("a.csv", 4, 3)
    write_numbers("users.csv", 99)
    Path("main.recipe").write_text(RECIPE + "Save as users.csv\n")


@pytest.mark.usefixtures("pending_second_run")
def test_killed_in_a_run(cli, inject_signal):
    outcomes = set()
    for _ in inject_signal("SIGKILL", "run", "main.recipe"):
        own, users = read_data_rows("own.csv"), read_data_rows("users.csv")
        assert own in (["1", "2"], ["3", "4"])
        assert users in (["99"], ["3", "4"])
        cli("verify")
        assert list_temporary_files() == []
        is_recorded = cli.show_data_rows("A") == ["3", "4"]
        assert own == users == ["3", "4"] or not is_recorded
        assert len(list_stored_files()) == (4 if is_recorded else 2)
        assert cli.show_data_rows("A, 1 from run 1") == ["2", "1"]
        outcomes.add((own[0], users[0], is_recorded))
        cli("run", "main.recipe")
        assert read_data_rows("own.csv") == read_data_rows("users.csv") == ["3", "4"]
        cli("restore", "users.csv")
        assert read_data_rows("users.csv") == ["99"]
    assert outcomes == {("1", "99", False), ("3", "99", False), ("3", "3", False), ("3", "3", True)}


@pytest.mark.usefixtures("pending_second_run")
def test_interrupted_in_a_run(cli, inject_signal):
    outcomes = set()
    for status in inject_signal("SIGINT", "run", "main.recipe"):
        assert list(Path().glob("*.ladle-tmp")) == []
        outcomes.add((status, *read_data_rows("own.csv"), *read_data_rows("users.csv"), *cli.show_data_rows("A")))
    nothing, everything = ("1", "2", "99", "1", "2"), ("3", "4") * 3
    assert outcomes - {(130, *everything)} == {(130, *nothing), (0, *everything)}  # It may come after the commit.


def test_killed_while_making_the_workspace(cli, inject_signal):
    write_numbers("a.csv", 1)
    for _ in inject_signal("SIGKILL", "do", "Load a.csv as A"):
        cli.run_steps("Load a.csv as B")
        assert cli.show_data_rows("B") == ["1"]
        assert Path(".ladle/.gitignore").read_text() == "*\n"
        assert list_temporary_files() == []


@pytest.mark.usefixtures("pending_second_run")
def test_killed_while_cleaning(cli, inject_signal):
    cli("run", "main.recipe")
    attempt_count = 0
    for _ in inject_signal("SIGKILL", "clean", "--forget", "1"):
        attempt_count += 1
        cli("verify")
        assert cli.show_data_rows("A") == ["3", "4"]
        cli("clean")
        assert len(list_stored_files()) == 1 + ("of run 1" in cli("space").out)
        assert any(b"99" in content for content in read_directory(".ladle/kept").values())
    assert attempt_count > 5

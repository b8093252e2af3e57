"""Exit statuses, and the use of standard output and standard error."""

import os
import subprocess
import sys

import pytest

from support.files import write_file, write_numbers


@pytest.mark.parametrize(
    "call",
    [
        ("frobnicate",),
        ("run",),
        ("do",),
        ("log", "x"),
        ("show", "A", "--format", "xml"),
        ("run", "x.recipe", "--set", "Rate"),
        ("run", "x.recipe", "--input", "A="),
        ("run", "x.recipe", "--input", "A=a.csv", "--input", "a=b.csv"),
        ("run", "x.recipe", "--memory", "lots"),
        ("run", "x.recipe", "--engine", "steam"),
        ("replay", "--until", "x"),
        ("report",),
    ],
    ids=" ".join,
)
def test_usage_error_exits_with_status_2(cli, call):
    output = cli(*call, status=2)
    assert (output.out, output.err[:12]) == ("", "usage: ladle")
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("call", "status"),
    [
        (("show", "A"), 1),
        (("log",), 1),
        (("replay",), 1),
        (("report", "--out", "r.html"), 1),
        (("restore", "1"), 1),
        (("run", "absent.recipe"), 1),
        (("clean", "--forget", "1"), 1),
        (("clean",), 0),
        (("verify",), 0),
        (("space",), 0),
    ],
    ids=str,
)
def test_read_only_command_creates_no_workspace(cli, call, status):
    assert "There" in cli(*call, status=status).err
    assert os.listdir() == []


def test_only_what_was_asked_for_goes_to_standard_output(cli):
    write_numbers("a.csv", 41)
    write_file("main.recipe", "Load a.csv as A\nSave as out.csv")
    assert cli("run", "main.recipe").err.startswith("A, version 1: 1 row, 1 column\n")
    for call in [("run", "main.recipe"), ("do", "Sort by n"), ("do", "Undo"), ("replay",), ("verify",), ("clean",)]:
        output = cli(*call)
        assert output.out == ""
        assert output.err
    for call in [("show", "A"), ("show",), ("do", "Show A"), ("log",), ("log", "--yaml"), ("space",)]:
        output = cli(*call)
        assert output.out
        assert output.err == ""


def test_the_workspace_is_chosen_by_option_then_environment(cli, monkeypatch):
    write_numbers("a.csv", 1)
    monkeypatch.setenv("LADLE_WORKSPACE", "from-environment")
    cli.run_steps("Load a.csv as A")
    cli("--workspace", "deep/given", "do", "Load a.csv as B")
    assert sorted(os.listdir()) == ["a.csv", "deep", "from-environment"]
    assert cli.show_data_rows("B", "--workspace", "deep/given") == cli.show_data_rows("A") == ["1"]


def test_piped_lines_resume_the_latest_run_unless_new(cli):
    write_numbers("a.csv", 1)
    cli(stdin="Load a.csv as A\n")
    cli(stdin="Union:\n  Left: A\n  Right: A\nQuit\nSort by n\n")
    cli("--new", stdin="Use A\n")
    assert [len(cli.list_sentences(run)) for run in (1, 2)] == [2, 1]


def test_error_reports_its_source_location(cli):
    write_numbers("a.csv", 1)
    assert "main.recipe:3:9: " in cli.run_recipe("Load a.csv\n# Then:\nSort by m", status=1)
    assert "do:2:9: " in cli.run_failing_steps("Load a.csv", "Sort by m")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
@pytest.mark.parametrize("rows", [1, 5000])
def test_undecodable_file_name_is_an_error(cli, rows):
    write_numbers(os.fsdecode(b"caf\xe9.csv"), *range(rows))
    assert "rename it" in cli.run_failing_steps('Load "*.csv"')


def test_closed_output_pipe_is_not_an_error(cli):
    cli.run_steps(f"Load {write_numbers('a.csv', *range(100_000))} as A")
    call = [sys.executable, "-m", "ladle", "show", "A", "--format", "csv"]
    with subprocess.Popen(call, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"n\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)

"""`ladle run --json`, and the arguments in the list of runs."""

import json

import pytest

from support.files import write_file

RECIPE = "Set the variable Floor to 10\nLoad a.csv as A\nKeep the rows where Amount > Floor\nSave as out.csv\n"


@pytest.fixture(autouse=True)
def recipe_files():
    write_file("a.csv", "Id,Amount\n1,5\n2,50\n")
    write_file("main.recipe", RECIPE)


def test_run_and_unchanged_rerun_report_the_same_steps(cli):
    cli("run", "main.recipe")
    repeated = cli("run", "main.recipe", "--json")
    assert "Nothing has changed" in repeated.err
    write_file("main.recipe", RECIPE + "Show")
    executed = cli("run", "main.recipe", "--json")
    assert "Amount\n" in executed.err
    sentences = ["Set the variable Floor to 10", "Load the file a.csv as A", *RECIPE.splitlines()[2:]]
    steps = [
        {"sentence": sentence, "rows": row_count, "notes": notes}
        for sentence, row_count, notes in zip(sentences, [None, 2, 1, 1], [[], [], ["Dropped 1 row."], []], strict=True)
    ]
    for number, output in enumerate((repeated, executed), 2):
        expected = {"status": "ok", "run": number, "steps": steps, "saved": ["out.csv"], "error": None}
        assert json.loads(output.out) == expected


@pytest.mark.parametrize(
    ("arguments", "status", "step_count", "expected"),
    [
        (["bad.recipe"], 1, 4, ("unknown_column", "bad.recipe", 5)),
        (["absent.recipe"], 1, 0, ("file_not_found", None, None)),
        (["main.recipe", "--set", "Floor"], 2, 0, ("usage", None, None)),
        (["main.recipe", "--memory", "much"], 2, 0, ("usage", None, None)),
        ([], 2, 0, ("usage", None, None)),
    ],
)
def test_failure_is_reported(cli, arguments, status, step_count, expected):
    write_file("bad.recipe", RECIPE + "Sort by Colour")
    output = cli("run", "--json", *arguments, status=status)
    report = json.loads(output.out)
    error = report["error"]
    assert (report["status"], report["run"], report["saved"], len(report["steps"])) == ("error", None, [], step_count)
    assert (error["code"], error["file"], error["line"]) == expected
    assert error["message"].splitlines()[0] in output.err


def test_runs_are_listed_with_their_arguments(cli):
    write_file("b.csv", "Id,Amount\n3,500\n")
    for _ in range(2):
        cli("run", "main.recipe", "--set", "Floor=235", "--input", "A=b.csv")
    cli("replay", "--set", "Floor=7")
    listing = cli("do", "List the runs").out
    assert [listing.count(text) for text in ("--set Floor=235", "--input A=b.csv", "--set Floor=7")] == [2, 2, 1]

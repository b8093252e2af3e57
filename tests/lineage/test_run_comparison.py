from ladle.lineage.answers import Difference
from ladle.lineage.run_comparison import compare_runs
from ladle_grammar import ast
from support.explanations import open_dispatcher
from support.files import write_file

RECIPE = "Set the variable Floor to 100\nLoad may.csv as Sales\nKeep the rows where Amount >= Floor"


def compare_first_runs():
    with open_dispatcher() as dispatcher:
        return compare_runs(dispatcher.session, ast.CompareRuns(1, 2))


def test_steps_variables_files_and_totals_differ(cli):
    write_file("may.csv", "Region,Amount,Fee\nWest,400,$1.00\nEast,317,$2.00\n")
    write_file("june.csv", "Region,Amount,Fee,Note\nWest,600,$0.50,a\nEast,258,$0.25,b\nNorth,240,,c\n")
    cli.run_recipe(RECIPE)
    cli.run_recipe(RECIPE, "--input", "Sales=june.csv", "--set", "Floor=235")
    comparison = compare_first_runs()
    assert [(old.number, new.number) for old, new in comparison.steps] == [(1, 1), (2, 2)]
    assert comparison.variables == [Difference("Floor", "100", "235")]
    assert comparison.files == [Difference("Sales", "may.csv", "june.csv", "another file")]
    measures = [
        ("Rows", "2", "3", "+1"),
        ("Sum of Amount", "717", "1098", "+381"),
        ("Sum of Fee", "$3.00", "$0.75", "-$2.25"),
        ("Column Note", None, "text", ""),
    ]
    assert comparison.datasets == [("Sales", measures)]


def test_pattern_lists_changed_and_added_files(cli):
    recipe = 'Load the files "in/*.csv" as Sales'
    write_file("in/a.csv", "Name,N\nAl,1\n")
    write_file("in/b.csv", "Name,N\nBo,2\n")
    cli.run_recipe(recipe)
    write_file("in/b.csv", "Name,N\nBo,\n")
    write_file("in/c.csv", "Name,N\nCy,2\n")
    cli.run_recipe(recipe + "\nCompute the count and call it Counts")
    comparison = compare_first_runs()
    assert comparison.files == [
        ("Sales", "in/b.csv", "in/b.csv", "changed contents"),
        ("Sales", None, "in/c.csv", "added"),
    ]
    assert comparison.datasets == [("Sales", [("Rows", "2", "3", "+1")]), ("Counts", [("Rows", None, "1", "")])]


def test_equal_totals_do_not_hide_other_differences(cli):
    for rows in ("West,400", "West,400", "East,400"):
        write_file("may.csv", f"Region,Amount\n{rows}\n")
        cli.run_recipe(RECIPE)
    assert "the same steps, inputs and results" in cli("do", "Compare run 1 with run 2").out
    assert "Sales has the same row count and totals, but differs" in cli("do", "Compare run 2 with run 3").out
    assert "There is no run 9" in cli.run_failing_steps("Compare run 1 with run 9")

"""Plain English in recipes, `do`, previews, edits, `check`, `format`, Python and the prompt."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import ladle
from support.files import write_file
from support.terminal import Terminal

pytestmark = pytest.mark.usefixtures("table_files")

LOAD = "Load the file loans.csv as loans"
KEEP_LOST = 'Keep the rows where Status is "Lost"'


def test_recipe_logs_canonical_steps_and_reruns_unchanged(cli):
    recipe = "Import loans.csv as loans\nOnly keep lost loans and then sort by late fee\nWrite it out to out.csv\n"
    assert f"Read as: {KEEP_LOST}; Sort by [Late Fee]" in cli.run_recipe(recipe)
    assert cli.list_sentences() == [LOAD, KEEP_LOST, "Sort by [Late Fee]", "Save as out.csv"]
    assert "Nothing has changed" in cli("run", "main.recipe").err
    assert "Read as" not in cli("replay", "1").err


def test_overrides_apply_to_plain_english(cli):
    recipe = "Please read in loans.csv\nOnly keep loans with Days under Limit\n"
    cli.run_recipe(recipe, "--input", "loans=archive.csv", "--set", "Limit=3")
    assert cli.show_csv() == Path("archive.csv").read_text()


def test_recipe_never_substitutes_a_partly_named_column_in_a_canonical_sentence(cli):
    assert "There is no column Fee" in cli.run_recipe(f"{LOAD}\nSort by Fee\n", status=1)


def test_unknown_column_is_not_read_as_a_verb(cli):
    write_file("a.csv", "Unit Price\n5\n")
    assert "There is no column Cost" in cli.run_failing_steps("Load a.csv", "Keep the rows where Cost > 1")


def test_first_word_of_a_file_name_is_not_filler(cli):
    assert "Read as" not in cli.run_failing_steps("Load my loans.csv")


def test_two_steps_fail_together(cli):
    cli.run_steps(LOAD)
    cli.run_failing_steps("Drop the Title column; Check that Days > 7")
    assert cli.list_sentences() == [LOAD]


@pytest.mark.parametrize("question", ["Which loans are lost?", 'Show the rows where Status is "Lost"'])
def test_question_is_recorded_only_by_apply(question, cli):
    assert "Dune" in cli("do", LOAD, question).out
    assert cli.list_sentences() == [LOAD]
    cli.run_steps("Apply")
    assert cli.list_sentences() == [LOAD, KEEP_LOST]


def test_preview_of_two_steps_is_applied_by_another_process(cli):
    cli.run_steps(LOAD, "Preview keep the lost loans and count them")
    cli.run_steps("Apply")
    assert cli.list_sentences() == [LOAD, KEEP_LOST, "Compute the count of rows"]


def test_edit_resolves_against_the_data_before_its_step(cli):
    cli.run_steps(LOAD, "Sort by Days", "Keep the column Title", "Change step 2 to keep only the lost loans")
    assert cli.list_sentences() == [LOAD, KEEP_LOST, "Keep the column Title"]


def test_check_reports_only_the_unresolved_line(cli):
    write_file("a.recipe", f"{LOAD}\nRename Days to Loan Days\nKeep lucky loans\nSort by loan days, high to low\n")
    stderr = cli("check", "a.recipe", status=1).err
    assert "`lucky`" in stderr and "has 1 mistake" in stderr


def test_format_rewrites_steps_and_keeps_comments(cli):
    write_file("a.recipe", "# Fees\nLoad loans.csv as loans\n\nKeep lost loans, then sort by late fee  # small\nShow\n")
    cli("format", "--check", "a.recipe", status=1)
    cli("format", "a.recipe")
    assert Path("a.recipe").read_text() == f"# Fees\n{LOAD}\n\n{KEEP_LOST}\nSort by [Late Fee]  # small\nShow\n"
    cli("format", "--check", "a.recipe")
    assert not Path(".ladle").exists()


def test_format_leaves_a_faulty_recipe_unchanged(cli):
    text = "Load loans.csv\nKeep lucky loans\n"
    write_file("a.recipe", text)
    cli("format", "a.recipe", status=1)
    assert Path("a.recipe").read_text() == text


@pytest.mark.parametrize(
    ("sentence", "canonical"),
    [
        ("Format late fee with commas for thousands and 1 decimal", 'Display the column [Late Fee] as "#,##0.0"'),
        ("Export to out.xlsx, titled Open Loans", 'Save as out.xlsx with the title "Open Loans"'),
        ("Bring in branches.csv and ignore the last row", "Load the file branches.csv as branches skipping the last"),
        ("Make a bar chart of total days by title", "Plot the sum of Days by Title"),
        ("How was the late fee in row 2 calculated?", "Explain [Late Fee] in row 2"),
    ],
)
def test_newer_sentence_has_an_everyday_phrasing(sentence, canonical, cli):
    stderr = cli.run_steps(LOAD, sentence)
    assert f"Read as: {canonical}" in stderr or cli.list_sentences()[-1].startswith(canonical)


def test_question_compares_runs(cli):
    cli.run_steps(LOAD, KEEP_LOST, 'Change step 2 to Keep the rows where Status is "Overdue"')
    assert cli("do", "What changed between runs 1 and 2?").out == cli("do", "Compare run 1 with run 2").out != ""


def test_python_resolves_against_a_data_frame():
    frame = pd.DataFrame({"Unit Price": [3, 9], "Region": ["West", "East"]})
    result = ladle.run("Remove the west region from sales", {"sales": frame})
    assert result["sales"]["Unit Price"].tolist() == [9]


def test_prompt_offers_a_choice_among_readings(cli):
    write_file("trips.csv", "Start Date,End Date\n2024-01-02,2024-01-03\n2024-01-01,2024-01-09\n")
    with closing(Terminal()) as terminal:
        terminal.enter_sentence("Load trips.csv")
        terminal.send_keys("Sort by date\r")
        terminal.wait_for_text("Which is it?")
        terminal.submit_keys("End\r")
        terminal.exit()
    assert cli.list_sentences()[1] == "Sort by [End Date]"


def test_canonical_recipe_imports_no_plain_english():
    write_file("a.recipe", f"{LOAD}\nSort by Days\n")
    code = "import sys; from ladle.cli.main import run_command; run_command(['run', 'a.recipe']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "ladle.dispatch.recipes" in modules and ".english" not in modules

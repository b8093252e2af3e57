"""Plain English for workbooks and for applying a recipe."""

from pathlib import Path

import pytest

import ladle
from ladle.dispatch.deferred import parse_or_defer
from ladle.runtime.step_request import SourceStatement
from ladle_grammar.parser import parse_sentence


@pytest.mark.parametrize(
    ("sentence", "canonical"),
    [
        ("Open the Rates table from book.xlsx", "Load the table Rates of book.xlsx"),
        ("Import the named range Rates in book.xlsx", "Load the table Rates of book.xlsx"),
        ("Load all sheets ending in Results from book.xlsx", 'Load the sheets "*Results" of book.xlsx'),
        ("Import every sheet of book.xlsx whose name starts with May", 'Load the sheets "May*" of book.xlsx'),
        ('Read the tabs matching "Q? 2024" in book.xlsx', 'Load the sheets "Q? 2024" of book.xlsx'),
        ("Run clean.recipe", "Apply the recipe clean.recipe"),
        ("Run the steps in clean.recipe on this table", "Apply the recipe clean.recipe"),
        ("Pass the loans table through shared/clean.recipe", "Apply the recipe shared/clean.recipe to loans"),
        ('Clean loans using "my steps.recipe"', 'Apply the recipe "my steps.recipe" to loans'),
    ],
)
def test_sentence_is_resolved_without_data(sentence, canonical):
    assert parse_or_defer(SourceStatement(sentence, "test")) == parse_sentence(canonical)


@pytest.mark.usefixtures("table_files")
def test_recipe_is_applied_only_as_a_whole_statement():
    Path("clean.recipe").write_text("Keep the rows where Days > 20\n")
    assert list(ladle.run("Load loans.csv as loans\nRun loans through clean.recipe")["loans"]["Days"]) == [30, 21]
    with pytest.raises(ladle.LadleError):
        ladle.run("Load loans.csv\nSort by Days, then run clean.recipe")


@pytest.mark.usefixtures("table_files")
@pytest.mark.parametrize(
    "sentence",
    [
        "Write loans to the Data tab of pack.xlsx",
        "Put loans into pack.xlsx as a new sheet called Data",
        "Update the Data sheet of pack.xlsx with loans",
    ],
)
def test_dataset_is_saved_to_one_sheet(sentence):
    run = ladle.run(f"Load loans.csv as loans\n{sentence}")
    assert run.sentences[-1] == "Save loans to the sheet Data of pack.xlsx"


@pytest.mark.usefixtures("table_files")
def test_known_verb_is_not_reported_as_unknown():
    with pytest.raises(ladle.LadleError, match="has no reading as a whole"):
        ladle.run("Load loans.csv\nMatch them somehow")


def test_edit_that_applies_a_recipe_is_refused(dispatcher):
    with pytest.raises(ladle.LadleError, match="stands for all the steps"):
        dispatcher.execute(SourceStatement("Change step 3 to Apply the recipe clean.recipe to loans", "test"))

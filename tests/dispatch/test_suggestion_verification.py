"""What an error suggests runs when it is pasted, and means what was typed. The sentences are model-written."""

import random
import re

import pytest

import ladle
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import NullSink
from ladle.dispatch.suggestions import trials
from ladle.errors import LadleError
from ladle.runtime.settings import Settings
from ladle.runtime.state import RunState
from ladle.runtime.step_request import SourceStatement
from support.files import read_user_files, write_file
from support.recipes import capture_recipe_error, get_message

HEADER = "Id,Order Date,Region,Product,Name,Quantity,Unit Price,Code,Notes\n"
FILES = {
    "extra.csv": f"{HEADER}5,2024-01-05,West,Tea,Ann Lee,2,20.5,a,a\n",
    "customers.csv": "Name,City\nAnn Lee,Leeds\nBo Diaz,Lyon\nCy Roy,York\n",
    "sales.csv": f"{HEADER}1,2024-01-05,West,Desk Lamp,Ann Lee,2,20.5,12,a\n2,2024-01-20,East,Coffee,Bo Diaz,4,30,x7,\n"
    "3,2024-02-11,East,Tea,Cy Roy,1,20,9,b\n4,2024-02-11,North,Tea,Cy Roy,7,20,9,b\n",
}
LOADS = [f"Load {name} as {name.removesuffix('.csv').title()}" for name in FILES]
VALID_SENTENCES = """
    Keep the rows where Quantity > 1 and Region is "East"
    Drop the rows where Notes is missing
    Keep rows where Product is Desk Lamp or Coffee
    Remove rows whose Region is not North
    Sort by Unit Price descending
    Please sort by order date newest first
    Drop the columns Notes and Code
    Keep the columns Region and Quantity
    Move Region before Id
    Rename Quantity to Units
    Create the column Total as Quantity * [Unit Price]
    Create the column Label as upper(Region) & Product
    Compute the sum of Quantity for each Region
    Total Quantity per Product
    Drop duplicates by Name
    Keep the top 2 rows by Quantity
    Join Sales and Customers on Name
    Look up City from Customers by Name
    Concatenate Sales and Extra
    Replace "Tea" with "Chai" in Product
    Fill missing values in Notes with "none"
    Convert Quantity to text
    Split Name by " " into Given and Family
    Set Notes to "late" where Quantity > 3
    Pivot Region with the sum of Quantity for each Product
    Trim Notes and then sort by Quantity
    Change step 3 to Load extra.csv as Sales
    Insert after step 3 Drop the column Notes
""".strip().split("\n    ")
EXTRA_WORDS = ["not", "quickly", "Cost", "except", "2", "by", "(", "Notes", "Unit", "^2", "remove", "West"]


class Workspace:
    """Executes each sentence after `LOADS`, as if no other had been executed."""

    def __init__(self, dispatcher):
        self._dispatcher = dispatcher
        for sentence in LOADS:
            dispatcher.execute(SourceStatement(sentence, "input", 1))
        self._run_number, self._records = dispatcher.session.state.number, list(dispatcher.session.state.records)

    def execute(self, *sentences):
        """Return the canonical sentences of the resulting run."""
        session = self._dispatcher.session
        session.state = RunState(self._run_number, self._records)
        for sentence in sentences:
            self._dispatcher.execute(SourceStatement(sentence, "input", 1))
        return [record.sentence for record in session.state.records]

    def get_message(self, sentence):
        """Return the error message, or "" if `sentence` runs."""
        try:
            self.execute(sentence)
        except LadleError as error:
            return get_message(error)
        return ""


@pytest.fixture(autouse=True)
def input_files():
    for name, text in FILES.items():
        write_file(name, text)


@pytest.fixture
def workspace():
    with Dispatcher(Settings.from_arguments(), NullSink()) as dispatcher:
        yield Workspace(dispatcher)


def insert_typo(sentence, generator):
    """Return `sentence` with a letter of one word omitted, doubled or swapped, and the resulting word."""
    word = generator.choice(list(re.finditer(r'(?<!["\w.])[A-Za-z]{4,}(?![\w".])', sentence)))
    index = generator.randrange(1, len(word[0]) - 1)
    head, letter, tail = word[0][:index], word[0][index], word[0][index + 1 :]
    typo = generator.choice([head + tail, head + letter * 2 + tail, head + tail[0] + letter + tail[1:]])
    return sentence[: word.start()] + typo + sentence[word.end() :], typo


def test_corrected_typo_gives_the_original_steps(workspace):
    generator, corrected_count = random.Random(1), 0
    for sentence in VALID_SENTENCES:
        expected = workspace.execute(sentence)
        for _ in range(5):
            text, typo = insert_typo(sentence, generator)
            if match := re.search(r"Did you mean(?:: (.+)| (\S+|\[.+\])\?)", workspace.get_message(text)):
                pasted = match[1] or re.sub(rf"\[[^]]*\b{typo}\b[^]]*\]|\b{typo}\b", match[2], text)
                assert workspace.execute(pasted) == expected, (text, pasted)
                corrected_count += 1
    assert corrected_count > 90


def test_suggestion_for_a_mutated_sentence_runs_and_keeps_its_words(workspace):
    generator, suggestion_count = random.Random(2), 0
    for sentence in VALID_SENTENCES * 5:
        words = sentence.split()
        index = generator.randrange(len(words))
        words[index : index + 1] = generator.choice([[], [generator.choice(EXTRA_WORDS), words[index]]])
        text = " ".join(words)
        for suggestion in re.findall("Did you mean: (.+)", workspace.get_message(text)):
            workspace.execute(suggestion)
            assert set(re.findall(r"\w+", text)) <= set(re.findall(r"\w+", suggestion)), (text, suggestion)
            assert suggestion.split()[0] == words[0]
            assert set(re.findall(r"\[(.*?)\]", suggestion)) <= {"Unit Price", "Order Date"}
            suggestion_count += 1
    assert suggestion_count > 3


def test_expected_repairs(workspace):
    for text, expected in {
        "Srot by Quantty": "Sort by Quantity",
        "Sort by Regoin and Unit Prize": "Sort by Region and Unit Price",
        "Keep rows where Region is Wset": "Keep rows where Region is West",
        "Concatenate Sales Extra": "Concatenate Sales and Extra",
        "Create X as round(Quantity) ** 2": "Create X as power(round(Quantity), 2)",
        'Filter Notes is "a && b" && Id < 4': 'Filter Notes is "a && b" and Id < 4',
        "Filter Quantity > 1,5": "Filter Quantity > 1.5",
        "Filter 1 < Quantity < 5": "Filter 1 < Quantity and Quantity < 5",
        "Load the fiel extra.csv": "Load the file extra.csv",
        "Lod absent.csv": None,
        "Preview Srot by Id": "Preview Sort by Id",
        "Change step 3 to Srot by City": "Change step 3 to Sort by City",
        "Change step 3 to Srot by Region": None,
        "Udno": "Undo",
        "Move Notes": None,
        "Crop Notes": None,
        "Sort by Id scending": None,
        "Sort by Unit Cost descending": None,
        "Drop the column Notes quickly and silently": None,
        "Region = 5": None,
        "Create X as tanh(Id)": None,
        'read_csv("extra.csv", sep=";")': None,
    }.items():
        message = workspace.get_message(text)
        assert message, text
        assert re.findall("Did you mean:? (.+)", message) == ([expected] if expected else []), text


def test_only_valid_edits_are_offered(workspace):
    for text, offered, withheld in [
        ("Keep the rows where Quantity > Foo", "The columns are", "in quotes"),
        ("Keep the rows where Region is South", 'in quotes: "South"', "Did you mean"),
        ("Create X as Regoin * 2", "The columns are", "Did you mean"),
        ("Create X as uper(Quantity)", "no function uper", "upper"),
        ("Create X as ucase(trim(Region))", "Type: upper(trim(Region))", "Name"),
        ("Create X as Code * 2", 'row 2: "x7"', "Convert Code"),
        ('Keep the rows where Id > "Quantity"', "type [Quantity]", "Convert"),
        ('Keep the rows where Id > "Cost"', "Quotes hold text", "[Cost]"),
        ("Create X as text(Id)*2", "Type number(text(Id)).", "Convert"),
        ("Create X as trim(Region)*2", "needs a number", "number(trim"),
        ("Concatenate Sales and Customers", "keeping all columns", "by position"),
        ("Create Y as Id * 2 then convert Code to number", "leaving bad values missing", "Did you mean"),
    ]:
        message = workspace.get_message(text)
        assert offered in message, text
        assert withheld not in message, text


def test_multi_line_statement_is_suggested_whole(workspace):
    lines = workspace.get_message("Union:\n  Left: Sales\n  Rigth: Extra").split("\n")
    assert lines[1:] == ["Did you mean this?", "  Union:", "    Left: Sales", "    Right: Extra"]


def test_clause_that_leads_to_another_question_is_offered():
    write_file("days.csv", "Day,N\n01/02/2020,1\n03/04/2020,2\nTotal,3\n")
    assert "skipping total rows" in capture_recipe_error("Load days.csv").choices


@pytest.mark.parametrize("command", ["run", "check"])
def test_recipe_error_has_a_verified_suggestion_and_no_effect(cli, command):
    write_file(
        "main.recipe", "Load sales.csv\nCreate Total as Id * 2\nSrot by Total\nSvae as out.csv\nSrot by Absent\n"
    )
    files_before = read_user_files()
    stderr = cli(command, "main.recipe", status=1).err
    expected = ["Sort by Total", "Save as out.csv"] if command == "check" else ["Sort by Total"]
    assert re.findall("Did you mean: (.+)", stderr) == expected
    assert read_user_files() == files_before


def test_large_table_is_sampled_and_stays_whole(workspace, monkeypatch):
    monkeypatch.setattr(trials, "MAX_VERIFIED_ROWS", 3)
    monkeypatch.setattr(trials, "VERIFIED_SAMPLE_ROWS", 1)
    assert "First: Convert Code to number" in workspace.get_message("Create X as Code * 2")  # Row 2 is no number.
    assert "4 rows" in workspace.get_message("Check that Id > 9")


def test_valid_recipe_runs_no_trial(monkeypatch):
    monkeypatch.delattr(trials.TrialRunner, "find_error")
    run = ladle.run("Load sales.csv as Sales\nKeep rows where Region is East\nSort by Unit Price")
    assert list(run["Sales"]["Id"]) == [3, 2]

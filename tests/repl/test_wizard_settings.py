"""The setting definitions that the wizards share with the wizard statements."""

import subprocess
import sys

import pytest

from ladle_grammar.parser import parse_sentence
from ladle_grammar.wizards import can_edit_in_wizard, format_wizard_statement, get_wizard_answers, get_wizard_settings


def test_settings_are_ordered_with_the_default_choice_first():
    assert [(setting.label, *setting.choices) for setting in get_wizard_settings("Concatenate")] == [
        ("Datasets",),
        ("Duplicates", "keep", "remove"),
        ("Columns", "same", "all", "shared", "by position"),
        ("Same columns",),
        ("Source column",),
        ("Name",),
    ]
    assert [setting.label for setting in get_wizard_settings("Union")] == ["Left", "Right", "Name"]


@pytest.mark.parametrize(
    "sentence",
    ["Concatenate A and B", "Union A and B", "Append the columns of B to A", "Merge A and B horizontally"],
)
def test_first_choice_matches_the_sentence_default(sentence):
    step = parse_sentence(sentence)
    answers = get_wizard_answers(step)
    for setting in get_wizard_settings(step.wizard_heading):
        assert not setting.choices or answers[setting.label] == (next(iter(setting.choices)),)


@pytest.mark.parametrize(
    "sentence",
    [
        "Concatenate A, 1, [B 2] from run 3 and A as [All] remove all duplicates, keeping only shared columns",
        "Concatenate A and B treating [x y] as z and Name as [Columns], with the source in the column [From]",
        "Concatenate A and B matching columns by position",
        "Union A, B and C from the previous run as U",
        "Append the columns of B, C and the variables V and W to A repeating all rows, with as many rows as C",
        "Append the variable V to A repeating the last row, with as many rows as the shortest",
        "Merge A and A horizontally with an offset of -4, keeping all rows, taking z, [a]]b] from the second",
        "Merge A and B horizontally as M taking Name from A",
        "Join A and B on Id and the nearest [Day of sale] = Day within 3 days one to one keeping all rows of B",
        "Join A and A on Name approximately at least 70% similar allowing many matches ignoring case as J",
        "Join A and B where Amount of A is between Low and High keeping all rows",
        "Pivot Product with the sum of Amount / 2 for each Region and [Sales day] and call it Wide",
    ],
)
def test_wizard_answers_round_trip(sentence):
    step = parse_sentence(sentence)
    assert parse_sentence(format_wizard_statement(step.wizard_heading, get_wizard_answers(step))) == step


def test_step_with_a_clause_that_no_setting_expresses_is_not_edited_in_its_wizard():
    assert can_edit_in_wizard(parse_sentence("Pivot Product with the count of rows for each Day"))
    assert not can_edit_in_wizard(parse_sentence("Pivot Product with the count of rows for each year(Day) as Year"))


def test_questions_import_no_terminal_library():
    code = "import sys, ladle.authoring.wizard_questions; sys.exit('prompt_toolkit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

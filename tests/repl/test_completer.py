"""Completion suggestions and their order."""

import pytest

from ladle.authoring.completer import suggest_completions
from ladle.authoring.symbols import SymbolTable
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import NullSink
from ladle.runtime.settings import Settings
from support.files import write_file


@pytest.fixture
def complete_text(cli, input_files):
    """A function that applies completed suggestion for a text, and returns the results in rank order."""
    write_file("old files/may.csv", "")
    write_file("words.csv", "missing,Count,a]b\n1,2,3\n")
    cli.run_steps("Load words.csv", "Load c.csv as [Big C]", "Load a.csv as Sales", "Rename Id to Key", "Set Rate to 2")
    with Dispatcher(Settings.from_arguments(), NullSink()) as dispatcher:
        dispatcher.session.resume_run()
        symbols = SymbolTable(dispatcher.session)
        yield lambda text: [
            text[: suggestion.start] + suggestion.text for suggestion in suggest_completions(text, symbols)
        ]


def test_top_ranked_suggestion(complete_text):
    for text, expected in {
        "": "Load",
        "conc": "Concatenate",
        "Keep the ro": "Keep the rows where",
        "Keep ro": "Keep the rows where",
        "Keep the rows where Key ": "Keep the rows where Key is",
        "Keep the rows where Key is gr": "Keep the rows where Key is greater than",
        "Load a.csv as A, separ": "Load a.csv as A, separated by",
        "Use bi": "Use [Big C]",
        "Use Sales, version ": "Use Sales, version 1",
        "Sort by unit p": "Sort by [Unit Price]",
        "Sort by the [Un": "Sort by the [Unit Price]",
        "Sort by price": "Sort by [Unit Price]",
        "Create X as Key * Rat": "Create X as Key * Rate",
        "Create X as uppe": "Create X as upper(",
        "Create X as round(K": "Create X as round(Key",
        "Show the rows of words where miss": "Show the rows of words where [missing]",
        "Show the rows of words where Count ": "Show the rows of words where Count is",
        "Show the rows of words where a": "Show the rows of words where [a]]b]",
        "Show the rows of Sales, 1 where ": "Show the rows of Sales, 1 where Id",
        "Join Sales and [Big C] on Col": "Join Sales and [Big C] on Colour",
        "Change step 4 to Sort by ": "Change step 4 to Sort by Id",
        "Load the file my d": 'Load the file "my days.csv"',
        "Load ol": 'Load "old files/',
        'Load "old files/': 'Load "old files/may.csv"',
        "Help conc": "Help Concatenate",
        "Concatenate:\n  Dup": "Concatenate:\n  Duplicates:",
    }.items():
        assert complete_text(text)[:1] == [expected]


def test_keyword_is_not_parsed_as_a_name(complete_text):
    assert all(
        completed.startswith("Keep the rows ") and " and" not in completed
        for completed in complete_text("Keep the rows ")
    )


def test_no_suggestions_in_strings_comments_or_invalid_input(complete_text):
    for text in ('Keep the rows where Key is "K', "Load a.csv # a", "Load \0", "Nonsense here ", "(" * 9_000):
        assert complete_text(text) == []


def test_no_suggestion_is_appended_without_a_space(complete_text):
    assert complete_text("Sort by [Unit Price]") == ["Sort by [Unit Price]"]


def test_column_is_completed_before_its_dataset_is_named(complete_text):
    assert "Look up Colour" in complete_text("Look up Col")
    assert "Check that 1 < the count of Colour" in complete_text("Check that 1 < the count of Col")

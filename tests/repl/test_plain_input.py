"""Completion and highlighting of names with spaces, a column's values and plain English."""

import subprocess
import sys
import threading

import pytest

from ladle.authoring.column_values import ColumnValueIndex
from ladle.authoring.completer import suggest_completions
from ladle.authoring.symbols import SymbolTable
from ladle.authoring.token_styles import find_styled_spans
from ladle.dispatch.dispatcher import Dispatcher
from ladle.dispatch.output import NullSink
from ladle.runtime.settings import Settings
from support.files import write_file

ORDERS = """Id,Sales Region,Product,Unit Price
1,West,Desk Lamp,30
2,East,Nuts and Bolts,5
3,North West,"12"" Monitor",200
4,,Desk,90
"""


@pytest.fixture
def session(cli):
    write_file("orders.csv", ORDERS)
    write_file("staff.csv", "Name,Home Town\nAnn,Leeds\nBo,Lyon\n")
    cli.run_steps("Load staff.csv as [Shop Staff]", "Load orders.csv as Orders")
    with Dispatcher(Settings.from_arguments(), NullSink()) as dispatcher:
        dispatcher.session.resume_run()
        yield dispatcher.session


@pytest.fixture
def call_with_values(session):
    """A function that calls `function(text, symbols)` once the values that it needs are read."""
    symbols = SymbolTable(session, values=ColumnValueIndex(session))

    def call_function(function, text):
        function(text, symbols)
        symbols.values.wait_until_idle()
        return function(text, symbols)

    return call_function


def test_first_completion(call_with_values):
    for text, expected in {
        "Keep the rows where Product is |": '"Desk Lamp"',
        "Keep the rows where [Sales Region] = |e": '"East"',
        "Keep the rows where [Sales Region]=|e": '"East"',
        'Keep the rows where sales region is not |"no': '"North West"',
        "Keep the rows where Sales Region is |North W": '"North West"',
        "Keep the rows where Sales Region is one of |": '"West"',
        'Keep the rows where Sales Region is one of "West", |': '"East"',
        'Keep the rows where Sales Region is one of "West" and |e': '"East"',
        'Filter Sales Region in ("East", |"w': '"West"',
        "Get rid of orders whose product isn't |nuts and b": '"Nuts and Bolts"',
        "I only want orders where Product is Desk or |1": '"12"" Monitor"',
        "Show me shop staff whose home town is |ly": '"Lyon"',
        "Change step 2 to Show the rows of [Shop Staff] where Name is |a": '"Ann"',
        "Sort by Unit Price |desc": "descending",
        "Sort by Unit Price and |sales r": "[Sales Region]",
        "Keep the rows where Unit Price |is gr": "is greater than",
        "Join Shop Staff and Orders on |home": "[Home Town]",
        "What is the average |unit p": "Unit Price",
        "How many orders per |sal": "Sales Region",
        "How many orders per |[sal": "[Sales Region]",
        "How many people are in |shop s": "Shop Staff",
    }.items():
        typed = text.replace("|", "")
        suggestions = call_with_values(suggest_completions, typed)
        assert [suggestion[:2] for suggestion in suggestions[:1]] == [(text.index("|"), expected)], text


def test_values_are_offered_only_in_a_comparison(call_with_values):
    for text in (
        "Sort by Product ",
        "Keep the rows where Product is",
        "Keep the rows where Product > ",
        "Keep the rows where Product is Desk and ",
        "Keep the rows where Product is Desk or Id is ",
    ):
        assert not [suggestion for suggestion in call_with_values(suggest_completions, text) if '"' in suggestion.text]


def test_completion_does_not_wait_for_a_slow_read(session):
    release = threading.Event()
    symbols = SymbolTable(session, values=ColumnValueIndex(session, release.wait))
    try:
        assert suggest_completions("Keep the rows where Product is Des", symbols) == []
    finally:
        release.set()
        symbols.values.wait_until_idle()
    assert len(suggest_completions("Keep the rows where Product is Des", symbols)) == 2


@pytest.mark.parametrize(
    ("sentence", "expected_styles"),
    [
        ("Sort by Unit Price descending", {"Unit Price": "name", "descending": "keyword"}),
        ("Keep the rows where Sales Region is West", {"Sales Region": "name", "West": "value"}),
        ("Use Shop Staff  # a note", {"Shop Staff": "dataset", "# a note": "muted"}),
        (
            "Please remove orders whose product is desk lamp or unit price is over 50",
            {"Please": "keyword", "orders": "dataset", "desk lamp": "value", "unit price": "name", "50": "value"},
        ),
        ('How many profitable orders have Product "a # b"?', {"profitable": None, '"a # b"': "value"}),
    ],
)
def test_highlighting(call_with_values, sentence, expected_styles):
    styles = {sentence[start:end]: style for start, end, style in call_with_values(find_styled_spans, sentence)}
    assert {text: styles.get(text) for text in expected_styles} == expected_styles


def test_every_prefix_has_ordered_spans_and_valid_offsets(call_with_values):
    sentence = 'In shop staff, drop [Home Town] = "Le""eds" or (Unit Price≥5), then İ sort by Product\'s # end'
    for text in (sentence[:length] for length in range(len(sentence) + 1)):
        offsets = [offset for span in call_with_values(find_styled_spans, text) for offset in span[:2]]
        assert offsets == sorted(offsets)
        assert all(0 <= suggestion.start <= len(text) for suggestion in call_with_values(suggest_completions, text))


def test_completer_and_highlighter_need_no_terminal_library():
    code = (
        "import sys, ladle.authoring.completer, ladle.authoring.token_styles; sys.exit('prompt_toolkit' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

"""The traits that the interpreter reads from a node in place of testing its type or its text."""

from typing import get_args

import pytest

from ladle_grammar.ast import DatasetRef, Effect, Formula, FormulaNode
from ladle_grammar.parser import parse_sentence
from ladle_grammar.reference import find_possible_effects


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Create the column c as a + b", ["c"]),
        ('Split a by "," into b and c', ["b", "c"]),
        ("Rename a to b and c to d", ["b", "d"]),
        ("Compute the sum of a as Total and the count of rows for each b", ["Total"]),
        ("Unpivot a and b", ["Name", "Value"]),
        ("Concatenate A and B", []),
        ("Concatenate A and B with the source in the column Origin", ["Origin"]),
        ("Append the variable Rate to A", ["Rate"]),
        ("Compare A with B by Id", ["Change", "Column", "Before", "After"]),
        ("Sort by a and call it Sorted", []),
    ],
)
def test_created_columns(sentence, expected):
    assert parse_sentence(sentence).get_created_columns() == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Sort by a", [None]),
        ("Keep the rows that are in B", [None, DatasetRef("B")]),
        ("Join A and B, version 2 on Id", [DatasetRef("A"), DatasetRef("B", 2)]),
        ("Save as a.csv", [None]),
        ("Save A as a.csv", [DatasetRef("A")]),
        ("Save to the table t in the database a.db", [None]),
        ("Load a.csv", []),
    ],
)
def test_input_refs(sentence, expected):
    assert parse_sentence(sentence).get_input_refs() == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Sort by a", "A"),
        ("Sort by a and call it B", "B"),
        ("Merge A and B horizontally", "A_Merge"),
        ("Append the columns of B to A", "A_ColumnUnion"),
        ("Rename the dataset A to C", "C"),
    ],
)
def test_result_name(sentence, expected):
    assert parse_sentence(sentence).get_result_name("A") == expected


def test_only_plot_with_path_is_recorded():
    sentences = ("Plot a by b", "Plot a by b and save it as p.png", "Show", "Use A")
    assert [parse_sentence(sentence).is_recorded for sentence in sentences] == [False, True, False, True]


def test_append_alias_is_recorded_on_node_but_not_in_canonical_form():
    appended, concatenated = parse_sentence("Append B to A"), parse_sentence("Concatenate A and B")
    assert appended.typed_as_append and appended.to_canonical() == concatenated
    assert parse_sentence("Add the rows of B to A") == parse_sentence("Put B under A") == concatenated


@pytest.mark.parametrize(
    ("first_word", "expected"),
    [
        ("Sortt", {Effect.CHANGES_ROWS}),
        ("Keep", {Effect.CHANGES_ROWS, Effect.SELECTS_COLUMNS}),
        ("Arithmetic", {None}),
        ("Frobnicate", set()),
    ],
)
def test_possible_effects_of_unparsable_sentence(first_word, expected):
    assert find_possible_effects(first_word) == expected


def test_formula_union_has_every_formula_node():
    assert set(get_args(Formula.__value__)) == set(FormulaNode.__subclasses__())

"""The `List` commands, the log, the lineage graph and `Help`."""

import sqlite3
from contextlib import closing

import pytest

from ladle_grammar.reference import get_function_help, get_help_topics

CSV = "k\na\na\n"


def normalize_lines(output):
    return [" ".join(line.split()) for line in output.splitlines()]


@pytest.mark.parametrize("sentence", ["List the datasets", "List the runs", "Show the log", "Show the graph"])
def test_empty_workspace_prints_notice(run_sentences, sentence):
    assert "There are no" in run_sentences(sentence)


def test_listings_include_earlier_runs(run_sentences):
    run_sentences("Drop duplicates", csv=CSV)
    output = run_sentences("--new", "Load t.csv as U", "List the datasets")
    assert normalize_lines(output)[2:] == ["T 2 1 1 from run 1", "U 1 2 1 current"]
    assert normalize_lines(run_sentences("List the versions of T"))[3:] == [
        "1 2 1 1 Load the file t.csv as T",
        "2 1 1 2 Drop duplicates",
    ]
    assert [(row.split()[0], row.split()[3]) for row in normalize_lines(run_sentences("List the runs"))[2:]] == [
        ("1", "2"),
        ("2", "1"),
    ]
    assert "Drop duplicates" in run_sentences("Show the log of run 1")
    assert "There is no run 9" in run_sentences("Show the log of run 9", fails=True)


def test_columns_are_listed_with_their_types(run_sentences):
    assert normalize_lines(run_sentences("List the columns", csv="k,v\na,1\n"))[3:] == ["1 k text", "2 v integer"]


def test_log_lists_inputs_outputs_and_notes(run_sentences):
    assert normalize_lines(run_sentences("Drop duplicates", "Save as out.csv", "Show the log", csv=CSV))[3:] == [
        "2. Drop duplicates",
        "T, version 1 → T, version 2: 1 row, 1 column",
        "Dropped 1 duplicate row.",
        "3. Save as out.csv",
        "T, version 2 → out.csv",
    ]


def test_graph_connects_datasets_to_inputs(run_sentences):
    steps = ["Load t.csv as U", "Load t.csv as V", "Union T and V as W", "Save W as w.csv", "Union U and W as X"]
    assert [line[:23].rstrip() for line in run_sentences(*steps, "Show the graph", csv=CSV).splitlines()[3:-1]] == [
        "○      T, version 1",
        "│ ○    U, version 1",
        "│ │ ○  V, version 1",
        "●─│─╯  W, version 1",
        "├─│─■  w.csv",
        "●─╯    X, version 1",
    ]


def test_graph_includes_database_saves_but_not_checks(run_sentences):
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE other (id)")
    steps = ['Check that k is not " to the table "', "Save to the table t in the database shop.db"]
    rows = run_sentences(*steps, "Show the graph", csv=CSV).splitlines()[3:-1]
    assert [row.split("  ")[:2] for row in rows] == [["○", "T, version 1"], ["■", "a database table"]]


def test_graph_includes_versions_from_other_runs(run_sentences):
    run_sentences(csv=CSV)
    assert "○  T, version 1 from run 1" in run_sentences("--new", "Union T and T", "Show the graph")


def test_graph_over_lane_limit_fits_terminal(run_sentences):
    names = [f"T{number}" for number in range(50)]
    output = run_sentences(
        *(f"Load t.csv as {name}" for name in names), f"Union {', '.join(names)}", "Show the graph", csv=CSV, width=80
    )
    assert "T0_Union, version 1" in output
    assert max(map(len, output.splitlines())) <= 80


def test_help_covers_every_topic_and_function(run_sentences):
    contents, names = " ".join(run_sentences("Help").split()), run_sentences("Help functions")
    for topic in get_help_topics():
        assert topic.title in contents
        assert topic.examples[0].splitlines()[0] in run_sentences(f"Help {topic.title}")
    for function in get_function_help():
        assert function.name in names
        assert function.example in run_sentences(f"Help {function.name}")


def test_unknown_help_topic_suggests_index(run_sentences):
    assert "type: Help" in run_sentences("Help zzyzx", fails=True)


def test_help_finds_a_phrase(cli):
    for query, title in {"group similar": "Group similar values", "missing days": "Add the missing days"}.items():
        assert cli("do", f"Help {query}").out.startswith(title)
    assert "the most common" in cli("do", "Help most common").out

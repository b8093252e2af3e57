"""`Trace`, and the rows that a step dropped."""

import pytest

import ladle
from ladle.lineage.dropped_rows import find_dropped_rows
from ladle.lineage.explain import explain_cell
from ladle.lineage.trace import trace_rows
from ladle_grammar import ast
from ladle_grammar.parser import parse_sentence
from ladle_grammar.reference import get_help_topics, get_sample_data
from support.explanations import open_dispatcher
from support.files import write_file

LOADS = "Load teams.csv as Teams\nLoad a.csv as A\n"
DERIVING_EFFECTS = {
    ast.Effect[name] for name in ["CHANGES_ROWS", "SELECTS_COLUMNS", "CHANGES_COLUMNS", "RESHAPES", "COMBINES"]
}


@pytest.fixture(autouse=True)
def input_files():
    write_file("a.csv", "Name,Team,Score,Boss\nAbel,red,0,\nBo,red,5,Abel\nCy,blue,7,Bo\n")
    write_file("teams.csv", "Team,Coach\nred,Yu\npink,Zed\n")


def run_trace(steps, sentence):
    ladle.run(LOADS + steps)
    with open_dispatcher() as dispatcher:
        return trace_rows(dispatcher.session, parse_sentence(sentence))


def summarize_dropped_rows(dropped_rows):
    return [(item.rows.table.columns[0].cells, item.reason, item.is_kept) for item in dropped_rows]


UNMATCHED_TEAM = (["pink"], "no row of A matches", False)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("Keep the rows where Score > 0", [(["Abel"], "Score > 0 is not true: Score is 0", False)]),
        ("Drop the rows where Score > 0", [(["Bo", "Cy"], "Score > 0 is true", False)]),
        ("Drop duplicates by Team", [(["Bo"], "it is a duplicate of an earlier row", False)]),
        ("Keep the top 1 rows by Score", [(["Abel", "Bo"], "each is not among the rows that the step keeps", False)]),
        ("Repeat each row Score times", [(["Abel"], "the count is 0", False)]),
        ("Drop the rows that are in Teams by Team", [(["Abel", "Bo"], "each has a match in Teams", False)]),
        ("Join A and Teams on Team", [(["Cy"], "no row of Teams matches", False), UNMATCHED_TEAM]),
        ("Join A and Teams on Team one to one", [(["Bo", "Cy"], "no row of Teams matches", False), UNMATCHED_TEAM]),
        ("Join A and Teams on Team keeping all rows of A", [(["Cy"], "no row of Teams matches", True), UNMATCHED_TEAM]),
        ("Look up Coach from Teams by Team", [(["Cy"], "no row of Teams matches", True), UNMATCHED_TEAM]),
        (
            "Join A and A on Boss = Name",
            [(["Abel"], "no row of A matches", False), (["Cy"], "no row of A matches", False)],
        ),
        ("Sort by Score descending", []),
        ("Compute the count for each Team", []),
        ("Set the variable X to 1", []),
    ],
)
def test_dropped_rows(step, expected):
    ladle.run(LOADS + step)
    with open_dispatcher() as dispatcher:
        assert summarize_dropped_rows(find_dropped_rows(dispatcher.session, ast.ShowDroppedRows(3)).inputs) == expected


def test_dropped_rows_of_an_old_run_and_of_a_load(cli):
    write_file("b.csv", "Name,N\nAl,1\nBo,2,3\nCy,4\n")
    cli.run_recipe("Load b.csv skipping malformed rows\nKeep the first row")
    cli.run_recipe(LOADS)
    assert "Cy" in cli("do", "Show the rows that step 2 of run 1 dropped").out
    assert "1 malformed row (line 3)" in cli("do", "Show the rows that step 1 of run 1 dropped").out
    assert "Run 2 has no step 3" in cli.run_failing_steps("Show the rows that step 3 dropped")


def test_rows_are_traced_along_every_branch():
    steps = "Compute the sum of Score for each Team and call it Totals\nUse A\nKeep the rows where Score > 5"
    result = run_trace(steps, "Trace the rows of A, version 1 where Score > 0")
    assert [(step.step.number, step.output_row_count) for step in result.steps] == [(3, 2), (5, 1)]
    assert summarize_dropped_rows(result.steps[1].dropped) == [(["Bo"], "Score > 5 is not true: Score is 5", False)]
    results = {str(sample.version): sample.table.columns[0].cells for sample in result.results}
    assert results == {"Totals, version 1": ["red", "blue"], "A, version 2": ["Cy"]}


def test_step_that_only_reads_a_dataset_takes_no_rows_from_it():
    result = run_trace("Keep the rows that are in Teams by Team", "Trace row 1 of Teams")
    assert ([(step.step.number, step.output) for step in result.steps], result.results) == ([(3, None)], [])


def test_rows_of_an_old_run_are_traced_through_that_run(cli):
    cli.run_recipe(LOADS + "Keep the rows where Score > 5")
    cli.run_recipe(LOADS)
    assert "Step 3 of run 1: Keep" in cli("do", "Trace row 1 of A, version 1 from run 1").out


def list_deriving_examples():
    for topic in get_help_topics():
        for example in topic.examples:
            step = parse_sentence(example)
            if isinstance(step, ast.Step) and step.effect in DERIVING_EFFECTS:
                yield pytest.param(topic, example, id=example.partition("\n")[0])


@pytest.mark.parametrize(("topic", "example"), list(list_deriving_examples()))
def test_every_documented_step_has_lineage(topic, example):
    """A compile function that builds its result outside the engine would fail here."""
    for path, text in (get_sample_data().files | topic.files).items():
        write_file(path, text)
    ladle.run("\n".join([get_sample_data().loads, topic.setup, example]))
    with open_dispatcher() as dispatcher:
        session, record = dispatcher.session, dispatcher.session.state.records[-1]
        result, source = session.results.describe(record.output), record.inputs[0]
        traced = trace_rows(session, ast.Trace(ast.DatasetRef(source.name, source.number)))
        assert (record.output in [sample.version for sample in traced.results]) == bool(result.row_count)
        if result.row_count:
            assert explain_cell(session, ast.Explain(list(result.schema)[-1], row_number=result.row_count)).sources

"""Random chains of steps. Row `i` of the input has the amount `BASE ** i`, so a sum shows which rows are in it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ladle
from ladle.lineage.trace import trace_rows
from ladle_grammar.parser import parse_sentence
from support.explanations import open_dispatcher, save_source_rows
from support.files import write_file

BASE = 10_000
ROW_COUNT = 6
TEAMS = "Team,Coach,Low,High\nred,Ann,0,2\nblue,Bo,2,3\npink,Cy,7,9\n"
KEPT_COLUMNS = "Keep the columns Id, Team, Size, Tags, Day and Amount"
STEPS = [
    "Keep the rows where Size > 0",
    'Drop the rows where Team is "red"',
    "Keep the rows where Size >= the average of Size for each Team",
    "Drop duplicates by Team and Size",
    "Keep only the duplicates by Size",
    "Keep the first 4 rows",
    "Keep the last 2 rows for each Team",
    "Keep the top 3 rows by Size and Id",
    "Sample 4 rows",
    "Drop the rows with any missing value",
    "Sort by Size descending",
    'Sort by Team in the order "blue", "red"',
    "Reverse the rows",
    'Split Tags by ";" into rows',
    "Repeat each row coalesce(Size, 1) times",
    "Fill missing values in Day with 2024-01-01\nAdd the missing days in Day for each Team",
    "Create the column Amount as Amount * 1",
    "Create the column Size as the rank of Size for each Team\nSet Size to 3 where Size > 3",
    "Fill missing values in Size with the previous value",
    "Rename the column Amount to Old\nRename the column Old to Amount",
    "Keep the rows that are in Teams by Team",
    "Drop the rows that are in Teams by Team",
    "Concatenate A and A and call it A",
    *(
        f"{join}\n{KEPT_COLUMNS}"
        for join in (
            "Look up Coach from Teams by Team",
            "Join A and Teams on Team and call it A",
            "Join Teams and A on Team keeping all rows and call it A",
            "Join A and Teams on Team one to one and call it A",
            "Join A and Teams where Size is between Low and High and call it A",
            "Join A and Teams on nearest Size = Low and call it A",
            "Join A and Teams on Team = Team approximately and call it A",
            "Join every row of A with every row of Teams and call it A",
            "Compute the sum of Amount as Amount for each Id, Team, Size, Tags and Day and call it A",
            "Unpivot Amount into Name and Amount and call it A",
        )
    ),
]
SUMMARIES = [
    "Compute the sum of Amount as Amount for each Team",
    "Compute the sum of Amount as Amount for each Team and Size with totals",
    "Pivot Size with the sum of Amount for each Team with totals",
]
input_rows = st.tuples(
    st.sampled_from(["red", "blue", "green", ""]),
    st.sampled_from(["0", "1", "2", "3"]),
    st.sampled_from(["x", "x;y", ""]),
    st.sampled_from(["2024-01-01", "2024-01-03"]),
)
inputs = st.lists(input_rows, min_size=ROW_COUNT - 1, max_size=ROW_COUNT - 1)
chains = st.lists(st.sampled_from(STEPS), min_size=1, max_size=4)


def run_chain(rows, steps):
    lines = [
        f"{index},{','.join(row)},{BASE**index}" for index, row in enumerate([("red", "2", "x;y", "2024-01-02"), *rows])
    ]
    write_file("a.csv", "\n".join(["Id,Team,Size,Tags,Day,Amount", *lines, ""]))
    write_file("teams.csv", TEAMS)
    return ladle.run("\n".join(["Load teams.csv as Teams", "Load a.csv as A with Amount as integer", *steps]))


def fetch_dataset(session, version):
    return session.engine.collect(session.get_table(version))


@settings(max_examples=25)
@given(inputs, chains, st.sampled_from(SUMMARIES), st.randoms(use_true_random=False))
def test_source_rows_of_a_sum_add_up_to_it(rows, steps, summary, random):
    run_chain(rows, [*steps, summary])
    with open_dispatcher() as dispatcher:
        frame = fetch_dataset(dispatcher.session, dispatcher.session.state.current)
        names = [name for name in frame.columns if name not in ("Team", "Size")]
        cells = [(name, index) for name in names for index in range(frame.height)]
        for name, index in random.sample(cells, min(3, len(cells))):
            sources = save_source_rows(dispatcher, f"Explain [{name}] in row {index + 1}")
            sources = [row for row in sources if row["File"] == "a.csv"]
            if frame[index, name] is not None:
                assert sum(int(row["Amount"]) for row in sources) == frame[index, name]
            assert all(int(row["Line"]) == int(row["Id"]) + 2 for row in sources)


@settings(max_examples=25)
@given(inputs, chains)
def test_every_row_is_traced_into_the_result_or_to_the_step_that_dropped_it(rows, steps):
    run_chain(rows, steps)
    with open_dispatcher() as dispatcher:
        session = dispatcher.session
        amounts = {
            number: frame["Amount" if "Amount" in frame else "Old"].to_list()
            for number, record in enumerate(session.state.records[1:], 2)
            if (frame := fetch_dataset(session, record.output)) is not None
        }
        # A row that `Add the missing days` derives from a row has no amount.
        has_derived_rows = any("missing days" in step for step in steps)
        for index in range(ROW_COUNT):
            trace = trace_rows(session, parse_sentence(f"Trace the rows of A, version 1 where Id = {index}"))
            row_numbers = {
                number: [row for row, amount in enumerate(values, 1) if (amount or 0) // BASE**index % BASE]
                for number, values in amounts.items()
            }
            if expected := row_numbers[max(amounts)]:
                (result,) = trace.results
                assert has_derived_rows or (result.row_count, result.table.row_numbers) == (
                    len(expected),
                    expected[:20],
                )
            else:
                dropping_step = min(number for number, found in row_numbers.items() if not found)
                assert dropping_step in [step.step.number for step in trace.steps if step.dropped]
                assert has_derived_rows or not trace.results


@pytest.mark.parametrize("step", STEPS)
def test_source_rows_add_up_in_a_table_that_is_materialized_late(step):
    """Every step once, on enough rows for the engine's views and selection vectors."""
    row_count, teams = 21_000, ["red", "blue", "green", ""]
    lines = (
        f"{i},{teams[i % 4]},{i % 5},{'x;y' if i % 3 else ''},2024-01-0{1 + i % 2 * 2},{i}\n" for i in range(row_count)
    )
    write_file("a.csv", "Id,Team,Size,Tags,Day,Amount\n" + "".join(lines))
    write_file("teams.csv", TEAMS)
    summary = "Compute the sum of Amount as Total for each Team with totals"
    ladle.run(f"Load teams.csv as Teams\nLoad a.csv as A keeping total rows\n{step}\n{summary}")
    with open_dispatcher() as dispatcher:
        expected = fetch_dataset(dispatcher.session, dispatcher.session.state.current)[0, "Total"]
        sources = [row for row in save_source_rows(dispatcher, "Explain Total in row 1") if row["File"] == "a.csv"]
    assert sum(int(row["Amount"]) for row in sources) == (expected or 0)
    assert all(int(row["Line"]) == int(row["Id"]) + 2 for row in sources)

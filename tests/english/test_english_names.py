"""Which dataset a singular noun selects, and where an unquoted new name ends."""

import pytest

from ladle.errors import LadleError
from support.english import simulate_lines

LOAD_BATCHES = ("Load machines.csv as machines", "Load batches.csv as batches")
LOAD_QUOTAS = "Load quotas.csv as quotas"


@pytest.fixture(autouse=True)
def factory_files(working_directory):
    (working_directory / "machines.csv").write_text("Machine ID,Plant\nM1,Leeds\nM2,Derby\n", "utf-8")
    (working_directory / "batches.csv").write_text("Machine ID,Units\nM1,10\nM2,20\nM1,30\n", "utf-8")
    (working_directory / "quotas.csv").write_text("Area,Q1,Q2,Q3\nCasting,5,6,7\n", "utf-8")


@pytest.mark.parametrize(
    ("sentence", "expected_rows"),
    [
        ("filter out machine M2", [("M1", 10), ("M1", 30)]),
        ("keep the M2 machine", [("M2", 20)]),
        ("in the machine table, drop M2", [("M1", "Leeds")]),
        ("delete the machine in Leeds", [("M2", "Derby")]),
    ],
)
def test_singular_noun_switches_dataset_only_without_current_reading(sentence, expected_rows, dispatcher):
    assert simulate_lines(dispatcher, *LOAD_BATCHES, sentence)[1] == expected_rows


@pytest.mark.parametrize("connector", ["going into", "going to", "into"])
def test_unpivot_reads_column_range_before_new_names(connector, dispatcher):
    sentence = f"reshape quotas to long format with Q1 to Q3 {connector} Quarter and Goal"
    assert simulate_lines(dispatcher, LOAD_QUOTAS, sentence) == (
        ["Area", "Quarter", "Goal"],
        [("Casting", "Q1", 5), ("Casting", "Q2", 6), ("Casting", "Q3", 7)],
    )


@pytest.mark.parametrize("connector", ["flowing into", "mapped to", "in", "under"])
def test_new_name_excludes_range_end_and_connector(connector, dispatcher):
    with pytest.raises(LadleError):
        simulate_lines(dispatcher, LOAD_QUOTAS, f"reshape to long format with Q1 to Q3 {connector} Quarter and Goal")

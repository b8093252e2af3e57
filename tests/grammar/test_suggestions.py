"""Each sentence of suggestions.txt either succeeds, or fails with a suggestion that succeeds."""

from pathlib import Path

import pytest

from ladle_grammar.parser import split_statements
from support.files import write_file

CASES = [
    [line.strip() for line in statement.text.split("\n")]
    for statement in split_statements(Path(__file__).with_name("suggestions.txt").read_text("utf-8"))
]
HEADER = "Id,Date,Region,Product,Name,Qty,Price,Amount\n"
DATASETS = {
    "Extra": f"{HEADER}3,2024-02-11,East,Tea,Cy Roy,1,20,\n4,2024-03-01,West,Tea,Bo Diaz,3,20,60\n",
    "Customers": "Name,City\nAnn Lee,Leeds\nBo Diaz,Lyon\n",
    "Sales": f"{HEADER}1,2024-01-05,West,Tea,Ann Lee,2,20,40\n2,2024-01-20,East,Coffee,Bo Diaz,4,30,120\n"
    "3,2024-02-11,East,Tea,Cy Roy,1,20,\n",
}


@pytest.mark.parametrize("lines", CASES, ids=lambda lines: lines[0])
def test_sentence_succeeds_or_suggests_valid_steps(lines, cli):
    for name, text in DATASETS.items():
        write_file(f"{name.lower()}.csv", text)
    sentence, *expected_hints = lines
    loads = [f"Load {name.lower()}.csv as {name}" for name in DATASETS]
    stderr = cli("do", *loads, sentence, status=1 if expected_hints else 0).err
    advice = [line.removeprefix("> ") for line in expected_hints if line.startswith("> ")]
    suggested_steps = expected_hints[len(advice) :]
    assert [hint for hint in advice or suggested_steps if hint not in stderr] == [], stderr
    if suggested_steps:
        cli.run_steps(*suggested_steps)

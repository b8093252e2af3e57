"""A random table in a random dialect and layout loads exactly, or stops with clauses that then load it exactly."""

import csv
import io
import re
from decimal import Decimal
from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from ladle import LadleError
from support.load_strategies import LOAD_STRATEGIES

MAX_CLAUSES = 4
NAMES = ["Region", "Units", "Price", "Owner", "Cost", "Größe"]
TEXTS = ["West", "Lee, Ann", 'a 5" nail', "O'Neil", "red; blue", "two\nlines", "Zoë", "x|y", "C:\\temp"]
TITLES = ["Sales report", "Exported on Monday, by hand", "All regions; draft"]
NOTES = ["Source: annual survey", "* provisional", "Generated on 2024-03-01"]
SECOND_TABLE = [["Country", "Status"], ["Peru", "open"], ["Chad", "shut"]]
CELLS_BY_TYPE = {
    "text": st.sampled_from(TEXTS),
    "integer": st.integers(1, 1500).map(str),
    "decimal": st.integers(1, 99_999).map(lambda cents: f"{Decimal(cents) / 100:.2f}"),
}
QUOTING_STYLES = [
    {},
    {"quoting": csv.QUOTE_ALL},
    {"quoting": csv.QUOTE_ALL, "quotechar": "'"},
    {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
]


class GeneratedFile(NamedTuple):
    text: str
    expected_table: list[list[str]]
    true_clauses: set[str]  # What the author of the file would choose from those that an error offers.


@st.composite
def generate_files(draw):
    types = ["text", draw(st.sampled_from(["integer", "decimal"]))]
    types += draw(st.lists(st.sampled_from(list(CELLS_BY_TYPE)), max_size=3))
    rows = draw(st.lists(st.tuples(*map(CELLS_BY_TYPE.get, types)).map(list), min_size=3, max_size=8))
    names = NAMES[: len(types)]
    header = [names]
    if draw(st.booleans()):
        header = [[names[0], "Plan", *[""] * (len(names) - 2)], ["", *names[1:]]]
        names = [names[0], *(f"Plan {name}" for name in names[1:])]
    body = [*rows]
    if label := draw(st.sampled_from([None, ("Total",), ("Grand Total",), ("All",), ("",)])):
        columns = list(zip(types, zip(*rows, strict=True), strict=True))[1:]
        body.append([*label, *("" if kind == "text" else str(sum(map(Decimal, cells))) for kind, cells in columns)])
    padding = [""] * (len(types) - 1) if draw(st.booleans()) else []
    titles = [[title, *padding] for title in draw(st.lists(st.sampled_from(TITLES), max_size=2))]
    if titles and draw(st.booleans()):
        titles.append([])
    ruler = [["-----"] * len(types)] if draw(st.booleans()) else []
    notes = [[note, *padding] for note in draw(st.lists(st.sampled_from(NOTES), max_size=2, unique=True))]
    # pandas' margin is only recognised as the last row of several values.
    ending = draw(st.sampled_from([notes, [[], *notes], [[], *SECOND_TABLE] if label != ("All",) else []]))
    separator, style = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(QUOTING_STYLES))
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, lineterminator=draw(st.sampled_from(["\n", "\r\n"])), **style)
    writer.writerows([*titles, *header, *ruler, *body, *ending])
    true_clauses = {"skipping total rows", f"with {len(header)} header rows"}
    if first_text := next((row[0] for row in ending if row), None):
        true_clauses.add(f'stopping before the row that starts with "{first_text.removesuffix(" 2024-03-01")}"')
    if len(header) == 1:
        true_clauses.add(f"skipping {len(titles)} row{'' if len(titles) == 1 else 's'}")
    if "escapechar" in style:
        true_clauses.add("with backslash escapes")
    text = output.getvalue()
    if "escapechar" in style and '\\"' not in text:  # Nothing shows that a doubled backslash is an escape.
        text = text.replace("\\\\", "\\")
    return GeneratedFile(text, [names, *rows], true_clauses)


@given(generate_files(), st.sampled_from(list(LOAD_STRATEGIES)))
def test_random_file_loads_exactly_with_the_offered_clauses(load, file, strategy):
    clauses = []
    while True:
        try:
            loaded = load(file.text, " ".join(clauses), strategy)
            break
        except LadleError as error:
            offered = [clause for clause in error.choices if clause in file.true_clauses and clause not in clauses]
            if not offered or len(clauses) == MAX_CLAUSES:
                raise
            clauses.append(offered[0])
    if footer_clauses := re.findall("like notes or totals.*`(.*)`", "\n".join(loaded.notes)):
        loaded = load(file.text, " ".join([*clauses, *footer_clauses]), strategy)
    assert loaded.table == file.expected_table

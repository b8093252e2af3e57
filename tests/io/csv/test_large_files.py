"""Files that exceed the inference sample and the prescan block under the default thresholds."""

import gzip
from pathlib import Path

import pytest

import ladle
from ladle.errors import ErrorCode

ROW_COUNT = 60_000
HEADER = "Id,Name,Price,Day,Note\n"


def generate_lines():
    """Yield rows whose date order and whose first Note value both appear only after the sample."""
    for row in range(ROW_COUNT):
        name = '"Zoë ""Z""\nLee, Jr."' if row % 7 == 0 else f"name {row}"
        note = "late" if row > 50_000 else ""
        yield f"{row},{name},{row}.25,{row // 3000 + 1:02}/01/2020,{note}\n"


@pytest.fixture(scope="module")
def text():
    return HEADER + "".join(generate_lines())


@pytest.mark.parametrize(
    "encode",
    [str.encode, lambda text: gzip.compress(text.encode("utf-16"), 1), lambda text: text.encode("cp1252")],
    ids=["utf-8", "gzip utf-16", "cp1252"],
)
def test_last_row_widens_every_column_type(load, text, encode):
    loaded = load(encode(text + "007,x,0.125,31/01/2020 12:00\n"))
    assert list(loaded.types.values()) == ["text", "text", "decimal", "datetime", "text"]
    assert loaded.rows[7] == ["7", 'Zoë "Z"\nLee, Jr.', "7.25", "2020-01-01 00:00:00", ""]
    assert loaded.rows[ROW_COUNT - 1 :] == [
        ["59999", "name 59999", "59999.25", "2020-01-20 00:00:00", "late"],
        ["007", "x", "0.125", "2020-01-31 12:00:00", ""],
    ]
    assert "Filled 1 short row" in loaded.notes[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,x,2.25,01/01/2020,y,z\n", "the row has 6 values"),
        ('1,"say "hi" now",2.25,01/01/2020,y\n', "a quoted value goes on"),
        ('1,"x,2.25,01/01/2020,y\n', "a quote opens and never closes"),
    ],
)
def test_malformed_row_in_the_middle_reports_its_line(load, text, line, message):
    offset = text.index("\n20001,") + 1
    line_number = text.count("\n", 0, offset) + 1
    with pytest.raises(ladle.LadleError, match=f"line {line_number}: {message}") as caught:
        load(text[:offset] + line + text[offset:])
    assert caught.value.code is ErrorCode.MALFORMED_FILE


def test_memory_limit_does_not_change_the_table(text):
    Path("a.csv").write_text(text + text.removeprefix(HEADER) * 5 + "007,x,0.125,31/01/2020\n", "utf-8")
    for memory in ("100MB", "4GB"):
        ladle.run(f"Load a.csv\nSave as {memory}.csv", workspace=memory, memory=memory)
    assert Path("100MB.csv").read_bytes() == Path("4GB.csv").read_bytes()


def test_fast_path_explains_a_text_column_whose_numbers_are_outside_the_sample(load):
    text = "Id,V\n" + "1,NA\n" * 50 + "2,1.50\n" + "3,NA\n" * 50 + "4,pending\n"
    assert load(text, strategy="fast_path").notes == load(text).notes
    assert "pending" in load(text).notes[0]


@pytest.mark.parametrize(
    ("regular_cell", "cell"),
    [
        ("2018-05-30T04:46:07", "2019-06-08T 3:57:07"),
        ("2018-05-30T04:46:07", "2019-06-08T03:57: 7"),
        ("2018-05-30 04:46:07", "2019-06-08 23:59:60"),
        ("2018-05-30", "2019- 6-08"),
        ("2018-05-30", "+2019-6-08"),
    ],
)
def test_malformed_date_of_the_usual_width_is_text_outside_the_sample(load_all_strategies, regular_cell, cell):
    rows = f"Oslo,{regular_cell}\n" * 600
    loaded = load_all_strategies(f"Name,Time\n{rows}Bern,{cell}\n{rows}")
    assert (loaded.types["Time"], loaded.rows[600]) == ("text", ["Bern", cell])


def test_stray_nul_does_not_decide_the_encoding(load):
    loaded = load("Name,Units\n" + "Oslo,12\n" * 5 + "a\0b,1\n" + "Oslo,12\n" * 10_000 + "Müller,3\n")
    assert (loaded.rows[-1], loaded.notes) == (["Müller", "3"], [])

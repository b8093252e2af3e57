"""Cells whose spelling matters. Every strategy of reading a CSV file must give the same result."""

from pathlib import Path

import pytest

import ladle
from ladle_grammar.migration import migrate_sentence
from support.recipes import get_message

STRATEGIES = ("in_memory", "large_scan", "fast_path")


@pytest.fixture
def load_cells(load_all_strategies):
    def load_column(cells, clauses=""):
        content = "k,x\n" + "".join(f"r{index},{cell}\n" for index, cell in enumerate(cells.split("|")))
        return load_all_strategies(content, clauses, STRATEGIES)

    return load_column


@pytest.mark.parametrize("cells", ["1.25|1.10|7.35|2.45|1.1", "1.25|1.1|7|2.45|1.10", "1.25|1.1|1.10|7|2.45"])
def test_two_spellings_of_one_number_stop_the_load(load_cells, cells):
    with pytest.raises(ladle.LadleError) as caught:
        load_cells(cells)
    assert "`with x as text`" in get_message(caught.value)


@pytest.mark.parametrize(
    ("cells", "clauses", "type_name", "expected"),
    [
        ("0.0|0.00|1.50|1.7", "", "decimal", "0|0|1.5|1.7"),
        ("1.1|1.10", "with x as number", "decimal", "1.1|1.1"),
        ("12:07|3:45|0:05|11:00", "", "time", "12:07|3:45|0:05|11:00"),
        ("12:07|03:45|00:05|11:00", "", "time", "12:07|03:45|00:05|11:00"),
        ("12:07|3:45|09:05|11:00", "", "time", "12:07:00|03:45:00|09:05:00|11:00:00"),
        ("1.50|75.25CR|75.25 DR|2.00", "", "decimal", "1.50|-75.25|75.25|2.00"),
        ("1.5|75.25CR|12CR|2", "", "text", "1.5|75.25CR|12CR|2"),
        ("Feb-2019|September 2020|2021-03-09", "with x as date", "date", "2019-02-01|2020-09-01|2021-03-09"),
        ("19 02|20 11", 'with x as date written as "YY MM"', "date", "2019-02-01|2020-11-01"),
        ("a|'=1+1|''-A1|'t|b", "", "text", "a|=1+1|'-A1|'t|b"),
        ("a|'=1+1", "with formulas unguarded", "text", "a|'=1+1"),
    ],
)
def test_cells_load_and_are_saved(load_cells, cells, clauses, type_name, expected):
    table = load_cells(cells, clauses)
    assert (table.types["x"], table.get_column("x")) == (type_name, expected.split("|"))


def test_comma_beside_decimal_points_is_text(load_all_strategies):
    table = load_all_strategies('a,b,c\n"2,10",2.5,"1,250"\n"1,3",3.5,"4,000"\n', strategies=STRATEGIES)
    assert table.rows == [["2,10", "2.5", "1250"], ["1,3", "3.5", "4000"]]


def test_date_in_unknown_layout_is_not_called_missing(load_cells):
    with pytest.raises(ladle.LadleError) as caught:
        load_cells("2020-01-31|2020 W05", "with x as date")
    assert "written as" in get_message(caught.value)
    assert "missing" not in get_message(caught.value)


def test_names_and_values_survive_save_and_load():
    content = """{"=a":"=1","'=a":"'=1","b":"''+A1"}\n"""
    Path("a.jsonl").write_text(content)
    ladle.run("Load a.jsonl\nSave as b.csv\nLoad b.csv\nSave as c.jsonl")
    assert Path("c.jsonl").read_text() == content


def test_short_times_compare_and_stack_with_other_times():
    Path("a.csv").write_text("K,T\na,3:45\nb,12:07\n")
    Path("b.csv").write_text("K,T\nc,04:10:30\n")
    ladle.run('Load a.csv\nLoad b.csv\nConcatenate a and b\nKeep the rows where T > "4:00"\nSave as c.csv')
    assert Path("c.csv").read_text() == "K,T\nb,12:07:00\nc,04:10:30\n"


def test_format_1_conversion_keeps_its_missing_values():
    Path("a.csv").write_text("K,X\na,Feb-2019\nb,2020-01-31\n")
    ladle.run(
        f"Load a.csv\n{migrate_sentence('Convert the column X to date leaving bad values missing')}\nSave as b.csv"
    )
    assert Path("b.csv").read_text() == "K,X\na,\nb,2020-01-31\n"

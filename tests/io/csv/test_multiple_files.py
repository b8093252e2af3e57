"""Loading several files with one glob pattern."""

from pathlib import Path

import pytest

import ladle
from ladle import LadleError
from ladle.errors import ErrorCode
from support.files import write_file


def test_files_load_in_natural_order_with_labels_from_first_wildcard():
    names = ["2/a.csv", "2/B.CSV", "10/m2.csv", "10/m10.csv"]
    for name in [*names, "2/~$a.csv", "2/.hidden.csv", "2/notes.txt"]:
        write_file(f"data/{name}", "x\n1\n")
    assert list(ladle.run('Load "data/*/*.csv" with the file name in File')["data"]["File"]) == names


def test_glob_excludes_recipe_outputs():
    write_file("a.csv", "x\n1\n")
    write_file("b.csv", "x\n2\n")
    for _ in range(2):
        ladle.run('Load "*.csv" as All\nSave as all.csv')
        assert Path("all.csv").read_text() == "x\n1\n2\n"


@pytest.mark.parametrize(
    ("texts", "expected_type", "expected"),
    [
        (["k,x\na,1\n", "k,x\na,2.5\n"], "decimal", ["1", "2.5"]),
        (["k,x\na,1.10\n", "k,x\na,1.1x\n"], "text", ["1.10", "1.1x"]),
        (["k,x\na,1\n", "k,x\n", "k,x\na,\n", "X,K\n007,a\n"], "text", ["1", "", "007"]),
        (["k,x\na,1.5\n", "k;x\na;2,5\n"], "decimal", ["1.5", "2.5"]),
        (['k,x\na,"1,234"\n', "k;x\na;2,500\nb;2,7\n"], "decimal", ["1234", "2.5", "2.7"]),
        (["k;x\na;1.234\n", "k;x\na;2,5\n"], "decimal", ["1234", "2.5"]),
        (["k,x\na,01/02/2020\n", "k,x\na,25/04/2020\n"], "date", ["2020-02-01", "2020-04-25"]),
        (["k,x\na,01/25/2020\n", "k,x\na,25/04/2020\n"], "date", ["2020-01-25", "2020-04-25"]),
        (["k,x\na,2020-01-02\n", "k,x\na,1/25/20 17:00\n"], "datetime", ["2020-01-02 00:00:00", "2020-01-25 17:00:00"]),
        (["k,x\na,$1.50\n", "Title\nk,x\n\na,$2.00"], "money ($)", ["$1.50", "$2.00"]),
    ],
)
def test_column_type_is_inferred_across_files(load_all_strategies, texts, expected_type, expected):
    loaded = load_all_strategies({f"{index}.csv": text for index, text in enumerate(texts)})
    assert (loaded.types["x"], loaded.get_column("x")) == (expected_type, expected)


def test_conflicting_files_do_not_resolve_ambiguous_file(load_all_strategies):
    files = {"1.csv": "k,x\na,01/25/2020\n", "2.csv": "k,x\na,25/04/2020\n", "3.csv": "k,x\na,01/02/2020\n"}
    with pytest.raises(LadleError, match=r"3\.csv, line 2") as caught:
        load_all_strategies(files)
    assert caught.value.code is ErrorCode.AMBIGUOUS_INPUT


@pytest.mark.parametrize(
    ("clause", "table"),
    [
        ("keeping all columns", [["a", "b", "c"], ["1", "2", ""], ["3", "", "4"]]),
        ("keeping only shared columns", [["a"], ["1"], ["3"]]),
        ("matching columns by position", [["a", "b"], ["1", "2"], ["3", "4"]]),
        ("treating c as b", [["a", "b"], ["1", "2"], ["3", "4"]]),
    ],
)
def test_different_columns_require_a_clause(load_all_strategies, clause, table):
    files = {"1.csv": "a,b\n1,2\n", "2.csv": "a,c\n3,4\n"}
    with pytest.raises(LadleError, match=r"1\.csv lacks c") as caught:
        load_all_strategies(files, strategies=["in_memory"])
    assert caught.value.code is ErrorCode.SCHEMA_MISMATCH
    assert load_all_strategies(files, clause).table == table


@pytest.mark.parametrize("clause", ["", "keeping empty rows", "with all columns as text"])
def test_long_row_is_detected_in_dropped_columns(load_all_strategies, clause):
    files = {"1.csv": "a,b\n1,2\n", "2.csv": "a,c\n" + "3,4\n" * 100 + "5,6,7\n"}
    with pytest.raises(LadleError, match=r"2\.csv, line 102"):
        load_all_strategies(files, f"keeping only shared columns {clause}")


def test_encoding_title_and_footer_are_handled_per_file(load_all_strategies):
    files = {"1.csv": "Jan\nk;x\nMüller;1\nTotal;1\n".encode("cp1252"), "2.csv": "k,x\nZoë,2\nTotal,2\n"}
    assert load_all_strategies(files, "skipping the last row").rows == [["Müller", "1"], ["Zoë", "2"]]


def test_empty_file_is_skipped_with_a_note(load):
    loaded = load({"1.csv": "x,y\n1,2\n", "2.csv": "", "3.csv": "x,y\n3,4\n"})
    assert (loaded.rows, loaded.notes) == ([["1", "2"], ["3", "4"]], ["Left out 2.csv, with no header and no rows."])


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("data/*.tsv", r"(?s)No file matches data/\*.tsv.*has sales.csv"),
        ("data/sale.csv", "Did you mean data/sales.csv"),
        ("data", r'Load the files "data/\*.csv"'),
        ("deep", r'Load the files "deep/\*\*/\*.tsv"'),
    ],
)
def test_invalid_path_error_suggests_correction(path, message):
    write_file("data/sales.csv", "x\n1\n")
    write_file("deep/y=1/x.tsv", "x\n1\n")
    with pytest.raises(LadleError, match=message):
        ladle.run(f'Load "{path}"')


def test_tsv_with_xls_suffix_loads_as_text(load):
    assert load({"export.xls": "a\tb\n1\t2\n"}).table == [["a", "b"], ["1", "2"]]


def test_dotted_dates_stay_day_first_beside_month_first_file(load):
    files = {"de.csv": "k;day\nb;02.03.2024\n", "us.csv": "k,day\na,01/13/2024\n"}
    assert load(files).get_column("day") == ["2024-03-02", "2024-01-13"]


def test_footer_clause_suggested_for_one_file_keeps_rows_of_others(load):
    files = {"1.csv": "k,v\na,1\nTotal,1\n", "2.csv": "k,v\nb,2\nc,3\n"}
    clause = load(files).notes[0].split("`")[1]
    assert load(files, clause).get_column("k") == ["a", "b", "c"]

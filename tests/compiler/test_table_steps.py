"""Results, notes and errors of the steps that generate rows, take names from values, or update columns."""

import pytest

import ladle
from ladle.authoring.multiline_input import needs_continuation
from ladle.errors import ErrorCode
from ladle_grammar.migration import migrate_sentence
from support.files import read_file, write_file
from support.load_strategies import force_load_strategy
from support.recipes import capture_recipe_error, capture_step_error, get_message, run_recipe, run_steps


@pytest.mark.parametrize(
    ("sentence", "table", "expected", "note"),
    [
        ('Split T by ";" into rows', "I,T|1,a; b;|2,", "I,T|1,a|1,b|1,|2,", "Added 2 rows."),
        ('Split T by ";" into [rows]', "N,T|1,a;b", "N,rows|1,a;b", ""),
        ("Repeat each row N times", "N|2|0|1.0", "N|2|2|1", "Dropped 1 row with a count of 0."),
        ("Create the dataset R with P from 0% to 10% every 5%", "N|1", "P|0%|5%|10%", ""),
        ("Add the missing numbers in N", "N,X|4,a|1,b", "N,X|1,b|2,|3,|4,a", "Added 2 rows."),
        (
            "Add the missing hours in T",
            "T|2024-01-01 09:10:00|2024-01-01 11:05:00",
            "T|2024-01-01 09:10:00|2024-01-01 10:10:00|2024-01-01 11:05:00",
            "Added 1 row.",
        ),
        ("Transpose", "L,Jan,Feb|In,1,2.5|Out,,4", "L,In,Out|Jan,1,|Feb,2.5,4", "Turned 2 rows into columns"),
        ("Transpose\nTranspose", "L,a,b,c|x,1,2,3|y,4,5,6", "L,a,b,c|x,1,2,3|y,4,5,6", ""),
        ("Transpose", "L,a,b|2024,x,1", "L,2024|a,x|b,1", "Each new column is text"),
        ("Transpose", "L,a,b", "L|a|b", ""),
        ("Transpose", "L|x|y", "L,x,y", ""),
        (
            "Load A.csv with no header\nUse the first row as the header\nCreate M as N + 1",
            "N, Z ,N,|1,007,x,y",
            "N,Z,N_1,Column4,M|1,007,x,y,2",
            "Repeated column names became N_1.",
        ),
        ("Sample 50% of the rows\nCompute the count of rows as N", "I|1|2|3", "N|2", "Dropped 1 row."),
        ("Drop the empty columns", "A,B,C|1,,|2,,3", "A,C|1,|2,3", "Dropped 1 empty column: B."),
        ("Drop the empty rows", "A,B|1,|,|2,3", "A,B|1,|2,3", "Dropped 1 row."),
        ('Sort by L in the order "B", "Z" ignoring case', "L|a|b", "L|b|a", 'L has no value "Z".'),
        ("Sort by G and L in the order 3, 1", "G,L|b,1|a,1|b,3", "G,L|a,1|b,3|b,1", ""),
        ("Rename X to Y and A to B if they exist", "A|1", "B|1", "There is no column X."),
        ("Drop X and A if they exist", "A,B|1,2", "B|2", "There is no column X."),
        ('Rename A and B to each name & "!"', "A,B,C|1,2,3", "A!,B!,C|1,2,3", "Renamed 2 columns."),
        ("Change A and B to each value / the sum of each value", "A,B|1,0|3,0", "A,B|0.25,|0.75,", "became missing"),
        ("Change A to money", "A|1", "A|1", "A is now money"),
        ("Set A and B to missing where each value < 0", "A,B|-1,2|3,-4", "A,B|,2|3,", "Set 2 values."),
        ('Set A to number(B) where B is not "x"', "A,B|1,x|2,5", "A,B|1,x|5,5", "Set 1 value."),
        ("Set A to the sum of A where A > 1 for each G", "G,A|x,1|x,2|y,4", "G,A|x,1|x,3|y,4", ""),
        ('Replace the values 1 with 2, and "a" with "b"', "N,T|1,a", "N,T|2,b", "Replaced 2 values."),
        ("Trim all columns", "N,T|1,\ufeff a\u200b|2,\u200b", "N,T|1,a|2,", "Trimmed 2 values."),
        ("Trim T keeping zero-width spaces", "N,T|1, a\u200b", "N,T|1,a\u200b", ""),
        ("Drop duplicates by K and L", "K,L,N|,,1|,,2|a,,3|a,,4", "K,L,N|,,1|,,2|a,,3", "2 rows had no K or L"),
        ("Drop duplicates by K treating missing values as equal", "K,N|,1|,2", "K,N|,1", ""),
    ],
)
def test_result_and_note(sentence, table, expected, note):
    result = run_steps(sentence, table)
    assert result.text == expected and note in result.notes


@pytest.mark.parametrize(
    ("sentence", "table", "code", "message"),
    [
        ("Repeat each row N times", "I,N|1,|2,-1|3,1", ErrorCode.INVALID_VALUE, "in 2 rows"),
        ("Repeat each row N times", "N|1.5", ErrorCode.INVALID_VALUE, "not a whole number"),
        ("Repeat each row N times", "N|99999999999", ErrorCode.LIMIT_EXCEEDED, "99,999,999,999 rows"),
        ("Repeat each row 2 times, numbering them in N", "N|1", ErrorCode.DUPLICATE_NAME, "column N"),
        ("Add the missing hours in D", "D|2024-01-01", ErrorCode.TYPE_MISMATCH, "datetime"),
        ("Add the missing seconds in D", "D|2024-01-01 00:00|2034-01-01 00:00", ErrorCode.LIMIT_EXCEEDED, "limit"),
        ("Create the dataset R with N from 1 to 1e12", "N|1", ErrorCode.LIMIT_EXCEEDED, "limit"),
        ("Create the dataset R with N from 2 to 1", "N|1", ErrorCode.EMPTY_RESULT, "every -1"),
        ("Create the dataset R with N from 1 to 2 every 0", "N|1", ErrorCode.INVALID_ARGUMENT, "is 0"),
        ("Create the dataset R with N from 1 to 2024-01-01", "N|1", ErrorCode.TYPE_MISMATCH, "compared"),
        ("Create the dataset R:\n  A\n  1,200", "N|1", ErrorCode.SYNTAX, "the header has 1"),
        ('Split T by ";" into columns', "T,T_2|a;b,c", ErrorCode.DUPLICATE_NAME, "T_2"),
        ("Transpose", "L,N|x,1|x,2", ErrorCode.DUPLICATE_NAME, "row 2"),
        ("Transpose", "L,N|x,1|,2", ErrorCode.INVALID_VALUE, "row 2"),
        ("Use the first row as the header", "L,N", ErrorCode.EMPTY_RESULT, "no row"),
        ("Sample 101% of the rows", "N|1", ErrorCode.SYNTAX, "100%"),
        ("Rename all columns to left(each name, 1)", "Q1,Q2|1,2", ErrorCode.DUPLICATE_NAME, "Q1 and Q2"),
        ('Rename all columns to replace(each name, "A", "")', "A|1", ErrorCode.INVALID_VALUE, "empty name"),
        ("Create X as each value", "A|1", ErrorCode.INVALID_ARGUMENT, "Change all number columns"),
        ("Set X to 1 where A > 0", "A|1", ErrorCode.UNKNOWN_COLUMN, "Create the column"),
        ("Set a to 2", "A|1", ErrorCode.AMBIGUOUS_SENTENCE, "Set the column A to 2"),
        ("Replace the values 1 with 2, and 1 with 3", "A|1", ErrorCode.INVALID_ARGUMENT, "two different"),
    ],
)
def test_invalid_step_stops(sentence, table, code, message):
    error = capture_step_error(sentence, table)
    assert error.code is code and message in get_message(error)


def test_range_takes_summaries_and_variables():
    steps = "Set Step to 2\nCreate the dataset R with X from the minimum of N of A to the maximum of N of A every Step"
    assert run_steps(steps, "N|7|3").text == "X|3|5|7"


def test_inline_table_is_typed_and_survives_export(cli):
    table = 'Create the dataset T:  # Fees\n  Code, Fee\n  # A comment.\n  007, "$1,200.50"\n\n  #2,$3.00\n'
    expected = 'Code,Fee\n007,"$1,200.50"\n#2,$3.00\n'
    cli.run_recipe(f"{table}Check that Fee > 0\nSave as out.csv\nSave the recipe as copy.recipe")
    assert read_file("out.csv") == expected
    assert "\n     Code,Fee\n" in cli("log").out
    cli("replay", "1", "--out", "again")
    assert read_file("again/out.csv") == expected
    cli("run", "copy.recipe", "--workspace", "other")
    assert cli("show", "T", "--format", "csv", "--workspace", "other").out == expected


def test_inline_table_continues_at_prompt():
    assert needs_continuation("Create the dataset T:\n  A,B") and not needs_continuation("Create the dataset T:\n  A\n")


def test_generated_dataset_can_be_edited(cli):
    cli.run_steps("Create the dataset R with N from 1 to 2", "Repeat each row N times")
    cli.run_steps("Change step 1 to Create the dataset R:\n  N\n  3")
    assert cli.show_data_rows() == ["3"] * 3


def test_check_continues_after_failed_steps(cli):
    write_file("a.csv", "A,B\n1,2\n")
    steps = "Set the last column to Z", "Sort by Y", "Create the dataset R with N from 2 to 1", "Sort by N"
    write_file("main.recipe", "\n".join(["Load a.csv", *steps]))
    assert "3 mistakes" in "".join(cli("check", "main.recipe", status=1))


@pytest.mark.parametrize("strategy", ["in_memory", "fast_path"])
def test_long_table_is_split_and_repeated(strategy):
    """Above 20,000 rows, the other columns of a CSV-backed table are gathered by row number."""
    write_file("a.csv", "N,T\n" + "".join(f"{n},{n}/x\n" for n in range(1, 30_001)))
    with force_load_strategy(strategy):
        rows = run_recipe('Load a.csv\nSplit T by "/" into rows\nRepeat each row 2 times\nReverse the rows').rows
    assert rows[::-1] == [(n, part) for n in range(1, 30_001) for part in (str(n), str(n), "x", "x")]


def test_wide_pivot_beyond_memory_limit_is_refused():
    recipe = "Create the dataset R with N from 1 to 5000\nCreate G as N\nPivot G with the sum of N for each N"
    with pytest.raises(ladle.LadleError, match="5,000 rows and 5,000 columns"):
        ladle.run(recipe, memory="200MB")


def test_transpose_beyond_column_limit_is_refused():
    assert (
        capture_recipe_error("Create the dataset R with N from 1 to 20000\nTranspose").code is ErrorCode.LIMIT_EXCEEDED
    )


@pytest.mark.parametrize(
    ("old", "expected"),
    [
        ("Drop duplicates by K keeping the last", "{} treating missing values as equal"),
        ("Keep only the duplicates by K", "{} treating missing values as equal"),
        ("Drop duplicates", "{}"),
        ("Trim all columns", "{} keeping zero-width spaces"),
        ('Split X by ";" into rows', 'Split X by ";" into [rows]'),
        ('Split X by ";" into Column and call it B', 'Split X by ";" into [Column] and call it B'),
        ('Split X by ";" into rows and columns', "{}"),
    ],
)
def test_format_1_sentence_keeps_its_meaning(old, expected):
    assert migrate_sentence(old) == expected.format(old)

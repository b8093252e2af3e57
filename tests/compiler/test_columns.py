import pytest

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, get_message, run_steps


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("Keep the columns c and A", "c,a|3,1"),
        ("Drop the column b", "a,c|1,3"),
        ("Rename the column a to b and b to a", "b,a,c|1,2,3"),
        ("Move the columns c and b before a", "c,b,a|3,2,1"),
        ("Move a after b", "b,a,c|2,1,3"),
        ("Move a to the end", "b,c,a|2,3,1"),
        ("Create the column b as a + c", "a,b,c|1,4,3"),
        ('Create the column d as "x"', "a,b,c,d|1,2,3,x"),
    ],
)
def test_column_step_gives_expected_table(step, expected):
    assert run_steps(step, "a,b,c|1,2,3").text == expected


@pytest.mark.parametrize(
    ("step", "code", "message"),
    [
        ("Rename a to b", ErrorCode.DUPLICATE_NAME, "There is a column b already"),
        ("Drop the columns a, b", ErrorCode.EMPTY_RESULT, "every column"),
        ("Keep the columns a, a", ErrorCode.DUPLICATE_NAME, "named twice"),
        ("Move a before a", ErrorCode.INVALID_ARGUMENT, "itself"),
        ("Set the variable a to 1\nCreate c as a", ErrorCode.AMBIGUOUS_NAME, "both a column and a variable"),
    ],
)
def test_invalid_column_step_is_rejected(step, code, message):
    error = capture_step_error(step, "a,b|1,2")
    assert error.code is code
    assert message in get_message(error)


@pytest.mark.parametrize(
    ("cell", "target", "expected"),
    [
        ("007", "integer", "7"),
        ("7", "text", "7"),
        ("5.00", "integer", "5"),
        ('"$2,000.00"', "integer", "2000"),
        ("$1.50", "number", "1.50"),
        ("$1.50", "text", "$1.50"),
        ("12.5%", "number", "0.125"),
        ("0.125", "percent", "12.5%"),
        ("1.25e-1", "percent", "12.5%"),
        ("1e3", "integer", "1000"),
        ("true", "integer", "1"),
        ("0", "boolean", "false"),
        ("2020-01-31", "datetime", "2020-01-31 00:00:00"),
        ("2020-01-31 17:30:00", "date", "2020-01-31"),
        ("2020-01-31 17:30:00", "time", "17:30:00"),
        ("20200131", 'date written as "YYYYMMDD"', "2020-01-31"),
        ("Feb-21", 'date written as "MMM-YY"', "2021-02-01"),
    ],
)
def test_convert_preserves_value(cell, target, expected):
    assert run_steps(f"Convert v to {target}", f"id,v|1,{cell}|2,").get_column("v") == [expected, ""]


@pytest.mark.parametrize(
    ("valid", "invalid", "target"),
    [("1", "two", "integer"), ("1", "2.5", "integer"), ("1", "9" * 20, "float"), ("2020-01-31", "2020-02-30", "date")],
)
def test_unconvertible_value_fails_unless_lenient(valid, invalid, target):
    table = f"id,v|1,{valid}|2,{invalid}"
    error = capture_step_error(f"Convert v to {target}", table)
    assert error.code is ErrorCode.CONVERSION_FAILED
    assert f'row 2: "{invalid}"' in get_message(error)
    lenient = run_steps(f"Convert v to {target} leaving bad values missing", table)
    assert lenient.get_column("v") == [valid, ""]
    assert "1 value of v did not fit" in lenient.notes


def test_type_change_is_reported():
    assert "v is now text; it was integer." in run_steps("Convert v to text", "v|1").notes


def test_convert_infers_type_from_all_rows():
    table = "id,v" + "|1," * 3000 + "|2,1|3,2.5|4,x"
    assert run_steps("Convert v to number leaving bad values missing", table).get_column("v")[-3:] == ["1", "2.5", ""]

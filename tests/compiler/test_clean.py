import pytest

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, get_message, run_steps


@pytest.mark.parametrize(
    ("step", "before", "after", "note"),
    [
        ("Trim v", [" a b\u00a0", "  ", "c"], ["a b", "", "c"], "Trimmed 2 values"),
        ('Replace "." with "$1" in v', ["a.b.", "ab", ""], ["a$1b$1", "ab", ""], "Changed 1 value"),
        ('Replace "A." with "$1" in v ignoring case', ["a.b", "ab"], ["$1b", "ab"], "Changed 1 value"),
        ('Replace "x" with "" in v\nFill v with "?"', ["x", "xy"], ["?", "y"], "Changed 2 values"),
        ('Replace the value "UK" with "GB" in v', ["UK", "UKR", "uk"], ["GB", "UKR", "uk"], "Replaced 1 value"),
        ('Replace the value "UK" with "GB" ignoring case', ["UK", "uk"], ["GB", "GB"], "Replaced 2 values"),
        ('Replace "-" with missing in v', ["-", "a-b"], ["", "a-b"], "Replaced 1 value"),
        ("Replace -99 with missing in v", ["-99", "-990"], ["", "-990"], "Replaced 1 value"),
        ("Replace -99 with 0 in v", ["-99", "x"], ["0", "x"], "Replaced 1 value"),
        ("Replace 0 with 1 in v", ["$0.00", "$2.50"], ["$1.00", "$2.50"], "Replaced 1 value"),
        ("Fill missing values in v with 0", ["$1.50", ""], ["$1.50", "$0.00"], "Filled 1 missing value."),
        ("Fill missing values in v with 0.5", ["1", ""], ["1", "0.5"], "v is now decimal; it was integer"),
        ('Fill missing values in v with "?"', ["1", ""], ["1", "?"], "v is now text; it was integer"),
        ("Fill missing values in v with 0", ["", ""], ["0", "0"], "Filled 2 missing values"),
        ("Fill missing values in v with the average of v", ["1", "", "2"], ["1", "1.5", "2"], "Filled 1"),
        ("Fill missing values in v with the value above", ["", "a", ""], ["", "a", "a"], "1 still missing"),
        ("Fill missing values with the value below", ["", "a", ""], ["a", "a", ""], "1 still missing"),
        (
            'Fill missing values in v with "2020-01-01"',
            ["2020-01-31T17:00:00Z", ""],
            ["2020-01-31 17:00:00+00:00", "2020-01-01 00:00:00+00:00"],
            "Filled 1",
        ),
    ],
)
def test_cleaning_step_updates_values_and_reports_count(step, before, after, note):
    result = run_steps(step, "|".join(["id,v", *(f"{index},{cell}" for index, cell in enumerate(before))]))
    assert result.get_column("v") == after
    assert note in result.notes


def test_fill_without_columns_skips_incompatible_types():
    assert run_steps("Fill missing values with 0", "id,n,s,d|1,,,|2,5,x,2020-01-31").text.split("|")[1] == "1,0,,"


def test_forward_fill_respects_groups():
    result = run_steps("Fill missing values in v with the value above for each g", "g,v|a,1|b,|a,")
    assert result.get_column("v") == ["1", "", "1"]


def test_last_split_column_holds_remainder():
    result = run_steps('Split v by "." into a and b', "id,v,z|1,x.y.z,0|2,x,0|3,.y,0|4,,0")
    assert result.text == "id,a,b,z|1,x,y.z,0|2,x,,0|3,,y,0|4,,,0"
    assert "1 value had no part for b." in result.notes


@pytest.mark.parametrize(
    ("step", "code", "message"),
    [
        ('Replace "1" with "2" in n', ErrorCode.TYPE_MISMATCH, "Replace the value 0 with 1 in n"),
        ('Split s by "," into n and m', ErrorCode.DUPLICATE_NAME, "There is a column n already"),
        ("Fill missing values in n with 1e0", ErrorCode.PRECISION_LOSS, "would change the value 12345678901234567"),
    ],
)
def test_invalid_cleaning_step_is_rejected(step, code, message):
    error = capture_step_error(step, "n,s|12345678901234567,x|,y")
    assert error.code is code
    assert message in get_message(error)


def test_fill_reports_skipped_columns():
    assert "Did not fill t" in run_steps("Fill missing values with 0", "n,t|1,|,x").notes

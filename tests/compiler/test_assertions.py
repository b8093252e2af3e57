import pytest

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, get_message, run_steps

TABLE = "id,g,n|k1,a,5|k2,a,-1|k1,b,"


@pytest.mark.parametrize(
    "check",
    ["id and g are unique", "id is not missing", "n < 9 or n is missing", "the sum of n = 4", "there are 3 rows"],
)
def test_passing_check_leaves_table_unchanged(check):
    assert run_steps(f"Check that {check}", TABLE).text == TABLE


@pytest.mark.parametrize(
    ("check", "expected_fragments"),
    [
        ("id is unique", ["2 rows of 3", "1 k1 a 5", "3 k1 b (missing)"]),
        ("n >= 0", ["2 rows of 3", "2 k2 a -1", "3 k1 b (missing)"]),
        ("n is not missing", ["1 row of 3"]),
        ("the sum of n = 5", ["Sum of n 4"]),
        ("the count of rows = 1 for each g", ["1 group of 2", "g Count a 2"]),
        ("there are at least 100 rows", ["has 3 rows, not at least 100"]),
    ],
)
def test_failed_check_reports_row_count_and_sample_rows(check, expected_fragments):
    error = capture_step_error(f"Check that {check}", TABLE)
    assert error.code is ErrorCode.CHECK_FAILED
    message = " ".join(get_message(error).split())
    assert [fragment for fragment in expected_fragments if fragment not in message] == []


def test_aggregate_check_can_fail_on_empty_table():
    error = capture_step_error("Keep the first 0 rows\nCheck that the count of rows > 0", TABLE)
    assert error.code is ErrorCode.CHECK_FAILED

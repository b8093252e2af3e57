import pytest

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, get_message, run_steps

SALES = "id,r,n|1,West,5|2,,7|3,East,|4,west,7|5,West,1.5"


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ('r is "West"', "15"),
        ('r is not "West"', "234"),
        ('r is "west" ignoring case', "145"),
        ('r is ""', "2"),
        ("r is missing or n is missing", "23"),
        ("not n > 5", "135"),
        ("n is between 1.5 and 5", "15"),
        ("n is one of 1.5, 7, 0.001", "245"),
        ('r is one of "East", missing', "23"),
        ('r is not one of "East", "West"', "24"),
        ('r contains "."', ""),
        ('r does not start with "W"', "234"),
        ('r ends with "ST" ignoring case', "1345"),
        ('r matches "^[Ww]"', "145"),
        ("n > the average of n", "24"),
        ("n = the maximum of n for each r", "124"),
        ("n > the previous n in order of id descending", "4"),
    ],
)
def test_keep_and_drop_are_complementary(condition, ids):
    assert "".join(run_steps(f"Keep the rows where {condition}", SALES).get_column("id")) == ids
    dropped = run_steps(f"Drop the rows where {condition}", SALES)
    assert dropped.get_column("id") == [row_id for row_id in "12345" if row_id not in ids]
    assert f"Dropped {len(ids)} row" in dropped.notes


@pytest.mark.parametrize(
    ("step", "ids"),
    [
        ("Keep the first 2 rows", "12"),
        ("Keep the last 9 rows", "12345"),
        ("Keep the last 0 rows", ""),
        ("Drop the first 4 rows", "5"),
        ("Keep the last 1 rows for each r", "2345"),
        ("Keep the top 1 rows by n", "24"),
        ("Keep the top 9 rows by n", "1245"),
        ("Keep the bottom 1 rows by n for each r", "245"),
        ("Sort by n descending", "24153"),
        ("Sort by r and n", "35142"),
        ("Sort by r descending and n", "45132"),
        ("Sort by r ignoring case", "31452"),
        ("Drop duplicates by n keeping the last", "1345"),
        ("Drop duplicates by r ignoring case", "123"),
        ("Keep only the duplicates by r", "15"),
    ],
)
def test_row_step_selects_expected_rows_in_order(step, ids):
    assert "".join(run_steps(step, SALES).get_column("id")) == ids


def test_top_rows_reports_ties_and_missing_values():
    notes = run_steps("Keep the top 1 rows by n", SALES).notes
    assert "Kept 1 more row, tied" in notes
    assert "n is missing in 1 row" in notes


def test_sample_is_uniform_and_deterministic():
    table = "|".join(["id", *map(str, range(5000))])
    ids = list(map(int, run_steps("Sample 1000 rows", table).get_column("id")))
    assert ids == sorted(set(ids))
    assert len(ids) == 1000
    assert all(160 < sum(row_id // 1000 == quintile for row_id in ids) < 240 for quintile in range(5))
    assert all(160 < sum(row_id % 5 == remainder for row_id in ids) < 240 for remainder in range(5))
    assert set(map(int, run_steps("Sample 10 rows", table).get_column("id"))) < set(ids)


@pytest.mark.parametrize(
    ("condition", "code", "message"),
    [
        ('"r" is "West"', ErrorCode.INVALID_ARGUMENT, "[r]"),
        ("1 = 1", ErrorCode.INVALID_ARGUMENT, "names no column"),
        ("r is South", ErrorCode.UNKNOWN_COLUMN, '"South"'),
        ('n is "5"', ErrorCode.TYPE_MISMATCH, "Quotes hold text"),
        ("r > 5", ErrorCode.TYPE_MISMATCH, "cannot be converted to number"),
        ('r is "West" or "East"', ErrorCode.TYPE_MISMATCH, "is one of"),
        ("n > 1 for each r", ErrorCode.INVALID_ARGUMENT, "there is none here"),
    ],
)
def test_invalid_condition_is_rejected(condition, code, message):
    error = capture_step_error(f"Keep the rows where {condition}", SALES)
    assert error.code is code
    assert message in get_message(error)


@pytest.mark.parametrize(
    "step",
    [
        'Keep the rows where "Region" is "West" and n > 0',
        'Create x as if "Region" = "West" then 1 otherwise 0',
        'Compute the distinct count of "Region"',
    ],
)
def test_quoted_column_name_suggests_brackets(step):
    assert "written [Region]" in get_message(capture_step_error(step, "Region,n|West,1"))

"""Lookups, similarity, the reports of joins, and their limits."""

import re

import pytest

import ladle
from ladle.errors import ErrorCode
from support.files import read_file, write_file
from support.recipes import capture_step_error, evaluate_formula, get_message, run_steps

PRODUCTS = "k,v,price|1,x,5|2,y,6|9,z,7|9,z,8"


def test_lookup_keeps_the_rows_and_ignores_unused_duplicates():
    result = run_steps("Look up price and v from B by id = k", "id,v|2,a|,b|3,c|2,d", B=PRODUCTS)
    assert result.text == "id,v,price,v_B|2,a,6,y|,b,,|3,c,,|2,d,6,y"
    assert "2 rows of A found no match" in result.notes


def test_lookup_stops_at_a_repeated_key_that_it_uses():
    error = capture_step_error("Look up price from B by k", "k|1|9", B=PRODUCTS)
    assert error.code is ErrorCode.DUPLICATE_KEY
    assert "9  2" in get_message(error)


@pytest.mark.parametrize(
    ("clause", "right", "expected"),
    [("", "x|7|8", "x,x_B|1,7|1,8|2,7|2,8"), ("", "y", "x,y"), ("keeping all rows of A", "y", "x,y|1,|2,")],
)
def test_cross_join(clause, right, expected):
    assert run_steps(f"Join every row of A with every row of B {clause}", "x|1|2", B=right).text == expected


@pytest.mark.parametrize(
    ("condition", "code"),
    [
        ("v > 1", ErrorCode.AMBIGUOUS_NAME),
        ("v of C > 1", ErrorCode.UNKNOWN_COLUMN),
        ("y of A > 1", ErrorCode.UNKNOWN_COLUMN),
        ("y > the sum of y", ErrorCode.INVALID_ARGUMENT),
    ],
)
def test_invalid_join_condition(condition, code):
    assert capture_step_error(f"Join A and B where {condition}", "v|1", B="v,y|1,2").code is code


@pytest.mark.parametrize(
    "clauses",
    [
        "where abs(days_between(Day, Due)) <= 2",
        "where Due is between Day - 2 days and Day + 2 days",
        "on the nearest Day = Due within 2 days one to one",
    ],
)
def test_date_window_includes_its_ends(clauses):
    days = "i,Day|" + "|".join(f"{month},2024-{month:02}-10" for month in range(1, 13))
    dues = "j,Due|" + "|".join(f"{month},2024-{month:02}-{month + 4:02}" for month in range(1, 13))
    assert run_steps(f"Join A and B {clauses}", days, B=dues).get_column("j") == ["4", "5", "6", "7", "8"]


def test_nearest_one_to_one_compares_decimals_exactly():
    result = run_steps("Join A and B on the nearest x within 0.1 one to one", "x|0.3|0.8", B="x,j|0.40,1|0.20,2|0.91,3")
    assert result.text == "x,j|0.3,1"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("MÜLLER; Hans", "hans muller", "100%"),
        ("North wind", "Northwind", "100%"),
        ("Pat O'Neil", "ONeil Pat", "100%"),
        ("Łódź Straße", "lodz strasse", "100%"),
        ("kitten", "sitting", "57.14%"),
        ("Unit 12", "Unit 21", "0%"),
        ("Flat 1 at 2 High St", "Flat 2 at 1 High St", "0%"),
        ("?", "!", "0%"),
        ("tea", "", ""),
    ],
)
def test_similarity(first, second, expected):
    assert evaluate_formula("similarity(a, b)", f"a,b|{first},{second}") == [expected]


def test_approximate_join_keeps_both_keys_and_includes_its_threshold():
    result = run_steps("Join A and B on n approximately at least 75% similar", "n|abcd|wxyz", B="n|abcx|wxaa")
    assert result.text == "n,n_B,Similarity|abcd,abcx,75%"


def test_approximate_tie_stops_and_shows_both_rows():
    error = capture_step_error("Join A and B on n approximately", "n|Northwind", B="n|Northwynd|Northwinds1|Morthwind")
    assert error.code is ErrorCode.DUPLICATE_KEY
    assert re.search(r"Northwynd.*\n.*Morthwind", get_message(error))


def test_grouping_lists_the_merged_spellings():
    assert '"ACME" to "Acme"' in run_steps("Group similar values in n", "n|ACME|Acme|Acme").notes


def test_report_shows_a_repeated_key_and_omits_zero_counts():
    notes = run_steps("Join A and B on k keeping all rows", "k|a|b", B="k,v|a,1|b,2|b,3").notes
    assert '1 row of A matched several rows of B: k "b" has 2 matches.' in notes
    assert "no match" not in notes


def test_nearest_reports_a_row_that_it_uses_twice():
    assert "x 11 has 2 matches" in run_steps("Join A and B on the nearest x", "x|10|12", B="x|11|90").notes


@pytest.mark.parametrize("is_swapped", [False, True])
@pytest.mark.parametrize(
    ("variant", "difference"),
    [
        ("Café Noir ", "surrounding spaces"),
        ("Café Noir\u200b", "surrounding spaces"),
        ("Café\u00a0Noir", "invisible spaces"),
        ("Café No\u200bir", "invisible spaces"),
        ("Cafe\u0301 Noir", "Unicode normalization"),
        ("CAFÉ NOIR", "letter case"),
    ],
)
def test_suggested_fix_matches_nearly_equal_keys(variant, difference, is_swapped):
    tables = [f"k,x|{variant},1|Bar,2", "k,y|Café Noir,3|Bar,4"]
    left, right = reversed(tables) if is_swapped else tables
    (note,) = re.findall(
        "differ only in (.*?):.*To match them, (.*)", run_steps("Join A and B on k", left, B=right).notes
    )
    assert note[0] == difference
    if steps := note[1].partition("first: ")[2]:
        recipe = f"{steps.replace('; ', '\n')}\nJoin A and B on k"
    else:
        recipe = f"Join A and B on k {note[1].split('`')[1]}"
    assert len(run_steps(recipe, left, B=right).get_column("k")) == 2


def test_unrelated_unmatched_keys_get_no_suggestion():
    assert "differ" not in run_steps("Join A and B on k and n", "k,n|a,1|c,1", B="k,n|A,2|d,1").notes


@pytest.mark.parametrize(
    "step",
    [
        "Join every row of A with every row of A",
        "Join A and A on k allowing many matches",
        "Join A and A where n of the first <= n of the second",
        "Join A and A where n of the first * n of the second = 7",
    ],
)
def test_oversized_join_is_refused(step):
    table = "k,n|" + "|".join(f"1,{number}" for number in range(40_000))
    assert capture_step_error(step, table).code is ErrorCode.LIMIT_EXCEEDED


@pytest.mark.parametrize(
    "condition",
    [
        "x is between low and high",
        "abs(x - low) < 1",
        "x <= high and low <= x + 1",
        'concat("a", x, "b") contains concat("a", low, "b")',
        "x = low or x = -high",
    ],
)
def test_indexed_condition_stays_below_the_limit_on_compared_pairs(condition):
    write_file("a.csv", "x\n" + "".join(f"{number * 10}\n" for number in range(40_000)))
    write_file("b.csv", "low,high\n" + "".join(f"{number * 10},{number * 10 + 5}\n" for number in range(40_000)))
    ladle.run(f"Load a.csv\nLoad b.csv\nJoin a and b where {condition}\nCheck that x = low\nSave as out.csv")
    assert read_file("out.csv").count("\n") == 40_001


@pytest.mark.parametrize("clause", ["", "keeping all rows", "one to one"])
@pytest.mark.parametrize(
    ("left", "right", "is_reported"),
    [
        ("k|a|A", "k,v|a,1|b,2|c,3", True),
        ("k|a|A|x|y", "k,v|a,1", True),
        ("k|a", "k,v|a,1|A,2", True),
        ("k|a|A", "k,v|b,1|c,2|d,3", False),  # The variants are within one side.
    ],
)
def test_variant_of_a_matched_key_is_reported(left, right, is_reported, clause):
    assert ("letter case" in run_steps(f"Join A and B on k {clause}", left, B=right).notes) == is_reported

import pytest

from ladle.errors import ErrorCode
from support.recipes import capture_step_error, get_message, run_steps

A = "k,v|2,a|,b|1,c|2,d|7,e"
B = "k,v|9,w|1,x|,y|2,z"


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("", "2,a,z|1,c,x|2,d,z"),
        ("keeping all rows of A", "2,a,z|,b,|1,c,x|2,d,z|7,e,"),
        ("keeping all rows of B", "2,a,z|1,c,x|2,d,z|9,,w|,,y"),
        ("keeping all rows", "2,a,z|,b,|1,c,x|2,d,z|7,e,|9,,w|,,y"),
    ],
)
def test_join_preserves_left_order_and_reports_unmatched_rows(option, expected):
    result = run_steps(f"Join A and B on k {option}", A, B=B)
    assert result.text == f"k,v,v_B|{expected}"
    assert "2 rows of A found no match" in result.notes
    assert "2 rows of B found no match" in result.notes


def test_keys_match_across_names_and_scales():
    assert run_steps("Join A and B on id = k", "k,x|1,a|2,b", B="id,y|1.00,c|2.50,d").text == "k,x,y|1,a,c"


def test_join_can_ignore_case():
    assert run_steps("Join A and B on k ignoring case", "k|Öl", B="k,y|ÖL,1").text == "k,y|Öl,1"


def test_colliding_column_name_gets_unique_suffix():
    assert run_steps("Join A and B on k", "k,v,v_B|1,a,b", B="k,v|1,c").text == "k,v,v_B,v_B_1|1,a,b,c"


def test_self_join_notes_distinguish_sides():
    notes = run_steps("Join A and A on boss = id", "id,boss|1,|2,1|3,1").notes
    assert "1 row of the first A found no match" in notes
    assert "2 rows of the second A found no match" in notes


def test_only_many_to_many_join_is_rejected():
    assert run_steps("Join A and B on k", "k|1|1|2", B="k|1|2|2").text == "k|1|1|2|2"
    error = capture_step_error("Join A and B on k", "k|1|1|2", B="k|1|1")
    assert error.code is ErrorCode.DUPLICATE_KEY
    assert "allowing many matches" in get_message(error)


def test_incompatible_key_types_are_rejected():
    error = capture_step_error("Join A and B on k", "k|1", B="k|x")
    assert error.code is ErrorCode.TYPE_MISMATCH
    assert "Convert the column k to text" in get_message(error)


def test_nearest_join_applies_tolerance_and_prefers_earlier_tie():
    trades = "s,t|x,10:00:05|y,10:00:05|x,10:00:20|x,|x,10:00:08"
    quotes = "s,t,p|x,10:00:07,2|x,10:00:03,1|y,10:00:04,3"
    result = run_steps("Join A and B on s and the nearest t within 2 seconds keeping all rows of A", trades, B=quotes)
    assert result.get_column("p") == ["1", "3", "", "", "2"]


@pytest.mark.parametrize(("operator", "expected"), [("in", "2,a|1,c|2,d"), ("not in", ",b|7,e")])
def test_semi_join_and_anti_join_filter_by_key(operator, expected):
    assert run_steps(f"Keep the rows that are {operator} B by k", A, B=B).text == f"k,v|{expected}"


def test_whole_row_semi_join_matches_missing_values():
    assert run_steps("Keep the rows that are in B", "k,v|,a|0,a|1,|1,?", B="k,v|,a|1,").text == "k,v|,a|1,"


def test_compare_lists_differences_in_order():
    result = run_steps("Compare A with B by k", "k,x,y,old|1,5,a,0|2,6,,0|3,7,c,0", B="k,y,x|4,d,8|2,b,|1,a,5.0")
    assert result.text == "k,Change,Column,Before,After|2,changed,x,6,|2,changed,y,,b|3,removed,,,|4,added,,,"
    assert "1 row added, 1 removed, 1 changed." in result.notes
    assert "only in the old dataset (A): old" in result.notes


def test_compare_matches_partly_missing_keys():
    result = run_steps("Compare A with B by c and p", "c,p,n|US,NY,1|FR,,2|DE,,3", B="c,p,n|US,NY,1|FR,,2|DE,,4")
    assert result.text == "c,p,Change,Column,Before,After|DE,,changed,n,3,4"


def test_compare_rejects_duplicate_keys():
    error = capture_step_error("Compare A with B by k", "k,n|,1|,2|0,3", B="k,n|,1|0,3")
    assert error.code is ErrorCode.DUPLICATE_KEY
    assert "(missing)  2" in get_message(error)


def test_compare_preserves_column_order_across_batches():
    names = [f"c{index}" for index in range(120)]
    old, new = (",".join(["k", *names]) + "".join(f"|{key}" + f",{value}" * 120 for key in "ab") for value in (1, 2))
    assert run_steps("Compare A with B by k", old, B=new).get_column("Column") == names * 2


def test_compare_reports_columns_compared_as_text():
    assert "the types differ: v" in run_steps("Compare A with B by k", "k,v|1,5", B="k,v|1,5.00|2,tbd").notes

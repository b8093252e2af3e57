"""Column matching, result names, notes and errors of the combining steps."""

import pytest

from ladle.api import run
from ladle.errors import LadleError
from support.list_tables import parse_table, run_on_tables, write_tables


@pytest.mark.parametrize(
    ("step", "a", "b", "expected"),
    [
        ("Concatenate A and B", "Id,name / 1,x", "NAME,id / y,2", "Id,name / 1,x / 2,y"),
        ("Concatenate A and B keeping all columns", "k,K / 1,2", "K / 3", "k,K / 1,2 / ,3"),
        ("Concatenate A and B matching columns by position", "a,b / 1,x", "b,c / 2,y", "a,b / 1,x / 2,y"),
        ("Concatenate A and B treating Nation as country", "Nation / x", "Country / y", "Country / x / y"),
        ("Concatenate A and B treating old as New", "old / x", "OLD / y", "New / x / y"),
        ("Concatenate A and B treating a as c and b as c", "a / 1", "b / 2", "c / 1 / 2"),
        ("Concatenate A and B remove all duplicates with the source in S", "k / 1", "k / 1.0 / 2", "k,S / 1,A / 2,B"),
        ("Union A and B", "Id,v / 1,", "V,id / 2020-01-31,2", "Id,v / 1, / 2,2020-01-31"),
        ("Append the columns of B and B to A", "n / 1", "n / 2", "n,n_1,n_2 / 1,2,2"),
        ("Append the columns of B to A", "n,n_1 / 1,2", "n / 3", "n,n_1,n_2 / 1,2,3"),
        ("Merge A and B horizontally", "n / 1", "n,n_1 / 2,3", "n,n_2,n_1 / 1,2,3"),
        ("Limit 1\nAppend B, 1 to A with as many rows as b", "a / 1", "b / 2 / 3", "a,b / 1,2 / ,3"),
        ("Limit 1\nMerge B, 1 and B, 2 horizontally taking c from B, 2", "a / 1", "b,c / 2,3 / 4,5", "b,c,c_1 / 2,3,3"),
    ],
)
def test_columns_are_matched_and_deduplicated(step, a, b, expected):
    assert run_on_tables(step, A=parse_table(a), B=parse_table(b))[0] == parse_table(expected)


def test_source_column_distinguishes_versions_and_runs():
    run(write_tables(A=parse_table("k / old")))
    result, _ = run_on_tables(
        "Concatenate A and A from the previous run with the source in S", A=parse_table("k / new")
    )
    assert result == parse_table("k,S / new,A (1) / old,A (2)")
    result, _ = run_on_tables(
        "Use A\nSort by k\nConcatenate A, 1 and A, 2 with the source in S", A=parse_table("k / x")
    )
    assert [row[1] for row in result[1:]] == ["A, version 1", "A, version 2"]


def test_default_result_name_uses_first_input():
    steps = "Concatenate a and B\nUnion A and B\nAppend the columns of B to A\nMerge A and B horizontally"
    result = run(write_tables(A=parse_table("k / 1"), B=parse_table("k / 2")) + steps)
    assert list(result) == ["A", "B", "A_Concatenate", "A_Union", "A_ColumnUnion", "A_Merge"]


@pytest.mark.parametrize(
    ("step", "note"),
    [
        ("Concatenate A and B keeping only shared columns", "Left out Country, Deaths and Country_Region"),
        ("Concatenate A and A remove all duplicates", "Dropped 1 duplicate row."),
        ("Merge A and B horizontally", "Id is Id_1"),
    ],
)
def test_step_reports_omissions_and_renames(step, note):
    assert (
        note
        in run_on_tables(step, A=parse_table("Id,Country,Deaths / 1,x,2"), B=parse_table("Id,Country_Region / 1,y"))[1]
    )


@pytest.mark.parametrize(
    ("step", "expected_fragments"),
    [
        (
            "Concatenate A and B",
            ["A lacks Country_Region.", "B lacks Country and Deaths.", "Country_Region as Country"],
        ),
        ("Union A and B", ["A lacks Country_Region.", "B lacks Country and Deaths.", "integer in A and date in B"]),
        ("Concatenate A and B matching columns by position", ["A has 3 columns and B has 2 columns"]),
        ("Concatenate A and A matching columns by position treating Id as x", ["need no `treating`"]),
        ("Concatenate A and A treating Contry as x", ["no column Contry", "Did you mean Country?"]),
        ("Concatenate A and B treating Deaths as Country", ["A has both Country and Deaths"]),
        ("Concatenate A and B treating Id as x and Id as y", ["Id cannot be both x and y"]),
        ("Concatenate A and A with the source in id", ["There is a column id already"]),
        ("Append the variable Rte to A", ["no variable Rte", "Set the variable Rte"]),
        ("Append the variable Rate to A with as many rows as B", ["B cannot give the row count", "Choose A"]),
        ("Merge A and B horizontally taking Deaths from B", ["no column Deaths", "not in B", "Id and Country_Region"]),
        ("Merge A and B horizontally taking Id and Id from A", ["Id is named twice"]),
    ],
)
def test_invalid_step_error_has_location_and_details(step, expected_fragments):
    with pytest.raises(LadleError) as caught:
        run_on_tables(
            f"Set Rate to 1\n{step}",
            A=parse_table("Id,Country,Deaths / 1,x,2"),
            B=parse_table("Id,Country_Region / 2020-01-31,y"),
        )
    assert caught.value.place.line == 4
    assert [fragment for fragment in expected_fragments if fragment not in str(caught.value)] == []

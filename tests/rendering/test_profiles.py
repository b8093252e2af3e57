"""`Describe` and `Show the values of`."""

import re


def split_cells(output):
    return [re.split("  +", line) for line in output.splitlines()]


def test_describe_reports_counts_range_and_histogram(run_sentences):
    csv = "k,price,n,day,ok,none\nb,$9.00,1,2020-01-01,true,\na,$1.50,1,2020-01-01,true,\nb,,3,,false,\n"
    assert split_cells(run_sentences("Describe", csv=csv))[3:] == [
        ["k", "text", "0", "2", "a", "b"],
        ["price", "money ($)", "1", "2", "$1.50", "$9.00", "▇", "▇"],
        ["n", "integer", "0", "2", "1", "3", "▇ ▄"],
        ["day", "date", "1", "1", "2020-01-01", "2020-01-01", "▇"],
        ["ok", "boolean", "0", "2", "false", "true", "▄▇"],
        ["none", "no type", "3", "0"],
    ]


def test_uniform_integers_have_flat_histogram(run_sentences):
    assert run_sentences("Describe", csv="month\n" + "".join(f"{n}\n" for n in range(1, 13))).endswith("  ▇▇▇▇▇▇\n")


def test_describe_accepts_empty_dataset(run_sentences):
    assert split_cells(run_sentences("Keep the first 0 rows", "Describe", csv="n\n1\n"))[3] == [
        "n",
        "integer",
        "0",
        "0",
    ]


def test_value_counts_are_sorted_by_frequency_and_include_nulls(run_sentences):
    output = run_sentences("Show the values of K", csv="k,v\na,1\nb,1\n,1\nb,1\n")
    assert [row[:3] for row in split_cells(output)[-3:]] == [
        ["b", "2", "50.0%"],
        ["a", "1", "25.0%"],
        ["(missing)", "1", "25.0%"],
    ]


def test_value_counts_summarize_values_over_limit(run_sentences):
    output = run_sentences("Show the values of n", csv="n\n" + "".join(f"{n}\n" for n in range(60)))
    assert "The 50 commonest of 60 values. The others are in 10 rows." in output


def test_unknown_column_suggests_nearest_name(run_sentences):
    assert "Did you mean Region?" in run_sentences("Show the values of Regoin", csv="Region\nWest\n", fails=True)

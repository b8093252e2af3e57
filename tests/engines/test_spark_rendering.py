"""The renderers query data only through plans, so their output is the same on every engine."""

import pytest

from support.files import write_file

pytestmark = pytest.mark.spark

CSV = "n,k,price,day,ok,none\n" + "".join(
    f"{n},{'abc'[n % 3]},${n * 37 % 1000}.50,2020-01-{n % 28 + 1:02},{'true' if n % 4 else ''},\n" for n in range(6_000)
)
SENTENCES = [
    "Load t.csv as T",
    "Show the last 3 rows",
    "Show the rows where price > the average of price",
    "Show the values of k",
    "Describe",
    "Plot the average of price by k",
    "Plot price over n for each k",
    "Plot price against n",
    "Plot the distribution of day for each ok",
]


def test_spark_output_matches_polars(cli):
    write_file("t.csv", CSV)
    spark_output, polars_output = (
        cli("do", *SENTENCES, f"--engine={name}", "--new").out for name in ("spark", "polars")
    )
    assert "5999" in spark_output
    assert spark_output == polars_output

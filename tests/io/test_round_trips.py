"""Generated tables are saved in each file format and loaded again."""

import pytest
from hypothesis import given, settings

from support.round_trips import assert_round_trip, tables


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "xlsx", "parquet", "json", "jsonl"])
@settings(max_examples=15)
@given(table=tables())
def test_file_round_trip(suffix, table):
    assert_round_trip(table, f"Save as t.{suffix} with formulas unguarded", f"Load t.{suffix}")

"""Generated tables are saved to each database and loaded again."""

from hypothesis import given, settings

from support.round_trips import assert_round_trip, tables


@settings(max_examples=15)
@given(table=tables())
def test_sqlite_round_trip(table):
    database = "the database t.db"
    assert_round_trip(table, f"Save to the table t in {database} recreating it", f"Load the table t from {database}")


@settings(max_examples=15)
@given(table=tables())
def test_postgres_round_trip(postgres, table):
    database = "the database in $DB"
    assert_round_trip(table, f"Save to the table t in {database} recreating it", f"Load the table t from {database}")

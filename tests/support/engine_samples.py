"""Small seeded tables for engine tests, both as plans and as lists of rows."""

import datetime as dt
from decimal import Decimal
from random import Random

import polars as pl

from ladle.engines.dtypes import to_polars_schema
from ladle.engines.table_sources import make_table
from ladle.plan import types

# For each type, the values that engines are likely to order, group or store differently.
VALUES = {
    "text": (types.TEXT, ["a", "A", "é", "\uff5e", "😀", 'q"u,o\nte', " a"]),
    "integer": (types.make_integer_type(), [0, -1, 7, 10**18 - 1, -(10**18) + 1]),
    "long": (types.make_integer_type(38), [Decimal(10**38 - 1), Decimal(-(10**37)), Decimal(3)]),
    "decimal": (types.make_decimal_type(4, 2, 2), [Decimal("1.25"), Decimal("-0.01"), Decimal("1000.00")]),
    "float": (types.FLOAT, [0.0, -0.0, 0.1, -1e300, 2.5e-300]),
    "boolean": (types.BOOLEAN, [True, False]),
    "date": (types.DATE, [dt.date(1, 1, 1), dt.date(1582, 10, 10), dt.date(2020, 2, 29), dt.date(9999, 12, 31)]),
    "datetime": (types.DATETIME, [dt.datetime(1500, 1, 1, 0, 0, 0, 1), dt.datetime(2021, 3, 28, 2, 30)]),
    "zoned": (types.AWARE_DATETIME, [dt.datetime(year, 12, 31, 23, 59, tzinfo=dt.UTC) for year in (1969, 2020)]),
    "time": (types.TIME, [dt.time(0), dt.time(23, 59, 59, 999999), dt.time(9, 30)]),
    "untyped": (types.UNTYPED, []),
}


def make_sample_table(schema, rows):
    return make_table(schema, pl.DataFrame(rows, schema=to_polars_schema(schema), orient="row"))


def generate_table(row_count, seed=0, **columns):
    """Return a table and its rows. Each of `columns` is a type and the values to draw from, in addition to null.

    The first column, `id`, is the row index.
    """
    random = Random(seed)
    rows = [(index, *(random.choice([*values, None]) for _, values in columns.values())) for index in range(row_count)]
    return make_sample_table({"id": types.COUNT} | {name: type_ for name, (type_, _) in columns.items()}, rows), rows


def execute_plan(engine, plan):
    """Materialize `plan` and return its rows. Also assert that the row count and the types are as declared."""
    result = engine.materialize(plan)
    frame = engine.collect(result)
    assert (result.row_count, result.schema) == (frame.height, plan.schema)
    assert list(frame.schema.items()) == list(to_polars_schema(plan.schema).items())
    return frame.rows()


def sort_rows(rows, *keys):
    """Sort stably with nulls last. Each of `keys` is a column index, and whether it is descending."""
    for index, descending in reversed(keys):
        non_null_rows = sorted(
            (row for row in rows if row[index] is not None), key=lambda r: r[index], reverse=descending
        )
        rows = non_null_rows + [row for row in rows if row[index] is None]
    return rows

"""Compares random sequences of steps with DuckDB. In SQL, the column `o` holds the row order that Ladle preserves."""

import csv
from decimal import Decimal

import duckdb
from hypothesis import given, settings
from hypothesis import strategies as st

from support.recipes import run_steps

COLUMNS = "g, s, n, d"
texts = st.sampled_from([None, "a", "A", "b", "é", "a b", "Z"])
integers = st.none() | st.integers(-3, 3)
decimals = st.none() | st.sampled_from([Decimal(text) for text in ("-1.25", "0.00", "0.50", "2.00", "2.75")])
tables = st.lists(st.tuples(st.sampled_from([None, "x", "y"]), texts, integers, decimals), max_size=9)

any_column = st.sampled_from("gsnd")
number_column = st.sampled_from("nd")
text_column = st.sampled_from("gs")
counts = st.integers(0, 3)


@st.composite
def conditions(draw, depth=2):
    """Draw a condition as (Ladle formula, SQL expression). The SQL expression is never null."""
    column, number, word = draw(number_column), draw(st.integers(-2, 2)), draw(texts.filter(bool))
    if depth and draw(st.booleans()):
        (left, left_sql), (right, right_sql) = draw(conditions(depth - 1)), draw(conditions(depth - 1))
        template = draw(st.sampled_from(["({}) and ({})", "({}) or ({})", "not ({}) and ({})"]))
        return template.format(left, right), template.format(left_sql, right_sql)
    sentence, sql = draw(
        st.sampled_from(
            [
                (f"{column} is at least {number}", f"{column} >= {number}"),
                (f"{column} is not {number}", f"{column} is distinct from {number}"),
                (f"{column} is between {number} and 2", f"{column} between {number} and 2"),
                (f"{column} is one of {number}, 0.5", f"{column} in ({number}, 0.5)"),
                ("n < d", "n < d"),
                (f"{column} is missing", f"{column} is null"),
                (f's is not "{word}"', f"s is distinct from '{word}'"),
                (f's contains "{word}"', f"contains(s, '{word}')"),
                (f's > "{word}"', f"s > '{word}'"),
            ]
        )
    )
    return sentence, f"coalesce({sql}, false)"


def build_filter_query(predicate):
    return f"SELECT * FROM t QUALIFY row_number() OVER () > 0 AND ({predicate})"


def build_update_query(column, value):
    return f"SELECT * REPLACE ({value} AS {column}) FROM t"


def build_sort_query(rows, order):
    return f"SELECT {COLUMNS}, row_number() OVER (ORDER BY {order}) AS o FROM ({rows})"


@st.composite
def steps(draw):
    """Draw a step as (sentence, SQL query). Each step preserves the four columns and their kinds of type."""
    condition, predicate = draw(conditions())
    key, other = draw(st.permutations("gsnd"))[:2]
    number, group, count = draw(number_column), draw(text_column), draw(counts)
    direction, sql_direction = draw(st.sampled_from([("ascending", "ASC"), ("descending", "DESC")]))
    aggregate, function = draw(st.sampled_from([("sum", "sum"), ("minimum", "min"), ("count", "count")]))
    join_option, join_kind = draw(
        st.sampled_from([("", "INNER"), ("keeping all rows of A", "LEFT"), ("keeping all rows", "FULL")])
    )
    window = f"PARTITION BY {group} ORDER BY {other} {sql_direction} NULLS LAST, o"
    choices = [
        (f"Keep the rows where {condition}", build_filter_query(predicate)),
        (f"Drop the rows where {condition}", build_filter_query(f"NOT ({predicate})")),
        (
            f"Keep the first {count} rows for each {key}",
            build_filter_query(f"row_number() OVER (PARTITION BY {key} ORDER BY o) <= {count}"),
        ),
        (f"Drop the last {count} rows", build_filter_query(f"row_number() OVER (ORDER BY o DESC) > {count}")),
        (
            f"Keep the top {count} rows by {key}",
            build_filter_query(f"{key} IS NOT NULL AND rank() OVER (ORDER BY {key} DESC) <= {count}"),
        ),
        (
            f"Keep the bottom {count} rows by {key} for each {other}",
            build_filter_query(f"{key} IS NOT NULL AND rank() OVER (PARTITION BY {other} ORDER BY {key}) <= {count}"),
        ),
        (
            f"Sort by {key} {direction} and {other}",
            build_sort_query("FROM t", f"{key} {sql_direction} NULLS LAST, {other} NULLS LAST, o"),
        ),
        ("Drop duplicates", build_filter_query(f"o = min(o) OVER (PARTITION BY {COLUMNS})")),
        (
            f"Drop duplicates by {key} keeping the last",
            build_filter_query(f"{key} IS NULL OR o = max(o) OVER (PARTITION BY {key})"),
        ),
        (f"Keep only the duplicates by {key}", build_filter_query(f"count({key}) OVER (PARTITION BY {key}) > 1")),
        ("Create d as round(d * n - 0.125, 2)", build_update_query("d", "round(d * n - 0.125, 2)::DECIMAL(30, 2)")),
        (
            f"Create n as if {condition} then -n otherwise 1",
            build_update_query("n", f"CASE WHEN {predicate} THEN -n ELSE 1 END"),
        ),
        ("Create s as concat(upper(s), g)", build_update_query("s", "nullif(concat(upper(s), g), '')")),
        (
            f"Create {number} as the running total of {number} for each {group} in order of {other} {direction}",
            build_update_query(number, f"sum({number}) OVER ({window})"),
        ),
        (
            f"Create {key} as the previous {key} for each {group} in order of {other} {direction}",
            build_update_query(key, f"lag({key}) OVER ({window})"),
        ),
        (
            f"Create {number} as the {aggregate} of {number} for each {key}",
            build_update_query(number, f"{function}({number}) OVER (PARTITION BY {key})"),
        ),
        (f"Fill missing values in {number} with {count}", build_update_query(number, f"coalesce({number}, {count})")),
        (
            f"Fill missing values in {key} with the value above",
            build_update_query(key, f"last_value({key} IGNORE NULLS) OVER (ORDER BY o)"),
        ),
        ('Replace "a" with "" in s', build_update_query("s", "nullif(replace(s, 'a', ''), '')")),
        (
            f"Compute the last of s as s, the distinct count of n as n and the {aggregate} of d as d for each g"
            " and call it A",
            "SELECT g, last(s ORDER BY o) FILTER (s IS NOT NULL) AS s, count(DISTINCT n) AS n,"
            f" {function}(d) AS d, min(o) AS o FROM t GROUP BY g",
        ),
        (
            f"Join A and B on n {join_option} allowing many matches as A\nCreate s as s_B\nKeep the columns {COLUMNS}",
            build_sort_query(
                f"SELECT t.g, b.s, coalesce(t.n, b.n) AS n, t.d, t.o, b.o AS p FROM t {join_kind} JOIN b ON t.n = b.n",
                "o NULLS LAST, p",
            ),
        ),
        (
            f"Join A and B on g and the nearest d within 1 as A\nCreate s as s_B\nKeep the columns {COLUMNS}",
            "SELECT t.* REPLACE (b.s AS s) FROM t JOIN b ON t.g = b.g AND abs(t.d - b.d) <= 1"
            " QUALIFY row_number() OVER (PARTITION BY t.o ORDER BY abs(t.d - b.d), b.d, b.o) = 1",
        ),
        (f"Keep the rows that are not in B by {key}", f"SELECT t.* FROM t ANTI JOIN b ON t.{key} = b.{key}"),
        (
            "Unpivot g and s into g and s\nMove g and s before n",
            build_sort_query(
                "SELECT 'g' AS g, t.g AS s, n, d, o FROM t UNION ALL SELECT 's', s, n, d, o FROM t", "o, g"
            ),
        ),
    ]
    return draw(st.sampled_from(choices))


def format_table(rows):
    return "|".join(["g,s,n,d", *(",".join("" if cell is None else str(cell) for cell in row) for row in rows)])


def create_table(database, name, rows):
    database.execute(f"CREATE OR REPLACE TABLE {name} (g TEXT, s TEXT, n BIGINT, d DECIMAL(30, 2), o BIGINT)")
    for position, row in enumerate(rows):
        database.execute(f"INSERT INTO {name} VALUES (?, ?, ?, ?, ?)", [*row, position])


def assert_matches_duckdb(database, a, b, sequence):
    create_table(database, "t", a)
    create_table(database, "b", b)
    for _, sql in sequence:
        database.execute(f"CREATE OR REPLACE TABLE t AS {sql}")
    expected = database.execute(f"SELECT {COLUMNS} FROM t ORDER BY o").fetchall()

    result = run_steps("\n".join(sentence for sentence, _ in sequence), format_table(a), B=format_table(b))

    header, *rows = csv.reader(result.text.split("|"))
    assert header == COLUMNS.split(", ")
    assert [(g or None, s or None, *(Decimal(x) if x else None for x in (n, d))) for g, s, n, d in rows] == expected


def test_step_sequence_matches_duckdb():
    with duckdb.connect() as database:

        @settings(max_examples=100)
        @given(tables, tables, st.lists(steps(), min_size=1, max_size=5))
        def check_sequence(a, b, sequence):
            assert_matches_duckdb(database, a, b, sequence)

        check_sequence()

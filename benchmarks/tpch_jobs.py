"""TPC-H queries 1, 3 and 6 at scale factor 1, from CSV to CSV. The recipes are in `benchmarks/tpch`."""

import subprocess
import sys
from pathlib import Path

from benchmarks.harness import SCALE, ensure_generated_inputs
from benchmarks.jobs import Job

RECIPE_DIRECTORY = Path(__file__).parent / "tpch"
# For each query: the text that the benchmark edits, its template, and its values. The first is the standard's.
PARAMETERS = {
    "q1": ("1998-09-02", "1998-09-{number:02}", (2, 10, 15)),
    "q3": ("1995-03-15", "1995-03-{number:02}", (15, 10, 5)),
    "q6": ("l_quantity < 24", "l_quantity < {number}", (24, 25, 26)),
}
SQL = {
    "q1": """
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
            sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM 'lineitem.csv' WHERE l_shipdate <= '1998-09-02' GROUP BY ALL ORDER BY 1, 2""",
    "q3": """
        SELECT l_orderkey, o_orderdate, o_shippriority, sum(l_extendedprice * (1 - l_discount)) AS revenue
        FROM 'customer.csv' JOIN 'orders.csv' ON c_custkey = o_custkey JOIN 'lineitem.csv' ON l_orderkey = o_orderkey
        WHERE c_mktsegment = 'BUILDING' AND o_orderdate < '1995-03-15' AND l_shipdate > '1995-03-15'
        GROUP BY ALL ORDER BY revenue DESC, o_orderdate LIMIT 10""",
    "q6": """
        SELECT sum(l_extendedprice * l_discount) FROM 'lineitem.csv'
        WHERE year(l_shipdate) = 1994 AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24""",
}
# ISO dates compare as text, so neither Polars nor pandas parses them.
POLARS = {
    "q1": """
        read('lineitem').filter(c.l_shipdate <= '1998-09-02').group_by('l_returnflag', 'l_linestatus').agg(
            a=c.l_quantity.sum(), b=c.l_extendedprice.sum(), c=(c.l_extendedprice * (1 - c.l_discount)).sum(),
            d=(c.l_extendedprice * (1 - c.l_discount) * (1 + c.l_tax)).sum(),
            e=c.l_quantity.mean(), f=c.l_extendedprice.mean(), g=c.l_discount.mean(), h=pl.len(),
        ).sort('l_returnflag', 'l_linestatus')""",
    "q3": """
        read('customer').filter(c.c_mktsegment == 'BUILDING')
        .join(read('orders').filter(c.o_orderdate < '1995-03-15'), left_on='c_custkey', right_on='o_custkey')
        .join(read('lineitem').filter(c.l_shipdate > '1995-03-15'), left_on='o_orderkey', right_on='l_orderkey')
        .group_by('o_orderkey', 'o_orderdate', 'o_shippriority')
        .agg(revenue=(c.l_extendedprice * (1 - c.l_discount)).sum())
        .sort('revenue', 'o_orderdate', descending=[True, False]).head(10)""",
    "q6": """
        read('lineitem')
        .filter(c.l_shipdate.str.starts_with('1994'), c.l_discount.is_between(0.05, 0.07), c.l_quantity < 24)
        .select((c.l_extendedprice * c.l_discount).sum())""",
}
PANDAS = {
    "q1": """
        read('lineitem', 'l_returnflag l_linestatus l_quantity l_extendedprice l_discount l_tax l_shipdate')
        .query("l_shipdate <= '1998-09-02'")
        .eval('discounted = l_extendedprice * (1 - l_discount)').eval('charge = discounted * (1 + l_tax)')
        .groupby(['l_returnflag', 'l_linestatus'], as_index=False).agg(
            a=('l_quantity', 'sum'), b=('l_extendedprice', 'sum'), c=('discounted', 'sum'), d=('charge', 'sum'),
            e=('l_quantity', 'mean'), f=('l_extendedprice', 'mean'), g=('l_discount', 'mean'), h=('l_tax', 'size'))""",
    "q3": """
        read('customer', 'c_custkey c_mktsegment').query("c_mktsegment == 'BUILDING'")
        .merge(read('orders', 'o_orderkey o_custkey o_orderdate o_shippriority').query("o_orderdate < '1995-03-15'"),
            left_on='c_custkey', right_on='o_custkey')
        .merge(read('lineitem', 'l_orderkey l_extendedprice l_discount l_shipdate').query("l_shipdate > '1995-03-15'"),
            left_on='o_orderkey', right_on='l_orderkey')
        .eval('revenue = l_extendedprice * (1 - l_discount)')
        .groupby(['l_orderkey', 'o_orderdate', 'o_shippriority'], as_index=False).revenue.sum()
        .sort_values(['revenue', 'o_orderdate'], ascending=[False, True]).head(10)""",
    "q6": """
        read('lineitem', 'l_quantity l_extendedprice l_discount l_shipdate')
        .query("'1994' < l_shipdate < '1995' and 0.05 <= l_discount <= 0.07 and l_quantity < 24")
        .eval('l_extendedprice * l_discount').agg(['sum'])""",
}


def _build_peer_scripts(query: str) -> dict[str, str]:
    return {
        "polars": "import polars as pl; c = pl.col; read = lambda name: pl.scan_csv(name + '.csv')\n"
        f"({POLARS[query]}).sink_csv('polars.csv')",
        "duckdb": f"import duckdb; duckdb.sql({SQL[query]!r}).write_csv('duckdb.csv')",
        "pandas": "import pandas as pd; read = lambda name, used: pd.read_csv(name + '.csv', usecols=used.split())\n"
        f"({PANDAS[query]}).to_csv('pandas.csv', index=False)",
    }


def _generate_tables(directory: Path) -> None:
    program = Path(sys.executable).with_name("tpchgen-cli")
    tables = "--tables=customer,orders,lineitem"
    subprocess.run([program, "csv", f"--scale-factor={SCALE}", tables, f"--output-dir={directory}"], check=True)


def ensure_tables() -> Path:
    return ensure_generated_inputs("tpch", _generate_tables)


def make_query_job(query: str) -> Job:
    text, template, numbers = PARAMETERS[query]
    scripts = {"recipe": (RECIPE_DIRECTORY / f"{query}.recipe").read_text("utf-8"), **_build_peer_scripts(query)}
    return Job(**{tool: script.replace(text, template) for tool, script in scripts.items()}, numbers=numbers)

"""The main jobs, each as a recipe and as an idiomatic script for each peer.

Each job has a `{number}` parameter in a middle step, which the benchmark edits between runs. The peers do only the
work that the result needs: they read only the columns that it uses, and parse money only to sum it.
"""

from typing import NamedTuple

from benchmarks.shapes import LOCAL_DATE_FORMAT, Shape


class Job(NamedTuple):
    recipe: str
    polars: str
    duckdb: str
    pandas: str
    numbers: tuple[int, int, int] = (5, 10, 15)  # The values of `{number}`: in the first run, and after two edits.


def make_stack_job(shape: Shape) -> Job:
    return Job(
        """
        Load a.csv
        Load b.csv
        Concatenate a and b remove all duplicates
        Keep the rows where Quantity > {number}
        """,
        "pl.concat([read('a.csv'), read('b.csv')]).unique(maintain_order=True).filter(pl.col('Quantity') > {number})",
        "SELECT * FROM (FROM read('a.csv') UNION FROM read('b.csv')) WHERE Quantity > {number}",
        "pd.concat([read('a.csv'), read('b.csv')]).drop_duplicates().query('Quantity > {number}')",
    )


def make_merge_job(shape: Shape) -> Job:
    return Job(
        """
        Load a.csv
        Load b.csv
        Merge a and b horizontally with an offset of {number}
        """,
        "pl.concat([read('a.csv').slice({number}), read('b.csv').select(pl.all().name.suffix('_1'))], "
        "how='horizontal_extend').filter(pl.col('Id').is_not_null())",
        "SELECT * FROM (FROM read('a.csv') OFFSET {number}) a POSITIONAL JOIN read('b.csv') WHERE a.Id NOT NULL",
        "read('a.csv')[{number}:].reset_index(drop=True).join(read('b.csv'), how='inner', rsuffix='_1')",
    )


def make_summary_job(shape: Shape) -> Job:
    polars_amount, sql_amount, pandas_amount = "pl.col('Amount')", "Amount", "rows.Amount"
    if shape.has_money:
        polars_amount += ".str.strip_prefix('$').str.replace_all(',', '', literal=True).cast(pl.Float64)"
        sql_amount = "replace(Amount[2:], ',', '')::DOUBLE"
        pandas_amount += ".str.lstrip('$').str.replace(',', '').astype(float)"
    return Job(
        """
        Load stores.csv
        Load all.csv as Sales
        Keep the rows where Quantity > {number}
        Join Sales and stores on Store
        Compute the sum of Amount as Total and the count of rows as Orders for each Region
        """,
        "read('all.csv').filter(pl.col('Quantity') > {number})"
        ".join(pl.scan_csv('stores.csv'), on='Store', maintain_order='left')"
        f".group_by('Region', maintain_order=True).agg(Total={polars_amount}.sum(), Orders=pl.len())",
        f"SELECT Region, sum({sql_amount}) AS Total, count(*) AS Orders "
        "FROM read('all.csv') JOIN 'stores.csv' USING (Store) WHERE Quantity > {number} GROUP BY Region",
        "read('all.csv', usecols=['Store', 'Quantity', 'Amount']).query('Quantity > {number}')"
        f".merge(pd.read_csv('stores.csv')).assign(Amount=lambda rows: {pandas_amount})"
        ".groupby('Region', sort=False, as_index=False).agg(Total=('Amount', 'sum'), Orders=('Store', 'size'))",
    )


JOB_FACTORIES = {"stack": make_stack_job, "merge": make_merge_job, "summary": make_summary_job}


def make_pattern_job() -> Job:
    """Summarize every file of a directory, by file."""
    return complete_scripts(
        """
        Load "in/*.csv" as Sales with the file name in File
        Keep the rows where Quantity > {number}
        Compute the sum of Amount as Total and the count of rows as Orders for each File
        """,
        "pl.scan_csv('in/*.csv', null_values='NA', include_file_paths='File').filter(pl.col('Quantity') > {number})"
        ".group_by('File', maintain_order=True).agg(Total=pl.col('Amount').sum(), Orders=pl.len())"
        ".with_columns(pl.col('File').str.strip_prefix('in/'))",
        "SELECT parse_filename(filename) AS File, sum(Amount), count(*) "
        "FROM read_csv('in/*.csv', nullstr='NA', filename=true) WHERE Quantity > {number} GROUP BY filename",
        "pd.concat(pd.read_csv(path, usecols=['Quantity', 'Amount']).assign(File=path[3:]) for path in find('*.csv'))"
        ".query('Quantity > {number}').groupby('File', as_index=False).Amount.agg(['sum', 'size'])",
    )


def complete_scripts(recipe: str, polars: str, duckdb: str, pandas: str) -> Job:
    """Make each script write a CSV file named after the tool. In the peers' scripts, `find` lists the files in `in`."""
    find = "import glob\nfind = lambda pattern: sorted(glob.glob('in/' + pattern))"
    return Job(
        "\n".join(line.strip() for line in recipe.splitlines()) + "Save as ladle.csv\n",
        f"{find}\nimport polars as pl\n{polars}.sink_csv('polars.csv')",
        f'import duckdb\nduckdb.sql("""{duckdb}""").write_csv("duckdb.csv")',
        f"{find}\nimport pandas as pd\n{pandas}.to_csv('pandas.csv', index=False)",
    )


def add_input_and_output(job: Job, shape: Shape) -> Job:
    """Complete each script of `job`: read files of `shape`, and write a CSV file named after the tool."""
    dates, date_format = list(shape.local_dates), LOCAL_DATE_FORMAT
    return Job(
        "\n".join(line.strip() for line in job.recipe.splitlines()) + "Save as ladle.csv\n",
        f"""
import polars as pl
def read(path):
    rows = pl.scan_csv(path, null_values={shape.missing or None!r})
    return rows.with_columns(pl.col(name).str.to_date({date_format!r}) for name in {dates})
{job.polars}.sink_csv('polars.csv')
""",
        f"""
import duckdb
source = "read_csv(path, nullstr={shape.missing!r}, dateformat={date_format!r})"
duckdb.sql("CREATE MACRO read(path) AS TABLE FROM " + source)
duckdb.sql("COPY ({job.duckdb}) TO 'duckdb.csv'")
""",
        f"""
import pandas as pd
def read(path, usecols=None):
    return pd.read_csv(path, usecols=usecols, parse_dates=None if usecols else {dates}, date_format={date_format!r})
{job.pandas}.to_csv('pandas.csv', index=False)
""",
    )

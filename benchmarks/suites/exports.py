"""First runs on files like those of other programs. They test the main jobs' figures on other shapes."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import polars as pl

from benchmarks.harness import (
    REPEATS,
    ResultTable,
    compute_median_timing,
    delete_workspace_and_output,
    ensure_generated_inputs,
    format_ratio,
    format_seconds,
    scale_count,
)
from benchmarks.jobs import Job, complete_scripts
from benchmarks.shapes import ColumnGenerator
from benchmarks.suites.main_jobs import time_peers, time_recipe

ROW_COUNT = 1_000_000
_MIN_QUANTITY = 5


class Export(NamedTuple):
    generate_columns: Callable[[ColumnGenerator], dict[str, pl.Expr]]  # They precede Store, Quantity and Amount.
    serialize: Callable[[pl.DataFrame], bytes] = lambda rows: rows.write_csv().encode()
    polars_options: str = ""
    load_clauses: str = ""


def _sparsify_values(generator: ColumnGenerator, interval: int, values: pl.Expr) -> pl.Expr:
    """Keep about one in `interval` of `values`, and make the others null."""
    return pl.when(generator.generate_integers(1, interval) == 1).then(values)


def _generate_sensor_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        "Time": generator.generate_datetimes("%Y-%m-%dT%H:%M:%S%.3f"),
        "Device": pl.format("dev-{}", generator.generate_integers(1, 5000)),
        "Online": generator.generate_integers(0, 9) > 0,
        **{f"Channel{index}": generator.generate_floats(20, 5).round(4) for index in range(4)},
    }


def _generate_request_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        "Client": pl.concat_str((generator.generate_integers(1, 254) for _ in range(4)), separator="."),
        "Time": generator.generate_datetimes("%d %b %Y %H:%M:%S"),
        "Path": pl.format("/{}?page={}", generator.generate_words(), generator.generate_integers(1, 99)),
        "Agent": pl.format(
            'Browser/{} ("{}", mobile)', generator.generate_decimals(120, 1), generator.generate_words()
        ),
    }


def _generate_ticket_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    reply = _sparsify_values(generator, 3, generator.generate_words(4))
    return {
        "Opened": generator.generate_datetimes("%Y-%m-%d %H:%M:%S"),
        "Subject": generator.generate_words(3),
        "Body": pl.concat_str(generator.generate_words(5), reply, separator="\n", ignore_nulls=True),
    }


def _generate_survey_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    scores = {f"Q{index}": _sparsify_values(generator, 2, generator.generate_integers(1, 5)) for index in range(50)}
    return {"Country": generator.generate_words(), **scores}


def _generate_ledger_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        "Account": generator.generate_integers(1, 99_999).cast(pl.String).str.zfill(6),
        "Posted": generator.generate_datetimes("%Y-%m-%d"),
        "Payee": generator.generate_words(2),
        "Memo": _sparsify_values(generator, 4, generator.generate_words(3)),
    }


def _generate_product_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    size = _sparsify_values(generator, 20, pl.format('{}" wide', generator.generate_integers(1, 40)))
    return {"Product": pl.concat_str(generator.generate_words(3), size, separator=" ", ignore_nulls=True)}


def _generate_session_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    groups = (generator.generate_integers(10**7, 10**8 - 1) for _ in range(3))
    return {
        "Session": pl.format("s{}-{}-{}", *groups),
        "Started": generator.generate_datetimes("%Y-%m-%dT%H:%M:%S+02:00"),
        "Paid": pl.when(generator.generate_integers(0, 3) == 0).then(pl.lit("Y")).otherwise(pl.lit("N")),
        "Referrer": _sparsify_values(generator, 2, pl.format("https://{}.example/", generator.generate_words())),
    }


def _generate_observation_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        "Species": generator.generate_words(2),
        "Site": _sparsify_values(generator, 2, generator.generate_words()),
        "Count": _sparsify_values(generator, 2, generator.generate_integers(0, 500).cast(pl.Float64)),
        "Mass": generator.generate_floats(30, 4).round(2),
    }


def _generate_listing_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    rules = _sparsify_values(generator, 10, pl.format('No "{}", please.', generator.generate_words()))
    return {
        "Host": generator.generate_words(2).str.to_titlecase(),
        "Since": generator.generate_datetimes("%b %-d, %Y"),
        "Description": pl.concat_str(generator.generate_words(8), rules, separator="\r\n", ignore_nulls=True),
        "Rating": _sparsify_values(generator, 2, generator.generate_decimals(4)),
    }


def _generate_statement_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        "Booked": generator.generate_datetimes("%d.%m.%Y"),
        "Reference": pl.format("DE{} {}", generator.generate_integers(10**9, 10**10 - 1), generator.generate_words(3)),
        "Balance": generator.generate_decimals(99_999).str.replace(".", ",", literal=True) + " €",
    }


def _generate_trip_columns(generator: ColumnGenerator) -> dict[str, pl.Expr]:
    return {
        **{name: generator.generate_datetimes("%m/%d/%Y %I:%M:%S %p") for name in ("Pickup", "Dropoff")},
        **{name: generator.generate_floats(40, 1).round(6) for name in ("Latitude", "Longitude")},
        "Payment": _sparsify_values(generator, 2, generator.generate_words()),
    }


def _append_total_row(rows: pl.DataFrame) -> bytes:
    total = rows.select(Account=pl.lit("Total"), Amount=pl.col("Amount").cast(pl.Decimal(scale=2)).sum().cast(str))
    return pl.concat([rows, total], how="diagonal").write_csv().encode()


EXPORTS = {
    "Sensor readings": Export(_generate_sensor_columns),
    "Web requests, with quotes": Export(_generate_request_columns),
    "Tickets, with quoted line breaks": Export(_generate_ticket_columns),
    "A survey of 54 sparse columns": Export(_generate_survey_columns),
    "A ledger, with a title, semicolons and CRLF": Export(
        _generate_ledger_columns,
        lambda rows: ("General ledger\r\n\r\n" + rows.write_csv(separator=";", line_terminator="\r\n")).encode(),
        "separator=';', skip_lines=2",
    ),
    "A ledger, with every cell quoted": Export(
        _generate_ledger_columns, lambda rows: rows.write_csv(quote_style="always", null_value="").encode()
    ),
    "A ledger, with a total row": Export(
        _generate_ledger_columns, _append_total_row, load_clauses="skipping total rows"
    ),
    "Products, with inch marks": Export(
        _generate_product_columns, lambda rows: rows.write_csv(quote_style="never").encode(), "quote_char=None"
    ),
    # No profile of the following has been used to tune Ladle. Replace one when that changes.
    "Sessions, with tabs and time zones": Export(
        _generate_session_columns, lambda rows: rows.write_csv(separator="\t").encode(), "separator='\\t'"
    ),
    "Observations, as R writes them": Export(
        _generate_observation_columns,
        lambda rows: rows.cast({"Amount": pl.Float64}).write_csv(quote_style="non_numeric", null_value="NA").encode(),
        "null_values='NA'",
    ),
    "Observations, as pandas writes them": Export(
        _generate_observation_columns, lambda rows: rows.to_pandas().to_csv().encode()
    ),
    "Listings, with paragraphs and CRLF": Export(
        _generate_listing_columns, lambda rows: rows.write_csv(line_terminator="\r\n").encode()
    ),
    "A bank statement, with bars and euros": Export(
        _generate_statement_columns, lambda rows: rows.write_csv(separator="|").encode(), "separator='|'"
    ),
    "Trips, with 12-hour times and coordinates": Export(_generate_trip_columns),
}


def _ensure_export(index: int, export: Export) -> Path:
    def write_file(directory: Path) -> None:
        generator = ColumnGenerator(scale_count(ROW_COUNT), seed=100 + index)
        rows = pl.select(
            **export.generate_columns(generator),
            Store=generator.generate_integers(1, 300),
            Quantity=generator.generate_integers(1, 100),
            Amount=generator.generate_decimals(9999),
        )
        (directory / "export.csv").write_bytes(export.serialize(rows))

    return ensure_generated_inputs(f"export-{index}", write_file)


def _make_summary_job(export: Export) -> Job:
    return complete_scripts(
        f"""Load export.csv {export.load_clauses}
        Keep the rows where Quantity > {{number}}
        Compute the sum of Amount as Total for each Store
        """,
        f"pl.scan_csv('export.csv', {export.polars_options}).filter(pl.col('Quantity') > {{number}})"
        ".group_by('Store', maintain_order=True).agg(Total=pl.col('Amount').sum())",
        duckdb="",
        pandas="",
    )


def run_suite() -> Iterator[ResultTable]:
    rows, ratios = [], []
    for index, (name, export) in enumerate(EXPORTS.items()):
        job, directory = _make_summary_job(export), _ensure_export(index, export)
        runs = (time_recipe(job, _MIN_QUANTITY, directory, is_first_run=True) for _ in range(REPEATS))
        first_run = compute_median_timing(runs)
        edit = time_recipe(job, _MIN_QUANTITY + 1, directory)
        (polars,) = time_peers(job, _MIN_QUANTITY + 1, directory, ("polars",)).values()
        delete_workspace_and_output(directory, "ladle.csv")
        ratios.append(first_run.seconds / polars.seconds)
        times = (format_seconds(timing.seconds) for timing in (first_run, edit, polars))
        rows.append([name, *times, format_ratio(ratios[-1])])
    rows.append(["Geometric mean", "", "", "", format_ratio(geometric_mean(ratios))])
    yield ResultTable("exports", ["File", "First run", "An edit", "Polars", "First run over Polars'"], rows)

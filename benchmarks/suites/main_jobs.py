"""The main jobs: a first run, five runs with edits, an unchanged rerun, a pattern that grows, and ten rows."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from benchmarks import input_jobs, jobs, shapes, tpch_jobs
from benchmarks.harness import (
    REPEATS,
    ResultTable,
    Timing,
    build_ladle_command,
    build_python_command,
    compute_median_timing,
    delete_workspace_and_output,
    format_gigabytes,
    format_ratio,
    format_seconds,
    measure_median,
    time_command,
)
from benchmarks.verification import assert_csv_equal

ROW_COUNT = 2_000_000
WIDE_ROW_COUNT = 1_000_000
PATTERN_FILE_COUNT = 24
PATTERN_FILE_ROWS = 500_000
RUN_COUNT = 5  # The first run, two edits, a revert and an unchanged rerun.
PEERS = ("polars", "duckdb", "pandas")
_MIN_FILE_AGE_SECONDS = 2.1  # Ladle rehashes a younger file. A recipe edited by hand is never that young.


class JobTimings(NamedTuple):
    name: str
    runs: list[Timing]  # Ladle's timing for each of the five runs.
    peers: dict[str, Timing]  # One timing for each peer, which does the same work on every run.

    def compute_speedup(self, peer: str, *run_indexes: int) -> float:
        """Return the time of `peer` divided by Ladle's, over the runs at `run_indexes`."""
        return len(run_indexes) * self.peers[peer].seconds / sum(self.runs[run].seconds for run in run_indexes)


def list_jobs() -> dict[str, tuple[jobs.Job, Callable[[], Path]]]:
    """Map each job's name to the job, and to a function that returns its directory."""
    shape_jobs = {
        f"{job_name}, {shape_name}": (
            jobs.add_input_and_output(make_job(shape), shape),
            partial(shapes.ensure_csv_files, shape_name, WIDE_ROW_COUNT if shape_name == "wide" else ROW_COUNT),
        )
        for job_name, make_job in jobs.JOB_FACTORIES.items()
        for shape_name, shape in shapes.SHAPES.items()
    }
    query_jobs = {
        f"TPC-H query {query[1:]}": (tpch_jobs.make_query_job(query), tpch_jobs.ensure_tables)
        for query in tpch_jobs.PARAMETERS
    }
    return shape_jobs | input_jobs.INPUT_JOBS | query_jobs


def time_recipe(job: jobs.Job, number: int, directory: Path, is_first_run: bool = False) -> Timing:
    if is_first_run:
        delete_workspace_and_output(directory, "ladle.csv")
    (directory / "job.recipe").write_text(job.recipe.format(number=number))
    return time_command(build_ladle_command("run", "job.recipe"), directory)


def time_peers(job: jobs.Job, number: int, directory: Path, peers: tuple[str, ...] = PEERS) -> dict[str, Timing]:
    """Also verify that each peer's output equals the one that Ladle has written."""
    timings = {}
    for peer in peers:
        script = build_python_command(getattr(job, peer).format(number=number))
        timings[peer] = compute_median_timing(
            time_command(script, directory) for _ in range(1 if peer == "pandas" else REPEATS)
        )
        assert_csv_equal(directory / "ladle.csv", directory / f"{peer}.csv", check_row_order=peer != "duckdb")
        (directory / f"{peer}.csv").unlink()
    return timings


def wait_until_old(path: Path) -> None:
    time.sleep(max(0, path.stat().st_ctime + _MIN_FILE_AGE_SECONDS - time.time()))


def benchmark_job(name: str, job: jobs.Job, directory: Path) -> JobTimings:
    first_number, second_number, third_number = job.numbers
    wait_until_old(directory / ".made")
    # Time first runs back to back, like the peers: after a pause, a virtual machine allocates memory slowly.
    runs = [compute_median_timing(time_recipe(job, first_number, directory, is_first_run=True) for _ in range(REPEATS))]
    runs += (time_recipe(job, number, directory) for number in (second_number, third_number, second_number))
    peers = time_peers(job, second_number, directory)
    wait_until_old(directory / "ladle.csv")
    runs.append(time_recipe(job, second_number, directory))
    delete_workspace_and_output(directory, "ladle.csv")
    return JobTimings(name, runs, peers)


def benchmark_growing_pattern() -> ResultTable:
    """Run a recipe on a directory, and time the next run, in which the directory has one more file."""
    job, directory = jobs.make_pattern_job(), input_jobs.ensure_monthly_files(PATTERN_FILE_COUNT + 1, PATTERN_FILE_ROWS)
    number, new_file = job.numbers[0], directory / "in" / f"{PATTERN_FILE_COUNT + 1}.csv"
    wait_until_old(directory / ".made")
    timings = []
    for _ in range(REPEATS):
        hidden_file = new_file.rename(new_file.with_suffix(".hidden"))
        try:
            time_recipe(job, number, directory, is_first_run=True)
        finally:
            hidden_file.rename(new_file)
        timings.append(time_recipe(job, number, directory))
    seconds = compute_median_timing(timings).seconds
    peers = time_peers(job, number, directory, PEERS[:2]).values()
    delete_workspace_and_output(directory, "ladle.csv")
    cells = (f"{format_seconds(peer.seconds)} ({format_ratio(peer.seconds / seconds)})" for peer in peers)
    return ResultTable("pattern", ["Ladle", "Polars", "DuckDB"], [[format_seconds(seconds), *cells]])


def run_suite() -> Iterator[ResultTable]:
    results = [benchmark_job(name, job, ensure_directory()) for name, (job, ensure_directory) in list_jobs().items()]
    scenarios = {
        "First run, history kept": (0,),
        "Five runs with edits": range(RUN_COUNT),
        "Unchanged rerun": (-1,),
    }
    yield ResultTable(
        "headlines",
        ["Times faster than", "Polars", "DuckDB", "pandas"],
        [
            [
                scenario,
                *(
                    format_ratio(geometric_mean(timing.compute_speedup(peer, *runs) for timing in results))
                    for peer in PEERS
                ),
            ]
            for scenario, runs in scenarios.items()
        ],
    )
    yield ResultTable(
        "jobs",
        ["Job", "First run", "An edit", "Back", "Unchanged", "Polars", "DuckDB", "pandas", "Peak", "pandas' peak"],
        [
            [
                name,
                format_seconds(runs[0].seconds),
                format_seconds(median(run.seconds for run in runs[1:3])),
                *(format_seconds(timing.seconds) for timing in (*runs[3:], *peers.values())),
                *(format_gigabytes(timing.peak_bytes) for timing in (runs[0], peers["pandas"])),
            ]
            for name, runs, peers in results
        ],
    )
    yield benchmark_growing_pattern()
    yield benchmark_ten_rows()


def benchmark_ten_rows() -> ResultTable:
    shape, directory = shapes.SHAPES["money"], shapes.ensure_csv_files("money", 10)
    job = jobs.add_input_and_output(jobs.make_stack_job(shape), shape)
    (directory / "job.recipe").write_text(job.recipe.format(number=job.numbers[0]))
    commands = [
        build_ladle_command("run", "job.recipe"),
        *(build_python_command(getattr(job, peer).format(number=job.numbers[0])) for peer in PEERS),
    ]
    timings = [
        measure_median(command, directory, setup=lambda path: delete_workspace_and_output(path, "ladle.csv"))
        for command in commands
    ]
    return ResultTable(
        "ten rows", ["Ladle", "Polars", "DuckDB", "pandas"], [[format_seconds(timing.seconds) for timing in timings]]
    )

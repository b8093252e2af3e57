"""Runs each memory-intensive step on 3 GB of CSV, with `--memory 1GB` and with enough memory for all the data."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import shapes
from benchmarks.harness import (
    ResultTable,
    Timing,
    build_ladle_command,
    delete_workspace,
    ensure_generated_inputs,
    format_gigabytes,
    format_ratio,
    format_seconds,
    scale_count,
    time_command,
)
from ladle.storage.hashing import hash_file

MEMORY_LIMITS = ("64GB", "1GB")
STEPS = {
    "Concatenate": "Concatenate a and b",
    "Union": "Union a and b",
    "Column union": "Append the columns of b to a",
    "Horizontal merge": "Merge a and b horizontally with an offset of 5, keeping all rows",
    "Remove duplicates": "Concatenate a and b remove all duplicates",
    "Sort": "Concatenate a and b\nSort by City and Amount descending",
    "Sample": "Concatenate a and b\nSample 50000 rows",
    "Join": "Join a and b on Id keeping all rows of a",
    "Summary": "Concatenate a and b\nCompute the sum of Amount and the count of rows for each Email",
    "Rank": "Concatenate a and b\nCreate Rank as the rank of Amount",
    "Compare": "Compare a with b by Id",
}
_SEEDS = {"a": range(14), "b": range(13, 27)}  # A million rows for each seed; the files share one seed.


def _generate_inputs(directory: Path) -> None:
    for name, seeds in _SEEDS.items():
        with (directory / f"{name}.csv").open("wb") as file:
            for seed in seeds:
                shapes.generate_table("text", scale_count(1_000_000), seed).write_csv(
                    file, include_header=seed == seeds[0]
                )


def _run_jobs(memory_limit: str, directory: Path) -> dict[str, tuple[Timing, str]]:
    """Return the timing of each job, including the load of its files, and the hash of its output."""
    delete_workspace(directory)
    load_timing = time_command(
        build_ladle_command("do", "Load a.csv", "Load b.csv", "--memory", memory_limit), directory
    )
    results = {}
    for name, steps in STEPS.items():
        job_timing = time_command(
            build_ladle_command("do", steps, "Save as out.csv", "--memory", memory_limit), directory
        )
        total = Timing(load_timing.seconds + job_timing.seconds, max(load_timing.peak_bytes, job_timing.peak_bytes))
        results[name] = total, hash_file(directory / "out.csv")
        (directory / "out.csv").unlink()
    delete_workspace(directory)
    return results


def run_suite() -> Iterator[ResultTable]:
    directory = ensure_generated_inputs("three-gigabytes", _generate_inputs)
    unlimited, limited = (_run_jobs(memory_limit, directory) for memory_limit in MEMORY_LIMITS)
    rows = []
    for name in STEPS:
        (in_memory, expected_hash), (spilled, actual_hash) = unlimited[name], limited[name]
        assert actual_hash == expected_hash, f"{name} gives other rows within {MEMORY_LIMITS[1]}"
        cells = [
            text
            for timing in (in_memory, spilled)
            for text in (format_seconds(timing.seconds), format_gigabytes(timing.peak_bytes))
        ]
        rows.append([name, *cells, format_ratio(spilled.seconds / in_memory.seconds)])
    yield ResultTable("memory", ["Job", "In memory", "Peak", "Within 1 GB", "Peak", "Times as long"], rows)

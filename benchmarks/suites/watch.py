"""Measures `ladle run --watch`: the time from saving an edited recipe until its run is done."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from signal import SIGINT
from statistics import median

from benchmarks.harness import (
    REPEATS,
    ResultTable,
    build_ladle_command,
    build_python_command,
    delete_workspace_and_output,
    format_ratio,
    format_seconds,
    time_command,
)
from benchmarks.jobs import Job, add_input_and_output, make_summary_job
from benchmarks.shapes import SHAPES, ensure_csv_files
from benchmarks.verification import assert_csv_equal

_FIRST_NUMBER = 10


def _wait_for_run(process: subprocess.Popen[str]) -> None:
    line = next(line for line in process.stderr if "Watching for changes" in line)
    assert "is done" in line, line


def _time_edits(job: Job, directory: Path) -> tuple[float, float]:
    """Return the median seconds of an edit under `--watch`, and of the Polars script with the same edit."""
    delete_workspace_and_output(directory, "ladle.csv")
    recipe_path, timings = directory / "watch.recipe", []
    recipe_path.write_text(job.recipe.replace("{number}", str(_FIRST_NUMBER)))
    command = build_ladle_command("run", recipe_path.name, "--watch")
    with subprocess.Popen(command, cwd=directory, stderr=subprocess.PIPE, text=True) as process:
        try:
            _wait_for_run(process)
            for number in map(str, range(_FIRST_NUMBER + 1, _FIRST_NUMBER + 1 + REPEATS)):
                polars = time_command(build_python_command(job.polars.replace("{number}", number)), directory)
                start_time = time.perf_counter()
                recipe_path.write_text(job.recipe.replace("{number}", number))
                _wait_for_run(process)
                timings.append((time.perf_counter() - start_time, polars.seconds))
                assert_csv_equal(directory / "ladle.csv", directory / "polars.csv")
        finally:
            process.send_signal(SIGINT)
    ladle_seconds, polars_seconds = zip(*timings, strict=True)
    return median(ladle_seconds), median(polars_seconds)


def run_suite() -> Iterator[ResultTable]:
    rows = []
    for name, shape in SHAPES.items():
        job = add_input_and_output(make_summary_job(shape), shape)
        ladle, polars = _time_edits(job, ensure_csv_files(name))
        rows.append([f"summary, {name}", format_seconds(ladle), format_seconds(polars), format_ratio(ladle / polars)])
    yield ResultTable("watch", ["Job", "An edit under `--watch`", "Polars", "Ladle's time over Polars'"], rows)

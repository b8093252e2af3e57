"""Measures the latency of the interactive prompt: start-up, completion and steps."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import pexpect
import polars as pl

from benchmarks.harness import (
    REPEATS,
    ResultTable,
    build_ladle_command,
    delete_workspace_and_output,
    ensure_generated_inputs,
    format_seconds,
    scale_count,
)

_ROW_COUNTS = (100_000, 1_000_000)
_WELCOME_TEXT = "Tab suggests"
_READY_SEQUENCE = "\x1b[?2004h"  # Enables bracketed paste; the prompt sends it whenever it starts to read a line.
_STARTUP_PAUSE_SECONDS = 2
_COMPLETIONS = {
    "Concaten": "Concatenate",
    "Load the file sal": "sales-",
    "Keep the rows where Id > 1 and Uni": "Unit Price",
    "Please keep the rows whose Region is Region 1": "Region 11",
}


def _generate_inputs(directory: Path) -> None:
    for size in _ROW_COUNTS:
        row = pl.int_range(scale_count(size), dtype=pl.Int64)
        pl.select(
            Id=row,
            Region=pl.format("Region {}", row.hash(1) % 12),
            Day=pl.date(2020, 1, 1) + pl.duration(days=row.hash(2) % 700),
            Quantity=row.hash(3) % 20,
            **{"Unit Price": pl.format("{}.{}", row.hash(4) % 90, row.hash(5) % 90 + 10)},
        ).write_csv(directory / f"sales-{size}.csv")


def _get_expected_row_counts(directory: Path, size: int) -> dict[str, int | None]:
    """Return each sentence with the row count that it should report."""
    sales = pl.read_csv(directory / f"sales-{size}.csv")
    filtered_count = sales.filter(pl.col("Quantity") > 2).height
    return {
        f"Load sales-{size}.csv as Sales": sales.height,
        "Keep the rows where Quantity > 2": filtered_count,
        "Create Total as [Unit Price] * Quantity": filtered_count,
        "Sort by Total descending": filtered_count,
        "Concatenate Sales and Sales, version 3 remove all duplicates": filtered_count,
        "Compute the sum of Total for each Region": sales.filter(pl.col("Quantity") > 2)["Region"].n_unique(),
        "Undo": filtered_count,
        "Save as out.csv": None,
    }


class _PromptProcess:
    def __init__(self, directory: Path) -> None:
        delete_workspace_and_output(directory, "out.csv")
        (command,), started = build_ladle_command(), time.perf_counter()
        self._process = pexpect.spawn(command, cwd=directory, env=os.environ | {"TERM": "xterm"}, encoding="utf-8")
        self._process.delaybeforesend = self._process.delayafterread = None
        self._process.expect_exact(_WELCOME_TEXT)
        self.startup_seconds = time.perf_counter() - started
        time.sleep(_STARTUP_PAUSE_SECONDS)

    def time_step(self, sentence: str, expected_row_count: int | None) -> float:
        """Return the seconds from Enter until the next prompt, which follows the preview of the result."""
        self._process.send(sentence)
        time.sleep(0.1)
        elapsed = self._time_response("\r", _READY_SEQUENCE)
        assert (
            expected_row_count is None or sentence == "Undo" or f": {expected_row_count:,} row" in self._process.before
        ), self._process.before
        assert expected_row_count is not None or "Saved" in self._process.before, self._process.before
        return elapsed

    def time_completion(self, prefix: str, completion: str) -> float:
        """Return the seconds from typing `prefix` until `completion` is displayed."""
        elapsed = self._time_response(prefix, completion)
        self._time_response("\x03", _READY_SEQUENCE)
        return elapsed

    def close(self) -> None:
        self._process.send("Quit\r")
        self._process.expect(pexpect.EOF)
        self._process.close()

    def _time_response(self, keys: str, expected_output: str) -> float:
        started = time.perf_counter()
        self._process.send(keys)
        self._process.expect_exact(expected_output)
        return time.perf_counter() - started


def run_suite() -> Iterator[ResultTable]:
    directory = ensure_generated_inputs("prompt", _generate_inputs)
    startup_times, completion_times, columns = [], {prefix: [] for prefix in _COMPLETIONS}, []
    for size in _ROW_COUNTS:
        steps, timings = _get_expected_row_counts(directory, size), []
        for _ in range(REPEATS):
            prompt = _PromptProcess(directory)
            startup_times.append(prompt.startup_seconds)
            timings.append(
                [prompt.time_step(sentence, expected_row_count) for sentence, expected_row_count in steps.items()]
            )
            for prefix, completion in _COMPLETIONS.items():
                completion_times[prefix].append(prompt.time_completion(prefix, completion))
            prompt.close()
        columns.append([median(samples) for samples in zip(*timings, strict=True)])
    yield ResultTable(
        "prompt",
        ["At the prompt", "Wait", "Aim"],
        [
            ["It appears", format_seconds(median(startup_times)), "0.4 s"],
            [
                "A suggestion: the slowest of four kinds",
                format_seconds(max(map(median, completion_times.values()))),
                "50 ms",
            ],
            [
                f"A step on {scale_count(_ROW_COUNTS[0]):,} rows: the slowest below",
                format_seconds(max(columns[0])),
                "0.1 s",
            ],
        ],
    )
    sentences = [f"`{sentence.replace(f'-{_ROW_COUNTS[-1]}', '')}`" for sentence in steps]
    yield ResultTable(
        "prompt-steps",
        ["From Enter to the next prompt", *(f"{scale_count(size):,} rows" for size in _ROW_COUNTS)],
        [[sentence, *map(format_seconds, latencies)] for sentence, *latencies in zip(sentences, *columns, strict=True)],
    )

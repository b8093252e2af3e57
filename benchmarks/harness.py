"""Times subprocesses, caches generated inputs and formats result tables."""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from subprocess import PIPE
from timeit import timeit
from typing import NamedTuple

DATA_DIRECTORY = Path(os.environ.get("LADLE_BENCH_DATA") or Path(__file__).parent / ".data")
SCALE = float(os.environ.get("LADLE_BENCH_SCALE", "1"))  # Results are not recorded unless it is 1.
SENTENCE_FILTER = os.environ.get("LADLE_BENCH_ONLY", "")  # Suites of steps time only the sentences that contain it.
REPEATS = int(os.environ.get("LADLE_BENCH_REPEATS", "3"))
_MAX_SHORT_SECONDS, _SHORT_REPEAT_FACTOR = 0.3, 3
_MAX_REPEATED_SECONDS = 10
_STOPWATCH = Path(__file__).absolute().with_name("stopwatch.py")

type Command = Sequence[str]


class Timing(NamedTuple):
    seconds: float
    peak_bytes: int


class ResultTable(NamedTuple):
    """A table in docs/performance.md, where a comment with `name` marks its position."""

    name: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def to_markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def scale_count(count: int) -> int:
    """Return `count` multiplied by `SCALE`, and at least 10."""
    return max(10, int(count * SCALE))


def ensure_generated_inputs(name: str, generate: Callable[[Path], object]) -> Path:
    """Return the cached input directory `name`, and call `generate` to fill it if it is incomplete."""
    directory = DATA_DIRECTORY / f"{name}-{SCALE:g}"
    if not (directory / ".made").exists():
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        generate(directory)
        (directory / ".made").touch()
    return directory


def build_ladle_command(*arguments: str) -> Command:
    return [str(Path(sys.executable).with_name("ladle")), *arguments]


def build_python_command(code: str) -> Command:
    return [sys.executable, "-c", code]


def delete_workspace(directory: Path) -> None:
    shutil.rmtree(directory / ".ladle", ignore_errors=True)


def delete_workspace_and_output(directory: Path, output: str) -> None:
    """Also delete `output`, which a new workspace would otherwise back up as a file of the user's."""
    delete_workspace(directory)
    (directory / output).unlink(missing_ok=True)


def time_command(command: Command, directory: Path) -> Timing:
    """Run `command` once in `directory`, and return its wall time and peak memory."""
    with tempfile.TemporaryFile() as output:
        completed = subprocess.run([sys.executable, _STOPWATCH, *command], cwd=directory, stdout=PIPE, stderr=output)
        if completed.returncode:
            output.seek(0)
            raise RuntimeError(f"{command} failed:\n{output.read().decode(errors='replace')}")
    elapsed, peak_bytes = completed.stdout.split()
    return Timing(float(elapsed), int(peak_bytes))


def measure_median(command: Command, directory: Path, setup: Callable[[Path], object] = delete_workspace) -> Timing:
    """Return the median of `REPEATS` runs of `command`. `setup(directory)` is called before each."""
    timings = []
    for _ in range(REPEATS):
        setup(directory)
        timings.append(time_command(command, directory))
    return compute_median_timing(timings)


def measure_best_seconds(*functions: Callable[[], object]) -> tuple[float, ...]:
    """Call `functions` in turn, and return the best time of each. Short ones are repeated more, and long ones not."""
    rounds = [[timeit(function, gc.enable, number=1) for function in functions]]
    seconds = sum(rounds[0])
    if seconds <= _MAX_REPEATED_SECONDS:
        round_count = REPEATS * (_SHORT_REPEAT_FACTOR if seconds < _MAX_SHORT_SECONDS else 1)
        rounds += ([timeit(function, gc.enable, number=1) for function in functions] for _ in range(round_count - 1))
    return tuple(map(min, zip(*rounds, strict=True)))


def compute_median_timing(timings: Iterable[Timing]) -> Timing:
    seconds, peaks = zip(*timings, strict=True)
    return Timing(median(seconds), int(median(peaks)))


def format_seconds(value: float) -> str:
    return f"{value:.2f} s" if value >= 0.1 else f"{value * 1000:.0f} ms"


def format_ratio(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×"


def format_gigabytes(byte_count: int) -> str:
    return f"{byte_count / 1e9:.2f} GB"

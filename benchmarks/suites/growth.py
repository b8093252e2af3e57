"""Measures how run time scales with the number of steps, columns, runs and rows."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from benchmarks.harness import (
    ResultTable,
    build_ladle_command,
    ensure_generated_inputs,
    format_ratio,
    format_seconds,
    measure_median,
    scale_count,
)

type Commands = Mapping[str, tuple[str, ...]]  # Command arguments, keyed by the label of their result row.

_RUN = ("run", "main.recipe")
_JOB = """Load the file a.csv as A
Keep the rows where n is at least 0
Create the column twice as n * 2
Sort by n descending
Save as out.csv
"""


def run_suite() -> Iterator[ResultTable]:
    def measure_growth(
        noun: str, max_size: int, generate: Callable[[int, Path], None], commands: Commands
    ) -> Iterator[list[str]]:
        sizes = scale_count(max_size // 10), scale_count(max_size // 10) * 10
        small, large = (
            _time_commands(ensure_generated_inputs(f"growth-{noun}-{size}", partial(generate, size)), commands)
            for size in sizes
        )
        for label in commands:
            cells = (
                format_seconds(small[label]),
                format_seconds(large[label]),
                format_ratio(large[label] / small[label]),
            )
            yield [f"{sizes[0]:,} {noun}", label, *cells]

    yield ResultTable(
        "growth",
        ["Size", "Command", "At that size", "At ten times it", "Growth"],
        [
            *measure_growth(
                "steps", 5_000, _generate_long_recipe, {"`run`": _RUN, "`log`": ("log",), "`Undo`": ("do", "Undo")}
            ),
            *measure_growth("columns", 10_000, _generate_wide_table, {"`run`": _RUN, "`show`": ("show",)}),
            *measure_growth("runs", 10_000, _generate_many_runs, _MANY_RUNS_COMMANDS),
        ],
    )
    yield ResultTable(
        "commands",
        ["Size", "Command", "At that size", "At ten times it", "Growth"],
        list(measure_growth("rows", 1_000_000, _generate_long_table, _ALL_COMMANDS)),
    )


_MANY_RUNS_COMMANDS: Commands = {
    "`do`, on a dataset of the first run": ("do", "Use First", "Sort by n"),
    "`List the runs`": ("do", "List the runs"),
    "`verify`": ("verify",),
    "`clean`": ("clean",),
}
_ALL_COMMANDS: Commands = {
    "`run`": _RUN,
    "`show`": ("show",),
    "`show --format csv`": ("show", "--format", "csv"),
    "`log`": ("log",),
    "`log --yaml`": ("log", "--yaml"),
    "`check`": ("check", "main.recipe"),
    "`replay`": ("replay",),
    "`report`": ("report", "--out", "report.html"),
    "`verify`": ("verify",),
    "`clean`": ("clean",),
    "`do`": ("do", "Drop duplicates"),
    "`Change step 2`": ("do", "Change step 2 to Keep the rows where n is at least 1"),
    "`Undo`": ("do", "Undo"),
}


def _time_commands(inputs: Path, commands: Commands) -> dict[str, float]:
    """Return the seconds of each of `commands`. `run` starts with no workspace, the others with its result."""
    with tempfile.TemporaryDirectory(dir=inputs.parent) as temporary:
        directory, snapshot = Path(temporary, "work"), Path(temporary, "pristine")
        _copy_directory(inputs, directory)
        timings = {
            label: measure_median(build_ladle_command(*arguments), directory).seconds
            for label, arguments in commands.items()
            if arguments == _RUN
        }
        if timings and (directory / "out.csv").read_bytes() != (directory / "expected.csv").read_bytes():
            raise AssertionError(f"{inputs.name} gave another result")
        directory.rename(snapshot)
        for label, arguments in commands.items():
            if arguments != _RUN:
                timings[label] = measure_median(
                    build_ladle_command(*arguments), directory, setup=partial(_copy_directory, snapshot)
                ).seconds
        return timings


def _copy_directory(source: Path, directory: Path) -> None:
    """Copy `source` with hard links, except for the catalog, which is the only file that is modified in place."""
    shutil.rmtree(directory, ignore_errors=True)
    shutil.copytree(
        source, directory, copy_function=lambda old, new: (shutil.copy if "sqlite" in old else os.link)(old, new)
    )


def _write_rows(path: Path, *rows: object) -> None:
    path.write_text("".join(f"{row}\n" for row in rows))


def _generate_long_recipe(step_count: int, directory: Path) -> None:
    block_count = step_count // 5
    block = "Set v{0} to {0}\nCreate n as n + v{0}\nKeep the rows where n >= 0 and call it D{0}\nCheck that n is unique"
    body = [f"{block.format(number)}\nSort by n" for number in range(block_count)]
    _write_rows(directory / "main.recipe", "Load a.csv as A", *body, "Save as out.csv")
    _write_rows(directory / "a.csv", "n", *range(100))
    _write_rows(directory / "expected.csv", "n", *(n + sum(range(block_count)) for n in range(100)))


def _generate_wide_table(column_count: int, directory: Path) -> None:
    def format_row(number: int) -> str:
        cells = (str(number), f"{number}.5", f"x{number}", f"2020-01-{number:02}")
        return ",".join(cells[column % len(cells)] for column in range(column_count))

    header = ",".join(f"c{column}" for column in range(column_count))
    steps = "Load a.csv as A", "Concatenate A and A remove all duplicates", "Sort by c0 descending", "Save as out.csv"
    _write_rows(directory / "main.recipe", *steps)
    _write_rows(directory / "a.csv", header, *map(format_row, range(1, 11)))
    _write_rows(directory / "expected.csv", header, *map(format_row, range(10, 0, -1)))


def _generate_many_runs(run_count: int, directory: Path) -> None:
    """Record `run_count` runs, each with its own stored version. One process makes them all, for speed."""
    from ladle.dispatch.dispatcher import Dispatcher
    from ladle.dispatch.output import NullSink
    from ladle.dispatch.recipes import run_recipe
    from ladle.runtime.recipes import Recipe
    from ladle.runtime.settings import Settings

    _write_rows(directory / "a.csv", "n", *range(100))
    with Dispatcher(Settings.from_arguments(directory / ".ladle"), NullSink()) as dispatcher:
        for number in range(run_count):
            text = f"Load a.csv as {'A' if number else 'First'}\nCreate n as n + {number}"
            run_recipe(dispatcher, Recipe(text, "main.recipe", directory / "main.recipe"), {}, {})


def _generate_long_table(row_count: int, directory: Path) -> None:
    def format_row(n: int) -> str:
        return f"{n},store {n % 1000},{n % 997}.25,2020-01-{n % 28 + 1:02}"

    (directory / "main.recipe").write_text(_JOB)
    _write_rows(directory / "a.csv", "n,Store,Amount,Day", *map(format_row, range(row_count)))
    _write_rows(
        directory / "expected.csv",
        "n,Store,Amount,Day,twice",
        *(f"{format_row(n)},{n * 2}" for n in range(row_count)[::-1]),
    )

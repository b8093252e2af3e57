import csv
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pytest

import ladle
from support.files import write_file
from support.load_strategies import LOAD_STRATEGIES, force_load_strategy
from support.recipes import get_message


class LoadedTable(NamedTuple):
    types: dict[str, str]
    rows: list[list[str]]  # The cells as `Save` writes them.
    notes: list[str]

    @property
    def table(self):
        """The header, followed by the rows."""
        return [list(self.types), *self.rows]

    def get_column(self, name):
        index = list(self.types).index(name)
        return [row[index] for row in self.rows]


@pytest.fixture
def load(working_directory):
    """Load `content` in a new workspace: the text or bytes of a.csv, a dict of files by name, or a `Path` or glob."""
    load_numbers = count()

    def load_content(content, clauses="", strategy=None):
        directory = working_directory / f"load{next(load_numbers)}"
        directory.mkdir()
        if isinstance(content, Path):
            path = content
        else:
            path = directory / "in" / "*"
            files = content if isinstance(content, dict) else {"a.csv": content}
            for name, file_content in files.items():
                write_file(directory / "in" / name, file_content)
        with force_load_strategy(strategy):
            run = ladle.run(
                f'Load "{path}" as A {clauses}\nSave A as "{directory}/out.csv" with formulas unguarded',
                workspace=directory / "workspace",
            )
        with (directory / "out.csv").open(newline="", encoding="utf-8") as output:
            rows = [row or [""] for row in csv.reader(output)]
        return LoadedTable(run.types("A"), rows[1:], [note.strip() for note in run.notes[1:-1]])

    return load_content


@pytest.fixture
def load_all_strategies(load):
    """Like `load`, but asserts that all `strategies` give the same table, or raise the same error."""

    def load_and_compare(content, clauses="", strategies=tuple(LOAD_STRATEGIES)):
        outcomes, last_error = {}, None
        for strategy in strategies:
            try:
                outcomes[strategy] = load(content, clauses, strategy)
            except ladle.LadleError as error:
                outcomes[strategy], last_error = (error.code, get_message(error)), error
        expected = outcomes[strategies[0]]
        assert outcomes == dict.fromkeys(strategies, expected)
        if last_error:
            raise last_error
        return expected

    return load_and_compare

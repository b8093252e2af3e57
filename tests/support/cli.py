"""Runs the `ladle` command in the test's process. The fixture `cli` provides an instance."""

import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

import yaml

from ladle.cli.main import run_command
from support.files import write_file


class CommandOutput(NamedTuple):
    out: str
    err: str


class LadleCli:
    def __call__(self, *arguments, status=0, stdin=""):
        """Run `ladle ARGUMENTS`, and assert that it exits with `status` unless that is None."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True) for _ in range(2))
        input_stream = io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")
        with redirect_stdout(out), redirect_stderr(err), patch.object(sys, "stdin", input_stream):
            try:
                actual_status = run_command(list(map(str, arguments)))
            except SystemExit as system_exit:
                actual_status = system_exit.code
        output = CommandOutput(out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert status in (None, actual_status), output.err
        return output

    def run_steps(self, *steps):
        """Run `ladle do`, and return its standard error."""
        return self("do", *steps).err

    def run_failing_steps(self, *steps):
        """Run `ladle do`, assert that it fails, and return its standard error."""
        return self("do", *steps, status=1).err

    def run_recipe(self, recipe, *options, name="main.recipe", status=0):
        """Write `recipe` to the file `name`, run it, and return standard error."""
        write_file(name, recipe)
        return self("run", name, *options, status=status).err

    def show_csv(self, *reference):
        return self("show", *reference, "--format", "csv").out

    def show_data_rows(self, *reference):
        """Return the lines after the header of a dataset whose cells contain no spaces."""
        return self.show_csv(*reference).split()[1:]

    def list_sentences(self, *run):
        return [step["sentence"] for step in yaml.safe_load(self("log", *run, "--yaml").out)["steps"]]

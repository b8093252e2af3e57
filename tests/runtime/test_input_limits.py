"""Input that exceeds a stated limit is rejected quickly, in bounded memory."""

import sys

import pytest

from ladle import limits
from ladle.formatting import format_byte_size
from ladle_grammar import parser
from ladle_grammar.parser import ast_builder
from support.files import REPOSITORY_ROOT, read_data_rows, write_file, write_numbers

resource = pytest.importorskip("resource")

LOAD = "Load a.csv as A\n"
RUN = ("run", "main.recipe")
LOG = "format: 1\nladle: x\nsteps:\n"
CASES = {
    "recipe size": (RUN, lambda: write_file("main.recipe", "#" * 10_000_001), "10.0 MB"),
    "endless recipe": (("run", "/dev/zero"), lambda: None, "10.0 MB"),
    "steps": (RUN, lambda: write_file("main.recipe", "Sort by n\n" * 900_000), "50,000 steps"),
    "step length": (RUN, lambda: write_file("main.recipe", "Sort by n" + ", n" * 1_000_000), "500,000 characters"),
    "nesting": (
        RUN,
        lambda: write_file("main.recipe", LOAD + "Create x as " + "abs(" * 50_000 + "n" + ")" * 50_000),
        "200",
    ),
    "columns": (RUN, lambda: write_file("a.csv", "c," * 1_000_000 + "c\n" + "1," * 1_000_000 + "1\n"), "20,000"),
    "cell": (RUN, lambda: write_file("a.csv", "a,b\n1," + "x" * 17_000_000 + "\n"), "16.0 MB"),
    "variable": (RUN, lambda: write_file("main.recipe", 'Set x to "ab"\n' + "Set x to concat(x, x)\n" * 60), "16.0 MB"),
    "endless log": (("replay", "/dev/zero"), lambda: None, "too large for a log"),
    "logged steps": (
        ("replay", "l.yaml"),
        lambda: write_file("l.yaml", LOG + "- {step: 1, sentence: x}\n" * 10**6),
        "50,000",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
@pytest.mark.parametrize(("call", "prepare", "limit"), CASES.values(), ids=CASES)
def test_input_over_a_limit_is_rejected(command, call, prepare, limit):
    def limit_resources():
        resource.setrlimit(resource.RLIMIT_DATA, (1_000_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    write_numbers("a.csv", 1)
    write_file("main.recipe", LOAD)
    prepare()
    error = command(*call, status=1, preexec_fn=limit_resources, env={"POLARS_MAX_THREADS": "2"}).stderr
    assert limit in error
    assert len(error) < 10_000


def test_the_deepest_formula_runs_and_replays(cli):
    write_numbers("a.csv", -1)
    depth = ast_builder.MAX_NESTING_DEPTH - 2
    cli.run_recipe(f"{LOAD}Create n as {'abs(' * depth}n{')' * depth}\nSave as out.csv\nSave the log as log.yaml")
    cli("replay", "log.yaml")
    assert read_data_rows("out.csv") == ["1"]


def test_a_version_far_from_its_input_is_computed_again(cli):
    write_numbers("a.csv", 0)
    cli.run_recipe(LOAD + "Create n as n + 1\n" * 300)
    cli("clean")
    assert cli.show_data_rows() == ["300"]


def test_the_manual_states_each_limit():
    page = (REPOSITORY_ROOT / "docs" / "limits.md").read_text("utf-8")
    for module in limits, parser, ast_builder:
        names = [name for name in vars(module) if name.startswith("MAX_")]
        assert names, module
        for name in names:
            value = getattr(module, name)
            assert (format_byte_size(value).replace(".0", "") if name.endswith("BYTES") else f"{value:,}") in page, name

"""Frequent commands do not import the modules that they have no use for, which would make them slower to start."""

import subprocess
import sys

import pytest

from support.files import write_file

SCRIPT = """
import sys, types
from ladle.cli.lazy_imports import defer_unused_modules
from ladle.cli.main import run_command
defer_unused_modules()
run_command(sys.argv[1:])
print(*(name for name, module in sys.modules.items() if type(module) is types.ModuleType))
"""


def list_imported_modules(*arguments):
    completed = subprocess.run([sys.executable, "-c", SCRIPT, *arguments], capture_output=True, text=True, timeout=60)
    return set(completed.stdout.splitlines()[-1].split())


@pytest.fixture(autouse=True)
def recipe(working_directory):
    write_file("a.csv", "n\n1\n2\n")
    write_file("main.recipe", "Load a.csv\nKeep the rows where n > 1\nSave as b.csv\n")


def test_small_run_imports_only_what_its_steps_need():
    modules = list_imported_modules("run", "main.recipe")
    unused = (
        "compiler.join",
        "io.readings",
        "compiler.functions",
        "io.csv_fast_path",
        "io.parquet",
        "engines.polars.passes",
        "engines.polars.spill.planner",
    )
    assert "ladle.compiler.rows" in modules
    assert modules.isdisjoint(f"ladle.{name}" for name in unused)


def test_small_run_executes_no_slow_module_that_it_does_not_use():
    unused = {"numpy", "pyarrow", "tempfile", "importlib.metadata", "subprocess", "traceback"}
    unused |= {"polars.io.iceberg.functions", "polars.io.database.functions", "polars.sql.context", "_lzma"}
    assert list_imported_modules("run", "main.recipe") & unused == set()


def test_deferred_parts_of_polars_work_when_used():
    script = """
from ladle.cli.lazy_imports import defer_unused_modules
defer_unused_modules()
import polars as pl
from polars.catalog.unity import CatalogInfo
print(pl.sql("SELECT 1 + 2", eager=True).item(), pl.SQLContext().tables(), CatalogInfo.__name__)
"""
    completed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert completed.stdout == "3 [] CatalogInfo\n"


def test_plain_join_imports_no_function_or_pairing_module():
    write_file("main.recipe", "Load a.csv\nLoad a.csv as b\nJoin a and b on n\n")
    modules = list_imported_modules("run", "main.recipe")
    assert "ladle.compiler.join" in modules
    assert modules & {"ladle.compiler.functions", "ladle.compiler.pairing", "numpy"} == set()


def test_reverted_edit_imports_no_engine_or_thread_pool(cli):
    for threshold in (1, 0):
        write_file("main.recipe", f"Load a.csv\nKeep the rows where n > {threshold}\nSave as b.csv\n")
        cli("run", "main.recipe")
    write_file("main.recipe", "Load a.csv\nKeep the rows where n > 1\nSave as b.csv\n")
    assert list_imported_modules("run", "main.recipe") & {"polars", "concurrent.futures"} == set()


def test_unchanged_rerun_of_pattern_imports_no_grammar(cli):
    write_file("main.recipe", 'Load the files "a*.csv" as Rows\nSave as b.csv\n')
    cli("run", "main.recipe")
    assert list_imported_modules("run", "main.recipe").isdisjoint({"msgspec", "ladle_grammar"})


@pytest.mark.parametrize("arguments", [("run", "main.recipe"), ("log",), ("do", "Undo")])
def test_commands_on_recorded_run_import_no_slow_library(cli, arguments):
    cli("run", "main.recipe")
    assert list_imported_modules(*arguments).isdisjoint({"polars", "logging", "_colorize", "urllib.parse"})

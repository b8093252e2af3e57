"""Registration of compile functions and scalar functions, and the completeness checks at import."""

import os
import subprocess
import sys

import pytest

from ladle.compiler.dispatch import import_all_compile_functions
from ladle.compiler.functions.registry import ALIASES, FUNCTIONS, register_function
from ladle.compiler.registry import compile_step, import_submodules
from ladle_grammar import ast
from support.files import write_file

DEFINE_STEP = """
from ladle_grammar import ast

class Clone(ast.CurrentDatasetStep, frozen=True):
    effect = ast.Effect.CHANGES_ROWS
    documented_in = "Sort"

    def format_sentence(self, formatter):
        return "Clone"

ast.get_step_types = lambda: [Clone]  # Registering it would also require a grammar rule.
"""
REGISTER_STEP = """
from ladle.compiler.registry import compile_step

@compile_step.register
def compile_clone(step: Clone, context):
    return context.table
"""
DEFINE_FORMULA = """
from ladle_grammar.ast.expressions import FormulaNode

class Lambda(FormulaNode, frozen=True):
    pass
"""


def import_compiler_after(source):
    """Run `source` and then import the compiler in a new process, because registrations are global."""
    script = f"{source}\nimport ladle.compiler.dispatch"
    environment = os.environ | {"LADLE_DEBUG": "1"}
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60, env=environment)


@pytest.mark.parametrize(("source", "node_name"), [(DEFINE_STEP, "Clone"), (DEFINE_FORMULA, "Lambda")])
def test_node_without_compile_function_fails_at_import(source, node_name):
    completed = import_compiler_after(source)
    assert completed.returncode == 1
    assert f"No compile function for {node_name}:" in completed.stderr


def test_every_step_has_compile_function():
    import_all_compile_functions()
    assert ast.Transpose in compile_step.registry


def test_registered_step_passes_import_check():
    completed = import_compiler_after(DEFINE_STEP + REGISTER_STEP)
    assert completed.returncode == 0, completed.stderr


def test_new_module_is_imported_without_being_listed(working_directory, monkeypatch):
    write_file("discovered/__init__.py", "")
    write_file("discovered/new_step.py", "")
    write_file("discovered/.#editor_lock.py", "raise AssertionError")
    monkeypatch.syspath_prepend(working_directory)
    import_submodules("discovered")
    assert {name for name in sys.modules if name.startswith("discovered.")} == {"discovered.new_step"}


@pytest.mark.parametrize("name", ["length", "len"])
def test_duplicate_function_name_is_rejected(name):
    with pytest.raises(ValueError, match=f"'{name}' is registered twice"):
        register_function(name)(lambda name, value: value.expr)


def test_each_alias_refers_to_a_function():
    assert set(ALIASES.values()) <= set(FUNCTIONS)

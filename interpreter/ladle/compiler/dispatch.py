"""The entry point of the compiler."""

import os

from ladle.column_selectors import expand_step_selectors
from ladle.compiler.computed_keys import compile_with_computed_keys
from ladle.compiler.context import CompileContext
from ladle.compiler.dataset_summaries import evaluate_dataset_summaries
from ladle.compiler.errors import check_column_limit
from ladle.compiler.list_limit import check_list_sizes
from ladle.compiler.registry import compile_step, import_compile_function, import_submodules, require_registered
from ladle.plan.operators import MaterializedTable
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all

# The runtime executes steps with these effects itself. Every other step needs a compile function.
_RUNTIME_EFFECTS = (ast.Effect.LOADS, ast.Effect.SAVES, ast.Effect.SELECTS_DATASET, ast.Effect.SETS_VARIABLE)


def evaluate_step(step: ast.Step, context: CompileContext) -> MaterializedTable:
    """Compile `step` and materialize its plan. The step's notes are appended to `context.notes`."""
    import_compile_function(type(step))
    original_step, node_types = step, set(map(type, find_all(step, ast.Node)))  # One search serves all cases below.
    if any(issubclass(node_type, ast.ColumnSelector) for node_type in node_types):
        step = expand_step_selectors(step, lambda ref: context.inputs[ref].table.schema, context.notes)
    if ast.DatasetSummary in node_types:
        step = evaluate_dataset_summaries(step, context)
    context.window_order = tuple(find_all(step, ast.OrderKey)) if ast.OrderKey in node_types else ()
    has_computed_key = ast.ComputedKey in node_types and any(find_all(step, ast.ComputedKey))
    plan = compile_with_computed_keys(step, context) if has_computed_key else compile_step(step, context)
    check_column_limit(len(plan.schema))
    if step.reports_type_changes:
        context.report_type_changes(plan.schema)
    result = context.engine.materialize(plan)
    if ast.AggregateFormula in node_types:
        check_list_sizes(original_step, result, context)
    return result


def import_all_compile_functions() -> None:
    """Register every compile function, and raise `TypeError` if a step has none."""
    import_submodules("ladle.compiler")
    step_types = (step_type for step_type in ast.get_step_types() if step_type.effect not in _RUNTIME_EFFECTS)
    require_registered(step_types, compile_step.registry, "compile_step")


# An omission fails at import in development. Otherwise modules are imported on demand, which saves about 9 ms.
if os.environ.get("LADLE_DEBUG"):
    import_all_compile_functions()

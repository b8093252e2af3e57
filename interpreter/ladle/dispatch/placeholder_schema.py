"""Approximates the result of a failed step, so that `ladle check` can check the steps after it."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from ladle.column_selectors import expand_selectors
from ladle.compiler.aggregate_expressions import derive_column_name
from ladle.compiler.context import CompileContext
from ladle.errors import LadleError
from ladle.plan.expressions import make_null
from ladle.plan.names import find_name
from ladle.plan.operators import Plan, with_columns
from ladle_grammar.ast import ComputedKey, Effect, OutputColumn, Step
from ladle_grammar.ast.traversal import find_all


def build_placeholder_plan(step: Step, context: CompileContext) -> Plan:
    """Return the first input of `step`, extended with every column that `step` might have created or retyped.

    Those columns are untyped nulls, so any later use of them passes the type check.
    """
    first_table = next(iter(context.inputs.values())).table
    names = (_find_unique_match(name, first_table.schema) or str(name) for name in _iter_changed_columns(step, context))
    return with_columns(first_table, dict.fromkeys(names, make_null()))


def _find_unique_match(name: str, known_names: Collection[str]) -> str | None:
    with suppress(LadleError):  # `name` is ambiguous.
        return find_name(name, known_names)
    return None


def _iter_changed_columns(step: Step, context: CompileContext) -> Iterator[str]:
    first_input, *other_inputs = context.inputs.values()
    schema = first_input.table.schema
    for output in find_all(step, OutputColumn):
        yield output.name or derive_column_name(output.formula, context)
    yield from (key.name for key in find_all(step, ComputedKey) if key.name)
    yield from step.get_created_columns()
    with suppress(LadleError):  # A selector is invalid.
        retyped_names = expand_selectors(step.get_retyped_columns(), schema, [])
        yield from (name for name in retyped_names if _find_unique_match(name, schema))
    if step.effect is Effect.COMBINES:
        for other_input in other_inputs or [first_input]:  # A dataset that is combined with itself is one input.
            suffix = other_input.name if step.suffixes_duplicates_with_dataset_name else "1"
            yield from (f"{name}_{suffix}" if name in schema else name for name in other_input.table.schema)

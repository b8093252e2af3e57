"""Projection pushdown: removes from a plan the columns that its result does not depend on."""

from collections.abc import Iterable, Set

from msgspec.structs import replace

from ladle.plan.expressions import Column, Expr, iter_subexpressions
from ladle.plan.operators import (
    Aggregate,
    AsOfJoin,
    Distinct,
    Explode,
    Filter,
    Join,
    MaterializedTable,
    Plan,
    Project,
    Slice,
    Sort,
    UnionAll,
    Window,
    select_columns,
)
from ladle.plan.traversal import map_inputs


def prune_columns(plan: Plan, required: Set[str]) -> Plan:
    """Return a plan with the same rows and at least its columns in `required`. A table may be left with no columns."""
    match plan:
        case MaterializedTable(schema, row_count, source):
            pruned_schema = {name: type_ for name, type_ in schema.items() if name in required}
            return MaterializedTable(pruned_schema, row_count, source)
        case Project(child, columns):
            required_columns = {name: expr for name, expr in columns.items() if name in required}
            return Project(prune_columns(child, find_referenced_columns(required_columns.values())), required_columns)
        case Window(child, calls):
            if not required & calls.keys():
                return prune_columns(child, required)
            sort_columns = {key.column for key in plan.order}
            required = required | find_referenced_columns(calls.values()) | set(plan.keys) | sort_columns
        case UnionAll(inputs):
            names = [name for name in plan.schema if name in required] or list(plan.schema)[:1]
            return UnionAll(tuple(select_columns(prune_columns(child, set(names)), names) for child in inputs))
        case Aggregate(child, keys, calls):
            return replace(plan, input=prune_columns(child, find_referenced_columns(calls.values()) | set(keys)))
        case Filter(_, condition):
            required = required | find_referenced_columns([condition])
        case Distinct(_, keys):
            required = required | set(keys)
        case Sort(_, sort_keys):
            required = required | {key.column for key in sort_keys}
        case Join(_, _, key_pairs):
            required = required | {name for pair in key_pairs for name in pair}
        case AsOfJoin(_, _, key_pairs, on):
            required = required | {name for pair in (*key_pairs, on) for name in pair}
        case Explode(_, column):
            required = required | {column}
        case Slice():
            pass
        case _:
            return map_inputs(plan, lambda child: prune_columns(child, child.schema.keys()))
    return map_inputs(plan, lambda child: prune_columns(child, required))


def find_referenced_columns(exprs: Iterable[Expr]) -> set[str]:
    """Return the names of the columns that `exprs` read."""
    return {node.name for expr in exprs for node in iter_subexpressions(expr) if isinstance(node, Column)}

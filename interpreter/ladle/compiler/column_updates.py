"""What the steps that update cell values share: their target columns, common types and counts of changes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ladle.compiler.arguments import Argument, coerce_temporal_literals, unify_branches
from ladle.compiler.context import CompileContext
from ladle.engines.preconditions import check_casts
from ladle.formatting import format_count
from ladle.notes import NoteKind
from ladle.plan.aggregates import count_where
from ladle.plan.expressions import (
    Call,
    Column,
    Expr,
    Op,
    make_column_refs,
    make_if,
    make_number,
    make_predicate,
)
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Plan, Project, select_columns, with_columns
from ladle.plan.predicates import can_compare
from ladle.plan.types import BOOLEAN, COUNT, TEXT
from ladle_grammar.ast.expressions import (
    Identifier,
)


class ColumnUpdate(NamedTuple):
    is_changed: Expr
    new_value: Expr


def to_argument(column: Column, ignore_case: bool = False) -> Argument:
    return Argument(Identifier(column.name), column, ignore_case)


def is_compatible(column: Column, value: Argument) -> bool:
    left, right = coerce_temporal_literals([to_argument(column), value])
    return can_compare(left.type, right.type)


def cast_with_column(column: Column, values: Sequence[Argument], context: CompileContext) -> list[Expr]:
    """Cast `column` and `values` to their common type, and check that the cast changes no value of `column`."""
    exprs = unify_branches([to_argument(column), *values])
    check_casts(context.engine, context.table, {column.name: exprs[0].type}, context.current.name)
    return exprs


def resolve_target_columns(names: tuple[str, ...], context: CompileContext) -> list[Column]:
    """Return the columns `names`, or all columns if `names` is empty."""
    schema = context.table.schema
    return [Column(name, schema[name]) for name in context.resolve_names(names) or schema]


def apply_text_updates(context: CompileContext, values: Mapping[str, Expr], verb: str, only_shortens: bool) -> Plan:
    """Apply `values`, the new text by column name. Each is computed once, in a temporary column."""
    schema = context.table.schema
    temp_columns = {name: Column(generate_temp_column_name(f"new {name}", schema), TEXT) for name in values}
    plan = with_columns(context.table, {temp_columns[name].name: value for name, value in values.items()})
    updates = {name: _build_text_update(Column(name, TEXT), new, only_shortens) for name, new in temp_columns.items()}
    return apply_updates(context, plan, updates, verb)


def apply_updates(context: CompileContext, plan: Plan, updates: Mapping[str, ColumnUpdate], verb: str) -> Plan:
    """Compute the new values and change flags of `updates` in one pass, and report "<verb> N values"."""
    schema = context.table.schema
    flags = {
        generate_temp_column_name(f"changed {name}", schema): update.is_changed for name, update in updates.items()
    }
    columns = make_column_refs(schema) | {name: update.new_value for name, update in updates.items()}
    result = context.engine.materialize(Project(plan, columns | flags))
    aggregates = [count_where(Column(name, BOOLEAN)) for name in flags]
    changed_count = sum(context.engine.compute_counts(result, *aggregates)) if aggregates else 0
    context.add_note(NoteKind.VALUES_CHANGED, f"{verb} {format_count(changed_count, 'value')}.")
    return select_columns(result, schema)


def _build_text_update(old: Column, new: Column, only_shortens: bool) -> ColumnUpdate:
    """Return the update from `old` to `new`.

    If `only_shortens` is set, a change is detected by comparing lengths, which is faster than comparing text, and an
    empty result becomes missing.
    """
    if not only_shortens:
        return ColumnUpdate(make_predicate(Op.NOT, make_predicate(Op.EQUAL, old, new)), new)
    old_length, new_length = Call(Op.BYTE_LENGTH, (old,), COUNT), Call(Op.BYTE_LENGTH, (new,), COUNT)
    is_nonempty = make_predicate(Op.LESS, make_number(0), new_length)
    return ColumnUpdate(make_predicate(Op.LESS, new_length, old_length), make_if(is_nonempty, new))

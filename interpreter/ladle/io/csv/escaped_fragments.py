"""Removal, from the delimited files of a load, of the apostrophe that `Save` puts before a formula."""

from collections.abc import Sequence

from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.formatting import format_count
from ladle.io.csv.formula_escaping import unescape_formulas, unescape_name
from ladle.io.fragments import Fragment
from ladle.notes import Note, NoteKind
from ladle.plan.expressions import TRUE, Column, Expr, Op, make_column_refs, make_predicate
from ladle.plan.operators import MaterializedTable, Project
from ladle.plan.types import TEXT


def unescape_column_names(fragments: Sequence[Fragment]) -> tuple[list[Fragment], int]:
    """Return `fragments` with the names of their delimited files unescaped, and the number of distinct such names."""
    results, escaped_names = [], set()
    for fragment in fragments:
        schema = fragment.plan.schema
        new_names = {name: unescape_name(name) for name in schema} if fragment.csv_source else {}
        changed = {name for name, new_name in new_names.items() if name != new_name}
        if changed and len(set(new_names.values())) == len(schema):
            escaped_names |= changed
            plan = Project(fragment.plan, {new_names[name]: value for name, value in make_column_refs(schema).items()})
            profile, names = fragment.row_profile.rename_columns(new_names), frozenset(plan.schema)
            results.append(replace(fragment, plan=plan, untyped_columns=names, row_profile=profile, line_locator=None))
        else:
            results.append(fragment)
    return results, len(escaped_names)


def unescape_cells(
    engine: Engine,
    table: MaterializedTable,
    fragments: Sequence[Fragment],
    fragment_index: Column,
    names: Sequence[str],
) -> tuple[dict[str, Expr], int]:
    """Return the changed ones of the columns `names` of `table`, the union of `fragments`, and a count of cells."""
    indexes = tuple(index for index, fragment in enumerate(fragments) if fragment.csv_source)
    if not indexes:
        return {}, 0
    is_delimited = TRUE if len(indexes) == len(fragments) else make_predicate(Op.IS_IN, fragment_index, option=indexes)
    return unescape_formulas(engine, table, [name for name in names if table.schema[name] == TEXT], is_delimited)


def describe_unescaped_values(value_count: int) -> list[Note]:
    message = (
        f"Took the ' off {format_count(value_count, 'value')} that a spreadsheet would run as a formula. "
        "Add `with formulas unguarded` to load such text as it is."
    )
    return [Note(NoteKind.FORMULAS_ESCAPED, message)] if value_count else []

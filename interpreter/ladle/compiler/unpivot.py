"""`Unpivot`, and the common type that it and `Transpose` give to the columns whose values they combine."""

from collections.abc import Sequence

from ladle.compiler.context import CompileContext
from ladle.compiler.errors import make_duplicate_column_error
from ladle.compiler.registry import compile_step
from ladle.engines.preconditions import check_casts
from ladle.formatting import format_count, format_list
from ladle.notes import NoteKind
from ladle.plan.casting import cast_to
from ladle.plan.expressions import make_column_refs
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Plan, Unpivot, with_columns
from ladle.plan.type_promotion import find_common_type
from ladle.plan.types import DataType, TypeKind
from ladle_grammar import ast


@compile_step.register
def compile_unpivot(step: ast.Unpivot, context: CompileContext) -> Plan:
    names = context.resolve_names(step.columns)
    identifier_names = context.table.schema.keys() - set(names)
    for new_name in (step.name_column, step.value_column):
        if new_name in identifier_names or step.name_column == step.value_column:
            raise make_duplicate_column_error(new_name, "Choose other names, as in: into Month and Amount")
    plan, _ = cast_columns_to_common_type(context, names, quote_identifier(step.value_column))
    return Unpivot(plan, names, str(step.name_column), str(step.value_column))


def cast_columns_to_common_type(context: CompileContext, names: Sequence[str], subject: str) -> tuple[Plan, DataType]:
    """Return the current table with the columns `names` cast to their common type, and that type.

    If their types differ, a note says that `subject` has the common type.
    """
    table = context.table
    types = [table.schema[name] for name in names]
    common_type = find_common_type(types)
    check_casts(context.engine, table, dict.fromkeys(names, common_type), context.current.name)
    type_names = dict.fromkeys(str(data_type) for data_type in types if data_type.kind is not TypeKind.NONE)
    if len(type_names) > 1:
        context.add_note(
            NoteKind.TYPE_CHANGED,
            f"{subject} is {common_type}: its {format_count(len(names), 'column')} were {format_list(type_names)}.",
        )
    columns = make_column_refs(table.schema)
    return with_columns(table, {name: cast_to(columns[name], common_type) for name in names}), common_type

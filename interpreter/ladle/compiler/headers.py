"""Steps that take column names from values: `Use the first row as the header`, `Transpose` and inline tables."""

from collections.abc import Collection, Sequence
from operator import itemgetter

from ladle.compiler.context import CompileContext
from ladle.compiler.errors import DataError, check_column_limit
from ladle.compiler.registry import compile_step
from ladle.compiler.unpivot import cast_columns_to_common_type
from ladle.engines.table_sources import WIDE_CELL_BYTES, make_table
from ladle.errors import ErrorCode
from ladle.formatting import format_byte_size, format_count
from ladle.notes import NoteKind
from ladle.plan.expressions import make_column_refs, make_null_if_empty
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Plan, Project, Slice
from ladle.plan.types import TEXT, TypeKind
from ladle.plan.value_formatting import format_as_text
from ladle.suggestions import suggest_prior_step
from ladle_grammar import ast

_TRANSPOSE_COPY_COUNT = 3  # The input, the transposed rows, and Polars' working copy.


@compile_step.register
def compile_create_table(step: ast.CreateTable, context: CompileContext) -> Plan:
    import polars as pl

    check_column_limit(len(step.rows[0]))
    names = _assign_names(step.rows[0], context)
    rows = step.rows[1:]
    if short_count := len(rows) - list(map(len, rows)).count(len(names)):
        context.add_note(NoteKind.SHORT_ROWS, f"Filled {format_count(short_count, 'short row')} with missing values.")
        rows = tuple(row + ("",) * (len(names) - len(row)) for row in rows)
    frame = pl.DataFrame(
        [pl.Series(name, list(map(itemgetter(index), rows)), pl.String) for index, name in enumerate(names)]
    )
    table = make_table(dict.fromkeys(names, TEXT), frame)
    cells = Project(
        table, {name: make_null_if_empty(column) for name, column in make_column_refs(table.schema).items()}
    )
    return _infer_types(step.dataset, cells, names, step.reading, context)


@compile_step.register
def compile_promote_header(step: ast.PromoteHeader, context: CompileContext) -> Plan:
    table, columns = context.table, make_column_refs(context.table.schema)
    if not table.row_count:
        raise DataError(f"{context.current.name} has no row to use as the header.", code=ErrorCode.EMPTY_RESULT)
    texts = Project(table, {name: format_as_text(column) for name, column in columns.items()})
    (header,) = context.engine.fetch_rows(texts, 1)
    names = _assign_names([str(cell or "") for cell in header], context)
    plan = Project(Slice(table, 1, table.row_count - 1), dict(zip(names, columns.values(), strict=True)))
    context.add_note(NoteKind.ROWS_DROPPED, "Used 1 row as the header.")
    text_names = [name for name, data_type in plan.schema.items() if data_type.kind is TypeKind.TEXT]
    return _infer_types(context.current.name, context.engine.materialize(plan), text_names, step.reading, context)


@compile_step.register
def compile_transpose(step: ast.Transpose, context: CompileContext) -> Plan:
    """Transpose in this process. As a plan, each output column would take a pass over all cells."""
    import polars as pl

    table = context.table
    label_name, *value_names = table.schema
    check_column_limit(table.row_count + 1, "Each row becomes a column. Keep fewer rows, or use Unpivot.")
    required_bytes = table.row_count * len(table.schema) * WIDE_CELL_BYTES * _TRANSPOSE_COPY_COUNT
    if required_bytes > context.engine.memory_limit_bytes:
        cause = f"Transposing needs about {format_byte_size(required_bytes)}, which exceeds the memory limit."
        raise DataError(cause, "Keep fewer rows or columns, or raise --memory.", code=ErrorCode.LIMIT_EXCEEDED)
    new_names = _collect_transposed_names(label_name, context)
    plan, value_type = cast_columns_to_common_type(context, value_names, "Each new column")
    frame = pl.DataFrame([pl.Series(label_name, value_names, pl.String)])
    if value_names and new_names:
        cells = pl.concat(context.engine.collect(plan).get_columns()[1:], rechunk=True)  # In column-major order.
        positions, width = pl.int_range(len(cells), eager=True), len(value_names)
        rows = cells.gather(positions % width * table.row_count + positions // width)
        frame = frame.hstack([rows.slice(index * width, width).alias(name) for index, name in enumerate(new_names)])
    else:
        frame = frame.hstack([pl.Series(name, dtype=pl.String) for name in new_names])
    old_rows, old_columns = format_count(table.row_count, "row"), format_count(len(value_names), "column")
    context.add_note(NoteKind.ROWS_ADDED, f"Turned {old_rows} into columns, and {old_columns} into rows.")
    return make_table({label_name: TEXT} | dict.fromkeys(new_names, value_type), frame)


def _collect_transposed_names(label_name: str, context: CompileContext) -> list[str]:
    """Return the values of the column `label_name` as column names. Raise if one is missing or repeated."""
    labels = Project(context.table, {label_name: format_as_text(context.resolve_column(label_name))})
    label, names = quote_identifier(label_name), {label_name: None}
    for row_number, text in enumerate(context.engine.collect(labels).to_series(), 1):
        if not (name := (text or "").strip()):
            hint: str = suggest_prior_step("First: {}", f'Fill missing values in {label} with "Other"')
            cause = f"{label} is missing in row {row_number:,}, so that row's column would have no name."
            raise DataError(cause, hint, code=ErrorCode.INVALID_VALUE)
        if name in names:
            cause = f"Two columns would be called {quote_identifier(name)}: {label} repeats it in row {row_number:,}."
            hint = "Make the names distinct first, or move a column of distinct names to the start."
            raise DataError(cause, hint, code=ErrorCode.DUPLICATE_NAME)
        names[name] = None
    return list(names)[1:]


def _assign_names(header: Sequence[str], context: CompileContext) -> tuple[str, ...]:
    from ladle.io.column_names import assign_column_names  # The loader is slow to import, and rarely needed here.

    names, _, notes = assign_column_names(header)
    context.notes += notes
    return names


def _infer_types(
    label: str, plan: Plan, untyped_names: Collection[str], options: ast.ReadOptions, context: CompileContext
) -> Plan:
    """Type the text columns `untyped_names` of `plan` as `Load` would. `label` names the table in messages."""
    from ladle.io.fragments import Fragment
    from ladle.io.union_fragments import union_fragments

    fragment = Fragment(label, plan, frozenset(untyped_names))
    union = union_fragments([fragment], options, context.engine, ast.ColumnMatchOptions(), ())
    context.notes += union.notes
    return union.table

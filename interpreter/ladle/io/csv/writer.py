"""The writer for CSV and other delimited text."""

import shutil
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ladle.engines.base import Engine
from ladle.formatting import format_count
from ladle.io.csv.formula_escaping import escape_formulas
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import make_aggregate
from ladle.plan.expressions import AggregateFunction, Expr, Op, make_call, make_column_refs, make_is_null, make_text
from ladle.plan.operators import MaterializedTable, Plan, Project, Slice
from ladle.plan.value_formatting import can_occur_in_plain_text, format_as_text, has_plain_text_format

_COPY_BUFFER_BYTES = 2**20
_GZIP_LEVEL = 4  # Nearly the compression of the default level 6, in half the time.


def write_csv_table(
    engine: Engine, table: MaterializedTable, path: Path, separator: str = ",", should_escape_formulas: bool = True
) -> list[Note]:
    """Write `table` to `path` as `Save` does, and return notes."""
    columns, notes = prepare_csv_columns(engine, table, should_escape_formulas)
    write_csv_plan(engine, Project(table, columns), path, separator)
    return notes


def iter_csv_text(engine: Engine, table: MaterializedTable) -> Iterator[str]:
    """Yield the header and the rows of `table` in batches. It is slower than `write_csv_table`, but needs no file."""
    columns, _ = prepare_csv_columns(engine, table, should_escape_formulas=True)
    plan = Project(table, {name: format_as_text(value) for name, value in columns.items()})
    yield engine.collect(Slice(plan, 0, 0)).write_csv()
    for batch in engine.iter_batches(plan):
        yield batch.write_csv(include_header=False)


def prepare_csv_columns(
    engine: Engine, table: MaterializedTable, should_escape_formulas: bool
) -> tuple[dict[str, Expr], list[Note]]:
    """Return the output expressions, valid for any subset of the rows of `table`, and notes on escaped formulas."""
    columns, escaped_count = (
        escape_formulas(engine, table) if should_escape_formulas else (make_column_refs(table.schema), 0)
    )
    note = Note(
        NoteKind.FORMULAS_ESCAPED,
        f"Put a ' before {format_count(escaped_count, 'value')} that a spreadsheet would run as a formula. "
        "Add `with formulas unguarded` to save such text as it is.",
    )
    return columns, [note] if escaped_count else []


def write_csv_plan(engine: Engine, plan: Plan, path: Path, separator: str) -> None:
    """Format the rows of `plan` as text and write them to `path`."""
    needs_text = can_occur_in_plain_text(separator)  # An engine quotes only text columns.
    columns = {
        name: value if has_plain_text_format(value.type) and not needs_text else format_as_text(value)
        for name, value in make_column_refs(plan.schema).items()
    }
    if len(columns) == 1 and _is_first_or_last_missing(engine, plan):
        # A blank line reads back as missing only between values. Empty text is written as "", which always does.
        columns = {
            name: make_call(Op.COALESCE, format_as_text(value), make_text("")) for name, value in columns.items()
        }
    engine.write_csv(Project(plan, columns), path, separator)


def _is_first_or_last_missing(engine: Engine, plan: Plan) -> bool:
    (value,) = make_column_refs(plan.schema).values()
    is_null = make_is_null(value)
    return any(
        engine.compute_aggregates(
            plan, make_aggregate(AggregateFunction.FIRST, is_null), make_aggregate(AggregateFunction.LAST, is_null)
        )
    )


def add_byte_order_mark(path: Path, temporary_directory: Path) -> None:
    """Insert the UTF-8 byte order mark at the start of `path`."""
    with _rewrite_file(path, temporary_directory) as (source, destination):
        destination.write(BOM_UTF8)
        shutil.copyfileobj(source, destination, _COPY_BUFFER_BYTES)


def compress_file(path: Path, temporary_directory: Path) -> None:
    """Gzip `path` in place. The header has no name or timestamp, so the output is deterministic."""
    import gzip

    with (
        _rewrite_file(path, temporary_directory) as (source, destination),
        gzip.GzipFile("", "wb", _GZIP_LEVEL, destination, mtime=0) as compressor,
    ):
        shutil.copyfileobj(source, compressor, _COPY_BUFFER_BYTES)


@contextmanager
def _rewrite_file(path: Path, temporary_directory: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield `path` for reading, and a temporary file whose content then replaces that of `path`.

    The temporary file is never opened by name, which Windows refuses while it is open.
    """
    from tempfile import TemporaryFile  # It imports `random`, which a plain save does not need.

    with TemporaryFile(dir=temporary_directory) as destination:
        with path.open("rb") as source:
            yield source, destination
        destination.seek(0)
        with path.open("wb") as file:
            shutil.copyfileobj(destination, file, _COPY_BUFFER_BYTES)

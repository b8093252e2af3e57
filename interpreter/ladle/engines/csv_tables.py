"""Opens CSV-backed tables on any engine. An engine that can query them unparsed implements `CsvTableSupport`."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Sequence
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple

from ladle.engines.base import Engine
from ladle.engines.disk_cache import DiskCache
from ladle.engines.table_sources import ParquetFiles
from ladle.limits import MAX_CELL_BYTES
from ladle.plan.csv_table import CsvDialect, CsvTable
from ladle.plan.expressions import Column, Constant
from ladle.plan.operators import CsvScan, MaterializedTable, Plan, Project, UnionAll
from ladle.plan.traversal import iter_operators
from ladle.plan.types import TEXT, Schema


class PrefetchHint(NamedTuple):
    """The columns that the coming steps are likely to read. It affects speed, never a result."""

    column_names: frozenset[str] = frozenset()  # As `normalize_name` returns them.
    needs_all_columns: bool = False
    needs_first_column: bool = False
    saves_once: bool = False  # Whether one step saves rows, and none sorts them.


class CsvTableSupport(ABC):
    """An optional capability of an engine: it reads and parses the columns of a `CsvTable` on demand."""

    disk_cache: DiskCache | None = None  # For parsed columns, a file's validation, and the rows that are distinct.

    @abstractmethod
    def open_csv_table(self, csv_table: CsvTable) -> MaterializedTable:
        """Return a table over `csv_table` without reading its rows. The table's source has a `csv_table`."""

    @abstractmethod
    def set_prefetch_hint(self, hint: PrefetchHint) -> None:
        """Apply `hint` to all open and future CSV-backed tables."""


def supports_csv_tables(engine: Engine) -> bool:
    """Return whether it is worthwhile to keep a loaded file as a `CsvTable` on `engine`."""
    return isinstance(engine, CsvTableSupport)


def reads_csv_table(plan: Plan) -> bool:
    """Return whether any table in `plan` has a column that comes from a CSV-backed table."""
    return any(
        isinstance(operator, MaterializedTable) and operator.source.csv_cell_count for operator in iter_operators(plan)
    )


def set_prefetch_hint(engine: Engine, hint: PrefetchHint) -> None:
    """Pass `hint` to `engine` if it supports CSV-backed tables."""
    if isinstance(engine, CsvTableSupport):
        engine.set_prefetch_hint(hint)


def set_disk_cache(engine: Engine, disk_cache: DiskCache) -> None:
    """Pass `disk_cache` to `engine` if it supports CSV-backed tables."""
    if isinstance(engine, CsvTableSupport):
        engine.disk_cache = disk_cache


def open_csv_table(engine: Engine, csv_table: CsvTable) -> MaterializedTable:
    """Return the values of `csv_table`. An engine without `CsvTableSupport` parses the whole file now."""
    if isinstance(engine, CsvTableSupport):
        return engine.open_csv_table(csv_table)
    return engine.materialize(_plan_parse(csv_table))


def open_stored_table(
    engine: Engine, paths: Sequence[Path], schema: Schema, row_count: int, csv_dialect: CsvDialect | None
) -> MaterializedTable:
    """Open the stored files `paths` as one table. `csv_dialect` is required for CSV files."""
    if csv_dialect is None:
        return engine.materialize(MaterializedTable(schema, row_count, ParquetFiles(tuple(paths))))
    return open_csv_table(engine, CsvTable(tuple(paths), csv_dialect, schema, row_count))


def plan_csv_scans(csv_table: CsvTable) -> list[CsvScan]:
    """Return the plans that read the cells of each file of `csv_table` as text."""
    dialect, names = csv_table.dialect, tuple(csv_table.file_schema)
    return [
        CsvScan(
            path,
            names,
            dialect.separator,
            part.skip_lines,
            has_quotes=dialect.quotes != "none",
            has_quoted_empty_cells=dialect.quotes in ("any", "multiline"),
            has_quoted_newlines=dialect.has_quoted_newlines,
        )
        for path, part in zip(csv_table.paths, csv_table.parts, strict=True)
    ]


def skip_to_rows(file: BufferedReader, line_count: int) -> bytes:
    """Advance `file` past a UTF-8 BOM and `line_count` lines, and return those lines."""
    if file.peek(len(codecs.BOM_UTF8)).startswith(codecs.BOM_UTF8):
        file.read(len(codecs.BOM_UTF8))
    return b"".join(file.readline(2 * MAX_CELL_BYTES) for _ in range(line_count))


def read_rows(file: BufferedReader, min_bytes: int, scan: CsvScan) -> bytes:
    """Read at least `min_bytes` from the start of a row, up to the end of a row or of `file`, which is that of `scan`.

    The text ends inside quotes only if they do not close within twice `MAX_CELL_BYTES`.
    """
    parts = [file.read(min_bytes)]
    max_offset, is_in_quotes = file.tell() + 2 * MAX_CELL_BYTES, False
    tracks_quotes = scan.has_quoted_newlines and len(parts[0]) == min_bytes
    while True:
        is_in_quotes ^= tracks_quotes and has_odd_quotes(parts[-1], scan)
        is_row_end = parts[-1].endswith(b"\n") and not is_in_quotes
        if is_row_end or not (line := file.readline(max_offset - file.tell())):
            return b"".join(parts)
        parts.append(line)


def has_odd_quotes(text: bytes, scan: CsvScan) -> bool:
    return scan.has_quotes and b'"' in text and text.count(b'"') % 2 == 1


def _plan_parse(csv_table: CsvTable) -> Plan:
    masked_cells, values = {}, {}
    for (name, type_), cell_format in zip(csv_table.file_schema.items(), csv_table.dialect.cell_formats, strict=True):
        masked_cells[name] = cell_format.mask_missing_markers(Column(name, TEXT))
        values[name] = cell_format.parse_cell(Column(name, TEXT), type_)
    plans = []
    for scan, part in zip(plan_csv_scans(csv_table), csv_table.parts, strict=True):
        labels = {name: Constant(label, TEXT) for name, label in zip(csv_table.label_schema, part.labels, strict=True)}
        plans.append(Project(Project(scan, masked_cells), values | labels))
    return plans[0] if len(plans) == 1 else UnionAll(tuple(plans))

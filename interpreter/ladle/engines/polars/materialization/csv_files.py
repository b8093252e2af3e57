"""Reads columns from the files of a `CsvTable`, or from the entries that an earlier read left in a `DiskCache`."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple, override

import polars as pl
from msgspec.structs import replace

from ladle.engines.csv_tables import plan_csv_scans, read_rows, skip_to_rows
from ladle.engines.disk_cache import DiskCache
from ladle.engines.dtypes import select_column, to_polars_dtype
from ladle.engines.polars.csv_scan import scan_csv, scan_lines
from ladle.engines.polars.expressions import compile_expression
from ladle.engines.polars.materialization.column_encoding import scan_serialized_column, serialize_column
from ladle.engines.polars.materialization.column_sources import ColumnKey, ColumnSource, Representation
from ladle.plan.canonical_text import build_canonical_text
from ladle.plan.csv_table import CsvTable
from ladle.plan.expressions import Column, Expr
from ladle.plan.operators import CsvScan
from ladle.plan.types import TEXT, TypeKind
from ladle.temporary_names import get_content_hash

# Entries for each file spare a growing pattern its old files, but cost more than that if they are many and small.
_MAX_SMALL_GROUPS = 8
_MIN_GROUP_ROWS = 50_000
_MAX_HEAD_ROWS = 2000  # Polars reads megabytes of a file to return fewer first rows.


class _RowSource(NamedTuple):
    """Some rows of the file of `scan`, or of `content` in its place."""

    scan: CsvScan
    content: bytes | None = None
    offset: int = 0
    row_count: int | None = None


class CsvFileReader:
    """Each column that it returns is named `key.label`."""

    def __init__(self, csv_table: CsvTable) -> None:
        self._csv_table = csv_table
        self._names, self._types = list(csv_table.schema), list(csv_table.schema.values())

    def scan_cells(self, keys: Collection[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        scans, ranges = plan_csv_scans(self._csv_table), _split_row_range(self._csv_table, start, length)
        return self._scan_sources(keys, [_select_rows(scans[index], offset, count) for index, offset, count in ranges])

    def scan_lines(self, key: ColumnKey, start: int, length: int) -> pl.LazyFrame:
        scans, ranges = plan_csv_scans(self._csv_table), _split_row_range(self._csv_table, start, length)
        lines = pl.concat(scan_lines(scans[index]).slice(offset, count) for index, offset, count in ranges)
        return lines.select(pl.first().alias(key.label))

    def gather_cells(self, keys: Collection[ColumnKey], indices: pl.Series) -> pl.DataFrame:
        """Read the rows at `indices` by splitting only their lines into cells. A null index gives a null row."""
        distinct_indices = indices.drop_nulls().unique().sort()
        start, line_key = distinct_indices[0], ColumnKey(0, Representation.LINE)
        length = distinct_indices[-1] + 1 - start
        mask = pl.repeat(False, length, eager=True).scatter(distinct_indices - start, True).alias("mask")
        masked_lines = pl.concat([self.scan_lines(line_key, start, length), mask.to_frame().lazy()], how="horizontal")
        lines = masked_lines.filter("mask").select(pl.col(line_key.label) + "").collect()  # Copies release the buffers.
        text = lines.write_csv(include_header=False, quote_style="never").encode()
        rows = self._scan_sources(keys, [_replace_rows(plan_csv_scans(self._csv_table)[0], text)])
        positions = distinct_indices.search_sorted(indices).scatter(indices.is_null().arg_true(), None)
        return rows.collect().select(pl.all().gather(positions))

    def read_cached_cells(self, keys: Collection[ColumnKey], disk_cache: DiskCache) -> pl.DataFrame:
        """Read whole columns. Only those that `disk_cache` lacks are read from a file, and they are added to it."""
        frames: list[pl.LazyFrame] = []
        new_entries: list[dict[ColumnKey, str | None]] = []
        groups = _group_scans(self._csv_table)
        for scans, _ in groups:
            columns, missing_entries = [], {}
            for key in keys:
                entry_key = disk_cache.make_key(*(self.describe_column(scan, key) for scan in scans))
                if content := disk_cache.read_entry(entry_key):
                    columns.append(scan_serialized_column(content, self._get_dtype(key)))
                else:
                    missing_entries[key] = entry_key
            if missing_entries:
                columns.append(self._scan_sources(missing_entries, list(map(_RowSource, scans))))
            frames.append(pl.concat(columns, how="horizontal").select(key.label for key in keys))
            new_entries.append(missing_entries)
        table, start = pl.concat(frames).collect(), 0
        for (_, row_count), entries in zip(groups, new_entries, strict=True):
            for key, entry_key in entries.items():
                column = table[key.label].slice(start, row_count)
                disk_cache.write_entry(entry_key, partial(serialize_column, column, self._types[key.position]))
            start += row_count
        return table

    def parse_column(self, key: ColumnKey) -> pl.Expr:
        """Return the expression that computes the column `key` from its raw text."""
        cell = Column(key.to_raw_key().label, TEXT)
        cell_format, type_ = self._csv_table.dialect.cell_formats[key.position], self._types[key.position]
        value: Expr | None = cell
        if self.needs_parsing(key):
            is_value = key.representation is Representation.VALUE
            value = cell_format.parse_cell(cell, type_) if is_value else build_canonical_text(cell, cell_format, type_)
        assert value is not None, f"column {key.position} has no {key.representation}"
        return compile_expression(value).alias(key.label)

    def needs_parsing(self, key: ColumnKey) -> bool:
        """Return whether the column `key` differs from its raw text."""
        if key.representation is Representation.CANONICAL_TEXT:
            return not self._csv_table.dialect.cell_formats[key.position].is_canonical
        is_text = self._types[key.position].kind in (TypeKind.TEXT, TypeKind.NONE)
        return key.representation is Representation.VALUE and not is_text

    def describe_column(self, scan: CsvScan, key: ColumnKey) -> object | None:
        """Return all that determines the column `key` of a file, or None if the file's name has no content hash."""
        type_, cell_format = self._types[key.position], self._csv_table.dialect.cell_formats[key.position]
        physical_type = type_.kind, type_.scale, to_polars_dtype(type_)
        dialect = scan.separator, scan.skip_lines, scan.has_quotes
        content_hash = get_content_hash(scan.path)
        return content_hash and (content_hash, dialect, key, cell_format, physical_type)

    def _get_dtype(self, key: ColumnKey) -> pl.DataType:
        return to_polars_dtype(self._types[key.position] if key.representation is Representation.VALUE else TEXT)

    def _scan_sources(self, keys: Collection[ColumnKey], sources: Sequence[_RowSource]) -> pl.LazyFrame:
        dialect = self._csv_table.dialect
        text_keys = {key.to_raw_key() for key in keys if not self._is_parsed_by_cast(key)}
        cast_keys = {key for key in keys if key.to_raw_key() not in text_keys}  # The scan itself parses these.
        types = {self._names[key.position]: self._types[key.position] for key in cast_keys}
        last_position = max(key.position for key in (*text_keys, *cast_keys))
        is_unquoted = last_position < dialect.unquoted_width and not dialect.has_quoted_newlines
        frames = (
            scan_csv(replace(scan, has_quotes=False) if is_unquoted else scan, content, types).slice(offset, row_count)
            for scan, content, offset, row_count in sources
        )
        cells = [select_column(self._names[key.position]).alias(key.label) for key in sorted(cast_keys)]
        for key in sorted(text_keys):
            cell = dialect.cell_formats[key.position].mask_missing_markers(Column(self._names[key.position], TEXT))
            cells.append(compile_expression(cell).alias(key.label))
        columns = (key.label if key in cast_keys else self.parse_column(key) for key in keys)
        return pl.concat(frames).select(cells).select(columns)

    def _is_parsed_by_cast(self, key: ColumnKey) -> bool:
        cell_format, type_ = self._csv_table.dialect.cell_formats[key.position], self._types[key.position]
        return key.representation is Representation.VALUE and cell_format.is_parsed_by_cast(type_)


class LabelColumnSource(ColumnSource):
    """The columns of a `CsvTable` that are constant within each file."""

    retained_bytes = 0

    def __init__(self, csv_table: CsvTable) -> None:
        self._csv_table = csv_table
        self.schema, self.row_count = csv_table.label_schema, csv_table.row_count
        self.mean_string_bytes = 0  # The cells of a file share one string.

    @override
    def scan_range(self, keys: Sequence[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        parts = self._csv_table.parts
        return pl.concat(
            pl.LazyFrame(height=count).with_columns(
                pl.lit(parts[index].labels[key.position], pl.String).alias(key.label) for key in keys
            )
            for index, _, count in _split_row_range(self._csv_table, start, length)
        )


def _group_scans(csv_table: CsvTable) -> list[tuple[list[CsvScan], int]]:
    """Return the scans of the files that share their cache entries, with their number of rows."""
    scans = plan_csv_scans(csv_table)
    if len(scans) > max(_MAX_SMALL_GROUPS, csv_table.row_count // _MIN_GROUP_ROWS):
        return [(scans, csv_table.row_count)]
    return [([scan], part.row_count) for scan, part in zip(scans, csv_table.parts, strict=True)]


def _select_rows(scan: CsvScan, offset: int, count: int) -> _RowSource:
    if offset + count > _MAX_HEAD_ROWS:
        return _RowSource(scan, None, offset, count)
    with scan.path.open("rb") as file:
        skip_to_rows(file, scan.skip_lines)
        rows = iter(partial(read_rows, file, 1, scan), b"") if scan.has_quoted_newlines else file
        return _replace_rows(scan, b"".join(islice(rows, offset, offset + count)))


def _replace_rows(scan: CsvScan, lines: bytes) -> _RowSource:
    """Read `lines` in place of the rows of the file. The empty line stops Polars from taking them for compressed."""
    return _RowSource(replace(scan, skip_lines=1), b"\n" + lines)


def _split_row_range(csv_table: CsvTable, start: int, length: int) -> Iterator[tuple[int, int, int]]:
    """Yield the index of each file that has rows of the range, with their offset in it and their count.

    An empty range has one empty slice.
    """
    if length <= 0 or start >= csv_table.row_count:
        yield 0, 0, 0
    part_start = 0
    for index, part in enumerate(csv_table.parts):
        offset = max(0, start - part_start)
        if (count := min(part.row_count, start + length - part_start) - offset) > 0:
            yield index, offset, count
        part_start += part.row_count

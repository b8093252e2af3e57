"""Reads the columns of a `CsvTable` when they are first needed, and parses them only when their values are needed."""

from collections.abc import Collection, Sequence
from threading import Lock
from typing import override

import polars as pl

from ladle.engines.csv_tables import PrefetchHint, plan_csv_scans
from ladle.engines.disk_cache import DiskCache
from ladle.engines.polars.materialization.column_sources import (
    ColumnKey,
    ColumnSource,
    CsvOrigin,
    Representation,
    is_streaming_read,
)
from ladle.engines.polars.materialization.csv_files import CsvFileReader, LabelColumnSource
from ladle.engines.polars.materialization.views import ColumnViews
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.table_sources import WIDE_CELL_BYTES
from ladle.plan.csv_table import CsvTable
from ladle.plan.names import normalize_name
from ladle.plan.operators import UnionAll
from ladle.plan.types import TypeKind

_MAX_UNCACHED_ROWS = 20_000  # A range of up to this many rows is read directly, and does not fill the cache.
_MAX_GATHERED_FRACTION = 0.03
_MAX_GATHER_PASSES = 3  # After this many passes over the lines, filling the cache is likely to be faster.
_MAX_DISK_CACHED_COLUMNS = 8  # Writing more would slow a first run more than it speeds up an edit.


class CsvColumnSource(ColumnSource):
    """Caches the columns that it has read or parsed, up to `max_cache_bytes`.

    If the raw text of all columns would not fit, it caches only those of the first pass, in half of the limit.
    Lines are cheap to read, and are never cached. Nor are the columns that only one save reads, since filling new
    memory can take as long as splitting the lines.
    """

    def __init__(
        self, csv_table: CsvTable, prefetch_hint: PrefetchHint, max_cache_bytes: int, disk_cache: DiskCache | None
    ) -> None:
        self.csv_table = csv_table
        self.prefetch_hint = prefetch_hint
        self.schema, self.row_count = csv_table.file_schema, csv_table.row_count
        self.csv_cell_count = self.row_count * len(self.schema)
        raw_size = estimate_size(UnionAll(tuple(plan_csv_scans(csv_table))))
        self.mean_string_bytes = raw_size.mean_string_bytes
        self._can_cache_all = raw_size.result_bytes <= max_cache_bytes
        if self._can_cache_all:
            self.retained_bytes = min(max_cache_bytes, 2 * raw_size.result_bytes)
        else:
            self.retained_bytes = max(0, max_cache_bytes // 2)
        self._max_parsed_columns = (max_cache_bytes - raw_size.result_bytes) // (self.row_count * WIDE_CELL_BYTES)
        self._reader, self._disk_cache = CsvFileReader(csv_table), disk_cache
        self._gather_count = 0
        self._has_streamed = False
        self._cache: dict[ColumnKey, pl.Series] = {}
        self._lock = Lock()  # A background thread may be storing one table while the next step reads this source.

    @override
    def get_csv_origins(self, key: ColumnKey) -> list[CsvOrigin]:
        return [CsvOrigin(self.csv_table, key.position)] if key.representation is Representation.VALUE else []

    @override
    def describe_content(self, key: ColumnKey) -> object | None:
        descriptions = [self._reader.describe_column(scan, key) for scan in plan_csv_scans(self.csv_table)]
        return None if None in descriptions else descriptions

    @override
    def is_in_memory(self, keys: Collection[ColumnKey]) -> bool:
        will_cache = self._can_cache_all and not is_streaming_read.get()
        return super().is_in_memory(keys) and (will_cache or all(map(self._is_cached, keys)))

    @override
    def scan_range(self, keys: Sequence[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        frames = []
        if cell_keys := [key for key in keys if not key.is_line]:
            with self._lock:
                frames.append(self._scan_cells(cell_keys, start, length))
        frames += (self._reader.scan_lines(key, start, length) for key in keys if key.is_line)
        return pl.concat(frames, how="horizontal")

    @override
    def try_gather_rows(self, keys: Sequence[ColumnKey], start: int, selector: pl.Series) -> pl.DataFrame | None:
        """Read a few rows from their lines, if they need columns that would otherwise take another full pass."""
        if self.csv_table.dialect.has_quoted_newlines:
            return None
        is_mask = selector.dtype == pl.Boolean
        row_count = selector.sum() if is_mask else len(selector)
        if not 0 < row_count <= self.row_count * _MAX_GATHERED_FRACTION or selector.null_count() == len(selector):
            return None
        with self._lock:
            is_cached = all(map(self._is_cached, keys))
            is_cache_faster = self._can_cache_all and self._gather_count >= _MAX_GATHER_PASSES
            if is_cached or is_cache_faster or any(key.is_line for key in keys):
                return None
            self._gather_count += 1
        return self._reader.gather_cells(keys, (selector.arg_true() if is_mask else selector) + start)

    def _scan_cells(self, keys: Sequence[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        is_small_range = length <= _MAX_UNCACHED_ROWS < self.row_count
        uncached_keys = [key for key in keys if not self._is_cached(key)]
        if uncached_keys and (
            is_small_range or self._try_start_streaming() or not self._try_prefetch_columns(uncached_keys)
        ):
            return self._reader.scan_cells(keys, start, length)
        unparsed_keys = [key for key in keys if key not in self._cache and self._reader.needs_parsing(key)]
        if unparsed_keys and not is_small_range:
            parsed_count = sum(map(self._reader.needs_parsing, self._cache))
            if parsed_count + len(unparsed_keys) <= self._max_parsed_columns:
                self._add_to_cache(unparsed_keys, self._scan_cache(unparsed_keys, 0, self.row_count).collect())
        return self._scan_cache(keys, start, length)

    def _is_cached(self, key: ColumnKey) -> bool:
        return key in self._cache or key.to_raw_key() in self._cache

    def _try_start_streaming(self) -> bool:
        """Return whether to read without caching. A table that is streamed again is likely to be saved repeatedly."""
        if self._has_streamed or not is_streaming_read.get() or not self.prefetch_hint.saves_once:
            return False
        self._has_streamed = not self._should_cache_all_cells()
        return self._has_streamed

    def _should_cache_all_cells(self) -> bool:
        """Return whether the coming steps would otherwise split all lines more than once."""
        hint, dialect = self.prefetch_hint, self.csv_table.dialect
        if not hint.needs_all_columns or dialect.is_canonical:
            return False
        origins = (CsvOrigin(self.csv_table, position) for position in range(dialect.width))
        return not (hint.saves_once and all(origin.is_saved_in_one_pass for origin in origins))

    def _try_prefetch_columns(self, required_keys: Sequence[ColumnKey]) -> bool:
        """Cache `required_keys`, and the other columns that are worth reading in this pass. Return False if too large.

        A pass is expensive even for one column, so there are at most two. The first reads `required_keys` and the
        hinted columns, and the second reads all the others.
        """
        # A step that reads text, as `Drop duplicates` does, is usually followed by a save that reads it again.
        reads_text = any(key.representation is Representation.CANONICAL_TEXT for key in required_keys)
        needs_all_cells = self._should_cache_all_cells() or (reads_text and self.prefetch_hint.needs_all_columns)
        is_hinted_pass = not (self._cache or (needs_all_cells and self._can_cache_all))
        if is_hinted_pass:
            keys = self._choose_keys(required_keys, self.prefetch_hint)
            if not self._can_cache_all and self._estimate_bytes(keys) > self.retained_bytes:
                keys = self._choose_keys(required_keys, PrefetchHint())  # The step's checksums read them again.
        else:
            raw_keys = (ColumnKey(position).to_raw_key() for position in range(len(self.schema)))
            keys = [key for key in raw_keys if key not in self._cache]
        if not (self._can_cache_all or (is_hinted_pass and self._estimate_bytes(keys) <= self.retained_bytes)):
            return False
        if is_hinted_pass and self._disk_cache and len(keys) <= _MAX_DISK_CACHED_COLUMNS:
            self._add_to_cache(keys, self._reader.read_cached_cells(keys, self._disk_cache))
        else:
            self._add_to_cache(keys, self._reader.scan_cells(keys, 0, self.row_count).collect())
        return True

    def _estimate_bytes(self, keys: Sequence[ColumnKey]) -> float:
        """Allow for text columns among `keys` that hold all the characters of the files."""
        types = list(self.schema.values())
        has_text = any(types[key.position].kind is TypeKind.TEXT for key in keys)
        text_bytes = self.csv_cell_count * self.mean_string_bytes if has_text else 0
        return self.row_count * WIDE_CELL_BYTES * len(keys) + text_bytes

    def _choose_keys(self, required_keys: Sequence[ColumnKey], hint: PrefetchHint) -> list[ColumnKey]:
        keys = {ColumnKey(index) for index, name in enumerate(self.schema) if normalize_name(name) in hint.column_names}
        keys.update(key if self._reader.needs_parsing(key) else key.to_raw_key() for key in required_keys)
        if hint.needs_first_column:
            keys.add(ColumnKey(0))
        # A column is cached parsed only if its raw text is not also requested.
        parsed_keys = {key for key in keys if self._reader.needs_parsing(key) and key.to_raw_key() not in keys}
        return sorted(parsed_keys | {key.to_raw_key() for key in keys - parsed_keys})

    def _add_to_cache(self, keys: Sequence[ColumnKey], columns: pl.DataFrame) -> None:
        self._cache |= {key: columns[key.label] for key in keys}

    def _scan_cache(self, keys: Sequence[ColumnKey], start: int, length: int) -> pl.LazyFrame:
        cached_keys = dict.fromkeys(key if key in self._cache else key.to_raw_key() for key in keys)
        frame = pl.LazyFrame([self._cache[key] for key in cached_keys]).slice(start, length)
        return frame.select(key.label if key in self._cache else self._reader.parse_column(key) for key in keys)


class CsvTableSource(ColumnViews):
    """All rows and columns of a `CsvTable`."""

    def __init__(self, source: CsvColumnSource) -> None:
        self._csv_table = source.csv_table
        columns = {
            **ColumnViews.from_source(source).columns,
            **ColumnViews.from_source(LabelColumnSource(source.csv_table)).columns,
        }
        super().__init__(source.csv_table.schema, source.row_count, columns)

    @property
    @override
    def csv_table(self) -> CsvTable:
        return self._csv_table

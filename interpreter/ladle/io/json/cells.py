"""Conversion of JSON values to Polars columns.

Values arrive as cell lines: the JSON text of each on a line of its own, which keeps every digit of a number.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from itertools import accumulate, chain
from typing import NamedTuple

import polars as pl

from ladle.io.json.orientation import KeyPath
from ladle.io.thresholds import get_load_thresholds

type _Segment = dict[KeyPath, JsonCells]

QUOTE = ord('"')


class JsonCells(NamedTuple):
    text: pl.Series  # Strings are unquoted. `null` and the empty string are missing values.
    first_bytes: pl.Series  # Of each value's JSON text, which tells its kind.

    def slice_rows(self, start: int, row_count: int) -> JsonCells:
        return JsonCells(self.text.slice(start, row_count), self.first_bytes.slice(start, row_count))


class CellRange(NamedTuple):
    """The rows of one file in the column `path` of a `CellBuffer`."""

    path: KeyPath
    start: int
    row_count: int


def build_cell_fields(cell: pl.Expr, *, has_escapes: bool) -> dict[str, pl.Expr]:
    """Return the fields of `JsonCells` for the JSON text `cell`."""
    first_byte = cell.cast(pl.Binary).bin.get(0)
    text = cell.str.strip_chars('"')
    if has_escapes:
        is_escaped = (first_byte == QUOTE) & cell.str.contains("\\", literal=True)
        text = pl.coalesce(pl.when(is_escaped).then(cell).str.json_decode(pl.String), text)
    is_present = (cell != "null") & (cell != '""')
    return {"text": pl.when(is_present).then(text), "first_bytes": first_byte}


def decode_cells(cell_lines: bytes) -> JsonCells:
    fields = build_cell_fields(pl.first(), has_escapes=b"\\" in cell_lines)
    return JsonCells(*pl.scan_lines(cell_lines).select(**fields).collect().get_columns())


def _decode_segment(chunks: Mapping[KeyPath, list[bytes]], cell_counts: Mapping[KeyPath, int]) -> _Segment:
    cells = decode_cells(b"".join(chain.from_iterable(chunks.values())))
    starts = accumulate((cell_counts[path] for path in chunks), initial=0)
    return {path: cells.slice_rows(start, cell_counts[path]) for path, start in zip(chunks, starts, strict=False)}


class CellBuffer:
    """Collects cell lines by key path. `executor` decodes them in segments, while the caller parses more JSON.

    A segment has all its columns in one text, so the number of Polars queries depends on neither files nor keys.
    """

    def __init__(self, executor: Executor) -> None:
        self.cell_counts: Counter[KeyPath] = Counter()
        self._executor = executor
        self._max_pending_bytes = get_load_thresholds().json_segment_bytes
        self._pending: defaultdict[KeyPath, list[bytes]] = defaultdict(list)
        self._pending_bytes = 0
        self._pending_counts: Counter[KeyPath] = Counter()
        self._segments: list[Future[_Segment]] = []

    def append(self, path: KeyPath, cell_lines: bytes, cell_count: int) -> None:
        self._pending[path].append(cell_lines)
        self.cell_counts[path] += cell_count
        self._pending_counts[path] += cell_count
        self._pending_bytes += len(cell_lines)
        if self._pending_bytes >= self._max_pending_bytes:
            self._submit_segment()

    def append_decoded(self, segment: _Segment) -> list[CellRange]:
        """Append the columns of `segment`, and return their positions."""
        self._submit_segment()
        ranges = [CellRange(path, self.cell_counts[path], len(cells.text)) for path, cells in segment.items()]
        self.cell_counts.update({path: row_count for path, _, row_count in ranges})
        self._segments.append(self._executor.submit(lambda: segment))
        return ranges

    @contextmanager
    def begin_transaction(self) -> Iterator[None]:
        """Discard the cells that the `with` block appends, if it raises an exception."""
        self._submit_segment()
        segment_count, cell_counts = len(self._segments), self.cell_counts.copy()
        try:
            yield
        except Exception:
            self._submit_segment()
            del self._segments[segment_count:]
            self.cell_counts = cell_counts
            raise

    def collect_columns(self) -> dict[KeyPath, JsonCells]:
        self._submit_segment()
        parts: defaultdict[KeyPath, list[JsonCells]] = defaultdict(list)
        for task in self._segments:
            for path, cells in task.result().items():
                parts[path].append(cells)
        return {path: JsonCells(*map(pl.concat, zip(*cells, strict=True))) for path, cells in parts.items()}

    def _submit_segment(self) -> None:
        if self._pending:
            self._segments.append(self._executor.submit(_decode_segment, self._pending, self._pending_counts))
            self._pending, self._pending_counts, self._pending_bytes = defaultdict(list), Counter(), 0

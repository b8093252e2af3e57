"""Flattening of JSON values into cell lines, with one column per key path."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, pairwise

import msgspec
from msgspec import Raw, Struct

from ladle.io.json.cells import CellBuffer, CellRange
from ladle.io.json.decoder import ARRAY_DECODER, OBJECT_DECODER, VALUE_DECODER, is_object
from ladle.io.json.orientation import NULL, KeyPath
from ladle.io.json.size_limits import ColumnBudget, check_record_size
from ladle.io.thresholds import get_load_thresholds

type _Shape = tuple[tuple[str, _Shape], ...]  # Each key, with the keys under it if its values are all objects or null.

_MAX_DEPTH = 100
_FIRST_BLOCK_ROWS = 50  # The first block is decoded to dicts, to find the keys.
_NULL_LINE = b"null\n"
_EMPTY_OBJECT = Raw(b"{}")
_OPEN_BRACE, _OPEN_BRACKET = b"{["  # `in` finds an integer in `bytes` with a tenth of the overhead.
_ENCODER = msgspec.json.Encoder()


class FlatColumn:
    """The values under one key path of one file. Objects pass their members on to a `FlatColumn` for each key.

    All columns of a file that have cells in `buffer` have one for each row.
    """

    def __init__(self, buffer: CellBuffer, budget: ColumnBudget, path: KeyPath = ()) -> None:
        if len(path) > _MAX_DEPTH:
            raise RecursionError
        self.path, self._start, self.row_count = path, buffer.cell_counts[path], 0
        self._buffer, self._budget = buffer, budget
        self._members: dict[str, FlatColumn] = {}
        self._has_cells = False

    def add_values(self, values: Sequence[Raw]) -> None:
        """Add a row for each of `values`, which may span lines."""
        sizes = list(map(len, values))
        check_record_size(self._budget.label, max(sizes, default=0))
        self._budget.reserve_cells(len(values))
        block_rows = 1 + get_load_thresholds().json_block_bytes * len(values) // (sum(sizes) or 1)
        starts = range(min(_FIRST_BLOCK_ROWS, block_rows), len(values), block_rows)
        for start, end in pairwise([0, *starts, len(values)]):
            self._add_cells(encode_cells(values[start:end]), end - start)

    def add_objects(self, objects: bytes) -> None:
        """Add a row for each value in `objects`. Raise a `ValidationError`, and add none, if one is not an object."""
        if self._members and (structs := _try_decode_structs(objects, self._get_shape())):
            self._add_structs(structs)
            return
        records = OBJECT_DECODER.decode_lines(objects)
        keys = dict.fromkeys(chain(self._members, chain.from_iterable(records)))
        self._budget.reserve_cells(self.row_count + len(records), len(keys) - len(self._members))
        for key in keys:
            if (member := self._members.get(key)) is None:
                member = self._members[key] = FlatColumn(self._buffer, self._budget, (*self.path, key))
                member.row_count = self.row_count
            member._add_cells(_ENCODER.encode_lines([record.get(key, NULL) for record in records]), len(records))
        self.row_count += len(records)

    def iter_ranges(self) -> Iterator[CellRange]:
        """Yield the cells of each column that has no members or a value that is no object, depth first."""
        if not self._has_cells and not self._members and self.path:
            self._append_cells(b"", 0)
        if self._has_cells:
            yield CellRange(self.path, self._start, self.row_count)
        for member in self._members.values():
            yield from member.iter_ranges()

    def _add_cells(self, cells: bytes, row_count: int) -> None:
        if _OPEN_BRACE not in cells or b"}\n" not in cells:  # No value is an object. The first search is much faster.
            if self._has_cells or cells != _NULL_LINE * row_count:
                self._append_cells(cells, row_count)
            for member in self._members.values():
                member._add_cells(_NULL_LINE * row_count, row_count)
            self.row_count += row_count
            return
        if not self._has_cells:
            with suppress(msgspec.ValidationError):
                self.add_objects(cells.replace(_NULL_LINE, b"{}\n"))
                return
        values = VALUE_DECODER.decode_lines(cells)
        self._append_cells(_ENCODER.encode_lines([NULL if is_object(value) else value for value in values]), row_count)
        self.add_objects(_ENCODER.encode_lines([value if is_object(value) else _EMPTY_OBJECT for value in values]))

    def _append_cells(self, cells: bytes, row_count: int) -> None:
        if self.row_count and not self._has_cells:
            self._buffer.append(self.path, _NULL_LINE * self.row_count, self.row_count)
        self._has_cells = True
        self._buffer.append(self.path, strip_array_whitespace(cells), row_count)

    def _get_shape(self) -> _Shape:
        return tuple((key, () if member._has_cells else member._get_shape()) for key, member in self._members.items())

    def _add_structs(self, structs: list[Struct]) -> None:
        """Add a row for each of `structs`, whose type was created for the current shape."""
        self._budget.reserve_cells(self.row_count + len(structs))
        values = list(chain.from_iterable(map(msgspec.structs.astuple, structs)))
        for index, member in enumerate(self._members.values()):
            column = values[index :: len(self._members)]
            if member._members and not member._has_cells:
                empty_struct = _create_record_type(member._get_shape())()
                member._add_structs([struct or empty_struct for struct in column])
            else:
                member._add_cells(_ENCODER.encode_lines(column), len(column))
        self.row_count += len(structs)


def encode_cells(values: Sequence[Raw]) -> bytes:
    """Return `values` as cell lines. A line break inside a value becomes a space."""
    cells = _ENCODER.encode_lines(values)
    if cells.count(b"\n") == len(values):
        return cells
    return b"\0".join([*values, b""]).replace(b"\n", b" ").replace(b"\0", b"\n")  # JSON text contains no NUL.


def strip_array_whitespace(cells: bytes) -> bytes:
    """Remove the insignificant whitespace from the cell lines `cells`, if one is an array."""
    if _OPEN_BRACKET not in cells or b"]\n" not in cells:
        return cells
    array = b"[%s]" % cells[:-1].replace(b"\n", b",")
    compact = msgspec.json.format(array, indent=-1)
    return cells if len(compact) == len(array) else _ENCODER.encode_lines(ARRAY_DECODER.decode(compact))


def _try_decode_structs(objects: bytes, shape: _Shape) -> list[Struct] | None:
    """Return None if a value in `objects` does not fit `shape`, or if a struct cannot have one of its keys."""
    try:
        return msgspec.json.Decoder(_create_record_type(shape)).decode_lines(objects)
    except ValueError:
        return None


@lru_cache
def _create_record_type(shape: _Shape) -> type[Struct]:
    """Return a type for objects with some of the keys of `shape`, in any order. It decodes much faster than a dict.

    Raise a `ValueError` if a key contains a quote, a backslash or a control character.
    """
    keys_by_field = {f"f{index}": key for index, (key, _) in enumerate(shape)}
    fields = [
        (name, _create_record_type(member_shape) | None, None) if member_shape else (name, Raw, NULL)
        for name, (_, member_shape) in zip(keys_by_field, shape, strict=True)
    ]
    return msgspec.defstruct("Record", fields, rename=keys_by_field, forbid_unknown_fields=True, gc=False)

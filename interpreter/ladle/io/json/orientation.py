"""Detection of how a JSON document lays out its table: as records, as columns, or as one array per row."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import msgspec
from msgspec import Raw

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.json.decoder import ARRAY_DECODER, OBJECT_DECODER, is_array, is_object
from ladle.notes import Note, NoteKind
from ladle.plan.names import quote_identifier, require_name

type KeyPath = tuple[str, ...]
type _NamedColumn = tuple[str, list[Raw]]

NULL = Raw(b"null")
_MAX_LISTED_NAMES = 5
_COMMON_RECORD_KEYS = {"data", "items", "records", "results", "rows", "value"}
_PAGINATION_KEY = re.compile(
    r"[_@]?(count|total|(total|per|next|prev|previous)?_?(count|pages?|results)|next|prev|previous|has_?more"
    r"|limit|offset|page_?size|cursor|paging|pagination|meta|links)",
    re.IGNORECASE,
)


class RecordTable(NamedTuple):
    """One JSON value per row, usually an object."""

    rows: list[Raw]
    notes: tuple[Note, ...] = ()
    record_path: KeyPath | None = None  # The key path of the rows, if an object wraps them.
    empty_arrays: frozenset[KeyPath] = frozenset()  # If a single object is the only row: its empty arrays.


class ColumnTable(NamedTuple):
    """A name and a list of JSON values per column."""

    columns: list[_NamedColumn]
    notes: tuple[Note, ...]


class ArrayTable(NamedTuple):
    """One array per row. The first may be the header."""

    rows: list[list[Raw]]


def find_table(
    label: str, values: list[Raw], is_json_lines: bool, key: str | None
) -> RecordTable | ColumnTable | ArrayTable:
    """Locate the table in a file's top-level `values`. `key` is the dotted path of its array, such as `data.orders`."""
    if key is not None:
        members = iter_leaves(values[0], ()) if len(values) == 1 else ()
        arrays_by_key = {".".join(path): value for path, value in members if path and is_array(value)}
        values = [arrays_by_key[require_name("array", key, arrays_by_key)]]
    if len(values) == 1 and is_object(values[0]) and not is_json_lines:
        return _try_column_orientation(OBJECT_DECODER.decode(values[0])) or _find_nested_records(label, values[0])
    rows = ARRAY_DECODER.decode(values[0]) if len(values) == 1 and is_array(values[0]) else values
    if not rows or not all(map(is_array, rows)):
        return RecordTable(rows)
    arrays = list(map(ARRAY_DECODER.decode, rows))
    if all(map(is_object, chain.from_iterable(arrays))):  # Each array is one page of records.
        return RecordTable(list(chain.from_iterable(arrays)))
    return ArrayTable(arrays)


def _try_column_orientation(members: dict[str, Raw]) -> ColumnTable | None:
    """Recognize the layouts of pandas and R: an array per key, and pandas' `columns` and `split` orientations."""
    if {"columns", "data"} <= members.keys() <= {"columns", "index", "data"}:
        return _try_split_orientation(members)
    columns = _try_decode_array_columns(members) or _try_decode_indexed_columns(members)
    return ColumnTable(columns, (Note(NoteKind.FILE_FORMAT, "Read each key as a column."),)) if columns else None


def _try_decode_array_columns(members: dict[str, Raw]) -> list[_NamedColumn] | None:
    """Decode `{"a": [1, 2], "b": [3, 4]}`: two or more non-empty arrays of equal length that are not records."""
    if len(members) < 2 or not all(map(is_array, members.values())):
        return None
    columns = [(name, ARRAY_DECODER.decode(value)) for name, value in members.items()]
    lengths = {len(cells) for _, cells in columns}
    if len(lengths) > 1 or 0 in lengths or any(is_object(cells[0]) for _, cells in columns):
        return None
    return columns


def _try_decode_indexed_columns(members: dict[str, Raw]) -> list[_NamedColumn] | None:
    """Decode `{"a": {"0": 1, "1": 2}}`. Row labels other than 0, 1, 2, ... become the column `index`."""
    if not members or not all(map(is_object, members.values())):
        return None
    objects = [OBJECT_DECODER.decode(value) for value in members.values()]
    row_labels = list(objects[0])
    has_integer_labels = "0" in objects[0] and "".join(row_labels).isdigit()
    if not has_integer_labels or any(list(cells) != row_labels for cells in objects):
        return None
    columns = [(name, list(cells.values())) for name, cells in zip(members, objects, strict=True)]
    if row_labels != list(map(str, range(len(row_labels)))):
        is_integer = re.compile("0|[1-9][0-9]*").fullmatch  # JSON has only string keys, so pandas quotes its integers.
        index = [Raw(key.encode() if is_integer(key) else msgspec.json.encode(key)) for key in row_labels]
        columns.insert(0, ("index", index))
    return columns


def _try_split_orientation(members: dict[str, Raw]) -> ColumnTable | None:
    """Recognize pandas' `split` orientation: `{"columns": [...], "index": [...], "data": [[...]]}`."""
    try:
        names = msgspec.json.decode(members["columns"], type=list[str | int])
        rows = msgspec.json.decode(members["data"], type=list[list[Raw]])
        index = ARRAY_DECODER.decode(members.get("index", b"[]"))
    except msgspec.ValidationError:
        return None
    if set(map(len, rows)) - {len(names)} or len(index) not in (0, len(rows)):
        return None
    cells = map(list, zip(*rows, strict=True)) if rows else ([] for _ in names)
    is_default_index = b",".join(index) == ",".join(map(str, range(len(index)))).encode()
    columns = list(zip(map(str, names), cells, strict=True))
    return ColumnTable(columns if is_default_index else [("index", index), *columns], ())


def _find_nested_records(label: str, document: Raw) -> RecordTable:
    """Return the shallowest array of objects in `document`, as in an API response. Without one, it is a single row."""
    members = dict(iter_leaves(document, ()))
    arrays = {path: ARRAY_DECODER.decode(value) for path, value in members.items() if is_array(value)}
    tables = [path for path, rows in arrays.items() if rows and is_object(rows[0])]
    if not tables:
        empty_arrays = frozenset(path for path, rows in arrays.items() if not rows)
        if _is_empty_page(members, empty_arrays):
            return RecordTable([])
        return RecordTable([document], empty_arrays=empty_arrays)
    depth = min(map(len, tables))
    path, *other_tables = (key_path for key_path in tables if len(key_path) == depth)
    if other_tables:
        hint = f"Name one, as in: Load the sheet {_format_key_paths([path])} of {label}"
        raise LadleError(
            f"{label} holds more than one table: {_format_key_paths([path, *other_tables])}.",
            hint,
            code=ErrorCode.AMBIGUOUS_INPUT,
        )
    other_keys = _format_key_paths([key_path for key_path in members if key_path != path])
    omitted = f", and left out {other_keys}" if other_keys else ""
    message = f"Loaded the rows under {_format_key_paths([path])}{omitted}."
    return RecordTable(arrays[path], (Note(NoteKind.SHEET_SELECTION, message),), path)


def _is_empty_page(members: dict[KeyPath, Raw], empty_arrays: frozenset[KeyPath]) -> bool:
    """Return whether the object contains only an empty array of records and pagination fields."""
    record_paths = {path for path in empty_arrays if path[-1].lower() in _COMMON_RECORD_KEYS}
    return bool(record_paths) and all(
        any(map(_PAGINATION_KEY.fullmatch, path)) for path in members.keys() - record_paths
    )


def iter_leaves(value: Raw, path: KeyPath) -> Iterator[tuple[KeyPath, Raw]]:
    """Yield the key path and value of everything under `value` that is not an object."""
    if not is_object(value):
        yield path, value
        return
    for key, member in OBJECT_DECODER.decode(value).items():
        yield from iter_leaves(member, (*path, key))


def _format_key_paths(paths: list[KeyPath]) -> str:
    return format_list((quote_identifier(".".join(path)) for path in paths), max_items=_MAX_LISTED_NAMES)

"""Partitioning of a table into one file or sheet per key, each with a safe and unique name."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from types import MappingProxyType
from typing import NamedTuple, cast

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.lazy_regex import compile_lazily
from ladle.notes import Note, NoteKind
from ladle.plan.aggregates import ROW_COUNT
from ladle.plan.expressions import Column, Value, make_column_refs
from ladle.plan.names import generate_temp_column_name, normalize_name, quote_identifier
from ladle.plan.operators import Aggregate, MaterializedTable, Plan, Project, Slice, Sort, SortKey
from ladle.plan.presentation import Presentation
from ladle.plan.value_formatting import format_as_text

MISSING_NAME = "missing"

_MAX_PARTITIONS = 100_000
_MAX_LISTED_NAMES = 3
_MAX_VALUE_BYTES = 100
_MAX_SHEET_NAME_LENGTH = 31
_INVALID_IN_FILE_NAME = compile_lazily(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\u202a-\u202e\u2066-\u2069]|^[. ]+|[. ]+$')
_INVALID_IN_SHEET_NAME = compile_lazily(r"[\x00-\x1f\x7f-\x9f\[\]:*?/\\\ufffe\uffff]")
_WINDOWS_DEVICE = compile_lazily(r"(?i)^(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³])(?= *(\.|$))")


class OutputPartition(NamedTuple):
    """The rows of one output file or sheet."""

    key_values: tuple[str | None, ...]  # Formatted as they would be saved.
    plan: Plan
    row_count: int
    presentation: Presentation = MappingProxyType({})


def partition_by_keys(engine: Engine, plan: Plan, keys: Sequence[str]) -> list[OutputPartition]:
    """Return one partition per distinct value of `keys`, in order of first appearance.

    The rows are sorted once, so each partition is a contiguous slice.
    """
    row_counts = _count_rows_by_key(engine, plan, keys)
    if len(row_counts) > _MAX_PARTITIONS:
        raise LadleError(
            f"There are {format_count(len(row_counts), 'group')} by {format_list(map(quote_identifier, keys))}, "
            f"and one Save writes at most {_MAX_PARTITIONS:,}.",
            "Split by a column that has fewer values.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    sorted_table: MaterializedTable = engine.materialize(Sort(plan, tuple(SortKey(key) for key in keys)))
    sorted_counts = _count_rows_by_key(engine, sorted_table, keys)
    offsets = dict(zip(sorted_counts, accumulate(sorted_counts.values(), initial=0), strict=False))
    return [
        OutputPartition(values, Slice(sorted_table, offsets[values], count), count)
        for values, count in row_counts.items()
    ]


def sanitize_file_name(value: str | None) -> str:
    """Return `value` without anything that could name another directory, a hidden file or a Windows device."""
    if value is None:
        return MISSING_NAME
    truncated = value.encode()[:_MAX_VALUE_BYTES].decode(errors="ignore")
    return _WINDOWS_DEVICE.sub(r"\1_", _INVALID_IN_FILE_NAME.sub("_", truncated))


def sanitize_sheet_name(name: str, suffix: str = "") -> str:
    """Return a valid sheet name made of `name` and `suffix`.

    Excel measures the length in UTF-16 code units, forbids `'` at either end, and reserves the name `History`.
    """
    max_bytes = 2 * (_MAX_SHEET_NAME_LENGTH - len(suffix))
    truncated = (
        _INVALID_IN_SHEET_NAME.sub("_", name).encode("utf-16-le")[:max_bytes].decode("utf-16-le", errors="ignore")
    )
    truncated = re.sub("^'|'$", "_", truncated.strip()) or "_"
    return (f"{truncated}_" if truncated.lower() == "history" else truncated) + suffix


def deduplicate_names(requested_stems: Iterable[str], build_name: Callable[[str, str], str]) -> list[str]:
    """Return names that are unique ignoring case: a repeated name gets the suffix `_1`, `_2` and so on.

    `build_name(stem, suffix)` returns the complete name.
    """
    stems = list(requested_stems)
    names = [build_name(name, "") for name in stems]
    reserved = set(map(normalize_name, names))
    repeat_counts: dict[str, int] = {}
    for index, name in enumerate(names):
        key = normalize_name(name)
        while key in repeat_counts and normalize_name(names[index]) in reserved:
            repeat_counts[key] += 1
            names[index] = build_name(stems[index], f"_{repeat_counts[key]}")
        repeat_counts.setdefault(key, 0)
        reserved.add(normalize_name(names[index]))
    return names


def describe_renames(noun: str, renamed: dict[str, tuple[str | None, ...]]) -> list[Note]:
    """Return a note on `renamed`, which maps each sanitized file or sheet name to its key values."""
    if not renamed:
        return []
    examples = [
        f"{name} for " + ", ".join("the missing value" if value is None else f'"{value[:60]}"' for value in values)
        for name, values in renamed.items()
    ]
    name_count = format_count(len(renamed), f"{noun} name")
    example_list = format_list(examples, max_items=_MAX_LISTED_NAMES)
    return [Note(NoteKind.OUTPUT, f"Changed {name_count} that could not be used: {example_list}.")]


def _count_rows_by_key(engine: Engine, plan: Plan, keys: Sequence[str]) -> dict[tuple[str | None, ...], int]:
    """Return the row count of each combination of `keys`, formatted as text, in order of first appearance."""
    count_column = generate_temp_column_name("size", keys)
    groups = Aggregate(plan, tuple(keys), {count_column: ROW_COUNT})
    formatted_keys = {key: format_as_text(Column(key, plan.schema[key])) for key in keys}
    rows: list[tuple[Value, ...]] = engine.collect(
        Project(groups, make_column_refs(groups.schema) | formatted_keys)
    ).rows()
    return {cast("tuple[str | None, ...]", row[:-1]): cast("int", row[-1]) for row in rows}

"""Replaces CSV scans with scans of temporary files that an engine reads faster, or at all."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from operator import methodcaller
from pathlib import Path

from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.engines.csv_tables import skip_to_rows
from ladle.file_content import count_bytes, open_content
from ladle.io.csv.blocks import has_bare_return, is_small_scan, iter_blocks
from ladle.io.fragments import make_temp_path
from ladle.plan.expressions import Call, Column, Op
from ladle.plan.operators import CsvScan, Plan, with_columns
from ladle.plan.traversal import map_inputs
from ladle.plan.types import TEXT

_SAMPLE_BYTES = 1 << 17


def truncate_scans(plan: Plan, engine: Engine) -> Plan:
    """Replace each scan of a large file in `plan` with a scan of a copy of its first rows.

    An engine reads megabytes of the original file to return only a few rows.
    """
    if not isinstance(plan, CsvScan):
        return map_inputs(plan, lambda input_plan: truncate_scans(input_plan, engine))
    if is_small_scan(plan):
        return plan
    first_block = next(iter_blocks(plan, _SAMPLE_BYTES), b"")
    path = make_temp_path(engine, ".csv")
    path.write_bytes(BOM_UTF8 + first_block)  # The BOM stops Polars from taking the text for compressed data.
    return replace(plan, content=path, skip_lines=0)


def coalesce_scans(scans: Mapping[int, CsvScan], index_column: Column, path: Path) -> Plan:
    """Write the rows of `scans` to `path`, each prefixed with its scan's key, and return a plan that reads them.

    Starting a scan takes longer than reading a small file. All `scans` have the same columns and separator.
    """
    first = next(iter(scans.values()))
    with path.open("wb") as file:
        for index, scan in scans.items():
            if rows := b"".join(iter_blocks(scan)):
                file.writelines(_add_row_prefix(rows[:-1], f"{index}{scan.separator}".encode(), scan))
    combined_scan = CsvScan(path, (index_column.name, *first.names), first.separator, 0)
    parsed_index = Call(Op.READ_INTEGER, (Column(index_column.name, TEXT),), index_column.type, option=True)
    return with_columns(combined_scan, {index_column.name: parsed_index})


def _add_row_prefix(rows: bytes, prefix: bytes, scan: CsvScan) -> tuple[bytes, ...]:
    add_prefixes = methodcaller("replace", b"\n", b"\n" + prefix)
    return prefix, _rewrite_unquoted(rows, add_prefixes) if scan.has_quoted_newlines else add_prefixes(rows), b"\n"


def split_empty_tail(scan: CsvScan, engine: Engine) -> tuple[CsvScan, bytes]:
    """Return a scan without the last lines of `scan` that have only separators, and those lines."""
    with open_content(scan.content) as file:
        skip_to_rows(file, scan.skip_lines)
        offset = file.seek(max(file.tell(), count_bytes(scan.content) - _SAMPLE_BYTES))
        end = file.read()
    last_line_end = end.find(b"\n", len(end.rstrip(scan.separator.encode() + b"\r\n"))) + 1
    tail = end[last_line_end:]
    if not (last_line_end and tail.endswith(b"\n")) or has_bare_return(tail):
        return scan, b""
    path = scan.path.copy(make_temp_path(engine, ".csv"))
    os.truncate(path, offset + last_line_end)
    return replace(scan, content=path), tail


def remove_leading_spaces(scan: CsvScan, path: Path) -> CsvScan:
    """Write the rows of `scan` to `path` without the spaces that start a cell, and return the scan of that file."""
    separator = scan.separator.encode()
    spaces = re.compile(rb"(?<=[\n%b]) +" % re.escape(separator))

    def remove_spaces(text: bytes) -> bytes:
        text = text.replace(separator + b" ", separator)  # Much faster than the regex, and usually enough.
        return spaces.sub(b"", text) if separator + b" " in text or b"\n " in text else text

    with path.open("wb") as file:
        file.write(BOM_UTF8 + b"\n" * scan.skip_lines)  # The rows keep their line numbers.
        file.writelines(_rewrite_unquoted(block.lstrip(b" "), remove_spaces) for block in iter_blocks(scan))
    return replace(scan, content=path)


def _rewrite_unquoted(rows: bytes, rewrite: Callable[[bytes], bytes]) -> bytes:
    """Apply `rewrite` to the text of `rows` that is outside quotes, in which one quote stands for each quoted value."""
    if b'"' not in rows:
        return rewrite(rows)
    segments = rows.split(b'"')  # Odd segments are inside quotes.
    segments[::2] = rewrite(b'"'.join(segments[::2])).split(b'"')
    return b'"'.join(segments)

"""Splits JSON Lines in which every line has the keys and spacing of the first, in one Polars query on all cores.

A regex validates each line as JSON of that layout. The text between two values then serves as a delimiter: it has an
unescaped quote followed by a key and a colon, which no value can contain.
"""

import mmap
import re
from collections.abc import Sequence
from itertools import accumulate, batched, pairwise, starmap
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl

from ladle.io.fragments import InputFile
from ladle.io.json.cells import CellBuffer, CellRange, JsonCells, build_cell_fields
from ladle.io.json.decoder import VALUE_DECODER
from ladle.io.json.orientation import KeyPath, iter_leaves
from ladle.io.thresholds import get_load_thresholds
from ladle.limits import MAX_JSON_RECORD_BYTES

_MAX_COLUMNS = 60  # With more, building the regex's DFA costs more than the split saves.
_HEAD_BYTES = 100_000
_PRECHECKED_LINES = 20
_HEX = "[0-9a-fA-F]"
_SURROGATE_PAIR = rf"[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
_ESCAPE = rf'\\(?:["\\/bfnrt]|u(?:[0-9a-cA-CeEfF]{_HEX}{{3}}|[dD][0-7]{_HEX}{{2}}|{_SURROGATE_PAIR}))'
_LITERAL = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null"
_ELEMENT = rf'(?:"(?:[^",\\\x00-\x1f]|{_ESCAPE})*"|{_LITERAL})'  # With no comma, so that `, ` is always a separator.
_VALUE = rf'(?:"(?:[^"\\\x00-\x1f]|{_ESCAPE})*"|{_LITERAL}|\[(?:{_ELEMENT}(?:, ?{_ELEMENT})*)?\])'
_VALUE_AFTER_KEY = rf'(?:(?<=":)|(?<=": )){_VALUE}'
_DELIMITER = r'(?:\}*, ?|\{)(?:"[\w@$][^"\\]*": ?\{)*"[\w@$][^"\\]*": ?'


class _Layout(NamedTuple):
    paths: list[KeyPath]  # Of each value in a line.
    delimiters: list[str]  # The texts before, between and after the values.


def try_split_files(files: Sequence[InputFile], buffer: CellBuffer) -> list[list[CellRange]] | None:
    """Append the cells of `files` to `buffer`, and return those of each file. An empty file has no columns.

    Return None unless `files` are large together, in UTF-8, and all their lines have one layout.
    """
    if sum(file.content_bytes for file in files) < get_load_thresholds().min_uniform_json_bytes:
        return None
    if len(files) == 1:
        path = files[0].content_path
        with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            columns = _try_split_text(data, path)
        return [buffer.append_decoded(columns)] if columns else None
    texts = list(map(_read_whole_lines, files))
    text = b"".join(texts)
    if not (columns := _try_split_text(text, text)):
        return None
    ranges, offsets = buffer.append_decoded(columns), accumulate((text.count(b"\n") for text in texts), initial=0)
    return [
        [CellRange(path, start + offset, end - offset) for path, start, _ in ranges if end > offset]
        for offset, end in pairwise(offsets)
    ]


def _read_whole_lines(file: InputFile) -> bytes:
    with file.open_content() as stream:
        text = stream.read()
    return text if not text or text.endswith(b"\n") else text + b"\n"


def _try_split_text(text: bytes | mmap.mmap, source: bytes | Path) -> dict[KeyPath, JsonCells] | None:
    """Return the cells of `text` by key path. Polars reads the same bytes from `source`."""
    head_lines = text[:_HEAD_BYTES].split(b"\n", _PRECHECKED_LINES)[:-1]
    lines = pl.scan_lines(source, glob=False)
    try:
        layout = _find_layout([line.decode().removesuffix("\r") for line in head_lines])
        if layout is None or not _has_only_valid_lines(lines, layout.delimiters):
            return None
    except UnicodeDecodeError, msgspec.DecodeError, pl.exceptions.ComputeError:
        return None
    cells = _split_lines(lines, layout.delimiters)
    if text.find(b"[") >= 0:
        arrays = pl.when(pl.all().str.starts_with("[")).then(pl.all())
        cells = cells.select(arrays.str.replace_all(", ", ",", literal=True).fill_null(pl.all()))
    has_escapes = text.find(b"\\") >= 0
    frame = cells.select(
        field.alias(f"{name} {index}")
        for index in range(len(layout.paths))
        for name, field in build_cell_fields(pl.nth(index), has_escapes=has_escapes).items()
    ).collect()
    return dict(zip(layout.paths, starmap(JsonCells, batched(frame.iter_columns(), 2, strict=True)), strict=True))


def _has_only_valid_lines(lines: pl.LazyFrame, delimiters: Sequence[str]) -> bool:
    """The query ends at the first invalid line. It raises a `ComputeError` for invalid UTF-8."""
    line, pattern = pl.first(), f"^{_VALUE.join(map(pl.escape_regex, delimiters))}$"
    is_valid = line.str.contains(pattern) & (line.str.len_bytes() <= MAX_JSON_RECORD_BYTES)
    return lines.filter(~is_valid).head(1).collect().is_empty()


def _find_layout(lines: Sequence[str]) -> _Layout | None:
    """Return None unless `lines` have one layout, and it can be split."""
    layouts = {tuple(re.split(_VALUE_AFTER_KEY, line)) for line in lines}
    if len(lines) < 2 or len(layouts) > 1:
        return None
    *delimiters, suffix = layouts.pop()
    if not 0 < len(delimiters) <= _MAX_COLUMNS or suffix.strip("}"):
        return None
    if not all(re.fullmatch(_DELIMITER, text) for text in delimiters):
        return None
    paths = [path for path, _ in iter_leaves(VALUE_DECODER.decode(lines[0].encode()), ())]
    has_repeated_key = len(paths) != len(delimiters)
    return None if has_repeated_key else _Layout(paths, [*delimiters, suffix])


def _split_lines(lines: pl.LazyFrame, delimiters: Sequence[str]) -> pl.LazyFrame:
    """Return the JSON text between each two `delimiters`. A slice of a binary value copies no bytes."""
    prefix, *separators, suffix = map(str.encode, delimiters)
    remainder, length = pl.col("remainder"), pl.col("length")
    frame = lines.select(remainder=pl.first().cast(pl.Binary).bin.slice(len(prefix)))
    for index, separator in enumerate(separators):
        frame = frame.with_columns(length=remainder.bin.find(separator)).with_columns(
            remainder.bin.slice(length + len(separator)), remainder.bin.head(length).alias(str(index))
        )
    frame = frame.with_columns(remainder.bin.head(-len(suffix)).alias(str(len(separators))))
    return frame.select(pl.exclude("remainder", "length").cast(pl.String))

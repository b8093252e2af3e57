"""Decoding of a JSON file into raw values, which keep their source text so that no number is rounded to a float."""

import re
from codecs import BOM_UTF8

import msgspec
from msgspec import Raw
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.io.decompression import check_unpacked_size
from ladle.io.encoding import (
    BLOCK_BYTES,
    UTF8,
    detect_encoding,
    is_compressed,
    normalize_encoding,
    open_binary,
    open_text,
)
from ladle.io.fragments import InputFile, make_temp_path

_STRING_OR_CONSTANT = re.compile(rb'"(?:[^"\\]|\\.)*"|NaN|-?Infinity')
# Python's `json` writes these non-standard constants. "inf" and "-inf" are what Ladle's writer emits.
_CONSTANT_REPLACEMENTS = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}

# The start of JSON Lines: two lines that each begin a record. An indented document has no such second line.
_RECORD_LINES = re.compile(rb'\s*(?:\{[^\n]*"[^\n]*\n\s*\{|\[[^\n]*\]\s*\n\[|\{[^\n]*\}[ \t\r]*\n)')
_MAX_RECORDS_SEARCHED = 4

VALUE_DECODER = msgspec.json.Decoder(Raw)
OBJECT_DECODER = msgspec.json.Decoder(dict[str, Raw])
ARRAY_DECODER = msgspec.json.Decoder(list[Raw])


def is_object(value: Raw) -> bool:
    return memoryview(value)[0] == ord("{")


def is_array(value: Raw) -> bool:
    return memoryview(value)[0] == ord("[")


def decompress_file(input_file: InputFile, engine: Engine) -> InputFile:
    """Return `input_file`, with its content in a temporary file if it is compressed. Reject a decompression bomb."""
    with open_binary(input_file, limit_lines=False) as source:
        if not is_compressed(source):
            return input_file
        path, compressed_bytes = make_temp_path(engine, ".json"), input_file.content_bytes
        with path.open("wb") as target:
            while block := source.read(BLOCK_BYTES):
                target.write(block)
                check_unpacked_size(input_file.label, compressed_bytes, target.tell(), "If you trust it, unpack it.")
    return replace(input_file, content=path)


def read_as_utf8(input_file: InputFile, requested_encoding: str | None) -> tuple[bytes, str]:
    """Return the text of the uncompressed `input_file` in UTF-8, and its requested or detected encoding."""
    with input_file.open_content() as file:
        data = file.read()
    is_utf8 = _is_valid_utf8(data)
    if requested_encoding:
        encoding = normalize_encoding(requested_encoding)
    else:
        encoding = detect_encoding(input_file, data[:BLOCK_BYTES], scan_whole_file=not is_utf8)
    if encoding != UTF8 or not is_utf8:
        with open_text(input_file, encoding) as text:
            data = text.read().encode()
    return data.lstrip(BOM_UTF8), encoding


def _is_valid_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def decode_raw_values(label: str, data: bytes) -> list[Raw]:
    """Return the top-level values in `data`: one for JSON, or one per line for JSON Lines."""
    try:
        return VALUE_DECODER.decode_lines(data)
    except msgspec.DecodeError:
        data = _STRING_OR_CONSTANT.sub(lambda match: _CONSTANT_REPLACEMENTS.get(match[0], match[0]), data)
    try:
        return VALUE_DECODER.decode_lines(data)
    except msgspec.DecodeError as error:
        raise _build_syntax_error(label, data, error) from None


def _find_broken_record(data: bytes, error_offset: int) -> tuple[int, int, msgspec.DecodeError] | None:
    """Return the start, the end and the error of the first line near `error_offset` that is no whole JSON value.

    A record that is cut short makes the decoder fail on a later line, so the search goes back from that line.
    """
    end = data.find(b"\n", error_offset) % (len(data) + 1)
    earliest = None
    for _ in range(_MAX_RECORDS_SEARCHED):
        start = data.rfind(b"\n", 0, end) + 1
        try:
            msgspec.json.decode(data[start:end], type=Raw)
        except msgspec.DecodeError as error:
            earliest = start, end, error
        if not (end := len(data[:start].rstrip())):
            break
    return earliest


def _get_error_offset(error: msgspec.DecodeError) -> int | None:
    offset = re.search(r"\(byte (\d+)\)", str(error))
    return int(offset[1]) if offset else None


def _build_syntax_error(label: str, data: bytes, error: msgspec.DecodeError) -> LadleError:
    """Convert msgspec's byte offset into an error with a line number and an excerpt."""
    offset = _get_error_offset(error)
    end = len(data.rstrip()) if offset is None else offset
    if _RECORD_LINES.match(data) and (record := _find_broken_record(data, end)):
        record_start, record_end, error = record
        offset = _get_error_offset(error)
        end = record_end if offset is None else record_start + offset
    reason = (
        re.sub(r"^JSON is malformed: | \(byte \d+\)", "", str(error))
        if offset is not None
        else "it ends in the middle of a value"
    )
    line_number = data.count(b"\n", 0, end) + 1
    start = max(data.rfind(b"\n", 0, end) + 1, end - 40)
    excerpt = data[start : end + 20].partition(b"\n")[0].decode(errors="ignore").strip()
    return LadleError(
        f"{label}, line {line_number}: this is not JSON ({reason}).",
        f"Look near: {excerpt}",
        code=ErrorCode.MALFORMED_FILE,
    )

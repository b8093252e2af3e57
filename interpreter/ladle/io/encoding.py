"""Decompresses and decodes text files, and detects their encoding."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from ladle.errors import ErrorCode, LadleError
from ladle.io.decompression import LineLimitedGzipFile
from ladle.io.fragments import InputFile
from ladle.io.signatures import reject_binary_format

UTF8 = "utf-8"
BLOCK_BYTES = 1 << 20

_BYTE_ORDER_MARK = "\ufeff"
_GZIP_SIGNATURE = b"\x1f\x8b"
_WESTERN_ENCODING = "cp1252"
_COMMON_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "gb18030", "cp949", "big5"),
    *(_WESTERN_ENCODING, "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "mac-roman"),
)
_DETECTION_LINE_COUNT = 500


@contextmanager
def open_binary(file: InputFile, *, limit_lines: bool = True) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """Open `file` for reading bytes, decompressing it if it starts with the gzip signature."""
    with file.open_content() as stream:
        try:
            if not stream.peek(2).startswith(_GZIP_SIGNATURE):
                yield stream
            else:
                yield LineLimitedGzipFile(file.label, stream) if limit_lines else gzip.GzipFile(fileobj=stream)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise LadleError(
                f"{file.label} is damaged or cut short, and cannot be unpacked.", code=ErrorCode.MALFORMED_FILE
            ) from error


def is_compressed(stream: object) -> bool:
    return isinstance(stream, gzip.GzipFile)


@contextmanager
def open_text(file: InputFile, encoding: str) -> Iterator[IO[str]]:
    """Open `file` for reading text, after any byte order mark and with line endings untranslated."""
    with open_binary(file) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding, newline="")
            if text.read(1) != _BYTE_ORDER_MARK:
                text.seek(0)
            yield text
        except UnicodeError as error:
            raise _build_decode_error(file, encoding) from error


def decode_prefix(file: InputFile, prefix: bytes, encoding: str, is_complete: bool) -> str:
    """Decode the first bytes of `file`. Unless `is_complete`, `prefix` may end inside a character."""
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(prefix, is_complete)
    except UnicodeError as error:
        raise _build_decode_error(file, encoding) from error
    return text.removeprefix(_BYTE_ORDER_MARK)


def normalize_encoding(name: str) -> str:
    """Return Python's canonical name for the text encoding `name`."""
    try:
        b"\n\0\0\0".decode(name, "ignore")  # Unlike `codecs.lookup`, this rejects codecs that are not for text.
    except LookupError, ValueError:
        hint = "Common ones are utf-8, utf-16, cp1252, latin-1, cp1250, cp1251, cp932 and gb18030."
        raise LadleError(f"There is no encoding {name}.", hint, at=name, code=ErrorCode.INVALID_ARGUMENT) from None
    return codecs.lookup(name).name.removesuffix("-sig")


def detect_encoding(file: InputFile, prefix: bytes, scan_whole_file: bool) -> str:
    """Return the encoding of `file`, whose first bytes are `prefix`.

    Valid UTF-8 is accepted without running the detector. Only `prefix` is validated, unless `scan_whole_file`.
    """
    reject_binary_format(file.label, prefix)
    encoding = _run_detector(prefix) if b"\0" in prefix else UTF8  # UTF-16, UTF-32, binary data or a stray NUL.
    if encoding and not encoding.startswith(("utf-16", "utf-32")):
        sample = _collect_non_utf8_cells(file) if scan_whole_file or not _is_utf8(prefix) else b""
        encoding = _run_detector(sample) if sample else UTF8
    if encoding is None:
        raise LadleError(
            f"{file.label} is not text, so it is no table that Ladle can read.",
            "Ladle loads delimited text, and files that end in .xlsx, .xls, .ods, .parquet, .json or .jsonl.",
            code=ErrorCode.UNSUPPORTED,
        )
    return encoding


def decode_text(content: bytes, label: str) -> str:
    """Detect the encoding of `content`, the whole of a small file, and decode it."""
    try:
        return content.decode(_run_detector(content) or UTF8).removeprefix(_BYTE_ORDER_MARK)
    except UnicodeError as error:
        raise LadleError(
            f"{label} is not text that Ladle can read.", "Save it as UTF-8.", code=ErrorCode.INVALID_ENCODING
        ) from error


def _run_detector(sample: bytes) -> str | None:
    """Return the most likely encoding of `sample`, or None for binary data."""
    import chardet  # Deferred: most files are valid UTF-8 and do not need it.

    results = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_COMMON_ENCODINGS, prefer_superset=True
    )
    scores = {normalize_encoding(result["encoding"]): result["confidence"] for result in results if result["encoding"]}
    if not scores:
        return None
    # Below 90% confidence the most common encoding is favoured. Otherwise `£5.00` in a small file is read as `Ł5.00`.
    scores[_WESTERN_ENCODING] = 2 * scores.get(_WESTERN_ENCODING, 0) + 0.01 if max(scores.values()) < 0.9 else 0
    return max(scores, key=scores.__getitem__)


def _is_utf8(prefix: bytes) -> bool:
    """Return whether `prefix` is valid UTF-8, allowing an incomplete last character."""
    if prefix.isascii():
        return True
    try:
        codecs.utf_8_decode(prefix, "strict", False)
    except UnicodeDecodeError:
        return False
    return True


def _collect_non_utf8_cells(file: InputFile) -> bytes:
    """Return the distinct non-ASCII cells of lines that are invalid UTF-8, one to a line, for the detector.

    The result is empty if at least as many non-ASCII lines are valid UTF-8: the file is then UTF-8 with corrupt bytes.
    """
    invalid_lines: list[bytes] = []
    valid_line_count = 0
    with open_binary(file) as stream:
        while len(invalid_lines) < _DETECTION_LINE_COUNT:
            block = stream.read(BLOCK_BYTES) + stream.readline(BLOCK_BYTES)
            if not block:
                break
            if not block.isascii() and (valid_line_count < _DETECTION_LINE_COUNT or not _is_utf8(block)):
                non_ascii_lines = [line for line in block.splitlines() if not line.isascii()]
                invalid_in_block = [line for line in non_ascii_lines if not _is_utf8(line + b"\n")]
                invalid_lines += invalid_in_block
                valid_line_count += len(non_ascii_lines) - len(invalid_in_block)
    if len(invalid_lines) <= valid_line_count:
        return b""
    cells = dict.fromkeys(re.split(b"[,;\t]", b",".join(invalid_lines[:_DETECTION_LINE_COUNT])))
    return b"".join(cell + b"\n" for cell in cells if not cell.isascii())  # Numbers and duplicates skew the detector.


def _build_decode_error(file: InputFile, encoding: str) -> LadleError:
    with open_binary(file) as stream:
        try:
            lines = enumerate(io.TextIOWrapper(stream, encoding, "replace"), 1)
            location = next((f", line {line_number}," for line_number, line in lines if "\ufffd" in line), "")
        except UnicodeError:
            location = ""
    return LadleError(
        f"{file.label}{location} has bytes that are not {encoding} text.",
        "Mend that line or, if the whole file has another encoding, name it: `with the encoding cp1252`.",
        code=ErrorCode.INVALID_ENCODING,
    )

"""The limits on how far compressed input may expand."""

import gzip
from typing import IO, override

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size
from ladle.limits import ALWAYS_ALLOWED_UNPACKED_BYTES, MAX_COMPRESSED_LINE_BYTES, MAX_COMPRESSION_RATIO


def check_unpacked_size(label: str, compressed_bytes: int, unpacked_bytes: int, hint: str) -> None:
    """Raise an error if the file `label` is a decompression bomb."""
    if unpacked_bytes > max(ALWAYS_ALLOWED_UNPACKED_BYTES, compressed_bytes * MAX_COMPRESSION_RATIO):
        raise LadleError(
            f"{label} is {format_byte_size(compressed_bytes)}, but would unpack to "
            f"{format_byte_size(unpacked_bytes)} or more. Past {format_byte_size(ALWAYS_ALLOWED_UNPACKED_BYTES)}, "
            f"a file may unpack to at most {MAX_COMPRESSION_RATIO} times its size.",
            hint,
            code=ErrorCode.LIMIT_EXCEEDED,
        )


class LineLimitedGzipFile(gzip.GzipFile):
    """A gzip stream that rejects an over-long line while it is read, before a text reader has buffered all of it."""

    def __init__(self, label: str, stream: IO[bytes]) -> None:
        super().__init__(fileobj=stream)
        self._label, self._line_bytes = label, 0

    @override
    def read(self, size: int | None = -1) -> bytes:
        return self._check_block(super().read(size))

    @override
    def read1(self, size: int = -1) -> bytes:
        return self._check_block(super().read1(size))

    def _check_block(self, block: bytes) -> bytes:
        self._line_bytes = 0 if b"\n" in block or b"\r" in block else self._line_bytes + len(block)
        if self._line_bytes > MAX_COMPRESSED_LINE_BYTES:
            raise LadleError(
                f"{self._label} has a line of over {format_byte_size(MAX_COMPRESSED_LINE_BYTES)}, the limit.",
                code=ErrorCode.LIMIT_EXCEEDED,
            )
        return block

"""The content of a file to read, which is in memory if the file is small."""

import io
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

type FileContent = Path | MemoryFile

_MEMORY_BUFFER_BYTES = 4096


class MemoryFile:
    """The content of a small file. `write_file` puts it on the disk and returns the path, if a reader needs one."""

    def __init__(self, data: bytes, write_file: Callable[[bytes], Path]) -> None:
        self.data, self._write_file = data, write_file

    @cached_property
    def path(self) -> Path:
        return self._write_file(self.data)


def ensure_path(content: FileContent) -> Path:
    """Return a file that has `content`. The other functions are much cheaper for a `MemoryFile`."""
    return content.path if isinstance(content, MemoryFile) else content


def get_path_or_bytes(content: FileContent) -> Path | bytes:
    return content.data if isinstance(content, MemoryFile) else content


def count_bytes(content: FileContent) -> int:
    return len(content.data) if isinstance(content, MemoryFile) else content.stat().st_size


def open_content(content: FileContent) -> io.BufferedReader:
    if isinstance(content, MemoryFile):
        return io.BufferedReader(io.BytesIO(content.data), buffer_size=_MEMORY_BUFFER_BYTES)
    return content.open("rb")

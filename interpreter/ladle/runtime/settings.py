"""The settings of a session, from command-line options or API arguments, the environment and defaults."""

import os
from pathlib import Path
from typing import NamedTuple, Self

from ladle.engines import ENGINES
from ladle.lazy_regex import compile_lazily
from ladle.storage.workspace import resolve_workspace_directory

_MEMORY_SIZE_PATTERN = compile_lazily(r"(?P<number>\d+(?:\.\d+)?)\s*(?P<prefix>[KMGT])(?P<binary>I?)B?")
_MIN_MEMORY_BYTES = 100_000_000
_DEFAULT_PHYSICAL_MEMORY_BYTES = 8_000_000_000  # Assumed where there is no `sysconf`, as on Windows.


class Settings(NamedTuple):
    workspace: Path
    engine: str
    memory_limit_bytes: int
    spark_master: str | None

    @classmethod
    def from_arguments(
        cls,
        workspace: str | os.PathLike[str] | None = None,
        engine: str | None = None,
        memory: str | None = None,
        spark_master: str | None = None,
    ) -> Self:
        """Apply the defaults to the arguments that are None. Raise `ValueError` for an invalid `engine` or `memory`."""
        engine = (engine or os.environ.get("LADLE_ENGINE") or ENGINES[0]).lower()
        if engine not in ENGINES:
            raise ValueError(f"there is no engine {engine}: choose {' or '.join(ENGINES)}")
        memory_limit_bytes = _parse_memory_size(memory) if memory else _get_default_memory_limit()
        return cls(resolve_workspace_directory(workspace), engine, memory_limit_bytes, spark_master)


def _parse_memory_size(text: str) -> int:
    """Convert a size such as `4GB` or `512MiB` to bytes."""
    match = _MEMORY_SIZE_PATTERN.fullmatch(text.strip().upper())
    if not match:
        raise ValueError(f"{text} is not an amount of memory: type it as 4GB or 500MB")
    base, exponent = 1024 if match["binary"] else 1000, "KMGT".index(match["prefix"]) + 1
    byte_count = int(float(match["number"]) * base**exponent)
    if byte_count < _MIN_MEMORY_BYTES:
        raise ValueError(f"{text} is too little memory: give at least 100MB")
    return byte_count


def _get_default_memory_limit() -> int:
    """Return half of the physical memory, or half of the cgroup's limit if that is lower."""
    total_bytes = _DEFAULT_PHYSICAL_MEMORY_BYTES
    if hasattr(os, "sysconf"):
        total_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cgroup_limit_file = Path("/sys/fs/cgroup/memory.max")
    if cgroup_limit_file.exists() and (limit := cgroup_limit_file.read_text().strip()).isdigit():
        total_bytes = min(total_bytes, int(limit))
    return total_bytes // 2

"""Caches the tables that Lark generates as JSON, so start-up needs neither Lark nor pickle."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

_PACKAGE_DIRECTORY = Path(__file__).parent


def load_cached_table[T](file_name: str, table_type: type[T], build_table: Callable[[], T]) -> T:
    """Load the table `file_name`. A wheel contains it; a checkout builds it once, in a writable cache."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "ladle"
    cache_paths = (_PACKAGE_DIRECTORY / "__pycache__" / file_name, user_cache / file_name)
    for path in (_PACKAGE_DIRECTORY / file_name, *cache_paths):
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(path.read_bytes(), type=table_type)
    encoded = msgspec.json.encode(build_table())
    for path in cache_paths:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path = path.with_suffix(f".{os.getpid()}")
            temporary_path.write_bytes(encoded)
            temporary_path.replace(path)
            break
    return msgspec.json.decode(encoded, type=table_type)

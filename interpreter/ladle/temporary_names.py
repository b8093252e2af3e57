"""Random names for temporary files, directories and jobs."""

import os
from pathlib import Path

_HASH_LENGTH = 32


def generate_temporary_name(suffix: str = "") -> str:
    """Return 16 random hexadecimal digits, followed by `suffix`."""
    return os.urandom(8).hex() + suffix


def generate_content_name(content_hash: str) -> str:
    """Return a random name for a file that never changes, from which `get_content_hash` recovers `content_hash`."""
    return f"{content_hash}.{generate_temporary_name()}"


def get_content_hash(path: Path) -> str | None:
    """Return the hash in the name of a stored table or of a snapshot, or None for any other file of the workspace."""
    return path.stem if len(path.stem) == _HASH_LENGTH else None

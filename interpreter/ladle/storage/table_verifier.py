"""Verifies stored tables before they are read."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ladle.storage.background_hashes import BackgroundHashes
from ladle.storage.hashing import FileHashCache, get_stat_signature, hash_private_file, is_timestamp_stable
from ladle.storage.integrity import detect_corruption
from ladle.storage.workspace import Workspace
from ladle.thread_pool import map_in_threads

_MAX_THREADS = 4


class TableVerifier:
    """Hashes a stored file once, and again only if its stat signature changes or may have missed a change."""

    def __init__(self, workspace: Workspace, hashes: FileHashCache) -> None:
        self._workspace = workspace
        # It never reads `hashes`, but fills it for an unchanged rerun.
        self._hash_file = partial(hashes.compute_hash, hash_content=self._hash_content)
        self.background_hashes: BackgroundHashes | None = None
        # By the hash and the stat signature of a file: whether any later write changes that signature.
        self._verified_files: dict[tuple[str, str], bool] = {}

    def detect_corruption(self, file_hash: str) -> str | None:
        """Return `missing` or `damaged` if the stored file does not have `file_hash`, or None if it does."""
        path = self._workspace.get_table_path(file_hash)
        identity = (file_hash, get_stat_signature(path) if path.exists() else "")
        if identity in self._verified_files:
            return None
        is_stable = path.exists() and is_timestamp_stable(path)
        problem = detect_corruption(path, file_hash, self._hash_file)
        if not problem:
            self._verified_files[identity] = is_stable
        return problem

    def find_corrupt_files(self, file_hashes: Iterable[str]) -> dict[str, str]:
        """Map each of `file_hashes` whose file is corrupt to its problem."""
        distinct_hashes = list(dict.fromkeys(file_hashes))
        problems = dict(
            zip(distinct_hashes, map_in_threads(self.detect_corruption, distinct_hashes, _MAX_THREADS), strict=True)
        )
        return {file_hash: problem for file_hash, problem in problems.items() if problem}

    def finalize_transaction(self) -> None:
        self._verified_files = {identity: True for identity, is_stable in self._verified_files.items() if is_stable}
        self.background_hashes = None

    def _hash_content(self, path: Path) -> str:
        return (self.background_hashes and self.background_hashes.take_hash(path)) or hash_private_file(path)

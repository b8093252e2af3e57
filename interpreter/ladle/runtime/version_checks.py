"""Recomputes the versions that are not stored: for `ladle verify`, and once after the migration from format 1."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import suppress

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.runtime.results import ResultManager
from ladle.storage.catalog import Catalog
from ladle.storage.records import Version


def iter_version_problems(catalog: Catalog, results: ResultManager) -> Iterator[str]:
    """Yield a message for each version that cannot be recomputed, or parsed from its CSV file, as it was recorded."""
    messages = set[str]()
    for version in _iter_versions(catalog):
        paths = list(map(catalog.workspace.get_table_path, catalog.list_file_hashes(version.key)))
        is_stored_as_csv = any(path.suffix == ".csv" for path in paths)
        if is_stored_as_csv or not paths or not all(path.exists() for path in paths):
            try:
                _recompute_version(results, version)
            except LadleError as error:
                # A bad stored file has a message of its own, and a bad version's dependents repeat its error.
                if error.code is not ErrorCode.CORRUPT_WORKSPACE and error.cause not in messages:
                    messages.add(error.cause)
                    yield error.cause


def add_missing_checksums(catalog: Catalog, results: ResultManager, write_status: Callable[[str], None]) -> None:
    """Give checksums to the versions that the migration listed, while this release still computes them unchanged.

    A version that fails, or that an interruption leaves out, is tried again when it is read.
    """
    keys = catalog.list_unchecked_keys()
    if not keys:
        return
    with suppress(sqlite3.OperationalError), catalog.workspace.lock():  # The disk may be read-only or full.
        with catalog.workspace.begin_transaction():
            catalog.clear_unchecked_keys()
        write_status(f"Upgrading the workspace: adding checksums to {format_count(len(keys), 'large version')}…")
        for version in _iter_versions(catalog):
            if version.key in keys:
                with suppress(LadleError, OSError):
                    _recompute_version(results, version)


def _recompute_version(results: ResultManager, version: Version) -> None:
    results.get_table(version)
    results.evict_unused(lambda: [version.key])


def _iter_versions(catalog: Catalog) -> Iterator[Version]:
    """Yield one version for each result that a step read or made, oldest first, each with the number of its run."""
    seen_keys = set[str]()
    for run in catalog.list_runs():
        for record in catalog.list_steps(run.number):
            for version in filter(None, (*record.inputs, record.output)):
                if version.key not in seen_keys:
                    seen_keys.add(version.key)
                    yield Version(version.name, version.number, version.key, version.run or run.number)

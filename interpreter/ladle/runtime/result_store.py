"""The persistent side of results: their catalog records and their table files."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ladle.engines.base import Engine
from ladle.engines.csv_tables import open_stored_table
from ladle.errors import ErrorCode, LadleError
from ladle.plan.csv_table import CsvTable
from ladle.plan.operators import MaterializedTable
from ladle.runtime.table_files import TableFile, sync_csv_files, write_parquet_files
from ladle.storage.catalog import Catalog
from ladle.storage.records import Result, Version
from ladle.storage.table_verifier import TableVerifier
from ladle.thread_pool import LazyThreadPool

if TYPE_CHECKING:
    from concurrent.futures import Future


class ResultStore:
    """Reads and writes results by key.

    A table is written on a background thread to the temporary directory. New records and files stay uncommitted
    until `commit`, and each transaction ends with `finalize_transaction`.
    """

    def __init__(self, catalog: Catalog, verifier: TableVerifier) -> None:
        self._verifier = verifier
        self._catalog = catalog
        self._workspace = catalog.workspace
        self._records: dict[str, Result] = {}  # Those read from the catalog, and the uncommitted ones.
        self._writer = LazyThreadPool(1)
        # The rest is the state of the current transaction.
        self.uncommitted_keys: set[str] = set()
        self._writes: dict[str, Future[list[TableFile]]] = {}
        self._csv_tables: list[tuple[str, CsvTable]] = []  # Each reads the files that `_writes` has for its key.
        self._has_opened_uncommitted_file = False

    def find_record(self, key: str) -> Result | None:
        if key not in self._records and (result := self._catalog.find_result(key)):
            self._records[key] = result
        return self._records.get(key)

    def add_record(self, key: str, result: Result) -> None:
        self._records[key] = result
        self.uncommitted_keys.add(key)

    def update_record(self, key: str, result: Result) -> None:
        """Replace the record of `key` in memory. It reaches the catalog only if `key` is uncommitted."""
        self._records[key] = result

    def write_record(self, key: str, result: Result) -> None:
        """Replace the record of the committed result `key` at once, or only in memory on a read-only or full disk."""
        self.update_record(key, result)
        with suppress(sqlite3.OperationalError), self._workspace.begin_transaction():
            self._catalog.add_result(key, result)

    def has_valid_files(self, key: str) -> bool:
        """Return whether the table of `key` is being written, or has stored files that match their hashes."""
        if key in self._writes:
            return True
        file_hashes = self._catalog.list_file_hashes(key)
        return bool(file_hashes) and not self._verifier.find_corrupt_files(file_hashes)

    def write_table(
        self, key: str, table: MaterializedTable, engine: Engine, is_input: bool, fragment_row_counts: Sequence[int]
    ) -> None:
        """Start writing `table` in the background, unless this transaction has written `key` already.

        A CSV-backed input is stored as the files that it reads, which supersedes any earlier write of `key`.
        """
        if is_input and (csv_table := table.source.csv_table):
            self._csv_tables.append((key, csv_table))
            self._writes[key] = self._writer.submit(sync_csv_files, csv_table, self._workspace.temp_directory)
        elif key not in self._writes:
            self._writes[key] = self._writer.submit(write_parquet_files, engine, table, fragment_row_counts, is_input)

    def open_table(self, version: Version, result: Result, engine: Engine) -> MaterializedTable | None:
        """Open the table files of `version`, whose record is `result`. Return None if it has none."""
        if version.key in self._writes:
            files = self._writes[version.key].result()
            paths, suffix = [file.path for file in files], files[0].suffix
            self._has_opened_uncommitted_file = True
        elif file_hashes := self._catalog.list_file_hashes(version.key):
            paths = list(map(self._workspace.get_table_path, file_hashes))
            suffix = paths[0].suffix
            if result.derivation and not paths[0].exists():  # On a full disk, `ladle clean` deletes such a file first.
                return None
            for file_hash, problem in self._verifier.find_corrupt_files(file_hashes).items():
                repair = (
                    "`ladle clean` lets it be computed again." if result.derivation else "Load the same file again."
                )
                cause = f"The stored file of {version} is {problem}: {self._workspace.get_table_path(file_hash)}"
                raise LadleError(cause, f"To mend it: {repair}", code=ErrorCode.CORRUPT_WORKSPACE)
        else:
            return None
        dialect = None
        if suffix == ".csv":  # Another process may have stored it as CSV since `result` was read.
            dialect = result.csv_dialect or (self._catalog.find_result(version.key) or result).csv_dialect
            assert dialect, f"csv_dialect is required to open {paths[0]}"
        return open_stored_table(engine, paths, result.schema, result.row_count, dialect)

    def wait_for_writes(self) -> None:
        for write in self._writes.values():
            write.result()

    def commit(self) -> None:
        """Move the new files into the store and insert the new records. Call it inside the catalog's transaction."""
        self._workspace.tables_directory.mkdir(exist_ok=True)
        for key in self.uncommitted_keys:
            files = self._writes[key].result() if key in self._writes else []
            for file in self._select_temporary_files(files):
                file.path.replace(self._get_stored_path(file))
            self._catalog.add_result(key, self._records[key], [file.hash for file in files])

    def finalize_transaction(self, is_committed: bool) -> bool:
        """End the transaction, deleting its files and records unless `is_committed`.

        Return whether a file that an open table may still read has been moved or deleted.
        """
        has_stale_tables = self._has_opened_uncommitted_file
        if is_committed:
            for key, csv_table in self._csv_tables:  # Every view of the files shares `csv_table`.
                csv_table.paths = tuple(map(self._get_stored_path, self._writes[key].result()))
        else:
            for write in self._writes.values():
                if not write.cancel() and not write.exception():
                    for file in self._select_temporary_files(write.result()):
                        file.path.unlink(missing_ok=True)
            for key in self.uncommitted_keys:
                del self._records[key]
            has_stale_tables |= bool(self._csv_tables)
        self.uncommitted_keys.clear()
        self._writes.clear()
        self._csv_tables.clear()
        self._verifier.finalize_transaction()
        self._has_opened_uncommitted_file = False
        return has_stale_tables

    def clear_records(self) -> None:
        self._records.clear()

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)

    def _get_stored_path(self, file: TableFile) -> Path:
        return self._workspace.tables_directory / f"{file.hash}{file.suffix}"

    def _select_temporary_files(self, files: Sequence[TableFile]) -> list[TableFile]:
        return [file for file in files if file.path.is_relative_to(self._workspace.temp_directory)]

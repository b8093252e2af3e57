"""The transactions that hold a run's writes to databases until the run ends. This module must stay cheap to import."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ladle.io.database.addresses import DatabaseAddress

if TYPE_CHECKING:
    from ladle.io.database.connection import Connection


class BackupWorkspace(Protocol):
    """The part of the workspace that writing a table's backup needs."""

    @property
    def temp_directory(self) -> Path: ...

    def to_stored_path(self, path: Path) -> str: ...


class PendingBackup(NamedTuple):
    """A temporary file with the rows that a save replaces."""

    label: str  # Names the table and its database.
    path: Path


def open_connection(address: DatabaseAddress, for_writing: bool) -> Connection:
    if address.path is not None:
        from ladle.io.database.sqlite import SqliteConnection

        return SqliteConnection(address, for_writing)
    from ladle.io.database.postgres import PostgresConnection

    return PostgresConnection(address, for_writing)


class DatabaseTransaction:
    """An open write transaction. A rollback also removes the SQLite file and directories that it created."""

    def __init__(self, address: DatabaseAddress) -> None:
        self.address = address
        self.is_committed = False
        self.rewritten_tables: set[str] = set()  # The quoted names of the tables that it created or emptied.
        path = address.path
        self._created_paths = [entry for entry in (path, *path.parents) if not entry.exists()] if path else []
        self._is_open = False
        try:
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self.connection = open_connection(address, for_writing=True)
        except BaseException:
            self._remove_created_paths()
            raise
        self._is_open = True

    def commit(self) -> None:
        self.connection.execute("COMMIT")
        self.is_committed = True
        self._created_paths = []
        self._close()

    def rollback(self) -> None:
        """Close the connection, which discards all uncommitted changes."""
        self._close()
        self._remove_created_paths()

    def _close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.connection.close()

    def _remove_created_paths(self) -> None:
        for path in self._created_paths:
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                elif not path.stat().st_size:  # A non-empty file has been written by another program meanwhile.
                    path.unlink()
        self._created_paths = []


class DatabaseTransactions:
    """The write transactions of one run, one for each database. It is true if there is any.

    Attributes:
        backups: The rows to back up before the commit.
        checksums: The checksum of each table that holds only rows that Ladle wrote, by `DatabaseAddress.get_table_key`.
    """

    def __init__(self, workspace: BackupWorkspace, find_stored_checksum: Callable[[str], str | None]) -> None:
        self.workspace = workspace
        self.backups: list[PendingBackup] = []
        self.checksums: dict[str, str] = {}
        self._find_stored_checksum = find_stored_checksum
        self._transactions: dict[str, DatabaseTransaction] = {}
        self._deferred_writes: dict[str, list[Callable[[], object]]] = {}

    def __bool__(self) -> bool:
        return bool(self._transactions)

    def open(self, address: DatabaseAddress) -> DatabaseTransaction:
        """Return the transaction of `address`, beginning it if necessary."""
        if address.key not in self._transactions:
            self._transactions[address.key] = DatabaseTransaction(address)
        return self._transactions[address.key]

    def find(self, address: DatabaseAddress) -> DatabaseTransaction | None:
        """Execute the deferred writes to `address`, and return its transaction if it has one."""
        for write in self._deferred_writes.pop(address.key, ()):
            write()
        return self._transactions.get(address.key)

    def defer_write(self, address: DatabaseAddress, write: Callable[[], object]) -> None:
        """Call `write` only if a later step reads from `address`."""
        self._deferred_writes.setdefault(address.key, []).append(write)

    def find_checksum(self, table_key: str) -> str | None:
        """Return the checksum that the table had when it last held only rows that Ladle wrote."""
        return self.checksums.get(table_key) or self._find_stored_checksum(table_key)

    def list_committed_labels(self) -> list[str]:
        return [transaction.address.label for transaction in self._transactions.values() if transaction.is_committed]

    def commit(self) -> None:
        """Commit in the order of the saves, once the deferred constraints of every database hold."""
        for transaction in self._transactions.values():
            transaction.connection.check_deferred_constraints()
        for transaction in self._transactions.values():
            transaction.commit()

    def rollback(self) -> None:
        """Discard everything that is not committed."""
        for transaction in reversed(self._transactions.values()):
            transaction.rollback()
        for backup in self.backups:
            backup.path.unlink(missing_ok=True)
        self._transactions, self.backups, self.checksums = {}, [], {}

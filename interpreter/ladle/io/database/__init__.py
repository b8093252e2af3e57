"""SQLite and PostgreSQL access through ADBC. The drivers and Polars are imported only when a database is opened."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ladle.io.database.addresses import get_database_label, resolve_address, resolve_sqlite_path
from ladle.io.database.transaction import DatabaseTransactions, open_connection
from ladle_grammar.ast import LoadFromDatabase

if TYPE_CHECKING:
    from ladle.engines.base import Engine
    from ladle.io.fragments import LoadResult

__all__ = ["DatabaseTransactions", "get_database_label", "load_from_database", "resolve_address", "resolve_sqlite_path"]


def load_from_database(
    step: LoadFromDatabase, directory: Path, engine: Engine, transactions: DatabaseTransactions
) -> LoadResult:
    """Load the table or query of `step`. A database in `transactions` is read through its open transaction.

    A run therefore sees its own uncommitted saves. A SQLite path is relative to `directory`.
    """
    from ladle.io.database.reader import load_table_or_query

    address = resolve_address(step.database, directory)
    if transaction := transactions.find(address):
        return load_table_or_query(transaction.connection, step, engine)
    with closing(open_connection(address, for_writing=False)) as connection:
        return load_table_or_query(connection, step, engine)

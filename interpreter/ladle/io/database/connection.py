"""The abstract database connection, and the SQL helpers that SQLite and PostgreSQL share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import ClassVar, NamedTuple

import polars as pl
from adbc_driver_manager import AdbcConnection, AdbcDatabase, AdbcStatement, AdbcStatusCode, Error

from ladle.errors import ErrorCode, LadleError
from ladle.io.database.addresses import DatabaseAddress
from ladle.io.literals import TypedColumn

_DRIVER_BOILERPLATE = re.compile(
    r"^[A-Z_]+: |\[(SQLite|libpq)\] |([Ff]ailed|[Cc]ould not) [^:]*: |Execution error \[\w+\]: |got external error: "
    r"|(ERROR|FATAL|DETAIL): +|\.? SQLSTATE: \w+|\s*\b(?i:query)( was)?:.*",
    re.DOTALL,
)


class TableColumn(NamedTuple):
    """A column of a database table."""

    name: str
    declared_type: str
    has_default: bool = False  # True also for an auto-increment or generated column.
    is_generated: bool = False


class ResultColumn(NamedTuple):
    """A column of a query result. `is_untyped` marks text whose type is still to be inferred."""

    name: str
    column: TypedColumn
    is_untyped: bool = False


class Connection(ABC):
    """An open database connection, always inside a transaction. Every `table` parameter is a quoted SQL name."""

    batch_options: ClassVar[dict[str, str]] = {}  # The ADBC statement options for a large result.

    def __init__(self, address: DatabaseAddress, open_database: Callable[[], AdbcDatabase]) -> None:
        self.address = address
        with self._translate_errors(f"The database {address.label} cannot be opened"):
            self._database = open_database()
            self._connection = AdbcConnection(self._database)

    @abstractmethod
    def list_tables(self) -> dict[str, str]:
        """Map each name by which a table or view can be referenced to its quoted SQL name."""

    @abstractmethod
    def list_columns(self, table: str) -> list[TableColumn]:
        """Return the columns of `table`, in order."""

    @abstractmethod
    def read_query(self, query: str) -> list[ResultColumn]:
        """Execute `query` without letting it modify the database, and return its columns."""

    def read_table(self, table: str) -> list[ResultColumn]:
        return self.read_query(f"SELECT * FROM {table}")

    @abstractmethod
    def is_view(self, table: str) -> bool: ...

    @abstractmethod
    def check_deferred_constraints(self) -> None:
        """Raise the constraint violations that would otherwise fail the commit."""

    def quote_new_table(self, name: str) -> str:
        """Return the quoted SQL name under which to create the table `name`."""
        return quote_sql_identifier(name)

    def execute(self, sql: str = "", values: pl.DataFrame | None = None, **options: str) -> int:
        """Execute `sql`, or the ADBC operation that `options` describe, and return the number of affected rows.

        The rows of `values` are the parameters.
        """
        with self._open_statement() as statement:
            if options:
                statement.set_options(**options)
            else:
                statement.set_sql_query(sql)
            if values is not None:
                statement.bind_stream(values)
            return int(statement.execute_update())

    def fetch(self, sql: str, **options: str) -> pl.DataFrame:
        with self._open_statement() as statement:
            statement.set_options(**options)
            statement.set_sql_query(sql)
            return pl.DataFrame(statement.execute_query()[0])

    def iter_batches(self, sql: str) -> Iterator[pl.DataFrame]:
        """Yield the result of `sql` in batches. No other statement may run until the last one is read."""
        import pyarrow as pa

        with self._open_statement() as statement:
            statement.set_options(**self.batch_options)
            statement.set_sql_query(sql)
            with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
                try:
                    yield from map(pl.DataFrame, reader)
                except (OSError, pa.ArrowException) as error:  # PyArrow's wrappers of the driver's error.
                    raise Error(str(error), status_code=AdbcStatusCode.IO) from None

    @contextmanager
    def use_savepoint(self, keep: bool) -> Iterator[None]:
        """Run the block in a savepoint, which is rolled back if the block raises or `keep` is false."""
        self.execute("SAVEPOINT ladle")
        try:
            yield
        except BaseException:
            with suppress(LadleError):  # Report the original error, which is more informative.
                self.execute("ROLLBACK TO SAVEPOINT ladle")
            raise
        if not keep:
            self.execute("ROLLBACK TO SAVEPOINT ladle")
        self.execute("RELEASE SAVEPOINT ladle")

    def begin(self, sql: str) -> None:
        """Start the transaction with `sql`, and close the connection if that fails."""
        try:
            self.execute(sql)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(Error):
            self._connection.close()
            self._database.close()

    @contextmanager
    def _open_statement(self) -> Iterator[AdbcStatement]:
        with self._translate_errors(), AdbcStatement(self._connection) as statement:
            yield statement

    @contextmanager
    def _translate_errors(self, prefix: str = "") -> Iterator[None]:
        """Convert driver errors to `LadleError`, without the password. The message starts with `prefix`, if given."""
        try:
            yield
        except (Error, pl.exceptions.ComputeError) as error:  # Polars raises ComputeError while streaming rows.
            message = _DRIVER_BOILERPLATE.sub("", self.address.redact_password(str(error)))
            first, *rest = [line.strip() for line in message.strip().splitlines()] or [type(error).__name__]
            hints = [line for line in rest if not line.startswith(("LINE ", "^", "CONTEXT", "HINT"))]
            prefix = prefix or f"The database {self.address.label} says"
            raise LadleError(f"{prefix}: {first.rstrip('.')}.", *hints[:3], code=ErrorCode.DATABASE) from None


def quote_sql_identifier(name: str) -> str:
    if "\0" in name:
        raise LadleError(
            f"The name {name} contains a NUL character, which a database cannot store.",
            "Rename it first.",
            code=ErrorCode.INVALID_VALUE,
        )
    return '"' + name.replace('"', '""') + '"'


def quote_sql_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"

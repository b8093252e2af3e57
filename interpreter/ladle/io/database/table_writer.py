"""The operations that modify one database table. `sqlite_writer` and `postgres_writer` implement them."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.io.database.connection import Connection, TableColumn, quote_sql_identifier
from ladle.plan.operators import MaterializedTable, Plan, select_columns
from ladle.plan.types import DataType, Schema

type ColumnMapping = dict[str, TableColumn]  # The table's column for each column of the rows.

_MAX_UNSTREAMED_ROWS = 500_000  # Streaming imports PyArrow, which is slow.


class OutputRows(NamedTuple):
    """The rows to save. In `plan`, 64-bit integers, floats and booleans are native, and all other values are text."""

    schema: Schema
    plan: Plan
    engine: Engine
    row_count: int
    is_dump: bool = False  # Whether the values are text in the encoding of `TableWriter.iter_dump`.

    @classmethod
    def from_dump(cls, table: MaterializedTable, engine: Engine) -> OutputRows:
        return cls(table.schema, table, engine, table.row_count, is_dump=True)

    def iter_batches(self, columns: Iterable[pl.Expr]) -> Iterator[pl.DataFrame]:
        """Yield the non-empty batches of rows, projected to `columns`."""
        expressions = list(columns)
        return (batch.select(expressions) for batch in self.engine.iter_batches(self.plan) if batch.height)

    def find_first(self, name: str, condition: pl.Expr) -> object:
        """Return the first value of column `name` that meets `condition`, or None."""
        matches = (batch.filter(condition) for batch in self.engine.iter_batches(select_columns(self.plan, [name])))
        return next((rows[0, 0] for rows in matches if rows.height), None)

    def has_nulls(self, name: str) -> bool:
        return any(batch.null_count().item() for batch in self.engine.iter_batches(select_columns(self.plan, [name])))


class TableWriter[C: Connection](ABC):
    """Modifies `table`, a quoted SQL name, within the transaction of `connection`. Messages call it `label`."""

    def __init__(self, connection: C, table: str, label: str) -> None:
        self.connection = connection
        self.table = table
        self.label = label

    @abstractmethod
    def choose_column_type(self, name: str, type_: DataType, rows: OutputRows) -> str:
        """Return the SQL type of a new column that holds the values of column `name` in `rows`."""

    @abstractmethod
    def add_rows(self, columns: ColumnMapping, rows: OutputRows, should_check_values: bool = True) -> None:
        """Insert all of `rows`, or raise. `should_check_values` rejects a value that its column would change."""

    @abstractmethod
    def replace_rows(self, columns: ColumnMapping, rows: OutputRows) -> None:
        """Make `rows` the table's only rows. Raise if that would change or orphan a row of another table."""

    @abstractmethod
    def drop_table(self) -> None:
        """Drop the table, unless another table refers to it."""

    @abstractmethod
    def lock_table(self) -> None:
        """Block other writers until the transaction ends."""

    @abstractmethod
    def compute_checksum(self) -> str:
        """Return a hash of the table's rows that does not depend on their order."""

    @abstractmethod
    def list_definition_statements(self) -> list[str]:
        """Return the SQL that creates the table, followed by that of its indexes and triggers if it is available."""

    @abstractmethod
    def build_dump_expression(self, name: str) -> str:
        """Return the SQL that encodes the column with the quoted `name` as text, without loss."""

    def compute_rewritten_checksum(self, columns: ColumnMapping, rows: OutputRows) -> str:
        """Return `compute_checksum` for a table whose only rows are `rows`, just written to `columns`."""
        return self.compute_checksum()

    def build_create_statement(self, columns: Iterable[TableColumn]) -> str:
        definitions = ", ".join(f"{quote_sql_identifier(column.name)} {column.declared_type}" for column in columns)
        return f"CREATE TABLE {self.table} ({definitions})"

    def count_rows(self) -> int:
        return int(self.connection.fetch(f"SELECT count(*) FROM {self.table}").item())

    def iter_dump(self) -> Generator[pl.DataFrame]:
        """Yield all rows in batches, with each column encoded by `build_dump_expression`."""
        names = {f"c{index}": column.name for index, column in enumerate(self.connection.list_columns(self.table))}
        values = (f"{self.build_dump_expression(quote_sql_identifier(name))} AS {c}" for c, name in names.items())
        for batch in self.iter_values(values):
            yield batch.cast(pl.String).rename(names)

    def iter_values(self, expressions: Iterable[str]) -> Generator[pl.DataFrame]:
        """Yield the values of the SQL `expressions` for all rows, in batches."""
        sql = f"SELECT {', '.join(expressions)} FROM {self.table}"
        if self.count_rows() <= _MAX_UNSTREAMED_ROWS:
            yield self.connection.fetch(sql, **self.connection.batch_options)
        else:
            yield from self.connection.iter_batches(sql)

    def delete_all_rows(self) -> None:
        row_count = self.count_rows()
        if self.connection.execute(f"DELETE FROM {self.table}") > row_count or self.count_rows():
            raise self.build_incomplete_delete_error()

    def build_incomplete_delete_error(self) -> LadleError:
        return LadleError(
            f"The rows of the table {self.label} cannot be replaced: a trigger, rule or policy changes which "
            "rows are deleted.",
            "Save to another table.",
            code=ErrorCode.DATABASE,
        )

    def check_stored_count(self, stored_count: int, rows: OutputRows) -> None:
        """Raise if the table gained fewer rows than `rows` has."""
        if stored_count < rows.row_count:
            raise LadleError(
                f"The table {self.label} would ignore or overwrite "
                f"{format_count(rows.row_count - stored_count, 'row')}, of {rows.row_count:,} saved.",
                "A repeated key, a conflict clause or a trigger causes that. Drop those rows first.",
                code=ErrorCode.DUPLICATE_KEY,
            )

    def build_orphan_error(self, child_label: str, names: Sequence[str], key: str) -> LadleError:
        return LadleError(
            f"The table {child_label} refers to the row of {self.label} with {format_list(names)} {key}, "
            "and the dataset has no such row.",
            f"Keep that row and its key in the dataset, or first remove the rows of {child_label} that refer to it.",
            code=ErrorCode.DATABASE,
        )

    def build_cascade_error(self, other_label: str) -> LadleError:
        return LadleError(
            f"Replacing the rows of {self.label} would make a trigger or rule delete rows of the table {other_label}.",
            "Save to another table, or use `adding to it`.",
            code=ErrorCode.DATABASE,
        )

    def build_referenced_error(self, child_label: str) -> LadleError:
        return LadleError(
            f"The table {self.label} cannot be recreated: a foreign key of the table {child_label} refers to it.",
            "Give the dataset the table's columns and use `replacing it`, or save to another table.",
            code=ErrorCode.DATABASE,
        )


def build_lossy_insert_error(name: str, column: TableColumn, value: object) -> LadleError:
    return LadleError(
        f"The table's column {column.name} is {column.declared_type or 'untyped'}, "
        f'which would change the value "{value}" of {name}.',
        "Convert or round the column first.",
        code=ErrorCode.PRECISION_LOSS,
    )


def join_column_names(names: Iterable[str], prefix: str = "") -> str:
    """Return `names` as a SQL list, each quoted and preceded by `prefix`."""
    return ", ".join(prefix + quote_sql_identifier(name) for name in names)

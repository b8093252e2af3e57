"""`Save` to a database table: create, append, replace or recreate. Also restores a table from its backup."""

from pathlib import Path
from typing import Any

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.database.addresses import DatabaseAddress
from ladle.io.database.connection import Connection, TableColumn
from ladle.io.database.postgres import PostgresConnection
from ladle.io.database.postgres_writer import PostgresTableWriter
from ladle.io.database.sqlite import SqliteConnection
from ladle.io.database.sqlite_writer import SqliteTableWriter
from ladle.io.database.table_backup import TableBackupInfo, read_backup_info, read_backup_rows, write_table_backup
from ladle.io.database.table_writer import ColumnMapping, OutputRows, TableWriter
from ladle.io.database.transaction import DatabaseTransactions, PendingBackup
from ladle.notes import Note, NoteKind
from ladle.plan.casting import cast_to
from ladle.plan.expressions import Expr, make_column_refs
from ladle.plan.names import find_name, quote_identifier
from ladle.plan.operators import MaterializedTable, Project
from ladle.plan.types import Schema, TypeKind, make_decimal_type
from ladle.plan.value_formatting import format_as_text
from ladle.temporary_names import generate_temporary_name
from ladle_grammar.ast import SaveToDatabase

_MAX_LISTED_NAMES = 10
# An append to a larger table does not scan it to update its checksum, so the next replacement backs it up.
_MAX_APPEND_CHECKSUM_ROWS = 100_000
_DEFINITION_ERROR_CODES = (ErrorCode.SCHEMA_MISMATCH, ErrorCode.PRECISION_LOSS, ErrorCode.TYPE_MISMATCH)


class TargetTable:
    """The table `name` in the database at `address`, which need not exist. Opens that database's transaction."""

    def __init__(self, transactions: DatabaseTransactions, address: DatabaseAddress, name: str) -> None:
        self._transactions = transactions
        self._transaction = transactions.open(address)
        self._address = address
        self._connection = self._transaction.connection
        tables = self._connection.list_tables()
        existing_name = find_name(name, tables)
        self.exists = existing_name is not None
        self._name = str(name if existing_name is None else existing_name)
        self._table = tables[self._name] if self.exists else self._connection.quote_new_table(name)
        self._writer = _create_writer(self._connection, self._table, quote_identifier(self._name))
        self._key = address.get_table_key(self._table)

    @property
    def has_earlier_rows(self) -> bool:
        """Whether the table exists, and this transaction has neither created nor emptied it."""
        return self.exists and self._table not in self._transaction.rewritten_tables

    def save(self, step: SaveToDatabase, table: MaterializedTable, engine: Engine) -> list[Note]:
        """Write `table` as `step.existing` says, and return notes. The caller commits."""
        transfer_values = {name: _to_transfer_value(value) for name, value in make_column_refs(table.schema).items()}
        rows = OutputRows(table.schema, Project(table, transfer_values), engine, table.row_count)
        if self.exists and step.existing != "add":
            self._reject_view()
        if self.exists and step.existing == "refuse":
            raise LadleError(
                f"The database {self._address.label} already has a table {self._writer.label}.",
                "Add `replacing it` or `adding to it`.",
                code=ErrorCode.OUTPUT_CONFLICT,
                at=step.table,
            )
        with self._connection.use_savepoint(keep=True):
            if not self.exists or step.existing == "recreate":
                self._create(rows)
                return _describe_lost_types(rows.schema)
            columns = self._connection.list_columns(self._table)
            try:
                mapping = _match_columns(
                    rows.schema, columns, self._writer.label, allows_defaults=step.existing == "add"
                )
                (self._append if step.existing == "add" else self._replace)(mapping, rows)
            except LadleError as error:
                if error.code in _DEFINITION_ERROR_CODES:
                    error.hints += (
                        "Or end the step in `recreating it`, which drops the table with its rows, keys and indexes.",
                    )
                raise
        return _describe_lost_types(rows.schema) + _describe_filled_columns(columns, mapping)

    def restore(self, backup_path: Path, engine: Engine) -> None:
        """Replace the rows with those of the backup. A table that has other columns now is created as it was."""
        rows = OutputRows.from_dump(read_backup_rows(backup_path), engine)
        info = read_backup_info(backup_path)
        create_statement, *other_statements = info.definition
        if self.exists:
            self._reject_view()
            self._back_up_foreign_rows()
            if self._can_keep_definition(list(rows.schema), create_statement):
                self._writer.replace_rows(self._match_dump_columns(rows), rows)
                return
            self._writer.drop_table()
        self._connection.execute(create_statement)
        self._writer.add_rows(self._match_dump_columns(rows), rows, should_check_values=False)
        for statement in other_statements:
            self._connection.execute(statement)

    def _can_keep_definition(self, names: list[str], create_statement: str) -> bool:
        """Return whether the table has the backup's definition, or has since only gained columns."""
        if self._writer.list_definition_statements()[0] == create_statement:
            return True
        columns = self._connection.list_columns(self._table)
        return len(columns) > len(names) and [column.name for column in columns[: len(names)]] == names

    def _match_dump_columns(self, rows: OutputRows) -> ColumnMapping:
        columns = self._connection.list_columns(self._table)
        return {column.name: column for column in columns if column.name in rows.schema and not column.is_generated}

    def _reject_view(self) -> None:
        if self._connection.is_view(self._table):
            cause = f"In the database {self._address.label}, {self._writer.label} is a view, not a table."
            raise LadleError(
                cause,
                "Save under another name.",
                code=ErrorCode.OUTPUT_CONFLICT,
            )

    def _create(self, rows: OutputRows) -> None:
        writer = self._writer
        mapping = {
            name: TableColumn(name, writer.choose_column_type(name, type_, rows)) for name, type_ in rows.schema.items()
        }
        if self.exists:
            self._back_up_foreign_rows()
            writer.drop_table()
        self._connection.execute(writer.build_create_statement(mapping.values()))
        writer.add_rows(mapping, rows, should_check_values=False)
        self._record_rewrite(mapping, rows)

    def _replace(self, mapping: ColumnMapping, rows: OutputRows) -> None:
        self._back_up_foreign_rows()
        self._writer.replace_rows(mapping, rows)
        self._record_rewrite(mapping, rows)

    def _append(self, mapping: ColumnMapping, rows: OutputRows) -> None:
        stored_checksum = self._transactions.find_checksum(self._key)
        old_count = int(stored_checksum.partition(":")[0]) if stored_checksum else 0
        is_small = old_count + rows.row_count <= _MAX_APPEND_CHECKSUM_ROWS
        had_only_own_rows = is_small and self._has_only_own_rows()
        self._writer.add_rows(mapping, rows)
        if had_only_own_rows and self._writer.count_rows() == old_count + rows.row_count:
            self._transactions.checksums[self._key] = self._compute_checksum()

    def _record_rewrite(self, mapping: ColumnMapping, rows: OutputRows) -> None:
        self._transaction.rewritten_tables.add(self._table)
        checksum = self._writer.compute_rewritten_checksum(mapping, rows)
        self._transactions.checksums[self._key] = f"{self._writer.count_rows()}:{checksum}"

    def _compute_checksum(self) -> str:
        return f"{self._writer.count_rows()}:{self._writer.compute_checksum()}"

    def _has_only_own_rows(self) -> bool:
        """Return whether the table is as Ladle last left it. The row count is compared first, since it is cheaper."""
        checksum = self._transactions.find_checksum(self._key)
        return (
            checksum is not None
            and checksum.startswith(f"{self._writer.count_rows()}:")
            and checksum == self._compute_checksum()
        )

    def _back_up_foreign_rows(self) -> None:
        """Lock the table, and back up all of its rows if Ladle did not write every one of them."""
        self._writer.lock_table()
        if self._has_only_own_rows() or not self._writer.count_rows():
            return
        address, definition = self._address, self._writer.list_definition_statements()
        workspace = self._transactions.workspace
        database = workspace.to_stored_path(address.path) if address.path else address.identity
        info = TableBackupInfo(self._name, database, address.environment_variable, address.path is not None, definition)
        path = workspace.temp_directory / generate_temporary_name(".parquet")
        write_table_backup(self._writer, info, path)
        self._transactions.backups.append(PendingBackup(f"the table {self._writer.label} in {address.label}", path))


def _create_writer(connection: Connection, table: str, label: str) -> TableWriter[Any]:
    if isinstance(connection, SqliteConnection):
        return SqliteTableWriter(connection, table, label)
    assert isinstance(connection, PostgresConnection)
    return PostgresTableWriter(connection, table, label)


def _to_transfer_value(value: Expr) -> Expr:
    """Return `value` as it is sent to the driver: 64-bit integers, floats and booleans natively, the rest as text."""
    type_ = value.type
    if type_.is_int64 or type_.kind in (TypeKind.FLOAT, TypeKind.BOOLEAN):
        return value
    if type_.kind in (TypeKind.MONEY, TypeKind.PERCENT):
        min_decimals = type_.number_format.min_decimals if type_.kind is TypeKind.MONEY else 0
        value = cast_to(value, make_decimal_type(type_.digits, type_.scale, min_decimals))
    return format_as_text(value)


def _match_columns(schema: Schema, columns: list[TableColumn], label: str, allows_defaults: bool) -> ColumnMapping:
    """Map each name in `schema` to its column in `columns`, except generated ones.

    A column that `schema` lacks must be generated or, if `allows_defaults` is true, have a default. A replacement does
    not allow defaults, because it would reset that column's values without the user naming it.
    """
    by_name = {column.name: column for column in columns}
    matched = {name: by_name[match] for name in schema if (match := find_name(name, by_name)) is not None}
    used = set(matched.values())
    extra = [name for name in schema if name not in matched]
    optional = {column for column in columns if column.is_generated or (allows_defaults and column.has_default)}
    unfilled = [column.name for column in columns if column not in used | optional]
    if not (extra or unfilled) and len(used) == len(matched):
        return {name: column for name, column in matched.items() if not column.is_generated}
    differences = [
        f"The {side} lacks {format_list(map(quote_identifier, names), max_items=_MAX_LISTED_NAMES)}."
        for side, names in (("table", extra), ("dataset", unfilled))
        if names
    ]
    raise LadleError(
        f"The dataset's columns differ from those of the table {label}.",
        *differences,
        "Rename, drop or create columns first.",
        code=ErrorCode.SCHEMA_MISMATCH,
    )


def _describe_filled_columns(columns: list[TableColumn], mapping: ColumnMapping) -> list[Note]:
    if names := [quote_identifier(column.name) for column in columns if column not in mapping.values()]:
        name_list = format_list(names, max_items=_MAX_LISTED_NAMES)
        return [Note(NoteKind.OUTPUT, f"The database filled in {name_list}, by default or by formula.")]
    return []


def _describe_lost_types(schema: Schema) -> list[Note]:
    names = [
        quote_identifier(name) for name, type_ in schema.items() if type_.kind in (TypeKind.MONEY, TypeKind.PERCENT)
    ]
    if not names:
        return []
    name_list = format_list(names, max_items=_MAX_LISTED_NAMES)
    return [Note(NoteKind.TYPE_CHANGED, f"Saved {name_list} as plain numbers: a table has no money or percent type.")]

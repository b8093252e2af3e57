"""The SQLite connection. SQLite is dynamically typed: a cell can have any storage class, in any column."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from sqlite3 import complete_statement
from typing import ClassVar, override

import adbc_driver_sqlite
import polars as pl

from ladle.errors import ErrorCode, LadleError
from ladle.io import literals
from ladle.io.database.addresses import DatabaseAddress, build_sqlite_uri
from ladle.io.database.connection import (
    Connection,
    ResultColumn,
    TableColumn,
    quote_sql_identifier,
    quote_sql_string,
)
from ladle.io.dtype_mapping import convert_column
from ladle.io.literals import TypedColumn
from ladle.plan import types
from ladle.plan.names import quote_identifier
from ladle.plan.types import MAX_DIGITS, DataType, TypeKind

_BUSY_TIMEOUT_MS = 5000
_QUERY_VIEW = '"~query"'
_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?$"
_ISO_DATE = r"^\d{4}-\d\d-\d\d([ T]\d\d:|$)"
_NATIVE_DTYPES = {"INTEGER": pl.Int64, "REAL": pl.Float64, "TEXT": pl.String}
SQL_TYPES = {
    TypeKind.NONE: "",
    TypeKind.TEXT: "TEXT",
    TypeKind.FLOAT: "REAL",
    TypeKind.BOOLEAN: "BOOLEAN",
    TypeKind.DATE: "DATE",
    TypeKind.DATETIME: "DATETIME",
    TypeKind.TIME: "TIME",
}


class SqliteConnection(Connection):
    batch_options: ClassVar[dict[str, str]] = {"adbc.sqlite.query.batch_rows": "65536"}

    def __init__(self, address: DatabaseAddress, for_writing: bool) -> None:
        assert address.path is not None
        if address.path.is_dir():
            raise LadleError(f"{address.label} is a folder, not a database.", code=ErrorCode.INVALID_PATH)
        if not (for_writing or address.path.exists()):
            raise LadleError(
                f"There is no database {address.label}.",
                "Check the name, and the folder it is in.",
                code=ErrorCode.FILE_NOT_FOUND,
            )
        _check_permission(address.path, address.label, for_writing)
        uri = f"{build_sqlite_uri(address.path)}?mode={'rwc' if for_writing else 'ro'}"
        super().__init__(address, lambda: adbc_driver_sqlite.connect(uri))
        self.fetch(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_MS}")
        self.execute("PRAGMA foreign_keys = OFF")  # See `sqlite_writer`.
        self.begin("BEGIN IMMEDIATE" if for_writing else "BEGIN")

    @override
    def list_tables(self) -> dict[str, str]:
        names = self.fetch(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        )
        return {name: quote_sql_identifier(name) for name in names.to_series()}

    @override
    def list_columns(self, table: str) -> list[TableColumn]:
        result = self.fetch(
            "SELECT name, upper(type), dflt_value NOT NULL OR hidden OR (pk AND upper(type) = 'INTEGER'), hidden "
            f"FROM pragma_table_xinfo({convert_identifier_to_string(table)}) WHERE hidden <> 1"
        )
        return [
            TableColumn(name, declared_type, bool(has_default), bool(is_generated))
            for name, declared_type, has_default, is_generated in result.rows()
        ]

    @override
    def is_view(self, table: str) -> bool:
        return (
            self.fetch(
                f"SELECT 1 FROM sqlite_master WHERE type = 'view' AND name = {convert_identifier_to_string(table)}"
            ).height
            > 0
        )

    @override
    def read_table(self, table: str) -> list[ResultColumn]:
        return self._read_through_view(f"SELECT * FROM {table}", is_table=not self.is_view(table))

    @override
    def read_query(self, query: str) -> list[ResultColumn]:
        if any(complete_statement(query[: semicolon.end()]) for semicolon in re.finditer(";", query)):
            raise LadleError(
                "A query is one statement, and this has more.",
                "Load each query in a step of its own.",
                code=ErrorCode.INVALID_ARGUMENT,
            )
        return self._read_through_view(query, is_table=False)

    def _read_through_view(self, query: str, is_table: bool) -> list[ResultColumn]:
        with self.use_savepoint(keep=False):
            # Only a SELECT can define a view, and a view exposes the declared types of its columns.
            self.execute(f"CREATE TEMP VIEW {_QUERY_VIEW} AS\n{query}\n")
            columns = self.list_columns(_QUERY_VIEW)
            results = self._try_native_read(columns) if is_table else None
            if results is None:
                results = self._fetch_columns(columns, native=())
        names = [column.name for column in columns]
        if any(re.fullmatch(r"column\d+", name) for name in names):  # A view's name for a column `true` or `false`.
            names = self._fetch_column_names(query)
        return [
            ResultColumn(_strip_duplicate_suffix(name, names), values, is_untyped)
            for name, (values, is_untyped) in zip(names, results, strict=True)
        ]

    def _fetch_column_names(self, query: str) -> list[str]:
        import pyarrow as pa

        with self._open_statement() as statement:
            statement.set_options(**dict.fromkeys(self.batch_options, "1"))
            statement.set_sql_query(query)
            with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
                return list(reader.schema.names)

    def _try_native_read(self, columns: list[TableColumn]) -> list[tuple[TypedColumn, bool]] | None:
        """Read INTEGER, REAL and TEXT columns untagged, which is much faster. Return None if one has mixed storage
        classes.
        """
        native = {
            column
            for column in columns
            if get_affinity(column.declared_type) in _NATIVE_DTYPES
            and not re.search("BOOL|DECIMAL|DATE|TIME", column.declared_type)
        }
        with suppress(LadleError):
            return self._fetch_columns(columns, native)
        return None

    def _fetch_columns(
        self, columns: list[TableColumn], native: Collection[TableColumn]
    ) -> list[tuple[TypedColumn, bool]]:
        """Fetch `columns` from the view, tagging the values of all but those in `native`.

        Return each column's values, and whether it is text whose type is still to be inferred.
        """
        values = (
            quote_sql_identifier(column.name)
            if column in native
            else build_tagged_expression(quote_sql_identifier(column.name))
            for column in columns
        )
        cells = ", ".join(f"{value} AS c{index}" for index, value in enumerate(values))
        frame = self.fetch(f"SELECT {cells} FROM {_QUERY_VIEW}", **self.batch_options)
        return [
            (_convert_native_column if column in native else _convert_tagged_column)(
                self._validate_utf8(cells, column), column.declared_type
            )
            for column, cells in zip(columns, frame, strict=True)
        ]

    def _validate_utf8(self, cells: pl.Series, column: TableColumn) -> pl.Series:
        """Return `cells` if they are valid UTF-8. Neither SQLite nor the driver validates text."""
        try:
            return cells.cast(pl.Binary).cast(pl.String) if cells.dtype == pl.String else cells
        except pl.exceptions.PolarsError:
            raise LadleError(
                f"The column {quote_identifier(column.name)} in {self.address.label} has text that is not UTF-8.",
                f"Load a query that leaves it out, or that takes hex({quote_sql_identifier(column.name)}).",
                code=ErrorCode.INVALID_ENCODING,
            ) from None

    @override
    def check_deferred_constraints(self) -> None:
        """Only foreign keys can be deferred, and `SqliteTableWriter` has checked them."""


def _check_permission(path: Path, label: str, for_writing: bool) -> None:
    """Check access in advance, since the driver reports a denial as out of memory.

    Writing also needs access to the directory, for the journal.
    """
    if path.exists() and not os.access(path, os.R_OK):
        raise LadleError(f"You have no permission to read {label}.", code=ErrorCode.PERMISSION_DENIED)
    if for_writing and not all(os.access(entry, os.W_OK) for entry in (path, path.parent) if entry.exists()):
        raise LadleError(
            f"You have no permission to write to {label}, or in its folder.", code=ErrorCode.PERMISSION_DENIED
        )


def convert_identifier_to_string(table: str) -> str:
    """Convert the quoted identifier `table` to a SQL string literal."""
    return quote_sql_string(table[1:-1].replace('""', '"'))


def build_tagged_expression(name: str) -> str:
    """Return SQL for column `name` as text, prefixed with `'` for text and `X` for a blob.

    The driver requires a single type per column.
    """
    return f"CASE typeof({name}) WHEN 'text' THEN '''' || {name} WHEN 'null' THEN '' ELSE quote({name}) END"


def _strip_duplicate_suffix(name: str, names: list[str]) -> str:
    """Undo a view's renaming of a duplicate column: the second `id` becomes `id:1`."""
    base_name = re.sub(r":\d+$", "", name)
    return base_name if base_name in names else name


def get_affinity(declared_type: str) -> str:
    """Return the type affinity of `declared_type` by SQLite's rules, with the empty string for BLOB affinity."""
    for affinity, pattern in (
        ("INTEGER", "INT"),
        ("TEXT", "CHAR|CLOB|TEXT"),
        ("", "BLOB|^$"),
        ("REAL", "REAL|FLOA|DOUB"),
    ):
        if re.search(pattern, declared_type):
            return affinity
    return "NUMERIC"


def _convert_native_column(cells: pl.Series, declared_type: str) -> tuple[TypedColumn, bool]:
    if cells.count() and cells.dtype != _NATIVE_DTYPES[get_affinity(declared_type)]:
        raise LadleError(
            f"A column declared as {declared_type} holds {cells.dtype} values.", code=ErrorCode.TYPE_MISMATCH
        )
    type_, values = convert_column(cells)
    if not values.count():
        return _create_null_column(declared_type, len(values)), False
    return (type_, values), type_.kind is TypeKind.TEXT and values.str.contains(_ISO_DATE).all()


def _convert_tagged_column(cells: pl.Series, declared_type: str) -> tuple[TypedColumn, bool]:
    """Decode tagged `cells`. Return the column, and whether it is text whose type is still to be inferred."""
    cells = cells.cast(pl.String)  # The driver types an empty result as integers.
    cell = pl.first()
    is_text, is_bytes = cell.str.starts_with("'"), cell.str.starts_with("X")
    real = cell.cast(pl.Float64, strict=False).cast(pl.String).str.strip_suffix(".0")
    untagged = (
        pl.when(is_text)
        .then(cell.str.slice(1))
        .when(is_bytes)
        .then(cell.str.strip_chars("X'").str.to_lowercase())
        .otherwise(pl.when(cell.str.contains("[.Ie]")).then(real).otherwise(cell))
    )
    text = cells.to_frame().select(untagged.replace("", None)).to_series()
    if not text.count():
        return _create_null_column(declared_type, len(text)), False
    if declared_type.startswith("BOOL") and text.is_in(["0", "1"]).all():
        return (types.BOOLEAN, text == "1"), False
    has_text = cells.str.contains("^['X].").any()
    if not has_text or (declared_type.startswith("DECIMAL") and text.str.contains(_NUMBER).all()):
        return _parse_numbers(text, declared_type), False
    if "DATE" in declared_type or "TIME" in declared_type:
        for type_ in (types.DATE, types.DATETIME, types.AWARE_DATETIME, types.TIME):
            if typed := literals.parse_iso_temporals(text, type_):
                return typed, False
    # SQLite has no date type, so text that is all ISO dates is inferred as dates, whatever the declared type.
    has_only_dates = text.str.contains(_ISO_DATE).all()
    return (types.TEXT, text), has_only_dates or (
        get_affinity(declared_type) not in ("TEXT", "") and "X" not in cells.str.head(1)
    )


def _parse_numbers(text: pl.Series, declared_type: str) -> TypedColumn:
    if get_affinity(declared_type) == "REAL":
        return types.FLOAT, text.cast(pl.Float64)
    type_, values = literals.parse_numbers(text, keep_trailing_zeros=False)
    if type_.kind is TypeKind.FLOAT and re.match("DECIMAL|NUMERIC", declared_type):
        type_, values = literals.parse_decimals(text) or (type_, values)
    scale_match = re.search(r", *(\d+) *\)", declared_type)
    declared_scale = int(scale_match[1]) if scale_match else 0
    if type_.is_exact and declared_scale and type_.digits + declared_scale <= MAX_DIGITS:
        type_ = types.make_decimal_type(type_.digits, max(declared_scale, type_.scale), declared_scale)
        return type_, values.cast(pl.Decimal(MAX_DIGITS, type_.scale))
    return type_, values


def _create_null_column(declared_type: str, row_count: int) -> TypedColumn:
    kinds = {sql_type: kind for kind, sql_type in SQL_TYPES.items()}
    type_ = (
        types.make_integer_type(1) if declared_type == "INTEGER" else DataType(kinds.get(declared_type, TypeKind.NONE))
    )
    return literals.create_null_column(type_, row_count)

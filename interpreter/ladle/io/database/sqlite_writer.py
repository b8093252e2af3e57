"""Modification of a SQLite table.

The connection has foreign keys switched off, so that no statement cascades. Queries enforce them here instead.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from typing import NamedTuple, override

import polars as pl

from ladle.engines.dtypes import select_column
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.database.connection import TableColumn, quote_sql_identifier
from ladle.io.database.sqlite import (
    SQL_TYPES,
    SqliteConnection,
    build_tagged_expression,
    convert_identifier_to_string,
    get_affinity,
)
from ladle.io.database.sqlite_checksums import build_read_expression, build_stored_value, hash_batches, sum_row_hashes
from ladle.io.database.table_writer import (
    ColumnMapping,
    OutputRows,
    TableWriter,
    build_lossy_insert_error,
    join_column_names,
)
from ladle.plan.types import FLOAT_DIGITS, MAX_DIGITS, DataType, TypeKind

# The inverse of `build_tagged_expression`, for the parameter {0}.
_DECODE_TAGGED_SQL = (
    "CASE WHEN {0} = '' THEN NULL WHEN {0} GLOB '''*' THEN substr({0}, 2) WHEN {0} GLOB 'X*' THEN unhex({0}, 'X''') "
    "WHEN {0} GLOB '*[.e]*' THEN CAST({0} AS REAL) ELSE CAST({0} AS INTEGER) END"
)


class _ForeignKey(NamedTuple):
    child: str
    parent: str
    child_columns: tuple[str, ...]
    parent_columns: tuple[str, ...]  # Empty if the parent table or its primary key does not exist.
    is_outgoing: bool  # Whether `child` is the writer's table.
    is_incoming: bool  # Whether `parent` is.


class SqliteTableWriter(TableWriter[SqliteConnection]):
    @override
    def choose_column_type(self, name: str, type_: DataType, rows: OutputRows) -> str:
        if not type_.is_exact:
            return SQL_TYPES[type_.kind]
        is_lossless = _find_lossy_value(name, type_, rows, "INTEGER") is None
        if is_lossless and type_.kind is TypeKind.INTEGER:
            return "INTEGER"
        has_fixed_scale = type_.number_format.min_decimals == type_.scale
        # TEXT in the type name gives text affinity, which keeps digits that SQLite would round.
        return ("DECIMAL" if is_lossless else "DECIMAL_TEXT") + (
            f"({MAX_DIGITS},{type_.scale})" if has_fixed_scale else ""
        )

    @override
    def add_rows(self, columns: ColumnMapping, rows: OutputRows, should_check_values: bool = True) -> None:
        if should_check_values:
            _check_values(columns, rows)
        with self._reject_new_orphans([key for key in self._list_foreign_keys() if key.is_outgoing]):
            self._insert_rows(columns, rows)

    @override
    def replace_rows(self, columns: ColumnMapping, rows: OutputRows) -> None:
        if not rows.is_dump:
            _check_values(columns, rows)
            self._check_blobs(columns, rows)
        keys = self._list_foreign_keys()
        incoming_keys = [key for key in keys if not key.is_outgoing]
        saved_names = {column.name.lower() for column in columns.values()}
        for key in incoming_keys:
            # A regenerated key could equal an old one, and would then identify another row.
            is_regenerated = not saved_names.issuperset(map(str.lower, key.parent_columns))
            if is_regenerated and (references := self._count_orphans(key._replace(parent_columns=()))):
                raise self.build_orphan_error(key.child, key.parent_columns, next(iter(references)))
        with self._reject_cascading_triggers(), self._reject_new_orphans(keys):
            self.delete_all_rows()
            self._insert_rows(columns, rows)

    @override
    def drop_table(self) -> None:
        for key in self._list_foreign_keys():
            if not key.is_outgoing:
                raise self.build_referenced_error(key.child)
        self.connection.execute(f"DROP TABLE {self.table}")

    @override
    def lock_table(self) -> None:
        """The transaction holds the write lock of the whole database already."""

    @override
    def compute_checksum(self) -> str:
        columns = self.connection.list_columns(self.table)
        values = (f"{build_read_expression(column)} AS c{index}" for index, column in enumerate(columns))
        # The driver fails on a column with mixed storage classes.
        with suppress(LadleError), closing(self.iter_values(values)) as batches:
            if (checksum := hash_batches(batches, columns)) is not None:
                return str(checksum)
        return str(sum(map(sum_row_hashes, self.iter_dump())))

    @override
    def compute_rewritten_checksum(self, columns: ColumnMapping, rows: OutputRows) -> str:
        """Hash `rows` instead of reading them back, unless SQLite may have stored other values."""
        table_columns = self.connection.list_columns(self.table)
        names = {column.name: name for name, column in columns.items()}
        values = []
        for column in table_columns:
            name = names.get(column.name)
            if name is None or (column.has_default and rows.has_nulls(name)):
                return self.compute_checksum()
            type_ = rows.schema[name]
            values.append(build_stored_value(_build_bind_expression(name, type_, column), type_, column))
        expressions = [value.alias(str(index)) for index, value in enumerate(values) if value is not None]
        if len(expressions) < len(values) or self._has_triggers():
            return self.compute_checksum()
        return str(hash_batches(rows.iter_batches(expressions), table_columns))

    @override
    def list_definition_statements(self) -> list[str]:
        statements = self.connection.fetch(
            f"SELECT sql FROM sqlite_master WHERE tbl_name = {convert_identifier_to_string(self.table)} COLLATE NOCASE "
            "AND sql NOT NULL ORDER BY type <> 'table', rowid"
        )
        return statements.to_series().to_list()

    @override
    def build_dump_expression(self, name: str) -> str:
        return build_tagged_expression(name)

    def _insert_rows(self, columns: ColumnMapping, rows: OutputRows) -> None:
        parameters = [f"?{index + 1}" for index in range(len(columns))]
        values = ", ".join(map(_DECODE_TAGGED_SQL.format, parameters) if rows.is_dump else parameters)
        names = join_column_names(column.name for column in columns.values())
        may_overwrite = re.search(r"(?is)\bconflict\b.*\breplace\b", self.list_definition_statements()[0])
        old_count = self.count_rows() if may_overwrite else 0
        batches = rows.iter_batches(
            _build_bind_expression(name, rows.schema[name], column) for name, column in columns.items()
        )
        stored_count = sum(
            self.connection.execute(f"INSERT INTO {self.table} ({names}) VALUES ({values})", batch) for batch in batches
        )
        if not self.connection.is_view(self.table):  # SQLite does not count the rows that a view's trigger stores.
            self.check_stored_count(self.count_rows() - old_count if may_overwrite else stored_count, rows)

    def _check_blobs(self, columns: ColumnMapping, rows: OutputRows) -> None:
        """Reject text for a column that holds blobs. `Load` reads a blob as hexadecimal text."""
        for name, column in columns.items():
            if rows.schema[name].kind is TypeKind.TEXT and not get_affinity(column.declared_type):
                query = f"SELECT 1 FROM {self.table} WHERE typeof({quote_sql_identifier(column.name)}) = 'blob' LIMIT 1"
                if self.connection.fetch(query).height:
                    raise LadleError(
                        f"The table's column {column.name} holds blobs, which {name} would replace with text.",
                        code=ErrorCode.PRECISION_LOSS,
                    )

    def _list_foreign_keys(self) -> list[_ForeignKey]:
        """Return the foreign keys from and to the table."""
        name = convert_identifier_to_string(self.table)
        result = self.connection.fetch(
            f"""SELECT m.name, k.id, k."table", m.name = {name}, k."table" = {name} COLLATE NOCASE AS incoming,
                k."from", coalesce((SELECT name FROM pragma_table_xinfo(k."table")
                    WHERE coalesce(name = k."to" COLLATE NOCASE, pk = k.seq + 1)), '')
            FROM sqlite_master m, pragma_foreign_key_list(m.name) k
            WHERE m.type = 'table' AND (m.name = {name} OR incoming) ORDER BY 1, 2, k.seq"""
        )
        keys = []
        for (child, _, parent, is_outgoing, is_incoming), group in groupby(result.rows(), lambda row: row[:5]):
            child_columns, parent_columns = zip(*(row[5:] for row in group), strict=True)
            parent_columns = parent_columns if all(parent_columns) else ()
            keys.append(_ForeignKey(child, parent, child_columns, parent_columns, bool(is_outgoing), bool(is_incoming)))
        return keys

    def _count_orphans(self, key: _ForeignKey) -> Counter[str]:
        """Count the child rows that have no parent row, by their key as SQL literals."""
        values = [f"c.{quote_sql_identifier(name)}" for name in key.child_columns]
        source, conditions = f"{quote_sql_identifier(key.child)} c", [f"{value} NOT NULL" for value in values]
        if parent_values := [f"p.{quote_sql_identifier(name)}" for name in key.parent_columns]:
            # The unary plus applies the parent's affinity, as SQLite does for a foreign key.
            matches = (f"{parent} = +{child}" for parent, child in zip(parent_values, values, strict=True))
            source += f" LEFT JOIN {quote_sql_identifier(key.parent)} p ON {' AND '.join(matches)}"
            conditions.append(f"{parent_values[0]} IS NULL")
        literals = " || ', ' || ".join(f"quote({value})" for value in values)
        query = f"SELECT {literals} AS k, count(*) FROM {source} WHERE {' AND '.join(conditions)} GROUP BY 1"
        return Counter(dict(self.connection.fetch(query).iter_rows()))

    @contextmanager
    def _reject_new_orphans(self, keys: list[_ForeignKey]) -> Iterator[None]:
        """Raise if the block adds a violation of one of `keys`. The violations that exist already are tolerated."""
        old_orphans = {key: self._count_orphans(key) for key in keys}
        yield
        for key, old_counts in old_orphans.items():
            if value := next(iter(self._count_orphans(key) - old_counts), None):
                if not key.is_outgoing:
                    raise self.build_orphan_error(key.child, key.parent_columns, value)
                raise LadleError(
                    f"A row with {format_list(key.child_columns)} {value} breaks a foreign key of the table "
                    f"{self.label}: the table {key.parent} has no such row.",
                    f"Save the rows of {key.parent} first, or drop the rows that refer to none.",
                    code=ErrorCode.DATABASE,
                )

    def _has_triggers(self) -> bool:
        name = convert_identifier_to_string(self.table)
        query = f"SELECT 1 FROM sqlite_master WHERE type = 'trigger' AND tbl_name = {name} COLLATE NOCASE"
        return self.connection.fetch(query).height > 0

    @contextmanager
    def _reject_cascading_triggers(self) -> Iterator[None]:
        """Raise if a trigger that fires in the block leaves another table with fewer rows.

        Virtual tables and their shadow tables are exempt, since triggers are how a full-text index is maintained.
        """
        query = (
            "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' "
            f"AND name NOT GLOB 'sqlite_*' AND name <> {convert_identifier_to_string(self.table)}"
        )
        names = self.connection.fetch(query).to_series().to_list() if self._has_triggers() else []
        others = [SqliteTableWriter(self.connection, quote_sql_identifier(name), name) for name in names]
        old_counts = {other: other.count_rows() for other in others}
        yield
        for other, old_count in old_counts.items():
            if other.count_rows() < old_count:
                raise self.build_cascade_error(other.label)


def _check_values(columns: ColumnMapping, rows: OutputRows) -> None:
    for name, column in columns.items():
        if (value := _find_lossy_value(name, rows.schema[name], rows, column.declared_type)) is not None:
            raise build_lossy_insert_error(name, column, value)


def _find_lossy_value(name: str, type_: DataType, rows: OutputRows, declared_type: str) -> object:
    """Return the first value of column `name` that a column of `declared_type` would change, or None."""
    affinity, value = get_affinity(declared_type), select_column(name)
    if affinity in ("TEXT", "") or not (type_.is_exact or type_.kind is TypeKind.TEXT):
        return None
    if type_.is_exact and type_.digits + type_.scale <= FLOAT_DIGITS:
        return None
    text = value.cast(pl.String)
    as_integer = text.cast(pl.Int64, strict=False) if affinity != "REAL" else pl.lit(None)
    if type_.is_exact:
        digits = text.str.replace(".", "", literal=True).str.strip_chars_start("-0")
        is_lossy = as_integer.is_null() & (digits.str.len_bytes() > FLOAT_DIGITS)
    else:
        is_number = text.str.strip_chars().cast(pl.Float64, strict=False).is_finite()
        is_lossy = is_number & as_integer.cast(pl.String).ne_missing(text)
    return rows.find_first(name, is_lossy)


def _build_bind_expression(name: str, type_: DataType, column: TableColumn) -> pl.Expr:
    value, affinity = select_column(name), get_affinity(column.declared_type)
    if affinity == "TEXT":
        return value.cast(pl.String)
    return value.cast(pl.Int64) if type_.kind is TypeKind.BOOLEAN else value

"""Modification of a PostgreSQL table. Rows are copied as text into a temporary table, and cast from there."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, override

import polars as pl

from ladle.engines.dtypes import select_column
from ladle.errors import ErrorCode, LadleError
from ladle.io.database.connection import TableColumn, quote_sql_identifier, quote_sql_string
from ladle.io.database.postgres import TEMPORAL_TYPES, PostgresConnection, check_identifier_length
from ladle.io.database.table_writer import (
    ColumnMapping,
    OutputRows,
    TableWriter,
    build_lossy_insert_error,
    join_column_names,
)
from ladle.plan import types
from ladle.plan.types import MAX_DIGITS, DataType, TypeKind

_STAGING_NAME = "~rows"
_STAGING_TABLE = f"pg_temp.{quote_sql_identifier(_STAGING_NAME)}"
_SQL_TYPES = {type_: word for word, type_ in TEMPORAL_TYPES.items()} | {
    types.FLOAT: "double precision",
    types.BOOLEAN: "boolean",
}


class _IncomingKey(NamedTuple):
    """A foreign key of another table that refers to the writer's."""

    child: str  # A SQL name.
    child_columns: list[str]
    parent_columns: list[str]
    may_cascade_unseen: bool  # Whether it has an action, and privileges or row security may hide rows of `child`.
    is_readable: bool


class PostgresTableWriter(TableWriter[PostgresConnection]):
    @override
    def choose_column_type(self, name: str, type_: DataType, rows: OutputRows) -> str:
        check_identifier_length(name)
        if type_.kind is TypeKind.INTEGER:
            overflows = select_column(name).is_not_null() & select_column(name).cast(pl.Int64, strict=False).is_null()
            fits = type_.is_int64 or rows.find_first(name, overflows) is None
            return "bigint" if fits else f"numeric({MAX_DIGITS},0)"
        if type_.is_exact and type_.number_format.min_decimals == type_.scale:
            return f"numeric({MAX_DIGITS},{type_.scale})"
        return _get_sql_type(type_)

    @override
    def add_rows(self, columns: ColumnMapping, rows: OutputRows, should_check_values: bool = True) -> None:
        with self._stage_rows(columns, rows, should_check_values) as query:
            self._insert_rows(columns, rows, query)

    @override
    def replace_rows(self, columns: ColumnMapping, rows: OutputRows) -> None:
        """`TRUNCATE` is not used: it would bypass row security, and fails if a foreign key refers to the table."""
        keys = self._list_incoming_keys()
        names = [column.name for column in columns.values()]
        merge_key = next((key.parent_columns for key in keys if set(key.parent_columns) <= set(names)), [])
        with self._stage_rows(columns, rows, not rows.is_dump) as query, self._reject_cascading_triggers():
            for key in keys:
                self._check_references(key, merge_key, names, query)
            if merge_key:
                self._merge_rows(names, merge_key, rows, query)
            else:
                self.delete_all_rows()
                self._insert_rows(columns, rows, query, "OVERRIDING SYSTEM VALUE")

    @override
    def drop_table(self) -> None:
        if keys := self._list_incoming_keys():
            raise self.build_referenced_error(keys[0].child)
        if self._query_relation("row_security_active(oid)"):
            raise LadleError(
                f"The table {self.label} cannot be recreated: row security may hide rows from the backup.",
                "Use `replacing it`, or save to another table.",
                code=ErrorCode.DATABASE,
            )
        self.connection.execute(f"DROP TABLE {self.table}")

    @override
    def lock_table(self) -> None:
        if self._query_relation("relkind <> 'f'"):  # A foreign table cannot be locked.
            self.connection.execute(f"LOCK TABLE {self.table} IN EXCLUSIVE MODE")

    @override
    def compute_checksum(self) -> str:
        query = f"SELECT coalesce(sum(hashtextextended(ROW(t.*)::text, 0)), 0)::text FROM {self.table} t"
        return str(self.connection.fetch(query).item())

    @override
    def list_definition_statements(self) -> list[str]:
        return [self.build_create_statement(self.connection.list_columns(self.table))]

    @override
    def build_dump_expression(self, name: str) -> str:
        return f"{name}::text"

    def _query_relation(self, condition: str) -> bool:
        """Evaluate the SQL `condition` on the table's row of `pg_class`."""
        query = f"SELECT {condition} FROM pg_class WHERE oid = {quote_sql_string(self.table)}::regclass"
        return bool(self.connection.fetch(query).item())

    @contextmanager
    def _stage_rows(self, columns: ColumnMapping, rows: OutputRows, should_check_values: bool) -> Iterator[str]:
        """Copy `rows` to the server, and yield a query that selects them with the names and types of `columns`."""
        aliases = {name: f"c{index}" for index, name in enumerate(columns)}
        definitions = ", ".join(f"{alias} text" for alias in aliases.values())
        self.connection.execute(f"CREATE TEMP TABLE {_STAGING_TABLE} ({definitions})")
        options = {"target_table": _STAGING_NAME, "mode": "adbc.ingest.mode.append", "temporary": "true"}
        text_columns = [select_column(name).cast(pl.String).alias(alias) for name, alias in aliases.items()]
        for batch in rows.iter_batches(text_columns):
            self.connection.execute(values=batch, **{f"adbc.ingest.{key}": value for key, value in options.items()})
        casts = []
        for name, column in columns.items():
            if should_check_values:
                self._check_values(name, aliases[name], rows.schema[name], column)
            value = _build_cast(aliases[name], rows.schema[name], column)
            casts.append(f"{value} AS {quote_sql_identifier(column.name)}")
        yield f"SELECT {', '.join(casts)} FROM {_STAGING_TABLE}"
        self.connection.execute(f"DROP TABLE {_STAGING_TABLE}")

    def _check_values(self, name: str, alias: str, type_: DataType, column: TableColumn) -> None:
        """Raise if a staged value of `alias` does not round-trip through the type of `column`."""
        sql_type, stored_value = _get_sql_type(type_), _build_cast(alias, type_, column)
        if column.declared_type == sql_type:
            return
        if type_.kind is TypeKind.TEXT and column.declared_type in ("json", "jsonb", "uuid"):
            is_changed = f"({stored_value} IS NULL) <> ({alias} IS NULL)"  # These normalize text, but keep the value.
        else:
            intermediate = ("::numeric" if column.declared_type == "money" else "::text") if type_.is_number else ""
            is_changed = f"({stored_value}){intermediate}::{sql_type} <> {alias}::{sql_type}"
        try:
            changed = self.connection.fetch(f"SELECT {alias} FROM {_STAGING_TABLE} WHERE {is_changed} LIMIT 1")
        except LadleError as error:
            cause = f"The table's column {column.name} is {column.declared_type}, which cannot hold {name}."
            raise LadleError(cause, error.cause, code=ErrorCode.TYPE_MISMATCH) from None
        if changed.height:
            raise build_lossy_insert_error(name, column, changed.item())

    def _insert_rows(self, columns: ColumnMapping, rows: OutputRows, query: str, override_clause: str = "") -> None:
        # A trigger or rule can redirect a row to an inheriting table, which the statement's row count omits.
        may_redirect = self._query_relation("relkind = 'r' AND relhassubclass")
        old_count = self.count_rows() if may_redirect else 0
        names = join_column_names(column.name for column in columns.values())
        stored_count = self.connection.execute(f"INSERT INTO {self.table} ({names}) {override_clause} {query}")
        if not self.connection.is_view(self.table):
            self.check_stored_count(self.count_rows() - old_count if may_redirect else stored_count, rows)

    def _merge_rows(self, names: list[str], merge_key: list[str], rows: OutputRows, query: str) -> None:
        """Update the rows whose `merge_key` is in `query`, delete the others and insert the new ones.

        It is one statement, so that a foreign key within the table is checked, and acts, only on the final rows.
        """
        match = _build_match(merge_key, "t", merge_key, "s")
        assignments = ", ".join(
            f"{quote_sql_identifier(column.name)} = "
            + (f"s.{quote_sql_identifier(column.name)}" if column.name in names else "DEFAULT")
            for column in self.connection.list_columns(self.table)
            if column.name not in merge_key and not column.is_generated
        )
        update = f"UPDATE {self.table} t SET {assignments} FROM s WHERE {match} AND {_build_barrier('d')} RETURNING 1"
        if not assignments:
            update = f"SELECT FROM {self.table} t WHERE EXISTS (SELECT FROM s WHERE {match})"
        old_count = self.count_rows()
        deleted_count, updated_count, inserted_count = self.connection.fetch(
            f"""WITH s AS ({query}),
            d AS (DELETE FROM {self.table} t WHERE NOT EXISTS (SELECT FROM s WHERE {match}) RETURNING 1),
            u AS ({update}),
            i AS (INSERT INTO {self.table} ({join_column_names(names)}) OVERRIDING SYSTEM VALUE SELECT * FROM s
                WHERE NOT EXISTS (SELECT FROM {self.table} t WHERE {match}) AND {_build_barrier("u")} RETURNING 1)
            SELECT (SELECT count(*) FROM d) d, (SELECT count(*) FROM u) u, (SELECT count(*) FROM i) i"""
        ).row(0)
        self.check_stored_count(updated_count + inserted_count, rows)
        if deleted_count + updated_count != old_count:
            raise self.build_incomplete_delete_error()

    def _check_references(self, key: _IncomingKey, merge_key: list[str], names: list[str], query: str) -> None:
        """Raise if a row that `key` refers to would be deleted, or would get other values in the columns of `key`."""
        if not (key.is_readable or key.may_cascade_unseen):
            return  # The key has no action, so the server rejects the statement.
        conditions = ["true"]
        if not key.may_cascade_unseen:
            reference = _build_match(key.parent_columns, "t", key.child_columns, "c")
            conditions.append(f"EXISTS (SELECT FROM {key.child} c WHERE {reference})")
        if set(key.parent_columns) <= set(names):
            kept_columns = [*merge_key, *key.parent_columns]
            match = _build_match(kept_columns, "t", kept_columns, "s")
            conditions.append(f"NOT EXISTS (SELECT FROM ({query}) s WHERE {match})")
        lost_keys = self.connection.fetch(
            f"SELECT concat_ws(', ', {join_column_names(key.parent_columns, 't.')}) FROM {self.table} t "
            f"WHERE {' AND '.join(conditions)} LIMIT 1"
        )
        if lost_keys.height:
            raise self.build_orphan_error(key.child, key.parent_columns, lost_keys.item())

    @contextmanager
    def _reject_cascading_triggers(self) -> Iterator[None]:
        """Raise if a trigger or rule that fires in the block truncates another table, or leaves it with fewer rows.

        The transaction's own statistics need no scan, and include rows that privileges or row security hide.
        """
        query = f"""{self._build_tree_clause()}
            SELECT coalesce(pg_partition_root(relid), relid::regclass)::text AS name,
                sum(n_tup_ins - n_tup_del)::bigint AS growth,
                string_agg(relfilenode::text, ',' ORDER BY relid) AS files
            FROM pg_stat_xact_user_tables JOIN pg_class ON oid = relid
            WHERE relid NOT IN (TABLE tree) AND relkind = 'r' AND relpersistence <> 't' GROUP BY 1"""
        before = self.connection.fetch(query)
        yield
        tables = self.connection.fetch(query).join(before, on="name", suffix="_before")
        # `TRUNCATE` gives a table a new file. A new partition does too, but leaves the old files in use.
        lost_files = pl.col("files_before").str.split(",").list.set_difference(pl.col("files").str.split(","))
        shrunk_tables = tables.filter((pl.col("growth") < pl.col("growth_before")) | (lost_files.list.len() > 0))
        if shrunk_tables.height:
            raise self.build_cascade_error(shrunk_tables["name"][0])

    def _build_tree_clause(self) -> str:
        """Return a `WITH` clause that defines `tree`: the table, its partitions and the tables that inherit from it."""
        return f"""WITH RECURSIVE tree(relation) AS (SELECT {quote_sql_string(self.table)}::regclass::oid
            UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = relation)"""

    def _list_incoming_keys(self) -> list[_IncomingKey]:
        """Return the foreign keys that refer to the table or its partitions, those to the primary key first."""
        column_lists = ", ".join(
            f"(SELECT json_agg(attname ORDER BY n)::text FROM unnest({numbers}) WITH ORDINALITY k(attnum, n) "
            f"JOIN pg_attribute USING (attnum) WHERE attrelid = {relation}) AS {numbers}"
            for numbers, relation in (("conkey", "conrelid"), ("confkey", "confrelid"))
        )
        result = self.connection.fetch(
            f"""{self._build_tree_clause()}
            SELECT conrelid::regclass::text AS child, {column_lists},
                (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
                    AND (row_security_active(conrelid) OR NOT has_table_privilege(conrelid, 'SELECT')) AS unseen,
                has_table_privilege(conrelid, 'SELECT') AS readable
            FROM pg_constraint JOIN pg_index ON indexrelid = conindid
            WHERE contype = 'f' AND confrelid IN (TABLE tree) AND conrelid NOT IN (TABLE tree)
            ORDER BY indisprimary DESC, pg_constraint.oid"""
        )
        return [
            _IncomingKey(child, json.loads(child_columns), json.loads(parent_columns), *flags)
            for child, child_columns, parent_columns, *flags in result.rows()
        ]


def _get_sql_type(type_: DataType) -> str:
    return "numeric" if type_.is_exact else _SQL_TYPES.get(type_, "text")


def _build_cast(alias: str, type_: DataType, column: TableColumn) -> str:
    """Return the SQL that casts the staged text `alias`, a value of `type_`, to the type of `column`."""
    sql_type = "numeric" if type_.is_number and column.declared_type == "money" else _get_sql_type(type_)
    return f"{alias}::{sql_type}::{column.declared_type}"


def _build_match(left_names: list[str], left_alias: str, right_names: list[str], right_alias: str) -> str:
    left, right = join_column_names(left_names, f"{left_alias}."), join_column_names(right_names, f"{right_alias}.")
    return f"({left}) = ({right})"


def _build_barrier(name: str) -> str:
    """Return a true condition that makes the server finish the common table expression `name` first."""
    return f"(SELECT count(*) FROM {name}) >= 0"

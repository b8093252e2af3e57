"""The PostgreSQL connection. Values for which the driver has no exact type are transferred as text."""

import re
from typing import override

import polars as pl

from ladle.errors import ErrorCode, LadleError
from ladle.io import literals
from ladle.io.database.addresses import DatabaseAddress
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
from ladle.plan.names import find_name

_MAX_IDENTIFIER_BYTES = 63
_CONNECT_TIMEOUT_SECONDS = 15
_SETTINGS = {
    "DateStyle": "ISO",
    "IntervalStyle": "iso_8601",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    "client_encoding": "UTF8",
    "client_min_messages": "error",
    "lock_timeout": "30s",
    "synchronize_seqscans": "off",  # This setting and the next make the row order deterministic.
    "max_parallel_workers_per_gather": "0",
}
_NATIVE_TYPES = ("smallint", "integer", "bigint", "real", "double precision", "boolean")
TEMPORAL_TYPES = {
    "date": types.DATE,
    "time without time zone": types.TIME,
    "timestamp without time zone": types.DATETIME,
    "timestamp with time zone": types.AWARE_DATETIME,
}


class PostgresConnection(Connection):
    def __init__(self, address: DatabaseAddress, for_writing: bool) -> None:
        try:
            import adbc_driver_postgresql
        except ImportError:
            raise LadleError(
                "PostgreSQL needs an extra package.",
                'Type: pip install "ladle[postgres]"',
                code=ErrorCode.MISSING_DEPENDENCY,
            ) from None
        super().__init__(
            address, lambda: adbc_driver_postgresql.connect(_add_connect_timeout(address.connection_string))
        )
        self.begin("BEGIN" if for_writing else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        self.fetch("SELECT " + ", ".join(f"set_config('{k}', '{v}', true) AS \"{k}\"" for k, v in _SETTINGS.items()))

    @override
    def list_tables(self) -> dict[str, str]:
        result = self.fetch(
            "SELECT nspname::text, relname::text, pg_table_is_visible(c.oid) "
            "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)' ORDER BY 1, 2"
        ).rows()
        unqualified = {
            name: f"{quote_sql_identifier(schema)}.{quote_sql_identifier(name)}"
            for schema, name, is_visible in result
            if is_visible
        }
        return (
            unqualified
            | {
                f"{schema}.{name}": f"{quote_sql_identifier(schema)}.{quote_sql_identifier(name)}"
                for schema, name, _ in result
            }
            | unqualified
        )

    @override
    def quote_new_table(self, name: str) -> str:
        requested_schema, _, table = name.partition(".")
        schemas = self.fetch("SELECT nspname::text FROM pg_namespace").to_series().to_list()
        schema = find_name(requested_schema, schemas) if table else None
        if schema is None:
            schema, table = self.fetch("SELECT current_schema()::text").item(), name
        quoted_table = quote_sql_identifier(check_identifier_length(table))
        return f"{quote_sql_identifier(schema)}.{quoted_table}" if schema else quoted_table

    @override
    def list_columns(self, table: str) -> list[TableColumn]:
        result = self.fetch(
            "SELECT attname::text, format_type(atttypid, atttypmod), atthasdef OR attidentity <> '', "
            "attgenerated <> '' AS is_generated FROM pg_attribute "
            f"WHERE attrelid = {quote_sql_string(table)}::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"
        )
        return [TableColumn(*row) for row in result.rows()]

    @override
    def read_query(self, query: str) -> list[ResultColumn]:
        with self.use_savepoint(keep=False):
            self.execute("SET LOCAL transaction_read_only = on")
            # This also checks that `query` is one complete statement, before it is nested in a subquery.
            names = self._fetch_column_names(query)
            if not names:
                return []
            aliases = [f"c{index}" for index in range(len(names))]
            subquery = f"(\n{query}\n) q({', '.join(aliases)})"
            # COALESCE resolves a domain to its base type.
            type_queries = ", ".join(f"pg_typeof(COALESCE({alias}, NULL))::text AS {alias}" for alias in aliases)
            sql_types = self.fetch(
                f"SELECT {type_queries} FROM (SELECT) r LEFT JOIN (SELECT * FROM {subquery} LIMIT 0) q ON true"
            )
            select_list = ", ".join(
                f"{_build_select_expression(alias, sql_types[alias][0])} AS {alias}" for alias in aliases
            )
            frame = self.fetch(f"SELECT {select_list} FROM {subquery}")
        return [
            ResultColumn(name, _convert_result_column(frame[alias], sql_types[alias][0]))
            for name, alias in zip(names, aliases, strict=True)
        ]

    def _fetch_column_names(self, query: str) -> list[str]:
        import pyarrow as pa

        with self._open_statement() as statement:
            statement.set_sql_query(query)
            return list(pa.schema(statement.execute_schema()).names)

    @override
    def is_view(self, table: str) -> bool:
        kind = self.fetch(f"SELECT relkind::text FROM pg_class WHERE oid = {quote_sql_string(table)}::regclass").item()
        return kind in ("v", "m")

    @override
    def check_deferred_constraints(self) -> None:
        self.execute("SET CONSTRAINTS ALL IMMEDIATE")


def _add_connect_timeout(connection_string: str) -> str:
    if "connect_timeout" in connection_string:
        return connection_string
    separator = " " if not connection_string.startswith("postgresql://") else "&" if "?" in connection_string else "?"
    return f"{connection_string}{separator}connect_timeout={_CONNECT_TIMEOUT_SECONDS}"


def check_identifier_length(name: str) -> str:
    if len(name.encode()) > _MAX_IDENTIFIER_BYTES:
        raise LadleError(
            f"PostgreSQL would cut the name {name} to {_MAX_IDENTIFIER_BYTES} bytes.",
            "Give it a shorter name first.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    return name


def _build_select_expression(alias: str, sql_type: str) -> str:
    """Return the SQL that selects `alias` in a form that the driver transfers without loss."""
    if sql_type in _NATIVE_TYPES:
        return alias
    if sql_type.endswith("[]"):
        return f"to_json({alias})::text"
    if sql_type == "timestamp with time zone":  # The session's zone can have an offset with seconds.
        return f"CASE WHEN isfinite({alias}) THEN ({alias} AT TIME ZONE 'UTC')::text || '+00' ELSE {alias}::text END"
    if sql_type == "inet":
        return f"abbrev({alias})"
    if sql_type == "bytea":
        return f"encode({alias}, 'hex')"
    return f"NULLIF({alias}::numeric, 'NaN')::text" if re.match("numeric$|money$", sql_type) else f"{alias}::text"


def _convert_result_column(values: pl.Series, sql_type: str) -> TypedColumn:
    if sql_type in ("numeric", "money"):
        return literals.parse_decimals(values) or literals.parse_numbers(values)
    if sql_type in TEMPORAL_TYPES and (typed := literals.parse_iso_temporals(values, TEMPORAL_TYPES[sql_type])):
        return typed
    return convert_column(values)

"""`Load` from a database table or query."""

import re

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.io.database.connection import Connection
from ladle.io.fragments import Fragment, LoadResult, reject_layout_options
from ladle.io.literals import TypedColumn, build_table
from ladle.io.loader import load_fragments
from ladle.plan.names import find_name, make_unique_name, make_unknown_name_error, quote_identifier
from ladle_grammar.ast import LoadFromDatabase

_COMMENT = r"--[^\n]*|/\*.*?\*/"
_READ_ONLY_START = re.compile(rf"(?is)(?>\s+|\(|{_COMMENT})*+(select|with|values|table)\b")
_TRAILING_SEMICOLON = re.compile(r";[;\s]*(--[^\n'\"]*\s*)*$")


def load_table_or_query(connection: Connection, step: LoadFromDatabase, engine: Engine) -> LoadResult:
    label = step.table or "the query"
    reject_layout_options("a database", step.reading)
    results = (
        connection.read_table(_resolve_table(connection, step.table))
        if step.table
        else connection.read_query(_validate_query(step.query))
    )
    if not results:
        raise LadleError(f"There are no columns in {label}.", code=ErrorCode.EMPTY_RESULT)
    columns: dict[str, TypedColumn] = {}
    for result in results:
        columns[make_unique_name(result.name or f"Column{len(columns) + 1}", columns)] = result.column
    untyped = frozenset(name for name, result in zip(columns, results, strict=True) if result.is_untyped)
    return load_fragments(
        [Fragment(label, build_table(columns), untyped, canonical_columns=untyped)], step.reading, engine
    )


def _validate_query(query: str | None) -> str:
    """Return `query` without its trailing semicolon. Raise an error unless it starts as a read-only statement."""
    if not (query and _READ_ONLY_START.match(query)):  # The database would reject it too, but less clearly.
        raise LadleError(
            "A query can only read: it must start with SELECT or WITH.",
            "To change a table, use Save with `replacing it` or `adding to it`.",
            code=ErrorCode.INVALID_ARGUMENT,
            at=query,
        )
    return _TRAILING_SEMICOLON.sub("", query)


def _resolve_table(connection: Connection, requested: str) -> str:
    """Return the quoted SQL name of the table or view `requested`."""
    tables = connection.list_tables()
    name = find_name(requested, tables)
    if name is None:
        cause = f"The database {connection.address.label} has no table {quote_identifier(requested)}."
        raise LadleError(
            cause,
            *make_unknown_name_error("table", requested, tables).hints,
            code=ErrorCode.UNKNOWN_TABLE,
            at=requested,
        )
    return tables[name]

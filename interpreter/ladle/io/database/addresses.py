"""Parsing of database addresses. This module must stay cheap to import."""

import os
import re
from pathlib import Path, PurePath
from typing import NamedTuple

from ladle.errors import ErrorCode, LadleError
from ladle.lazy_regex import compile_lazily
from ladle.redaction import KEYWORD_PASSWORD, URL_PASSWORD, is_keyword_address, is_malformed_address, redact_address
from ladle.user_paths import normalize_user_path
from ladle_grammar.ast import DatabaseRef

_SCHEME = compile_lazily(r"([A-Za-z][A-Za-z0-9]+)(\+\w+)?://")
_POSTGRES_SCHEMES = ("postgres", "postgresql")
_PASSWORD_SETTING = compile_lazily(r"(?i)[?&]\w*password=([^&]*)")


class DatabaseAddress(NamedTuple):
    """Either a SQLite file (`path`) or a PostgreSQL server (`connection_string`)."""

    label: str  # For messages; it contains no password.
    path: Path | None
    connection_string: str = ""
    environment_variable: str | None = None  # The variable that holds the address.

    @property
    def key(self) -> str:
        return self.connection_string or str(self.path)

    @property
    def identity(self) -> str:
        """The absolute path or the connection string, without a password."""
        return redact_address(self.connection_string) or str(self.path)

    def get_table_key(self, table: str) -> str:
        """Return a string that identifies the table with the quoted name `table` among all databases."""
        return f"{self.identity} {table}"

    def redact_password(self, message: str) -> str:
        """Remove the password from a driver's `message`, which may quote any part of the address."""
        from urllib.parse import unquote  # Here and below: every command imports this module, and few need `urllib`.

        url_match = URL_PASSWORD.match(self.connection_string)
        keyword_values = [value for groups in KEYWORD_PASSWORD.findall(self.connection_string) for value in groups]
        secrets = {
            *keyword_values,
            *_PASSWORD_SETTING.findall(self.connection_string),
            *([url_match[2]] if url_match else []),
        } - {""}
        for secret in sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True):
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "…", message)
        return message


def get_database_label(database: DatabaseRef) -> str:
    return f"${database.address}" if database.in_environment else redact_address(database.address)


def resolve_sqlite_path(database: DatabaseRef, directory: Path) -> Path | None:
    """Return the path of the SQLite file, or None if `database` is a server."""
    return resolve_address(database, directory).path


def resolve_address(database: DatabaseRef, directory: Path) -> DatabaseAddress:
    """Parse a URL, a libpq keyword string, or a SQLite path relative to `directory`."""
    text = _get_address_text(database)
    label = get_database_label(database)
    scheme = _SCHEME.match(text)
    variable = str(database.address) if database.in_environment else None
    scheme_name = scheme[1].lower() if scheme else ""
    if scheme_name in ("", "sqlite", *_POSTGRES_SCHEMES) and is_malformed_address(text):
        raise LadleError(
            f"The address {label} has credentials or settings, but is no PostgreSQL URL or keyword address.",
            'Write postgresql://user@host/name or "host=localhost dbname=shop user=me", or name a SQLite file.',
            "Give the password in PGPASSWORD, or put the whole address in the environment: the database in $SHOP_DB",
            code=ErrorCode.INVALID_ARGUMENT,
            at=database.address,
        )
    if scheme and scheme_name in _POSTGRES_SCHEMES:
        url = URL_PASSWORD.sub(_escape_password, "postgresql://" + text[scheme.end() :])
        return DatabaseAddress(label, None, url, variable)
    if scheme and scheme_name != "sqlite":
        raise LadleError(
            f"Ladle cannot use {scheme[1]} databases.",
            "Give a SQLite file, or a PostgreSQL address such as postgresql://user@host/name.",
            code=ErrorCode.UNSUPPORTED,
            at=database.address,
        )
    if is_keyword_address(text):
        return DatabaseAddress(label, None, text, variable)
    name = text[scheme.end() :].removeprefix("/") if scheme else text
    return DatabaseAddress(label, Path(os.path.realpath(directory / normalize_user_path(name))), "", variable)


def build_sqlite_uri(path: PurePath) -> str:
    """Return the URI of the absolute `path`. Its authority is empty, since SQLite rejects a network share's host."""
    posix_path = path.as_posix()
    from urllib.parse import quote

    return "file://" + quote(os.fsencode(posix_path if posix_path.startswith("/") else f"/{posix_path}"), safe="/:")


def _get_address_text(database: DatabaseRef) -> str:
    if not database.in_environment:
        return database.address.strip()
    text = os.environ.get(database.address, "").strip()
    if not text:
        raise LadleError(
            f"The environment variable {database.address} is not set.",
            "Set it to a SQLite file, or to an address such as postgresql://user@host/name.",
            code=ErrorCode.INVALID_ARGUMENT,
            at=database.address,
        )
    return text


def _escape_password(match: re.Match[str]) -> str:
    """Percent-encode the password, or a `@` or `/` would make part of it parse as the host and leak in errors."""
    from urllib.parse import quote, unquote

    return f"{match[1]}:{quote(unquote(match[2]), safe='')}{match[3]}"

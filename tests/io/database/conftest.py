import os
from urllib.parse import quote
from uuid import uuid4

import pytest


@pytest.fixture
def server():
    """The address of the PostgreSQL server that `.ci/postgres` starts."""
    if not os.environ.get("LADLE_TEST_POSTGRES"):
        pytest.skip("LADLE_TEST_POSTGRES names no server")
    return os.environ["LADLE_TEST_POSTGRES"]


@pytest.fixture
def postgres(server, monkeypatch):
    """A function that executes SQL in a schema private to the test. `$DB` is set to the address of that schema."""
    from adbc_driver_postgresql import dbapi

    schema = f"test_{uuid4().hex}"
    address = f"{server}?options={quote(f'-csearch_path={schema}')}"
    monkeypatch.setenv("DB", address)

    def execute_sql(statement):
        with dbapi.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
            if statement.startswith("select"):
                return cursor.execute(statement).fetchall()
            return cursor.executescript(statement)

    execute_sql(f"create schema {schema}")
    yield execute_sql
    execute_sql(f"drop schema {schema} cascade")

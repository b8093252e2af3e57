"""Malformed database addresses are refused, and no password is echoed or stored. No test here connects."""

from pathlib import Path

import pytest

from ladle.redaction import redact_passwords
from support.files import read_directory, write_file

SECRET = "S3cr3tPw9"
MALFORMED_ADDRESSES = [
    f"Host=./none;Username=me;Password={SECRET}",
    f"host=./none;user=me;password={SECRET}",
    f"password={SECRET};host=./none",
    f"Server=none; Database=shop; User Id=me; Password = a {SECRET};",
    f"Driver={{ODBC Driver 18}};UID=me;PWD={{a;{SECRET}}}",
    f"Host=./none User=me Password={SECRET}",
    f"host=./none password=two {SECRET} user=me",
    f"host=./none password='open {SECRET}",
    f"host=./none pwd={SECRET}",
    f"host=./none,user=me,password={SECRET}",
    f"me:{SECRET}@none/shop",
    f"me:{SECRET}@none:5432",
    f"postgresql:/me:{SECRET}@none/shop",
    f"postgresql//me:{SECRET}@none/shop",
    f"postgres:me:{SECRET}@none/shop",
    f"postgresql://me:{SECRET}/shop",
    f"postgresql://none/shop;password={SECRET}",
    f"jdbc:postgresql://none/shop?user=me&password={SECRET}",
    f"mysql://me:{SECRET}@none/shop",
    f"sqlite://me:{SECRET}@/shop.db",
    f"Data Source=shop.db;Password={SECRET}",
    f"shop.db;Password={SECRET}",
    f"me/{SECRET}@none:1521/shop",
    f"me/{SECRET}@//none/shop",
]


@pytest.mark.parametrize("address", MALFORMED_ADDRESSES)
def test_malformed_address_is_refused_without_a_leak(cli, monkeypatch, address):
    write_file("a.csv", "n\n1\n")
    monkeypatch.setenv("DB", address)
    output = cli.run_steps("Load a.csv", f'Set the variable Db to "{address}"')
    for database in (f'"{address}"', '"{Db}"', "in $DB"):
        for sentence in (
            f"Save to the table t in the database {database}",
            f"Load the table t from the database {database}",
        ):
            message = cli.run_failing_steps(sentence)
            assert "credentials or settings" in message or "cannot use mysql" in message
            output += message + cli.run_failing_steps(f"{sentence} wrongly")
    output += cli.run_failing_steps(f"Save to the table t in the database {address}" + " wrongly")
    output += cli("log", "--yaml").out + cli("log", address, status=2).err
    assert SECRET not in output
    assert sorted(path.name for path in Path().iterdir()) == [".ladle", "a.csv"]
    assert not any(SECRET.encode() in content for content in read_directory().values())


@pytest.mark.parametrize(
    "name", ["year=2024/shop.db", "me@corp/shop.db", "a/me@corp.db", "a;b.db", "password.db", "sqlite:///a.db"]
)
def test_unusual_file_name_is_a_sqlite_file(cli, name):
    write_file("a.csv", "n\n1\n")
    cli.run_steps("Load a.csv", f'Save to the table t in the database "{name}"')
    assert Path(name.removeprefix("sqlite:///")).is_file()


@pytest.mark.parametrize(
    "text",
    [
        'Keep the rows where Email is "mailto:ann@example.org"',
        'Keep the rows where Password = "a" and Host = "b@c"',
        'Create X as if user = 1 and password = 2 then "a" else "b"',
        "Keep the rows where database = 1 and Total > 2",
        "Join A to B on User = Name and Token = Key",
        'Keep the rows where Link is "s3://bucket/a?token=1"',
        'Load the query "select * from t where user = 1 and token = 2" from the database shop.db',
        r'Load the table t from the database "C:\Users\me@corp\shop.db"',
        'Set Db to "postgresql://me@none:{Port}/shop"',
        'Set Db to "postgresql://none:5432,other:5433/shop"',
    ],
)
def test_text_without_a_password_is_unchanged(text):
    assert redact_passwords(text) == text


def test_keyword_address_may_contain_a_url():
    text = f'Set Db to "host=./none password={SECRET} application_name=app://x"'
    assert redact_passwords(text) == 'Set Db to "host=./none application_name=app://x"'


@pytest.mark.parametrize("host", ["orcl", "none.example/shop", "(DESCRIPTION=x)"])
def test_oracle_address_without_a_port_is_no_file_name(cli, host):
    write_file("a.csv", "n\n1\n")
    error = cli.run_failing_steps("Load a.csv", f'Save to the table t in the database "me/{SECRET}@{host}"')
    assert "credentials or settings" in error
    assert SECRET not in error
    assert not Path("me").exists()

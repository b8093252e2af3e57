"""A workspace and a log of format 1 that use every corrected step. Never regenerate this sample."""

import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
import yaml

from ladle.storage import migration
from ladle.storage.workspace import Workspace
from support.releases import alter_rounding

SAMPLE = Path(__file__).with_name("formats") / "1-corrections"
CSV_HASHES = yaml.safe_load((SAMPLE / "csv_hashes.yaml").read_text("utf-8"))
CATALOG = Path(".ladle/catalog.sqlite")
ROUNDED_VERSION = "Large, version 14 from run 1"


@pytest.fixture(autouse=True)
def sample(working_directory):
    shutil.copytree(SAMPLE, working_directory, dirs_exist_ok=True)
    Path("workspace").rename(".ladle")


def hash_version(cli, reference):
    return sha256(cli.show_csv(reference).encode()).hexdigest()


def dump_catalog():
    with closing(sqlite3.connect(CATALOG)) as catalog:
        return [catalog.execute("PRAGMA user_version").fetchone(), *catalog.iterdump()]


def test_every_version_keeps_its_values(cli):
    assert {reference: hash_version(cli, reference) for reference in CSV_HASHES} == CSV_HASHES
    cli("verify")


@pytest.mark.parametrize("source", [("1",), ("log.yaml", "--workspace", "new")], ids=["run", "log"])
def test_it_replays_as_logged(cli, source):
    assert "all as logged" in cli("replay", *source).err


def test_replacing_a_table_becomes_recreating_it(cli):
    assert "Save to the table people in the database shop.db recreating it" in cli.list_sentences()


def test_preview_keeps_its_meaning(cli):
    cli.run_steps("Apply")
    assert cli.list_sentences()[-1] == "Drop duplicates by Email treating missing values as equal"
    assert len(cli.show_csv().splitlines()) == 3


def test_previous_run_ignores_steps_that_were_typed_into_the_run_of_the_recipe(cli):
    assert "Small is version 13 from run 1" in cli.run_recipe("Use Small from the previous run")


def test_migration_adds_checksums_that_a_later_release_is_held_to(cli, monkeypatch):
    assert "adding checksums" in cli("log").err
    monkeypatch.setattr("ladle.version.SEMANTICS_VERSION", 1000)
    assert hash_version(cli, ROUNDED_VERSION) == CSV_HASHES[ROUNDED_VERSION]
    alter_rounding(monkeypatch)
    assert "other values in Half" in cli("show", ROUNDED_VERSION, status=1).err


def test_untested_release_does_not_serve_a_version_without_a_checksum(cli, monkeypatch):
    monkeypatch.setattr("ladle.version.SEMANTICS_VERSION", 1000)
    assert "has no checksum" in cli("show", ROUNDED_VERSION, status=1).err
    assert "has no checksum" in cli("verify", status=1).err


def test_interrupted_migration_changes_nothing(cli, monkeypatch):
    def raise_at_last_load(sentence):
        if "large.parquet" in sentence:
            raise KeyboardInterrupt
        return sentence + " migrated"

    before = dump_catalog()
    monkeypatch.setattr(migration, "migrate_sentence", raise_at_last_load)
    with pytest.raises(KeyboardInterrupt):
        Workspace(Path(".ladle").resolve())
    assert dump_catalog() == before


def test_process_of_format_1_cannot_add_steps_after_the_migration(cli):
    with closing(sqlite3.connect(CATALOG)) as old_connection:
        cli("space")
        with pytest.raises(sqlite3.OperationalError):
            old_connection.execute("INSERT INTO steps VALUES (1, 1000, NULL, '{}')")


def test_it_opens_unchanged_when_nothing_can_be_written(command):
    resource = pytest.importorskip("resource")
    before = CATALOG.read_bytes()
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))}
    for reference in ("Small, version 2 from run 1", ROUNDED_VERSION):
        output = command("show", reference, "--format", "csv", **options).stdout
        assert sha256(output.encode()).hexdigest() == CSV_HASHES[reference]
    command("do", "Sort by Score", status=1, **options)
    assert CATALOG.read_bytes() == before


def test_old_log_that_differs_names_the_correction(cli, monkeypatch):
    monkeypatch.setattr("ladle_grammar.ast.Load.format_1_correction", "Totals are left out.")
    Path("people.csv").write_text("Email\na\n")
    error = cli("replay", "log.yaml", "--workspace", "new", status=1).err
    assert "step 1" in error
    assert "Corrected since this was logged: Totals are left out." in error

"""Migrates a catalog from format 1 to format 2. Result keys and stored tables stay as they are."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ladle.storage.envelopes import decode_record, encode_record
from ladle_grammar.migration import migrate_sentence

_KEY_COLUMNS = {"steps": "run, number", "results": "key", "preview": "rowid"}  # Of the tables that hold sentences.
_SENTENCE_FIELDS = ("sentence", "unpinned")
_SCHEMA_CHANGES = (
    "ALTER TABLE runs ADD COLUMN kind TEXT NOT NULL DEFAULT 'typed'",
    "ALTER TABLE runs ADD COLUMN arguments TEXT NOT NULL DEFAULT '[]'",
    # The new column also makes the inserts of a format 1 process fail, if one still has the catalog open.
    "ALTER TABLE steps ADD COLUMN format INTEGER NOT NULL DEFAULT 1",
    "CREATE TABLE unchecked (key TEXT PRIMARY KEY)",
    # Format 1 shows the kind of a run only in its title, which for a recipe is the origin of its steps.
    "UPDATE runs SET kind = 'replay' WHERE title GLOB 'replay of *'",
    "UPDATE runs SET kind = 'recipe' WHERE title = 'Python' OR title IN ("
    "SELECT json_extract(record, '$.record.origin') FROM steps WHERE run = runs.number AND json_valid(record))",
    "INSERT INTO unchecked SELECT key FROM results"
    " WHERE file IS NULL AND json_valid(record) AND json_extract(record, '$.record.fingerprint') IS NULL",
)


def migrate_catalog(query: Callable[..., list[Any]]) -> None:
    """Extend the schema, and rewrite each sentence to keep its meaning. `query` must run within one transaction."""
    for statement in _SCHEMA_CHANGES:
        query(statement)
    migrate = cache(migrate_sentence)
    for table, key_columns in _KEY_COLUMNS.items():
        for text, *key in query(f"SELECT record, {key_columns} FROM {table}"):
            record = decode_record(text, dict[str, Any])
            if record is None:  # A corrupt record stays corrupt, and is reported when it is read.
                continue
            owner = record.get("derivation") or record
            owner.update({field: migrate(owner[field]) for field in _SENTENCE_FIELDS if owner.get(field)})
            placeholders = ", ".join("?" * len(key))
            query(
                f"UPDATE {table} SET record = ? WHERE ({key_columns}) = ({placeholders})", encode_record(record), *key
            )

"""Compares a recomputed table with its record, so that no version is ever served with other values."""

import polars as pl

from ladle import version
from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.plan.names import quote_identifier
from ladle.plan.operators import MaterializedTable
from ladle.plan.types import Schema
from ladle.runtime.checksums import compute_checksums, compute_sample_checksums
from ladle.runtime.fingerprints import compute_fingerprint
from ladle.runtime.result_cache import is_small_table
from ladle.storage import hashing
from ladle.storage.records import Result

# The build that the tests hold to the values of format 1. Raise these only if the format 1 samples still pass, and
# every change since then has a migration that keeps the old meaning.
_FORMAT_1_COMPATIBLE_SEMANTICS = 5
_FORMAT_1_COMPATIBLE_POLARS = "2.2."


def verify_table(engine: Engine, table: MaterializedTable, expected: Result, label: str) -> None:
    """Raise an error unless `table` is known to have the values of `expected`. `label` names it in the message."""
    if not expected.is_verifiable and not _can_reproduce_format_1(expected):
        raise LadleError(
            f"{label} was not stored and has no checksum, and this installation might compute other values.",
            f"It was made by Ladle {expected.build_id}. Ladle 0.2.0 with Polars 2.2 can open it and add the checksum.",
            code=ErrorCode.REPLAY_MISMATCH,
        )
    if difference := _find_difference(engine, table, expected):
        raise LadleError(
            f"{label} was computed again, and did not come out as the log has it: {difference}.",
            f"It was made by Ladle {expected.build_id}, and this is {hashing.get_build_id()}.",
            "Open it with the release that made it, or run its steps again to get this release's values.",
            code=ErrorCode.REPLAY_MISMATCH,
        )


def verify_parsed_sample(engine: Engine, table: MaterializedTable, expected: Result, label: str) -> None:
    """Raise an error if this build parses the first rows of a stored CSV file unlike the build that loaded it."""
    actual = compute_sample_checksums(engine, table, expected.sample_checksums)
    if difference := _describe_mismatches(actual, expected.sample_checksums):
        raise LadleError(
            f"{label} was parsed again from its stored file, and has {difference}.",
            f"It was loaded by Ladle {expected.build_id}, and this is {hashing.get_build_id()}.",
            "Open it with the release that loaded it, or load the file again to get this release's values.",
            code=ErrorCode.REPLAY_MISMATCH,
        )


def find_checksum_difference(engine: Engine, table: MaterializedTable, expected: dict[str, str]) -> str | None:
    """Name the columns of `table` that do not have their `expected` checksums."""
    actual = compute_checksums(engine, table, [name for name in expected if name in table.schema])
    return _describe_mismatches(actual, expected)


def _describe_mismatches(actual: dict[str, str], expected: dict[str, str]) -> str | None:
    names = [quote_identifier(name) for name in expected if actual.get(name) != expected[name]]
    return f"other values in {format_list(names, max_items=3)}" if names else None


def _find_difference(engine: Engine, table: MaterializedTable, expected: Result) -> str | None:
    if _list_columns(table.schema) != _list_columns(expected.schema):
        return "it has other columns or types"
    if table.row_count != expected.row_count:
        return f"it has {format_count(table.row_count, 'row')}, not {expected.row_count:,}"
    if expected.checksums is not None:
        difference = find_checksum_difference(engine, table, expected.checksums)
        return difference and f"it has {difference}"
    if expected.fingerprint and expected.fingerprint != compute_fingerprint(
        engine, table, is_input=False, is_small=is_small_table(table)
    ):
        return "it has other values"
    return None


def _can_reproduce_format_1(result: Result) -> bool:
    has_same_libraries = result.build_id.endswith(hashing.hash_format_1_libraries())
    return version.SEMANTICS_VERSION == _FORMAT_1_COMPATIBLE_SEMANTICS and (
        has_same_libraries or pl.__version__.startswith(_FORMAT_1_COMPATIBLE_POLARS)
    )


def _list_columns(schema: Schema) -> list[tuple[str, str]]:
    return [(name, str(data_type)) for name, data_type in schema.items()]

"""Prepares the files in which a table is stored.

A table that was loaded from several files is stored in several. Each is named by its content, so the next load of a
pattern that has grown adds only what is new.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ladle.engines.base import Engine
from ladle.engines.csv_tables import supports_csv_tables
from ladle.plan.csv_table import CsvTable
from ladle.plan.operators import MaterializedTable, Plan, Slice
from ladle.storage.backups import sync_file
from ladle.storage.hashing import hash_private_file
from ladle.temporary_names import generate_temporary_name, get_content_hash

_MIN_PART_CELLS = 250_000  # Smaller fragments share a file, because each file takes milliseconds to write and sync.
_MIN_PART_ROWS = 5000  # A wide table also pays for each column of each file.


class TableFile(NamedTuple):
    path: Path  # In the temporary directory, or in the store if it is there already.
    hash: str
    suffix: str


def sync_csv_files(csv_table: CsvTable, temp_directory: Path) -> list[TableFile]:
    """Return the files of the loaded `csv_table`, once they are on the disk."""
    for path in csv_table.paths:
        if path.is_relative_to(temp_directory):
            sync_file(path)
    return [TableFile(path, get_content_hash(path) or hash_private_file(path), ".csv") for path in csv_table.paths]


def write_parquet_files(
    engine: Engine, table: MaterializedTable, fragment_row_counts: Sequence[int], is_input: bool
) -> list[TableFile]:
    """Write `table` to the temporary directory, in parts that end where a fragment does."""
    files = []
    for part in _split_table(table, fragment_row_counts) if supports_csv_tables(engine) else [table]:
        path = engine.temp_directory / generate_temporary_name(".parquet")
        engine.write_parquet(part, path)
        if is_input:  # Any other table can be recomputed after a power failure.
            sync_file(path)
        files.append(TableFile(path, hash_private_file(path), ".parquet"))
    return files


def _split_table(table: MaterializedTable, fragment_row_counts: Sequence[int]) -> Iterator[Plan]:
    start = length = 0
    for row_count in fragment_row_counts[:-1]:
        length += row_count
        if length * len(table.schema) >= _MIN_PART_CELLS and length >= _MIN_PART_ROWS:
            yield Slice(table, start, length)
            start, length = start + length, 0
    yield Slice(table, start, table.row_count - start) if start else table

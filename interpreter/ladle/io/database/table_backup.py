"""The backup of a table's rows: a Parquet file of the text that `TableWriter.iter_dump` yields."""

from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from ladle.errors import ErrorCode, LadleError
from ladle.io.database.table_writer import TableWriter
from ladle.io.literals import build_table
from ladle.plan import types
from ladle.plan.operators import MaterializedTable

_METADATA_KEY = "ladle.table_backup"


class TableBackupInfo(msgspec.Struct, frozen=True):
    """The footer of a backup. The field names are part of the workspace format."""

    table: str  # As `Connection.list_tables` names it.
    database: str  # The stored path of a SQLite file, or an address without its password.
    environment_variable: str | None  # The variable that held the address, with its password.
    is_sqlite: bool
    definition: list[str]  # See `TableWriter.list_definition_statements`.


def write_table_backup(writer: TableWriter[Any], info: TableBackupInfo, path: Path) -> None:
    """Write the rows of the writer's table to `path`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(column.name, pa.large_string()) for column in writer.connection.list_columns(writer.table)])
    with pq.ParquetWriter(path, schema, compression="zstd") as file, closing(writer.iter_dump()) as batches:
        file.add_key_value_metadata({_METADATA_KEY: msgspec.json.encode(info).decode()})
        for batch in batches:
            try:
                table = batch.to_arrow()
                table.validate(full=True)
            except pa.ArrowInvalid:
                cause = f"The table {writer.label} cannot be backed up: it has text that is not UTF-8."
                raise LadleError(cause, "Save to another table.", code=ErrorCode.INVALID_ENCODING) from None
            file.write_table(table)


def read_backup_info(path: Path) -> TableBackupInfo:
    with path.open("rb") as file:
        return msgspec.json.decode(pl.read_parquet_metadata(file)[_METADATA_KEY], type=TableBackupInfo)


def read_backup_rows(path: Path, should_decode: bool = False) -> MaterializedTable:
    """Return the backup's rows as text columns. `should_decode` removes the type tags of a SQLite dump."""
    with path.open("rb") as file:
        frame = pl.read_parquet(file)
    if should_decode and read_backup_info(path).is_sqlite:
        frame = frame.select(pl.all().str.replace("(?s)^(?:'(.*)|X'(.*)')$", "${1}${2}").replace("", None))
    return build_table({column.name: (types.TEXT, column) for column in frame})

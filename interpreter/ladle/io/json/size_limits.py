"""Limits that keep a small JSON file from exhausting memory."""

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size
from ladle.limits import ALWAYS_ALLOWED_SPARSE_CELLS, MAX_COLUMNS, MAX_JSON_RECORD_BYTES


class ColumnBudget:
    """Counts the key paths of the file `label`, of `byte_count` bytes, before their columns are built."""

    def __init__(self, label: str, byte_count: int) -> None:
        self.label, self._byte_count = label, byte_count
        self._column_count = self._row_count = 0

    def reserve_cells(self, row_count: int, new_column_count: int = 0) -> None:
        """Raise an error if at least `row_count` rows, with `new_column_count` further columns, exceed a limit."""
        self._row_count = max(self._row_count, row_count)
        self._column_count += new_column_count
        check_table_size(self.label, self._row_count, self._column_count, self._byte_count)


def check_table_size(label: str, row_count: int, column_count: int, byte_count: int) -> None:
    """Reject a table that is too wide, or that has many more cells than its JSON text of `byte_count` has values."""
    hint = 'If the keys are data, export them as values, as in {"key": …, "value": …}.'
    if column_count > MAX_COLUMNS:
        raise LadleError(
            f"{label} has more than {MAX_COLUMNS:,} different keys, and each would be a column.",
            hint,
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    if row_count * column_count > max(ALWAYS_ALLOWED_SPARSE_CELLS, byte_count):
        raise LadleError(
            f"{label} would have {row_count:,} rows and {column_count:,} or more columns, nearly all empty. "
            f"Such a table may have at most {ALWAYS_ALLOWED_SPARSE_CELLS:,} cells.",
            hint,
            code=ErrorCode.LIMIT_EXCEEDED,
        )


def check_record_size(label: str, byte_count: int) -> None:
    if byte_count > MAX_JSON_RECORD_BYTES:
        raise LadleError(
            f"{label} has a row of {format_byte_size(byte_count)}, "
            f"and Ladle takes at most {format_byte_size(MAX_JSON_RECORD_BYTES)}.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )

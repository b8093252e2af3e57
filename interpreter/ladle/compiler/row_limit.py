"""The limit on steps that multiply or generate rows."""

from ladle.compiler.errors import DataError
from ladle.errors import ErrorCode
from ladle.limits import MAX_GENERATED_ROWS


def check_row_limit(row_count: int, *hints: str, input_row_count: int = 0) -> None:
    """Raise `DataError` if `row_count`, the size of a result, exceeds `MAX_GENERATED_ROWS` and `input_row_count`."""
    if row_count > max(MAX_GENERATED_ROWS, input_row_count):
        cause = f"This step would make {row_count:,} rows, and the limit is {MAX_GENERATED_ROWS:,}."
        raise DataError(cause, *hints, code=ErrorCode.LIMIT_EXCEEDED)

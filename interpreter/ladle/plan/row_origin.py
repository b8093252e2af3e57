"""The record of which file, sheet and lines the rows of a loaded table came from."""

from msgspec import Struct


class RowOrigin(Struct, frozen=True, omit_defaults=True):
    """`row_count` consecutive rows of a loaded table. The catalog stores it, and `io.row_origins` encodes it."""

    file: str  # The `InputFile.label`.
    row_count: int
    first_line: int | None = None  # None if the format has no line for each row.
    sheet: str | None = None
    line_jumps: bytes = b""  # The rows that do not start on the line after the preceding row's, compressed.

"""The types that the format readers and the loader exchange."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from ladle.errors import ErrorCode, LadleError
from ladle.file_content import FileContent, count_bytes, ensure_path, open_content
from ladle.io.row_profile import RowProfile
from ladle.io.signatures import SIGNATURE_BYTES, reject_markup
from ladle.notes import Note
from ladle.plan.operators import CsvScan, MaterializedTable, Plan
from ladle.plan.row_origin import RowOrigin
from ladle.temporary_names import generate_temporary_name
from ladle_grammar.ast import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from ladle.engines.base import Engine

type LineNumbers = range | pl.Series  # Ascending, from 1.


class InputFile(Struct, frozen=True):
    """A file to load."""

    path: Path  # The path that the user named.
    label: str  # The name in messages and in the file name column.
    content: FileContent  # What to read. It is a staged file if this run has saved `path` and not yet committed.
    member_pattern: str = ""  # If `path` is a zip archive: the members to load, or "" for its one table.
    partition_prefix: str = ""  # The `key=value` directories just before a pattern's first wildcard, each with a `/`.

    @property
    def content_path(self) -> Path:
        """A file that has `content`. That of a `MemoryFile` is written on first use."""
        return ensure_path(self.content)

    @property
    def content_bytes(self) -> int:
        return count_bytes(self.content)

    def open_content(self) -> io.BufferedReader:
        return open_content(self.content)

    @property
    def is_archive(self) -> bool:
        return self.path.suffix.lower() == ".zip"

    @property
    def cache_label(self) -> str:
        """The parts of the path that the loaded table depends on."""
        return f"{self.partition_prefix}{self.label}/{self.member_pattern}".removesuffix("/")


class LineLocator(Protocol):
    """Finds the source line of a cell, for error messages."""

    def find_line(self, column: str, value: str) -> int | None:
        """Return the 1-based number of the first line on which `column` has `value`, or None."""

    def find_row_line(self, row_index: int) -> int:
        """Return the 1-based number of the line that starts the data row at `row_index`."""


class CsvSource(Protocol):
    """The CSV file behind a fragment. Its plan is lazy, so the loader may find that it must be read differently."""

    @property
    def fast_path_scan(self) -> CsvScan | None:
        """The scan to validate with the line regex, if the file's strategy is `CsvStrategy.FAST_PATH`."""

    @property
    def is_small(self) -> bool:
        """Whether the file is too small to take the fast path by itself."""

    def read_as_large_file(self) -> Fragment:
        """Read the file again with the strategy that it would have if it were large."""

    def read_without_fast_path(self) -> Fragment:
        """Choose among the other strategies. Call it only if there is a `fast_path_scan`."""

    def read_strictly(self) -> Fragment | None:
        """Read the file again, validating its encoding and every row. Return None if that was already done."""

    def describe_short_rows(self) -> list[Note]:
        """Return a note if some rows have fewer cells than the header. This may read the whole file."""


class GridLayout(Struct, frozen=True):
    """The position of a fragment's table in the grid of cells that it was built from."""

    names: dict[str, str]  # The column names, by grid column.
    data_start: int  # The index of the first grid row below the header.


class Fragment(Struct, frozen=True):
    """The rows of one file, sheet or query, under their final column names."""

    label: str
    plan: Plan
    untyped_columns: frozenset[str]  # Text columns whose type is still to be inferred. The others are already typed.
    detected_options: ReadOptions = ReadOptions()
    notes: tuple[Note, ...] = ()
    sheet: str | None = None
    canonical_columns: frozenset[str] = frozenset()  # Untyped columns that the reader formatted with decimal points.
    default_decimal_mark: str | None = "."  # Assumed if no value of the fragment determines the decimal mark.
    has_empty_rows: bool = False  # Whether `plan` may contain empty rows that the loader must drop.
    has_footer: bool = False  # Whether the last rows look like notes or totals, which explains a text column.
    row_limit: int | None = None  # The number of rows that a clause which ends the table has left.
    row_profile: RowProfile = RowProfile()
    line_locator: LineLocator | None = None
    # Takes a number of rows, and returns the lines on which that many first rows start, `excluded_rows` included.
    list_row_lines: Callable[[int], LineNumbers] | None = None
    excluded_rows: pl.Series | None = None  # The indexes of the repeated headers and totals taken out of `plan`.
    csv_source: CsvSource | None = None
    grid_layout: GridLayout | None = None
    text_columns: frozenset[str] = frozenset()  # Untyped columns that stay text unless a clause gives them a type.


class LoadResult(Struct, frozen=True):
    table: MaterializedTable
    detected_options: ReadOptions  # The options common to all fragments. As clauses, they load the same table.
    notes: tuple[Note, ...]
    origins: tuple[RowOrigin, ...] = ()  # Of all rows, in order. Empty if they are from no file.

    @property
    def fragment_row_counts(self) -> tuple[int, ...]:
        """For a table of several fragments: the rows of each that has any. The store splits a parsed table by them."""
        return tuple(origin.row_count for origin in self.origins if origin.row_count) if len(self.origins) > 1 else ()


def make_temp_path(engine: Engine, suffix: str) -> Path:
    """Return an unused path in the engine's temporary directory."""
    return engine.temp_directory / generate_temporary_name(suffix)


@contextmanager
def report_read_errors(label: str) -> Iterator[None]:
    """Convert an `OSError` in the `with` block to an error that names the file `label`."""
    try:
        yield
    except OSError as error:
        cause = f"{label} could not be loaded: {error.strerror or error}."
        raise LadleError(cause, code=ErrorCode.FILE_SYSTEM) from error


@contextmanager
def report_markup(file: InputFile) -> Iterator[None]:
    """Replace the error for a malformed `file` if it is HTML or XML. A failed download leaves that under any name."""
    try:
        yield
    except LadleError as error:
        if error.code is ErrorCode.MALFORMED_FILE:
            with file.open_content() as stream:
                prefix = stream.read(SIGNATURE_BYTES)
            reject_markup(file.label, prefix.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode("latin-1"))
        raise


def reject_layout_options(label: str, options: ReadOptions) -> None:
    """Raise an error if `options` has a clause that applies only to a grid of cells.

    Formats that store column names apart from rows call this. Ignoring the clause would load rows that the user
    meant to exclude.
    """
    clauses = {
        "with no header": options.header is False,
        "skipping": options.skip_rows or options.skip_last_rows,
        "header rows": options.header_rows,
        "skipping total rows": options.total_rows == "skip",
        "stopping before": options.stop_before,
        "from the cells": options.cells,
    }
    for clause, is_given in clauses.items():
        if is_given:
            raise LadleError(
                f"`{clause}` does not apply to {label}, which has no header, title or footer rows.",
                "Leave it out. After loading, `Drop the rows where …` or `Keep the first 10 rows` picks rows.",
                code=ErrorCode.INVALID_ARGUMENT,
            )

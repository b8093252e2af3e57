"""A CSV-backed table: loaded files that are stored unparsed, after every cell is validated against its column type.

A column is read only when a step needs it, and a column that no step changes can be saved without being parsed.
"""

from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from ladle.plan.cell_format import CellFormat
from ladle.plan.types import Schema, TypeKind

# Which cells of a file are quoted. Under "multiline" any may be, and only then may a row span lines.
type QuotingMode = Literal["none", "needed", "any", "multiline"]


class CsvPart(Struct, frozen=True, omit_defaults=True):
    """One file of a CSV-backed table. The catalog stores it."""

    skip_lines: int
    row_count: int = field(name="rows")
    labels: tuple[str | None, ...] = ()  # The values of the columns that the `Load` appended, such as the file name.


class CsvDialect(Struct, frozen=True, omit_defaults=True):
    """How to read validated CSV files. The catalog stores it."""

    separator: str
    skip_lines: int
    quotes: QuotingMode
    cell_formats: tuple[CellFormat, ...] = field(name="notations")  # One per column of the files.
    parts: tuple[CsvPart, ...] = ()  # Empty in format 1, whose tables have one file and no labels.
    unquoted_width: int = 0  # At least this many cells at the start of every line have no quotes.

    @property
    def has_quoted_newlines(self) -> bool:
        return self.quotes == "multiline"

    @property
    def width(self) -> int:
        """The number of cells in a line."""
        return len(self.cell_formats)

    @property
    def is_canonical(self) -> bool:
        """Whether every line is exactly what `Save` would write with this separator."""
        return self.quotes in ("none", "needed") and all(
            cell_format.is_canonical and not cell_format.missing_markers for cell_format in self.cell_formats
        )


class CsvTable(Struct):
    """Validated CSV files, with the schema and the row count of their parsed values."""

    paths: tuple[Path, ...]  # One for each of `parts`. The store updates them when it moves the files.
    dialect: CsvDialect
    schema: Schema  # The columns of the files, followed by the label columns.
    row_count: int

    @property
    def parts(self) -> tuple[CsvPart, ...]:
        return self.dialect.parts or (CsvPart(self.dialect.skip_lines, self.row_count),)

    @property
    def file_schema(self) -> Schema:
        return dict(list(self.schema.items())[: self.dialect.width])

    @property
    def label_schema(self) -> Schema:
        return dict(list(self.schema.items())[self.dialect.width :])

    def may_need_quotes(self, position: int) -> bool:
        """Return whether the canonical text of the column at `position` may need quotes with this separator."""
        dialect, cell_format = self.dialect, self.dialect.cell_formats[position]
        if dialect.quotes == "none" or position < dialect.unquoted_width:
            return False
        is_text = list(self.schema.values())[position].kind is TypeKind.TEXT
        number_characters = cell_format.affix_characters + cell_format.group_separators + cell_format.decimal_separator
        return is_text or not {dialect.separator, '"'}.isdisjoint(number_characters)

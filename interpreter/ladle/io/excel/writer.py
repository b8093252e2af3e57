"""The xlsx writer."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from rustpy_xlsxwriter import write_worksheets

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count, format_list
from ladle.io.excel import styles
from ladle.io.excel.cells import SheetColumn, build_sheet_columns
from ladle.io.partitioned_output import OutputPartition
from ladle.notes import Note, NoteKind
from ladle.plan.names import quote_identifier
from ladle.plan.operators import Project
from ladle.plan.presentation import plan_total_rows
from ladle.plan.types import FLOAT_DIGITS

MAX_SHEET_ROWS = 1_048_575  # Excluding the header row.
MAX_SHEET_COLUMNS = 16_384

_BYTES_PER_CELL = 250  # The writer library's memory use, with a safety margin.
_MAX_LISTED_NAMES = 5


class SheetChart(NamedTuple):
    """A native chart of a sheet's table: the first column holds the x values, and each other one a series."""

    type: str  # `column`, `line` or `scatter`.
    title: str
    sheet_name: str
    colours: Sequence[str]


class Sheet(NamedTuple):
    rows: OutputPartition
    title: str | None = None
    chart: SheetChart | None = None

    @property
    def header_row(self) -> int:
        """The 0-based row of the column names. A title has a row of its own, and an empty one after it."""
        return 2 if self.title else 0


def write_workbook(engine: Engine, sheets: dict[str, Sheet], path: Path, shares_strings: bool = True) -> list[Note]:
    """Write `sheets`, keyed by sheet name, to `path`, and return notes.

    Unless `shares_strings`, each sheet's part holds its own text, so that it can move to another workbook.
    """
    options: dict[str, Any] = {}  # For each argument of the library: its value by sheet name.
    contents, total_rows = {}, {}
    for name, sheet in sheets.items():
        _check_sheet_size(name, sheet)
    for name, sheet in sheets.items():
        columns = contents[name] = build_sheet_columns(engine, sheet.rows.plan, sheet.rows.presentation)
        total_rows[name] = _find_total_rows(engine, sheet)
        sheet_options = styles.build_sheet_options(columns, sheet.header_row)
        sheet_options["autofilter"] = not (total_rows[name] or sheet.chart)  # Sorting would scatter the totals.
        sheet_options["dedupe_strings"] = (
            shares_strings and _can_buffer_in_memory(sheet.rows, engine) and not _has_rich_text_markup(columns)
        )
        if sheet.chart:
            sheet_options |= styles.build_chart_options(sheet.chart.type, sheet.chart.title, list(columns))
        for option, value in sheet_options.items():
            options.setdefault(option, {})[name] = value
    with path.open("wb") as file:
        write_worksheets([(name, _build_sheet_data(columns)) for name, columns in contents.items()], file, **options)
    if any(total_rows.values()) or any(sheet.title for sheet in sheets.values()):
        from ladle.io.excel.emphasis import SheetEmphasis, apply_emphasis  # A plain sheet needs no XML parser.

        emphases = [SheetEmphasis(sheet.title, total_rows[name], len(contents[name])) for name, sheet in sheets.items()]
        apply_emphasis(path, emphases)
    return _describe_precision_limits([item for columns in contents.values() for item in columns.items()])


def _find_total_rows(engine: Engine, sheet: Sheet) -> set[int]:
    """Return the 1-based sheet rows that hold totals."""
    if (planned := plan_total_rows(sheet.rows.plan, sheet.rows.presentation)) is None:
        return set()
    plan, is_total = planned
    indexes = engine.collect(Project(plan, {"is_total": is_total})).to_series().arg_true()
    return set(indexes + sheet.header_row + 2)


def _can_buffer_in_memory(sheet: OutputPartition, engine: Engine) -> bool:
    """Return whether `sheet` fits within the memory limit.

    If not, the library streams it through a temporary file, and prints a Rust panic if the disk fills.
    """
    return sheet.row_count * len(sheet.plan.schema) * _BYTES_PER_CELL <= engine.memory_limit_bytes


def _has_rich_text_markup(columns: dict[str, SheetColumn]) -> bool:
    """Return whether a name or a value starts with `<r>`.

    The library writes such a shared string as raw XML. It escapes an inline string correctly.
    """
    texts = [pl.Series(list(columns), dtype=pl.String), *(column.values for column in columns.values())]
    return any(text.str.starts_with("<r>").any() for text in texts if text.dtype == pl.String)


def _check_sheet_size(name: str, sheet: Sheet) -> None:
    other_formats = "Save it as .csv or .parquet"
    if sheet.rows.row_count > (max_rows := MAX_SHEET_ROWS - sheet.header_row):
        raise LadleError(
            f"{name} has {format_count(sheet.rows.row_count, 'row')}, and a sheet holds {max_rows:,} under its header.",
            f"{other_formats}, or split it by adding `with a sheet for each` and a column.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )
    if (width := len(sheet.rows.plan.schema)) > MAX_SHEET_COLUMNS:
        raise LadleError(
            f"{name} has {width:,} columns, and a sheet holds {MAX_SHEET_COLUMNS:,}.",
            f"{other_formats}.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )


def _build_sheet_data(columns: dict[str, SheetColumn]) -> pl.DataFrame | Iterator[dict[str, Any]]:
    """Return a frame, or an iterator of rows if a column mixes numbers and text."""
    frame = pl.DataFrame({name: column.values for name, column in columns.items()})
    fallbacks = pl.DataFrame({name: column.fallback_text for name, column in columns.items() if column.is_mixed})
    if not fallbacks.width:
        return frame
    # The library accepts numbers and text in one column only as rows.
    pairs = zip(frame.iter_rows(named=True), fallbacks.iter_rows(named=True), strict=True)
    return (row | {name: text for name, text in texts.items() if text is not None} for row, texts in pairs)


def _describe_precision_limits(columns: list[tuple[str, SheetColumn]]) -> list[Note]:
    def format_names(names: list[str]) -> str:
        return format_list(map(quote_identifier, dict.fromkeys(names)), max_items=_MAX_LISTED_NAMES)

    messages = []
    text_columns = [(name, column.fallback_text) for name, column in columns if column.fallback_text is not None]
    if text_columns:
        value_count = format_count(sum(text.count() for _, text in text_columns), "value")
        names = format_names([name for name, _ in text_columns])
        messages.append(f"Saved as text {value_count} of {names} that Excel cannot hold exactly.")
    if rounded := [name for name, column in columns if column.is_rounded]:
        names = format_names(rounded)
        messages.append(f"Excel keeps {FLOAT_DIGITS} digits of the divisions in {names} that do not end.")
    return [Note(NoteKind.TYPE_CHANGED, message) for message in messages]

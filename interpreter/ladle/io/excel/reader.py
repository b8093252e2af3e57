"""The workbook reader: selection of sheets."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cache

import polars as pl
from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.excel.cell_ranges import CellRange, parse_cell_range
from ladle.io.excel.grid import SheetGrid, read_grid
from ladle.io.excel.named_tables import build_table_fragment, resolve_named_range, suggest_sheet, suggest_table
from ladle.io.excel.sheet_fragments import build_sheet_fragment
from ladle.io.excel.sheet_prescan import NamedRange
from ladle.io.excel.workbook import Workbook
from ladle.io.fragments import Fragment, InputFile
from ladle.io.path_patterns import has_wildcard, normalize_accents
from ladle.notes import Note, NoteKind
from ladle.plan.names import find_name, make_unknown_name_error, quote_identifier
from ladle_grammar.ast import Load

_MAX_PROSE_ROWS = 30
_MAX_LISTED_NAMES = 8


def read_fragments(input_file: InputFile, step: Load, engine: Engine) -> list[Fragment]:
    """Read one fragment for each sheet of `input_file` that `step` selects."""
    workbook = Workbook(input_file)
    get_grid = cache(lambda name: read_grid(workbook, name, step.reading.decimal_mark))
    notes: list[Note] = []
    if step.table is not None:
        table = resolve_named_range(workbook, step.table)
        return [build_table_fragment(workbook, table, get_grid(table.sheet), step, engine)]
    if step.sheets:
        names, notes = _select_named_sheets(workbook, step.sheets, get_grid)
    elif step.all_sheets:
        excluded = {name for pattern in step.except_sheets for name in _match_sheet_names(workbook, pattern)}
        requested = [name for name in workbook.sheet_names if name not in excluded]
        names, notes = _select_visible_sheets(workbook, requested, get_grid)
    else:
        names, notes = _select_first_sheet(workbook, get_grid)
    cell_range = _parse_cells_clause(step.reading.cells)
    fragments = []
    for name in names:
        label = (
            f"{workbook.label}, sheet {quote_identifier(name)}" if step.sheets or step.all_sheets else workbook.label
        )
        region = NamedRange(name, cell_range)
        fragment = build_sheet_fragment(label, workbook.label, get_grid(name), region, step.reading, engine)
        fragments.append(replace(fragment, notes=(*notes, *fragment.notes)))
    return fragments


def _parse_cells_clause(address: str | None) -> CellRange:
    if (cell_range := parse_cell_range(address or "A:ZZZ")) is None:
        raise LadleError(
            f"{address} is not a range of cells.",
            "For example: from the cells A5:F15",
            code=ErrorCode.INVALID_ARGUMENT,
            at=address,
        )
    return cell_range


def _select_named_sheets(
    workbook: Workbook, patterns: Sequence[str], get_grid: Callable[[str], SheetGrid]
) -> tuple[list[str], list[Note]]:
    """Return the sheets that `patterns` name. A wildcard leaves out hidden, empty and repeated ones."""
    names: list[str] = []
    notes: list[Note] = []
    for pattern in patterns:
        matches = _match_sheet_names(workbook, pattern)
        if has_wildcard(pattern):
            matches, pattern_notes = _select_visible_sheets(workbook, matches, get_grid)
            matches = [name for name in matches if name not in names]
            notes += pattern_notes
        names += matches
    return names, notes


def _match_sheet_names(workbook: Workbook, pattern: str) -> list[str]:
    """Return the sheets that match `pattern`, in the workbook's order. Letter case does not matter."""
    if not has_wildcard(pattern):
        return [_resolve_sheet_name(workbook, pattern)]
    folded = normalize_accents(pattern).casefold().replace("[", "[[]")
    if names := [name for name in workbook.sheet_names if fnmatchcase(normalize_accents(name).casefold(), folded)]:
        return names
    raise LadleError(
        f'No sheet of {workbook.label} matches "{pattern}".',
        f"It has the {_format_sheet_names(workbook.sheet_names)}.",
        code=ErrorCode.UNKNOWN_SHEET,
        at=pattern,
    )


def _resolve_sheet_name(workbook: Workbook, name: str) -> str:
    sheet_name = find_name(name, workbook.sheet_names)
    if sheet_name is None:
        hints = make_unknown_name_error("sheet", name, workbook.sheet_names).hints
        raise LadleError(
            f"{workbook.label} has no sheet {quote_identifier(name)}.",
            *suggest_table(workbook, name),
            *hints,
            code=ErrorCode.UNKNOWN_SHEET,
            at=name,
        )
    return sheet_name


def _select_visible_sheets(
    workbook: Workbook, requested: list[str], get_grid: Callable[[str], SheetGrid]
) -> tuple[list[str], list[Note]]:
    """Return the visible, non-empty sheets among `requested`, and notes on the hidden and empty ones."""
    empty = [name for name in requested if _is_empty(get_grid(name))]
    hidden = [name for name in requested if get_grid(name).is_hidden and name not in empty]
    names = [name for name in requested if name not in empty and name not in hidden]
    notes = [
        Note(NoteKind.SKIPPED_SHEETS, f"Left out the {reason} {_format_sheet_names(skipped)}.")
        for reason, skipped in (("empty", empty), ("hidden", hidden))
        if skipped
    ]
    if not names:
        raise LadleError(
            f"No sheet of {workbook.label} is left to load.",
            *map(str, notes),
            f"It has the {_format_sheet_names(workbook.sheet_names)}.",
            code=ErrorCode.EMPTY_FILE,
        )
    return names, notes


def _select_first_sheet(workbook: Workbook, get_grid: Callable[[str], SheetGrid]) -> tuple[list[str], list[Note]]:
    """Return the first visible, non-empty sheet, and a note on the others.

    Raise an error if that sheet looks like prose and a later one does not.
    """
    visible = (name for name in workbook.sheet_names if not get_grid(name).is_hidden and not _is_empty(get_grid(name)))
    first = next(visible, None)
    if first is None:
        hidden = [name for name in workbook.sheet_names if not _is_empty(get_grid(name))]
        hints = [suggest_sheet("For the hidden one, type: {}", workbook, name) for name in hidden[:1]]
        raise LadleError(
            f"{workbook.label} is empty: no sheet that it shows has a value.", *hints, code=ErrorCode.EMPTY_FILE
        )
    tabular = (name for name in visible if not _is_prose(get_grid(name).cells))
    if _is_prose(get_grid(first).cells) and (table_sheet := next(tabular, None)):
        raise LadleError(
            f"The first sheet of {workbook.label}, {quote_identifier(first)}, looks like notes, "
            "so say which sheet to load.",
            f"For example: Load the sheet {quote_identifier(table_sheet)} of {workbook.label}",
            f"It has the {_format_sheet_names(workbook.sheet_names)}.",
            code=ErrorCode.AMBIGUOUS_INPUT,
        )
    others = [name for name in workbook.sheet_names if name != first]
    if not others:
        return [first], []
    message = f"Loaded the sheet {quote_identifier(first)}, and not the {_format_sheet_names(others)}."
    return [first], [Note(NoteKind.SHEET_SELECTION, message)]


def _format_sheet_names(names: list[str]) -> str:
    noun = "sheet" if len(names) == 1 else "sheets"
    return f"{noun} {format_list(map(quote_identifier, names), max_items=_MAX_LISTED_NAMES)}"


def _is_empty(grid: SheetGrid) -> bool:
    return not any(cells.str.contains(r"\S").any() for cells in grid.cells)


def _is_prose(cells: pl.DataFrame) -> bool:
    """Return whether `cells` are a few rows of one cell each, of which at least half have three or more words."""
    if cells.height > _MAX_PROSE_ROWS:
        return False
    rows = [values for row in cells.rows() if (values := [cell for cell in row if cell])]
    return all(len(row) == 1 for row in rows) and 2 * sum(len(row[0].split()) > 2 for row in rows) >= len(rows)

"""Loads a workbook's named table or range."""

from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.errors import ErrorCode, LadleError
from ladle.io.excel.cell_ranges import MAX_SHEET_ROW, format_cell_range
from ladle.io.excel.grid import SheetGrid
from ladle.io.excel.sheet_fragments import build_sheet_fragment
from ladle.io.excel.sheet_prescan import NamedRange
from ladle.io.excel.workbook import Workbook
from ladle.io.fragments import Fragment
from ladle.notes import Note, NoteKind
from ladle.plan.names import find_name, make_unknown_name_error, quote_identifier
from ladle.suggestions import suggest_sentence
from ladle_grammar.ast import Load
from ladle_grammar.formatter.expressions import quote_path

_MAX_LISTED_RANGES = 5


def suggest_sheet(template: str, workbook: Workbook, sheet: str, clause: str = "") -> str:
    sentence = f"Load the sheet {quote_identifier(sheet)} of {quote_path(workbook.label)} {clause}"
    return suggest_sentence(template, sentence.rstrip())


def suggest_table(workbook: Workbook, name: str) -> list[str]:
    """Return a hint to load the table or range `name`, if `workbook` has one."""
    if find_name(name, [defined.name for defined in workbook.list_defined_names() if defined.target]) is None:
        return []
    sentence = f"Load the table {quote_identifier(name)} of {quote_path(workbook.label)}"
    return [suggest_sentence("For the table of that name, type: {}", sentence)]


def resolve_named_range(workbook: Workbook, name: str) -> NamedRange:
    defined_names = workbook.list_defined_names()
    exact_name = find_name(name, {defined.name for defined in defined_names})
    ranges = list(dict.fromkeys(target for other, target in defined_names if target and other == exact_name))
    if len(ranges) == 1:
        return ranges[0]
    if ranges:
        raise LadleError(
            f"{workbook.label} has {len(ranges)} ranges named {quote_identifier(name)}, so say which one to load.",
            *(_suggest_range(workbook, named_range) for named_range in ranges[:_MAX_LISTED_RANGES]),
            code=ErrorCode.AMBIGUOUS_INPUT,
            at=name,
        )
    loadable = dict.fromkeys(defined.name for defined in defined_names if defined.target)
    sheet = find_name(name, workbook.sheet_names) or workbook.sheet_names[0]
    raise LadleError(
        f"{workbook.label} has no table or named range {quote_identifier(name)}."
        if exact_name is None
        else f"The name {quote_identifier(name)} of {workbook.label} is not one fixed range of its cells.",
        *(make_unknown_name_error("table", name, loadable).hints if loadable else ()),
        suggest_sheet("For a whole sheet, type: {}", workbook, sheet),
        code=ErrorCode.UNKNOWN_SHEET,
        at=name,
    )


def _suggest_range(workbook: Workbook, named_range: NamedRange) -> str:
    address = format_cell_range(named_range.cells).removesuffix(str(MAX_SHEET_ROW))
    return suggest_sheet("For example: {}", workbook, named_range.sheet, f"from the cells {address}")


def build_table_fragment(
    workbook: Workbook, table: NamedRange, grid: SheetGrid, step: Load, engine: Engine
) -> Fragment:
    """Read a named table or range. A table declares its header and its total row, so neither is detected."""
    options, notes = step.reading, []
    if options.cells:
        raise LadleError(
            f"The table {step.table} has its own cells, so `from the cells {options.cells}` does not apply.",
            suggest_sheet("Leave the clause out, or type: {}", workbook, table.sheet),
            code=ErrorCode.INVALID_ARGUMENT,
        )
    if table.has_header is not None and options.header is None:
        options = replace(options, header=table.has_header, skip_rows=options.skip_rows or 0)
    if table.total_row_count and options.total_rows != "keep":
        table = table._replace(cells=table.cells._replace(bottom=table.cells.bottom - table.total_row_count))
        notes.append(Note(NoteKind.SKIPPED_ROWS, "Left out the table's total row."))
    label = f"{workbook.label}, table {quote_identifier(step.table or '')}"
    fragment = build_sheet_fragment(label, workbook.label, grid, table, options, engine)
    return replace(fragment, notes=(*notes, *fragment.notes))

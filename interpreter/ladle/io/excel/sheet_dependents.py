"""Keeps the filter, the table and the pivot tables of a workbook valid when the cells of a sheet are replaced."""

from itertools import count
from xml.dom.minidom import Element

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_list
from ladle.io.excel.cell_ranges import CellRange, format_cell_range, parse_cell_range
from ladle.io.excel.emphasis import encode_text
from ladle.io.excel.package import WorkbookPackage, append_element, list_children, remove_element
from ladle.io.excel.workbook_archive import WORKBOOK_PART
from ladle.notes import Note, NoteKind

_TABLE_FORMULAS = ("calculatedColumnFormula", "totalsRowFormula")


def update_dependents(
    package: WorkbookPackage, name: str, root: Element, cells: CellRange, column_names: list[str], old_last_row: int
) -> list[Note]:
    """Point what covered the old cells of the sheet `name`, whose element is `root`, at the new `cells`."""
    sheets = package.list_sheets()
    part = sheets[name][1]
    tables = [package.edit_xml(table) for table in package.list_related_parts(part, "table")]
    is_query = any(table.getAttribute("tableType") not in ("", "worksheet") for table in tables)
    has_pivot_table = bool(package.list_related_parts(part, "pivotTable"))
    if has_pivot_table or is_query or len(tables) > 1:
        content = "a pivot table" if has_pivot_table else "a query's table" if is_query else "several tables"
        raise LadleError(
            f"The sheet {name} of {package.label} has {content}, which replacing its cells would break.",
            "Save to a sheet that holds only data, and refer to that from this one.",
            code=ErrorCode.OUTPUT_CONFLICT,
        )
    _update_filter(root, cells)
    for defined_name in package.edit_xml(WORKBOOK_PART).getElementsByTagNameNS("*", "definedName"):
        is_local = defined_name.getAttribute("localSheetId") == str(list(sheets).index(name))
        if is_local and defined_name.getAttribute("name") == "_xlnm._FilterDatabase" and defined_name.firstChild:
            quoted_name = name.replace("'", "''")
            defined_name.firstChild.nodeValue = f"'{quoted_name}'!{format_cell_range(cells, marker='$')}"
    _update_pivot_sources(package, name, cells, old_last_row)
    return [note for table in tables for note in _update_table(table, cells, column_names)]


def _update_filter(owner: Element, cells: CellRange) -> None:
    """Resize the filter of a sheet or a table, and clear its criteria, since no new row is hidden."""
    for element in list_children(owner, "autoFilter"):
        element.setAttribute("ref", format_cell_range(cells))
        for criterion in list_children(element):
            remove_element(criterion)


def _update_table(table: Element, cells: CellRange, column_names: list[str]) -> list[Note]:
    """Excel requires a table to have a data row, and columns that are named as its header cells are."""
    if len({name.casefold() for name in column_names}) < len(column_names):
        raise LadleError(
            f"The table {table.getAttribute('displayName')} cannot have names that differ only in letter case.",
            "Rename one of those columns first.",
            code=ErrorCode.DUPLICATE_NAME,
        )
    cells = cells._replace(bottom=max(cells.bottom, cells.top + 1))
    table.setAttribute("ref", format_cell_range(cells))
    for attribute in filter(table.hasAttribute, ("totalsRowCount", "headerRowCount", "insertRow")):
        table.removeAttribute(attribute)
    _update_filter(table, cells)
    for element in list_children(table, "sortState"):
        remove_element(element)
    (column_list,) = list_children(table, "tableColumns")
    old_columns = {column.getAttribute("name").casefold(): column for column in list_children(column_list)}
    new_ids = count(max(int(column.getAttribute("id")) for column in old_columns.values()) + 1)
    for name in map(encode_text, column_names):
        column = old_columns.pop(name.casefold(), None) or append_element(
            column_list, "tableColumn", id=str(next(new_ids))
        )
        column.setAttribute("name", name)
        for formula in list_children(column, *_TABLE_FORMULAS):
            remove_element(formula)
        column_list.appendChild(column)
    for column in old_columns.values():
        remove_element(column)
    column_list.setAttribute("count", str(len(column_names)))
    if not old_columns:
        return []
    names = format_list(column.getAttribute("name") for column in old_columns.values())
    text = f"The table {table.getAttribute('displayName')} no longer has {names}: a formula that uses one will fail."
    return [Note(NoteKind.OUTPUT, text)]


def _update_pivot_sources(package: WorkbookPackage, name: str, cells: CellRange, old_last_row: int) -> None:
    """Refresh each pivot table on opening, and extend a source range that reached the last row of the sheet `name`."""
    for part in package.list_related_parts(WORKBOOK_PART, "pivotCacheDefinition"):
        cache = package.edit_xml(part)
        for source in cache.getElementsByTagNameNS("*", "worksheetSource"):
            if source.hasAttribute("r:id"):  # Its data is in another file.
                continue
            cache.setAttribute("refreshOnLoad", "1")
            old_range = parse_cell_range(source.getAttribute("ref"))
            if not old_range or source.getAttribute("sheet").casefold() != name.casefold():
                continue
            if old_range.bottom == old_last_row or old_last_row < old_range.bottom < cells.bottom:
                bottom = max(cells.bottom, old_range.top + 1)
                source.setAttribute("ref", format_cell_range(old_range._replace(bottom=bottom)))

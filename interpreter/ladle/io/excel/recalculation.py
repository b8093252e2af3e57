"""Makes spreadsheet programs compute a workbook's formulas again after one of its sheets has changed."""

import re
from html import unescape

from ladle.io.excel.package import WorkbookPackage, append_element, list_children
from ladle.io.excel.workbook_archive import WORKBOOK_PART

# The children of `workbook` that precede `calcPr`, in the schema's order.
_BEFORE_CALCULATION_PROPERTIES = ("sheets", "functionGroups", "externalReferences", "definedNames")
_FORMULA_TEXT = re.compile(rb"<(?:\w+:)?f\b[^<>]*(?<!/)>([^<]+)")
_FORMULA_CELL = re.compile(
    rb"(<(?:\w+:)?c [^<>]*>)\s*(<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*</(?:\w+:)?f>))"
    rb"\s*<(?:\w+:)?v\b[^<>/]*>[^<]+</(?:\w+:)?v>"
)
_RESULT_TYPE = re.compile(rb' t="\w+"')


def request_recalculation(package: WorkbookPackage, changed_sheet: str) -> None:
    """Set the flag on which Excel recalculates, and remove the stored results that may depend on `changed_sheet`.

    LibreOffice ignores the flag, and a preview or a data reader never recalculates: they would show stale numbers.
    """
    workbook = package.edit_xml(WORKBOOK_PART)
    if not list_children(workbook, "calcPr"):
        children, previous = list_children(workbook), list_children(workbook, *_BEFORE_CALCULATION_PROPERTIES)[-1]
        properties = append_element(workbook, "calcPr")
        if following := children[children.index(previous) + 1 :]:
            workbook.insertBefore(properties, following[0])
    list_children(workbook, "calcPr")[0].setAttribute("fullCalcOnLoad", "1")
    package.remove_workbook_parts("calcChain")  # Excel reports corruption if it lists a cell that has no formula.
    for part in _find_dependent_parts(package, changed_sheet):
        xml = package.archive.read_xml(part)
        package.write_part(part, _FORMULA_CELL.sub(lambda cell: _RESULT_TYPE.sub(b"", cell[1]) + cell[2], xml))


def _find_dependent_parts(package: WorkbookPackage, changed_sheet: str) -> list[str]:
    """Return each other sheet with a formula that may read `changed_sheet`, directly or through further sheets."""
    parts = {name: part for name, (kind, part) in package.list_sheets().items() if kind == "worksheet"}
    formulas = {
        name: unescape(b"\n".join(_FORMULA_TEXT.findall(package.archive.read_xml(part))).decode()).casefold()
        for name, part in parts.items()
        if name != changed_sheet
    }
    # These can reach a sheet without naming it: a defined name, a table, a computed address, a range of sheets.
    defined_names = package.archive.parse_xml(WORKBOOK_PART).iterfind(".//{*}definedName")
    pending_words = [*(name.attrib["name"] for name in defined_names), "indirect(", changed_sheet]
    pending_words += [f"{name}:" for name in parts]
    pending_words += [
        package.archive.parse_xml(table).attrib["displayName"]
        for part in parts.values()
        for table in package.list_related_parts(part, "table")
    ]
    dependent_parts = []
    while pending_words:
        word = pending_words.pop().replace("'", "''").casefold()
        for name in [name for name, text in formulas.items() if word in text]:
            del formulas[name]
            dependent_parts.append(parts[name])
            pending_words.append(name)
    return dependent_parts

"""The cell formats of a workbook that is being edited. A format is identified by its index, a cell's `s`."""

from collections.abc import Hashable
from xml.dom.minidom import Element

from ladle.io.excel.package import (
    WorkbookPackage,
    append_copy,
    append_element,
    list_children,
    parse_element,
)
from ladle.io.excel.workbook_archive import WORKBOOK_PART

_FIRST_CUSTOM_FORMAT_ID = 164  # Lower ids are built in.
_COMPONENT_LISTS = {"fontId": "fonts", "fillId": "fills", "borderId": "borders"}
_TOP_BORDER = b'<border><left/><right/><top style="thin"><color rgb="FF9AA5B1"/></top><bottom/><diagonal/></border>'


class StyleSheet:
    """Adding a format that exists returns its index, so that repeated saves do not grow the workbook."""

    def __init__(self, package: WorkbookPackage) -> None:
        self._root = package.edit_xml(package.list_related_parts(WORKBOOK_PART, "styles")[0])
        self._indexes: dict[str, dict[Hashable, int]] = {}

    def add_total_format(self, index: int) -> int:
        """Return the format `index` in bold, with a line above."""
        cell_format = self._copy_item("cellXfs", index)
        self._set_bold_font(cell_format)
        cell_format.setAttribute("borderId", str(self._add_item("borders", parse_element(_TOP_BORDER))))
        cell_format.setAttribute("applyBorder", "1")
        return self._add_item("cellXfs", cell_format)

    def add_title_format(self, font_size: int) -> int:
        cell_format = self._copy_item("cellXfs", 0)
        self._set_bold_font(cell_format, font_size)
        return self._add_item("cellXfs", cell_format)

    def import_formats(self, source: StyleSheet) -> list[int]:
        """Add each cell format of `source`, and return their indexes here."""
        codes = source._list_number_formats()
        indexes = []
        for cell_format in list_children(source._get_list("cellXfs")):
            for attribute, list_name in _COMPONENT_LISTS.items():
                component = source._copy_item(list_name, int(cell_format.getAttribute(attribute)))
                cell_format.setAttribute(attribute, str(self._add_item(list_name, component)))
            if code := codes.get(int(cell_format.getAttribute("numFmtId"))):
                cell_format.setAttribute("numFmtId", str(self._add_number_format(code)))
            indexes.append(self._add_item("cellXfs", cell_format))
        return indexes

    def _set_bold_font(self, cell_format: Element, font_size: int | None = None) -> None:
        font = self._copy_item("fonts", int(cell_format.getAttribute("fontId")))
        if not list_children(font, "b"):
            font.insertBefore(append_element(font, "b"), list_children(font)[0])
        for size in list_children(font, "sz") if font_size else ():
            size.setAttribute("val", str(font_size))
        cell_format.setAttribute("fontId", str(self._add_item("fonts", font)))
        cell_format.setAttribute("applyFont", "1")

    def _list_number_formats(self) -> dict[int, str]:
        formats = (item for parent in list_children(self._root, "numFmts") for item in list_children(parent))
        return {int(item.getAttribute("numFmtId")): item.getAttribute("formatCode") for item in formats}

    def _add_number_format(self, code: str) -> int:
        codes = self._list_number_formats()
        if existing_ids := [format_id for format_id, existing_code in codes.items() if existing_code == code]:
            return existing_ids[0]
        if not list_children(self._root, "numFmts"):
            self._root.insertBefore(append_element(self._root, "numFmts"), list_children(self._root)[0])
        # Conditional formats define number formats too, with ids from the same range.
        used_ids = (int(item.getAttribute("numFmtId")) for item in self._root.getElementsByTagNameNS("*", "numFmt"))
        format_id = max([_FIRST_CUSTOM_FORMAT_ID - 1, *used_ids]) + 1
        append_element(self._get_list("numFmts"), "numFmt", numFmtId=str(format_id), formatCode=code)
        self._get_list("numFmts").setAttribute("count", str(len(codes) + 1))
        return format_id

    def _get_list(self, list_name: str) -> Element:
        return list_children(self._root, list_name)[0]

    def _copy_item(self, list_name: str, index: int) -> Element:
        copy = list_children(self._get_list(list_name))[index].cloneNode(True)
        assert copy is not None
        return copy

    def _add_item(self, list_name: str, item: Element) -> int:
        parent = self._get_list(list_name)
        if list_name not in self._indexes:
            self._indexes[list_name] = {_get_signature(old): index for index, old in enumerate(list_children(parent))}
        indexes, signature = self._indexes[list_name], _get_signature(item)
        if signature not in indexes:
            indexes[signature] = len(list_children(parent))
            append_copy(parent, item)
            parent.setAttribute("count", str(indexes[signature] + 1))
        return indexes[signature]


def _get_signature(element: Element) -> Hashable:
    return element.localName, frozenset(element.attributes.items()), tuple(map(_get_signature, list_children(element)))

"""Edits the parts of an xlsx archive. A part that is not edited keeps its bytes.

minidom is used because it keeps namespace prefixes, to which `mc:Ignorable` refers. ElementTree renames them.
"""

import io
import posixpath
import shutil
import zipfile
from itertools import count
from pathlib import Path
from xml.dom import minidom
from xml.dom.minidom import Element

from ladle.io.excel.workbook_archive import WORKBOOK_PART, WorkbookArchive

RELATIONSHIP_NAMESPACE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

_CONTENT_TYPES_PART = "[Content_Types].xml"
_FAST_COMPRESSION_LEVEL = 3


class WorkbookPackage:
    """The workbook at `path`. `label` names it in errors."""

    def __init__(self, path: Path, label: str) -> None:
        self.label = label
        self._path = path
        self.archive = WorkbookArchive(label, path.read_bytes())
        self._replaced_parts: dict[str, bytes | None] = {}  # None removes the part.
        self._documents: dict[str, minidom.Document] = {}

    def edit_xml(self, part: str) -> Element:
        """Return the root element of `part`. `save` writes the changes that are made to it."""
        if part not in self._documents:
            self._documents[part] = minidom.parseString(self.archive.read_xml(part))
        root = self._documents[part].documentElement
        assert root is not None
        return root

    def list_related_parts(self, part: str, kind: str) -> list[str]:
        """Return the parts of this `kind`, such as `table`, that `part` links to."""
        return [target for link_kind, target in self.archive.read_relationships(part).values() if link_kind == kind]

    def list_sheets(self) -> dict[str, tuple[str, str]]:
        """Return the kind (`worksheet` or `chartsheet`) and the part of each sheet, by name and in order."""
        links = self.archive.read_relationships(WORKBOOK_PART)
        return {
            sheet.attrib["name"]: links[sheet.attrib[f"{{{RELATIONSHIP_NAMESPACE}}}id"]]
            for sheet in self.archive.parse_xml(WORKBOOK_PART).iterfind("{*}sheets/{*}sheet")
        }

    def write_part(self, part: str, content: bytes, content_type: str | None = None) -> None:
        """Replace or add `part`. A new one needs its `content_type`, unless it holds relationships."""
        self._replaced_parts[part] = content
        if content_type and part not in self.archive.member_names:
            append_element(
                self.edit_xml(_CONTENT_TYPES_PART), "Override", PartName=f"/{part}", ContentType=content_type
            )

    def add_workbook_relationship(self, kind: str, part: str) -> str:
        """Add a relationship from the workbook to `part`, and return its id."""
        links = self.edit_xml(get_relationships_part(WORKBOOK_PART))
        used_ids = {link.getAttribute("Id") for link in list_children(links)}
        link_id = next(f"rId{number}" for number in count(1) if f"rId{number}" not in used_ids)
        target = posixpath.relpath(part, posixpath.dirname(WORKBOOK_PART))
        append_element(links, "Relationship", Id=link_id, Type=f"{RELATIONSHIP_NAMESPACE}/{kind}", Target=target)
        return link_id

    def remove_workbook_parts(self, kind: str) -> None:
        """Remove the parts of this `kind` that the workbook links to."""
        for part in self.list_related_parts(WORKBOOK_PART, kind):
            self._replaced_parts[part] = None
            links, types = self.edit_xml(get_relationships_part(WORKBOOK_PART)), self.edit_xml(_CONTENT_TYPES_PART)
            for element in (*list_children(links), *list_children(types)):
                if element.getAttribute("Type").endswith(f"/{kind}") or element.getAttribute("PartName") == f"/{part}":
                    remove_element(element)

    def save(self) -> None:
        """Write the edited workbook over its file."""
        parts = {part: document.toxml("UTF-8", standalone=True) for part, document in self._documents.items()}
        changes = parts | self._replaced_parts
        with (
            zipfile.ZipFile(io.BytesIO(self.archive.data)) as source,
            zipfile.ZipFile(self._path, "w", zipfile.ZIP_DEFLATED, compresslevel=_FAST_COMPRESSION_LEVEL) as target,
        ):
            for part in dict.fromkeys([*source.namelist(), *changes]):
                if part not in changes:
                    with source.open(part) as old_member, target.open(part, "w") as new_member:
                        shutil.copyfileobj(old_member, new_member)
                elif (content := changes[part]) is not None:
                    with target.open(part, "w", force_zip64=len(content) > zipfile.ZIP64_LIMIT // 2) as new_member:
                        new_member.write(content)


def get_relationships_part(part: str) -> str:
    directory, file_name = posixpath.split(part)
    return f"{directory}/_rels/{file_name}.rels"


def parse_element(xml: bytes) -> Element:
    root = minidom.parseString(xml).documentElement
    assert root is not None
    return root


def list_children(parent: Element, *names: str) -> list[Element]:
    """Return the child elements of `parent` that have one of the local `names`, or all of them."""
    children = (child for child in parent.childNodes if isinstance(child, Element))
    return [child for child in children if not names or child.localName in names]


def append_element(parent: Element, name: str, /, **attributes: str) -> Element:
    """Append an element with the namespace and the prefix of `parent`."""
    assert parent.ownerDocument is not None
    qualified_name = f"{parent.prefix}:{name}" if parent.prefix else name
    element = parent.ownerDocument.createElementNS(parent.namespaceURI, qualified_name)
    for attribute, value in attributes.items():
        element.setAttribute(attribute, value)
    parent.appendChild(element)
    return element


def append_copy(parent: Element, source: Element) -> Element:
    """Append a deep copy of `source`, which may be from another document and must have no text."""
    copy = append_element(parent, str(source.localName), **dict(source.attributes.items()))
    for child in list_children(source):
        append_copy(copy, child)
    return copy


def remove_element(element: Element) -> None:
    assert element.parentNode is not None
    element.parentNode.removeChild(element)

"""A workbook's zip archive: bounded reads of its members, and the limits on what they may expand to."""

import io
import posixpath
import zipfile
from xml.etree import ElementTree

from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_byte_size
from ladle.io.decompression import check_unpacked_size
from ladle.limits import ALWAYS_ALLOWED_REPEATED_TEXT_BYTES, ALWAYS_ALLOWED_SPARSE_CELLS, MAX_CELL_BYTES

WORKBOOK_PART = "xl/workbook.xml"
_MAX_CELLS_PER_VALUE = 20
_MAX_TEXT_EXPANSION = 3  # Relative to the unpacked archive.
_CSV_HINT = "If you trust it, open it and save its table as CSV."


class WorkbookArchive:
    """The constructor rejects a decompression bomb."""

    def __init__(self, label: str, data: bytes) -> None:
        self.label, self.data = label, data
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self.member_names = frozenset(self._zip.namelist())
        unpacked_bytes = sum(member.file_size for member in self._zip.infolist())
        check_unpacked_size(label, len(data), unpacked_bytes, _CSV_HINT)
        self.max_text_bytes = max(ALWAYS_ALLOWED_REPEATED_TEXT_BYTES, unpacked_bytes * _MAX_TEXT_EXPANSION)

    def read_binary(self, name: str) -> bytes:
        """Return the member `name`, or nothing if it is absent."""
        return self._zip.read(name) if name in self.member_names else b""

    def read_xml(self, name: str) -> bytes:
        """Return the member `name`, or nothing if it is absent. Reject one whose text exceeds the limit of a cell."""
        if name not in self.member_names:
            return b""
        content = io.BytesIO()
        with self._zip.open(name) as member:
            while block := member.read(MAX_CELL_BYTES):
                if len(block) == MAX_CELL_BYTES and b"<" not in block:
                    raise LadleError(
                        f"{self.label} has a value of over {format_byte_size(MAX_CELL_BYTES)}, the most Ladle takes.",
                        code=ErrorCode.LIMIT_EXCEEDED,
                    )
                content.write(block)
        return content.getvalue()

    def parse_xml(self, name: str) -> ElementTree.Element:
        """Return the root element of the member `name`, which is empty if the member is absent."""
        return ElementTree.fromstring(self.read_xml(name) or b"<absent/>")

    def read_relationships(self, name: str) -> dict[str, tuple[str, str]]:
        """Return the kind, such as `table`, and the member of each part that the member `name` links to, by id."""
        directory, file_name = posixpath.split(name)
        return {
            link.get("Id", ""): (
                posixpath.basename(link.get("Type", "")),
                posixpath.normpath(posixpath.join("/", directory, link.get("Target", ""))).lstrip("/"),
            )
            for link in self.parse_xml(f"{directory}/_rels/{file_name}.rels")
        }

    def replace_member(self, name: str, content: bytes) -> None:
        """Replace the member `name` in `data`, for calamine. Reading it still returns the original."""
        buffer = io.BytesIO(self.data)
        with zipfile.ZipFile(buffer, "a") as archive:
            archive.filelist.remove(archive.NameToInfo.pop(name))
            archive.writestr(name, content)
        self.data = buffer.getvalue()

    def check_bounding_box(self, sheet: str, row_count: int, column_count: int, value_count: int) -> None:
        """Reject a huge but sparse sheet. calamine allocates every cell of the box, and aborts if that fails."""
        if row_count * column_count > max(ALWAYS_ALLOWED_SPARSE_CELLS, value_count * _MAX_CELLS_PER_VALUE):
            raise LadleError(
                f"The sheet {sheet} of {self.label} has stray values "
                f"as far as row {row_count:,} and column {column_count:,}.",
                "Delete the rows and columns outside its table, and save it again.",
                code=ErrorCode.LIMIT_EXCEEDED,
            )

    def check_text_size(self, byte_count: int) -> None:
        check_repeated_text_size(self.label, byte_count, self.max_text_bytes)


def check_repeated_text_size(label: str, byte_count: int, max_bytes: int) -> None:
    """Reject text that is stored once and repeated to `byte_count`. calamine copies it into every cell."""
    if byte_count > max_bytes:
        raise LadleError(
            f"{label} repeats its values to {format_byte_size(byte_count)} or more, "
            f"and Ladle takes at most {format_byte_size(max_bytes)} from a workbook of its size.",
            _CSV_HINT,
            code=ErrorCode.LIMIT_EXCEEDED,
        )

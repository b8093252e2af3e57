"""A prescan of an xlsx workbook's XML, for content that would crash calamine or that it does not report."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from ladle.io.excel.cell_ranges import format_column_label, parse_cell_range, parse_column_label
from ladle.io.excel.cell_styles import CellStyles, classify_styles
from ladle.io.excel.sheet_prescan import NUMBER_TEXT, NamedRange, SheetPrescan
from ladle.io.excel.workbook_archive import WORKBOOK_PART, WorkbookArchive

_ROOT_PREFIX = re.compile(rb"<(\w+:)(?:worksheet|sst)\b")
_SINGLE_QUOTED_ROOT = re.compile(rb"xmlns(?::\w+)?='")
_ROW_OR_CELL = re.compile(rb"<(row|c)((?:\s[^>]*?)?)(/?>)")
_ADDRESS_ATTRIBUTE = re.compile(rb'\sr="([A-Z]*)(\d+)"')
_UNADDRESSED_ROW = re.compile(rb'<row(?! r=")[\s>]')
_UNADDRESSED_CELL = re.compile(rb'<c(?! r=")[\s>]')
_SINGLE_QUOTED_VALUE = re.compile(rb"='([^'<>\"]*)'(?=[^<>]*>)")
_COLUMN_AFTER_Z = re.compile(rb' r="([A-Z]{2,7})\d+"[^>/]*>')
_CELL = rb'<c r="([A-Z]+\d+)"'
_FORMULA = rb"\s*<f[^<]*+(?:</f>\s*)?+"
_UNCOMPUTED_FORMULA = re.compile(  # An empty result is valid for a text formula.
    _CELL + rb'(?:(?=[^>]* t="str")[^>]*>%s|(?![^>]* t="str")[^>]*>%s(?:<v ?/>|<v></v>)?\s*)</c>' % (_FORMULA, _FORMULA)
)
_ANY_FORMULA = re.compile(_CELL + rb"[^>]*>\s*<f")
_NONZERO_RESULT = re.compile(rb"<f(?:[\s>][^<]*+)?(?:</f>\s*)?<v>(?!0?</v>)|<f/><v>(?!0?</v>)")
_NEW_ERROR = re.compile(
    rb'(?P<start>%s[^>]* t=)"e"(?P<end>[^>]*>(?:%s)?\s*<v>)(?!(?:#N/A|#NAME\?|#(?:DIV/0|NULL|NUM|REF|VALUE)!)?<)'
    % (_CELL, _FORMULA)
)
_ISO_TEMPORAL = re.compile(_CELL + rb'[^>]* t="d"')
_HIDDEN_ROW = re.compile(rb'<row r="(\d{1,9})"[^>]* hidden="(?:1|true)"')
_MERGED_RANGE = re.compile(rb'<mergeCell [^>]*?ref="([A-Z0-9:]+)"')
_SHARED_STRING_INDEX = re.compile(rb' t="s"[^>]*>\s*<v>(\d+)')
_NUMBER_STRING = re.compile(rb">(%s)</t>" % NUMBER_TEXT.encode())
_NUMBER_FORMULA_RESULT = re.compile(rb' t="str"[^>]*>(?:%s)?<v>(%s)</v>' % (_FORMULA, NUMBER_TEXT.encode()))


class XlsxScanner:
    def __init__(self, archive: WorkbookArchive) -> None:
        self._archive = archive
        workbook = archive.parse_xml(WORKBOOK_PART)
        links = archive.read_relationships(WORKBOOK_PART)
        self._sheet_members = {
            sheet.get("name", ""): links[value][1]
            for sheet in workbook.iterfind("{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and value in links
        }
        calculation = workbook.find("{*}calcPr")
        self._recalculates_on_load = calculation is not None and calculation.get("fullCalcOnLoad") in ("1", "true")
        shared_strings = self._read_xml("xl/sharedStrings.xml")
        self._shared_string_sizes = list(map(len, shared_strings.split(b"</si>")))
        self._shared_number_texts: list[bytes] = _NUMBER_STRING.findall(shared_strings)

    @cached_property
    def styles(self) -> CellStyles:
        stylesheet = self._archive.parse_xml("xl/styles.xml")
        formats, styles = stylesheet.iterfind("{*}numFmts/{*}numFmt"), stylesheet.iterfind("{*}cellXfs/{*}xf")
        codes = {int(item.get("numFmtId") or 0): item.get("formatCode", "") for item in formats}
        return classify_styles(codes, (int(style.get("numFmtId") or 0) for style in styles))

    def prescan_sheet(self, sheet: str) -> SheetPrescan:
        """Scan `sheet`, and reject it if it would exhaust memory. Error values that calamine rejects become text."""
        xml = self._read_sheet(sheet)
        value_count = (xml.count(b"v>") + xml.count(b"is>")) // 2
        self._check_size(sheet, xml, value_count)
        start, end = xml.find(b">", xml.find(b"<sheetData")), max(0, xml.rfind(b"</sheetData>"))

        def has_markup(markup: bytes) -> bool:
            # A search for one byte is many times faster, and most sheets lack some letter of `markup`.
            return all(xml.find(byte, start, end) >= 0 for byte in markup) and xml.find(markup, start, end) >= 0

        types = {type_ for type_ in (b"e", b"d", b"str", b"inlineStr") if has_markup(b'"%s"' % type_)}
        has_formulas, has_hidden_rows = has_markup(b"<f"), has_markup(b"hidden=")
        if types - {b"inlineStr"} or has_formulas or has_hidden_rows or self.styles.zero_padded:
            xml = _add_missing_addresses(xml)
        new_errors = [match[2] for match in _NEW_ERROR.finditer(xml)] if b"e" in types else []
        if new_errors:
            self._archive.replace_member(self._sheet_members[sheet], _NEW_ERROR.sub(rb'\g<start>"str"\g<end>', xml))
        number_texts = _NUMBER_FORMULA_RESULT.findall(xml) if b"str" in types else []
        merged_ranges = _MERGED_RANGE.findall(xml, max(0, xml.rfind(b"</sheetData>")))
        return SheetPrescan(
            value_count=value_count,
            hidden_rows=[int(number) - 1 for number in _HIDDEN_ROW.findall(xml)] if has_hidden_rows else [],
            merged_ranges=list(filter(None, (parse_cell_range(address.decode()) for address in merged_ranges))),
            uncomputed_formulas=self._find_uncomputed_formulas(xml) if has_formulas else [],
            padded_cells={widths: _find_numbers(xml, styles) for widths, styles in self.styles.zero_padded.items()},
            iso_temporal_cells=_ISO_TEMPORAL.findall(xml) if b"d" in types else [],
            new_error_cells=new_errors,
            number_texts=self._shared_number_texts
            + number_texts
            + (_NUMBER_STRING.findall(xml) if b"inlineStr" in types else []),
        )

    def find_numbers(self, sheet: str, *style_groups: Sequence[int]) -> list[list[bytes]]:
        """Return the addresses of the numbers of `sheet` that have a style of each of `style_groups`."""
        xml = _add_missing_addresses(self._read_sheet(sheet))
        return [_find_numbers(xml, styles) for styles in style_groups]

    def list_tables(self) -> dict[str, NamedRange]:
        tables = {}
        for sheet, sheet_member in self._sheet_members.items():
            for kind, member in self._archive.read_relationships(sheet_member).values():
                table = self._archive.parse_xml(member).attrib if kind == "table" else {}
                if cells := parse_cell_range(table.get("ref", "")):
                    has_header, total_row_count = table.get("headerRowCount") != "0", table.get("totalsRowCount", "0")
                    tables[table.get("displayName", "")] = NamedRange(sheet, cells, has_header, int(total_row_count))
        return tables

    def _read_sheet(self, sheet: str) -> bytes:
        return self._read_xml(self._sheet_members.get(sheet, ""))

    def _read_xml(self, member: str) -> bytes:
        """Return `member` without a namespace prefix on every element, and with attributes in double quotes."""
        xml = self._archive.read_xml(member)
        if _SINGLE_QUOTED_ROOT.search(xml, 0, 1000):
            xml = _SINGLE_QUOTED_VALUE.sub(rb'="\1"', xml)
        prefix = _ROOT_PREFIX.search(xml, 0, 1000)
        return xml.replace(b"<" + prefix[1], b"<").replace(b"</" + prefix[1], b"</") if prefix else xml

    def _check_size(self, sheet: str, xml: bytes, value_count: int) -> None:
        last_value = max(xml.rfind(b"v>"), xml.rfind(b"is>", max(0, xml.rfind(b"v>"))), 0)
        address = _ADDRESS_ATTRIBUTE.match(xml, max(0, xml.rfind(b' r="', 0, last_value)))
        labels = ["Z", *(label.decode() for label in set(_COLUMN_AFTER_Z.findall(xml)))]
        row_count, column_count = int(address[2]) if address else 0, max(map(parse_column_label, labels))
        self._archive.check_bounding_box(sheet, row_count, column_count, value_count)
        sizes = self._shared_string_sizes
        if max(sizes) * value_count > self._archive.max_text_bytes:
            counts = Counter(match[1] for match in _SHARED_STRING_INDEX.finditer(xml))
            self._archive.check_text_size(
                sum(sizes[int(index)] * count for index, count in counts.items() if int(index) < len(sizes))
            )

    def _find_uncomputed_formulas(self, xml: bytes) -> list[bytes]:
        has_placeholders = self._recalculates_on_load and not _NONZERO_RESULT.search(xml) and not self._has_results
        return (_ANY_FORMULA if has_placeholders else _UNCOMPUTED_FORMULA).findall(xml)

    @cached_property
    def _has_results(self) -> bool:
        """Whether any formula of the workbook has a stored result other than the placeholder 0."""
        return any(_NONZERO_RESULT.search(self._read_sheet(sheet)) for sheet in self._sheet_members)


def _find_numbers(xml: bytes, style_indexes: Sequence[int]) -> list[bytes]:
    """Return the addresses of the numeric cells that have one of `style_indexes`."""
    if not style_indexes:
        return []
    alternatives = b"|".join(b"%d" % index for index in style_indexes)
    return re.findall(_CELL + rb'(?![^>]* t="[^n])[^>]* s="(?:%s)"[^>/]*>' % alternatives, xml)


def _add_missing_addresses(xml: bytes) -> bytes:
    """Make `r` the first attribute of every row and cell. Without it, an element follows the previous one."""
    if not _UNADDRESSED_ROW.search(xml) and not _UNADDRESSED_CELL.search(xml):
        return xml
    row = column = 0

    def rewrite_tag(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        address = _ADDRESS_ATTRIBUTE.search(tag[2])
        if tag[1] == b"row":
            row, column = int(address[2]) if address else row + 1, 0
        else:
            column = parse_column_label(address[1].decode()) if address else column + 1
        attributes = _ADDRESS_ATTRIBUTE.sub(b"", tag[2])
        return b'<%s r="%s%d"%s%s' % (tag[1], format_column_label(column).encode(), row, attributes, tag[3])

    return _ROW_OR_CELL.sub(rewrite_tag, xml)

"""Converts an xlsx workbook to the other formats. LibreOffice reads xlsb but does not write it."""

import struct
import subprocess
import zipfile
from pathlib import Path

import openpyxl
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import to_excel

OFFICE_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
ERROR_CODES = {"#DIV/0!": 0x07, "#REF!": 0x17, "#N/A": 0x2A}
FIRST_CUSTOM_FORMAT_ID = 164


def convert_with_libreoffice(path, suffix):
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", suffix, "--outdir", "converted", path]
    subprocess.run(command, check=True, timeout=120, capture_output=True)
    return Path("converted", Path(path).name).with_suffix(f".{suffix}")


def convert_to_xlsb(path, merged_ranges=(), repeat_count=1):
    """Write the first sheet of `path` as [MS-XLSB] records. An error value becomes the result of a formula.

    Text with the format `@` is stored in its cell, and other text is shared.
    `merged_ranges` keep the values under them. The rows are written `repeat_count` times.
    """
    sheet = openpyxl.load_workbook(path).worksheets[0]
    strings, codes = {}, {"General": 0}
    members = {"xl/worksheets/sheet1.bin": pack_sheet(sheet, strings, codes, merged_ranges, repeat_count)}
    members["xl/workbook.bin"] = pack_records(
        (131,), (143,), (156, pack_fields("II", 0, 1), pack_text("rId1"), pack_text(sheet.title)), (144,), (132,)
    )
    string_records = [(19, b"\0", pack_text(text)) for text in strings]
    members["xl/sharedStrings.bin"] = pack_records(
        (159, pack_fields("II", *[len(strings)] * 2)), *string_records, (160,)
    )
    members["xl/styles.bin"] = pack_styles(codes)
    members["xl/_rels/workbook.bin.rels"] = format_links(
        ("worksheet", "worksheets/sheet1.bin"), ("styles", "styles.bin"), ("sharedStrings", "sharedStrings.bin")
    )
    for table in sheet.tables.values():
        counts = pack_fields("4I32x", 0, 1, table.headerRowCount, table.totalsRowCount or 0)
        record = (
            343,
            pack_range(table.ref),
            counts,
            pack_fields("i", -1),
            pack_text(table.displayName),
            pack_fields("4i", *[-1] * 4),
        )
        members["xl/tables/table1.bin"] = pack_records(record, (344,))
        members["xl/worksheets/_rels/sheet1.bin.rels"] = format_links(("table", "../tables/table1.bin"))
    members["_rels/.rels"] = format_links(("officeDocument", "xl/workbook.bin"))
    members["[Content_Types].xml"] = (
        '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
        '<Default Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/></Types>'
    )
    with zipfile.ZipFile(Path(path).with_suffix(".xlsb"), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return Path(archive.filename)


def pack_sheet(sheet, strings, codes, merged_ranges, repeat_count):
    """Return the records of `sheet`, and add its texts to `strings` and its number formats to `codes`."""
    records, last_row = [], None
    for (row, column), cell in sorted(sheet._cells.items()):
        if row != last_row:
            records.append((0, pack_fields("IIHxBxI", row - 1, 0, 300, 0x10 * sheet.row_dimensions[row].hidden, 0)))
        last_row = row
        start = pack_fields("II", column - 1, codes.setdefault(cell.number_format, len(codes)))
        if cell.data_type == "e":
            code = ERROR_CODES[cell.value]
            records.append((11, start, pack_fields("BHIBBI", code, 0, 2, 0x1C, code, 0)))
        elif cell.data_type == "s" and cell.number_format == "@":
            records.append((6, start, pack_text(cell.value)))
        elif cell.data_type == "s":
            records.append((7, start, pack_fields("I", strings.setdefault(cell.value, len(strings)))))
        elif cell.value is not None:
            number = to_excel(cell.value) if cell.is_date else cell.value
            is_small_integer = number % 1 == 0 and abs(number) < 2**29
            records.append(
                (2, start, pack_fields("i", int(number) << 2 | 2))
                if is_small_integer
                else (5, start, pack_fields("d", number))
            )
    start = [(129,), (148, pack_range(sheet.dimensions)), (145,)]
    merged = [(176, pack_range(address)) for address in merged_ranges]
    return pack_records(
        *start, *records * repeat_count, (146,), (177, pack_fields("I", len(merged))), *merged, (178,), (130,)
    )


def pack_styles(codes):
    ids = [index and FIRST_CUSTOM_FORMAT_ID + index for index in codes.values()]
    formats = [(44, pack_fields("H", format_id), pack_text(code)) for format_id, code in zip(ids, codes, strict=True)][
        1:
    ]
    styles = [(47, pack_fields("HH10xH", 0, format_id, 1)) for format_id in ids]
    return pack_records(
        *[(278,), (615, pack_fields("I", len(formats))), *formats, (616,)],
        *[(626, pack_fields("I", 1)), (47, pack_fields("H14x", 0xFFFF)), (627,)],
        *[(617, pack_fields("I", len(styles))), *styles, (618,), (279,)],
    )


def pack_fields(layout, *values):
    return struct.pack(f"<{layout}", *values)


def pack_text(text):
    return pack_fields("I", len(encoded := text.encode("utf-16-le")) // 2) + encoded


def pack_range(address):
    left, top, right, bottom = range_boundaries(address)
    return pack_fields("4I", top - 1, bottom - 1, left - 1, right - 1)


def pack_varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + pack_varint(number >> 7)


def pack_records(*records):
    return b"".join(pack_varint(kind) + pack_varint(sum(map(len, parts))) + b"".join(parts) for kind, *parts in records)


def format_links(*links):
    items = "".join(
        f'<Relationship Id="rId{number}" Type="{OFFICE_LINKS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(links, 1)
    )
    return (
        f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{items}</Relationships>'
    )

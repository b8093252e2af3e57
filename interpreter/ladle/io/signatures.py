"""Recognises files that are not delimited text, from their first bytes or characters."""

from ladle.errors import ErrorCode, LadleError
from ladle.lazy_regex import compile_lazily

SIGNATURE_BYTES = 4096  # The prefix by which a file is recognised.
PARQUET_SIGNATURE = b"PAR1\x15"

_UNPACK_HINT = "Unpack it with another program. Ladle itself unpacks .gz and .zip files."
# Maps the first bytes of another format to its description and a hint.
_BINARY_SIGNATURES = {
    b"PK\x03\x04": ("a workbook or a zip archive", "Give its name the ending .xlsx or .zip."),
    b"\xd0\xcf\x11\xe0": ("an Office document", "If it is a workbook, give its name the ending .xls."),
    PARQUET_SIGNATURE: ("a Parquet file", "Give its name the ending .parquet."),
    b"SQLite format 3\0": ("a SQLite database", "Type: Load the table NAME from the database {label}"),
    b"\xfd7zXZ\0": ("compressed with xz", _UNPACK_HINT),
    b"\x28\xb5\x2f\xfd": ("compressed with Zstandard", _UNPACK_HINT),
    b"BZh91AY&SY": ("compressed with bzip2", _UNPACK_HINT),
    b"7z\xbc\xaf": ("a 7-Zip archive", _UNPACK_HINT),
    b"%PDF-": ("a PDF document", "Export the table as CSV or as a workbook."),
}
# A declaration, or a tag followed by another. A header such as `<DATE>,<OPEN>` matches neither.
_MARKUP_START = compile_lazily(
    r"(?i)\s*<(?:\?xml|!doctype|!--|html\b|[a-z_][\w:.-]*+(?:\s[^<>]*+)?(?:/>|>[^<>,;|]*+<))"
)
_MARKUP_END = compile_lazily(r"(?i)</[a-z_]|/>|<\?xml|<!doctype|<html\b")
_HTML_TAG = compile_lazily(r"(?i)<(?:!doctype html|html|head|body|meta|div|td)[\s>]")


def reject_binary_format(label: str, prefix: bytes) -> None:
    for signature, (description, hint) in _BINARY_SIGNATURES.items():
        if prefix.startswith(signature):
            cause = f"{label} is {description}, not delimited text."
            raise LadleError(cause, hint.replace("{label}", label), code=ErrorCode.UNSUPPORTED)


def reject_markup(label: str, text: str) -> None:
    """Raise an error if `text`, the start of a file, is XML or HTML."""
    if "<" in text and _MARKUP_START.match(text) and _MARKUP_END.search(text):
        raise LadleError(
            f"{label} is {'a web page (HTML)' if _HTML_TAG.search(text) else 'XML'}, which Ladle does not load.",
            "Open it in a spreadsheet and save it as CSV. If it was downloaded, check that it worked.",
            code=ErrorCode.UNSUPPORTED,
        )

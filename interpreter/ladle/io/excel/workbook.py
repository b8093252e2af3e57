"""An open workbook. A sheet is read with all of its cells coerced to one dtype at a time."""

import logging
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import fastexcel
import polars as pl

from ladle.errors import ErrorCode, LadleError
from ladle.io.excel.cell_ranges import MAX_SHEET_ROW, group_rows_by_column
from ladle.io.excel.ods_prescan import CONTENT_MEMBER, OdsScanner
from ladle.io.excel.sheet_prescan import DefinedName, SheetPrescan, parse_reference
from ladle.io.excel.workbook_archive import WorkbookArchive
from ladle.io.excel.xls_prescan import open_xls_scanner
from ladle.io.excel.xlsb_prescan import BINARY_WORKBOOK_PART, XlsbScanner
from ladle.io.excel.xlsx_prescan import XlsxScanner
from ladle.io.fragments import InputFile

type CellDtype = Literal["string", "float", "boolean", "duration"]

_ZIP_SIGNATURE = b"PK"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ENCRYPTION_MARKER = "EncryptedPackage".encode("utf-16-le")
_CORRUPTION_ERRORS = (
    fastexcel.FastExcelError,
    BadZipFile,
    zlib.error,
    ParseError,
    EOFError,
    RuntimeError,
    ValueError,
    IndexError,
    struct.error,
)
_ERROR_CELL_TEXT = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "GettingData": "#GETTING_DATA"}

# calamine logs warnings, such as that a sheet is a chart, which Python would print to stderr.
logging.getLogger("calamine").addHandler(logging.NullHandler())


class SheetText(NamedTuple):
    """A sheet's cells as text, from row 1 and the first non-empty column. Columns are named by 1-based number."""

    text: pl.DataFrame
    errors: pl.DataFrame  # The 0-based `row`, the `column` and the `text` of each error cell.
    is_hidden: bool


class TimeCells(NamedTuple):
    """The 0-based rows, by grid column, of the cells whose format has no date."""

    elapsed: dict[str, pl.Series]  # Such as [h]:mm.
    clock: dict[str, pl.Series]


class Workbook:
    def __init__(self, input_file: InputFile) -> None:
        self.label = input_file.label
        with input_file.open_content() as stream:
            self._data = stream.read()
        self._check_signature()
        self._readers: dict[CellDtype, fastexcel.ExcelReader] = {}
        with self._translate_errors():
            self._archive = WorkbookArchive(self.label, self._data) if self._data.startswith(_ZIP_SIGNATURE) else None
            self._scanner = (
                _create_scanner(self._archive) if self._archive else open_xls_scanner(self.label, self._data)
            )
            self.sheet_names = self._get_reader("string").sheet_names
        self.is_open_document = isinstance(self._scanner, OdsScanner)

    def prescan_sheet(self, name: str) -> SheetPrescan:
        """Inspect the sheet `name`. Call this before reading: it rejects a sheet that would exhaust memory."""
        data = self._get_data()
        with self._translate_errors():
            prescan = self._scanner.prescan_sheet(name)
        if self._get_data() is not data:  # The scanner has replaced a member.
            self._readers.clear()
        return prescan

    def list_defined_names(self) -> list[DefinedName]:
        """Return the workbook's tables and other names. Several sheets may each define the same name."""
        with self._translate_errors():
            names = [DefinedName(*item) for item in self._scanner.list_tables().items()]
            for defined in self._get_reader("string").defined_names():
                target = parse_reference(defined.formula)
                is_local = target is not None and target.sheet in self.sheet_names
                if not defined.name.startswith("_xlnm."):  # Such as a print area.
                    names.append(DefinedName(defined.name, target if is_local else None))
        return names

    def has_elapsed_time_formats(self) -> bool:
        with self._translate_errors():
            return not isinstance(self._scanner, OdsScanner) and bool(self._scanner.styles.elapsed_time)

    def find_time_cells(self, name: str) -> TimeCells:
        assert not isinstance(self._scanner, OdsScanner)  # Its cells declare their types.
        with self._translate_errors():
            styles = self._scanner.styles
            groups = self._scanner.find_numbers(name, styles.elapsed_time, styles.clock_time)
        return TimeCells(*(group_rows_by_column(addresses, MAX_SHEET_ROW) for addresses in groups))

    def read_sheet_text(self, name: str, prescan: SheetPrescan) -> SheetText:
        with self._translate_errors():
            sheet = self._load_sheet(name, "string")
            text, error_cells = _to_frame(sheet), []
            # Listing the error cells imports PyArrow, which is slow, so do it only if values are missing.
            if text.width and sum((column != "").sum() for column in text) != prescan.value_count:
                cell_errors = sheet.to_arrow_with_errors()[1]
                error_cells = [(*error.position, error.detail) for error in cell_errors.errors] if cell_errors else []
        return SheetText(text, _build_error_frame(error_cells, text.columns), sheet.visible != "visible")

    def read_sheet_as(self, name: str, dtype: CellDtype) -> pl.DataFrame:
        """Read sheet `name` as `dtype`, in the layout of `SheetText.text`. Floats may be read in parallel."""
        with self._translate_errors():
            return _to_frame(self._load_sheet(name, dtype))

    def _load_sheet(self, name: str, dtype: CellDtype) -> fastexcel.ExcelSheet:
        return self._get_reader(dtype).load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    def _get_reader(self, dtype: CellDtype) -> fastexcel.ExcelReader:
        key: CellDtype = "float" if dtype == "float" else "string"  # Only floats are read on another thread.
        if key not in self._readers:
            self._readers[key] = fastexcel.read_excel(self._get_data())
        return self._readers[key]

    def _get_data(self) -> bytes:
        return self._archive.data if self._archive else self._data

    def _check_signature(self) -> None:
        if not self._data:
            raise LadleError(f"{self.label} is empty.", code=ErrorCode.EMPTY_FILE)
        if self._data.startswith(_OLE_SIGNATURE) and _ENCRYPTION_MARKER in self._data:
            raise self._build_password_error()
        if not self._data.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE)):
            raise LadleError(
                f"{self.label} is not a workbook, whatever its name says.",
                "If it is delimited text, end its name in .csv. If Excel opens it, save it from there as .xlsx.",
                code=ErrorCode.MALFORMED_FILE,
            )

    def _build_password_error(self) -> LadleError:
        return LadleError(
            f"{self.label} is locked with a password.",
            "Open it, and save a copy that has none.",
            code=ErrorCode.UNSUPPORTED,
        )

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Convert the errors that a corrupt or encrypted file causes to `LadleError`."""
        try:
            yield
        except BaseException as error:
            # PyO3's PanicException cannot be imported, so it is matched by name.
            if not isinstance(error, _CORRUPTION_ERRORS) and type(error).__name__ != "PanicException":
                raise
            if "password" in str(error).lower():
                raise self._build_password_error() from None
            reason = str(error).partition("\n")[0].removeprefix("calamine error: ")
            raise LadleError(
                f"{self.label} is damaged, or is not a workbook ({reason}).",
                "Open it in a spreadsheet program and save it again, or get a new copy.",
                code=ErrorCode.MALFORMED_FILE,
            ) from None


def _create_scanner(archive: WorkbookArchive) -> XlsxScanner | XlsbScanner | OdsScanner:
    if CONTENT_MEMBER in archive.member_names:
        return OdsScanner(archive)
    return XlsbScanner(archive) if BINARY_WORKBOOK_PART in archive.member_names else XlsxScanner(archive)


def _list_grid_columns(sheet: fastexcel.ExcelSheet) -> list[str]:
    return [str(column.absolute_index + 1) for column in sheet.selected_columns]


def _to_frame(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    names = _list_grid_columns(sheet)
    return pl.DataFrame(sheet.to_polars() if names else None, schema=names)


def _build_error_frame(cells: list[tuple[int, int, str]], names: list[str]) -> pl.DataFrame:
    """Build `SheetText.errors` from the row, column offset and fastexcel message of each unreadable cell."""
    frame = pl.DataFrame(cells, schema={"row": pl.Int64, "column": pl.Int64, "text": pl.String}, orient="row")
    detail = pl.col("text")
    code = detail.str.extract(r"Error\((\w+)\)")
    # The remaining unreadable cells are numbers with a date format that are too large for a date.
    text = pl.coalesce(
        code.replace_strict(_ERROR_CELL_TEXT, default="#" + code.str.to_uppercase() + "!"),
        detail.str.extract(r"value: (\S+?)(?:\.0)?,"),
        detail.str.extract(r'\("(.*)"\)'),
        detail,
    )
    return frame.with_columns((pl.col("column") + int(names[0] if names else 0)).cast(pl.String), text=text)

"""Flags the unparsed lines that may be total rows or repeated headers. See `ladle.io.row_profile`."""

from collections.abc import Sequence

import polars as pl

from ladle.engines.polars.csv_scan import scan_lines
from ladle.io.fragments import Fragment
from ladle.io.row_profile import (
    ANY_TOTAL_LABEL,
    ASCII_TOTAL_WORDS,
    HEADER_PADDING,
    NON_ASCII_TOTAL_WORDS,
    RULER_START,
    TOTAL_WORD,
)
from ladle.io.text_rows import is_placeholder_cell
from ladle.plan.operators import CsvScan
from ladle.plan.text_patterns import escape_regex
from ladle.plan.types import DataType, Schema, TypeKind

_MAX_COMPARED_CHARACTERS = 50


class SuspectLineSearch:
    """Finds out whether a line of `fragment` has a total's label, or is a header or a ruler.

    A row with no label at all is not searched for: it never matches the line regex. Without a text column, a line that
    matches the regex of `schema` has no label. The sample that takes the other lines flags their headers.

    Attributes:
        prefilters: Patterns that are fast to search for. A file without any has no suspect line that matches.
        non_ascii_prefilters: The same, for those that never match ASCII text.
    """

    def __init__(self, fragment: Fragment, schema: Schema) -> None:
        assert isinstance(fragment.plan, CsvScan)
        profile, boundary = fragment.row_profile, f'["{escape_regex(fragment.plan.separator)}]'
        label = ANY_TOTAL_LABEL.replace("^", f"(?:^|{boundary})").replace("$", f"(?:$|{boundary})")
        self._label_pattern = label if profile.searched_columns else None
        self._header_patterns = [
            _build_header_pattern(header_row)
            for header_row in profile.header_rows
            if not any(map(_is_rejected_name, header_row.values(), schema.values(), strict=False))
        ]
        self.prefilters = [f"(?m){pattern}" for pattern in self._header_patterns]
        self.non_ascii_prefilters: list[str] = []
        if self._label_pattern and any(data_type.kind is TypeKind.TEXT for data_type in schema.values()):
            self.prefilters += ASCII_TOTAL_WORDS
            self.non_ascii_prefilters += NON_ASCII_TOTAL_WORDS

    def describe(self) -> object:
        """Return a value whose `repr` determines the results of this search."""
        return self._label_pattern, self.prefilters

    def has_suspect_line(self, lines: Sequence[str]) -> bool:
        """Return whether one of `lines`, which have their line endings, is suspect."""
        return bool(lines) and self._search_lines(pl.LazyFrame({"line": [line.rstrip("\r\n") for line in lines]}))

    def search_file(self, scan: CsvScan) -> bool:
        """Return `has_suspect_line` for all lines of `scan`."""
        return self._search_lines(scan_lines(scan))

    def _search_lines(self, lines: pl.LazyFrame) -> bool:
        line = pl.first()
        conditions = [pl.lit(False), *map(line.str.contains, self._header_patterns)]
        if self._label_pattern:
            conditions.append(pl.when(line.str.contains(TOTAL_WORD)).then(line).str.contains(self._label_pattern))
        return bool(lines.select(pl.any_horizontal(conditions).any()).collect().item())


def _build_header_pattern(header_row: dict[str, str]) -> str:
    first_cell = next(iter(header_row.values()), "").partition('"')[0][:_MAX_COMPARED_CHARACTERS]
    return f"^[{HEADER_PADDING}]*{escape_regex(first_cell)}|{RULER_START}"


def _is_rejected_name(cell: str, data_type: DataType) -> bool:
    """Return whether the header cell `cell` cannot match the regex of its column, whose type is `data_type`."""
    return data_type.is_exact and not any(map(str.isdigit, cell)) and not is_placeholder_cell(cell)

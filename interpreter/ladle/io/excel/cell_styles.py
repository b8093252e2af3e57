"""Classification of the number formats of a workbook that change what a stored number means."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ladle.io.excel.cell_ranges import format_column_label

_BUILT_IN_CODES = {18: "h:mm", 19: "h:mm:ss", 20: "h:mm", 21: "h:mm:ss", 45: "mm:ss", 46: "[h]", 47: "ss"}
_LITERAL = re.compile(r'"[^"]*"|\\.|[_*].')
_BRACKETS = re.compile(r"\[[^\]]*\]")
_ELAPSED_TIME = re.compile(r"(?i)\[(?:h+|m+|s+)\]")
_PADDED_DIGITS = re.compile(r"#*(0[0#]+)")


class CellStyles(NamedTuple):
    """The indexes of cell styles."""

    elapsed_time: list[int]  # Such as [h]:mm.
    clock_time: list[int]  # A time without a date.
    zero_padded: dict[tuple[int, ...], list[int]]  # By the widths of the format's sections.


def classify_styles(custom_codes: Mapping[int, str], format_ids: Iterable[int]) -> CellStyles:
    """Classify the cell styles whose number formats are `format_ids`. `custom_codes` has the workbook's own, by id."""
    codes = {**_BUILT_IN_CODES, **custom_codes}
    indexes_by_code: dict[str, list[int]] = {}
    for index, format_id in enumerate(format_ids):
        indexes_by_code.setdefault(codes.get(format_id, ""), []).append(index)
    styles = CellStyles([], [], {})
    for code, indexes in indexes_by_code.items():
        first_section = _LITERAL.sub("", code).partition(";")[0]
        fields = set(_BRACKETS.sub("", first_section).lower())
        if _ELAPSED_TIME.search(first_section):
            styles.elapsed_time.extend(indexes)
        elif fields & set("hs") and not fields & set("dy"):
            styles.clock_time.extend(indexes)
        elif widths := _get_padded_widths(code):
            styles.zero_padded.setdefault(widths, []).extend(indexes)
    return styles


def group_addresses_by_style(
    cells: Iterable[tuple[int, int, int]], style_groups: Sequence[Sequence[int]]
) -> list[list[bytes]]:
    """Return the addresses of the `cells` in each of `style_groups`. A cell is a 0-based row, column and style."""
    groups: list[list[bytes]] = [[] for _ in style_groups]
    group_by_style = {style: group for group, styles in zip(groups, style_groups, strict=True) for style in styles}
    get_label = cache(lambda column: format_column_label(column + 1).encode())
    for row, column, style in cells if group_by_style else ():
        if style in group_by_style:
            group_by_style[style].append(b"%s%d" % (get_label(column), row + 1))
    return groups


def _get_padded_widths(code: str) -> tuple[int, ...]:
    """Return the digit counts to which `code` pads a positive integer, in rising order.

    A conditional format has several, as in `[<=99999]00000;00000-0000`. A format with words is no code, and has none.
    """
    sections = _LITERAL.sub(lambda literal: "x" if re.search(r"[^\W_]", literal[0]) else "", code).split(";")
    positive_sections = sections if re.search(r"\[[<>]", code) else sections[:1]
    digits = (re.sub(r"[- ()+]", "", _BRACKETS.sub("", section)) for section in positive_sections)
    return tuple(sorted({len(match[1]) for match in map(_PADDED_DIGITS.fullmatch, digits) if match}))

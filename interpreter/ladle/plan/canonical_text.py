"""Rewrites validated cells as `Save` would write their values, without parsing them."""

import re

from ladle.lazy_regex import compile_lazily
from ladle.plan.cell_format import CellFormat
from ladle.plan.expressions import Call, Expr, Op, make_call, make_number, make_text
from ladle.plan.types import AWARE_DATETIME, DATE, DATETIME, TEXT, DataType

_TOKEN = compile_lazily("%[-#.]?[0-9]?[A-Za-z]|.", re.DOTALL)
_FIELD_WIDTHS = {"%Y": 4, "%m": 2, "%d": 2, "%H": 2, "%M": 2, "%S": 2}
_SAVED_FORMATS = {DATE: "%Y-%m-%d", DATETIME: "%Y-%m-%d %H:%M:%S", AWARE_DATETIME: "%Y-%m-%d %H:%M:%S+00:00"}


def build_canonical_text(cell: Expr, cell_format: CellFormat, type_: DataType) -> Expr | None:
    """Return the canonical text of `cell`, whose missing markers are masked, or None if it has to be parsed."""
    if cell_format.is_canonical:
        return cell
    if not cell_format.format or type_ not in _SAVED_FORMATS:
        return None
    tokens, saved_tokens = _TOKEN.findall(cell_format.format), _TOKEN.findall(_SAVED_FORMATS[type_])
    directives, saved_directives = ({token for token in group if token[0] == "%"} for group in (tokens, saved_tokens))
    if directives not in (saved_directives, saved_directives - {"%S"}):
        return None
    offsets = [0]
    for token in tokens:
        offsets.append(offsets[-1] + _FIELD_WIDTHS.get(token, 1))
    segments: list[range | str] = []  # Ranges of `tokens` to copy, and literal text.
    for token in saved_tokens:
        last = segments[-1] if segments else None
        if isinstance(last, range) and tokens[last.stop : last.stop + 1] == [token]:
            segments[-1] = range(last.start, last.stop + 1)
        elif token in directives:
            segments.append(range(tokens.index(token), tokens.index(token) + 1))
        elif isinstance(last, str):
            segments[-1] = last + token.replace("%S", "00")
        else:
            segments.append(token.replace("%S", "00"))

    def build_segment(segment: range | str) -> Expr:
        if isinstance(segment, str):
            return make_text(segment)
        start, stop = offsets[segment.start], offsets[segment.stop]
        return Call(Op.SUBSTRING, (cell, make_number(start), make_number(stop - start)), TEXT)

    return make_call(Op.CONCAT, *map(build_segment, segments))

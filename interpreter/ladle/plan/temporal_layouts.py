"""Parses dates and times that have one of several layouts.

The catalog stores layouts in a `CellFormat`, so the order of their fields and what they parse to must never change.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ladle.plan.casting import cast_to
from ladle.plan.expressions import Call, Expr, Op, make_call, make_if, make_null, make_predicate
from ladle.plan.types import DATE, DataType, TypeKind


class TemporalLayout(NamedTuple):
    """One textual format of a date or time."""

    pattern: str  # The regex for the whole cell.
    format: str  # A strftime format.
    type: DataType
    rewrites: tuple[tuple[str, str], ...] = ()  # (regex, replacement) pairs that convert the cell to `format`.

    def parse(self, text: Expr) -> Expr:
        """Return the parsed value, or null where `text` does not match `pattern` or is no real date or time."""
        text = make_if(make_predicate(Op.MATCHES, text, option=self.pattern), text)
        for rewrite in self.rewrites:
            text = make_call(Op.REPLACE_PATTERN, text, option=rewrite)
        return Call(Op.PARSE_TEMPORAL, (text,), self.type, self.format)


def parse_with_layouts(text: Expr, layouts: Sequence[TemporalLayout], type_: DataType) -> Expr:
    """Parse `text` as `type_` with the first of `layouts` that matches it. The value is null if none does."""
    values = [_cast_to_type(layout.parse(text), type_) for layout in layouts] or [make_null(type_)]
    return make_call(Op.COALESCE, *values) if len(values) > 1 else values[0]


def _cast_to_type(value: Expr, type_: DataType) -> Expr:
    if type_.kind is TypeKind.DATE and value.type.kind is TypeKind.DATETIME:  # Only midnight is a date.
        date = Call(Op.CAST, (value,), DATE)
        return make_if(make_predicate(Op.EQUAL, cast_to(date, value.type), value), date)
    return cast_to(value, type_)

"""How to parse the cells of a CSV file that have been validated against their column types.

The catalog stores cell formats, so they are part of the workspace format: the stored field names, and the value that
a given `CellFormat` parses a cell to, must never change.
"""

from decimal import Decimal

from msgspec import Struct, field

from ladle.plan.expressions import Call, Expr, Op, make_call, make_if, make_null, make_number, make_predicate, make_text
from ladle.plan.temporal_layouts import TemporalLayout, parse_with_layouts
from ladle.plan.types import MAX_DIGITS, DataType, TypeKind, make_decimal_type

_NEGATIVE_PATTERN = "^[^0-9]*[-−–(]|(?:-|CR)[^0-9]*$"


class CellFormat(Struct, frozen=True, omit_defaults=True):
    """The textual format of one column."""

    # The cell values that mean null, in addition to the empty cell.
    missing_markers: tuple[str, ...] = field(default=(), name="missing")
    # The strftime format of a date or time.
    format: str = ""
    # The layouts of a date or time that no single `format` describes.
    layouts: tuple[TemporalLayout, ...] = ()
    # The characters to strip from both ends of a number.
    affix_characters: str = field(default="", name="around")
    group_separators: str = field(default="", name="groups")
    decimal_separator: str = field(default=".", name="point")
    # Whether a negative number is marked by something other than a leading minus.
    has_nonstandard_sign: bool = field(default=False, name="has_odd_signs")
    # Whether every non-null cell is exactly what `Save` would write.
    is_canonical: bool = field(default=False, name="is_as_saved")
    # Whether every text cell starts with a digit or a code point of at least "A", and so cannot be a formula.
    has_safe_prefix: bool = field(default=False, name="starts_plainly")

    def is_parsed_by_cast(self, type_: DataType) -> bool:
        """Return whether a cast of the unmasked cell to `type_`, with null for a failure, equals `parse_cell`."""
        has_plain_digits = not (self.affix_characters or self.group_separators) and self.decimal_separator == "."
        is_plain = type_.is_number and type_.kind is not TypeKind.PERCENT and has_plain_digits
        return is_plain and not self.has_nonstandard_sign and (type_.is_exact or not self.missing_markers)

    def mask_missing_markers(self, cell: Expr) -> Expr:
        """Replace every value in `missing_markers` with null."""
        for marker in self.missing_markers:
            cell = make_if(make_predicate(Op.NOT, make_predicate(Op.EQUAL, cell, make_text(marker))), cell)
        return cell

    def parse_cell(self, cell: Expr, type_: DataType) -> Expr:
        """Parse `cell`, whose missing markers are already masked, as `type_`."""
        if type_.kind is TypeKind.NONE:
            return make_null()
        if self.layouts:
            return parse_with_layouts(cell, self.layouts, type_)
        if self.format:
            return Call(Op.PARSE_TEMPORAL, (cell,), type_, self.format)
        if type_.kind is TypeKind.BOOLEAN:
            return make_predicate(Op.EQUAL, make_call(Op.LOWER, cell), make_text("true"))
        if type_.kind is TypeKind.PERCENT:
            percentage = Call(Op.TRY_CAST, (self.normalize_digits(cell),), make_decimal_type(MAX_DIGITS, type_.scale))
            return Call(Op.TRY_CAST, (self.apply_sign(divide_by_hundred(percentage), cell),), type_)
        if type_.is_number:
            return self.apply_sign(Call(Op.TRY_CAST, (self.normalize_digits(cell),), type_), cell)
        return cell

    def normalize_digits(self, cell: Expr) -> Expr:
        """Remove the affixes and group separators of `cell` and use a decimal point, so that it can be cast."""
        if self.affix_characters:
            cell = make_call(Op.STRIP, cell, option=self.affix_characters)
        for separator in self.group_separators:
            cell = make_call(Op.REPLACE, cell, option=(separator, ""))
        if self.decimal_separator == ".":
            return cell
        return make_call(Op.REPLACE, cell, option=(self.decimal_separator, "."))

    def apply_sign(self, amount: Expr, cell: Expr) -> Expr:
        """Negate `amount` where `cell` has a sign that `normalize_digits` stripped."""
        if not self.has_nonstandard_sign:
            return amount
        is_negative = make_predicate(Op.MATCHES, cell, option=_NEGATIVE_PATTERN)
        return make_if(is_negative, make_call(Op.NEGATE, amount), amount)


def divide_by_hundred(amount: Expr) -> Expr:
    """Multiply `amount` by 0.01, which is exact if its scale has two unused decimals."""
    return make_call(Op.MULTIPLY, amount, make_number(Decimal("0.01")))

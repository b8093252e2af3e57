"""Validates, by parsing them, the columns that no regex can: floats, and dates with weekdays or several layouts."""

from collections.abc import Mapping
from typing import override

import polars as pl
from msgspec.structs import replace

from ladle.engines.polars.expressions import compile_expression
from ladle.io.csv_fast_path.cell_regex import CellPattern, build_text_pattern
from ladle.io.inference.cell_parsers import CellParser
from ladle.io.inference.datetime_parsers import TemporalParser
from ladle.io.inference.number_parsers import NumberParser
from ladle.plan.cell_format import CellFormat
from ladle.plan.expressions import Call, Column, Expr, Op, make_is_not_null, make_predicate
from ladle.plan.predicates import build_conjunction, build_disjunction, negate_condition
from ladle.plan.types import FLOAT, TEXT, DataType


class _CanonicalFloatParser(CellParser, frozen=True):
    """Accepts the cells that are saved unchanged. The line regex excludes `NaN` and `inf`."""

    @override
    def parse_unchecked(self, text: Expr) -> Expr:
        return Call(Op.TRY_CAST, (text,), FLOAT)

    @override
    def is_valid(self, text: Expr, value: Expr) -> Expr:
        return make_predicate(Op.EQUAL, Call(Op.PLAIN_TEXT, (value,), TEXT), text)


def build_parsed_cell_pattern(
    parser: CellParser, data_type: DataType, separator: str, is_canonical: bool
) -> CellPattern | None:
    """Return a pattern with a `validating_parser`, or None if no `CellFormat` parses as `parser` does."""
    any_text = build_text_pattern(separator, has_safe_start=False, has_leading_spaces=True)._replace(
        validating_parser=parser
    )
    match parser:
        case NumberParser() if data_type == FLOAT and is_canonical and parser.cell_format == CellFormat():
            exponent = "(?:e[-+]?[0-9]+)?" if parser.has_exponent else ""
            pattern = rf"-?[0-9]+(?:\.[0-9]+)?{exponent}"
            return CellPattern([pattern], [], replace(parser.cell_format, is_canonical=True), _CanonicalFloatParser())
        case NumberParser() if data_type == FLOAT and not any(affixes.unit == "%" for affixes in parser.affixes):
            return any_text._replace(cell_format=parser.cell_format)
        case TemporalParser() if parser.layouts and parser.type == data_type:
            return any_text._replace(cell_format=CellFormat(layouts=parser.layouts))
    return None


def build_failure_projections(columns: Mapping[str, tuple[CellParser, CellFormat]]) -> list[list[pl.Expr]]:
    """Return successive projections of raw cells. The last yields whether a row has an invalid cell in `columns`."""
    cells, failures = [], []
    values: list[pl.Expr] = []
    for index, (name, (parser, cell_format)) in enumerate(columns.items()):
        cell = Column(f"cell {index}", TEXT)
        parsed = parser.parse_unchecked(cell)
        value = Column(f"value {index}", parsed.type)
        cells.append(compile_expression(cell_format.mask_missing_markers(Column(name, TEXT))).alias(cell.name))
        values += (pl.col(cell.name), compile_expression(parsed).alias(value.name))
        failures.append(build_conjunction([make_is_not_null(cell), negate_condition(parser.is_valid(cell, value))]))
    return [cells, values, [compile_expression(build_disjunction(failures))]] if columns else []

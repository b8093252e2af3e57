"""The type of a JSON column. Numbers, booleans and strings of plain numbers keep their JSON types."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ladle.io import literals
from ladle.io.fragments import Fragment
from ladle.io.json.cells import QUOTE, JsonCells
from ladle.io.literals import TypedColumn
from ladle.io.quoted_numbers import LEADING_ZERO, describe_typed_columns, drop_missing_markers
from ladle.plan.types import BOOLEAN, TEXT, UNTYPED, DataType
from ladle_grammar.ast import ReadOptions

_NUMBER_FIRST_BYTES = frozenset(b"-0123456789")
_PLAIN_NUMBER = r"^\s*[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?\s*$"
_PRECHECKED_ROWS = 20
_INFINITIES = ("inf", "-inf")


class JsonColumn(NamedTuple):
    type: DataType
    values: pl.Series
    is_untyped: bool = False  # Whether `values` is text whose type the loader infers.
    is_canonical: bool = False  # Whether that text has JSON numbers with a decimal point.
    has_quoted_numbers: bool = False  # Whether its strings all look like plain numbers, so that it stays text.
    has_leading_zero: bool = False  # Such a column is text in any format, which needs no note.


def build_column(cells: JsonCells, options: ReadOptions, *, has_requested_type: bool) -> JsonColumn:
    """Parse `cells` if they are all numbers, all booleans or all null, and no clause gives them a type."""
    first_bytes = set(cells.first_bytes.unique()) - {ord("n")}
    if not has_requested_type and (typed := _parse_typed_column(cells, first_bytes)):
        return JsonColumn(*typed)
    column = (
        convert_to_text(cells, options) if first_bytes & _NUMBER_FIRST_BYTES else JsonColumn(TEXT, cells.text, True)
    )
    return column if has_requested_type else detect_quoted_numbers(column, cells.first_bytes, options)


def convert_to_text(cells: JsonCells, options: ReadOptions) -> JsonColumn:
    """Return `cells` untyped. Their numbers get a decimal comma if `options` and their strings have one."""
    is_number = cells.first_bytes.is_in(_NUMBER_FIRST_BYTES)
    is_canonical = cells.text.filter(is_number).str.contains("[.eE]").any()
    needs_commas = is_canonical and options.decimal_mark == ","
    if needs_commas and (with_commas := literals.convert_to_decimal_commas(cells.text, is_number)) is not None:
        return JsonColumn(TEXT, with_commas, is_untyped=True)
    return JsonColumn(TEXT, cells.text, is_untyped=True, is_canonical=is_canonical)


def detect_quoted_numbers(column: JsonColumn, first_bytes: pl.Series, options: ReadOptions) -> JsonColumn:
    """Return the untyped `column` with `has_quoted_numbers` and `has_leading_zero` set."""
    text = column.values
    if (
        _has_only_plain_numbers(text.head(_PRECHECKED_ROWS), options)
        and _has_only_plain_numbers(text, options)
        and text.filter(first_bytes == QUOTE).str.contains("[0-9]").any()
    ):
        return column._replace(has_quoted_numbers=True, has_leading_zero=text.str.contains(LEADING_ZERO).any())
    return column


def mark_quoted_numbers(fragment: Fragment, columns: Mapping[str, JsonColumn]) -> Fragment:
    """Mark as text, with a note, those of `columns` that have quoted numbers."""
    names = [name for name, column in columns.items() if column.has_quoted_numbers]
    noted_names = [name for name in names if not columns[name].has_leading_zero]
    notes = describe_typed_columns(noted_names, "text", "the file has the numbers in quotes")
    return replace(fragment, text_columns=frozenset(names), notes=(*fragment.notes, *notes))


def _parse_typed_column(cells: JsonCells, first_bytes: set[int]) -> TypedColumn | None:
    if not first_bytes:
        return UNTYPED, cells.text
    if first_bytes <= set(b"tf"):
        return BOOLEAN, cells.text == "true"
    if first_bytes <= _NUMBER_FIRST_BYTES:
        return literals.parse_numbers(cells.text)
    if first_bytes - _NUMBER_FIRST_BYTES == {QUOTE} and len(first_bytes) > 1:
        strings = cells.text.filter(cells.first_bytes == QUOTE)
        if strings.is_in(_INFINITIES).fill_null(False).all():
            return literals.parse_numbers(cells.text)
    return None


def _has_only_plain_numbers(text: pl.Series, options: ReadOptions) -> bool:
    return drop_missing_markers(text.filter(~text.str.contains(_PLAIN_NUMBER)), options).is_empty()

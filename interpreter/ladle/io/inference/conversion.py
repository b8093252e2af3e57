"""Type inference outside `Load`: for a single literal, and for a text column that a step converts."""

from collections.abc import Callable

from msgspec.structs import replace

from ladle.engines.base import Engine
from ladle.io.inference.candidates import detect_candidates
from ladle.io.inference.cell_parsers import AmbiguityKind, CandidateParsers, CellParser, matches_regex
from ladle.io.inference.column_state import ColumnInferenceState, UntypedColumn
from ladle.io.inference.datetime_detection import MONTH_WITHOUT_DAY
from ladle.io.inference.datetime_parsers import build_explicit_parser
from ladle.io.inference.inferrer import TypeInferrer
from ladle.io.inference.number_parsers import NumberParser, PlainDecimalParser, PlainIntegerParser
from ladle.io.inference.number_tokenizer import LEDGER_AMOUNT, tokenize_number
from ladle.plan.aggregates import add_row_numbers
from ladle.plan.casting import cast_to
from ladle.plan.expressions import (
    FALSE,
    TRUE,
    Call,
    Column,
    Constant,
    Expr,
    Op,
    Value,
    make_if,
    make_null,
    make_number,
    make_predicate,
    make_text,
)
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Filter, MaterializedTable, Plan, Project, select_columns, with_columns
from ladle.plan.predicates import negate_condition
from ladle.plan.types import COUNT, DATE, DATETIME, TEXT, DataType, TypeKind, resize_type
from ladle_grammar.ast import ReadOptions


def parse_cell(text: str) -> Constant:
    """Return the value that `text` has as a cell of a comma-separated file. An ambiguous date stays text."""
    if not text:
        return make_null()
    candidates, text_constant = detect_candidates([text]), make_text(text)
    answer = _choose_cell_answer(candidates)
    if answer is None:
        return text_constant
    parser = candidates.parsers[answer]
    if isinstance(parser, PlainIntegerParser):
        return make_number(int(text))
    if isinstance(parser, NumberParser) and parser.has_ledger_marks:
        return text_constant
    if isinstance(parser, NumberParser | PlainDecimalParser):
        return _parse_number(text, answer or ".", parser.type)
    value = parser.parse_unchecked(text_constant)
    if value.type.kind is TypeKind.BOOLEAN:
        return TRUE if text.strip().lower() == "true" else FALSE
    return text_constant if value is text_constant else _parse_temporal(text_constant, parser)


def _choose_cell_answer(candidates: CandidateParsers) -> str | None:
    """Return the key in `candidates.parsers` of the parser for a single cell, or None if the cell is ambiguous."""
    possible = candidates.possible_answers
    if not candidates.ambiguity_kind:
        return ""
    if candidates.ambiguity_kind is AmbiguityKind.DECIMAL_MARK and "." in possible:
        return "."
    if candidates.preferred_answer in possible:
        return candidates.preferred_answer
    return next(iter(possible)) if len(possible) == 1 else None


def _parse_number(text: str, decimal_mark: str, data_type: DataType) -> Constant:
    tokens = tokenize_number(text, decimal_mark)
    assert tokens is not None
    if data_type.kind is TypeKind.FLOAT:
        return Constant(float(tokens.amount), data_type)
    if data_type.kind is TypeKind.INTEGER:
        return make_number(int(tokens.amount))
    amount = tokens._replace(exponent="e-2").amount if data_type.kind is TypeKind.PERCENT else tokens.amount
    return Constant(amount, resize_type(data_type, max(1, amount.adjusted() + 1), data_type.scale))


def _parse_temporal(text: Constant, parser: CellParser) -> Constant:
    # Deferred, so that parsing any other literal does not import Polars.
    import polars as pl

    from ladle.engines.polars.expressions import compile_expression

    expression = parser.parse_or_null(text)
    value: Value = pl.select(compile_expression(expression)).item()
    return text if value is None else Constant(value, replace(expression.type, time_layout=""))


def convert_text_column(
    engine: Engine, table: MaterializedTable, column_name: str, type_name: str, options: ReadOptions
) -> Plan:
    """Return `table` with the text column `column_name` parsed as `type_name`. An invalid cell becomes null."""
    return _infer_column(engine, table, column_name, type_name, options)[0]


def infer_number_parser(
    engine: Engine, table: MaterializedTable, column_name: str
) -> tuple[Callable[[Expr], Expr], MaterializedTable | None]:
    """Return a function that parses text as `column_name` is written, and a table with that column parsed.

    The table is None if a cell is invalid.
    """
    _, column = _infer_column(engine, table, column_name, "number", ReadOptions())
    parsed = None if column.has_parse_failures else column.table
    return lambda text: cast_to(column.parser.parse_or_null(text), column.type), parsed


def _infer_column(
    engine: Engine, table: MaterializedTable, column_name: str, type_name: str, options: ReadOptions
) -> tuple[Plan, ColumnInferenceState]:
    def locate_value(_fragment_index: int, value: str) -> str:
        rows, row_number = add_row_numbers(table)
        matching_rows = Filter(rows, make_predicate(Op.EQUAL, Column(column_name, TEXT), make_text(value)))
        return f"row {engine.fetch_rows(Project(matching_rows, {'row': row_number}), 1)[0][0]}"

    fragment_index = Column(generate_temp_column_name("fragment", table.schema), COUNT)
    plan = with_columns(table, {fragment_index.name: Constant(0, COUNT)})
    column = UntypedColumn(column_name, type_name, frozenset(), locate_value)
    inferrer = TypeInferrer(engine, plan, [column], options, fragment_index, default_marks=["."])
    return select_columns(inferrer.build_typed_plan(allow_failures=True), table.schema), inferrer.get_column(
        column_name
    )


def mask_extended_formats(text: Expr, type_name: str) -> Expr:
    """Return `text`, or null where it is a month without a day or an amount with CR or DR, by `type_name`."""
    pattern = MONTH_WITHOUT_DAY if type_name in ("date", "datetime") else LEDGER_AMOUNT
    return make_if(negate_condition(matches_regex(text, pattern)), text)


def parse_with_pattern(text: Expr, type_name: str, pattern: str) -> Expr:
    """Parse `text` as the date or time type `type_name`, with a `pattern` such as "DD.MM.YYYY". Invalid is null."""
    value = build_explicit_parser(type_name, pattern).parse_or_null(text)
    return value if type_name == "time" else Call(Op.CAST, (value,), DATE if type_name == "date" else DATETIME)

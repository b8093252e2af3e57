"""`Convert`: changes the type of a column without changing any value."""

from ladle.compiler.context import CompileContext
from ladle.compiler.errors import MAX_SAMPLE_ROWS, DataError
from ladle.compiler.registry import compile_step
from ladle.errors import ErrorCode
from ladle.formatting import format_count
from ladle.notes import NoteKind
from ladle.plan import temporal
from ladle.plan.aggregates import add_row_numbers
from ladle.plan.casting import build_lossy_cast_condition, cast_to
from ladle.plan.expressions import (
    Call,
    Column,
    Expr,
    Op,
    make_if,
    make_is_not_null,
    make_is_null,
    make_number,
    make_predicate,
)
from ladle.plan.names import quote_identifier
from ladle.plan.operators import (
    Filter,
    MaterializedTable,
    Plan,
    PositionalJoin,
    PositionalJoinInput,
    Project,
    with_columns,
)
from ladle.plan.predicates import build_conjunction, negate_condition
from ladle.plan.types import (
    DATE,
    DATETIME,
    FLOAT,
    TEXT,
    UNITLESS_KINDS,
    DataType,
    NumberFormat,
    TypeKind,
    make_decimal_type,
    make_integer_type,
)
from ladle.plan.value_formatting import format_as_text
from ladle.suggestions import suggest_clause, suggest_prior_step, suggest_sentence
from ladle_grammar import ast
from ladle_grammar.formatter.expressions import quote_text

_MAX_QUOTED_LENGTH = 80
_CANONICAL_READ_OPTIONS = ast.ReadOptions(decimal_mark=".")  # For text that Ladle itself has formatted.


@compile_step.register
def compile_convert(step: ast.Convert, context: CompileContext) -> Plan:
    table = context.table
    for source_name, name in zip(step.columns, context.resolve_names(step.columns), strict=True):
        converted = context.engine.materialize(_build_conversion_plan(step, table, name, context))
        failure_count = context.count_missing(converted, [name])[name] - context.count_missing(table, [name])[name]
        if failure_count:
            failed_values = f"{format_count(failure_count, 'value')} of {quote_identifier(name)}"
            if not step.lenient:
                raise DataError(
                    f"{failed_values} cannot be converted to {step.to}.",
                    *_describe_failures(step, table, converted, name, context),
                    at=source_name,
                    code=ErrorCode.CONVERSION_FAILED,
                )
            context.add_note(NoteKind.MISSING_VALUES, f"{failed_values} did not fit, now missing.")
        table = converted
    return table


def _build_conversion_plan(step: ast.Convert, table: MaterializedTable, name: str, context: CompileContext) -> Plan:
    """Convert the column `name` of `table`. A value that cannot be converted becomes missing.

    If there is no direct cast between the two types, the column is formatted as text and parsed.
    """
    column = Column(name, table.schema[name])
    if (value := _build_direct_cast(step, column, context)) is not None:
        return with_columns(table, {name: value})
    # On demand, to keep start-up fast.
    from ladle.io.inference import convert_text_column, mask_extended_formats, parse_with_pattern

    text = Call(Op.PLAIN_TEXT, (column,), TEXT) if column.type.is_number else format_as_text(column)
    if step.written_as is not None:
        return with_columns(table, {name: parse_with_pattern(text, step.to, step.written_as)})
    if text is column:
        if step.basic_formats_only:
            table = context.engine.materialize(with_columns(table, {name: mask_extended_formats(text, step.to)}))
        return convert_text_column(context.engine, table, name, step.to, step.reading)
    text_table = context.engine.materialize(with_columns(table, {name: text}))
    return convert_text_column(context.engine, text_table, name, step.to, _CANONICAL_READ_OPTIONS)


def _build_direct_cast(step: ast.Convert, column: Column, context: CompileContext) -> Expr | None:
    """Return the cast of `column` to the type `step.to`, or None if the conversion must go through text."""
    kind = column.type.kind
    if step.to == "text":
        return format_as_text(column)
    if kind.value == step.to or (step.to == "number" and kind in UNITLESS_KINDS):
        return column
    if kind is TypeKind.DATETIME and step.to in ("date", "time"):
        dropped_part = "time of day" if step.to == "date" else "date"
        context.add_note(NoteKind.VALUES_CHANGED, f"{quote_identifier(column.name)} no longer has its {dropped_part}.")
        return cast_to(column, DATE) if step.to == "date" else temporal.extract_time(column)
    if kind is TypeKind.DATE and step.to == "datetime":
        return cast_to(column, DATETIME)
    if kind is TypeKind.BOOLEAN and step.to in ("integer", "number"):
        return make_if(column, make_number(1), make_if(make_predicate(Op.NOT, column), make_number(0)))
    if column.type.is_exact and (target_type := _get_numeric_target_type(column.type, step.to)):
        is_lossy = build_lossy_cast_condition(column, target_type)
        if is_lossy is None:
            return cast_to(column, target_type)
        return make_if(negate_condition(is_lossy), Call(Op.TRY_CAST, (column,), target_type))
    return None


def _get_numeric_target_type(source_type: DataType, type_name: str) -> DataType | None:
    """Return the type `type_name` with the precision of the exact type `source_type`, or None if it is not numeric."""
    digits, scale, min_decimals = source_type.digits, source_type.scale, source_type.number_format.min_decimals
    decimal_type = make_decimal_type(digits, scale, min_decimals if source_type.kind is TypeKind.MONEY else 0)
    money_format = NumberFormat(min_decimals if source_type.kind is TypeKind.DECIMAL else 0)
    return {
        "integer": make_integer_type(digits),
        "decimal": decimal_type,
        "number": decimal_type if scale else make_integer_type(digits),
        "float": FLOAT,
        "percent": DataType(TypeKind.PERCENT, digits, scale, number_format=NumberFormat(suffix="%")),
        "money": DataType(TypeKind.MONEY, digits, scale, number_format=money_format),
    }.get(type_name)


def _describe_failures(
    step: ast.Convert, original: MaterializedTable, converted: MaterializedTable, name: str, context: CompileContext
) -> list[str]:
    """Return error hints: the first values of the column `name` that `converted` lost, then possible fixes."""
    inputs = (PositionalJoinInput(original, {"old": name}), PositionalJoinInput(converted, {"new": name}))
    plan, row_number = add_row_numbers(PositionalJoin(inputs, original.row_count))
    old, new = Column("old", original.schema[name]), Column("new", converted.schema[name])
    is_failure = build_conjunction([make_is_not_null(old), make_is_null(new)])
    failures = Project(Filter(plan, is_failure), {"row": row_number, "value": format_as_text(old)})
    samples = context.engine.fetch_rows(failures, MAX_SAMPLE_ROWS)
    hints = [f"  row {row}: {quote_text(str(text)[:_MAX_QUOTED_LENGTH])}" for row, text in samples]
    hints.append(suggest_clause("Correct them first, or add `{}`.", "leaving bad values missing"))
    identifier = quote_identifier(name)
    if step.to == "integer" and old.type.is_number:
        hints.append(suggest_sentence("To round instead: {}", f"Create the column {identifier} as round({identifier})"))
    elif step.to == "date" and any(":" in str(text) for _, text in samples):
        hints.append(suggest_prior_step("To drop their time of day, first: {}", f"Convert {identifier} to datetime"))
    elif step.to in ("date", "datetime") and step.written_as is None:
        hints.append('If they are dates in another format, add it: written as "MMM-YY"')
    return hints

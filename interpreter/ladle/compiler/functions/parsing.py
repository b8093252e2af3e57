"""`number(text)`, whose result type depends on the data."""

from ladle.compiler.arguments import Argument
from ladle.compiler.errors import MAX_SAMPLE_ROWS, DataError
from ladle.compiler.functions.registry import register_function
from ladle.compiler.row_scope import ComputedValue
from ladle.errors import ErrorCode, LadleError
from ladle.formatting import format_count
from ladle.plan.aggregates import add_row_numbers
from ladle.plan.expressions import Column, Expr, has_aggregate, make_is_not_null, make_is_null
from ladle.plan.operators import Filter, Project
from ladle.plan.predicates import build_conjunction
from ladle.plan.types import TEXT, TypeKind
from ladle_grammar.formatter.expressions import quote_text

_MAX_QUOTED_LENGTH = 80


@register_function("number")
def _compile_number(name: str, text: Argument) -> Expr:
    """Infer the notation and the precision from the rows in scope, as `Convert` does, and reject any other text."""
    if text.type.is_number or text.type.kind is TypeKind.NONE:
        return text.expr
    if text.type.kind is not TypeKind.TEXT:
        raise text.make_type_error(f"`{name}` needs text")
    if text.scope is None or has_aggregate(text.expr):
        cause = f"`{name}` cannot read {text} here."
        raise LadleError(
            cause,
            "Compute the number in a step of its own, with Create.",
            at=text.formula,
            code=ErrorCode.INVALID_ARGUMENT,
        )
    from ladle.io.inference.conversion import infer_number_parser  # Imported on demand, to keep start-up fast.

    engine, cell, value = text.scope.engine, Column("text", TEXT), text.scope.mask_value(text.expr)
    cells = engine.materialize(Project(text.scope.get_table(), {cell.name: value}))
    parse_number, parsed_cells = infer_number_parser(engine, cells, cell.name)
    if parsed_cells is not None:
        number = parse_number(value)
        if text.scope.computed_values is not None:
            text.scope.computed_values.append(ComputedValue(number, parsed_cells, cell.name))
        return number
    rows, row_number = add_row_numbers(cells)
    failures = Filter(rows, build_conjunction([make_is_not_null(cell), make_is_null(parse_number(cell))]))
    failure_count = engine.count_rows(failures)
    samples = engine.fetch_rows(Project(failures, {"row": row_number, "text": cell}), MAX_SAMPLE_ROWS)
    raise DataError(
        f"{format_count(failure_count, 'value')} of {text} cannot be read as a number.",
        *(f"  row {row}: {quote_text(str(sample)[:_MAX_QUOTED_LENGTH])}" for row, sample in samples),
        f'Correct them first, or skip them: if {text} matches "^-?[0-9.]+$" then {name}({text})',
        at=text.formula,
        code=ErrorCode.CONVERSION_FAILED,
    )

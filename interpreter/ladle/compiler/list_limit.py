"""The limit on the text that `the list of` puts in one cell."""

from collections.abc import Iterable, Sequence

from ladle.compiler.context import CompileContext
from ladle.compiler.errors import DataError
from ladle.errors import ErrorCode
from ladle.formatting import format_byte_size
from ladle.limits import MAX_CELL_BYTES
from ladle.plan.aggregates import make_aggregate, plan_aggregation, plan_window
from ladle.plan.arithmetic import add_numbers
from ladle.plan.expressions import (
    AggregateCall,
    AggregateFunction,
    Call,
    Column,
    Expr,
    Op,
    iter_subexpressions,
    make_column_refs,
    make_number,
)
from ladle.plan.names import generate_temp_column_name, quote_identifier
from ladle.plan.operators import Distinct, MaterializedTable, Plan, with_columns
from ladle.plan.types import COUNT, TEXT, TypeKind, make_integer_type
from ladle_grammar import ast
from ladle_grammar.ast.traversal import find_all

# Lists that together take less than this fraction of the memory limit are built sooner than they are measured.
_MEMORY_DIVISOR = 16


def check_planned_lists(exprs: Iterable[Expr], keys: Sequence[str], context: CompileContext) -> None:
    """Raise `DataError` before it is built if a list in `exprs`, for a group of `keys`, would exceed `MAX_CELL_BYTES`.

    Lists that are cheap to build may pass, and are left to `check_list_sizes`.
    """
    for node in (node for expr in exprs for node in iter_subexpressions(expr)):
        match node:
            case AggregateCall(AggregateFunction.LIST | AggregateFunction.DISTINCT_LIST):
                _check_byte_count(_measure_longest_list(node, keys, context), "A list would have")


def check_list_sizes(step: ast.Step, result: MaterializedTable, context: CompileContext) -> None:
    """Raise `DataError` if `step` has a list summary and a cell of `result` exceeds `MAX_CELL_BYTES`."""
    if not any(summary.kind in ("list", "distinct list") for summary in find_all(step, ast.AggregateFormula)):
        return
    max_sizes = {
        name: make_aggregate(AggregateFunction.MAXIMUM, Call(Op.BYTE_LENGTH, (column,), COUNT))
        for name, column in make_column_refs(result.schema).items()
        if column.type.kind is TypeKind.TEXT
    }
    byte_counts = context.engine.compute_counts(result, *max_sizes.values()) if max_sizes else []
    for name, byte_count in zip(max_sizes, byte_counts, strict=True):
        _check_byte_count(byte_count, f"A list in {quote_identifier(name)} has")


def _measure_longest_list(call: AggregateCall, keys: Sequence[str], context: CompileContext) -> int:
    """Return the bytes of the longest list of `call`, or 0 if the lists are cheap to build."""
    assert call.arg is not None
    engine, separator_bytes = context.engine, len(call.option.encode())
    rows, value = plan_window(context.table, call.arg, keys)
    text = Column(generate_temp_column_name("text", rows.schema), TEXT)
    texts: Plan = with_columns(rows, {text.name: value})
    item_bytes = add_numbers(Call(Op.BYTE_LENGTH, (text,), COUNT), make_number(separator_bytes))
    list_bytes = AggregateCall(AggregateFunction.SUM, item_bytes, make_integer_type())
    (total_bytes,) = engine.compute_counts(texts, list_bytes)
    if total_bytes <= max(MAX_CELL_BYTES, engine.memory_limit_bytes // _MEMORY_DIVISOR):
        return 0
    if call.function is AggregateFunction.DISTINCT_LIST:
        texts = Distinct(texts, (*keys, text.name))
    size = Column(generate_temp_column_name("bytes", rows.schema), list_bytes.type)
    sizes = plan_aggregation(texts, keys, {size.name: list_bytes})
    return engine.compute_counts(sizes, make_aggregate(AggregateFunction.MAXIMUM, size))[0] - separator_bytes


def _check_byte_count(byte_count: int, subject: str) -> None:
    if byte_count > MAX_CELL_BYTES:
        raise DataError(
            f"{subject} {byte_count:,} bytes, and the limit for a cell is {format_byte_size(MAX_CELL_BYTES)}.",
            "Make smaller groups with `for each`, or keep fewer rows first.",
            code=ErrorCode.LIMIT_EXCEEDED,
        )

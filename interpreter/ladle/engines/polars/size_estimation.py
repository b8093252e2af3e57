"""Estimates the memory that a plan needs, before it runs."""

from typing import NamedTuple

import polars as pl

from ladle.engines.table_sources import NARROW_CELL_BYTES, WIDE_CELL_BYTES
from ladle.plan.expressions import AggregateFunction
from ladle.plan.operators import (
    Aggregate,
    AsOfJoin,
    CsvScan,
    Distinct,
    Explode,
    Join,
    MaterializedTable,
    Plan,
    PositionalJoin,
    Slice,
    SourceScan,
    UnionAll,
    Unpivot,
    Window,
)
from ladle.plan.ranks import RANK_FUNCTIONS
from ladle.plan.traversal import get_inputs
from ladle.plan.types import Schema, TypeKind

_SAMPLE_BYTES = 1 << 16
_HASH_ENTRY_BYTES = 64  # Measured, including the copies that Polars makes.
_INLINE_STRING_BYTES = 12  # Polars stores a string of up to this size inside its cell.


class SizeEstimate(NamedTuple):
    row_count: int
    mean_string_bytes: float
    result_bytes: int
    working_bytes: int  # What the root operator holds while it runs.
    peak_bytes: int  # The maximum of `result_bytes` and `working_bytes` over all operators of the plan.


def estimate_size(plan: Plan) -> SizeEstimate:
    """Estimate the size of `plan`. Filters keep every row, and a join multiplies rows only by its own estimate."""
    input_sizes = [estimate_size(child) for child in get_inputs(plan)]
    row_count = max((size.row_count for size in input_sizes), default=0)
    mean_string_bytes = max((size.mean_string_bytes for size in input_sizes), default=0)
    match plan:
        case MaterializedTable(schema, row_count, source):
            mean_string_bytes = source.estimate_mean_string_bytes(schema, row_count)
        case SourceScan(schema, source):
            row_count = source.scan(schema).select(pl.len()).collect().item()
            mean_string_bytes = source.estimate_mean_string_bytes(schema, row_count)
        case CsvScan():
            row_count, mean_string_bytes = _sample_csv_size(plan)
        case Slice():
            row_count = min(row_count, plan.length)
        case PositionalJoin():
            row_count = plan.row_count
        case UnionAll() | Join(how="full" | "right"):
            row_count = sum(size.row_count for size in input_sizes)
        case Aggregate(keys=()):
            row_count = 1
        case Explode():
            row_count = plan.estimated_row_count
        case Unpivot():
            row_count *= len(plan.columns)
    if isinstance(plan, Join):
        row_count = max(row_count, plan.expected_row_count)
    result_bytes = int(row_count * _estimate_row_bytes(plan.schema, mean_string_bytes))
    working_bytes = _estimate_working_bytes(plan, input_sizes)
    peak_bytes = max([result_bytes, working_bytes, *(size.peak_bytes for size in input_sizes)])
    return SizeEstimate(row_count, mean_string_bytes, result_bytes, working_bytes, peak_bytes)


def _estimate_working_bytes(plan: Plan, input_sizes: list[SizeEstimate]) -> int:
    """An operator that groups or reorders rows buffers its input. Most joins buffer only their right side."""
    match plan:
        case Join(how="inner" | "left" | "semi" | "anti"):
            buffered_sizes = input_sizes[1:]
        case Aggregate(keys=()) if all(
            call.function is not AggregateFunction.DISTINCT_COUNT for call in plan.columns.values()
        ):
            buffered_sizes = []
        case Window(keys=(), order=()) if not any(call.function in RANK_FUNCTIONS for call in plan.columns.values()):
            buffered_sizes = []
        case Aggregate() | Distinct() | Window() | Join() | AsOfJoin():
            buffered_sizes = input_sizes
        case _:
            buffered_sizes = []
    return sum(size.result_bytes + size.row_count * _HASH_ENTRY_BYTES for size in buffered_sizes)


def _estimate_row_bytes(schema: Schema, mean_string_bytes: float) -> float:
    is_inline = mean_string_bytes <= _INLINE_STRING_BYTES / 2
    text_cell_bytes = WIDE_CELL_BYTES + (0 if is_inline else mean_string_bytes)
    text_count = sum(type_.kind in (TypeKind.TEXT, TypeKind.NONE) for type_ in schema.values())
    decimal_count = sum(type_.is_exact and not type_.is_int64 for type_ in schema.values())
    narrow_count = len(schema) - text_count - decimal_count
    return text_count * text_cell_bytes + decimal_count * WIDE_CELL_BYTES + narrow_count * NARROW_CELL_BYTES


def _sample_csv_size(scan: CsvScan) -> tuple[int, float]:
    """Estimate the row count and the mean cell size from the start of the file."""
    with scan.path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    mean_line_bytes = max(1, len(sample)) / max(1, sample.count(b"\n"))
    return int(scan.path.stat().st_size / mean_line_bytes), mean_line_bytes / len(scan.names)

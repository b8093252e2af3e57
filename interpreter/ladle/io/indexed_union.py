"""Unions plans of one schema, and tags each row with the index of its plan."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby

import polars as pl

from ladle.engines.base import Engine
from ladle.engines.csv_tables import supports_csv_tables
from ladle.engines.table_sources import WIDE_CELL_BYTES, get_frame, make_table
from ladle.file_content import count_bytes
from ladle.io.csv.blocks import is_small_scan
from ladle.io.csv.scan_rewrites import coalesce_scans
from ladle.io.fragments import make_temp_path
from ladle.io.thresholds import get_load_thresholds
from ladle.plan.aggregates import ROW_COUNT, plan_aggregation
from ladle.plan.expressions import Column, Constant
from ladle.plan.operators import CsvScan, MaterializedTable, Plan, UnionAll, select_columns, with_columns
from ladle.thread_pool import map_in_threads

_MAX_THREADS = 2  # One compiles a plan while Polars executes another.


def build_indexed_union(plans: Mapping[int, Plan], index_column: Column, engine: Engine) -> Plan:
    """Union `plans`, with each one's key in `index_column`.

    Adjacent small scans are coalesced into one file, and adjacent in-memory frames into one frame, so that the plan
    stays small for many files. If those alternate often, each kind is coalesced, and the rows are put back in order.
    """
    keys = {index: _get_coalescing_key(plan) for index, plan in plans.items()}
    inputs: list[Plan] = []
    for _, run in groupby(plans, lambda index: keys[index] is not None or str(index)):
        indexes = list(run)
        groups = [list(group) for _, group in groupby(indexes, keys.__getitem__)]
        needs_reordering = len(groups) > get_load_thresholds().max_union_groups and can_union_in_memory(
            [plans[index] for index in indexes], len(plans[indexes[0]].schema), engine
        )
        if needs_reordering:
            groups = [
                [index for index in indexes if keys[index] == key] for key in dict.fromkeys(map(keys.get, indexes))
            ]
        coalesced = [
            _coalesce_plans({index: plans[index] for index in group}, index_column, engine) for group in groups
        ]
        inputs += [union_in_memory(coalesced, index_column, engine)] if needs_reordering else coalesced
    return inputs[0] if len(inputs) == 1 else UnionAll(tuple(inputs))


def count_indexed_rows(table: MaterializedTable, index_column: Column, plan_count: int, engine: Engine) -> list[int]:
    """Return how many rows of `table`, an indexed union of `plan_count` plans, each of them has."""
    if plan_count == 1:
        return [table.row_count]
    row_counts = dict(engine.collect(plan_aggregation(table, [index_column.name], {"rows": ROW_COUNT})).rows())
    return [row_counts.get(index, 0) for index in range(plan_count)]


def _coalesce_plans(plans: Mapping[int, Plan], index_column: Column, engine: Engine) -> Plan:
    """Union `plans`, which are one plan, small scans with one separator, or frames."""
    first_index, first = next(iter(plans.items()))
    if len(plans) == 1:
        return with_columns(first, {index_column.name: Constant(first_index, index_column.type)})
    schema = first.schema | {index_column.name: index_column.type}
    if scans := {index: plan for index, plan in plans.items() if isinstance(plan, CsvScan)}:
        return select_columns(coalesce_scans(scans, index_column, make_temp_path(engine, ".csv")), schema)
    frames = {index: frame for index, plan in plans.items() if (frame := get_frame(plan)) is not None}
    return make_table(schema, _concat_frames(frames, index_column.name))


def can_union_in_memory(plans: Sequence[Plan], column_count: int, engine: Engine) -> bool:
    """Return whether `engine` is local, and the rows of `plans` at `column_count` columns fit its memory budget."""
    if not supports_csv_tables(engine):
        return False
    cell_count = text_bytes = 0
    for plan in plans:
        if isinstance(plan, CsvScan) and is_small_scan(plan):
            file_bytes = count_bytes(plan.content)
            cell_count += file_bytes // len(plan.names) * column_count  # A cell has at least its separator.
            text_bytes += file_bytes
        elif isinstance(plan, MaterializedTable):
            cell_count += plan.row_count * column_count
        else:
            return False
    return cell_count * WIDE_CELL_BYTES + text_bytes <= engine.memory_limit_bytes // 4


def union_in_memory(plans: Sequence[Plan], index_column: Column, engine: Engine) -> Plan:
    """Union `plans` by column name, with nulls where one lacks a column, and order the rows by `index_column`.

    One plan would need an expression for every absent column of every input.
    """
    schema = {name: data_type for plan in plans for name, data_type in plan.schema.items()}
    frames = map_in_threads(engine.collect, plans, _MAX_THREADS)
    indexes = pl.concat([frame[index_column.name] for frame in frames]).to_frame().with_row_index()
    input_rows = indexes.sort(index_column.name, maintain_order=True)["index"]
    output_rows = input_rows.clone().scatter(input_rows, indexes["index"])
    parts: defaultdict[str, list[tuple[pl.Series, pl.Series]]] = defaultdict(list)
    start = 0
    for frame in frames:
        for values in frame.get_columns():
            parts[values.name].append((values, output_rows.slice(start, frame.height)))
        start += frame.height
    # A diagonal `pl.concat` would create a null series for each pair of an input and a column that it lacks.
    columns, null_indexes = [], output_rows.clear(start)
    for name in schema:
        values, rows = map(pl.concat, zip(*parts[name], strict=True))
        is_complete = len(rows) == start
        order = input_rows if is_complete else null_indexes.clone().scatter(rows, indexes["index"].head(len(rows)))
        columns.append(values[order])
    return make_table(schema, pl.DataFrame(columns))


def _get_coalescing_key(plan: Plan) -> str | None:
    """Return a key that is equal for plans that can be coalesced, or None if `plan` cannot be."""
    if isinstance(plan, CsvScan):
        return plan.separator if is_small_scan(plan) else None
    return None if get_frame(plan) is None else "frame"


def _concat_frames(frames: Mapping[int, pl.DataFrame], index_name: str) -> pl.DataFrame:
    keys = pl.Series(index_name, list(frames))
    indexes = [keys.new_from_index(position, frame.height) for position, frame in enumerate(frames.values())]
    return pl.concat(frames.values(), rechunk=True).hstack([pl.concat(indexes, rechunk=True)])

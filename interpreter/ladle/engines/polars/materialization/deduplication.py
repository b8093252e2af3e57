"""Removes duplicate rows in two stages: row hashes find the candidates, and only those are compared in full."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from ladle.engines.dtypes import select_column
from ladle.engines.polars.executor import PlanExecutor
from ladle.engines.polars.materialization.column_encoding import scan_serialized_column, serialize_column
from ladle.engines.polars.materialization.csv_passthrough import substitute_canonical_text
from ladle.engines.polars.materialization.views import ColumnViews, filter_table
from ladle.engines.polars.size_estimation import estimate_size
from ladle.engines.table_sources import make_table
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import Distinct, MaterializedTable, Plan, select_columns
from ladle.plan.traversal import map_inputs
from ladle.plan.types import BOOLEAN, COUNT

_MIN_HASHED_KEYS = 3  # With fewer keys, hashing is worthwhile only for a table that does not fit in memory.
_HASH_BYTES_PER_ROW = 8  # A 32-bit hash and its sorted copy.
_MAX_REPEATED_FRACTION = 0.4


def deduplicate_by_hash(plan: Plan, executor: PlanExecutor) -> Plan:
    """Rewrite pass: execute every `Distinct` in `plan` for which hashing is worthwhile, and substitute its result."""
    plan = map_inputs(plan, lambda child: deduplicate_by_hash(child, executor))
    if not isinstance(plan, Distinct):
        return plan
    size = estimate_size(plan)
    key_count = len(plan.keys) - 1 if plan.separates_keyless_rows else len(plan.keys)
    is_worthwhile = key_count >= _MIN_HASHED_KEYS or size.peak_bytes > executor.max_table_bytes
    if not is_worthwhile or size.row_count * _HASH_BYTES_PER_ROW > executor.max_table_bytes:
        return plan
    return _drop_duplicates(plan, executor)


def hash_rows(column_names: Sequence[str]) -> pl.Expr:
    return pl.sum_horizontal(select_column(name).hash(seed) for seed, name in enumerate(column_names))


def _drop_duplicates(plan: Distinct, executor: PlanExecutor) -> MaterializedTable:
    """The mask for CSV-backed columns is cached on disk, because every edit to a later step recomputes it."""
    table, disk_cache = executor.materialize(plan.input), executor.disk_cache
    views = ColumnViews.from_table(table).columns
    descriptions = (views[name].selection.describe_content(views[name].key) for name in plan.keys)
    entry_key = disk_cache.make_key("distinct", plan.keep, *descriptions) if disk_cache else None
    if disk_cache and (content := disk_cache.read_entry(entry_key)):
        keep_mask = scan_serialized_column(content, pl.Boolean()).collect().to_series()
    else:
        keep_mask = _build_keep_mask(table, plan, executor)
        if disk_cache:
            disk_cache.write_entry(entry_key, partial(serialize_column, keep_mask, BOOLEAN))
    return table if keep_mask.all() else filter_table(table, keep_mask)


def _build_keep_mask(table: MaterializedTable, plan: Distinct, executor: PlanExecutor) -> pl.Series:
    """Return whether `plan` keeps each row of `table`, which is its input."""
    text = substitute_canonical_text(table, plan.keys)
    key_plan = select_columns(text.table, text.column_names)
    row_hash = hash_rows(text.column_names).cast(pl.UInt32, wrap_numerical=True)
    hashes = executor.collect(key_plan, lambda frame: frame.select(row_hash)).to_series()
    keep_mask = _mark_unique_hashes(hashes)
    if keep_mask.all():
        return keep_mask

    index_name = generate_temp_column_name("position", key_plan.schema)
    indices = make_table({index_name: COUNT}, (~keep_mask).arg_true().cast(pl.Int64).to_frame(index_name))
    key_views = ColumnViews.from_table(filter_table(text.table, ~keep_mask)).columns
    index_views = ColumnViews.from_table(indices).columns
    candidates = ColumnViews(key_plan.schema | indices.schema, indices.row_count, {**key_views, **index_views})
    distinct_candidates = Distinct(candidates.to_table(), tuple(text.column_names), plan.keep)
    return keep_mask.scatter(executor.collect(select_columns(distinct_candidates, [index_name])).to_series(), True)


def _mark_unique_hashes(hashes: pl.Series) -> pl.Series:
    """Return true for every hash that occurs once. If too many repeat for that to be useful, return all false."""
    sorted_hashes = hashes.sort()
    repeated = sorted_hashes[1:].filter(sorted_hashes[1:] == sorted_hashes[:-1])
    if len(repeated) > len(hashes) * _MAX_REPEATED_FRACTION:
        return pl.repeat(False, len(hashes), eager=True)
    return hashes.to_frame().lazy().select(~pl.first().is_in(repeated.implode())).collect().to_series()

"""Concatenates small fragments that are alike, so that one query searches them all. A query takes a millisecond."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from ladle.engines.base import Engine
from ladle.engines.table_sources import make_table
from ladle.io.fragments import Fragment
from ladle.io.indexed_union import build_indexed_union, can_union_in_memory, count_indexed_rows
from ladle.plan.expressions import Column
from ladle.plan.names import generate_temp_column_name
from ladle.plan.operators import MaterializedTable, select_columns
from ladle.plan.types import COUNT


class FragmentBatch(NamedTuple):
    table: MaterializedTable
    row_ranges: list[range]  # The rows of each fragment.

    def split_indexes(self, row_indexes: Sequence[int]) -> list[list[int]]:
        """Return, for each fragment, those of the ascending `row_indexes` that it has, as indexes of its own rows."""
        bounds = pairwise([0, *(bisect_left(row_indexes, rows.stop) for rows in self.row_ranges)])
        return [
            [index - rows.start for index in row_indexes[first:end]]
            for rows, (first, end) in zip(self.row_ranges, bounds, strict=True)
        ]


def group_into_batches(fragments: Sequence[Fragment], engine: Engine) -> dict[int, list[int]]:
    """Map the index of each fragment to the indexes of its batch, which share a schema and the roles of its columns."""
    groups: dict[str, list[int]] = {}
    for index, fragment in enumerate(fragments):
        profile = fragment.row_profile._replace(may_have_total_labels=True, has_suspect_end=False, data_start=0)
        groups.setdefault(repr((fragment.plan.schema, profile)), []).append(index)
    batches: dict[int, list[int]] = {}
    for indexes in groups.values():
        plans = [fragments[index].plan for index in indexes]
        is_small = can_union_in_memory(plans, len(plans[0].schema), engine)
        batches |= {index: indexes if is_small else [index] for index in indexes}
    return batches


def materialize_batch(fragments: Sequence[Fragment], engine: Engine) -> FragmentBatch:
    schema = fragments[0].plan.schema
    if len(fragments) == 1:
        table = engine.materialize(fragments[0].plan)
        return FragmentBatch(table, [range(table.row_count)])
    index_column = Column(generate_temp_column_name("fragment", schema), COUNT)
    plans = {index: fragment.plan for index, fragment in enumerate(fragments)}
    indexed_table = engine.materialize(build_indexed_union(plans, index_column, engine))
    offsets = accumulate(count_indexed_rows(indexed_table, index_column, len(fragments), engine), initial=0)
    table = make_table(schema, engine.collect(select_columns(indexed_table, schema)))
    return FragmentBatch(table, [range(*bounds) for bounds in pairwise(offsets)])
